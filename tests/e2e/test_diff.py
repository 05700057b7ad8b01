"""`berth diff`, `schedule --from-scratch`, and input of two moments."""

import pytest
from conftest import run_berth
from manifests import (
    HOST,
    as_list,
    ask,
    by_name,
    node,
    placed,
    pod,
    pod_spec,
    running,
    snapshot,
    thing,
    workload,
)


def web(name, on, cpu="3"):
    return running(pod(name, cpu), on, "ReplicaSet/web")


@pytest.fixture
def diff(tmp_path):
    def run(before, after, *flags):
        for name, objects in (("before", before), ("after", after)):
            (tmp_path / name).write_text(as_list(*objects))
        return run_berth(
            "diff", tmp_path / "before", tmp_path / "after", *(flags or ("-o", "json"))
        )

    return run


def test_a_replica_that_restarts_in_place_changes_nothing(diff):
    done = diff([node("a"), web("web-x", "a")], [node("a"), web("web-y", "a")])
    assert (done.code, done.json["nodes"], done.json["workloads"], done.json["findings"]) == (
        0,
        [],
        [],
        [],
    )


def test_nodes_that_come_go_and_change(diff):
    changed = node(
        "b",
        "8",
        labels={"disk": "ssd"},
        unschedulable=True,
        taints=[{"key": "k", "effect": "NoSchedule"}],
    )
    done = diff([node("a"), node("b"), node("same")], [changed, node("c"), node("same")])
    nodes = by_name(done.json["nodes"])
    assert {name: each["change"] for name, each in nodes.items()} == {
        "a": "removed",
        "b": "changed",
        "c": "added",
    }
    assert nodes["b"]["changes"] == [
        "allocatable cpu from 4 to 8",
        "cordon added",
        "label disk=ssd added",
        "taint k:NoSchedule added",
    ]
    assert (done.code, done.json["before"]["free"]["cpu"], done.json["after"]["free"]["cpu"]) == (
        1,
        12000,
        8000,
    )


def test_workloads_pending_pods_and_findings(diff):
    before = [node("a"), node("b"), web("web-x", "a"), web("web-y", "b")]
    after = [node("a"), node("b"), web("web-x", "a"), web("web-z", "a"), pod("late", "9")]
    answer = diff(before, after).json
    assert [(each["object"], each["change"], each["moved"]) for each in answer["workloads"]] == [
        ("pod/default/late", "added", 0),
        ("replicaset/default/web", "changed", 1),
    ]
    assert [(each["change"], each["kind"], each["object"]) for each in answer["findings"]] == [
        ("added", "Overcommitted", "node/a")
    ]
    assert answer["nowPending"] == ["default/late"]
    back = diff(after, before).json
    assert (back["noLongerPending"], back["findings"][0]["change"]) == (["default/late"], "removed")
    for form in ("table", "wide", "csv", "yaml"):
        assert "node/a" in diff(before, after, "-o", form).out


def test_fragments_are_the_room_that_usual_pods_cannot_use(diff):
    nodes = [node("a", "5"), node("b", "5")]
    answer = diff(
        [*nodes, web("x", "a", "2"), web("y", "b", "2")],
        [*nodes, web("x", "a", "2"), web("y", "a", "2")],
    ).json
    assert answer["usualPod"]["cpu"] == 2000
    sides = [
        (s["largestFree"]["cpu"], s["usualPodsThatFit"], s["fragments"]["cpu"], s["emptyNodes"])
        for s in (answer["before"], answer["after"])
    ]
    assert sides == [(3000, 2, 2000, 0), (5000, 2, 2000, 1)]


def test_from_scratch_moves_what_can_move():
    forced = workload("Deployment", "forced", pod_spec(nodeName="a"))
    objects = [
        node("a", "16"),
        node("b", "16"),
        web("web-x", "a"),
        running(pod("bare"), "a"),
        running(pod("agent-a"), "a", "DaemonSet/agent"),
        running(pod("static"), "a", "Node/a"),
        running(pod("pinned", nodeSelector={HOST: "a"}), "a", "ReplicaSet/pinned"),
        running(pod("leaving"), "a", "ReplicaSet/web", deletionTimestamp="2026-01-01T00:00:00Z"),
        forced,
        running(pod("forced-x", labels={"app": "forced"}), "a", "ReplicaSet/forced-5d8f"),
    ]
    assert placed(*objects) == {}
    assert placed(*objects, flags="--from-scratch") == {"web-x": "b", "bare": "b"}


def test_from_scratch_and_diff_compare_two_configurations(tmp_path):
    objects = [*map(node, "abcd"), *(web(f"web-{name}", name, "1") for name in "abcd")]
    for name, flags in (("spread", ""), ("packed", "--config examples/config/most-allocated.yaml")):
        ask(f"schedule --from-scratch {flags} --save {tmp_path / name}.json", *objects)
    answer = run_berth(
        "diff", tmp_path / "spread.json", tmp_path / "packed.json", "-o", "json"
    ).json
    assert answer["summary"] == "4 nodes and 1 workload have changed: empty nodes from 0 to 3."


def audit(tmp_path, *texts):
    for index, text in enumerate(texts):
        (tmp_path / f"{index}.json").write_text(text)
    return run_berth(
        "audit", *(f"-f={tmp_path}/{index}.json" for index in range(len(texts))), "-o", "json"
    )


MONDAY = snapshot("2026-03-02T10:00:00Z", node("a"), node("old"), web("web-x", "a"))
FRIDAY = snapshot("2026-03-06T10:00:00Z", node("a"), web("web-y", "a"))


@pytest.mark.parametrize("texts", [(MONDAY, FRIDAY), (FRIDAY, MONDAY), (MONDAY, FRIDAY, MONDAY)])
def test_of_several_snapshots_the_newest_counts(tmp_path, texts):
    done = audit(tmp_path, *texts)
    (gap,) = done.json["unchecked"]
    assert (done.code, done.json["findings"], gap["kind"]) == (0, [], "two-moments")
    assert (
        f"takes the newest, {tmp_path}/{texts.index(FRIDAY)}.json (2026-03-06T10:00:00Z)"
        in gap["message"]
    )
    assert list(by_name(run_berth("nodes", "-f", tmp_path, "-o", "json").json["nodes"])) == ["a"]


def test_a_manifest_is_never_lost_with_an_older_snapshot(tmp_path):
    manifest = as_list(thing("ConfigMap", "settings"), pod("new"))
    done = audit(tmp_path, MONDAY, manifest, FRIDAY)
    assert done.code == 2 and "only if the snapshots come before all other files" in done.err
    assert audit(tmp_path, FRIDAY, manifest, MONDAY).code == 0


def test_plain_dumps_of_two_moments_are_named_as_such(tmp_path):
    def kinds(*dumps):
        return [
            gap["kind"]
            for gap in audit(tmp_path, *(as_list(*each) for each in dumps)).json["unchecked"]
        ]

    first = [node("a"), web("web-x", "a")]
    assert kinds(first, [node("a"), web("web-y", "a")]) == ["two-moments"]
    assert kinds(first, first) == []
    assert kinds(first, [node("a"), running(pod("db"), "a", namespace="other")]) == []
    assert kinds(first, [web("web-y", "a", "1")]) == []


def test_a_node_that_is_down_has_no_free_room(diff):
    lost = node("b", taints=[{"key": "node.kubernetes.io/unreachable", "effect": "NoSchedule"}])
    answer = diff([node("a"), node("b")], [node("a"), lost]).json
    assert (answer["before"]["free"]["cpu"], answer["after"]["free"]["cpu"]) == (8000, 4000)
