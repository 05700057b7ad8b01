#!/usr/bin/python3
"""Measure berth beside the real Placement, one after the other, with placement_load.py.

    bench/placement_ratios.py build/berth [--database sqlite|postgresql|mariadb]

Prints a Markdown table. CPU time is that of the service and, if there is one, its database server.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "tests/conformance/openstack"))

from reference_placement import ReferencePlacement  # noqa: E402
from servers import BerthPlacement, Sqlite, database_server  # noqa: E402

Results = dict[str, dict[str, Any]]
CANDIDATES, CPU = "candidates limit=1000", "server_cpu_ms_each"


def measure(url: str, pids: list[int], *flags: str) -> Results:
    command = [sys.executable, str(HERE / "placement_load.py"), url, *flags]
    command += ["--repeats=2000", "--seconds=5", *(f"--pid={pid}" for pid in pids)]
    lines = subprocess.run(command, stdout=subprocess.PIPE, text=True).stdout.splitlines()
    return {one["name"]: one for one in map(json.loads, lines[:-1])}


def run(berth: str | None, database: str, *flags: str) -> Results:
    """Against berth or, without it, the real service; each time on a new database."""
    with database_server(database) as server:
        url = server.new_database()
        service: BerthPlacement | ReferencePlacement
        service = BerthPlacement(berth, database=url) if berth else ReferencePlacement(0, url)
        with service:
            pids = [service.pid] + ([] if isinstance(server, Sqlite) else [server.pid])
            results = measure(service.url, pids, *flags)
    wrong = [name for name, result in results.items() if not result["ok"]]
    if not results or (berth and wrong):
        sys.exit(f"failed: {wrong}")
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure berth beside the real Placement.")
    parser.add_argument("berth")
    parser.add_argument("--database", choices=["sqlite", "postgresql", "mariadb"], default="sqlite")
    parser.add_argument("--brief", action="store_true", help="only flat candidates and claims")
    args = parser.parse_args()

    def row(label: str, name: str, figure: str, ours: Results, real: Results) -> None:
        mine = ours[name][figure]
        if real.get(name, {}).get("ok"):
            theirs = real[name][figure]
            print(f"| {label} | {mine} | {theirs} | {theirs / mine:.0f} |", flush=True)
        else:
            print(f"| {label} | {mine} | | |", flush=True)

    def both(*flags: str) -> tuple[Results, Results]:
        return run(args.berth, args.database, *flags), run(None, args.database, *flags)

    print("| Milliseconds | berth | Placement | Ratio |\n| --- | ---: | ---: | ---: |")
    flat = both("load", "candidates", "claims")
    row("CPU for 1,000 candidates, 1,000 providers", CANDIDATES, CPU, *flat)
    row("CPU for a claim", "claims", CPU, *flat)
    if args.brief:
        return
    large = run(args.berth, args.database, "--providers=10000", "load", "candidates")
    row("CPU for 1,000 candidates, 10,000 providers", CANDIDATES, CPU, large, {})
    nested = both("--shape=nested", "load", "candidates")
    row("CPU for candidates, 1,000 providers in trees of 7", CANDIDATES, CPU, *nested)
    wide = both("wide", "--timeout=60")
    for name in wide[0]:
        row(f"Latency, {name.removeprefix('wide ')}", name, "max_ms", *wide)


if __name__ == "__main__":
    main()
