"""berth against what the real kube-scheduler, API server and controllers were recorded to do."""

import subprocess
import sys

import pytest
from conftest import BERTH, ROOT

CASES = ROOT / "tests/conformance/kube"


@pytest.mark.parametrize(
    ("checker", "cases", "flags", "count"),
    [
        ("check_decisions.py", "decisions.jsonl.xz", ["--skip", "dra"], 1010),
        ("check_decisions.py", "decisions-2.jsonl.xz", ["--skip", "dra"], 1008),
        ("check_decisions.py", "migration.jsonl.xz", [], 175),
        ("check_accounting.py", "accounting.jsonl.xz", [], 400),
        ("check_accounting.py", "accounting-2.jsonl.xz", [], 400),
        ("check_outcomes.py", "outcomes.jsonl.xz", [], 510),
        ("check_outcomes.py", "outcomes-2.jsonl.xz", [], 510),
    ],
)
def test_recorded_cases(checker, cases, flags, count):
    done = subprocess.run(
        [sys.executable, CASES / checker, BERTH, CASES / cases, *flags],
        capture_output=True,
        text=True,
    )
    assert done.stdout.endswith(f"{count} passed, 0 failed\n"), done.stdout + done.stderr
