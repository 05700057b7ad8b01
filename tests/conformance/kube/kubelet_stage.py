"""Sets scenes up on one real kubelet, one after another, and reads its verdicts."""

from __future__ import annotations

import copy
import itertools
import re

from accounting_cluster import Cluster
from accounting_kit import GPU, Amounts, Json, obj
from kubelet_pods import NODE_CRITICAL, container, written
from kubelet_process import Kubelet
from kubelet_runtime import FAILS, LINGERS, RUNS, SUCCEEDS
from kubelet_scenes import PAST, Resident, Scene

MARK = "example.com/mark"
IMAGES = {
    "terminating": LINGERS,
    "vanished": LINGERS,
    "succeeded": SUCCEEDS,
    "failed": FAILS,
    "crashing": FAILS,
}
PHASES = {"succeeded": "Succeeded", "failed": "Failed", "rejected": "Failed", "starting": "Pending"}
PREEMPTING = r'"Preempting pod to free up resources" pod="([^"]+)"'


def name_of(pod: Json) -> str:
    return str(pod["metadata"]["name"])


def has_verdict(status: Json) -> bool:
    return status.get("phase") == "Failed" or "containerStatuses" in status


def dressed(resident: Resident) -> Json:
    """Its pod, with what will take it to its state."""
    pod = copy.deepcopy(resident.pod)
    spec = pod["spec"]
    for each in spec["containers"]:
        each["image"] = IMAGES.get(resident.state, RUNS)
    if resident.state in ("succeeded", "failed"):
        spec["restartPolicy"] = "Never"
    elif resident.state == "starting":
        spec.setdefault("initContainers", []).append(container("endless", {}))
    elif resident.state == "rejected":
        spec["nodeSelector"] = {"absent": "label"}
    elif resident.state == "finalizing":
        pod["metadata"]["finalizers"] = ["example.com/keep"]
    return pod


class Stage:
    """The node's pods are in a namespace of the node's name."""

    def __init__(self, cluster: Cluster, kubelet: Kubelet) -> None:
        self.cluster, self.kubelet = cluster, kubelet
        self.node = obj("Node", kubelet.name)
        self.namespace = cluster.create(obj("Namespace", kubelet.name))
        self.pods = f"/api/v1/namespaces/{kubelet.name}/pods"
        self.marks = itertools.count()

    def play(self, scene: Scene) -> Json:
        self.set_node(scene, scene.extended)
        for is_past in (True, False):
            self.settle([r for r in scene.residents if (r.state in PAST) == is_past])
        if scene.extended_later is not None:
            self.set_node(scene, scene.extended_later)
        objects = [self.cluster.read(each) for each in (self.namespace, self.node)] + self.stored()
        pod, expect = self.force(scene)
        self.clear(scene)
        case = {"name": scene.name, "family": scene.family}
        return case | {"objects": objects, "pod": pod, "expect": expect}

    def stored(self) -> list[Json]:
        pods = self.cluster.call("GET", self.pods)["items"]
        for pod in pods:
            pod["metadata"].pop("managedFields", None)
        return [{"apiVersion": "v1", "kind": "Pod"} | pod for pod in pods]

    def status(self, name: str) -> Json:
        code, pod = self.cluster.plane.request("GET", f"{self.pods}/{name}")
        return dict(pod["status"]) if code == 200 else {}

    def verdict(self, name: str) -> Json:
        return self.kubelet.wait(name, lambda: s if has_verdict(s := self.status(name)) else None)

    def set_node(self, scene: Scene, extended: Amounts) -> None:
        """Returns once the kubelet admits a pod that selects a new mark, so has seen the change."""
        listed = {GPU: None} | written(extended)
        self.cluster.set_status(self.node, {"capacity": listed, "allocatable": listed})
        mark = {MARK: str(next(self.marks))}
        spec = {"taints": scene.taints, "unschedulable": scene.cordoned}
        change = {"metadata": {"labels": scene.labels | mark}, "spec": spec}
        self.cluster.call("PATCH", self.cluster.path(self.node), change)
        probe = {
            "nodeName": self.kubelet.name,
            "nodeSelector": mark,
            "priorityClassName": NODE_CRITICAL,
            "tolerations": [{"operator": "Exists"}],
            "containers": [container("app", {})],
        }

        def is_admitted() -> bool:
            name = f"probe-{next(self.marks)}"
            pod = self.cluster.create(obj("Pod", name, self.kubelet.name, spec=probe))
            phase: str = self.verdict(name)["phase"]
            self.cluster.delete(pod)
            self.kubelet.wait("the probe to go", lambda: name not in self.kubelet.pods())
            return phase != "Failed"

        self.kubelet.wait("the node's change", is_admitted)

    def await_phase(self, name: str, *phases: str) -> None:
        def is_reached() -> bool:
            status = self.status(name)
            return has_verdict(status) and status["phase"] in phases

        self.kubelet.wait(f"{name} to be {phases}", is_reached)

    def settle(self, residents: list[Resident]) -> None:
        names = [
            self.kubelet.add_static(dressed(each))
            if each.state == "static"
            else name_of(self.cluster.create(dressed(each)))
            for each in residents
        ]
        for name, each in zip(names, residents):
            self.await_phase(name, PHASES.get(each.state, "Running"))
        for name, each in zip(names, residents):
            if each.state in ("terminating", "finalizing", "vanished"):
                self.begin_to_stop(each.pod)
            if each.state == "vanished":
                self.cluster.delete(each.pod)
            if each.state == "finalizing":
                self.await_phase(name, "Succeeded", "Failed")
            if each.wants:
                self.resize(each.pod, each.wants)

    def begin_to_stop(self, pod: Json) -> None:
        self.cluster.delete(pod, grace=600)
        self.kubelet.wait("a pod to stop", lambda: name_of(pod) in self.kubelet.runtime.stopping)

    def resize(self, pod: Json, wants: Amounts) -> None:
        """Returns once the kubelet has put it off or refused it."""
        change = {"containers": [{"name": "app", "resources": {"requests": written(wants)}}]}
        path = f"{self.cluster.path(pod)}/resize"
        code, reply = self.cluster.plane.request(
            "PATCH", path, {"spec": change}, "application/strategic-merge-patch+json"
        )
        if code != 200:
            raise RuntimeError(reply)

        def is_answered() -> bool:
            conditions = self.status(name_of(pod))["conditions"]
            return any(each["type"] == "PodResizePending" for each in conditions)

        self.kubelet.wait("an answer to the resize", is_answered)

    def mirror(self, pod: Json) -> Json:
        """What the API server would store for a static pod."""
        metadata = pod["metadata"] | {
            "name": f"{name_of(pod)}-{self.kubelet.name}",
            "annotations": {"kubernetes.io/config.mirror": "0"},
        }
        path = f"{self.pods}?dryRun=All"
        return self.cluster.call("POST", path, pod | {"metadata": metadata})

    def force(self, scene: Scene) -> tuple[Json, Json]:
        start = self.kubelet.log.stat().st_size
        if scene.is_static:
            pod = self.mirror(scene.pod)
            self.kubelet.add_static(scene.pod)
        else:
            pod = self.cluster.create(scene.pod)

        def victims() -> list[str]:
            """From the log, since a victim that was terminating leaves no status."""
            with self.kubelet.log.open() as log:
                log.seek(start)
                return sorted(re.findall(PREEMPTING, log.read()))

        def judged() -> Json | None:
            for victim in victims():
                self.kubelet.runtime.let_go(victim.partition("/")[2])
            status = self.status(name_of(pod))
            # A static pod that is rejected gets no mirror.
            if scene.is_static and not status:
                status = self.kubelet.pods().get(name_of(pod), {}).get("status", {})
            return status if has_verdict(status) else None

        status = self.kubelet.wait(f"a verdict on {name_of(pod)}", judged)
        expect: Json = {"admitted": status["phase"] != "Failed", "victims": victims()}
        if not expect["admitted"]:
            expect |= {"reason": status["reason"], "message": status["message"]}
        del pod["status"]
        pod["metadata"].pop("managedFields", None)
        return pod, expect

    def clear(self, scene: Scene) -> None:
        """A kubelet without cgroups crashes if it carries out a resize. So none may get room, and
        no pod that runs is deleted by force, which it may take for a resize."""
        for each in scene.residents:
            if each.wants:
                self.begin_to_stop(each.pod)
        self.kubelet.remove_static()
        for each in scene.residents:
            self.kubelet.runtime.let_go(name_of(each.pod))
            if each.state == "finalizing":
                path = self.cluster.path(each.pod)
                self.cluster.call("PATCH", path, {"metadata": {"finalizers": None}})

        self.cluster.call("DELETE", f"{self.pods}?gracePeriodSeconds=1")
        self.kubelet.wait("an empty kubelet", lambda: not self.kubelet.pods())
        # The kubelet may have made a mirror again, before it saw that the file was gone.
        self.cluster.call("DELETE", f"{self.pods}?gracePeriodSeconds=0")
