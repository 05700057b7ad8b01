"""The families that each need one feature gate."""

from __future__ import annotations

import uuid

from device_kit import (
    FABRIC,
    GPUS,
    NICS,
    DeviceScenario,
    device,
    exactly,
    first_of,
    only_on,
    want,
)
from device_selectors import perhaps
from scenario_kit import GPU, Obj, name_of, set_request

# Profile -> (compute units of 7, memory slices of 8, the slices that it can start at).
PARTITIONS = {"1g": (1, 2, (0, 2, 4, 6)), "3g": (3, 4, (0, 4)), "7g": (7, 8, (0,))}


def counters(compute: int, slices: range) -> Obj:
    amounts = {"compute": str(compute), "memory": f"{len(slices) * 5}Gi"}
    amounts |= {f"slice-{i}": "1" for i in slices}
    return {name: {"value": value} for name, value in amounts.items()}


def partitioned_gpus(s: DeviceScenario, node: Obj) -> Obj:
    """A slice that offers every way to cut up its GPUs, of which the counters allow only some."""
    parents = [f"gpu-{i}" for i in range(s.pick(1, 1, 2))]
    devices = []
    for parent in parents:
        for profile, (compute, size, starts) in PARTITIONS.items():
            for start in starts:
                attributes = {"type": "mig", "profile": profile, "parentUUID": parent}
                part = device(f"{parent}-{profile}-{start}", attributes, memory=f"{size * 5}Gi")
                used = counters(compute, range(start, start + size))
                devices.append(
                    part | {"consumesCounters": [{"counterSet": parent, "counters": used}]}
                )
    if s.chance(0.4):
        s.rng.shuffle(devices)
    piece = s.publish(GPUS, name_of(node), devices)
    piece["spec"]["sharedCounters"] = [
        {"name": parent, "counters": counters(s.pick(7, 7, 7, 4), range(8))} for parent in parents
    ]
    return piece


def multi_host(s: DeviceScenario) -> None:
    """One slice whose devices each say which nodes they span."""

    def spanning(name: str, *nodes: Obj) -> Obj:
        local: Obj = {"nodeName": name_of(nodes[0])}
        reach = {"nodeSelector": only_on(*nodes)} if nodes[1:] else local
        used = {"counterSet": "hosts", "counters": {name_of(n): {"value": "4"} for n in nodes}}
        return device(name, {"hosts": len(nodes)}) | reach | {"consumesCounters": [used]}

    devices = [spanning(f"single-{name_of(node)}", node) for node in s.most_nodes()]
    devices += [spanning(f"pair-{i}", *s.nodes[i : i + 2]) for i in range(len(s.nodes) - 1)]
    devices += s.some([device("spare", {"hosts": 0}) | {"allNodes": True}], 0.3)
    piece = s.publish(FABRIC, "torus", devices, {"perDeviceNodeSelection": True})
    totals = {name_of(node): {"value": "4"} for node in s.nodes}
    piece["spec"]["sharedCounters"] = [{"name": "hosts", "counters": totals}]
    if s.chance(0.7):
        s.allocated(piece, [s.pick(*devices)])
    hosts = f'device.attributes["{FABRIC}"].hosts {s.pick("== 1", "== 2", "== 2", ">= 0")}'
    s.ask(exactly("tpu", want("fabric", s.pick(1, 1, 1, 2), hosts)))


def partitionable(s: DeviceScenario) -> None:
    shape = s.variant("count", "mixed", "hosts", "parent", "fallback", "claims")
    if shape == "hosts":
        multi_host(s)
        return
    s.occupy([partitioned_gpus(s, node) for node in s.most_nodes()], 0.6, 1)

    def parts(profile: str, *sizes: int) -> Obj:
        return want("mig", s.pick(*sizes), f'device.attributes["{GPUS}"].profile == "{profile}"')

    small, large = exactly("small", parts("1g", 1, 2, 3)), exactly("large", parts("3g", 1))
    if shape == "count":
        s.ask(exactly("parts", s.pick(parts("1g", 3, 4, 5), parts("3g", 1, 2), parts("7g", 1))))
    elif shape == "mixed":
        s.ask(*s.rng.sample([small, large], 2))
    elif shape == "parent":
        s.ask(small, large, constraints=[{"matchAttribute": f"{GPUS}/parentUUID"}])
    elif shape == "fallback":
        s.ask(first_of("part", parts("7g", 1), parts("3g", 1, 2), parts("1g", 2)))
    else:
        s.ask(small)
        s.ask(large)


def shared_nics(s: DeviceScenario, node: Obj) -> list[Obj]:
    """A slice for each NIC, which avoids a fault of 1.34.3. See README.md."""
    policy = s.pick(
        None,
        {"default": "10G", "validRange": {"min": "10G"}},
        {"default": "20G", "validRange": {"min": "10G", "max": "60G", "step": "10G"}},
        {"default": "25G", "validValues": ["10G", "25G", "50G"]},
    )
    devices = s.nics(s.pick(1, 1, 1, 2))
    for nic in devices:
        nic["capacity"] = {"bandwidth": {"value": s.pick("60G", "100G")}}
        if s.chance(0.85):
            nic["allowMultipleAllocations"] = True
            nic["capacity"]["bandwidth"] |= {"requestPolicy": policy} if policy else {}
    return [s.publish(NICS, name_of(node), [nic], slices=len(devices)) for nic in devices]


def consumable(s: DeviceScenario) -> None:
    shape = s.variant("one", "two", "default", "distinct", "claims", "two", "one")
    for piece in s.some([piece for n in s.most_nodes() for piece in shared_nics(s, n)], 0.6):
        (nic,) = piece["spec"]["devices"]
        claim = s.allocated(piece, [nic])
        if nic.get("allowMultipleAllocations"):
            share = {"bandwidth": s.pick("10G", "50G", "50G")}
            claim["spec"]["devices"]["requests"][0]["exactly"]["capacity"] = {"requests": share}
            claim["status"]["allocation"]["devices"]["results"][0].update(
                shareID=str(uuid.UUID(int=s.rng.getrandbits(128))), consumedCapacity=share
            )
        s.run_with(claim, s.node_of(piece))

    def link(name: str) -> Obj:
        amount = s.pick("1G", "10G", "11G", "25G", "26G", "41G", "50G", "70G")
        sharing = s.some(["device.allowMultipleAllocations"], 0.2)
        asked = {"capacity": {"requests": {"bandwidth": amount}}} if shape != "default" else {}
        return exactly(name, want("nic", 1, *sharing, **asked))

    if shape == "two":
        s.ask(link("a"), link("b"))
    elif shape == "distinct":
        s.ask(link("a"), link("b"), constraints=[{"distinctAttribute": f"{NICS}/ifName"}])
    else:
        for _ in range(2 if shape == "claims" else 1):
            s.ask(link("link"))


def device_taints(s: DeviceScenario) -> None:
    shape = s.variant("slice", "rule", "slice", "fallback", "rule", "all")
    pieces = s.equip((1, 2, 4))
    s.occupy(pieces, 0.25, 1)

    def taint() -> Obj:
        key, value = s.pick(("unhealthy", "xid-79"), ("unhealthy", "xid-48"), ("drain", ""))
        effect = s.pick("NoSchedule", "NoExecute")
        return {"key": f"{GPUS}/{key}", "value": value, "effect": effect}

    if shape == "rule":
        pool = s.pick(*pieces)["spec"]["pool"]["name"]
        scopes: list[Obj] = [
            {"driver": GPUS, "pool": pool},
            {"driver": GPUS, "device": "gpu-0"},
            {"pool": pool, "device": "gpu-1"},
            {"driver": s.pick(GPUS, NICS)},
        ]
        for i, scope in enumerate(s.several(scopes, 2)):
            spec = {"deviceSelector": scope, "taint": taint()}
            s.add("resource.k8s.io/v1alpha3", "DeviceTaintRule", f"rule-{i}", spec=spec)
    else:
        for gpu in s.some([d for piece in pieces for d in piece["spec"]["devices"]], 0.5):
            gpu["taints"] = [taint() for _ in range(s.pick(1, 1, 2))]
    tolerations = s.several(
        [
            {"key": f"{GPUS}/unhealthy", "operator": "Exists"},
            {"key": f"{GPUS}/unhealthy", "operator": "Equal", "value": "xid-48"},
            {"key": f"{GPUS}/drain", "operator": "Exists", "effect": "NoSchedule"},
            {"operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 60},
        ],
        2,
    )
    count = None if shape == "all" else s.pick(1, 2, 2, 3)
    strict, lenient = want("gpu", count), want("gpu", count, tolerations=tolerations)
    if shape == "fallback":
        s.ask(first_of("gpus", strict, lenient))
    else:
        s.ask(exactly("gpus", s.pick(strict, lenient, lenient)))


def extended_resources(s: DeviceScenario) -> None:
    shape = s.variant("slices", "mixed", "containers", "with claim", "mixed", "unmapped")
    device_class = s.device_class("gpu")
    assert device_class
    device_class["spec"]["extendedResourceName"] = "example.com/tpu" if shape == "unmapped" else GPU
    pieces = []
    for node in s.most_nodes():
        if shape in ("mixed", "unmapped") and s.chance(0.5):  # A device plugin serves this node.
            node["status"]["allocatable"][GPU] = node["status"]["capacity"][GPU] = s.pick("2", "4")
            set_request(s.bind(node)["spec"]["containers"][0], GPU, s.pick("1", "2"))
        else:
            pieces.append(s.publish(GPUS, name_of(node), s.gpus(s.pick(1, 2, 4, 4))))
    s.occupy(pieces, 0.4, 2)
    spec = s.pod["spec"]
    set_request(spec["containers"][0], GPU, s.pick("1", "1", "2", "3"))
    if shape == "containers":
        spec.setdefault(s.pick("containers", "initContainers"), []).append(s.container("second"))
        for container in spec.get("initContainers", []) + spec["containers"]:
            set_request(container, GPU, s.pick("1", "1", "2"))
    elif shape == "with claim":
        s.ask(exactly("gpus", want("gpu", 1, *perhaps(s, 0.5))))
