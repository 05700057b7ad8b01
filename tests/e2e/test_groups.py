"""Groups of pods from files: every spelling, topology, preemption, and the questions about them."""

import json

import gpu_manifests
import pytest
from group_manifests import (
    BLOCK,
    COSCHEDULING,
    GPU,
    RACK,
    gang,
    gpu_node,
    gpu_pod,
    job,
    kueue_topology,
    member,
    native_group,
    racks,
    resident,
    running_gang,
    template,
)
from manifests import as_list, ask, by_name, node, placed, pod, running, stored, thing


def pods_with(**marks):
    return [gpu_pod(f"w-{i}", **marks) for i in range(3)]


def pod_group(api, **spec):
    return thing("PodGroup", "g", api, spec=spec)


def labelled(api, label):
    return [pod_group(api, minMember=3), *pods_with(labels={label: "g"})]


def annotated(api, annotation):
    return [pod_group(api, minMember=3), *pods_with(annotations={annotation: "g"})]


GANG_OF_3 = {"gang": {"minCount": 3}}
SPELLINGS = {
    "1.35": [
        thing(
            "Workload",
            "g",
            "scheduling.k8s.io/v1alpha1",
            spec={"podGroups": [{"name": "w", "policy": GANG_OF_3}]},
        ),
        *pods_with(workloadRef={"name": "g", "podGroup": "w"}),
    ],
    "1.36": [
        pod_group("scheduling.k8s.io/v1alpha2", schedulingPolicy=GANG_OF_3),
        *pods_with(schedulingGroup={"podGroupName": "g"}),
    ],
    "1.37": gang("w", 3),
    "coscheduling": labelled(COSCHEDULING, "scheduling.x-k8s.io/pod-group"),
    "koordinator": labelled("scheduling.sigs.k8s.io/v1alpha1", "pod-group.scheduling.sigs.k8s.io"),
    "volcano": annotated("scheduling.volcano.sh/v1beta1", "scheduling.k8s.io/group-name"),
    "kai": annotated("scheduling.run.ai/v2alpha2", "pod-group-name"),
    "kueue": pods_with(
        labels={"kueue.x-k8s.io/pod-group-name": "g"},
        annotations={"kueue.x-k8s.io/pod-group-total-count": "3"},
    ),
}


def only_group(*objects):
    (group,) = ask("schedule", *objects)["groups"]
    return group


def racks_of(nodes):
    return sorted({name.partition("-")[0] for name in nodes.values()})


def fixes_in(answer):
    return [fix["description"] for fix in answer["fixes"]]


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("nodes, status, count", [(2, "unschedulable", 0), (3, "scheduled", 3)])
def test_a_group_starts_whole_or_not_at_all(spelling, nodes, status, count):
    answer = ask("schedule", *racks(nodes), *SPELLINGS[spelling])
    (group,) = answer["groups"]
    assert (group["status"], group["minCount"], group["placed"]) == (status, 3, count)
    assert [(each["status"], each["group"]) for each in answer["pods"]] == 3 * [
        (status, group["name"])
    ]


@pytest.mark.parametrize("spelling", ["volcano", "kai"])
def test_a_queue_is_unchecked(spelling):
    gaps = ask("schedule", *racks(3), *SPELLINGS[spelling])["unchecked"]
    assert [(gap["kind"], gap["object"]) for gap in gaps] == [("queue", "podgroup/default/g")]


def test_a_group_that_cannot_start_leaves_its_room_to_the_next():
    nodes = placed(*racks(3), *gang("huge", 4), *gang("first", 2), *gang("second", 2))
    started = {name for name, where in nodes.items() if where != "unschedulable"}
    assert started == {"first-0", "first-1"}


def test_members_beyond_the_minimum_go_as_far_as_they_fit():
    group = only_group(*racks(3), *gang("g", 5, min_count=2))
    assert (group["status"], group["placed"]) == ("scheduled", 3)


def test_members_that_run_count_towards_the_minimum():
    group, first, *rest = gang("g", 3)
    assert only_group(*racks(3), group, running(first, "r0-0"), *rest)["placed"] == 3


@pytest.mark.parametrize(
    "objects, words",
    [
        (gang("g", 2, min_count=3), "needs 3 pods at once, and fewer exist"),
        ([native_group("other", 1), member("g", "w")], "podgroup/default/g is missing"),
        (
            [*gang("g", 1, min_count=2), member("g", "w", schedulingGates=[{"name": "a.b/c"}])],
            "default/w is gated",
        ),
    ],
)
def test_it_says_what_a_group_lacks_besides_room(objects, words):
    group = only_group(*racks(3), *objects)
    assert group["placed"] == 0 and words in group["message"]


def test_a_misspelt_minimum_is_an_error(berth):
    group = pod_group(COSCHEDULING, minMembers=3)
    result = berth("schedule", "-f", "-", stdin=as_list(*racks(1), group))
    assert result.code == 2 and "minMembers" in result.err


def test_a_small_leader_leaves_the_worker_the_only_node_that_fits():
    pods = [
        pod(n, cpu, schedulingGroup={"podGroupName": "g"}) for n, cpu in (("a", "1"), ("b", "8"))
    ]
    nodes = placed(node("big", "8"), node("small", "1"), native_group("g", 2), *pods)
    assert nodes == {"a": "small", "b": "big"}


@pytest.mark.parametrize("count, given", [(4, 4), (5, 0)])
def test_devices_are_allocated_for_all_members_or_none(count, given):
    wish = gpu_manifests.of_template("one") | {"schedulingGroup": {"podGroupName": "g"}}
    answer = ask(
        "schedule",
        gpu_manifests.CLASS,
        gpu_manifests.template("one"),
        *gpu_manifests.gpu_node("a"),
        *gpu_manifests.gpu_node("b"),
        native_group("g", count),
        *(pod(f"w-{i}", "100m", **wish) for i in range(count)),
        pod("later", "100m", **gpu_manifests.of_template("one")),
    )
    members = [each for each in answer["pods"] if each["group"]]
    assert (
        len({(d["pool"], d["device"]) for each in members for d in each.get("devices", [])})
        == given
    )
    assert bool(by_name(answer["pods"])["later"]["node"]) == (given == 0)


def test_a_required_level_takes_the_tightest_domain():
    objects = [*racks(5, 2, 3, 4), *gang("g", 3, level=RACK)]
    assert racks_of(placed(*objects)) == ["r2"]
    assert only_group(*objects)["domain"] == "r2"


def test_a_required_level_is_not_given_up():
    assert only_group(*racks(2, 2), *gang("g", 3, level=RACK))["placed"] == 0


def test_a_replacement_joins_the_domain_of_the_others():
    group, first, second = gang("g", 2, level=RACK)
    assert placed(*racks(1, 4), group, running(first, "r1-0"), second)["g-1"].startswith("r1")


def kueue_job(count, **annotations):
    prefixed = {f"kueue.x-k8s.io/podset-{k.replace('_', '-')}": v for k, v in annotations.items()}
    return job("j", count, template(annotations=prefixed))


@pytest.mark.parametrize(
    "count, expected", [(3, ["r3"]), (4, ["r1", "r2"]), (8, ["r0", "r1", "r2", "r3"])]
)
def test_a_preferred_level_falls_back_to_wider_ones(count, expected):
    nodes = racks(1, 2, 2, 3, blocks=["b0", "b1", "b1", "b2"])
    assert (
        racks_of(placed(*nodes, kueue_topology(), kueue_job(count, preferred_topology=RACK)))
        == expected
    )


def test_each_slice_has_a_domain_within_that_of_the_whole():
    nodes = racks(3, 1, 2, 2, blocks=["b0", "b0", "b1", "b1"])
    sliced = kueue_job(4, required_topology=BLOCK, slice_required_topology=RACK, slice_size="2")
    assert racks_of(placed(*nodes, kueue_topology(), sliced)) == ["r2", "r3"]


def leaf(rack):
    members = [{"type": "Node", "selector": {"regexMatch": {"pattern": f"^{rack}-"}}}]
    spec = {"tier": 1, "members": members}
    return thing("HyperNode", rack, "topology.volcano.sh/v1alpha1", spec=spec)


def test_the_tiers_of_hyper_nodes_are_levels():
    group, *pods = annotated("scheduling.volcano.sh/v1beta1", "scheduling.k8s.io/group-name")
    group["spec"]["networkTopology"] = {"highestTierAllowed": 1}
    assert racks_of(placed(*racks(2, 3), leaf("r0"), leaf("r1"), group, *pods)) == ["r1"]


def test_kai_names_a_level_by_its_alias():
    levels = {"levels": [{"nodeLabel": RACK, "alias": "rack"}]}
    group, *pods = annotated("scheduling.run.ai/v2alpha2", "pod-group-name")
    group["spec"]["topologyConstraint"] = {"topology": "hall", "requiredTopologyLevel": "rack"}
    topology = thing("Topology", "hall", "kai.scheduler/v1alpha1", spec=levels)
    assert racks_of(placed(*racks(2, 3), topology, group, *pods)) == ["r1"]


HIGH = thing("PriorityClass", "high", "scheduling.k8s.io/v1", value=10)
URGENT = {"priorityClassName": "high", "group": {"priorityClassName": "high"}}


def victims_in(*objects):
    pods = ask("schedule", HIGH, *objects)["pods"]
    return sorted(victim for each in pods for victim in each["victims"])


@pytest.mark.parametrize("count, victims", [(2, ["default/low"]), (3, [])])
def test_nobody_is_evicted_unless_the_whole_group_then_starts(count, victims):
    residents = [resident("low", "r0-0"), resident("equal", "r0-1", priority=10)]
    assert victims_in(*racks(3), *residents, *gang("g", count, **URGENT)) == victims


@pytest.mark.parametrize("mode, count", [("all", 2), ("single", 1)])
def test_a_running_group_is_evicted_whole_if_it_asks_for_that(mode, count):
    old = running_gang("old", ["r0-0", "r0-1"], group={"disruptionMode": {mode: {}}})
    assert len(victims_in(*racks(2), *old, gpu_pod("new", priorityClassName="high"))) == count


def test_a_loose_pod_is_evicted_before_a_member_whose_group_would_stop():
    old = [*running_gang("old", ["r0-0", "r0-1"]), resident("loose", "r0-2", 8)]
    victims = victims_in(*racks(3), *old, gpu_pod("new", priorityClassName="high"))
    assert victims == ["default/loose"]


FRAGMENTED = [
    *racks(10),
    *(resident(f"notebook-{i}", f"r0-{i}") for i in range(3)),
]


def test_explain_says_why_free_gpus_do_not_do_and_what_would():
    answer = ask("explain podgroup/g", *FRAGMENTED, *gang("g", 8))
    assert answer["group"]["fit"] == 7
    assert answer["group"]["because"] == "77 GPUs are free, but only 7 whole nodes."
    assert fixes_in(answer)[:2] == [
        "move default/notebook-0 to r0-1",
        "start with 7 pods in place of 8, if the job can do with so few",
    ]
    smaller = {"spec": {"schedulingPolicy": {"gang": {"minCount": 7}}}}
    assert answer["fixes"][1]["patch"] == smaller


def test_explain_counts_each_domain_and_tries_a_wider_level():
    nodes = racks(2, 3, 1, blocks=["b0", "b0", "b1"])
    answer = ask("explain job/j", *nodes, kueue_topology(), kueue_job(4, required_topology=RACK))
    fits = [(each["name"], each["fit"]) for each in answer["group"]["domains"]]
    assert fits == [("b0/r1", 3), ("b0/r0", 2), ("b1/r2", 1)]
    assert f"require one domain of {BLOCK}, and not of {RACK}" in fixes_in(answer)


def test_explain_offers_no_move_that_would_stop_another_group():
    old = running_gang("old", ["r0-0", "r0-1"], gpus=1)
    assert not any(
        "move" in fix for fix in fixes_in(ask("explain pg/g", *racks(3), *old, *gang("g", 2)))
    )


@pytest.mark.parametrize("backlog", [gang("g", 8), [job("j", 8, template())]])
def test_add_nodes_names_the_move_that_saves_the_node(backlog):
    answer = ask("what-if add-nodes --like r0-9", *FRAGMENTED, *backlog)
    assert (answer["nodes"], answer["instead"]) == (1, "move default/notebook-0 to r0-1")


def test_add_nodes_adds_all_that_a_group_needs():
    answer = ask("what-if add-nodes --like r0-0", *racks(1), *gang("g", 5, level=RACK))
    assert (answer["nodes"], answer["instead"], answer["stillPending"]) == (4, None, [])


@pytest.mark.parametrize("nodes, restarts", [(2, False), (3, True)])
def test_a_drain_and_an_outage_stop_the_whole_group(nodes, restarts):
    objects = [*racks(nodes), *running_gang("g", ["r0-0", "r0-1"])]
    stopped = [{"name": "podgroup/default/g", "pods": 2, "lost": 1, "restarts": restarts}]
    assert ask("what-if drain r0-0", *objects)["stoppedGroups"] == stopped
    outage = ask("what-if outage --by kubernetes.io/hostname --out-of-service", *objects)
    assert outage["domains"][0]["stoppedGroups"] == stopped


def test_repack_leaves_a_running_group_alone():
    answer = ask("what-if repack", *racks(2), *running_gang("g", ["r0-0", "r0-1"], gpus=1))
    assert answer["moves"] == [] and "would stop podgroup/default/g" in json.dumps(answer)


def test_audit_finds_a_group_that_holds_room_and_cannot_work():
    group, first, second = gang("g", 2)
    findings = ask("audit", *racks(1), group, running(first, "r0-0"), second)["findings"]
    assert ("PartialGroup", "podgroup/default/g") in [(f["kind"], f["object"]) for f in findings]


def test_nodes_shows_the_gpus_that_pods_like_these_cannot_use():
    gpus = ask("nodes", *FRAGMENTED, *gang("g", 8))["milliGpus"]
    assert (gpus["total"], gpus["free"]) == (80_000, 77_000)
    whole = next(shape for shape in gpus["shapes"] if shape["gpus"] == 8)
    assert (whole["more"], whole["stranded"]) == (7, 21_000)


@pytest.mark.parametrize("flags, count", [("", 8), ("--config examples/config/pack-gpus.yaml", 11)])
def test_packing_keeps_whole_nodes_for_the_pods_that_need_them(flags, count):
    pods = [gpu_pod(f"a-{i}", 1) for i in range(8)] + [gpu_pod(f"b-{i}") for i in range(3)]
    nodes = placed(*racks(4), *pods, flags=flags)
    assert sum(where != "unschedulable" for where in nodes.values()) == count


def test_packing_keeps_other_pods_from_the_cpu_that_gpus_need():
    objects = [gpu_node("gpu"), node("plain", "40"), pod("a", "40"), gpu_pod("b", cpu="32")]
    assert placed(*objects)["b"] == "unschedulable"
    assert placed(*objects, flags="--config examples/config/pack-gpus.yaml")["b"] == "gpu"


def test_the_annotations_of_a_volcano_pod_ask_for_a_tier():
    marks = {
        "scheduling.volcano.sh/group-min-member": "3",
        "volcano.sh/network-topology-mode": "hard",
    }
    objects = [*racks(2, 2), leaf("r0"), leaf("r1"), job("j", 3, template(annotations=marks))]
    assert "only 2 fit" in only_group(*objects)["message"]


def test_a_spare_member_does_not_make_up_for_resources_that_the_cluster_lacks():
    group, *pods = labelled(COSCHEDULING, "scheduling.x-k8s.io/pod-group")
    group["spec"]["minResources"] = {GPU: "24"}
    (fix,) = (f for f in ask("explain pg/g", *racks(2), group, *pods)["fixes"] if "patch" in f)
    assert fix["patch"] == {"spec": {"minMember": 2, "minResources": None}}
    group["spec"]["minMember"] = 2
    assert "has minResources of 24" in only_group(*racks(2), group, *pods)["message"]


def test_nobody_is_evicted_for_members_that_could_not_share_their_volume():
    once = {"accessModes": ["ReadWriteOnce"], "storageClassName": ""}
    disk = once | {"capacity": {"storage": "1Gi"}, "csi": {"driver": "disks", "volumeHandle": "a"}}
    claim = thing("PersistentVolumeClaim", "data", spec=once | {"volumeName": "disk"})
    claim["metadata"]["annotations"] = {"pv.kubernetes.io/bind-completed": "yes"}
    storage = [stored(thing("PersistentVolume", "disk", spec=disk)), stored(claim, phase="Bound")]
    mount = {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}
    objects = [*racks(2), *storage, resident("low-0", "r0-0"), resident("low-1", "r0-1")]
    assert victims_in(*objects, *gang("g", 2, **URGENT, **mount)) == []
    assert len(victims_in(*objects, *gang("g", 2, **URGENT))) == 2
    assert "will not start" in only_group(*racks(2), *storage, *gang("g", 2, **mount))["message"]


def test_explain_looks_at_the_member_that_fits_nowhere():
    lost = member("g", "worker", nodeSelector={RACK: "r9"})
    answer = ask("explain pg/g", *racks(2), native_group("g", 2), member("g", "leader"), lost)
    assert answer["pod"] == "default/worker"
    assert any("nodeSelector" in fix for fix in fixes_in(answer))


def test_explain_offers_the_usual_fixes_although_some_members_fit():
    nodes = racks(3)
    nodes[0]["spec"]["unschedulable"] = True
    assert fixes_in(ask("explain pg/g", *nodes, *gang("g", 3)))[0] == "uncordon r0-0"


def test_explain_mends_all_the_manifests_of_a_group():
    nodes = racks(2)
    for each in nodes:
        each["spec"]["taints"] = [{"key": "gpu", "effect": "NoSchedule"}]
    jobs = [job(name, 1, template(schedulingGroup={"podGroupName": "g"})) for name in "ab"]
    answer = ask("explain pg/g", *nodes, native_group("g", 2), *jobs)
    assert "add a toleration for gpu:NoSchedule" in fixes_in(answer)


def test_explain_says_that_running_members_keep_the_rest_in_their_domain():
    group, first, second = gang("g", 2, level=RACK)
    answer = ask("explain pg/g", *racks(1, 2), group, running(first, "r0-0"), second)
    assert answer["group"]["because"].endswith(f"keep them in {RACK}=r0.")


def test_pods_at_the_gate_of_kueue_are_demand():
    gate = [{"name": "kueue.x-k8s.io/admission"}]
    pods = [
        each | {"spec": each["spec"] | {"schedulingGates": gate}} for each in SPELLINGS["kueue"]
    ]
    assert ask("what-if add-nodes --like r0-0", *racks(2), *pods)["nodes"] == 1
    group = ask("explain pg/g", *racks(2), *pods)["group"]
    assert (group["status"], group["fit"]) == ("gated", 2)
