"""`berth run` when calls are lost, leaders die and the API server goes away."""

import pytest
from flaky_proxy import FlakyProxy
from kube_calls import eventually, node, pod
from running import cluster, installed, start  # noqa: F401

# ruff: noqa: F811

QUICK_LEASE = [
    "--leader-elect-lease-duration=4s",
    "--leader-elect-renew-deadline=3s",
    "--leader-elect-retry-period=250ms",
]


@pytest.fixture
def proxy(cluster):
    with FlakyProxy(cluster.plane) as proxy:
        yield proxy


def is_binding(call, name):
    return call.path.endswith(f"/{name}/binding")


def holder(cluster):
    return cluster.get("Lease", "kube-scheduler", "kube-system")["spec"]["holderIdentity"]


def test_a_refused_binding_frees_the_room(cluster, proxy, start):
    proxy.intercept = lambda call: is_binding(call, "banned") and 403
    cluster.create(node("a"), pod("banned", "1"))
    start(server=proxy.url)
    assert "403" in cluster.left_waiting("banned", "SchedulerError")
    cluster.create(pod("next", "1"))
    assert cluster.bound("next") == "a"


def test_a_binding_whose_answer_is_lost_keeps_its_room(cluster, proxy, start):
    def lose_answer(call):
        if is_binding(call, "first"):
            eventually(lambda: proxy.watches)
            proxy.freeze_pod_watches()
            assert call.forward().status == 201
            return 502

    cluster.create(node("a"), pod("first", "1"), pod("second", "1"))
    proxy.intercept = lose_answer
    berth = start(server=proxy.url)
    eventually(lambda: [d["status"] for d in berth.decisions("first")] == ["scheduled", "error"])
    eventually(lambda: berth.metric('scheduler_pending_pods{queue="unschedulable"}') == 1)
    assert berth.holders("a") == {"first": "assumed"}
    proxy.cut()
    cluster.patch("Pod", "second", {"metadata": {"labels": {"poke": "1"}}})
    eventually(lambda: berth.holders("a") == {"first": "bound"})
    assert cluster.pods_per_node() == {"a": 1, None: 1}
    assert cluster.condition("first")["status"] == "True"


def test_a_binding_that_was_given_up_cannot_land_later(cluster, proxy, start):
    delayed = []

    def delay(call):
        if is_binding(call, "first"):
            delayed.append(call)
            return 504 if len(delayed) == 1 else 403

    proxy.intercept = delay
    cluster.create(node("a"), pod("first", "1"))
    start(server=proxy.url)
    eventually(lambda: len(delayed) > 1)
    cluster.create(pod("second", "1"))
    assert cluster.bound("second") == "a"
    assert delayed[0].forward().status == 409


def test_a_server_that_asks_for_a_pause_gets_the_call_again(cluster, proxy, start):
    answers = [429]
    proxy.intercept = lambda call: is_binding(call, "only") and answers and answers.pop()
    cluster.create(node("a"), pod("only"))
    berth = start(server=proxy.url)
    assert cluster.bound("only") == "a"
    assert not answers and len(berth.decisions("only")) == 1


def test_a_pod_that_grows_before_its_binding_is_decided_again(cluster, proxy, start):
    def grow_first(call):
        if is_binding(call, "grows") and not grown:
            grown.append(cluster.patch("Pod", "grows/resize", {"spec": pod("", "2")["spec"]}))
            eventually(lambda: berth.books("a")["assumed"] == {"cpu": 2000})
            return 429

    grown = []
    proxy.intercept = grow_first
    cluster.create(node("a"))  # Nodes and pods have watches of their own, and either may lag.
    berth = start(server=proxy.url)
    cluster.create(pod("grows", "1"))
    assert "Insufficient cpu" in cluster.left_waiting("grows")
    assert grown and berth.holders("a") == {}


def test_a_list_after_410_drops_what_has_vanished(cluster, proxy, start):
    cluster.create(node("a"), pod("gone", "1", nodeName="a"), pod("next", "1"))
    start(server=proxy.url)
    cluster.left_waiting("next")
    eventually(lambda: proxy.watches)
    answers = [410]
    proxy.intercept = lambda call: call.is_pod_watch() and answers and answers.pop()
    proxy.cut()
    cluster.delete("Pod", "gone")
    assert cluster.bound("next") == "a" and not answers


def test_a_new_leader_does_not_trust_its_watch(cluster, proxy, start):
    cluster.create(node("a"))
    first = start(elect=True)
    eventually(first.leads)
    standby = start("--leader-elect-retry-period=250ms", elect=True, server=proxy.url)
    cluster.create(pod("late", "1", nodeSelector={"open": "yes"}))
    cluster.left_waiting("late")
    eventually(lambda: standby.metric("scheduler_pending_pods") == 1)

    proxy.freeze_pod_watches()
    cluster.create(pod("unseen", "1"))
    cluster.bound("unseen")
    cluster.patch("Node", "a", {"metadata": {"labels": {"open": "yes"}}})
    assert standby.holders("a") == {}
    assert first.stop() == 0
    assert eventually(lambda: standby.decisions("late"))[0]["status"] == "unschedulable"


def test_a_leader_that_cannot_renew_stops_binding(cluster, proxy, start):
    cluster.create(node("a"))
    berth = start(*QUICK_LEASE, elect=True, server=proxy.url)
    eventually(berth.leads)
    proxy.intercept = lambda call: "/leases" in call.path and 403
    eventually(lambda: not berth.leads())
    cluster.create(pod("patient"))
    eventually(lambda: berth.metric('scheduler_pending_pods{queue="active"}') == 1)
    assert berth.decisions("patient") == []
    proxy.intercept = lambda call: None
    assert cluster.bound("patient") == "a"


def test_kubeadm_flags_and_the_lease_of_kube_scheduler(cluster, start, tmp_path):
    user = {"token": cluster.plane.token, "as": "system:kube-scheduler"}
    config = cluster.kubeconfig(tmp_path / "scheduler.conf", user)
    flags = [f"--authentication-kubeconfig={config}", f"--authorization-kubeconfig={config}"]
    berth = start(*flags, "-v=2", "--profiling=false", elect=True, user=user, open_paths="")
    cluster.create(node("a"), pod("only"))
    assert cluster.bound("only") == "a"
    assert berth.get("/metrics", cluster.plane.token)[0] == 200
    assert holder(cluster) and berth.stop() == 0 and holder(cluster) == ""
    assert "forbidden" not in berth.log.read_text()


def test_berth_takes_over_from_kube_scheduler(cluster, start):
    real = cluster.plane.spawn(
        "kube-scheduler",
        f"--kubeconfig={cluster.plane.kubeconfig}",
        "--secure-port=0",
        "--leader-elect-lease-duration=5m",
    )
    try:
        cluster.create(node("a"), pod("before"))
        cluster.bound("before")
        berth = start("--leader-elect-retry-period=250ms", elect=True)
        cluster.create(pod("during"))
        cluster.bound("during")
        assert not berth.leads() and berth.decisions("") == []
    finally:
        real.terminate()
        real.wait(60)
    cluster.create(pod("after"))
    assert cluster.bound("after") == "a" and len(berth.decisions("after")) == 1


def test_a_backlog_outlives_its_leader_and_the_api_server(cluster, start):
    nodes, each, spare = 30, 10, 20
    cluster.create_many([node(f"n{i}") for i in range(nodes)])
    cluster.create_many([pod(f"p{i}") for i in range(nodes * each + spare)])
    # Neither may begin until both are ready.
    metadata = {"name": "kube-scheduler", "namespace": "kube-system"}
    taken = {"holderIdentity": "the test", "leaseDurationSeconds": 3600}
    cluster.create({"kind": "Lease", "metadata": metadata, "spec": taken})
    flags = [*QUICK_LEASE, "--kube-api-qps=50", "--kube-api-burst=1"]
    both = [start(*flags, elect=True) for _ in range(2)]
    cluster.patch("Lease", "kube-scheduler", {"spec": {"holderIdentity": ""}}, "kube-system")

    def is_under_way(berth):
        return berth.metric("scheduler_pod_scheduling_attempts_count") >= 10

    leader = eventually(lambda: next(filter(is_under_way, both), None))
    leader.process.kill()
    (standby,) = set(both) - {leader}
    eventually(lambda: is_under_way(standby))
    cluster.plane.apiserver.kill()
    cluster.plane.apiserver.wait()
    left = standby.metric("scheduler_pending_pods")
    cluster.plane.start_apiserver()
    assert left > spare

    full = {f"n{i}": each for i in range(nodes)}
    eventually(lambda: cluster.pods_per_node() == full | {None: spare})
    eventually(lambda: standby.metric('scheduler_pending_pods{queue="unschedulable"}') == spare)
    assert cluster.pods_per_node() == full | {None: spare}
    assert all(set(standby.holders(name).values()) == {"bound"} for name in full)
