"""`berth nova serve` as the scheduler of a real Nova, with berth as its Placement too.

Nova is slow to start, so all of these share one cloud, and leave it as they found it.
"""

import contextlib
import json
import os
import random
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import amqp
import oslo_messaging
import pytest
from conftest import BERTH, run_berth
from nova_cloud import (
    ARM_IMAGE,
    BERTH_PLACEMENT,
    CELL1,
    ROUTED_NETWORK,
    ROUTED_PORT,
    SEGMENT,
    WINDOWS_IMAGE,
    NovaCloud,
)
from nova_scheduler import TOKEN, BerthScheduler, Caller, flavor_object, nova_object, write_options
from oslo_messaging import RemoteError
from placement_calls import Api, new_uuid
from placement_gate import PlacementGate
from reference_placement import LOOPBACK, free_port
from servers import Keystone, Sqlite, make_certificate

HOST, NODE = "OS-EXT-SRV-ATTR:host", "OS-EXT-SRV-ATTR:hypervisor_hostname"
SMALL = {"VCPU": 1, "MEMORY_MB": 1024, "DISK_GB": 10}
LARGE = {"VCPU": 4, "MEMORY_MB": 4096, "DISK_GB": 10}


class Cloud(NovaCloud):
    """Adds the steps that many tests take."""

    def placement(self, method, path, body=None):
        with contextlib.closing(Api(self.placement_url)) as api:
            return api.expect(method, path, body)

    def providers(self):
        listed = self.placement("GET", "/resource_providers")["resource_providers"]
        return {provider["name"]: provider["uuid"] for provider in listed}

    def books(self):
        """What each consumer holds on each node."""
        books = {}
        for name, provider in self.providers().items():
            listed = self.placement("GET", f"/resource_providers/{provider}/allocations")
            for consumer, held in listed["allocations"].items():
                books.setdefault(consumer, {})[name] = held["resources"]
        return books

    def build(self, flavor="small", hints=None, **fields):
        return self.settled(self.create_server(flavor, hints, **fields))

    def act(self, server, action, arguments=None):
        self.call("POST", f"/servers/{server['id']}/action", {action: arguments})
        return self.settled(server["id"])

    def set_service(self, host, **state):
        (service,) = self.call("GET", f"/os-services?host={host}")["services"]
        self.call("PUT", f"/os-services/{service['id']}", state)

    def new_group(self, policy):
        body = {"server_group": {"name": "group", "policy": policy}}
        return {"group": self.call("POST", "/os-server-groups", body)["server_group"]["id"]}

    def new_aggregate(self, host, **metadata):
        made = self.call("POST", "/os-aggregates", {"aggregate": {"name": new_uuid()}})["aggregate"]
        path = f"/os-aggregates/{made['id']}/action"
        self.call("POST", path, {"set_metadata": {"metadata": metadata}})
        self.call("POST", path, {"add_host": {"host": host}})
        return made["uuid"]

    def await_idle(self, *hosts):
        busy = "SELECT host FROM compute_nodes WHERE vcpus_used > 0 AND host IN %s"
        self.wait(lambda: not self.sql("cell1", busy, hosts), f"{hosts} to be idle")

    def clear(self):
        self.sql("cell1", "UPDATE services SET forced_down = 0")
        for server in self.call("GET", "/servers")["servers"]:
            self.call("DELETE", f"/servers/{server['id']}")
        self.wait(lambda: not self.call("GET", "/servers")["servers"], "no servers")
        self.await_idle(*self.hosts)
        for consumer in self.books():
            with contextlib.suppress(RuntimeError):  # Nova may be quicker.
                self.placement("DELETE", f"/allocations/{consumer}")
        for aggregate in self.call("GET", "/os-aggregates")["aggregates"]:
            path = f"/os-aggregates/{aggregate['id']}"
            for host in aggregate["hosts"]:
                self.call("POST", f"{path}/action", {"remove_host": {"host": host}})
            self.call("DELETE", path)


@pytest.fixture(scope="module")
def shared_cloud():
    options = {
        # With the late check, nova-compute would mend a race that the scheduler has lost.
        "workarounds.disable_group_policy_check_upcall": "true",
        # A busy machine must not make a host seem down.
        "DEFAULT.service_down_time": "900",
        # So that a host soon stops counting a server that has left it, and weights are certain.
        "DEFAULT.update_resources_interval": "5",
        "DEFAULT.periodic_fuzzy_delay": "0",
        "filter_scheduler.io_ops_weight_multiplier": "0",
    }
    with Cloud(placement=[BERTH, *BERTH_PLACEMENT], scheduler=[], options=options) as started:
        yield started


@pytest.fixture
def cloud(shared_cloud):
    yield shared_cloud
    shared_cloud.clear()


@pytest.fixture
def serve(cloud):
    """Starts a replica, with flags and options."""
    with contextlib.ExitStack() as stack:
        yield lambda *flags, **more: stack.enter_context(
            BerthScheduler(BERTH, cloud, *flags, **more)
        )


@pytest.fixture
def gate(cloud, serve):
    """It depends on `serve` so that it lets its held answers go before the replicas stop."""
    with PlacementGate(cloud.placement_url) as opened:
        opened.options = {"placement.endpoint_override": opened.url}
        yield opened


@pytest.fixture
def caller(cloud):
    with contextlib.closing(Caller(cloud.transport_url)) as made:
        yield made


def nodes(selections):
    return [one["nodename"] for one in selections]


def refusal(caller, **fields):
    with pytest.raises(RemoteError) as raised:
        caller.select(**fields)
    assert raised.value.exc_type == "NoValidHost"
    return raised.value


@pytest.mark.parametrize("scheduler", ["real", "berth"])
def test_each_operation_ends_as_with_the_real_scheduler(cloud, serve, scheduler, request):
    if scheduler == "real":
        cloud.start_real_scheduler()
        request.addfinalizer(lambda: cloud.kill("scheduler"))
    else:
        serve()

    def expect(server, status, held):
        assert (server["status"], server[HOST]) == (status, list(held)[-1] if held else None)
        cloud.wait(lambda: cloud.books().get(server["id"], {}) == held, f"allocations of {held}")

    first = cloud.build("large", host="compute1")
    expect(first, "ACTIVE", {"compute1": LARGE})
    server = cloud.build()
    expect(server, "ACTIVE", {"compute2": SMALL})

    expect(
        cloud.act(server, "resize", {"flavorRef": "large"}), "VERIFY_RESIZE", {"compute1": LARGE}
    )
    confirm(cloud, server)
    expect(cloud.act(server, "migrate"), "VERIFY_RESIZE", {"compute2": LARGE})
    confirm(cloud, server)
    live = cloud.act(server, "os-migrateLive", {"host": None, "block_migration": "auto"})
    expect(live, "ACTIVE", {"compute1": LARGE})

    expect(cloud.act(server, "rebuild", {"imageRef": new_uuid()}), "ACTIVE", {"compute1": LARGE})
    refused = cloud.act(first, "rebuild", {"imageRef": ARM_IMAGE})
    expect(refused, "ERROR", {"compute1": LARGE})
    assert refused["fault"]["message"].startswith("No valid host was found.")

    cloud.act(server, "shelve")
    cloud.wait(lambda: not cloud.settled(server["id"])[HOST], "offloading")
    expect(cloud.settled(server["id"]), "SHELVED_OFFLOADED", {})
    cloud.await_idle("compute2")
    expect(cloud.act(server, "unshelve"), "ACTIVE", {"compute2": LARGE})

    cloud.set_service("compute2", forced_down=True)
    cloud.act(server, "evacuate", {})
    cloud.wait(lambda: cloud.settled(server["id"])[HOST] == "compute1", "the evacuation")
    expect(cloud.settled(server["id"]), "ACTIVE", {"compute2": LARGE, "compute1": LARGE})

    expect(cloud.build(availability_zone="nova:compute2"), "ACTIVE", {"compute2": SMALL})
    expect(cloud.build(host="compute2"), "ERROR", {})


def confirm(cloud, server):
    cloud.act(server, "confirmResize")
    cloud.wait(lambda: cloud.settled(server["id"])["status"] == "ACTIVE", "the confirmation")
    cloud.wait(lambda: len(cloud.books()) == 2, "the migration's allocation to go")


def test_of_six_racing_bare_metal_servers_three_are_built(cloud, serve, gate):
    for _ in range(2):
        serve("--workers=3", options=gate.options)
    gate.gather(6)
    servers = [cloud.settled(one) for one in [cloud.create_server("metal") for _ in range(6)]]
    built = {one["id"]: one[NODE] for one in servers if one["status"] == "ACTIVE"}
    assert sorted(built.values()) == cloud.metal_nodes
    assert {server: [*held] for server, held in cloud.books().items()} == {
        server: [node] for server, node in built.items()
    }


@pytest.mark.parametrize(
    ("policy", "races", "hosts"), [("anti-affinity", 20, 2), ("affinity", 3, 1)]
)
def test_a_group_keeps_its_policy_when_two_replicas_race(cloud, serve, gate, policy, races, hosts):
    # Left to themselves, two of an affinity group would choose alike.
    other = {"filter_scheduler.ram_weight_multiplier": -100} if policy == "affinity" else {}
    with BerthScheduler(BERTH, cloud):
        cloud.build("large", host="compute1")
    replicas = [serve("--workers=1", options=gate.options | own) for own in ({}, other)]
    pairs = []
    for race in range(1, races + 1):
        group = cloud.new_group(policy)
        gate.gather(2)
        pairs.append([cloud.create_server("small", group) for _ in range(2)])
        cloud.wait(
            lambda done=race: all(len(one.decisions()) == done for one in replicas), "a race"
        )
    for pair in pairs:
        servers = [cloud.settled(server) for server in pair]
        assert [server["status"] for server in servers] == ["ACTIVE"] * 2
        assert len({server[HOST] for server in servers}) == hosts
    assert sum(map(len, cloud.books().values())) == 2 * races + 1
    assert len(gate.claims) > 2 * races, "none had to withdraw"


def test_several_servers_are_placed_together_or_not_at_all(cloud, serve, caller):
    serve()
    eight = flavor_object(8, {"resources:DISK_GB": "600"})
    servers = [new_uuid() for _ in range(3)]
    assert "after Placement" in refusal(caller, servers=servers, flavor=eight).value
    assert cloud.books() == {}
    first, second = caller.select(servers[:2], flavor=eight)
    assert sorted(nodes(first + second)) == cloud.hosts and set(cloud.books()) == set(servers[:2])


def test_a_selection_is_what_the_conductor_needs(cloud, serve, caller):
    serve()
    cloud.new_aggregate("compute2", availability_zone="east")
    port = nova_object("RequestGroup", "1.3", requester_id="port", resources={"VCPU": 2})
    server = new_uuid()
    (selections,) = caller.select([server], requested_resources=[port])
    zones = {one["nodename"]: one["availability_zone"] for one in selections}
    assert zones == {"compute1": "nova", "compute2": "east"}
    for one in selections:
        provider = cloud.providers()[one["nodename"]]
        assert (one["compute_node_uuid"], one["cell_uuid"]) == (provider, CELL1)
        assert json.loads(one["allocation_request"]) == {
            "allocations": {provider: {"resources": SMALL | {"VCPU": 2}}},
            "mappings": {"": [provider], "port": [provider]},
        }
    assert [*cloud.books()[server]] == nodes(selections)[:1]


def test_no_valid_host_tells_the_owner_the_step_and_the_operator_the_rest(cloud, serve, tmp_path):
    berth = serve("--decision-log", tmp_path / "decisions")
    server = cloud.build(imageRef=ARM_IMAGE)
    fault = cloud.call("GET", f"/servers/{server['id']}", role="member")["server"]["fault"]
    assert fault["message"].endswith("No host is left after ImagePropertiesFilter.")
    assert "compute" not in json.dumps(fault)
    assert "The nearest miss is compute" in server["fault"]["details"]

    (entry,) = berth.decisions(f"instance={server['id']}")
    assert berth.decisions(f"request={entry['request_id']}") == [entry]
    assert berth.decisions(f"instance={new_uuid()}") == [] == berth.decisions("request=req-other")
    assert entry == json.loads((tmp_path / "decisions").read_text())
    assert (entry["outcome"], entry["last_step"]) == ("no_valid_host", "ImagePropertiesFilter")
    assert "wanted aarch64" in entry["refused"][0]["fails"]["ImagePropertiesFilter"]
    assert berth.metric('berth_nova_refusals_total{step="ImagePropertiesFilter"}') == 1
    assert berth.get("/debug/decisions", Host="rebound.example")[0] == 403

    explained = run_berth(
        "nova", "explain", "--config-file", cloud.config, "--server", server["id"]
    )
    assert explained.code == 1 and "fell to ImagePropertiesFilter" in " ".join(
        explained.out.split()
    )
    assert "has the state error, with the fault 'No valid host" in explained.err


def test_a_forced_host_is_built_and_counted_unless_strict(cloud, serve):
    cloud.set_service("compute2", forced_down=True)
    lenient = serve()
    assert cloud.build(availability_zone="nova:compute2")[HOST] == "compute2"
    assert lenient.decisions()[0]["servers"][0]["skipped"] == ["ComputeFilter"]
    assert lenient.metric('berth_nova_skipped_filters_total{filter="ComputeFilter"}') == 1
    assert lenient.stop() == 0
    serve("--strict")
    assert (
        "after ComputeFilter" in cloud.build(availability_zone="nova:compute2")["fault"]["message"]
    )
    assert cloud.build(availability_zone="nova:compute1")["status"] == "ACTIVE"


def test_what_cannot_be_evaluated_is_named_and_no_secret_is_logged(cloud, serve, caller):
    berth = serve()
    cell = nova_object("CellMapping", "1.1", uuid=CELL1, transport_url=f"rabbit://a:{TOKEN}@b/")
    moving = {"requested_destination": nova_object("Destination", "1.4", cell=cell)}
    assert "RequestSpec.warp_drive" in refusal(caller, warp_drive=True, **moving).value
    assert (
        "resources:VGPU" in refusal(caller, flavor=flavor_object(1, {"resources:VGPU": "x"})).value
    )
    unknown = flavor_object(1, {"trait:CUSTOM_NOBODY_HAS": "required"})
    assert "after Placement" in refusal(caller, flavor=unknown).value
    assert "after the forced host." in refusal(caller, force_hosts=["absent"]).value
    for version, method, name in [
        ("4.6", "select_destinations", "UnsupportedVersion"),
        ("4.5", "dance", "NoSuchMethod"),
    ]:
        with pytest.raises(RemoteError, match=name):
            caller.client.prepare(version=version).call({}, method)
    with amqp.Connection(f"{LOOPBACK}:{cloud.amqp_port}") as bus:
        for body in (TOKEN, json.dumps({"oslo.message": json.dumps({"method": {TOKEN: 1}})})):
            bus.channel().basic_publish(amqp.Message(body), "nova", "scheduler")
    cloud.wait(lambda: berth.log.count("dropped a message") == 2, "two warnings")
    assert cloud.books() == {}
    assert caller.select(warp_drive=None, **moving)
    assert TOKEN not in berth.log + berth.get("/debug/decisions")[1]


def test_a_hint_that_cannot_be_evaluated_tells_its_author_nothing_of_a_host(cloud, serve, caller):
    serve(options={"filter_scheduler.enabled_filters": "JsonFilter"})
    error = refusal(caller, scheduler_hints={"query": ['["<", "$host", 1]']})
    assert error.value.endswith("cannot evaluate the request in JsonFilter.")
    assert "whether 'compute" in error.traceback[0]


def test_the_images_of_a_hosts_servers_are_weighed(cloud, serve, caller):
    with BerthScheduler(BERTH, cloud):
        cloud.build(imageRef=WINDOWS_IMAGE, host="compute2")
    serve(options={"berth.nova_release": 31, "filter_scheduler.image_props_weight_multiplier": 9})
    for system, best in (("windows", "compute2"), ("linux", "compute1")):
        properties = nova_object("ImageMetaProps", "1.43", os_type=system)
        image = nova_object("ImageMeta", "1.8", properties=properties)
        assert nodes(caller.select(image=image)[0])[0] == best


def test_it_follows_aggregates_services_and_hosts(cloud, serve, caller):
    berth = serve("--workers=1", options={"scheduler.limit_tenants_to_placement_aggregate": True})

    def choice(**fields):
        return nodes(caller.select(**fields)[0])

    assert sorted(choice()) == cloud.hosts
    cloud.new_aggregate("compute2", availability_zone="east", filter_tenant_id="guests")
    cloud.wait(
        lambda: berth.metric('berth_nova_casts_total{method="update_aggregates"}') == 3, "casts"
    )
    assert choice(availability_zone="east") == choice(project_id="guests") == ["compute2"]
    assert choice(availability_zone="nova") == ["compute1"]

    for change in ("forced_down = 1", "disabled = 1"):
        cloud.sql("cell1", f"UPDATE services SET {change} WHERE host = 'compute1'")
        assert choice() == ["compute2"]
        cloud.sql("cell1", "UPDATE services SET forced_down = 0, disabled = 0")
    for busy, idle in (cloud.hosts, cloud.hosts[::-1]):
        cloud.build("large", host=busy)
        assert choice() == [idle, busy]
        cloud.clear()


def test_a_limit_on_candidates_hides_no_valid_host(cloud, serve, caller):
    serve(options={"scheduler.max_placement_results": 1})
    for ignored, left in (cloud.hosts, cloud.hosts[::-1]):
        assert nodes(caller.select(ignore_hosts=[ignored])[0]) == [left]


def test_a_routed_network_keeps_a_server_to_its_segment(cloud, serve, caller):
    serve(options={"scheduler.query_placement_for_routed_network_aggregates": True})

    def on(network, port=None):
        wanted = nova_object("NetworkRequest", "1.3", network_id=network, port_id=port)
        return {"requested_networks": nova_object("NetworkRequestList", "1.1", objects=[wanted])}

    assert len(caller.select(**on(new_uuid()))[0]) == 2
    assert "Aggregates not found for the network" in refusal(caller, **on(ROUTED_NETWORK)).value
    cloud.placement("POST", "/resource_providers", {"name": "segment", "uuid": SEGMENT})
    reach = {
        "aggregates": [cloud.new_aggregate("compute2", a="b")],
        "resource_provider_generation": 0,
    }
    cloud.placement("PUT", f"/resource_providers/{SEGMENT}/aggregates", reach)
    assert nodes(caller.select(**on(ROUTED_NETWORK))[0]) == ["compute2"]
    assert nodes(caller.select(**on(None, ROUTED_PORT))[0]) == ["compute2"]
    cloud.placement("DELETE", f"/resource_providers/{SEGMENT}")


@pytest.fixture
def second_cell(cloud):
    """With the one host `far`, and a template for its URL. Only the scheduler knows of it."""
    cell = new_uuid()
    with contextlib.closing(Api(cloud.placement_url)) as api:
        provider = api.add_provider("far", VCPU=64, MEMORY_MB=999_999, DISK_GB=9999)
    cloud.sql(None, "CREATE DATABASE cell2")
    for table in ("services", "compute_nodes"):
        cloud.sql(
            "cell2", f"CREATE TABLE {table} SELECT * FROM cell1.{table} WHERE host = 'compute1'"
        )
        cloud.sql("cell2", f"UPDATE {table} SET host = 'far', uuid = %s", provider)
    cloud.sql("cell2", "UPDATE compute_nodes SET hypervisor_hostname = 'far', free_ram_mb = 999999")
    url = "{scheme}://{username}@{hostname}:{port}/cell2"
    insert = "INSERT INTO cell_mappings (uuid, name, database_connection, disabled) "
    cloud.sql("nova_api", insert + "VALUES (%s, 'cell2', %s, 0)", cell, url)
    yield cell
    cloud.sql("nova_api", "DELETE FROM cell_mappings WHERE name = 'cell2'")
    cloud.sql(None, "DROP DATABASE cell2")
    cloud.clear()
    cloud.placement("DELETE", f"/resource_providers/{provider}")


def test_cells(cloud, serve, caller, second_cell):
    berth = serve("--workers=1")

    def choice(cell=None, **fields):
        mapping = nova_object("CellMapping", "1.1", uuid=cell)
        destination = cell and nova_object("Destination", "1.4", cell=mapping, **fields)
        return sorted(nodes(caller.select(requested_destination=destination)[0]))

    def change(setting):
        cloud.sql("nova_api", f"UPDATE cell_mappings SET {setting} WHERE name = 'cell2'")

    assert choice() == ["far"]  # Alternates are of the same cell.
    assert choice(CELL1) == choice(CELL1, allow_cross_cell_move=True) == cloud.hosts
    change("disabled = 1")
    assert (choice(), choice(second_cell)) == (cloud.hosts, ["far"])

    cloud.sql("cell2", "UPDATE services SET last_seen_up = '2020-01-01'")
    with pytest.raises(RemoteError, match="after ComputeFilter"):
        choice(second_cell)
    cloud.sql("cell2", "UPDATE services SET last_seen_up = UTC_TIMESTAMP()")

    change(f"disabled = 0, database_connection = 'mysql://a:{TOKEN}@{LOOPBACK}:{free_port()}/b'")
    assert choice() == cloud.hosts and berth.metric("berth_nova_cells_down") == 1
    assert "Cell cell2 is left out" in berth.log and TOKEN not in berth.log
    change(f"database_connection = '{cloud.database_url('cell2')}'")
    assert choice() == ["far"]

    cloud.sql("cell2", "UPDATE compute_nodes SET numa_topology = '{', updated_at = UTC_TIMESTAMP()")
    assert choice() == cloud.hosts and "is left out: numa_topology" in berth.log


def test_hosts_that_are_followed_are_as_if_read_afresh(cloud, serve, caller, second_cell):
    serve("--workers=1")
    rng = random.Random(1)
    changes = [
        ("compute_nodes", "free_ram_mb", [1, 999_999]),
        ("compute_nodes", "vcpus_used", [0, 100]),
        ("compute_nodes", "stats", ["{}", "{}", '{"failed_builds": "1"}']),
        ("services", "forced_down", [0, 0, 1]),
    ]
    fresh = ["nova", "schedule", "--config-file", cloud.config, "--flavor=small", "-ojson"]
    chosen = []
    for _ in range(25):
        table, column, values = rng.choice(changes)
        update = f"UPDATE {table} SET {column} = %s, updated_at = UTC_TIMESTAMP()"
        cloud.sql("cell2", update, rng.choice(values))
        chosen.append(nodes(caller.select()[0])[0])
        assert chosen[-1] == run_berth(*fresh).json["servers"][0]["node"]
    assert 3 < chosen.count("far") < 22


READ_LIMITS = """\
import json, sys
from nova import objects
objects.register_all()
limits = objects.SchedulerLimits.obj_from_primitive(json.load(sys.stdin)).numa_topology
print(limits.cpu_allocation_ratio, sorted(limits.network_metadata.physnets))
"""


def test_numa_cells_are_read_and_their_limits_reach_nova(cloud, serve, caller, second_cell):
    serve(options={"filter_scheduler.enabled_filters": "NUMATopologyFilter"})
    wired = nova_object("NetworkMetadata", "1.0", physnets=["blue"], tunneled=False)
    cell = {"id": 0, "cpuset": [0, 1], "pcpuset": [], "memory": 2048, "network_metadata": wired}
    topology = nova_object("NUMATopology", "1.2", cells=[nova_object("NUMACell", "1.5", **cell)])
    update = "UPDATE compute_nodes SET numa_topology = %s, cpu_allocation_ratio = 2.5, "
    cloud.sql("cell2", update + "updated_at = UTC_TIMESTAMP()", json.dumps(topology))

    def guest(*cpus):
        own = nova_object("InstanceNUMACell", "1.6", id=0, cpuset=cpus, pcpuset=[], memory=1024)
        wanted = nova_object("InstanceNUMATopology", "1.3", cells=[own])
        return {"numa_topology": wanted, "network_metadata": wired}

    assert "after NUMATopologyFilter" in refusal(caller, **guest(0, 1, 2)).value
    ((only,),) = caller.select(**guest(0, 1))
    read = subprocess.check_output(
        [sys.executable, "-c", READ_LIMITS], input=json.dumps(only["limits"]), text=True
    )
    assert (only["nodename"], read) == ("far", "2.5 ['blue']\n")


def test_the_command_line_reads_the_live_cloud(cloud, serve):
    serve()
    group = cloud.new_group("anti-affinity")
    first = cloud.build("large", group, host="compute1")
    live = ["--config-file", cloud.config, "-ojson"]
    (placed,) = run_berth("nova", "schedule", *live, "--flavor=small").json["servers"]
    assert placed["node"] == "compute2" and set(cloud.books()) == {first["id"]}
    claim = ["--flavor=metal", "--project=demo", "--claim"]
    (placed,) = run_berth("nova", "schedule", *live, *claim).json["servers"]
    assert [*cloud.books()[placed["instance_uuid"]]] == [placed["node"]]

    second = cloud.build("small", group)
    explained = run_berth("nova", "explain", *live, "--server", second["id"])
    assert "compute2" in explained.json["passed"] and "compute1" not in explained.json["passed"]
    assert "has the state active on compute2" in explained.err
    unknown = run_berth("nova", "explain", *live, "--server", new_uuid())
    assert unknown.code == 2 and "has no request" in unknown.err


def test_it_shows_as_a_service_that_is_up(cloud, serve):
    berth = serve(options={"DEFAULT.host": "replica", "DEFAULT.report_interval": 1})
    count = "SELECT report_count FROM services WHERE host = 'replica' AND report_count > 1"
    cloud.wait(lambda: cloud.sql("cell1", count), "two heartbeats")
    (service,) = cloud.call("GET", "/os-services?host=replica")["services"]
    assert (service["binary"], service["state"]) == ("nova-scheduler", "up")
    assert berth.get("/healthz") == (200, "ok\n") and cloud.consumers("scheduler.replica") == 1


def test_without_placement_it_takes_no_call(cloud, tmp_path):
    write_options(tmp_path / "own.conf", {"placement.endpoint_override": cloud.api_url})
    files = ["--config-file", cloud.config, "--config-dir", tmp_path]
    result = run_berth("nova", "serve", *files)
    assert result.code == 3 and "serving the queue" not in result.err


def test_placement_is_found_in_keystones_catalog(cloud, serve, gate):
    """This Placement knows nothing of Keystone, so the gate calls it with a token of its own."""
    with Keystone() as keystone:
        rows = "INSERT INTO service (id, type, enabled, extra) VALUES ('s', 'placement', 1, '{}');"
        for interface, url in (("public", cloud.api_url), ("internal", gate.url)):
            rows += (
                "INSERT INTO endpoint (id, interface, service_id, url, enabled, region_id, extra) "
            )
            rows += f"VALUES ('{interface}', '{interface}', 's', '{url}', 1, 'one', '{{}}');"
        Sqlite(keystone.home).sql(f"sqlite:///{keystone.home}/keystone.db", rows)
        options = dict.fromkeys(["token", "endpoint", "endpoint_override"], "")
        options |= {"auth_type": "password", "auth_url": keystone.url, "region_name": "one"}
        options |= {"username": "admin", "password": keystone.password, "project_name": "admin"}
        berth = serve(options={f"placement.{name}": value for name, value in options.items()})
        assert f"Placement is at {gate.url}" in berth.log


def test_a_slow_call_sends_heartbeats_and_is_answered_before_a_stop(cloud, serve, gate, caller):
    berth = serve(options=gate.options)
    gate.hold_answers()
    with ThreadPoolExecutor() as pool:
        call = pool.submit(caller.select, patience=4)
        assert gate.claimed.wait(60)
        berth.process.terminate()
        cloud.wait(lambda: not cloud.consumers("scheduler"), "it to take no more calls")
        with pytest.raises(TimeoutError):
            call.result(timeout=6)
        gate.opened.set()
        assert len(call.result()[0]) == 2
    assert berth.process.wait(60) == 0


@pytest.mark.parametrize(
    ("virtual_host", "option"),
    [("durable", "amqp_durable_queues"), ("quorum", "rabbit_quorum_queue")],
)
def test_its_queues_are_those_that_nova_would_declare(cloud, serve, virtual_host, option):
    url = cloud.transport_url + virtual_host
    serve(options={"DEFAULT.transport_url": url, f"oslo_messaging_rabbit.{option}": True})
    with contextlib.closing(Caller(f"{url}?{option}=true")) as caller:
        assert caller.select()
        # The broker refuses a declaration that differs from the first.
        target = oslo_messaging.Target("nova", "scheduler", server="controller")
        real = oslo_messaging.get_rpc_server(caller.transport, target, [], "threading")
        real.start()
        assert cloud.consumers("scheduler", virtual_host) == 2
        real.stop()


def test_casts_come_through_a_stream(cloud, serve):
    options = {"DEFAULT.transport_url": cloud.transport_url + "stream"}
    for name in ("rabbit_quorum_queue", "rabbit_transient_quorum_queue", "rabbit_stream_fanout"):
        options[f"oslo_messaging_rabbit.{name}"] = True
    replicas = [serve(options=options), serve(options=options)]
    cast = json.dumps({"oslo.message": json.dumps({"method": "delete_aggregate"})})
    with amqp.Connection(f"{LOOPBACK}:{cloud.amqp_port}", virtual_host="stream") as bus:
        channel, name = bus.channel(), "scheduler_fanout"
        channel.exchange_declare(name, "fanout", durable=True, auto_delete=True)
        arguments = {"x-queue-type": "stream", "x-max-age": "1800s"}
        channel.queue_declare(name, durable=True, auto_delete=False, arguments=arguments)
        for _ in range(20):
            channel.basic_publish(amqp.Message(cast), name)
    series = 'berth_nova_casts_total{method="delete_aggregate"}'
    cloud.wait(lambda: all(one.metric(series) == 20 for one in replicas), "the casts")


def test_it_goes_round_the_brokers_and_checks_their_certificates(cloud, serve, tmp_path):
    def over_tls(host, authority, password="guest", **more):
        brokers = [f"guest:{password}@{host}:{port}" for port in (free_port(), cloud.amqps_port)]
        url = f"rabbit://{','.join(brokers)}/spare?ssl=true"
        options = {"DEFAULT.transport_url": url, "oslo_messaging_rabbit.ssl_ca_file": authority}
        return serve(options=options, **more)

    stranger, _ = make_certificate(tmp_path, "stranger", "DNS:localhost")
    failed = f":{cloud.amqps_port}: "
    for berth in (
        over_tls("localhost", stranger, awaited=failed),
        over_tls(LOOPBACK, cloud.broker_certificate, awaited=failed + "SSL hostname"),
        over_tls("localhost", cloud.broker_certificate, TOKEN, awaited=failed),
    ):
        assert berth.get("/healthz")[0] == 503 and TOKEN not in berth.log
    assert cloud.consumers("scheduler", "spare") == 0
    over_tls("localhost", cloud.broker_certificate)
    with contextlib.closing(Caller(cloud.transport_url + "spare")) as caller:
        assert caller.select()


@pytest.mark.parametrize(
    ("option", "value", "complaint"),
    [
        ("DEFAULT.transport_url", f"rabbit://nova:a/{TOKEN}@broker/", "transport_url"),
        ("DEFAULT.transport_url", f"kafka://nova:{TOKEN}@broker/", "expected rabbit://"),
        ("api_database.connection", f"postgresql://a:{TOKEN}@b/c", "only from MariaDB"),
        ("oslo_messaging_rabbit.rabbit_quorum_queue", "perhaps", "expected true or false"),
        ("filter_scheduler.enabled_filters", "HomeMadeFilter", "no filter 'HomeMadeFilter'"),
        ("DEFAULT.servicegroup_driver", "mc", "only from the database"),
    ],
)
def test_a_check_names_the_option_at_fault(shared_cloud, tmp_path, option, value, complaint):
    check = [
        "nova",
        "serve",
        "--check",
        "--config-dir",
        tmp_path,
        "--config-file",
        shared_cloud.config,
    ]
    assert run_berth(*check).code == 0
    write_options(tmp_path / "own.conf", {option: value})
    result = run_berth(*check)
    assert result.code == 2 and complaint in result.err and "own.conf:2" in result.err
    assert TOKEN not in result.err


def test_a_broker_that_falls_silent_is_given_up(cloud, serve):
    berth = serve(options={"oslo_messaging_rabbit.heartbeat_timeout_threshold": 1})
    os.killpg(cloud.pids["rabbit"], signal.SIGSTOP)
    try:
        cloud.wait(lambda: berth.get("/healthz")[0] == 503, "ill health")
    finally:
        os.killpg(cloud.pids["rabbit"], signal.SIGCONT)
    cloud.wait(lambda: berth.get("/healthz")[0] == 200, "good health")


def claim_unanswered(cloud, gate):
    """A new server, whose claim Placement has written and the scheduler has not heard of."""
    gate.hold_answers()
    server = cloud.create_server("small")
    assert gate.claimed.wait(60) and len(cloud.books()[server]) == 1
    return server


def expect_no_leak(cloud, server):
    """It is built, or it has failed and holds nothing. The next one is built."""
    ended = [cloud.settled(server), cloud.build()]
    assert ended[1]["status"] == "ACTIVE"
    built = {one["id"]: {one[NODE]: SMALL} for one in ended if one["status"] == "ACTIVE"}
    cloud.wait(lambda: cloud.books() == built, "books that match the servers")
    return ended[0]["status"]


def test_another_replica_finishes_the_call_of_one_that_is_killed(cloud, serve, gate):
    doomed = serve(options=gate.options)
    server = claim_unanswered(cloud, gate)
    claimed = cloud.books()[server]
    # Left to itself, it would choose the other host.
    cloud.new_aggregate(*claimed, ram_weight_multiplier="-100")
    serve()
    doomed.stop(signal.SIGKILL)
    assert expect_no_leak(cloud, server) == "ACTIVE" and cloud.books()[server] == claimed


def test_claims_that_nova_has_given_up_on_are_withdrawn_or_never_made(cloud, serve, gate):
    doomed = serve(options=gate.options)
    claimed = claim_unanswered(cloud, gate)
    doomed.stop(signal.SIGKILL)
    queued = cloud.create_server("small")
    assert [cloud.settled(one)["status"] for one in (claimed, queued)] == ["ERROR"] * 2
    assert set(cloud.books()) == {claimed}
    berth = serve()
    cloud.wait(
        lambda: berth.metric('berth_nova_calls_total{outcome="abandoned"}') == 2, "the calls"
    )
    expect_no_leak(cloud, claimed)
    assert berth.metric("berth_nova_withdrawn_claims_total") == 1


def test_only_the_claim_of_a_server_that_has_failed_is_withdrawn(cloud, serve, caller):
    serve()
    states = ["building", "active", "error"]
    servers = [cloud.build(imageRef=ARM_IMAGE)["id"] for _ in states]
    for server, state in zip(servers, states):
        # None has a task or a node, like any build just before nova-compute claims it.
        cloud.sql("cell0", "UPDATE instances SET vm_state = %s WHERE uuid = %s", state, server)
        caller.select([server])
    cloud.wait(lambda: servers[-1] not in cloud.books(), "the last claim to go")
    assert set(cloud.books()) == set(servers[:-1])
    cloud.sql("cell0", "UPDATE instances SET vm_state = 'error' WHERE deleted = 0")
    cloud.wait(lambda: servers[0] not in cloud.books(), "the first claim to go")


def test_a_restart_of_the_broker_in_the_midst_of_a_call_leaks_no_allocation(
    cloud, serve, gate, caller
):
    # The conductor is answered only afterwards: its cast to a compute that is not back is lost.
    first = serve("--workers=1", options=gate.options)
    server = claim_unanswered(cloud, gate)
    with PlacementGate(cloud.placement_url) as other, ThreadPoolExecutor() as pool:
        second = serve(options={"placement.endpoint_override": other.url})
        other.hold_answers()
        direct = new_uuid()
        call = pool.submit(caller.select, [direct], patience=240)
        assert other.claimed.wait(60)
        cloud.kill("rabbit")
        cloud.wait(
            lambda: first.get("/healthz")[0] == second.get("/healthz")[0] == 503, "ill health"
        )
        other.opened.set()
        cloud.revive("rabbit")
        assert nodes(call.result()[0])[:1] == [*cloud.books()[direct]]
        assert second.stop() == 0
    cloud.placement("DELETE", f"/allocations/{direct}")
    cloud.wait(lambda: first.get("/healthz")[0] == 200, "good health")
    gate.opened.set()
    expect_no_leak(cloud, server)


def test_a_restart_of_the_database_leaks_no_allocation(cloud, serve, gate, caller):
    berth = serve(options=gate.options)
    server = claim_unanswered(cloud, gate)
    cloud.kill("mariadb")
    assert berth.get("/healthz")[0] == 503
    assert "could not complete" in refusal(caller).value
    cloud.revive("mariadb")
    cloud.wait(lambda: berth.get("/healthz")[0] == 200, "good health")
    gate.opened.set()
    assert expect_no_leak(cloud, server) == "ACTIVE"
