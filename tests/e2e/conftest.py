"""What every end-to-end test shares: the built program and a way to run it."""

import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
from control_plane import ControlPlane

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


def install(script, *version):
    """Runs scripts/kubernetes or scripts/helm, and returns the folder of the programs."""
    done = subprocess.run([ROOT / "scripts" / script, *version], capture_output=True, text=True)
    if done.returncode != 0:
        pytest.skip(done.stderr.strip())
    return done.stdout.strip()


@pytest.fixture(scope="session")
def kubernetes_programs():
    """Finds kube-apiserver and its kin, or installs them, and sets KUBEBUILDER_ASSETS."""
    search = os.pathsep.join([os.environ.get("KUBEBUILDER_ASSETS", ""), os.environ["PATH"]])
    names = ("kube-apiserver", "kube-scheduler", "kube-controller-manager", "kubectl")
    if not all(shutil.which(name, path=search) for name in names):
        os.environ["KUBEBUILDER_ASSETS"] = install("kubernetes")


@pytest.fixture
def control_plane(kubernetes_programs):
    """A real etcd and kube-apiserver on loopback, for this test alone."""
    with ControlPlane() as plane:
        yield plane
