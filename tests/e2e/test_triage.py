"""Root causes in `schedule` and `audit`, and how those and `nodes` are narrowed and laid out."""

import pytest
from manifests import (
    ZONE,
    apart,
    as_list,
    ask,
    by_name,
    node,
    over_zones,
    pod,
    pod_spec,
    running,
    thing,
    workload,
)

GPU = "nvidia.com/gpu"


def tainted(name, key, **fields):
    return node(name, taints=[{"key": key, "effect": "NoSchedule"}], **fields)


def offering(item, resources):
    room = item["status"]["allocatable"] | resources
    return item | {"status": {"capacity": room, "allocatable": room}}


def asking(resources, **spec):
    template = pod_spec(**spec)
    template["containers"][0]["resources"]["limits"] = resources
    return template


def web(replicas=20, name="web", **spec):
    return workload("Deployment", name, pod_spec(**spec), replicas=replicas)


def in_namespace(namespace, item):
    return item | {"metadata": item["metadata"] | {"namespace": namespace}}


def database(**claim):
    claim |= {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    return workload(
        "StatefulSet",
        "db",
        replicas=3,
        podManagementPolicy="Parallel",
        volumeClaimTemplates=[{"metadata": {"name": "data"}, "spec": claim}],
    )


def shown(berth, question, *objects):
    """The exit code, and the text on one line."""
    result = berth(*question.split(), "-f", "-", stdin=as_list(*objects))
    return result.code, " ".join((result.out + result.err).split())


A = node("a", labels={"disk": "ssd"})
LOST = [tainted(f"b{i}", "node.kubernetes.io/unreachable", zone="b") for i in (1, 2)]
FAST = thing("StorageClass", "fast", "storage.k8s.io/v1", provisioner="disk.example")
APART = apart({"app": "web"}, ZONE)
IN_RACK = {
    "nodeAffinity": {
        "requiredDuringSchedulingIgnoredDuringExecution": {
            "nodeSelectorTerms": [{"matchExpressions": [{"key": "dsik", "operator": "Exists"}]}]
        }
    }
}
CAUSES = {
    "pinned to a lost zone": (
        [A, *LOST, web(nodeSelector={ZONE: "b"})],
        ("nodes-out", 20, "zone b is unreachable"),
    ),
    "the rest is full": ([A, *LOST, web()], ("nodes-out", 16, "zone b is unreachable")),
    "a lost zone holds the spread down": (
        [A, *LOST, web(4, topologySpreadConstraints=[over_zones({"app": "web"})])],
        ("nodes-out", 3, "zone b is unreachable"),
    ),
    "cordoned": (
        [A, node("b", unschedulable=True), web(6)],
        ("nodes-out", 2, "node b is cordoned"),
    ),
    "starting": (
        [tainted("a", "node.cilium.io/agent-not-ready"), web()],
        ("nodes-out", 20, "node a is starting (node.cilium.io/agent-not-ready)"),
    ),
    "a lost node that it would not tolerate anyway": (
        [
            A,
            node("b", taints=[*LOST[0]["spec"]["taints"], {"key": "x", "effect": "NoSchedule"}]),
            web(),
        ],
        ("full", 16, "out of cpu"),
    ),
    "none is ready": (
        [*(tainted(name, "node.kubernetes.io/not-ready") for name in "ab"), web()],
        ("nodes-out", 20, "every node is not ready"),
    ),
    "one cordon among many is no cause": (
        [*(node(f"n{i}") for i in range(20)), node("x", unschedulable=True), web(200)],
        ("full", 120, "out of cpu"),
    ),
    "a cordoned node that is full is no cause": (
        [A, node("b", unschedulable=True), running(pod("p", cpu="4"), "b"), web(6)],
        ("full", 2, "the cluster is full: out of cpu"),
    ),
    "a mistyped value": (
        [A, web(nodeSelector={"disk": "sdd"})],
        ("missing-label", 20, "no node has the label disk=sdd (did you mean disk=ssd?)"),
    ),
    "another value": (
        [A, web(nodeSelector={"disk": "nvme"})],
        ("missing-label", 20, "(there is disk=ssd)"),
    ),
    "another prefix": (
        [A, web(nodeSelector={"zone": "a"})],
        ("missing-label", 20, f"did you mean {ZONE}=a?"),
    ),
    "a mistyped key": ([A, web(affinity=IN_RACK)], ("missing-label", 20, "did you mean disk?")),
    "a topology that no node has": (
        [A, web(topologySpreadConstraints=[over_zones({"app": "web"}) | {"topologyKey": "rack"}])],
        ("missing-label", 20, "no node has the label rack"),
    ),
    "no class": ([A, FAST, database()], ("claim", 3, "no class is the default")),
    "a mistyped class": (
        [A, FAST, database(storageClassName="fsat")],
        ("claim", 3, "did you mean fast?"),
    ),
    "a quota": (
        [A, thing("ResourceQuota", "q", spec={"hard": {"pods": "2"}}), web()],
        ("quota", 18, "the quota default/q"),
    ),
    "refused": ([A, web(priorityClassName="gold")], ("refused", 20, "the API server")),
    "a resource that no node offers": (
        [offering(A, {GPU: "1"}), workload("Job", "j", asking({"nvidia.com/gpus": "1"}))],
        ("not-offered", 1, f"no node offers nvidia.com/gpus (did you mean {GPU}?)"),
    ),
    "too large": ([A, *LOST, web(cpu="5")], ("too-large", 20, "larger than any node")),
    "a taint": (
        [A, tainted("big", "dedicated", cpu="8"), web(cpu="5")],
        ("taint", 20, "dedicated:NoSchedule"),
    ),
    "full": ([A, web()], ("full", 16, "the cluster is full: out of cpu")),
    "anti-affinity": ([A, web(affinity=APART)], ("constraint", 19, "anti-affinity")),
    "a gate": ([A, web(schedulingGates=[{"name": "queue"}])], ("gated", 20, "gate")),
}


@pytest.mark.parametrize("question", ["schedule", "audit"])
@pytest.mark.parametrize("case", CAUSES)
def test_each_root_cause(case, question):
    objects, (kind, pods, words) = CAUSES[case]
    (cause,) = ask(question, *objects)["rootCauses"]
    assert (cause["kind"], cause["pods"]) == (kind, pods) and words in cause["message"]
    assert sum(cause["owners"].values()) == pods


@pytest.mark.parametrize("question", ["schedule", "audit"])
def test_hundreds_of_pods_come_down_to_a_few_causes_on_the_first_screen(berth, question):
    pinned = [web(10, f"east-{i}", cpu=f"{i + 1}m", nodeSelector={ZONE: "b"}) for i in range(30)]
    objects = [A, *LOST, *pinned, web(50, nodeSelector={"disk": "sdd"}), FAST, database()]
    causes = ask(question, *objects)["rootCauses"]
    assert [each["pods"] for each in causes] == [300, 50, 3]
    assert causes[1]["owners"] == {"deployment/default/web": 50}
    top = berth(question, "-f", "-", stdin=as_list(*objects)).out.splitlines()[:12]
    assert all(any(each["message"] in line for line in top) for each in causes)


def test_room_that_is_scattered_is_pointed_out():
    (cause,) = ask("schedule", A, node("b"), node("c"), web(4, cpu="3"))["rootCauses"]
    assert cause["details"] == ["cpu 3 is free in all, but at most 1 on one node"]


def test_a_pod_that_will_not_start_on_its_node_is_trouble(berth):
    late = FAST | {"volumeBindingMode": "WaitForFirstConsumer"}
    claim = thing("PersistentVolumeClaim", "data", spec={"storageClassName": "fast"})
    volumes = [{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}]
    objects = [A, late, claim, pod("forced", nodeName="a", volumes=volumes), pod("plain")]
    pods = by_name(ask("schedule", *objects)["pods"])
    assert (pods["forced"]["status"], pods["forced"]["starts"]) == ("scheduled", False)
    assert "never binds" in pods["forced"]["account"] and "starts" not in pods["plain"]
    code, text = shown(berth, "schedule", *objects)
    assert code == 1 and "will not start: default/forced on a" in text


def test_a_pod_that_its_kubelet_fails_is_shown_with_the_node(berth):
    windows = node("win", labels={"kubernetes.io/os": "windows"})
    code, text = shown(berth, "schedule", windows, pod("p", os={"name": "linux"}))
    assert code == 1 and "rejected with PodOSNotSupported: default/p on win" in text


def test_audit_counts_more_pods_than_it_places():
    (cause,) = ask("audit", A, web(5000))["rootCauses"]
    assert cause["pods"] == 4996 and cause["mayBeMore"]


def test_each_pod_names_its_owner():
    pods = ask("schedule", A, web(1), pod("bare"))["pods"]
    assert {each["owner"] for each in pods} == {"deployment/default/web", "pod/default/bare"}


def test_a_namespace_narrows_only_the_table(berth):
    objects = [A, web(2), in_namespace("lab", web(30, "big", cpu="5", memory="500m"))]
    code, text = shown(berth, "schedule -n shop", *objects)
    assert code == 1 and "deployment/shop/web" in text and "lab/big" not in text
    assert "In other namespaces, 30 pods cannot run" in text
    assert len(ask("schedule -n shop", *objects)["pods"]) == 32
    text = shown(berth, "audit -n shop", *objects)[1]
    assert "lab/big" not in text and "have 1 finding and 30 pods that cannot run" in text
    assert "30 pods in the namespace lab cannot run" in shown(berth, "audit -n lab", *objects)[1]
    assert len(ask("audit -n shop", *objects)["findings"]) == 1


def test_extended_resources_get_columns_with_gpus_first(berth):
    big = offering(node("big"), {"a.example/fpga": "2", "b.example/idle": "2", GPU: "8"})
    objects = [A, big, workload("Job", "j", asking({"a.example/fpga": "1", GPU: "3"}))]
    for question in ("schedule", "schedule -o wide"):
        assert f"MEMORY {GPU} a.example/fpga" in shown(berth, question, *objects)[1]
    busy = running(thing("Pod", "p", spec=asking({"a.example/fpga": "1", GPU: "3"})), "big")
    text = shown(berth, "nodes", A, big, busy)[1]
    assert f"FREE {GPU} a.example/fpga a " in text and "3/8 1/2" in text
    assert f"MEMORY {GPU} a.example/fpga" in shown(berth, "nodes big", big, busy)[1]


def test_shares_are_rounded_alike(berth):
    idle = thing("NodeMetrics", "a", "metrics.k8s.io/v1beta1", usage={"cpu": "100m"})
    for question in ("nodes", "audit"):
        text = shown(berth, question, A, running(pod("p", cpu="3500m"), "a"), idle)[1]
        assert "87%" in text and "88%" not in text


@pytest.mark.parametrize(
    ("question", "hint"),
    [
        ("schedule -l app=wbe", "did you mean app=web?"),
        ("schedule -l ap=web", "did you mean app=web?"),
        ("nodes -l disk=SSD", "did you mean disk=ssd?"),
        ("nodes -l zone=a", f"did you mean {ZONE}=a?"),
        ("what-if drain -l dsk", "did you mean disk?"),
        ("what-if repack -l disk=nvme", "there is disk=ssd"),
    ],
)
def test_a_selector_that_matches_nothing_is_an_error(berth, question, hint):
    result = berth(*question.split(), "-f", "-", stdin=as_list(A, web()))
    assert (result.code, result.out) == (2, "") and hint in result.err


def test_a_selector_of_running_pods_says_nothing_about_the_others(berth):
    old = running(pod("old", labels={"app": "old"}), "a")
    code, text = shown(berth, "schedule -l app=old", A, old, web())
    assert (code, text.partition(" Rules: ")[0]) == (
        0,
        "Nothing to schedule: no pod with the labels app=old is waiting.",
    )


def test_a_label_with_an_empty_value_is_a_label(berth):
    role = "node-role.kubernetes.io/worker"
    nodes = [A, node("b", labels={role: ""}), node("c", labels={role: ""})]
    groups = by_name(ask(f"nodes --by {role}", *nodes)["groups"])
    assert {name: each["nodes"] for name, each in groups.items()} == {"": 1, "(empty)": 2}
    assert f"did you mean {role}?" in shown(berth, "nodes --by worker", *nodes)[1]


def test_without_metrics_one_container_without_a_limit_lifts_the_pods_limit():
    def limited(name, *more, key="containers"):
        spec = asking({"memory": "1Gi"})
        return running(thing("Pod", name, spec=spec | {key: [*spec.get(key, []), *more]}), "a")

    bare = {"name": "helper", "image": "helper:1"}
    pods = [
        limited("whole"),
        limited("init", bare, key="initContainers"),
        limited("partly", bare),
        limited("sidecar", bare | {"restartPolicy": "Always"}, key="initContainers"),
    ]
    (details,) = ask("nodes a", A, *pods)["nodes"]
    order = [each["pod"].removeprefix("default/") for each in details["residents"]]
    assert order == ["partly", "sidecar", "whole", "init"]
