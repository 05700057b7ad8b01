#!/usr/bin/env python3
"""Seeded benchmark clusters, written as one v1 List. All but the first start empty.

production  a running cluster with everything at once; see production.py
basic       identical nodes and pods: the easiest case for any cache
mixed       five node shapes in three zones, a tainted GPU pool, and apps of 1 to 500 replicas with
            selectors, zone spread and host anti-affinity, their pods interleaved
unique      like mixed, but no two pods ask for the same amounts: nothing can be cached by shape
spread      every app spreads over zones (hard) and hosts (soft)
anti        every app has required anti-affinity on the host name
"""

from __future__ import annotations

import argparse
import random
import sys
from collections.abc import Iterator
from itertools import chain

from objects import HOST, PREFERRED, REQUIRED, ZONE, Object, write_list
from production import SIZES, Production

WORKLOADS = ("basic", "mixed", "unique", "spread", "anti")
ALL = ("production", *WORKLOADS)


def nodes(workload: str, count: int, seed: int = 1) -> Iterator[Object]:
    rng = random.Random(seed)
    for i in range(count):
        cores, gib = SIZES[1] if workload == "basic" else rng.choice(SIZES)
        name = f"node-{i:07d}"
        labels = {
            HOST: name,
            ZONE: f"zone-{i % 3}",
            "kubernetes.io/os": "linux",
            "node.kubernetes.io/instance-type": f"c{cores}m{gib}",
            "pool": f"pool-{i % 4}",
        }
        capacity = {"cpu": str(cores), "memory": f"{gib}Gi", "pods": "110"}
        allocatable = capacity | {"cpu": f"{cores * 1000 - 110}m", "memory": f"{gib * 1000}Mi"}
        spec: Object = {}
        if workload in ("mixed", "unique") and i % 20 == 0:
            capacity["nvidia.com/gpu"] = allocatable["nvidia.com/gpu"] = "8"
            spec["taints"] = [{"key": "nvidia.com/gpu", "effect": "NoSchedule"}]
        yield {
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {"name": name, "labels": labels},
            "spec": spec,
            "status": {
                "capacity": capacity,
                "allocatable": allocatable,
                "conditions": [{"type": "Ready", "status": "True"}],
            },
        }


def app_spec(workload: str, app: str, rng: random.Random) -> Object:
    """The part of a pod's spec that all replicas of one app share, containers aside."""
    own = {"labelSelector": {"matchLabels": {"app": app}}}
    term = own | {"topologyKey": HOST}
    spread = {
        "topologySpreadConstraints": [
            own | {"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule"},
            own | {"maxSkew": 1, "topologyKey": HOST, "whenUnsatisfiable": "ScheduleAnyway"},
        ]
    }
    anti = {"affinity": {"podAntiAffinity": {REQUIRED: [term]}}}
    preferred = [{"weight": 100, "podAffinityTerm": term}]
    soft_anti = {"affinity": {"podAntiAffinity": {PREFERRED: preferred}}}
    pool = {"nodeSelector": {"pool": f"pool-{rng.randrange(4)}"}}
    gpu = {"tolerations": [{"key": "nvidia.com/gpu", "operator": "Exists"}]}
    fixed: dict[str, Object] = {"basic": {}, "spread": spread, "anti": anti}
    if workload in fixed:
        return fixed[workload]
    choices: list[Object] = [{}, spread, anti, soft_anti, pool, gpu]
    return rng.choices(choices, weights=(39, 25, 10, 10, 15, 1))[0]


def pods(workload: str, count: int, seed: int = 1) -> Iterator[Object]:
    rng = random.Random(seed)
    replicas: list[tuple[str, int, Object, int, int]] = []
    while len(replicas) < count:
        app = f"app-{len(replicas)}"
        size = min(500, int(3 * rng.paretovariate(0.9)) - 2, count - len(replicas))
        spec = app_spec(workload, app, rng)
        millicores = rng.choice((50, 100, 100, 250, 500, 500, 1000, 2000))
        mib = rng.choice((64, 128, 256, 512, 1024, 2048, 4096))
        if workload == "basic":
            millicores, mib = 100, 500
        replicas += [(app, i, spec, millicores, mib) for i in range(size)]
    rng.shuffle(replicas)
    for serial, (app, i, spec, millicores, mib) in enumerate(replicas):
        requests = {"cpu": f"{millicores}m", "memory": f"{mib}Mi"}
        if workload == "unique":
            requests = {
                "cpu": f"{millicores + rng.randrange(50)}m",
                "memory": str((mib << 20) + serial),
            }
        resources = {"requests": requests}
        if "tolerations" in spec:
            requests["nvidia.com/gpu"] = "1"
            resources["limits"] = {"nvidia.com/gpu": "1"}
        container = {"name": "main", "image": "example.com/app:1", "resources": resources}
        yield {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"name": f"{app}-{i}", "namespace": "default", "labels": {"app": app}},
            "spec": spec | {"containers": [container]},
        }


def objects(workload: str, node_count: int, waiting: int = 0, seed: int = 1) -> Iterator[Object]:
    """By default, an empty cluster has 30 pods waiting for each node."""
    if workload == "production":
        return Production(node_count, waiting, seed).objects()
    return chain(
        nodes(workload, node_count, seed), pods(workload, waiting or 30 * node_count, seed)
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("workload", choices=ALL)
    parser.add_argument("--nodes", type=int, default=5000)
    parser.add_argument("--pods", type=int, default=0, help="that wait")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    write_list(objects(args.workload, args.nodes, args.pods, args.seed), sys.stdout)


if __name__ == "__main__":
    main()
