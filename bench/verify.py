"""Check the placements of a benchmark workload, replaying them in the order they were decided."""

from __future__ import annotations

import json
import random
import subprocess
from collections import Counter, defaultdict
from pathlib import Path

from objects import REQUIRED, ZONE, Object

SUFFIXES = {"Mi": 1000 << 20, "Gi": 1000 << 30, "m": 1, "": 1000}


def thousandths(quantity: str) -> int:
    digits = quantity.rstrip("MGim")
    return int(digits) * SUFFIXES[quantity[len(digits) :]]


class Replay:
    """The hard rules that the benchmark workloads use, written as plainly as possible."""

    def __init__(self, nodes: list[Object]) -> None:
        self.nodes = {node["metadata"]["name"]: node for node in nodes}
        self.zones = {node["metadata"]["labels"][ZONE] for node in nodes}
        self.free = {
            name: Counter(
                {
                    resource: thousandths(amount)
                    for resource, amount in node["status"]["allocatable"].items()
                }
            )
            for name, node in self.nodes.items()
        }
        self.hosts: defaultdict[str, set[str]] = defaultdict(set)
        self.per_zone: Counter[tuple[str, str]] = Counter()

    def objection(self, pod: Object, name: str) -> str | None:
        spec, app = pod["spec"], pod["metadata"]["labels"]["app"]
        labels = self.nodes[name]["metadata"]["labels"]
        if any(self.free[name][resource] < amount for resource, amount in self.asks(pod).items()):
            return "overbooks the node"
        if not spec.get("nodeSelector", {}).items() <= labels.items():
            return "ignores its node selector"
        if self.nodes[name]["spec"].get("taints") and "tolerations" not in spec:
            return "ignores a taint"
        anti = spec.get("affinity", {}).get("podAntiAffinity", {})
        if REQUIRED in anti and name in self.hosts[app]:
            return "breaks its anti-affinity"
        skewed = self.per_zone[app, labels[ZONE]] > min(self.per_zone[app, z] for z in self.zones)
        if "topologySpreadConstraints" in spec and skewed:
            return "breaks its zone spread"
        return None

    def place(self, pod: Object, name: str) -> None:
        app = pod["metadata"]["labels"]["app"]
        self.free[name].subtract(self.asks(pod))
        self.hosts[app].add(name)
        self.per_zone[app, self.nodes[name]["metadata"]["labels"][ZONE]] += 1

    @staticmethod
    def asks(pod: Object) -> dict[str, int]:
        requests = pod["spec"]["containers"][0]["resources"]["requests"]
        return {"pods": 1000} | {name: thousandths(q) for name, q in requests.items()}


def check_rules(nodes: list[Object], decided: list[tuple[Object, str | None]]) -> None:
    """No placement breaks a hard rule; the first 20 pods left out really had no node."""
    replay, left_out = Replay(nodes), 0
    for pod, node in decided:
        name = pod["metadata"]["name"]
        if node is not None:
            if objection := replay.objection(pod, node):
                raise SystemExit(f"{name} on {node} {objection}")
            replay.place(pod, node)
        elif (left_out := left_out + 1) <= 20:
            for candidate in replay.nodes:
                if replay.objection(pod, candidate) is None:
                    raise SystemExit(f"{name} was left out but fits {candidate}")


def check_best(
    berth: str,
    nodes: list[Object],
    decided: list[tuple[Object, str | None]],
    samples: int,
    scratch: Path,
) -> None:
    """Sampled placements have the top score when worked out afresh: no stale cache, no sampling."""
    placed = [(pod, node) for pod, node in decided if node is not None]
    for step in random.Random(len(placed)).sample(range(len(placed)), samples):
        pod, chosen = placed[step]
        running = [
            p | {"spec": p["spec"] | {"nodeName": n}, "status": {"phase": "Running"}}
            for p, n in placed[:step]
        ]
        path = scratch / "step.json"
        path.write_text(
            json.dumps({"apiVersion": "v1", "kind": "List", "items": [*nodes, *running, pod]})
        )
        name = f"default/{pod['metadata']['name']}"
        output = subprocess.run(
            [berth, "explain", name, "-f", path, "-o", "json"], stdout=subprocess.PIPE, check=True
        ).stdout
        totals = {n["name"]: n["total"] for n in json.loads(output)["nodes"] if n["feasible"]}
        if totals.get(chosen) != max(totals.values()):
            raise SystemExit(
                f"{name} went to {chosen} with {totals.get(chosen)}, "
                f"but the best node has {max(totals.values())}"
            )
