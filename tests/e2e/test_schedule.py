"""What `berth schedule` does around single decisions: workloads, order, kubelets and volumes."""

import json

import pytest
import yaml
from manifests import ZONE, as_list, ask, node, placed, pod, pod_spec, running, thing, workload

NODES = [node("alder"), node("birch", zone="b")]


def replica(name, on, app="web", owner="ReplicaSet/web-5d8f", **fields):
    return running(pod(name, labels={"app": app}, **fields), on, owner)


@pytest.mark.parametrize(
    "kind", ["Deployment", "ReplicaSet", "ReplicationController", "StatefulSet", "DeploymentConfig"]
)
def test_a_workload_becomes_its_replicas(kind):
    assert sorted(placed(*NODES, workload(kind, "web", replicas=4)).values()) == [
        "alder",
        "alder",
        "birch",
        "birch",
    ]


def test_only_the_missing_replicas_are_made_even_without_the_replica_set():
    web = workload("Deployment", "web", replicas=2)
    assert list(placed(*NODES, replica("web-5d8f-x", "alder"), web).values()) == ["birch"]


def test_a_stateful_set_fills_the_gaps_in_its_ordinals():
    first = replica("db-1", "alder", "db", "StatefulSet/db")
    assert list(placed(*NODES, first, workload("StatefulSet", "db", replicas=3))) == [
        "db-0",
        "db-2",
    ]


def test_a_new_version_replaces_the_running_pods():
    old = workload("Deployment", "web", pod_spec(cpu="3"), replicas=2)
    pods = [replica(f"web-5d8f-{on}", on, cpu="3") for on in ("alder", "birch")]
    assert placed(*NODES, old, *pods) == {}
    new = workload("Deployment", "web", pod_spec(cpu="4"), replicas=2)
    assert sorted(placed(*NODES, old, *pods, new).values()) == ["alder", "birch"]


def test_a_daemon_set_covers_cordoned_nodes_but_not_tainted_ones():
    nodes = [
        node("alder", unschedulable=True),
        node("birch", taints=[{"key": "gpu", "effect": "NoSchedule"}]),
        node("cedar", cpu="500m"),
    ]
    assert placed(*nodes, workload("DaemonSet", "agent")) == {
        "agent-alder": "alder",
        "agent-cedar": "unschedulable",
    }


def test_jobs():
    def count(job):
        return len(placed(*NODES, job))

    job = workload("Job", "sum", parallelism=5, completions=3)
    assert count(job) == 3
    assert count(job | {"status": {"succeeded": 2}}) == 1
    assert count(job | {"status": {"conditions": [{"type": "Failed", "status": "True"}]}}) == 0
    assert count(workload("Job", "sum", suspend=True)) == 0
    nightly = {"schedule": "0 3 * * *", "jobTemplate": {"spec": job["spec"]}}
    assert count(thing("CronJob", "nightly", "batch/v1", spec=nightly)) == 3


def test_pods_go_by_priority_then_age_then_input_order():
    def pending(name, priority, day):
        item = pod(name, priority=priority) | {"status": {"phase": "Pending"}}
        item["metadata"]["creationTimestamp"] = f"2025-01-0{day}T00:00:00Z"
        return item

    pods = [pending("d", 0, 2), pending("c", 0, 2), pending("b", 0, 1), pending("a", 5, 3)]
    assert list(placed(*NODES, *pods)) == ["a", "b", "d", "c"]


def test_a_victim_with_a_controller_is_placed_again():
    nodes = [node("alder"), node("birch", cpu="2")]
    victim = replica("web-5d8f-x", "alder", cpu="2")
    urgent = pod("urgent", cpu="3", priorityClassName="system-cluster-critical")
    pods = ask("schedule", *nodes, victim, urgent)["pods"]
    assert [(each["name"], each["node"], each["victims"]) for each in pods] == [
        ("urgent", "alder", ["default/web-5d8f-x"]),
        ("web-5d8f-x", "birch", []),
    ]


def test_a_pod_that_waits_for_a_later_one_is_tried_again():
    term = {"labelSelector": {"matchLabels": {"app": "db"}}, "topologyKey": ZONE}
    near = {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    database = pod("db", labels={"app": "db"}, nodeSelector={ZONE: "b"})
    assert placed(*NODES, pod("api", affinity=near), database) == {"db": "birch", "api": "birch"}


@pytest.mark.parametrize(
    ("spec", "status", "named"),
    [
        ({"schedulingGates": [{"name": "wait"}]}, "gated", "scheduling gates"),
        ({"resourceClaims": [{"name": "gpu"}]}, "unsupported", "spec.resourceClaims"),
        ({"schedulerName": "volcano"}, "unsupported", "volcano"),
        ({"priorityClassName": "gold"}, "refused", "no PriorityClass with name gold"),
    ],
)
def test_pods_that_get_no_decision(spec, status, named):
    (only,) = ask("schedule", *NODES, pod("p", **spec))["pods"]
    assert (only["status"], only["node"]) == (status, None) and named in only["message"]


def with_port(item):
    item["spec"]["containers"][0]["ports"] = [{"containerPort": 80, "hostPort": 80}]
    return item


@pytest.mark.parametrize(
    ("host", "forced", "reason"),
    [
        ({}, pod("p", memory="17Gi"), "OutOfmemory"),
        ({}, pod("p", nodeSelector={"disk": "ssd"}), "NodeAffinity"),
        ({}, with_port(pod("p")), "NodePorts"),
        (
            {"labels": {"kubernetes.io/os": "linux"}},
            pod("p", os={"name": "windows"}),
            "PodOSNotSupported",
        ),
        ({"taints": [{"key": "k", "effect": "NoExecute"}]}, pod("p"), "TaintToleration"),
        ({"taints": [{"key": "k", "effect": "NoSchedule"}], "unschedulable": True}, pod("p"), None),
    ],
)
def test_a_pod_that_names_its_node_meets_the_kubelet(host, forced, reason):
    forced["spec"]["nodeName"] = "alder"
    proxy = running(with_port(pod("proxy")), "alder")
    (only,) = ask("schedule", node("alder", **host), proxy, forced)["pods"]
    assert (only.get("reason"), only["node"]) == (reason, None if reason else "alder")


@pytest.mark.parametrize(("wanted", "status"), [("4", "rejected"), ("5", "scheduled")])
def test_a_kubelet_counts_a_resize_only_if_it_has_room_for_it(wanted, status):
    growing = running(pod("growing", wanted), "alder")
    had = {"cpu": "1", "memory": "1Gi"}
    report = {"name": "main", "allocatedResources": had, "resources": {"requests": had}}
    growing["status"]["containerStatuses"] = [report]
    (only,) = ask("schedule", node("alder", "4"), growing, pod("forced", nodeName="alder"))["pods"]
    assert only["status"] == status


def local_volume(name, zone):
    term = {"matchExpressions": [{"key": ZONE, "operator": "In", "values": [zone]}]}
    spec = {
        "capacity": {"storage": "10Gi"},
        "accessModes": ["ReadWriteOnce"],
        "storageClassName": "local",
        "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}},
    }
    return thing("PersistentVolume", name, spec=spec, status={"phase": "Available"})


CLAIM = {
    "accessModes": ["ReadWriteOnce"],
    "storageClassName": "local",
    "resources": {"requests": {"storage": "5Gi"}},
}
DATABASE = workload(
    "StatefulSet",
    "db",
    replicas=3,
    volumeClaimTemplates=[{"metadata": {"name": "d"}, "spec": CLAIM}],
)


def test_two_pods_never_take_one_volume():
    local = thing(
        "StorageClass",
        "local",
        "storage.k8s.io/v1",
        provisioner="kubernetes.io/no-provisioner",
        volumeBindingMode="WaitForFirstConsumer",
    )
    volumes = [local_volume("one", "b"), local_volume("two", "b")]
    assert placed(*NODES, local, *volumes, DATABASE) == {
        "db-0": "birch",
        "db-1": "birch",
        "db-2": "unschedulable",
    }


def test_without_any_storage_volumes_go_unchecked_and_it_says_so_once(berth):
    result = berth("schedule", "-f", "-", stdin=as_list(*NODES, DATABASE))
    assert result.code == 0 and result.err.count("volumes went unchecked") == 1


def test_a_profile_packs_instead_of_spreading():
    pods = [pod("a"), pod("b")]
    assert set(placed(*NODES, *pods).values()) == {"alder", "birch"}
    packed = placed(*NODES, *pods, flags="--config examples/config/most-allocated.yaml")
    assert set(packed.values()) == {"alder"}


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        (
            {"profiles": [{"plugins": {"score": {"enabled": [{"name": "Coscheduling"}]}}}]},
            "Coscheduling",
        ),
        ({"percentageOfNodeToScore": 5}, "percentageOfNodeToScore"),
        ({"apiVersion": "kubescheduler.config.k8s.io/v1beta2"}, "v1beta2"),
    ],
)
def test_a_configuration_that_cannot_be_followed_is_refused(berth, tmp_path, fields, named):
    head = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
    (tmp_path / "config.json").write_text(json.dumps(head | fields))
    result = berth("schedule", "-f", "examples/demo", "--config", tmp_path / "config.json")
    assert result.code == 2 and named in result.err and "config.json" in result.err


def test_a_table_stays_short_and_narrow_for_a_large_cluster(berth):
    nodes = [node(f"node-{i}") for i in range(500)]
    apps = [workload("Deployment", f"app-{i}", replicas=30) for i in range(100)]
    for command in ("schedule", "nodes"):
        lines = berth(command, "-f", "-", stdin=as_list(*nodes, *apps)).out.splitlines()
        assert 10 < len(lines) < 150 and max(map(len, lines)) <= 100


def test_names_stay_text(berth):
    text = as_list(node("=1+1"), pod("p\x1b[2J"))
    assert "\x1b" not in berth("schedule", "-f", "-", stdin=text).out
    assert "\n'=1+1," in berth("nodes", "-f", "-", "-o", "csv", stdin=text).out


def test_yaml_output_says_what_json_says(berth):
    command = ("schedule", "-f", "examples/demo", "-o")
    text = berth(*command, "yaml").out
    assert text.startswith("pods:\n") and yaml.safe_load(text) == berth(*command, "json").json
