"""Findings from what kubelets, the scheduler and controllers have said."""

import pytest
from manifests import as_list, ask, node, over_zones, pod, running, thing, workload

ALDER = node("alder")
TEN, LATER = "2026-01-10T10:00:00Z", "2026-01-10T10:00:05Z"
NO_CPU = "0/1 nodes are available: 1 Insufficient cpu."
NUMA = ("TopologyAffinityError", "Pod was rejected: Resources cannot be allocated with locality")


def findings(*objects, flags=""):
    return ask(f"audit {flags}", ALDER, *objects)["findings"]


def kinds(*objects, flags=""):
    return [each["kind"] for each in findings(*objects, flags=flags)]


def failed(name, reason, message):
    status = {"phase": "Failed", "reason": reason, "message": message}
    return running(pod(name), "alder", creationTimestamp=TEN) | {"status": status}


def event(about, reason, message, serial=1, time=TEN):
    kind, name = about.split("/")
    return thing(
        "Event",
        f"{name}.{serial}",
        reason=reason,
        message=message,
        involvedObject={"kind": kind, "name": name, "namespace": "default"},
        source={"host": "alder"} if kind == "Pod" and "Failed" not in reason else {},
        lastTimestamp=time,
    )


def pending(said=None, reason="Unschedulable", cpu="1", **status):
    condition = {"type": "PodScheduled", "status": "False", "reason": reason, "message": said}
    item = pod("p", cpu=cpu)
    item["metadata"]["creationTimestamp"] = TEN
    return item | {"status": {"phase": "Pending", "conditions": [condition] * bool(said), **status}}


@pytest.mark.parametrize(
    "evidence",
    [
        [failed("a", *NUMA), failed("b", *NUMA)],
        [event("Pod/a", *NUMA), event("Pod/b", *NUMA)],
        [event("Pod/a", *NUMA), event("Pod/a", *NUMA, serial=2)],
        [failed(name, "Evicted", "Pod was rejected: The node had condition: [x]") for name in "ab"],
        [failed(name, "NodeAffinity", "Pod Predicate NodeAffinity failed") for name in "ab"],
        [failed(name, "OutOfpods", "") for name in "ab"],
    ],
)
def test_a_repeated_rejection_is_an_error(berth, evidence):
    (finding,) = findings(*evidence)
    assert (finding["kind"], finding["object"]) == ("RepeatedRejection", "node/alder")
    assert evidence[0].get("status", evidence[0])["reason"] in finding["message"]
    assert berth("audit", "-f", "-", stdin=as_list(ALDER, *evidence)).code == 1


def test_a_pod_and_its_event_are_one_rejection():
    assert kinds(failed("a", *NUMA), event("Pod/a", *NUMA)) == ["PodRejected"]


def test_a_pod_that_failed_after_it_started_was_not_rejected():
    low = "The node was low on resource: memory."
    assert kinds(failed("a", "Evicted", low), failed("b", "DeadlineExceeded", "")) == []


def test_a_rejection_is_reported_although_a_later_mirror_pod_explains_it():
    count = "Node didn't have enough resource: cpu, requested: 1000, used: 3100, capacity: 4000"
    mirror = running(
        pod("proxy", cpu="100m"),
        "alder",
        "Node/alder",
        creationTimestamp=LATER,
        annotations={"kubernetes.io/config.mirror": "x"},
    )
    old = running(pod("old", cpu="3"), "alder")
    (finding,) = findings(old, mirror, failed("b", "OutOfcpu", count))
    assert finding["kind"] == "PodRejected"
    assert "default/b" in finding["message"] and "static pod default/proxy" in finding["message"]


@pytest.mark.parametrize(
    "evidence", [[pending(NO_CPU)], [pending(), event("Pod/p", "FailedScheduling", NO_CPU)]]
)
def test_the_scheduler_found_no_room_where_the_books_have_some(evidence):
    (finding,) = findings(*evidence)
    assert (finding["kind"], finding["object"]) == ("SchedulerDisagrees", "pod/default/p")
    assert "1 Insufficient cpu" in finding["message"] and "fits alder" in finding["message"]


QUIET = {
    "berth agrees": [pending(NO_CPU, cpu="5")],
    "it fits only a node that joined since": [pending(NO_CPU, cpu="5"), node("new", cpu="8")],
    "its victims have gone": [pending(NO_CPU, nominatedNodeName="alder")],
    "it was gated": [pending("Scheduling is blocked", reason="SchedulingGated")],
    "it runs by now": [running(pod("p"), "alder"), event("Pod/p", "FailedScheduling", NO_CPU)],
    "the event is of an earlier pod": [
        pending(),
        event("Pod/p", "FailedScheduling", NO_CPU, time="2026-01-10T09:59:00Z"),
    ],
}


@pytest.mark.parametrize("case", QUIET)
def test_the_schedulers_word_is_no_finding_if(case):
    assert kinds(*QUIET[case]) == []


def test_an_old_event_alone_is_no_finding():
    evidence = [pending(), event("Pod/p", "FailedScheduling", NO_CPU)]
    assert kinds(*evidence, flags="--now 2026-01-11T00:00:00Z") == []


def test_a_claim_never_binds_for_a_pod_that_skipped_the_scheduler():
    late = thing(
        "StorageClass",
        "disk",
        "storage.k8s.io/v1",
        provisioner="disk.example",
        volumeBindingMode="WaitForFirstConsumer",
    )
    claim = thing(
        "PersistentVolumeClaim",
        "data",
        spec={"storageClassName": "disk"},
        status={"phase": "Pending"},
    )
    volumes = [{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}]
    written = pod("p", nodeName="alder", volumes=volumes)
    for forced in (written, written | {"status": {"phase": "Pending"}}):
        (finding,) = findings(late, claim, forced)
        assert (finding["kind"], finding["severity"]) == ("PodWillNotStart", "error")
        assert "default/data never binds" in finding["message"]


def test_a_skew_that_a_rollout_may_have_left_names_match_label_keys():
    def advice(labels, **more):
        spread = [over_zones({"app": "web"}) | more]
        pods = [pod(name, labels=labels, topologySpreadConstraints=spread) for name in "ab"]
        (finding,) = findings(node("birch", zone="b"), *(running(each, "alder") for each in pods))
        return finding["advice"]

    hashed = {"app": "web", "pod-template-hash": "5d8f7c"}
    assert "matchLabelKeys: [pod-template-hash]" in advice(hashed)
    assert "matchLabelKeys" not in advice(hashed, matchLabelKeys=["pod-template-hash"])
    assert "matchLabelKeys" not in advice({"app": "web"})


def test_a_controller_cannot_create_its_pods():
    refusal = "Error creating: insufficient quota to match these scopes"
    plugin = workload("DaemonSet", "plugin") | {"status": {"desiredNumberScheduled": 1}}
    said = event("DaemonSet/plugin", "FailedCreate", refusal)
    condition = {"type": "ReplicaFailure", "status": "True", "message": refusal}
    web = workload("Deployment", "web") | {"status": {"conditions": [condition]}}
    exceeded = condition | {"message": f"{refusal}, exceeded quota: q, requested: pods=1"}
    full = {"status": {"conditions": [exceeded]}}
    no_pods = thing("ResourceQuota", "q", spec={"hard": {"pods": "0"}})
    for objects, subject in [
        ([plugin, said], "daemonset/default/plugin"),
        ([said], "daemonset/default/plugin"),
        ([web | full, no_pods], "deployment/default/web"),
        ([web], "deployment/default/web"),
    ]:
        (finding,) = findings(*objects)
        assert (finding["kind"], finding["object"]) == ("PodsNotCreated", subject)
        assert refusal in finding["message"]
    made = running(pod("plugin-x", labels={"app": "plugin"}), "alder", "DaemonSet/plugin")
    assert kinds(plugin, said, made) == []
