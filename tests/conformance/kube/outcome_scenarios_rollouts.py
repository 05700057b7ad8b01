"""Rollouts of Deployments, StatefulSets and DaemonSets, in every strategy."""

from __future__ import annotations

from outcome_kit import (
    AMPLE,
    Case,
    Scenarios,
    apart,
    manifest,
    pod_spec_of,
    recreating,
    rolling,
)
from outcome_kubelets import CRASHING_IMAGE
from scenario_kit import Obj


def with_host_port(workload: Obj) -> Obj:
    pod_spec_of(workload)["containers"][0]["ports"] = [{"containerPort": 80, "hostPort": 8080}]
    return workload


def surge_needs_room(c: Case) -> None:
    """25% of up to three pods rounds down to none that may be unavailable."""
    replicas = c.between(1, 3)
    c.nodes(replicas + 1 - c.short)
    web = c.run("Deployment", "web", replicas)
    if surge := c.variant(None, 2, "50%"):
        rolling(web, maxSurge=surge, maxUnavailable=c.pick(0, "10%"))
    c.roll_out(c.next_version(web))


def full_cluster(c: Case) -> None:
    """There is no spare room, so all hangs on how maxUnavailable rounds."""
    replicas, enough, too_little = c.variant((4, "25%", "24%"), (3, "34%", "33%"), (2, 1, 0))
    c.nodes(replicas)
    web = c.run("Deployment", "web", replicas)
    rolling(web, maxSurge=c.pick(1, "25%"), maxUnavailable=enough if c.yes else too_little)
    c.roll_out(c.next_version(web))


def deployment_grows(c: Case) -> None:
    replicas, size = c.between(2, 4), c.unit + c.pick(50, c.unit // 2, c.unit)
    surge, unavailable = c.variant((1, 0), (0, 1), (1, 1), (2, 1))
    c.node(c.edge(replicas * size + (0 if unavailable else c.unit)))
    web = rolling(c.run("Deployment", "web", replicas), maxSurge=surge, maxUnavailable=unavailable)
    c.roll_out(c.next_version(web, size))


def one_pod_a_node(c: Case) -> None:
    replicas = c.between(2, 3)
    cure = c.pick("node", "unavailable") if c.yes else None
    for _ in range(replicas + (cure == "node")):
        c.node(AMPLE)
    if c.variant(True, False):
        web = c.run("Deployment", "web", replicas, affinity=apart("web"))
    else:
        web = with_host_port(c.run("Deployment", "web", replicas))
    rolling(web, maxSurge=1, maxUnavailable=int(cure == "unavailable"))
    c.roll_out(c.next_version(web))


def recreated(c: Case) -> None:
    replicas, size = c.between(2, 3), c.unit * 2
    c.nodes(replicas - c.short, size)
    c.roll_out(c.next_version(recreating(c.run("Deployment", "web", replicas)), size))


def paused(c: Case) -> None:
    c.nodes(3)
    changed = c.next_version(c.run("Deployment", "web", 2))
    changed["spec"]["paused"] = not c.yes
    c.roll_out(changed)


def stateful_set_grows(c: Case) -> None:
    """The node has room for the larger size of all that are to be updated, or of fewer."""
    replicas, growth = c.between(3, 4), c.pick(50, c.unit // 2)
    policy, partition = c.variant(
        ("OrderedReady", 0), ("Parallel", 0), ("OrderedReady", 1), ("Parallel", 2)
    )
    grown = replicas - partition if c.yes else c.between(1, replicas - partition)
    c.node(c.edge(replicas * c.unit + grown * growth))
    db = rolling(c.run("StatefulSet", "db", replicas), partition=partition)
    db["spec"]["podManagementPolicy"] = policy
    c.roll_out(c.next_version(db, c.unit + growth))


def mends_broken_pods(c: Case) -> None:
    """The old pods crash or find no node. An ordered StatefulSet waits for them all the same."""
    c.node(c.room(3))
    flaw, kind = c.variant(
        ("large", "Deployment"), ("crashes", "StatefulSet"), ("large", "StatefulSet")
    )
    web = c.run(kind if c.yes else "StatefulSet", "web", 2, size=AMPLE if flaw == "large" else 0)
    if web["kind"] == "StatefulSet":
        web["spec"]["podManagementPolicy"] = "Parallel" if c.yes else "OrderedReady"
    if flaw == "crashes":
        pod_spec_of(web)["containers"][0]["image"] = CRASHING_IMAGE
    c.roll_out(c.next_version(web, c.unit))


def on_delete(c: Case) -> None:
    """For a yes, the new version also turns to rolling updates."""
    c.node(c.room(2))
    web = c.run(c.variant("StatefulSet", "DaemonSet"), "web", 2)
    web["spec"]["updateStrategy"] = {"type": "OnDelete"}
    changed = c.next_version(web)
    if c.yes:
        changed["spec"]["updateStrategy"] = {"type": "RollingUpdate"}
    c.roll_out(changed)


def daemon_set_grows(c: Case) -> None:
    """The controller takes nodes in any order, so all are alike, or one cannot hold up the rest."""
    size = c.unit + 100
    unavailable, tight = c.variant((1, 3), (2, 1), ("50%", 3))
    for index in range(3):
        c.node(c.edge(size) if index < tight else size)
    agent = rolling(c.run("DaemonSet", "agent"), maxUnavailable=unavailable)
    c.roll_out(c.next_version(agent, size))


def daemon_set_surges(c: Case) -> None:
    port_in_the_way = c.variant(False, True) and not c.yes
    for _ in range(c.between(2, 3)):
        c.node(AMPLE if port_in_the_way else c.edge(2 * c.unit))
    agent = rolling(c.run("DaemonSet", "agent"), maxSurge=c.pick(1, "100%"), maxUnavailable=0)
    c.roll_out(c.next_version(with_host_port(agent) if port_in_the_way else agent))


def restarted(c: Case) -> None:
    """A cordon keeps the pods that run, but takes no new ones but a DaemonSet's."""
    kind = c.variant("Deployment", "StatefulSet", "DaemonSet")
    if kind == "Deployment":
        c.nodes(3 - c.short)
    else:
        c.node(c.room(2 if kind == "StatefulSet" else 1))
    web = c.run(kind, "web", 2)
    if kind == "DaemonSet" and not c.yes:
        rolling(web, maxSurge=1, maxUnavailable=0)
    if kind == "StatefulSet" and not c.yes:
        c.then()
        c.patch(manifest("Node", c.own("n1")), {"spec": {"unschedulable": True}})
    c.restart(web)


ROLLOUTS: Scenarios = {
    surge_needs_room: 6,
    full_cluster: 6,
    deployment_grows: 8,
    one_pod_a_node: 4,
    recreated: 4,
    paused: 2,
    stateful_set_grows: 8,
    mends_broken_pods: 6,
    on_delete: 4,
    daemon_set_grows: 6,
    daemon_set_surges: 4,
    restarted: 6,
}
