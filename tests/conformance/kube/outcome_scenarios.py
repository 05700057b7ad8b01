"""The families of outcomes."""

from __future__ import annotations

from collections.abc import Iterator

import outcome_scenarios_admission as admission
import outcome_scenarios_evictions as evictions
import outcome_scenarios_planning as planning
import outcome_scenarios_releases as releases
import outcome_scenarios_rollouts as rollouts
import outcome_scenarios_volumes as volumes
from outcome_kit import Case, Scenarios

# Each family's scenarios, and how many default storage classes its cluster has. Families that
# wait long for Jobs or for the garbage collector come first, so that they share batches.
FAMILIES: dict[str, tuple[Scenarios, int]] = {
    "outages": (evictions.OUTAGES, 0),
    "jobs": (evictions.JOBS, 0),
    "priorities": (releases.PRIORITIES, 0),
    "budgets": (evictions.BUDGETS, 0),
    "drains": (evictions.DRAINS, 0),
    "volumes": (volumes.VOLUMES, 0),
    "workloads": (releases.WORKLOADS, 1),
    "autoscalers": (releases.AUTOSCALERS, 1),
    "default-class": (volumes.DEFAULT_CLASS, 1),
    "rollouts": (rollouts.ROLLOUTS, 1),
    "quotas": (admission.QUOTAS, 2),
    "limit-ranges": (admission.LIMIT_RANGES, 2),
    "namespace-selectors": (admission.NAMESPACE_SELECTORS, 2),
    "sidecars": (admission.SIDECARS, 2),
    "two-default-classes": (volumes.TWO_DEFAULT_CLASSES, 2),
}
# These are recorded into a file of their own, and only if they are asked for.
PLANNING: dict[str, tuple[Scenarios, int]] = {
    "upgrades": (planning.UPGRADES, 0),
    "scales": (planning.SCALES, 0),
}


def generate(family: str, seed: int) -> Iterator[Case]:
    scenarios, default_classes = (FAMILIES | PLANNING)[family]
    for build, count in scenarios.items():
        for index in range(count):
            case = Case(build.__name__.replace("_", "-"), index, seed, family, default_classes)
            build(case)
            yield case
