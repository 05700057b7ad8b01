#!/usr/bin/python3
"""Time `berth nova schedule` placing many servers on many hosts, from a file.

bench/nova_schedule.py build/berth [--hosts N] [--servers N] [--seed N]
"""

from __future__ import annotations

import argparse
import json
import random
import re
import subprocess
import sys
import tempfile
import uuid
from collections import Counter
from typing import Any

FLAVOR = {"vcpus": 4, "memory_mb": 8192, "root_gb": 40, "extra_specs": {"ssd": "true"}}
FILTERS = [
    "ComputeFilter",
    "ComputeCapabilitiesFilter",
    "ImagePropertiesFilter",
    "ServerGroupAntiAffinityFilter",
    "AggregateInstanceExtraSpecsFilter",
    "NumInstancesFilter",
    "IoOpsFilter",
    "JsonFilter",
]


def host(rng: random.Random, number: int) -> dict[str, Any]:
    ram, servers = rng.choice([131072, 262144, 524288]), rng.randint(0, 12)
    return {
        "host": f"compute-{number}",
        "hypervisor_hostname": f"compute-{number}.example.org",
        "supported_instances": [["x86_64", "kvm", "hvm"]],
        "total_usable_ram_mb": ram,
        "free_ram_mb": rng.randrange(0, ram, 1024),
        "total_usable_disk_gb": 2000,
        "free_disk_mb": rng.randrange(2000) * 1024,
        "vcpus_total": 64,
        "vcpus_used": rng.randrange(256),
        "cpu_allocation_ratio": 4.0,
        "num_io_ops": rng.randrange(3),
        "instances": [str(uuid.UUID(int=rng.getrandbits(128))) for _ in range(servers)],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description="Time berth nova schedule.")
    parser.add_argument("berth")
    parser.add_argument("--hosts", type=int, default=10_000)
    parser.add_argument("--servers", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    rng = random.Random(args.seed)
    hosts = [host(rng, number) for number in range(args.hosts)]
    free = {one["host"]: one["free_ram_mb"] for one in hosts}

    print("| Server group | Reading, s | Deciding and writing, s |\n| --- | ---: | ---: |")
    for policy in (None, "anti-affinity", "soft-anti-affinity"):
        request = {
            "flavor": FLAVOR,
            "image": {"properties": {"hw_architecture": "x86_64"}},
            "hints": {"query": '[">=", "$free_ram_mb", 1024]'},
            "server_group": policy and {"policy": policy},
        }
        scenario = {
            "config": {"enabled_filters": FILTERS},
            "hosts": hosts,
            "aggregates": [{"name": "all", "hosts": list(free), "metadata": {"ssd": "true"}}],
            "request": request,
        }
        with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
            json.dump(scenario, file)
            file.flush()
            command = [args.berth, "nova", "schedule", "-f", file.name, f"--count={args.servers}"]
            done = subprocess.run([*command, "--stats", "-ojson"], capture_output=True, text=True)
        if done.returncode != 0:
            sys.exit(done.stderr + done.stdout[:1000])
        placed = Counter(server["host"] for server in json.loads(done.stdout)["servers"])
        most = 1 if policy == "anti-affinity" else args.servers
        if any(count > most or count * 8192 > free[name] for name, count in placed.items()):
            sys.exit("a host was overbooked")
        reading, deciding = re.findall(r"([\d.]+)s", done.stderr)
        print(f"| {policy or 'None'} | {reading} | {deciding} |")


if __name__ == "__main__":
    main()
