"""The random values of a conversation, and what it knows of the reference's contents."""

from __future__ import annotations

import copy
import random
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from placement_judge import Json, Judge

T = TypeVar("T")

NEWEST = 39
PROVIDERS = "/resource_providers"
SHARING = "MISC_SHARES_VIA_AGGREGATE"
CUSTOM_CLASSES = ["CUSTOM_BAREMETAL_GOLD", "CUSTOM_BAREMETAL_SILVER", "CUSTOM_WIDGET"]
CUSTOM_TRAITS = ["CUSTOM_FAST", "CUSTOM_PHYSNET_A", "CUSTOM_PHYSNET_B"]
TRAITS = [*CUSTOM_TRAITS, "HW_CPU_X86_AVX2", "STORAGE_DISK_SSD", "COMPUTE_STATUS_DISABLED"]
TOTALS = {
    "VCPU": 16,
    "MEMORY_MB": 8192,
    "DISK_GB": 400,
    "SRIOV_NET_VF": 8,
    "VGPU": 4,
    "IPV4_ADDRESS": 32,
    "CUSTOM_WIDGET": 8,
    "CUSTOM_BAREMETAL_GOLD": 1,
    "CUSTOM_BAREMETAL_SILVER": 1,
}


@dataclass
class Provider:
    name: str
    parent: str | None
    root: str
    generation: int
    inventories: Json = field(default_factory=dict)
    traits: list[str] = field(default_factory=list)
    aggregates: list[str] = field(default_factory=list)


class Conversation:
    """Tracks what the reference holds, so that most random requests are valid for it."""

    def __init__(self, judge: Judge, seed: int) -> None:
        self.send = judge.send
        self.reference = judge.reference
        self.rng = random.Random(seed)
        self.aggregates = [self.new_uuid() for _ in range(3)]
        self.projects = [self.new_uuid() for _ in range(3)]
        self.users = [self.new_uuid() for _ in range(2)]
        self.providers: dict[str, Provider] = {}
        self.consumers: list[str] = []  # those holding allocations
        self.released: list[str] = []  # those whose allocations were all removed
        self.trees = self.sharing = False

    # Random values

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def some(self, items: Sequence[T], least: int, most: int) -> list[T]:
        return self.rng.sample(items, min(len(items), self.rng.randint(least, most)))

    def new_uuid(self) -> str:
        return str(uuid.UUID(int=self.rng.getrandbits(128), version=4))

    def version(self, since: int = 0) -> int:
        """A minor version: usually one that has the feature, sometimes the last without it."""
        if since and self.chance(0.04):
            return since - 1
        return self.rng.choice([since, NEWEST, *(self.rng.randint(since, NEWEST) for _ in "ab")])

    def has(self, version: int, since: int, probability: float) -> bool:
        """Whether to use a feature; rarely true at a version that lacks it."""
        return self.chance(probability if version >= since else probability / 20)

    def pick(self) -> str:
        return self.rng.choice(list(self.providers))

    def target(self) -> tuple[str, Provider]:
        """A provider to address, now and then one that does not exist."""
        rp = self.new_uuid() if self.chance(0.04) else self.pick()
        return rp, self.providers.get(rp, Provider("", None, rp, 0))

    def generation(self, provider: Provider) -> int:
        return provider.generation + (self.rng.choice([-1, 1]) if self.chance(0.08) else 0)

    def inventory(self, resource_class: str) -> Json:
        total = TOTALS.get(resource_class, 8)
        if total == 1:
            return {"total": 1, "max_unit": 1}
        total *= self.rng.choice([1, 1, 2, 3])
        unit = max(1, total // 16)
        optional = {
            "reserved": self.rng.choice([0, 1, unit, unit, total // 2]),
            "allocation_ratio": self.rng.choice([0.5, 0.7, 1.0, 1.1, 1.5, 4.0, 16]),
            "min_unit": self.rng.choice([1, 1, 2]),
            "max_unit": self.rng.choice([total, total // 2, total // 4]),
            "step_size": self.rng.choice([1, 1, 2, 3]),
        }
        return {"total": total, **{key: v for key, v in optional.items() if self.chance(0.3)}}

    def amount(self, resource_class: str) -> int:
        unit = max(1, TOTALS.get(resource_class, 8) // 16)
        if resource_class.startswith("CUSTOM_BAREMETAL"):
            return 1
        return unit * self.rng.choice([1, 1, 2, 2, 2, 3, 4, 6, 6, 12])

    def spoil(self, body: Any) -> Any:
        """Usually the body itself; otherwise a copy with one thing wrong in it."""
        if not self.chance(0.1):
            return body
        if self.chance(0.15):
            return self.rng.choice([b"{", b"[]", b"null", b"7", b'{"a": 1,}', b"{}"])
        body = node = copy.deepcopy(body)
        while isinstance(node, dict) and node:
            key = self.rng.choice(list(node))
            if isinstance(node[key], dict) and node[key] and self.chance(0.75):
                node = node[key]
                continue
            fault = self.rng.randrange(4)
            if fault == 0 and key != "uuid":  # the service would invent one
                del node[key]
            elif fault == 1:
                node["surprise"] = 1
            elif key.endswith("generation"):
                node[key] = self.rng.choice(["1", 0.5, []])
            elif isinstance(node[key], int | float):
                node[key] = self.rng.choice(
                    [0, -1, "1", None, 1.5] if key != "allocation_ratio" else ["1", None]
                )
            else:
                node[key] = self.rng.choice([5, True, [5], "x" * 300])
            break
        return body

    # What the reference holds

    def refresh(self, *changed: str) -> None:
        listed = self.reference.expect("GET", PROVIDERS)["resource_providers"]
        known, self.providers = self.providers, {}
        for entry in sorted(listed, key=lambda entry: str(entry["uuid"])):
            rp = entry["uuid"]
            provider = self.providers[rp] = known.get(rp) or Provider("", None, rp, 0)
            provider.name, provider.generation = entry["name"], entry["generation"]
            provider.parent, provider.root = (
                entry["parent_provider_uuid"],
                entry["root_provider_uuid"],
            )
            if rp in changed:
                parts = {
                    part: self.reference.expect("GET", f"{PROVIDERS}/{rp}/{part}")[part]
                    for part in ("inventories", "traits", "aggregates")
                }
                provider.inventories = dict(sorted(parts["inventories"].items()))
                provider.traits, provider.aggregates = (
                    sorted(parts["traits"]),
                    sorted(parts["aggregates"]),
                )

    def tree(self, rp: str) -> list[str]:
        root = self.providers[rp].root
        return [other for other, provider in self.providers.items() if provider.root == root]

    def held_by(self, consumer: str) -> Json:
        return dict(self.reference.expect("GET", f"/allocations/{consumer}"))

    def room(self, rp: str, inventories: Json) -> dict[str, int]:
        """What would be left of each class if the provider had these inventories."""
        used = self.reference.expect("GET", f"{PROVIDERS}/{rp}/usages")["usages"]
        return {
            name: int((record["total"] - record["reserved"]) * record["allocation_ratio"])
            - used.get(name, 0)
            for name, record in inventories.items()
        }

    def disputed(self, wishes: dict[str, Json], stock: dict[str, Json] | None = None) -> bool:
        """Whether a write rewrites allocations where usage is already over capacity.

        Placement 8 refuses all of these; later releases accept those that add nothing.
        """
        if not any(consumer in self.consumers for consumer in wishes):
            return False
        touched = {rp for wish in wishes.values() for rp in wish if rp in self.providers}
        inventories = {
            rp: {**self.providers[rp].inventories, **(stock or {}).get(rp, {})} for rp in touched
        }
        return any(left < 0 for rp in touched for left in self.room(rp, inventories[rp]).values())

    def settle(self, consumers: Sequence[str]) -> None:
        """After a write. A consumer that never got allocations is not used again."""
        for consumer in consumers:
            holds = bool(self.held_by(consumer)["allocations"])
            if holds and consumer not in self.consumers:
                self.consumers.append(consumer)
            elif not holds and consumer in self.consumers:
                self.consumers.remove(consumer)
                self.released.append(consumer)
            self.send("GET", f"/allocations/{consumer}", self.version())
        self.refresh()
