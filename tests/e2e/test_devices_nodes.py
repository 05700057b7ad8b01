"""`berth nodes` shows devices, who holds them and what is free."""

from conftest import run_berth
from gpu_manifests import (
    CLASS,
    DRIVER,
    EXTENDED_CLASS,
    LATER,
    allocated,
    device_slice,
    gpu,
    gpu_node,
    gpus,
    holder,
    with_extended,
)
from manifests import ZONE, as_list, ask, by_name, node, pod_spec, running, thing

CLUSTER = [
    CLASS,
    *gpu_node("a", 4),
    *gpu_node("b", 2, "small"),
    node("c", zone="b"),
    *holder("web-0", "a", [0, 1]),
    allocated("idle", "b", [0]),
]


def counts(row):
    return {
        each["model"]: (each["total"], each["used"], each["unavailable"], each["free"])
        for each in row.get("deviceModels", [])
    }


def states(*objects, flags=""):
    return [each["state"] for each in ask(f"nodes a {flags}", *objects)["nodes"][0]["devices"]]


def test_devices_by_model():
    answer = ask("nodes", *CLUSTER)
    rows = by_name(answer["nodes"])
    assert [counts(rows[name]) for name in "abc"] == [
        {"big": (4, 2, 0, 2)},
        {"small": (2, 1, 0, 1)},
        {},
    ]
    assert counts(answer) == {"big": (4, 2, 0, 2), "small": (2, 1, 0, 1)}
    assert [(each["object"], each["devices"]) for each in answer["deviceHolders"]] == [
        ("replicaset/default/web-5d8f", 2),
        ("resourceclaim/default/idle", 1),
    ]


def test_groups_and_selections_count_their_own_nodes():
    groups = by_name(ask(f"nodes --by {ZONE}", *CLUSTER)["groups"])
    assert (len(counts(groups["a"])), counts(groups["b"])) == (2, {})
    assert counts(ask(f"nodes -l {ZONE}=b", *CLUSTER)) == {}


def test_one_node_lists_each_device():
    first, _, third, _ = ask("nodes a", *CLUSTER)["nodes"][0]["devices"]
    assert (first["driver"], first["pool"], first["device"]) == (DRIVER, "a", "gpu-0")
    assert (first["claims"], first["pods"]) == (["default/web-0-gpu"], ["default/web-0"])
    assert (first["state"], third["state"]) == ("taken", "free")


def test_a_device_of_several_nodes_counts_once():
    cluster = [node("a"), node("b"), device_slice("fabric", gpus(2), allNodes=True)]
    answer = ask("nodes", *cluster)
    assert counts(answer) == {"big": (2, 0, 0, 2)} and counts(answer["nodes"][0]) == {}
    assert states(*cluster) == ["free", "free"]


def test_what_no_claim_can_have_is_not_free():
    draws = [{"counterSet": "card", "counters": {"memory": {"value": "8"}}}]
    shared = [{"name": "card", "counters": {"memory": {"value": "8"}}}]
    tainted = gpu(2, taints=[{"key": "unhealthy", "effect": "NoSchedule"}])
    cards = [*gpus(2, consumesCounters=draws), tainted]
    cluster = [node("a"), device_slice("a", cards, sharedCounters=shared), allocated("x", "a", [0])]
    flags = "--feature-gates DRAPartitionableDevices=true,DRADeviceTaints=true"
    assert states(*cluster, flags=flags) == ["taken", "overlapped", "tainted"]
    assert states(node("a"), device_slice("a", gpus(1), of=2), flags=LATER) == ["unusable"]


def test_a_shared_device_shows_what_is_left():
    card = gpu(0, capacity={"memory": {"value": "8Gi"}}, allowMultipleAllocations=True)
    share = allocated("part", "a", [0], shareID="1", consumedCapacity={"memory": "6Gi"})
    answer = ask(f"nodes a {LATER}", node("a"), device_slice("a", [card]), share)
    (device,) = answer["nodes"][0]["devices"]
    assert (device["state"], device["left"]) == ("shared", {"memory": "2Gi"})


def test_an_extended_resource_that_devices_serve_is_not_overbooked():
    user = running(thing("Pod", "user", spec=with_extended(pod_spec())), "a")
    user["status"]["extendedResourceClaimStatus"] = {"resourceClaimName": "made"}
    cluster = [EXTENDED_CLASS, *gpu_node("a"), user, allocated("made", "a", [0], ["user"])]
    assert ask(f"nodes {LATER}", *cluster)["nodes"][0]["requested"].keys() == {"cpu", "memory"}
    assert ask(f"audit {LATER}", *cluster)["findings"] == []


def test_csv_has_a_row_for_each_model():
    rows = run_berth("nodes", "-f", "-", "-o", "csv", stdin=as_list(*CLUSTER)).out.splitlines()
    assert "a,big,4,4,2,,,,,2" in rows


def test_a_cluster_without_devices_is_not_told_of_them():
    for flags in ([], ["a"], ["-o", "json"], ["a", "-o", "json"]):
        shown = run_berth("nodes", *flags, "-f", "-", stdin=as_list(node("a"))).out
        assert shown and "device" not in shown.lower()
