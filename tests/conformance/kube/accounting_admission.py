"""Records what the API server does to new pods."""

from __future__ import annotations

import re
import time
from collections import Counter

from accounting_cluster import Cluster
from accounting_generator import LADDERS, Generator
from accounting_kit import DISK, GPU, HUGE, Json, amounts, node, obj, pod_limits
from check_accounting import canonical_message, quantity

LONG_GRACE = 10**9  # Seconds. Keeps a terminating pod's quota charge independent of the clock.
REPEATS = 64  # Dry runs that collect the messages of a refusal with several possible causes.


def prepare_admission(cluster: Cluster, gen: Generator, name: str, has_default: bool) -> Json:
    """Create everything that precedes the pods under test."""
    rng = gen.rng
    default = gen.priority_classes[0] | ({"globalDefault": True} if has_default else {})
    classes = [default, *rng.sample(gen.priority_classes[1:], 2)]
    class_names = [c["metadata"]["name"] for c in classes]
    runtimes = rng.sample(gen.runtime_classes, rng.choice([0, 0, 1, 2]))
    namespace = obj("Namespace", name)
    cluster.create(namespace)
    residents = []
    for index in range(rng.choice([0, 0, 1, 2, 3])):
        pod = gen.pod(f"old-{index}", name, runtimes)
        pod["spec"]["nodeName"] = "vast"
        if gen.chance(0.3):
            pod["spec"]["priorityClassName"] = rng.choice(class_names)
        if cluster.create_if_valid(pod):
            phase = rng.choice(["Running"] * 4 + ["Succeeded", "Failed"])
            cluster.set_status(pod, {"phase": phase})
            if phase == "Running" and gen.chance(0.25):
                cluster.delete(pod, LONG_GRACE)
            residents.append(cluster.read(pod))
    ranges = gen.limit_ranges(name) if gen.chance(0.5) else []
    quotas = [
        gen.quota(f"quota-{index}", name, class_names)
        for index in range(rng.choice([0, 0, 1, 1, 1, 1, 1, 2, 2, 3]))
    ]
    policies = [item for item in ranges + quotas if cluster.create_if_valid(item)]
    pods = [
        gen.applicant(f"new-{i}", name, class_names, runtimes) for i in range(rng.randint(4, 10))
    ]
    return {
        "name": name,
        "kind": "admission",
        "objects": [namespace, *classes, *runtimes, *policies],
        "residents": residents,
        "pods": pods,
    }


def admit(cluster: Cluster, case: Json, pod: Json) -> tuple[Json, Json | None]:
    """Return the expectation for a pod and, if it was admitted, the pod as stored."""
    expect = {"namespace": case["name"], "name": pod["metadata"]["name"]}
    code, reply = cluster.submit(pod)
    if code == 201:
        facts = {"qosClass": reply["status"]["qosClass"], "priority": reply["spec"]["priority"]}
        return expect | facts, reply
    if code not in (403, 422):
        raise RuntimeError(reply)
    replies = [reply]
    kinds = Counter(item["kind"] for item in case["objects"])
    cause = "ResourceQuota" if "quota" in reply["message"] else "LimitRange"
    if code == 403 and kinds[cause] > 1:
        replies += [cluster.submit(pod, dry_run=True)[1] for _ in range(REPEATS)]
    texts = [re.split("is forbidden: |is invalid: ", r["message"], maxsplit=1)[1] for r in replies]
    distinct = {canonical_message(text): text for text in texts}
    return expect | {"status": "refused", "code": code, "messages": sorted(distinct.values())}, None


def audit_limits(cluster: Cluster, live: dict[str, list[Json]]) -> None:
    hard = {f"limits.{name}": "1Pi" for name in LADDERS}
    for namespace in live:
        cluster.create(obj("ResourceQuota", "audit", namespace, spec={"hard": hard}))
    for quota in cluster.fill_quota_status():
        if quota["metadata"]["name"] == "audit":
            pods = live[quota["metadata"]["namespace"]]
            total = sum((pod_limits(pod["spec"]) for pod in pods), Counter[str]())
            for name in LADDERS:
                if quantity(quota["status"]["used"][f"limits.{name}"]) != total[name]:
                    raise RuntimeError(f"limits differ from the quota controller's: {quota}")


def record_admission(cluster: Cluster, gen: Generator, count: int) -> list[Json]:
    room = {
        "cpu": "100000",
        "memory": "100Ti",
        DISK: "100Ti",
        HUGE: "1Ti",
        GPU: "10000",
        "pods": "100000",
    }
    vast = node("vast", room, room)
    for item in [vast, obj("Namespace", "meter")]:
        cluster.create(item)
    switch = count * 2 // 3  # From this case on, one PriorityClass is the global default.
    cases = [
        prepare_admission(cluster, gen, f"admission-{i:03}", i >= switch) for i in range(count)
    ]
    cluster.fill_quota_status()
    time.sleep(1)  # The admission plugins read from caches of their own.

    admitted: list[tuple[Json, Json]] = []
    live: dict[str, list[Json]] = {}
    for index, case in enumerate(cases):
        if index == switch:
            cluster.call("PATCH", cluster.path(gen.priority_classes[0]), {"globalDefault": True})
            time.sleep(1)
        residents, pods = case.pop("residents"), case.pop("pods")
        results = [admit(cluster, case, pod) for pod in pods]
        case["objects"] += [vast, *residents, *pods]
        case["expect"] = [expect for expect, _ in results]
        admitted += [(expect, stored) for expect, stored in results if stored]
        live[case["name"]] = [p for p in residents if p["status"]["phase"] == "Running"]
        live[case["name"]] += [stored for _, stored in results if stored]
    audit_limits(cluster, live)

    # A twin alone on a node name of its own makes the scheduler's cache show one pod's requests.
    kept = ("containers", "initContainers", "resources", "runtimeClassName", "overhead")
    for index, (_, stored) in enumerate(admitted):
        spec = {key: stored["spec"][key] for key in kept if key in stored["spec"]}
        cluster.create(obj("Pod", f"twin-{index}", "meter", spec=spec | {"nodeName": f"m{index}"}))
    ungated = sum("schedulingGates" not in p["spec"] for pods in live.values() for p in pods)
    with cluster.scheduler() as scheduler:
        cache = cluster.cache(scheduler, ungated + len(admitted))
    for index, (expect, stored) in enumerate(admitted):
        gated = "schedulingGates" in stored["spec"]
        expect["status"] = "gated" if gated else "scheduled"
        expect["node"] = None if gated else "vast"
        expect["requests"] = cache[f"m{index}"]["requested"]
        expect["limits"] = amounts(pod_limits(stored["spec"]))
    return cases
