"""berth answers from a real API server, and then Kubernetes itself is made to try it."""

from collections import Counter

import pytest
from conftest import run_berth
from control_plane import ControlPlane
from kube_calls import Api, eventually
from manifests import HOST, apart, node, over_zones, pod_spec, workload

NODES = [node("a", "2"), node("b", "3500m"), node("c", "8", "5Gi", zone="b")]
APART = apart({"app": "web"})
OVER_ZONES = over_zones({"app": "web"})


class Cluster(Api):
    """Plays the kubelets: a bound pod becomes ready, and a deleted one goes."""

    def pods(self):
        """None while any has yet to be tried by the scheduler, to start or to go."""
        pods = self.all("Pod")
        settled = True
        for pod in pods:
            name, conditions = pod["metadata"]["name"], pod["status"].get("conditions")
            if "deletionTimestamp" in pod["metadata"]:
                self.plane.request("DELETE", self.path("Pod", name), {"gracePeriodSeconds": 0})
            elif "nodeName" in pod["spec"] and pod["status"]["phase"] == "Pending":
                ready = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
                path = self.path("Pod", f"{name}/status")
                self.plane.request("PATCH", path, {"status": ready}, "application/merge-patch+json")
            elif conditions:
                continue
            settled = False
        return pods if settled else None

    def settle(self, count, pending=0, image=None):
        """Waits for so many pods, and returns how many each node has."""

        def places():
            pods = self.pods() or []
            found = Counter(pod["spec"].get("nodeName") for pod in pods)
            images = {pod["spec"]["containers"][0]["image"] for pod in pods}
            done = (len(pods), found.pop(None, 0)) == (count, pending)
            return done and (image is None or images == {image}) and found

        return eventually(places)

    def change(self, **spec):
        self.patch("Deployment", "web", {"spec": spec})

    def ask(self, question):
        flags = ["--live", "--kubeconfig", self.plane.kubeconfig, "-o", "json"]
        return run_berth("what-if", *question.split(), *flags).json


@pytest.fixture(scope="module")
def running_cluster(kubernetes_programs):
    with ControlPlane() as plane:
        flags = [f"--kubeconfig={plane.kubeconfig}", "--secure-port=0", "--leader-elect=false"]
        plane.spawn("kube-scheduler", *flags)
        controllers = "--controllers=deployment,replicaset"
        plane.spawn("kube-controller-manager", controllers, "--kube-api-qps=200", *flags)
        cluster = Cluster(plane)
        cluster.create(*NODES)
        yield cluster


@pytest.fixture
def cluster(running_cluster):
    yield running_cluster
    running_cluster.change(replicas=0)
    eventually(lambda: running_cluster.pods() == [])
    running_cluster.delete("Deployment", "web")
    running_cluster.call("DELETE", "/apis/apps/v1/namespaces/default/replicasets")


@pytest.mark.parametrize(
    ("template", "more"),
    [
        # a and b have the cores for 2 and 5, and c the memory for 5.
        (pod_spec("700m"), 11),
        # c is a zone to itself, and the other may have one more.
        (pod_spec("500m", topologySpreadConstraints=[OVER_ZONES]), 10),
    ],
    ids=["resources", "spread"],
)
def test_one_replica_past_the_capacity_stays_pending(cluster, template, more):
    cluster.create(workload("Deployment", "web", template, replicas=1))
    cluster.settle(1)
    answer = cluster.ask("capacity deploy/web")
    assert answer["replicas"] == more
    cluster.change(replicas=1 + answer["replicas"] + 1)
    cluster.settle(1 + answer["replicas"] + 1, pending=1)

    def is_stopped_as_foretold():
        [pending] = [pod for pod in cluster.all("Pod") if "nodeName" not in pod["spec"]]
        return pending["status"]["conditions"][0]["message"] == answer["limitedBy"]

    eventually(is_stopped_as_foretold)


def next_version(**spec):
    template = pod_spec("100m", **spec)
    template["containers"][0]["image"] = "app:2"
    return {"spec": template}


def test_a_rollout_hangs_until_it_gets_the_cure(cluster):
    cluster.create(workload("Deployment", "web", pod_spec("100m", affinity=APART), replicas=3))
    cluster.settle(3)
    answer = cluster.ask("rollout deploy/web")
    [cure] = answer["cures"]
    assert cure["setting"] == "spec.strategy.rollingUpdate.maxUnavailable: 1"

    cluster.change(template=next_version())
    assert cluster.settle(4, pending=1) == answer["nodes"]
    cluster.change(strategy={"rollingUpdate": {"maxUnavailable": 1}})
    assert cluster.settle(3, image="app:2") == cure["nodes"]


@pytest.mark.parametrize("cured", [False, True])
def test_a_rollout_ends_skewed_unless_it_gets_the_cure(cluster, cured):
    """Both pods would rather be on c, and old pods keep the zones looking even."""
    liking = {"key": HOST, "operator": "In", "values": ["c"]}
    wishes = [{"weight": 100, "preference": {"matchExpressions": [liking]}}]
    affinity = {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": wishes}}
    template = pod_spec("100m", affinity=affinity, topologySpreadConstraints=[OVER_ZONES])
    cluster.create(workload("Deployment", "web", template, replicas=2))
    cluster.settle(2)
    answer = cluster.ask("rollout deploy/web")
    assert answer["nodes"] == {"c": 2}

    keys = {"matchLabelKeys": ["pod-template-hash"]} if cured else {}
    cluster.change(template=next_version(topologySpreadConstraints=[OVER_ZONES | keys]))
    foretold = answer["cures"][0] if cured else answer
    assert cluster.settle(2, image="app:2")["c"] == foretold["nodes"]["c"]
