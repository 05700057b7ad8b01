#!/usr/bin/env python3
"""Time a scheduler on pods that claim devices, and print one JSON line.

  devices.py kube-scheduler                    the peer in a fresh control plane, without rate limit
  devices.py build/berth                       `berth run`, likewise
  devices.py build/berth --from-files          `berth schedule` as a whole process, verified
  devices.py kube-scheduler --workload hard    claims that make a plain search explode
  devices.py --write FILE [--nodes N]          only saves the objects

CPU seconds and peak memory are the scheduler process's own, start-up included.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests/conformance/kube"))
import device_workloads  # noqa: E402
import live  # noqa: E402
import verify_devices  # noqa: E402
from control_plane import ControlPlane, free_port  # noqa: E402
from device_kit import API  # noqa: E402
from objects import write_list  # noqa: E402
from offline import timed  # noqa: E402
from scenario_kit import Obj, name_of  # noqa: E402

PODS_PER_NODE = 4
HARD_PATIENCE_SECONDS = 300


def load(plane: ControlPlane, objects: list[Obj]) -> None:
    live.post_all(plane, [(live.collection_of(obj), obj) for obj in objects], clients=4)


def cost(child: subprocess.Popen[bytes], port: int) -> Obj:
    """What the scheduler has used so far, and how long its decisions took."""
    used = {
        "cpu_seconds": round(live.cpu_seconds(child.pid), 2),
        "peak_mib": live.memory_mib(child.pid, "VmHWM"),
    }
    text = live.scheduler_metrics(port)
    count, seconds = (live.metric(text, f"{live.ALGORITHM}_{part}") for part in ("count", "sum"))
    return used | {
        "decisions": round(count),
        "decision_seconds": round(seconds, 3),
        "decisions_per_second": round(count / seconds, 1) if seconds else None,
    }


def run_fleet(plane: ControlPlane, scheduler: str, objects: list[Obj]) -> Obj:
    load(plane, objects)
    stream, port = live.watch_bindings(plane), free_port()
    child = live.start_scheduler(plane, scheduler, port, lifts_limit=True)
    bound, rate = live.await_bindings(stream, sum(obj["kind"] == "Pod" for obj in objects))
    result = {"bound": bound, "pods_per_second": round(rate, 1)} | cost(child, port)
    claims = plane.request("GET", f"/apis/{API}/resourceclaims")[1]["items"]
    given = [
        (entry["pool"], entry["device"])
        for claim in claims
        for entry in claim["status"].get("allocation", {}).get("devices", {}).get("results", [])
    ]
    return result | {"devices": len(given), "given_twice": len(given) - len(set(given))}


def await_verdict(plane: ControlPlane, pod: Obj) -> str:
    deadline = time.monotonic() + HARD_PATIENCE_SECONDS
    while time.monotonic() < deadline:
        status = plane.request("GET", f"{live.collection_of(pod)}/{name_of(pod)}")[1]["status"]
        for condition in status.get("conditions", []):
            return str(condition.get("message", "bound"))
        time.sleep(0.1)
    return f"no verdict in {HARD_PATIENCE_SECONDS} s"


def run_hard(plane: ControlPlane, scheduler: str, objects: list[Obj]) -> Obj:
    """Each pod alone, with a fresh scheduler, up to its first verdict."""
    load(plane, [obj for obj in objects if obj["kind"] != "Pod"])
    verdicts = {}
    for pod in (obj for obj in objects if obj["kind"] == "Pod"):
        load(plane, [pod])
        port, began = free_port(), time.monotonic()
        child = live.start_scheduler(plane, scheduler, port, lifts_limit=True)
        message = await_verdict(plane, pod)
        verdicts[name_of(pod)] = {
            "seconds": round(time.monotonic() - began, 1),
            "cpu_seconds": round(live.cpu_seconds(child.pid), 2),
            "message": message,
        }
        child.kill()
        child.wait()
        plane.request("DELETE", f"{live.collection_of(pod)}/{name_of(pod)}?gracePeriodSeconds=0")
    return {"verdicts": verdicts}


def write(path: Path, objects: Iterable[Obj]) -> None:
    """One object at a time: the peak memory of a child starts from that of this process."""
    with path.open("w") as out:
        write_list(objects, out)


def schedule(berth: str, objects: Iterable[Obj], runs: int, *flags: str) -> tuple[Obj, list[Obj]]:
    """The cost of the best run of `berth schedule`, and the rows of its answer."""
    with tempfile.TemporaryDirectory() as folder:
        cluster, result = Path(folder, "cluster.json"), Path(folder, "result.json")
        write(cluster, objects)
        command = [berth, "schedule", "-f", str(cluster), "-o", "json", *flags]
        wall, cpu, mib = min(timed(command, result) for _ in range(runs))
        used = {"seconds": round(wall, 4), "cpu_seconds": round(cpu, 4), "peak_mib": mib}
        return used, json.loads(result.read_text())["pods"]


def schedule_fleet(berth: str, size: Obj, runs: int) -> Obj:
    used, rows = schedule(berth, device_workloads.fleet(**size), runs)
    verify_devices.check_fleet(list(device_workloads.fleet(**size)), rows)
    return used | {
        "placed": sum(row["node"] is not None for row in rows),
        "pods_per_second": round(len(rows) / used["seconds"]),
    }


def schedule_hard(berth: str, size: Obj, runs: int) -> Obj:
    """Each pod alone. None may get a node."""
    objects = list(device_workloads.hard(**size))
    rest = [obj for obj in objects if obj["kind"] != "Pod"]
    verdicts = {}
    for pod in (obj for obj in objects if obj["kind"] == "Pod"):
        used, (row,) = schedule(berth, [*rest, pod], runs)
        if row["node"] is not None or "cannot allocate all claims" not in row["message"]:
            sys.exit(f"{name_of(pod)} has the wrong verdict: {row}")
        verdicts[name_of(pod)] = used | {"message": row["message"]}
    return {"verdicts": verdicts}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=f"{__doc__}\n{device_workloads.__doc__}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("scheduler", nargs="?", help="kube-scheduler, or the path of berth")
    parser.add_argument("--write", metavar="FILE", type=Path, help="save the objects as a v1 List")
    parser.add_argument("--from-files", action="store_true", help="time `berth schedule`")
    parser.add_argument("--runs", type=int, default=3, help="from files: the best of so many")
    parser.add_argument("--workload", choices=("fleet", "hard"), default="fleet")
    parser.add_argument("--nodes", type=int, help="default: 500 for fleet, 2 for hard")
    parser.add_argument("--pods", type=int, help=f"fleet only; default: {PODS_PER_NODE} a node")
    parser.add_argument("--gpus", type=int, default=24, help="hard only: GPUs a node, 2 to 31")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    if (args.scheduler is None) == (args.write is None):
        parser.error("give either a scheduler or --write")
    if not 2 <= args.gpus <= 31:
        parser.error("--gpus: a claim for one more must stay within the limit of 32 devices")

    is_fleet = args.workload == "fleet"
    if is_fleet:
        nodes = args.nodes or 500
        size = {"nodes": nodes, "pods": args.pods or PODS_PER_NODE * nodes, "seed": args.seed}
        objects = device_workloads.fleet(**size)
    else:
        size = {"nodes": args.nodes or 2, "gpus": args.gpus}
        objects = device_workloads.hard(**size)
    if args.write:
        write(args.write, objects)
        return
    if args.from_files:
        result = (schedule_fleet if is_fleet else schedule_hard)(args.scheduler, size, args.runs)
    else:
        with ControlPlane() as plane:
            result = (run_fleet if is_fleet else run_hard)(plane, args.scheduler, list(objects))
    print(json.dumps({"workload": args.workload, "scheduler": args.scheduler} | size | result))


if __name__ == "__main__":
    main()
