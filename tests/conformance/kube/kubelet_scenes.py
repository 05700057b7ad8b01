"""Seeded nodes, the pods that are on them, and one more pod that is forced there."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import Literal

import kubelet_machine
from accounting_kit import DISK, GPU, HUGE, Amounts, Json, obj
from kubelet_pods import (
    CLUSTER_CRITICAL,
    HIGH,
    MI,
    NODE_CRITICAL,
    OVERHEAD,
    SHAPES,
    container,
    shaped,
    sidecar,
    unit,
    written,
)
from kubelet_runtime import SUCCEEDS

State = Literal[
    "running",
    "starting",
    "crashing",
    "terminating",
    "static",
    "resized",
    "succeeded",
    "failed",
    "rejected",
    "finalizing",
    "vanished",
]
# A finalizer keeps one that is `finalizing`. One that has `vanished` is deleted, but still runs.
PAST: tuple[State, ...] = ("succeeded", "failed", "rejected", "finalizing", "vanished")

SIGNALS = {
    "MemoryPressure": "memory.available",
    "DiskPressure": "nodefs.available",
    "PIDPressure": "pid.available",
}
HUGE_BYTES = kubelet_machine.HUGE_PAGES * unit(HUGE)
OS = "kubernetes.io/os"
ZONE, RACK = "example.com/zone", "example.com/rack"


@dataclass
class Node:
    name: str
    allocatable: Amounts
    pressures: tuple[str, ...]

    def settings(self) -> Json:
        """A soft threshold sets its condition at once, and evicts only after its grace period."""
        spare = 1 * MI
        whole = {
            "cpu": kubelet_machine.CPUS * 1000,
            "memory": kubelet_machine.MEMORY - HUGE_BYTES - spare,
            DISK: kubelet_machine.DISK,
        }
        signals = [SIGNALS[each] for each in self.pressures]
        return {
            "maxPods": self.allocatable["pods"],
            "systemReserved": written({r: n - self.allocatable[r] for r, n in whole.items()}),
            "evictionHard": {"memory.available": str(spare)},
            "evictionSoft": dict.fromkeys(signals, "1Pi"),
            "evictionSoftGracePeriod": dict.fromkeys(signals, "24h"),
        }


def make_node(rng: Random, name: str, pressures: tuple[str, ...]) -> Node:
    allocatable = {
        "cpu": rng.randrange(1000, 7900, 10),
        "memory": rng.randint(2000, 15000) * MI,
        DISK: rng.randint(1000, 8000) * MI,
        HUGE: HUGE_BYTES,
        "pods": rng.randint(6, 8),
    }
    return Node(name, allocatable, pressures)


@dataclass
class Resident:
    pod: Json
    state: State
    # What its first container is to ask for, if it is resized.
    wants: Amounts | None = None


class Scene:
    """Two residents never tie as victims, and the pod has at most one of huge pages and extended
    resources. The kubelet would choose between them at random."""

    def __init__(self, rng: Random, node: Node, family: str, name: str) -> None:
        self.rng, self.node, self.family, self.name = rng, node, family, name
        self.labels = {ZONE: rng.choice("ab"), RACK: str(rng.randint(1, 9))}
        self.taints: list[Json] = []
        self.cordoned = False
        self.extended: Amounts = {}
        # What the node lists once the residents run, if that is something else.
        self.extended_later: Amounts | None = None
        self.residents: list[Resident] = []
        self.free = dict(node.allocatable)
        self.pod: Json = {}
        self.is_static = False
        FAMILIES[family](self)

    @property
    def spec(self) -> Json:
        spec: Json = self.pod["spec"]
        return spec

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def share(self, resource: str, low: float, high: float) -> int:
        units = self.free.get(resource, 0) // unit(resource)
        return round(units * self.rng.uniform(low, high)) * unit(resource)

    def new_pod(self, name: str, asks: Amounts, shape: str | None) -> Json:
        spec = shaped(self.rng, asks, shape or self.rng.choice(SHAPES))
        spec["nodeName"] = self.node.name
        return obj("Pod", f"{self.name}-{name}", self.node.name, spec=spec)

    def list_gpus(self) -> None:
        self.extended[GPU] = self.free[GPU] = self.rng.randint(2, 8)

    def settle(self, state: State = "running", shape: str | None = None, *more: str) -> Json:
        """Adds a resident that fits, and returns its spec."""
        asks = {r: self.share(r, 0.15, 0.45) for r in ("cpu", "memory", *more)}
        if shape == "best-effort":
            asks = {r: asks[r] for r in more if r == GPU}
        if shape == "overhead" and self.chance(0.5):
            asks["cpu"] = OVERHEAD["cpu"]
        if state not in ("running", "static"):
            shape = self.rng.choice(["plain", "two"])
        if state == "static":
            shape = self.rng.choice(["plain", "guaranteed", "sidecar"])
        pod = self.new_pod(str(len(self.residents)), asks, shape)
        spec: Json = pod["spec"]
        spec["tolerations"] = [{"operator": "Exists"}]
        if self.node.pressures:
            spec["priorityClassName"] = CLUSTER_CRITICAL
        if state not in PAST:
            for resource, amount in (asks | {"pods": 1}).items():
                self.free[resource] -= amount
        self.residents.append(Resident(pod, state))
        return spec

    def populate(self, *more: str, least: int = 0, most: int = 3) -> None:
        for _ in range(self.rng.randint(least, most)):
            self.settle("running", None, *more)

    def fill(self, leaving: int, *states: State) -> None:
        while self.free["pods"] > leaving:
            self.settle(self.rng.choice(states))

    def edge(self, resource: str, over: bool) -> int:
        """Often the last amount that fits, or the first that does not."""
        free, step = self.free.get(resource, 0), unit(resource)
        if over:
            return free + step + self.rng.choice([0, self.share(resource, 0, 0.5)])
        return self.rng.choice([free, free, self.share(resource, 0.5, 1)])

    def ask(self, amounts: Amounts | None = None, shape: str | None = None) -> None:
        """Makes the pod, which has a little of cpu and memory unless told otherwise."""
        little = {r: self.share(r, 0.1, 0.5) for r in ("cpu", "memory")}
        self.pod = self.new_pod("pod", little | (amounts or {}), shape)

    def ask_edge(self, *resources: str, shape: str | None = None) -> None:
        resource = self.rng.choice(resources or ["cpu", "memory"])
        self.ask({resource: self.edge(resource, self.chance(0.5))}, shape)

    def ask_nothing(self) -> None:
        self.pod = self.new_pod("pod", {}, "plain")

    def make_critical(self) -> None:
        self.spec["priorityClassName"] = self.rng.choice([NODE_CRITICAL, CLUSTER_CRITICAL])


def resources(s: Scene) -> None:
    s.populate(DISK)
    s.ask_edge("cpu", "memory", DISK, shape="plain")


def shapes(s: Scene) -> None:
    s.populate(DISK, least=1)
    s.ask_edge("cpu", "memory", "cpu", "memory", DISK, shape=s.rng.choice(SHAPES[2:]))


def pod_count(s: Scene) -> None:
    if s.chance(0.5):
        s.settle(s.rng.choice(PAST))
    s.fill(s.rng.randint(0, 1), "running", "running", "running", "terminating", "static")
    s.ask_nothing()


def huge_pages(s: Scene) -> None:
    s.populate(HUGE)
    if s.chance(0.15):
        s.ask({"hugepages-1Gi": 1 << 30}, "plain")
    else:
        s.ask_edge(HUGE)


def extended(s: Scene) -> None:
    kind = s.rng.choice(["listed", "listed", "unlisted", "zero", "shrunk", "native"])
    if kind == "listed":
        s.list_gpus()
        s.populate(GPU)
        s.ask_edge(GPU)
    elif kind == "shrunk":
        s.list_gpus()
        s.populate(GPU, least=2)
        lists: list[Amounts] = [{}, {GPU: 0}, {GPU: 1}]
        s.extended_later = s.rng.choice(lists)
        s.ask({GPU: s.rng.randint(0, 1)})
    elif kind == "native":
        s.ask({"kubernetes.io/widget": 1})
    else:
        s.extended = {GPU: 0} if kind == "zero" else {}
        s.populate()
        s.ask({GPU: s.rng.randint(0, 2)})


def listen(s: Scene, spec: Json, number: int) -> None:
    port: Json = {"containerPort": number, "protocol": s.rng.choice(["TCP"] * 6 + ["UDP", "SCTP"])}
    if s.chance(0.15):
        spec["hostNetwork"] = True
    else:
        port["hostPort"] = number
    if address := s.rng.choice(["", "", "", "0.0.0.0", "::", "127.0.0.1", "192.0.2.1"]):
        port["hostIP"] = address
    holder = spec["containers"][0]
    if s.chance(0.3):
        holder = s.rng.choice([sidecar({}), container("early", {}, SUCCEEDS)]) | {"name": "early"}
        spec.setdefault("initContainers", []).insert(0, holder)
    holder["ports"] = [port]


def ports(s: Scene) -> None:
    others: list[State] = ["terminating", "static", "starting", "succeeded"]
    for number in (80, 443):
        listen(s, s.settle(s.rng.choice(others) if s.chance(0.5) else "running"), number)
    s.ask()
    listen(s, s.spec, s.rng.choice([80, 443] * 6 + [8080]))


def select(s: Scene) -> None:
    def expression() -> Json:
        key, operator, values = s.rng.choice(
            [
                (ZONE, "In", [s.rng.choice("ab")]),
                (ZONE, "NotIn", [s.rng.choice("ab")]),
                (s.rng.choice([ZONE, "absent"]), s.rng.choice(["Exists", "DoesNotExist"]), []),
                (RACK, s.rng.choice(["Gt", "Lt"]), ["5"]),
                (RACK, "Gt", ["five"]),
            ]
        )
        return {"key": key, "operator": operator, "values": values}

    def term() -> Json:
        if s.chance(0.25):
            name = s.rng.choice([s.node.name, "elsewhere"])
            return {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [name]}]}
        return {"matchExpressions": [expression() for _ in range(s.rng.choice([0, 1, 1, 1, 2]))]}

    if s.chance(0.35):
        s.spec["nodeSelector"] = {ZONE: s.rng.choice("ab")}
    if "nodeSelector" not in s.spec or s.chance(0.3):
        terms = {"nodeSelectorTerms": [term() for _ in range(s.rng.randint(1, 3))]}
        required = {"requiredDuringSchedulingIgnoredDuringExecution": terms}
        s.spec["affinity"] = {"nodeAffinity": required}


def affinity(s: Scene) -> None:
    s.ask()
    select(s)


def unheeded(s: Scene) -> None:
    """What only a scheduler looks at."""
    s.settle()
    s.ask()
    s.residents[0].pod["metadata"]["labels"] = {"app": "web"}
    kind, app = s.rng.choice([("podAntiAffinity", "web"), ("podAffinity", "absent")])
    term = {"topologyKey": ZONE, "labelSelector": {"matchLabels": {"app": app}}}
    s.spec["affinity"] = {kind: {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    s.cordoned = s.chance(0.5)


def taint(s: Scene) -> None:
    effects = ["NoExecute"] * 4 + ["NoSchedule", "PreferNoSchedule"]
    for key in s.rng.sample(["team", "repair"], s.rng.randint(1, 2)):
        s.taints.append({"key": key, "value": "a", "effect": s.rng.choice(effects)})
        choices: list[Json] = [
            {"key": key, "value": s.rng.choice("ab")},
            {"key": key, "operator": "Exists", "effect": s.rng.choice(effects[3:])},
            {"key": key, "value": "a", "effect": "NoExecute", "tolerationSeconds": 0},
            {"operator": "Exists", "effect": s.rng.choice(effects[3:5])},
        ]
        s.spec.setdefault("tolerations", []).extend(s.rng.sample(choices, s.chance(0.6)))
    if s.chance(0.2):
        s.taints.append({"key": "node.kubernetes.io/not-ready", "effect": "NoExecute"})


def taints(s: Scene) -> None:
    s.ask()
    taint(s)


def name_os(s: Scene) -> None:
    for way in s.rng.sample(["field", "label", "selector"], s.rng.randint(1, 2)):
        name = s.rng.choice(["linux", "windows"])
        if way == "field":
            s.spec["os"] = {"name": name}
        elif way == "label":
            s.pod["metadata"]["labels"] = {OS: name}
        else:
            s.spec.setdefault("nodeSelector", {})[OS] = name


def operating_system(s: Scene) -> None:
    s.ask(shape="plain")
    name_os(s)


def lifecycle(s: Scene) -> None:
    s.settle(s.rng.choice(PAST))
    s.settle(s.rng.choice(["terminating", "terminating", "starting", "crashing"]))
    s.populate(most=1)
    s.ask_edge()


def resizes(s: Scene) -> None:
    """A resident wants more than is free, or more than the node has."""
    resource = s.rng.choice(["cpu", "memory"])
    s.settle()
    had = s.free[resource]
    s.settle("resized")
    whole = s.node.allocatable[resource]
    s.residents[-1].wants = {resource: s.rng.choice([had + 1, had + 1, whole + 1])}
    s.ask_edge(resource)


def overask(s: Scene, *resources: str) -> Amounts:
    """Amounts for which pods must go, and at times more than all of them would free."""
    asks = {}
    for resource in s.rng.sample(resources, s.rng.randint(1, min(2, len(resources)))):
        taken = (s.node.allocatable | s.extended)[resource] - s.free[resource]
        beyond = int(taken * s.rng.choice([0, 0.2, 0.5, 0.8, 1, 1.1])) // unit(resource)
        asks[resource] = s.free[resource] + max(beyond, 1) * unit(resource)
    return asks


def static(s: Scene) -> None:
    spec = s.settle("static")
    spec |= s.rng.choice([{}, {"priorityClassName": NODE_CRITICAL}, {"priorityClassName": HIGH}])
    s.populate(most=2)
    if s.chance(0.5):
        s.ask_edge()
    else:
        s.ask(overask(s, "cpu", "memory"))
        s.make_critical()


def static_arrival(s: Scene) -> None:
    s.populate(least=1)
    if s.chance(0.5):
        s.settle()["priorityClassName"] = CLUSTER_CRITICAL
    s.is_static = True
    s.ask(overask(s, "cpu", "memory") if s.chance(0.6) else {}, "plain")
    if s.chance(0.5):
        s.spec.update(priorityClassName=NODE_CRITICAL, priority=2_000_001_000)
    s.rng.choice([taint, taint, select])(s)


def critical(s: Scene) -> None:
    scalar = s.rng.choice([GPU, HUGE])
    if scalar == GPU:
        s.list_gpus()
    if s.chance(0.5):
        s.settle("running", "best-effort", scalar)
    for _ in range(s.rng.randint(2, 4)):
        shape = s.rng.choice(["guaranteed", "guaranteed", "pod-level", *SHAPES])
        spec = s.settle("terminating" if s.chance(0.1) else "running", shape, DISK, scalar)
        if s.chance(0.3):
            spec["priorityClassName"] = s.rng.choice([HIGH, CLUSTER_CRITICAL, NODE_CRITICAL])
    if s.chance(0.2):
        s.fill(0, "running")
    s.ask(overask(s, "cpu", "memory", DISK, scalar) if s.free["pods"] or s.chance(0.5) else {})
    s.make_critical()
    if s.chance(0.1):
        s.spec["priorityClassName"] = HIGH


def victim_shapes(s: Scene) -> None:
    """What the kubelet takes a victim to free is not always what it counted for it."""
    s.list_gpus()
    for _ in range(s.rng.randint(1, 3)):
        s.settle(
            "running", s.rng.choice(["pod-level", "pod-level", "overhead", "sidecar"]), DISK, GPU
        )
    s.ask(overask(s, s.rng.choice(["cpu", "cpu", "memory", DISK, GPU])))
    s.make_critical()


def several(s: Scene) -> None:
    s.list_gpus()
    s.settle()["containers"][0]["ports"] = [{"containerPort": 80, "hostPort": 80}]
    if s.chance(0.2):
        s.fill(0, "running")
    short = [r for r in ("cpu", "memory", DISK, GPU) if s.chance(0.3)]
    s.ask({r: s.edge(r, over=True) for r in short}, "plain")
    if s.chance(0.6):
        s.spec["containers"][0]["ports"] = [{"containerPort": 80, "hostPort": 80}]
    for fault, probability in [(select, 0.5), (taint, 0.7), (name_os, 0.25)]:
        if s.chance(probability):
            fault(s)
    if s.chance(0.4):
        s.make_critical()


def pressure(s: Scene) -> None:
    s.populate(most=1)
    kind = s.rng.choice(["best-effort"] * 4 + ["little", "little", "edge", "disk"])
    if kind == "best-effort":
        s.ask_nothing()
    elif kind == "disk":
        s.pod = s.new_pod("pod", {DISK: MI}, "plain")
    else:
        s.ask({"cpu": s.edge("cpu", over=True)} if kind == "edge" else {})
    if s.chance(0.5):
        key = s.rng.choice(["memory", "memory", "disk", "pid"])
        toleration = {"key": f"node.kubernetes.io/{key}-pressure", "operator": "Exists"}
        effect = s.rng.choice(["", "NoSchedule", "NoExecute"])
        s.spec["tolerations"] = [toleration | {"effect": effect}]
    if s.chance(0.25):
        s.make_critical()
    if s.chance(0.1):
        s.pod["metadata"]["labels"] = {OS: "windows"}


FAMILIES: dict[str, Callable[[Scene], None]] = {
    "resources": resources,
    "shapes": shapes,
    "pod-count": pod_count,
    "huge-pages": huge_pages,
    "extended": extended,
    "ports": ports,
    "affinity": affinity,
    "unheeded": unheeded,
    "taints": taints,
    "os": operating_system,
    "lifecycle": lifecycle,
    "resizes": resizes,
    "static": static,
    "static-arrival": static_arrival,
    "critical": critical,
    "victim-shapes": victim_shapes,
    "several": several,
    "pressure": pressure,
}
TWICE = ["shapes", "extended", "ports", "critical", "several"]
PRESSURES = [
    *[("MemoryPressure",)] * 4,
    ("DiskPressure",),
    ("PIDPressure",),
    ("MemoryPressure", "DiskPressure"),
    tuple(SIGNALS),
]


def scenes(seed: int, rounds: int) -> list[list[Scene]]:
    """Those of each node. A round is one node, with every family that needs no pressure."""
    rng = Random(seed)
    calm = [family for family in FAMILIES if family != "pressure"] + TWICE
    plans = [((), calm)] * rounds + [(each, ["pressure"] * (rounds // 2)) for each in PRESSURES]
    made = []
    for number, (pressures, families) in enumerate(plans):
        node = make_node(rng, f"node-{number}", tuple(pressures))
        made.append([Scene(rng, node, f, f"{f}-{number}-{i}") for i, f in enumerate(families)])
    return [each for each in made if each]
