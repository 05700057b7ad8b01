"""Building blocks for the scenarios of outcomes: a small cluster, built in stages, and an action.

Scenarios keep ties out of the outcome. Pods that compete are of one size, so that only the number
of places counts. Nodes are first made just large enough, which fixes where the pods run, and spare
nodes join in a later stage. Where pods change size, a single node takes them all.
"""

from __future__ import annotations

import copy
import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from outcome_kubelets import UNATTACHED_DRIVER
from outcome_objects import KINDS, SEPARATOR, reference, template_of
from scenario_kit import HOST, REGION, ZONE, ZONES, Obj, labels_of, make, name_of

T = TypeVar("T")

# Every node of a case has this label, and every pod selects it.
POOL = "example.com/pool"
# The nodes that an upgrade replaces.
OLD = {"generation": "old"}
DISK_DRIVER = "disk.csi.example.com"
HOME, AWAY = ZONES[:2]
AMPLE = 64_000
SCALABLE = ("Deployment", "StatefulSet", "ReplicaSet", "ReplicationController")
JOB_COMPLETIONS = 12


@dataclass
class Patch:
    target: Obj
    patch: Obj


@dataclass
class PodTrouble:
    """A pod on the node fails, or stops being ready."""

    node: str
    fatal: bool


Step = Obj | Patch | PodTrouble


def manifest(kind: str, name: str, namespace: str = "", **fields: Any) -> Obj:
    return make(KINDS[kind][0], kind, name, namespace, **fields)


def storage_class(name: str, zone: str = "", late: bool = True, **fields: Any) -> Obj:
    mode = "WaitForFirstConsumer" if late else "Immediate"
    if zone:
        fields["allowedTopologies"] = [{"matchLabelExpressions": [{"key": ZONE, "values": [zone]}]}]
    fields.setdefault("provisioner", DISK_DRIVER)
    return manifest("StorageClass", name, volumeBindingMode=mode, **fields)


def shared_objects(default_classes: int) -> list[Obj]:
    """What all cases of a batch have in common. The nth default class serves the nth zone."""
    objects = [
        manifest("PriorityClass", "low", value=-10),
        manifest("PriorityClass", "high", value=1000),
        manifest("PriorityClass", "polite", value=1000, preemptionPolicy="Never"),
        manifest("CSIDriver", DISK_DRIVER, spec={"attachRequired": True}),
        manifest("CSIDriver", UNATTACHED_DRIVER, spec={"attachRequired": False}),
    ]
    for name, zone in zip(("basic", "standard")[:default_classes], ZONES):
        objects.append(storage_class(name, zone))
        annotations = {"storageclass.kubernetes.io/is-default-class": "true"}
        objects[-1]["metadata"]["annotations"] = annotations
    return objects


def pod_spec_of(workload: Obj) -> Obj:
    spec: Obj = template_of(workload)["spec"]
    return spec


def scaled(workload: Obj, replicas: int | None) -> Obj:
    """A copy with another number of replicas, or with none given."""
    result = copy.deepcopy(workload)
    key = "parallelism" if workload["kind"] == "Job" else "replicas"
    result["spec"].pop(key, None)
    if replicas is not None:
        result["spec"][key] = replicas
    return result


def rolling(workload: Obj, **settings: object) -> Obj:
    key = "strategy" if workload["kind"] == "Deployment" else "updateStrategy"
    workload["spec"][key] = {"type": "RollingUpdate", "rollingUpdate": settings}
    return workload


def recreating(deployment: Obj) -> Obj:
    deployment["spec"]["strategy"] = {"type": "Recreate"}
    return deployment


def selecting(app: str) -> Obj:
    return {"matchLabels": {"app": app}}


def apart(app: str, label: str = HOST) -> Obj:
    """An affinity that allows one pod of the app for each value of the label."""
    term = {"labelSelector": selecting(app), "topologyKey": label}
    return {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}


def over_zones(app: str, **fields: Any) -> list[Obj]:
    constraint = {"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule"}
    return [constraint | {"labelSelector": selecting(app)} | fields]


def claim_spec(class_name: str | None, gibibytes: int = 10, mode: str = "ReadWriteOnce") -> Obj:
    spec = {"accessModes": [mode], "resources": {"requests": {"storage": f"{gibibytes}Gi"}}}
    return spec if class_name is None else spec | {"storageClassName": class_name}


def mount(workload: Obj, source: Obj | None) -> Obj:
    """Mount a volume named `data`. Without a source it is that of a claim template."""
    spec = pod_spec_of(workload)
    spec["containers"][0]["volumeMounts"] = [{"name": "data", "mountPath": "/data"}]
    if source is not None:
        spec["volumes"] = [{"name": "data", **source}]
    return workload


def with_claim_template(stateful_set: Obj, spec: Obj) -> Obj:
    stateful_set["spec"]["volumeClaimTemplates"] = [{"metadata": {"name": "data"}, "spec": spec}]
    return mount(stateful_set, None)


class Case:
    """Sizes are in millicores or mebibytes, whichever is the scarce resource of the case.

    `yes` is what the scenario aims at, from case to case in turn. It is never an expectation.
    """

    def __init__(self, scenario: str, index: int, seed: int, family: str, defaults: int) -> None:
        self.name = f"{scenario}-{index}"
        self.family = family
        self.default_classes = defaults
        self.rng = random.Random(f"{seed}/{self.name}")
        self.yes = index % 2 == 0
        self.short = 0 if self.yes else 1
        self.resource = self.pick("cpu", "cpu", "memory")
        self.unit = self.pick(200, 250, 300, 500, 750, 1000)
        self.namespace = manifest("Namespace", self.name)
        self.stages: list[list[Step]] = [[self.namespace]]
        self.action: Obj = {}
        self._turn = index // 2 + random.Random(f"{seed}/{scenario}").randrange(840)
        self._nodes = 0

    def pick(self, *options: T) -> T:
        return self.rng.choice(options)

    def variant(self, *options: Any) -> Any:
        """Take the options in turn, each for a yes and a no, so that all are covered."""
        return options[self._turn % len(options)]

    def between(self, least: int, most: int) -> int:
        return self.rng.randint(least, most)

    def own(self, name: str) -> str:
        """A name that no other case has."""
        return f"{self.name}{SEPARATOR}{name}"

    def quantity(self, amount: int) -> str:
        return f"{amount}m" if self.resource == "cpu" else f"{amount}Mi"

    def room(self, pods: int, size: int = 0) -> int:
        """An amount that holds so many pods and not one more."""
        size = size or self.unit
        return pods * size + self.pick(0 if pods else 1, size // 2, size - 1)

    def edge(self, amount: int) -> int:
        """Just enough for a yes, and just too little for a no."""
        return amount + self.pick(0, 0, 10) if self.yes else amount - self.pick(1, 1, 10)

    def add(self, obj: Obj) -> Obj:
        self.stages[-1].append(obj)
        return obj

    def patch(self, target: Obj, patch: Obj) -> None:
        self.stages[-1].append(Patch(target, patch))

    def trouble(self, node: str, fatal: bool = False) -> None:
        self.stages[-1].append(PodTrouble(node, fatal))

    def then(self) -> None:
        """Begin a stage, once all before it has settled."""
        self.stages.append([])

    def allocatable(self, amount: int) -> dict[str, str]:
        return {"cpu": "64", "memory": "64Gi", "pods": "110", self.resource: self.quantity(amount)}

    def node(self, amount: int, zone: str = HOME, **labels: str) -> str:
        self._nodes += 1
        name = self.own(f"n{self._nodes}")
        allocatable = self.allocatable(amount)
        status = {
            "allocatable": allocatable,
            "capacity": allocatable,
            "conditions": [{"type": "Ready", "status": "True"}],
        }
        node = self.add(manifest("Node", name, spec={}, status=status))
        place = {HOST: name, ZONE: zone, REGION: self.name, POOL: self.name}
        labels_of(node).update(place | {"kubernetes.io/os": "linux"} | labels)
        return name

    def nodes(self, pods: int, size: int = 0, zone: str = HOME, **labels: str) -> list[str]:
        """One to three nodes that hold so many pods between them."""
        count = max(1, min(pods, self.between(1, 3)))
        shares = [(pods + index) // count for index in range(count)]
        return [self.node(self.room(share, size), zone, **labels) for share in shares]

    def change_node(self, name: str, **spec: Any) -> None:
        """Give a node of this stage taints or a cordon."""
        for step in self.stages[-1]:
            if isinstance(step, dict) and step["metadata"]["name"] == name:
                step["spec"] |= spec

    def resources(self, size: int) -> Obj:
        return {"requests": {"cpu": "10m", "memory": "16Mi", self.resource: self.quantity(size)}}

    def pod_spec(self, size: int = 0, on: dict[str, str] | None = None, **fields: Any) -> Obj:
        container = {
            "name": "main",
            "image": "example.com/app:1",
            "resources": self.resources(size or self.unit),
        }
        return {"containers": [container], "nodeSelector": {POOL: self.name} | (on or {}), **fields}

    def workload(self, kind: str, name: str, replicas: int = 1, **pod: Any) -> Obj:
        """A manifest, which is not yet part of the case. `pod` is as for `pod_spec`."""
        template = {"metadata": {"labels": {"app": name}}, "spec": self.pod_spec(**pod)}
        spec: Obj = {"replicas": replicas, "selector": selecting(name), "template": template}
        if kind == "ReplicationController":
            spec["selector"] = {"app": name}
        elif kind == "DaemonSet":
            del spec["replicas"]
        elif kind == "StatefulSet":
            policy = self.pick("OrderedReady", "Parallel")
            spec |= {"serviceName": name, "podManagementPolicy": policy}
        elif kind in ("Job", "CronJob"):
            template["spec"]["restartPolicy"] = "Never"
            spec = {"parallelism": replicas, "completions": JOB_COMPLETIONS, "template": template}
        if kind == "CronJob":
            yearly = {"schedule": "0 0 1 1 *", "concurrencyPolicy": "Forbid"}
            spec = yearly | {"jobTemplate": {"spec": spec}}
        return manifest(kind, name, self.name, spec=spec)

    def run(self, kind: str, name: str, replicas: int = 1, **pod: Any) -> Obj:
        """Add a workload, or for the kind Pod so many pods without a controller."""
        if kind != "Pod":
            return self.add(self.workload(kind, name, replicas, **pod))
        for index in range(replicas):
            bare = manifest("Pod", f"{name}-{index}", self.name, spec=self.pod_spec(**pod))
            labels_of(self.add(bare))["app"] = name
        return bare

    def next_version(self, workload: Obj, size: int = 0) -> Obj:
        result = copy.deepcopy(workload)
        container = pod_spec_of(result)["containers"][0]
        container["image"] = "example.com/app:2"
        if size:
            container["resources"] = self.resources(size)
        return result

    def namespaced(self, kind: str, name: str, **spec: Any) -> Obj:
        return manifest(kind, name, self.name, **({"spec": spec} if spec else {}))

    def apply(self, *release: Obj) -> None:
        self.action = {"type": "apply", "release": list(release)}

    def roll_out(self, workload: Obj) -> None:
        self.action = {"type": "rollout", "workload": reference(workload), "release": [workload]}

    def restart(self, workload: Obj) -> None:
        self.action = {"type": "rollout", "workload": reference(workload)}

    def drain(self, *nodes: str, flags: tuple[str, ...] = ()) -> None:
        self.action = {"type": "drain", "nodes": list(nodes), "flags": list(flags)}

    def upgrade(self, surge: int, unavailable: int, flags: tuple[str, ...] = ()) -> None:
        steps = (step for stage in self.stages for step in stage if isinstance(step, dict))
        nodes = [name_of(step) for step in steps if OLD.items() <= labels_of(step).items()]
        pace = {"surge": surge, "unavailable": unavailable}
        self.action = {"type": "upgrade", "nodes": sorted(nodes), **pace, "flags": list(flags)}

    def scale(self, *counts: tuple[Obj, int]) -> None:
        """Without any, each autoscaler goes to its maximum."""
        replicas = {reference(workload): count for workload, count in counts}
        self.action = {"type": "scale", "replicas": replicas}

    def lose(self, zone: str, delete_nodes: bool | None = None) -> None:
        delete = self.pick(True, False) if delete_nodes is None else delete_nodes
        self.action = {"type": "outage", "zone": zone, "flags": ["--delete-nodes"] * delete}


# Each scenario of a family, with its number of cases.
Scenarios = dict[Callable[[Case], None], int]
