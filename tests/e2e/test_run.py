"""What `berth run` does with pods, on a real API server."""

import json
import socket

import pytest
from kube_calls import eventually, node, pod
from running import cluster, installed, start  # noqa: F401

# ruff: noqa: F811


def test_a_terminating_pod_holds_its_room_until_it_is_gone(cluster, start, tmp_path):
    cluster.create(node("a"), node("b"), pod("one", "700m"), pod("two", "700m"))
    berth = start(f"--decision-log={tmp_path}/decisions")
    home = cluster.bound("one")
    assert {home, cluster.bound("two")} == {"a", "b"}
    assert cluster.event("one", "Scheduled") == f"Successfully assigned default/one to {home}"

    cluster.delete("Pod", "one", grace=600)
    cluster.create(pod("extra", "700m"))
    message = cluster.left_waiting("extra")
    assert message.startswith("0/2 nodes are available: 2 Insufficient cpu.")
    assert cluster.event("extra", "FailedScheduling") == message
    assert berth.holders(home) == {"one": "terminating"}
    assert berth.books(home)["terminating"] == {"cpu": 700}
    eventually(lambda: berth.metric('scheduler_pending_pods{queue="unschedulable"}') == 1)

    cluster.delete("Pod", "one")
    assert cluster.bound("extra") == home
    refusal, choice = berth.decisions("default/extra")
    assert (refusal["status"], refusal["evaluated"], refusal["feasible"]) == ("unschedulable", 2, 0)
    assert (choice["node"], choice["feasible"], choice["books"]["pods"]) == (home, 1, 0)
    assert choice["best"][0]["total"] == sum(choice["best"][0]["scores"].values())
    lines = (tmp_path / "decisions").read_text().splitlines()
    assert [json.loads(line) for line in lines][2:] == [refusal, choice]


def test_a_waiting_pod_is_tried_again_on_the_change_that_helps_it(cluster, start):
    term = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"a": "b"}}}
    affinity = {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    cluster.create(
        node("a"), pod("picky", nodeSelector={"disk": "ssd"}), pod("shy", affinity=affinity)
    )
    berth = start()
    cluster.left_waiting("picky")
    cluster.left_waiting("shy")
    cluster.create(pod("friend", labels={"a": "b"}))
    assert cluster.bound("shy") == "a"
    assert len(berth.decisions("picky")) == 1
    cluster.patch("Node", "a", {"metadata": {"labels": {"disk": "ssd"}}})
    assert cluster.bound("picky") == "a"


def test_only_pods_that_berth_may_and_can_place_are_bound(cluster, start):
    device = [{"name": "gpu", "resourceClaimName": "gpu"}]
    cluster.create(
        node("a"),
        pod("gated", schedulingGates=[{"name": "example.com/wait"}]),
        pod("foreign", schedulerName="another"),
        pod("device", resourceClaims=device),
        pod("plain"),
    )
    berth = start()
    cluster.bound("plain")
    cluster.left_waiting("gated", "SchedulingGated")
    eventually(lambda: berth.metric('scheduler_pending_pods{queue="gated"}') == 2)
    cluster.patch("Pod", "gated", {"spec": {"schedulingGates": []}})
    assert cluster.bound("gated") == "a"
    assert cluster.node_of("foreign") is None and cluster.condition("foreign") == {}


@pytest.fixture(scope="module")
def urgent(installed):
    installed.create({"kind": "PriorityClass", "metadata": {"name": "urgent"}, "value": 1000})
    trial = pod("trial", priorityClassName="urgent")
    eventually(lambda: installed.plane.request("POST", installed.path("Pod"), trial)[0] == 201)
    installed.delete("Pod", "trial")
    return {"priorityClassName": "urgent"}


def test_the_most_urgent_pod_goes_first(cluster, start, urgent):
    cluster.create(node("a"), pod("early", "1"), pod("late", "1", **urgent))
    start()
    assert cluster.bound("late") == "a"
    cluster.left_waiting("early")


def test_preemption_keeps_the_room_for_the_preemptor(cluster, start, urgent):
    cluster.create(node("a", "2"), node("b"))
    cluster.create(pod("victim", "1", nodeName="a"), pod("other", "1", nodeName="b"))
    berth = start()
    cluster.create(pod("boss", "2", **urgent))
    eventually(lambda: cluster.get("Pod", "boss")["status"].get("nominatedNodeName") == "a")
    assert cluster.event("victim", "Preempted").endswith(" on node a")
    assert cluster.condition("victim", "DisruptionTarget")["reason"] == "PreemptionByScheduler"
    generation = cluster.get("Pod", "boss")["metadata"].get("generation")  # 1, or none before 1.33.
    assert cluster.condition("victim", "DisruptionTarget").get("observedGeneration") == generation
    (preempted,) = (each for each in cluster.all("Event") if each["reason"] == "Preempted")
    assert preempted["related"]["uid"] == cluster.get("Pod", "boss")["metadata"]["uid"]
    assert berth.holders("a") == {"boss": "nominated", "victim": "terminating"}

    cluster.create(pod("sneak", "1"))
    cluster.left_waiting("sneak")
    cluster.delete("Pod", "victim")
    assert cluster.bound("boss") == "a"
    assert cluster.node_of("sneak") is None
    assert "deletionTimestamp" not in cluster.get("Pod", "other")["metadata"]
    assert berth.metric("scheduler_preemption_victims_sum") == 1


def nomination(cluster, name):
    return cluster.get("Pod", name)["status"].get("nominatedNodeName")


def test_a_preemptor_gives_up_a_node_that_has_become_unreachable(cluster, start, urgent):
    cluster.create(node("a"), pod("victim", "1", nodeName="a"), pod("boss", "1", **urgent))
    berth = start()
    cluster.event("victim", "Preempted")
    cluster.patch("Node", "a", {"metadata": {"labels": {"poke": "1"}}})
    eventually(lambda: "not eligible" in cluster.condition("boss").get("message", ""))
    assert nomination(cluster, "boss") == "a"
    taint = {"key": "node.kubernetes.io/unreachable", "effect": "NoSchedule"}
    cluster.patch("Node", "a", {"spec": {"taints": [taint]}})
    eventually(lambda: "untolerated taint" in cluster.condition("boss")["message"])
    assert not nomination(cluster, "boss") and berth.holders("a") == {"victim": "terminating"}


def test_a_pod_that_berth_cannot_evaluate_is_promised_no_room(cluster, start):
    device = [{"name": "gpu", "resourceClaimName": "gpu"}]
    cluster.create(node("a"), pod("device", "1", resourceClaims=device))
    cluster.patch("Pod", "device/status", {"status": {"nominatedNodeName": "a"}})
    start("--feature-gates=DynamicResourceAllocation=false")
    cluster.left_waiting("device", "SchedulerError")
    assert not nomination(cluster, "device")
    cluster.create(pod("plain", "1"))
    assert cluster.bound("plain") == "a"


def test_the_condition_names_the_generation_that_it_is_about(cluster, start):
    cluster.create(node("a"), pod("huge", "2"))
    start()
    cluster.left_waiting("huge")
    assert cluster.condition("huge")["observedGeneration"] == 1
    cluster.patch("Pod", "huge", {"spec": {"activeDeadlineSeconds": 3600}})
    eventually(lambda: cluster.condition("huge")["observedGeneration"] == 2)


def reject(cluster, name, **status):
    """As a kubelet does that counts 3.5 of the node's 4 cores as taken."""
    message = (
        "Pod was rejected: Node didn't have enough resource: cpu, "
        "requested: 1000, used: 3500, capacity: 4000"
    )
    failure = {"phase": "Failed", "reason": "OutOfcpu", "message": message}
    cluster.patch("Pod", f"{name}/status", {"status": failure | status})


def test_room_that_a_kubelet_counts_is_held_but_evicts_nobody(cluster, start, urgent):
    cluster.create(node("a", "4"), node("b", "1"), pod("resident", "1", nodeName="a"))
    berth = start()
    cluster.create(pod("first", "1"))
    assert cluster.bound("first") == "a"
    reject(cluster, "first")
    cluster.create(pod("second", "1"))
    assert cluster.bound("second") == "b"
    assert berth.books("a")["held"] == {"cpu": 2500}

    cluster.create(pod("boss", "1200m", **urgent))
    assert "cpu 2500m on a until" in cluster.left_waiting("boss")
    assert berth.holders("a") == {"resident": "bound"}


def test_a_hold_ends(cluster, start):
    cluster.create(node("a", "4"), pod("first", "1", nodeName="a"))
    berth = start("--kubelet-hold=2s")
    reject(cluster, "first")
    cluster.create(pod("second", "1"))
    assert cluster.bound("second") == "a"
    assert berth.books("a")["held"] == {} and "holding cpu 3500m" in berth.log.read_text()


def test_a_node_that_keeps_rejecting_one_shape_gets_no_more_of_it(cluster, start):
    def fail_on_a(name):
        cluster.create(pod(name, "2"))
        assert cluster.bound(name) == "a"
        reject(cluster, name, reason="TopologyAffinityError", message="Pod was rejected: no NUMA")

    cluster.create(node("a", "16"), node("b", "2"))
    berth = start()
    fail_on_a("first")
    fail_on_a("second")
    eventually(lambda: berth.metric("berth_kubelet_backoffs") == 1)
    cluster.create(pod("third", "2"), pod("other", "1"))
    assert (cluster.bound("third"), cluster.bound("other")) == ("b", "a")
    cluster.create(pod("fourth", "2"))
    assert "like this one: a (2 with TopologyAffinityError" in cluster.left_waiting("fourth")
    assert berth.books("a")["held"] == {}


@pytest.mark.parametrize("case", ["before the start", "long ago", "turned off"])
def test_some_rejections_make_no_hold(cluster, start, case):
    cluster.create(node("a", "4"), pod("first", "1", nodeName="a"))
    if case == "before the start":
        reject(cluster, "first")
    berth = start("--kubelet-hold=0" if case == "turned off" else "--kubelet-hold=1h")
    reject(cluster, "first", startTime="2020-01-01T00:00:00Z" if case == "long ago" else None)
    cluster.create(pod("second", "1"))
    assert cluster.bound("second") == "a" and berth.books("a")["held"] == {}


@pytest.fixture
def controllers(cluster):
    manager = cluster.plane.spawn(
        "kube-controller-manager",
        f"--kubeconfig={cluster.plane.kubeconfig}",
        "--controllers=deployment,replicaset,persistentvolume-binder",
        "--leader-elect=false",
        "--secure-port=0",
        "--kube-api-qps=500",
    )
    yield
    manager.kill()
    manager.wait()


def storage_class(name, provisioner):
    return {
        "kind": "StorageClass",
        "metadata": {"name": name},
        "provisioner": provisioner,
        "volumeBindingMode": "WaitForFirstConsumer",
    }


def volume(name, of_class, host, **spec):
    only = {"key": "kubernetes.io/hostname", "operator": "In", "values": [host]}
    return {
        "kind": "PersistentVolume",
        "metadata": {"name": name},
        "spec": {
            "storageClassName": of_class,
            "capacity": {"storage": "1Gi"},
            "accessModes": ["ReadWriteOnce"],
            "local": {"path": "/data"},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [only]}]}},
            **spec,
        },
    }


def claim_and_pod(name, of_class):
    spec = {
        "storageClassName": of_class,
        "accessModes": ["ReadWriteOnce"],
        "resources": {"requests": {"storage": "1Gi"}},
    }
    mount = {"name": "data", "persistentVolumeClaim": {"claimName": name}}
    claim = {"kind": "PersistentVolumeClaim", "metadata": {"name": name}, "spec": spec}
    return claim, pod(name, volumes=[mount])


def test_claims_wait_for_their_first_consumer(cluster, start, controllers):
    cluster.create(
        node("a", "8"),
        node("b"),
        storage_class("local", "kubernetes.io/no-provisioner"),
        storage_class("made", "example.com/disks"),
        volume("disk", "local", "b"),
        *claim_and_pod("db", "local"),
        *claim_and_pod("rival", "local"),
        *claim_and_pod("fresh", "made"),
    )
    berth = start()
    eventually(lambda: cluster.pods_per_node()["b"] == 1)
    winner, loser = sorted(["db", "rival"], key=lambda name: not cluster.node_of(name))
    assert cluster.get("PersistentVolumeClaim", winner)["spec"]["volumeName"] == "disk"
    assert "didn't find available persistent volumes" in cluster.left_waiting(loser)
    cluster.create(volume("second-disk", "local", "a"))
    assert cluster.bound(loser) == "a"

    # This test is the provisioner. It turns the node down once.
    key = "volume.kubernetes.io/selected-node"

    def selected():
        return cluster.get("PersistentVolumeClaim", "fresh")["metadata"]["annotations"].get(key)

    assert eventually(selected) == "a" and berth.holders("a")["fresh"] == "assumed"
    cluster.patch("PersistentVolumeClaim", "fresh", {"metadata": {"annotations": {key: None}}})
    assert "provisioning failed" in cluster.left_waiting("fresh", "SchedulerError")
    host = eventually(selected)
    claim = {"namespace": "default", "name": "fresh"}
    claim["uid"] = cluster.get("PersistentVolumeClaim", "fresh")["metadata"]["uid"]
    cluster.create(volume("made", "made", host, claimRef=claim))
    assert cluster.bound("fresh") == host


def test_the_deployed_configuration_brings_a_deployment_to_size(
    cluster, start, controllers, tmp_path
):
    deployed = cluster.call("GET", "/api/v1/namespaces/kube-system/configmaps/berth")
    (tmp_path / "config.yaml").write_text(deployed["data"]["config.yaml"])
    cluster.create(*(node(f"n{i}") for i in range(4)))
    start(f"--config={tmp_path}/config.yaml", elect=True)
    template = pod("", labels={"app": "web"}, schedulerName="berth")
    spec = {
        "replicas": 40,
        "selector": {"matchLabels": {"app": "web"}},
        "template": {key: template[key] for key in ("metadata", "spec")},
    }
    cluster.create({"kind": "Deployment", "metadata": {"name": "web"}, "spec": spec})
    eventually(lambda: cluster.pods_per_node() == {f"n{i}": 10 for i in range(4)})
    lease = cluster.get("Lease", "berth", "kube-system")["spec"]
    assert lease["holderIdentity"].startswith(socket.gethostname())


def test_the_secure_port_asks_the_api_server_who_may_see_what(cluster, start):
    paths = ["/metrics", "/debug/ledger", "/debug/decisions"]
    monitor = cluster.grant("monitor", {"nonResourceURLs": ["/metrics"], "verbs": ["get"]})
    berth = start(open_paths="")
    assert [berth.get(path) for path in ("/healthz", "/livez", "/readyz")] == [(200, "ok")] * 3
    assert [berth.get(path)[0] for path in paths] == [403] * 3
    assert [berth.get(path, "not-a-token")[0] for path in paths] == [401] * 3
    assert [berth.get(path, monitor)[0] for path in paths] == [200, 403, 403]
    assert [berth.get(path, cluster.plane.token)[0] for path in paths] == [200] * 3
    assert berth.get("/other", cluster.plane.token)[0] == 404
    assert berth.get("/debug/shadow", cluster.plane.token)[0] == 404
    assert monitor not in berth.log.read_text()
