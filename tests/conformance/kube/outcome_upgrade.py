"""Replaces a case's nodes in waves, as a cloud's surge upgrade does."""

from __future__ import annotations

import copy
from collections.abc import Iterator

from control_plane import ControlPlane
from outcome_actions import Action, Drain, taint_effects
from outcome_kubelets import Kubelets
from outcome_objects import (
    app_of,
    call,
    controller_of,
    create,
    find,
    is_running,
    live_pods,
    node_of,
    of_kind,
    path_of,
    uid_of,
)
from scenario_kit import HOST, ZONE, Obj, labels_of, make, name_of


def is_daemon(pod: Obj) -> bool:
    return controller_of(pod).get("kind") == "DaemonSet"


class Upgrade(Action):
    """The surge joins, and the wave's nodes are drained at once. Each is deleted when it is empty,
    and replaced then if the surge does not stand for it. The cluster settles between these steps.
    """

    def __init__(self, plane: ControlPlane, spec: Obj, kubelets: Kubelets) -> None:
        super().__init__(plane, spec, kubelets)
        self.waves = 0
        self.replaced = 0
        # The workloads of which a new pod has been seen not to run.
        self.waited: set[str] = set()
        self._drains: list[Drain] = []
        self._objects: list[Obj] = []
        self._before: list[Obj] = []
        self._steps = self._run()

    def begin(self, objects: list[Obj]) -> None:
        self._before = objects
        self.advance(objects)

    def advance(self, objects: list[Obj]) -> bool:
        self._objects = objects
        known = set(map(uid_of, self._before))
        self.waited |= {
            app_of(pod)
            for pod in live_pods(objects)
            if not is_running(pod) and not is_daemon(pod) and uid_of(pod) not in known
        }
        return next(self._steps, False)

    def sync(self, objects: list[Obj]) -> None:
        if not self.is_under_way(objects):
            for drain in self._drains:
                drain.sync(objects)

    def is_under_way(self, objects: list[Obj]) -> bool:
        joining = (
            taint_effects(n, "node.kubernetes.io/not-ready") for n in of_kind(objects, "Node")
        )
        return any(joining) or any(drain.is_under_way(objects) for drain in self._drains)

    def _run(self) -> Iterator[bool]:
        names, surge = self.spec["nodes"], self.spec["surge"]
        size = surge + self.spec["unavailable"]
        for wave in (names[start : start + size] for start in range(0, len(names), size)):
            self.waves += 1
            for name in wave[:surge]:
                self._add_successor(name)
            if surge:
                yield True
            self._drains = [
                Drain(self.plane, self.spec | {"nodes": [name]}, self.kubelets) for name in wave
            ]
            for drain in self._drains:
                drain.begin(self._objects)
            while self._drains:
                # The server may refuse an eviction for a moment, and no change need follow that.
                yield True
                self.sync(self._objects)
                yield True
                emptied = [each.spec["nodes"][0] for each in self._drains if not each.nodes_left]
                if not emptied:
                    return
                self._drains = [each for each in self._drains if each.nodes_left]
                for name in emptied:
                    self._delete(name)
                    if name not in wave[:surge]:
                        self._add_successor(name)
            yield True

    def _node(self, name: str) -> Obj:
        node = find(self._before, "Node", name)
        assert node
        return node

    def _add_successor(self, name: str) -> None:
        old = self._node(name)
        model = self._node(self.spec["like"]) if "like" in self.spec else old
        status = copy.deepcopy(model["status"])
        if "onto" in self.spec:
            status["allocatable"] = status["capacity"] = self.spec["onto"]["allocatable"]
        node = make("v1", "Node", f"{name}-new-1", spec={}, status=status)
        labels_of(node).update(labels_of(model) | {HOST: name_of(node), ZONE: labels_of(old)[ZONE]})
        create(self.plane, node)

    def _delete(self, name: str) -> None:
        """The garbage collector would take a minute over the daemons' pods."""
        self.replaced += 1
        call(self.plane, "DELETE", path_of(self._node(name)))
        for pod in of_kind(self._objects, "Pod"):
            if node_of(pod) == name:
                call(self.plane, "DELETE", path_of(pod), {"gracePeriodSeconds": 0})
