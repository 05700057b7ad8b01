#!/usr/bin/python3
"""Time the console's views in Chromium, on a large running cluster, and print one JSON line.

The cluster is the `mixed` workload as berth places it; what finds no node stays pending. A time
runs from asking for a view until it is painted. The first starts when the console listens, and
takes in loading the page. Beside each is the CPU time of berth and of the page's main thread, which
other work on the machine disturbs less. All are medians of --runs starts.
"""

from __future__ import annotations

import argparse
import json
import os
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


def clocks(pid: int, page: webdriver.Chrome) -> dict[str, float]:
    ticks = Path(f"/proc/{pid}/stat").read_text().split()[13:15]
    metrics = page.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
    return {
        "seconds": time.monotonic(),
        "berth_cpu": sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK"),
        "page_cpu": next(each["value"] for each in metrics if each["name"] == "TaskDuration"),
    }


def time_views(berth: str, cluster: Path, pod: str, page: webdriver.Chrome) -> dict[str, float]:
    figures: dict[str, float] = {}
    page.get("about:blank")
    page.execute_cdp_cmd("Performance.disable", {})
    page.execute_cdp_cmd("Performance.enable", {"timeDomain": "threadTicks"})
    launch = time.monotonic()
    with browser.console(berth, "-f", cluster) as console:
        figures["loading_seconds"] = time.monotonic() - launch
        # The page's clock starts anew when it is loaded.
        start = clocks(console.process.pid, page) | {"page_cpu": 0.0}

        def until(view: str, selector: str) -> None:
            page.execute_async_script(PAINTED, selector)
            for name, now in clocks(console.process.pid, page).items():
                figures[f"{view}_{name}"] = now - start[name]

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
            start = clocks(console.process.pid, page)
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
