#!/usr/bin/python3
"""How long a claim takes while eight heavy searches run, beside its time on an idle service.

    bench/placement_contention.py build/berth [--database sqlite|postgresql|mariadb]

Prints a Markdown table. Exits with 1 if a median is more than 5 times the idle one.
"""

from __future__ import annotations

import argparse
import contextlib
import multiprocessing
import statistics
import sys
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.sharedctypes import Synchronized
from pathlib import Path
from typing import cast

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests/conformance/openstack"))

from placement_load import COMPUTE, add_provider, claim, provider_uuid  # noqa: E402
from reference_placement import Client  # noqa: E402
from servers import BerthPlacement, database_server, wait_until  # noqa: E402

SEARCHERS = 8
MOST_SLOWDOWN = 5
DEVICES = 16
PAUSE_S = 0.005  # Between claims, so that each finds the searches running.


def devices(groups: int) -> str:
    return "&".join(f"resources{n}=VGPU:1" for n in range(groups)) + "&group_policy=none"


# Each with the status that it must get.
SEARCHES = {
    "Too many candidates, refused": (devices(12), 400),
    "43,680 candidates on one host": (devices(4), 200),
    "Every host, with no limit": ("resources=VCPU:1,MEMORY_MB:1", 200),
}


def load(url: str, hosts: int) -> None:
    def work(first: int) -> None:
        client = Client(url)
        for host in range(first, hosts, SEARCHERS):
            add_provider(client, provider_uuid(host), COMPUTE)

    with ThreadPoolExecutor(SEARCHERS) as pool:
        list(pool.map(work, range(SEARCHERS)))
    for _ in range(DEVICES):
        add_provider(Client(url), str(uuid.uuid4()), {"VGPU": {"total": 1}}, None, provider_uuid(0))


def search(url: str, query: str, status: int, answered: Synchronized[int]) -> None:
    client = Client(url)
    while client.call("GET", f"/allocation_candidates?{query}").status == status:
        with answered.get_lock():
            answered.value += 1


@contextlib.contextmanager
def searching(url: str, query: str, status: int) -> Iterator[Synchronized[int]]:
    """In processes of their own, which share no interpreter with the one that times the claims."""
    answered = cast("Synchronized[int]", multiprocessing.Value("i", 0))
    searchers = [
        multiprocessing.Process(target=search, args=(url, query, status, answered))
        for _ in range(SEARCHERS)
    ]
    for searcher in searchers:
        searcher.start()
    try:
        wait_until(lambda: answered.value >= SEARCHERS)
        yield answered
        if not all(searcher.is_alive() for searcher in searchers):
            sys.exit("a search got the wrong answer")
    finally:
        for searcher in searchers:
            searcher.kill()
            searcher.join()


def time_claims(url: str, hosts: int, seconds: float) -> list[float]:
    client, deadline = Client(url), time.monotonic() + seconds
    times: list[float] = []
    while time.monotonic() < deadline:
        start = time.perf_counter()
        if claim(client, "bench", {provider_uuid(len(times) % hosts): {"MEMORY_MB": 1}}) != 204:
            sys.exit("a claim was refused")
        times.append((time.perf_counter() - start) * 1000)
        time.sleep(PAUSE_S)
    return times


def main() -> int:
    parser = argparse.ArgumentParser(description="Time claims while heavy searches run.")
    parser.add_argument("berth")
    parser.add_argument("--database", choices=["sqlite", "postgresql", "mariadb"], default="sqlite")
    parser.add_argument("--hosts", type=int, default=10_000)
    parser.add_argument("--seconds", type=float, default=5, help="time spent on one row")
    args = parser.parse_args()

    with (
        database_server(args.database) as server,
        BerthPlacement(args.berth, "--quiet", database=server.new_database()) as service,
    ):
        load(service.url, args.hosts)
        idle = time_claims(service.url, args.hosts, args.seconds)

        def row(name: str, times: list[float], searches: int) -> float:
            median = statistics.median(times)
            slowdown = median / statistics.median(idle)
            tail = sorted(times)[len(times) * 95 // 100]
            rate = searches / args.seconds
            print(
                f"| {name} | {median:.2f} | {slowdown:.1f} | {tail:.1f} | {rate:.0f} |", flush=True
            )
            return slowdown

        print("| Eight clients ask for | Median claim, ms | Times idle | p95, ms | Searches/s |")
        print("| --- | ---: | ---: | ---: | ---: |")
        worst = row("Nothing", idle, 0)
        for name, (query, status) in SEARCHES.items():
            with searching(service.url, query, status) as answered:
                before = answered.value
                times = time_claims(service.url, args.hosts, args.seconds)
                worst = max(worst, row(name, times, answered.value - before))
    return 0 if worst <= MOST_SLOWDOWN else 1


if __name__ == "__main__":
    sys.exit(main())
