"""The scripted kubelets of one case."""

from __future__ import annotations

import threading
from datetime import UTC, datetime

from control_plane import ControlPlane
from outcome_objects import (
    Refused,
    call,
    controller_of,
    find,
    is_terminating,
    node_of,
    of_kind,
    path_of,
    uid_of,
)
from scenario_kit import Obj, name_of

CRASHING_IMAGE = "example.com/crashes:1"
UNATTACHED_DRIVER = "files.csi.example.com"
KILLED_BY_SIGTERM = 143
# A pod with this grace period takes all of it to end.
SLOW_TO_END = 5


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def single_attach_volumes(pod: Obj, objects: list[Obj]) -> set[str]:
    """The pod's volumes that can be attached to only one node at a time."""
    names = set()
    for source in pod["spec"].get("volumes", []):
        claim_name = source.get("persistentVolumeClaim", {}).get("claimName", "")
        claim = find(objects, "PersistentVolumeClaim", claim_name)
        volume = claim and find(objects, "PersistentVolume", claim["spec"].get("volumeName", ""))
        if not volume or "ReadWriteMany" in volume["spec"]["accessModes"]:
            continue
        if volume["spec"].get("csi", {}).get("driver") not in (None, UNATTACHED_DRIVER):
            names.add(name_of(volume))
    return names


def pod_status(pod: Obj, phase: str, state: Obj, ready: bool) -> Obj:
    def report(container: Obj) -> Obj:
        identity = {"name": container["name"], "image": container["image"], "imageID": ""}
        return identity | {"state": state, "ready": ready, "restartCount": 0}

    conditions = [
        {"type": name, "status": str(value), "lastTransitionTime": now()}
        for name, value in (("Initialized", True), ("ContainersReady", ready), ("Ready", ready))
    ]
    return {
        "phase": phase,
        "startTime": pod["status"].get("startTime", now()),
        "conditions": conditions,
        "containerStatuses": [report(each) for each in pod["spec"]["containers"]],
        "initContainerStatuses": [report(each) for each in pod["spec"].get("initContainers", [])],
    }


class Kubelets:
    """A bound pod starts at once and runs for ever, and a deleted pod goes at once.

    A pod does not start while a pod on another node uses one of its single-attach volumes.
    `CRASHING_IMAGE` never becomes ready, and `SLOW_TO_END` delays a pod's end.
    """

    def __init__(self, plane: ControlPlane) -> None:
        self.silent_nodes: set[str] = set()
        self._plane = plane
        self._started: set[str] = set()
        self._stopped: set[str] = set()

    def sync(self, objects: list[Obj]) -> None:
        for pod in of_kind(objects, "Pod"):
            if node_of(pod) in ("", *self.silent_nodes) or uid_of(pod) in self._stopped:
                continue
            if is_terminating(pod):
                self._stop(pod)
            elif uid_of(pod) not in self._started and not self.awaits_volume(pod, objects):
                self._start(pod)

    def awaits_volume(self, pod: Obj, objects: list[Obj]) -> bool:
        volumes = single_attach_volumes(pod, objects)
        return bool(volumes) and any(
            volumes & single_attach_volumes(other, objects)
            for other in of_kind(objects, "Pod")
            if uid_of(other) in self._started and node_of(other) != node_of(pod)
        )

    def make_unready(self, pod: Obj) -> None:
        self._report(pod, pod_status(pod, "Running", {"running": {"startedAt": now()}}, False))

    def fail(self, pod: Obj, exit_code: int = 1) -> None:
        ended = {"terminated": {"exitCode": exit_code, "reason": "Error", "finishedAt": now()}}
        self._report(pod, pod_status(pod, "Failed", ended, False))

    def _start(self, pod: Obj) -> None:
        self._started.add(uid_of(pod))
        crashes = pod["spec"]["containers"][0]["image"] == CRASHING_IMAGE
        looping = {"waiting": {"reason": "CrashLoopBackOff"}}
        state = looping if crashes else {"running": {"startedAt": now()}}
        self._report(pod, pod_status(pod, "Running", state, not crashes))

    def _stop(self, pod: Obj) -> None:
        self._stopped.add(uid_of(pod))
        if pod["spec"]["terminationGracePeriodSeconds"] == SLOW_TO_END:
            threading.Timer(SLOW_TO_END, self._remove, [pod]).start()
        else:
            self._remove(pod)

    def _remove(self, pod: Obj) -> None:
        # Only the Job controller reads how a deleted pod ended.
        if controller_of(pod).get("kind") == "Job" and pod["status"]["phase"] != "Failed":
            self.fail(pod, KILLED_BY_SIGTERM)
        options = {"gracePeriodSeconds": 0, "preconditions": {"uid": uid_of(pod)}}
        self._write(pod, "DELETE", "", options)

    def _report(self, pod: Obj, status: Obj) -> None:
        self._write(pod, "PATCH", "/status", {"metadata": {"uid": uid_of(pod)}, "status": status})

    def _write(self, pod: Obj, method: str, subresource: str, body: Obj) -> None:
        try:
            call(self._plane, method, path_of(pod) + subresource, body)
        except Refused:
            # A StatefulSet may have given the name to another pod.
            status, stored = self._plane.request("GET", path_of(pod))
            if status == 200 and uid_of(stored) == uid_of(pod):
                raise
