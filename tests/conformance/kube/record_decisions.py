#!/usr/bin/env python3
"""Record what the real kube-scheduler decides on generated scenarios. See README.md."""

from __future__ import annotations

import argparse
import copy
import json
import lzma
import re
import subprocess
import sys
import threading
import time
import urllib.request
from base64 import b64encode
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from control_plane import ControlPlane, program, release
from scenario_kit import Obj, Scenario, fixtures, key_of, name_of
from scenarios import FAMILIES, generate

# Kind -> (resource, etcd directory), in the order of creation.
KINDS = {
    "Node": ("nodes", "minions"),
    "CSIDriver": ("csidrivers", "csidrivers"),
    "CSINode": ("csinodes", "csinodes"),
    "StorageClass": ("storageclasses", "storageclasses"),
    "CSIStorageCapacity": ("csistoragecapacities", "csistoragecapacities"),
    "Service": ("services", "services/specs"),
    "ReplicaSet": ("replicasets", "replicasets"),
    "StatefulSet": ("statefulsets", "statefulsets"),
    "ReplicationController": ("replicationcontrollers", "controllers"),
    "PodDisruptionBudget": ("poddisruptionbudgets", "poddisruptionbudgets"),
    "Pod": ("pods", "pods"),
    "PersistentVolumeClaim": ("persistentvolumeclaims", "persistentvolumeclaims"),
    "PersistentVolume": ("persistentvolumes", "persistentvolumes"),
    "VolumeAttachment": ("volumeattachments", "volumeattachments"),
    "DeviceClass": ("deviceclasses", "deviceclasses"),
    "ResourceSlice": ("resourceslices", "resourceslices"),
    "ResourceClaim": ("resourceclaims", "resourceclaims"),
    "ResourceClaimTemplate": ("resourceclaimtemplates", "resourceclaimtemplates"),
    "DeviceTaintRule": ("devicetaintrules", "devicetaintrules"),
}
FIXTURE_RESOURCES = {
    "Namespace": "namespaces",
    "PriorityClass": "priorityclasses",
    "RuntimeClass": "runtimeclasses",
}
APISERVER_FLAGS = ("--watch-cache=false", "--enable-priority-and-fairness=false")
VERBOSITY = "--vmodule=schedule_one=10,preemption=5,executor=5,binder=4,default_binder=3"
LOG_LINE = re.compile(r'[IWE]\d{4} [^\]]*\] ("(?:[^"\\]|\\.)*")(.*)')
LOG_FIELD = re.compile(r'(\w+)=("(?:[^"\\]|\\.)*"|\S+)')


class Dropped(Exception):
    """The scenario gave no usable decision. The text up to the first colon names the cause."""


def collection(obj: Obj) -> str:
    version, namespace = obj["apiVersion"], obj["metadata"].get("namespace")
    resource = FIXTURE_RESOURCES.get(obj["kind"]) or KINDS[obj["kind"]][0]
    root = "/api/v1" if version == "v1" else f"/apis/{version}"
    return f"{root}/namespaces/{namespace}/{resource}" if namespace else f"{root}/{resource}"


def etcd_span(directory: str) -> Obj:
    """The range of keys under /registry/DIRECTORY/."""
    start, end = (b64encode(f"/registry/{directory}{c}".encode()).decode() for c in "/0")
    return {"key": start, "range_end": end}


class Cluster:
    """Loads one scenario at a time into the API server."""

    def __init__(self, plane: ControlPlane, gates: str = "") -> None:
        self.plane = plane
        self.gates = gates
        self._pool = ThreadPoolExecutor(3)
        self._uids: dict[tuple[str, str], str] = {}
        self._fixtures = [self._fixture(obj) for obj in fixtures()]
        time.sleep(0.5)  # Admission reads priority and runtime classes from a cache.

    def call(self, method: str, path: str, body: Any = None) -> Obj:
        status, reply = self.plane.request(method, path, body)
        if status >= 300:
            raise Dropped(f"refused by the API server: {reply['message']}")
        reply["metadata"].pop("managedFields", None)
        return dict(reply)

    def load(self, scenario: Scenario) -> list[Obj]:
        """Create the objects and return them as the API server now holds them."""
        wanted, stored = copy.deepcopy(scenario.objects), []
        for kind in KINDS:
            futures = [self._pool.submit(self._create, o) for o in wanted if o["kind"] == kind]
            for future in futures:
                future.exception()  # Let every request end before any failure is raised.
            stored += [future.result() for future in futures]
        used = {obj["metadata"].get("namespace") for obj in stored}
        for field in ("priorityClassName", "runtimeClassName"):
            used |= {obj["spec"].get(field) for obj in stored if obj["kind"] == "Pod"}
        return [obj for obj in self._fixtures if name_of(obj) in used] + stored

    def clear(self, scenario: Scenario) -> None:
        """Delete in etcd itself: no controller runs here to remove finalizers."""
        kinds = {obj["kind"] for obj in scenario.objects}
        self.transact([{"requestDeleteRange": etcd_span(KINDS[kind][1])} for kind in kinds])

    def transact(self, operations: list[Obj]) -> Obj:
        """Run one transaction in etcd."""
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        body = json.dumps({"success": operations}).encode()
        with direct.open(f"{self.plane.etcd_url}/v3/kv/txn", body) as reply:
            return dict(json.load(reply))

    def _fixture(self, obj: Obj) -> Obj:
        if name_of(obj) == "default":
            return self.call("GET", f"{collection(obj)}/default")
        return self.call("POST", collection(obj), obj)

    def _create(self, obj: Obj) -> Obj:
        references = list(obj["metadata"].get("ownerReferences", []))
        references += [obj["spec"]["claimRef"]] if "claimRef" in obj.get("spec", {}) else []
        references += obj.get("status", {}).get("reservedFor", [])
        for reference in references:
            if not reference["uid"]:
                reference["uid"] = self._uids[reference.get("kind", "Pod"), reference["name"]]
        grace = obj["metadata"].pop("deletionGracePeriodSeconds", None)
        stored = self.call("POST", collection(obj), obj)
        self._uids[obj["kind"], name_of(obj)] = stored["metadata"]["uid"]
        path = f"{collection(obj)}/{name_of(obj)}"
        if "status" in obj and obj["kind"] != "Node":
            stored["status"] = stored.get("status", {}) | obj["status"]
            stored = self.call("PUT", f"{path}/status", stored)
        if grace:
            self.call("DELETE", f"{path}?gracePeriodSeconds={grace}")
            stored = self.call("GET", path)
        return stored


def log_entries(lines: Iterable[str]) -> Iterator[tuple[str, dict[str, str]]]:
    last = ""
    for last in lines:
        if match := LOG_LINE.match(last):
            fields = {
                key: json.loads(value) if value.startswith('"') else value
                for key, value in LOG_FIELD.findall(match[2])
            }
            yield json.loads(match[1]), fields
    raise Dropped(f"no decision: {last.strip()}")


def read_decision(lines: Iterable[str], pod: str) -> Obj:
    """Turn the scheduler's log of its first attempt on the pod into an expectation."""
    scores: dict[str, dict[str, int]] = {}
    totals: dict[str, int] = {}
    victims: dict[str, str] = {}
    message, started, preempting, preempted, asynchronous = "", False, False, False, False
    for text, fields in log_entries(lines):
        chosen = text in ("Attempting to bind pod to node", "AssumePodVolumes")
        failed = text.startswith(("Unable to schedule pod", "Error scheduling pod"))
        if pod not in (fields.get("pod"), fields.get("preemptor")):
            # A nominated pod that is tried first must fail and keep its nomination.
            if not started and (chosen or failed and "not eligible" not in fields["err"]):
                raise Dropped(f"another pod went first: {text} {fields}")
            continue
        if text == "Attempting to schedule pod":
            started = True
        elif "victim" in fields:
            victims[fields["victim"]] = fields["node"]
            # Before 1.33, the victims are deleted within the attempt.
            preempted = preempted or not asynchronous
        elif text == "Start the preemption asynchronously":
            asynchronous = True
        elif text == "Async Preemption finished completely":
            preempted = True
        elif message:
            continue  # A later attempt.
        elif text == "Plugin scored node for pod":
            scores.setdefault(fields["node"], {})[fields["plugin"]] = int(fields["score"])
        elif text == "Calculated node's final score for pod":
            totals[fields["node"]] = int(fields["score"])
        elif text == "Status after running PostFilter plugins for pod":
            preempting = not fields["status"] or "found a potential placement" in fields["status"]
        elif chosen:
            return placement(fields["node"], scores, totals)
        elif failed:
            message = fields["err"]
            if not message.startswith("0/"):
                raise Dropped(f"scheduler error: {message}")
        if message and not preempting:
            return {"feasible": [], "best": [], "message": message}
        if message and preempted:
            (node,) = set(victims.values())
            return {
                "feasible": [],
                "best": [],
                "message": message,
                "preemption": {"node": node, "victims": sorted(victims)},
            }
    raise AssertionError("log_entries ends by raising")


def placement(node: str, scores: dict[str, dict[str, int]], totals: dict[str, int]) -> Obj:
    if not totals:
        return {"feasible": [node], "best": [node]}
    best = sorted(name for name, total in totals.items() if total == max(totals.values()))
    assert node in best and all(sum(scores.get(n, {}).values()) == totals[n] for n in totals)
    return {
        "feasible": sorted(totals),
        "best": best,
        "scores": {n: dict(sorted(scores.get(n, {}).items())) for n in sorted(totals)},
    }


def confirm(cluster: Cluster, scenario: Scenario, expect: Obj) -> None:
    """Check the log against the API: the PodScheduled message, the nomination, the victims."""
    path = f"{collection(scenario.pod)}/{name_of(scenario.pod)}"
    for _ in range(400):
        status = cluster.call("GET", path)["status"]
        if messages := [c.get("message") for c in status.get("conditions", [])]:
            break
        time.sleep(0.005)
    if "preemption" not in expect:
        if messages != [expect["message"]]:
            raise Dropped(f"log and API differ: {messages} / {expect['message']}")
        return
    untouched = [p for p in scenario.bound if "deletionGracePeriodSeconds" not in p["metadata"]]
    logged = {key_of(p) for p in untouched} & set(expect["preemption"]["victims"])
    deleted = {
        key_of(p)
        for p in cluster.call("GET", "/api/v1/pods")["items"]
        if "deletionTimestamp" in p["metadata"]
    } & {key_of(p) for p in untouched}
    if logged != deleted or status.get("nominatedNodeName") != expect["preemption"]["node"]:
        raise Dropped(f"log and API differ: {expect['preemption']} / {sorted(deleted)}")


def scheduler_config(cluster: Cluster, scenario: Scenario) -> str:
    config = {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        **(scenario.config or {}),
        "clientConnection": {"kubeconfig": str(cluster.plane.kubeconfig)},
    }
    return json.dumps(config)


def observe(cluster: Cluster, scenario: Scenario) -> tuple[list[Obj], Obj]:
    """Run a fresh scheduler on the scenario. It waits for its configuration on stdin."""
    argv = [
        program("kube-scheduler"),
        "--config=/dev/stdin",
        "--secure-port=0",
        "--leader-elect=false",
        f"--feature-gates={cluster.gates}",
        VERBOSITY,
    ]
    scheduler = subprocess.Popen(argv, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    assert scheduler.stdin and scheduler.stderr
    watchdog = threading.Timer(10, scheduler.kill)
    try:
        objects = cluster.load(scenario)
        watchdog.start()
        scheduler.stdin.write(scheduler_config(cluster, scenario))
        scheduler.stdin.close()
        expect = read_decision(scheduler.stderr, key_of(scenario.pod))
        if "message" in expect:
            confirm(cluster, scenario, expect)
        return objects, expect
    finally:
        watchdog.cancel()
        scheduler.kill()
        scheduler.wait()
        cluster.clear(scenario)


def record(cluster: Cluster, scenario: Scenario, twice: bool) -> Obj:
    objects, expect = observe(cluster, scenario)
    if (twice or "preemption" in expect) and (again := observe(cluster, scenario)[1]) != expect:
        raise Dropped(f"result varies: {expect} / {again}")
    return {
        "config": scenario.config,
        "objects": objects,
        "pod": key_of(scenario.pod),
        "expect": expect,
    }


def outcome(expect: Obj) -> str:
    if expect["feasible"]:
        return "fit"
    return "preempt" if "preemption" in expect else "do not fit"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument(
        "--per-family",
        type=int,
        required=True,
        help="scenarios per family, times the family's weight",
    )
    parser.add_argument("--out", type=Path, required=True, help="FILE.jsonl.xz")
    parser.add_argument("--family", action="append", choices=FAMILIES, help="only this family")
    parser.add_argument(
        "--twice", action="store_true", help="record every case twice, not only those that preempt"
    )
    parser.add_argument("--feature-gates", default="", help="for the server and the scheduler")
    args = parser.parse_args()

    lines: list[str] = []
    rules = {"release": release(), "gates": args.feature_gates}
    with ControlPlane([*APISERVER_FLAGS, f"--feature-gates={args.feature_gates}"]) as plane:
        cluster = Cluster(plane, args.feature_gates)
        has_claims = plane.request("GET", "/apis/resource.k8s.io/v1")[0] == 200
        for family in args.family or [name for name in FAMILIES if has_claims or name != "dra"]:
            tally: Counter[str] = Counter()
            for index in range(round(args.per_family * FAMILIES[family].weight)):
                name = f"{family}-{index:03}"
                try:
                    case = record(cluster, generate(family, args.seed, index), args.twice)
                except Dropped as cause:
                    print(f"dropped {name}: {cause}", file=sys.stderr)
                    tally[f"dropped ({str(cause).split(':')[0]})"] += 1
                    continue
                tally[outcome(case["expect"])] += 1
                case = {"name": name, "family": family, **rules, **case}
                lines.append(json.dumps(case, separators=(",", ":")) + "\n")
            summary = ", ".join(f"{count} {what}" for what, count in sorted(tally.items()))
            print(f"{family}: {summary}", flush=True)
    args.out.write_bytes(lzma.compress("".join(lines).encode()))


if __name__ == "__main__":
    main()
