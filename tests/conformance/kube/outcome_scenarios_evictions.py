"""Drains and outages: room, disruption budgets, and what they do to Jobs."""

from __future__ import annotations

from outcome_kit import (
    AMPLE,
    AWAY,
    HOME,
    SCALABLE,
    Case,
    Scenarios,
    apart,
    mount,
    over_zones,
    pod_spec_of,
    scaled,
    selecting,
)
from outcome_kubelets import CRASHING_IMAGE
from outcome_objects import template_of
from scenario_kit import ZONE, ZONES, Obj, labels_of


def split(c: Case, kind: str, here: int, there: int) -> tuple[str, Obj]:
    """Run `web` on a node that is to go and on one in another zone, and begin the next stage."""
    node = c.node(c.room(here), HOME)
    if there:
        c.node(c.room(there), AWAY)
    workload = c.run(kind, "web", here + there)
    c.then()
    return node, workload


def drain_needs_room(c: Case) -> None:
    here = c.between(1, 3)
    node, _ = split(c, c.variant(*SCALABLE), here, c.between(0, 1))
    c.nodes(here - c.short)
    c.drain(node)


def drain_with_daemons(c: Case) -> None:
    """A DaemonSet's pod stays, and takes room on the spare node too."""
    node = c.node(c.room(3))
    c.run("Deployment", "web", 2)
    c.run("DaemonSet", "agent")
    c.then()
    c.node(c.room(3 - c.short))
    c.drain(node)


def drain_needs_flag(c: Case) -> None:
    flag = c.variant("--force", "--delete-emptydir-data")
    node, workload = split(c, "Pod" if flag == "--force" else "Deployment", c.between(1, 2), 1)
    if flag != "--force":
        mount(workload, {"emptyDir": {}})
    c.node(AMPLE)
    c.drain(node, flags=(flag,) * c.yes)


def drain_two_nodes(c: Case) -> None:
    nodes = [c.node(c.room(pods)) for pods in (1, 2)]
    c.run(c.pick("Deployment", "StatefulSet"), "web", 3)
    c.then()
    c.nodes(3 - c.short)
    if c.variant(True, False):
        add_budget(c, maxUnavailable=1)
    c.drain(*nodes)


def drain_keeps_apart(c: Case) -> None:
    node = c.node(AMPLE)
    c.node(AMPLE)
    c.run(c.variant("Deployment", "StatefulSet"), "web", 2, affinity=apart("web"))
    c.then()
    spare = c.node(AMPLE)
    if not c.yes:
        c.change_node(spare, taints=[{"key": "dedicated", "effect": "NoSchedule"}])
    c.drain(node)


def crowd_out(c: Case) -> str:
    """Pods of high priority will need the place of others. For a yes, those fit elsewhere."""
    node = c.node(c.room(2), HOME, tier="app")
    c.run("Deployment", "web", 2, on={"tier": "app"}, priorityClassName="high")
    c.then()
    c.node(c.room(2), AWAY, tier="app")
    c.run(c.variant("Deployment", "StatefulSet"), "batch", 2, on={ZONE: AWAY})
    c.then()
    c.node(c.room(2 - c.short), AWAY)
    return node


def drain_preempts(c: Case) -> None:
    c.drain(crowd_out(c))


def add_budget(c: Case, name: str = "web", **spec: int | str) -> None:
    c.add(c.namespaced("PodDisruptionBudget", name, selector=selecting("web"), **spec))


def budget_edge(c: Case, form: str, pods: int) -> dict[str, int | str]:
    """A budget that lets one of so many pods go, or for a no none. Percentages round up."""
    edges: dict[str, dict[str, int | str]] = {
        "min": {"minAvailable": pods - 1 + c.short},
        "max": {"maxUnavailable": 1 - c.short},
        "min%": {"minAvailable": f"{100 * (pods - 1) // pods + c.short}%"},
        "max%": {"maxUnavailable": f"{1 - c.short}%"},
    }
    return edges[form]


def budget_forms(c: Case) -> None:
    here, there = c.between(1, 2), c.between(1, 2)
    node, _ = split(c, c.pick(*SCALABLE), here, there)
    c.node(AMPLE)
    add_budget(c, "web", **budget_edge(c, c.variant("min", "max", "min%", "max%"), here + there))
    c.drain(node)


def budget_used_up(c: Case) -> None:
    """A replacement that finds no node keeps the next pod from being evicted."""
    node, _ = split(c, c.variant(*SCALABLE), 3, c.between(0, 1))
    c.node(c.room(3 if c.yes else c.between(0, 2)))
    add_budget(c, maxUnavailable=c.pick(1, 1, 2))
    c.drain(node)


def budget_without_scale(c: Case) -> None:
    """Only an integer minAvailable needs no count from the pods' owners."""
    kind, form = c.variant(*((k, f) for k in ("Job", "Pod") for f in ("max", "min%", "max%")))
    node, _ = split(c, kind, 1, 2)
    c.node(AMPLE)
    generous: dict[str, Obj] = {
        "max": {"maxUnavailable": 2},
        "min%": {"minAvailable": "10%"},
        "max%": {"maxUnavailable": "90%"},
    }
    spec: Obj = {"minAvailable": c.between(1, 2)} if c.yes else generous[form]
    add_budget(c, **spec)
    c.drain(node, flags=("--force",) * (kind == "Pod"))


def budget_over_bare_pods(c: Case) -> None:
    """Nothing replaces them, so each eviction uses the budget up for good."""
    node, _ = split(c, "Pod", 2, 1)
    add_budget(c, minAvailable=1 if c.yes else c.between(2, 3))
    c.drain(node, flags=("--force",))


def budget_with_daemons(c: Case) -> None:
    """The budget also selects a DaemonSet's pods, which are never evicted themselves."""
    node = c.node(AMPLE)
    for workload in (c.run("Deployment", "web"), c.run("DaemonSet", "agent")):
        labels_of(template_of(workload))["team"] = "shop"
    c.then()
    c.node(AMPLE)
    spec = {"minAvailable": 2} if c.yes else c.variant({"maxUnavailable": 2}, {"minAvailable": 3})
    selector = {"matchLabels": {"team": "shop"}}
    c.add(c.namespaced("PodDisruptionBudget", "shop", selector=selector, **spec))
    c.drain(node)


def budget_over_two_workloads(c: Case) -> None:
    """An empty selector takes every pod of the namespace."""
    node = c.node(c.room(1))
    c.run("Deployment", "web")
    c.then()
    c.node(AMPLE, AWAY)
    c.run("StatefulSet", "db", 2, on={ZONE: AWAY})
    spec = budget_edge(c, c.variant("min%", "min"), 3)
    c.add(c.namespaced("PodDisruptionBudget", "all", selector={}, **spec))
    c.drain(node)


def two_budgets(c: Case) -> None:
    """The eviction API refuses a pod with two budgets, however generous."""
    node, _ = split(c, "Deployment", c.between(1, 2), 1)
    c.node(AMPLE)
    add_budget(c, minAvailable=0)
    bypass = c.yes and c.variant(True, False)
    if bypass or not c.yes:
        add_budget(c, "again", maxUnavailable="100%")
    c.drain(node, flags=("--disable-eviction",) * bypass)


def unready_elsewhere(c: Case) -> None:
    """A pod that is not ready on another node has used up some of the budget."""
    node, _ = split(c, c.pick("Deployment", "ReplicaSet"), 1, 2)
    c.trouble(c.own("n2"))
    c.node(AMPLE)
    add_budget(
        c, "web", **c.variant({"maxUnavailable": 2 - c.short}, {"minAvailable": 1 + c.short})
    )
    c.drain(node)


def unready_pod_evicted(c: Case) -> None:
    """A pod that is not ready may go if the budget is met without it."""
    node, _ = split(c, "Deployment", 1, 2)
    c.trouble(node)
    c.node(AMPLE)
    add_budget(
        c, "web", **c.variant({"minAvailable": 2 + c.short}, {"maxUnavailable": 1 - c.short})
    )
    c.drain(node)


def crashing_pods(c: Case) -> None:
    node, web = split(c, "Deployment", c.between(1, 2), 1)
    pod_spec_of(web)["containers"][0]["image"] = CRASHING_IMAGE
    c.node(AMPLE)
    policy = "AlwaysAllow" if c.yes else "IfHealthyBudget"
    form = c.variant("minAvailable", "maxUnavailable")
    add_budget(c, "web", **{form: 1}, unhealthyPodEvictionPolicy=policy)
    c.drain(node)


def on_disruption(action: str) -> Obj:
    return {"action": action, "onPodConditions": [{"type": "DisruptionTarget"}]}


def disturb_job(c: Case, pods: int, outage: bool, **spec: object) -> tuple[str, Obj]:
    node, job = split(c, "Job", pods, 1)
    job["spec"] |= spec
    c.node(AMPLE, AWAY)
    if outage:
        c.lose(HOME)
    else:
        c.drain(node)
    return node, job


def backoff_limit(c: Case) -> None:
    """Each pod that is evicted counts as a failure, under either restart policy."""
    pods, outage = c.variant((1, False), (2, False), (1, True), (1, False))
    _, job = disturb_job(c, pods, outage, backoffLimit=pods - c.short)
    pod_spec_of(job)["restartPolicy"] = c.pick("Never", "OnFailure")


def failed_before(c: Case) -> None:
    """One pod has failed already, and its replacement runs in the same place."""
    node = c.node(c.room(1))
    c.run("Job", "web")["spec"]["backoffLimit"] = 2 - c.short
    c.then()
    c.trouble(node, fatal=True)
    c.then()
    c.node(AMPLE)
    c.drain(node)


def limit_per_index(c: Case) -> None:
    spec: Obj = {"completionMode": "Indexed", "backoffLimitPerIndex": 1 - c.short}
    pods, outage, more = c.variant(
        (2, False, {}), (1, False, {"maxFailedIndexes": 0}), (1, True, {})
    )
    disturb_job(c, pods, outage, **spec, **more)


def disruption_ignored(c: Case) -> None:
    """For a no, the policy ignores only an exit code that an evicted pod does not have."""
    other = {"action": "Ignore", "onExitCodes": {"operator": "In", "values": [42]}}
    rules = [other, on_disruption("Ignore")] if c.yes else [other]
    disturb_job(c, 1, c.variant(False, True), backoffLimit=0, podFailurePolicy={"rules": rules})


def disruption_fails_job(c: Case) -> None:
    """The first rule that matches decides."""
    rules = [on_disruption(c.pick("Ignore", "Count")), on_disruption("FailJob")]
    policy = {"rules": rules if c.yes else rules[::-1]}
    disturb_job(c, 1, c.variant(False, True), podFailurePolicy=policy)


def deleted_not_evicted(c: Case) -> None:
    """Only an eviction marks a pod as disrupted, so deleting it counts as a failure."""
    policy = {"rules": [on_disruption("Ignore")]}
    node, _ = disturb_job(c, 1, False, backoffLimit=0, podFailurePolicy=policy)
    c.drain(node, flags=() if c.yes else ("--disable-eviction",))


def job_needs_room(c: Case) -> None:
    node, _ = split(c, c.variant("Job", "CronJob"), 1, 1)
    c.node(c.room(1 - c.short))
    c.drain(node)


def job_changed(c: Case) -> None:
    """A Job's parallelism may change, but not its template or its completions."""
    c.node(AMPLE)
    job = c.run("Job", "migrate")
    changed = scaled(job, 2)
    if not c.yes and c.variant(True, True, False):
        changed = c.next_version(job)
    elif not c.yes:
        changed["spec"]["completions"] += 1
    c.apply(changed)


def outage_needs_room(c: Case) -> None:
    here = c.between(2, 3)
    c.nodes(here, zone=HOME)
    c.node(c.room(1), AWAY)
    c.run(c.variant(*SCALABLE), "web", here + 1)
    c.then()
    c.nodes(here - c.short, zone=AWAY)
    c.lose(HOME)


def outage_and_spread(c: Case) -> None:
    """A lost zone still counts as a domain, unless its nodes are deleted or its taints honoured."""
    yes, no = c.variant(
        ((True, {}), (False, {})),
        ((False, {"nodeTaintsPolicy": "Honor"}), (True, {"minDomains": 3})),
        ((False, {"maxSkew": 2}), (False, {"nodeTaintsPolicy": "Honor", "minDomains": 3})),
        ((False, {"whenUnsatisfiable": "ScheduleAnyway"}), (False, {})),
    )
    delete_nodes, fields = yes if c.yes else no
    for zone in ZONES:
        c.node(c.room(1), zone)
    kind = c.pick("Deployment", "StatefulSet") if delete_nodes else "Deployment"
    c.run(kind, "web", 3, topologySpreadConstraints=over_zones("web", **fields))
    c.then()
    c.node(AMPLE, AWAY)
    c.lose(HOME, delete_nodes)


def outage_keeps_apart(c: Case) -> None:
    for zone in (HOME, AWAY):
        c.node(AMPLE, zone)
    c.run(c.variant("Deployment", "StatefulSet"), "web", 2, affinity=apart("web", ZONE))
    c.then()
    c.node(AMPLE, ZONES[2] if c.yes else AWAY)
    c.lose(HOME)


def outage_and_owners(c: Case) -> None:
    """A DaemonSet's pod is no loss, but a pod without a controller is."""
    c.node(AMPLE, HOME)
    c.run("ReplicaSet" if c.yes else "Pod", "web")
    c.run("DaemonSet", "agent")
    c.then()
    c.node(AMPLE, AWAY)
    c.lose(HOME, c.variant(True, False))


def outage_awaits_old_pod(c: Case) -> None:
    """The pod is not replaced while it is on an unreachable node, but is once that is deleted."""
    kind = c.variant("StatefulSet", "Job", "Deployment")
    _, web = split(c, kind, 1, 1)
    if kind == "Job":
        web["spec"]["podReplacementPolicy"] = "Failed"
    elif kind == "Deployment":
        pod_spec_of(web)["tolerations"] = [{"operator": "Exists", "effect": "NoExecute"}]
    c.node(AMPLE, AWAY)
    c.lose(HOME, delete_nodes=c.yes)


def outage_ignores_budget(c: Case) -> None:
    split(c, "Deployment", 2, 1)
    c.node(c.room(2 - c.short), AWAY)
    add_budget(c, maxUnavailable=0)
    c.lose(HOME)


def outage_preempts(c: Case) -> None:
    crowd_out(c)
    c.lose(HOME)


DRAINS: Scenarios = {
    drain_needs_room: 8,
    drain_with_daemons: 2,
    drain_needs_flag: 4,
    drain_two_nodes: 4,
    drain_keeps_apart: 4,
    drain_preempts: 4,
}
BUDGETS: Scenarios = {
    budget_forms: 8,
    budget_used_up: 8,
    budget_without_scale: 12,
    budget_over_bare_pods: 2,
    budget_with_daemons: 4,
    budget_over_two_workloads: 4,
    two_budgets: 4,
    unready_elsewhere: 4,
    unready_pod_evicted: 4,
    crashing_pods: 4,
}
JOBS: Scenarios = {
    backoff_limit: 8,
    failed_before: 2,
    limit_per_index: 6,
    disruption_ignored: 4,
    disruption_fails_job: 4,
    deleted_not_evicted: 2,
    job_needs_room: 4,
    job_changed: 6,
}
OUTAGES: Scenarios = {
    outage_needs_room: 8,
    outage_and_spread: 8,
    outage_keeps_apart: 4,
    outage_and_owners: 4,
    outage_awaits_old_pod: 6,
    outage_ignores_budget: 2,
    outage_preempts: 4,
}
