"""`berth run` beside a real kubelet. The file runs itself in isolation, and prints what it saw."""

import json
import os
import subprocess
import sys

import pytest
from conftest import install
from kube_calls import node, pod
from kubelet_isolation import isolated, obstacle
from kubelet_machine import CPUS
from kubelet_process import Kubelet
from running import Scheduler, installation


def observe(cluster, kubelet, berth):
    def ending(name):
        def status():
            found = cluster.get("Pod", name)["status"]
            return found["phase"] != "Pending" and found

        return kubelet.wait(f"{name} to run or fail", status)

    # There is no such namespace, so there can be no mirror.
    hidden = pod("hidden", "1500m") | {"apiVersion": "v1"}
    hidden["metadata"]["namespace"] = "absent"
    name = kubelet.add_static(hidden)
    kubelet.wait("the static pod", lambda: name in kubelet.pods())

    cluster.create(pod("first", "1"))
    seen = {"first": ending("first")}
    cluster.create(pod("second", "1"))
    seen["waiting"] = cluster.left_waiting("second")
    seen["held"] = berth.books("real")["held"]
    cluster.create(pod("small", "500m"))
    seen["small"] = ending("small")
    cluster.create(node("other"))
    return seen | {"second": cluster.bound("second")}


def main():
    two_cpus = {"systemReserved": {"cpu": str(CPUS - 2)}}
    with installation() as cluster, Kubelet(cluster.plane, "real", two_cpus) as kubelet:
        folder = cluster.plane.dir
        config = cluster.kubeconfig(folder / "berth.kubeconfig", cluster.scheduler_user())
        flags = ["--leader-elect=false", "--authorization-always-allow-paths=/debug/*"]
        berth = Scheduler(folder, [f"--kubeconfig={config}", *flags])
        try:
            print(json.dumps(observe(cluster, kubelet, berth.ready())))
        finally:
            berth.stop()
            print(berth.log.read_text(), file=sys.stderr)


def test_room_that_a_real_kubelet_counts_is_held():
    if why := obstacle():
        pytest.skip(f"a kubelet needs unprivileged namespaces: {why}")
    paths = {
        "KUBEBUILDER_ASSETS": install(
            "kubernetes",
        ),
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    command = isolated(sys.executable, __file__)
    output = subprocess.check_output(command, env=os.environ | paths, timeout=300)
    seen = json.loads(output)

    assert (seen["first"]["phase"], seen["first"]["reason"]) == ("Failed", "OutOfcpu")
    assert seen["first"]["message"].endswith("cpu, requested: 1000, used: 1500, capacity: 2000")
    assert seen["held"] == {"cpu": 1500}
    assert "cpu 1500m on real until" in seen["waiting"]
    assert seen["small"]["phase"] == "Running"
    assert seen["second"] == "other"


if __name__ == "__main__":
    main()
