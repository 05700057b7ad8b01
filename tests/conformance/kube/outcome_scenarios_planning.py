"""Upgrades of nodes, and workloads that are scaled."""

from __future__ import annotations

from outcome_kit import (
    AMPLE,
    AWAY,
    HOME,
    OLD,
    SCALABLE,
    Case,
    Scenarios,
    apart,
    mount,
    over_zones,
)
from outcome_scenarios_admission import quota_for_pods
from outcome_scenarios_evictions import add_budget
from outcome_scenarios_volumes import add_class, add_local_class, add_local_volume, stateful_set
from scenario_kit import name_of

# How many nodes may surge, and how many may be unavailable.
PACES = ((1, 0), (0, 1), (1, 1), (2, 0), (0, 2))


def full_pool(c: Case, kind: str = "Deployment", nodes: int = 0) -> int:
    """Adds old nodes that `web` fills, and returns how many pods each has."""
    nodes, pods = nodes or c.between(2, 3), c.between(1, 2)
    for _ in range(nodes):
        c.node(c.room(pods), **OLD)
    c.run(kind, "web", nodes * pods)
    c.then()
    return pods


def upgrade_of_full_pool(c: Case) -> None:
    """It always completes, and pods wait unless each node of a wave has its surge."""
    full_pool(c, c.pick(*SCALABLE))
    c.upgrade(*c.pick(*PACES))


def upgrade_with_spare_room(c: Case) -> None:
    """Without a surge. For a no, the spare node lacks one place, and a budget cannot bear that."""
    pods = full_pool(c, c.variant(*SCALABLE), nodes=2)
    c.node(c.room(pods * 2 if c.yes else pods - 1))
    add_budget(c, maxUnavailable=1)
    c.upgrade(0, 1)


def upgrade_under_budget(c: Case) -> None:
    """A replacement that waits for a new node uses up the budget that the old node needs."""
    for _ in range(2):
        c.node(c.room(2), **OLD)
    c.run(c.variant("Deployment", "StatefulSet"), "web", 4)
    add_budget(c, maxUnavailable=1)
    c.upgrade(*(c.pick((1, 0), (2, 0)) if c.yes else c.pick((0, 1), (0, 2))))


def upgrade_blocked_later(c: Case) -> None:
    """The second node has a pod that may not go, or only with a flag."""
    flag = c.variant("--disable-eviction", "--delete-emptydir-data", "--force")
    c.node(AMPLE, AWAY, **OLD)
    c.node(AMPLE, HOME, tier="app", **OLD)
    web = c.run("Pod" if flag == "--force" else "Deployment", "web", on={"tier": "app"})
    if flag == "--disable-eviction":
        add_budget(c, minAvailable=1)
    elif flag == "--delete-emptydir-data":
        mount(web, {"emptyDir": {}})
    c.upgrade(1, 0, flags=(flag,) * c.yes)


def upgrade_onto_type(c: Case) -> None:
    """For a no, the new type holds one pod fewer."""
    nodes = c.between(2, 3)
    for _ in range(nodes):
        c.node(c.room(2), **OLD)
    c.run(c.pick("Deployment", "ReplicaSet"), "web", 2 * nodes)
    c.upgrade(*c.variant((1, 0), (0, 1), (1, 1)))
    c.action["onto"] = {"name": "next", "allocatable": c.allocatable(c.room(2 - c.short))}


def upgrade_like_another(c: Case) -> None:
    """The new nodes have the other one's labels, which for a no the pods do not select."""
    for _ in range(2):
        c.node(c.room(1), tier="app", **OLD)
    c.run(c.variant("Deployment", "ReplicationController"), "web", 2, on={"tier": "app"})
    c.then()
    like = c.node(c.room(1), AWAY, tier="app" if c.yes else "batch")
    c.upgrade(1, 0)
    c.action["like"] = like


def upgrade_with_daemons(c: Case) -> None:
    """For a no, the new type would hold the pods but for the DaemonSet."""
    for _ in range(2):
        c.node(c.room(3), **OLD)
    c.run("DaemonSet", "agent", priorityClassName="high")
    c.then()
    c.run("Deployment", "web", 4)
    c.upgrade(*c.variant((1, 0), (2, 0)))
    c.action["onto"] = {"name": "next", "allocatable": c.allocatable(c.room(3 - c.short))}


def upgrade_keeps_apart(c: Case) -> None:
    """Each pod needs a node of its own. Without a surge it waits, which a budget may not bear."""
    for _ in range(3):
        c.node(AMPLE, **OLD)
    c.run(c.variant("Deployment", "StatefulSet"), "web", 3, affinity=apart("web"))
    add_budget(c, maxUnavailable=1)
    c.upgrade(*c.pick(*PACES))


def upgrade_over_zones(c: Case) -> None:
    """A cordoned node's zone still counts, so its pod waits for the new node there."""
    for zone in (HOME, AWAY):
        c.node(AMPLE, zone, **OLD)
    c.run("Deployment", "web", 4, topologySpreadConstraints=over_zones("web"))
    c.upgrade(*((1, 0) if c.yes else (0, 1)))


def upgrade_and_volumes(c: Case) -> None:
    """A zone's disk follows its pod. A local one goes with the old node."""
    nodes = [c.node(c.room(1), zone, **OLD) for zone in (HOME, AWAY)]
    name = add_class(c) if c.yes else add_local_class(c)
    if not c.yes:
        for node in nodes:
            add_local_volume(c, name, node)
    c.add(stateful_set(c, 2, name))["spec"]["podManagementPolicy"] = "Parallel"
    c.upgrade(*c.variant((1, 0), (0, 1)))


def upgrade_behind_backlog(c: Case) -> None:
    """For a no, a pod that was pending takes the new node's room before the old node is drained."""
    c.node(c.room(2), **OLD)
    c.run("Deployment", "web", 2)
    c.then()
    c.run("Deployment", "batch", size=c.unit if not c.yes else AMPLE)
    c.upgrade(1, 0)


def upgrade_and_job(c: Case) -> None:
    c.node(AMPLE, **OLD)
    c.run("Job", "web")["spec"]["backoffLimit"] = 1 - c.short
    c.upgrade(*c.variant((1, 0), (2, 1)))


def scale_needs_room(c: Case) -> None:
    now, more = c.between(0, 2), c.between(2, 4)
    c.nodes(now + more - c.short * c.between(1, 2))
    c.scale((c.run(c.variant(*SCALABLE), "web", now), now + more))


def scale_beside_daemons(c: Case) -> None:
    for _ in range(2):
        c.node(c.room(3))
    c.run("DaemonSet", "agent")
    c.then()
    c.scale((c.run(c.variant("Deployment", "StatefulSet"), "web"), 4 + c.short))


def scale_under_quota(c: Case) -> None:
    c.node(AMPLE)
    replicas = c.between(3, 5)
    quota_for_pods(c, replicas, c.variant("requests.", "pods"))
    c.scale((c.run(c.pick(*SCALABLE), "web", c.between(1, 2)), replicas))


def scale_keeps_apart(c: Case) -> None:
    nodes = c.between(2, 4)
    for _ in range(nodes):
        c.node(AMPLE)
    web = c.run(c.variant("Deployment", "StatefulSet"), "web", affinity=apart("web"))
    c.scale((web, nodes + c.short))


def scale_over_zones(c: Case) -> None:
    """The small zone holds back the large one."""
    small = c.between(1, 2)
    c.node(c.room(small), HOME)
    c.node(AMPLE, AWAY)
    web = c.run(c.variant(*SCALABLE), "web", topologySpreadConstraints=over_zones("web"))
    c.scale((web, 2 * small + 1 + c.short * c.between(1, 2)))


def scale_preempts(c: Case) -> None:
    """It reaches its number. For a no, a victim finds no other node."""
    c.node(c.room(3), tier="app")
    web = c.run("Deployment", "web", on={"tier": "app"}, priorityClassName="high")
    c.run(c.variant("Deployment", "ReplicaSet"), "batch", 2)
    c.then()
    c.node(c.room(2 - c.short))
    c.scale((web, 3))


def scale_one_down(c: Case) -> None:
    c.nodes(4)
    web, batch = c.run("Deployment", "web"), c.run(c.variant(*SCALABLE), "batch", 3)
    c.scale((batch, 1), (web, 3 + c.short))


def scale_behind_backlog(c: Case) -> None:
    """Another team's pod is pending for good, and is no fault of this workload."""
    c.nodes(3)
    web = c.run(c.variant("Deployment", "StatefulSet"), "web")
    c.run("Deployment", "batch", size=AMPLE)
    c.scale((web, 3 + c.short))


def scale_past_unready(c: Case) -> None:
    """OrderedReady makes no further pod while one is not ready."""
    node = c.node(AMPLE)
    db = c.run("StatefulSet", "db")
    db["spec"]["podManagementPolicy"] = "Parallel" if c.yes else "OrderedReady"
    c.then()
    c.trouble(node)
    c.scale((db, c.between(2, 3)))


def scale_with_volumes(c: Case) -> None:
    name = add_local_class(c)
    for index in range(3):
        node = c.node(AMPLE)
        if index < 3 - c.short:
            add_local_volume(c, name, node)
    c.scale((c.add(stateful_set(c, 1, name)), 3))


def autoscalers_at_maximum(c: Case) -> None:
    """Two workloads have nodes of their own, and for a no one lacks a place."""
    short = c.variant("web", "api")
    for app in ("web", "api"):
        most = c.between(2, 4)
        c.nodes(most - c.short * (app == short), tier=app)
        workload = c.run(c.pick("Deployment", "StatefulSet"), app, on={"tier": app})
        target = {"apiVersion": "apps/v1", "kind": workload["kind"], "name": name_of(workload)}
        spec = {"scaleTargetRef": target, "minReplicas": 1, "maxReplicas": most}
        c.add(c.namespaced("HorizontalPodAutoscaler", app, **spec))
    c.scale()


UPGRADES: Scenarios = {
    upgrade_of_full_pool: 10,
    upgrade_with_spare_room: 8,
    upgrade_under_budget: 6,
    upgrade_blocked_later: 6,
    upgrade_onto_type: 6,
    upgrade_like_another: 4,
    upgrade_with_daemons: 4,
    upgrade_keeps_apart: 8,
    upgrade_over_zones: 4,
    upgrade_and_volumes: 4,
    upgrade_behind_backlog: 2,
    upgrade_and_job: 4,
}
SCALES: Scenarios = {
    scale_needs_room: 8,
    scale_beside_daemons: 4,
    scale_under_quota: 8,
    scale_keeps_apart: 4,
    scale_over_zones: 8,
    scale_preempts: 4,
    scale_one_down: 8,
    scale_behind_backlog: 4,
    scale_past_unready: 4,
    scale_with_volumes: 4,
    autoscalers_at_maximum: 8,
}
