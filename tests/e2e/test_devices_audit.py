"""What `berth audit` finds among devices and their claims."""

import pytest
from gpu_manifests import (
    CLASS,
    DRIVER,
    LATER,
    allocated,
    claim,
    device_slice,
    gpu,
    gpu_node,
    gpus,
    holder,
    of_claim,
    sharer,
)
from manifests import ask, node, pod

POOL = f"pool/{DRIVER}:a"


def audit(*objects, flags=""):
    return ask(f"audit {flags}", CLASS, *objects)["findings"]


def found(*objects, flags=""):
    return [(each["kind"], each["object"]) for each in audit(*objects, flags=flags)]


def used(name, number, **result):
    return [allocated(name, "a", [number], [name], **result), sharer(name, "a", name)]


def test_sound_books():
    assert found(*gpu_node("a"), *holder("web-0", "a", [0]), *used("x", 1), claim("later")) == []


def test_a_device_given_twice():
    (finding,) = audit(*gpu_node("a"), *used("x", 0), *used("y", 0))
    assert (finding["kind"], finding["severity"]) == ("DeviceGivenTwice", "error")
    assert finding["message"] == "Its device gpu-0 is allocated 2 times, to default/x, default/y."


def test_admin_access_takes_nothing():
    assert found(*gpu_node("a"), *used("x", 0), *used("y", 0, adminAccess=True)) == []


@pytest.mark.parametrize(("each", "expected"), [("4Gi", []), ("5Gi", [("DeviceGivenTwice", POOL)])])
def test_shares_must_fit_their_device(each, expected):
    card = gpu(0, capacity={"memory": {"value": "8Gi"}}, allowMultipleAllocations=True)
    part = {"consumedCapacity": {"memory": each}}
    shares = [*used("x", 0, shareID="1", **part), *used("y", 0, shareID="2", **part)]
    assert found(node("a"), device_slice("a", [card]), *shares, flags=LATER) == expected


def test_partitions_that_overlap():
    counters = {"counters": {"memory": {"value": "8"}}}
    parts = gpus(2, consumesCounters=[{"counterSet": "card", **counters}])
    cluster = [node("a"), device_slice("a", parts, sharedCounters=[{"name": "card", **counters}])]
    flags = "--feature-gates DRAPartitionableDevices=true"
    assert found(*cluster, *used("x", 0), flags=flags) == []
    assert found(*cluster, *used("x", 0), *used("y", 1), flags=flags) == [
        ("DeviceGivenTwice", POOL)
    ]


def test_a_claim_that_nobody_uses():
    unused = [("UnusedClaim", "resourceclaim/default/x")]
    assert found(*gpu_node("a"), allocated("x", "a", [0])) == unused
    held, user = used("x", 0)
    assert found(*gpu_node("a"), held) == unused
    assert found(*gpu_node("a"), held, user | {"status": {"phase": "Succeeded"}}) == unused


def test_a_claim_that_a_pod_waits_for_is_used():
    assert found(*gpu_node("a"), allocated("x", "a", [0]), pod("p", **of_claim("x"))) == []


def test_an_incomplete_pool():
    (finding,) = audit(node("a"), device_slice("a", gpus(2), of=3))
    assert (finding["kind"], finding["object"]) == ("IncompletePool", POOL)
    assert "announced 3 ResourceSlices for generation 1, and published 1" in finding["message"]


def test_only_the_newest_generation_counts():
    old = device_slice("a", gpus(2), of=2) | {"metadata": {"name": "old"}}
    old["spec"]["pool"]["generation"] = 0
    assert found(*gpu_node("a"), old) == []


def test_an_invalid_pool():
    first = device_slice("a", gpus(1), of=2)
    (finding,) = audit(node("a"), first, first | {"metadata": {"name": "second"}})
    assert finding["message"] == "It is invalid: duplicate device name gpu-0."


def test_a_device_that_has_gone():
    assert found(*gpu_node("a"), *used("x", 5)) == [("MissingDevice", "resourceclaim/default/x")]


def test_a_pod_that_names_its_node_gets_no_devices():
    forced = pod("p", nodeName="a", **of_claim("x"))
    assert found(*gpu_node("a"), claim("x"), forced) == [("PodWillNotStart", "pod/default/p")]
