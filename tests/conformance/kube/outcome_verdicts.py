"""Turns a cluster before and after an action into what berth must answer."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable

from outcome_actions import Drain
from outcome_objects import (
    LAST_APPLIED,
    RESTARTED_AT,
    WORKLOADS,
    annotations_of,
    app_named,
    app_of,
    condition,
    controller_of,
    has_failed,
    holds,
    is_running,
    live_pods,
    node_of,
    of_kind,
    pods_wanted,
    reference,
    template_of,
    uid_of,
)
from outcome_upgrade import Upgrade, is_daemon
from scenario_kit import Obj, name_of


def by_app(pods: Iterable[Obj]) -> Counter[str]:
    return Counter(map(app_of, pods))


def stored(objects: list[Obj], name: str) -> Obj | None:
    return next((obj for obj in objects if reference(obj) == name), None)


def pods_of(workload: Obj, objects: list[Obj]) -> list[Obj]:
    return [pod for pod in live_pods(objects) if app_of(pod) == app_of(workload)]


def version_of(template: Obj) -> tuple[str, str | None]:
    """Every new version in the scenarios has another image, or comes from a restart."""
    return template["spec"]["containers"][0]["image"], annotations_of(template).get(RESTARTED_AT)


def is_updated(pod: Obj, workload: Obj) -> bool:
    return version_of(pod) == version_of(template_of(workload))


def partition_of(workload: Obj) -> int:
    settings = workload["spec"].get("updateStrategy", {}).get("rollingUpdate", {})
    return int(settings.get("partition", 0))


def is_held_back(pod: Obj, workload: Obj) -> bool:
    partition = partition_of(workload)
    return bool(partition) and int(name_of(pod).rpartition("-")[2]) < partition


def has_rolled_out(workload: Obj, objects: list[Obj]) -> bool:
    pods = pods_of(workload, objects)
    return len(pods) == pods_wanted(workload) and all(
        holds(pod, "Ready") and (is_updated(pod, workload) or is_held_back(pod, workload))
        for pod in pods
    )


def was_applied(manifest: Obj, objects: list[Obj]) -> bool:
    """kubectl writes the manifest into the object, in the request that applies it."""
    obj = stored(objects, reference(manifest))
    if obj is None:
        return False
    applied = json.loads(annotations_of(obj)[LAST_APPLIED])
    return bool(applied | {"metadata": None} == manifest | {"metadata": None})


def check_verdict(
    release: list[Obj], before: list[Obj], after: list[Obj], preempted: set[str]
) -> Obj:
    workloads = {}
    for manifest in of_kind(release, *WORKLOADS):
        workload = stored(after, reference(manifest))
        workloads[reference(manifest)] = (
            workload is not None
            and was_applied(manifest, after)
            and has_rolled_out(workload, after)
        )
    own = {app_of(manifest) for manifest in of_kind(release, *WORKLOADS)}
    displaced = by_app(
        pod for pod in live_pods(before) if uid_of(pod) in preempted and app_of(pod) not in own
    )
    admitted = all(was_applied(manifest, after) for manifest in release)
    ok = admitted and all(workloads.values()) and not displaced
    return {"ok": ok, "workloads": workloads, "displaced": dict(displaced)}


def schedule_verdict(release: list[Obj], before: list[Obj], after: list[Obj]) -> Obj:
    """How many more pods have a node, for each workload that is new or only scaled."""
    had, have = (by_app(filter(node_of, live_pods(objects))) for objects in (before, after))
    placed = {}
    for manifest in of_kind(release, *WORKLOADS):
        former, app = stored(before, reference(manifest)), app_of(manifest)
        is_scaled = (
            former is not None
            and version_of(template_of(former)) == version_of(template_of(manifest))
            and was_applied(manifest, after)
        )
        if former is None or is_scaled:
            placed[app] = max(0, have[app] - had[app])
    return {"placed": placed}


def rollout_verdict(name: str, after: list[Obj]) -> Obj:
    workload = stored(after, name)
    assert workload
    running = list(filter(is_running, pods_of(workload, after)))
    updated = sum(is_updated(pod, workload) for pod in running)
    return {
        "completes": has_rolled_out(workload, after),
        "wanted": pods_wanted(workload) - partition_of(workload),
        "updated": updated,
        "old": len(running) - updated,
    }


def losses(before: list[Obj], after: list[Obj]) -> tuple[Counter[str], list[str]]:
    """How many fewer pods each workload runs, and the Jobs that have failed instead."""

    def running(objects: list[Obj]) -> Counter[str]:
        pods = filter(is_running, live_pods(objects))
        return by_app(pod for pod in pods if not is_daemon(pod))

    failed = sorted(app_of(job) for job in of_kind(after, "Job") if has_failed(job))
    lacking = running(before) - running(after)
    return Counter({app: count for app, count in lacking.items() if app not in failed}), failed


def drain_verdict(drain: Drain, before: list[Obj], after: list[Obj]) -> Obj:
    lacking, failed = losses(before, after)
    forced = by_app(
        pod
        for pod in live_pods(before)
        if not controller_of(pod) and node_of(pod) in drain.spec["nodes"]
    )
    verdict: Obj = {
        "ok": not (drain.nodes_left or lacking - forced or failed),
        "failedJobs": failed,
    }
    # berth goes on where kubectl stops, so the counts are comparable only up to there.
    if len(drain.nodes_left) <= 1:
        verdict["blocked"] = dict(Counter(map(app_named, drain.blocked)))
        if not drain.gave_up:
            verdict["lacking"] = dict(lacking)
    return verdict


def outage_verdict(lost: set[str], before: list[Obj], after: list[Obj]) -> Obj:
    left = [obj for obj in after if obj["kind"] != "Pod" or node_of(obj) not in lost]
    lacking, failed = losses(before, left)
    return {"ok": not (lacking or failed), "failedJobs": failed, "lacking": dict(lacking)}


def upgrade_verdict(upgrade: Upgrade, before: list[Obj], after: list[Obj]) -> Obj:
    lacking, failed = losses(before, after)
    forced = by_app(pod for pod in live_pods(before) if not controller_of(pod))
    is_through = upgrade.replaced == len(upgrade.spec["nodes"])
    lacks_daemon = any(is_daemon(pod) and not is_running(pod) for pod in live_pods(after))
    return {
        "completes": is_through and not (lacking - forced or failed or lacks_daemon),
        "waves": upgrade.waves,
        "replaced": upgrade.replaced,
        "waited": sorted(upgrade.waited),
        "lacking": dict(lacking),
        "failedJobs": failed,
    }


def scale_verdict(replicas: dict[str, int], before: list[Obj], after: list[Obj]) -> Obj:
    """How many pods each scaled workload runs, and how many each workload lacks."""
    targets = [each["spec"]["scaleTargetRef"] for each in of_kind(after, "HorizontalPodAutoscaler")]
    autoscaled = {(each["kind"], each["name"]) for each in targets}
    lacking, _ = losses(before, after)
    reached = {}
    for workload in of_kind(after, *WORKLOADS):
        if reference(workload) in replicas or (workload["kind"], name_of(workload)) in autoscaled:
            reached[reference(workload)] = sum(map(is_running, pods_of(workload, after)))
            lacking[app_of(workload)] = pods_wanted(workload) - reached[reference(workload)]
    return {"ok": not +lacking, "reached": reached, "lacking": dict(+lacking)}


def remarks(before: list[Obj], after: list[Obj]) -> list[str]:
    """The cluster's last state and its complaints, for whoever looks into a case."""
    lines = []
    for pod in live_pods(after):
        state = "Ready" if holds(pod, "Ready") else pod["status"]["phase"]
        place = node_of(pod) or condition(pod, "PodScheduled").get("message", "")
        lines.append(f"{name_of(pod)} ({version_of(pod)[0]}) {state}: {place}")
    known = {uid_of(event) for event in of_kind(before, "Event")}
    complaints = {
        f"{event['involvedObject']['name']} {event['reason']}": event["message"]
        for event in of_kind(after, "Event")
        if uid_of(event) not in known and event["reason"] != "FailedScheduling"
    }
    return lines + [f"{subject}: {message}" for subject, message in complaints.items()]
