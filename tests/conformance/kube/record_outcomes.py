#!/usr/bin/env python3
"""Record how releases, rollouts, drains and the like end in a real cluster. See README.md."""

from __future__ import annotations

import argparse
import json
import lzma
import math
import os
import sys
import time
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from outcome_batch import run_batch
from outcome_comparisons import is_yes
from outcome_kit import Case
from outcome_scenarios import FAMILIES, PLANNING, generate
from scenario_kit import Obj

BATCH_SIZE = 140


def batches(cases: list[Case]) -> list[list[Case]]:
    """Default classes hold for a whole cluster, so a batch has one set of them."""
    groups: dict[int, list[Case]] = defaultdict(list)
    for case in cases:
        groups[case.default_classes].append(case)
    result = []
    for _, group in sorted(groups.items()):
        size = math.ceil(len(group) / math.ceil(len(group) / BATCH_SIZE))
        result += [group[start : start + size] for start in range(0, len(group), size)]
    return result


def record(cases: list[Case], runs: int, jobs: int) -> tuple[dict[str, Obj], dict[str, str]]:
    """Returns the first run of each case whose runs agree, and why the others were dropped."""
    kept: dict[str, Obj] = {}
    dropped: dict[str, str] = {}
    work = [batch for batch in batches(cases) for _ in range(runs)]
    with ProcessPoolExecutor(jobs, max_tasks_per_child=1) as pool:
        for done, (results, failures) in enumerate(pool.map(run_batch, work), 1):
            print(f"{done} of {len(work)} batches have run", file=sys.stderr)
            dropped |= failures
            for name, result in results.items():
                first, again = kept.setdefault(name, result)["expect"], result["expect"]
                if first != again:
                    dropped[name] = f"runs differ: {first} / {again}"
    return {name: result for name, result in kept.items() if name not in dropped}, dropped


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--out", type=Path, required=True, help="FILE.jsonl.xz")
    parser.add_argument(
        "--family", action="append", choices=FAMILIES | PLANNING, help="only this family"
    )
    parser.add_argument("--case", metavar="NAME", action="append", help="only this case")
    parser.add_argument("--runs", type=int, default=2, help="how often each case is run")
    parser.add_argument("--jobs", type=int, default=3, help="control planes at a time")
    args = parser.parse_args()

    cases = [
        case
        for family in args.family or FAMILIES
        for case in generate(family, args.seed)
        if case.name in (args.case or [case.name])
    ]
    if not cases:
        parser.error("no case matches")
    os.environ.setdefault("GOGC", "400")  # The Kubernetes programs then spend memory, not cpu.
    began = time.monotonic()
    kept, dropped = record(cases, args.runs, args.jobs)

    lines = []
    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    for case in cases:
        if case.name in dropped:
            print(f"dropped {case.name}: {dropped[case.name]}", file=sys.stderr)
            tallies[case.family][f"dropped ({dropped[case.name].split(':')[0]})"] += 1
            continue
        line = {"name": case.name, "family": case.family, "action": case.action, **kept[case.name]}
        tallies[case.family]["yes" if is_yes(kept[case.name]["expect"]) else "no"] += 1
        lines.append(json.dumps(line, separators=(",", ":")) + "\n")
    args.out.write_bytes(lzma.compress("".join(lines).encode()))
    for family, tally in tallies.items():
        print(f"{family}: {', '.join(f'{count} {what}' for what, count in sorted(tally.items()))}")
    print(f"{len(lines)} kept, {len(dropped)} dropped, in {time.monotonic() - began:.0f} s")


if __name__ == "__main__":
    main()
