#!/usr/bin/env python3
"""Compare berth with the verdicts recorded from a real kubelet. See README.md."""

from __future__ import annotations

import argparse
import json
import lzma
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

from check_decisions import release_flags

Json = dict[str, Any]


def manifest(case: Json) -> str:
    items = [*case["objects"], case["pod"]]
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": items}, indent=1)


def verdict(binary: str, case: Json) -> Json:
    """berth's, in the form of a case's `expect`."""
    command = [binary, "schedule", "-f", "-", "-o", "json", *release_flags(case)]
    run = subprocess.run(
        command, input=manifest(case), capture_output=True, text=True, timeout=30, check=False
    )
    if run.returncode not in (0, 1):
        return {"error": run.stderr.strip()}
    name = case["pod"]["metadata"]["name"]
    rows: list[Json] = [row for row in json.loads(run.stdout)["pods"] if row["name"] == name]
    if len(rows) != 1:
        return {"error": f"the pod is listed {len(rows)} times"}
    (row,) = rows
    victims = {"victims": sorted(row["victims"])}
    if row["status"] == "rejected":
        return {"admitted": False, **victims, "reason": row["reason"], "message": row["message"]}
    if row["status"] == "scheduled" and row["node"] == case["pod"]["spec"]["nodeName"]:
        return {"admitted": True, **victims}
    return row


def canonical(answer: Json) -> Json:
    """One kubelet lists the same pressures in another order every few seconds."""
    listed = r"(?<=The node had condition: \[)[\w ]+"
    message = re.sub(listed, lambda m: " ".join(sorted(m[0].split())), answer.get("message") or "")
    return answer | {"message": message}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="the berth program")
    parser.add_argument(
        "cases", nargs="?", type=Path, default=Path(__file__).with_name("kubelet.jsonl.xz")
    )
    parser.add_argument("--family", help="run only this family")
    parser.add_argument("--case", help="run only this case")
    parser.add_argument("--dump", type=Path, metavar="DIR", help="save each case's input here")
    args = parser.parse_args()
    with lzma.open(args.cases, "rt") as lines:
        cases = [
            case
            for case in map(json.loads, lines)
            if args.family in (None, case["family"]) and args.case in (None, case["name"])
        ]
    if not cases:
        parser.error("no case to run")
    failed = 0
    for case in cases:
        if args.dump:
            args.dump.mkdir(parents=True, exist_ok=True)
            (args.dump / f"{case['name']}.json").write_text(manifest(case))
        got = verdict(args.binary, case)
        if canonical(got) != canonical(case["expect"]):
            failed += 1
            print(f"FAIL {case['name']}\n    want {case['expect']}\n     got {got}")
    print(f"{len(cases) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
