"""`berth check`. Unless a test says otherwise, a node has 4 cores and a pod asks for 1."""

import copy

import pytest
from conftest import run_berth
from group_manifests import job_set, racks, replicated, template
from manifests import (
    HOST,
    apart,
    as_list,
    ask,
    node,
    pod,
    pod_spec,
    running,
    stored,
    thing,
    workload,
)

URGENT = thing("PriorityClass", "urgent", "scheduling.k8s.io/v1", value=1000)
APART = apart({"app": "web"})


@pytest.fixture
def check(tmp_path):
    def run(cluster, release, *flags, output="json"):
        (tmp_path / "cluster.json").write_text(as_list(*cluster))
        arguments = ["check", "-", "-f", tmp_path / "cluster.json", "-o", output, *flags]
        result = run_berth(*arguments, stdin=as_list(*release))
        if output != "json":
            return result
        assert result.code == (0 if result.json["ok"] else 1)
        return result.json

    return run


def deployment(name, replicas=1, cpu="1", **spec):
    return workload("Deployment", name, pod_spec(cpu, **spec), replicas=replicas)


def job(name, cpu="1", **spec):
    return workload("Job", name, pod_spec(cpu, restartPolicy="Never"), **spec)


def deployed(manifest, hosts):
    """The workload as a cluster has it, with a pod on each of the hosts."""
    name, template = manifest["metadata"]["name"], manifest["spec"]["template"]
    is_deployment = manifest["kind"] == "Deployment"
    owner = f"ReplicaSet/{name}-5d8f" if is_deployment else f"{manifest['kind']}/{name}"
    labels = template["metadata"]["labels"]
    pods = [
        running(thing("Pod", f"{name}-{i}", labels=labels, spec=template["spec"]), on, owner)
        for i, on in enumerate(hosts)
    ]
    return [stored(manifest), *pods]


def with_container(manifest, **fields):
    changed = copy.deepcopy(manifest)
    changed["spec"]["template"]["spec"]["containers"][0] |= fields
    return changed


def quota(hard, used=None):
    status = {"status": {"hard": hard, "used": used}} if used else {}
    return stored(thing("ResourceQuota", "team", spec={"hard": hard}, **status))


def claim(name, size="1Gi", **spec):
    spec |= {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}}
    return thing("PersistentVolumeClaim", name, spec=spec)


def verdicts(answer):
    return {each["object"].split("/")[-1]: each["ok"] for each in answer["workloads"]}


def message(answer):
    [failed] = [each for each in answer["workloads"] if not each["ok"]]
    return failed["message"]


def test_a_release_passes_only_if_all_of_its_workloads_fit(check):
    assert check([node("a")], [deployment("web", 3), job("migrate")])["ok"]
    answer = check([node("a")], [deployment("web", 3), job("migrate", "2")])
    assert verdicts(answer) == {"web": True, "migrate": False}
    assert "Insufficient cpu" in message(answer)


def test_the_backlog_of_others_does_not_fail_it_but_takes_its_room(check):
    waiting = pod("theirs", "3") | {"status": {"phase": "Pending"}}
    cluster = [node("a"), stored(deployment("huge", 2, "64")), waiting]
    assert check(cluster, [deployment("web")])["ok"]
    assert not check(cluster, [deployment("web", 2)])["ok"]


@pytest.mark.parametrize("spare", [False, True])
def test_it_displaces_nobody(check, spare):
    victim = running(pod("train-0", "3"), "a", "ReplicaSet/train")
    cluster = [node("a"), *([node("b", labels={"x": "y"})] if spare else []), URGENT, victim]
    new = deployment("new", cpu="3", priorityClassName="urgent", nodeSelector={HOST: "a"})
    answer = check(cluster, [new])
    assert (answer["ok"], answer["displaced"]) == (False, ["default/train-0"])
    assert ("which moves" if spare else "does not run again") in message(answer)


def test_only_a_changed_template_is_rolled_out(check):
    web = deployment("web", 2, affinity=APART)
    as_stored = with_container(web, terminationMessagePath="/dev/termination-log")
    as_stored = with_container(as_stored, imagePullPolicy="IfNotPresent")
    cluster = [node("a"), node("b"), *deployed(as_stored, "ab")]
    assert check(cluster, [web])["ok"]
    assert "hangs" in message(
        check(cluster, [with_container(web, env=[{"name": "A", "value": "1"}])])
    )
    assert "hangs" in message(check(cluster, [with_container(web, image="app:2")]))
    # The pods alone do not show an environment, so it may have changed.
    assert not check([node("a"), node("b"), *deployed(web, "ab")[1:]], [web])["ok"]


def test_a_workload_goes_on_when_another_has_made_room(check):
    big = deployment("big", 1, "3")
    cluster = [node("a"), *deployed(big, "a")]
    small = deployment("big", 1, "1")
    assert check(cluster, [deployment("new", 1, "2"), small])["ok"]
    # The new one takes the core that the rollout needs for its surge, and each waits for the other.
    assert verdicts(check(cluster, [small, deployment("new", 2)])) == {"big": False, "new": False}


def test_changes_that_the_api_server_refuses(check):
    migrate, web = job("migrate"), deployment("web")
    cluster = [node("a"), *deployed(migrate, "a"), *deployed(web, "a")]
    assert check(cluster, [migrate])["ok"]
    changed = with_container(migrate, image="app:2")
    assert "immutable" in message(check(cluster, [changed]))
    changed["metadata"]["annotations"] = {"helm.sh/hook": "pre-upgrade"}
    assert check(cluster, [changed])["ok"]

    relabelled = copy.deepcopy(web)
    relabelled["spec"]["template"]["metadata"]["labels"]["tier"] = "front"
    relabelled["spec"]["selector"]["matchLabels"]["tier"] = "front"
    assert "spec.selector" in message(check(cluster, [relabelled]))
    relabelled["spec"]["selector"]["matchLabels"]["tier"] = "back"
    assert "does not match" in message(check([node("a")], [relabelled]))
    assert "restartPolicy" in message(check([node("a")], [workload("Job", "once")]))


def test_bare_pods(check):
    cluster = [node("a"), running(pod("old", "2"), "a")]
    assert check(cluster, [pod("old", "2"), pod("new", "2")])["ok"]
    assert "may not change" in message(check(cluster, [pod("old", "1")]))
    assert "Insufficient cpu" in message(check(cluster, [pod("new", "3")]))


def test_quotas_count_other_objects_too(check):
    service = thing("Service", "web", spec={"type": "LoadBalancer", "ports": [{"port": 80}]})
    full = quota({"services.loadbalancers": "1"}, {"services.loadbalancers": "1"})
    [refused] = check([node("a"), full], [service])["refused"]
    assert refused["object"] == "service/default/web"
    assert "exceeded quota: team, requested: services.loadbalancers=1" in refused["message"]
    assert check([node("a"), full, stored(service)], [service])["ok"]


def test_a_quota_on_objects_that_the_input_lacks_is_unchecked(check):
    settings = thing("ConfigMap", "settings")
    cluster = [node("a"), quota({"configmaps": "1"}, {"configmaps": "1"})]
    answer = check(cluster, [settings])
    assert (answer["ok"], answer["refused"]) == (False, [])
    assert [each["kind"] for each in answer["unchecked"]] == ["quota"]
    assert check(cluster, [settings], "--allow", "quota")["ok"]
    assert check([*cluster, stored(thing("ConfigMap", "other"))], [settings])["refused"]


def test_what_could_not_be_evaluated_fails_it_unless_allowed(check):
    volumes = [{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}]
    own_class = thing("StorageClass", "own", "storage.k8s.io/v1", provisioner="example.test")
    release = [claim("data"), own_class, deployment("db", volumes=volumes), deployment("web")]
    answer = check([node("a")], release)
    assert verdicts(answer) == {"db": False, "web": True}
    assert [each["kind"] for each in answer["unchecked"]] == ["volumes"]
    assert not check([node("a")], release, "--allow", "quota")["ok"]
    allowed = check([node("a")], release, "--allow", "volumes")
    assert (allowed["ok"], allowed["unchecked"]) == (True, answer["unchecked"])
    # Another team's claims are not the release's concern.
    theirs = running(pod("theirs", volumes=volumes), "a")
    assert check([node("a"), theirs], [deployment("web")])["unchecked"] == []


def test_an_unsupported_pod_can_be_allowed_by_either_kind(check):
    release = [deployment("gpu", resourceClaims=[{"name": "c", "resourceClaimName": "c"}])]
    assert "cannot evaluate" in message(check([node("a")], release))
    for kind in ("unsupported", "Deployment"):
        assert check([node("a")], release, "--allow", kind)["ok"]


def test_allowing_an_unsupported_role_does_not_excuse_the_other_roles(check):
    unsupported = replicated("first", 1, 1, template(0, schedulerName="nobody"))

    def check_with(workers):
        release = [job_set(unsupported, replicated("second", workers, 1, template()))]
        return check(racks(2), release, "--allow", "unsupported")

    assert check_with(2)["ok"]
    assert "out of nvidia.com/gpu" in message(check_with(3))


def test_a_job_fails_for_what_went_unchecked_in_any_of_its_roles(check):
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    second = replicated("second", 1, 1, template(volumes=volumes))
    answer = check(racks(2), [job_set(replicated("first", 1, 1, template()), second)])
    assert [each["ok"] for each in answer["workloads"]] == [False]
    assert "not checked: volumes" in message(answer)


def test_markdown_keeps_users_text_as_text(check):
    hostile = deployment("web", priorityClassName="`@all <img src=x>\n# heading")
    result = check([node("a")], [hostile, deployment("fine")], output="markdown")
    assert result.code == 1
    lines = result.out.splitlines()
    assert "The release fails: 1 of 2 workloads will not roll out." in lines
    [failed] = [line for line in lines if "@all" in line]
    assert failed.startswith("- **`deployment/default/web`**: `` ")
    assert failed.endswith("# heading was found ``")
    assert "run `berth explain " in lines[-3] and lines[-1].startswith("Rules: ")
    assert "<details><summary>1 workload ok</summary>" in lines


def test_memory_in_thousandths_of_a_byte_does_not_pass(check):
    release = [workload("Deployment", "web", pod_spec(memory="512m"))]
    answer = check([node("a")], release)
    assert (answer["ok"], answer["unchecked"][0]["kind"]) == (False, "quantity")
    assert check([node("a")], release, "--allow", "quantity")["ok"]


def pytorch_job(replicas):
    spec = pod_spec()
    spec["containers"][0]["name"] = "pytorch"
    roles = {"Worker": {"replicas": replicas, "template": {"spec": spec}}}
    return thing("PyTorchJob", "train", "kubeflow.org/v1", spec={"pytorchReplicaSpecs": roles})


def test_a_custom_resource_that_the_files_have_too_is_checked(check):
    answer = check([node("a"), pytorch_job(9)], [pytorch_job(9)])
    assert (answer["ok"], len(answer["workloads"])) == (False, 1)


@pytest.mark.parametrize(
    "label, release, kind",
    [
        ({"pod-security.kubernetes.io/enforce": "restricted"}, pytorch_job(1), "admission"),
        ({"istio-injection": "enabled"}, pod("bare"), "injection"),
        ({}, thing("ScaledObject", "web", "keda.sh/v1alpha1", spec={}), "autoscaler"),
    ],
)
def test_what_others_do_to_a_release_is_not_passed_over(check, label, release, kind):
    answer = check([node("a"), thing("Namespace", "default", labels=label)], [release])
    assert (answer["ok"], [each["kind"] for each in answer["unchecked"]]) == (False, [kind])


def namespace(name, **metadata):
    made = stored(thing("Namespace", name))
    return made | {"metadata": made["metadata"] | metadata}


@pytest.mark.parametrize("release", [deployment("web"), pod("web"), thing("Service", "web")])
def test_nothing_enters_a_namespace_that_is_being_deleted(check, release):
    assert check([node("alder"), namespace("default")], [release])["ok"]
    leaving = namespace("default", deletionTimestamp="2025-01-01T00:00:00Z")
    for objects in ([release], [thing("Namespace", "default"), release]):
        answer = check([node("alder"), leaving], objects)
        assert not answer["ok"] and "because it is being terminated" in str(answer)


def test_a_namespace_that_is_being_deleted_gets_no_pods():
    leaving = namespace("default", deletionTimestamp="2025-01-01T00:00:00Z")
    (row,) = ask("schedule", node("alder"), leaving, stored(deployment("web")))["pods"]
    assert row["node"] is None and "because it is being terminated" in row["message"]


def test_a_release_needs_its_namespace_if_the_input_lists_them(check):
    cluster, web = [node("alder"), namespace("kube-system"), namespace("shop")], deployment("web")
    assert check(cluster, [web], "-n", "shop")["ok"]
    answer = check(cluster, [web], "-n", "shpo")
    assert not answer["ok"] and not answer["workloads"][0]["ok"]
    assert [gap["object"] for gap in answer["unchecked"]] == ["namespace/shpo"]
    assert check(cluster, [web], "-n", "new", "--allow", "Namespace")["ok"]
    assert check(cluster, [thing("Namespace", "new"), web], "-n", "new")["ok"]
    assert check([node("alder")], [web], "-n", "shpo")["ok"]


@pytest.mark.parametrize("name", ["Web", "my_web", "w" * 254])
def test_a_name_that_the_api_server_refuses_fails(check, name):
    answer = check([node("alder")], [deployment(name)])
    assert not answer["ok"] and "its name is invalid" in answer["workloads"][0]["message"]
