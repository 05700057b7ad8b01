"""A copy of the cluster that watches keep up to date, filed by case."""

from __future__ import annotations

import http.client
import json
import ssl
import threading
import time
from collections import defaultdict
from collections.abc import Callable

from control_plane import ControlPlane
from outcome_objects import (
    KINDS,
    case_of,
    collection,
    condition,
    holds,
    is_terminating,
    namespace_of,
    node_of,
    uid_of,
)
from scenario_kit import Obj, name_of

ORDER = {kind: rank for rank, kind in enumerate(KINDS)}


def progress(obj: Obj) -> object:
    """The part of an object whose change means that something is still happening."""
    status = obj.get("status", {})
    if obj["kind"] == "Pod":
        tried = condition(obj, "PodScheduled").get("status")
        state = (status["phase"], holds(obj, "Ready"), is_terminating(obj))
        return node_of(obj), tried, status.get("nominatedNodeName"), state
    return obj.get("spec"), {key: value for key, value in status.items() if key != "conditions"}


class Mirror:
    """Calls `on_change` with the case of each object that changes. Events are no change."""

    def __init__(self, plane: ControlPlane, on_change: Callable[[str], None]) -> None:
        self.changed_at: dict[str, float] = {}
        self.preempted: set[str] = set()
        self.failure: Exception | None = None
        self._plane = plane
        self._on_change = on_change
        self._lock = threading.Lock()
        self._cases: dict[str, dict[str, Obj]] = defaultdict(dict)

    def start(self) -> None:
        """Objects that exist by now are left out."""
        for kind in KINDS:
            version = self._plane.request("GET", collection(kind))[1]["metadata"]["resourceVersion"]
            threading.Thread(target=self._follow, args=(kind, version), daemon=True).start()

    def objects(self, case: str) -> list[Obj]:
        with self._lock:
            objects = list(self._cases[case].values())
        return sorted(objects, key=lambda o: (ORDER[o["kind"]], namespace_of(o), name_of(o)))

    def _follow(self, kind: str, version: str) -> None:
        try:
            while True:
                version = self._watch(kind, version)
        except Exception as error:  # Also how a watch ends when the control plane does.
            self.failure = error

    def _watch(self, kind: str, version: str) -> str:
        """Read until the server ends the watch, and return the version to go on from."""
        query = f"watch=1&allowWatchBookmarks=1&resourceVersion={version}"
        if kind == "Event":
            query += "&fieldSelector=type%3DWarning"
        context = ssl.create_default_context(cafile=self._plane.ca_file)
        connection = http.client.HTTPSConnection("127.0.0.1", self._plane.port, context=context)
        headers = {"Authorization": f"Bearer {self._plane.token}"}
        connection.request("GET", f"{collection(kind)}?{query}", headers=headers)
        for line in connection.getresponse():
            event = json.loads(line)
            if event.get("type", "ERROR") == "ERROR":
                raise RuntimeError(f"the watch of {kind} failed: {event}")
            version = event["object"]["metadata"]["resourceVersion"]
            if event["type"] != "BOOKMARK":
                self._store(event["object"], gone=event["type"] == "DELETED")
        return version

    def _store(self, obj: Obj, gone: bool) -> None:
        obj["metadata"].pop("managedFields", None)
        case, uid = case_of(obj), uid_of(obj)
        if condition(obj, "DisruptionTarget").get("reason") == "PreemptionByScheduler":
            self.preempted.add(uid)
        with self._lock:
            former = self._cases[case].pop(uid, None)
            if not gone:
                self._cases[case][uid] = obj
        if obj["kind"] == "Event":
            return
        if gone or former is None or progress(former) != progress(obj):
            self.changed_at[case] = time.monotonic()
        self._on_change(case)
