"""The findings that the incidents do not show, and `berth nodes`."""

import pytest
from manifests import GI, ZONE, as_list, ask, node, over_zones, pod, running, thing

ALDER = node("alder")
OLD = running(pod("old"), "alder")


def usage(cpu, memory):
    amounts = {"cpu": cpu, "memory": memory}
    return thing("NodeMetrics", "alder", "metrics.k8s.io/v1beta1", usage=amounts)


def rejection(name):
    message = "Node didn't have enough resource: cpu, requested: 500, used: 3900, capacity: 4000"
    return thing(
        "Event",
        name,
        reason="OutOfcpu",
        message=message,
        involvedObject={"kind": "Pod", "name": name, "namespace": "default"},
        source={"component": "kubelet", "host": "alder"},
    )


def spread(name):
    own = {"app": "web"}
    return running(pod(name, labels=own, topologySpreadConstraints=[over_zones(own)]), "alder")


def attached(name):
    volume = {"csi": {"driver": "disk", "volumeHandle": name}, "capacity": {"storage": "1Gi"}}
    claim = thing(
        "PersistentVolumeClaim", name, spec={"volumeName": name}, status={"phase": "Bound"}
    )
    user = pod(name, volumes=[{"name": "v", "persistentVolumeClaim": {"claimName": name}}])
    return [thing("PersistentVolume", name, spec=volume), claim, running(user, "alder")]


ONE_DISK = {"drivers": [{"name": "disk", "nodeID": "alder", "allocatable": {"count": 1}}]}
QUOTA = {"hard": {"requests.cpu": "8"}}
CASES = {
    "Overcommitted": ([running(pod("big", cpu="5"), "alder")], "node/alder", {"cpu": 1000}),
    "KubeletDisagrees": ([OLD, rejection("a"), rejection("b")], "node/alder", {"cpu": 2900}),
    "TerminatingHoldsRoom": (
        [running(pod("old"), "alder", deletionTimestamp="2025-01-01T00:00:00Z")],
        "node/alder",
        {"cpu": 1000, "memory": GI},
    ),
    "QosMismatch": (
        [OLD | {"status": {"phase": "Running", "qosClass": "Guaranteed"}}],
        "pod/default/old",
        {},
    ),
    "SuspiciousQuantity": ([pod("p", memory="500m")], "pod/default/p", {}),
    "IdleRequests": (
        [running(pod("big", cpu="4"), "alder"), usage("200m", "1Gi")],
        "node/alder",
        {"cpu": 3800},
    ),
    "EvictionRisk": ([OLD, usage("1", "15Gi")], "node/alder", {"memory": 14 * GI}),
    "SpreadViolated": ([node("birch", zone="b"), spread("a"), spread("b")], "pod/default/a", {}),
    "QuotaDrift": (
        [
            OLD,
            thing("ResourceQuota", "q", spec=QUOTA, status=QUOTA | {"used": {"requests.cpu": "3"}}),
        ],
        "resourcequota/default/q",
        {"requests.cpu": 2000},
    ),
    "VolumeLimitExceeded": (
        [
            thing("CSINode", "alder", "storage.k8s.io/v1", spec=ONE_DISK),
            *attached("a"),
            *attached("b"),
        ],
        "node/alder",
        {"attachable-volumes-csi-disk": 1},
    ),
    "IncompleteInput": ([running(pod("p"), "gone")], "node/gone", {}),
}


@pytest.mark.parametrize("kind", CASES)
def test_each_finding(kind):
    objects, subject, amounts = CASES[kind]
    (finding,) = ask("audit --now 2025-01-02T00:00:00Z", ALDER, *objects)["findings"]
    assert (finding["kind"], finding["object"], finding["amounts"]) == (kind, subject, amounts)
    assert finding["message"] and finding["advice"]


def test_a_healthy_cluster_has_no_findings():
    odd_but_right = running(pod("odd", memory="1181116006400m"), "alder")
    assert ask("audit", ALDER, OLD, odd_but_right, usage("1", "3Gi"))["findings"] == []


def test_a_hundred_alike_findings_read_as_one(berth):
    objects = [ALDER, *(pod(f"p{i}", memory="500m") for i in range(100))]
    assert len(ask("audit", *objects)["findings"]) == 100
    assert len(berth("audit", "-f", "-", stdin=as_list(*objects)).out.splitlines()) < 15


def test_nodes_are_sorted_selected_and_totalled(berth):
    objects = [ALDER, node("birch", zone="b"), node("cedar", zone="b"), running(pod("p"), "cedar")]

    def names(flags):
        return [each["name"] for each in ask(f"nodes {flags}", *objects)["nodes"]]

    assert names("--sort-by cpu") == ["cedar", "alder", "birch"]
    unmetered = berth("nodes", "--sort-by", "cpu-usage", "-f", "-", stdin=as_list(*objects))
    assert unmetered.code == 0 and "the input holds no metrics" in unmetered.err
    assert names(f"-l {ZONE}=b") == ["birch", "cedar"]
    groups = ask(f"nodes --by {ZONE}", *objects)["groups"]
    assert [each["allocatable"]["cpu"] for each in groups] == [4000, 8000]


def test_usage_is_a_share_of_the_nodes_that_have_metrics(berth):
    cluster = as_list(ALDER, node("birch"), usage("3", "8Gi"))
    out = " ".join(berth("nodes", "--by", ZONE, "-f", "-", stdin=cluster).out.split())
    assert "a 2 0/220 0 0% 75% 8 0 0% 50% 32Gi" in out
    assert "Usage of the 1 node with metrics" in out and "cpu 3 (75%), memory 8Gi (50%)" in out


@pytest.mark.parametrize(
    ("question", "warning"),
    [
        ("audit -l a=b", "-l has no effect"),
        ("quotas -l a=b", "-l has no effect"),
        ("explain shop/report -l a=b", "-l has no effect"),
        ("schedule -l app=web", ""),
    ],
)
def test_a_selector_that_does_not_do_what_it_seems_to_is_pointed_out(berth, question, warning):
    err = berth(*question.split(), "-f", "examples/demo").err
    assert warning in err and bool(err) == bool(warning)
