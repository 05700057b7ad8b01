"""Small Kubernetes objects, and a way to put a question about them."""

import json

from conftest import run_berth

HOST, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
MI, GI = 1 << 20, 1 << 30


def thing(kind, name, api="v1", labels=None, **fields):
    metadata = {"name": name, "labels": labels or {}}
    return {"apiVersion": api, "kind": kind, "metadata": metadata, **fields}


def node(name, cpu="4", memory="16Gi", zone="a", labels=None, **spec):
    room = {"cpu": cpu, "memory": memory, "pods": "110"}
    labels = {HOST: name, ZONE: zone} | (labels or {})
    return thing(
        "Node", name, labels=labels, spec=spec, status={"capacity": room, "allocatable": room}
    )


def pod_spec(cpu="1", memory="1Gi", **spec):
    resources = {"requests": {"cpu": cpu, "memory": memory}}
    return {"containers": [{"name": "main", "image": "app:1", "resources": resources}], **spec}


def pod(name, cpu="1", memory="1Gi", labels=None, **spec):
    return thing("Pod", name, labels=labels, spec=pod_spec(cpu, memory, **spec))


def over_zones(labels):
    """A required, even spread of the pods with these labels."""
    return {
        "maxSkew": 1,
        "topologyKey": ZONE,
        "whenUnsatisfiable": "DoNotSchedule",
        "labelSelector": {"matchLabels": labels},
    }


def apart(labels, key=HOST):
    """A required anti-affinity to the pods with these labels."""
    term = {"topologyKey": key, "labelSelector": {"matchLabels": labels}}
    return {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}


def running(item, on, owner=None, **metadata):
    """The pod as a cluster holds it. An owner is written KIND/NAME."""
    if owner:
        kind, name = owner.split("/")
        metadata["ownerReferences"] = [{"kind": kind, "name": name, "controller": True}]
    return item | {
        "metadata": item["metadata"] | metadata,
        "spec": item["spec"] | {"nodeName": on},
        "status": {"phase": "Running"},
    }


def stored(item, **status):
    """Any object as an API server has it."""
    metadata = item["metadata"] | {"uid": "uid-" + item["metadata"]["name"]}
    return item | {"metadata": metadata} | ({"status": status} if status else {})


def workload(kind, name, template=None, **spec):
    template = {"metadata": {"labels": {"app": name}}, "spec": template or pod_spec()}
    if kind in ("ReplicationController", "DeploymentConfig"):
        spec["selector"] = {"app": name}
    elif kind != "Job":
        spec["selector"] = {"matchLabels": {"app": name}}
    groups = {
        "Job": "batch/",
        "ReplicationController": "",
        "DeploymentConfig": "apps.openshift.io/",
    }
    return thing(kind, name, groups.get(kind, "apps/") + "v1", spec=spec | {"template": template})


def as_list(*objects):
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})


def snapshot(time, *objects):
    header = {"version": 1, "time": time}
    return json.dumps(
        {"apiVersion": "v1", "kind": "List", "berthSnapshot": header, "items": objects}
    )


def ask(question, *objects):
    """The JSON answer."""
    return run_berth(*question.split(), "-f", "-", "-o", "json", stdin=as_list(*objects)).json


def by_name(rows):
    return {row["name"]: row for row in rows}


def placed(*objects, flags=""):
    """For each pod that `berth schedule` decides, its node or else its status."""
    pods = ask(f"schedule {flags}", *objects)["pods"]
    return {each["name"]: each["node"] or each["status"] for each in pods}
