"""A seeded cluster that has everything at once, as one in production does.

It has a pool for every hundred nodes, in five sizes and three zones. Half of the pools have a
taint, and one in ten has GPUs. Five DaemonSets run everywhere. The apps have Helm's labels, a
Service, one of four priorities and, from three replicas on, a budget. One in eight is a StatefulSet
with a zonal volume for each pod. The running pods ask for 80% of the cpu, and four pods wait for
each node.
"""

from __future__ import annotations

import random
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate

import objects as o
from objects import HOST, ZONE, Labels, Object

GPU = "nvidia.com/gpu"
SIZES = ((8, 32), (16, 64), (32, 64), (32, 256), (64, 256))  # cores, GiB
PRIORITIES = {"batch": -10, "normal": 0, "high": 1000, "critical": 100_000}
DAEMONS = ("network", "proxy", "logs", "metrics", "disks")
LOAD, WAITING_PER_NODE = 0.8, 4


@dataclass
class Machine:
    name: str
    zone: str
    pool: str
    allocatable: Counter[str]
    used: Counter[str] = field(default_factory=Counter)
    apps: set[str] = field(default_factory=set)

    def has_room(self, asks: Counter[str]) -> bool:
        return all(self.used[key] + asks[key] <= self.allocatable[key] for key in asks)


@dataclass
class App:
    name: str
    ns: str
    labels: Labels
    spec: Object
    asks: Counter[str]
    # Empty for any pool without a taint.
    pool: str
    is_stateful: bool
    is_apart: bool


class Production:
    def __init__(self, nodes: int, waiting: int = 0, seed: int = 1) -> None:
        self.rng = random.Random(seed)
        self.waiting = waiting or WAITING_PER_NODE * nodes
        self.pools = [f"pool-{i}" for i in range(max(2, nodes // 100))]
        self.tainted = set(self.pools[1::2])
        self.with_gpus = set(self.pools[1::10])
        self.namespaces = [f"team-{i}" for i in range(max(1, nodes // 25))]
        sizes = {pool: self.rng.choice(SIZES) for pool in self.pools}
        self.machines: dict[str, Machine] = {}
        for i in range(nodes):
            # Cloud providers name a node after its address, so the pools are mixed.
            pool = self.rng.choice(self.pools)
            cores, gib = SIZES[-1] if pool in self.with_gpus else sizes[pool]
            amounts = Counter(cpu=cores * 1000 - 110, memory=gib * 1000, pods=110, volumes=25)
            amounts[GPU] = 8 if pool in self.with_gpus else 0
            self.machines[f"n{i}"] = Machine(f"n{i}", f"z{i % 3}", pool, amounts)
        # By the pod's name: its app, and the zone of its volume if that exists.
        self.pods: dict[str, tuple[App, str]] = {}
        self.homes: dict[str, Machine] = {}
        self.serial = 0

    def objects(self) -> Iterator[Object]:
        yield from (o.stored("Namespace", ns) for ns in self.namespaces)
        for name, value in PRIORITIES.items():
            yield o.stored("PriorityClass", name, value=value)
        yield o.storage_class("disk")
        for machine in self.machines.values():
            yield self.node(machine)
            yield o.csi_node(machine.name, machine.allocatable["volumes"])
        yield from self.daemons()
        yield from self.running()
        yield from self.backlog()

    def node(self, machine: Machine) -> Object:
        has = machine.allocatable
        amounts = {"cpu": f"{has['cpu']}m", "memory": f"{has['memory']}Mi", "pods": "110"}
        if has[GPU]:
            amounts[GPU] = str(has[GPU])
        taint = {"key": "pool", "value": machine.pool, "effect": "NoSchedule"}
        labels = {ZONE: machine.zone, "pool": machine.pool}
        return o.node(machine.name, labels, amounts, [taint] * (machine.pool in self.tainted))

    def daemons(self) -> Iterator[Object]:
        for port, name in enumerate(DAEMONS, 9100):
            spec = o.spec("50m", "64Mi", name, tolerations=[{"operator": "Exists"}])
            spec |= {"priorityClassName": "critical", "priority": PRIORITIES["critical"]}
            spec["containers"][0]["ports"] = [{"containerPort": port, "hostPort": port}]
            asks = Counter(cpu=50, memory=64, pods=1)
            app = App(name, self.namespaces[0], {"app": name}, spec, asks, "", False, False)
            owner = o.workload("DaemonSet", name, app.ns, app.labels, spec)
            yield owner
            for machine in self.machines.values():
                own = spec | {"affinity": o.pinned(machine.name)}
                pod = o.pod(f"{name}-{machine.name}", app.ns, app.labels, own, machine.name)
                self.pods[pod["metadata"]["name"]] = app, ""
                self.enter(pod["metadata"]["name"], machine)
                yield o.owned(pod, owner)

    def new_app(self, pool: str) -> App:
        rng = self.rng
        self.serial += 1
        name = f"app-{self.serial}"
        chart = rng.choice(("web", "api", "worker", "cache", "queue"))
        labels = {"app.kubernetes.io/name": chart, "app.kubernetes.io/instance": name}
        cpu = rng.choice((100, 250, 500, 500, 1000, 1000, 2000, 4000))
        mib = cpu * rng.choice((1, 2, 2, 3)) // 64 * 64
        priority = rng.choices(list(PRIORITIES), weights=(25, 55, 17, 3))[0]
        spec = o.spec(f"{cpu}m", f"{mib}Mi", f"{chart}:{self.serial}")
        spec |= {"priorityClassName": priority, "priority": PRIORITIES[priority]}
        asks = Counter(cpu=cpu, memory=mib, pods=1)
        if pool:
            spec |= {
                "nodeSelector": {"pool": pool},
                "tolerations": [{"key": "pool", "value": pool}],
            }
        if pool in self.with_gpus and cpu >= 2000:
            asks[GPU] = 1
            resources = spec["containers"][0]["resources"]
            resources["requests"][GPU], resources["limits"] = "1", {GPU: "1"}
        style = rng.choices(("", "spread", "apart", "soft"), weights=(45, 25, 10, 20))[0]
        if style == "spread":
            constraints = [o.spread(labels, ZONE, 2), o.spread(labels, HOST, 1, hard=False)]
            spec["topologySpreadConstraints"] = constraints
        elif style == "apart":
            spec["affinity"] = o.apart(o.term(labels))
        elif style == "soft":
            preferred = [{"weight": 100, "podAffinityTerm": o.term(labels)}]
            spec["affinity"] = {"podAntiAffinity": {o.PREFERRED: preferred}}
        is_stateful = rng.randrange(8) == 0
        asks["volumes"] = int(is_stateful)
        ns = rng.choice(self.namespaces)
        return App(name, ns, labels, spec, asks, pool, is_stateful, style == "apart")

    def replicas(self, app: App) -> int:
        return min(30 if app.is_apart else 300, int(3 * self.rng.paretovariate(0.9)) - 2)

    def running(self) -> Iterator[Object]:
        """Each pod goes to the emptier of two nodes, and the zones take turns."""
        places: defaultdict[str, defaultdict[str, list[Machine]]]
        places = defaultdict(lambda: defaultdict(list))
        for machine in self.machines.values():
            places[machine.pool if machine.pool in self.tainted else ""][machine.zone].append(
                machine
            )
        for pool, by_zone in places.items():
            zones = list(by_zone.values())
            left = sum(LOAD * m.allocatable["cpu"] - m.used["cpu"] for zone in zones for m in zone)
            while left > 0:
                app = self.new_app(pool)
                homes: list[Machine | None] = []
                first = self.rng.randrange(len(zones))
                for i in range(min(self.replicas(app), 1 + int(left // app.asks["cpu"]))):
                    home = self.find_home(app, zones[(first + i) % len(zones)])
                    if home is None:
                        break
                    self.pods[f"{app.name}-{i}"] = app, home.zone if app.is_stateful else ""
                    self.enter(f"{app.name}-{i}", home)
                    homes.append(home)
                # A pool that takes nothing more must not keep this going for ever.
                left -= max(len(homes) * app.asks["cpu"], 1)
                if homes:
                    yield from self.release(app, homes)

    def find_home(self, app: App, zone: list[Machine]) -> Machine | None:
        for _ in range(20):
            home = min(
                self.rng.choices(zone, k=2), key=lambda m: m.used["cpu"] / m.allocatable["cpu"]
            )
            if home.has_room(app.asks) and not (app.is_apart and app.name in home.apps):
                return home
        return None

    def backlog(self) -> Iterator[Object]:
        left = self.waiting
        machines = list(self.machines.values())
        cores = list(accumulate(machine.allocatable["cpu"] for machine in machines))
        while left:
            pool = self.rng.choices(machines, cum_weights=cores)[0].pool
            app = self.new_app(pool if pool in self.tainted else "")
            count = min(self.replicas(app), left)
            left -= count
            # Half of the StatefulSets are new, and the others have their volumes.
            has_volumes = app.is_stateful and self.rng.randrange(2) == 0
            for i in range(count):
                self.pods[f"{app.name}-{i}"] = app, f"z{i % 3}" if has_volumes else ""
            yield from self.release(app, [None] * count)

    def release(self, app: App, homes: list[Machine | None]) -> Iterator[Object]:
        ns, labels, count = app.ns, app.labels, len(homes)
        yield o.stored("Service", app.name, ns, spec={"selector": labels, "clusterIP": "None"})
        if count >= 3:
            yield o.budget(app.name, ns, {"matchLabels": labels})
        if app.is_stateful:
            claims = [{"metadata": {"name": "data"}, "spec": o.claim_spec("disk")}]
            more = {"replicas": count, "volumeClaimTemplates": claims}
            owner = o.workload("StatefulSet", app.name, ns, labels, app.spec, **more)
        else:
            above = o.workload("Deployment", app.name, ns, labels, app.spec, replicas=count)
            yield above
            labels = labels | {"pod-template-hash": "5d8f7c"}
            owner = o.workload(
                "ReplicaSet", f"{app.name}-5d8f7c", ns, labels, app.spec, replicas=count
            )
            o.owned(owner, above)
        yield owner
        for i, home in enumerate(homes):
            name, spec = f"{app.name}-{i}", app.spec
            own = labels | {"app.kubernetes.io/managed-by": "Helm", "helm.sh/chart": "chart-1.2.3"}
            if app.is_stateful:
                claim, zone = f"data-{name}", self.pods[name][1]
                own["statefulset.kubernetes.io/pod-name"] = name
                spec = spec | {"volumes": [o.mount(claim)]}
                if zone:
                    yield from o.bound_pair(claim, ns, "disk", zone)
                else:
                    yield o.stored("PersistentVolumeClaim", claim, ns, spec=o.claim_spec("disk"))
            yield o.owned(o.pod(name, ns, own, spec, home.name if home else ""), owner)

    def enter(self, pod: str, machine: Machine) -> None:
        app = self.pods[pod][0]
        machine.used.update(app.asks)
        machine.apps.add(app.name)
        self.homes[pod] = machine

    def verify(self, decided: list[Object]) -> None:
        """Replay the rows of `berth schedule -o json`. Spreading is not checked."""
        waiting = {
            item["metadata"]["name"]
            for item in self.objects()
            if item.get("status") == {"phase": "Pending"}
        }
        if missing := waiting - {row["name"] for row in decided}:
            raise SystemExit(f"{len(missing)} pods are missing from the result")
        for row in decided:
            app, zone = self.pods[row["name"]]
            for victim in (each.partition("/")[2] for each in row["victims"]):
                other, home = self.pods[victim][0], self.homes.pop(victim)
                if other.spec["priority"] >= app.spec["priority"]:
                    raise SystemExit(f"{row['name']} evicts {victim}, which is not below it")
                home.used.subtract(other.asks)
                home.apps.discard(other.name)
            if row["node"] is None:
                continue
            machine = self.machines[row["node"]]
            faults = {
                "overbooks the node": not machine.has_room(app.asks),
                "is in the wrong pool": app.pool != machine.pool * (machine.pool in self.tainted),
                "cannot reach its volume": zone not in ("", machine.zone),
                "breaks its anti-affinity": app.is_apart and app.name in machine.apps,
            }
            for fault in (text for text, holds in faults.items() if holds):
                raise SystemExit(f"{row['name']} on {machine.name} {fault}")
            self.enter(row["name"], machine)
