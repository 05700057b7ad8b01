"""A rule that exists only in tests/own_rule works through every command."""

import json
from collections import Counter

import conftest
import pytest
import running as live
from conftest import run_berth
from kube_calls import eventually
from manifests import ZONE, as_list, ask, node, placed, pod, running, thing, workload
from running import cluster, installed, start  # noqa: F401

# ruff: noqa: F811

NODES = [node("a", zone="a"), node("b", zone="b")]


@pytest.fixture(autouse=True)
def program_with_the_rule(monkeypatch):
    for module in (conftest, live):
        monkeypatch.setattr(module, "BERTH", module.BERTH + "_with_licences")


@pytest.fixture
def config(tmp_path):
    def write(scheduler="default-scheduler", **args):
        profile = {
            "schedulerName": scheduler,
            "plugins": {"multiPoint": {"enabled": [{"name": "Licences", "weight": 50}]}},
            "pluginConfig": [{"name": "Licences", "args": args or {"product": "cad"}}],
        }
        kind = {"kind": "KubeSchedulerConfiguration", "profiles": [profile]}
        path = tmp_path / "config.json"
        path.write_text(json.dumps({"apiVersion": "kubescheduler.config.k8s.io/v1", **kind}))
        return f"--config={path}"

    return write


def server(zone, seats, product="cad"):
    reach = {"matchLabels": {ZONE: zone}}
    fields = {"storageClassName": product, "nodeTopology": reach, "capacity": str(seats)}
    return thing("CSIStorageCapacity", f"{product}-{zone}", "storage.k8s.io/v1", **fields)


def licensed(name, seats=1, cpu="100m", **spec):
    return pod(name, cpu, labels={"seats": str(seats)}, **spec)


def test_its_argument_is_read_and_checked(config):
    objects = [*NODES, server("a", 1), server("b", 1, "solver"), licensed("p")]
    assert placed(*objects, flags=config()) == {"p": "a"}
    assert placed(*objects, flags=config(product="solver")) == {"p": "b"}
    refused = run_berth("schedule", config(produce="cad"), "-f", "-", stdin=as_list(*objects))
    assert refused.code == 2 and "produce" in refused.err


def test_schedule_goes_by_its_score_and_spends_its_seats(config):
    pods = [licensed(f"p{i}") for i in range(5)]
    nodes = placed(*NODES, server("a", 1), server("b", 3), *pods, flags=config())
    assert (nodes["p0"], nodes["p1"]) == ("b", "b")
    assert Counter(nodes.values()) == {"a": 1, "b": 3, "unschedulable": 1}


def test_explain_gives_its_reason_and_its_cure(config):
    stdin = as_list(*NODES, server("a", 2), licensed("p", 3))
    out = run_berth("explain", "p", config(), "-f", "-", stdin=stdin).out
    assert "2 node(s) had too few licence seats" in out
    assert "2 seats left" in out and "ask for 2 seats" in out.lower()


def test_capacity_ends_with_its_seats(config):
    app = workload("Deployment", "cad", licensed("any")["spec"], replicas=0)
    app["spec"]["template"]["metadata"]["labels"]["seats"] = "2"
    answer = ask(
        f"what-if capacity deploy/cad {config()}", *NODES, server("a", 5), server("b", 7), app
    )
    assert answer["nodes"] == {"a": 2, "b": 3}
    assert "2 node(s) had too few licence seats" in answer["limitedBy"]


def test_a_preemptor_evicts_only_where_it_has_a_seat_and_takes_it(config):
    fillers = [
        running(pod("cheap", "4", priority=0), "a"),
        running(pod("dear", "4", priority=5), "b"),
    ]
    urgent = [licensed(name, cpu="1", priorityClassName="high") for name in ("first", "second")]
    urgent.append(thing("PriorityClass", "high", "scheduling.k8s.io/v1", value=10))
    answer = ask(f"schedule {config()}", *NODES, server("b", 1), *fillers, *urgent)
    first, second = answer["pods"][:2]
    assert (first["node"], first["victims"]) == ("b", ["default/dear"])
    assert second["status"] == "unschedulable" and "too few licence seats" in second["message"]


def test_a_live_pod_is_tried_again_when_seats_are_added(cluster, start, config):
    pods = [licensed(name, schedulerName="berth") for name in ("one", "two")]
    cluster.create(NODES[0], server("a", 1), pods[0])
    berth = start(config("berth"))
    assert cluster.bound("one") == "a"
    cluster.create(pods[1])
    assert "1 node(s) had too few licence seats" in cluster.left_waiting("two")
    cluster.delete("CSIStorageCapacity", "cad-a")
    cluster.create(server("a", 1))
    assert cluster.bound("two") == "a"
    eventually(lambda: berth.decisions("two")[-1]["best"][0]["scores"]["Licences"] == 5000)
