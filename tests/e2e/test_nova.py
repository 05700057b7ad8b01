"""`berth nova` from files: Nova's recorded decisions, forced hosts, and the forms of input."""

import json
import subprocess
import sys

import pytest
from conftest import BERTH, ROOT

CLOUD = ["-f", "examples/openstack/cloud.yaml"]
PORTAL = [*CLOUD, "-f", "examples/openstack/request.yaml"]
HOLDER = "6f1c0f0e-6a5e-4b53-9a53-1d2f3c4b5a69"


@pytest.mark.parametrize(
    "name, count", [("decisions", 2000), ("hardware_1", 2303), ("hardware_2", 2325)]
)
def test_it_decides_as_nova_did(name, count):
    folder = ROOT / "tests/conformance/openstack"
    check = [sys.executable, folder / "check_nova.py", BERTH, folder / f"nova_{name}.jsonl.xz"]
    done = subprocess.run(check, capture_output=True, text=True)
    assert done.stdout.strip() == f"{count} passed, 0 failed"


@pytest.fixture
def schedule(berth):
    def run(*flags, **document):
        flags = [*flags, *["-f", "-"] * bool(document)]
        result = berth("nova", "schedule", *flags, "-o", "json", stdin=json.dumps(document))
        servers = result.json["servers"]
        assert result.code == (0 if servers[0]["node"] else 1)
        return servers

    return run


@pytest.mark.parametrize(
    "zone", ["metal:ironic-0:node-2", "metal::node-2", ":IRONIC-0:node-2", "::node-2"]
)
def test_a_forced_node_is_given_and_what_it_skips_is_told(schedule, zone):
    (server,) = schedule(*PORTAL, "--availability-zone", zone)
    assert (server["host"], server["node"]) == ("ironic-0", "node-2")
    assert server["skipped"] == ["ComputeCapabilitiesFilter", "ImagePropertiesFilter"]
    for told in ("'bios'", "aarch64", "destination", "$hypervisor_hostname"):
        assert told in server["message"]

    (refused,) = schedule(*PORTAL, "--availability-zone", zone, "--strict")
    assert refused["node"] is None and refused["skipped"] == server["skipped"]


def test_a_wrong_zone_is_told_even_without_its_filter(schedule):
    flags, config = [*PORTAL, "--availability-zone=east::node-3"], {"enabled_filters": []}
    (server,) = schedule(*flags, config=config)
    assert server["node"] == "node-3" and server["wrongZone"] and "zone metal" in server["message"]
    assert schedule(*flags, "--strict", config=config)[0]["node"] is None


def test_forcing_never_skips_capacity(schedule):
    (server,) = schedule(*PORTAL, "--availability-zone=metal:ironic-0:node-1")
    assert server["node"] is None and server["heldBy"] == [HOLDER] and HOLDER in server["message"]
    both = schedule(*PORTAL, "--availability-zone=:ironic-0", "--count=2")
    assert {server["node"] for server in both} == {"node-2", "node-3"}
    assert schedule(*PORTAL, "--availability-zone=:ironic-0", "--count=3")[0]["node"] is None


def test_forcing_takes_a_host_that_is_down_but_not_one_that_is_disabled(schedule):
    flags = [*CLOUD, "--flavor=small", "--availability-zone=:compute-1"]
    (down,) = schedule(*flags, services=[{"host": "compute-1", "forced_down": True}])
    assert down["skipped"] == ["ComputeFilter"] and down["host"] == "compute-1"
    (disabled,) = schedule(*flags, services=[{"host": "compute-1", "disabled": True}])
    assert disabled["node"] is None and "disabled" in disabled["message"]


@pytest.mark.parametrize("node, expected", [("node-2", None), ("node-3", "node-3")])
def test_the_safe_ways_to_ask_run_the_filters(schedule, node, expected):
    for way in (
        {"destination": {"host": "ironic-0", "hypervisor_hostname": node}},
        {"hints": {"query": json.dumps(["=", "$hypervisor_hostname", node])}},
    ):
        assert schedule(*CLOUD, request={"flavor": "gold", **way})[0]["node"] == expected


def test_a_count_respects_the_server_group_or_places_nothing(schedule):
    def hosts(count, policy):
        request = {"flavor": "small", "server_group": {"policy": policy}}
        return [server["host"] for server in schedule(*CLOUD, f"--count={count}", request=request)]

    assert sorted(hosts(2, "anti-affinity")) == ["compute-1", "compute-2"]
    assert hosts(3, "anti-affinity") == [None] * 3
    assert len(set(hosts(5, "affinity")) - {None}) == 1


def test_alternates_are_the_next_best(schedule):
    (server,) = schedule(*CLOUD, "--flavor=small")
    assert server["host"] == "compute-1"
    assert server["alternates"] == [{"host": "compute-2", "node": "compute-2.example.org"}]


def test_numbered_groups_reach_child_providers(schedule):
    gpus = [{"inventories": {"VGPU": {"total": 1}}}] * 3
    host = {"host": "gpu", "vcpus_total": 8, "total_usable_ram_mb": 8192, "children": gpus}
    specs = {"resources1:VGPU": 1, "resources2:VGPU": 1}
    document = {"hosts": [host], "request": {"flavor": {"vcpus": 1, "extra_specs": specs}}}
    assert len(schedule(**document)[0]["allocations"]) == 3
    assert "no room left" in schedule("--count=2", **document)[0]["message"]


def test_many_like_devices_do_not_stop_the_choice(schedule):
    gpus = [{"inventories": {"VGPU": {"total": 1}}}] * 16
    hosts = [{"host": name, "vcpus_total": 8, "children": gpus} for name in "ab"]
    specs = {f"resources{n}:VGPU": 1 for n in range(1, 13)} | {"group_policy": "isolate"}
    request = {"flavor": {"vcpus": 1, "extra_specs": specs}}
    assert {one["host"] for one in schedule("--count=2", hosts=hosts, request=request)} == {
        "a",
        "b",
    }
    assert "no more than" in schedule("--count=3", hosts=hosts, request=request)[0]["message"]


def test_a_limit_hides_nothing_from_a_particular_request_and_is_told_otherwise(schedule):
    config = {"max_placement_results": 1}
    hint = {"query": ["=", "$hypervisor_hostname", "node-3"]}
    (server,) = schedule(*CLOUD, config=config, request={"flavor": "gold", "hints": hint})
    assert server["node"] == "node-3"
    (server, _) = schedule(*CLOUD, "--flavor=gold", "--count=2", config=config)
    assert "no more than 1 candidate." in server["message"]


@pytest.mark.parametrize(
    "specs, hints, told",
    [
        ({"resources1:VCPU": 1, "resources2:VCPU": 1}, {}, "no group_policy"),
        ({}, {"different_host": ["gone"]}, "no host is known to hold gone"),
        ({"resources:VGPU": 1}, {}, "gives no host any VGPU"),
        ({"trait:CUSTOM_FAST": "required"}, {}, "gives no host any CUSTOM_FAST"),
        ({"accel:device_profile": "fpga"}, {}, "accel:device_profile=fpga is not evaluated"),
        ({"hw:numa_nodes": 1}, {}, "needs NUMATopologyFilter, which is not enabled"),
        ({}, {"build_near_host_ip": "192.0.2.1"}, "SimpleCIDRAffinityFilter is not enabled"),
        (
            {"aggregate_instance_extra_specs:ssd": "true"},
            {},
            "no enabled filter reads the flavor's aggregate_instance_extra_specs:ssd=true",
        ),
    ],
)
def test_what_the_input_leaves_in_doubt_is_told(berth, specs, hints, told):
    request = {"flavor": {"vcpus": 1, "extra_specs": specs}, "hints": hints}
    result = berth("nova", "schedule", *CLOUD, "-f", "-", stdin=json.dumps({"request": request}))
    assert told in " ".join((result.err + result.out).split())


def test_a_misspelt_key_is_told(berth):
    flags = ["nova", "schedule", *CLOUD, "--flavor=small"]
    assert berth(*flags).err == ""
    document = """
      hosts: [{host: a, vcpus_total: 8, vcpus_use: 8}]
      aggregates: [{name: b, hosts: [a], metdata: {ssd: true}}]
      services: [{host: a, disable: true}]"""
    assert "not read: disable, metdata, vcpus_use" in berth(*flags, "-f", "-", stdin=document).err


@pytest.mark.parametrize(
    "keys, told",
    [
        ({"service": {"disabeld": True}}, "service.disabeld"),
        ({"inventories": {"VCPU": {"total": 8, "reserve": 8}}}, "inventories.VCPU.reserve"),
        ({"usages": {"vcpu": 8}}, "usages.vcpu"),
        ({"children": [{"traits": ["custom_slow"]}]}, "traits.custom_slow"),
    ],
)
def test_a_misspelling_deep_in_a_host_is_told(berth, keys, told):
    document = json.dumps({"hosts": [{"host": "a", **keys}]})
    result = berth("nova", "schedule", *CLOUD, "-f", "-", "--flavor=small", stdin=document)
    assert result.err.endswith(f"not read: {told}\n")


@pytest.mark.parametrize(
    "status, state, host",
    [("enabled", "up", "a"), ("disabled", "up", None), ("enabled", "down", None)],
)
def test_a_hypervisor_as_the_api_gives_it_must_be_enabled_and_up(schedule, status, state, host):
    service = {"id": 2, "host": "a", "disabled_reason": None}
    hypervisor = {"id": 1, "hypervisor_hostname": "n", "vcpus": 8, "service": service}
    hosts = [hypervisor | {"status": status, "state": state}]
    assert schedule(hosts=hosts, request={"flavor": {"vcpus": 1}})[0]["host"] == host


def test_an_image_as_glance_gives_it_has_its_properties_read(schedule):
    image = {"id": "1", "tags": [], "hw_numa_nodes": None, "hw_architecture": "aarch64"}
    request = {"flavor": {"extra_specs": {"resources:CUSTOM_BAREMETAL_GOLD": 1}}, "image": image}
    (server,) = schedule(*CLOUD, request=request)
    assert (server["node"], server["alternates"]) == ("node-2", [])


def test_explain_says_when_the_best_node_has_no_room(berth):
    def message(*flags):
        return berth("nova", "explain", *CLOUD, "--flavor=gold", "-ojson", *flags).json["message"]

    assert HOLDER in message("--availability-zone=::node-1")
    assert message("--availability-zone=::node-1").startswith("No valid host")
    assert "The best that it offers is node-2" in message("--availability-zone=:ironic-0")


def test_no_valid_host_names_the_step_and_the_nearest_miss(berth):
    request = {"flavor": "gold", "image": {"properties": {"architecture": "ppc64le"}}}
    result = berth("nova", "explain", *CLOUD, "-f", "-", stdin=json.dumps({"request": request}))
    text = " ".join(result.out.split())
    assert result.code == 1 and "The last 2 nodes fell to ImagePropertiesFilter" in text
    assert "nearest miss is node-1" in text and "capabilities:boot_mode is 'bios'" in text


def test_what_the_openstack_client_prints_is_input(schedule, tmp_path):
    def hypervisor(name, used):
        sizes = {"vCPUs Used": 0, "vCPUs": 8, "Memory MB Used": used, "Memory MB": 8192}
        return {"ID": name, "Hypervisor Hostname": f"{name}.example.org", "State": "up", **sizes}

    def service(name, state, binary="nova-compute"):
        return {"Binary": binary, "Host": name, "Zone": "east", "Status": "enabled", "State": state}

    flavor = {"ID": "7", "Name": "fast", "RAM": 1024, "Disk": 0, "VCPUs": 1, "Is Public": True}
    printed = {
        "hypervisors": [hypervisor("a", 0), hypervisor("b", 0), hypervisor("c", 4096)],
        "services": [service("a", "down"), service("a", "up", "nova-scheduler")]
        + [service(name, "up") for name in "bc"],
        "aggregate": {"id": 1, "name": "ssd", "hosts": ["a", "c"], "properties": {"ssd": "true"}},
        "flavors": [flavor | {"Swap": "", "Properties": "hw:a='x, y', ssd='true'"}],
    }
    for name, content in printed.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(content, indent=2))
    conf = tmp_path.parent / "nova.conf"
    conf.write_text(
        "[filter_scheduler]\nenabled_filters = ComputeFilter,AggregateInstanceExtraSpecsFilter\n"
    )
    flags = ["-f", tmp_path, "--flavor=fast", "--config-file", conf]
    (server,) = schedule(*flags, "--availability-zone=east")
    assert (server["host"], server["node"], server["alternates"]) == ("c", "c.example.org", [])
    assert schedule(*flags, "--availability-zone=west")[0]["node"] is None


@pytest.mark.parametrize(
    "document, complaint",
    [
        ({"config": {"enabled_filters": ["BlazarFilter"]}}, "no filter 'BlazarFilter'"),
        ({"config": {"weighers": ["OurWeigher"]}}, "no weigher 'OurWeigher'"),
        ({"config": {"nova_release": "2024.1"}}, "Nova's own versions, from 26"),
        ({"config": {"pci_alias": [{"name": "a", "vendor": "1"}]}}, "vendor: unknown key"),
        ({"config": {"metrics_weight_setting": "cpu.percent"}}, "expected NAME=FACTOR"),
        ({"config": {"metrics_weight_setting": "cpu.percent=1"}}, "does not report cpu.percent"),
        ({"request": {"hints": {"build_near_host_ip": "rack 7"}}}, "hints.build_near_host_ip"),
        ({"hosts": [{"host": "a", "numa_topology": {"cell": []}}]}, "numa_topology.cell: unknown"),
        ({"hosts": [{"host": "a", "pci_stats": "[{"}]}, "hosts[0].pci_stats"),
        ({"flavors": [{"id": "1", "name": "a", "links": []}]}, "from version 2.61"),
        ({"config": {"ram_weight": 2}}, "config.ram_weight"),
        ({"request": {"hints": {"query": '["~", 1]'}}}, "hints.query: malformed JsonFilter query"),
        ({"request": {"hints": {"query": '["=", '}}}, "malformed JsonFilter query"),
        ({"request": {"hints": {"query": '["<", "$host", 1]'}}}, "whether 'compute-1' < 1"),
        ({"request": {"availability_zone": "a:b:c:d"}}, "ZONE:HOST:NODE"),
        ({"request": {"destinaton": {}}}, "request.destinaton: unknown key"),
        ({"hosts": [{"host": "a", "vcpus_total": "8 cores"}]}, "hosts[0].vcpus_total"),
        ({"hosts": [{"host": "a", "cpu_allocation_ratio": 1e308}]}, "a: cpu_allocation_ratio"),
        ({"config": {"ram_allocation_ratio": -1}}, "ram_allocation_ratio: expected 0 to"),
        ({"aggregates": [{"name": "a", "metadata": {}}]}, "does not list its hosts"),
    ],
)
def test_bad_input_is_named(berth, document, complaint):
    result = berth(
        "nova", "schedule", *CLOUD, "-f", "-", "--flavor=small", stdin=json.dumps(document)
    )
    assert result.code == 2 and complaint in result.err


def test_a_host_without_a_ratio_has_the_initial_one(schedule, tmp_path):
    def fits(used, conf="", vcpus=2):
        (tmp_path / "nova.conf").write_text(f"[DEFAULT]\n{conf}\n")
        hosts = [{"host": "a", "vcpus_total": 8, "vcpus_used": used}]
        flags = ["--config-file", tmp_path / "nova.conf"]
        return bool(schedule(*flags, hosts=hosts, request={"flavor": {"vcpus": vcpus}})[0]["node"])

    initial = "initial_cpu_allocation_ratio = 8.0"
    assert fits(30) and not fits(31)
    assert fits(62, initial) and not fits(63, initial) and not fits(0, initial, vcpus=16)
    assert not fits(7, f"cpu_allocation_ratio = 1\n{initial}")


@pytest.mark.parametrize("form", ["client", "api"])
def test_a_list_of_hypervisors_gives_a_host_and_says_that_disk_went_unchecked(berth, form):
    printed = [
        [{"ID": "1", "Hypervisor Hostname": "c1", "State": "up", "vCPUs": 8, "Memory MB": 4096}],
        [{"ID": "2", "Name": "small", "RAM": 2048, "Disk": 20, "VCPUs": 1, "Properties": {}}],
    ]
    hypervisor = {"id": "1", "hypervisor_hostname": "c1", "vcpus": 8, "memory_mb": 4096}
    flavor = {"id": "2", "name": "small", "ram": 2048, "disk": 20, "vcpus": 1, "swap": ""}
    answered = [
        {"hypervisors": [hypervisor], "hypervisors_links": []},
        {"flavor": flavor | {"links": [], "extra_specs": {}}},
    ]
    text = "\n".join(map(json.dumps, printed if form == "client" else answered))
    flags = ["nova", "schedule", "-f", "-", "--flavor=small", "-o", "json"]
    result = berth(*flags, stdin=text)
    assert result.json["servers"][0]["node"] == "c1" and "disk went unchecked on c1" in result.err

    shown = berth(*flags, stdin=text + json.dumps({"hypervisor": hypervisor | {"local_gb": 10}}))
    assert shown.code == 1 and "unchecked" not in shown.err


def test_explain_leads_with_no_valid_host_and_shows_the_class_that_the_nodes_have(berth):
    flavor = {"extra_specs": {"resources:CUSTOM_BAREMETALGOLD": 1}}
    document = json.dumps({"request": {"flavor": flavor}})
    result = berth("nova", "explain", *CLOUD, "-f", "-", stdin=document)
    assert result.code == 1 and result.out.startswith("No valid host")
    assert "The nodes do have CUSTOM_BAREMETAL_GOLD." in " ".join(result.out.split())


@pytest.mark.parametrize(
    "unit, told",
    [
        ({"max_unit": 1000}, "1500 DISK_GB is above its max_unit of 1000."),
        ({"min_unit": 2000}, "1500 DISK_GB is below its min_unit of 2000."),
        ({"step_size": 7}, "1500 DISK_GB is no multiple of its step_size of 7."),
    ],
)
def test_an_amount_that_an_inventory_does_not_allow_is_told(schedule, unit, told):
    hosts = [{"host": "a", "inventories": {"DISK_GB": {"total": 20000, **unit}}}]
    flavor = {"root_gb": 1500, "extra_specs": {"resources:VCPU": 0}}
    assert told in schedule(hosts=hosts, request={"flavor": flavor})[0]["message"]


@pytest.mark.parametrize("word", ["010", "1.10", "no", "2.0", "1e3"])
def test_an_unquoted_name_or_spec_is_read_as_written(berth, word):
    document = f"""
      config: {{enabled_filters: [ComputeFilter, AggregateInstanceExtraSpecsFilter]}}
      hosts:
      - {{host: {word}, vcpus_total: 8, cpu_allocation_ratio: 1.50, service: {{disabled: no}}}}
      - {{host: other, vcpus_total: 64}}
      aggregates: [{{name: {word}, hosts: [{word}], metadata: {{tier: '{word}'}}}}]
      flavors: [{{name: {word}, vcpus: 1, extra_specs: {{tier: {word}}}}}]"""
    result = berth("nova", "schedule", "-f", "-", f"--flavor={word}", "-ojson", stdin=document)
    assert result.json["servers"][0]["host"] == word


def test_the_example_shows_what_the_program_prints(berth):
    blocks = (ROOT / "examples/openstack/README.md").read_text().split("```console\n$ berth ")[1:]
    for block in blocks:
        command, _, shown = block.partition("```")[0].replace("\\\n", "").partition("\n")
        assert berth(*command.split()).out == shown
    assert blocks


@pytest.mark.parametrize(
    "text, cause",
    [
        ("```yaml\nflavor: small\n```\n", "Markdown code fence"),
        ('// the request\n{"flavor": "small"}\n', "// comment"),
        ("flavor:\u00a0small\n", "no-break space"),
    ],
)
def test_a_badly_copied_file_gets_the_message_that_a_manifest_would(berth, text, cause):
    for command in (["nova", "schedule", *CLOUD], ["schedule", "-f", "examples/demo"]):
        result = berth(*command, "-f", "-", stdin=text)
        assert result.code == 2 and cause in result.err
