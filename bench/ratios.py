#!/usr/bin/env python3
"""Run kube-scheduler and then berth on each workload, and print Markdown tables."""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from workloads import ALL


def measure(script: str, *args: str) -> Any:
    return json.loads(
        subprocess.check_output([sys.executable, Path(__file__).parent / script, *args])
    )


def from_files(berth: str, workload: str, peer_pods: str) -> str:
    peer = measure("live.py", workload, "kube-scheduler", "--pods", peer_pods)
    ours = measure("offline.py", workload, berth)
    theirs, whole = peer["decisions_per_second"], ours["pods_per_second"]
    return (
        f"| `{workload}` | {theirs} | {whole:,} | {whole // theirs:,} "
        f"| {ours['decisions_per_second'] // theirs:,} "
        f"| {ours['seconds']:.2f} | {ours['peak_mib']} |"
    )


def live(berth: str) -> None:
    ceiling, peer, ours = (
        measure("live.py", "mixed", s) for s in ("ceiling", "kube-scheduler", berth)
    )
    print("\n| Live | Pods a second | Of the ceiling | CPU seconds | Of the peer's | Peak MiB |")
    print("| --- " + "| ---: " * 5 + "|")
    print(f"| `ceiling` | {ceiling['pods_per_second']:,} | | | | |")
    for name, run in (("kube-scheduler", peer), ("berth", ours)):
        rate, cpu = run["pods_per_second"], run["cpu_seconds"]
        print(
            f"| {name} | {rate:,} | {rate / ceiling['pods_per_second']:.0%} "
            f"| {cpu:.1f} | {cpu / peer['cpu_seconds']:.1%} | {run['peak_mib']} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("berth")
    parser.add_argument("--only", choices=(*ALL, "live"), action="append")
    parser.add_argument("--peer-pods", default="3000", help="how many kube-scheduler gets")
    args = parser.parse_args()
    chosen = args.only or (*ALL, "live")
    print(
        "| Workload | kube-scheduler, a second | berth, a second | Ratio | Deciding alone "
        "| Seconds | Peak MiB |"
    )
    print("| --- " + "| ---: " * 6 + "|", flush=True)
    for workload in (each for each in ALL if each in chosen):
        print(from_files(args.berth, workload, args.peer_pods), flush=True)
    if "live" in chosen:
        live(args.berth)


if __name__ == "__main__":
    main()
