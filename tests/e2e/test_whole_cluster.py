"""What controllers, admission, the kubelet and storage do to an answer.

Unless a test says otherwise, a node has 4 cores and a pod asks for 1.
"""

import json
from collections import Counter

import pytest
from conftest import run_berth
from manifests import (
    HOST,
    ZONE,
    as_list,
    ask,
    node,
    placed,
    pod,
    pod_spec,
    running,
    stored,
    thing,
    workload,
)

NOW = "2025-03-04T10:00:00Z"
MOUNT = [{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}]
SIDECAR = {"name": "proxy", "image": "proxy:1", "resources": {"requests": {"cpu": "500m"}}}


def deployment(name="web", cpu="1", template=None, **spec):
    return workload("Deployment", name, pod_spec(cpu, **(template or {})), **spec)


def pods_of(manifest, hosts, extra=(), **metadata):
    name, template = manifest["metadata"]["name"], manifest["spec"]["template"]
    is_deployment = manifest["kind"] == "Deployment"
    owner = f"ReplicaSet/{name}-5d8f" if is_deployment else f"{manifest['kind']}/{name}"
    spec = template["spec"] | {"containers": [*template["spec"]["containers"], *extra]}
    labels = template["metadata"]["labels"]
    return [
        running(thing("Pod", f"{name}-{i}", labels=labels, spec=spec), on, owner, **metadata)
        for i, on in enumerate(hosts)
    ]


def annotated(item, annotations):
    return item | {"metadata": item["metadata"] | {"annotations": annotations}}


def storage_class(name, default=False, mode="WaitForFirstConsumer", **fields):
    fields |= {"provisioner": "disk.csi.example.test", "volumeBindingMode": mode}
    item = thing("StorageClass", name, "storage.k8s.io/v1", **fields)
    return annotated(item, {"storageclass.kubernetes.io/is-default-class": str(default).lower()})


def claim(name="data", size="1Gi", mode="ReadWriteOnce", **spec):
    spec |= {"accessModes": [mode], "resources": {"requests": {"storage": size}}}
    return thing("PersistentVolumeClaim", name, spec=spec)


def bound_claim(mode="ReadWriteOnce", host=None):
    spec = {"accessModes": [mode], "capacity": {"storage": "1Gi"}}
    spec["csi"] = {"driver": "disk.csi.example.test", "volumeHandle": "h"}
    if host:
        term = {"matchExpressions": [{"key": HOST, "operator": "In", "values": [host]}]}
        spec["nodeAffinity"] = {"required": {"nodeSelectorTerms": [term]}}
    bound = annotated(claim(mode=mode, volumeName="pv"), {"pv.kubernetes.io/bind-completed": "yes"})
    return [thing("PersistentVolume", "pv", spec=spec), stored(bound, phase="Bound")]


def stateful_set(replicas, template_of_claim, **template):
    template_of_claim = {key: template_of_claim[key] for key in ("metadata", "spec")}
    fields = {"replicas": replicas, "volumeClaimTemplates": [template_of_claim]}
    return workload("StatefulSet", "db", pod_spec("100m", **template), **fields)


def statuses(*objects):
    return Counter(each["status"] for each in ask("schedule", *objects)["pods"])


def kinds_unchecked(answer):
    return [each["kind"] for each in answer["unchecked"]]


def exit_code(question, *objects):
    return run_berth(*question.split(), "-f", "-", stdin=as_list(*objects)).code


@pytest.mark.parametrize("has_deployment", [True, False])
def test_omitted_replicas_keep_the_running_count(has_deployment):
    web = deployment(replicas=3)
    cluster = [node("a"), *([stored(web)] if has_deployment else []), *pods_of(web, "aaa")]
    assert statuses(*cluster, deployment(cpu="2")) == {"scheduled": 2, "unschedulable": 1}


@pytest.mark.parametrize(("stated", "wanted"), [(None, 3), (1, 3), (4, 4), (9, 5), (0, 0)])
def test_an_autoscaler_bounds_the_replicas(stated, wanted):
    spec = {"minReplicas": 3, "maxReplicas": 5}
    spec["scaleTargetRef"] = {"kind": "Deployment", "name": "web"}
    autoscaler = thing("HorizontalPodAutoscaler", "web", "autoscaling/v2", spec=spec)
    assert len(placed(node("a", "16"), deployment(replicas=stated), autoscaler)) == wanted


def test_new_pods_get_the_containers_that_running_ones_were_given():
    web = deployment(cpu="500m", replicas=4)
    cluster = [node("a"), stored(web), *pods_of(web, "aaaa", [SIDECAR])]
    assert statuses(*cluster, deployment(replicas=4)) == {"scheduled": 2, "unschedulable": 2}
    assert ask("what-if capacity deploy/web", *cluster, node("b"))["replicas"] == 4


def test_a_container_that_the_new_version_drops_is_not_injected():
    web = deployment(replicas=1)
    web["spec"]["template"]["spec"]["containers"].append(SIDECAR)
    cluster = [node("a"), stored(web), *pods_of(web, "a")]
    assert statuses(*cluster, deployment(replicas=4)) == {"scheduled": 4}


def test_a_new_workload_gets_the_containers_of_its_namespace():
    marked = thing("Namespace", "default", labels={"istio-injection": "enabled"})
    old, new = deployment("old", "500m", replicas=1), deployment("new", replicas=3)
    cluster = [node("a"), stored(old), *pods_of(old, "a", [SIDECAR])]
    assert statuses(*cluster, marked, new) == {"scheduled": 2, "unschedulable": 1}
    assert statuses(*cluster, new) == {"scheduled": 3}
    assert kinds_unchecked(ask("schedule", node("a"), marked, new)) == ["injection"]


def test_an_exported_workload_may_have_been_edited(tmp_path):
    web = deployment(replicas=2)
    (tmp_path / "pods.json").write_text(as_list(node("a"), *pods_of(web, "aa")))

    def schedule(exported):
        arguments = ["schedule", "-f", tmp_path / "pods.json", "-f", "-", "-o", "json"]
        return run_berth(*arguments, stdin=as_list(stored(exported))).json["summary"]

    assert schedule(web) == {}
    assert schedule(deployment(cpu="64", replicas=2)) == {"unschedulable": 2}


@pytest.mark.parametrize(
    ("key", "daemons"),
    [("scheduler.alpha.kubernetes.io/node-selector", 2), ("openshift.io/node-selector", 1)],
)
def test_a_namespace_confines_its_pods(key, daemons):
    cluster = [node("a", "2", labels={"tier": "app"}), node("b", "16")]
    cluster.append(annotated(thing("Namespace", "default"), {key: "tier=app"}))
    assert statuses(*cluster, deployment(replicas=4)) == {"scheduled": 2, "unschedulable": 2}
    assert placed(*cluster, pod("p", nodeSelector={"tier": "infra"})) == {"p": "refused"}
    assert len(placed(*cluster, workload("DaemonSet", "agent"))) == daemons


def test_the_kubelet_fails_a_pod_of_another_operating_system():
    cluster = [node("a", "8", labels={"kubernetes.io/os": "windows"})]
    cluster.append(node("b", labels={"kubernetes.io/os": "linux"}))
    [outcome] = ask("schedule", *cluster, pod("p", os={"name": "linux"}))["pods"]
    assert (outcome["status"], outcome["reason"]) == ("rejected", "PodOSNotSupported")
    assert kinds_unchecked(ask("schedule", *cluster, pod("p"))) == ["field"]
    linux = pod("p", nodeSelector={"kubernetes.io/os": "linux"})
    assert kinds_unchecked(ask("schedule", *cluster, linux)) == []


@pytest.mark.parametrize(("year", "result"), [(2025, "unschedulable"), (2019, "a")])
def test_the_newest_default_class_wins(year, result):
    elsewhere = [{"matchLabelExpressions": [{"key": ZONE, "values": ["b"]}]}]
    classes = [
        storage_class("any", True),
        storage_class("zonal", True, allowedTopologies=elsewhere),
    ]
    for each, made in zip(classes, (2020, year), strict=True):
        each["metadata"]["creationTimestamp"] = f"{made}-01-01T00:00:00Z"
    assert placed(node("a"), *classes, claim(), pod("p", volumes=MOUNT)) == {"p": result}


def test_a_claim_template_has_its_class_by_annotation_and_replaces_a_volume():
    template = annotated(claim("v"), {"volume.beta.kubernetes.io/storage-class": "disk"})
    members = stateful_set(1, template, volumes=MOUNT)
    assert placed(node("a"), storage_class("disk"), members) == {"db-0": "a"}


def test_a_manifest_of_a_bound_claim_keeps_its_volume():
    cluster = [node("a", "500m"), node("b"), storage_class("disk", True), *bound_claim(host="a")]
    assert placed(*cluster, claim(), pod("p", volumes=MOUNT)) == {"p": "unschedulable"}


@pytest.mark.parametrize(
    "hard",
    [
        {"requests.storage": "25Gi"},
        {"persistentvolumeclaims": "2"},
        {"disk.storageclass.storage.k8s.io/requests.storage": "20Gi"},
    ],
)
def test_a_quota_on_storage_stops_a_stateful_set(hard):
    quota = thing("ResourceQuota", "team", spec={"hard": hard})
    cluster = [node("a"), storage_class("disk", True), quota]
    answer = ask("schedule", *cluster, stateful_set(3, claim("v", "10Gi")))
    assert answer["summary"] == {"scheduled": 2, "refused": 1}
    [refused] = [each for each in answer["pods"] if each["status"] == "refused"]
    assert '"v-db-2" is forbidden: exceeded quota: team' in refused["message"]


def test_a_new_claim_shows_nothing_of_the_clusters_storage():
    app = [claim(), pod("p", volumes=MOUNT)]
    answer = ask("schedule", node("a"), *app)
    assert (answer["summary"], kinds_unchecked(answer)) == ({"scheduled": 1}, ["volumes"])
    volumes = [{"name": "v", "persistentVolumeClaim": {"claimName": "stuck"}}]
    stuck = [stored(claim("stuck"), phase="Pending"), pod("q", volumes=volumes)]
    assert placed(node("a"), *stuck, *app) == {"p": "a", "q": "unschedulable"}


@pytest.mark.parametrize("question", ["schedule", "nodes", "quotas", "audit", "what-if repack"])
@pytest.mark.parametrize("form", ["table", "wide", "json", "yaml", "csv"])
def test_every_answer_says_what_went_unchecked(question, form):
    text = as_list(node("a"), pod("p", volumes=MOUNT))
    assert (
        "volumes went unchecked" in run_berth(*question.split(), "-f-", "-o", form, stdin=text).out
    )


def failed_create(message, about="DaemonSet/agent", time=NOW):
    kind, name = about.split("/")
    fields = {"reason": "FailedCreate", "message": message, "lastTimestamp": time}
    return thing("Event", "e", involvedObject={"kind": kind, "name": name}, **fields)


def test_an_event_shows_that_a_workloads_pods_are_refused():
    agent = workload("DaemonSet", "agent")
    cluster = [node("a"), node("b"), stored(agent), failed_create("a webhook denied the request")]
    assert {each["message"] for each in ask("schedule", *cluster)["pods"]} == {
        "a webhook denied the request"
    }
    later = pods_of(agent, "a", creationTimestamp="2025-03-04T10:05:00Z")
    assert placed(*cluster, *later) == {"agent-b": "b"}
    changed = ask("schedule", *cluster, workload("DaemonSet", "agent", pod_spec("2")))
    assert (changed["summary"], kinds_unchecked(changed)) == ({"scheduled": 2}, ["admission"])


def test_an_event_gives_way_to_a_quota_that_berth_can_count():
    event = failed_create("exceeded quota: team, requested: pods=1", "ReplicaSet/web-5d8f")
    cluster = [node("a"), stored(deployment(replicas=1)), event]
    assert statuses(*cluster) == {"refused": 1}
    raised = thing("ResourceQuota", "team", spec={"hard": {"pods": "1"}})
    assert statuses(*cluster, raised) == {"scheduled": 1}


def test_the_default_rules_stand_in_for_a_scheduler_that_is_seen_to_work():
    theirs = running(pod("p", schedulerName="other"), "a", "ReplicaSet/r")
    answer = ask("what-if drain a", node("a"), node("b"), theirs)
    assert [move["to"] for move in answer["moves"]] == ["b"]
    assert kinds_unchecked(answer) == ["other-scheduler"]
    assert placed(node("a"), theirs, pod("q", schedulerName="ohter")) == {"q": "unsupported"}


def job(**spec):
    template = pod_spec(restartPolicy="Never")
    return stored(workload("Job", "train", template, parallelism=2, completions=2, **spec))


def on_disruption(action):
    return {"rules": [{"action": action, "onPodConditions": [{"type": "DisruptionTarget"}]}]}


@pytest.mark.parametrize(
    ("spec", "hosts", "survives"),
    [
        ({}, "aa", True),
        ({"backoffLimit": 0}, "ab", False),
        ({"backoffLimit": 1}, "ab", True),
        ({"backoffLimit": 1}, "aa", False),
        ({"backoffLimitPerIndex": 1}, "aa", True),
        ({"backoffLimit": 0, "podFailurePolicy": on_disruption("Ignore")}, "aa", True),
        ({"podFailurePolicy": on_disruption("FailJob")}, "ab", False),
    ],
)
def test_an_eviction_may_fail_a_job(spec, hosts, survives):
    cluster = [node("a"), node("b"), job(**spec), *pods_of(job(), hosts)]
    assert ask("what-if drain a", *cluster)["failedJobs"] == (
        [] if survives else ["job/default/train"]
    )
    assert exit_code("what-if drain a", *cluster) == (0 if survives else 1)
    assert bool(ask("what-if repack -l kubernetes.io/hostname=a", *cluster)["emptied"]) == survives


@pytest.mark.parametrize(
    ("spec", "blocks"),
    [({"maxUnavailable": 1}, True), ({"minAvailable": "10%"}, True), ({"minAvailable": 1}, False)],
)
def test_a_budget_cannot_count_the_pods_of_a_job(spec, blocks):
    spec = spec | {"selector": {"matchLabels": {"app": "train"}}}
    budget = thing("PodDisruptionBudget", "train", "policy/v1", spec=spec)
    answer = ask("what-if drain a", node("a"), node("b"), job(), *pods_of(job(), "ab"), budget)
    assert [each["kind"] for each in answer["blockedBy"]] == ["DisruptionBudget"] * blocks


def test_a_drain_shows_where_a_budgets_status_differs_from_the_count():
    web = deployment(replicas=2)
    spec = {"selector": web["spec"]["selector"], "minAvailable": 1}
    budget = stored(
        thing("PodDisruptionBudget", "web", "policy/v1", spec=spec), disruptionsAllowed=0
    )
    answer = ask("what-if drain a", node("a"), node("b"), web, *pods_of(web, "ab"), budget)
    [both] = answer["disagreements"]
    assert "allows no eviction, where berth counts 1" in both


@pytest.mark.parametrize(
    ("deadline", "kinds"), [("03-01T10:00", ["Terminating"]), ("03-04T09:59", [])]
)
def test_a_drain_waits_for_a_pod_that_is_stuck_terminating(deadline, kinds):
    leaving = running(pod("p"), "a", "ReplicaSet/r", deletionTimestamp=f"2025-{deadline}:00Z")
    answer = ask(f"what-if drain a --now {NOW}", node("a"), node("b"), leaving)
    assert [each["kind"] for each in answer["blockedBy"]] == kinds


def test_an_unreachable_node_cannot_be_drained():
    down = node("a")
    down["status"]["conditions"] = [{"type": "Ready", "status": "Unknown"}]
    answer = ask("what-if drain a", down, node("b"), running(pod("p"), "a", "ReplicaSet/r"))
    assert [each["kind"] for each in answer["blockedBy"]] == ["NodeDown"]


def test_a_replacement_has_to_pass_the_quota_again():
    lowered = thing("ResourceQuota", "team", spec={"hard": {"pods": "1"}})
    web = stored(deployment(replicas=2))
    [move] = ask("what-if drain a", node("a"), node("b"), web, *pods_of(web, "ab"), lowered)[
        "moves"
    ]
    assert move["to"] is None
    assert "exceeded quota" in move["message"]


@pytest.mark.parametrize(("mode", "completes"), [("ReadWriteOnce", False), ("ReadWriteMany", True)])
def test_a_rollout_waits_for_a_volume_that_the_old_pod_has(mode, completes):
    web = stored(deployment(template={"volumes": MOUNT}, replicas=1))
    cluster = [node("a"), node("b"), *bound_claim(mode), web, *pods_of(web, "a")]
    answer = ask("what-if rollout deploy/web", *cluster)
    assert answer["completes"] == completes
    assert ("Multi-Attach" in answer["message"]) != completes
    assert any("Recreate" in each["setting"] for each in answer["cures"]) != completes
    assert (ask("what-if capacity deploy/web", *cluster)["replicas"] > 0) == completes


def test_an_unreachable_node_keeps_what_only_its_kubelet_can_let_go():
    members = workload("StatefulSet", "db", replicas=1)
    web = deployment(template={"volumes": MOUNT}, replicas=1)
    forever = [{"key": "node.kubernetes.io/unreachable", "operator": "Exists"}]
    patient = deployment("patient", template={"tolerations": forever}, replicas=1)
    cluster = [node("a"), node("b", zone="b"), *bound_claim()]
    for each in (members, web, patient):
        cluster += [stored(each), *pods_of(each, "a")]
    reasons = ask("what-if outage", *cluster)["domains"][0]["reasons"]
    assert "StatefulSet waits" in reasons["default/db-0"]
    assert "Multi-Attach" in reasons["default/web-0"]
    assert "tolerates" in reasons["default/patient-0"]
    assert exit_code("what-if outage --delete-nodes", *cluster) == 0
    assert exit_code("what-if outage --out-of-service", *cluster) == 0


def test_repack_keeps_what_is_marked_for_the_autoscalers():
    def kept(*objects):
        answer = ask("what-if repack -l kubernetes.io/hostname=a", node("b"), *objects)
        return [each["reason"] for each in answer["kept"]]

    movable = running(pod("p"), "a", "ReplicaSet/r")
    assert kept(node("a"), movable) == []
    for key, value in [
        ("karpenter.sh/do-not-disrupt", "true"),
        ("cluster-autoscaler.kubernetes.io/safe-to-evict", "false"),
    ]:
        assert kept(node("a"), annotated(movable, {key: value})) == [f"it is marked {key}={value}"]
    key = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
    assert kept(annotated(node("a"), {key: "true"}), movable) == [f"it is marked {key}=true"]
    local = running(pod("p", volumes=MOUNT), "a", "StatefulSet/db")
    [reason] = kept(node("a"), *bound_claim(host="a"), local)
    assert reason.startswith("volume pv of its claim data is local to this node")


def test_a_job_that_a_queue_holds_is_demand_but_takes_no_room():
    held = workload("Job", "train", pod_spec("4"), parallelism=3, suspend=True)
    assert ask("what-if add-nodes --like a", node("a"), held)["nodes"] == 0
    held["metadata"]["labels"] = {"kueue.x-k8s.io/queue-name": "team"}
    answer = ask("what-if add-nodes --like a", node("a"), held)
    assert (answer["nodes"], kinds_unchecked(answer)) == (2, ["queue"])
    assert (
        ask("what-if capacity deploy/web", node("a"), held, deployment(replicas=0))["replicas"] == 4
    )


def test_a_shared_volume_that_waits_for_a_pod_serves_all_replicas():
    web = deployment(cpu="3", template={"volumes": MOUNT}, replicas=2)
    cluster = [node("a"), node("b"), storage_class("disk", True), claim(mode="ReadWriteMany")]
    assert exit_code("schedule", *cluster, web) == 0
    assert exit_code("schedule", *cluster, pod("p", volumes=MOUNT, nodeName="a")) == 1


def test_replicas_that_kubectl_has_applied_fall_back_to_one():
    web = deployment(replicas=3)
    applied = {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(web)}
    cluster = [node("a"), stored(annotated(web, applied)), *pods_of(web, "aaa")]
    assert statuses(*cluster, deployment(cpu="2")) == {"scheduled": 1}


def replica_set(suffix, template, replicas=1):
    owner = [{"kind": "Deployment", "name": "web", "controller": True}]
    item = workload("ReplicaSet", "web", template, replicas=replicas)
    item["metadata"] |= {"name": f"web-{suffix}", "ownerReferences": owner}
    return stored(item)


def test_a_rollout_that_is_under_way_still_wants_its_new_pod():
    old, new = deployment(replicas=1), deployment(cpu="2", replicas=1)
    parts = [replica_set("5d8f", pod_spec("1")), replica_set("77aa", pod_spec("2"))]
    cluster = [node("a"), stored(new), *parts, *pods_of(old, "a")]
    assert statuses(*cluster) == {"scheduled": 1}
    full = thing("ResourceQuota", "team", spec={"hard": {"pods": "1"}})
    assert statuses(*cluster, full) == {"refused": 1}
    event = failed_create("exceeded quota: team, requested: pods=1", "ReplicaSet/web-77aa")
    for question in ("explain deploy/web", "audit"):
        assert exit_code(question, *cluster, full, event) == 1


def test_a_fix_during_a_rollout_has_room_for_the_surge():
    web = deployment(cpu="2", replicas=1)
    surge = pods_of(web, "aa")[1] | {"spec": pod_spec("2"), "status": {"phase": "Pending"}}
    other = running(pod("other", "2"), "a", "ReplicaSet/other")
    fixes = ask("explain deploy/web", node("a"), stored(web), *pods_of(web, "a"), surge, other)
    [raised] = [each for each in fixes["fixes"] if "priority" in each["description"]]
    assert "preempts default/other" in raised["description"]


@pytest.mark.parametrize(("drivers", "code"), [([], 1), ([{"name": "disk.csi.example.test"}], 0)])
def test_a_pod_needs_its_volumes_driver_on_the_node(drivers, code):
    installed = thing("CSINode", "a", "storage.k8s.io/v1", spec={"drivers": drivers})
    app = [storage_class("disk", True), claim(), pod("p", volumes=MOUNT)]
    assert exit_code("schedule", node("a"), installed, *app) == code


@pytest.mark.parametrize(("load", "completes"), [("1", False), ("2", True)])
def test_a_rollout_gets_its_volumes_node_only_by_luck(load, completes):
    """With a load of 1 the two nodes score alike."""
    web = stored(deployment(template={"volumes": MOUNT}, replicas=1))
    cluster = [node("a"), node("b"), running(pod("load", load), "b"), *bound_claim()]
    answer = ask("what-if rollout deploy/web", *cluster, web, *pods_of(web, "a"))
    assert (answer["completes"], bool(answer["luck"])) == (completes, completes)


def test_a_drain_cannot_check_a_finalizer():
    for name, kinds in [
        ("example.test/hold", ["finalizer"]),
        ("batch.kubernetes.io/job-tracking", []),
    ]:
        held = running(pod("p"), "a", "ReplicaSet/r", finalizers=[name])
        assert kinds_unchecked(ask("what-if drain a", node("a"), node("b"), held)) == kinds


def test_the_holder_of_a_port_and_the_cause_of_an_idle_daemon_are_named():
    template = pod_spec()
    template["containers"][0]["ports"] = [{"containerPort": 9100, "hostPort": 9100}]
    holder = running(thing("Pod", "theirs-x", spec=template), "a", "DaemonSet/theirs")
    text = as_list(node("a"), holder, thing("Pod", "p", spec=template))
    page = " ".join(run_berth("explain", "p", "-f-", stdin=text).out.split())
    assert "9100/TCP, taken by DaemonSet default/theirs" in page
    idle = workload("DaemonSet", "plugin", pod_spec(nodeSelector={"gpu": "yes"}))
    result = run_berth("explain", "ds/plugin", "-f-", stdin=as_list(node("a"), idle))
    assert "no node matches gpu=yes" in result.err


def test_schedule_points_to_the_workload_if_only_some_replicas_fit():
    text = as_list(node("a"), deployment(replicas=5))
    assert "`berth explain deployment/default/web`" in run_berth("schedule", "-f-", stdin=text).out
    assert exit_code("explain deployment/default/web", node("a"), deployment(replicas=5)) == 1
