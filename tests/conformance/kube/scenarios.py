"""The scenario families. A scenario depends only on its family, the seed and its index."""

from __future__ import annotations

import copy
import random
from collections.abc import Callable
from typing import NamedTuple

import scenarios_migration as migration
import scenarios_placement as placement
import scenarios_storage as storage
from scenario_kit import (
    APPS,
    GPU,
    HOST,
    MAX_BOUND_PODS,
    ZONE,
    Obj,
    Scenario,
    demand,
    labels_of,
    name_of,
    set_request,
)

Shape = Callable[[Scenario, Obj], None]
ODD_QUANTITIES = {
    "cpu": ("0.1", "1.5", "0.0001", "1e0", "1001m", "0.3333"),
    "memory": ("129e6", "1G", "128974848", "0.5Gi", "1500m", "123456789500m", "100000k", "1.1Gi"),
}


def init_containers(s: Scenario, pod: Obj, restartable: float = 0) -> None:
    for i in range(s.pick(1, 2, 3, 4)):
        container = s.container(f"init{i}")
        if s.chance(restartable):
            container["restartPolicy"] = "Always"
        elif s.chance(0.5):
            container["resources"]["requests"] |= s.pick({"cpu": "1200m"}, {"memory": "2Gi"})
        elif s.chance(0.3):
            del container["resources"]
        pod["spec"].setdefault("initContainers", []).append(container)


def sidecars(s: Scenario, pod: Obj) -> None:
    init_containers(s, pod, 0.55)


def overhead(s: Scenario, pod: Obj) -> None:
    pod["spec"]["runtimeClassName"] = "sandbox"
    if s.chance(0.4):
        s.pick(sidecars, sparse_requests, pod_level)(s, pod)


def pod_level(s: Scenario, pod: Obj) -> None:
    if s.chance(0.3):
        sidecars(s, pod)
    if s.chance(0.5):
        sparse_requests(s, pod)
    budget = {
        "cpu": f"{demand(pod, 'cpu') + s.pick(1, 400)}m",
        "memory": str(demand(pod, "memory") + s.pick(2**20, 2**29)),
    }
    field = s.pick("requests", "requests", "requests", "limits")
    pod["spec"]["resources"] = {field: dict(s.several(list(budget.items()), 2))}


def sparse_requests(s: Scenario, pod: Obj) -> None:
    pod["spec"]["containers"] += [s.container(f"bare{i}") for i in range(s.pick(0, 0, 1, 2))]
    for container in pod["spec"]["containers"]:
        container["resources"] = s.pick(
            {},
            {},
            {"requests": {"cpu": "0", "memory": "0"}},
            {"requests": {"cpu": "0"}},
            {"requests": {"cpu": "300m"}},
            {"requests": {"memory": "1Gi"}},
            {"limits": s.requests()},
        )


def odd_quantities(s: Scenario, pod: Obj) -> None:
    pod["spec"]["containers"] += [s.container(f"odd{i}") for i in range(s.pick(0, 1, 2))]
    for container in pod["spec"]["containers"]:
        for resource, spellings in ODD_QUANTITIES.items():
            set_request(container, resource, s.pick(*spellings))
    if s.chance(0.3):  # Fractions of a byte that add up to whole bytes.
        for container in pod["spec"]["containers"]:
            set_request(container, "memory", "100000000500m")


def resizing(s: Scenario, pod: Obj) -> None:
    if "status" not in pod:
        return
    if s.chance(0.3):
        pod["spec"]["initContainers"] = [s.container("side") | {"restartPolicy": "Always"}]
    for source, target in (
        ("containers", "containerStatuses"),
        ("initContainers", "initContainerStatuses"),
    ):
        for container in pod["spec"].get(source, []):
            actual = s.requests()
            allocated = s.pick(actual, container["resources"]["requests"], s.requests())
            pod["status"].setdefault(target, []).append(
                {
                    "name": container["name"],
                    "image": container["image"],
                    "imageID": "",
                    "ready": True,
                    "restartCount": 0,
                    "resources": {"requests": actual},
                    "allocatedResources": allocated,
                }
            )
    if reason := s.pick("", "Deferred", "Infeasible"):
        pod["status"]["conditions"] = [
            {"type": "PodResizePending", "status": "True", "reason": reason}
        ]


def asking_for(resource: str, *quantities: str) -> Shape:
    def shape(s: Scenario, pod: Obj) -> None:
        if s.chance(0.3):
            sidecars(s, pod)
        spec = pod["spec"]
        for container in spec["containers"] + s.some(spec.get("initContainers", []), 0.5):
            if "resources" in container:
                set_request(container, resource, s.pick(*quantities))

    return shape


def resources(s: Scenario) -> None:
    compute = ("cpu", "memory")
    table: list[tuple[Shape, tuple[str, ...]]] = [
        (init_containers, compute),
        (sidecars, compute),
        (overhead, compute),
        (pod_level, compute),
        (resizing, compute),
        (sparse_requests, compute),
        (sparse_requests, ("pods",)),
        (odd_quantities, compute),
        (sidecars, ("pods", *compute)),
        (pod_level, compute),
        (resizing, compute),
        (asking_for(GPU, "0", "1", "1", "2", "4"), (GPU,)),
        (asking_for("hugepages-2Mi", "2Mi", "64Mi"), ("hugepages-2Mi", "memory")),
        (asking_for("ephemeral-storage", "1Gi", "5G", "100Mi"), ("ephemeral-storage",)),
    ]
    shape, tight = s.variant(*table)
    for pod in [s.pod, *s.some(s.bound, 0.5), *map(s.bind, s.nodes)]:
        shape(s, pod)
    if s.chance(0.85):
        s.squeeze(*tight)
    for node in s.some(s.nodes, 0.1):
        if tight[0] not in ("cpu", "pods"):
            for field in ("allocatable", "capacity"):
                node["status"][field].pop(tight[0], None)


def nominate(s: Scenario, node: Obj, priority: str) -> Obj:
    """A pod that waits on `node` for its victim to end, and so keeps its nomination."""
    token = f"example.com/slot-{name_of(node)}"
    node["status"]["allocatable"][token] = node["status"]["capacity"][token] = "1"
    victim, waiting = s.bind(node), s.new_pod(f"nominee-{name_of(node)}", s.namespace)
    for pod, priority_class in ((victim, "scavenger"), (waiting, priority)):
        set_request(pod["spec"]["containers"][0], token, "1")
        pod["spec"]["priorityClassName"] = priority_class
    victim["status"]["conditions"] = [
        {"type": "DisruptionTarget", "status": "True", "reason": "PreemptionByScheduler"}
    ]
    s.terminate(victim)
    waiting["status"] = {"nominatedNodeName": name_of(node)}
    s.others.append(waiting)
    return waiting


def nominated_pods(s: Scenario) -> None:
    s.pod["spec"]["priorityClassName"] = "medium"
    for pod in s.bound:
        pod["spec"]["priorityClassName"] = "high" if s.chance(0.9) else "low"
    clash = s.pick("cpu", "cpu", "cpu", "port", "anti-affinity", "affinity", "spread")
    selector = {"labelSelector": {"matchLabels": {"app": "queue"}}, "topologyKey": HOST}
    port = [{"containerPort": 80, "hostPort": 80}]
    if clash == "port":
        s.pod["spec"]["containers"][0]["ports"] = port
    elif clash == "spread":
        labels_of(s.pod)["app"] = "queue"
        s.pod["spec"]["topologySpreadConstraints"] = [
            selector | {"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
        ]
    elif clash != "cpu":
        kind = "podAffinity" if clash == "affinity" else "podAntiAffinity"
        s.pod["spec"]["affinity"] = {
            kind: {"requiredDuringSchedulingIgnoredDuringExecution": [selector]}
        }
    for node in s.several(s.nodes, 4):
        waiting = nominate(s, node, s.pick("low", "medium", "high", "high"))
        labels_of(waiting)["app"] = "queue"
        if clash == "port":
            waiting["spec"]["containers"][0]["ports"] = port
        elif clash == "cpu":
            s.resize(node, "cpu", demand(waiting, "cpu") + s.pick(-1, -1, 0))


def own_nomination(s: Scenario) -> None:
    """The pending pod has preempted before and is tried again."""
    s.pod["spec"]["priorityClassName"] = "high"
    node = s.pick(*s.nodes)
    victim = s.bind(node)
    s.terminate(victim)
    if s.chance(0.6):
        victim["status"]["conditions"] = [
            {"type": "DisruptionTarget", "status": "True", "reason": "PreemptionByScheduler"}
        ]
    s.pod["status"] = {"nominatedNodeName": name_of(node)}
    filled: list[Obj] = s.pick([], [node], s.nodes, s.nodes)
    for full in filled:
        s.resize(full, "cpu", -1)


def lifecycle(s: Scenario) -> None:
    shape = s.variant("terminating", "nominated", "finished", "overcommitted", "nominated", "own")
    if shape == "nominated":
        nominated_pods(s)
    elif shape == "own":
        own_nomination(s)
    elif shape == "overcommitted":
        resource, hopeless = s.pick("cpu", "memory"), s.chance(0.3)
        if s.chance(0.65):
            requests = s.pod["spec"]["containers"][0]["resources"]["requests"]
            requests[resource] = "0"
            for absent in s.some(("cpu", "memory"), 0.4):
                del requests[absent]
        for node in s.some(s.nodes, 1 if hopeless else 0.6):
            s.bind(node)
            s.resize(node, resource, -demand(s.pod, resource) - s.pick(1, 40))
    else:
        for pod in [s.bind(node) for node in s.some(s.nodes, 0.8)]:
            if shape == "terminating":
                s.terminate(pod)
            else:
                phases = ("Succeeded", "Failed", "Failed", "Pending", "Unknown")
                pod["status"]["phase"] = s.pick(*phases)
        if s.chance(0.3):
            placement.add_pod_term(s, s.pod, "podAntiAffinity", True)
        s.squeeze(*s.several(("cpu", "memory", "pods"), 2))


def scoring_strategy(s: Scenario) -> None:
    strategy: Obj = {
        "type": s.pick(
            "MostAllocated",
            "MostAllocated",
            "LeastAllocated",
            "RequestedToCapacityRatio",
            "RequestedToCapacityRatio",
        )
    }
    names = ("cpu", "memory", GPU, "ephemeral-storage")
    if s.chance(0.75):
        strategy["resources"] = [
            {"name": name, "weight": s.pick(1, 1, 2, 3, 5)} for name in s.several(names, 4)
        ]
    if strategy["type"] == "RequestedToCapacityRatio":
        points = s.pick(
            [(0, 0), (100, 10)],
            [(0, 10), (100, 0)],
            [(0, 0), (35, 10), (100, 3)],
            [(20, 2), (70, 9)],
            [(10, 7), (30, 0), (60, 0), (90, 10)],
        )
        strategy["requestedToCapacityRatio"] = {
            "shape": [{"utilization": x, "score": y} for x, y in points]
        }
    s.plugin_args("NodeResourcesFit")["scoringStrategy"] = strategy
    if s.chance(0.4):
        s.plugin_args("NodeResourcesBalancedAllocation")["resources"] = [
            {"name": name, "weight": 1} for name in s.rng.sample(names, s.pick(2, 3, 4))
        ]


def plugin_sets(s: Scenario) -> None:
    scorers = (
        "NodeResourcesFit",
        "NodeResourcesBalancedAllocation",
        "TaintToleration",
        "NodeAffinity",
        "PodTopologySpread",
        "InterPodAffinity",
        "ImageLocality",
    )
    chosen = [{"name": name} for name in s.several(scorers, 3)]
    weighted = [
        entry | ({"weight": s.pick(1, 4, 5, 10)} if s.chance(0.8) else {}) for entry in chosen
    ]
    filters = [{"name": s.pick("TaintToleration", "NodeResourcesFit", "NodeUnschedulable")}]
    s.profile["plugins"] = s.pick(
        {"score": {"enabled": weighted}},
        {"multiPoint": {"enabled": weighted}},
        {"score": {"disabled": [{"name": "*"}], "enabled": weighted}},
        {"score": {"disabled": chosen}},
        {"multiPoint": {"disabled": chosen}},
        {"filter": {"disabled": filters}, "score": {"enabled": weighted}},
    )


def scoring_config(s: Scenario) -> None:
    shape = s.variant(
        "strategy",
        "plugins",
        "added",
        "strategy",
        "ignored",
        "plugins",
        "affinity",
        "strategy",
        "spread",
        "profiles",
        "no preemption",
    )
    with_gpus = s.some(s.nodes, 0.8)
    for node in with_gpus:
        node["status"]["allocatable"][GPU] = node["status"]["capacity"][GPU] = s.pick("4", "8")
    for pod in s.some([s.pod, *(p for node in with_gpus for p in s.pods_on(node)[:2])], 0.55):
        set_request(pod["spec"]["containers"][0], GPU, s.pick("1", "2"))
        set_request(pod["spec"]["containers"][0], "ephemeral-storage", s.pick("1Gi", "9Gi"))
    for pod in s.some(s.bound, 0.15):
        pod["spec"]["containers"].append({"name": "bare", "image": "example.com/app:1"})
    if shape in ("strategy", "profiles"):
        scoring_strategy(s)
        for node in s.some(s.nodes, 0.5):
            s.resize(node, "cpu", s.pick(0, 150, 900))
        if shape == "profiles":
            s.profile["schedulerName"] = "packer"
            s.profiles.insert(0, {"schedulerName": "default-scheduler"})
            s.pod["spec"]["schedulerName"] = s.pick("packer", "packer", "default-scheduler")
    elif shape == "plugins":
        plugin_sets(s)
        placement.taints(s, 0.3)
        placement.image_locality(s)
        placement.spread_constraints(s, ("ScheduleAnyway",))
        placement.add_pod_term(s, s.pod, "podAffinity", False)
        s.pod["spec"]["affinity"]["nodeAffinity"] = placement.node_affinity_rules(s, False, True)
    elif shape == "added":
        s.plugin_args("NodeAffinity")["addedAffinity"] = placement.node_affinity_rules(
            s, s.chance(0.7), True
        )
        if s.chance(0.6):
            placement.node_affinity(s)
    elif shape == "ignored":
        set_request(s.pod["spec"]["containers"][0], GPU, s.pick("4", "9"))
        s.plugin_args("NodeResourcesFit").update(
            s.pick(
                {"ignoredResources": [GPU]},
                {"ignoredResourceGroups": ["example.com"]},
                {"ignoredResources": ["cpu", GPU]},
                {"ignoredResourceGroups": ["example"]},
            )
        )
        for node in s.some(s.nodes, 0.3):
            s.resize(node, "cpu", -1)
    elif shape == "affinity":
        s.plugin_args("InterPodAffinity").update(
            hardPodAffinityWeight=s.pick(0, 5, 100),
            ignorePreferredTermsOfExistingPods=s.chance(0.5),
        )
        for pod in s.several(placement.add_siblings(s, 6), 6) * 2:
            placement.add_pod_term(s, pod, "podAffinity", s.chance(0.5))
        if s.chance(0.5):
            placement.add_pod_term(s, s.pod, "podAntiAffinity", False)
    elif shape == "spread":
        placement.add_siblings(s, 8)
        placement.workload(s)
        s.plugin_args("PodTopologySpread").update(
            defaultingType="List",
            defaultConstraints=[
                {
                    "maxSkew": s.pick(1, 2),
                    "topologyKey": key,
                    "whenUnsatisfiable": s.pick("DoNotSchedule", "ScheduleAnyway"),
                }
                for key in s.some((ZONE, HOST), 0.75)
            ],
        )
    else:
        s.profile["plugins"] = {
            s.pick("postFilter", "multiPoint"): {
                "disabled": [{"name": s.pick("DefaultPreemption", "DynamicResources")}]
            }
        }
        s.pod["spec"]["priorityClassName"] = "high"
        for node in s.nodes:
            s.resize(node, "memory", -1)


def priorities(s: Scenario) -> None:
    classes = s.pick(
        ("", "scavenger", "low", "low", "medium", "high", "top"),
        ("low",),
        ("low", "medium"),
        ("scavenger", "", "low"),
        ("low", "high", "top"),
    )
    for pod in s.bound:
        if priority_class := s.pick(*classes):
            pod["spec"]["priorityClassName"] = priority_class
    s.pod["spec"]["priorityClassName"] = s.pick("high", "high", "high", "medium")


def disruption_budgets(s: Scenario) -> None:
    for i, app in enumerate(s.several(APPS, 3)):
        status: Obj = {"disruptionsAllowed": s.pick(0, 0, 0, 1, 2), "observedGeneration": 1}
        if s.chance(0.2):
            status["disruptedPods"] = {
                name_of(pod): "2025-06-01T00:00:00Z" for pod in s.several(s.bound, 4)
            }
        s.add(
            "policy/v1",
            "PodDisruptionBudget",
            f"budget{i}",
            s.namespace,
            status=status,
            spec={
                "minAvailable": 1,
                "selector": {"matchLabels": {"app": app}} if s.chance(0.9) else {},
            },
        )


def preemption(s: Scenario) -> None:
    shape = s.variant(
        "plain",
        "budget",
        "anti-affinity",
        "plain",
        "budget",
        "ports",
        "spread",
        "existing anti-affinity",
        "budget",
        "affinity",
        "never",
        "count",
        "nominee",
    )
    for node in s.nodes:
        for _ in range(s.pick(1, 2, 3) if len(s.nodes) < 8 else 1):
            s.bind(node)
    rule = {
        "requiredDuringSchedulingIgnoredDuringExecution": [
            {
                "labelSelector": {"matchLabels": {"app": labels_of(s.pod)["app"]}},
                "topologyKey": s.pick(HOST, HOST, ZONE),
            }
        ]
    }
    main = s.pod["spec"]["containers"][0]
    blockers = [
        s.bind(node, s.namespace)
        for node in s.nodes
        if shape in ("anti-affinity", "existing anti-affinity", "ports", "spread")
    ]
    for pod in blockers:
        labels_of(pod)["app"] = labels_of(s.pod)["app"]
        if shape == "existing anti-affinity":
            pod["spec"]["affinity"] = {"podAntiAffinity": copy.deepcopy(rule)}
        elif shape == "ports":
            pod["spec"]["containers"][0]["ports"] = main["ports"] = [
                {"containerPort": 80, "hostPort": 80}
            ]
    if shape in ("anti-affinity", "affinity"):
        kind = "podAffinity" if shape == "affinity" else "podAntiAffinity"
        s.pod["spec"]["affinity"] = {kind: rule}
    elif shape == "spread":
        s.pod["spec"]["topologySpreadConstraints"] = [
            {
                **rule["requiredDuringSchedulingIgnoredDuringExecution"][0],
                "maxSkew": 1,
                "minDomains": 15,
                "whenUnsatisfiable": "DoNotSchedule",
            }
        ]
    priorities(s)
    if shape == "never":
        s.pod["spec"]["priorityClassName"] = s.pick("high-polite", "high-polite", "scavenger")
    if shape == "budget" or s.chance(0.2):
        disruption_budgets(s)
    if shape == "nominee":
        for node in s.several(s.nodes, 3):
            nominate(s, node, s.pick("low", "high", "top"))
    main["resources"]["requests"] = {"cpu": s.pick("500m", "1", "1500m"), "memory": "1Gi"}
    for node in s.some(s.nodes, 0.4 if blockers else 0.98):
        if shape == "count":
            s.resize(node, "pods", s.pick(-1, -2))
            continue
        for resource in s.several(("cpu", "memory"), 2):
            need = demand(s.pod, resource)
            s.resize(node, resource, -s.pick(1, need // 4, need // 2, need // 2, need))
    for node in s.some(s.nodes, 0.1):
        node["spec"]["taints"] = [{"key": "spot", "effect": "NoSchedule"}]
    for pod in s.some(s.bound, 0.04):
        s.terminate(pod)


def preferences(s: Scenario) -> None:
    """Give every scoring plugin something to say, while most nodes stay feasible."""
    for node in s.some(s.nodes, 0.4):
        node["spec"]["taints"] = [
            {"key": key, "effect": "PreferNoSchedule"}
            for key in s.several(("spot", "old", "noisy"), 3)
        ]
    placement.image_locality(s)
    siblings = placement.add_siblings(s, 8)
    if s.chance(0.5):
        placement.workload(s)
    else:
        placement.spread_constraints(s, ("ScheduleAnyway", "ScheduleAnyway", "DoNotSchedule"))
    for pod in [s.pod, s.pod, *s.several(siblings, 3)]:
        placement.add_pod_term(s, pod, s.pick("podAffinity", "podAntiAffinity"), False)
    s.pod["spec"]["affinity"]["nodeAffinity"] = placement.node_affinity_rules(s, False, True)
    if s.chance(0.3):
        scoring_strategy(s)
    if s.chance(0.3):
        storage.provisioned_volumes(s)


def mixed(s: Scenario) -> None:
    parts: list[Callable[[Scenario], None]] = [
        lambda s: placement.taints(s, 0.3),
        placement.node_affinity,
        placement.topology_spread,
        lambda s: placement.host_ports(s, 0.4),
        placement.pod_affinity,
        placement.image_locality,
        storage.volumes,
        scoring_strategy,
    ]
    strict = s.rng.sample(parts, s.pick(2, 3, 3, 3, 4, 4, 5, 8))
    if s.variant(False, True, False, True, False):
        strict = [preferences]
    for part in strict:
        s.index = s.rng.randrange(1000)
        part(s)
    for pod in s.some([s.pod, *s.bound], 0.4):
        s.pick(sidecars, overhead, pod_level, sparse_requests, resizing)(s, pod)
    for pod in s.some(s.bound, 0.06):
        if "deletionGracePeriodSeconds" not in pod["metadata"]:
            pod["status"]["phase"] = "Failed"
    if s.bound and s.chance(0.5):
        priorities(s)
        if s.chance(0.4):
            disruption_budgets(s)
    for node in s.some(s.nodes, s.pick(0, 0, 0, 0.3, 0.3, 1)):
        s.resize(node, s.pick("cpu", "memory"), s.pick(-100, -1, -1, 0))


class Family(NamedTuple):
    shape: Callable[[Scenario], None]
    weight: float


FAMILIES = {
    "resources": Family(resources, 1.75),
    "lifecycle": Family(lifecycle, 1),
    "taints": Family(placement.taints, 0.625),
    "node-affinity": Family(placement.node_affinity, 0.875),
    "host-ports": Family(placement.host_ports, 0.625),
    "topology-spread": Family(placement.topology_spread, 1.25),
    "pod-affinity": Family(placement.pod_affinity, 1.25),
    "image-locality": Family(placement.image_locality, 0.375),
    "scoring-config": Family(scoring_config, 1.125),
    "volumes": Family(storage.volumes, 1.25),
    "migration": Family(migration.migration, 1.25),
    "preemption": Family(preemption, 1.25),
    "mixed": Family(mixed, 1.25),
    "dra": Family(storage.dra, 0.625),
}


def generate(family: str, seed: int, index: int) -> Scenario:
    rng = random.Random(f"{seed}/{family}/{index}")
    while True:
        scenario = Scenario(rng, index)
        FAMILIES[family].shape(scenario)
        if len(scenario.bound) <= MAX_BOUND_PODS:
            return scenario
