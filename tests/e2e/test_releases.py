"""Which release of Kubernetes berth follows, and what that changes.

1.31 to 1.34 are also held to recordings. The answers for 1.35 to 1.37 are worked out from
upstream's source, and each test shows the sums.
"""

import json
import re
import subprocess

import pytest
from conftest import ROOT, install, run_berth
from control_plane import ControlPlane
from kube_calls import eventually
from manifests import (
    GI,
    MI,
    ZONE,
    as_list,
    ask,
    by_name,
    node,
    placed,
    pod,
    pod_spec,
    running,
    stored,
    thing,
    workload,
)
from release_manifests import NEEDS, STORAGE, container, gaps

CASES = ROOT / "tests/e2e/release_cases"
GT = "TaintTolerationComparisonOperators"


def of(release, gates=""):
    return f"--kubernetes-version {release}" + (f" --feature-gates {gates}" if gates else "")


def kubelet(name, version):
    item = node(name)
    item["status"]["nodeInfo"] = {"kubeletVersion": version}
    return item


def scores(flags, plugin, *objects):
    nodes = ask(f"explain p {flags}", *objects)["nodes"]
    return {each["name"]: each["scores"].get(plugin, 0) for each in nodes if each["feasible"]}


def cpu_booked(flags, *objects):
    return ask(f"nodes {flags}", node("n", cpu="64"), *objects)["nodes"][0]["requested"]["cpu"]


def granted(name, cpu):
    amounts = {"cpu": cpu}
    return {"name": name, "allocatedResources": amounts, "resources": {"requests": amounts}}


def with_status(item, **status):
    bound = running(item, "n")
    return bound | {"status": bound["status"] | status}


# Finding the release.


def test_the_newest_kubelet_names_the_release():
    nodes = [
        kubelet("a", "v1.31.2-eks-94953ac"),
        kubelet("b", "v1.32.4+k3s1"),
        kubelet("c", "fake"),
    ]
    assert ask("nodes", *nodes)["kubernetesVersion"] == "1.32"
    table = run_berth("nodes", "-f", "-", stdin=as_list(*nodes)).out
    assert table.endswith("Rules: Kubernetes 1.32, the release of the newest kubelet\n")


def test_the_order_of_the_input_has_no_say():
    budgeted = pod("p", resources={"requests": {"cpu": "8"}})
    old = kubelet("n", "v1.33.0")
    assert placed(budgeted, old) == placed(old, budgeted) == {"p": "n"}
    assert placed(budgeted, kubelet("n", "v1.34.0")) == {"p": "unschedulable"}


@pytest.mark.parametrize(
    "record",
    [
        {"kind": "List", "berthSnapshot": {"version": 1, "kubernetesVersion": "1.33"}, "items": []},
        {"clientVersion": {"gitVersion": "v1.36.0"}, "serverVersion": {"gitVersion": "v1.33.1"}},
        {"serverVersion": {"gitVersion": "v1.34.3", "minor": "34", "emulationMinor": "33"}},
        {"info": {"major": "1", "minor": "33+", "gitVersion": "v1.33.5-gke.1"}, "string": "v1.33"},
    ],
)
def test_a_record_wins_over_kubelets_and_a_flag_over_both(berth, tmp_path, record):
    (tmp_path / "version.json").write_text(json.dumps(record))
    (tmp_path / "nodes.json").write_text(as_list(kubelet("n", "v1.31.0")))
    assert berth("nodes", "-f", tmp_path, "-o", "json").json["kubernetesVersion"] == "1.33"
    asked = berth("nodes", "-f", tmp_path, "-o", "json", "--kubernetes-version", "v1.36.2")
    assert asked.json["kubernetesVersion"] == "1.36"


def test_the_server_wins_over_kubelets_and_a_snapshot_keeps_it(berth, control_plane):
    assert control_plane.request("POST", "/api/v1/nodes", kubelet("n", "v1.31.0"))[0] == 201
    real = ".".join(control_plane.request("GET", "/version")[1]["gitVersion"][1:].split(".")[:2])
    access = ["--kubeconfig", control_plane.kubeconfig]
    live = berth("nodes", *access, "-o", "json").json
    assert (live["kubernetesVersion"], gaps(live, "unknown-field")) == (real, [])
    saved = berth("snapshot", *access, "--kubernetes-version=1.36").out
    assert f"Kubernetes {real}, the release that" in berth("nodes", "-f", "-", stdin=saved).out


@pytest.mark.parametrize(("stated", "nearest"), [("1.27", "1.31"), ("1.40", "1.37")])
def test_outside_the_range_the_nearest_is_taken_and_named(stated, nearest):
    answer = ask("schedule", kubelet("n", f"v{stated}.3"), pod("p"))
    assert (answer["kubernetesVersion"], answer["pods"][0]["node"]) == (nearest, "n")
    (caveat,) = gaps(answer, "version")
    assert stated in caveat and f"It follows {nearest}" in caveat
    assert gaps(ask("schedule", kubelet("n", f"v{nearest}.0")), "version") == []


@pytest.mark.parametrize(
    ("flag", "value", "words"),
    [
        ("--kubernetes-version", "latest", "is not a release like 1.34"),
        ("--kubernetes-version", "2.0", "is not a release like 1.34"),
        ("--kubernetes-version", "1.-3", "is not a release like 1.34"),
        ("--feature-gates", "PodLevelResources", "is not like Name=true"),
        ("--feature-gates", "A=maybe", '"A=maybe" is not like'),
        ("--feature-gates", "podlevelresources=false", "did you mean PodLevelResources?"),
        ("--feature-gates", "A=true,SidecarContainers=false", "SidecarContainers=false changes"),
        ("--feature-gates", "kube:DRAListTypeAttributes=true", "Attributes=true changes"),
        ("--feature-gates", "AllAlpha=true", "Name each gate instead"),
    ],
)
def test_bad_choices_are_refused_by_name(berth, flag, value, words):
    result = berth("nodes", "-f", "-", flag, value, stdin=as_list(node("n")))
    assert (result.code, result.out) == (2, "")
    assert words in result.err


@pytest.mark.parametrize("version", ["1.31.4", "1.32.3", "1.33.4", "1.34.3"])
def test_every_gate_is_accepted_with_its_default(version):
    text = subprocess.check_output([install("kubernetes", version) + "/kube-scheduler", "--help"])
    gates = re.findall(r"(\w+)=true\|false \(\w+ - default=(\w+)\)", text.decode())
    stated = ",".join(f"{name}={value}" for name, value in gates if name != "AllBeta")
    assert len(gates) > 100
    objects = [node("n", taints=[{"key": "k", "effect": "NoSchedule"}]), pod("p")]
    assert ask(f"schedule {of(version, stated)}", *objects) == ask(
        f"schedule {of(version)}", *objects
    )


# Small clusters on which releases differ.

MESSAGE = (
    "0/3 nodes are available: 1 Insufficient cpu, 1 node(s) {}, 1 node(s) {}. {}preemption: 0/3 "
    "nodes are available: {}."
)
NAMED, CONFLICT = "had untolerated taint {k: v}", "had volume node affinity conflict"
UNNAMED, ELSEWHERE = "had untolerated taint(s)", "didn't match PersistentVolume's node affinity"
TRIED = "1 No preemption victims found for incoming pod, 2 Preemption is not helpful for scheduling"
UNTRIED = "3 Preemption is not helpful for scheduling"
CLAIMS = "no new claims to deallocate, "


def case(name, flags):
    answer = run_berth("schedule", "-f", CASES / f"{name}.yaml", "-o", "json", *flags.split()).json
    return answer["pods"][-1]


@pytest.mark.parametrize(
    ("release", "parts"),
    [
        ("1.31", (NAMED, CONFLICT, "", TRIED)),
        ("1.33", (ELSEWHERE, NAMED, "", TRIED)),
        ("1.34.1", (ELSEWHERE, NAMED, CLAIMS, UNTRIED)),
        ("1.34", (ELSEWHERE, UNNAMED, CLAIMS, UNTRIED)),
        ("1.37", (ELSEWHERE, UNNAMED, "", UNTRIED)),
    ],
)
def test_messages_are_those_of_the_release(release, parts):
    assert case("messages", of(release))["message"] == MESSAGE.format(*parts)


@pytest.mark.parametrize(
    ("name", "flags", "wanted"),
    [
        ("sidecar-port", of("1.33"), "n1"),
        ("sidecar-port", of("1.34"), None),
        ("balance", of("1.35"), "n2"),
        ("balance", of("1.36"), "n1"),
        ("pod-level-resize", "", None),
        ("pod-level-resize", of("1.35"), "n1"),
        ("pod-level-resize", of("1.35", "InPlacePodLevelResourcesVerticalScaling=true"), None),
        ("pod-level-resize", of("1.36"), None),
        ("pod-level-resize", of("1.37"), None),
        ("declared-features", of("1.35"), "n1"),
        ("declared-features", of("1.35", "NodeDeclaredFeatures=true"), "n2"),
        ("declared-features", of("1.36"), "n2"),
        ("missing-driver", of("1.36"), "n1"),
        ("missing-driver", of("1.36", "VolumeLimitScaling=true"), "n2"),
        ("missing-driver", of("1.37"), "n2"),
        ("numeric-toleration", of("1.35", f"{GT}=true"), "n1"),
        ("numeric-toleration", of("1.37"), None),
        ("numeric-toleration", "", None),
    ],
)
def test_cases(name, flags, wanted):
    assert case(name, flags)["node"] == wanted


def test_naming_each_taint_changes_no_advice():
    keys = {"a": "gpu", "b": "gpu", "c": "batch", "d": "spot"}
    nodes = [
        node(name, taints=[{"key": key, "effect": "NoSchedule"}]) for name, key in keys.items()
    ]
    old, new = (ask(f"explain p {of(release)}", *nodes, pod("p")) for release in ("1.33", "1.34"))
    assert "2 node(s) had untolerated taint {gpu: }" in old["message"]
    assert (old["collision"], old["fixes"]) == (new["collision"], new["fixes"])
    assert old["collision"].startswith("No node can ever fit it")
    starting = node("e", taints=[{"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"}])
    assert "as it is now" in ask("explain p", *nodes, starting, pod("p"))["collision"]


@pytest.mark.parametrize("release", ["1.31", "1.37"])
def test_a_configuration_may_disable_a_plugin_that_is_gone(berth, release):
    config = CASES / "old-plugin.config.yaml"
    args = ["schedule", "-f", "-", "--config", config, "--kubernetes-version", release]
    assert berth(*args, stdin=as_list(node("n"), pod("p"))).code == 0


# What a release passes over.


def test_pod_level_resources_are_dropped_and_named_unless_a_server_has_stored_them():
    budgeted = pod("p", resources={"requests": {"cpu": "3"}})
    answer = ask(f"schedule {of('1.33')}", node("n"), budgeted)
    assert answer["pods"][0]["requests"]["cpu"] == 1000
    assert any("PodLevelResources" in message for message in gaps(answer, "field"))
    kept = stored(running(budgeted, "n"))
    assert cpu_booked(of("1.33"), kept) == 3000
    assert cpu_booked(of("1.33", "PodLevelResources=false"), kept) == 1000


@pytest.fixture
def check(berth, tmp_path):
    def run(spec, flags, *cluster):
        release = tmp_path / "release.json"
        release.write_text(json.dumps(workload("Deployment", "web", spec)))
        return berth(
            "check", release, "-f", "-", *flags.split(), stdin=as_list(node("n"), *cluster)
        )

    return run


IMAGE_VOLUME = pod_spec(volumes=[{"name": "m", "image": {"reference": "model"}}])


@pytest.mark.parametrize(
    ("spec", "lacking", "having"),
    [
        (pod_spec(securityContext={"seLinuxChangePolicy": "Recursive"}), of("1.31"), of("1.33")),
        (pod_spec(hostUsers=False), of("1.32"), of("1.33")),
        (IMAGE_VOLUME, of("1.34"), of("1.35")),
        (IMAGE_VOLUME, of("1.35", "ImageVolume=false"), of("1.31", "ImageVolume=true")),
        ({"containers": [container("c", restartPolicy="Never")]}, of("1.31"), of("1.35")),
    ],
)
def test_a_field_that_the_cluster_would_not_keep_fails_the_check(check, spec, lacking, having):
    failed = check(spec, lacking)
    assert (failed.code, check(spec, having).code) == (1, 0)
    assert "which this cluster refuses or drops" in failed.err


def test_host_users_may_be_stated_as_they_are_in_any_release(check):
    assert check(pod_spec(hostUsers=True), of("1.31")).code == 0


def test_a_port_that_a_sidecar_holds_fails_only_the_check_that_wants_it(check):
    def on_port(number, **fields):
        return container("c", ports=[{"containerPort": 1, "hostPort": number}], **fields)

    holder = running(pod("old", initContainers=[on_port(80, restartPolicy="Always")]), "n")
    clash = check({"containers": [on_port(80)]}, of("1.31"), holder)
    assert clash.code == 1 and "wants the host port 80/TCP" in clash.err
    assert check({"containers": [on_port(81)]}, of("1.31"), holder).code == 0


@pytest.mark.parametrize(
    ("release", "spec", "status"),
    [
        ("1.32", {}, {"containerStatuses": [granted("main", "4")]}),
        (
            "1.35",
            {"resources": {"requests": {"cpu": "1"}}},
            {"allocatedResources": {"cpu": "4"}, "resources": {"requests": {"cpu": "4"}}},
        ),
    ],
)
def test_room_that_the_release_does_not_count_fails_the_check(check, release, spec, status):
    failed = check(pod_spec("3"), of(release), with_status(pod("shrinking", **spec), **status))
    assert failed.code == 1 and "room that a resize has yet to free" in failed.err
    assert check(pod_spec("3"), of(release), running(pod("shrunk", **spec), "n")).code == 0


# 1.35 to 1.37, from upstream's source.


def test_balance_scores_the_change_from_1_36():
    """n1 goes from 75 to 87, and n2 from 100 to 87: 50 + (50 + with - without) / 2."""
    args = ["explain", "probe", "-f", CASES / "balance.yaml", "-o", "json", *of("1.36").split()]
    nodes = by_name(run_berth(*args).json["nodes"])
    plugin = "NodeResourcesBalancedAllocation"
    assert (nodes["n1"]["scores"][plugin], nodes["n2"]["scores"][plugin]) == (81, 68)


@pytest.mark.parametrize(("release", "score"), [("1.35", 0), ("1.36", 48), ("1.37", 24)])
def test_image_volumes(release, score):
    """1000Mi on one node of two counts 500: (500 - 23) / (1000 - 23), then over (2000 - 23)."""
    holder = node("a")
    holder["status"]["images"] = [{"names": ["model:latest"], "sizeBytes": 1000 * MI}]
    user = pod("p", volumes=[{"name": "m", "image": {"reference": "model"}}])
    assert scores(of(release), "ImageLocality", holder, node("b"), user) == {"a": score, "b": 0}


@pytest.mark.parametrize(("release", "cpu"), [("1.32", 4000), ("1.36", 6000), ("1.37", 4000)])
def test_containers_that_swap_their_cores(release, cpu):
    """From 1 and 3 to 3 and 1: the largest of each is 6, and the largest sum is 4."""
    swapping = thing("Pod", "p", spec={"containers": [container("a", "3"), container("b", "1")]})
    statuses = [granted("a", "1"), granted("b", "3")]
    assert cpu_booked(of(release), with_status(swapping, containerStatuses=statuses)) == cpu


@pytest.mark.parametrize(("release", "cpu"), [("1.36", 2000), ("1.37", 5000)])
def test_an_init_container_that_is_being_shrunk(release, cpu):
    shrinking = pod("p", initContainers=[container("first", "2")])
    bound = with_status(shrinking, initContainerStatuses=[granted("first", "5")])
    assert cpu_booked(of(release), bound) == cpu


@pytest.mark.parametrize(("release", "cpu"), [("1.36", 1000), ("1.37", 3000)])
def test_the_pods_own_status_counts_without_pod_level_resources_from_1_37(release, cpu):
    status = {"allocatedResources": {"cpu": "3"}, "resources": {"requests": {"cpu": "2"}}}
    assert cpu_booked(of(release), with_status(pod("p"), **status)) == cpu


@pytest.mark.parametrize("release", ["1.36", "1.37"])
def test_an_infeasible_pod_level_resize_holds_only_what_is_granted(release):
    growing = pod("p", resources={"requests": {"cpu": "40"}})
    status = {"allocatedResources": {"cpu": "2"}, "resources": {"requests": {"cpu": "2"}}}
    assert cpu_booked(of(release), with_status(growing, **status)) == 40000
    refused = [{"type": "PodResizePending", "status": "True", "reason": "Infeasible"}]
    assert cpu_booked(of(release), with_status(growing, conditions=refused, **status)) == 2000


@pytest.mark.parametrize(
    ("release", "limit", "qos"), [("1.36", 1000, "Burstable"), ("1.37", 2000, "Guaranteed")]
)
def test_pod_level_limits_get_a_default_from_1_37(release, limit, qos):
    """Every container has a limit, so the pod gets the larger of their sum and its request."""
    amounts = {"cpu": "1", "memory": "1Gi"}
    limited = {"name": "c", "image": "app:1", "resources": {"limits": amounts}}
    spec = {"containers": [limited], "resources": {"requests": {"cpu": "2"}}}
    (answer,) = ask(f"schedule {of(release)}", node("n"), thing("Pod", "p", spec=spec))["pods"]
    assert (answer["limits"], answer["qosClass"]) == ({"cpu": limit, "memory": GI}, qos)


@pytest.mark.parametrize(
    ("operator", "bound", "value", "status"),
    [
        ("Gt", "900", "950", "scheduled"),
        ("Gt", "950", "950", "unschedulable"),
        ("Lt", "10", "9", "scheduled"),
        ("Lt", "10", "-1", "scheduled"),
        ("Lt", "10", "10", "unschedulable"),
        ("Lt", "10", "09", "unschedulable"),
        ("Gt", "1", "many", "unschedulable"),
        ("Gt", "007", "950", "refused"),
    ],
)
def test_numeric_tolerations(operator, bound, value, status):
    tainted = node("n", taints=[{"key": "sla", "value": value, "effect": "NoSchedule"}])
    tolerant = pod("p", tolerations=[{"key": "sla", "operator": operator, "value": bound}])
    (answer,) = ask(f"schedule {of('1.35', f'{GT}=true')}", tainted, tolerant)["pods"]
    assert answer["status"] == status


def test_a_new_numeric_toleration_is_refused_as_by_the_real_server(control_plane):
    tolerant = pod("p", tolerations=[{"key": "sla", "operator": "Gt", "value": "9"}])
    code, reply = control_plane.request("POST", "/api/v1/namespaces/default/pods", tolerant)
    (answer,) = ask("schedule", node("n"), tolerant)["pods"]
    assert (code, answer["status"]) == (422, "refused")
    assert reply["message"].endswith(answer["message"])


@pytest.mark.parametrize("feature", NEEDS)
def test_a_node_must_declare_what_the_pod_needs(feature):
    lacking, able = node("a"), node("b")
    lacking["status"]["declaredFeatures"] = [*sorted(NEEDS.keys() - {feature}), "Other"]
    able["status"]["declaredFeatures"] = [feature]
    needy = thing("Pod", "p", spec=NEEDS[feature])
    assert placed(lacking, able, needy, flags=of("1.37")) == {"p": "b"}
    (waiting,) = ask(f"schedule {of('1.37')}", lacking, needy)["pods"]
    assert "1 node(s) didn't match Pod's required features." in waiting["message"]
    forced = thing("Pod", "p", spec=NEEDS[feature] | {"nodeName": "a"})
    (rejected,) = ask(f"schedule {of('1.37')}", lacking, forced)["pods"]
    assert rejected["message"].endswith(f"features that are not available: {feature}")


def claimed(driver_spec, *more):
    """A pod with a claim of 10Gi that is yet to be provisioned."""
    spec = {
        "storageClassName": "s",
        "accessModes": ["ReadWriteOnce"],
        "resources": {"requests": {"storage": "10Gi"}},
    }
    late = {"provisioner": "d.example", "volumeBindingMode": "WaitForFirstConsumer"}
    return [
        thing("CSIDriver", "d.example", STORAGE, spec=driver_spec),
        thing("StorageClass", "s", STORAGE, **late),
        thing("PersistentVolumeClaim", "data", spec=spec),
        pod("p", volumes=[{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}]),
        *more,
    ]


def test_a_missing_driver_is_named():
    asking = claimed({"preventPodSchedulingIfMissing": True}, node("n"))
    assert ask(f"schedule {of('1.37')}", *asking)["pods"][0]["message"] == (
        "0/1 nodes are available: 1 d.example CSI driver is not installed on the node. preemption: "
        "0/1 nodes are available: 1 No preemption victims found for incoming pod."
    )
    silent = claimed({}, node("n"))
    assert placed(*silent, flags=of("1.37")) == {"p": "n"}
    assert placed(*silent, flags=of("1.35", "VolumeLimitScaling=true")) == {"p": "unschedulable"}


def test_free_storage_scores_from_1_37():
    """10Gi is 50% of 20Gi and 10% of 100Gi, and the score is what stays free."""
    objects = claimed({"storageCapacity": True})
    for zone, size in (("a", "20Gi"), ("b", "100Gi")):
        where = {"nodeTopology": {"matchLabels": {ZONE: zone}}, "storageClassName": "s"}
        objects += [
            node(zone, zone=zone),
            thing("CSIStorageCapacity", zone, STORAGE, capacity=size, **where),
        ]
    assert scores(of("1.37"), "VolumeBinding", *objects) == {"a": 50, "b": 90}
    assert placed(*objects, flags=of("1.37")) == {"p": "b"}
    assert placed(*objects, flags=of("1.36")) == {"p": "a"}


def test_preemption_is_announced_from_1_37():
    urgent = thing("PriorityClass", "urgent", "scheduling.k8s.io/v1", value=9)
    objects = [
        node("n"),
        urgent,
        running(pod("low", "4"), "n"),
        pod("p", priorityClassName="urgent"),
    ]
    start = "0/1 nodes are available: 1 Insufficient cpu."
    assert ask(f"explain p {of('1.36')}", *objects)["message"] == start
    assert ask(f"explain p {of('1.37')}", *objects)["message"] == (
        f"{start} preemption: found a potential placement for pod on node n, preempting 1 victims"
    )


@pytest.mark.parametrize("first", [pod("first"), pod("first", nodeName="n")])
@pytest.mark.parametrize(("release", "second"), [("1.34", "n"), ("1.35", "unschedulable")])
def test_a_pod_gets_its_nodes_zone_as_a_label_from_1_35(first, release, second):
    term = {"labelSelector": {"matchLabels": {ZONE: "a"}}, "topologyKey": ZONE}
    avoids = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    result = placed(node("n"), first, pod("second", affinity=avoids), flags=of(release))
    assert result == {"first": "n", "second": second}


def test_those_are_the_labels_that_the_real_server_gives(kubernetes_programs):
    place = {ZONE: "a", "topology.kubernetes.io/region": "r"}
    pods = "/api/v1/namespaces/default/pods"
    with ControlPlane(["--feature-gates=PodTopologyLabelsAdmission=true"]) as plane:
        plane.request("POST", "/api/v1/nodes", node("n", labels=place | {"rack": "7"}))
        # Admission reads nodes from a cache.
        trial = ("POST", pods + "?dryRun=All", pod("p", nodeName="n"))
        eventually(lambda: plane.request(*trial)[1]["metadata"].get("labels"))
        plane.request("POST", pods, pod("p", labels={ZONE: "own"}))
        target = {"target": {"kind": "Node", "name": "n"}}
        assert plane.request("POST", pods + "/p/binding", thing("Binding", "p", **target))[0] == 201
        assert plane.request("GET", pods + "/p")[1]["metadata"]["labels"] == place
