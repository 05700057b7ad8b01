"""Check what `berth schedule` has made of the `fleet` workload, as plainly as possible."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

import verify
from device_kit import GPUS
from device_workloads import SELECTORS, text
from scenario_kit import Obj, name_of


class Ask(NamedTuple):
    gpus: int
    expression: str
    on_one_numa_node: bool

    def is_met_by(self, gpus: list[Obj]) -> bool:
        groups = Counter(
            text(gpu, "numa") if self.on_one_numa_node else ""
            for gpu in gpus
            if SELECTORS[self.expression](gpu)
        )
        return max(groups.values(), default=0) >= self.gpus


def ask_of(claim: Obj) -> Ask:
    devices = claim["spec"]["devices"]
    wanted = devices["requests"][0]["exactly"]
    expression = wanted["selectors"][0]["cel"]["expression"]
    return Ask(wanted["count"], expression, bool(devices["constraints"]))


def check_fleet(objects: list[Obj], rows: list[Obj]) -> None:
    """No GPU is given twice, each claim is met on its pod's node, and no pod that fits is left."""

    def named(kind: str) -> dict[str, Obj]:
        return {name_of(obj): obj for obj in objects if obj["kind"] == kind}

    pods, claims = named("Pod"), named("ResourceClaim")
    if sorted(row["name"] for row in rows) != sorted(pods):
        raise SystemExit("the result does not list each pod once")
    free = {
        piece["spec"]["nodeName"]: {gpu["name"]: gpu for gpu in piece["spec"]["devices"]}
        for piece in named("ResourceSlice").values()
    }
    room = verify.Replay(list(named("Node").values()))
    left_out: dict[Ask, str] = {}
    for row in rows:
        name, node, ask = row["name"], row["node"], ask_of(claims[row["name"]])
        if node is None:
            left_out[ask] = name
            continue
        room.free[node].subtract(room.asks(pods[name]))
        if min(room.free[node].values()) < 0:
            raise SystemExit(f"{name} overbooks {node}")
        gpus = []
        for given in row["devices"]:
            source = (given["claim"], given["driver"], given["pool"])
            if source != (f"default/{name}", GPUS, node) or given["device"] not in free[node]:
                raise SystemExit(f"{name} on {node} has a device that is not free there: {given}")
            gpus.append(free[node].pop(given["device"]))
        if len(gpus) != ask.gpus or not ask.is_met_by(gpus):
            raise SystemExit(f"{name} asks for {ask}, but has {row['devices']}")
    # Nothing is ever freed, so a pod that fits at the end would have fitted in its turn.
    for ask, name in left_out.items():
        asked = room.asks(pods[name]).items()
        for node, unused in free.items():
            has_room = all(amount <= room.free[node][resource] for resource, amount in asked)
            if has_room and ask.is_met_by([*unused.values()]):
                raise SystemExit(f"{name} was left out but fits {node}")
