"""`berth explain` judges a workload whole, and its fixes are for every replica."""

import pytest
from conftest import run_berth
from manifests import HOST, as_list, ask, node, over_zones, pod, pod_spec, running, thing, workload

WEB = {"app": "web"}
HIGH = thing("PriorityClass", "high", "scheduling.k8s.io/v1", value=100)


def explain(name, *objects):
    """The exit code and the answer."""
    result = run_berth("explain", name, "-f", "-", "-o", "json", stdin=as_list(*objects))
    return result.code, result.json


def advice(name, *objects):
    return [each["description"] for each in ask(f"explain {name}", *objects)["fixes"]]


def web(replicas, cpu="1", **spec):
    return workload("Deployment", "web", pod_spec(cpu, **spec), replicas=replicas)


def pending(item, owner):
    made = running(item, "", owner)
    return made | {"spec": item["spec"], "status": {"phase": "Pending"}}


@pytest.mark.parametrize(
    ("name", "manifest", "stuck"),
    [
        ("deploy/web", web(5), "web-5"),
        ("sts/web", workload("StatefulSet", "web", replicas=5), "web-4"),
        ("rc/web", workload("ReplicationController", "web", replicas=5), "web-5"),
        (
            "job/web",
            workload("Job", "web", pod_spec(restartPolicy="Never"), parallelism=5),
            "web-5",
        ),
    ],
)
def test_the_replica_that_its_siblings_crowd_out_is_explained(name, manifest, stuck):
    code, answer = explain(name, node("alder"), manifest)
    assert (code, answer["pod"], answer["status"]) == (1, f"default/{stuck}", "unschedulable")
    assert (answer["workload"]["placed"], answer["workload"]["replicas"]) == (4, 5)
    assert answer["fixes"][0]["description"] == "request cpu 800m instead of 1 in container main"


def test_a_workload_that_fits_is_a_yes():
    code, answer = explain("deploy/web", node("alder"), web(4))
    assert (code, answer["workload"]["ok"], answer["fixes"]) == (0, True, [])


def test_a_workload_that_the_api_server_refuses_is_a_no():
    code, answer = explain(
        "job/web", node("alder"), workload("Job", "web", pod_spec(restartPolicy="Always"))
    )
    assert code == 1 and "restartPolicy" in answer["workload"]["headline"]


def test_a_custom_resource_gets_the_words_but_no_patch():
    rollout = web(5) | {"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout"}
    (fix,) = ask("explain rollout/web", node("alder"), rollout)["fixes"]
    assert "cpu 800m" in fix["description"] and not {"patch", "partialPatch"} & set(fix)


def test_the_namespaces_node_selector_holds_for_a_fix():
    project = thing("Namespace", "default")
    project["metadata"]["annotations"] = {"openshift.io/node-selector": f"{HOST}=alder"}
    assert advice("deploy/web", node("alder"), node("birch"), project, web(5)) == [
        "request cpu 800m instead of 1 in container main"
    ]


def test_pods_that_come_first_take_their_room():
    code, answer = explain("deploy/web", node("alder"), pod("early", "2"), web(3))
    assert (code, answer["workload"]["placed"]) == (1, 2)
    assert "666m" in answer["fixes"][0]["description"]


def test_a_long_queue_counts_too():
    crowd = workload("Deployment", "crowd", pod_spec("10m", "1Mi"), replicas=600)
    nodes = [node(f"n{number}", "2") for number in range(6)]
    code, answer = explain("deploy/web", *nodes, crowd, web(12))
    assert (code, answer["workload"]["placed"]) == (1, 6)
    assert answer["fixes"][0]["description"].startswith("request cpu 500m")
    assert "500m" in advice("web-12", *nodes, crowd, web(12))[0]


def test_a_running_replica_that_a_pending_pod_preempts_is_missed():
    own = running(pod("web-abc-1", "3", labels=WEB), "alder", "ReplicaSet/web-abc")
    cluster = [node("alder"), HIGH, own, pod("urgent", "3", priorityClassName="high")]
    assert explain("deploy/web", *cluster)[0] == 1
    code, answer = explain("web-abc-1", *cluster)
    assert (code, answer["node"], answer["inSchedule"]["node"]) == (0, "alder", None)


def test_replicas_that_preempt_get_a_node_and_say_so():
    cluster = [node("alder"), HIGH, running(pod("low", "2"), "alder")]
    code, answer = explain("deploy/web", *cluster, web(2, "2", priorityClassName="high"))
    assert (code, answer["workload"]["victims"]) == (0, ["default/low"])
    assert (answer["pod"], answer["preemption"]["node"]) == ("default/web-2", "alder")


def test_a_pod_keeps_its_answer_and_is_told_what_schedule_does():
    code, answer = explain("web-5", node("alder"), web(5))
    assert (code, answer["status"], answer["node"]) == (0, "scheduled", "alder")
    assert answer["inSchedule"]["status"] == "unschedulable" and "workload" not in answer
    assert explain("web-1", node("alder"), web(5))[1]["inSchedule"] is None


def test_moving_one_notebook_frees_a_node_for_a_training_job():
    nodes = [node(f"gpu-{number}", "64") for number in range(4)]
    for each in nodes:
        each["status"]["allocatable"]["nvidia.com/gpu"] = "8"

    def with_gpus(count):
        spec = pod_spec(restartPolicy="Never")
        spec["containers"][0]["resources"]["limits"] = {"nvidia.com/gpu": count}
        return spec

    notebooks = [
        running(thing("Pod", f"nb-{n}", spec=with_gpus(1)), f"gpu-{n}", f"StatefulSet/nb{n}")
        for n in range(3)
    ]
    for replicas, moves in [(2, 1), (3, 2)]:
        job = workload("Job", "llama", with_gpus(8), parallelism=replicas)
        code, answer = explain("job/llama", *nodes, *notebooks, job)
        first = next(each for each in answer["fixes"] if each["description"].startswith("move"))
        assert (code, answer["workload"]["placed"]) == (1, 1)
        assert first["description"].count("default/nb-") == moves and "patch" not in first


@pytest.mark.parametrize(
    ("name", "owner", "labels", "has_patch"),
    [
        ("deploy/web", "ReplicaSet/web-abc", {"pod-template-hash": "abc"}, True),
        ("sts/default/web", "StatefulSet/web", {}, True),
        ("job/web", "Job/web", {}, True),
        ("cj/web", "Job/web-29000000", {}, True),
        ("rollout/web", "ReplicaSet/web-abc", {"rollouts-pod-template-hash": "abc"}, False),
        ("clonesets.apps.kruise.io/web", "CloneSet/web", {}, False),
    ],
)
def test_a_workload_is_named_by_its_pods_alone(name, owner, labels, has_patch):
    cluster = [
        node("alder"),
        running(pod("web-0", "3", labels=labels), "alder", owner),
        pending(pod("web-1", "3", labels=labels), owner),
    ]
    code, answer = explain(name, *cluster)
    assert (code, answer["pod"], answer["workload"]["placed"]) == (1, "default/web-1", 1)
    (fix,) = answer["fixes"]
    assert "cpu 2 instead of 3" in fix["description"] and ("patch" in fix) == has_patch
    assert ask(f"what-if capacity {name}", node("birch", "9"), *cluster)["replicas"] == 2


def test_an_injected_container_is_left_alone():
    def made(name):
        item = pod(name, "1", labels=WEB | {"pod-template-hash": "abc"})
        item["spec"]["containers"].append(pod_spec("1500m")["containers"][0] | {"name": "mesh"})
        return item

    owner = "ReplicaSet/web-abc"
    pods = [running(made("web-abc-1"), "alder", owner), pending(made("web-abc-2"), owner)]
    assert advice("deploy/web", node("alder"), *pods, web(2)) == [
        "request cpu 500m instead of 1 in container main"
    ]


def test_what_admission_adds_is_not_offered_for_removal():
    sandbox = thing("RuntimeClass", "sandbox", "node.k8s.io/v1", handler="runsc")
    sandbox["scheduling"] = {"nodeSelector": {"sandbox": "yes"}}
    assert advice("deploy/web", node("alder"), sandbox, web(1, runtimeClassName="sandbox")) == []
    assert advice("p", node("alder"), sandbox, pod("p", runtimeClassName="sandbox")) == []


def test_a_fix_keeps_to_the_limit_range():
    def bounded(**bounds):
        limits = [{"type": "Container", "default": {"cpu": "4"}} | bounds]
        return thing("LimitRange", "bounds", spec={"limits": limits})

    assert advice("deploy/web", node("alder"), bounded(min={"cpu": "2"}), web(4, "2")) == []
    ratio = bounded(maxLimitRequestRatio={"cpu": "2"})
    assert advice("deploy/web", node("alder"), ratio, web(4, "2")) == [
        "request cpu 1 instead of 2 in container main, with a limit of 2"
    ]


def test_a_quota_is_met_or_raised():
    quota = thing("ResourceQuota", "team", spec={"hard": {"requests.cpu": "3"}})
    assert advice("deploy/web", node("alder"), quota, web(4)) == [
        "request cpu 750m instead of 1 in container main",
        "raise requests.cpu from 3 to 4 in the quota default/team",
    ]


def test_quota_that_a_fix_frees_goes_first_to_a_pod_that_was_refused_before():
    quota = thing("ResourceQuota", "team", spec={"hard": {"requests.cpu": "6"}})
    pods = [pending(pod(f"web-{number}", "3"), "StatefulSet/web") for number in range(2)]
    found = advice("sts/web", node("alder", "5"), quota, pod("early", "2"), *pods)
    assert 1400 < int(found[0].split()[2].removesuffix("m")) <= 1500


def test_a_class_that_a_quota_forbids_is_not_offered():
    scope = {"scopeName": "PriorityClass", "operator": "In", "values": ["high"]}
    spec = {"hard": {"pods": "1"}, "scopeSelector": {"matchExpressions": [scope]}}
    cluster = [node("alder"), HIGH, running(pod("low", "4"), "alder"), web(2)]
    assert "PriorityClass high" in "".join(advice("deploy/web", *cluster))
    assert "high" not in "".join(
        advice("deploy/web", *cluster, thing("ResourceQuota", "q", spec=spec))
    )


def test_the_skew_is_raised_far_enough_for_the_last_replica():
    down = [{"key": "node.kubernetes.io/unreachable", "effect": "NoSchedule"}]
    nodes = [node("alder", "16"), node("birch", zone="b", taints=down)]
    found = advice("deploy/web", *nodes, web(4, topologySpreadConstraints=[over_zones(WEB)]))
    assert [text.split(" for ")[0] for text in found] == [
        "set nodeTaintsPolicy: Honor",
        "raise maxSkew from 1 to 4",
    ]


def test_a_patch_that_is_not_the_whole_fix_has_another_key():
    closed = node("alder", unschedulable=True)
    (fix,) = ask("explain deploy/web", closed, web(1, nodeSelector={HOST: "birch"}))["fixes"]
    assert fix["description"].startswith("uncordon alder, and drop") and "patch" not in fix
    assert fix["partialPatch"] == {"spec": {"template": {"spec": {"nodeSelector": {HOST: None}}}}}
