#!/usr/bin/python3
"""Time the console's views in Chromium, on a large running cluster, and print one JSON line.

The cluster is the `mixed` workload as berth places it; what finds no node stays pending. A time
runs from asking for a view until it is painted. The first starts when the console listens, and
takes in loading the page. Each is the median of --runs starts.
"""

from __future__ import annotations

import argparse
import json
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import browser
import workloads
from selenium import webdriver

PAINTED = """
const [selector, done] = arguments;
const look = () => requestAnimationFrame(
    () => document.querySelector(selector) ? setTimeout(done) : look());
look();
"""


def write_cluster(berth: str, path: Path, nodes: int, pods: int) -> str:
    """Returns the name of one of its running pods."""
    hosts, guests = list(workloads.nodes("mixed", nodes)), list(workloads.pods("mixed", pods))
    everything = {"kind": "List", "items": hosts + guests}
    path.write_text(json.dumps(everything))
    plan = subprocess.run([berth, "schedule", "-f", path, "-o", "json"], stdout=subprocess.PIPE)
    placed = {row["name"]: row["node"] for row in json.loads(plan.stdout)["pods"] if row["node"]}
    for pod in guests:
        node = placed.get(pod["metadata"]["name"])
        pod["status"] = {"phase": "Running" if node else "Pending"}
        pod["spec"] |= {"nodeName": node} if node else {}
    path.write_text(json.dumps(everything))
    return str(next(iter(placed)))


def time_views(berth: str, cluster: Path, pod: str, page: webdriver.Chrome) -> dict[str, float]:
    figures: dict[str, float] = {}
    page.get("about:blank")
    start = time.monotonic()
    with browser.console(berth, "-f", cluster) as console:
        figures["loading_seconds"] = time.monotonic() - start
        start = time.monotonic()

        def until(view: str, selector: str) -> None:
            page.execute_async_script(PAINTED, selector)
            figures[f"{view}_seconds"] = time.monotonic() - start

        page.get(console.url)
        until("first_view", ".tile")
        until("audit_and_pending", "main:has(#pending):not(:has([aria-busy]))")
        for view, action, selector in (
            ("regroup", "location.hash = '#/?by=pool'", "option[value=pool][selected]"),
            ("node", "location.hash = '#/node/node-0000001'", "#resources"),
            ("drain", "document.getElementById('preview').click()", "#drain .notice"),
            ("pod", f"location.hash = '#/pod/default/{pod}'", "#funnel"),
            ("form", "location.hash = '#/fit'", "#example"),
            ("fit", "document.getElementById('example').click()", "#outcomes"),
        ):
            start = time.monotonic()
            page.execute_script(action)
            until(view, selector)
        status = Path(f"/proc/{console.process.pid}/status").read_text()
        figures["peak_mib"] = int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) // 1024
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("berth")
    parser.add_argument("--nodes", type=int, default=5000)
    parser.add_argument("--pods", type=int, default=150_000)
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, browser.chromium() as page:
        cluster = Path(folder, "cluster.json")
        pod = write_cluster(args.berth, cluster, args.nodes, args.pods)
        runs = [time_views(args.berth, cluster, pod, page) for _ in range(args.runs)]
    medians = {name: round(statistics.median(run[name] for run in runs), 3) for name in runs[0]}
    print(json.dumps(vars(args) | medians))


if __name__ == "__main__":
    main()
