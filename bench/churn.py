#!/usr/bin/env python3
"""Create and delete pods under `berth run`, and print its memory after each tenth of them.

Each wave has labels and requests of its own, as a stream of jobs would, and one pod in fifty fits
nowhere.
"""

from __future__ import annotations

import argparse
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests/conformance/kube"))
import workloads  # noqa: E402
from control_plane import ControlPlane  # noqa: E402
from live import (  # noqa: E402
    PODS,
    await_bindings,
    cpu_seconds,
    memory_mib,
    post_all,
    watch_bindings,
)

WAVE = 1000
MISFIT_EVERY = 50


def wave(number: int) -> list[Any]:
    def pod(i: int) -> dict[str, Any]:
        labels = {"job": f"job-{number}-{i // 10}"}
        cpu = "10000" if i % MISFIT_EVERY == 0 else "10m"
        requests = {"cpu": cpu, "memory": f"{1024 + number * 100 + i // 10}Ki"}
        container = {"name": "main", "image": f"job:{number}", "resources": {"requests": requests}}
        spread = {
            "maxSkew": 1,
            "topologyKey": "kubernetes.io/hostname",
            "whenUnsatisfiable": "ScheduleAnyway",
            "labelSelector": {"matchLabels": labels},
        }
        return {
            "metadata": {"name": f"pod-{number}-{i}", "labels": labels},
            "spec": {"containers": [container], "topologySpreadConstraints": [spread]},
        }

    return [pod(i) for i in range(WAVE)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("berth", type=Path)
    parser.add_argument("--pods", type=int, default=100_000)
    args = parser.parse_args()
    waves = args.pods // WAVE
    flags = ["--etcd-compaction-interval=20s", "--event-ttl=30s"]
    with ControlPlane(flags) as plane, ThreadPoolExecutor(1) as pool:
        post_all(plane, [("/api/v1/nodes", n) for n in workloads.nodes("basic", 100, 1)])
        berth = plane.spawn(
            str(args.berth.resolve()),
            "run",
            f"--kubeconfig={plane.kubeconfig}",
            "--kube-api-qps=-1",
            "--leader-elect=false",
            "--secure-port=0",
        )
        for number in range(waves):
            fitting = WAVE - WAVE // MISFIT_EVERY
            with watch_bindings(plane) as stream:
                bindings = pool.submit(await_bindings, stream, fitting)
                post_all(plane, [(PODS, pod) for pod in wave(number)], clients=4)
                if bindings.result()[0] != fitting:
                    sys.exit(f"wave {number} was not bound")
            if plane.request("DELETE", PODS, {"gracePeriodSeconds": 0})[0] != 200:
                sys.exit(f"wave {number} was not deleted")
            if (number + 1) % max(waves // 10, 1) == 0:
                print(
                    f"{(number + 1) * WAVE:>8} pods {memory_mib(berth.pid, 'VmRSS'):>5} MiB"
                    f" {cpu_seconds(berth.pid):>7.1f} s of CPU",
                    flush=True,
                )


if __name__ == "__main__":
    main()
