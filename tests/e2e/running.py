"""`berth run` as a process beside a real API server, and the fixtures of its tests."""

import contextlib
import json
import signal
import ssl
import subprocess
import urllib.error
import urllib.request
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pytest
from conftest import BERTH, ROOT
from control_plane import ControlPlane, free_port, program
from kube_calls import Api, eventually

UNVERIFIED = ssl._create_unverified_context()


@dataclass
class Served:
    """A process of berth that answers at a URL."""

    process: subprocess.Popen
    url: str
    log: Path

    def get(self, path, **headers):
        request = urllib.request.Request(self.url + path, headers=headers)
        try:
            with urllib.request.urlopen(request, context=UNVERIFIED, timeout=60) as reply:
                return reply.status, reply.read().decode()
        except urllib.error.HTTPError as refusal:
            return refusal.code, ""
        except OSError:
            assert self.process.poll() is None, self.log.read_text()
            return None, ""


class Scheduler:
    def __init__(self, folder, flags):
        self.port = free_port()
        flags = [each.replace("{port}", str(self.port)) for each in flags]
        self.log = folder / f"berth-{self.port}.log"
        self.output = self.log.with_suffix(".out")
        with self.log.open("w") as log, self.output.open("w") as out:
            self.process = subprocess.Popen(
                [BERTH, "run", "--bind-address=127.0.0.1", f"--secure-port={self.port}", *flags],
                stdout=out,
                stderr=log,
            )

    def get(self, path, token=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        served = Served(self.process, f"https://127.0.0.1:{self.port}", self.log)
        return served.get(path, **headers)

    def ready(self):
        eventually(lambda: self.get("/readyz")[0] == 200)
        return self

    def metric(self, series):
        lines = self.get("/metrics")[1].splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(series))

    def leads(self):
        return self.metric("leader_election_master_status") == 1

    def books(self, node):
        (found,) = json.loads(self.get(f"/debug/ledger?node={node}")[1])["nodes"]
        return found

    def holders(self, node):
        return {h["pod"].partition("/")[2]: h["state"] for h in self.books(node)["holders"]}

    def decisions(self, pod):
        return json.loads(self.get(f"/debug/decisions?pod={pod}")[1])["decisions"]

    def logged(self, text):
        return text in self.log.read_text()

    def summary(self, decisions):
        """That of a shadow, once it has judged so many."""

        def when_complete():
            summary = json.loads(self.get("/debug/shadow")[1])
            return summary["decisions"] >= decisions and not summary["unjudged"] and summary

        return eventually(when_complete)

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)


class Cluster(Api):
    def scheduler_user(self):
        """With the rights that deploy/ gives."""
        return {"token": self.token("berth", "kube-system")}

    @contextlib.contextmanager
    def kube_scheduler(self, *flags):
        shared = [f"--kubeconfig={self.plane.kubeconfig}", "--leader-elect=false"]
        real = self.plane.spawn("kube-scheduler", *shared, "--secure-port=0", *flags)
        try:
            yield
        finally:
            real.kill()
            real.wait()

    def kubectl(self, *args):
        command = [program("kubectl"), f"--kubeconfig={self.plane.kubeconfig}", *map(str, args)]
        return subprocess.run(command, check=True, capture_output=True, text=True)

    def node_of(self, pod):
        return self.get("Pod", pod)["spec"].get("nodeName")

    def bound(self, pod):
        return eventually(lambda: self.node_of(pod))

    def condition(self, pod, kind="PodScheduled"):
        conditions = self.get("Pod", pod)["status"].get("conditions", [])
        return next((c for c in conditions if c["type"] == kind), {})

    def left_waiting(self, pod, reason="Unschedulable"):
        """Returns the message."""
        eventually(lambda: self.condition(pod).get("reason") == reason)
        assert self.node_of(pod) is None
        return self.condition(pod)["message"]

    def event(self, pod, reason):
        def notes():
            about = [e for e in self.all("Event") if e["regarding"].get("name") == pod]
            return [e["note"] for e in about if e["reason"] == reason]

        return eventually(notes)[0]

    def pods_per_node(self):
        return Counter(p["spec"].get("nodeName") for p in self.all("Pod"))


class StockCluster(Cluster):
    """Nothing has been applied to it."""

    def scheduler_user(self):
        return {"token": self.plane.token, "as": "system:kube-scheduler"}


@contextlib.contextmanager
def installation(*apiserver_flags, kind=Cluster):
    """A control plane to which deploy/ has been applied."""
    with ControlPlane(apiserver_flags) as plane:
        cluster = kind(plane)
        cluster.kubectl("label", "ns", "kube-system", "pod-security.kubernetes.io/warn=restricted")
        assert cluster.kubectl("apply", "-f", ROOT / "deploy/berth.yaml").stderr == ""
        # No test has a use for its pods.
        cluster.delete("Deployment", "berth", namespace="kube-system")
        yield cluster


@pytest.fixture(scope="module")
def installed(kubernetes_programs):
    with installation() as cluster:
        yield cluster


@pytest.fixture
def cluster(installed):
    yield installed
    for kind in ("Deployment", "Pod", "Node", "Event"):
        installed.delete(kind)
    installed.delete("Lease", namespace="kube-system")


@pytest.fixture
def start(cluster, tmp_path):
    """Starts a scheduler, and checks how it ends."""
    started = []

    def start(*flags, elect=False, user=None, open_paths="/metrics,/debug/*", ready=True, **server):
        user = user or cluster.scheduler_user()
        config = cluster.kubeconfig(tmp_path / f"kubeconfig-{len(started)}", user, **server)
        shared = [
            f"--kubeconfig={config}",
            f"--leader-elect={str(elect).lower()}",
            f"--authorization-always-allow-paths={open_paths}",
        ]
        started.append(Scheduler(tmp_path, [*shared, *flags]))
        return started[-1].ready() if ready else started[-1]

    yield start
    for each in started:
        each.process.terminate()
    for each in started:
        try:
            code = each.process.wait(60)
        finally:
            each.process.kill()
            log = each.log.read_text()
            print(log)
        assert code in (0, -signal.SIGKILL)
        assert "ThreadSanitizer" not in log and "recount has repaired" not in log
