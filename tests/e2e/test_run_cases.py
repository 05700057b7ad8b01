"""In each file of live_cases, the pod `probe` fares with berth as it does with kube-scheduler.

`kind: Step` is a raw call to the API server, and $UID stands for the uid of the probe.
"""

import json
from pathlib import Path

import pytest
import yaml
from kube_calls import eventually
from running import cluster, installed, start  # noqa: F401

# ruff: noqa: F811

# What keeps the probe waiting, if anything.
CASES = {
    "ephemeral-rwop": None,
    "huge-volume": None,
    "inline-disk-limit": "exceed max volume count",
    "legacy-pv-zone": None,
    "long-grace": None,
    "relabelled-anti-affinity": "existing pods anti-affinity rules",
}


def load(cluster, case):
    text = (Path(__file__).parent / "live_cases" / f"{case}.yaml").read_text()
    for item in yaml.safe_load_all(text):
        if item["kind"] == "Step":
            patch = "merge-patch+" if item["method"] == "PATCH" else ""
            cluster.call(item["method"], item["path"], item.get("body"), f"application/{patch}json")
        elif "$UID" in json.dumps(item):
            uid = cluster.get("Pod", "probe")["metadata"]["uid"]
            cluster.create(json.loads(json.dumps(item).replace("$UID", uid)))
        else:
            cluster.create(item)


@pytest.fixture
def storage(cluster):
    """No controller runs here that would take the finalizers off."""
    yield
    for kind in ("PersistentVolumeClaim", "PersistentVolume", "CSINode"):
        for item in cluster.all(kind):
            cluster.patch(kind, item["metadata"]["name"], {"metadata": {"finalizers": None}})
        cluster.delete(kind)


def assert_fares(cluster, obstacle):
    condition = eventually(lambda: cluster.condition("probe"))
    assert (condition["status"] == "True") == (obstacle is None), condition
    assert obstacle is None or obstacle in condition["message"]


@pytest.mark.parametrize("case", CASES)
def test_berth(cluster, storage, start, berth, case):
    load(cluster, case)
    answer = berth("schedule", "-o", "json", "--kubeconfig", cluster.plane.kubeconfig).json
    assert [each["node"] for each in answer["pods"]] == [None if CASES[case] else "n1"]
    start()
    assert_fares(cluster, CASES[case])


@pytest.mark.parametrize("case", CASES)
def test_kube_scheduler(cluster, storage, case):
    load(cluster, case)
    with cluster.kube_scheduler():
        assert_fares(cluster, CASES[case])


def test_a_migrated_volume_waits_for_its_driver_on_the_node(cluster, storage, start):
    load(cluster, "legacy-pv-zone")
    zone, drivers_zone = "failure-domain.beta.kubernetes.io/zone", "topology.ebs.csi.aws.com/zone"
    cluster.patch("Node", "n1", {"metadata": {"labels": {zone: "z1", drivers_zone: None}}})
    start()
    assert_fares(cluster, "PersistentVolume's node affinity")
    cluster.patch("Node", "n1", {"metadata": {"labels": {drivers_zone: "z1"}}})
    assert cluster.bound("probe") == "n1"
