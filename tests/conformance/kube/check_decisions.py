#!/usr/bin/env python3
"""Compare `berth explain` and `berth schedule` with recorded decisions. See README.md."""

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
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

Obj = dict[str, Any]
Judge = Callable[[Obj, Obj, int], list[str]]  # The case, berth's output and its exit code.
Step = tuple[list[str], Judge]  # A command of berth's, without its input.

DEFAULT_CASES = Path(__file__).with_name("decisions.jsonl.xz")
JOBS = 2
TIMEOUT_SECONDS = 20
CASES_SHOWN = 5
LINES_SHOWN = 8


def release_flags(case: Obj) -> list[str]:
    """A case that names no release is of the default one."""
    if gates := case.get("featureGates"):
        return ["--feature-gates", ",".join(f"{k}={json.dumps(v)}" for k, v in gates.items())]
    if "release" not in case:
        return []
    return [f"--kubernetes-version={case['release']}", "--feature-gates", case["gates"]]


def stops_at_nominated_node(case: Obj) -> bool:
    """kube-scheduler looks at no other node when the pod fits the one it is nominated to."""
    return any(
        [obj.get("status", {}).get("nominatedNodeName")] == case["expect"]["feasible"]
        for obj in case["objects"]
        if obj["kind"] == "Pod"
        and f"{obj['metadata']['namespace']}/{obj['metadata']['name']}" == case["pod"]
    )


def compare(case: Obj, got: Obj, exit_code: int) -> list[str]:
    expect, problems = case["expect"], []

    def same(what: str, wanted: object, actual: object) -> None:
        if wanted != actual:
            problems.append(f"{what}:\n      want {wanted!r}\n      got  {actual!r}")

    def eviction(preemption: Obj | None) -> Obj | None:
        if preemption is None:
            return None
        return {"node": preemption["node"], "victims": sorted(preemption["victims"])}

    same("pod", case["pod"], got["pod"])
    if not stops_at_nominated_node(case):
        feasible = sorted(node["name"] for node in got["nodes"] if node["feasible"])
        same("feasible nodes", expect["feasible"], feasible)
    same("message", expect.get("message", ""), got["message"])
    same("preemption", eviction(expect.get("preemption")), eviction(got["preemption"]))
    for node in got["nodes"]:
        wanted = expect.get("scores", {}).get(node["name"])
        if wanted is None or not node["feasible"]:
            continue
        actual = node.get("scores") or {}
        wrong = [
            f"{plugin} want {wanted.get(plugin, 0)}, got {actual.get(plugin, 0)}"
            for plugin in sorted({*wanted, *actual})
            if wanted.get(plugin, 0) != actual.get(plugin, 0)
        ]
        if wrong:
            problems.append(f"scores of {node['name']}: {'; '.join(wrong)}")
        else:
            same(f"total of {node['name']}", sum(wanted.values()), node["total"])
    if got["node"] not in (expect["best"] or [None]):
        problems.append(f"node: want one of {expect['best'] or [None]}, got {got['node']!r}")
    same("exit code", 0 if expect["feasible"] else 1, exit_code)
    return problems


def compare_scheduled(case: Obj, got: Obj, _exit_code: int) -> list[str]:
    """`explain` looks at every node afresh. This is the cached way, by which pods are placed."""
    expect = case["expect"]
    (pod,) = (each for each in got["pods"] if f"{each['namespace']}/{each['name']}" == case["pod"])
    preemption = expect.get("preemption")
    # Only a first attempt was recorded. Where its victims prove too few, a second one adds more.
    victims = pod["victims"][: len(preemption["victims"])] if preemption else pod["victims"]
    actual = (pod["node"], sorted(victims), pod["message"])
    if preemption:
        allowed = [(preemption["node"], sorted(preemption["victims"]), "")]
    else:
        allowed = [(node, [], expect.get("message", "")) for node in expect["best"] or [None]]
    return [] if actual in allowed else [f"schedule: want one of {allowed}, got {actual}"]


def decision_steps(case: Obj) -> list[Step]:
    return [(["explain", case["pod"]], compare), (["schedule"], compare_scheduled)]


def run_case(binary: str, case: Obj, steps: list[Step], directory: Path, keep: bool) -> list[str]:
    """Return the mismatches. With `keep`, also leave the expectation and the output on disk."""

    def write(suffix: str, text: str) -> str:
        path = directory / f"{case['name']}.{suffix}"
        path.write_text(text, encoding="utf-8")
        return str(path)

    indent = 1 if keep else None
    objects = {"apiVersion": "v1", "kind": "List", "items": case["objects"]}
    flags = [
        "-f",
        write("json", json.dumps(objects, indent=indent)),
        "-o",
        "json",
        *release_flags(case),
    ]
    if case["config"] is not None:
        flags += ["--config", write("config.json", json.dumps(case["config"], indent=indent))]
    commands = [([binary, *command, *flags], judge) for command, judge in steps]
    if keep:
        write("expect.json", json.dumps(case["expect"], indent=indent))
        write("sh", "".join(f"{shlex.join(argv)}\n" for argv, _ in commands))

    def run(argv: list[str], judge: Judge) -> list[str]:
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
            return [f"no answer in {TIMEOUT_SECONDS} s"]
        except OSError as error:
            return [f"cannot run the binary: {error}"]
        if keep:
            write(f"{argv[1]}.json", done.stdout)
        if done.returncode not in (0, 1):
            return [f"exit code {done.returncode}: {done.stderr.strip()[-300:]}"]
        try:
            return judge(case, json.loads(done.stdout), done.returncode)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            return [
                f"output breaks the contract ({type(error).__name__}: {error}): "
                f"stdout {done.stdout[:200]!r}, stderr {done.stderr[-200:]!r}"
            ]

    return [problem for argv, judge in commands for problem in run(argv, judge)]


def check(description: str | None, default_cases: Path, steps: Callable[[Obj], list[Step]]) -> int:
    """Run the cases that the command line selects, print a report and return the exit code."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("binary", metavar="BERTH_BINARY")
    parser.add_argument(
        "cases", metavar="CASES.jsonl.xz", nargs="?", type=Path, default=default_cases
    )
    parser.add_argument("--family", metavar="F", action="append", help="only this family")
    parser.add_argument("--skip", metavar="F", action="append", default=[], help="not this family")
    parser.add_argument("--case", metavar="NAME", action="append", help="only this case")
    parser.add_argument(
        "--dump",
        metavar="DIR",
        type=Path,
        help="keep each case's input, command, expectation and output in DIR",
    )
    args = parser.parse_intermixed_args()

    try:
        with lzma.open(args.cases, "rt", encoding="utf-8") as lines:
            cases = [
                case
                for case in map(json.loads, lines)
                if case["family"] in (args.family or [case["family"]])
                and case["family"] not in args.skip
                and case["name"] in (args.case or [case["name"]])
            ]
    except (OSError, EOFError, ValueError, lzma.LZMAError) as error:
        parser.error(f"cannot read {args.cases}: {error}")
    unknown = {*(args.family or []), *(args.case or [])}
    unknown -= {case[field] for case in cases for field in ("family", "name")}
    if unknown or not cases:
        parser.error(f"no case matches {', '.join(sorted(unknown)) or args.cases}")
    binary = shutil.which(args.binary) or shutil.which(Path(args.binary).absolute())
    if binary is None:
        print(f"{args.binary}: no such executable file")
        print(f"0 passed, {len(cases)} failed")
        return 1

    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(JOBS) as pool:
        directory = args.dump or Path(scratch)
        directory.mkdir(parents=True, exist_ok=True)
        keep = args.dump is not None
        results = list(
            pool.map(lambda case: run_case(str(binary), case, steps(case), directory, keep), cases)
        )

    failures = [(case, problems) for case, problems in zip(cases, results) if problems]
    for case, problems in failures[:CASES_SHOWN]:
        print(f"FAIL {case['name']}")
        for problem in problems[:LINES_SHOWN]:
            print(f"    {problem}")
    for family, count in Counter(case["family"] for case in cases).items():
        names = [case["name"] for case, _ in failures if case["family"] == family]
        examples = f"  {' '.join(names[:3])}{' ...' * (len(names) > 3)}" if names else ""
        print(f"{family:<16} {count - len(names):>4}/{count}{examples}")
    print(f"{len(cases) - len(failures)} passed, {len(failures)} failed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(check(__doc__, DEFAULT_CASES, decision_steps))
