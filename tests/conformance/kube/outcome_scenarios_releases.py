"""Releases of new and scaled workloads, with autoscalers and priorities."""

from __future__ import annotations

from outcome_kit import (
    AMPLE,
    SCALABLE,
    Case,
    Scenarios,
    manifest,
    over_zones,
    pod_spec_of,
    rolling,
    scaled,
    selecting,
)
from outcome_kubelets import SLOW_TO_END
from outcome_objects import template_of
from scenario_kit import HOST, ZONES, Obj, name_of


def new_workload(c: Case) -> None:
    replicas, others = c.between(2, 4), c.between(0, 2)
    c.nodes(replicas + others - c.short)
    if others:
        c.run("Pod", "tool", others)
    c.apply(c.workload(c.variant(*SCALABLE, "Job", "CronJob"), "web", replicas))


def new_daemon_set(c: Case) -> None:
    """One node is too small. For a yes, a taint or a label keeps the DaemonSet off it."""
    c.node(c.room(1), role="edge")
    how = c.variant("taint", "label", "cordon")
    small = c.unit - (how != "cordon" or not c.yes)
    odd = c.node(small, role="core" if how == "label" and c.yes else "edge")
    taint = {"key": "dedicated", "value": "db", "effect": "NoSchedule"}
    if how == "taint":
        c.change_node(odd, taints=[taint])
    elif how == "cordon":
        c.change_node(odd, unschedulable=True)
    tolerations = [] if c.yes else [{"key": "dedicated", "operator": "Exists"}]
    c.apply(c.workload("DaemonSet", "agent", on={"role": "edge"}, tolerations=tolerations))


def scaled_up(c: Case) -> None:
    before, more = c.between(1, 2), c.between(1, 3)
    c.nodes(before + more - c.short)
    c.apply(scaled(c.run(c.variant(*SCALABLE, "Job"), "web", before), before + more))


def scaled_and_changed(c: Case) -> None:
    """The last of the old pods can make way, so only the room for the new number counts."""
    before, after = c.pick((2, 3), (1, 3), (4, 2), (3, 2))
    size = 2 * c.unit if after > before else 3 * c.unit
    c.node(c.edge(after * size))
    web = c.run(c.variant("Deployment", "StatefulSet"), "web", before)
    if web["kind"] == "Deployment":
        rolling(web, maxSurge=0, maxUnavailable=1)
    c.apply(scaled(c.next_version(web, size), after))


def two_workloads(c: Case) -> None:
    c.nodes(2, tier="front")
    c.nodes(2 - c.short, tier="back")
    release = [
        c.workload("Deployment", "web", 2, on={"tier": "front"}),
        c.workload(c.variant("StatefulSet", "Job"), "db", 2, on={"tier": "back"}),
        c.namespaced("Service", "web", selector={"app": "web"}, ports=[{"port": 80}]),
    ]
    c.rng.shuffle(release)
    c.apply(*release)


def release_frees_room(c: Case) -> None:
    """The new workload needs the room that another one of the release gives up."""
    c.nodes(3)
    release = [scaled(c.run("Deployment", "web", 3), 1 + c.short), c.workload("Job", "load", 2)]
    c.apply(*c.variant(release, release[::-1]))


def backlog_of_others(c: Case) -> None:
    """Another team's pods can never run, which is no fault of the release."""
    replicas = c.between(1, 3)
    c.nodes(replicas - c.short)
    team = c.add(manifest("Namespace", c.own("team")))
    stuck = c.run("Deployment", "stuck", 1, **c.variant({"size": AMPLE}, {"on": {"disk": "tape"}}))
    stuck["metadata"]["namespace"] = name_of(team)
    c.apply(c.workload("Deployment", "web", replicas))


def applied_again(c: Case) -> None:
    replicas = c.between(2, 3)
    c.nodes(replicas - c.short)
    c.apply(c.run(c.variant("Deployment", "StatefulSet"), "web", replicas))


def spread_over_zones(c: Case) -> None:
    """The smallest zone sets how many pods the others may have."""
    least = c.between(0, 1)
    for zone, pods in zip(ZONES, (4, 4, least)):
        c.node(c.room(pods), zone)
    constraints = over_zones("web")
    replicas = 3 * least + 2 + c.short
    c.apply(c.workload("Deployment", "web", replicas, topologySpreadConstraints=constraints))


def new_and_paused(c: Case) -> None:
    c.nodes(2)
    web = c.workload("Deployment", "web", 2)
    web["spec"]["paused"] = not c.yes
    c.apply(web)


def immutable_field(c: Case) -> None:
    """A label more in the template is allowed, but not in the selector."""
    c.node(AMPLE)
    web = c.run(c.variant("Deployment", "StatefulSet", "DaemonSet"), "web")
    changed = c.next_version(web)
    template_of(changed)["metadata"]["labels"]["tier"] = "front"
    if not c.yes:
        changed["spec"]["selector"]["matchLabels"]["tier"] = "front"
    c.apply(changed)


def autoscaler(c: Case, target: Obj, least: int, most: int) -> Obj:
    goal = {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 70}}
    return c.namespaced(
        "HorizontalPodAutoscaler",
        name_of(target),
        scaleTargetRef={key: target[key] for key in ("apiVersion", "kind")}
        | {"name": name_of(target)},
        minReplicas=least,
        maxReplicas=most,
        metrics=[{"type": "Resource", "resource": goal}],
    )


def new_with_autoscaler(c: Case) -> None:
    least = c.between(2, 4)
    c.nodes(least - c.short)
    web = c.workload(c.pick("Deployment", "StatefulSet"), "web")
    web = scaled(web, c.variant(None, 1))
    c.apply(web, autoscaler(c, web, least, least + 3))


def replicas_omitted(c: Case) -> None:
    """Something else has scaled the workload, and the new version is larger."""
    live, size = c.between(2, 4), c.unit + c.pick(50, 100)
    c.node(c.edge(live * size))
    web = c.add(scaled(c.workload(c.pick("Deployment", "StatefulSet"), "web"), None))
    if web["kind"] == "Deployment":
        rolling(web, maxSurge=0, maxUnavailable=1)
    c.then()
    c.patch(web, {"spec": {"replicas": live}})
    if least := c.variant(0, 1, live):
        c.add(autoscaler(c, web, least, live + 2))
    c.roll_out(c.next_version(web, size))


def replicas_taken_out(c: Case) -> None:
    """kubectl removes a field that it applied before, so the count falls back to 1."""
    size = 2 * c.unit
    c.node(c.edge(2 * size))
    web = rolling(c.run("Deployment", "web", 3), maxSurge=0, maxUnavailable=1)
    release = [scaled(c.next_version(web, size), None)]
    c.apply(*release, *([] if c.yes else [autoscaler(c, web, 2, 5)]))


def replicas_below_minimum(c: Case) -> None:
    """The release raises the autoscaler's minimum, and leaves its own count low."""
    least = c.between(3, 4)
    c.nodes(least - c.short)
    web = c.run(c.variant("Deployment", "StatefulSet", "ReplicaSet"), "web", 2)
    c.add(autoscaler(c, web, 2, 6))
    c.apply(autoscaler(c, web, least, 6), scaled(web, c.pick(1, 2)))


def replicas_above_maximum(c: Case) -> None:
    most = c.between(2, 3)
    c.nodes(most - c.short)
    web = c.run(c.variant("Deployment", "StatefulSet"), "web", 1)
    c.add(autoscaler(c, web, 1, most))
    c.apply(scaled(web, most + c.between(1, 2)))


def replicas_within_range(c: Case) -> None:
    replicas = c.between(2, 4)
    c.nodes(replicas - c.short)
    web = c.run("Deployment", "web", 1)
    c.add(autoscaler(c, web, 1, 8))
    c.apply(scaled(web, replicas))


def release_preempts(c: Case) -> None:
    replicas = c.between(1, 3)
    free = replicas if c.yes else max(0, replicas - c.between(1, 2))
    c.nodes(free + 2)
    c.run(c.variant("Deployment", "StatefulSet", "Pod", "Job"), "batch", 2)
    kind = c.pick("Deployment", "StatefulSet", "Job")
    c.apply(c.workload(kind, "web", replicas, priorityClassName="high"))


def release_may_not_preempt(c: Case) -> None:
    c.nodes(4 - c.short)
    theirs, ours = c.variant(("low", "polite"), ("high", "high"), ("high", "low"))
    c.run("Deployment", "batch", 2, priorityClassName=theirs)
    c.apply(c.workload("Deployment", "web", 2, priorityClassName=ours))


def victim_finds_room(c: Case) -> None:
    """The pod of the lowest priority goes, and is displaced although it runs again."""
    node = c.node(c.room(3 - c.short))
    c.run("Deployment", "batch", priorityClassName="low")
    c.run("Deployment", "cache")
    c.then()
    c.node(c.room(1))
    kind = c.variant("Deployment", "DaemonSet")
    c.apply(c.workload(kind, "web", on={HOST: node}, priorityClassName="high"))


def surge_preempts(c: Case) -> None:
    """The rollout completes either way, but for a no its surge pod takes another's place."""
    c.node(c.room(3 - c.short))
    c.run(c.variant("Pod", "Deployment"), "batch")
    c.roll_out(c.next_version(c.run("Deployment", "web", priorityClassName="high")))


def preempts_while_old_pod_ends(c: Case) -> None:
    """The second surge pod comes while the first old pod still holds its room."""
    c.node(c.room(5 - c.short))
    c.run("Pod", "batch")
    web = c.run("Deployment", "web", 2, priorityClassName="high")
    pod_spec_of(web)["terminationGracePeriodSeconds"] = SLOW_TO_END
    c.roll_out(c.next_version(web))


def class_of_the_release(c: Case) -> None:
    """For a no, the release names a priority class that it does not bring."""
    c.nodes(2)
    urgent = manifest("PriorityClass", c.own("urgent"), value=5000)
    web = c.workload(c.variant("Deployment", "Job"), "web", 2, priorityClassName=name_of(urgent))
    c.apply(*[urgent] * c.yes, web)


def preempts_despite_budget(c: Case) -> None:
    c.nodes(3 - c.short)
    c.run("Deployment", "batch", 2)
    c.add(c.namespaced("PodDisruptionBudget", "batch", selector=selecting("batch"), minAvailable=2))
    c.apply(c.workload("Deployment", "web", priorityClassName="high"))


WORKLOADS: Scenarios = {
    new_workload: 12,
    new_daemon_set: 6,
    scaled_up: 10,
    scaled_and_changed: 4,
    two_workloads: 4,
    release_frees_room: 4,
    backlog_of_others: 4,
    applied_again: 4,
    spread_over_zones: 2,
    new_and_paused: 2,
    immutable_field: 6,
}
AUTOSCALERS: Scenarios = {
    new_with_autoscaler: 6,
    replicas_omitted: 6,
    replicas_taken_out: 2,
    replicas_below_minimum: 6,
    replicas_above_maximum: 4,
    replicas_within_range: 2,
}
PRIORITIES: Scenarios = {
    release_preempts: 8,
    release_may_not_preempt: 6,
    victim_finds_room: 4,
    surge_preempts: 4,
    preempts_while_old_pod_ends: 2,
    class_of_the_release: 4,
    preempts_despite_budget: 2,
}
