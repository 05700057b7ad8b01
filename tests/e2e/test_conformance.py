"""berth against what the real kube-scheduler, API server and controllers were recorded to do."""

import subprocess
import sys

import pytest
from conftest import BERTH, ROOT

CASES = ROOT / "tests/conformance/kube"
RELEASES = sorted(CASES.glob("releases/*.jsonl.xz"))
LEAST = {"decisions": 500, "accounting": 200}


def passed(checker, *args):
    done = subprocess.run(
        [sys.executable, CASES / checker, BERTH, *args], capture_output=True, text=True
    )
    assert done.stdout.endswith(" passed, 0 failed\n"), done.stdout + done.stderr
    return int(done.stdout.split()[-4])


@pytest.mark.parametrize(
    ("checker", "cases", "count"),
    [
        ("check_decisions.py", "decisions.jsonl.xz", 1060),
        ("check_decisions.py", "decisions-2.jsonl.xz", 1058),
        ("check_decisions.py", "migration.jsonl.xz", 175),
        ("check_decisions.py", "gates.jsonl.xz", 265),
        ("check_devices.py", "devices.jsonl.xz", 524),
        ("check_devices.py", "devices-2.jsonl.xz", 524),
        ("check_accounting.py", "accounting.jsonl.xz", 400),
        ("check_accounting.py", "accounting-2.jsonl.xz", 400),
        ("check_kubelet.py", "kubelet.jsonl.xz", 364),
        ("check_outcomes.py", "outcomes.jsonl.xz", 510),
        ("check_outcomes.py", "outcomes-2.jsonl.xz", 510),
        ("check_outcomes.py", "planning.jsonl.xz", 129),
    ],
)
def test_recorded_cases(checker, cases, count):
    assert passed(checker, CASES / cases) == count


def test_each_release_with_programs_is_recorded():
    assert {f"{kind}-1.{minor}.jsonl.xz" for kind in LEAST for minor in (31, 32, 33)} <= {
        path.name for path in RELEASES
    }


@pytest.mark.parametrize("cases", RELEASES, ids=lambda path: path.name)
def test_other_releases(cases):
    kind = cases.name.partition("-")[0]
    assert passed(f"check_{kind}.py", cases) >= LEAST[kind]
