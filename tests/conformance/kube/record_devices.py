#!/usr/bin/env python3
"""Record what the real kube-scheduler does with dynamic resource claims. See README.md."""

from __future__ import annotations

import argparse
import itertools
import json
import lzma
import subprocess
import sys
import threading
from base64 import b64decode, b64encode
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import record_decisions as decisions
from control_plane import ControlPlane, program
from device_families import FAMILIES, generate
from device_inventory import GENERATED, Inventory, options_of, results_of
from device_kit import ADMIN_NAMESPACE, API, CLASSES, DeviceScenario
from record_decisions import Dropped, collection, etcd_span, log_entries
from scenario_kit import Obj, key_of, make, name_of

VERBOSITY = f"{decisions.VERBOSITY},dynamicresources=5,server=3"
PATIENCE_SECONDS = 60
RESULT_FIELDS = ("request", "driver", "pool", "device", "adminAccess", "consumedCapacity")
ERROR = "scheduler error: "  # How read_decision reports an attempt that ended in an error.
FILTER_ERROR = f'{ERROR}running "DynamicResources" filter plugin'


class Held(Exception):
    """The pod did not enter the queue. The text is the reason."""


class Cluster(decisions.Cluster):
    """Can also put back the pods and claims that a scheduler has changed."""

    CHANGING = (etcd_span("pods"), etcd_span("resourceclaims"))

    def __init__(self, plane: ControlPlane) -> None:
        super().__init__(plane)
        namespace = make("v1", "Namespace", ADMIN_NAMESPACE)
        namespace["metadata"]["labels"] = {"resource.kubernetes.io/admin-access": "true"}
        self._fixtures.append(self._fixture(namespace))

    def save(self) -> dict[str, str]:
        replies = self.transact([{"requestRange": span} for span in self.CHANGING])["responses"]
        rows = [row for reply in replies for row in reply["response_range"].get("kvs", [])]
        return {b64decode(row["key"]).decode(): row["value"] for row in rows}

    def put(self, saved: dict[str, str]) -> None:
        rows = [{"key": b64encode(k.encode()).decode(), "value": v} for k, v in saved.items()]
        self.transact([{"requestPut": row} for row in rows])

    def wipe(self) -> None:
        self.transact([{"requestDeleteRange": span} for span in self.CHANGING])


def gate_flags(gate: str) -> list[str]:
    return [f"--feature-gates={gate}=true"] if gate else []


def await_entry(lines: Iterable[str], *wanted: str) -> str:
    return next(text for text, _ in log_entries(lines) if text.startswith(wanted))


def read_attempt(log: Iterator[str], pod: str) -> Obj:
    """As read_decision, but also for a pod that is held, meets an error or loses an allocation."""
    seen: list[str] = []
    deallocated: list[str] = []

    def watched() -> Iterator[str]:
        for line in log:
            if decisions.LOG_LINE.match(line):
                text, fields = next(log_entries([line]))
                if text == "pod unschedulable" and "Attempting to schedule pod" not in seen:
                    raise Held(fields["reason"])
                if text == "Deallocation of ResourceClaim":
                    deallocated.append(fields["resourceclaim"])
                seen.append(text)
            yield line

    nowhere: Obj = {"feasible": [], "best": []}
    try:
        expect = decisions.read_decision(watched(), pod)
    except Held as reason:
        return nowhere | {"message": str(reason), "stopped": "held"}
    except Dropped as cause:
        if not str(cause).startswith(FILTER_ERROR):
            raise
        return nowhere | {"message": str(cause).removeprefix(ERROR), "stopped": "error"}
    return expect | ({"deallocated": deallocated[0]} if deallocated else {})


def read_binding(cluster: Cluster, pod: Obj) -> Obj:
    """The node of a pod that is now bound, and the devices of the claims reserved for it."""
    bound = cluster.call("GET", f"{collection(pod)}/{name_of(pod)}")
    generated = bound["status"].get("extendedResourceClaimStatus", {}).get("resourceClaimName")
    allocations = {}
    for claim in cluster.call("GET", f"/apis/{API}/resourceclaims")["items"]:
        consumers = [entry["uid"] for entry in claim["status"].get("reservedFor", [])]
        if bound["metadata"]["uid"] in consumers:
            key = key_of(pod) + GENERATED if name_of(claim) == generated else key_of(claim)
            allocations[key] = [
                {field: result[field] for field in RESULT_FIELDS if field in result}
                for result in results_of(claim)
            ]
    return {"node": bound["spec"]["nodeName"], "allocations": allocations}


def observe(cluster: Cluster, scenario: DeviceScenario, saved: dict[str, str], gate: str) -> Obj:
    """Run a fresh scheduler. The pod appears last: one that is seen before its claim is held."""
    config = cluster.plane.dir / "scheduler.json"
    config.write_text(decisions.scheduler_config(cluster, scenario))
    pod, rest = key_of(scenario.pod), dict(saved)
    last = {f"/registry/pods/{pod}": rest.pop(f"/registry/pods/{pod}")}
    cluster.wipe()
    cluster.put(rest)
    argv = [program("kube-scheduler"), f"--config={config}", "--secure-port=0"]
    argv += ["--leader-elect=false", VERBOSITY, *gate_flags(gate)]
    with subprocess.Popen(argv, stderr=subprocess.PIPE, text=True) as scheduler:
        assert scheduler.stderr
        watchdog = threading.Timer(PATIENCE_SECONDS, scheduler.kill)
        watchdog.start()
        try:
            await_entry(scheduler.stderr, "Handlers synced")
            cluster.put(last)
            expect = read_attempt(scheduler.stderr, pod)
            if expect["feasible"]:
                ends = ("Successfully bound pod", "Error scheduling pod", "Unable to schedule pod")
                if await_entry(scheduler.stderr, *ends) != "Successfully bound pod to node":
                    raise Dropped("binding failed")
                return expect | read_binding(cluster, scenario.pod)
            if expect.get("stopped") != "held" and "deallocated" not in expect:
                decisions.confirm(cluster, scenario, expect)
            return expect
        finally:
            watchdog.cancel()
            scheduler.kill()


def could_vary(inventory: Inventory) -> bool:
    """Slices are tried in the order of a Go map, so two runs that agree prove little."""
    drivers = [spec["driver"] for spec in inventory.slices() if spec.get("devices")]
    admitted = {
        CLASSES[option["deviceClassName"]][0]
        for _, request in inventory.new_requests()
        for option in options_of(request).values()
    }
    return any(sum(wanted in (None, driver) for driver in drivers) > 1 for wanted in admitted)


def merge(runs: list[Obj], objects: list[Obj], pod: str) -> Obj:
    """One expectation from several runs, which may differ only in the node and its devices."""
    first, choice = runs[0], {"node": None, "allocations": None}
    if any(run | choice != first | choice for run in runs):
        raise Dropped(f"result varies: {runs}")
    if "node" not in first:
        return first
    if any(run["node"] == first["node"] and run != first for run in runs):
        first["varies"] = "seen"
    elif could_vary(Inventory(objects, pod, first["node"])):
        first["varies"] = "possible"
    return first


def record(cluster: Cluster, scenario: DeviceScenario, gate: str, repeats: int) -> Obj:
    try:
        objects = cluster.load(scenario)
        saved = cluster.save()
        runs = [observe(cluster, scenario, saved, gate) for _ in range(repeats)]
    finally:
        cluster.wipe()
        cluster.clear(scenario)
    return {
        **({"featureGates": {gate: True}} if gate else {}),
        "config": scenario.config,
        "objects": objects,
        "pod": key_of(scenario.pod),
        "expect": merge(runs, objects, key_of(scenario.pod)),
    }


def outcome(expect: Obj) -> str:
    if expect["feasible"]:
        return f"fit (variation {expect['varies']})" if "varies" in expect else "fit"
    kinds = [key for key in ("preemption", "deallocated") if key in expect]
    return str(expect.get("stopped") or " and ".join(kinds) or "do not fit")


def record_family(cluster: Cluster, family: str, args: argparse.Namespace) -> Iterator[Obj]:
    tally: Counter[str] = Counter()
    for index in range(round(args.scale * FAMILIES[family].cases)):
        name, scenario = f"{family}-{index:03}", generate(family, args.seed, index)
        try:
            case = record(cluster, scenario, FAMILIES[family].gate, args.runs)
        except Dropped as cause:
            print(f"dropped {name}: {cause}", file=sys.stderr)
            tally[f"dropped ({str(cause).split(':')[0]})"] += 1
            continue
        tally[outcome(case["expect"])] += 1
        yield {"name": name, "family": family, **case}
    summary = ", ".join(f"{count} {what}" for what, count in sorted(tally.items()))
    print(f"{family}: {summary}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--out", type=Path, required=True, help="FILE.jsonl.xz")
    parser.add_argument("--scale", type=float, default=1, help="times each family's usual size")
    parser.add_argument("--family", action="append", choices=FAMILIES, help="only this family")
    parser.add_argument("--runs", type=int, default=2, help="fresh schedulers for each case")
    args = parser.parse_args()

    cases: list[Obj] = []
    for gate, families in itertools.groupby(args.family or FAMILIES, lambda f: FAMILIES[f].gate):
        flags = [*decisions.APISERVER_FLAGS, *gate_flags(gate)]
        if gate == "DRADeviceTaints":
            flags.append("--runtime-config=resource.k8s.io/v1alpha3=true")
        with ControlPlane(flags) as plane:
            cluster = Cluster(plane)
            for family in families:
                cases += record_family(cluster, family, args)
    text = "".join(json.dumps(case, separators=(",", ":")) + "\n" for case in cases)
    args.out.write_bytes(lzma.compress(text.encode()))


if __name__ == "__main__":
    main()
