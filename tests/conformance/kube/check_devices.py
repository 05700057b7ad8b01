#!/usr/bin/env python3
"""Compare berth with what kube-scheduler did with dynamic resource claims. See README.md."""

from __future__ import annotations

import sys
from pathlib import Path

from check_decisions import Obj, Step, check, compare
from device_rules import device_faults

DEFAULT_CASES = Path(__file__).with_name("devices.jsonl.xz")


def judge_explain(case: Obj, got: Obj, exit_code: int) -> list[str]:
    if "stopped" in case["expect"]:  # kube-scheduler gave no verdict on any node.
        got = got | {"nodes": []}
    return compare(case, got, exit_code)


def judge_schedule(case: Obj, got: Obj, exit_code: int) -> list[str]:
    rows = [row for row in got["pods"] if f"{row['namespace']}/{row['name']}" == case["pod"]]
    if len(rows) != 1:
        return [f"the pod is listed {len(rows)} times"]
    row, best = rows[0], case["expect"]["best"]
    if row["status"] != "scheduled" or row["node"] not in best:
        return [f"want scheduled on one of {best}, got {row['status']} on {row['node']!r}"]
    problems = device_faults(case, row["node"], row.get("devices", []))
    return problems + [f"exit code {exit_code}"] * (exit_code != 0)


def device_steps(case: Obj) -> list[Step]:
    steps: list[Step] = [(["explain", case["pod"]], judge_explain)]
    if case["expect"]["feasible"]:
        steps.append((["schedule"], judge_schedule))
    return steps


if __name__ == "__main__":
    sys.exit(check(__doc__, DEFAULT_CASES, device_steps))
