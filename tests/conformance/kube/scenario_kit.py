"""Building blocks for scenarios: a random small cluster that the families then reshape."""

from __future__ import annotations

import math
import random
import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from fractions import Fraction
from typing import Any, TypeVar

Obj = dict[str, Any]
T = TypeVar("T")

HOST = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
REGION = "topology.kubernetes.io/region"
GPU = "example.com/gpu"
ZONES = ("zone-a", "zone-b", "zone-c")
APPS = ("web", "db", "cache")
MAX_BOUND_PODS = 40

# Cluster-wide objects that exist before any scenario is loaded.
NAMESPACES: dict[str, dict[str, str]] = {
    "default": {},
    "team-a": {"env": "prod", "team": "a"},
    "team-b": {"env": "dev", "team": "b"},
}
PRIORITIES = {
    "scavenger": -10,
    "low": 10,
    "medium": 100,
    "high": 1000,
    "high-polite": 1000,
    "top": 100000,
}
OVERHEAD = {"cpu": "250m", "memory": "120Mi"}

_SUFFIXES = {
    "": Fraction(1),
    "m": Fraction(1, 1000),
    "k": Fraction(10**3),
    "M": Fraction(10**6),
    "G": Fraction(10**9),
    "Ki": Fraction(2**10),
    "Mi": Fraction(2**20),
    "Gi": Fraction(2**30),
}


def make(api_version: str, kind: str, name: str, namespace: str = "", **fields: Any) -> Obj:
    metadata = {"name": name, **({"namespace": namespace} if namespace else {})}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def fixtures() -> list[Obj]:
    objects = [
        make(
            "node.k8s.io/v1",
            "RuntimeClass",
            "sandbox",
            handler="sandbox",
            overhead={"podFixed": OVERHEAD},
        )
    ]
    for name, labels in NAMESPACES.items():
        objects.append(make("v1", "Namespace", name))
        objects[-1]["metadata"]["labels"] = labels
    for name, value in PRIORITIES.items():
        policy = "Never" if name == "high-polite" else "PreemptLowerPriority"
        objects.append(
            make(
                "scheduling.k8s.io/v1", "PriorityClass", name, value=value, preemptionPolicy=policy
            )
        )
    return objects


def name_of(obj: Obj) -> str:
    return str(obj["metadata"]["name"])


def key_of(obj: Obj) -> str:
    return f"{obj['metadata']['namespace']}/{name_of(obj)}"


def labels_of(obj: Obj) -> dict[str, str]:
    labels: dict[str, str] = obj["metadata"].setdefault("labels", {})
    return labels


def requirement(key: str, operator: str, *values: str) -> Obj:
    return {"key": key, "operator": operator, **({"values": list(values)} if values else {})}


def units(resource: str, quantity: str) -> int:
    """Millicores for cpu and whole units for the rest, rounded up."""
    match = re.fullmatch(r"([\d.]+(?:e\d+)?)([A-Za-z]*)", quantity)
    assert match, quantity
    return math.ceil(Fraction(match[1]) * _SUFFIXES[match[2]] * (1000 if resource == "cpu" else 1))


def spell(resource: str, amount: int) -> str:
    return f"{amount}m" if resource == "cpu" else str(amount)


def set_request(container: Obj, resource: str, quantity: str) -> None:
    resources = container.setdefault("resources", {})
    resources.setdefault("requests", {})[resource] = quantity
    if resource not in ("cpu", "memory", "ephemeral-storage"):
        resources.setdefault("limits", {})[resource] = quantity


def demand(pod: Obj, resource: str) -> int:
    """An estimate, used only to aim node sizes at the boundary. Never part of an expectation."""
    spec, status = pod["spec"], pod.get("status", {})
    reported = {
        c["name"]: c
        for key in ("containerStatuses", "initContainerStatuses")
        for c in status.get(key, [])
    }
    infeasible = any(c.get("reason") == "Infeasible" for c in status.get("conditions", []))

    def asked(holder: Obj) -> int:
        resources = holder.get("resources", {})
        merged = resources.get("limits", {}) | resources.get("requests", {})
        return units(resource, merged.get(resource, "0"))

    def held(container: Obj) -> int:
        if (state := reported.get(container["name"])) is None:
            return asked(container)
        allocated = units(resource, state["allocatedResources"].get(resource, "0"))
        return max(asked(state), allocated, 0 if infeasible else asked(container))

    sidecars = peak = 0
    for container in spec.get("initContainers", []):
        if container.get("restartPolicy") == "Always":
            sidecars += held(container)
        else:
            peak = max(peak, sidecars + asked(container))
    total = asked(spec) or max(peak, sidecars + sum(map(held, spec["containers"])))
    return total + units(resource, OVERHEAD.get(resource, "0")) * ("runtimeClassName" in spec)


class Scenario:
    """Nodes, bound pods, the pending pod, other objects and an optional scheduler profile.

    A pod with metadata.deletionGracePeriodSeconds is deleted gracefully once it is loaded.
    An empty uid in an ownerReference or claimRef is filled in when the object is loaded.
    """

    def __init__(self, rng: random.Random, index: int) -> None:
        self.rng = rng
        self.index = index
        self.profiles: list[Obj] = []
        self.others: list[Obj] = []
        self.bound: list[Obj] = []
        self._minutes = rng.sample(range(100_000), 200)
        count = self.pick(2, 3, 3, 3, 4, 4, 4, 5, 5, 6, 7, rng.randint(8, 14))
        self.nodes = [self._node(f"n{i + 1}") for i in range(count)]
        self.pod = self.new_pod("incoming", self.pick("default", "default", "team-a"))
        for _ in range(min(30, rng.randint(0, count * 2 + 2))):
            self.bind(rng.choice(self.nodes))

    def pick(self, *options: T) -> T:
        return self.rng.choice(options)

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def some(self, items: Sequence[T], probability: float) -> list[T]:
        return [item for item in items if self.chance(probability)]

    def several(self, items: Sequence[T], most: int) -> list[T]:
        return self.rng.sample(items, self.rng.randint(1, min(most, len(items))))

    def variant(self, *options: T) -> T:
        """Take the options in turn from case to case, so that each one is covered."""
        return options[self.index % len(options)]

    @property
    def namespace(self) -> str:
        return str(self.pod["metadata"]["namespace"])

    @property
    def profile(self) -> Obj:
        if not self.profiles:
            self.profiles.append({"schedulerName": "default-scheduler"})
        return self.profiles[0]

    @property
    def config(self) -> Obj | None:
        if not self.profiles:
            return None
        return {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "profiles": self.profiles,
        }

    @property
    def objects(self) -> list[Obj]:
        return [*self.nodes, *self.others, *self.bound, self.pod]

    def plugin_args(self, plugin: str) -> Obj:
        entries = self.profile.setdefault("pluginConfig", [])
        if not any(entry["name"] == plugin for entry in entries):
            entries.append({"name": plugin, "args": {}})
        args: Obj = next(entry["args"] for entry in entries if entry["name"] == plugin)
        return args

    def add(self, version: str, kind: str, name: str, namespace: str = "", **fields: Any) -> Obj:
        self.others.append(make(version, kind, name, namespace, **fields))
        return self.others[-1]

    def requests(self) -> dict[str, str]:
        return {
            "cpu": self.pick("50m", "100m", "150m", "250m", "333m", "500m", "700m"),
            "memory": self.pick("64Mi", "128Mi", "200Mi", "300M", "512Mi", "777Mi", "1Gi"),
        }

    def container(self, name: str) -> Obj:
        return {
            "name": name,
            "image": "example.com/app:1",
            "resources": {"requests": self.requests()},
        }

    def new_pod(self, name: str, namespace: str) -> Obj:
        pod = make("v1", "Pod", name, namespace, spec={"containers": [self.container("main")]})
        labels_of(pod).update(app=self.pick(*APPS), rev=self.pick("1", "2"))
        if self.chance(0.4):
            labels_of(pod)["tier"] = self.pick("front", "back")
        return pod

    def bind(self, node: Obj, namespace: str = "") -> Obj:
        """Add a running pod. No two pods share a startTime, so preemption has no ties."""
        namespace = namespace or self.pick(self.namespace, self.namespace, self.pick(*NAMESPACES))
        pod = self.new_pod(f"p{200 - len(self._minutes)}", namespace)
        started = datetime(2025, 1, 1) + timedelta(minutes=self._minutes.pop())
        pod["spec"]["nodeName"] = name_of(node)
        pod["status"] = {"phase": "Running", "startTime": f"{started.isoformat()}Z"}
        self.bound.append(pod)
        return pod

    def terminate(self, pod: Obj) -> None:
        pod["metadata"]["deletionGracePeriodSeconds"] = 3600

    def pods_on(self, node: Obj) -> list[Obj]:
        return [
            pod
            for pod in self.bound
            if pod["spec"]["nodeName"] == name_of(node)
            and pod["status"]["phase"] not in ("Succeeded", "Failed")
        ]

    def resize(self, node: Obj, resource: str, slack: int) -> None:
        """Size the node so that `slack` is left once the pending pod is on it."""
        pods = [*self.pods_on(node), self.pod]
        used = len(pods) if resource == "pods" else sum(demand(pod, resource) for pod in pods)
        for field in ("allocatable", "capacity"):
            node["status"][field][resource] = spell(resource, max(0, used + slack))

    def squeeze(self, *resources: str) -> None:
        """Put the nodes at the boundary: an exact fit, one unit short, or some room."""
        hopeless = self.chance(0.22)
        for node in self.nodes:
            resource = self.pick(*resources)
            room = max(2, demand(self.pod, resource))
            for other in resources:
                if other not in node["status"]["allocatable"]:
                    self.resize(node, other, demand(self.pod, other))
            slack = -1 if hopeless else self.pick(-1, -1, 0, 0, 1, room, 3 * room)
            self.resize(node, resource, slack)
            if hopeless and self.chance(0.3):
                self.resize(node, self.pick("cpu", "memory"), -1)

    def _node(self, name: str) -> Obj:
        allocatable = {
            "cpu": self.pick("2", "3920m", "4", "4", "7910m", "8", "16"),
            "memory": self.pick("4Gi", "7901532Ki", "8Gi", "16Gi", "15G", "32Gi"),
            "ephemeral-storage": "50Gi",
            "pods": "110",
        }
        status = {
            "allocatable": allocatable,
            "capacity": allocatable | {"memory": "64Gi"},
            "conditions": [{"type": "Ready", "status": "True"}],
        }
        node = make("v1", "Node", name, spec={}, status=status)
        labels = labels_of(node)
        labels[HOST] = name
        if self.chance(0.9):
            labels[ZONE] = self.pick(*ZONES)
            labels[REGION] = "west" if labels[ZONE] == "zone-c" else "east"
        if self.chance(0.75):
            labels["disk"] = self.pick("ssd", "ssd", "hdd", "")
        if self.chance(0.8):
            labels["gen"] = self.pick("1", "3", "5", "05", "10", "new")
        return node
