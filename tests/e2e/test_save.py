"""--save writes the cluster that results, and reading that gives the same books."""

import gzip
import json
import lzma
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import ROOT, run_berth
from manifests import as_list, node, pod, pod_spec, running, stored, thing, workload

CASES = ROOT / "tests/conformance/kube"
WHAT_IF = ROOT / "examples/what-if"
CLUSTER = ("-f", WHAT_IF / "cluster.yaml")


def answer(*words):
    return run_berth(*words, "-o", "json").json


def places(saved):
    """The node of each pod that has one."""
    return {
        f"{each['metadata']['namespace']}/{each['metadata']['name']}": each["spec"]["nodeName"]
        for each in json.loads(saved.read_text())["items"]
        if each["kind"] == "Pod" and "nodeName" in each["spec"]
    }


def of_kind(saved, kind):
    items = json.loads(saved.read_text())["items"]
    return {each["metadata"]["name"]: each for each in items if each["kind"] == kind}


def left_over(schedule):
    return Counter(
        (pod["owner"], pod["status"])
        for pod in schedule["pods"]
        if pod["status"] not in ("scheduled", "rejected")
    )


def errors(*files):
    findings = answer("audit", *files)["findings"]
    grave = ("Overcommitted", "DeviceGivenTwice", "QuotaDrift", "MissingDevice", "UnusedClaim")
    return {(each["kind"], each["object"]) for each in findings if each["kind"] in grave}


def check_round_trip(files, folder, flags=()):
    """Returns how many pods got a node."""
    saved, again = folder / "saved.json", folder / "again.json"
    first = answer("schedule", *files, *flags, "--save", saved)
    second = answer("schedule", "-f", saved, *flags, "--save", again)
    placed = {f"{p['namespace']}/{p['name']}": p["node"] for p in first["pods"] if p["node"]}
    victims = {victim for each in first["pods"] for victim in each.get("victims", [])}
    assert {name: places(saved).get(name) for name in placed.keys() - victims} == {
        name: placed[name] for name in placed.keys() - victims
    }
    assert [pod["name"] for pod in second["pods"] if pod["node"]] == []
    assert left_over(second) == left_over(first)
    assert [gap for gap in first["unchecked"] if gap not in second["unchecked"]] == []
    assert answer("diff", saved, again, *flags)["changed"] is False
    assert errors("-f", saved, *flags) <= errors(*files, *flags)
    return len(placed)


def recorded(file, stride):
    with lzma.open(CASES / file, "rt") as lines:
        return [json.loads(line) for line in lines][::stride]


@pytest.mark.parametrize(
    ("file", "stride"),
    [("decisions.jsonl.xz", 5), ("devices.jsonl.xz", 3), ("outcomes.jsonl.xz", 3)],
)
def test_recorded_clusters_are_the_same_when_read_again(tmp_path, file, stride):
    def check(case):
        folder = tmp_path / case["name"]
        folder.mkdir()
        more = case.get("action", {}).get("release", [])
        (folder / "in.json").write_text(as_list(*case["objects"], *more))
        gates = ",".join(
            f"{gate}={str(on).lower()}" for gate, on in case.get("featureGates", {}).items()
        )
        try:
            return check_round_trip(
                ["-f", folder / "in.json"], folder, ["--feature-gates", gates] * bool(gates)
            )
        except AssertionError as error:
            raise AssertionError(case["name"]) from error

    with ThreadPoolExecutor(2) as pool:
        assert sum(pool.map(check, recorded(file, stride))) > 50


@pytest.mark.parametrize(
    "paths",
    [
        ["demo"],
        ["gpus"],
        ["triage"],
        ["what-if/cluster.yaml", "what-if/batch.yaml", "what-if/web-v2.yaml"],
        ["training/cluster.yaml", "training/llama.yaml"],
        ["training/cluster.yaml", "training/one-rack.yaml"],
        *([f"incidents/{each.name}"] for each in sorted(ROOT.glob("examples/incidents/*.yaml"))),
    ],
    ids="+".join,
)
def test_examples_are_the_same_when_read_again(tmp_path, paths):
    check_round_trip([word for path in paths for word in ("-f", f"examples/{path}")], tmp_path)


def books(saved):
    """For each node: its pods, and whether it is cordoned. No pod may be made or placed."""
    assert [pod for pod in answer("schedule", "-f", saved)["pods"] if pod["node"]] == []
    return Counter(places(saved).values()), {
        name
        for name, each in of_kind(saved, "Node").items()
        if each.get("spec", {}).get("unschedulable")
    }


@pytest.mark.parametrize(
    ("question", "pods", "cordoned"),
    [
        ("capacity deploy/worker", {"east-1": 4, "east-2": 4, "west-1": 4, "west-2": 4}, set()),
        ("drain west-2", {"east-1": 3, "east-2": 3, "west-1": 3, "west-2": 1}, {"west-2"}),
        ("repack", {"east-1": 3, "east-2": 3, "west-1": 3, "west-2": 1}, {"west-2"}),
        ("scale deploy/worker=1", {"east-1": 3, "east-2": 2, "west-1": 2, "west-2": 2}, set()),
        (
            "outage --delete-nodes -l kubernetes.io/hostname=west-2",
            {"east-1": 3, "east-2": 3, "west-1": 3},
            set(),
        ),
        (
            "upgrade -l kubernetes.io/hostname=west-1",
            {"east-1": 3, "east-2": 2, "west-1-new-1": 2, "west-2": 3},
            set(),
        ),
    ],
)
def test_each_what_if_saves_its_result(tmp_path, question, pods, cordoned):
    saved = tmp_path / "saved.json"
    assert answer("what-if", *question.split(), *CLUSTER, "--save", saved) == answer(
        "what-if", *question.split(), *CLUSTER
    )
    assert books(saved) == (pods, cordoned)
    assert answer("schedule", "-f", saved)["pods"] == []
    assert errors("-f", saved) == set()


def test_a_saved_capacity_leaves_no_room_and_saved_nodes_leave_no_backlog(tmp_path):
    saved = tmp_path / "saved.json"
    answer("what-if", "capacity", "deploy/worker", *CLUSTER, "--save", saved)
    assert of_kind(saved, "Deployment")["worker"]["spec"]["replicas"] == 8
    assert answer("what-if", "capacity", "deploy/worker", "-f", saved)["replicas"] == 0

    more = ("-f", ROOT / "examples/planning/api.yaml")
    added = answer("what-if", "add-nodes", "--like", "west-2", *CLUSTER, *more, "--save", saved)
    assert len(of_kind(saved, "Node")) == 4 + added["nodes"]
    assert answer("schedule", "-f", saved)["pods"] == []
    assert answer("what-if", "drain", "west-2-new-1", "-f", saved)["staying"] == 1


def test_a_lost_zone_is_saved_as_a_snapshot_would_show_it(tmp_path):
    saved = tmp_path / "saved.json"
    worst = answer("what-if", "outage", *CLUSTER, "--save", saved)["domains"][0]
    assert worst["value"] == "east"
    assert errors("-f", saved) == set()
    assert of_kind(saved, "Node")["east-1"]["status"]["conditions"] == [
        {"type": "Ready", "status": "Unknown"}
    ]
    assert [pod["node"] for pod in answer("schedule", "-f", saved)["pods"]] == [None, None]


def test_a_saved_rollout_is_not_rolled_out_again(tmp_path):
    saved, release = tmp_path / "saved.json", tmp_path / "worker.json"
    release.write_text(as_list(workload("Deployment", "worker", pod_spec("500m"), replicas=2)))
    assert answer("what-if", "rollout", "deploy/worker", *CLUSTER, "-f", release, "--save", saved)[
        "completes"
    ]
    assert answer("schedule", "-f", saved)["pods"] == []
    (changed,) = answer("diff", WHAT_IF / "cluster.yaml", saved)["workloads"]
    assert (changed["after"]["placed"], changed["after"]["requests"]["cpu"]) == (2, 1000)


def test_quotas_budgets_and_jobs_go_on_from_the_result(tmp_path):
    saved = tmp_path / "saved.json"
    quota = stored(thing("ResourceQuota", "q", spec={"hard": {"pods": "4"}}), used={"pods": "1"})
    job = workload("Job", "batch", pod_spec(restartPolicy="Never"), backoffLimit=1)
    objects = as_list(
        node("a"),
        node("b"),
        quota,
        running(pod("old"), "a", "ReplicaSet/old"),
        job,
        workload("Deployment", "web", replicas=2),
    )
    run_berth("schedule", "-f", "-", "--save", saved, stdin=objects)
    assert of_kind(saved, "ResourceQuota")["q"]["status"]["used"] == {"pods": "4"}
    assert answer("what-if", "capacity", "deploy/web", "-f", saved)["replicas"] == 0

    def drain_job():
        return answer(
            "what-if", "drain", places(saved)["default/batch-1"], "-f", saved, "--save", saved
        )

    assert drain_job()["failedJobs"] == []
    assert drain_job()["failedJobs"] == ["job/default/batch"]
    assert "default/batch-1" not in places(saved)
    assert "job/default/batch" not in {
        each["owner"] for each in answer("schedule", "-f", saved)["pods"]
    }


def test_a_saved_gang_is_still_one(tmp_path):
    saved = tmp_path / "saved.json"
    files = ("-f", "examples/training/cluster.yaml", "-f", "examples/training/llama.yaml")
    answer("what-if", "add-nodes", "--like", "a1", *files, "--save", saved)
    member = next(node for name, node in places(saved).items() if "llama" in name)
    assert len(answer("what-if", "drain", member, "-f", saved)["stoppedGroups"]) == 1


def test_secrets_are_left_out_and_the_namespace_is_kept(tmp_path):
    saved = tmp_path / "saved.json"
    spec = pod_spec()
    spec["containers"][0] |= {"env": [{"name": "KEY", "value": "hunter2"}], "args": ["hunter2"]}
    objects = [
        node("a"),
        workload("Deployment", "web", spec),
        thing("Pod", "huge", spec=spec | {"priorityClassName": "none"}),
        thing("Secret", "s", stringData={"key": "hunter2"}),
    ]
    run_berth("schedule", "-f", "-", "-n", "shop", "--save", saved, stdin=as_list(*objects))
    assert "hunter2" not in saved.read_text()
    assert [
        (p["namespace"], p["name"], p["status"]) for p in answer("schedule", "-f", saved)["pods"]
    ] == [("shop", "huge", "refused")]


def test_the_name_chooses_the_form(tmp_path):
    for name in ("a.json", "a.yaml", "a.json.gz", "a.yaml.gz"):
        answer("schedule", *CLUSTER, "--save", tmp_path / name)
        assert run_berth("diff", WHAT_IF / "cluster.yaml", tmp_path / name).code == 0
    assert gzip.decompress((tmp_path / "a.yaml.gz").read_bytes()).startswith(b"apiVersion: v1\n")
    assert sorted(each.name for each in tmp_path.iterdir()) == [
        "a.json",
        "a.json.gz",
        "a.yaml",
        "a.yaml.gz",
    ]


def test_saved_json_has_no_key_twice(tmp_path):
    """The example repeats keys by way of YAML's merge key."""

    def without_repeats(pairs):
        assert len(dict(pairs)) == len(pairs), pairs
        return dict(pairs)

    answer("schedule", *CLUSTER, "--save", tmp_path / "a.json")
    assert json.loads((tmp_path / "a.json").read_text(), object_pairs_hook=without_repeats)["items"]


@pytest.mark.parametrize(
    ("target", "cause"),
    [("missing/a.json", "No such file"), (".", "Is a directory"), ("/dev/full", "No space left")],
)
def test_a_file_that_cannot_be_written_is_an_error(tmp_path, target, cause):
    done = run_berth("schedule", *CLUSTER, "--save", tmp_path / target)
    assert (done.code, done.out) == (2, "")
    assert "cannot write" in done.err and cause in done.err


def test_a_question_that_fails_leaves_the_file(tmp_path):
    saved = tmp_path / "saved.json"
    saved.write_text("precious")
    assert run_berth("what-if", "drain", "no-such-node", *CLUSTER, "--save", saved).code == 2
    assert saved.read_text() == "precious"
