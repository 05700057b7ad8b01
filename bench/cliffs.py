#!/usr/bin/env python3
"""Inputs on which a scheduler's cost could jump. Each runs at full size and at half of it.

full        three times as many pods as there is room for
preemption  a full cluster of mixed priorities, then as many urgent pods as there are nodes
selectors   apps of three pods, each with its own spread, anti-affinity and node selectors
terms       apps of ten pods, beside three running pods with 5,000 affinity terms each
json, yaml  a dump of running pods of 10 KB each, read by `berth nodes`
questions   `nodes`, `audit` and `explain` on running pods, against the time to read them

Work that grows in proportion doubles from half to full size; quadratic work takes four times.
"""

from __future__ import annotations

import argparse
import json
import os
import random
import re
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path

import workloads
from objects import HOST, REQUIRED, ZONE, Object
from offline import stages, timed

NODES, PODS = 5000, 150_000


def pod(name: str, app: str, millicores: int, mib: int, **spec: object) -> Object:
    resources = {"requests": {"cpu": f"{millicores}m", "memory": f"{mib}Mi"}}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "namespace": "default", "labels": {"app": app}},
        "spec": {
            "containers": [{"name": "main", "image": "app:1", "resources": resources}],
            **spec,
        },
    }


def running(item: Object, node: int, second: int = 0) -> Object:
    started = f"2025-01-01T{second // 3600:02}:{second // 60 % 60:02}:{second % 60:02}Z"
    return item | {
        "spec": item["spec"] | {"nodeName": f"node-{node:07d}"},
        "status": {"phase": "Running", "startTime": started},
    }


def full(scale: float) -> Iterator[Object]:
    return chain(
        workloads.nodes("mixed", int(NODES * scale / 4)), workloads.pods("mixed", int(PODS * scale))
    )


def preemption(scale: float) -> Iterator[Object]:
    rng, count = random.Random(1), int(NODES * scale)
    yield from workloads.nodes("basic", count)
    for node in range(count):
        for i in range(30):
            filler = pod(f"low-{node}-{i}", f"low-{i}", 520, 512, priority=rng.randrange(5))
            yield running(filler, node, rng.randrange(86400))
    for i in range(count):
        size = rng.choice((500, 1000, 2000, 4000))
        urgent = pod(f"urgent-{i}", f"urgent-{i % 200}", size, 1024, priority=1000)
        yield urgent | {"status": {"phase": "Pending"}}


def selectors(scale: float) -> Iterator[Object]:
    count = int(NODES * scale)
    yield from workloads.nodes("basic", count)
    for replica in range(3):
        for app in range(2 * count):
            own = {"labelSelector": {"matchLabels": {"app": f"app-{app}"}}}
            avoided = {"key": HOST, "operator": "NotIn", "values": [f"node-{app:07d}"]}
            yield pod(
                f"app-{app}-{replica}",
                f"app-{app}",
                100,
                128,
                affinity={
                    "podAntiAffinity": {REQUIRED: [own | {"topologyKey": HOST}]},
                    "nodeAffinity": {
                        REQUIRED: {"nodeSelectorTerms": [{"matchExpressions": [avoided]}]}
                    },
                },
                topologySpreadConstraints=[
                    own | {"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule"}
                ],
            )


def terms(scale: float) -> Iterator[Object]:
    yield from workloads.nodes("basic", int(NODES * scale))
    for node in range(3):
        forbidden = [
            {"topologyKey": HOST, "labelSelector": {"matchLabels": {"app": f"rival-{node}-{i}"}}}
            for i in range(int(5000 * scale))
        ]
        rules = {"podAntiAffinity": {REQUIRED: forbidden}}
        yield running(pod(f"wary-{node}", "wary", 100, 128, affinity=rules), node)
    for i in range(int(2000 * scale)):
        yield pod(f"app-{i}", f"app-{i // 10}", 100, 128)


def questions(scale: float) -> Iterator[Object]:
    count = int(NODES * scale)
    yield from workloads.nodes("mixed", count)
    for i, item in enumerate(workloads.pods("mixed", int(PODS * scale))):
        yield running(item, i % count)
    yield pod("stuck", "stuck", 60_000, 1024)


def fat_pod() -> Object:
    """A running pod with the bulk that real ones have. APP, POD and NODE are to be filled in."""
    item = running(pod("app-APP-POD", "app-APP", 100, 256), 0)
    times = {"lastProbeTime": None, "lastTransitionTime": "2025-01-01T00:00:09Z", "status": "True"}
    fields: Object = {
        f'k:{{"name":"SETTING_{i}"}}': {".": {}, "f:name": {}, "f:value": {}} for i in range(62)
    }
    item["metadata"] |= {
        "uid": "0b1c9a52-7d1e-4c39-9a41-POD",
        "creationTimestamp": "2025-01-01T00:00:00Z",
        "annotations": {f"example.com/note-{i}": "x" * 60 for i in range(8)},
        "ownerReferences": [{"kind": "ReplicaSet", "name": "app-APP-5d8f", "controller": True}],
        "managedFields": [{"manager": "kube-controller-manager", "fieldsV1": {"f:env": fields}}],
    }
    main = item["spec"]["containers"][0]
    main["env"] = [
        {"name": f"SETTING_{i}", "value": f"value-of-app-APP-{i:012}"} for i in range(62)
    ]
    item["spec"] |= {
        "nodeName": "node-NODE",
        "volumes": [{"name": "kube-api-access-POD", "projected": {"defaultMode": 420}}],
        "tolerations": [{"key": "node.kubernetes.io/not-ready", "operator": "Exists"}],
    }
    item["status"] |= {
        "conditions": [times | {"type": t} for t in ("Initialized", "Ready", "PodScheduled")],
        "containerStatuses": [{"name": "main", "ready": True, "resources": main["resources"]}],
    }
    return item


def as_yaml(value: object, indent: str) -> Iterator[str]:
    """Block style, as kubectl writes it."""
    if isinstance(value, dict) and value:
        for key, child in value.items():
            nested = isinstance(child, dict | list) and child
            yield f"{indent}{key}:" if nested else f"{indent}{key}: {json.dumps(child)}"
            if nested:
                yield from as_yaml(child, indent if isinstance(child, list) else indent + "  ")
    elif isinstance(value, list):
        for child in value:
            first, *rest = as_yaml(child, indent + "  ")
            yield from (f"{indent}- {first.lstrip()}", *rest)


def dump(count: int, render: Callable[[Object], str]) -> Iterator[str]:
    yield from map(render, workloads.nodes("basic", count // 30))
    text = render(fat_pod())
    for i in range(count):
        node = f"{i % (count // 30):07d}"
        yield text.replace("APP", str(i // 20)).replace("POD", f"{i:07d}").replace("NODE", node)


def json_list(items: Iterable[str]) -> Iterator[str]:
    yield '{"apiVersion":"v1","kind":"List","items":[\n'
    yield from (("," if i else "") + item + "\n" for i, item in enumerate(items))
    yield "]}\n"


def text_of(case: str, scale: float) -> Iterator[str]:
    def compact(item: Object) -> str:
        return json.dumps(item, separators=(",", ":"))

    if case == "yaml":
        items = dump(int(32_000 * scale), lambda item: "\n".join(as_yaml([item], "")) + "\n")
        return chain(["apiVersion: v1\nitems:\n"], items, ["kind: List\n"])
    if case == "json":
        return json_list(dump(int(PODS * scale), compact))
    makers = {
        "full": full,
        "preemption": preemption,
        "selectors": selectors,
        "terms": terms,
        "questions": questions,
    }
    return json_list(map(compact, makers[case](scale)))


def measure(berth: str, case: str, scale: float, folder: Path) -> Object:
    source, result = folder / "input", folder / "result.json"
    with source.open("w") as out:
        out.writelines(text_of(case, scale))
    shared = ["-f", str(source), "-o", "json"]
    if case == "questions":
        asked = {"nodes": ["nodes"], "audit": ["audit"], "explain": ["explain", "stuck"]}
        runs = {
            name: [stages([berth, *words, *shared]) for _ in range(5)]
            for name, words in asked.items()
        }
        return {
            f"{name}_over_reading": round(
                min(sum(r.values()) for r in each) / min(r["read"] for r in each), 2
            )
            for name, each in runs.items()
        }
    verb = "nodes" if case in ("json", "yaml") else "schedule"
    wall, cpu, mib = min(timed([berth, verb, *shared], result) for _ in range(2))
    with result.open("rb") as answer:
        answer.seek(max(0, result.stat().st_size - 200))
        tail = answer.read().decode().partition('"summary":')[2]
    return {
        "input_mb": source.stat().st_size // 10**6,
        "seconds": round(wall, 2),
        "cpu_seconds": round(cpu, 2),
        "peak_mib": mib,
        **{status: int(count) for status, count in re.findall(r'"(\w+)":(\d+)', tail)},
    }


def main() -> None:
    cases = ("full", "preemption", "selectors", "terms", "json", "yaml", "questions")
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("berth")
    parser.add_argument("--case", choices=cases, action="append")
    parser.add_argument(
        "--write", action="store_true", help="only write the input to standard output"
    )
    args = parser.parse_args()
    for case in args.case or cases:
        if args.write:
            sys.stdout.writelines(text_of(case, 1))
            continue
        for scale in (0.5, 1):
            with tempfile.TemporaryDirectory() as folder:
                figures = measure(os.path.abspath(args.berth), case, scale, Path(folder))
            print(json.dumps({"case": case, "scale": scale, **figures}), flush=True)


if __name__ == "__main__":
    main()
