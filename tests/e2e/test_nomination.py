"""From 1.35 a pod that waits for volumes shows its node. 1.34 has that behind a gate."""

import json

import pytest
from kube_calls import eventually, node, pod
from running import cluster, installed, start  # noqa: F401
from test_run import claim_and_pod, storage_class, volume

# ruff: noqa: F811

SELECTED = "volume.kubernetes.io/selected-node"


@pytest.mark.parametrize("scheduler", ["kube-scheduler", "berth"])
def test_the_node_is_named_ahead_of_a_binding_that_waits(cluster, start, tmp_path, scheduler):
    def nominated(name):
        return cluster.get("Pod", name)["status"].get("nominatedNodeName")

    def is_selected(name):
        claim = cluster.get("PersistentVolumeClaim", name)
        return SELECTED in claim["metadata"].get("annotations", {})

    config = {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "clientConnection": {"kubeconfig": str(cluster.plane.kubeconfig)},
        "leaderElection": {"leaderElect": False},
        # So that a pod that has failed is not tried again.
        "podInitialBackoffSeconds": 600,
        "podMaxBackoffSeconds": 600,
    }
    (tmp_path / "config.json").write_text(json.dumps(config))
    flags = (
        f"--config={tmp_path}/config.json",
        "--feature-gates=NominatedNodeNameForExpectation=true",
    )
    # Claims outlast a test, as no controller removes their finalizer.
    lucky, unlucky = f"lucky-{scheduler}", f"unlucky-{scheduler}"
    cluster.create(node("a"), storage_class(scheduler, "example.com/disks"), pod("plain"))
    cluster.create(*claim_and_pod(lucky, scheduler), *claim_and_pod(unlucky, scheduler))
    if scheduler == "berth":
        process = start(*flags).process
    else:
        process = cluster.plane.spawn(scheduler, *flags, "--secure-port=0")
    try:
        assert cluster.bound("plain") == "a" and nominated("plain") is None
        for name in (lucky, unlucky):
            eventually(lambda name=name: is_selected(name) and nominated(name) == "a")
            assert cluster.node_of(name) is None and cluster.condition(name) == {}

        # The test is the provisioner, and the controller that binds claims.
        given_up = {"metadata": {"annotations": {SELECTED: None}}}
        cluster.patch("PersistentVolumeClaim", unlucky, given_up)
        assert "binding volumes" in cluster.left_waiting(unlucky, "SchedulerError")
        # berth clears it as 1.35 does. The alpha of 1.34 leaves it.
        assert nominated(unlucky) == (None if scheduler == "berth" else "a")

        cluster.create(volume(lucky, scheduler, "a"))
        completed = {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}}
        bound = {"metadata": completed, "spec": {"volumeName": lucky}}
        cluster.patch("PersistentVolumeClaim", lucky, bound)
        assert cluster.bound(lucky) == "a"
    finally:
        process.terminate()
        process.wait(60)
