"""The five incidents of examples/incidents, with figures that Kubernetes 1.34.3 confirmed."""

import pytest
from manifests import GI, MI, by_name


@pytest.fixture
def about(berth):
    def run(incident, *words):
        return berth(*words, "-f", f"examples/incidents/{incident}.yaml", "-o", "json")

    return run


def findings(result):
    return [(each["kind"], each["object"], each["amounts"]) for each in result.json["findings"]]


def test_a_kubelet_refuses_a_pod_that_the_books_have_room_for(about):
    alder = by_name(about("kubelet-refuses", "nodes").json["nodes"])["alder"]
    assert alder["pods"] == 7
    assert alder["capacity"]["memory"] == 8163784 * 1024
    assert alder["allocatable"]["memory"] == 7730569216
    assert alder["usage"]["memory"] == 3433 * MI
    assert alder["requested"] == {"cpu": 1560, "memory": 4581 * MI}

    audit = about("kubelet-refuses", "audit")
    assert audit.code == 1
    assert findings(audit) == [("KubeletDisagrees", "node/alder", {"memory": 2688 * MI})]
    assert by_name(about("kubelet-refuses", "schedule").json["pods"])["basket-2"]["node"] == "alder"


def test_scoring_sees_more_than_is_requested(about):
    nodes = by_name(about("inflated-scoring", "nodes").json["nodes"])
    views = {
        name: [
            (each[view]["cpu"], each[view]["memory"] // MI)
            for view in ("requested", "scoringRequested")
        ]
        for name, each in nodes.items()
    }
    assert views == {
        "birch": [(690, 1500), (690, 1500)],
        "cedar": [(540, 1236), (2240, 4636)],
        "elm": [(610, 1645), (2010, 4445)],
    }
    audit = about("inflated-scoring", "audit")
    assert audit.code == 0
    assert findings(audit) == [
        ("IgnoredAnnotation", "node/birch", {}),
        ("InflatedScoring", "node/cedar", {"cpu": 1700, "memory": 3400 * MI}),
        ("InflatedScoring", "node/elm", {"cpu": 1400, "memory": 2800 * MI}),
    ]
    pods = about("inflated-scoring", "schedule").json["pods"]
    assert [(each["name"], each["node"]) for each in pods] == [("web-1", "birch"), ("web-2", "elm")]


def test_the_annotation_is_honoured_on_request(about):
    config = ("--config", "examples/config/prefer-avoid-pods.yaml")
    pods = about("inflated-scoring", "schedule", *config).json["pods"]
    assert {each["node"] for each in pods} == {"cedar", "elm"}
    assert "IgnoredAnnotation" not in about("inflated-scoring", "audit", *config).out


def test_terminating_pods_hold_their_room(about):
    held = {"fir": 2877, "hazel": 3182, "larch": 3078}
    nodes = by_name(about("terminating-fillers", "nodes").json["nodes"])
    assert {name: each["terminating"]["cpu"] for name, each in nodes.items()} == held
    assert {each["requested"]["cpu"] for each in nodes.values()} == {6345}
    assert [(k, o, a["cpu"]) for k, o, a in findings(about("terminating-fillers", "audit"))] == [
        ("TerminatingHoldsRoom", f"node/{name}", cpu) for name, cpu in held.items()
    ]
    extra = about("terminating-fillers", "explain", "this-run/extra").json
    assert extra["message"].startswith("0/3 nodes are available: 3 Insufficient cpu.")
    first = extra["fixes"][0]
    assert "wait" in first["description"] and f"ballast-{first['node']}" in first["description"]


def test_a_request_of_zero_with_a_limit_is_burstable(about):
    pods = by_name(about("zero-request-qos", "schedule").json["pods"])
    assert {name: (each["qosClass"], each["requests"]) for name, each in pods.items()} == {
        "zero-with-limit": ("Burstable", {}),
        "limit-only": ("Guaranteed", {"cpu": 1000, "memory": GI}),
        "all-zero": ("BestEffort", {}),
        "unstated-1": ("BestEffort", {}),
        "unstated-2": ("BestEffort", {}),
    }
    assert (pods["unstated-2"]["status"], pods["unstated-2"]["message"]) == (
        "refused",
        "exceeded quota: best-effort, requested: pods=1, used: pods=2, limited: pods=2",
    )
    (quota,) = about("zero-request-qos", "quotas").json["quotas"]
    assert quota["pods"] == ["lab/all-zero", "lab/unstated-1"]


def test_a_forced_host_does_not_skip_the_checks(about):
    forced, follower = about("forced-host", "schedule").json["pods"]
    assert (forced["status"], forced["node"], forced["reason"]) == ("rejected", None, "OutOfcpu")
    assert forced["message"] == (
        "Pod was rejected: Node didn't have enough resource: cpu, "
        "requested: 200, used: 1400, capacity: 1500"
    )
    assert follower["node"] == "oak"
    assert findings(about("forced-host", "audit")) == [
        ("ForcedPodWillFail", "pod/batch/forced", {"cpu": 100})
    ]
