"""`berth explain` names the cause, shows the evidence, and advises nothing that harms."""

import pytest
from conftest import run_berth
from manifests import HOST, ZONE, as_list, ask, node, pod, pod_spec, running, thing, workload

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
GPU = "nvidia.com/gpu"
DATA = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]


def advice(*objects):
    return [each["description"] for each in ask("explain p", *objects)["fixes"]]


def page(*objects, name="p"):
    """The exit code, and the text without its line breaks."""
    result = run_berth("explain", name, "-f", "-", stdin=as_list(*objects))
    return result.code, " ".join(result.out.split())


def storage_class(name, mode):
    fields = {"provisioner": "disk.csi.example.test", "volumeBindingMode": mode}
    return thing("StorageClass", name, "storage.k8s.io/v1", **fields)


def claim(phase="Pending", **spec):
    spec |= {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    made = thing("PersistentVolumeClaim", "data", spec=spec, status={"phase": phase})
    made["metadata"]["uid"] = "uid-data"
    if phase == "Bound":
        made["metadata"]["annotations"] = {"pv.kubernetes.io/bind-completed": "yes"}
    return made


def budget(app):
    spec = {"selector": {"matchLabels": {"app": app}}, "minAvailable": 1}
    return thing(
        "PodDisruptionBudget", app, "policy/v1", spec=spec, status={"disruptionsAllowed": 0}
    )


def event(kind, name, reason, message):
    about = {"kind": kind, "name": name, "namespace": "default"}
    return thing("Event", f"{name}.{reason}", involvedObject=about, reason=reason, message=message)


def pending(item, **status):
    return item | {"status": {"phase": "Pending", **status}}


def test_a_volume_in_a_siblings_zone_is_made_anew_and_the_sibling_stays():
    own = {"app": "es"}
    term = {"topologyKey": HOST, "labelSelector": {"matchLabels": own}}
    apart = {"podAntiAffinity": {REQUIRED: [term]}}
    place = {"matchExpressions": [{"key": ZONE, "operator": "In", "values": ["a"]}]}
    volume = {
        "capacity": {"storage": "1Gi"},
        "storageClassName": "disk",
        "claimRef": {"namespace": "default", "name": "data"},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [place]}},
    }
    found = advice(
        node("alder"),
        node("birch", zone="b"),
        storage_class("disk", "Immediate"),
        thing("PersistentVolume", "pv", spec=volume),
        claim("Bound", storageClassName="disk", volumeName="pv"),
        running(pod("es-0", labels=own, affinity=apart), "alder"),
        pod("p", labels=own, affinity=apart, volumes=DATA),
    )
    assert len(found) == 1 and found[0].startswith("recreate the claim default/data, which loses")
    assert "WaitForFirstConsumer" in found[0]


@pytest.mark.parametrize(
    "others",
    [
        [running(pod("other", "4"), "alder", "DaemonSet/agent")],
        [running(pod("other", "4"), "alder", "Node/alder")],
        [running(pod("other", "4", labels={"app": "p", "role": "leader"}), "alder")],
        [running(pod("other", "4", labels={"app": "db"}), "alder"), budget("db")],
    ],
)
def test_some_pods_are_never_preempted_or_moved(others):
    asking = pod("p", labels={"app": "p"}, nodeSelector={HOST: "alder"})
    found = advice(node("alder"), node("birch"), *others, asking)
    assert found == [f"drop {HOST}=alder from the nodeSelector"]


@pytest.mark.parametrize(
    ("key", "meaning", "passes"),
    [
        ("karpenter.sh/disrupted", "Karpenter is removing the node", False),
        ("ToBeDeletedByClusterAutoscaler", "the cluster autoscaler is removing the node", False),
        ("aws-node-termination-handler/spot-itn", "AWS is about to stop", False),
        ("node.kubernetes.io/unreachable", "stopped reporting", False),
        ("node.kubernetes.io/disk-pressure", "short of disk space", False),
        ("node.cilium.io/agent-not-ready", "Cilium's agent is not ready", True),
        ("ebs.csi.aws.com/agent-not-ready", "still starting", True),
    ],
)
def test_a_taint_that_tells_a_nodes_state_is_not_tolerated(key, meaning, passes):
    objects = [node("alder", taints=[{"key": key, "effect": "NoSchedule"}]), pod("p")]
    waiting = f"wait for alder to finish starting and lose the taint {key}"
    assert advice(*objects) == [waiting] * passes
    assert meaning in page(*objects)[1]


def asking_for_gpus(count):
    made = pod("p")
    made["spec"]["containers"][0]["resources"]["limits"] = {GPU: count}
    return made


def test_a_resource_that_no_node_offers_is_not_cut_to_nothing():
    assert advice(node("alder"), asking_for_gpus(1)) == []
    assert f"no node offers {GPU}" in page(node("alder"), asking_for_gpus(1))[1]


def test_devices_that_are_there_but_not_allocatable_are_named():
    broken = node("alder")
    broken["status"]["capacity"] = broken["status"]["capacity"] | {GPU: "8"}
    assert (
        f"capacity of {GPU} on alder, but its allocatable is 0"
        in page(broken, asking_for_gpus(1))[1]
    )


def test_the_container_and_its_value_are_named():
    side = pod_spec("250m")["containers"][0] | {"name": "side", "restartPolicy": "Always"}
    objects = [node("alder"), pod("p", "4", initContainers=[side])]
    assert advice(*objects) == ["request cpu 3750m instead of 4 in container main"]
    assert "cpu 4250m (side 250m + main 4)" in page(*objects)[1]


def test_an_init_container_is_cut_apart_from_the_others():
    setup = pod_spec("8")["containers"][0] | {"name": "setup"}
    assert advice(node("alder"), pod("p", "3", initContainers=[setup])) == [
        "request cpu 4 instead of 8 in init container setup"
    ]


def test_a_port_on_the_hosts_network_cannot_be_given_up():
    def listening(name):
        made = pod(name, hostNetwork=True)
        made["spec"]["containers"][0]["ports"] = [{"containerPort": 80}]
        return made

    old = running(listening("old"), "alder", "DaemonSet/old")
    assert advice(node("alder"), old, listening("p")) == []


def test_a_claim_without_a_class_is_named():
    late = storage_class("gp2", "WaitForFirstConsumer")
    objects = [node("alder"), late, claim(), pod("p", volumes=DATA)]
    assert "no storage class, and no class is the default: claim default/data" in page(*objects)[1]
    assert advice(*objects) == ["set storageClassName: gp2 in the claim default/data"]


@pytest.mark.parametrize(
    ("more", "victim", "because"),
    [
        ([], "low", "a pod of priority 1000, and this none above 100"),
        ([budget("low")], "mid", "the disruption budget default/low protects"),
        ([budget("low"), budget("mid")], "low", "This breaks the disruption budget default/low"),
    ],
)
def test_the_choice_of_victim_is_explained(more, victim, because):
    preemption = ask(
        "explain p",
        node("alder"),
        node("birch"),
        running(pod("low", "4", labels={"app": "low"}, priority=100), "alder"),
        running(pod("mid", "4", labels={"app": "mid"}, priority=1000), "birch"),
        pending(pod("p", "4", priority=5000)),
        *more,
    )["preemption"]
    assert preemption["victims"] == [f"default/{victim}"] and because in preemption["because"]


SAID = "0/1 nodes are available: 1 Insufficient cpu."
UNSCHEDULED = {
    "type": "PodScheduled",
    "status": "False",
    "reason": "Unschedulable",
    "message": SAID,
}


@pytest.mark.parametrize(
    "objects",
    [
        [pending(pod("p"), conditions=[UNSCHEDULED])],
        [pending(pod("p")), event("Pod", "p", "FailedScheduling", SAID)],
    ],
)
def test_the_real_schedulers_word_is_shown_where_it_differs(objects):
    code, text = page(node("alder"), *objects)
    assert code == 0 and "goes to alder" in text and f"scheduler last said: {SAID}" in text
    assert "last said" not in page(node("alder", "500m"), *objects)[1]


def test_events_about_its_claims_are_shown():
    events = [
        event("PersistentVolumeClaim", name, "ProvisioningFailed", f"no disk for {name}")
        for name in ("data", "other")
    ]
    objects = [storage_class("disk", "Immediate"), claim(storageClassName="disk"), *events]
    text = page(node("alder"), *objects, pod("p", volumes=DATA))[1]
    assert "no disk for data" in text and "no disk for other" not in text


def test_a_pod_that_skips_the_scheduler_never_gets_its_volume():
    late = [storage_class("disk", "WaitForFirstConsumer"), claim(storageClassName="disk")]
    objects = [node("alder"), *late, pending(pod("p", volumes=DATA, nodeName="alder"))]
    code, text = page(*objects)
    assert code == 1 and "will not start" in text and "claim default/data never binds" in text
    assert ask("explain p", *objects)["starts"] is False
    assert ask("explain p", *objects)["fixes"][0]["patch"] == {
        "spec": {"nodeName": None, "nodeSelector": {HOST: "alder"}}
    }


@pytest.mark.parametrize("name", ["web-1", "deploy/web"])
def test_a_pod_that_goes_to_another_operating_system_will_not_start(name):
    system = "kubernetes.io/os"
    code, text = page(
        node("alder", "16", labels={system: "windows"}),
        node("birch", labels={system: "linux"}),
        workload("Deployment", "web", pod_spec(os={"name": "linux"}), replicas=2),
        name=name,
    )
    assert code == 1 and "web-1 goes to alder, but will not start there" in text
    assert name == "web-1" or "2 of 2 replicas get a node, but 2 will not start" in text
    assert f"1. add {system}: linux to the nodeSelector" in text
