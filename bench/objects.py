"""Kubernetes objects for the benchmarks, as an API server would have stored them."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import IO, Any

Object = dict[str, Any]
Labels = dict[str, str]
HOST, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
DRIVER = "csi.example.com"
MOMENT = "2026-01-01T00:00:00Z"
API_VERSIONS = {
    "PodDisruptionBudget": "policy/v1",
    "PriorityClass": "scheduling.k8s.io/v1",
    **dict.fromkeys(("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet"), "apps/v1"),
    **dict.fromkeys(
        ("StorageClass", "CSINode", "CSIDriver", "CSIStorageCapacity"), "storage.k8s.io/v1"
    ),
}


def write_list(items: Iterable[Object], out: IO[str]) -> None:
    separator = '{"apiVersion":"v1","kind":"List","items":[\n'
    for item in items:
        out.write(separator + json.dumps(item, separators=(",", ":")))
        separator = ",\n"
    out.write("\n]}\n")


def stored(kind: str, name: str, ns: str = "", labels: Labels | None = None, **rest: Any) -> Object:
    metadata: Object = {"name": name, "uid": f"{kind}-{ns}-{name}", "creationTimestamp": MOMENT}
    if ns:
        metadata["namespace"] = ns
    if labels:
        metadata["labels"] = labels
    return {"apiVersion": API_VERSIONS.get(kind, "v1"), "kind": kind, "metadata": metadata, **rest}


def owned(item: Object, owner: Object) -> Object:
    reference = {key: owner[key] for key in ("apiVersion", "kind")}
    reference |= {key: owner["metadata"][key] for key in ("name", "uid")}
    item["metadata"]["ownerReferences"] = [reference | {"controller": True}]
    return item


def node(name: str, labels: Labels, amounts: Labels, taints: Iterable[Object] = ()) -> Object:
    return stored(
        "Node",
        name,
        labels={HOST: name, "kubernetes.io/os": "linux"} | labels,
        spec={"taints": list(taints)},
        status={"capacity": amounts, "allocatable": amounts},
    )


def spec(cpu: str = "250m", memory: str = "256Mi", image: str = "app", **rest: Any) -> Object:
    resources = {"requests": {"cpu": cpu, "memory": memory}}
    return {"containers": [{"name": "main", "image": image, "resources": resources}], **rest}


def pod(name: str, ns: str, labels: Labels, pod_spec: Object, on: str = "") -> Object:
    if not on:
        return stored("Pod", name, ns, labels, spec=pod_spec, status={"phase": "Pending"})
    ready = [{"type": "Ready", "status": "True"}]
    status = {"phase": "Running", "startTime": MOMENT, "conditions": ready}
    return stored("Pod", name, ns, labels, spec=pod_spec | {"nodeName": on}, status=status)


def workload(
    kind: str, name: str, ns: str, labels: Labels, pod_spec: Object, **rest: Any
) -> Object:
    template = {"metadata": {"labels": labels}, "spec": pod_spec}
    return stored(
        kind, name, ns, spec={"selector": {"matchLabels": labels}, "template": template, **rest}
    )


def budget(name: str, ns: str, selector: Object) -> Object:
    rules = {"maxUnavailable": 1, "selector": selector}
    return stored("PodDisruptionBudget", name, ns, spec=rules, status={"disruptionsAllowed": 1})


def expression(key: str, operator: str, *values: str) -> Object:
    return {"key": key, "operator": operator} | ({"values": list(values)} if values else {})


def term(labels: Labels, key: str = HOST) -> Object:
    return {"labelSelector": {"matchLabels": labels}, "topologyKey": key}


def apart(*terms: Object) -> Object:
    return {"podAntiAffinity": {REQUIRED: list(terms)}}


def spread(labels: Labels, key: str, skew: int, hard: bool = True) -> Object:
    action = "DoNotSchedule" if hard else "ScheduleAnyway"
    return term(labels, key) | {"maxSkew": skew, "whenUnsatisfiable": action}


def pinned(name: str) -> Object:
    """The affinity that the DaemonSet controller gives a pod."""
    terms = [{"matchFields": [expression("metadata.name", "In", name)]}]
    return {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}}


def storage_class(name: str, provisioner: str = DRIVER, waits: bool = True) -> Object:
    mode = "WaitForFirstConsumer" if waits else "Immediate"
    return stored("StorageClass", name, provisioner=provisioner, volumeBindingMode=mode)


def csi_node(name: str, limit: int = 25) -> Object:
    driver = {"name": DRIVER, "nodeID": name, "allocatable": {"count": limit}}
    return stored("CSINode", name, spec={"drivers": [driver | {"topologyKeys": [ZONE]}]})


def claim_spec(class_name: str, size: str = "10Gi", mode: str = "ReadWriteOnce") -> Object:
    resources = {"requests": {"storage": size}}
    return {"accessModes": [mode], "storageClassName": class_name, "resources": resources}


def mount(claim: str) -> Object:
    return {"name": "data", "persistentVolumeClaim": {"claimName": claim}}


def volume(name: str, class_name: str, key: str, value: str, size: str = "10Gi") -> Object:
    terms = [{"matchExpressions": [expression(key, "In", value)]}]
    source: Object = {"csi": {"driver": DRIVER, "volumeHandle": name}}
    rules = {
        "capacity": {"storage": size},
        "accessModes": ["ReadWriteOnce"],
        "storageClassName": class_name,
        "nodeAffinity": {"required": {"nodeSelectorTerms": terms}},
        **({"local": {"path": f"/{name}"}} if key == HOST else source),
    }
    return stored("PersistentVolume", name, spec=rules, status={"phase": "Available"})


def bound_pair(claim: str, ns: str, class_name: str, zone: str) -> tuple[Object, Object]:
    """A zonal volume, and the claim that it is bound to."""
    disk = volume(f"pv-{ns}-{claim}", class_name, ZONE, zone)
    disk["spec"]["claimRef"] = {"namespace": ns, "name": claim}
    disk["status"] = {"phase": "Bound"}
    wanted = claim_spec(class_name) | {"volumeName": disk["metadata"]["name"]}
    holder = stored("PersistentVolumeClaim", claim, ns, spec=wanted, status={"phase": "Bound"})
    holder["metadata"]["annotations"] = {"pv.kubernetes.io/bind-completed": "yes"}
    return disk, holder
