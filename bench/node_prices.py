#!/usr/bin/env python3
"""How far the price that `berth what-if add-nodes --types` finds is above its lower bound.

Each backlog is a number of Deployments that ask only for cpu and memory, in a cluster that is full
and runs three DaemonSets. There are 20 types of node. Prints a Markdown table of the worst gap and
the mean over --seeds, and exits with 1 if a gap reaches 5%.
"""

from __future__ import annotations

import argparse
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import workloads
from objects import Object

MOST_GAP = 5.0
# GiB for a core, and the price of a core with them.
FAMILIES = {"c": (2, 0.0425), "m": (4, 0.048), "r": (8, 0.063), "x": (16, 0.0835)}
CORES = (4, 8, 16, 32, 64)
# The millicores and the MiB that a pod may ask for.
BACKLOGS = {
    "services": ((50, 100, 100, 250, 500, 500, 1000, 2000), (64, 128, 256, 512, 1024, 2048, 4096)),
    "batch": ((500, 1000, 1000, 2000, 3000, 4000), (1024, 2048, 4096, 8192, 16384)),
    "large": ((2000, 4000, 6000, 8000, 14000), (4096, 8192, 16384, 32768, 60000)),
}


def node_types(seed: int = 1) -> Object:
    """A kubelet keeps less of a large machine back, and prices are a little uneven."""
    rng = random.Random(seed)
    return {
        "types": [
            {
                "name": f"{family}{cores}",
                "price": round(cores * price * rng.uniform(0.97, 1.03), 4),
                "allocatable": {
                    "cpu": f"{cores * 1000 - 70 - cores * 3}m",
                    "memory": f"{cores * gib * 975 - 600}Mi",
                    "pods": str(min(110, cores * 8)),
                },
            }
            for family, (gib, price) in FAMILIES.items()
            for cores in CORES
        ]
    }


def workload(kind: str, name: str, millicores: int, mib: int, **spec: int) -> Object:
    requests = {"cpu": f"{millicores}m", "memory": f"{mib}Mi"}
    container = {"name": "main", "image": "app:1", "resources": {"requests": requests}}
    labels = {"app": name}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [container]}}
    return {
        "apiVersion": "apps/v1",
        "kind": kind,
        "metadata": {"name": name},
        "spec": {"selector": {"matchLabels": labels}, "template": template, **spec},
    }


def backlog(name: str, pods: int, seed: int) -> list[Object]:
    rng = random.Random(seed)
    millicores, mib = BACKLOGS[name]
    nodes = [node | {"spec": {"unschedulable": True}} for node in workloads.nodes("basic", 3)]
    objects = [*nodes, *(workload("DaemonSet", f"agent-{i}", 100, 128) for i in range(3))]
    while pods > 0:
        replicas = min(500, int(3 * rng.paretovariate(0.9)) - 2, pods)
        size = rng.choice(millicores), rng.choice(mib)
        objects.append(workload("Deployment", f"app-{pods}", *size, replicas=replicas))
        pods -= replicas
    return objects


def gap_of(berth: str, name: str, pods: int, seed: int, folder: Path) -> float:
    """In percent of the bound."""
    (folder / "types.json").write_text(json.dumps(node_types(seed)))
    began = time.monotonic()
    done = subprocess.run(
        [berth, "what-if", "add-nodes", "--types", folder / "types.json", "-f", "-", "-o", "json"],
        input="\n".join(map(json.dumps, backlog(name, pods, seed))),
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    answer = json.loads(done.stdout)
    gap = 100 * (float(answer["price"]) / float(answer["lowerBound"]) - 1)
    print(
        f"{name}: {gap:.1f}%, {time.monotonic() - began:.1f} s: {answer['summary']}",
        file=sys.stderr,
    )
    return gap


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("berth")
    parser.add_argument("--pods", type=int, nargs="+", default=[2000, 20_000, 150_000])
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3, 4, 5])
    args = parser.parse_args()
    print(f"| Pods | {' | '.join(f'`{name}`' for name in BACKLOGS)} |")
    print("| ---: " * (len(BACKLOGS) + 1) + "|")
    worst = 0.0
    with tempfile.TemporaryDirectory() as folder:
        for pods in args.pods:
            cells = []
            for name in BACKLOGS:
                gaps = [gap_of(args.berth, name, pods, seed, Path(folder)) for seed in args.seeds]
                cells.append(f"{max(gaps):.1f}% ({statistics.mean(gaps):.1f}%)")
                worst = max(worst, *gaps)
            print(f"| {pods:,} | {' | '.join(cells)} |", flush=True)
    sys.exit(worst >= MOST_GAP)


if __name__ == "__main__":
    main()
