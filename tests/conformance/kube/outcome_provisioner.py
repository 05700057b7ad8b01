"""The scripted CSI provisioner of one case."""

from __future__ import annotations

from control_plane import ControlPlane
from outcome_objects import (
    SEPARATOR,
    annotations_of,
    case_of,
    create,
    find,
    namespace_of,
    of_kind,
    uid_of,
)
from scenario_kit import ZONE, Obj, make, name_of, requirement

PROVISIONER = "volume.kubernetes.io/storage-provisioner"
SELECTED_NODE = "volume.kubernetes.io/selected-node"


def node_affinity(label: str, value: str) -> Obj:
    term = {"matchExpressions": [requirement(label, "In", value)]}
    return {"required": {"nodeSelectorTerms": [term]}}


def zone_for(claim: Obj, storage_class: Obj, objects: list[Obj]) -> str | None:
    """The zone that the class allows, or for a zonal class that of the chosen node."""
    for term in storage_class.get("allowedTopologies", []):
        return str(term["matchLabelExpressions"][0]["values"][0])
    node = find(objects, "Node", annotations_of(claim).get(SELECTED_NODE, ""))
    if node and storage_class.get("parameters", {}).get("replication") != "regional":
        return str(node["metadata"]["labels"][ZONE])
    return None


class Provisioner:
    """Makes a volume for each claim that the volume controller hands to a driver."""

    def __init__(self, plane: ControlPlane, shared: list[Obj]) -> None:
        self._plane = plane
        self._shared = shared
        self._served: set[str] = set()

    def sync(self, objects: list[Obj]) -> None:
        for claim in of_kind(objects, "PersistentVolumeClaim"):
            if PROVISIONER in annotations_of(claim) and uid_of(claim) not in self._served:
                self._provision(claim, objects)

    def _provision(self, claim: Obj, objects: list[Obj]) -> None:
        class_name = claim["spec"]["storageClassName"]
        storage_class = find(objects + self._shared, "StorageClass", class_name)
        if storage_class is None:
            return
        self._served.add(uid_of(claim))
        name = f"{case_of(claim)}{SEPARATOR}{name_of(claim)}"
        owner = {"namespace": namespace_of(claim), "name": name_of(claim), "uid": uid_of(claim)}
        spec = {
            "accessModes": claim["spec"]["accessModes"],
            "capacity": claim["spec"]["resources"]["requests"],
            "storageClassName": class_name,
            "csi": {"driver": storage_class["provisioner"], "volumeHandle": name},
            "claimRef": {"apiVersion": "v1", "kind": "PersistentVolumeClaim", **owner},
        }
        if zone := zone_for(claim, storage_class, objects):
            spec["nodeAffinity"] = node_affinity(ZONE, zone)
        create(self._plane, make("v1", "PersistentVolume", name, spec=spec))
