"""Small objects for questions about GPUs. Every device is of one driver and one class."""

from manifests import node, pod, pod_spec, running, thing, workload

DRIVER, API = "gpu.example.com", "resource.k8s.io/v1"
CLASS = thing(
    "DeviceClass",
    "gpu",
    API,
    spec={"selectors": [{"cel": {"expression": f'device.driver == "{DRIVER}"'}}]},
)
# From 1.36, it also serves the extended resource.
EXTENDED = "example.com/gpu"
EXTENDED_CLASS = CLASS | {"spec": CLASS["spec"] | {"extendedResourceName": EXTENDED}}
LATER = "--kubernetes-version 1.36"


def gpu(number, model="big", attributes=None, **fields):
    values = {"model": model} | (attributes or {})
    typed = {key: {"int" if type(v) is int else "string": v} for key, v in values.items()}
    return {"name": f"gpu-{number}", "attributes": typed, **fields}


def gpus(count, model="big", **fields):
    return [gpu(i, model, **fields) for i in range(count)]


def device_slice(pool, devices, of=1, driver=DRIVER, **spec):
    """For the node of the pool's name, unless `spec` says otherwise."""
    reach = {} if spec.keys() & {"allNodes", "nodeName", "nodeSelector"} else {"nodeName": pool}
    pool_spec = {"name": pool, "generation": 1, "resourceSliceCount": of}
    fields = {"driver": driver, "pool": pool_spec, "devices": devices, **reach, **spec}
    return thing("ResourceSlice", f"{pool}-{driver}", API, spec=fields)


def gpu_node(name, count=2, model="big", **fields):
    return [node(name, **fields), device_slice(name, gpus(count, model))]


def is_model(model):
    return f'device.attributes["{DRIVER}"].model == "{model}"'


def wanting(count=1, *selectors, constraints=(), **exactly):
    """The spec of a claim with the one request gpu."""
    exactly = {"deviceClassName": "gpu", "count": count, **exactly}
    exactly["selectors"] = [{"cel": {"expression": each}} for each in selectors]
    requests = [{"name": "gpu", "exactly": exactly}]
    return {"devices": {"requests": requests, "constraints": list(constraints)}}


def template(name, spec=None):
    return thing("ResourceClaimTemplate", name, API, spec={"spec": spec or wanting()})


def claim(name, spec=None):
    return thing("ResourceClaim", name, API, spec=spec or wanting())


def allocated(name, on, numbers, users=(), pool=None, **result):
    """A claim as a scheduler leaves it. Without `on`, every node can use it."""
    results = [
        {"request": "gpu", "driver": DRIVER, "pool": pool or on, "device": f"gpu-{i}", **result}
        for i in numbers
    ]
    allocation = {"devices": {"results": results}}
    if on:
        only = {"key": "metadata.name", "operator": "In", "values": [on]}
        allocation["nodeSelector"] = {"nodeSelectorTerms": [{"matchFields": [only]}]}
    reserved = [{"resource": "pods", "name": each, "uid": each} for each in users]
    item = claim(name, wanting(len(numbers)))
    item["metadata"]["finalizers"] = ["resource.kubernetes.io/delete-protection"]
    return item | {"status": {"allocation": allocation, "reservedFor": reserved}}


def of_template(name):
    return {"resourceClaims": [{"name": "gpu", "resourceClaimTemplateName": name}]}


def of_claim(name):
    return {"resourceClaims": [{"name": "gpu", "resourceClaimName": name}]}


def with_extended(spec, count=1):
    spec["containers"][0]["resources"]["limits"] = {EXTENDED: str(count)}
    spec["containers"][0]["resources"]["requests"][EXTENDED] = str(count)
    return spec


def holder(name, on, numbers, source="one", owner=None, pool=None, **fields):
    """A running pod of the Deployment that its name starts with, and its claim of a template."""
    app = name.split("-")[0]
    labels = {"app": app, "pod-template-hash": "5d8f"}
    item = pod(name, labels=labels, **of_template(source), **fields)
    item = running(item, on, owner or f"ReplicaSet/{app}-5d8f", uid=name)
    item["status"]["resourceClaimStatuses"] = [{"name": "gpu", "resourceClaimName": f"{name}-gpu"}]
    own = allocated(f"{name}-gpu", None if pool else on, numbers, [name], pool)
    reference = {"apiVersion": "v1", "kind": "Pod", "name": name, "uid": name, "controller": True}
    own["metadata"]["ownerReferences"] = [reference]
    return [item, own]


def sharer(name, on, shared):
    """A running pod that names a claim."""
    return running(pod(name, **of_claim(shared)), on, "ReplicaSet/pair", uid=name)


def deployment(name, replicas, source="one", **spec):
    return workload("Deployment", name, pod_spec(**of_template(source)), replicas=replicas, **spec)
