"""Devices, their claims and the pods that name those, for a real API server."""

from kube_calls import pod

DRIVER = "gpu.example.com"


def named(kind, name, spec):
    return {"kind": kind, "metadata": {"name": name}, "spec": spec}


def device_class(name="gpu", **spec):
    return named("DeviceClass", name, spec)


def gpus(pool, count=1, reach=None, **fields):
    """A slice. Without `reach`, it is local to the node of the pool's name."""
    spec = {
        "driver": DRIVER,
        "pool": {"name": pool, "generation": 1, "resourceSliceCount": 1},
        "devices": [{"name": f"gpu-{i}", **fields} for i in range(count)],
    }
    return named("ResourceSlice", pool, spec | (reach or {"nodeName": pool}))


def request(name="gpu", selector=None, **fields):
    selectors = [{"cel": {"expression": selector}}] if selector else []
    return {"name": name, "exactly": {"deviceClassName": "gpu", "selectors": selectors, **fields}}


def claim(name, **devices):
    return named("ResourceClaim", name, {"devices": {"requests": [request()], **devices}})


def claimant(name, *claims, **spec):
    entries = [{"name": each, "resourceClaimName": each} for each in claims]
    return pod(name, "1m", resourceClaims=entries, **spec)


def job(name, **devices):
    """A claim, and a pod of the same name that uses it."""
    return claim(name, **devices), claimant(name, name)


def from_template(name):
    return pod(name, "1m", resourceClaims=[{"name": "gpu", "resourceClaimTemplateName": "one"}])


def template():
    return named("ResourceClaimTemplate", "one", {"spec": claim("")["spec"]})


def extended(name, count=1):
    """A pod that asks for example.com/gpu."""
    plain = pod(name, "1m")
    plain["spec"]["containers"][0]["resources"]["limits"] = {"example.com/gpu": str(count)}
    return plain
