#!/usr/bin/env python3
"""Time `berth schedule` on groups that each require one rack, beside the same pods without groups.

  gangs.py build/berth
  gangs.py build/berth --nodes 500 --groups 200

Nodes have 8 GPUs and stand in racks of 40. A group has 4 to 64 pods, and a third of the groups have
a small leader. Together they ask for more GPUs than there are, so the later ones are refused. The
answer is replayed: no node is overbooked, and each group is whole and in one rack, or has no node
at all. It prints one JSON line.
"""

from __future__ import annotations

import argparse
import json
import random
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator

from devices import schedule
from objects import Object

GPU, RACK = "nvidia.com/gpu", "example.com/rack"
RELEASE = "--kubernetes-version=1.37"
GPUS_PER_NODE, NODES_PER_RACK = 8, 40


def node(number: int) -> Object:
    name = f"node-{number:05}"
    room = {"cpu": "96", "memory": "1024Gi", "pods": "110", GPU: str(GPUS_PER_NODE)}
    labels = {"kubernetes.io/hostname": name, RACK: f"rack-{number // NODES_PER_RACK}"}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": labels},
        "status": {"capacity": room, "allocatable": room},
    }


def objects(args: argparse.Namespace, in_groups: bool) -> Iterator[Object]:
    rng = random.Random(args.seed)
    yield from map(node, range(args.nodes))
    for number in range(args.groups):
        name, size = f"job-{number}", rng.randint(4, 64)
        cpu, has_leader = rng.choice((2, 4, 8)), rng.random() < 1 / 3
        if in_groups:
            yield {
                "apiVersion": "scheduling.k8s.io/v1beta1",
                "kind": "PodGroup",
                "metadata": {"name": name},
                "spec": {
                    "schedulingPolicy": {"gang": {"minCount": size}},
                    "schedulingConstraints": {"topology": [{"key": RACK}]},
                },
            }
        for index in range(size):
            is_leader = has_leader and index == 0
            limits = {"cpu": "1"} if is_leader else {"cpu": str(cpu), GPU: str(args.gpus_per_pod)}
            container = {"name": "main", "image": "train:1", "resources": {"limits": limits}}
            spec: Object = {"containers": [container]}
            if in_groups:
                spec["schedulingGroup"] = {"podGroupName": name}
            role = "leader" if is_leader else "worker"
            metadata = {"name": f"{name}-{role}-{index}", "labels": {"job": name}}
            yield {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def started_groups(rows: list[Object], gpus_per_pod: int) -> int:
    racks: dict[str, set[int | None]] = defaultdict(set)
    workers = Counter(row["node"] for row in rows if row["node"] and "-worker-" in row["name"])
    for row in rows:
        rack = int(row["node"][len("node-") :]) // NODES_PER_RACK if row["node"] else None
        racks[row["group"]].add(rack)
    if max(workers.values()) * gpus_per_pod > GPUS_PER_NODE:
        sys.exit(f"{workers.most_common(1)[0][0]} is overbooked")
    for group, found in racks.items():
        if len(found) != 1:
            sys.exit(f"{group} is partly placed, or in several racks")
    return sum(found != {None} for found in racks.values())


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("berth")
    parser.add_argument("--nodes", type=int, default=5000)
    parser.add_argument("--groups", type=int, default=2000)
    parser.add_argument("--gpus-per-pod", type=int, default=1)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--runs", type=int, default=3, help="the best of so many")
    args = parser.parse_args()
    loose, _ = schedule(args.berth, objects(args, in_groups=False), args.runs, RELEASE)
    grouped, rows = schedule(args.berth, objects(args, in_groups=True), args.runs, RELEASE)
    result = {
        "pods": len(rows),
        "groups_started": started_groups(rows, args.gpus_per_pod),
        "without_groups": loose,
        "with_groups": grouped,
        "ratio": round(grouped["seconds"] / loose["seconds"], 2),
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
