"""Claims and volumes under releases, rollouts, drains and outages."""

from __future__ import annotations

from outcome_kit import (
    AMPLE,
    AWAY,
    HOME,
    Case,
    Scenarios,
    claim_spec,
    manifest,
    mount,
    recreating,
    rolling,
    scaled,
    storage_class,
    with_claim_template,
)
from outcome_kubelets import UNATTACHED_DRIVER
from outcome_provisioner import node_affinity
from scenario_kit import HOST, Obj, name_of


def add_class(c: Case, zone: str = "", late: bool = True, **fields: object) -> str:
    return name_of(c.add(storage_class(c.own("disk"), zone, late, **fields)))


def add_local_class(c: Case) -> str:
    return add_class(c, provisioner="kubernetes.io/no-provisioner")


def add_local_volume(c: Case, class_name: str, node: str, gibibytes: int = 10) -> None:
    spec = {
        "accessModes": ["ReadWriteOnce"],
        "capacity": {"storage": f"{gibibytes}Gi"},
        "storageClassName": class_name,
        "local": {"path": "/mnt/disk"},
        "nodeAffinity": node_affinity(HOST, node),
    }
    c.add(manifest("PersistentVolume", f"{node}-disk", spec=spec))


def with_claim(c: Case, workload: Obj, spec: Obj) -> tuple[Obj, Obj]:
    claim = c.namespaced("PersistentVolumeClaim", "data", **spec)
    return claim, mount(workload, {"persistentVolumeClaim": {"claimName": "data"}})


def stateful_set(c: Case, replicas: int, class_name: str | None) -> Obj:
    return with_claim_template(c.workload("StatefulSet", "db", replicas), claim_spec(class_name))


def local_volumes(c: Case) -> None:
    """For a no, one node has no volume, too small a volume, or no room beside it."""
    replicas, name = c.between(2, 3), add_local_class(c)
    flaw = None if c.yes else c.variant("missing", "small", "full")
    for _ in range(replicas - 1):
        add_local_volume(c, name, c.node(AMPLE))
    last = c.node(c.room(0) if flaw == "full" else AMPLE)
    if flaw != "missing":
        add_local_volume(c, name, last, 9 if flaw == "small" else 10)
    c.apply(stateful_set(c, replicas, name))


def class_of_one_zone(c: Case) -> None:
    replicas = c.between(2, 3)
    c.nodes(replicas - c.short, zone=HOME)
    c.node(AMPLE, AWAY)
    c.apply(stateful_set(c, replicas, add_class(c, HOME, late=c.variant(True, False))))


def class_is_missing(c: Case) -> None:
    """For a no, the claim names a class that does not exist, or none while none is the default."""
    c.node(AMPLE)
    name = add_class(c)
    wanted = name if c.yes else c.variant(None, c.own("other"))
    if c.pick(True, False):
        c.apply(stateful_set(c, 2, wanted))
    else:
        c.apply(*with_claim(c, c.workload("Deployment", "web"), claim_spec(wanted)))


def claim_is_missing(c: Case) -> None:
    c.node(AMPLE)
    claim, web = with_claim(c, c.workload("Deployment", "web"), claim_spec(add_class(c)))
    c.apply(*[claim] * c.yes, web)


def ephemeral_volume(c: Case) -> None:
    c.node(c.room(2 - c.short), HOME)
    c.node(AMPLE, AWAY)
    source = {"ephemeral": {"volumeClaimTemplate": {"spec": claim_spec(add_class(c, HOME))}}}
    c.apply(mount(c.workload("Deployment", "web", 2), source))


def claim_template_changed(c: Case) -> None:
    c.node(AMPLE)
    name = add_class(c)
    db = c.add(stateful_set(c, 1, name))
    c.apply(with_claim_template(c.next_version(db), claim_spec(name, 10 if c.yes else 20)))


def single_attach_rollout(c: Case) -> None:
    """The surge pod lands on another node, where the volume cannot follow it yet."""
    cure = c.variant("recreate", "unavailable", "many", "unattached", "same node") if c.yes else ""
    c.node(c.room(2 if cure == "same node" else 1))
    driver = {"provisioner": UNATTACHED_DRIVER} if cure == "unattached" else {}
    name = add_class(c, HOME, c.pick(True, False), **driver)
    mode = "ReadWriteMany" if cure == "many" else "ReadWriteOnce"
    claim, web = with_claim(c, c.workload("Deployment", "web"), claim_spec(name, mode=mode))
    c.add(claim)
    c.add(recreating(web) if cure == "recreate" else web)
    if cure == "unavailable":
        rolling(web, maxSurge=c.pick(0, 1), maxUnavailable=1)
    c.then()
    c.node(AMPLE, AWAY if cure == "same node" else HOME)
    if c.pick(True, True, False):
        c.roll_out(c.next_version(web))
    else:
        c.restart(web)


def replicas_share_claim(c: Case) -> None:
    """Each node holds one pod, so both get a node and, for a no, only one starts."""
    for _ in range(2):
        c.node(c.room(1))
    spec = claim_spec(add_class(c, HOME), mode="ReadWriteMany" if c.yes else "ReadWriteOnce")
    claim, web = with_claim(c, c.workload("Deployment", "web"), spec)
    if c.variant(True, False):
        c.add(claim)
        c.apply(scaled(c.add(web), 2))
    else:
        c.apply(claim, scaled(web, 2))


def single_pod_claim(c: Case) -> None:
    """ReadWriteOncePod keeps a second pod off even the same node."""
    c.node(AMPLE)
    spec = claim_spec(add_class(c), mode="ReadWriteOncePod")
    claim, web = with_claim(c, c.workload("Deployment", "web"), spec)
    c.add(claim)
    if c.variant(True, False):
        c.roll_out(c.next_version(c.add(recreating(web) if c.yes else web)))
    else:
        c.add(scaled(web, c.short))
        c.apply(scaled(web, 1 + c.short))


def drain_zonal_volume(c: Case) -> None:
    replicas = c.between(1, 2)
    node = c.node(c.room(replicas), HOME)
    c.add(stateful_set(c, replicas, add_class(c)))
    c.then()
    c.node(c.room(replicas - c.short), HOME)
    c.node(AMPLE, AWAY)
    c.drain(node)


def drain_local_volume(c: Case) -> None:
    node = c.node(AMPLE)
    name = add_class(c) if c.yes else add_local_class(c)
    if not c.yes:
        add_local_volume(c, name, node)
    c.add(stateful_set(c, 1, name))
    c.then()
    c.node(AMPLE)
    c.drain(node)


def drain_shared_claim(c: Case) -> None:
    """Two pods share a single-attach volume on one node. For a no, they part."""
    node = c.node(c.room(2))
    claim, web = with_claim(c, c.workload("Deployment", "web", 2), claim_spec(add_class(c, HOME)))
    c.add(claim)
    c.add(web)
    c.then()
    for pods in (2,) if c.yes else (1, 1):
        c.node(c.room(pods))
    c.drain(node)


def outage_and_volumes(c: Case) -> None:
    """A regional volume can follow its pod to another zone, and a zonal one cannot."""
    here = c.between(1, 2)
    c.node(c.room(here), HOME)
    c.node(c.room(1), AWAY)
    name = add_class(c, parameters={"replication": "regional" if c.yes else "none"})
    c.add(stateful_set(c, here + 1, name))
    c.then()
    c.node(AMPLE, AWAY)
    c.lose(HOME, delete_nodes=True)


def claim_default(c: Case, zone: str) -> None:
    """Only `zone` is served by the default class, and the other has all the room."""
    replicas = c.between(1, 3)
    c.nodes(replicas - c.short, zone=zone)
    c.node(AMPLE, AWAY if zone == HOME else HOME)
    if c.variant(True, False):
        c.apply(stateful_set(c, replicas, None))
    else:
        spec = claim_spec(None, mode="ReadWriteMany")
        c.apply(*with_claim(c, c.workload("Deployment", "web", replicas), spec))


def default_class(c: Case) -> None:
    claim_default(c, HOME)


def empty_class_name(c: Case) -> None:
    """An empty class name asks for no class, so the default does not apply."""
    c.node(AMPLE, HOME)
    c.apply(stateful_set(c, 1, None if c.yes else ""))


def newest_default_class(c: Case) -> None:
    claim_default(c, AWAY)


VOLUMES: Scenarios = {
    local_volumes: 6,
    class_of_one_zone: 4,
    class_is_missing: 4,
    claim_is_missing: 2,
    ephemeral_volume: 2,
    claim_template_changed: 2,
    single_attach_rollout: 10,
    replicas_share_claim: 4,
    single_pod_claim: 4,
    drain_zonal_volume: 4,
    drain_local_volume: 2,
    drain_shared_claim: 2,
    outage_and_volumes: 4,
}
DEFAULT_CLASS: Scenarios = {default_class: 4, empty_class_name: 2}
TWO_DEFAULT_CLASSES: Scenarios = {newest_default_class: 6}
