#!/usr/bin/python3
"""Time the console's views in Chromium, on a large running cluster, and print a Markdown table.

The cluster is that of what_if.py for the `mixed` workload. With --live it is in a real API server,
where ten pods come and go each second. A time runs from asking for a view until it is painted. The
first starts when the console has read the cluster, and takes in loading the page. Beside each is
the CPU time of berth and of the page's main thread, and for a what-if the time that its command
takes on the same cluster. All are medians of --runs starts.
"""

from __future__ import annotations

import argparse
import contextlib
import itertools
import json
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests/conformance/kube"))
import browser  # noqa: E402
from control_plane import ControlPlane  # noqa: E402
from live import PODS, cpu_seconds, load, memory_mib  # noqa: E402
from objects import Object  # noqa: E402
from selenium import webdriver  # noqa: E402
from what_if import app_of, scheduled_cluster, write  # noqa: E402

PAINTED = """
const [selector, done] = arguments;
const look = () => requestAnimationFrame(
    () => document.querySelector(selector) ? setTimeout(done) : look());
look();
"""
# Longer than the page's period, so that a live view needs a new copy of the books.
PAUSE_SECONDS = 2.3
RUNNING = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}

Figures = dict[str, dict[str, float]]


def for_a_server(item: Object) -> Object:
    metadata = dict(item["metadata"])
    if item["kind"] != "Node":
        metadata["namespace"] = "default"
    if owners := metadata.get("ownerReferences"):
        metadata["ownerReferences"] = [
            each | {"apiVersion": "apps/v1", "uid": each["name"]} for each in owners
        ]
    return item | {"metadata": metadata}


@contextlib.contextmanager
def changing_cluster(objects: list[Object]) -> Iterator[list[str]]:
    """Puts the objects in a real API server, and gives the flags that make berth read it."""
    with ControlPlane(["--watch-cache=false"]) as plane:
        load(plane, [for_a_server(each) for each in objects])

        def start(pod: Object) -> None:
            path, status = f"{PODS}/{pod['metadata']['name']}/status", {"status": RUNNING}
            assert plane.request("PATCH", path, status, "application/merge-patch+json")[0] == 200

        with ThreadPoolExecutor(16) as pool:
            list(pool.map(start, [each for each in objects if "nodeName" in each.get("spec", {})]))
        stop = threading.Event()

        def churn() -> None:
            spec = {"nodeName": "node-0000002", "containers": [{"name": "a", "image": "b"}]}
            for serial in itertools.count():
                name = f"passing-{serial}"
                plane.request("POST", PODS, {"metadata": {"name": name}, "spec": spec})
                stopped = stop.wait(0.1)
                plane.request("DELETE", f"{PODS}/{name}", {"gracePeriodSeconds": 0})
                if stopped:
                    return

        thread = threading.Thread(target=churn)
        thread.start()
        try:
            yield ["--kubeconfig", str(plane.kubeconfig)]
        finally:
            stop.set()
            thread.join()


def views(pod: str, app: str) -> Iterator[tuple[str, str, str, list[str]]]:
    """Each one's name, how to get there, what shows that it is there, and its command."""

    def go(address: str) -> str:
        return f"location.hash = '#/{address}'"

    def what_if(title: str, address: str, *command: str) -> tuple[str, str, str, list[str]]:
        shown = f"main:has(nav [aria-current][href$='{command[0]}']) #account"
        return title, go(f"what-if/{command[0]}?ask&{address}"), shown, ["what-if", *command]

    yield "The map by another label", go("?by=pool"), "option[value=pool][selected]", []
    yield "A node", go("node/node-0000001"), "#resources", []
    yield "Its drain", "document.getElementById('preview').click()", "#drain #verdict", []
    yield "A pod", go(f"pod/default/{pod}"), "#funnel", []
    yield "A search", go("search?name=1"), "#pods", []
    yield "", go("fit"), "#example", []
    yield "A pasted manifest", "document.getElementById('example').click()", "#verdict", []
    yield what_if("The loss of each zone", "", "outage")
    yield what_if("A rollout of the largest app", f"name=deploy/{app}", "rollout", f"deploy/{app}")
    yield what_if("An upgrade of all nodes", "max-surge=10%25", "upgrade", "--max-surge=10%")


def wait_until_read(url: str) -> None:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    while json.load(opener.open(f"{url}/api/status"))["state"] == "loading":
        time.sleep(0.1)


def time_views(
    berth: str, source: list[str], pod: str, app: str, page: webdriver.Chrome
) -> Figures:
    figures: Figures = {}
    page.get("about:blank")
    page.set_script_timeout(600)
    page.execute_cdp_cmd("Performance.disable", {})
    page.execute_cdp_cmd("Performance.enable", {"timeDomain": "threadTicks"})
    with browser.console(berth, *source) as console:

        def clocks() -> dict[str, float]:
            metrics = page.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
            return {
                "clock": time.monotonic(),
                "berth": cpu_seconds(console.process.pid),
                "page": next(each["value"] for each in metrics if each["name"] == "TaskDuration"),
            }

        def until(view: str, selector: str, start: dict[str, float]) -> None:
            page.execute_async_script(PAINTED, selector)
            figures[view] = {name: now - start[name] for name, now in clocks().items()}

        wait_until_read(console.url)
        # The page's clock starts anew when it is loaded.
        first = clocks() | {"page": 0.0}
        page.get(console.url)
        until("The first: totals and the map", ".tile", first)
        until(
            "The same with findings and pending pods", "main:not(:has([aria-busy])) #pending", first
        )
        for view, action, selector, _ in views(pod, app):
            time.sleep(PAUSE_SECONDS)
            start = clocks()
            page.execute_script(action)
            until(view, selector, start)
        print(f"berth's peak: {memory_mib(console.process.pid, 'VmHWM')} MiB", file=sys.stderr)
    del figures[""]
    return figures


def time_command(*command: str) -> str:
    start = time.monotonic()
    assert subprocess.run(command, capture_output=True).returncode in (0, 1)
    return f"{time.monotonic() - start:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("berth")
    parser.add_argument("--nodes", type=int, default=5000)
    parser.add_argument("--pods", type=int, default=150_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--live", action="store_true")
    args = parser.parse_args()
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        objects = scheduled_cluster(args.berth, "mixed", args.nodes, args.pods, folder)
        pods = [each for each in objects if each["kind"] == "Pod" and "nodeName" in each["spec"]]
        pod, app = pods[0]["metadata"]["name"], Counter(map(app_of, pods)).most_common(1)[0][0]
        files = ["-f", write(folder / "cluster.json", objects)]
        source = stack.enter_context(changing_cluster(objects)) if args.live else files
        page = stack.enter_context(browser.chromium())
        runs = [time_views(args.berth, source, pod, app, page) for _ in range(args.runs)]
        commands = {view: command for view, _, _, command in views(pod, app) if command}
        print("| View | On the clock | berth's CPU | The page's main thread | The command |")
        print("| --- | ---: | ---: | ---: | ---: |")
        for view, clocks in runs[0].items():
            cells = [f"{statistics.median(run[view][name] for run in runs):.2f}" for name in clocks]
            beside = time_command(args.berth, *commands[view], *source) if view in commands else ""
            print(f"| {view} | {' | '.join(cells)} | {beside} |")


if __name__ == "__main__":
    main()
