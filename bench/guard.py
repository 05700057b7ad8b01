#!/usr/bin/env python3
"""What does the guard add to a binding? Print one JSON line.

  guard.py build/berth

A client binds pods as another scheduler would, while `berth run --guard` is a second scheduler.
The API server's metrics give its whole time for each binding, and how much of that went on the
webhook. Rounds without the guard would differ more by the machine's noise than by that.
"""

from __future__ import annotations

import argparse
import json
import sys
import time
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests/conformance/kube"))
import workloads  # noqa: E402
from control_plane import ControlPlane, free_port  # noqa: E402
from live import PODS, metric, post_all, scheduler_metrics  # noqa: E402

SECOND_SCHEDULER = {
    "apiVersion": "kubescheduler.config.k8s.io/v1",
    "kind": "KubeSchedulerConfiguration",
    "profiles": [{"schedulerName": "berth"}],
}
BINDINGS = r'apiserver_request_duration_seconds_{}\{{[^}}]*subresource="binding"[^}}]*\}}'
CALLS = r'apiserver_admission_webhook_admission_duration_seconds_{}\{{[^}}]*name="bindings[^}}]*\}}'


def await_guard(plane: ControlPlane, pod: Any, node: str) -> None:
    misfit = pod | {"metadata": {"name": "misfit"}}
    misfit["spec"] = pod["spec"] | {"nodeName": node, "nodeSelector": {"no": "node"}}
    while plane.request("POST", f"{PODS}?dryRun=All", misfit)[0] != 403:
        time.sleep(0.2)


def mean_milliseconds(text: str, pattern: str, count: int) -> float:
    if metric(text, pattern.format("count")) != count:
        sys.exit(f"{pattern} has not counted {count} bindings")
    return 1000 * metric(text, pattern.format("sum")) / count


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("berth")
    parser.add_argument("--nodes", type=int, default=5000)
    parser.add_argument("--bindings", type=int, default=2000)
    parser.add_argument("--clients", type=int, default=1)
    parser.add_argument("--shadow", action="store_true", help="berth also judges each binding")
    parser.add_argument("--no-fsync", action="store_true", help="etcd does not wait for its disk")
    args = parser.parse_args()
    nodes = list(workloads.nodes("basic", args.nodes))
    pods = list(workloads.pods("basic", args.bindings, 1))
    posts = [
        (
            f"{PODS}/{pod['metadata']['name']}/binding",
            {
                "metadata": {"name": pod["metadata"]["name"]},
                "target": {"name": nodes[i % len(nodes)]["metadata"]["name"]},
            },
        )
        for i, pod in enumerate(pods)
    ]
    with ControlPlane(is_durable=not args.no_fsync) as plane:
        post_all(plane, [("/api/v1/nodes", n) for n in nodes] + [(PODS, p) for p in pods])
        port = free_port()
        config = plane.dir / "scheduler.json"
        config.write_text(json.dumps(SECOND_SCHEDULER))
        plane.spawn(
            str(Path(args.berth).resolve()),
            *("run", "--guard", "--shadow" if args.shadow else f"--config={config}"),
            *(f"--guard-url=https://127.0.0.1:{port}", f"--kubeconfig={plane.kubeconfig}"),
            *("--bind-address=127.0.0.1", f"--secure-port={port}"),
            "--authorization-always-allow-paths=/metrics",
        )
        await_guard(plane, pods[0], nodes[0]["metadata"]["name"])
        post_all(plane, posts, args.clients)
        text = plane.request("GET", "/metrics")[1]
        deciding = metric(scheduler_metrics(port), "berth_guard_duration_seconds_sum")
    whole, added = (mean_milliseconds(text, each, len(posts)) for each in (BINDINGS, CALLS))
    result = {
        "binding_ms": round(whole - added, 3),
        "webhook_ms": round(added, 3),
        "of_that_in_berth_ms": round(1000 * deciding / len(posts), 3),
    }
    print(json.dumps(result | {"added_percent": round(100 * added / (whole - added), 1)}))


if __name__ == "__main__":
    main()
