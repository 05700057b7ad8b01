#!/usr/bin/env python3
"""Record the real kubelet's verdicts on forced pods. See README.md."""

from __future__ import annotations

import argparse
import json
import lzma
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from accounting_cluster import Cluster
from accounting_kit import Json, obj
from control_plane import ControlPlane, release
from kubelet_isolation import isolated, obstacle
from kubelet_pods import CLASSES, CLUSTER_CRITICAL, NODE_CRITICAL
from kubelet_process import Kubelet
from kubelet_scenes import Scene, scenes
from kubelet_stage import Stage

KUBELETS_AT_ONCE = 8


def record_node(cluster: Cluster, played: list[Scene]) -> list[Json]:
    node = played[0].node
    with Kubelet(cluster.plane, node.name, node.settings()) as kubelet:
        kubelet.wait("its pressures", lambda: kubelet.conditions() == {"Ready", *node.pressures})
        stage = Stage(cluster, kubelet)
        cases = [stage.play(scene) for scene in played]
    print(f"{node.name}: {len(cases)} cases", file=sys.stderr)
    return cases


def record(seed: int, rounds: int) -> None:
    """Prints the cases, as no file outlives the isolation."""
    with ControlPlane() as plane, ThreadPoolExecutor(KUBELETS_AT_ONCE) as pool:
        cluster = Cluster(plane)
        for each in CLASSES:
            cluster.create(each)
        system = [obj("PriorityClass", name) for name in (CLUSTER_CRITICAL, NODE_CRITICAL)]
        classes = [cluster.read(each) for each in CLASSES + system]
        rules = {"release": release(), "gates": ""}
        for cases in pool.map(lambda played: record_node(cluster, played), scenes(seed, rounds)):
            for case in cases:
                case["objects"] = classes + case["objects"]
                print(json.dumps(rules | case, separators=(",", ":")))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--rounds", type=int, default=14, help="a round has 26 cases")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.inside:
        record(args.seed, args.rounds)
        return
    if why := obstacle():
        sys.exit(f"cannot isolate a kubelet: {why}")
    command = isolated(sys.executable, *sys.argv, "--inside")
    done = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if done.returncode != 0:
        sys.exit("nothing was written")
    args.out.write_bytes(lzma.compress(done.stdout))
    print(f"{len(done.stdout.splitlines())} cases written to {args.out}")


if __name__ == "__main__":
    main()
