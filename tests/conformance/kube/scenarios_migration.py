"""The scenario family about in-tree cloud volumes, which CSI drivers have taken over."""

from __future__ import annotations

from typing import NamedTuple

from scenario_kit import REGION, ZONE, ZONES, Obj, Scenario, labels_of, name_of, requirement
from scenarios_storage import BETA_ZONE, STORAGE, bound_pair, claim, late_class, mount

BETA_REGION = "failure-domain.beta.kubernetes.io/region"


class Plugin(NamedTuple):
    name: str
    field: str
    driver: str
    zone_label: str = ""


PLUGINS = (
    Plugin("aws-ebs", "awsElasticBlockStore", "ebs.csi.aws.com", "topology.ebs.csi.aws.com/zone"),
    Plugin("gce-pd", "gcePersistentDisk", "pd.csi.storage.gke.io", "topology.gke.io/zone"),
    Plugin(
        "cinder", "cinder", "cinder.csi.openstack.org", "topology.cinder.csi.openstack.org/zone"
    ),
    Plugin("azure-disk", "azureDisk", "disk.csi.azure.com"),
    Plugin("portworx-volume", "portworxVolume", "pxd.portworx.com"),
    Plugin("vsphere-volume", "vsphereVolume", "csi.vsphere.vmware.com"),
    Plugin("azure-file", "azureFile", "file.csi.azure.com"),
)


def source(s: Scenario, plugin: Plugin, disk: str) -> Obj:
    uri = f"/subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/disks/{disk}"
    fields: dict[str, Obj] = {
        "aws-ebs": {"volumeID": s.pick("", "aws://zone-a/") + f"vol-{disk}"},
        "gce-pd": {"pdName": disk, "readOnly": True},
        "azure-disk": {"diskName": disk, "diskURI": uri, "kind": "Managed"},
        "vsphere-volume": {"volumePath": f"[store] {disk}.vmdk"},
        "azure-file": {"secretName": "azure-storage-account-a-secret", "shareName": disk},
    }
    return {plugin.field: fields.get(plugin.name, {"volumeID": disk})}


def in_tree_volume(s: Scenario, plugin: Plugin, name: str, disk: str) -> Obj:
    pv = bound_pair(s, name)[1]
    del pv["spec"]["csi"]
    pv["spec"] |= source(s, plugin, disk)
    return pv


def csi_node(s: Scenario, node: Obj, plugin: Plugin, limit: int | None) -> None:
    driver: Obj = {"name": plugin.driver, "nodeID": name_of(node)}
    if limit is not None:
        driver["allocatable"] = {"count": limit}
    added = s.add(STORAGE, "CSINode", name_of(node), spec={"drivers": [driver]})
    own, other = f"kubernetes.io/{plugin.name}", "kubernetes.io/other"
    if listed := s.pick(own, own, f"{other},{own}", other, ""):
        added["metadata"]["annotations"] = {"storage.alpha.kubernetes.io/migrated-plugins": listed}


def zones(s: Scenario, plugin: Plugin) -> None:
    pv = in_tree_volume(s, plugin, "old", "old")
    mount(s.pod, "old")
    where = s.pick(["zone-a"], ["zone-b"], ["zone-a", "zone-b"])
    for key in s.some((ZONE, BETA_ZONE), 0.4):
        labels_of(pv)[key] = "__".join(where)
    wanted = [requirement(key, "In", *where) for key in s.some((ZONE, BETA_ZONE), 0.4)]
    wanted += [requirement(key, "In", "east") for key in s.some((REGION, BETA_REGION), 0.25)]
    if wanted:
        terms = [wanted, [requirement("disk", "In", "ssd")]][: s.pick(1, 1, 2)]
        selector = {"nodeSelectorTerms": [{"matchExpressions": each} for each in terms]}
        pv["spec"]["nodeAffinity"] = {"required": selector}
    for node in s.nodes:
        labels = labels_of(node)
        zone = labels.get(ZONE, s.pick(*ZONES))
        if s.chance(0.4):
            labels |= {BETA_ZONE: zone, BETA_REGION: "east"}
        if plugin.zone_label and s.chance(0.7):
            labels[plugin.zone_label] = zone
        if s.chance(0.85):
            csi_node(s, node, plugin, None)


def use_disk(s: Scenario, pod: Obj, plugin: Plugin, disk: str) -> None:
    """Inline, by a volume of either kind, or by a claim that is yet to be provisioned."""
    name = f"{name_of(pod)}-{disk}"
    way = s.pick("inline", "inline", "in-tree", "in-tree", "csi", "unborn")
    if way == "inline":
        pod["spec"].setdefault("volumes", []).append({"name": disk, **source(s, plugin, disk)})
        return
    mount(pod, name)
    if way == "unborn":
        claim(s, name, "in-tree")
    elif way == "in-tree":
        in_tree_volume(s, plugin, name, disk)
    else:
        handles = {
            "aws-ebs": f"vol-{disk}",
            "gce-pd": f"projects/UNSPECIFIED/zones/UNSPECIFIED/disks/{disk}",
        }
        handle = handles.get(plugin.name, disk)
        bound_pair(s, name)[1]["spec"]["csi"] = {"driver": plugin.driver, "volumeHandle": handle}


def limits(s: Scenario, plugin: Plugin) -> None:
    late_class(s, "in-tree", f"kubernetes.io/{plugin.name}")
    mine = ["shared", "own"][: s.pick(1, 1, 2)]
    for disk in mine:
        use_disk(s, s.pod, plugin, disk)
    for node in s.nodes:
        disks = s.some(("shared", f"of-{name_of(node)}"), 0.6)
        for disk in disks:
            use_disk(s, s.bind(node, s.namespace), plugin, disk)
        if s.chance(0.25):
            pv = in_tree_volume(s, plugin, f"left-{name_of(node)}", f"left-{name_of(node)}")
            spec = {"attacher": plugin.driver, "nodeName": name_of(node)}
            spec_with_source = spec | {"source": {"persistentVolumeName": name_of(pv)}}
            s.add(STORAGE, "VolumeAttachment", name_of(pv), spec=spec_with_source)
        if s.chance(0.93):
            csi_node(s, node, plugin, len(disks) + len(mine) - s.pick(0, 1, 1))


def migration(s: Scenario) -> None:
    s.variant(zones, limits)(s, s.variant(*PLUGINS, *PLUGINS[:2]))
