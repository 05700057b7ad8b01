"""What every end-to-end test shares: the built program and a way to run it."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BERTH = os.environ.get("BERTH", str(ROOT / "build" / "berth"))


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code in (0, 1), self.err
        return json.loads(self.out)


def run_berth(*args, stdin=b"", env=None):
    # No test may reach the cluster of whoever runs it.
    environment = os.environ | {"KUBECONFIG": os.devnull, "KUBERNETES_SERVICE_HOST": ""}
    done = subprocess.run(
        [BERTH, *map(str, args)],
        input=stdin.encode() if isinstance(stdin, str) else stdin,
        capture_output=True,
        timeout=120,
        cwd=ROOT,
        env=environment | (env or {}),
    )
    return Result(done.returncode, done.stdout.decode(), done.stderr.decode())


@pytest.fixture
def berth():
    return run_berth
