"""Drives the real programs, and reads the books of kube-scheduler and kubectl."""

from __future__ import annotations

import re
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from accounting_kit import COLLECTIONS, DISK, Amounts, Json, obj
from control_plane import ControlPlane, program

T = TypeVar("T")

MERGE = "application/merge-patch+json"


def wait_for(what: str, probe: Callable[[], T | None], seconds: float = 120) -> T:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        if found := probe():
            return found
        time.sleep(0.2)
    raise TimeoutError(what)


class Cluster:
    def __init__(self, plane: ControlPlane, gates: str = "") -> None:
        self.plane = plane
        self.gates = gates
        self.log = plane.dir / "kube-scheduler.log"
        self.log_offset = 0

    @staticmethod
    def collection(item: Json) -> str:
        return COLLECTIONS[item["kind"]].format(item["metadata"].get("namespace"))

    def path(self, item: Json) -> str:
        return f"{self.collection(item)}/{item['metadata']['name']}"

    def call(self, method: str, path: str, body: Any = None) -> Json:
        content_type = MERGE if method == "PATCH" else "application/json"
        code, reply = self.plane.request(method, path, body, content_type)
        if code >= 300:
            raise RuntimeError(f"{method} {path}: {reply}")
        return dict(reply)

    def submit(self, item: Json, dry_run: bool = False) -> tuple[int, Json]:
        query = "?dryRun=All" if dry_run else ""
        return self.plane.request("POST", self.collection(item) + query, item)

    def create(self, item: Json) -> Json:
        return self.call("POST", self.collection(item), item)

    def create_if_valid(self, item: Json) -> Json | None:
        code, reply = self.submit(item)
        if code not in (201, 422):
            raise RuntimeError(reply)
        return reply if code == 201 else None

    def read(self, item: Json) -> Json:
        found = self.call("GET", self.path(item))
        found["metadata"].pop("managedFields", None)
        return found

    def set_status(self, pod: Json, status: Json) -> None:
        self.call("PATCH", self.path(pod) + "/status", {"status": status})

    def delete(self, item: Json, grace: int = 0) -> None:
        self.call("DELETE", f"{self.path(item)}?gracePeriodSeconds={grace}")

    @contextmanager
    def running(self, name: str, *flags: str) -> Iterator[subprocess.Popen[bytes]]:
        child = self.plane.spawn(
            name,
            f"--kubeconfig={self.plane.kubeconfig}",
            "--secure-port=0",
            "--leader-elect=false",
            "--kube-api-qps=2000",
            "--kube-api-burst=2000",
            f"--feature-gates={self.gates}",
            *flags,
        )
        try:
            yield child
        finally:
            child.kill()
            child.wait()

    def fill_quota_status(self) -> list[Json]:
        """Run the quota controller only this long, so that it never races with admission."""

        def filled() -> list[Json] | None:
            quotas = self.call("GET", "/api/v1/resourcequotas")["items"]
            done = all(
                q["status"].get("used", {}).keys() == q["spec"]["hard"].keys() for q in quotas
            )
            return quotas if done else None

        with self.running("kube-controller-manager", "--controllers=resourcequota"):
            return wait_for("quota status", filled)

    def log_until(self, what: str, marker: str) -> str:
        def probe() -> str | None:
            with self.log.open() as log:
                log.seek(self.log_offset)
                text = log.read()
            return text if re.search(marker, text) else None

        text = wait_for(what, probe)
        self.log_offset += len(text.encode())
        return text

    @contextmanager
    def scheduler(self) -> Iterator[subprocess.Popen[bytes]]:
        self.log_offset = self.log.stat().st_size if self.log.exists() else 0
        with self.running("kube-scheduler", "-v=3", "--vmodule=resource_allocation=10") as child:
            self.log_until("scheduler start", "Handlers synced")
            yield child

    def cache(self, scheduler: subprocess.Popen[bytes], pods: int) -> dict[str, Json]:
        """The scheduler's cache by node name, once it holds this many pods."""

        def dump() -> dict[str, Json] | None:
            scheduler.send_signal(signal.SIGUSR2)
            text = self.log_until("cache dump", "Dump of scheduling queue")
            nodes: dict[str, Json] = {}
            for name, held, count in re.findall(
                r"Node name: (\S+)\n.*\n\s*Requested Resources: (.*)\n.*\n.*number: (\d+)", text
            ):
                fields = {key: int(value) for key, value in re.findall(r"([\w./-]+):(\d+)", held)}
                names = {"MilliCPU": "cpu", "Memory": "memory", "EphemeralStorage": DISK}
                requested = {names.get(key, key): value for key, value in fields.items() if value}
                nodes[name] = {"pods": int(count), "requested": requested}
            return nodes if sum(n["pods"] for n in nodes.values()) == pods else None

        return wait_for("scheduler cache", dump)

    def scoring_view(self) -> dict[str, Amounts]:
        """What NodeResourcesFit scores each node on, shown by a pod that asks for exactly zero."""
        resources = {"requests": {"cpu": "0", "memory": "0"}}
        containers = [{"name": "app", "image": "app:1", "resources": resources}]
        probe = self.create(obj("Pod", "probe", "default", spec={"containers": containers}))
        text = self.log_until("probe", 'Successfully bound pod to node" pod="default/probe"')
        self.delete(probe)
        pattern = (
            r'node="(\S+)" resourceAllocationScorer="LeastAllocated"'
            r".*requestedResource=\[(\d+),(\d+)\]"
        )
        return {n: {"cpu": int(c), "memory": int(m)} for n, c, m in re.findall(pattern, text)}

    def describe_nodes(self) -> dict[str, Json]:
        text = subprocess.run(
            [
                program("kubectl"),
                f"--kubeconfig={self.plane.kubeconfig}",
                f"--cache-dir={self.plane.dir / 'cache'}",
                "describe",
                "nodes",
            ],
            check=True,
            capture_output=True,
            text=True,
        ).stdout
        nodes = {}
        for name, count, table in re.findall(
            r"^Name: +(\S+).*?Non-terminated Pods:\s+\((\d+) in"
            r".*?Allocated resources:(.*?)^Events:",
            text,
            re.M | re.S,
        ):
            rows = [line.split() for line in re.sub(r"\(-?\d+%\)", "", table).splitlines()[4:]]
            nodes[name] = {
                "pods": int(count),
                "requests": {row[0]: row[1] for row in rows},
                "limits": {row[0]: row[2] for row in rows},
            }
        return nodes
