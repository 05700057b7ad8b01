"""Records what kube-scheduler and kubectl count on each node."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from accounting_cluster import Cluster
from accounting_generator import Generator
from accounting_kit import DISK, GPU, HUGE, Amounts, Json, amounts, node, obj, pod_limits
from check_accounting import quantity


def prepare_books(cluster: Cluster, gen: Generator, name: str) -> Json:
    rng = gen.rng
    cluster.create(obj("Namespace", name))
    nodes = []
    for index in range(rng.randint(1, 3)):
        cores, kib = rng.choice([2, 4, 8, 16]), rng.randrange(4 * 10**6, 32 * 10**6, 4)
        capacity = {"cpu": str(cores), "memory": f"{kib}Ki", DISK: "50Gi", "pods": "110"}
        capacity |= {GPU: "4", HUGE: "64Mi"} if gen.chance(0.75) else {}
        allocatable = capacity | {
            "cpu": f"{cores * 1000 - rng.choice([0, 70, 500])}m",
            "memory": f"{kib - rng.choice([0, 102400, 614400])}Ki",
            DISK: "48318382001",
        }
        nodes.append(cluster.create(node(f"{name}-n{index}", capacity, allocatable)))
    pods = []
    for index in range(rng.randint(1, 6 * len(nodes))):
        pod = gen.pod(f"pod-{index}", name, gen.runtime_classes)
        home = rng.choice(nodes)["metadata"]["name"]
        waiting = gen.chance(0.06)
        pod["spec"] |= {"schedulerName": "absent"} if waiting else {"nodeName": home}
        stored = cluster.create_if_valid(pod)
        if not stored:
            continue
        pods.append(stored)
        if waiting:
            cluster.set_status(pod, {"nominatedNodeName": home} if gen.chance(0.5) else {})
            continue
        phase = rng.choice(
            ["Running"] * 12 + ["Pending", "Pending", "Unknown", "Succeeded", "Failed"]
        )
        resized = phase == "Running" and "resources" not in pod["spec"] and gen.chance(0.1)
        cluster.set_status(pod, {"phase": phase} | (gen.resized_status(stored) if resized else {}))
        if gen.chance(0.15):
            # The finalizer keeps a finished pod, which would otherwise go at once.
            if phase in ("Succeeded", "Failed"):
                cluster.call(
                    "PATCH", cluster.path(pod), {"metadata": {"finalizers": ["example.com/keep"]}}
                )
            cluster.delete(pod, 30)
    return {"name": name, "kind": "books", "objects": [cluster.read(item) for item in nodes + pods]}


def differences(held: Amounts, printed: Amounts) -> Json:
    return {
        name: {"held": held.get(name, 0), "describe": printed.get(name, 0)}
        for name in sorted(held | printed)
        if held.get(name) != printed.get(name)
    }


def node_limits(specs: Sequence[Json], described: Json) -> Amounts:
    """Checked against kubectl, which must agree once pod-level resources are left out."""
    blind = sum((pod_limits(spec | {"resources": {}}) for spec in specs), Counter[str]())
    if any(quantity(text) != blind[name] for name, text in described["limits"].items()):
        raise RuntimeError(f"limits differ from kubectl's: {described}")
    return dict(sum((Counter(amounts(pod_limits(spec))) for spec in specs), Counter[str]()))


def books_entry(
    item: Json, specs: Sequence[Json], cached: Json, after: Json, scoring: Amounts, described: Json
) -> Json:
    requested, limits = cached["requested"], node_limits(specs, described)
    return {
        "name": item["metadata"]["name"],
        "pods": cached["pods"],
        "capacity": amounts(item["status"]["capacity"]),
        "allocatable": amounts(item["status"]["allocatable"]),
        "requested": requested,
        "terminating": dict(Counter(requested) - Counter(after["requested"])),
        "scoringRequested": scoring,
        "limits": limits,
        "describe": described,
        "disagree": {
            "requested": differences(requested, amounts(described["requests"])),
            "limits": differences(limits, amounts(described["limits"])),
        },
    }


def record_books(cluster: Cluster, gen: Generator, count: int) -> list[Json]:
    cases: list[Json] = []
    spare = {"cpu": "1", "memory": "1Gi", "pods": "1"}
    cluster.create(node("spare", spare, spare))  # A lone feasible node would not be scored.
    with cluster.scheduler() as scheduler:
        for start in range(0, count, 30):  # Under 100 nodes at a time, so that all are scored.
            batch = [
                prepare_books(cluster, gen, f"books-{i:03}")
                for i in range(start, min(start + 30, count))
            ]
            items = [item for case in batch for item in case["objects"]]
            holders = [
                item
                for item in items
                if "nodeName" in item["spec"]
                and item["status"]["phase"] not in ("Succeeded", "Failed")
            ]
            leaving = [pod for pod in holders if "deletionTimestamp" in pod["metadata"]]
            described = cluster.describe_nodes()
            cached = cluster.cache(scheduler, len(holders))
            scoring = cluster.scoring_view()
            for pod in leaving:
                cluster.delete(pod)
            after = cluster.cache(scheduler, len(holders) - len(leaving))
            for case in batch:
                nodes = {n["metadata"]["name"]: n for n in case["objects"] if n["kind"] == "Node"}
                case["expect"] = [
                    books_entry(
                        item,
                        [p["spec"] for p in holders if p["spec"]["nodeName"] == name],
                        cached[name],
                        after[name],
                        scoring[name],
                        described[name],
                    )
                    for name, item in nodes.items()
                ]
            for item in items:
                if "deletionTimestamp" not in item["metadata"]:
                    cluster.delete(item)
            cases += batch
    return cases
