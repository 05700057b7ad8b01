#!/usr/bin/env python3
"""Record accounting cases from the real Kubernetes programs. See README.md."""

from __future__ import annotations

import argparse
import copy
import json
import lzma
import math
import random
import re
import signal
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from check_accounting import canonical_message, quantity
from control_plane import ControlPlane, program

Json = dict[str, Any]
Amounts = dict[str, int]
T = TypeVar("T")

GPU = "example.com/gpu"
HUGE = "hugepages-2Mi"
DISK = "ephemeral-storage"
MERGE = "application/merge-patch+json"
LONG_GRACE = 10**9  # Seconds. Keeps a terminating pod's quota charge independent of the clock.
REPEATS = 64  # Dry runs that collect the messages of a refusal with several possible causes.

# Each ladder ascends, so a limit drawn at or above its request's rung is valid.
LADDERS: dict[str, list[Any]] = {
    "cpu": ["0", "0.0005", "10m", "50m", "100m", "0.2", "250m", 0.5, "750m", 1, "1500m", "2", "4"],
    "memory": [
        "0",
        "100m",
        "16Mi",
        "50M",
        "64Mi",
        "0.1Gi",
        "129e6",
        "128Mi",
        "256Mi",
        400000000,
        "512Mi",
        "1G",
        "1Gi",
        "1.5Gi",
        "4Gi",
    ],
    DISK: ["0", "10Mi", "100M", "500Mi", "1Gi", "2G", "5Gi"],
}
QUOTA_STEPS: dict[str, list[str]] = {
    "cpu": ["500m", "2", "3500m", "5", "8", "12", "16", "24"],
    "memory": ["1Gi", "3G", "4Gi", "6Gi", "8Gi", "12Gi", "24Gi"],
    DISK: ["0", "500Mi", "2Gi", "6Gi"],
    "pods": ["0", "1", "2", "3", "4", "5", "6", "8", "10"],
    GPU: ["0", "1", "2", "4"],
    HUGE: ["0", "4Mi", "16Mi"],
}
COLLECTIONS = {
    "Namespace": "/api/v1/namespaces",
    "Node": "/api/v1/nodes",
    "Pod": "/api/v1/namespaces/{}/pods",
    "LimitRange": "/api/v1/namespaces/{}/limitranges",
    "ResourceQuota": "/api/v1/namespaces/{}/resourcequotas",
    "PriorityClass": "/apis/scheduling.k8s.io/v1/priorityclasses",
    "RuntimeClass": "/apis/node.k8s.io/v1/runtimeclasses",
}


# Objects and quantities


def obj(kind: str, name: str, namespace: str = "", **fields: Any) -> Json:
    version = re.sub(r"^/apis?/|(?<=v1)/.*", "", COLLECTIONS[kind])
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": version, "kind": kind, "metadata": metadata, **fields}


def node(name: str, capacity: Json, allocatable: Json) -> Json:
    ready = [{"type": "Ready", "status": "True"}]
    status = {"capacity": capacity, "allocatable": allocatable, "conditions": ready}
    return obj("Node", name, status=status)


def amounts(resources: Json) -> Amounts:
    """Millicores for cpu, base units for the rest, rounded up; zeros left out."""
    scaled = {r: quantity(q) * (1000 if r == "cpu" else 1) for r, q in resources.items()}
    return {r: math.ceil(v) for r, v in scaled.items() if v}


def exact(resources: Json) -> Counter[str]:
    """A Counter of fractions: + adds two of them and | takes the larger of each resource."""
    values: Json = {name: quantity(text) for name, text in resources.items()}
    return Counter(values)


def pod_limits(spec: Json) -> Counter[str]:
    """A pod's limits. Each use is checked against the sum that the quota controller reports."""
    sidecars: Counter[str] = Counter()
    peak: Counter[str] = Counter()
    for container in spec.get("initContainers", []):
        running = sidecars + exact(container["resources"].get("limits", {}))
        peak |= running
        if container.get("restartPolicy") == "Always":
            sidecars = running
    apps = (exact(c["resources"].get("limits", {})) for c in spec["containers"])
    total = sum(apps, sidecars) | peak
    for name, value in exact(spec.get("resources", {}).get("limits", {})).items():
        total[name] = value
    for name, value in exact(spec.get("overhead", {})).items():
        if total[name]:
            total[name] += value
    return total


# Random input


class Generator:
    def __init__(self, seed: int) -> None:
        self.rng = random.Random(seed)
        self.priority_classes = [
            obj(
                "PriorityClass",
                f"tier-{letter}",
                value=self.rng.choice([-10, 0, 1, 100, 5000, 10**9]) - self.rng.randrange(3),
            )
            for letter in "abcdef"
        ]
        self.priority_classes[1]["preemptionPolicy"] = "Never"
        self.runtime_classes = [obj("RuntimeClass", "plain", handler="plain")]
        for index, names in enumerate([["cpu"], ["memory"]] + [["cpu", "memory"]] * 3):
            fixed = {r: self.rng.choice(LADDERS[r][2:9]) for r in names}
            self.runtime_classes.append(
                obj(
                    "RuntimeClass",
                    f"sandbox-{index}",
                    handler="sandbox",
                    overhead={"podFixed": fixed},
                )
            )

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def rung(self, resource: str) -> int:
        """Mostly an ordinary value, sometimes zero or a fraction of the smallest unit."""
        if self.chance(0.06):
            return self.rng.choice([0, 0, 1])
        return self.rng.randrange(2, len(LADDERS[resource]) - 2)

    def resources(self, style: str) -> Json:
        found: Json = {"requests": {}, "limits": {}}
        for name, ladder in LADDERS.items():
            if name == DISK and not self.chance(0.15):
                continue
            low = self.rung(name)
            high = min(low + self.rng.randrange(4), len(ladder) - 1)
            shape = style
            if style == "mixed" or name == DISK:
                shape = self.rng.choice(["none", "requests", "limits", "both", "equal", "zero"])
            if shape in ("requests", "both", "equal"):
                found["requests"][name] = ladder[low]
            if shape in ("limits", "both", "equal"):
                found["limits"][name] = ladder[low if shape == "equal" else high]
            if shape == "zero":
                found["requests"][name] = "0"
                if self.chance(0.6):
                    found["limits"][name] = ladder[self.rng.choice([0, high, high])]
        if self.chance(0.07):
            found["limits"][GPU] = self.rng.randint(1, 2)
        if self.chance(0.06) and "memory" in found["requests"] | found["limits"]:
            found["limits"][HUGE] = self.rng.choice(["2Mi", "4Mi", "8Mi"])
        return {key: value for key, value in found.items() if value}

    def container(self, name: str, style: str) -> Json:
        resources = self.resources(style)
        return {"name": name, "image": "app:1"} | ({"resources": resources} if resources else {})

    def pod(
        self, name: str, namespace: str, runtimes: Sequence[Json], complete: bool = False
    ) -> Json:
        """A complete pod states cpu and memory everywhere, as most quotas demand."""
        rng = self.rng
        pod_level = self.chance(0.12)
        styles = ["both", "both", "equal", "limits"]
        if not complete:
            styles += ["none"] * 4 + ["mixed"] * 3 + ["zero"] * 2 + ["requests"]
        style = rng.choice(["none", "none", "requests", "mixed"] if pod_level else styles)
        apps = [self.container(f"app{i}", style) for i in range(rng.choice([1, 1, 1, 2, 2, 3]))]
        spec: Json = {"containers": apps}
        for index in range(rng.choice([0, 0, 0, 0, 1, 1, 2, 3])):
            init = self.container(f"init{index}", style if self.chance(0.9) else "mixed")
            if self.chance(0.5):
                init["restartPolicy"] = "Always"
            spec.setdefault("initContainers", []).append(init)
        if pod_level:
            sizes = {"cpu": rng.choice(["3", "4", "6"]), "memory": rng.choice(["3Gi", "4Gi", "6G"])}
            spec["resources"] = {
                key: {r: sizes[r] for r in rng.choice([["cpu"], ["memory"], [*sizes], [*sizes]])}
                for key in rng.choice([["requests"], ["limits"], ["requests", "limits"]])
            }
        if runtimes and self.chance(0.3):
            spec["runtimeClassName"] = rng.choice(runtimes)["metadata"]["name"]
        return obj("Pod", name, namespace, spec=spec)

    def limit_ranges(self, namespace: str) -> list[Json]:
        """No two defaults compete: between those the API server chooses at random."""
        rng = self.rng
        groups = rng.choice([[["cpu", "memory"]]] * 4 + [[["cpu"], ["memory"]], [[*LADDERS]]])
        ranges = []
        for index, names in enumerate(groups):
            keys: Any = rng.choice(
                [
                    ["default"],
                    ["defaultRequest"],
                    ["default", "defaultRequest"],
                    ["max"],
                    ["min"],
                    ["default", "defaultRequest"],
                    ["min", "max"],
                    ["default", "defaultRequest", "max"],
                    ["min", "defaultRequest", "default", "max"],
                    ["maxLimitRequestRatio"],
                    ["default"],
                    ["default", "defaultRequest"],
                    ["default", "defaultRequest"],
                    ["default", "defaultRequest", "maxLimitRequestRatio"],
                    [],
                ]
            )
            item: Json = {"type": "Container"}
            for name in names:
                ladder, size = LADDERS[name], len(LADDERS[name])
                values = {
                    "min": ladder[2],
                    "defaultRequest": ladder[rng.randrange(2, size // 2 + 1)],
                    "default": ladder[rng.randrange(size - 4, size - 1)],
                    "max": ladder[rng.randrange(size - 2, size)],
                    "maxLimitRequestRatio": rng.choice(["2", "2.5", "4", "10"]),
                }
                for key in keys:
                    item.setdefault(key, {})[name] = values[key]
            items = [item] if keys else []
            if not keys or self.chance(0.15):
                items.append(
                    {"type": "Pod"}
                    | rng.choice(
                        [
                            {"max": {"cpu": "3"}},
                            {"max": {"cpu": "4", "memory": "3Gi"}},
                            {"min": {"memory": "100Mi"}},
                            {"maxLimitRequestRatio": {"cpu": "4"}},
                        ]
                    )
                )
            ranges.append(obj("LimitRange", f"range-{index}", namespace, spec={"limits": items}))
        return ranges

    def quota(self, name: str, namespace: str, classes: Sequence[str]) -> Json:
        rng = self.rng
        scopes: Sequence[str] = rng.choice(
            [[]] * 6
            + [
                ["BestEffort"],
                ["BestEffort"],
                ["NotBestEffort"],
                ["NotBestEffort"],
                ["Terminating"],
                ["NotTerminating"],
                ["PriorityClass"],
                ["PriorityClass"],
                ["PriorityClass"],
                ["NotBestEffort", "NotTerminating"],
                ["BestEffort", "PriorityClass"],
                ["CrossNamespacePodAffinity"],
            ]
        )
        keys = ["pods", "count/pods"]
        if "BestEffort" not in scopes:
            keys += [p + r for p in ("", "requests.", "limits.") for r in ("cpu", "memory")]
        if not scopes:
            keys += [
                DISK,
                f"requests.{DISK}",
                f"limits.{DISK}",
                f"requests.{GPU}",
                HUGE,
                f"requests.{HUGE}",
            ]
        spec: Json = {
            "hard": {
                key: rng.choice(QUOTA_STEPS[re.sub(r"^(requests\.|limits\.|count/)", "", key)])
                for key in rng.sample(keys, rng.randint(1, min(4, len(keys) - 1)))
            }
        }
        for scope in scopes:
            if scope != "PriorityClass" and self.chance(0.7):
                spec.setdefault("scopes", []).append(scope)
                continue
            term: Json = {"scopeName": scope, "operator": "Exists"}
            if scope == "PriorityClass":
                term["operator"] = rng.choice(["In", "In", "NotIn", "Exists", "DoesNotExist"])
                if term["operator"] in ("In", "NotIn"):
                    term["values"] = rng.sample(classes, rng.randint(1, 2))
            spec.setdefault("scopeSelector", {"matchExpressions": []})
            spec["scopeSelector"]["matchExpressions"].append(term)
        return obj("ResourceQuota", name, namespace, spec=spec)

    def applicant(
        self, name: str, namespace: str, classes: Sequence[str], runtimes: Sequence[Json]
    ) -> Json:
        rng = self.rng
        pod = self.pod(name, namespace, runtimes, complete=self.chance(0.4))
        spec = pod["spec"]
        if self.chance(0.4):
            spec["priorityClassName"] = rng.choice(classes)
        if self.chance(0.25):
            spec["activeDeadlineSeconds"] = 600
        if self.chance(0.03):
            spec["schedulingGates"] = [{"name": "example.com/hold"}]
        if self.chance(0.08):
            term = {"topologyKey": "zone", "labelSelector": {"matchLabels": {"app": "other"}}}
            term |= rng.choice([{"namespaceSelector": {}}, {"namespaces": ["other"]}, {}])
            preferred = [{"weight": 1, "podAffinityTerm": term}]
            spec["affinity"] = {
                "podAntiAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": preferred}
            }
        if self.chance(0.05):
            spec |= rng.choice(
                [
                    {"priorityClassName": "missing"},
                    {"runtimeClassName": "missing"},
                    {"priorityClassName": "system-node-critical"},
                    {"priority": 0},
                    {"priority": 7},
                    {"priorityClassName": "system-cluster-critical"},
                    {"preemptionPolicy": "Never"},
                    {"overhead": {"cpu": "33m"}},
                ]
            )
        return pod

    def resized_status(self, pod: Json) -> Json:
        """The status a kubelet reports while the spec differs from what it has granted."""
        spec = pod["spec"]
        sidecars = [c for c in spec.get("initContainers", []) if c.get("restartPolicy")]
        status: Json = {}
        for field, containers in [
            ("containerStatuses", spec["containers"]),
            ("initContainerStatuses", sidecars),
        ]:
            for container in containers:
                granted = copy.deepcopy(container["resources"])
                for name in ("cpu", "memory"):
                    if name in granted.get("requests", {}) and self.chance(0.7):
                        ceiling = quantity(granted.get("limits", {}).get(name, "1Ti"))
                        steps = [q for q in LADDERS[name][2:] if quantity(q) <= ceiling]
                        if steps:
                            granted["requests"][name] = self.rng.choice(steps)
                status.setdefault(field, []).append(
                    {
                        "name": container["name"],
                        "image": "app:1",
                        "imageID": "",
                        "ready": True,
                        "restartCount": 0,
                        "state": {"running": {}},
                        "resources": granted,
                        "allocatedResources": granted.get("requests", {}),
                    }
                )
        reason = self.rng.choice(["Deferred", "Infeasible"])
        status["conditions"] = [{"type": "PodResizePending", "status": "True", "reason": reason}]
        return status


# The real programs


def wait_for(what: str, probe: Callable[[], T | None], seconds: float = 120) -> T:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        if found := probe():
            return found
        time.sleep(0.2)
    raise TimeoutError(what)


class Cluster:
    def __init__(self, plane: ControlPlane) -> None:
        self.plane = plane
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


# Admission cases


def prepare_admission(cluster: Cluster, gen: Generator, name: str, has_default: bool) -> Json:
    """Create everything that precedes the pods under test."""
    rng = gen.rng
    default = gen.priority_classes[0] | ({"globalDefault": True} if has_default else {})
    classes = [default, *rng.sample(gen.priority_classes[1:], 2)]
    class_names = [c["metadata"]["name"] for c in classes]
    runtimes = rng.sample(gen.runtime_classes, rng.choice([0, 0, 1, 2]))
    namespace = obj("Namespace", name)
    cluster.create(namespace)
    residents = []
    for index in range(rng.choice([0, 0, 1, 2, 3])):
        pod = gen.pod(f"old-{index}", name, runtimes)
        pod["spec"]["nodeName"] = "vast"
        if gen.chance(0.3):
            pod["spec"]["priorityClassName"] = rng.choice(class_names)
        if cluster.create_if_valid(pod):
            phase = rng.choice(["Running"] * 4 + ["Succeeded", "Failed"])
            cluster.set_status(pod, {"phase": phase})
            if phase == "Running" and gen.chance(0.25):
                cluster.delete(pod, LONG_GRACE)
            residents.append(cluster.read(pod))
    ranges = gen.limit_ranges(name) if gen.chance(0.5) else []
    quotas = [
        gen.quota(f"quota-{index}", name, class_names)
        for index in range(rng.choice([0, 0, 1, 1, 1, 1, 1, 2, 2, 3]))
    ]
    policies = [item for item in ranges + quotas if cluster.create_if_valid(item)]
    pods = [
        gen.applicant(f"new-{i}", name, class_names, runtimes) for i in range(rng.randint(4, 10))
    ]
    return {
        "name": name,
        "kind": "admission",
        "objects": [namespace, *classes, *runtimes, *policies],
        "residents": residents,
        "pods": pods,
    }


def admit(cluster: Cluster, case: Json, pod: Json) -> tuple[Json, Json | None]:
    """Return the expectation for a pod and, if it was admitted, the pod as stored."""
    expect = {"namespace": case["name"], "name": pod["metadata"]["name"]}
    code, reply = cluster.submit(pod)
    if code == 201:
        facts = {"qosClass": reply["status"]["qosClass"], "priority": reply["spec"]["priority"]}
        return expect | facts, reply
    if code not in (403, 422):
        raise RuntimeError(reply)
    replies = [reply]
    kinds = Counter(item["kind"] for item in case["objects"])
    cause = "ResourceQuota" if "quota" in reply["message"] else "LimitRange"
    if code == 403 and kinds[cause] > 1:
        replies += [cluster.submit(pod, dry_run=True)[1] for _ in range(REPEATS)]
    texts = [re.split("is forbidden: |is invalid: ", r["message"], maxsplit=1)[1] for r in replies]
    distinct = {canonical_message(text): text for text in texts}
    return expect | {"status": "refused", "code": code, "messages": sorted(distinct.values())}, None


def audit_limits(cluster: Cluster, live: dict[str, list[Json]]) -> None:
    hard = {f"limits.{name}": "1Pi" for name in LADDERS}
    for namespace in live:
        cluster.create(obj("ResourceQuota", "audit", namespace, spec={"hard": hard}))
    for quota in cluster.fill_quota_status():
        if quota["metadata"]["name"] == "audit":
            pods = live[quota["metadata"]["namespace"]]
            total = sum((pod_limits(pod["spec"]) for pod in pods), Counter[str]())
            for name in LADDERS:
                if quantity(quota["status"]["used"][f"limits.{name}"]) != total[name]:
                    raise RuntimeError(f"limits differ from the quota controller's: {quota}")


def record_admission(cluster: Cluster, gen: Generator, count: int) -> list[Json]:
    room = {
        "cpu": "100000",
        "memory": "100Ti",
        DISK: "100Ti",
        HUGE: "1Ti",
        GPU: "10000",
        "pods": "100000",
    }
    vast = node("vast", room, room)
    for item in [vast, obj("Namespace", "meter")]:
        cluster.create(item)
    switch = count * 2 // 3  # From this case on, one PriorityClass is the global default.
    cases = [
        prepare_admission(cluster, gen, f"admission-{i:03}", i >= switch) for i in range(count)
    ]
    cluster.fill_quota_status()
    time.sleep(1)  # The admission plugins read from caches of their own.

    admitted: list[tuple[Json, Json]] = []
    live: dict[str, list[Json]] = {}
    for index, case in enumerate(cases):
        if index == switch:
            cluster.call("PATCH", cluster.path(gen.priority_classes[0]), {"globalDefault": True})
            time.sleep(1)
        residents, pods = case.pop("residents"), case.pop("pods")
        results = [admit(cluster, case, pod) for pod in pods]
        case["objects"] += [vast, *residents, *pods]
        case["expect"] = [expect for expect, _ in results]
        admitted += [(expect, stored) for expect, stored in results if stored]
        live[case["name"]] = [p for p in residents if p["status"]["phase"] == "Running"]
        live[case["name"]] += [stored for _, stored in results if stored]
    audit_limits(cluster, live)

    # A twin alone on a node name of its own makes the scheduler's cache show one pod's requests.
    kept = ("containers", "initContainers", "resources", "runtimeClassName", "overhead")
    for index, (_, stored) in enumerate(admitted):
        spec = {key: stored["spec"][key] for key in kept if key in stored["spec"]}
        cluster.create(obj("Pod", f"twin-{index}", "meter", spec=spec | {"nodeName": f"m{index}"}))
    ungated = sum("schedulingGates" not in p["spec"] for pods in live.values() for p in pods)
    with cluster.scheduler() as scheduler:
        cache = cluster.cache(scheduler, ungated + len(admitted))
    for index, (expect, stored) in enumerate(admitted):
        gated = "schedulingGates" in stored["spec"]
        expect["status"] = "gated" if gated else "scheduled"
        expect["node"] = None if gated else "vast"
        expect["requests"] = cache[f"m{index}"]["requested"]
        expect["limits"] = amounts(pod_limits(stored["spec"]))
    return cases


# Books cases


def prepare_books(cluster: Cluster, gen: Generator, name: str) -> Json:
    rng = gen.rng
    cluster.create(obj("Namespace", name))
    nodes = []
    for index in range(rng.randint(1, 3)):
        cores, kib = rng.choice([2, 4, 8, 16]), rng.randrange(4 * 10**6, 32 * 10**6, 4)
        capacity = {"cpu": str(cores), "memory": f"{kib}Ki", DISK: "50Gi", "pods": "110"}
        capacity |= {GPU: "4", HUGE: "64Mi"} if gen.chance(0.75) else {}
        allocatable = capacity | {
            "cpu": f"{cores * 1000 - rng.choice([0, 70, 500])}m",
            "memory": f"{kib - rng.choice([0, 102400, 614400])}Ki",
            DISK: "48318382001",
        }
        nodes.append(cluster.create(node(f"{name}-n{index}", capacity, allocatable)))
    pods = []
    for index in range(rng.randint(1, 6 * len(nodes))):
        pod = gen.pod(f"pod-{index}", name, gen.runtime_classes)
        home = rng.choice(nodes)["metadata"]["name"]
        waiting = gen.chance(0.06)
        pod["spec"] |= {"schedulerName": "absent"} if waiting else {"nodeName": home}
        stored = cluster.create_if_valid(pod)
        if not stored:
            continue
        pods.append(stored)
        if waiting:
            cluster.set_status(pod, {"nominatedNodeName": home} if gen.chance(0.5) else {})
            continue
        phase = rng.choice(
            ["Running"] * 12 + ["Pending", "Pending", "Unknown", "Succeeded", "Failed"]
        )
        resized = phase == "Running" and "resources" not in pod["spec"] and gen.chance(0.1)
        cluster.set_status(pod, {"phase": phase} | (gen.resized_status(stored) if resized else {}))
        if gen.chance(0.15):
            # The finalizer keeps a finished pod, which would otherwise go at once.
            if phase in ("Succeeded", "Failed"):
                cluster.call(
                    "PATCH", cluster.path(pod), {"metadata": {"finalizers": ["example.com/keep"]}}
                )
            cluster.delete(pod, 30)
    return {"name": name, "kind": "books", "objects": [cluster.read(item) for item in nodes + pods]}


def differences(held: Amounts, printed: Amounts) -> Json:
    return {
        name: {"held": held.get(name, 0), "describe": printed.get(name, 0)}
        for name in sorted(held | printed)
        if held.get(name) != printed.get(name)
    }


def node_limits(specs: Sequence[Json], described: Json) -> Amounts:
    """Checked against kubectl, which must agree once pod-level resources are left out."""
    blind = sum((pod_limits(spec | {"resources": {}}) for spec in specs), Counter[str]())
    if any(quantity(text) != blind[name] for name, text in described["limits"].items()):
        raise RuntimeError(f"limits differ from kubectl's: {described}")
    return dict(sum((Counter(amounts(pod_limits(spec))) for spec in specs), Counter[str]()))


def books_entry(
    item: Json, specs: Sequence[Json], cached: Json, after: Json, scoring: Amounts, described: Json
) -> Json:
    requested, limits = cached["requested"], node_limits(specs, described)
    return {
        "name": item["metadata"]["name"],
        "pods": cached["pods"],
        "capacity": amounts(item["status"]["capacity"]),
        "allocatable": amounts(item["status"]["allocatable"]),
        "requested": requested,
        "terminating": dict(Counter(requested) - Counter(after["requested"])),
        "scoringRequested": scoring,
        "limits": limits,
        "describe": described,
        "disagree": {
            "requested": differences(requested, amounts(described["requests"])),
            "limits": differences(limits, amounts(described["limits"])),
        },
    }


def record_books(cluster: Cluster, gen: Generator, count: int) -> list[Json]:
    cases: list[Json] = []
    spare = {"cpu": "1", "memory": "1Gi", "pods": "1"}
    cluster.create(node("spare", spare, spare))  # A lone feasible node would not be scored.
    with cluster.scheduler() as scheduler:
        for start in range(0, count, 30):  # Under 100 nodes at a time, so that all are scored.
            batch = [
                prepare_books(cluster, gen, f"books-{i:03}")
                for i in range(start, min(start + 30, count))
            ]
            items = [item for case in batch for item in case["objects"]]
            holders = [
                item
                for item in items
                if "nodeName" in item["spec"]
                and item["status"]["phase"] not in ("Succeeded", "Failed")
            ]
            leaving = [pod for pod in holders if "deletionTimestamp" in pod["metadata"]]
            described = cluster.describe_nodes()
            cached = cluster.cache(scheduler, len(holders))
            scoring = cluster.scoring_view()
            for pod in leaving:
                cluster.delete(pod)
            after = cluster.cache(scheduler, len(holders) - len(leaving))
            for case in batch:
                nodes = {n["metadata"]["name"]: n for n in case["objects"] if n["kind"] == "Node"}
                case["expect"] = [
                    books_entry(
                        item,
                        [p["spec"] for p in holders if p["spec"]["nodeName"] == name],
                        cached[name],
                        after[name],
                        scoring[name],
                        described[name],
                    )
                    for name, item in nodes.items()
                ]
            for item in items:
                if "deletionTimestamp" not in item["metadata"]:
                    cluster.delete(item)
            cases += batch
    return cases


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--admission", type=int, default=240, help="number of admission cases")
    parser.add_argument("--books", type=int, default=160, help="number of books cases")
    args = parser.parse_args()
    gen = Generator(args.seed)
    cases: list[Json] = []
    for record, count in [(record_admission, args.admission), (record_books, args.books)]:
        if count:
            with ControlPlane() as plane:
                cluster = Cluster(plane)
                for item in gen.priority_classes + gen.runtime_classes:
                    cluster.create(item)
                time.sleep(1)
                cases += record(cluster, gen, count)
    with lzma.open(args.out, "wt") as out:
        out.writelines(json.dumps(case, separators=(",", ":")) + "\n" for case in cases)
    print(f"{len(cases)} cases written to {args.out}")


if __name__ == "__main__":
    main()
