#!/usr/bin/env python3
"""Run kube-scheduler and then berth on each workload, and print their rates as a Markdown table."""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from workloads import WORKLOADS


def measure(script: str, *args: str) -> Any:
    return json.loads(
        subprocess.check_output([sys.executable, Path(__file__).parent / script, *args])
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("berth")
    parser.add_argument("--workload", choices=WORKLOADS, action="append")
    parser.add_argument("--peer-pods", default="10000", help="how many kube-scheduler gets")
    args = parser.parse_args()
    print("| Workload | kube-scheduler, a second | berth, a second | Ratio | Seconds | Peak MiB |")
    print("| --- " * 6 + "|", flush=True)
    for workload in args.workload or WORKLOADS:
        peer = measure("live.py", workload, "kube-scheduler", "--pods", args.peer_pods)
        ours = measure("offline.py", workload, args.berth)
        theirs, rate = peer["decisions_per_second"], ours["pods_per_second"]
        print(
            f"| {workload} | {theirs} | {rate:,} | {rate // theirs:,} "
            f"| {ours['seconds']:.2f} | {ours['peak_mib']} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
