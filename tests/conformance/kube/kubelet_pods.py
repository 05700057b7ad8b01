"""Pods that ask for given amounts, in each of the ways that a spec has."""

from __future__ import annotations

from random import Random

from accounting_kit import DISK, HUGE, Amounts, Json, obj
from kubelet_runtime import RUNS, SUCCEEDS

MI = 1 << 20
OVERHEAD = {"cpu": 30, "memory": 8 * MI}
SHAPES = ("plain", "guaranteed", "two", "init", "sidecar", "sidecar-init", "overhead", "pod-level")
NODE_CRITICAL = "system-node-critical"
CLUSTER_CRITICAL = "system-cluster-critical"
# The highest priority that is not the system's.
HIGH = "high"


def written(amounts: Amounts) -> Json:
    return {name: f"{n}m" if name == "cpu" else str(n) for name, n in amounts.items()}


CLASSES = [
    obj("PriorityClass", HIGH, value=1_000_000_000),
    obj("RuntimeClass", "boxed", handler="boxed", overhead={"podFixed": written(OVERHEAD)}),
]


def unit(resource: str) -> int:
    return 2 * MI if resource == HUGE else 1


def container(name: str, asks: Amounts, image: str = RUNS, limited: bool = False) -> Json:
    limits = {r: n for r, n in asks.items() if limited or r not in ("cpu", "memory", DISK)}
    # Huge pages are valid only beside cpu or memory.
    requests = {"cpu": 0} | asks if HUGE in asks else asks
    resources = {"requests": written(requests), "limits": written(limits)}
    return {"name": name, "image": image, "resources": resources}


def sidecar(asks: Amounts) -> Json:
    return container("sidecar", asks) | {"restartPolicy": "Always"}


def split(rng: Random, total: Amounts) -> tuple[Amounts, Amounts]:
    part = {r: rng.randint(0, n // unit(r)) * unit(r) for r, n in total.items()}
    return part, {r: n - part[r] for r, n in total.items()}


def shaped(rng: Random, total: Amounts, shape: str) -> Json:
    """A spec that the scheduler would charge the total for."""
    part, rest = split(rng, total)
    less = split(rng, rest)[0]
    if shape == "two":
        return {"containers": [container("app", part), container("other", rest)]}
    if shape == "init":
        first, app = rng.sample([total, part], 2)
        inits = [container("init", first, SUCCEEDS)]
        return {"initContainers": inits, "containers": [container("app", app)]}
    if shape == "sidecar":
        inits = [container("init", less, SUCCEEDS), sidecar(part)]
        return {"initContainers": inits, "containers": [container("app", rest)]}
    if shape == "sidecar-init":
        inits = [sidecar(part), container("init", rest, SUCCEEDS)]
        return {"initContainers": inits, "containers": [container("app", less)]}
    if shape == "overhead" and all(total.get(r, 0) >= n for r, n in OVERHEAD.items()):
        own = {r: n - OVERHEAD.get(r, 0) for r, n in total.items()}
        stated = {r: n for r, n in own.items() if n}
        return {"runtimeClassName": "boxed", "containers": [container("app", stated)]}
    poolable = [r for r in ("cpu", "memory") if total.get(r)]
    if shape == "pod-level" and poolable and HUGE not in total:
        pooled = {r: total[r] for r in rng.sample(poolable, rng.randint(1, len(poolable)))}
        own = {r: part[r] if r in pooled else n for r, n in total.items()}
        sides = rng.choice([["requests"], ["requests", "limits"]])
        resources = {side: written(pooled) for side in sides}
        return {"resources": resources, "containers": [container("app", own)]}
    return {"containers": [container("app", total, limited=shape == "guaranteed")]}
