#!/usr/bin/env python3
"""Clusters in which everything grows with the nodes: volumes, budgets, selectors, pools, racks.

  shapes.py tight 1000 > tight.json

growth.py times questions about them.
"""

from __future__ import annotations

import argparse
import random
import sys
from collections.abc import Callable, Iterator
from typing import Any

import objects as o
import production
from objects import HOST, ZONE, Labels, Object

Objects = Iterator[Object]
NS, RACK = "default", "example.com/rack"
NO_PROVISIONER = "kubernetes.io/no-provisioner"
# Each shape, and the questions to ask about it.
SHAPES: dict[str, tuple[Callable[[int], Objects], tuple[str, ...]]] = {}


def shape(*questions: str) -> Callable[[Callable[[int], Objects]], Callable[[int], Objects]]:
    def register(make: Callable[[int], Objects]) -> Callable[[int], Objects]:
        SHAPES[make.__name__] = make, questions or ("schedule",)
        return make

    return register


def node(i: int, labels: Labels | None = None, taints: tuple[Object, ...] = ()) -> Object:
    amounts = {"cpu": "32", "memory": "128Gi", "pods": "110"}
    return o.node(f"n{i}", {ZONE: f"z{i % 3}"} | (labels or {}), amounts, taints)


def nodes(count: int, volume_limit: int = 0) -> Objects:
    yield from map(node, range(count))
    if volume_limit:
        yield from (o.csi_node(f"n{i}", volume_limit) for i in range(count))


def app(number: int) -> Labels:
    return {"app": f"a{number}"}


def deployment(number: int, replicas: int, spec: Object, ns: str = NS) -> Object:
    return o.workload("Deployment", f"a{number}", ns, app(number), spec, replicas=replicas)


def stateful(number: int, replicas: int, *claims: Object, **spec: Any) -> Object:
    templates = [{"metadata": {"name": f"d{i}"}, "spec": each} for i, each in enumerate(claims)]
    more = {"volumeClaimTemplates": templates, "podManagementPolicy": "Parallel"}
    return o.workload(
        "StatefulSet", f"a{number}", NS, app(number), o.spec(**spec), replicas=replicas, **more
    )


def running(count: int, each: int, spec: Callable[[int], Object], budgets: bool = False) -> Objects:
    """ReplicaSets of ten, with `each` pods on every node."""
    for a in range(count * each // 10):
        owner = o.workload("ReplicaSet", f"a{a}", NS, app(a), spec(a), replicas=10)
        yield owner
        if budgets:
            yield o.budget(f"a{a}", NS, {"matchLabels": app(a)})
        for r in range(10):
            on = f"n{(a * 10 + r) % count}"
            yield o.owned(
                o.pod(f"a{a}-{r}", NS, app(a), owner["spec"]["template"]["spec"], on), owner
            )


@shape()
def plain(count: int) -> Objects:
    yield from nodes(count)
    yield from (deployment(a, 10, o.spec()) for a in range(count))


@shape("schedule", "zones", "outage", "drain", "repack", "audit")
def everything(count: int) -> Objects:
    yield from production.Production(count).objects()


@shape()
def csi(count: int) -> Objects:
    """New StatefulSets, under limits on attached volumes."""
    yield from nodes(count, volume_limit=25)
    yield o.storage_class("disk")
    yield from (stateful(a, 5, o.claim_spec("disk")) for a in range(count))


@shape()
def csi_full(count: int) -> Objects:
    """The same with more volumes than the nodes can attach."""
    yield from nodes(count, volume_limit=4)
    yield o.storage_class("disk")
    yield from (stateful(a, 5, o.claim_spec("disk")) for a in range(count))


def local_volumes(count: int, *sizes: str) -> Objects:
    yield from nodes(count)
    yield o.storage_class("local", NO_PROVISIONER)
    for i in range(count):
        yield from (o.volume(f"pv{i}-{k}", "local", HOST, f"n{i}", s) for k, s in enumerate(sizes))


@shape("schedule", "newest")
def local(count: int) -> Objects:
    yield from local_volumes(count, *["10Gi"] * 4)
    yield from (stateful(a, 3, o.claim_spec("local")) for a in range(count))


@shape()
def local_pairs(count: int) -> Objects:
    """Each pod takes a small and a large volume of one class, until there are none."""
    yield from local_volumes(count, "10Gi", "10Gi", "100Gi", "100Gi", "100Gi")
    claims = o.claim_spec("local"), o.claim_spec("local", "100Gi")
    yield from (stateful(a, 3, *claims) for a in range(count))


def zonal_volumes(count: int, waits: bool) -> Objects:
    yield from nodes(count)
    yield o.storage_class("zonal", NO_PROVISIONER, waits)
    yield from (o.volume(f"pv{i}", "zonal", ZONE, f"z{i % 3}") for i in range(4 * count))
    yield from (stateful(a, 3, o.claim_spec("zonal")) for a in range(count))


@shape()
def zonal(count: int) -> Objects:
    yield from zonal_volumes(count, waits=True)


@shape()
def immediate(count: int) -> Objects:
    yield from zonal_volumes(count, waits=False)


@shape()
def shared(count: int) -> Objects:
    """Each app has one new ReadWriteMany claim."""
    yield from nodes(count, volume_limit=25)
    yield o.storage_class("files")
    for a in range(2 * count):
        wanted = o.claim_spec("files", mode="ReadWriteMany")
        yield o.stored("PersistentVolumeClaim", f"a{a}", NS, spec=wanted)
        yield deployment(a, 3, o.spec(volumes=[o.mount(f"a{a}")]))


@shape("schedule", "newest")
def capacity(count: int) -> Objects:
    """One CSIStorageCapacity for each node."""
    yield from nodes(count, volume_limit=25)
    yield o.storage_class("disk")
    yield o.stored("CSIDriver", o.DRIVER, spec={"storageCapacity": True})
    for i in range(count):
        where: Object = {
            "nodeTopology": {"matchLabels": {HOST: f"n{i}"}},
            "storageClassName": "disk",
        }
        yield o.stored("CSIStorageCapacity", f"c{i}", NS, capacity=f"{500 + i % 500}Gi", **where)
    for a in range(count):
        yield stateful(a, 3, o.claim_spec("disk", f"{10 * (1 + a % 60)}Gi"))


@shape("repack", "zones", "outage", "drain", "more")
def bound(count: int) -> Objects:
    """Ten running pods on each node, each with a zonal volume."""
    yield from nodes(count, volume_limit=25)
    yield o.storage_class("disk")
    for a in range(2 * count):
        owner = stateful(a, 5, o.claim_spec("disk"))
        yield owner
        for r in range(5):
            i, claim = (a * 5 + r) % count, f"d0-a{a}-{r}"
            yield from o.bound_pair(claim, NS, "disk", f"z{i % 3}")
            spec = o.spec(volumes=[o.mount(claim)])
            yield o.owned(o.pod(f"a{a}-{r}", NS, app(a), spec, f"n{i}"), owner)


@shape()
def new_daemons(count: int) -> Objects:
    yield from nodes(count)
    for a in range(30):
        spec = o.spec("50m", "64Mi")
        if a < 8:
            spec["containers"][0]["ports"] = [{"containerPort": 9000 + a, "hostPort": 9000 + a}]
        yield o.workload("DaemonSet", f"a{a}", NS, app(a), spec)


@shape("rollout", "drain", "repack")
def daemons(count: int) -> Objects:
    yield from nodes(count)
    yield from running(count, 10, lambda _: o.spec())
    for d in range(30):
        labels = {"app": f"d{d}"}
        owner = o.workload("DaemonSet", f"d{d}", NS, labels, o.spec("50m", "64Mi"))
        yield owner
        for i in range(count):
            spec = o.spec("50m", "64Mi", affinity=o.pinned(f"n{i}"))
            yield o.owned(o.pod(f"d{d}-{i}", NS, labels, spec, f"n{i}"), owner)


@shape()
def services(count: int) -> Objects:
    """Apps with Helm's labels, a Service, a budget and five old ReplicaSets each."""
    yield from nodes(count)
    for a in range(2 * count):
        labels = {"app.kubernetes.io/component": "server", "app.kubernetes.io/instance": f"a{a}"}
        either = o.expression("app.kubernetes.io/instance", "In", f"a{a}", f"a{a}-canary")
        owner = o.workload("Deployment", f"a{a}", NS, labels, o.spec(), replicas=5)
        yield owner
        yield o.stored("Service", f"a{a}", NS, spec={"selector": labels})
        yield o.budget(f"a{a}", NS, {"matchExpressions": [either]}) | {"status": {}}
        for k in range(5):
            old = labels | {"pod-template-hash": str(k)}, o.spec(image=f"app:{k}")
            yield o.owned(o.workload("ReplicaSet", f"a{a}-{k}", NS, *old, replicas=0), owner)


@shape()
def strays(count: int) -> Objects:
    """Pods without a controller, beside many workloads that might adopt them."""
    yield from nodes(count)
    yield from running(count, 10, lambda _: o.spec())
    yield from (o.pod(f"task-{i}", NS, {"task": str(i)}, o.spec()) for i in range(5 * count))


@shape("schedule", "quotas")
def tenants(count: int) -> Objects:
    """The same chart in many namespaces, each with a quota and a LimitRange."""
    yield from nodes(count)
    for t in range(2 * count):
        ns, defaults = f"t{t}", {"type": "Container", "default": {"cpu": "1", "memory": "1Gi"}}
        yield o.stored("Namespace", ns, labels={"team": f"x{t % 50}"})
        yield o.stored("ResourceQuota", "q", ns, spec={"hard": {"requests.cpu": "100"}})
        yield o.stored("LimitRange", "l", ns, spec={"limits": [defaults]})
        yield o.stored("Service", "a0", ns, spec={"selector": app(0)})
        yield o.budget("a0", ns, {"matchLabels": app(0)})
        yield deployment(0, 5, o.spec(affinity=o.apart(o.term(app(0)))), ns)


def preferring(kind: str, *terms: tuple[int, Object]) -> Object:
    return {kind: {o.PREFERRED: [{"weight": w, "podAffinityTerm": term} for w, term in terms]}}


def others(number: int) -> Object:
    """About the pods of every other app."""
    selector = {"matchExpressions": [o.expression("app", "NotIn", f"a{number}")]}
    return {"labelSelector": selector, "topologyKey": HOST}


@shape()
def prefer(count: int) -> Objects:
    yield from nodes(count)
    for a in range(count):
        near = (50, o.term(app(a // 10 * 10), ZONE)), (20, o.term(app(max(a - 1, 0))))
        far = preferring("podAntiAffinity", (100, o.term(app(a))))
        yield deployment(a, 10, o.spec(affinity=preferring("podAffinity", *near) | far))


@shape()
def prefer_alone(count: int) -> Objects:
    yield from nodes(count)
    for a in range(count):
        affinity = preferring("podAntiAffinity", (1 + a % 100, others(a)))
        yield deployment(a, 10, o.spec(affinity=affinity))


@shape()
def isolated(count: int) -> Objects:
    """No two apps may share a node."""
    yield from nodes(count)
    for a in range(count // 12):
        yield deployment(a, 120, o.spec("3", affinity=o.apart(others(a)) | together(a)))


def together(number: int) -> Object:
    return preferring("podAffinity", (100, o.term(app(number))))


@shape()
def ports(count: int) -> Objects:
    rng = random.Random(1)
    yield from nodes(count)
    for a in range(10 * count):
        spec = o.spec()
        port = {"containerPort": 7777, "hostPort": 7000 + rng.randrange(1000), "protocol": "UDP"}
        spec["containers"][0]["ports"] = [port]
        yield o.pod(f"a{a}", NS, {}, spec)


@shape()
def images(count: int) -> Objects:
    rng = random.Random(1)
    for i in range(count):
        item = node(i)
        item["status"]["images"] = [
            {"names": [f"img{k}@sha256:{k:064x}", f"img{k}:1"], "sizeBytes": 10**8 + k * 10**5}
            for k in rng.sample(range(count), 50)
        ]
        yield item
    yield from (deployment(a, 10, o.spec(image=f"img{a}:1")) for a in range(count))


@shape("schedule", "outage", "repack")
def pools(count: int) -> Objects:
    """Pools of ten nodes, each with a taint and with apps of its own."""
    for i in range(count):
        effect = "NoSchedule" if i // 10 % 2 else "PreferNoSchedule"
        pool = f"p{i // 10}"
        yield node(i, {"pool": pool}, ({"key": "pool", "value": pool, "effect": effect},))
    for a in range(count):
        pool = f"p{a // 10}"
        spec = o.spec(
            f"{100 + a % 7 * 100}m",
            nodeSelector={"pool": pool},
            tolerations=[{"key": "pool", "value": pool}],
        )
        yield deployment(a, 10, spec)


@shape("schedule", "racks")
def racks(count: int) -> Objects:
    yield from (node(i, {RACK: f"r{i // 20}"}) for i in range(count))
    for a in range(count):
        constraints = [o.spread(app(a), RACK, 1, hard=a % 2 == 0)]
        avoid = preferring("podAntiAffinity", (10, o.term({"tier": "web"}, RACK)))
        spec = o.spec(topologySpreadConstraints=constraints, affinity=avoid if a % 5 == 0 else {})
        labels = app(a) | ({"tier": "web"} if a % 5 == 0 else {})
        yield o.workload("Deployment", f"a{a}", NS, labels, spec, replicas=10)


def urgent(count: int, is_apart: bool) -> Objects:
    for a in range(count // 5):
        labels = {"app": f"urgent{a}"}
        affinity = o.apart(o.term(labels)) if is_apart else {}
        spec = o.spec(f"{2000 + a * 7 % 2000}m", priority=1000, affinity=affinity)
        yield from (o.pod(f"urgent{a}-{r}", NS, labels, spec) for r in range(10))


@shape()
def preempt(count: int) -> Objects:
    """Full nodes with budgets, and two urgent pods for each node."""
    yield from nodes(count)
    yield from running(count, 30, lambda _: o.spec("1050m", priority=0), budgets=True)
    yield from urgent(count, is_apart=True)


def varied_victims(count: int, rng: random.Random) -> Objects:
    sizes = (200, 500, 1000, 1250, 2300)
    yield from nodes(count)
    for item in running(count, 30, lambda _: o.spec(priority=0)):
        if item["kind"] == "Pod":
            cpu = sizes[int(item["spec"]["nodeName"][1:]) % 2 + rng.randrange(4)]
            item["spec"] |= o.spec(f"{cpu}m")
            item["status"]["startTime"] = (
                f"2026-01-01T00:{rng.randrange(60):02}:{rng.randrange(60):02}Z"
            )
        yield item


@shape()
def preempt_varied(count: int) -> Objects:
    """Full nodes with pods of many sizes and ages, and four urgent pods for each, in 13 sizes."""
    rng = random.Random(1)
    yield from varied_victims(count, rng)
    for a in range(4 * count):
        cpu = rng.randrange(1000, 4001, 250)
        yield o.pod(f"urgent{a}", NS, {}, o.spec(f"{cpu}m", priority=1000))


@shape()
def preempt_unique(count: int) -> Objects:
    """The same, with urgent pods in 3,000 sizes."""
    rng = random.Random(1)
    yield from varied_victims(count, rng)
    for a in range(4 * count):
        yield o.pod(f"urgent{a}", NS, {}, o.spec(f"{rng.randrange(1000, 4000)}m", priority=1000))


@shape("zones", "drain", "outage", "repack", "explain", "audit", "nodes")
def tight(count: int) -> Objects:
    """93% full, with three priorities, budgets and spreading over zones."""

    def spec(a: int) -> Object:
        constraints = [o.spread(app(a), ZONE, 2)]
        cpu = f"{800 + a * 37 % 400}m"
        return o.spec(cpu, priority=a % 3 * 100, topologySpreadConstraints=constraints)

    yield from nodes(count)
    yield from running(count, 30, spec, budgets=True)
    yield o.pod("big", NS, {}, o.spec("30", priority=0, preemptionPolicy="Never"))


@shape("schedule", "add")
def full(count: int) -> Objects:
    yield from nodes(count)
    yield from running(count, 20, lambda _: o.spec("1600m"))
    for a in range(2 * count, 2 * count + count // 2):
        spec = o.spec(f"{500 + a * 13 % 3000}m", affinity=o.apart(o.term(app(a))))
        yield deployment(a, 10, spec)


@shape("audit")
def events(count: int) -> Objects:
    yield from nodes(count)
    yield from running(count, 10, lambda _: o.spec())
    says = "Node didn't have enough resource: cpu, requested: 1000, used: 31900, capacity: 32000"
    for e in range(20 * count):
        yield o.stored("Event", f"e{e}", NS, reason="OutOfcpu", type="Warning", message=says) | {
            "involvedObject": {"kind": "Pod", "namespace": NS, "name": f"gone{e}"},
            "source": {"component": "kubelet", "host": f"n{e % 10}"},
            "lastTimestamp": o.MOMENT,
        }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("shape", choices=SHAPES)
    parser.add_argument("nodes", type=int)
    args = parser.parse_args()
    o.write_list(SHAPES[args.shape][0](args.nodes), sys.stdout)


if __name__ == "__main__":
    main()
