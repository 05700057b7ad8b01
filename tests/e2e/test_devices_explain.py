"""Why a pod gets no devices, and what would get it some."""

import pytest
from conftest import run_berth
from gpu_manifests import (
    CLASS,
    DRIVER,
    EXTENDED,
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
from manifests import as_list, ask, node, pod, pod_spec, thing

ASKER = pod("asker", **of_template("want"))
RESERVED = {"key": "reserved", "value": "lab", "effect": "NoSchedule"}


def explain(spec, *objects, flags=""):
    base = [CLASS, template("one"), template("want", spec), ASKER]
    return ask(f"explain asker {flags}", *base, *objects)


def steps(answer):
    (request,) = answer["deviceRequests"]
    assert request["offered"] - sum(each["removed"] for each in request["steps"]) == request["left"]
    return [(each["step"], each["removed"], each["details"]) for each in request["steps"]]


def fixes(answer):
    return {each["description"]: each["node"] for each in answer["fixes"]}


def root_cause(*objects, flags=""):
    (cause,) = ask(f"schedule {flags}", *objects)["rootCauses"]
    return cause["kind"], cause["message"]


def test_each_device_counts_under_the_step_that_removes_it():
    nic = [node("n"), device_slice("n", gpus(1, "nic"), driver="nic.example.com")]
    nodes = [node("plain"), *nic, *gpu_node("s", 3, "small"), *gpu_node("a"), *gpu_node("b")]
    held = [*holder("web-0", "a", [0]), allocated("idle", "b", [0, 1])]
    answer = explain(wanting(2, is_model("big")), *nodes, *held)
    assert answer["deviceRequests"][0]["nodesWithoutSlices"] == 1
    by_whom = {"by the claim default/idle, which no pod uses": 2, "by default/web-0": 1}
    assert steps(answer) == [
        ("class", 1, {"nic": 1}),
        ("selector", 3, {"model: small": 3}),
        ("taken", 3, by_whom),
        ("count", 1, {"a": 1}),
    ]
    because = {each["nodes"][0]: each["because"].split(": ")[1] for each in answer["ruledOut"]}
    assert because == {
        "a": "too few of the devices that match the request gpu are free",
        "n": "it has no device of the class gpu",
        "plain": "no ResourceSlice offers it a device",
        "s": "no device passes selector #0 of the request gpu",
    }
    assert answer["collision"] is None


def test_a_device_of_several_nodes_counts_once():
    fabric = device_slice("fabric", gpus(2, "small"), allNodes=True)
    answer = explain(wanting(1, is_model("big")), fabric, *map(node, "abc"))
    assert steps(answer) == [("selector", 2, {"model: small": 2})]


def test_free_devices_on_nodes_that_do_not_fit():
    answer = explain(wanting(), *gpu_node("a", unschedulable=True), node("b"))
    assert steps(answer) == [("other-rules", 2, {"a": 2})]


def test_a_taint_is_named_and_may_be_tolerated():
    cluster = [node("a"), device_slice("a", gpus(1, taints=[RESERVED]))]
    answer = explain(wanting(), *cluster, flags=LATER)
    assert steps(answer) == [("taint", 1, {"reserved=lab:NoSchedule": 1})]
    assert any("toleration for reserved=lab" in each for each in fixes(answer))


def test_a_broken_device_is_not_tolerated():
    broken = gpus(1, taints=[{"key": "example.com/unhealthy", "effect": "NoSchedule"}])
    assert fixes(explain(wanting(), node("a"), device_slice("a", broken), flags=LATER)) == {}


def test_counters():
    def draws(amount):
        return [{"counterSet": "card", "counters": {"memory": {"value": amount}}}]

    parts = [gpu(0, "half", consumesCounters=draws("4")), gpu(1, consumesCounters=draws("8"))]
    shared = [{"name": "card", "counters": {"memory": {"value": "8"}}}]
    cluster = [node("a"), device_slice("a", parts, sharedCounters=shared), *holder("w-0", "a", [0])]
    flags = "--feature-gates DRAPartitionableDevices=true"
    answer = explain(wanting(1, is_model("big")), *cluster, flags=flags)
    assert steps(answer)[-1] == ("counters", 1, {"memory of card": 1})


def test_capacity():
    card = gpu(0, capacity={"memory": {"value": "8Gi"}}, allowMultipleAllocations=True)
    share = {"shareID": "1", "consumedCapacity": {"memory": "6Gi"}}
    cluster = [node("a"), device_slice("a", [card]), allocated("part", "a", [0], ["x"], **share)]
    spec = wanting(capacity={"requests": {"memory": "4Gi"}})
    answer = explain(spec, *cluster, sharer("x", "a", "part"), flags=LATER)
    assert steps(answer) == [("capacity", 1, {"memory: 2Gi left": 1})]
    assert any("a capacity of memory: 2Gi" in each for each in fixes(answer))


def test_devices_in_use_that_would_not_do_if_free():
    cards = gpus(1, capacity={"memory": {"value": "8Gi"}})
    cluster = [node("a"), device_slice("a", cards), *holder("web-0", "a", [0])]
    answer = explain(wanting(capacity={"requests": {"memory": "16Gi"}}), *cluster, flags=LATER)
    assert answer["ruledOut"][0]["because"].endswith("have the capacity for the request gpu")
    assert answer["collision"].endswith("is ruled out by the devices that it asks for.")


@pytest.mark.parametrize("held", [[], [0, 2]])
def test_a_constraint(held):
    """Either no two devices agree, or no two that are free."""
    count = 4 if held else 2
    cards = [gpu(i, "big", {"numa": i * 2 // count}) for i in range(count)]
    cluster = [node("a"), device_slice("a", cards), *(holder("w-0", "a", held) if held else [])]
    answer = explain(wanting(2, constraints=[{"matchAttribute": f"{DRIVER}/numa"}]), *cluster)
    assert steps(answer)[-1] == ("constraint", 2, {"numa: 0": 1, "numa: 1": 1})
    assert (answer["collision"] is None) == bool(held)
    assert any("without the constraint" in each for each in fixes(answer))


def test_only_a_pool_of_wanted_devices_is_blamed():
    other = device_slice("a", gpus(1, "nic"), of=2, driver="nic.example.com")
    answer = explain(wanting(), node("a"), other, device_slice("a", gpus(1), of=2), flags=LATER)
    assert steps(answer) == [("class", 1, {"nic": 1}), ("pool", 1, {f"{DRIVER}/a: incomplete": 1})]


def test_each_alternative_has_its_account():
    options = [
        {"name": "big", "deviceClassName": "gpu", "count": 4},
        {"name": "less", "deviceClassName": "gpu", "count": 3},
    ]
    spec = {"devices": {"requests": [{"name": "gpu", "firstAvailable": options}]}}
    answer = explain(spec, *gpu_node("a"))
    assert [each["request"] for each in answer["deviceRequests"]] == ["gpu/big", "gpu/less"]


def test_a_pod_that_fits_is_told_its_devices():
    answer = explain(wanting(), *gpu_node("a"), *holder("web-0", "a", [0]))
    assert [(each["pool"], each["device"]) for each in answer["devices"]] == [("a", "gpu-1")]


def test_a_running_pod_does_not_stand_in_its_own_way():
    answer = ask("explain web-0", CLASS, *gpu_node("a", 1), node("b"), *holder("web-0", "a", [0]))
    assert [each["name"] for each in answer["nodes"] if each["feasible"]] == ["a"]
    assert [each["device"] for each in answer["devices"]] == ["gpu-0"]


def test_a_pod_without_claims_has_no_keys_for_devices():
    answer = ask("explain plain", CLASS, *gpu_node("a"), pod("plain"))
    assert not answer.keys() & {"devices", "deviceRequests"}


def test_a_claim_that_has_its_devices_elsewhere():
    shared = [allocated("both", "a", [0], ["x"]), sharer("x", "a", "both")]
    cluster = [CLASS, *gpu_node("a", cpu="1"), *gpu_node("b"), *shared]
    answer = ask("explain y", *cluster, pod("y", **of_claim("both")))
    assert "the claim both has its devices at" in answer["nodes"][1]["rejections"][0]["detail"]


def test_a_smaller_count():
    assert fixes(explain(wanting(4), *gpu_node("a"), *gpu_node("b", 3))) == {
        "recreate the ResourceClaimTemplate default/want with count: 3 in its request gpu": "b"
    }


def test_a_smaller_count_is_for_all_replicas():
    cluster = [CLASS, template("want", wanting(3)), *gpu_node("a", 4), deployment("web", 2, "want")]
    (fix,) = fixes(ask("explain deploy/web", *cluster))
    assert "count: 2" in fix


def test_a_named_claim_is_changed_itself():
    cluster = [CLASS, *gpu_node("a"), claim("own", wanting(3)), pod("p", **of_claim("own"))]
    (fix,) = fixes(ask("explain p", *cluster))
    assert fix.startswith("recreate the ResourceClaim default/own with count: 2")


def test_a_wider_selector_for_each_model():
    nodes = [*gpu_node("a", model="small"), *gpu_node("b", model="old")]
    found = fixes(explain(wanting(1, is_model("big")), *nodes))
    assert {where: text.split("`")[1] for text, where in found.items()} == {
        "a": f"{is_model('big')} || {is_model('small')}",
        "b": f"{is_model('big')} || {is_model('old')}",
    }


def test_moving_a_pod_that_holds_a_device():
    held = [*holder("web-0", "a", [0]), *holder("web-1", "b", [0])]
    assert "move default/web-0 to b" in fixes(
        explain(wanting(2), *gpu_node("a"), *gpu_node("b"), *held)
    )


def test_moving_as_many_pods_as_it_takes():
    held = [each for i in range(3) for each in holder(f"web-{i}", "a", [i], cpu="100m")]
    answer = explain(wanting(4), *gpu_node("a", 4), *gpu_node("b", 3), *held)
    (move,) = [each for each in fixes(answer) if each.startswith("move")]
    assert move.count(" to b") == 3


def test_no_pod_is_moved_or_preempted_if_that_frees_nothing():
    answer = explain(wanting(), *gpu_node("a", 1), node("b"), *holder("web-0", "a", [0]))
    assert fixes(answer) == {}


def test_waiting_for_a_terminating_pod():
    old, own = holder("web-0", "a", [0])
    old["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z"
    answer = explain(wanting(), *gpu_node("a", 1), old, own)
    assert fixes(answer) == {"wait for the terminating default/web-0 to go": "a"}


def test_deleting_a_claim_that_nobody_uses():
    answer = explain(wanting(), *gpu_node("a", 1), allocated("idle", "a", [0]))
    assert fixes(answer) == {"delete the ResourceClaim default/idle, which no pod uses": "a"}


def test_an_extended_resource():
    asker = thing("Pod", "asker", spec=with_extended(pod_spec(), 3))
    cluster = [EXTENDED_CLASS, *gpu_node("a"), node("b"), asker]
    answer = ask(f"explain asker {LATER}", *cluster)
    assert steps(answer) == [("count", 2, {"a": 2})]
    assert [each.startswith(f"request {EXTENDED} 2") for each in fixes(answer)] == [True]
    assert root_cause(*cluster, flags=LATER)[0] == "too-large"


@pytest.mark.parametrize(
    ("spec", "kind", "message"),
    [
        (wanting(2), "full", "the suitable nodes are out of devices of the class gpu"),
        (wanting(3), "too-large", "a pod asks for more devices than any node has"),
        (wanting(1, is_model("huge")), "not-offered", "no node has a device that passes"),
        (
            wanting(deviceClassName="gpus"),
            "claim",
            "the DeviceClass gpus does not exist (did you mean gpu?)",
        ),
        (wanting(1, f'device.attributes["{DRIVER}"].ecc'), "claim", "an error in allocating"),
    ],
)
def test_root_causes(spec, kind, message):
    cluster = [CLASS, *gpu_node("a"), node("b"), *holder("web-0", "a", [0])]
    found = root_cause(*cluster, template("want", spec), deployment("new", 3, "want"))
    assert found[0] == kind and found[1].startswith(message)


def test_a_cordon_is_the_root_cause_if_the_free_devices_are_behind_it():
    cluster = [CLASS, template("want"), *gpu_node("a", unschedulable=True), node("b"), ASKER]
    assert root_cause(*cluster) == ("nodes-out", "node a is cordoned")


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (of_template("wants"), "the ResourceClaimTemplate default/wants does not exist (did you"),
        (of_claim("lost"), "the ResourceClaim default/lost does not exist"),
    ],
)
def test_a_pod_that_is_held(spec, message):
    cluster = [CLASS, template("want"), *gpu_node("a"), pod("asker", **spec)]
    answer = ask("explain asker", *cluster)
    assert answer["headline"] == "default/asker is held until its claims can be used."
    assert message in answer["causes"][0]
    assert root_cause(*cluster)[1].startswith(message)


def test_an_error_names_the_devices_that_raise_it():
    answer = explain(wanting(1, f'device.attributes["{DRIVER}"].ecc'), *gpu_node("a"))
    assert steps(answer) == [("error", 2, {"no such key: ecc": 2})]


def test_text_from_a_driver_cannot_drive_a_terminal():
    cluster = [CLASS, template("want", wanting(1, is_model("big"))), ASKER]
    cluster += gpu_node("a", model='x\x1b[2J"')
    for question in (["explain", "asker"], ["nodes"], ["nodes", "a"]):
        shown = run_berth(*question, "-f", "-", stdin=as_list(*cluster)).out
        assert "[2J" in shown and "\x1b" not in shown
