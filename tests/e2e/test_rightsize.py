"""`what-if rightsize`: requests beside usage."""

import json

import pytest
from conftest import run_berth
from manifests import GI, MI, as_list, ask, node, pod, pod_spec, running, snapshot, thing, workload


def sample(name, cpu, memory, time="2026-03-02T10:00:00Z", **others):
    used = {"main": (cpu, memory)} | others
    containers = [{"name": key, "usage": {"cpu": c, "memory": m}} for key, (c, m) in used.items()]
    return thing(
        "PodMetrics", name, "metrics.k8s.io/v1beta1", timestamp=time, containers=containers
    )


def replica(name, on, cpu="2", memory="4Gi", **spec):
    return running(pod(name, cpu, memory, **spec), on, "ReplicaSet/" + name.rpartition("-")[0])


def only_row(question, *objects):
    (row,) = ask(f"what-if rightsize {question}", *objects)["workloads"]
    return row


def test_requests_follow_the_busiest_pod_and_nodes_are_emptied():
    pods = [replica(f"web-{name}", name, "3") for name in "abc"]
    samples = [sample("web-a", "500m", "1Gi"), sample("web-b", "1", "500Mi")]
    answer = ask("what-if rightsize --margin 25%", *map(node, "abc"), *pods, *samples)
    (row,) = answer["workloads"]
    assert (row["object"], row["pods"]) == ("replicaset/default/web", 3)
    assert row["requests"] == {"cpu": 3000, "memory": 4 * GI}
    assert row["usage"] == {"cpu": 1000, "memory": GI}
    assert row["suggested"] == {"cpu": 1250, "memory": 1280 * MI}
    assert (answer["freed"]["cpu"], len(answer["emptied"])) == (5250, 2)
    assert answer["summary"] == (
        "Requests of usage plus 25% would free 5.2 cores (58%) and 8448Mi of memory (68%), and "
        "2 of 3 nodes could then be emptied. That rests on one sample, which is no peak."
    )
    assert "one sample of metrics is no peak" in answer["unchecked"][0]["message"]


@pytest.mark.parametrize("order", [1, -1])
def test_earlier_snapshots_give_the_peak_also_of_pods_that_have_gone(tmp_path, order):
    def moment(day, revision, memory):
        time, name = f"2026-03-0{day}T10:00:00Z", f"web-{revision}-x"
        own = running(
            pod(name, "2", "8Gi", labels={"app": "web"}), "a", f"ReplicaSet/web-{revision}"
        )
        path = tmp_path / f"{day}.json"
        path.write_text(snapshot(time, node("a"), own, sample(name, "100m", memory, time)))
        return ["-f", path]

    files = [
        word
        for each in [moment(1, "old", "3Gi"), moment(3, "new", "1Gi")][::order]
        for word in each
    ]
    answer = run_berth("what-if", "rightsize", "--margin", "0", *files, "-o", "json").json
    (row,) = answer["workloads"]
    assert (row["object"], row["pods"], row["samples"]) == ("replicaset/default/web-new", 1, 2)
    assert row["suggested"]["memory"] == 3 * GI
    assert [gap["message"] for gap in answer["unchecked"]] == [
        "about 2 samples of each pod, over 2d, miss any peak between them"
    ]


def test_the_same_sample_twice_is_one_and_a_later_one_does_not_hide_it():
    high, low = sample("web-a", "1", "3Gi"), sample("web-a", "1", "1Gi", "2026-03-02T11:00:00Z")
    assert only_row("", node("a"), replica("web-a", "a"), high, high)["samples"] == 1
    assert only_row("", node("a"), replica("web-a", "a"), high, low)["usage"]["memory"] == 3 * GI


def test_memory_is_never_below_what_was_seen():
    limited = replica("web-a", "a")
    limited["spec"]["containers"][0]["resources"]["limits"] = {"cpu": "2", "memory": "4Gi"}
    for seen in (1, 3 * GI + 1, 4 * GI - 1, 5 * GI + 7):
        for margin in (0, 20):
            row = only_row(
                f"--margin {margin}", node("a"), limited, sample("web-a", "1m", str(seen))
            )
            assert row["suggested"]["memory"] >= seen
    assert "it would no longer be Guaranteed" in row["notes"]


def test_each_container_has_its_own_and_those_without_a_sample_stay():
    web = replica("web-a", "a", "1", "1Gi")
    web["spec"]["containers"] += [
        pod_spec("1")["containers"][0] | {"name": name} for name in ("proxy", "quiet")
    ]
    row = only_row(
        "--margin 0", node("a"), web, sample("web-a", "300m", "1Gi", proxy=("0", "20Mi"))
    )
    assert [(each["name"], each["suggested"]["cpu"]) for each in row["containers"]] == [
        ("main", 300),
        ("proxy", 10),
    ]
    assert row["suggested"]["cpu"] == 1310


def test_autoscalers_and_limit_ranges_have_a_say():
    web = [
        node("a"),
        workload("Deployment", "web", pod_spec("2", "4Gi")),
        sample("web-1", "100m", "100Mi"),
    ]
    target = {"scaleTargetRef": {"kind": "Deployment", "name": "web"}, "maxReplicas": 3}
    row = only_row("", *web, thing("HorizontalPodAutoscaler", "web", "autoscaling/v2", spec=target))
    assert row["suggested"] == {"cpu": 2000, "memory": 120 * MI}
    bounds = thing(
        "LimitRange", "l", spec={"limits": [{"type": "Container", "min": {"cpu": "500m"}}]}
    )
    row = only_row("", *web, bounds)
    assert (row["suggested"]["cpu"], row["notes"]) == (500, ["a LimitRange allows no less cpu"])


def test_a_larger_request_overbooks_no_node(tmp_path):
    pods = [replica(f"web-{name}", "a", "1") for name in "xyz"]
    objects = [node("a"), node("b"), *pods, sample("web-x", "3", "1Gi")]
    saved = tmp_path / "saved.json"
    done = run_berth(
        "what-if", "rightsize", "-f", "-", "-o", "json", "--save", saved, stdin=as_list(*objects)
    )
    assert (done.code, done.json["outgrown"], len(done.json["stranded"])) == (1, 2, 1)
    assert done.json["emptied"] == [] and "1 pod would then have no node" in done.json["summary"]
    assert run_berth("audit", "-f", saved, "-o", "json").json["findings"] == []


def test_a_saved_result_has_the_new_templates(tmp_path):
    saved = tmp_path / "saved.json"
    files = ("-f", "examples/what-if/cluster.yaml", "-f", "examples/planning/usage.yaml")
    run_berth("what-if", "rightsize", *files, "--save", saved)
    items = json.loads(saved.read_text())["items"]
    (web,) = (
        each for each in items if (each["kind"], each["metadata"]["name"]) == ("Deployment", "web")
    )
    assert web["spec"]["template"]["spec"]["containers"] == [
        {
            "name": "web",
            "image": "web:1",
            "resources": {"requests": {"cpu": "372m", "memory": "504Mi"}},
        }
    ]
    assert run_berth("what-if", "rightsize", "-f", saved, "-o", "json").json["freed"] == {
        "cpu": 0,
        "memory": 0,
    }


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "has no PodMetrics"),
        ("--margin 0.2", "whole percentage"),
        ("--margin=-5", "whole percentage"),
    ],
)
def test_bad_questions(flags, message):
    done = run_berth(
        "what-if",
        "rightsize",
        *flags.split(),
        "-f",
        "-",
        stdin=as_list(node("a"), replica("web-a", "a")),
    )
    assert done.code == 2 and message in done.err


def test_an_autoscaler_keeps_only_the_requests_that_it_goes_by():
    web = [node("a"), replica("web-x", "a"), sample("web-x", "100m", "100Mi")]
    share = {"name": "memory", "target": {"type": "Utilization", "averageUtilization": 70}}
    for metric, wanted in (
        ({"type": "Resource", "resource": share}, {"cpu": 120, "memory": 4 * GI}),
        ({"type": "External", "external": {}}, {"cpu": 120, "memory": 120 * MI}),
    ):
        spec = {"scaleTargetRef": {"name": "web"}, "maxReplicas": 3, "metrics": [metric]}
        scaler = thing("HorizontalPodAutoscaler", "web", "autoscaling/v2", spec=spec)
        assert only_row("", *web, scaler)["suggested"] == wanted


def test_requests_that_a_quota_would_refuse_are_a_no():
    quota = thing("ResourceQuota", "team", spec={"hard": {"requests.memory": "5Gi"}})
    objects = as_list(node("a"), replica("web-x", "a"), sample("web-x", "1", "5Gi"), quota)
    done = run_berth("what-if", "rightsize", "-f", "-", "-o", "json", stdin=objects)
    assert (done.code, done.json["overQuota"]) == (
        1,
        ["resourcequota/default/team allows 5Gi of requests.memory, and that would be 6Gi"],
    )


def test_a_pod_that_is_not_ready_shows_nothing_of_its_needs():
    down = {"phase": "Running", "conditions": [{"type": "Ready", "status": "False"}]}
    pods = [replica("crash-x", "a") | {"status": down}, replica("web-x", "a")]
    samples = [sample(name, "10m", "5Mi") for name in ("crash-x", "web-x", "web-gone")]
    answer = ask("what-if rightsize", node("a"), *pods, pod("late"), *samples)
    assert "replicaset/default/crash" in answer["unmetered"]
    assert (answer["samples"], answer["unblocked"]) == (1, 1)


def test_no_request_passes_the_limit_of_the_whole_pod():
    capped = replica("web-x", "a", "1", "1Gi", resources={"limits": {"memory": "2Gi"}})
    row = only_row("", node("a"), capped, sample("web-x", "1", "1900Mi"))
    assert row["suggested"]["memory"] <= 2 * GI and "whole pod's limit" in row["notes"][0]
