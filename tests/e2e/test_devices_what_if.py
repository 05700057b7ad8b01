"""`berth what-if` and `berth check` free and allocate devices.

Unless a test says otherwise, a node has 2 GPUs and 4 cores, and a pod asks for 1 of each.
"""

import pytest
from conftest import run_berth
from gpu_manifests import (
    CLASS,
    DRIVER,
    EXTENDED_CLASS,
    LATER,
    allocated,
    claim,
    deployment,
    device_slice,
    gpu,
    gpu_node,
    gpus,
    holder,
    is_model,
    of_claim,
    of_template,
    sharer,
    template,
    wanting,
    with_extended,
)
from manifests import HOST, as_list, ask, node, pod, pod_spec, stored, thing, workload

BASE = [CLASS, template("one")]


def moves(answer):
    return {each["pod"].removeprefix("default/"): each["to"] for each in answer["moves"]}


def waiting(count, source="one"):
    return [pod(f"new-{i}", **of_template(source)) for i in range(count)]


def test_a_drain_moves_pods_only_to_free_devices():
    cluster = [*BASE, *gpu_node("a"), *gpu_node("b"), node("c")]
    pods = [*holder("web-0", "a", [0]), *holder("web-1", "a", [1]), *holder("web-2", "b", [0])]
    assert moves(ask("what-if drain a", *cluster, *pods)) == {"web-0": "b", "web-1": None}


def test_a_replacement_gets_a_claim_of_the_template_as_it_is_now():
    nodes = [*gpu_node("a"), *gpu_node("b"), *gpu_node("c", model="small")]
    changed = template("one", wanting(1, is_model("small")))
    answer = ask("what-if drain a", CLASS, changed, *nodes, *holder("web-0", "a", [0]))
    assert moves(answer) == {"web-0": "c"}


def test_a_replacement_whose_template_is_gone_is_stranded():
    answer = ask("what-if drain a", CLASS, *gpu_node("a"), *gpu_node("b"), *holder("w-0", "a", [0]))
    assert moves(answer) == {"w-0": None}


def test_a_shared_claim_moves_once_all_of_its_pods_have_left():
    cluster = [CLASS, *gpu_node("a"), *gpu_node("b"), *gpu_node("c")]
    pair = [allocated("both", "a", [0], ["x", "y"]), *(sharer(p, "a", "both") for p in "xy")]
    assert moves(ask("what-if drain a", *cluster, *pair)) == {"x": "b", "y": "b"}


def test_a_shared_claim_stays_while_a_pod_uses_it():
    cluster = [CLASS, *gpu_node("a"), *gpu_node("b"), allocated("both", "a", [0], ["x", "y"])]
    bare = sharer("y", "a", "both")
    del bare["metadata"]["ownerReferences"]
    answer = ask("what-if drain a", *cluster, sharer("x", "a", "both"), bare)
    assert moves(answer) == {"x": None}
    assert "resourceclaim not available on the node" in answer["moves"][0]["message"]


def test_a_drain_finds_devices_for_an_extended_resource():
    web = workload("Deployment", "web", with_extended(pod_spec(), 2), replicas=2)
    cluster = [EXTENDED_CLASS, web, *gpu_node("a"), *gpu_node("b"), node("d")]
    assert list(moves(ask(f"what-if drain a {LATER}", *cluster)).values()) == [None]
    answer = ask(f"what-if drain a {LATER}", *cluster, *gpu_node("e"))
    assert list(moves(answer).values()) == ["e"]


def lose_a(flags, *objects):
    domains = ask(f"what-if outage --by {HOST} -l {HOST}=a {flags}", *objects)["domains"]
    return domains[0]["stranded"]


def test_an_outage_needs_spare_devices():
    cluster = [*BASE, *gpu_node("a"), *gpu_node("b", 1), node("c"), *holder("web-0", "a", [0])]
    assert lose_a("", *cluster) == []
    assert lose_a("", *cluster, *holder("web-1", "b", [0])) == ["default/web-0"]


@pytest.mark.parametrize("flags", ["", "--out-of-service", "--delete-nodes"])
def test_a_pod_on_an_unreachable_node_keeps_its_devices(flags):
    lost = ["default/x-0"] if flags == "" else []
    named = [allocated("own", "a", [0], ["x-0"]), sharer("x-0", "a", "own")]
    assert lose_a(flags, *BASE, *gpu_node("a"), *gpu_node("b"), *named) == lost
    fabric = [device_slice("fabric", gpus(1), allNodes=True), node("a"), node("b")]
    assert lose_a(flags, *BASE, *fabric, *holder("x-0", "a", [0], pool="fabric")) == lost


def test_repack_keeps_a_node_whose_devices_are_needed():
    cluster = [*BASE, *gpu_node("a"), *gpu_node("b"), *holder("web-0", "a", [0])]
    cluster += holder("web-1", "b", [0])
    answer = ask("what-if repack", *cluster)
    assert (answer["emptied"], moves(answer)) == (["a"], {"web-0": "b"})
    assert [(each["model"], each["total"]) for each in answer["freedDevices"]] == [("big", 2)]
    assert ask("what-if repack", *cluster, *holder("web-2", "b", [1]))["emptied"] == []


def test_repack_cannot_move_the_pods_of_a_shared_claim_one_at_a_time():
    pair = [allocated("both", "a", [0], ["x", "y"]), *(sharer(p, "a", "both") for p in "xy")]
    answer = ask(f"what-if repack -l {HOST}=a", CLASS, *gpu_node("a"), *gpu_node("b"), *pair)
    assert answer["kept"][0]["reason"] == (
        "its claim both keeps its devices on this node for default/y"
    )


@pytest.mark.parametrize("subject", ["deploy/web", "web-0"])
def test_capacity_counts_free_devices(subject):
    cluster = [*BASE, *gpu_node("a"), *gpu_node("b", 3), node("c"), deployment("web", 1)]
    answer = ask(f"what-if capacity {subject}", *cluster, *holder("web-0", "a", [0]))
    assert answer["nodes"] == {"a": 1, "b": 3}
    assert "cannot allocate all claims" in answer["limitedBy"]


def test_capacity_counts_devices_for_an_extended_resource():
    web = workload("Deployment", "web", with_extended(pod_spec(), 2), replicas=0)
    cluster = [EXTENDED_CLASS, web, *gpu_node("a", 3), *gpu_node("b", 4), node("c")]
    assert ask(f"what-if capacity deploy/web {LATER}", *cluster)["nodes"] == {"a": 1, "b": 2}


def test_pods_of_one_claim_fill_only_the_node_that_the_scheduler_picks():
    web = workload("Deployment", "web", pod_spec(**of_claim("all")), replicas=0)
    cluster = [CLASS, claim("all"), web, *gpu_node("a", cpu="2"), *gpu_node("b", cpu="8")]
    assert ask("what-if capacity deploy/web", *cluster)["nodes"] == {"b": 8}


def test_a_claim_takes_256_pods():
    web = workload("Deployment", "web", pod_spec("1m", "1Mi", **of_claim("all")), replicas=0)
    cluster = [CLASS, claim("all"), web, device_slice("fabric", gpus(1), allNodes=True)]
    assert ask("what-if capacity deploy/web", *cluster, *map(node, "abc"))["replicas"] == 256


def test_a_device_quota_limits_capacity():
    hard = {"gpu.deviceclass.resource.k8s.io/devices": "3"}
    quota = thing("ResourceQuota", "gpus", spec={"hard": hard})
    cluster = [*BASE, quota, *gpu_node("a", 8, cpu="16"), deployment("web", 1)]
    assert ask("what-if capacity deploy/web", *cluster)["replicas"] == 2


def test_a_copy_of_a_node_has_its_devices_free():
    cluster = [*BASE, *gpu_node("a"), *holder("web-0", "a", [0, 1])]
    answer = ask("what-if add-nodes --like a", *cluster, *waiting(5))
    assert (answer["nodes"], answer["stillPending"]) == (3, [])
    assert [(each["model"], each["free"]) for each in answer["deviceModels"]] == [("big", 2)]


def test_copies_serve_an_extended_resource():
    web = workload("Deployment", "web", with_extended(pod_spec()), replicas=7)
    answer = ask(f"what-if add-nodes --like a {LATER}", EXTENDED_CLASS, *gpu_node("a"), web)
    assert (answer["nodes"], answer["stillPending"]) == (3, [])


def test_a_copy_without_the_devices_does_not_help():
    cluster = [*BASE, *gpu_node("a", 1), node("b"), *waiting(2)]
    assert ask("what-if add-nodes --like b", *cluster)["stillPending"] == ["default/new-1"]


def test_devices_of_several_nodes_are_not_copied():
    cluster = [*BASE, node("a"), device_slice("fabric", gpus(1), allNodes=True), *waiting(2)]
    assert ask("what-if add-nodes --like a", *cluster)["stillPending"] == ["default/new-1"]


def test_a_copy_is_other_hardware():
    that_one = template("that", wanting(1, f'device.attributes["{DRIVER}"].uuid == "GPU-1"'))
    cluster = [CLASS, that_one, node("a"), device_slice("a", [gpu(0, "big", {"uuid": "GPU-1"})])]
    answer = ask("what-if add-nodes --like a", *cluster, *waiting(2, "that"))
    assert answer["stillPending"] == ["default/new-1"]


@pytest.mark.parametrize("has_manifest", [False, True])
def test_a_daemon_takes_its_device_on_a_copy(has_manifest):
    cluster = [*BASE, *gpu_node("a"), *holder("probe-a", "a", [0], owner="DaemonSet/probe")]
    if has_manifest:
        cluster.append(stored(workload("DaemonSet", "probe", pod_spec(**of_template("one")))))
    assert ask("what-if add-nodes --like a", *cluster, *waiting(3))["nodes"] == 2


def serving(**spec):
    """Two replicas, which hold both GPUs of the one node."""
    pods = [*holder("web-0", "a", [0]), *holder("web-1", "a", [1])]
    return [*BASE, *gpu_node("a"), stored(deployment("web", 2, **spec)), *pods]


def test_a_rollout_hangs_without_a_device_for_its_surge():
    answer = ask("what-if rollout deploy/web", *serving())
    assert not answer["completes"] and "cannot allocate all claims" in answer["message"]
    assert [each["setting"] for each in answer["cures"] if each["completes"]] == [
        "spec.strategy.rollingUpdate.maxUnavailable: 1"
    ]
    assert ask("what-if rollout deploy/web", *serving(), *gpu_node("b", 1))["completes"]


def test_a_stateful_set_reuses_the_devices_of_its_old_pods():
    db = workload("StatefulSet", "db", pod_spec(**of_template("one")), replicas=2)
    assert ask("what-if rollout sts/db", *BASE, *gpu_node("a"), db)["completes"]


@pytest.fixture
def check(tmp_path):
    def run(cluster, *release):
        (tmp_path / "cluster.json").write_text(as_list(*cluster))
        arguments = ["check", "-", "-f", tmp_path / "cluster.json", "-o", "json"]
        return run_berth(*arguments, stdin=as_list(*release)).json

    return run


def test_check_allocates_for_a_release(check):
    cluster = [CLASS, *gpu_node("a")]
    assert check(cluster, template("one"), deployment("web", 2))["ok"]
    assert not check(cluster, template("one"), deployment("web", 3))["ok"]
    assert not check(cluster, deployment("web", 1))["ok"]


def test_check_frees_the_devices_of_old_pods(check):
    recreate = {"type": "Recreate"}
    release = [template("two", wanting(2)), deployment("web", 1, "two", strategy=recreate)]
    assert check(serving(), *release)["ok"]
    assert not check(serving(), release[0], deployment("web", 1, "two"))["ok"]


def test_check_refuses_a_change_to_a_template(check):
    cluster = [CLASS, *gpu_node("a"), stored(template("one"))]
    assert check(cluster, template("one"))["ok"]
    assert not check(cluster, template("one", wanting(2)))["ok"]


def test_check_refuses_a_claim_over_its_quota(check):
    hard = {"gpu.deviceclass.resource.k8s.io/devices": "1"}
    cluster = [CLASS, *gpu_node("a"), thing("ResourceQuota", "gpus", spec={"hard": hard})]
    assert check(cluster, claim("small"))["ok"]
    assert not check(cluster, claim("large", wanting(2)))["ok"]
