#!/usr/bin/env python3
"""Time `berth check` of rendered charts against a large cluster, and print a Markdown table.

  helm template harbor ./harbor -n harbor > harbor.yaml
  check.py build/berth harbor.yaml ...

The cluster is a workload's nodes with its pods running, a Deployment for each app, and a default
storage class. Each release is checked alone, and then all of them together. A ratio is the time of
the whole process over that of its reading, the median of --runs. Exits with 1 if one is above 2.
"""

from __future__ import annotations

import argparse
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import what_if
import workloads
from objects import Object

ALLOWANCE = 2
STORAGE_CLASS: Object = {
    "apiVersion": "storage.k8s.io/v1",
    "kind": "StorageClass",
    "metadata": {
        "name": "disk",
        "annotations": {"storageclass.kubernetes.io/is-default-class": "true"},
    },
    "provisioner": "disk.csi.example.com",
    "volumeBindingMode": "WaitForFirstConsumer",
}


def write_cluster(args: argparse.Namespace, folder: Path) -> str:
    running = what_if.scheduled_cluster(args.berth, args.workload, args.nodes, args.pods, folder)
    return what_if.write(folder / "running.json", [STORAGE_CLASS, *running])


def time_check(berth: str, releases: list[str], cluster: str) -> tuple[float, float, Object]:
    """Seconds in all, seconds of reading, and the answer."""
    command = [berth, "check", *releases, "-f", cluster, "--allow", "approximate", "--stats"]
    start = time.monotonic()
    done = subprocess.run([*command, "-o", "json"], capture_output=True, text=True)
    seconds = time.monotonic() - start
    reading = re.search(r"^read +([\d.]+) s", done.stderr, re.M)
    if done.returncode not in (0, 1) or not reading:
        sys.exit(done.stderr)
    return seconds, float(reading[1]), json.loads(done.stdout)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("berth")
    parser.add_argument("releases", nargs="+", metavar="RELEASE")
    parser.add_argument("--workload", choices=workloads.WORKLOADS, default="mixed")
    parser.add_argument("--nodes", type=int, default=5000)
    parser.add_argument("--pods", type=int, default=150_000)
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()
    sets = {Path(path).stem: [path] for path in args.releases} | {"all together": args.releases}
    too_slow = False
    print("| Release | Workloads | New pods | Passes | Seconds | Times reading |")
    print("| --- " * 6 + "|")
    with tempfile.TemporaryDirectory() as folder:
        cluster = write_cluster(args, Path(folder))
        for title, releases in sets.items():
            runs = [time_check(args.berth, releases, cluster) for _ in range(args.runs)]
            seconds = statistics.median(total for total, _, _ in runs)
            ratio = statistics.median(total / reading for total, reading, _ in runs)
            answer = runs[0][2]
            pods = sum(each["updated"] for each in answer["workloads"])
            cells = [len(answer["workloads"]), f"{pods:,}", "yes" if answer["ok"] else "no"]
            print(f"| {title} | {' | '.join(map(str, cells))} | {seconds:.2f} | {ratio:.2f} |")
            too_slow |= ratio > ALLOWANCE
    sys.exit(too_slow)


if __name__ == "__main__":
    main()
