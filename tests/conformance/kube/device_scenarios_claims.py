"""The families that need no feature gate and are about a claim's life and the other rules."""

from __future__ import annotations

import copy
import uuid

from device_kit import API, FINALIZER, GPUS, DeviceScenario, exactly, want
from device_selectors import perhaps, spell
from scenario_kit import HOST, ZONE, ZONES, Obj, demand, labels_of, name_of

MAX_CONSUMERS = 256


def some_gpus(s: DeviceScenario) -> Obj:
    return exactly("gpus", want("gpu", s.pick(1, 1, 2), *perhaps(s, 0.3)))


def block(s: DeviceScenario, node: Obj) -> None:
    """Keep the pending pod off the node, by a rule other than that of devices."""
    how = s.pick("cpu", "taint", "cordon")
    if how == "cpu":
        s.resize(node, "cpu", -1)
    elif how == "taint":
        node["spec"]["taints"] = [{"key": "maintenance", "effect": "NoSchedule"}]
    else:
        node["spec"]["unschedulable"] = True


def several_claims(s: DeviceScenario) -> None:
    shape = s.variant("rivals", "kinds", "backtrack", "three", "configured")
    s.occupy(s.equip((2, 2, 4, 4, 8)), 0.4)
    if shape == "kinds":
        s.equip_nics()
        s.attach("rack-1", 2)
        for kind in s.rng.sample(("gpu", "nic", "fabric"), s.pick(2, 3)):
            s.ask(exactly(kind, want(kind, s.pick(1, 1, 2))))
    elif shape == "backtrack":
        s.ask(exactly("gpus", want("gpu", s.pick(1, 2))))
        s.ask(exactly("gpus", want("gpu", 1, spell(s, "$A.index < $small"))))
    elif shape == "configured":  # Configuration is copied into the allocation, and decides nothing.
        opaque = {"driver": GPUS, "parameters": {"sharing": {"strategy": "TimeSlicing"}}}
        s.ask(some_gpus(s), config=[{"requests": ["gpus"], "opaque": opaque}])
        s.ask(some_gpus(s))
        for device_class in s.of_kind("DeviceClass"):
            device_class["spec"]["config"] = [{"opaque": opaque}]
    else:
        for _ in range(3 if shape == "three" else 2):
            s.ask(some_gpus(s))


def allocated_claims(s: DeviceScenario) -> None:
    shape = s.variant(
        *("shared", "unreserved", "stranded", "shared and new", "network", "stranded"),
        *("shared, blocked", "apart", "crowded", "leftover", "own"),
    )
    pieces = s.equip((2, 4, 4))
    piece = s.attach("rack-1", 3) if shape == "network" else s.pick(*pieces)
    node = s.node_of(piece)
    claim = s.allocated(piece, s.several(s.free(piece), 2))
    if shape == "leftover":  # Allocated devices are taken even if no pod uses them.
        s.ask(exactly("gpus", want("gpu", len(piece["spec"]["devices"]) - s.pick(0, 1, 2) or 1)))
        if s.chance(0.5):
            s.run_with(claim, node)["status"]["phase"] = "Succeeded"
        return
    s.use(claim)
    if shape in ("shared", "shared and new", "shared, blocked", "apart", "network"):
        s.run_with(claim, node)
    if shape == "own" or shape == "stranded" and s.chance(0.5):
        s.reserve(claim, s.pod)
    if shape in ("stranded", "shared, blocked"):
        block(s, node)
    if shape == "unreserved" and s.chance(0.5):  # An allocation outlives its slice.
        s.others.remove(piece)
    if shape == "shared and new" or shape in ("network", "stranded", "own") and s.chance(0.4):
        s.ask(some_gpus(s))
    if shape == "apart":
        other = s.pick(*pieces)
        if free := s.free(other):
            second = s.use(s.allocated(other, free[:1]))
            if s.chance(0.5):
                s.run_with(second, s.node_of(other))
    if shape == "crowded":  # The pod is, or becomes, the last consumer that the API allows.
        claim["status"]["reservedFor"] = [
            {"resource": "pods", "name": f"peer-{i}", "uid": str(uuid.UUID(int=i + 1))}
            for i in range(MAX_CONSUMERS - 1)
        ]
        if s.chance(0.5):
            s.reserve(claim, s.pod)


def from_template(s: DeviceScenario, owner: Obj | None) -> Obj:
    """Add a template and the claim that the controller would make of it for the pending pod."""
    template = f"template-{len(s.of_kind('ResourceClaimTemplate'))}"
    entry = s.refer(s.pod, resourceClaimTemplateName=template)
    claim = s.claim(f"{name_of(s.pod)}-{entry}-{s.rng.getrandbits(20):05x}", some_gpus(s))
    s.add(
        API, "ResourceClaimTemplate", template, s.namespace, spec={"spec": copy.copy(claim["spec"])}
    )
    claim["metadata"]["annotations"] = {"resource.kubernetes.io/pod-claim-name": entry}
    if owner:
        reference = {"apiVersion": "v1", "kind": "Pod", "name": name_of(owner), "uid": ""}
        claim["metadata"]["ownerReferences"] = [reference | {"controller": True}]
    statuses = s.pod.setdefault("status", {}).setdefault("resourceClaimStatuses", [])
    statuses.append({"name": entry, "resourceClaimName": name_of(claim)})
    return claim


def templates(s: DeviceScenario) -> None:
    shape = s.variant("one", "two", "named too", "not needed", "edited", "foreign", "one")
    s.occupy(s.equip(), 0.4)
    stranger = s.pick(None, s.bind(s.nodes[0], s.namespace))
    claim = from_template(s, stranger if shape == "foreign" else s.pod)
    if shape == "two":
        from_template(s, s.pod)
    elif shape == "named too":
        s.ask(some_gpus(s))
    elif shape == "not needed":  # A status without a claim's name stands for no claim.
        s.others.remove(claim)
        del s.pod["status"]["resourceClaimStatuses"][0]["resourceClaimName"]
        if s.chance(0.5):
            s.ask(some_gpus(s))
    elif shape == "edited":  # The claim counts, not the template.
        claim["spec"]["devices"] = {"requests": [exactly("other", want("gpu", s.pick(1, 3)))]}


def missing(s: DeviceScenario) -> None:
    shape = s.variant(
        "class", "claim", "template", "elsewhere", "deleted", "slices", "requests", "late class"
    )
    pieces = [] if shape == "slices" else s.equip()
    if s.chance(0.4):
        s.ask(some_gpus(s))
    if shape == "class":
        s.ask(*s.some([some_gpus(s)], 0.5), exactly("tpu", want("tpu")))
    elif shape == "claim":
        s.refer(s.pod, resourceClaimName="forgotten")
    elif shape == "template":
        s.refer(s.pod, resourceClaimTemplateName="forgotten")
    elif shape == "elsewhere":
        s.use(s.claim("theirs", some_gpus(s), namespace="team-b"))
    elif shape == "deleted":
        s.terminate(claim := s.ask(some_gpus(s)))
        claim["metadata"]["finalizers"] = [FINALIZER]
    elif shape == "slices":
        s.ask(some_gpus(s))
    elif shape == "requests":
        s.ask()
    else:  # A claim that is allocated needs its class no more.
        claim = s.use(s.allocated(pieces[0], s.free(pieces[0])[:1]))
        claim["spec"]["devices"]["requests"][0]["exactly"]["deviceClassName"] = "retired"


def interplay(s: DeviceScenario) -> None:
    shape = s.variant(
        *("resources", "preempt", "taints", "holders", "preempt", "affinity"),
        *("preempt both", "packing", "preempt shared", "spread"),
    )
    pieces = s.equip((1, 2, 4, 4))
    holders = s.occupy(pieces, 0.5)
    if shape in ("holders", "preempt both"):  # Evicting a pod does not free its devices.
        for piece in s.some(pieces, 1 if shape == "holders" else 0.5):
            if free := s.free(piece):
                holders.append(s.run_with(s.allocated(piece, free), s.node_of(piece)))
    if shape == "preempt shared" and s.free(pieces[0]):
        claim = s.use(s.allocated(pieces[0], s.free(pieces[0])[:1]))
        s.run_with(claim, s.node_of(pieces[0]))
    else:
        s.ask(some_gpus(s))
    spec = s.pod["spec"]
    if shape == "resources":
        s.squeeze("cpu", "memory")
    elif shape == "taints":
        for node in s.some(s.nodes, 0.6):
            effect = s.pick("NoSchedule", "NoSchedule", "PreferNoSchedule", "NoExecute")
            node["spec"]["taints"] = [{"key": s.pick("gpu", "spot"), "effect": effect}]
        spec["tolerations"] = s.some([{"key": "gpu", "operator": "Exists"}], 0.6)
    elif shape == "affinity":
        spec["nodeSelector"] = s.pick({ZONE: s.pick(*ZONES)}, {"disk": "ssd"})
    elif shape == "packing":
        s.plugin_args("NodeResourcesFit")["scoringStrategy"] = {"type": "MostAllocated"}
        s.plugin_args("DynamicResources")["filterTimeout"] = "30s"
    elif shape == "spread":
        peers = {"labelSelector": {"matchLabels": {"app": labels_of(s.pod)["app"]}}}
        for holder in holders:
            labels_of(holder)["app"] = labels_of(s.pod)["app"]
        rule = {"maxSkew": 1, "whenUnsatisfiable": s.pick("DoNotSchedule", "ScheduleAnyway")}
        spec["topologySpreadConstraints"] = [peers | rule | {"topologyKey": s.pick(HOST, ZONE)}]
    else:
        spec["priorityClassName"] = "high"
        for node in s.nodes if shape != "holders" else []:
            s.bind(node)
            s.resize(node, "cpu", -s.pick(1, demand(s.pod, "cpu") // 2, demand(s.pod, "cpu")))
        for pod in s.bound:
            pod["spec"]["priorityClassName"] = s.pick("low", "low", "medium", "scavenger", "top")
