"""`berth placement copy` and `audit`, against the real service and ours."""

import json
from types import SimpleNamespace

import pytest
from conftest import BERTH
from placement_calls import GOLD, Api, new_uuid
from reference_placement import ReferencePlacement
from servers import BerthPlacement


@pytest.fixture(scope="module")
def real():
    """With a tree, an overbooked host, a consumer of no type, and a size no longer allowed."""
    with ReferencePlacement() as service:
        api = Api(service.url)
        numa = api.add_provider("numa", VCPU=8)
        host = api.add_provider("hôte", traits=["CUSTOM_FAST"], aggregates=[new_uuid()], DISK_GB=99)
        api.expect(
            "PUT", f"/resource_providers/{numa}", {"name": "n", "parent_provider_uuid": host}
        )
        node = api.add_provider("node", **{GOLD: 1})
        api.expect("PUT", "/traits/CUSTOM_UNUSED")
        big, metal, old = new_uuid(), new_uuid(), new_uuid()
        api.claim(big, numa, VCPU=7)
        api.claim(metal, node, **{GOLD: 1})
        held = [{"resource_provider": {"uuid": host}, "resources": {"DISK_GB": 5}}]
        api.expect("PUT", f"/allocations/{old}", {"allocations": held}, "1.0")
        api.put(numa, inventories={"VCPU": {"total": 4, "allocation_ratio": 1.1}})
        api.put(host, inventories={"DISK_GB": {"total": 99, "step_size": 10}})
        yield SimpleNamespace(url=service.url, numa=numa, big=big, metal=metal, old=old)


@pytest.fixture
def ours():
    with BerthPlacement(BERTH) as service:
        yield service


def contents(url):
    """All that a service holds, apart from generations."""
    api, found = Api(url), {}
    for rp in api.expect("GET", "/resource_providers")["resource_providers"]:
        uuid = rp["uuid"]
        found[uuid] = [rp["name"], rp["parent_provider_uuid"]]
        found[uuid] += [
            api.part(uuid, p) for p in ("inventories", "traits", "aggregates", "usages")
        ]
        for consumer, held in api.part(uuid, "allocations").items():
            owner = api.expect("GET", f"/allocations/{consumer}")
            found[consumer] = [held["resources"], owner["project_id"], owner["consumer_type"]]
    return found, sorted(api.expect("GET", "/traits?name=startswith:CUSTOM_")["traits"])


def copy(berth, source, target, *flags):
    return berth("placement", "copy", "--from", source.url, "--to", target.url, *flags)


def test_a_cloud_moves_in_and_back_out(berth, real, ours):
    moved = copy(berth, real, ours)
    assert moved.code == 0 and "same 3 providers and 3 consumers" in " ".join(moved.out.split())
    assert contents(ours.url) == contents(real.url)

    with ReferencePlacement() as back:
        api = Api(back.url)
        api.claim(
            new_uuid(), api.add_provider("x", parent=api.add_provider("stale"), VCPU=1), VCPU=1
        )
        before = contents(back.url)
        refused = copy(berth, ours, back)
        assert refused.code == 2 and "--overwrite" in refused.err and contents(back.url) == before
        assert copy(berth, ours, back, "--overwrite").code == 0
        assert contents(back.url) == contents(real.url)


def test_copying_onto_itself_erases_nothing(berth, ours):
    Api(ours.url).add_provider("host", VCPU=1)
    assert copy(berth, ours, ours, "--overwrite").code == 0
    assert "DELETE" not in ours.log


def test_a_missing_standard_name_stops_the_copy_before_it_writes(berth, ours):
    with BerthPlacement(BERTH, "--standard-trait=HW_NEW") as newer:
        Api(newer.url).add_provider("host", traits=["HW_NEW"])
        result = copy(berth, newer, ours)
    assert result.code == 2 and "--standard-trait HW_NEW" in result.err
    assert contents(ours.url) == ({}, [])


def audit(berth, real, *flags, stdin=""):
    return berth("placement", "audit", "--placement", real.url, *flags, stdin=stdin)


def test_audit_finds_what_is_over_capacity(berth, real):
    (finding,) = audit(berth, real, "-o", "json").json["findings"]
    assert (finding["object"], finding["amounts"]) == (f"provider/{real.numa}", {"VCPU": 3})
    table = audit(berth, real)
    assert table.code == 1 and "7 of 4 VCPU" in table.out


@pytest.mark.parametrize(
    "form",
    [
        lambda ids: "\r\n".join(ids).upper(),
        lambda ids: "".join(f"instance-{one}-db\n" for one in ids),
        lambda ids: json.dumps([{"ID": one, "Name": "face"} for one in ids]),
        lambda ids: "".join(f"| {one} | web |\n" for one in ids).encode("utf-16"),
    ],
)
def test_audit_finds_leaks(berth, real, form):
    result = audit(berth, real, "--consumers=-", "-o", "json", stdin=form([real.big, real.old]))
    leaks = [one for one in result.json["findings"] if one["kind"] == "LeakedAllocation"]
    assert [(one["object"], one["amounts"]) for one in leaks] == [
        (f"consumer/{real.metal}", {GOLD: 1})
    ]


def test_audit_does_not_take_an_error_message_for_an_empty_list(berth, real):
    result = audit(berth, real, "--consumers=-", stdin="Missing value auth-url\n")
    assert result.code == 2 and "no UUID" in result.err


def test_audit_warns_of_an_empty_list(berth, real):
    result = audit(berth, real, "--consumers=-", stdin="[]")
    assert "lists nobody" in result.err and result.out.count("LeakedAllocation") == 3
