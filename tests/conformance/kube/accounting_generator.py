"""Seeded random pods, LimitRanges, quotas and classes for accounting cases."""

from __future__ import annotations

import copy
import random
import re
from collections.abc import Sequence
from typing import Any

from accounting_kit import DISK, GPU, HUGE, Json, obj
from check_accounting import quantity

# Each ladder ascends, so a limit drawn at or above its request's rung is valid.
LADDERS: dict[str, list[Any]] = {
    "cpu": ["0", "0.0005", "10m", "50m", "100m", "0.2", "250m", 0.5, "750m", 1, "1500m", "2", "4"],
    "memory": [
        "0",
        "100m",
        "16Mi",
        "50M",
        "64Mi",
        "0.1Gi",
        "129e6",
        "128Mi",
        "256Mi",
        400000000,
        "512Mi",
        "1G",
        "1Gi",
        "1.5Gi",
        "4Gi",
    ],
    DISK: ["0", "10Mi", "100M", "500Mi", "1Gi", "2G", "5Gi"],
}
QUOTA_STEPS: dict[str, list[str]] = {
    "cpu": ["500m", "2", "3500m", "5", "8", "12", "16", "24"],
    "memory": ["1Gi", "3G", "4Gi", "6Gi", "8Gi", "12Gi", "24Gi"],
    DISK: ["0", "500Mi", "2Gi", "6Gi"],
    "pods": ["0", "1", "2", "3", "4", "5", "6", "8", "10"],
    GPU: ["0", "1", "2", "4"],
    HUGE: ["0", "4Mi", "16Mi"],
}


class Generator:
    def __init__(self, seed: int) -> None:
        self.rng = random.Random(seed)
        self.priority_classes = [
            obj(
                "PriorityClass",
                f"tier-{letter}",
                value=self.rng.choice([-10, 0, 1, 100, 5000, 10**9]) - self.rng.randrange(3),
            )
            for letter in "abcdef"
        ]
        self.priority_classes[1]["preemptionPolicy"] = "Never"
        self.runtime_classes = [obj("RuntimeClass", "plain", handler="plain")]
        for index, names in enumerate([["cpu"], ["memory"]] + [["cpu", "memory"]] * 3):
            fixed = {r: self.rng.choice(LADDERS[r][2:9]) for r in names}
            self.runtime_classes.append(
                obj(
                    "RuntimeClass",
                    f"sandbox-{index}",
                    handler="sandbox",
                    overhead={"podFixed": fixed},
                )
            )

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def rung(self, resource: str) -> int:
        """Mostly an ordinary value, sometimes zero or a fraction of the smallest unit."""
        if self.chance(0.06):
            return self.rng.choice([0, 0, 1])
        return self.rng.randrange(2, len(LADDERS[resource]) - 2)

    def resources(self, style: str) -> Json:
        found: Json = {"requests": {}, "limits": {}}
        for name, ladder in LADDERS.items():
            if name == DISK and not self.chance(0.15):
                continue
            low = self.rung(name)
            high = min(low + self.rng.randrange(4), len(ladder) - 1)
            shape = style
            if style == "mixed" or name == DISK:
                shape = self.rng.choice(["none", "requests", "limits", "both", "equal", "zero"])
            if shape in ("requests", "both", "equal"):
                found["requests"][name] = ladder[low]
            if shape in ("limits", "both", "equal"):
                found["limits"][name] = ladder[low if shape == "equal" else high]
            if shape == "zero":
                found["requests"][name] = "0"
                if self.chance(0.6):
                    found["limits"][name] = ladder[self.rng.choice([0, high, high])]
        if self.chance(0.07):
            found["limits"][GPU] = self.rng.randint(1, 2)
        if self.chance(0.06) and "memory" in found["requests"] | found["limits"]:
            found["limits"][HUGE] = self.rng.choice(["2Mi", "4Mi", "8Mi"])
        return {key: value for key, value in found.items() if value}

    def container(self, name: str, style: str) -> Json:
        resources = self.resources(style)
        return {"name": name, "image": "app:1"} | ({"resources": resources} if resources else {})

    def pod(
        self, name: str, namespace: str, runtimes: Sequence[Json], complete: bool = False
    ) -> Json:
        """A complete pod states cpu and memory everywhere, as most quotas demand."""
        rng = self.rng
        pod_level = self.chance(0.12)
        styles = ["both", "both", "equal", "limits"]
        if not complete:
            styles += ["none"] * 4 + ["mixed"] * 3 + ["zero"] * 2 + ["requests"]
        style = rng.choice(["none", "none", "requests", "mixed"] if pod_level else styles)
        apps = [self.container(f"app{i}", style) for i in range(rng.choice([1, 1, 1, 2, 2, 3]))]
        spec: Json = {"containers": apps}
        for index in range(rng.choice([0, 0, 0, 0, 1, 1, 2, 3])):
            init = self.container(f"init{index}", style if self.chance(0.9) else "mixed")
            if self.chance(0.5):
                init["restartPolicy"] = "Always"
            spec.setdefault("initContainers", []).append(init)
        if pod_level:
            sizes = {"cpu": rng.choice(["3", "4", "6"]), "memory": rng.choice(["3Gi", "4Gi", "6G"])}
            spec["resources"] = {
                key: {r: sizes[r] for r in rng.choice([["cpu"], ["memory"], [*sizes], [*sizes]])}
                for key in rng.choice([["requests"], ["limits"], ["requests", "limits"]])
            }
        if runtimes and self.chance(0.3):
            spec["runtimeClassName"] = rng.choice(runtimes)["metadata"]["name"]
        return obj("Pod", name, namespace, spec=spec)

    def limit_ranges(self, namespace: str) -> list[Json]:
        """No two defaults compete: between those the API server chooses at random."""
        rng = self.rng
        groups = rng.choice([[["cpu", "memory"]]] * 4 + [[["cpu"], ["memory"]], [[*LADDERS]]])
        ranges = []
        for index, names in enumerate(groups):
            keys: Any = rng.choice(
                [
                    ["default"],
                    ["defaultRequest"],
                    ["default", "defaultRequest"],
                    ["max"],
                    ["min"],
                    ["default", "defaultRequest"],
                    ["min", "max"],
                    ["default", "defaultRequest", "max"],
                    ["min", "defaultRequest", "default", "max"],
                    ["maxLimitRequestRatio"],
                    ["default"],
                    ["default", "defaultRequest"],
                    ["default", "defaultRequest"],
                    ["default", "defaultRequest", "maxLimitRequestRatio"],
                    [],
                ]
            )
            item: Json = {"type": "Container"}
            for name in names:
                ladder, size = LADDERS[name], len(LADDERS[name])
                values = {
                    "min": ladder[2],
                    "defaultRequest": ladder[rng.randrange(2, size // 2 + 1)],
                    "default": ladder[rng.randrange(size - 4, size - 1)],
                    "max": ladder[rng.randrange(size - 2, size)],
                    "maxLimitRequestRatio": rng.choice(["2", "2.5", "4", "10"]),
                }
                for key in keys:
                    item.setdefault(key, {})[name] = values[key]
            items = [item] if keys else []
            if not keys or self.chance(0.15):
                items.append(
                    {"type": "Pod"}
                    | rng.choice(
                        [
                            {"max": {"cpu": "3"}},
                            {"max": {"cpu": "4", "memory": "3Gi"}},
                            {"min": {"memory": "100Mi"}},
                            {"maxLimitRequestRatio": {"cpu": "4"}},
                        ]
                    )
                )
            ranges.append(obj("LimitRange", f"range-{index}", namespace, spec={"limits": items}))
        return ranges

    def quota(self, name: str, namespace: str, classes: Sequence[str]) -> Json:
        rng = self.rng
        scopes: Sequence[str] = rng.choice(
            [[]] * 6
            + [
                ["BestEffort"],
                ["BestEffort"],
                ["NotBestEffort"],
                ["NotBestEffort"],
                ["Terminating"],
                ["NotTerminating"],
                ["PriorityClass"],
                ["PriorityClass"],
                ["PriorityClass"],
                ["NotBestEffort", "NotTerminating"],
                ["BestEffort", "PriorityClass"],
                ["CrossNamespacePodAffinity"],
            ]
        )
        keys = ["pods", "count/pods"]
        if "BestEffort" not in scopes:
            keys += [p + r for p in ("", "requests.", "limits.") for r in ("cpu", "memory")]
        if not scopes:
            keys += [
                DISK,
                f"requests.{DISK}",
                f"limits.{DISK}",
                f"requests.{GPU}",
                HUGE,
                f"requests.{HUGE}",
            ]
        spec: Json = {
            "hard": {
                key: rng.choice(QUOTA_STEPS[re.sub(r"^(requests\.|limits\.|count/)", "", key)])
                for key in rng.sample(keys, rng.randint(1, min(4, len(keys) - 1)))
            }
        }
        for scope in scopes:
            if scope != "PriorityClass" and self.chance(0.7):
                spec.setdefault("scopes", []).append(scope)
                continue
            term: Json = {"scopeName": scope, "operator": "Exists"}
            if scope == "PriorityClass":
                term["operator"] = rng.choice(["In", "In", "NotIn", "Exists", "DoesNotExist"])
                if term["operator"] in ("In", "NotIn"):
                    term["values"] = rng.sample(classes, rng.randint(1, 2))
            spec.setdefault("scopeSelector", {"matchExpressions": []})
            spec["scopeSelector"]["matchExpressions"].append(term)
        return obj("ResourceQuota", name, namespace, spec=spec)

    def applicant(
        self, name: str, namespace: str, classes: Sequence[str], runtimes: Sequence[Json]
    ) -> Json:
        rng = self.rng
        pod = self.pod(name, namespace, runtimes, complete=self.chance(0.4))
        spec = pod["spec"]
        if self.chance(0.4):
            spec["priorityClassName"] = rng.choice(classes)
        if self.chance(0.25):
            spec["activeDeadlineSeconds"] = 600
        if self.chance(0.03):
            spec["schedulingGates"] = [{"name": "example.com/hold"}]
        if self.chance(0.08):
            term = {"topologyKey": "zone", "labelSelector": {"matchLabels": {"app": "other"}}}
            term |= rng.choice([{"namespaceSelector": {}}, {"namespaces": ["other"]}, {}])
            preferred = [{"weight": 1, "podAffinityTerm": term}]
            spec["affinity"] = {
                "podAntiAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": preferred}
            }
        if self.chance(0.05):
            spec |= rng.choice(
                [
                    {"priorityClassName": "missing"},
                    {"runtimeClassName": "missing"},
                    {"priorityClassName": "system-node-critical"},
                    {"priority": 0},
                    {"priority": 7},
                    {"priorityClassName": "system-cluster-critical"},
                    {"preemptionPolicy": "Never"},
                    {"overhead": {"cpu": "33m"}},
                ]
            )
        return pod

    def resized_status(self, pod: Json) -> Json:
        """The status a kubelet reports while the spec differs from what it has granted."""
        spec = pod["spec"]
        sidecars = [c for c in spec.get("initContainers", []) if c.get("restartPolicy")]
        status: Json = {}
        for field, containers in [
            ("containerStatuses", spec["containers"]),
            ("initContainerStatuses", sidecars),
        ]:
            for container in containers:
                granted = copy.deepcopy(container["resources"])
                for name in ("cpu", "memory"):
                    if name in granted.get("requests", {}) and self.chance(0.7):
                        ceiling = quantity(granted.get("limits", {}).get(name, "1Ti"))
                        steps = [q for q in LADDERS[name][2:] if quantity(q) <= ceiling]
                        if steps:
                            granted["requests"][name] = self.rng.choice(steps)
                status.setdefault(field, []).append(
                    {
                        "name": container["name"],
                        "image": "app:1",
                        "imageID": "",
                        "ready": True,
                        "restartCount": 0,
                        "state": {"running": {}},
                        "resources": granted,
                        "allocatedResources": granted.get("requests", {}),
                    }
                )
        reason = self.rng.choice(["Deferred", "Infeasible"])
        status["conditions"] = [{"type": "PodResizePending", "status": "True", "reason": reason}]
        return status
