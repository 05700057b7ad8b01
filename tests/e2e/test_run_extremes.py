"""Whatever the API server accepts, berth reads, and goes on with the other pods.

EXTREMES_SEED chooses another sample of the generated objects, and EXTREMES_SHARE=1 takes them all.
"""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from control_plane import program
from extremes import WILD, bulky_objects, odd_objects
from kube_calls import eventually, node, pod
from running import cluster, installed, start  # noqa: F401

# ruff: noqa: F811

SEED = int(os.environ.get("EXTREMES_SEED", "1"))
SHARE = float(os.environ.get("EXTREMES_SHARE", "0.3"))
QUESTIONS = ["nodes", f"nodes {WILD}", "audit", "quotas", "schedule", f"what-if drain {WILD}"]


def asking(name, resources, **spec):
    made = pod(name, **spec)
    made["spec"]["containers"][0]["resources"] = resources
    return made


def assert_all_is_read(cluster, scheduler, berth):
    for question in QUESTIONS:
        result = berth(*question.split(), "--kubeconfig", cluster.plane.kubeconfig)
        assert result.code in (0, 1), (question, result.err[-1000:])
    assert "cannot read" not in scheduler.log.read_text()


def assert_a_newcomer_is_served(cluster):
    """A new node with a new resource, which only the pod that is made for it can have."""
    tame = node("tame") | {"spec": {"taints": [{"key": "tame", "effect": "NoSchedule"}]}}
    tame["status"]["allocatable"]["example.com/novelty"] = "1"
    tolerations = [{"key": "tame", "operator": "Exists"}]
    wanted = {"limits": {"example.com/novelty": "1"}}
    cluster.create(tame, asking("neighbour", wanted, tolerations=tolerations))
    assert cluster.bound("neighbour") == "tame"


@pytest.mark.parametrize("limit", ["100E", "8Ei"])
def test_a_huge_limit_takes_no_room(cluster, start, berth, limit):
    resources = {
        "requests": {"cpu": "1m", "memory": "1Mi"},
        "limits": {"cpu": limit, "memory": limit},
    }
    cluster.create(node(WILD), *(asking(name, resources, nodeName=WILD) for name in "ab"))
    scheduler = start()
    cluster.create(asking("third", resources))
    assert cluster.bound("third") == WILD
    assert scheduler.books(WILD)["limits"] == {"cpu": 2**63 - 1, "memory": 2**63 - 1}
    assert_all_is_read(cluster, scheduler, berth)


def test_huge_requests_fill_a_node_until_the_last_has_gone(cluster, start):
    huge = {"requests": {"memory": "8Ei"}}
    cluster.create(node(WILD), *(asking(name, huge, nodeName=WILD) for name in "abc"))
    scheduler = start()
    cluster.create(asking("modest", {"requests": {"memory": "1Gi"}}))
    assert "Insufficient memory" in cluster.left_waiting("modest")
    for name in "ab":
        cluster.delete("Pod", name)
    eventually(lambda: scheduler.holders(WILD) == {"c": "bound"})
    assert scheduler.books(WILD)["requested"] == {"memory": 2**63 - 1}
    cluster.delete("Pod", "c")
    assert cluster.bound("modest") == WILD
    assert scheduler.books(WILD)["requested"] == {"memory": 2**30}


@pytest.mark.parametrize("fields", [b'{"f:a":' * 300 + b"{}" + b"}" * 300, b'{"f:\xff":{}}'])
def test_managed_fields_may_hold_any_json(cluster, start, berth, fields):
    entry = {"manager": "m", "operation": "Update", "apiVersion": "v1", "fieldsType": "FieldsV1"}
    odd = pod("odd", nodeName=WILD)
    odd["metadata"]["managedFields"] = [entry | {"fieldsV1": "FIELDS"}]
    cluster.create(node(WILD))
    scheduler = start()
    body = json.dumps(odd).encode().replace(b'"FIELDS"', fields)
    create = f"--kubeconfig={cluster.plane.kubeconfig} create --raw {cluster.path('Pod')} -f -"
    sent = subprocess.run([program("kubectl"), *create.split()], input=body, capture_output=True)
    assert fields in sent.stdout
    try:
        assert_a_newcomer_is_served(cluster)
        assert scheduler.holders(WILD) == {"odd": "bound"}
        assert_all_is_read(cluster, scheduler, berth)
    finally:
        cluster.patch("Pod", "odd", {"metadata": {"managedFields": [{}]}})


def test_bulky_objects_leave_the_others_alone(cluster, start, berth):
    scheduler = start()
    cluster.create(node(WILD), *bulky_objects(SEED, 5000))
    assert_a_newcomer_is_served(cluster)
    assert_all_is_read(cluster, scheduler, berth)


def test_odd_objects_leave_the_others_alone(cluster, start, berth):
    def submit(item):
        path = cluster.path(item["kind"], None, "odd")
        status, _ = cluster.plane.request("POST", path, item)
        path += "/" + item["metadata"]["name"]
        if status < 300 and "status" in item:
            patch = {"status": item["status"]}
            status, _ = cluster.plane.request(
                "PATCH", f"{path}/status", patch, "application/merge-patch+json"
            )
        grace = item.get("spec", {}).get("terminationGracePeriodSeconds", 30)
        if status < 300 and grace != 30:
            cluster.plane.request("DELETE", path)
        return item["kind"] if status < 300 else None

    wild = node(WILD, "1000")
    wild["status"]["allocatable"] |= {"pods": "10000", "example.com/slot": "10000"}
    wild["status"]["allocatable"] |= {"ephemeral-storage": "1Ti"}
    cluster.create(wild, {"kind": "Namespace", "metadata": {"name": "odd"}})
    scheduler = start()
    objects = list(odd_objects(SEED, SHARE))
    with ThreadPoolExecutor(3) as pool:
        accepted = [kind for kind in pool.map(submit, objects) if kind]
    print(f"The API server has accepted {len(accepted)} of {len(objects)} objects.")
    assert set(accepted) == {item["kind"] for item in objects}
    assert_a_newcomer_is_served(cluster)
    assert_all_is_read(cluster, scheduler, berth)
