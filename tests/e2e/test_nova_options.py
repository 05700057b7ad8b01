"""`berth nova` with a production nova.conf: hardware, later releases, chance and the prefilters."""

import json

import pytest

NFV = ["-f", "examples/openstack/nfv.yaml", "--flavor=router"]
SMALL = {"name": "small", "vcpus": 1}


def hosts(*names, **more):
    return [{"host": name, "vcpus_total": 8, **more.get(name, {})} for name in names]


@pytest.fixture
def nova(berth, tmp_path):
    def run(command, *flags, conf="", **document):
        (tmp_path / "nova.conf").write_text(conf)
        flags = [*flags, "--config-file", tmp_path / "nova.conf", "-f", "-", "-o", "json"]
        return berth("nova", command, *flags, stdin=json.dumps(document))

    return run


def nodes(result):
    return [server["node"] for server in result.json["servers"]]


def test_a_production_nova_conf_loads_with_every_filter(nova):
    every = list(nova("explain", *NFV).json["filters"])
    conf = f"""[filter_scheduler]
enabled_filters = {",".join(every)}
available_filters = nova.scheduler.filters.all_filters
weight_classes = nova.scheduler.weights.all_weighers
[metrics]
weight_setting = cpu.percent=-1.0
[pci]
alias = {{"name": "gpu", "vendor_id": "10de", "product_id": "1eb8", "device_type": "type-PF"}}
alias = {{"name": "gpu", "vendor_id": "10de", "product_id": "20f1", "device_type": "type-PF"}}
"""
    pool = {"count": 1, "vendor_id": "10de", "product_id": "20F1", "dev_type": "type-PF"}
    fitted = {"pci_stats": [pool], "metrics": {"cpu.percent": 50}}
    cloud = hosts("a", "b", "c", a={"pci_stats": [pool]}, b=fitted, c=fitted | {"pci_stats": []})
    request = {"flavor": SMALL | {"extra_specs": {"pci_passthrough:alias": "gpu:1"}}}
    answer = nova("explain", conf=conf, hosts=cloud, request=request).json
    assert len(every) == 23 and answer["enabled"] == every and answer["passed"] == ["b"]
    assert answer["comparisons"]["MetricsFilter"][0] == "it does not report cpu.percent"
    assert answer["comparisons"]["PciPassthroughFilter"][2] == "alias gpu: 0 free, wanted 1"


def test_a_placed_server_consumes_its_cell_and_the_refusal_says_what_ran_out(nova):
    assert nodes(nova("schedule", *NFV, "--count=2")) == ["edge-2"] * 2
    refused = nova("schedule", *NFV, "--count=3").json["servers"][0]
    assert refused["node"] is None
    assert "cell 1: 0 of 8 dedicated CPUs free, wanted 4" in refused["message"]


def test_a_cell_that_nova_would_overbook_is_refused(nova):
    """Nova takes its answer for one of the small guest cells as that for the large one."""
    specs = {"hw:numa_nodes": 3, **{f"hw:numa_mem.{n}": 512 for n in range(3)}}
    specs |= {"hw:numa_cpus.0": "0", "hw:numa_cpus.1": "1", "hw:numa_cpus.2": "2-3"}
    cells = [{"id": n, "cpuset": [n], "memory": 4096} for n in range(3)]
    answer = nova(
        "explain",
        hosts=hosts("a", a={"numa_topology": {"cells": cells}}),
        request={"flavor": {"vcpus": 4, "memory_mb": 1536, "extra_specs": specs}},
    ).json
    assert answer["filters"]["NUMATopologyFilter"] == [False]
    assert answer["comparisons"]["NUMATopologyFilter"][0].startswith("Nova would overbook cell")


def test_a_search_through_many_cells_ends_and_says_so(nova):
    cells = [{"id": n, "cpuset": [n], "memory": 1024} for n in range(16)]
    specs = {"hw:numa_nodes": 8, "pci_passthrough:alias": "nic:1"}
    answer = nova(
        "explain",
        hosts=hosts("a", a={"numa_topology": {"cells": cells}}),
        request={"flavor": {"vcpus": 8, "memory_mb": 1024, "extra_specs": specs}},
        config={"pci_alias": [{"name": "nic"}]},
    ).json
    assert "berth tries no more" in answer["comparisons"]["NUMATopologyFilter"][0]


@pytest.mark.parametrize(
    "conf, best",
    [
        ("", "old"),
        ("[berth]\nnova_release = 28", "new"),
        ("[filter_scheduler]\nhypervisor_version_weight_multiplier = 1", "new"),
        ("[filter_scheduler]\nweight_classes = RAMWeigher\n[berth]\nnova_release = 33", "old"),
        ("[filter_scheduler]\nnum_instances_weight_multiplier = 1", "busy"),
        ("[filter_scheduler]\nimage_props_weight_multiplier = 1", "busy"),
        (
            "[filter_scheduler]\nimage_props_weight_multiplier = 1\n"
            "image_props_weight_setting = os_distro=1,os_type=5",
            "new",
        ),
    ],
)
def test_later_weighers_follow_the_release_or_their_options(nova, conf, best):
    new = {"hypervisor_version": 8000000, "instance_images": [{"os_type": "Linux"}]}
    busy = {"num_instances": 2, "instance_images": [{"os_distro": "debian"}] * 2}
    request = {
        "flavor": SMALL,
        "image": {"properties": {"os_distro": "debian", "os_type": "linux"}},
    }
    cloud = hosts("old", "new", "busy", new=new, busy=busy)
    assert nodes(nova("schedule", conf=conf, hosts=cloud, request=request)) == [best]


@pytest.mark.parametrize("release, best", [(27, "a"), (28, "b")])
def test_nova_28_keeps_to_the_zone_whatever_the_option_says(nova, release, best):
    conf = f"""[scheduler]
query_placement_for_availability_zone = false
[filter_scheduler]
enabled_filters = ComputeFilter
[berth]
nova_release = {release}
"""
    zones = [{"name": "east", "hosts": ["b"], "metadata": {"availability_zone": "east"}}]
    document = {"hosts": hosts("a", "b", a={"vcpus_total": 64}), "aggregates": zones}
    request = {"flavor": SMALL, "availability_zone": "east"}
    assert nodes(nova("schedule", conf=conf, request=request, **document)) == [best]


@pytest.mark.parametrize(
    "release, name, specs",
    [
        (29, "ComputeCapabilitiesFilter", {"hw:maxphysaddr_bits": 46}),
        (29, "ImagePropertiesFilter", {}),
        (30, "AggregateMultiTenancyIsolation", {}),
        (30, "NUMATopologyFilter", {"hw:cpu_policy": "dedicated"}),
    ],
)
def test_a_filter_refuses_from_the_release_that_changed_it(nova, release, name, specs):
    pages = [{"size_kb": 4, "total": 262144, "reserved": 200000}]
    host = {
        "cpu_info": {"maxphysaddr": {"bits": 40}},
        "supported_instances": [["x86_64", "kvm", "hvm"]],
        "numa_topology": {"cells": [{"id": 0, "pcpuset": "0", "memory": 1024, "mempages": pages}]},
    }
    document = {
        "hosts": hosts("a", a=host),
        "aggregates": [{"name": "theirs", "hosts": ["a"], "metadata": {"filter_tenant_id2": "x"}}],
        "request": {
            "flavor": SMALL | {"memory_mb": 512, "extra_specs": specs},
            "image": {"properties": {"hw_maxphysaddr_bits": 46, "hw_vm_mode": "hvm"}},
        },
    }
    verdicts = [
        nova("explain", config={"nova_release": one}, **document).json["filters"][name]
        for one in (release - 1, release)
    ]
    assert verdicts == [[True], [False]]


@pytest.mark.parametrize(
    "release, specs, trait",
    [
        (29, {"hw:virtio_packed_ring": "true"}, "COMPUTE_NET_VIRTIO_PACKED"),
        (29, {"hw:maxphysaddr_mode": "emulate"}, "COMPUTE_ADDRESS_SPACE_EMULATED"),
        (30, {"hw:tpm_version": "2.0"}, "COMPUTE_SECURITY_TPM_TIS"),
        (32, {"hw:sound_model": "virtio"}, "COMPUTE_SOUND_MODEL_VIRTIO"),
        (32, {"hw:mem_encryption": "true"}, "HW_CPU_X86_AMD_SEV"),
        (33, {"hw:tpm_version": "2.0"}, "COMPUTE_SECURITY_TPM_SECRET_SECURITY_USER"),
        (34, {}, "OWNER_NOVA"),
    ],
)
def test_a_later_release_asks_for_its_traits(nova, release, specs, trait):
    image = {"properties": {"hw_firmware_type": "uefi"}}
    document = {"hosts": hosts("a"), "request": {"flavor": SMALL | {"extra_specs": specs}}}
    document["request"]["image"] = image
    before, after = (
        nova("explain", config={"nova_release": one}, **document).json["placement_query"]
        for one in (release - 1, release)
    )
    assert trait in after and trait not in before


@pytest.mark.parametrize(
    "config, chosen",
    [
        ({}, "a"),
        ({"host_subset_size": 3}, "abc"),
        ({"host_subset_size": 99}, "abcd"),
        ({"shuffle_best_same_weighed_hosts": True}, "ab"),
        ({"shuffle_best_same_weighed_hosts": True, "host_subset_size": 3}, "abc"),
    ],
)
def test_chance_chooses_among_the_best(nova, config, chosen):
    """No weight changes as servers are placed, so each is a new draw."""
    failures = {"c": {"failed_builds": 1}, "d": {"failed_builds": 2}}
    cloud = [host | {"vcpus_total": 100} for host in hosts(*"abcd", **failures)]
    config = config | {"weighers": ["BuildFailureWeigher"]}
    result = nova("schedule", "--count=100", config=config, hosts=cloud, request={"flavor": SMALL})
    assert set(nodes(result)) == set(chosen)


def offered(result):
    return sorted(row["hypervisor_hostname"] for row in result.json["ranking"] if row["offered"])


def test_a_project_is_kept_to_its_aggregates(nova):
    def explain(project, more=""):
        conf = "[scheduler]\nlimit_tenants_to_placement_aggregate = true\n" + more
        aggregates = [{"name": "ours", "hosts": ["b"], "metadata": {"filter_tenant_id7": "us"}}]
        request = {"flavor": SMALL, "project_id": project}
        return nova(
            "explain", conf=conf, hosts=hosts(*"ab"), aggregates=aggregates, request=request
        )

    assert offered(explain("us")) == ["b"] and offered(explain("them")) == ["a", "b"]
    refused = explain("them", "placement_aggregate_required_for_tenants = true")
    assert refused.code == 1 and "no aggregate has filter_tenant_id=them" in refused.err


def test_an_isolated_aggregate_takes_only_servers_with_all_its_traits(nova):
    def explain(*traits):
        keys = {"trait:CUSTOM_A": "required", "trait:CUSTOM_B": "required"}
        both = {"traits": ["CUSTOM_A", "CUSTOM_B"]}
        return nova(
            "explain",
            conf="[scheduler]\nenable_isolated_aggregate_filtering = true",
            hosts=hosts(*"ab", a=both, b=both),
            aggregates=[{"name": "licensed", "hosts": ["b"], "metadata": keys}],
            request={"flavor": SMALL | {"extra_specs": dict.fromkeys(traits, "required")}},
        )

    assert offered(explain()) == offered(explain("trait:CUSTOM_A")) == ["a"]
    assert offered(explain("trait:CUSTOM_A", "trait:CUSTOM_B")) == ["a", "b"]


@pytest.mark.parametrize("spec", ["resources:PCPU", "resources1:PCPU"])
def test_pinning_without_its_filter_is_said_to_be_unevaluated(nova, spec):
    request = {"flavor": SMALL | {"extra_specs": {spec: "1"}}}
    result = nova("schedule", hosts=hosts("a"), request=request)
    assert f"{spec}=1 is not evaluated" in result.err


def test_devices_that_placement_tracks_are_said_to_be_unevaluated(nova):
    result = nova("schedule", *NFV, conf="[filter_scheduler]\npci_in_placement = true")
    assert "pci_in_placement is not evaluated" in result.err


@pytest.mark.parametrize(
    "specs, told",
    [
        ({"pci_passthrough:alias": "gpu:1"}, "an alias of [pci] in nova.conf, which has nic"),
        ({"hw:cpu_policy": "pinned"}, "hw:cpu_policy=pinned: expected one of shared, dedicated"),
        ({"hw:mem_page_size": "2M"}, "hw:mem_page_size=2M: expected small, large, any, or a size"),
        ({"hw:numa_nodes": 3}, "do not divide among 3 cells"),
        ({"hw:cpu_policy": "mixed", "hw:cpu_dedicated_mask": "0-999999999"}, "CPUs below 8192"),
    ],
)
def test_a_flavor_that_nova_would_refuse_is_named(nova, specs, told):
    flavor = {"name": "router", "vcpus": 4, "memory_mb": 4096, "extra_specs": specs}
    result = nova("explain", *NFV, flavors=[flavor])
    assert result.code == 2 and told in result.err


def test_a_refusal_names_the_isolated_aggregate_and_the_disabled_service(nova):
    keys = {"trait:CUSTOM_A": "required"}
    isolated = nova(
        "explain",
        conf="[scheduler]\nenable_isolated_aggregate_filtering = true",
        hosts=hosts("a"),
        aggregates=[{"name": "licensed", "hosts": ["a"], "metadata": keys}],
        request={"flavor": SMALL},
    )
    assert "must be outside the isolated aggregates licensed." in isolated.json["message"]
    disabled = nova(
        "schedule",
        hosts=hosts("a", "b", a={"service": {"disabled": True}}),
        request={"flavor": SMALL, "destination": {"host": "a"}},
    )
    assert "Its service is disabled." in json.dumps(disabled.json)


def test_the_nearest_miss_is_the_node_that_got_furthest(nova):
    group = {"policy": "anti-affinity", "members": ["x"]}
    cloud = hosts("a", "b", a={"vcpus_used": 10_000}, b={"instances": ["x"]})
    for command in ("explain", "schedule"):
        answer = nova(command, hosts=cloud, request={"flavor": SMALL, "server_group": group})
        assert answer.code == 1
        assert "The nearest miss is b, which fails ServerGroupAnti" in json.dumps(answer.json)
