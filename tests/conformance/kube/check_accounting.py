#!/usr/bin/env python3
"""Compare berth with accounting cases recorded from Kubernetes. See README.md."""

from __future__ import annotations

import argparse
import json
import lzma
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

from check_decisions import release_flags

Json = dict[str, Any]

CASES_SHOWN = 10
MISMATCHES_SHOWN = 5
SUFFIXES: dict[str, Fraction] = (
    {
        "": Fraction(1),
        "m": Fraction(1, 10**3),
        "u": Fraction(1, 10**6),
        "n": Fraction(1, 10**9),
    }
    | {s: Fraction(1000**power) for power, s in enumerate("kMGTPE", 1)}
    | {s + "i": Fraction(1024**power) for power, s in enumerate("KMGTPE", 1)}
)
QUANTITY = r"(\d+(?:[./]\d+)?(?:e-?\d+)?)([KMGTPE]i|[numkMGTPE]|)"


def quantity(value: object) -> Fraction:
    found = re.fullmatch(QUANTITY, str(value))
    if not found:
        raise ValueError(f"not a quantity: {value!r}")
    return Fraction(found[1]) * SUFFIXES[found[2]]


def canonical_message(message: str) -> frozenset[str]:
    """Drop what the API server itself varies: the order of a list, the spelling of a quantity."""
    message = re.sub(rf"(?<=[= ]){QUANTITY}(?![\w-])", lambda m: str(quantity(m[0])), message)
    if message.startswith("[") and message.endswith("]"):
        return frozenset(re.split(r", (?=minimum |maximum |\S+ max limit )", message[1:-1]))
    return frozenset([message])


def compare_values(want: Json, got: Json, fields: Iterable[str]) -> Iterator[str]:
    for field in fields:
        if field not in got or got[field] != want[field]:
            yield f"{field}: want {want[field]!r}, got {got.get(field, 'no such field')!r}"


def compare_amounts(
    want: Json, got: Json, field: str, only: Iterable[str] | None = None
) -> Iterator[str]:
    wanted, actual = want[field], got[field]
    names = set(wanted | actual) if only is None else set(only)
    if field not in ("capacity", "allocatable"):
        names.discard("pods")
    for name in sorted(names):
        value = actual.get(name, 0)
        if type(value) is not int or value != wanted.get(name, 0):
            yield f"{field}[{name}]: want {wanted.get(name, 0)}, got {value!r}"


def compare_pod(want: Json, got: Json) -> Iterator[str]:
    if got["status"] != want["status"]:
        wanted = " ".join([want["status"], *want.get("messages", [])[:1]])
        yield f"want {wanted!r}, got {got['status']!r} with message {got.get('message')!r}"
    elif want["status"] != "refused":
        yield from compare_values(want, got, ["node", "qosClass", "priority"])
        yield from compare_amounts(want, got, "requests")
        yield from compare_amounts(want, got, "limits")
    else:
        yield from compare_values({"node": None}, got, ["node"])
        message = got["message"]
        matches = canonical_message(message) in map(canonical_message, want["messages"])
        if not (matches if want["code"] == 403 else message):
            choices = "\n          or ".join(want["messages"])
            yield f"message\n        want {choices}\n         got {message}"


def compare_node(want: Json, got: Json) -> Iterator[str]:
    yield from compare_values(want | {"usage": None}, got, ["pods", "usage"])
    for field in ("capacity", "allocatable", "requested", "limits", "terminating"):
        yield from compare_amounts(want, got, field)
    yield from compare_amounts(want, got, "scoringRequested", ["cpu", "memory"])


def label(entry: Json) -> str:
    return "/".join(entry[key] for key in ("namespace", "name") if key in entry)


def check(binary: str, case: Json, file: Path) -> list[str]:
    file.write_text(
        json.dumps({"apiVersion": "v1", "kind": "List", "items": case["objects"]}, indent=1)
    )
    admission = case["kind"] == "admission"
    command, key, compare = (
        ("schedule", "pods", compare_pod) if admission else ("nodes", "nodes", compare_node)
    )
    try:
        run = subprocess.run(
            [binary, command, "-f", str(file), "-o", "json", *release_flags(case)],
            capture_output=True,
            text=True,
            errors="replace",
            timeout=30,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return ["no answer in 30 seconds"]
    if run.returncode not in (0, 1):
        return [f"exit code {run.returncode}: {run.stderr.strip()[:300]}"]
    try:
        entries = json.loads(run.stdout)[key]
        answers = {label(entry): entry for entry in entries}
        problems = [] if len(answers) == len(entries) else [f"a name is listed twice in {key!r}"]
        for want in case["expect"]:
            got = answers.pop(label(want), None)
            found = ["not listed"] if got is None else compare(want, got)
            problems += [f"{label(want)}: {problem}" for problem in found]
        return problems + [f"{name}: should not be listed" for name in answers]
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        return [f"output breaks the contract ({error!r}): {(run.stdout or run.stderr)[:200]!r}"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="the berth program")
    parser.add_argument(
        "cases", nargs="?", type=Path, default=Path(__file__).with_name("accounting.jsonl.xz")
    )
    parser.add_argument(
        "--only", default="", metavar="PREFIX", help="run the cases whose name starts so"
    )
    parser.add_argument(
        "--keep", type=Path, metavar="DIR", help="save the input of failed cases here"
    )
    args = parser.parse_args()
    if not shutil.which(args.binary):
        parser.error(f"cannot run {args.binary}")
    with lzma.open(args.cases, "rt") if args.cases.suffix == ".xz" else open(args.cases) as lines:
        cases = [case for case in map(json.loads, lines) if case["name"].startswith(args.only)]
    if not cases:
        parser.error("no case to run")
    failed = 0
    with tempfile.TemporaryDirectory() as scratch:
        for case in cases:
            file = Path(scratch, f"{case['name']}.json")
            problems = check(args.binary, case, file)
            if not problems:
                continue
            failed += 1
            if args.keep:
                args.keep.mkdir(parents=True, exist_ok=True)
                shutil.copy(file, args.keep)
            if failed <= CASES_SHOWN:
                print(f"FAIL {case['name']} ({len(problems)} mismatches)")
                for problem in problems[:MISMATCHES_SHOWN]:
                    print(f"    {problem}")
    print(f"{len(cases) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
