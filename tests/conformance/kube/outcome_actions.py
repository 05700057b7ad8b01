"""What is done to a settled cluster: an apply, a restart, a new scale, a drain, an outage."""

from __future__ import annotations

import json
import re
import subprocess

from control_plane import ControlPlane, program
from outcome_kubelets import Kubelets, now
from outcome_objects import (
    RESTARTED_AT,
    call,
    controller_of,
    live_pods,
    namespace_of,
    node_of,
    of_kind,
    path_of,
    reference,
    uid_of,
)
from scenario_kit import ZONE, Obj, key_of, make, name_of

UNREACHABLE = "node.kubernetes.io/unreachable"


def apply_releases(plane: ControlPlane, releases: dict[str, list[Obj]]) -> dict[str, list[str]]:
    """Apply every case's release with one run of kubectl. Returns its complaints by case."""
    folder = plane.dir / "releases"
    folder.mkdir()
    for case, release in releases.items():
        items = {"apiVersion": "v1", "kind": "List", "items": release}
        (folder / f"{case}.json").write_text(json.dumps(items))
    flags = [f"--kubeconfig={plane.kubeconfig}", f"--cache-dir={plane.dir / 'cache'}"]
    argv = [program("kubectl"), "apply", *flags, "--validate=false", "--openapi-patch=false"]
    done = subprocess.run([*argv, "-f", str(folder)], capture_output=True, text=True)
    if done.returncode != 0 and not re.search("Error from server|is invalid", done.stderr):
        raise RuntimeError(f"kubectl apply failed: {done.stderr}")
    complaints: dict[str, list[str]] = {}
    for case, text in re.findall(r'error when \w+ "[^"]*/([\w-]+)\.json": (.*)', done.stderr):
        complaints.setdefault(case, []).append(re.sub(r"\{.*\}", "{...}", text))
    return complaints


def taint_effects(node: Obj, key: str) -> set[str]:
    return {taint["effect"] for taint in node["spec"].get("taints", []) if taint["key"] == key}


def times_out(pod: Obj) -> bool:
    """The pod tolerates an unreachable node only for a while."""
    tolerations = pod["spec"]["tolerations"]
    return any(
        each.get("key") == UNREACHABLE and "tolerationSeconds" in each for each in tolerations
    )


class Action:
    """`begin` is called once, and then `sync` whenever one of the case's objects changes.

    `advance` is called each time that the cluster has settled, until it returns False.
    """

    def __init__(self, plane: ControlPlane, spec: Obj, kubelets: Kubelets) -> None:
        self.plane = plane
        self.spec = spec
        self.kubelets = kubelets

    def begin(self, objects: list[Obj]) -> None:
        pass

    def sync(self, objects: list[Obj]) -> None:
        pass

    def advance(self, objects: list[Obj]) -> bool:
        return False

    def is_under_way(self, objects: list[Obj]) -> bool:
        return False


class Restart(Action):
    """As `kubectl rollout restart`."""

    def begin(self, objects: list[Obj]) -> None:
        (workload,) = (obj for obj in objects if reference(obj) == self.spec["workload"])
        template = {"metadata": {"annotations": {RESTARTED_AT: now()}}}
        call(self.plane, "PATCH", path_of(workload), {"spec": {"template": template}})


class Scale(Action):
    """Sets the replicas of workloads or, if it names none, raises each autoscaler's minimum."""

    def begin(self, objects: list[Obj]) -> None:
        for obj in objects:
            if (replicas := self.spec["replicas"].get(reference(obj))) is not None:
                call(self.plane, "PATCH", path_of(obj), {"spec": {"replicas": replicas}})
            elif obj["kind"] == "HorizontalPodAutoscaler" and not self.spec["replicas"]:
                most = obj["spec"]["maxReplicas"]
                call(self.plane, "PATCH", path_of(obj), {"spec": {"minReplicas": most}})


class Drain(Action):
    """As `kubectl drain --ignore-daemonsets`, which cordons all and then empties each in turn.

    A refused eviction is tried again when something changes, instead of every five seconds.
    """

    def __init__(self, plane: ControlPlane, spec: Obj, kubelets: Kubelets) -> None:
        super().__init__(plane, spec, kubelets)
        self.nodes_left: list[str] = list(spec["nodes"])
        # The server's or kubectl's word on each pod that is in the way.
        self.blocked: dict[str, str] = {}
        # kubectl evicts nothing from a node if it objects to one of its pods.
        self.gave_up = False
        self._evicted: set[str] = set()

    def begin(self, objects: list[Obj]) -> None:
        for node in self._nodes(objects):
            call(self.plane, "PATCH", path_of(node), {"spec": {"unschedulable": True}})

    def sync(self, objects: list[Obj]) -> None:
        while self.nodes_left and not self.gave_up and not self.is_under_way(objects):
            pods = [
                pod
                for pod in of_kind(objects, "Pod")
                if node_of(pod) == self.nodes_left[0]
                and controller_of(pod).get("kind") != "DaemonSet"
            ]
            self.blocked = {key_of(pod): why for pod in pods if (why := self._objection(pod))}
            self.gave_up = bool(self.blocked)
            if not pods:
                del self.nodes_left[0]
            elif not self.gave_up:
                for pod in pods:
                    self._evict(pod)
                return

    def is_under_way(self, objects: list[Obj]) -> bool:
        """Evictions wait until the cordons have been seen, so that no pod slips back."""
        cordon = "node.kubernetes.io/unschedulable"
        return not all(taint_effects(node, cordon) for node in self._nodes(objects))

    def _nodes(self, objects: list[Obj]) -> list[Obj]:
        return [node for node in of_kind(objects, "Node") if name_of(node) in self.spec["nodes"]]

    def _objection(self, pod: Obj) -> str:
        if not live_pods([pod]):
            return ""
        has_scratch = any("emptyDir" in volume for volume in pod["spec"].get("volumes", []))
        if has_scratch and "--delete-emptydir-data" not in self.spec["flags"]:
            return "it has local storage"
        if not controller_of(pod) and "--force" not in self.spec["flags"]:
            return "it declares no controller"
        return ""

    def _evict(self, pod: Obj) -> None:
        if uid_of(pod) in self._evicted:
            return
        if "--disable-eviction" in self.spec["flags"]:
            status, reply = self.plane.request("DELETE", path_of(pod))
        else:
            eviction = make("policy/v1", "Eviction", name_of(pod), namespace_of(pod))
            status, reply = self.plane.request("POST", f"{path_of(pod)}/eviction", eviction)
        if status < 300 or status == 404:
            self._evicted.add(uid_of(pod))
        else:
            self.blocked[key_of(pod)] = reply["message"]


class Outage(Action):
    """A zone's kubelets fall silent. Its nodes then stay unreachable, or are deleted."""

    def __init__(self, plane: ControlPlane, spec: Obj, kubelets: Kubelets) -> None:
        super().__init__(plane, spec, kubelets)
        self._deletes = "--delete-nodes" in spec["flags"]
        self._tainted = False

    def begin(self, objects: list[Obj]) -> None:
        """Write what the node controller would once its grace period had passed."""
        self.kubelets.silent_nodes = {name_of(node) for node in self._nodes(objects)}
        unknown = {"type": "Ready", "status": "Unknown", "reason": "NodeStatusUnknown"}
        status = {"conditions": [unknown | {"lastTransitionTime": now()}]}
        for node in self._nodes(objects):
            call(self.plane, "PATCH", f"{path_of(node)}/status", {"status": status})
        for pod in live_pods(objects):
            if node_of(pod) in self.kubelets.silent_nodes:
                self.kubelets.make_unready(pod)

    def sync(self, objects: list[Obj]) -> None:
        nodes = self._nodes(objects)
        effects = [taint_effects(node, UNREACHABLE) for node in nodes]
        if self._tainted or any(each != {"NoSchedule", "NoExecute"} for each in effects):
            return
        self._tainted = True
        if self._deletes:
            for node in nodes:
                call(self.plane, "DELETE", path_of(node))

    def is_under_way(self, objects: list[Obj]) -> bool:
        """All pods of a deleted node go. On an unreachable one they get as far as terminating."""
        due = of_kind(objects, "Pod") if self._deletes else filter(times_out, live_pods(objects))
        return not self._tainted or any(node_of(pod) in self.kubelets.silent_nodes for pod in due)

    def _nodes(self, objects: list[Obj]) -> list[Obj]:
        nodes = of_kind(objects, "Node")
        return [node for node in nodes if node["metadata"]["labels"][ZONE] == self.spec["zone"]]
