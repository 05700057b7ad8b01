#!/usr/bin/python3
"""Record what the real Nova decides with all its filters and weighers, NUMA and PCI included.

    record_nova_hardware.py OUTPUT.jsonl.xz [--seed N] [--cases K]

Needs Debian's python3-nova (26). README.md describes the records.
"""

from __future__ import annotations

import argparse
import collections
import copy
import json
import logging
import lzma
import math
import urllib.parse
from typing import Any

import record_nova_decisions as plain
from nova import exception, objects
from nova.pci import request as pci_request
from nova.pci import stats as pci_stats
from nova.scheduler import request_filter
from nova.scheduler import utils as scheduler_utils
from nova.virt import hardware
from nova_hardware_cases import MORE_FILTERS, HardwareGenerator
from oslo_utils import timeutils
from record_nova_decisions import Json

PREFILTERS = [
    request_filter.require_image_type_support,
    request_filter.compute_status_filter,
    request_filter.transform_image_metadata,
    request_filter.accelerators_filter,
    request_filter.ephemeral_encryption_filter,
]
PLENTY = {"total": 10**9}


class OverbookedError(Exception):
    """Nova has put a server's cell where its own check says that it does not fit."""


def checked(fit: Any) -> Any:
    """Nova's search for cells, followed by its own check of each cell that it chose."""

    def search(host: Any, guest: Any, limits: Any = None, **devices: Any) -> Any:
        found = fit(host, guest, limits, **devices)
        for position, cell in enumerate(found.cells if found else []):
            home = next(one for one in host.cells if one.id == cell.id)
            reserved = int(position == 0 and found.emulator_threads_isolated)
            if not hardware._numa_fit_instance_cell(home, cell.obj_clone(), limits, reserved):
                raise OverbookedError
        return found

    return search


def networks(fields: Json) -> Any:
    return objects.NetworkMetadata(physnets=set(fields["physnets"]), tunneled=fields["tunneled"])


def topology(host: Json) -> Any:
    if "numa_topology" not in host:
        return None
    cells = [
        cell
        | {key: set(cell[key]) for key in ("cpuset", "pcpuset", "pinned_cpus")}
        | {
            "siblings": [set(core) for core in cell["siblings"]],
            "mempages": [objects.NUMAPagesTopology(**pages) for pages in cell["mempages"]],
            "network_metadata": networks(cell["network_metadata"]),
        }
        for cell in host["numa_topology"]["cells"]
    ]
    return objects.NUMATopology(cells=[objects.NUMACell(**cell) for cell in cells])


def pools(host: Json) -> Any:
    found = [objects.PciDevicePool(**pool) for pool in host.get("pci_stats", [])]
    return objects.PciDevicePoolList(objects=found)


def host_state(host: Json, aggregates: list[Json]) -> Any:
    state = plain.host_state(host, aggregates)
    state.numa_topology = topology(host)
    state.pci_stats = pci_stats.PciDeviceStats(state.numa_topology, stats=pools(host))
    state.metrics = objects.MonitorMetricList.from_json(json.dumps(host["metrics"]))
    return state


def request_spec(request: Json, hosts: list[Json]) -> Any:
    """As Nova's API makes it. Raises what the API would."""
    spec = plain.request_spec(copy.deepcopy(request), hosts)
    spec.flavor.ephemeral_gb = spec.flavor.swap = 0
    spec.image.name = "image"
    spec.is_bfv = request["is_bfv"]
    spec.numa_topology = hardware.numa_get_constraints(spec.flavor, spec.image)
    affinity = hardware.get_pci_numa_policy_constraint(spec.flavor, spec.image)
    spec.pci_requests = pci_request.get_pci_requests_from_flavor(spec.flavor, affinity)
    if "network_metadata" in request:
        spec.network_metadata = networks(request["network_metadata"])
    if "cell_uuid" in request:
        spec.requested_destination = spec.requested_destination or objects.Destination()
        spec.requested_destination.cell = objects.CellMapping(uuid=request["cell_uuid"])
        spec.requested_destination.allow_cross_cell_move = True
    return spec


def placement_query(spec: Any) -> dict[str, list[str]]:
    for prefilter in PREFILTERS:
        prefilter(None, spec)
    query = scheduler_utils.ResourceRequest.from_request_spec(spec).to_querystring()
    pairs = urllib.parse.parse_qsl(query)
    return {name: sorted(value.split(",")) for name, value in pairs if name != "limit"}


def servers(case: Json, manager: Any, most: int) -> Json | None:
    """The nodes of one server after another, and whether there is none for the next."""
    enabled = [host for host in case["hosts"] if not host["service"]["disabled"]]
    states = [host_state(host, case["aggregates"]) for host in enabled]
    nodes: list[str] = []
    while len(nodes) < most:
        spec = request_spec(case["request"], case["hosts"])
        states = list(manager.get_filtered_hosts(states, spec, len(nodes)))
        if not states:
            return {"nodes": nodes, "full": True} if nodes else None
        best, *others = manager.get_weighed_hosts(states, spec)
        if others and math.isclose(best.weight, others[0].weight, abs_tol=1e-6):
            break
        try:
            best.obj._locked_consume_from_request(spec)
        except (exception.NovaException, IndexError):
            break
        nodes.append(best.obj.nodename)
    return {"nodes": nodes, "full": False} if len(nodes) > 1 else None


def give_room(case: Json, query: dict[str, list[str]]) -> None:
    """So that Placement offers every enabled host, and the filters alone decide."""
    traits = query.get("required", []) + query["root_required"]
    for host in case["hosts"]:
        host["inventories"] = {wanted.split(":")[0]: PLENTY for wanted in query["resources"]}
        host["traits"] = [trait for trait in traits if not trait.startswith("!")]


def decide(case: Json, in_a_row: bool) -> Json:
    manager = plain.configure(case["config"])
    try:
        spec = request_spec(case["request"], case["hosts"])
        query = placement_query(spec)
    except exception.NovaException as refusal:
        return {"refused": type(refusal).__name__}
    states = [host_state(host, case["aggregates"]) for host in case["hosts"]]
    expected = plain.judge(manager, states, spec, plain.FILTERS + MORE_FILTERS)
    expected["placement_query"] = query
    if in_a_row and not spec.instance_group and (found := servers(case, manager, 8)):
        expected["servers"] = found
    give_room(case, query)
    return expected


def as_in_the_database(host: Json) -> None:
    if "numa_topology" in host:
        host["numa_topology"] = topology(host)._to_json()
        host["pci_stats"] = json.dumps(pools(host).obj_to_primitive())
    host["metrics"] = json.dumps(host["metrics"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("output")
    parser.add_argument("--seed", type=int)
    parser.add_argument("--cases", type=int, default=2000)
    args = parser.parse_args()
    logging.disable(logging.ERROR)
    objects.register_all()
    timeutils.set_time_override(plain.NOW)
    hardware.numa_fit_instance_to_host = checked(hardware.numa_fit_instance_to_host)
    generator = HardwareGenerator(args.seed)
    counts: collections.Counter[str] = collections.Counter()
    with lzma.open(args.output, "wt") as output:
        while counts["decisions"] < args.cases:
            case = generator.case()
            try:
                expected = decide(case, in_a_row=generator.chance(0.5))
            except (OverbookedError, exception.ComputeHostMetricNotFound, ValueError) as error:
                counts[f"left out for {type(error).__name__}"] += 1
                continue
            if generator.chance(0.05):
                for host in case["hosts"]:
                    as_in_the_database(host)
            counts["refusals" if "refused" in expected else "decisions"] += 1
            counts["with several servers"] += "servers" in expected
            print(json.dumps({"input": case, "expected": expected}), file=output)
    print(dict(counts))


if __name__ == "__main__":
    main()
