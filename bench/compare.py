#!/usr/bin/env python3
"""Time two builds of berth in turn on the same inputs, and print a Markdown table.

The times are of the whole process on the clock, each the best of --runs.
"""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path

from offline import generate, timed
from workloads import WORKLOADS

# The command, and the script that writes its input.
CASES = {
    **{name: ("schedule", f"workloads.py {name}") for name in WORKLOADS},
    "ten": ("schedule", "workloads.py mixed --nodes 50000"),
    "million": ("schedule", "workloads.py mixed --nodes 1000000 --pods 150000"),
    "yaml": ("nodes", "cliffs.py berth --case yaml --write"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("berth")
    parser.add_argument("other")
    parser.add_argument("--case", choices=CASES, action="append")
    parser.add_argument("--runs", type=int, default=2)
    args = parser.parse_args()
    print("| Input | MB | The other, seconds | Seconds | Times as fast | CPU seconds | Peak MiB |")
    print("| --- " + "| ---: " * 6 + "|", flush=True)
    seconds = {}
    for case in args.case or CASES:
        verb, writer = CASES[case]
        with tempfile.TemporaryDirectory() as folder:
            file = generate(Path(folder, "input"), *writer.split())
            words = verb, "-f", str(file), "-o", "json"
            rounds = [
                [timed([each, *words], Path(folder, "answer")) for each in (args.other, args.berth)]
                for _ in range(args.runs)
            ]
            size = file.stat().st_size // 10**6
        (other, _, _), (wall, cpu, mib) = (min(each[i] for each in rounds) for i in (0, 1))
        seconds[case] = wall
        figures = f"{other:.2f} | {wall:.2f} | {other / wall:.1f} | {cpu:.2f} | {mib:,}"
        print(f"| `{case}` | {size} | {figures} |", flush=True)
    if {"mixed", "ten"} <= seconds.keys():
        print(f"\n`ten` takes {seconds['ten'] / seconds['mixed']:.1f} times as long as `mixed`.")


if __name__ == "__main__":
    main()
