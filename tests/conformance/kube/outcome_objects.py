"""What the recorder of outcomes reads off Kubernetes objects, and where the API serves them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from control_plane import ControlPlane
from scenario_kit import Obj, name_of

# The kinds that a recorded cluster holds, in its order: apiVersion and resource.
KINDS = {
    "Namespace": ("v1", "namespaces"),
    "Node": ("v1", "nodes"),
    "PriorityClass": ("scheduling.k8s.io/v1", "priorityclasses"),
    "CSIDriver": ("storage.k8s.io/v1", "csidrivers"),
    "StorageClass": ("storage.k8s.io/v1", "storageclasses"),
    "PersistentVolume": ("v1", "persistentvolumes"),
    "LimitRange": ("v1", "limitranges"),
    "ResourceQuota": ("v1", "resourcequotas"),
    "PersistentVolumeClaim": ("v1", "persistentvolumeclaims"),
    "Service": ("v1", "services"),
    "ConfigMap": ("v1", "configmaps"),
    "Secret": ("v1", "secrets"),
    "Deployment": ("apps/v1", "deployments"),
    "ReplicaSet": ("apps/v1", "replicasets"),
    "ReplicationController": ("v1", "replicationcontrollers"),
    "StatefulSet": ("apps/v1", "statefulsets"),
    "DaemonSet": ("apps/v1", "daemonsets"),
    "CronJob": ("batch/v1", "cronjobs"),
    "Job": ("batch/v1", "jobs"),
    "HorizontalPodAutoscaler": ("autoscaling/v2", "horizontalpodautoscalers"),
    "PodDisruptionBudget": ("policy/v1", "poddisruptionbudgets"),
    "Pod": ("v1", "pods"),
    "Event": ("v1", "events"),
}
POD_OWNERS = ("ReplicaSet", "ReplicationController", "StatefulSet", "DaemonSet", "Job")
WORKLOADS = ("Deployment", "CronJob", *POD_OWNERS)

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
RESTARTED_AT = "kubectl.kubernetes.io/restartedAt"
# A case's nodes, volumes, classes and second namespace are named CASE--SOMETHING.
SEPARATOR = "--"


class Refused(Exception):
    """The API server turned down a request that the recorder needs."""


def collection(kind: str, namespace: str = "") -> str:
    version, resource = KINDS[kind]
    root = "/api/v1" if version == "v1" else f"/apis/{version}"
    return f"{root}/namespaces/{namespace}/{resource}" if namespace else f"{root}/{resource}"


def path_of(obj: Obj) -> str:
    return f"{collection(obj['kind'], namespace_of(obj))}/{name_of(obj)}"


def call(plane: ControlPlane, method: str, path: str, body: Any = None) -> None:
    """Write to the API server. An object that has gone meanwhile needs no change."""
    media = "strategic-merge-patch+json" if method == "PATCH" else "json"
    status, reply = plane.request(method, path, body, f"application/{media}")
    if status >= 300 and (method == "POST" or status != 404):
        raise Refused(f"{method} {path}: {reply}")


def create(plane: ControlPlane, obj: Obj) -> None:
    call(plane, "POST", collection(obj["kind"], namespace_of(obj)), obj)


def namespace_of(obj: Obj) -> str:
    return str(obj["metadata"].get("namespace", ""))


def uid_of(obj: Obj) -> str:
    return str(obj["metadata"]["uid"])


def annotations_of(obj: Obj) -> dict[str, str]:
    return dict(obj["metadata"].get("annotations", {}))


def reference(obj: Obj) -> str:
    """The object as berth names it."""
    return f"{obj['kind'].lower()}/{namespace_of(obj)}/{name_of(obj)}"


def case_of(obj: Obj) -> str:
    return (namespace_of(obj) or name_of(obj)).split(SEPARATOR)[0]


def app_named(name: str) -> str:
    """`shop/web` for `shop/web-5d8f7c-x2x9z`: no workload of a case has a hyphen in its name."""
    namespace, _, rest = name.partition("/")
    return f"{namespace}/{rest.split('-')[0]}"


def app_of(obj: Obj) -> str:
    return app_named(f"{namespace_of(obj)}/{name_of(obj)}")


def of_kind(objects: Iterable[Obj], *kinds: str) -> list[Obj]:
    return [obj for obj in objects if obj["kind"] in kinds]


def find(objects: Iterable[Obj], kind: str, name: str) -> Obj | None:
    return next((obj for obj in of_kind(objects, kind) if name_of(obj) == name), None)


def condition(obj: Obj, name: str) -> Obj:
    conditions = obj.get("status", {}).get("conditions") or []
    return next((each for each in conditions if each["type"] == name), {})


def holds(obj: Obj, name: str) -> bool:
    return condition(obj, name).get("status") == "True"


def controller_of(obj: Obj) -> Obj:
    owners = obj["metadata"].get("ownerReferences", [])
    return next((owner for owner in owners if owner.get("controller")), {})


def node_of(pod: Obj) -> str:
    return str(pod["spec"].get("nodeName", ""))


def is_terminating(obj: Obj) -> bool:
    return "deletionTimestamp" in obj["metadata"]


def live_pods(objects: Iterable[Obj]) -> list[Obj]:
    return [
        pod
        for pod in of_kind(objects, "Pod")
        if not is_terminating(pod) and pod["status"]["phase"] in ("Pending", "Running")
    ]


def is_running(pod: Obj) -> bool:
    return bool(pod["status"]["phase"] == "Running")


def template_of(workload: Obj) -> Obj:
    spec = workload["spec"]
    template: Obj = spec.get("jobTemplate", workload)["spec"]["template"]
    return template


def has_failed(job: Obj) -> bool:
    """A Job that has lost an index for good fails too, once the others have ended."""
    return holds(job, "FailureTarget") or bool(job["status"].get("failedIndexes"))


def pods_wanted(workload: Obj) -> int:
    """How many pods a stored workload runs at once."""
    if workload["kind"] == "DaemonSet":
        return int(workload["status"]["desiredNumberScheduled"])
    spec = workload["spec"].get("jobTemplate", workload)["spec"]
    if workload["kind"] in ("Job", "CronJob"):
        return int(min(spec["parallelism"], spec["completions"]))
    return int(spec["replicas"])
