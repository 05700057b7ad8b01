"""Scenario families about labels: taints, node affinity, ports, spreading, pod affinity, images."""

from __future__ import annotations

from scenario_kit import (
    APPS,
    HOST,
    NAMESPACES,
    REGION,
    ZONE,
    ZONES,
    Obj,
    Scenario,
    labels_of,
    name_of,
    requirement,
)

EFFECTS = ("NoSchedule", "NoExecute", "PreferNoSchedule")
TAINTS = (("dedicated", "gpu"), ("dedicated", "batch"), ("spot", ""), ("example.com/maint", "true"))
UNSCHEDULABLE = "node.kubernetes.io/unschedulable"


def toleration(s: Scenario) -> Obj:
    key, value = s.pick(*TAINTS)
    result: Obj = s.pick(
        {"key": key, "operator": "Equal", "value": value},
        {"key": key, "value": value},
        {"key": key, "operator": "Exists"},
        {"key": key, "operator": "Exists"},
        {"key": key},
    )
    if s.chance(0.08):
        result = {"operator": "Exists"}
    if s.chance(0.6):
        result["effect"] = s.pick(*EFFECTS)
        if result["effect"] == "NoExecute" and s.chance(0.5):
            result["tolerationSeconds"] = s.pick(0, 60)
    return result


def taints(s: Scenario, density: float = 0) -> None:
    density = density or s.pick(0.5, 0.8, 1.0, 1.0)
    effects = s.pick(EFFECTS, EFFECTS, EFFECTS[:2], EFFECTS[2:])
    for node in s.some(s.nodes, density):
        found = {(key, s.pick(*effects)): value for key, value in s.several(TAINTS, 4)}
        if s.chance(0.12):
            found["node.kubernetes.io/not-ready", s.pick(*EFFECTS[:2])] = ""
        node["spec"]["taints"] = [
            {"key": key, "value": value, "effect": effect} for (key, effect), value in found.items()
        ]
    for node in s.some(s.nodes, 0.2 * density):
        node["spec"]["unschedulable"] = True
        if s.chance(0.4):
            node["spec"].setdefault("taints", []).append(
                {"key": UNSCHEDULABLE, "effect": "NoSchedule"}
            )
    for node in s.some(s.nodes, 0.15):
        node["status"]["conditions"] = [{"type": "Ready", "status": s.pick("False", "Unknown")}]
    tolerations = [toleration(s) for _ in range(s.pick(0, 1, 2, 3, 4))]
    if s.chance(0.3):
        tolerations.append(
            {"key": UNSCHEDULABLE, "operator": "Exists", "effect": s.pick("", *EFFECTS[:2])}
        )
    s.pod["spec"]["tolerations"] = tolerations


def node_term(s: Scenario) -> Obj:
    def expression() -> Obj:
        return s.pick(
            requirement(ZONE, "In", *s.several(ZONES, 2)),
            requirement(ZONE, "NotIn", *s.several(ZONES, 2)),
            requirement("disk", s.pick("In", "NotIn"), s.pick("ssd", "hdd", "")),
            requirement(s.pick("disk", "gen", ZONE), s.pick("Exists", "Exists", "DoesNotExist")),
            requirement("gen", s.pick("Gt", "Lt"), s.pick("3", "4", "5", "9")),
            requirement(HOST, s.pick("In", "NotIn"), *map(name_of, s.several(s.nodes, 3))),
        )

    term: Obj = {}
    if s.chance(0.85):
        term["matchExpressions"] = [expression() for _ in range(s.pick(1, 1, 2))]
    if s.chance(0.1 if term else 0.6):
        term["matchFields"] = [
            requirement("metadata.name", s.pick("In", "NotIn"), name_of(s.pick(*s.nodes)))
        ]
    return term


def node_affinity_rules(s: Scenario, required: bool, preferred: bool) -> Obj:
    rules: Obj = {}
    if required:
        rules["requiredDuringSchedulingIgnoredDuringExecution"] = {
            "nodeSelectorTerms": [node_term(s) for _ in range(s.pick(1, 1, 2, 3))]
        }
    if preferred:
        rules["preferredDuringSchedulingIgnoredDuringExecution"] = [
            {"weight": s.pick(1, 7, 30, 50, 100), "preference": node_term(s)}
            for _ in range(s.pick(1, 2, 3, 4))
        ]
    return rules


def node_affinity(s: Scenario) -> None:
    shape = s.variant("required", "preferred", "both", "selector", "names", "required", "all")
    spec = s.pod["spec"]
    if shape in ("selector", "all"):
        choices = [("disk", s.pick("ssd", "ssd", "")), (ZONE, s.pick(*ZONES)), (REGION, "east")]
        spec["nodeSelector"] = dict(s.several(choices, 2 if shape == "selector" else 1))
    rules = node_affinity_rules(
        s,
        shape in ("required", "both", "all"),
        shape in ("preferred", "both", "all") or s.chance(0.3),
    )
    if shape == "names":
        names, terms = [*map(name_of, s.nodes), "gone"], []
        for _ in range(s.pick(1, 1, 2, 3)):
            fields = [
                requirement("metadata.name", "In", name)
                for name in s.several(names, s.pick(1, 1, 2))
            ]
            terms.append((node_term(s) if s.chance(0.3) else {}) | {"matchFields": fields})
        rules["requiredDuringSchedulingIgnoredDuringExecution"] = {"nodeSelectorTerms": terms}
    if rules:
        spec.setdefault("affinity", {})["nodeAffinity"] = rules
    for node in s.some(s.nodes, s.pick(0, 0, 0.5)):
        s.resize(node, "cpu", -1)


def host_ports(s: Scenario, density: float = 0) -> None:
    def listen(pod: Obj) -> None:
        number = s.pick(80, 80, 80, 80, 443)
        port: Obj = {"containerPort": 8080, "hostPort": number}
        port |= s.pick({}, {}, {}, {}, {"protocol": "TCP"}, {"protocol": s.pick("UDP", "SCTP")})
        if s.chance(0.5):
            port["hostIP"] = s.pick("0.0.0.0", "10.0.0.1", "10.0.0.1", "10.0.0.2", "::")
        place = s.pick(*["main"] * 4, "sidecar", "sidecar", "init", "network", "none")
        container = pod["spec"]["containers"][0]
        if place in ("sidecar", "init"):
            container = s.container("listener")
            container |= {"restartPolicy": "Always"} if place == "sidecar" else {}
            pod["spec"].setdefault("initContainers", []).append(container)
        elif place in ("network", "none"):
            pod["spec"]["hostNetwork"] = place == "network"
            port["containerPort"] = port.pop("hostPort")
        container["ports"] = [port]
        if s.chance(0.25):
            container["ports"].append({"containerPort": 53, "hostPort": 53, "protocol": "UDP"})

    listen(s.pod)
    for node in s.some(s.nodes, density or s.pick(0.6, 1.0, 1.0)):
        for _ in range(1 if density else s.pick(1, 2)):
            listen(s.bind(node))
    if not density and s.chance(0.35):
        for node in s.nodes:
            s.bind(node)["spec"]["containers"][0]["ports"] = [{"containerPort": 80, "hostPort": 80}]


def pod_selector(s: Scenario, own: float) -> Obj:
    if s.chance(own):
        return {"matchLabels": {"app": labels_of(s.pod)["app"]}}
    return s.pick(
        {"matchLabels": {"app": s.pick(*APPS)}},
        {"matchLabels": {"app": s.pick(*APPS), "tier": "front"}},
        {"matchExpressions": [requirement("app", "In", *s.several(APPS, 2))]},
        {"matchExpressions": [requirement("app", "NotIn", s.pick(*APPS))]},
        {"matchExpressions": [requirement("tier", s.pick("Exists", "DoesNotExist"))]},
        {},
    )


def add_siblings(s: Scenario, most: int) -> list[Obj]:
    """Pods of the pending pod's app, piled unevenly."""
    crowded = s.several(s.nodes, len(s.nodes))
    siblings = [s.bind(s.pick(*crowded)) for _ in range(s.rng.randint(1, most))]
    for pod in siblings:
        labels_of(pod)["app"] = labels_of(s.pod)["app"]
    for pod in s.some(siblings, 0.12):
        s.terminate(pod)
    return siblings


def spread_constraints(s: Scenario, modes: tuple[str, ...]) -> None:
    constraints: list[Obj] = []
    for key in s.several((ZONE, ZONE, HOST, HOST, REGION, "disk"), 3):
        mode = s.pick(*modes)
        if any((c["topologyKey"], c["whenUnsatisfiable"]) == (key, mode) for c in constraints):
            continue
        constraint: Obj = {
            "maxSkew": s.pick(1, 1, 1, 2, 3),
            "topologyKey": key,
            "whenUnsatisfiable": mode,
        }
        if s.chance(0.96):
            constraint["labelSelector"] = pod_selector(s, 0.7)
            if s.chance(0.25):
                constraint["matchLabelKeys"] = s.pick(["rev"], ["rev", "absent"])
        if mode == "DoNotSchedule" and s.chance(0.35):
            constraint["minDomains"] = s.pick(2, 3, 4, 5)
        for policy in s.some(("nodeAffinityPolicy", "nodeTaintsPolicy"), 0.45):
            constraint[policy] = s.pick("Honor", "Ignore")
        constraints.append(constraint)
    s.pod["spec"]["topologySpreadConstraints"] = constraints


def workload(s: Scenario) -> None:
    """The Services and controllers from which default spreading takes its selector."""
    app, rev = ({key: labels_of(s.pod)[key]} for key in ("app", "rev"))
    kind = s.pick("Service", "ReplicaSet", "ReplicaSet", "StatefulSet", "ReplicationController")
    if kind == "Service" or s.chance(0.3):
        selectors: list[Obj] = [app, s.pick(rev, {"app": "other"}, {})]
        for i, selector in enumerate(selectors[: s.pick(1, 1, 2)]):
            namespace = s.namespace if s.chance(0.9) else "team-b"
            s.add(
                "v1",
                "Service",
                f"svc{i}",
                namespace,
                spec={"clusterIP": "None", "selector": selector},
            )
    if kind == "Service":
        return
    labels = s.pick(app, app | rev)
    selector = {"matchLabels": labels}
    if s.chance(0.3):
        selector = {"matchExpressions": [requirement("app", "In", app["app"], "db")]}
    version = "v1" if kind == "ReplicationController" else "apps/v1"
    s.add(
        version,
        kind,
        "owner",
        s.namespace,
        spec={
            "selector": labels if version == "v1" else selector,
            "template": {
                "metadata": {"labels": labels},
                "spec": {"containers": [s.container("main")]},
            },
        },
    )
    if s.chance(0.92):
        s.pod["metadata"]["ownerReferences"] = [
            {
                "apiVersion": version,
                "kind": kind,
                "name": "owner",
                "uid": "",
                "controller": s.chance(0.92),
            }
        ]


def topology_spread(s: Scenario) -> None:
    shape = s.variant("hard", "soft", "default", "hard", "both", "default", "hard")
    add_siblings(s, 10)
    if shape == "default" or s.chance(0.15):
        workload(s)
    if shape != "default":
        modes = {"hard": ("DoNotSchedule",), "soft": ("ScheduleAnyway",)}
        spread_constraints(s, modes.get(shape, ("DoNotSchedule", "ScheduleAnyway")))
    if s.chance(0.35):
        avoid = requirement(s.pick(ZONE, "disk"), "NotIn", "zone-a", "hdd")
        s.pod["spec"].setdefault("affinity", {})["nodeAffinity"] = {
            "requiredDuringSchedulingIgnoredDuringExecution": {
                "nodeSelectorTerms": [{"matchExpressions": [avoid]}]
            }
        }
    for node in s.some(s.nodes, s.pick(0, 0.3)):
        node["spec"]["taints"] = [{"key": "spot", "effect": s.pick(*EFFECTS)}]
    for node in s.some(s.nodes, s.pick(0, 0, 0.3)):
        s.resize(node, "memory", -1)
    for node in s.some(s.nodes, 0.04):
        labels_of(node).pop(HOST)


def add_pod_term(s: Scenario, pod: Obj, kind: str, required: bool) -> None:
    term: Obj = {"topologyKey": s.pick(HOST, HOST, HOST, ZONE, ZONE, REGION, "disk")}
    if s.chance(0.97):
        term["labelSelector"] = pod_selector(s, 0.5)
        if s.chance(0.15):
            term[s.pick("matchLabelKeys", "mismatchLabelKeys")] = ["rev"]
    if s.chance(0.25):
        term["namespaces"] = s.several(list(NAMESPACES), 2)
    if s.chance(0.25):
        term["namespaceSelector"] = s.pick(
            {},
            {"matchLabels": {"env": "prod"}},
            {"matchExpressions": [requirement("team", s.pick("Exists", "DoesNotExist"))]},
            {"matchLabels": {"kubernetes.io/metadata.name": s.pick(*NAMESPACES)}},
        )
    rules = pod["spec"].setdefault("affinity", {}).setdefault(kind, {})
    if required:
        rules.setdefault("requiredDuringSchedulingIgnoredDuringExecution", []).append(term)
    else:
        rules.setdefault("preferredDuringSchedulingIgnoredDuringExecution", []).append(
            {"weight": s.pick(1, 10, 29, 50, 100), "podAffinityTerm": term}
        )


def pod_affinity(s: Scenario) -> None:
    kinds = ("podAffinity", "podAntiAffinity")
    shape = s.variant(
        "attract",
        "repel",
        "prefer",
        "existing",
        "all",
        "first",
        "prefer",
        "existing",
        "rounding" if s.chance(0.4) else "all",
    )
    if shape == "rounding":  # Ratios such as 29/100 that floating point rounds down.
        for node, weight in zip(s.nodes, (100, s.pick(29, 57, 58))):
            term = {"topologyKey": HOST, "labelSelector": pod_selector(s, 1)}
            s.bind(node, s.namespace)["spec"]["affinity"] = {
                "podAffinity": {
                    "preferredDuringSchedulingIgnoredDuringExecution": [
                        {"weight": weight, "podAffinityTerm": term}
                    ]
                }
            }
        return
    if shape == "first":  # No pod matches, except perhaps the pending one.
        labels_of(s.pod)["app"] = "fresh"
        for _ in range(s.pick(1, 1, 2)):
            add_pod_term(s, s.pod, "podAffinity", True)
        return
    add_siblings(s, 4)
    for node in s.some(s.nodes, 0.9 if shape == "repel" and s.chance(0.5) else 0):
        labels_of(s.bind(node, s.namespace))["app"] = labels_of(s.pod)["app"]
    for kind, own_shape in zip(kinds, ("attract", "repel")):
        for _ in range(s.pick(1, 1, 2) if shape == own_shape else shape == "all" and s.chance(0.6)):
            add_pod_term(s, s.pod, kind, True)
    if shape in ("prefer", "all") or s.chance(0.2):
        for _ in range(s.pick(1, 2, 3, 4)):
            add_pod_term(s, s.pod, s.pick(*kinds), False)
    if shape in ("existing", "all") or s.chance(0.3):
        for pod in s.several(s.bound, 8):
            add_pod_term(s, pod, s.pick(*kinds), s.chance(0.45))


def image_locality(s: Scenario) -> None:
    """An image has one size everywhere: otherwise the order of node events would decide."""
    images = [
        ["example.com/app:1", f"example.com/app@sha256:{'ab' * 32}"],
        ["example.com/model:v2"],
        ["example.com/tools:latest"],
        ["example.com:5000/base:latest"],
        ["proxy:latest"],
        ["example.com/library/shell:latest"],
    ]
    sizes = [s.pick(20, 50, 120, 333, 700, 1500, 4000) * 2**20 + s.pick(0, 12345) for _ in images]
    for node in s.nodes:
        node["status"]["images"] = [
            {"names": names, "sizeBytes": size}
            for names, size in zip(images, sizes)
            if s.chance(0.55)
        ]
    spec = s.pod["spec"]
    spec["containers"] += [s.container(f"extra{i}") for i in range(s.pick(0, 0, 1, 2))]
    if s.chance(0.4):
        spec.setdefault("initContainers", []).append(s.container("fetch"))
    wanted = [name for names in images for name in names] + [
        "example.com/tools",
        "example.com:5000/base",
        "proxy",
        "shell",
        "example.com/app:2",
    ]
    for container in spec["containers"] + spec.get("initContainers", []):
        container["image"] = s.pick(*wanted)
    for node in s.some(s.nodes, s.pick(0, 0.3)):
        node["spec"]["unschedulable"] = True
