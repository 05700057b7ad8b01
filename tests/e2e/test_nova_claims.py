"""`berth nova schedule --claim`, against our Placement and the real one."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import BERTH, run_berth
from placement_calls import GOLD, Api, new_uuid
from placement_gate import PlacementGate
from reference_placement import ReferencePlacement
from servers import BerthPlacement, Postgres

CLOUD = ["-f", "examples/openstack/cloud.yaml"]
PORTAL = [*CLOUD, "-f", "examples/openstack/request.yaml"]
SMALL = [*CLOUD, "--flavor=small", "--project=research"]


@pytest.fixture(scope="module", params=["berth", "real"])
def service(request):
    if request.param == "berth":
        with BerthPlacement(BERTH) as started:
            yield started
    else:
        # With several workers, so that the requests really overlap.
        with Postgres() as server, ReferencePlacement(0, server.new_database(), 4) as started:
            yield started


class Cloud:
    """The example's hosts, all empty."""

    def __init__(self, url):
        self.url, self.api = url, Api(url)
        self.providers = {
            f"node-{n}": self.api.add_provider(f"node-{n}", **{GOLD: 1}) for n in "123"
        }
        for name in ("compute-1.example.org", "compute-2.example.org"):
            self.providers[name] = self.api.add_provider(name, VCPU=4, MEMORY_MB=65536, DISK_GB=999)

    def holders(self):
        return {
            consumer: name
            for name, rp in self.providers.items()
            for consumer in self.api.part(rp, "allocations")
        }

    def run(self, *flags, stdin=""):
        return run_berth("nova", "schedule", *flags, "--placement", self.url, "-ojson", stdin=stdin)

    def claim(self, *flags):
        return self.run(*flags, "--claim").json["servers"]

    def race(self, racers, *flags):
        with ThreadPoolExecutor(racers) as pool:
            return [servers[0] for servers in pool.map(lambda _: self.claim(*flags), range(racers))]


@pytest.fixture
def cloud(service):
    made = Cloud(service.url)
    yield made
    for consumer in made.holders():
        made.api.expect("DELETE", f"/allocations/{consumer}")
    for rp in made.providers.values():
        made.api.expect("DELETE", f"/resource_providers/{rp}")


def placed(servers):
    return {server["instance_uuid"]: server["node"] for server in servers if server["node"]}


def test_twenty_forced_requests_give_one_claim_and_nineteen_name_the_holder(cloud):
    servers = cloud.race(20, *PORTAL)
    (winner,) = placed(servers)
    assert cloud.holders() == {winner: "node-2"}
    losers = [server for server in servers if server["node"] is None]
    assert [server["heldBy"] for server in losers] == [[winner]] * 19
    assert all(winner in server["message"] for server in losers)


def test_a_conflict_moves_a_request_to_the_next_host(cloud):
    servers = cloud.race(6, *SMALL)
    assert len(placed(servers)) == 4 and cloud.holders() == placed(servers)


def test_a_count_is_all_or_nothing(cloud):
    assert placed(cloud.claim(*SMALL, "--count=5")) == {} == cloud.holders()
    servers = cloud.claim(*SMALL, "--count=4")
    assert len(placed(servers)) == 4 and cloud.holders() == placed(servers)
    owner = cloud.api.expect("GET", f"/allocations/{servers[0]['instance_uuid']}")
    assert (owner["project_id"], owner["consumer_type"]) == ("research", "INSTANCE")


def test_nothing_is_written_without_claim_or_against_strict(cloud):
    assert cloud.run(*PORTAL).json["servers"][0]["node"] == "node-2"
    assert placed(cloud.claim(*PORTAL, "--strict")) == {} == cloud.holders()


def test_a_server_is_not_claimed_twice(cloud):
    same = [*SMALL, f"--instance-uuid={new_uuid()}"]
    first = placed(cloud.claim(*same))
    assert "already has an allocation" in cloud.claim(*same)[0]["message"]
    assert cloud.holders() == first


def test_a_limit_does_not_hide_the_named_node(cloud):
    limited = json.dumps({"config": {"max_placement_results": 1}})
    for node in ("node-1", "node-2", "node-3"):
        result = cloud.run(*PORTAL, "-f", "-", f"--availability-zone=::{node}", stdin=limited)
        assert result.json["servers"][0]["node"] == node
    result = cloud.run(
        *PORTAL, "-f", "-", "--availability-zone=:ironic-0", "--count=3", stdin=limited
    )
    assert len(placed(result.json["servers"])) == 3


def test_placements_own_view_of_a_disabled_host_counts(cloud):
    cloud.api.put(cloud.providers["node-2"], traits=["COMPUTE_STATUS_DISABLED"])
    assert "disabled" in cloud.claim(*PORTAL)[0]["message"] and cloud.holders() == {}


def test_providers_stand_in_for_hosts(cloud):
    cloud.api.claim(new_uuid(), cloud.providers["compute-1.example.org"], VCPU=1)
    result = cloud.run("-f", "-", stdin="request: {flavor: {vcpus: 1, memory_mb: 512}}")
    assert result.json["servers"][0]["node"] == "compute-2.example.org" and "no hosts" in result.err


def test_explain_filters_by_the_numbers_that_placement_has(cloud):
    cloud.api.claim(new_uuid(), cloud.providers["compute-1.example.org"], VCPU=1)
    request = {"flavor": {"vcpus": 1}, "hints": {"query": [">", "$vcpus_used", 0]}}
    document = json.dumps({"config": {"enabled_filters": ["JsonFilter"]}, "request": request})
    flags = ["-f", "-", "--placement", cloud.url, "-ojson"]
    explained = run_berth("nova", "explain", *flags, stdin=document).json
    assert explained["passed"] == ["compute-1.example.org"]


def test_placement_tells_where_the_members_of_a_group_are(cloud):
    (member,) = cloud.claim(*SMALL)
    for policy, together in (("affinity", True), ("anti-affinity", False)):
        group = {"policy": policy, "members": [member["instance_uuid"]]}
        request = json.dumps({"request": {"flavor": "small", "server_group": group}})
        (server,) = cloud.run(*CLOUD, "-f", "-", stdin=request).json["servers"]
        assert server["node"] and (server["node"] == member["node"]) == together


@pytest.mark.parametrize(("policy", "nodes"), [("anti-affinity", 2), ("affinity", 1)])
def test_members_of_a_group_that_race_keep_its_policy(cloud, policy, nodes):
    members = [new_uuid(), new_uuid()]
    request = {"server_group": {"policy": policy, "members": members}}

    def claim(member):
        # Left to themselves, those of an affinity group would choose alike.
        sign = -1 if policy == "affinity" and member == members[0] else 1
        config = {"weighers": ["RAMWeigher"], "ram_weight_multiplier": sign}
        document = json.dumps({"request": request, "config": config})
        flags = [*SMALL, "-f", "-", f"--instance-uuid={member}", "--claim"]
        return cloud.run(*flags, stdin=document).json["servers"][0]

    with PlacementGate(cloud.url) as gate, ThreadPoolExecutor(2) as pool:
        cloud.url = gate.url
        gate.gather(2)
        servers = placed(pool.map(claim, members))
    assert set(servers) == set(members) and len(set(servers.values())) == nodes
    assert servers.items() <= cloud.holders().items()


def test_after_a_conflict_the_weights_follow_placement(cloud):
    hosts = []
    for name, memory in (("a", 4000), ("b", 3000), ("c", 2000)):
        cloud.providers[name] = cloud.api.add_provider(name, MEMORY_MB=memory)
        hosts.append({"host": name, "total_usable_ram_mb": memory, "free_ram_mb": memory})

    def overtake():
        gate.before = lambda: None
        cloud.api.claim(new_uuid(), cloud.providers["a"], MEMORY_MB=4000)
        cloud.api.claim(new_uuid(), cloud.providers["b"], MEMORY_MB=1500)

    request = {"flavor": {"memory_mb": 100}, "project_id": "research"}
    with PlacementGate(cloud.url) as gate:
        cloud.url, gate.before = gate.url, overtake
        result = cloud.run(
            "-f", "-", "--claim", stdin=json.dumps({"hosts": hosts, "request": request})
        )
    assert result.json["servers"][0]["node"] == "c"


def test_an_answer_too_long_for_berth_is_asked_for_again_with_a_limit():
    with BerthPlacement(BERTH) as service:
        cloud = Cloud(service.url)
        for device in range(16):
            cloud.api.add_provider(f"gpu{device}", cloud.providers["compute-1.example.org"], VGPU=1)
        specs = {f"resources{n}:VGPU": 1 for n in range(1, 7)} | {"group_policy": "isolate"}
        request = json.dumps({"request": {"flavor": {"vcpus": 1, "extra_specs": specs}}})
        (server,) = cloud.run(*CLOUD, "-f", "-", stdin=request).json["servers"]
        assert len(server["allocations"]) == 7


def test_what_cannot_be_evaluated_is_not_claimed(cloud):
    flavor = {"vcpus": 1, "memory_mb": 512, "extra_specs": {"accel:device_profile": "fpga"}}
    request = json.dumps({"request": {"flavor": flavor, "project_id": "research"}})
    assert (
        "accel:device_profile=fpga is not evaluated"
        in cloud.run(*CLOUD, "-f", "-", stdin=request).err
    )
    assert cloud.run(*CLOUD, "-f", "-", "--claim", stdin=request).code == 2
    assert cloud.holders() == {}
