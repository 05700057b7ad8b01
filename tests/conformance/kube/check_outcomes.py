#!/usr/bin/env python3
"""Compare `berth check`, `schedule` and the what-ifs with recorded outcomes. See README.md."""

from __future__ import annotations

import argparse
import json
import lzma
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from outcome_comparisons import COMPARISONS, Differences, arguments
from scenario_kit import Obj

DEFAULT_CASES = Path(__file__).with_name("outcomes.jsonl.xz")
JOBS = 2
TIMEOUT_SECONDS = 20


def ask(argv: list[str], question: str, expect: Obj) -> tuple[Differences, str]:
    """Returns the differences and berth's answer."""
    try:
        done = subprocess.run(
            argv,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return Differences([f"no answer in {TIMEOUT_SECONDS} s"]), ""
    if done.returncode not in (0, 1):
        complaint = " ".join(done.stderr.split())[-300:]
        return Differences([f"exit code {done.returncode}: {complaint}"]), done.stdout
    found = Differences()
    try:
        COMPARISONS[question](expect, json.loads(done.stdout), done.returncode, found)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        found.lines.append(f"output breaks the contract ({type(error).__name__}: {error})")
    return found, done.stdout


def run_case(binary: str, case: Obj, directory: Path, keep: bool) -> Differences:
    """With `keep`, also leave the commands, the expectation and the answers on disk."""

    def write(suffix: str, text: str) -> str:
        path = directory / f"{case['name']}.{suffix}"
        path.write_text(text, encoding="utf-8")
        return str(path)

    def write_list(suffix: str, items: list[Obj]) -> str:
        listed = {"apiVersion": "v1", "kind": "List", "items": items}
        return write(suffix, json.dumps(listed, indent=1 if keep else None))

    action = case["action"]
    cluster = write_list("cluster.json", case["objects"])
    release = write_list("release.json", action["release"]) if "release" in action else ""
    types = write("types.json", json.dumps({"types": [action["onto"]]})) if "onto" in action else ""
    total, commands = Differences(), []
    for question, expect in case["expect"].items():
        argv = [binary, *arguments(question, action, cluster, release, types)]
        found, answer = ask([*argv, "-o", "json"], question, expect)
        total.lines += [f"{question}: {line}" for line in found.lines]
        total.false_yes |= found.false_yes
        commands.append(shlex.join(argv) + "\n")
        if keep:
            write(f"{question}.json", answer)
    if keep:
        write("sh", "".join(commands))
        write("expect.json", json.dumps({key: case[key] for key in ("expect", "seen")}, indent=1))
    return total


def report(cases: list[Obj], results: list[Differences]) -> int:
    failures = [(case, found) for case, found in zip(cases, results) if found.lines]
    for case, found in sorted(failures, key=lambda failure: not failure[1].false_yes):
        print(f"{'FALSE YES' if found.false_yes else 'FAIL'} {case['name']}")
        for line in found.lines:
            print(f"    {line}")
    failed = Counter(case["family"] for case, _ in failures)
    false_yeses = Counter(case["family"] for case, found in failures if found.false_yes)
    for family, count in Counter(case["family"] for case in cases).items():
        note = f"  {false_yeses[family]} false yes" if false_yeses[family] else ""
        print(f"{family:<20} {count - failed[family]:>4}/{count}{note}")
    print(f"{false_yeses.total()} false yes")
    print(f"{len(cases) - len(failures)} passed, {len(failures)} failed")
    return 1 if failures else 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", metavar="BERTH_BINARY")
    parser.add_argument(
        "cases", metavar="CASES.jsonl.xz", nargs="?", type=Path, default=DEFAULT_CASES
    )
    parser.add_argument("--family", metavar="F", action="append", help="only this family")
    parser.add_argument(
        "--case", metavar="NAME", action="append", help="only this case, or these without a number"
    )
    parser.add_argument(
        "--dump",
        metavar="DIR",
        type=Path,
        help="keep each case's input, commands, expectation and answers in DIR",
    )
    args = parser.parse_intermixed_args()

    def names(case: Obj) -> set[str]:
        return {case["name"], case["name"].rpartition("-")[0]}

    try:
        with lzma.open(args.cases, "rt", encoding="utf-8") as lines:
            cases = [
                case
                for case in map(json.loads, lines)
                if case["family"] in (args.family or [case["family"]])
                and names(case) & set(args.case or names(case))
            ]
    except (OSError, EOFError, ValueError, lzma.LZMAError) as error:
        parser.error(f"cannot read {args.cases}: {error}")
    unknown = {*(args.family or []), *(args.case or [])}
    unknown -= {name for case in cases for name in (case["family"], *names(case))}
    if unknown or not cases:
        parser.error(f"no case matches {', '.join(sorted(unknown)) or args.cases}")
    binary = shutil.which(args.binary) or shutil.which(Path(args.binary).absolute())
    if binary is None:
        parser.error(f"{args.binary}: no such executable file")

    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(JOBS) as pool:
        directory = args.dump or Path(scratch)
        directory.mkdir(parents=True, exist_ok=True)
        keep = args.dump is not None
        results = list(pool.map(lambda case: run_case(str(binary), case, directory, keep), cases))
    return report(cases, results)


if __name__ == "__main__":
    sys.exit(main())
