"""The objects of accounting cases, and sums of their quantities."""

from __future__ import annotations

import math
import re
from collections import Counter
from typing import Any

from check_accounting import quantity

Json = dict[str, Any]
Amounts = dict[str, int]

GPU = "example.com/gpu"
HUGE = "hugepages-2Mi"
DISK = "ephemeral-storage"

COLLECTIONS = {
    "Namespace": "/api/v1/namespaces",
    "Node": "/api/v1/nodes",
    "Pod": "/api/v1/namespaces/{}/pods",
    "LimitRange": "/api/v1/namespaces/{}/limitranges",
    "ResourceQuota": "/api/v1/namespaces/{}/resourcequotas",
    "PriorityClass": "/apis/scheduling.k8s.io/v1/priorityclasses",
    "RuntimeClass": "/apis/node.k8s.io/v1/runtimeclasses",
}


def obj(kind: str, name: str, namespace: str = "", **fields: Any) -> Json:
    version = re.sub(r"^/apis?/|(?<=v1)/.*", "", COLLECTIONS[kind])
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": version, "kind": kind, "metadata": metadata, **fields}


def node(name: str, capacity: Json, allocatable: Json) -> Json:
    ready = [{"type": "Ready", "status": "True"}]
    status = {"capacity": capacity, "allocatable": allocatable, "conditions": ready}
    return obj("Node", name, status=status)


def amounts(resources: Json) -> Amounts:
    """Millicores for cpu, base units for the rest, rounded up; zeros left out."""
    scaled = {r: quantity(q) * (1000 if r == "cpu" else 1) for r, q in resources.items()}
    return {r: math.ceil(v) for r, v in scaled.items() if v}


def exact(resources: Json) -> Counter[str]:
    """A Counter of fractions: + adds two of them and | takes the larger of each resource."""
    values: Json = {name: quantity(text) for name, text in resources.items()}
    return Counter(values)


def pod_limits(spec: Json) -> Counter[str]:
    """A pod's limits. Each use is checked against the sum that the quota controller reports."""
    sidecars: Counter[str] = Counter()
    peak: Counter[str] = Counter()
    for container in spec.get("initContainers", []):
        running = sidecars + exact(container["resources"].get("limits", {}))
        peak |= running
        if container.get("restartPolicy") == "Always":
            sidecars = running
    apps = (exact(c["resources"].get("limits", {})) for c in spec["containers"])
    total = sum(apps, sidecars) | peak
    for name, value in exact(spec.get("resources", {}).get("limits", {})).items():
        total[name] = value
    for name, value in exact(spec.get("overhead", {})).items():
        if total[name]:
            total[name] += value
    return total
