"""What admission does to a release or to replacements: quotas, limits, selectors and sidecars."""

from __future__ import annotations

from outcome_injector import INJECTION_LABEL, SIDECAR_SIZE, STYLES
from outcome_kit import (
    AMPLE,
    SCALABLE,
    Case,
    Scenarios,
    claim_spec,
    mount,
    pod_spec_of,
    recreating,
    rolling,
    scaled,
    storage_class,
    with_claim_template,
)
from scenario_kit import Obj, labels_of, name_of

NODE_SELECTOR = "scheduler.alpha.kubernetes.io/node-selector"


def add_quota(c: Case, hard: dict[str, int | str], **fields: Obj) -> None:
    amounts = {key: str(value) for key, value in hard.items()}
    c.add(c.namespaced("ResourceQuota", "team", hard=amounts, **fields))


def quota_for_pods(c: Case, pods: int, key: str) -> None:
    """A quota for so many pods, or for a no just too little."""
    if key.endswith("pods"):
        add_quota(c, {key: pods - c.short})
    else:
        add_quota(c, {key + c.resource: c.quantity(c.edge(pods * c.unit))})


def compute_quota(c: Case) -> None:
    replicas = c.between(2, 3)
    c.node(AMPLE)
    c.run("Pod", "tool")
    quota_for_pods(c, replicas + 1, c.pick("requests.", "", "pods", "count/pods"))
    kind = c.variant("Deployment", "StatefulSet", "Job", "CronJob")
    c.apply(c.workload(kind, "web", replicas))


def scaled_over_quota(c: Case) -> None:
    c.node(AMPLE)
    quota_for_pods(c, 3, c.pick("requests.", "pods"))
    c.apply(scaled(c.run(c.pick(*SCALABLE), "web", c.between(1, 2)), 3))


def surge_over_quota(c: Case) -> None:
    replicas = c.between(1, 3)
    kind = c.variant("Deployment", "Deployment", "DaemonSet")
    for _ in range(replicas if kind == "DaemonSet" else 1):
        c.node(AMPLE)
    quota_for_pods(c, replicas + 1, c.pick("requests.", "pods"))
    c.roll_out(c.next_version(rolling(c.run(kind, "web", replicas), maxSurge=1, maxUnavailable=0)))


def grows_over_quota(c: Case) -> None:
    replicas, size = c.between(2, 3), c.unit + 100
    c.node(AMPLE)
    add_quota(c, {f"requests.{c.resource}": c.quantity(c.edge(replicas * size))})
    how = c.variant("rolling", "recreate", "stateful")
    web = c.run("StatefulSet" if how == "stateful" else "Deployment", "web", replicas)
    if how == "rolling":
        rolling(web, maxSurge=1, maxUnavailable=1)
    c.roll_out(c.next_version(recreating(web) if how == "recreate" else web, size))


def storage_quota(c: Case) -> None:
    replicas, gibibytes = c.between(2, 3), c.pick(5, 10, 20)
    c.node(AMPLE)
    name = name_of(c.add(storage_class(c.own("fast"))))
    c.add(c.namespaced("PersistentVolumeClaim", "spare", **claim_spec(name, gibibytes)))
    of_class = f"{name}.storageclass.storage.k8s.io/"
    prefix, key = c.variant(
        *((p, k) for p in ("", of_class) for k in ("requests.storage", "persistentvolumeclaims"))
    )
    total = f"{(replicas + 1) * gibibytes - c.short}Gi"
    c.then()
    add_quota(c, {prefix + key: total if key == "requests.storage" else replicas + 1 - c.short})
    db = c.workload("StatefulSet", "db", replicas)
    c.apply(with_claim_template(db, claim_spec(name, gibibytes)))


def claim_over_quota(c: Case) -> None:
    """The claim names no class, and counts for the default one."""
    c.node(AMPLE, "zone-b")
    prefix = c.variant("", "standard.storageclass.storage.k8s.io/")
    add_quota(c, {f"{prefix}requests.storage": f"{10 - c.short}Gi"})
    web = mount(c.workload("Deployment", "web"), {"persistentVolumeClaim": {"claimName": "data"}})
    c.apply(c.namespaced("PersistentVolumeClaim", "data", **claim_spec(None)), web)


def object_quota(c: Case) -> None:
    """The release has one object that exists already and one that is new."""
    c.node(AMPLE)
    kind, key = c.variant(
        ("ConfigMap", "configmaps"),
        ("Secret", "count/secrets"),
        ("Service", "services"),
        ("Service", "services.loadbalancers"),
        ("Deployment", "count/deployments.apps"),
        ("Job", "count/jobs.batch"),
    )

    def counted(name: str) -> Obj:
        if kind in ("Deployment", "Job"):
            return c.workload(kind, name)
        if kind != "Service":
            return c.namespaced(kind, name)
        style = "ClusterIP" if key == "services" else "LoadBalancer"
        return c.namespaced(kind, name, type=style, selector={"app": name}, ports=[{"port": 80}])

    existing = c.add(counted("old"))
    c.then()
    add_quota(c, {key: 2 - c.short})
    c.apply(existing, counted("new"), c.workload("StatefulSet", "db"))


def replica_set_quota(c: Case) -> None:
    c.node(AMPLE)
    add_quota(c, {"count/replicasets.apps": 2 - c.short})
    c.roll_out(c.next_version(c.run("Deployment", "web", 2)))


def quota_wants_limits(c: Case) -> None:
    """A quota on limits refuses a pod without them, unless a LimitRange fills them in."""
    c.node(AMPLE)
    add_quota(c, {f"limits.{c.resource}": c.quantity(AMPLE)})
    if c.yes:
        add_limits(c, default={c.resource: c.quantity(2 * c.unit)})
    c.apply(c.workload(c.pick("Deployment", "StatefulSet", "DaemonSet"), "web", 2))


def scoped_quota(c: Case) -> None:
    c.node(AMPLE)
    scope = {"scopeName": "PriorityClass", "operator": "In", "values": ["high"]}
    add_quota(c, {"pods": 1}, scopeSelector={"matchExpressions": [scope]})
    c.apply(c.workload("Deployment", "web", 2, priorityClassName="low" if c.yes else "high"))


def drain_over_quota(c: Case) -> None:
    """For a no, the quota was lowered below what runs, so a replacement is refused."""
    node = c.node(c.room(1))
    c.node(c.room(1))
    c.run(c.variant("Deployment", "StatefulSet"), "web", 2)
    c.then()
    c.node(AMPLE)
    quota_for_pods(c, 2, c.pick("requests.", "pods"))
    c.drain(node)


def add_limits(c: Case, subject: str = "Container", **limits: Obj) -> None:
    c.add(c.namespaced("LimitRange", "limits", limits=[{"type": subject, **limits}]))


def default_request(c: Case) -> None:
    replicas = c.between(2, 3)
    c.nodes(replicas - c.short)
    add_limits(
        c, "Container", **{c.variant("defaultRequest", "default"): {c.resource: c.quantity(c.unit)}}
    )
    web = c.workload(c.pick("Deployment", "StatefulSet", "Job"), "web", replicas)
    del pod_spec_of(web)["containers"][0]["resources"]
    c.apply(web)


def outside_limits(c: Case) -> None:
    """A default limit below the request makes the pod invalid."""
    c.node(AMPLE)
    bound = c.variant("max", "min", "default")
    amount = c.unit + c.short if bound == "min" else c.edge(c.unit)
    limits = {bound: {c.resource: c.quantity(amount)}}
    add_limits(c, "Container", **limits)
    c.apply(c.workload(c.pick("Deployment", "StatefulSet", "DaemonSet"), "web", 2))


def grows_past_limits(c: Case) -> None:
    c.node(AMPLE)
    add_limits(c, max={c.resource: c.quantity(c.edge(2 * c.unit))})
    web = c.run(c.variant("Deployment", "StatefulSet"), "web", 2)
    c.roll_out(c.next_version(web, 2 * c.unit))


def limits_came_later(c: Case) -> None:
    """The pods that run were admitted before the LimitRange was made."""
    node = c.node(c.room(2))
    web = c.run("Deployment", "web", 2)
    c.then()
    c.node(AMPLE)
    add_limits(c, max={c.resource: c.quantity(c.edge(c.unit))})
    if c.variant(True, False):
        c.drain(node)
    else:
        c.restart(web)


def claim_outside_limits(c: Case) -> None:
    c.node(AMPLE)
    name = name_of(c.add(storage_class(c.own("fast"))))
    add_limits(c, "PersistentVolumeClaim", max={"storage": f"{10 - c.short}Gi"})
    c.apply(with_claim_template(c.workload("StatefulSet", "db", 2), claim_spec(name)))


def confine(c: Case) -> None:
    c.namespace["metadata"]["annotations"] = {NODE_SELECTOR: "tier=app"}


def confined_release(c: Case) -> None:
    replicas = c.between(2, 4)
    confine(c)
    c.nodes(replicas - c.short, tier="app")
    c.node(AMPLE, tier="infra")
    c.apply(c.workload(c.variant("Deployment", "StatefulSet", "Job"), "web", replicas))


def selectors_conflict(c: Case) -> None:
    confine(c)
    c.node(AMPLE, tier="app")
    c.node(AMPLE, tier="infra")
    c.apply(c.workload("Deployment", "web", 2, on={"tier": "app" if c.yes else "infra"}))


def confined_daemon_set(c: Case) -> None:
    """The controller knows nothing of the namespace, and makes pods for forbidden nodes too."""
    confine(c)
    for tier in ("app", "app", "infra"):
        c.node(c.room(1), tier=tier)
    c.apply(c.workload("DaemonSet", "agent", on={"tier": "app"} if c.yes else {}))


def confined_rollout(c: Case) -> None:
    confine(c)
    c.nodes(3 - c.short, tier="app")
    c.node(AMPLE, tier="infra")
    web = c.run("Deployment", "web", 2)
    if c.variant(True, False):
        c.roll_out(c.next_version(web))
    else:
        c.restart(web)


def confined_drain(c: Case) -> None:
    """In one variant the selector is younger than the pods, which therefore lack it."""
    node = c.node(c.room(2), tier="app")
    c.run("Deployment", "web", 2)
    c.then()
    if c.variant(True, False):
        confine(c)
    else:
        c.patch(c.namespace, {"metadata": {"annotations": {NODE_SELECTOR: "tier=app"}}})
    c.nodes(2 - c.short, tier="app")
    c.node(AMPLE, tier="infra")
    c.drain(node)


def inject(c: Case) -> int:
    """Returns the size of a pod with its sidecar."""
    labels_of(c.namespace)[INJECTION_LABEL] = c.pick(*STYLES)
    return c.unit + SIDECAR_SIZE


def sidecar_scaled(c: Case) -> None:
    replicas = c.between(2, 4)
    c.node(c.edge(replicas * inject(c)))
    c.apply(scaled(c.run(c.variant("Deployment", "StatefulSet", "Job"), "web"), replicas))


def sidecar_rollout(c: Case) -> None:
    replicas, size = c.between(2, 3), inject(c)
    how = c.variant("surge", "recreate", "stateful", "daemon")
    kind = {"stateful": "StatefulSet", "daemon": "DaemonSet"}.get(how, "Deployment")
    pods = 1 if how == "daemon" else replicas
    c.node(c.edge(pods * (size + 50) + (size if how == "surge" else 0)))
    web = c.run(kind, "web", replicas)
    c.roll_out(c.next_version(recreating(web) if how == "recreate" else web, c.unit + 50))


def sidecar_over_quota(c: Case) -> None:
    c.node(AMPLE)
    add_quota(c, {f"requests.{c.resource}": c.quantity(c.edge(3 * inject(c)))})
    web = c.run("Deployment", "web", 2)
    if c.variant(True, False):
        c.apply(scaled(web, 3))
    else:
        c.restart(web)


def sidecar_drain(c: Case) -> None:
    size = inject(c)
    node = c.node(2 * size)
    c.run("Deployment", "web", 2)
    c.then()
    c.node(c.edge(2 * size))
    c.drain(node)


def sidecar_of_neighbours(c: Case) -> None:
    """The workload is new, and only the other pods of its namespace show the sidecar."""
    replicas = c.between(1, 3)
    c.node(c.edge((2 + replicas) * inject(c)))
    c.run("Deployment", "api")
    c.run("StatefulSet", "db")
    c.apply(c.workload("Deployment", "web", replicas))


QUOTAS: Scenarios = {
    compute_quota: 8,
    scaled_over_quota: 4,
    surge_over_quota: 6,
    grows_over_quota: 6,
    storage_quota: 8,
    claim_over_quota: 4,
    object_quota: 12,
    replica_set_quota: 2,
    quota_wants_limits: 2,
    scoped_quota: 2,
    drain_over_quota: 4,
}
LIMIT_RANGES: Scenarios = {
    default_request: 4,
    outside_limits: 6,
    grows_past_limits: 4,
    limits_came_later: 4,
    claim_outside_limits: 2,
}
NAMESPACE_SELECTORS: Scenarios = {
    confined_release: 6,
    selectors_conflict: 2,
    confined_daemon_set: 2,
    confined_rollout: 4,
    confined_drain: 4,
}
SIDECARS: Scenarios = {
    sidecar_scaled: 6,
    sidecar_rollout: 8,
    sidecar_over_quota: 4,
    sidecar_drain: 2,
    sidecar_of_neighbours: 2,
}
