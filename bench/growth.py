#!/usr/bin/env python3
"""Time questions about each of the shapes, on some nodes and on four times as many.

Work in proportion to the cluster takes 4 times the CPU, and quadratic work 16 times. The script
prints a Markdown table, and fails if any row is above 6.
"""

from __future__ import annotations

import argparse
import sys
import tempfile
from pathlib import Path

import shapes
from objects import HOST, ZONE
from offline import generate, timed

MOST = 6
QUESTIONS = {
    "schedule": "schedule",
    "newest": "schedule --kubernetes-version 1.37",
    "zones": "what-if outage",
    "outage": f"what-if outage --by {HOST}",
    "racks": f"what-if outage --by {shapes.RACK}",
    "drain": f"what-if drain -l {ZONE}=z0",
    "repack": "what-if repack",
    "add": "what-if add-nodes --like n0",
    "more": "what-if capacity sts/a0",
    "rollout": "what-if rollout ds/d0",
    "explain": "explain big",
    "audit": "audit",
    "nodes": "nodes",
    "quotas": "quotas",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("berth")
    parser.add_argument("--shape", choices=shapes.SHAPES, action="append")
    parser.add_argument("--nodes", type=int, default=5000, help="of the larger cluster")
    parser.add_argument("--runs", type=int, default=2, help="of which the best counts")
    args = parser.parse_args()
    sizes = args.nodes // 4, args.nodes
    print(f"| Shape | Question | CPU seconds, {sizes[0]:,} nodes | {sizes[1]:,} nodes | Times |")
    print("| --- | --- | ---: | ---: | ---: |", flush=True)
    worst = 0.0
    for name in args.shape or shapes.SHAPES:
        with tempfile.TemporaryDirectory() as folder:
            files = [generate(Path(folder, f"{n}.json"), "shapes.py", name, n) for n in sizes]
            for question in shapes.SHAPES[name][1]:
                command = [args.berth, *QUESTIONS[question].split(), "-f"]
                rounds = [
                    [timed([*command, str(file)], Path(folder, "answer"))[1] for file in files]
                    for _ in range(args.runs)
                ]
                small, large = (min(each[i] for each in rounds) for i in (0, 1))
                worst = max(worst, large / small)
                figures = f"{small:.2f} | {large:.2f} | {large / small:.1f}"
                print(f"| `{name}` | {question} | {figures} |", flush=True)
    if worst > MOST:
        sys.exit(f"four times the nodes took {worst:.1f} times the CPU")


if __name__ == "__main__":
    main()
