"""The verdicts and fixes of `berth explain`."""

import shlex

import pytest
from manifests import HOST, as_list, ask, by_name, node, over_zones, pod, running, thing, workload

TAINT = {"key": "dedicated", "value": "batch", "effect": "NoSchedule"}


def fixes(*objects):
    return [(each["description"], each["node"]) for each in ask("explain p", *objects)["fixes"]]


def test_every_rule_that_refuses_a_node_is_listed():
    answer = ask("explain p", node("alder", taints=[TAINT]), pod("p", "5", nodeSelector={"a": "b"}))
    assert [each["plugin"] for each in answer["nodes"][0]["rejections"]] == [
        "TaintToleration",
        "NodeAffinity",
        "NodeResourcesFit",
    ]


def test_the_largest_request_that_fits():
    found = fixes(node("alder"), running(pod("old", cpu="260m"), "alder"), pod("p", cpu="4"))
    assert found[0] == ("request cpu 3740m instead of 4 in container main", "alder")


def test_a_node_that_needs_two_changes_gets_both():
    ((description, _),) = fixes(node("alder", taints=[TAINT]), pod("p", nodeSelector={"a": "b"}))
    assert "toleration for dedicated=batch:NoSchedule" in description
    assert "drop a=b from the nodeSelector" in description


def test_the_domain_that_holds_a_spread_down_is_named():
    own = {"app": "web"}
    found = fixes(
        node("alder", zone="east"),
        node("birch", zone="west", taints=[TAINT]),
        running(pod("old", labels=own), "alder"),
        pod("p", labels=own, topologySpreadConstraints=[over_zones(own)]),
    )
    for setting in ("nodeTaintsPolicy: Honor", "maxSkew from 1 to 2"):
        assert any(setting in text and "west holds the minimum" in text for text, _ in found)


def test_a_move_and_a_higher_priority_name_their_pods():
    nodes = [node("alder"), node("birch", cpu="2")]
    found = dict(fixes(*nodes, running(pod("old", cpu="2"), "alder"), pod("p", cpu="3")))
    assert found["move default/old to birch"] == "alder"
    assert found["give it a priority of 1 or more, which preempts default/old"] == "alder"


def test_a_pod_that_can_never_fit_is_told_so(berth):
    text = as_list(node("alder"), node("birch", cpu="8"), pod("p", cpu="9"))
    result = berth("explain", "p", "-f", "-", stdin=text)
    assert result.code == 1
    assert "No node can ever" in result.out and "request cpu 8 instead of 9" in result.out


def test_a_daemon_is_explained_on_its_own_node():
    nodes = [node("alder"), node("birch", cpu="500m")]
    answer = ask("explain ds/agent", *nodes, workload("DaemonSet", "agent"))
    assert answer["pod"] == "default/agent-birch"
    assert {each["node"] for each in answer["fixes"]} == {"birch"}


def test_a_running_pod_is_taken_out_of_the_books_first():
    here = running(pod("p", cpu="4", labels={HOST: "x"}), "alder")
    nodes = by_name(ask("explain p", node("alder"), node("birch", cpu="16"), here)["nodes"])
    assert nodes["alder"]["feasible"] and nodes["birch"]["total"] > nodes["alder"]["total"]


def test_a_wrong_name_gets_a_suggestion(berth):
    result = berth("explain", "report", "-f", "examples/demo")
    assert result.code == 2 and "did you mean shop/report" in result.err


def test_json_has_the_groups_of_the_table_and_their_room():
    nodes = [node("alder", taints=[TAINT]), node("birch", "2"), node("cedar", "2500m")]
    assert ask("explain p", *nodes, pod("p", "3"))["ruledOut"] == [
        {"because": "Insufficient cpu (at most 2500m cpu free)", "nodes": ["birch", "cedar"]},
        {
            "because": "node(s) had untolerated taint(s): dedicated=batch:NoSchedule",
            "nodes": ["alder"],
        },
    ]


def test_the_room_on_a_pods_own_node_is_counted_without_it():
    pods = [running(pod("p", "3"), "alder"), running(pod("other", "2"), "alder")]
    [group] = ask("explain p", node("alder"), *pods)["ruledOut"]
    assert group["because"] == "Insufficient cpu (2 cpu free)"


def test_of_a_workload_the_replica_that_a_quota_refuses_is_explained():
    quota = thing("ResourceQuota", "team", spec={"hard": {"pods": "2"}})
    web = workload("Deployment", "web", replicas=3)
    answer = ask("explain deploy/web", node("alder"), quota, web)
    assert (answer["pod"], answer["status"]) == ("default/web-3", "refused")


def test_a_pod_that_preempts_already_is_not_told_to_raise_its_priority():
    urgent = thing("PriorityClass", "urgent", "scheduling.k8s.io/v1", value=1000)
    pods = [running(pod("low", "3"), "alder"), running(pod("top", "4", priority=2000), "birch")]
    found = fixes(
        node("alder"), node("birch"), urgent, *pods, pod("p", "2", priorityClassName="urgent")
    )
    assert found == [("request cpu 1 instead of 2 in container main", "alder")]


@pytest.mark.parametrize(
    ("phase", "metadata", "why"),
    [
        ("Pending", {"deletionTimestamp": "2025-01-01T00:00:00Z"}, "it is being deleted"),
        ("Failed", {}, "its phase is Failed"),
    ],
)
def test_a_pod_that_no_scheduler_will_see_is_given_no_node(berth, phase, metadata, why):
    gone = pod("p") | {"metadata": {"name": "p"} | metadata, "status": {"phase": phase}}
    result = berth("explain", "p", "-f", "-", stdin=as_list(node("alder"), gone))
    assert result.code == 2 and f"will get none: {why}" in result.err


def test_schedule_suggests_explain_only_for_a_pod_that_it_can_explain(berth):
    def advice(*objects):
        return berth("schedule", "-f", "-", stdin=as_list(*objects)).out.splitlines()[-3]

    cluster = [node("alder"), workload("Deployment", "web", replicas=5)]
    assert "berth what-if add-nodes" in advice(*cluster)
    assert "`berth explain default/huge`" in advice(*cluster, pod("huge", "9"))


def test_the_suggested_command_is_safe_to_paste(berth):
    name = "it's; $(true)"
    out = berth("schedule", "-f", "-", stdin=as_list(node("alder"), pod(name, "9"))).out
    assert shlex.split(out.split("`")[1]) == ["berth", "explain", f"default/{name}"]
