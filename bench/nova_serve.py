#!/usr/bin/python3
"""Measure the CPU time of one `select_destinations`: nova-scheduler's, then berth's, on one cloud.

bench/nova_serve.py build/berth [--hosts N] [--more-hosts N]
"""

from __future__ import annotations

import argparse
import contextlib
import os
import sys
import time
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests/conformance/openstack"))

from nova_cloud import BERTH_PLACEMENT, NovaCloud, cpu_seconds  # noqa: E402
from nova_scheduler import BerthScheduler, Caller  # noqa: E402

# Long enough to hold berth's periodic work.
LEAST_SECONDS = 20
LEAST_CALLS = 10


def measure(name: str, pid: int, cloud: NovaCloud, caller: Caller) -> float:
    """Prints a row, and returns the scheduler's milliseconds for each call."""
    for _ in range(8):
        caller.select()
    pids = [pid, cloud.pids["mariadb"], cloud.pids["placement"]]
    before, start, calls = [cpu_seconds(one) for one in pids], time.monotonic(), 0
    while calls < LEAST_CALLS or time.monotonic() < start + LEAST_SECONDS:
        if len(caller.select()[0]) != 3:
            sys.exit(f"{name} did not give a host and two alternates")
        calls += 1
    used = [1000 * (cpu_seconds(one) - then) / calls for one, then in zip(pids, before)]
    print(f"{name:44}{calls:7}" + "".join(f"{ms:12.2f}" for ms in used), flush=True)
    return used[0]


def measure_nova(cloud: NovaCloud, caller: Caller, hosts: list[str]) -> float:
    cloud.start_real_scheduler()
    # Until a host has twice told of its servers, each call asks the database for them.
    for host in hosts * 2:
        casts = caller.client.prepare(fanout=True, version="4.2")
        casts.cast({}, "sync_instance_info", host_name=host, instance_uuids=[])
    used = measure(f"nova-scheduler, {len(hosts):,} hosts", cloud.pids["scheduler"], cloud, caller)
    cloud.kill("scheduler")
    return used


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("berth")
    parser.add_argument("--hosts", type=int, default=1000)
    parser.add_argument("--more-hosts", type=int, default=10_000)
    args = parser.parse_args()
    placement = [os.path.abspath(args.berth), *BERTH_PLACEMENT]
    options = {"DEFAULT.service_down_time": "86400"}
    with (
        NovaCloud(1, 0, placement, [], options) as cloud,
        contextlib.closing(Caller(cloud.transport_url)) as caller,
    ):

        def measure_berth(name: str, limit: int = 1000) -> float:
            limited = {"scheduler.max_placement_results": limit}
            with BerthScheduler(args.berth, cloud, options=limited) as berth:
                return measure(name, berth.pid, cloud, caller)

        hosts = cloud.hosts + cloud.add_idle_hosts(args.hosts - 1)
        print(
            f"{'ms of CPU a call':44}{'calls':>7}{'scheduler':>12}{'MariaDB':>12}{'Placement':>12}"
        )
        nova = measure_nova(cloud, caller, hosts)
        few = measure_berth(f"berth, {args.hosts:,} hosts")
        cloud.add_idle_hosts(args.more_hosts - args.hosts)
        many = measure_berth(f"berth, {args.more_hosts:,} hosts")
        every = measure_berth(
            f"berth, {args.more_hosts:,} hosts, all candidates", args.more_hosts + 1
        )
    print(f"nova-scheduler / berth: {nova / few:.0f}")
    print(f"more hosts / fewer: {many / few:.1f}, and with all candidates {every / few:.1f}")


if __name__ == "__main__":
    main()
