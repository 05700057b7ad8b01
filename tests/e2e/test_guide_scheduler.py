"""docs/guides/try-the-scheduler.md, typed in beside a real scheduler and real controllers."""

import contextlib
import os
import re
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import ROOT
from helm_calls import helm_homes, helm_program, pod_of  # noqa: F401
from kube_calls import eventually, node, pod
from manual import is_as_shown, shown, type_in
from running import Cluster

# ruff: noqa: F811

GUIDE = ROOT / "docs/guides/try-the-scheduler.md"


def all_pods(cluster):
    return cluster.call("GET", "/api/v1/pods")["items"]


def play_kubelets(cluster, stop):
    """A bound pod becomes ready, and a deleted one goes."""
    ready = {"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}
    while not stop.wait(0.1):
        for each in all_pods(cluster):
            path = cluster.path("Pod", each["metadata"]["name"], each["metadata"]["namespace"])
            if "deletionTimestamp" in each["metadata"]:
                cluster.plane.request("DELETE", path, {"gracePeriodSeconds": 0})
            elif "nodeName" in each["spec"] and each["status"]["phase"] == "Pending":
                patch = "application/merge-patch+json"
                cluster.plane.request("PATCH", f"{path}/status", ready, patch)


@pytest.fixture
def cluster(control_plane):
    cluster = Cluster(control_plane)
    cluster.create(node("a"), node("b"))
    flags = [f"--kubeconfig={control_plane.kubeconfig}", "--secure-port=0", "--leader-elect=false"]
    control_plane.spawn("kube-controller-manager", "--controllers=deployment,replicaset", *flags)
    stop = threading.Event()
    with cluster.kube_scheduler(), ThreadPoolExecutor() as pool:
        kubelets = pool.submit(play_kubelets, cluster, stop)
        try:
            cluster.create(pod("first"))
            cluster.bound("first")
            cluster.delete("Pod", "first")
            yield cluster
        finally:
            stop.set()
        kubelets.result()


def test_the_guide(cluster, helm_program, tmp_path):
    (tmp_path / "deploy").symlink_to(ROOT / "deploy")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/helm").symlink_to(helm_program)
    variables = helm_homes(tmp_path) | {
        "KUBECONFIG": str(cluster.plane.kubeconfig),
        "KUBECACHEDIR": str(tmp_path / "kubectl"),
    }
    steps = shown(GUIDE)

    def follow(last_words):
        """Types the next commands, up to the first that has these words."""
        while True:
            command, output = steps.pop(0)
            done = type_in(f'PATH="$PWD/bin:$PATH"; exec 2>&1; {command}', tmp_path, **variables)
            assert done.returncode == 0 and is_as_shown(done.stdout, output), done.stdout
            # A reader is slower than the pods that are going.
            eventually(
                lambda: not any("deletionTimestamp" in p["metadata"] for p in all_pods(cluster))
            )
            if last_words in command:
                return

    def read(name):
        return (tmp_path / name).read_text() if (tmp_path / name).exists() else ""

    with ThreadPoolExecutor() as first_terminal:
        command = f"echo $$ > pid; exec {steps.pop(0)[0]} 2> log"
        shadow = first_terminal.submit(type_in, command, tmp_path, **variables)
        pid = int(eventually(lambda: read("pid")))
        try:
            eventually(lambda: "the books hold" in read("log"))
            follow("create deployment")
            eventually(lambda: read("decisions.jsonl").count("\n") == 3)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGINT)
    (summary,) = re.findall(r"^```text\n(.*?)^```", GUIDE.read_text(), re.M | re.S)
    assert (shadow.result().returncode, shadow.result().stdout) == (0, summary)

    follow("helm install")
    with pod_of(cluster, "berth", "berth"):
        follow("--field-selector")
    follow("helm uninstall")
    assert cluster.all("ValidatingWebhookConfiguration") == []
    cluster.patch("Deployment", "web", {"spec": {"replicas": 4}}, "trial")
    eventually(
        lambda: [p["status"]["phase"] for p in cluster.all("Pod", "trial")] == ["Running"] * 4
    )
    follow("delete namespace")
    assert steps == []
