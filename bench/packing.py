#!/usr/bin/env python3
"""How full does berth pack a GPU cluster? The experiment of Weng et al., USENIX ATC 2023.

  packing.py build/berth ARRIVALS.jsonl.xz [--config FILE] [--trace NAME]

Pods arrive until they ask for 130% of the GPUs, which are devices with a consumable capacity. The
answer is replayed: nothing may be overbooked, and no pod that fits at its turn may be refused.

Each line of ARRIVALS is one run, with the keys
  trace, seed    its name
  nodes          [millicores, MiB, GPUs, model] for each node
  shapes         [millicores, MiB, GPUs, thousandths of each, models joined by "|" or ""]
  arrivals       positions in shapes
  fgd            the percentage that the paper gives for FGD
The paper's runs are in hkust-adsl/kubernetes-scheduler-simulator, and derive from a trace of
Alibaba's. They are not part of berth.
"""

from __future__ import annotations

import argparse
import json
import lzma
import statistics
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from devices import write
from objects import Object
from offline import timed

DRIVER = "gpu.example.com"
WHOLE = 1000
PACK_GPUS = Path(__file__).resolve().parent.parent / "examples/config/pack-gpus.yaml"


class Shape(NamedTuple):
    cpu: int
    memory: int
    gpus: int
    share: int  # Thousandths of each GPU.
    models: str  # Separated by "|"; empty allows all.


@dataclass
class Room:
    cpu: int
    memory: int
    model: str
    gpus: dict[str, int]

    def allows(self, shape: Shape) -> bool:
        return not shape.gpus or not shape.models or self.model in shape.models.split("|")

    def fits(self, shape: Shape) -> bool:
        usable = sum(left >= shape.share for left in self.gpus.values())
        return (
            self.cpu >= shape.cpu
            and self.memory >= shape.memory
            and usable >= shape.gpus
            and self.allows(shape)
        )


def dra(kind: str, name: str, spec: Object) -> Object:
    return {
        "apiVersion": "resource.k8s.io/v1",
        "kind": kind,
        "metadata": {"name": name},
        "spec": spec,
    }


def claim_template(name: str, shape: Shape) -> Object:
    request: Object = {
        "deviceClassName": DRIVER,
        "count": shape.gpus,
        "capacity": {"requests": {"share": str(shape.share)}},
    }
    if shape.models:
        models = json.dumps(shape.models.split("|"))
        request["selectors"] = [
            {"cel": {"expression": f'device.attributes["{DRIVER}"].model in {models}'}}
        ]
    return dra(
        "ResourceClaimTemplate",
        name,
        {"spec": {"devices": {"requests": [{"name": "gpu", "exactly": request}]}}},
    )


def objects(run: Object, shapes: list[Shape]) -> Iterator[Object]:
    yield dra(
        "DeviceClass",
        DRIVER,
        {"selectors": [{"cel": {"expression": f'device.driver == "{DRIVER}"'}}]},
    )
    for number, (cpu, memory, gpus, model) in enumerate(run["nodes"]):
        name = f"node-{number:04}"
        amounts = {"cpu": f"{cpu}m", "memory": f"{memory}Mi", "pods": "1001"}
        yield {
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {"name": name, "labels": {"kubernetes.io/hostname": name}},
            "status": {"capacity": amounts, "allocatable": amounts},
        }
        devices = [
            {
                "name": f"gpu-{i}",
                "allowMultipleAllocations": True,
                "attributes": {"model": {"string": model}},
                "capacity": {"share": {"value": str(WHOLE)}},
            }
            for i in range(gpus)
        ]
        yield dra(
            "ResourceSlice",
            name,
            {
                "driver": DRIVER,
                "nodeName": name,
                "devices": devices,
                "pool": {"name": name, "generation": 1, "resourceSliceCount": 1},
            },
        )
    yield from (claim_template(f"shape-{i}", shape) for i, shape in enumerate(shapes) if shape.gpus)
    for number, index in enumerate(run["arrivals"]):
        shape = shapes[index]
        resources: Object = {"requests": {"cpu": f"{shape.cpu}m", "memory": f"{shape.memory}Mi"}}
        spec: Object = {"containers": [{"name": "task", "image": "task", "resources": resources}]}
        if shape.gpus:
            resources["claims"] = [{"name": "gpu"}]
            spec["resourceClaims"] = [
                {"name": "gpu", "resourceClaimTemplateName": f"shape-{index}"}
            ]
        yield {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"name": f"pod-{number:05}"},
            "spec": spec,
        }


def allocated_percent(run: Object, shapes: list[Shape], answer: Object) -> float:
    """The paper's figure: the mean share of GPU allocated while arrivals round to 130%."""
    rooms = {
        f"node-{n:04}": Room(cpu, memory, model, {f"gpu-{i}": WHOLE for i in range(gpus)})
        for n, (cpu, memory, gpus, model) in enumerate(run["nodes"])
    }
    capacity = WHOLE * sum(len(room.gpus) for room in rooms.values())
    decided = {pod["name"]: pod for pod in answer["pods"]}
    hopeless: set[Shape] = set()  # Nothing leaves, so a shape that fits nowhere never will.
    arrived, used, points = 0, 0, []
    for number, index in enumerate(run["arrivals"]):
        shape, pod = shapes[index], decided[f"pod-{number:05}"]
        if pod["status"] == "scheduled":
            room, devices = rooms[pod["node"]], pod.get("devices", [])
            assert len({d["device"] for d in devices}) == len(devices) == shape.gpus, (
                f"wrong devices: {pod}"
            )
            assert room.allows(shape) and all(d["pool"] == pod["node"] for d in devices), (
                f"wrong node: {pod}"
            )
            room.cpu -= shape.cpu
            room.memory -= shape.memory
            for device in devices:
                room.gpus[device["device"]] -= shape.share
            assert min(room.cpu, room.memory, *room.gpus.values()) >= 0, f"overbooked by {pod}"
            used += shape.gpus * shape.share
        elif shape not in hopeless:
            assert not any(room.fits(shape) for room in rooms.values()), (
                f"refused, though it fits: {pod}"
            )
            hopeless.add(shape)
        arrived += shape.gpus * shape.share
        if round(100 * arrived / capacity) == 130:
            points.append(100 * used / capacity)
    return statistics.fmean(points)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("berth")
    parser.add_argument("arrivals", type=Path)
    parser.add_argument("--config", default=str(PACK_GPUS), help="a configuration that packs")
    parser.add_argument("--trace", help="only this pod list")
    args = parser.parse_args()

    results: dict[str, list[tuple[float, ...]]] = defaultdict(list)
    with lzma.open(args.arrivals, "rt") as lines, tempfile.TemporaryDirectory() as folder:
        dump, answer = Path(folder, "cluster.json"), Path(folder, "answer.json")
        command = [args.berth, "schedule", "-f", str(dump), "-o", "json"]
        command.append("--feature-gates=DRAConsumableCapacity=true")
        for run in map(json.loads, lines):
            if args.trace not in (None, run["trace"]):
                continue
            shapes = [Shape(*fields) for fields in run["shapes"]]
            write(dump, objects(run, shapes))
            seconds, percents = [], []
            for flags in ([], ["--config", args.config]):
                seconds.append(timed(command + flags, answer)[0])
                percents.append(allocated_percent(run, shapes, json.loads(answer.read_text())))
            results[run["trace"]].append((*percents, run["fgd"], seconds[1] / seconds[0]))
    for trace, rows in results.items():
        default, packing, fgd, _ = (
            round(statistics.fmean(each), 2) for each in zip(*rows, strict=True)
        )
        slowest = round(max(row[-1] for row in rows), 2)
        means = {"default": default, "packing": packing, "fgd": fgd}
        print(json.dumps({"trace": trace, "runs": len(rows)} | means | {"time_ratio": slowest}))


if __name__ == "__main__":
    main()
