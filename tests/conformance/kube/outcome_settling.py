"""Whether the controllers and the scheduler still owe a case something."""

from __future__ import annotations

from collections.abc import Iterator

from outcome_kubelets import Kubelets
from outcome_objects import (
    POD_OWNERS,
    annotations_of,
    condition,
    controller_of,
    find,
    has_failed,
    holds,
    is_terminating,
    live_pods,
    node_of,
    of_kind,
    pods_wanted,
    reference,
    uid_of,
)
from outcome_provisioner import PROVISIONER
from scenario_kit import Obj, units


def owned_by(owner: Obj, objects: list[Obj]) -> list[Obj]:
    return [obj for obj in objects if controller_of(obj).get("uid") == uid_of(owner)]


def was_refused(workload: Obj, objects: list[Obj]) -> bool:
    """An event says that its controller could not create something."""
    return any(
        event["involvedObject"].get("uid") == uid_of(workload)
        and event["reason"] in ("FailedCreate", "ReplicaSetCreateError")
        for event in of_kind(objects, "Event")
    )


def backing_off(objects: list[Obj]) -> list[Obj]:
    """The workloads whose controllers wait ever longer before they try to create a pod again."""
    return [owner for owner in of_kind(objects, *POD_OWNERS) if was_refused(owner, objects)]


def pod_is_settled(pod: Obj, objects: list[Obj], kubelets: Kubelets) -> bool:
    if is_terminating(pod):
        return node_of(pod) in kubelets.silent_nodes
    if not node_of(pod):
        tried = condition(pod, "PodScheduled").get("status") == "False"
        return tried and not pod["status"].get("nominatedNodeName")
    return pod["status"]["phase"] != "Pending" or kubelets.awaits_volume(pod, objects)


def owner_is_settled(owner: Obj, objects: list[Obj]) -> bool:
    kind, status = owner["kind"], owner["status"]
    pods = live_pods(owned_by(owner, objects))
    if kind == "Job" and has_failed(owner):
        return True
    if kind != "Job" and status.get("observedGeneration") != owner["metadata"]["generation"]:
        return was_refused(owner, objects)
    ready = sum(holds(pod, "Ready") for pod in pods)
    counted = status.get({"Job": "ready", "DaemonSet": "numberReady"}.get(kind, "readyReplicas"), 0)
    ending = any(map(is_terminating, owned_by(owner, objects)))
    if kind == "StatefulSet":
        waits = ending or ready < len(pods)
    else:
        waits = ending and owner["spec"].get("podReplacementPolicy") == "Failed"
    complete = len(pods) >= pods_wanted(owner) or waits or was_refused(owner, objects)
    return complete and counted == ready


def autoscaler_is_settled(autoscaler: Obj, objects: list[Obj]) -> bool:
    spec = autoscaler["spec"]
    target = find(objects, spec["scaleTargetRef"]["kind"], spec["scaleTargetRef"]["name"])
    replicas = target["spec"]["replicas"] if target else 0
    in_range = replicas == 0 or spec["minReplicas"] <= replicas <= spec["maxReplicas"]
    return in_range and bool(condition(autoscaler, "AbleToScale"))


def is_settled(obj: Obj, objects: list[Obj], kubelets: Kubelets) -> bool:
    status = obj.get("status", {})
    match obj["kind"]:
        case "Pod":
            return pod_is_settled(obj, objects, kubelets)
        case kind if kind in POD_OWNERS:
            return owner_is_settled(obj, objects)
        case "Deployment":
            seen = status.get("observedGeneration") == obj["metadata"]["generation"]
            return seen or was_refused(obj, objects)
        case "CronJob":
            return bool(owned_by(obj, objects)) or was_refused(obj, objects)
        case "HorizontalPodAutoscaler":
            return autoscaler_is_settled(obj, objects)
        case "PodDisruptionBudget":
            return bool(condition(obj, "DisruptionAllowed"))
        case "ResourceQuota":
            return bool(status.get("used", {}).keys() == obj["spec"]["hard"].keys())
        case "PersistentVolumeClaim":
            return status["phase"] == "Bound" or PROVISIONER not in annotations_of(obj)
        case "PersistentVolume":
            return bool(status["phase"] != "Pending")
    return True


def is_over_quota(objects: list[Obj]) -> bool:
    """One pod too many gets in if the quota controller recounts before it has seen the last."""
    return any(
        units("cpu", quota["status"]["used"][key]) > units("cpu", hard)
        for quota in of_kind(objects, "ResourceQuota")
        for key, hard in quota["spec"]["hard"].items()
    )


def unsettled(objects: list[Obj], kubelets: Kubelets) -> Iterator[str]:
    return (reference(obj) for obj in objects if not is_settled(obj, objects, kubelets))
