"""What the recorded outcomes of `what-if upgrade` and `scale` do not show."""

import json

import pytest
from conftest import run_berth
from manifests import (
    ZONE,
    as_list,
    ask,
    node,
    pod,
    pod_spec,
    running,
    thing,
    workload,
)


def full(nodes, per_node=2):
    """Nodes that the pods of `web` fill."""
    names = [f"n{index}" for index in range(nodes)]
    pods = [
        running(pod(f"web-{name}-{index}", labels={"app": "web"}), name, "ReplicaSet/web")
        for name in names
        for index in range(per_node)
    ]
    return [*(node(name, str(per_node)) for name in names), *pods]


def budget(**spec):
    return thing(
        "PodDisruptionBudget",
        "web",
        "policy/v1",
        spec={"selector": {"matchLabels": {"app": "web"}}, **spec},
    )


def pace(surge, unavailable):
    return {"maxSurge": surge, "maxUnavailable": unavailable}


def test_the_smallest_surge_is_one_with_which_nobody_waits():
    without = ask("what-if upgrade --max-surge 0 --max-unavailable 1", *full(3))
    assert (without["completes"], len(without["waited"])) == (True, 6)
    assert without["smallestSurge"] == pace(1, 0)
    assert ask("what-if upgrade --max-surge 2", *full(3), node("spare"))["smallestSurge"] == pace(
        0, 1
    )


def test_a_larger_surge_is_found_and_one_less_does_not_do(tmp_path):
    """The first nodes are full, and the last ones are empty. The new ones are half as large."""
    types = tmp_path / "half.json"
    types.write_text(
        json.dumps({"types": [{"name": "half", "allocatable": {"cpu": "2", "memory": "8Gi"}}]})
    )
    objects = [*full(3, 4), *(node(f"z{index}", "100m") for index in range(4))]

    def upgrade(surge):
        return ask(f"what-if upgrade --types {types} --max-surge {surge}", *objects)

    assert upgrade(1)["smallestSurge"] == pace(6, 0)
    assert (upgrade(6)["waited"], upgrade(6)["completes"]) == ([], True)
    assert upgrade(5)["waited"] != []


def test_percentages_round_as_a_deployments_do():
    answer = ask("what-if upgrade --max-surge 10% --max-unavailable 50%", *full(5))
    assert (answer["maxSurge"], answer["maxUnavailable"], answer["waves"]) == (1, 2, 2)
    assert answer["steps"][0]["added"] == ["n0-new-1", "n1-new-1", "n2-new-1"]


def test_a_blocked_upgrade_shows_what_is_in_the_way_further_on():
    objects = [*full(3), node("spare"), running(pod("bare", "0"), "n2"), budget(minAvailable=6)]
    answer = ask("what-if upgrade", *objects)
    assert (answer["completes"], answer["waves"], answer["replaced"]) == (False, 1, 0)
    assert "PodDisruptionBudget default/web needs 6 healthy pods" in answer["message"]
    assert ("default/bare", "NoController") in {(b["pod"], b["kind"]) for b in answer["blockedBy"]}
    assert (
        answer["summary"]
        == "The upgrade of 4 nodes stops in wave 1, with 0 replaced: 7 pods cannot be evicted."
    )


def test_a_daemon_that_does_not_fit_the_new_type_is_a_failure(tmp_path):
    types = tmp_path / "tiny.json"
    types.write_text(
        json.dumps({"types": [{"name": "tiny", "allocatable": {"cpu": "1", "memory": "8Gi"}}]})
    )
    answer = ask(
        f"what-if upgrade --types {types}", node("a"), workload("DaemonSet", "agent", pod_spec("2"))
    )
    assert (answer["completes"], list(answer["unfitDaemonSets"])) == (
        False,
        ["daemonset/default/agent"],
    )


def test_a_pod_that_tolerates_the_cordon_goes_with_its_node():
    stubborn = running(
        pod("web-a", "3", tolerations=[{"operator": "Exists"}]), "a", "ReplicaSet/web"
    )
    answer = ask("what-if upgrade --max-surge 0 --max-unavailable 1", node("a"), stubborn)
    assert (answer["completes"], answer["waited"]) == (True, ["default/web-a"])


def test_devices_come_with_the_new_nodes(berth):
    answer = berth(
        "what-if", "upgrade", "--force", "-f", "examples/gpus/cluster.yaml", "-o", "json"
    ).json
    assert (answer["completes"], answer["stranded"]) == (True, [])
    assert sum(step["moved"] for step in answer["steps"]) > 0


def autoscaler(name, most, kind="Deployment"):
    spec = {"scaleTargetRef": {"kind": kind, "name": name}, "maxReplicas": most}
    return thing("HorizontalPodAutoscaler", name, "autoscaling/v2", spec=spec)


def test_scale_says_what_stops_first_and_which_nodes_it_takes():
    apps = [workload("Deployment", "web"), workload("Deployment", "api", pod_spec("3"))]
    answer = ask("what-if scale deploy/web=4 deploy/api=3", node("a", "8"), node("b", "2"), *apps)
    assert [(row["before"], row["reached"]) for row in answer["workloads"]] == [(1, 4), (1, 2)]
    assert (answer["stopsFirst"], answer["addNodes"]["types"]) == (
        "deployment/default/api",
        {"a": 1},
    )
    assert (
        answer["summary"] == "deployment/default/api stops at 2 of 3 replicas; add 1 node like a."
    )


def test_no_node_helps_against_a_quota():
    quota = thing("ResourceQuota", "q", spec={"hard": {"pods": "2"}})
    answer = ask("what-if scale deploy/web=3", node("a"), quota, workload("Deployment", "web"))
    assert (answer["fits"], answer["addNodes"]) == (False, None)
    assert "exceeded quota" in answer["workloads"][0]["limitedBy"]
    assert answer["summary"].endswith("as no more are created; further nodes would not help.")


def critical_on(name):
    spec = pod_spec(nodeName=name, priorityClassName="system-cluster-critical")
    return workload("Deployment", "critical", spec, replicas=0)


@pytest.mark.parametrize("spare", [[], [node("spare")]])
def test_scale_follows_the_pods_that_a_kubelet_evicts(spare):
    answer = ask("what-if scale deploy/critical=1", *full(1), *spare, critical_on("n0"))
    assert answer["workloads"][0]["reached"] == 1
    assert (answer["fits"], len(answer["preempted"])) == (bool(spare), 1)


def test_capacity_does_not_count_the_room_that_a_kubelet_evicts_for():
    answer = ask("what-if capacity deploy/critical", *full(1), critical_on("n0"))
    assert (answer["replicas"], len(answer["wouldPreempt"])) == (0, 1)


def test_an_autoscaler_whose_workload_is_known_only_by_its_pods():
    labels = {"app": "web", "pod-template-hash": "5d8f"}
    pods = [running(pod(f"web-5d8f-{i}", labels=labels), "a", "ReplicaSet/web-5d8f") for i in "ab"]
    answer = ask("what-if scale --hpa-max", node("a"), *pods, autoscaler("web", 5))
    assert [(row["before"], row["wanted"], row["reached"]) for row in answer["workloads"]] == [
        (2, 5, 4)
    ]


def test_an_autoscaler_whose_workload_is_unknown_is_no_yes():
    known = [node("a"), workload("Deployment", "web"), autoscaler("web", 2)]
    assert ask("what-if scale --hpa-max", *known, autoscaler("gone", 9))["fits"]
    answer = ask("what-if scale --hpa-max", *known, autoscaler("db", 9, "StatefulSet"))
    assert (answer["fits"], [gap["kind"] for gap in answer["unchecked"]]) == (False, ["autoscaler"])


def test_a_named_count_overrides_the_maximum_and_is_said_to_pass_it():
    answer = ask(
        "what-if scale --hpa-max deploy/web=3",
        node("a"),
        workload("Deployment", "web"),
        autoscaler("web", 2),
    )
    assert [row["reached"] for row in answer["workloads"]] == [3]
    assert "keeps it from 1 to 2 replicas" in answer["unchecked"][0]["message"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("upgrade --max-surge 0", "must not both be 0"),
        ("upgrade --max-surge two", "neither a number of nodes nor a percentage"),
        ("upgrade --like a --like b", "onto one type of node"),
        ("add-nodes", "--like NODE or --types FILE"),
        ("scale", "or give --hpa-max"),
        ("scale deploy/web", "lacks a number of replicas"),
        ("scale deploy/web=-1", "lacks a number of replicas"),
        ("scale deploy/web=2000000000", "past the limit of 1000000 new pods"),
        ("scale deploy/web=1 --like c", "no node"),
        ("scale ds/agent=2", "runs once on a node"),
        ("scale job/once=2", "has no replicas to scale"),
        ("scale --hpa-max", "has no HorizontalPodAutoscaler"),
    ],
)
def test_bad_questions(words, message):
    apps = [
        workload("Deployment", "web"),
        workload("DaemonSet", "agent"),
        workload("Job", "once", pod_spec(restartPolicy="Never")),
    ]
    done = run_berth(
        "what-if", *words.split(), "-f", "-", stdin=as_list(node("a"), node("b"), *apps)
    )
    assert done.code == 2 and message in done.err, done.err


def upgrade_onto(tmp_path, fields, *objects):
    only = {"name": "next", "allocatable": {"cpu": "4", "memory": "16Gi"}} | fields
    (tmp_path / "types.json").write_text(json.dumps({"types": [only]}))
    return ask(f"what-if upgrade --types {tmp_path / 'types.json'}", *objects)


def test_limits_on_new_nodes_stop_an_upgrade(tmp_path):
    answer = upgrade_onto(tmp_path, {"max": 1}, node("a"), node("b"))
    assert (answer["completes"], answer["message"]) == (False, "the max of next is 1")
    pool = thing("NodePool", "p", "karpenter.sh/v1", spec={"limits": {"cpu": "8"}})
    nodes = [node(name, labels={"karpenter.sh/nodepool": "p"}) for name in "ab"]
    answer = ask("what-if upgrade", pool, *nodes)
    assert (answer["completes"], answer["message"]) == (False, "nodepool/p is limited to cpu 8")
    assert answer["smallestSurge"] == pace(0, 1)


def test_a_daemon_set_of_every_worker_must_select_the_new_nodes(tmp_path):
    old = {"kubernetes.io/arch": "amd64"}
    cni = workload("DaemonSet", "cni", pod_spec(nodeSelector=old))
    arm = {"labels": {"kubernetes.io/arch": "arm64"}, "zones": ["b"]}
    answer = upgrade_onto(tmp_path, arm, node("a", labels=old), cni)
    assert (answer["completes"], list(answer["unfitDaemonSets"])) == (
        False,
        ["daemonset/default/cni"],
    )
    assert "zone a move to b" in answer["unchecked"][0]["message"]


def database(provisioner):
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    templates = [{"metadata": {"name": "data"}, "spec": claim | {"storageClassName": "s"}}]
    storage = {"provisioner": provisioner, "volumeBindingMode": "WaitForFirstConsumer"}
    return [
        thing("StorageClass", "s", "storage.k8s.io/v1", **storage),
        workload("StatefulSet", "db", volumeClaimTemplates=templates),
    ]


@pytest.mark.parametrize("key, completes", [(ZONE, True), ("openebs.io/nodeid", False)])
def test_a_new_volume_reaches_as_far_as_its_driver_says(key, completes):
    nodes = [node(name, labels={"openebs.io/nodeid": f"id-{name}"}) for name in "ab"]
    spec = {"drivers": [{"name": "disk.csi.example", "nodeID": "x", "topologyKeys": [key]}]}
    drivers = [thing("CSINode", name, "storage.k8s.io/v1", spec=spec) for name in "ab"]
    answer = ask("what-if upgrade", *nodes, *drivers, *database("disk.csi.example"))
    assert (answer["completes"], answer["stranded"]) == (completes, ["default/db-0"][completes:])
