#!/usr/bin/env python3
"""Time each `berth what-if` question against `berth schedule`, and print a Markdown table.

`schedule` places all pods of a workload. The questions are then asked of the cluster that results,
in which each app is a Deployment with a disruption budget. Times are CPU seconds of the whole
process, the best of --runs. Exits with 1 if a question takes more than its allowance.
"""

from __future__ import annotations

import argparse
import json
import random
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import workloads
from node_prices import node_types
from objects import HOST, ZONE, Object
from offline import timed

# As multiples of the time of `schedule`.
ALLOWANCE, PLANNING_ALLOWANCE, REPACK_ALLOWANCE = 5, 10, 20


def write(path: Path, objects: Iterable[Object]) -> str:
    with path.open("w") as out:
        out.writelines(json.dumps(item, separators=(",", ":")) + "\n" for item in objects)
    return str(path)


def app_of(pod: Object) -> str:
    return str(pod["metadata"]["labels"]["app"])


def deployment(name: str, replicas: int, spec: Object) -> Object:
    labels = {"app": name}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name},
        "spec": {
            "replicas": replicas,
            "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": spec},
        },
        "status": {"observedGeneration": 1},
    }


def budget(name: str) -> Object:
    return {
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": {"name": name},
        "spec": {"maxUnavailable": "10%", "selector": {"matchLabels": {"app": name}}},
    }


def as_running(pod: Object, node: str | None) -> Object:
    owner = {"kind": "ReplicaSet", "name": f"{app_of(pod)}-1", "controller": True}
    return pod | {
        "metadata": pod["metadata"] | {"ownerReferences": [owner]},
        "spec": pod["spec"] | ({"nodeName": node} if node else {}),
        "status": {"phase": "Running" if node else "Pending"},
    }


def running_cluster(nodes: list[Object], pods: list[Object], schedule: Object) -> list[Object]:
    """The cluster once the pods run where `berth schedule` has put them."""
    places = {row["name"]: row["node"] for row in schedule["pods"]}
    sizes = Counter(map(app_of, pods))
    specs = {app_of(pod): pod["spec"] for pod in pods}
    return [
        *nodes,
        *(deployment(app, size, specs[app]) for app, size in sizes.items()),
        *(budget(app) for app, size in sizes.items() if size >= 10),
        *(as_running(pod, places[pod["metadata"]["name"]]) for pod in pods),
    ]


def scheduled_cluster(
    berth: str, workload: str, node_count: int, pod_count: int, folder: Path
) -> list[Object]:
    """Runs `berth schedule` on a workload, and returns the running cluster that results."""
    nodes = list(workloads.nodes(workload, node_count))
    pods = list(workloads.pods(workload, pod_count))
    command = [berth, "schedule", "-f", write(folder / "new.json", nodes + pods), "-o", "json"]
    schedule = subprocess.run(command, stdout=subprocess.PIPE).stdout
    return running_cluster(nodes, pods, json.loads(schedule))


def autoscaler(name: str, most: int) -> Object:
    return {
        "apiVersion": "autoscaling/v2",
        "kind": "HorizontalPodAutoscaler",
        "metadata": {"name": name},
        "spec": {"scaleTargetRef": {"kind": "Deployment", "name": name}, "maxReplicas": most},
    }


def metrics(pods: list[Object]) -> Iterable[Object]:
    """A pod uses 20 to 70% of the cpu that it asks for, and 30 to 80 MiB."""
    rng = random.Random(1)
    for pod in pods:
        millicores = int(pod["spec"]["containers"][0]["resources"]["requests"]["cpu"][:-1])
        usage = {
            "cpu": f"{millicores * rng.randint(20, 70) // 100}m",
            "memory": f"{rng.randint(30, 80)}Mi",
        }
        yield {
            "apiVersion": "metrics.k8s.io/v1beta1",
            "kind": "PodMetrics",
            "metadata": {"name": pod["metadata"]["name"]},
            "containers": [{"name": "main", "usage": usage}],
        }


def planning(pods: list[Object], cluster: str, surge: str, folder: Path) -> dict[str, list[str]]:
    """The title and the whole command of each planning question."""
    types = ["--types", write(folder / "types.json", [node_types()])]
    sizes = Counter(map(app_of, pods))
    autoscalers = (autoscaler(app, 2 * size) for app, size in sizes.items() if size >= 10)
    at_most = ["--hpa-max", "-f", write(folder / "hpa.json", autoscalers)]
    usage = ["-f", write(folder / "metrics.json", metrics(pods))]
    saved = str(folder / "saved.json")
    asked = {
        "add-nodes from 20 types": ["add-nodes", *types, "-f", surge],
        "scale of every app to twice its size": ["scale", *at_most, *types],
        "upgrade of all nodes, one at a time": ["upgrade"],
        "upgrade of all nodes, 10% at a time": [
            "upgrade",
            "--max-surge=5%",
            "--max-unavailable=5%",
        ],
        "rightsize": ["rightsize", *usage],
    }
    return {
        **{
            title: ["what-if", words[0], "-f", cluster, *words[1:]]
            for title, words in asked.items()
        },
        "schedule from scratch, saved": [
            "schedule",
            "--from-scratch",
            "-f",
            cluster,
            "--save",
            saved,
        ],
        "diff with that": ["diff", cluster, saved],
    }


def questions(nodes: list[Object], largest: str, surge: str) -> dict[str, list[str]]:
    like = nodes[1]["metadata"]["name"]
    return {
        "capacity of the largest app": ["capacity", f"deploy/{largest}"],
        "capacity of a set of two": ["capacity", f"deploy/{largest}", f"deploy/{largest}"],
        "drain of one node": ["drain", like],
        "drain of a zone": ["drain", "-l", f"{ZONE}=zone-0"],
        "outage of each zone": ["outage", "--by", ZONE],
        "outage of each node": ["outage", "--by", HOST],
        "rollout of the largest app": ["rollout", f"deploy/{largest}"],
        "add-nodes": ["add-nodes", "--like", like, "-f", surge],
        "repack": ["repack"],
    }


def measure(args: argparse.Namespace, workload: str, folder: Path) -> dict[str, tuple[float, int]]:
    """CPU seconds, for `schedule` and for each question, with the allowance."""
    result = folder / "result.json"

    def cpu_seconds(*words: str) -> float:
        command = [args.berth, *words, "-o", "json"]
        return min(timed(command, result)[1] for _ in range(args.runs))

    def ask(title: str, words: list[str], allowance: int) -> None:
        if any(word in title for word in args.only or [""]):
            times[title] = cpu_seconds(*words), allowance
            summary = json.loads(result.read_text())["summary"]
            print(f"{workload}: {times[title][0]:.2f} s: {summary}", file=sys.stderr)

    nodes = list(workloads.nodes(workload, args.nodes))
    pods = list(workloads.pods(workload, args.pods))
    times = {
        "schedule": (cpu_seconds("schedule", "-f", write(folder / "new.json", nodes + pods)), 1)
    }

    running = running_cluster(nodes, pods, json.loads(result.read_text()))
    cluster = write(folder / "running.json", running)
    # More large pods than the nodes have room for.
    container = {"name": "main", "image": "batch:1", "resources": {"requests": {"cpu": "6"}}}
    surge = write(
        folder / "surge.json", [deployment("surge", 4 * args.nodes, {"containers": [container]})]
    )
    largest = Counter(map(app_of, pods)).most_common(1)[0][0]
    for title, words in questions(nodes, largest, surge).items():
        allowance = REPACK_ALLOWANCE if title == "repack" else ALLOWANCE
        ask(title, ["what-if", words[0], "-f", cluster, *words[1:]], allowance)
    for title, words in planning(pods, cluster, surge, folder).items():
        ask(title, words, PLANNING_ALLOWANCE)
    return times


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("berth")
    parser.add_argument("--workload", choices=workloads.WORKLOADS, action="append")
    parser.add_argument("--nodes", type=int, default=5000)
    parser.add_argument("--pods", type=int, default=150_000)
    parser.add_argument("--runs", type=int, default=2)
    parser.add_argument("--only", metavar="WORD", action="append", help="the rows that have it")
    args = parser.parse_args()
    chosen = args.workload or workloads.WORKLOADS
    with tempfile.TemporaryDirectory() as folder:
        columns = [measure(args, workload, Path(folder)) for workload in chosen]

    print(f"| | {' | '.join(chosen)} |")
    print("| --- " * (len(chosen) + 1) + "|")
    bases = [column.pop("schedule")[0] for column in columns]
    print(f"| `schedule`, CPU seconds | {' | '.join(f'{base:.2f}' for base in bases)} |")
    too_slow = False
    for title in columns[0]:
        ratios = [column[title][0] / base for column, base in zip(columns, bases)]
        print(f"| {title} | {' | '.join(f'{ratio:.1f}x' for ratio in ratios)} |")
        too_slow |= max(ratios) > columns[0][title][1]
    sys.exit(too_slow)


if __name__ == "__main__":
    main()
