"""`berth schedule` with devices: what the recorded cases do not reach.

Those are manifests, quotas, other versions of the API, incomplete input and later releases.
"""

import pytest
from conftest import run_berth
from gpu_manifests import (
    API,
    CLASS,
    DRIVER,
    EXTENDED,
    EXTENDED_CLASS,
    LATER,
    allocated,
    claim,
    deployment,
    device_slice,
    gpu,
    gpu_node,
    gpus,
    holder,
    is_model,
    of_claim,
    of_template,
    sharer,
    template,
    wanting,
    with_extended,
)
from manifests import HOST, as_list, ask, by_name, node, placed, pod, running, stored, thing

BASE = [CLASS, template("one")]
HOT = [{"key": "hot", "effect": "NoSchedule"}]


def rows(*objects, flags=""):
    return by_name(ask(f"schedule {flags}", *objects)["pods"])


def devices(row):
    return [f"{each['pool']}/{each['device']}" for each in row.get("devices", [])]


def claimant(name="p", source="one", **spec):
    return pod(name, cpu="100m", **of_template(source), **spec)


def extended(name, count=1):
    item = pod(name)
    with_extended(item["spec"], count)
    return item


def quota(**hard):
    return thing("ResourceQuota", "limits", spec={"hard": hard})


def test_each_replica_gets_devices_of_its_own():
    answer = rows(*BASE, *gpu_node("a"), *gpu_node("b", 1), deployment("web", 4))
    given = sorted(name for row in answer.values() for name in devices(row))
    assert given == ["a/gpu-0", "a/gpu-1", "b/gpu-0"]
    assert "2 cannot allocate all claims" in answer["web-4"]["message"]


def test_pods_that_name_one_claim_share_its_node_and_devices():
    pods = [pod(name, **of_claim("both")) for name in "pq"]
    answer = rows(CLASS, *gpu_node("a"), *gpu_node("b"), claim("both"), *pods)
    assert devices(answer["p"]) == devices(answer["q"]) == ["a/gpu-0"]


def test_a_claim_has_at_most_256_consumers():
    big = node("a", cpu="999", memory="999Gi")
    big["status"]["allocatable"]["pods"] = "999"
    pods = [pod(f"p{i}", **of_claim("all")) for i in range(257)]
    answer = ask("schedule", CLASS, big, device_slice("a", gpus(1)), claim("all"), *pods)
    assert answer["summary"] == {"scheduled": 256, "unschedulable": 1}


def test_the_table_names_the_devices():
    objects = as_list(*BASE, *gpu_node("a", 4), claimant(), deployment("web", 2))
    out = run_berth("schedule", "-f", "-", stdin=objects).out
    assert "DEVICES" in out and "gpu-0" in out and "1 each" in out


def test_a_victim_gives_its_devices_back_but_is_never_chosen_for_them():
    high = thing("PriorityClass", "high", "scheduling.k8s.io/v1", value=10)
    cluster = [*BASE, high, *gpu_node("a", 1), *holder("old-1", "a", [0], cpu="3")]
    assert placed(*cluster, claimant(priorityClassName="high")) == {"p": "unschedulable"}
    answer = rows(*cluster, pod("big", cpu="3", priorityClassName="high"), claimant())
    assert devices(answer["p"]) == ["a/gpu-0"]


def test_a_claim_that_keeps_its_only_pod_off_every_node_is_allocated_again():
    cluster = [CLASS, *gpu_node("a", cpu="1"), *gpu_node("b"), allocated("mine", "a", [0])]
    assert devices(rows(*cluster, pod("p", cpu="2", **of_claim("mine")))["p"]) == ["b/gpu-0"]


def test_repacking_moves_the_only_user_of_a_claim_that_no_controller_deallocates():
    mine = allocated("mine", "a", [0], ["p"])
    del mine["metadata"]["finalizers"]
    objects = [CLASS, *gpu_node("a"), *gpu_node("b"), mine, sharer("p", "a", "mine")]
    moves = ask(f"what-if repack -l {HOST}=a", *objects)["moves"]
    assert [each["to"] for each in moves] == ["b"]


def test_a_pod_that_names_its_node_gets_no_devices():
    row = rows(*BASE, *gpu_node("a"), claimant(nodeName="a"))["p"]
    assert not row["starts"] and "no scheduler has allocated" in row["account"]
    cluster = [CLASS, *gpu_node("a"), *gpu_node("b"), allocated("ours", "a", [0])]
    answer = rows(*cluster, *(pod(on, nodeName=on, **of_claim("ours")) for on in "ab"))
    assert "starts" not in answer["a"]
    assert "cannot be used from b" in answer["b"]["account"]


def test_without_the_plugin_a_pod_gets_a_node_and_does_not_start(tmp_path):
    config = tmp_path / "config.yaml"
    config.write_text(
        "{apiVersion: kubescheduler.config.k8s.io/v1, kind: KubeSchedulerConfiguration,"
        " profiles: [{plugins: {multiPoint: {disabled: [{name: DynamicResources}]}}}]}"
    )
    assert not rows(*BASE, *gpu_node("a"), claimant(), flags=f"--config {config}")["p"]["starts"]


# Admission.


@pytest.mark.parametrize(
    "line", ["gpu.deviceclass.resource.k8s.io/devices", "count/resourceclaims.resource.k8s.io"]
)
def test_a_quota_counts_old_and_new_claims(line):
    cluster = [*BASE, *gpu_node("a", 8), quota(**{line: "3"}), *holder("old-1", "a", [0])]
    answer = rows(*cluster, claim("named"), pod("n", **of_claim("named")), deployment("web", 2))
    assert [row["status"] for row in answer.values()] == ["refused", "scheduled", "scheduled"]
    assert f"requested: {line}=1, used: {line}=3" in answer["web-2"]["message"]


def test_a_quota_without_a_status_shows_the_devices_that_it_counts():
    line = "gpu.deviceclass.resource.k8s.io/devices"
    objects = [*BASE, *gpu_node("a"), quota(**{line: "2"}), *holder("old-1", "a", [0, 1])]
    assert ask("quotas", *objects)["quotas"][0]["used"] == {line: 2}


def test_a_request_for_all_devices_is_charged_for_32():
    every = template("all", wanting(0, allocationMode="All"))
    limit = quota(**{"gpu.deviceclass.resource.k8s.io/devices": "31"})
    row = rows(CLASS, every, limit, *gpu_node("a"), claimant(source="all"))["p"]
    assert row["status"] == "refused" and "devices=32" in row["message"]


@pytest.mark.parametrize(("label", "status"), [("true", "a"), ("no", "refused")])
def test_admin_access_needs_its_namespace_to_allow_it(label, status):
    home = thing("Namespace", "default", labels={"resource.kubernetes.io/admin-access": label})
    watch = template("watch", wanting(adminAccess=True))
    assert placed(CLASS, home, watch, *gpu_node("a"), claimant(source="watch")) == {"p": status}


def test_the_manifest_of_a_claim_that_exists_keeps_its_devices():
    cluster = [*BASE, *gpu_node("a", 1), stored(allocated("held", "a", [0], ["other"]))]
    assert placed(*cluster, claim("held"), claimant()) == {"p": "unschedulable"}


# Other versions of the API.


@pytest.mark.parametrize("version", ["v1beta1", "v1beta2"])
def test_an_older_dump_shows_that_the_gate_is_on(version):
    piece = device_slice("a", [gpu(0, "small"), gpu(1)])
    wanted = claim("c", wanting(1, is_model("big")))
    if version == "v1beta1":
        piece["spec"]["devices"] = [
            {"name": each.pop("name"), "basic": each} for each in piece["spec"]["devices"]
        ]
        (request,) = wanted["spec"]["devices"]["requests"]
        request |= request.pop("exactly")
    old = [stored(x) | {"apiVersion": f"resource.k8s.io/{version}"} for x in (CLASS, piece, wanted)]
    answer = rows(node("a"), *old, pod("p", **of_claim("c")), flags="--kubernetes-version 1.33")
    assert devices(answer["p"]) == ["a/gpu-1"]


def test_a_release_without_the_feature_says_so():
    row = rows(*BASE, *gpu_node("a"), claimant(), flags="--kubernetes-version 1.33")["p"]
    assert row["status"] == "unsupported" and "DynamicResourceAllocation" in row["message"]


def test_a_stored_taint_shows_that_its_gate_is_on():
    piece = device_slice("a", gpus(1, taints=HOT))
    assert placed(*BASE, node("a"), stored(piece), claimant()) == {"p": "unschedulable"}
    answer = ask("schedule", *BASE, node("a"), piece, claimant())
    assert answer["summary"] == {"scheduled": 1}
    assert "DRADeviceTaints is off" in answer["unchecked"][0]["message"]


# What berth cannot tell.


def test_without_any_device_object_a_claim_is_not_said_to_be_missing():
    row = rows(node("a"), pod("p", **of_claim("c")))["p"]
    assert row["status"] == "unsupported" and "kubectl get deviceclasses" in row["message"]


def test_devices_are_not_taken_for_free_when_the_claims_are_left_out():
    user, _ = holder("old-1", "a", [0])
    row = rows(*BASE, *gpu_node("a", 1), user, claimant())["p"]
    assert row["status"] == "unsupported" and "default/old-1" in row["message"]
    assert ask("nodes", *BASE, *gpu_node("a", 1), user)["unchecked"]


@pytest.mark.parametrize(
    ("expression", "named"),
    [
        ('url("http://a").getHost() == "a"', "url"),
        ("device.vendor == 1", "vendor"),
        ("1 +", "column 4"),
    ],
)
def test_a_selector_beyond_berth_is_refused_by_name(expression, named):
    odd = template("odd", wanting(1, expression))
    row = rows(CLASS, odd, *gpu_node("a"), claimant(source="odd"))["p"]
    assert row["status"] == "unsupported"
    assert "selector #0" in row["message"] and named in row["message"]


def test_a_device_with_an_unknown_field_is_never_given_out():
    piece = stored(device_slice("a", [gpu(0, needsBlessing=True), gpu(1)]))
    answer = ask("schedule", *BASE, node("a"), piece, claimant("p"), claimant("q"))
    assert [devices(row) for row in answer["pods"]] == [["a/gpu-1"], []]
    assert "needsBlessing" in answer["unchecked"][0]["message"]


@pytest.mark.parametrize("more", [{}, {"needsBlessing": True}])
def test_a_taint_rule_holds_although_its_taint_has_an_unknown_field(more):
    spec = {"deviceSelector": {"driver": DRIVER}, "taint": HOT[0] | more}
    rule = stored(thing("DeviceTaintRule", "r", API, spec=spec))
    answer = ask("schedule --kubernetes-version 1.37", *BASE, *gpu_node("a"), rule, claimant())
    assert sum("needsBlessing" in each["message"] for each in answer["unchecked"]) == len(more)
    assert [row["status"] for row in answer["pods"]] == ["unschedulable"]


def test_a_slip_in_a_claim_is_an_error_that_names_its_place():
    objects = as_list(CLASS, node("a"), claim("c", wanting(cuont=2)))
    result = run_berth("schedule", "-f", "-", stdin=objects)
    assert result.code == 2 and "requests[0].exactly.cuont" in result.err


@pytest.mark.parametrize(
    ("edit", "place"),
    [
        ({"requests": [{"name": "My_GPU", "exactly": {"deviceClassName": "gpu"}}]}, "requests[0]"),
        ({"config": [{"requests": ["cpu"], "opaque": {"driver": "d"}}]}, "config[0].requests"),
        ({"config": [{"opaque": {"parameters": {}}}]}, "config[0].opaque"),
    ],
)
def test_a_claim_that_the_api_server_would_not_take_is_an_error(edit, place):
    objects = as_list(CLASS, node("a"), claim("c", {"devices": wanting()["devices"] | edit}))
    result = run_berth("schedule", "-f", "-", stdin=objects)
    assert result.code == 2 and place in result.err


def test_a_container_can_use_only_the_claims_of_its_pod():
    slip = claimant()
    slip["spec"]["containers"][0]["resources"]["claims"] = [{"name": "gpus"}]
    result = run_berth("schedule", "-f", "-", stdin=as_list(*BASE, *gpu_node("a"), slip))
    assert result.code == 2 and 'no entry "gpus"' in result.err


def test_a_compute_domain_stands_for_its_template():
    spec = {"channel": {"resourceClaimTemplate": {"name": "imex"}}}
    domain = thing("ComputeDomain", "d", "resource.nvidia.com/v1beta1", spec=spec)
    channels = thing("DeviceClass", "compute-domain-default-channel.nvidia.com", API)
    objects = [channels, domain, *gpu_node("a", 1), deployment("job", 2, "imex")]
    assert placed(*objects) == {"job-1": "a", "job-2": "unschedulable"}


# Later releases, worked out from upstream's source.


def test_from_1_36_a_plain_resource_comes_from_devices():
    objects = [EXTENDED_CLASS, *gpu_node("a", 3), extended("p", 2), extended("q", 2)]
    assert set(placed(*objects, flags="--kubernetes-version 1.35").values()) == {"unschedulable"}
    answer = rows(*objects, flags=LATER)
    assert devices(answer["p"]) == ["a/gpu-0", "a/gpu-1"]
    assert "1 cannot allocate all claims" in answer["q"]["message"]


def test_a_node_that_lists_the_resource_needs_no_device_and_is_not_overbooked():
    listing = node("b")
    listing["status"]["allocatable"][EXTENDED] = "1"
    pods = [extended(name) for name in "pqr"]
    answer = rows(EXTENDED_CLASS, *gpu_node("a", 1), listing, *pods, flags=LATER)
    assert {row["node"]: devices(row) for row in answer.values()} == {
        "a": ["a/gpu-0"],
        "b": [],
        None: [],
    }


def test_a_running_pod_whose_resource_comes_from_devices_is_no_finding():
    user = running(extended("p"), "a")
    user["status"]["extendedResourceClaimStatus"] = {"resourceClaimName": "p-extended-resources-x"}
    assert ask("audit", node("a"), user)["findings"] == []


def test_a_pod_that_names_its_node_gets_no_device_for_its_plain_resource():
    pinned = extended("p")
    pinned["spec"]["nodeName"] = "a"
    row = rows(EXTENDED_CLASS, *gpu_node("a"), pinned, flags=LATER)["p"]
    assert not row["starts"] and "comes from devices" in row["account"]


def test_an_earlier_release_says_what_would_serve_the_resource():
    answer = ask("schedule", EXTENDED_CLASS, *gpu_node("a"), extended("p"))
    assert "DRAExtendedResource" in answer["unchecked"][0]["message"]


def test_a_pod_that_joins_a_claim_is_evicted_for_its_devices_taint():
    broken = device_slice("a", gpus(1, taints=[{"key": "xid", "effect": "NoExecute"}]))
    objects = [CLASS, node("a"), broken, allocated("ours", "a", [0]), pod("p", **of_claim("ours"))]
    assert "evicted for the taint xid" in rows(*objects, flags=LATER)["p"]["account"]


@pytest.mark.parametrize("holds", [False, True])
def test_devices_that_a_plugin_also_hands_out_are_a_finding(holds):
    host, piece = gpu_node("a")
    if not holds:
        host["status"]["allocatable"][EXTENDED] = "2"
    users = [running(extended("old"), "a")] * holds
    findings = ask(f"audit {LATER}", EXTENDED_CLASS, host, piece, *users)["findings"]
    assert [each["kind"] for each in findings] == ["DevicesCountedTwice"]


@pytest.mark.parametrize(
    ("release", "kind"),
    [
        (deployment("web", 1), "quota"),
        (
            thing("DeviceTaintRule", "r", API, spec={"taint": {"key": "k", "effect": "NoExecute"}}),
            "field",
        ),
    ],
)
def test_a_check_does_not_pass_on_what_berth_does_not_follow(tmp_path, release, kind):
    path = tmp_path / "release.json"
    path.write_text(as_list(release))
    cluster = [
        EXTENDED_CLASS,
        template("one"),
        *gpu_node("a"),
        quota(**{f"requests.{EXTENDED}": 9}),
    ]
    answer = ask(f"check {path} --kubernetes-version 1.37", *cluster)
    assert not answer["ok"] and [each["kind"] for each in answer["unchecked"]] == [kind]


def test_from_1_35_a_node_with_an_earlier_alternative_scores_more():
    options = [
        {"name": model, **wanting(1, is_model(model))["devices"]["requests"][0]["exactly"]}
        for model in ("big", "small")
    ]
    either = template("one", {"devices": {"requests": [{"name": "r", "firstAvailable": options}]}})
    objects = [CLASS, either, *gpu_node("a", model="small"), *gpu_node("b"), claimant()]
    assert placed(*objects) == {"p": "a"}
    nodes = ask("explain p --kubernetes-version 1.35", *objects)["nodes"]
    # 8 points and 7, as shares of 8, at a weight of 2.
    assert {each["name"]: each["scores"]["DynamicResources"] for each in nodes} == {
        "a": 174,
        "b": 200,
    }


def test_from_1_35_an_incomplete_pool_serves_nobody():
    objects = [*BASE, node("a"), device_slice("a", gpus(1), of=2), claimant()]
    assert placed(*objects) == {"p": "a"}
    assert placed(*objects, flags="--kubernetes-version 1.35") == {"p": "unschedulable"}


def partitions():
    """The first is of another card than the others, and overlaps the last."""

    def part(number, card, counter):
        used = [{"counterSet": "all", "counters": {counter: {"value": "1"}}}]
        return gpu(number, attributes={"card": card}, consumesCounters=used)

    counters = [{"name": "all", "counters": {name: {"value": "1"} for name in "xy"}}]
    return [part(0, 0, "x"), part(1, 1, "y"), part(2, 1, "x")], counters


def test_counters_have_a_slice_of_their_own_from_1_35():
    parts, counters = partitions()
    apart = thing("ResourceSlice", "counters", API, spec=device_slice("a", [], of=2)["spec"])
    apart["spec"]["sharedCounters"] = counters
    objects = [*BASE, node("a"), apart, device_slice("a", parts, of=2), deployment("web", 3)]
    assert [devices(row) for row in rows(*objects, flags=LATER).values()] == [
        ["a/gpu-0"],
        ["a/gpu-1"],
        [],
    ]


def test_the_counters_that_1_34_leaks_are_foretold_and_named():
    parts, counters = partitions()
    pair = template("one", wanting(2, constraints=[{"matchAttribute": f"{DRIVER}/card"}]))
    piece = device_slice("a", parts, sharedCounters=counters)
    objects = [CLASS, pair, node("a"), piece, claimant()]
    assert devices(rows(*objects, flags=LATER)["p"]) == ["a/gpu-1", "a/gpu-2"]
    flags = ["explain", "p", "-f", "-", "--feature-gates", "DRAPartitionableDevices=true"]
    result = run_berth(*flags, stdin=as_list(*objects))
    assert result.code == 1 and "loses count" in " ".join(result.out.split())


def test_a_shared_device_that_follows_a_smaller_one_is_found():
    small = gpu(0, allowMultipleAllocations=True, capacity={"memory": {"value": "1Gi"}})
    large = small | {"name": "gpu-1", "capacity": {"memory": {"value": "5Gi"}}}
    share = template("one", wanting(capacity={"requests": {"memory": "2Gi"}}))
    objects = [CLASS, share, node("a"), device_slice("a", [small, large]), deployment("web", 3)]
    answer = rows(*objects, flags="--feature-gates DRAConsumableCapacity=true")
    assert [devices(row) for row in answer.values()] == [["a/gpu-1"], ["a/gpu-1"], []]


def test_an_impossible_claim_among_many_like_devices_is_refused_and_does_not_time_out():
    halves = [gpu(i, attributes={"numa": i % 2}) for i in range(60)]
    split = template("one", wanting(31, constraints=[{"matchAttribute": f"{DRIVER}/numa"}]))
    row = rows(CLASS, split, node("a"), device_slice("a", halves), claimant())["p"]
    assert "1 cannot allocate all claims" in row["message"]
