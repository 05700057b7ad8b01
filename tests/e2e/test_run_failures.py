"""`berth run` when calls are lost, leaders die and the API server goes away."""

import signal
import threading
import time

import pytest
from flaky_proxy import FlakyProxy
from kube_calls import eventually, node, pod
from relay import Relay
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


def await_leading(cluster, berth):
    """Until it has read the cluster afresh and watches its pods, one of which is then on node a."""
    eventually(lambda: "the books hold" in berth.log.read_text().partition("elected")[2])
    cluster.create(pod("resident", nodeName="a"))
    eventually(lambda: berth.holders("a"))


def test_a_refused_binding_frees_the_room(cluster, proxy, start):
    proxy.intercept = lambda call: is_binding(call, "banned") and 403
    cluster.create(node("a"), pod("banned", "1"))
    cluster.patch("Pod", "banned/status", {"status": {"nominatedNodeName": "a"}})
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


def test_no_write_is_made_while_the_server_has_asked_for_a_pause(cluster, proxy, start):
    times = []

    def note(call):
        if call.command != "GET":
            times.append(time.monotonic())
            return len(times) == 1 and 429

    proxy.intercept = note
    cluster.create(node("a"), pod("first"))
    start(server=proxy.url)
    eventually(lambda: times)
    cluster.create(pod("huge", "2"))
    cluster.left_waiting("huge")
    assert cluster.bound("first") == "a" and min(times[1:]) >= times[0] + 1


@pytest.mark.parametrize(
    ("flags", "limit"),
    [
        ([], "no limit"),
        (["--kube-api-qps=7"], "7 a second"),
        (["--kube-api-burst=9"], "50 a second"),
    ],
)
def test_writes_have_a_limit_only_if_one_is_given(start, flags, limit):
    assert f"writes: {limit}" in start(*flags).log.read_text()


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


def test_an_event_that_cannot_be_parsed_is_not_asked_for_again(cluster, proxy, start):
    def garble(call):
        version = call.path.partition("resourceVersion=")[2].partition("&")[0]
        if call.is_pod_watch() and version == (garbled or [version])[0]:
            garbled.append(version)
            call.answer = b"[[[\n"
            return 200

    garbled = []
    proxy.intercept = garble
    cluster.create(node("a"))
    start(server=proxy.url)
    eventually(lambda: garbled)
    cluster.create(pod("after"))
    assert cluster.bound("after") == "a"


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


def test_a_leader_that_wakes_after_its_lease_sends_nothing(cluster, start):
    arrived, let_through = threading.Event(), threading.Event()
    cluster.create(node("a"))
    with Relay(cluster.plane) as relay:
        berth = start(*QUICK_LEASE, elect=True, server=f"https://{relay.address}")
        await_leading(cluster, berth)
        # The first write opens a connection, and the bindings queue up behind that.
        relay.greet = lambda client: (arrived.set(), let_through.wait())
        cluster.create(*(pod(f"p{i}", "1m") for i in range(10)))
        eventually(lambda: arrived.is_set() and len(berth.holders("a")) == 11)
        berth.process.send_signal(signal.SIGSTOP)
        try:
            let_through.set()
            time.sleep(4)  # The lease's duration.
            taken = {"holderIdentity": "the test", "leaseDurationSeconds": 3600}
            cluster.patch("Lease", "kube-scheduler", {"spec": taken}, "kube-system")
        finally:
            berth.process.send_signal(signal.SIGCONT)
        eventually(lambda: not berth.leads())
        assert berth.stop() == 0
    assert cluster.pods_per_node() == {"a": 1, None: 10}


@pytest.mark.parametrize("withheld", ["pods", "csinodes", "volumeattachments"])
def test_it_competes_only_once_it_has_read_the_cluster(cluster, proxy, start, withheld):
    refusals = []

    def withhold(call):
        if f"/{withheld}?" in call.path:
            refusals.append(call)
            return 403

    proxy.intercept = withhold
    cluster.create(node("a"), pod("patient"))
    berth = start(*QUICK_LEASE, elect=True, server=proxy.url, ready=False)
    eventually(lambda: len(refusals) >= 4)
    lease = cluster.path("Lease", "kube-scheduler", "kube-system")
    assert cluster.plane.request("GET", lease)[0] == 404
    assert berth.get("/readyz")[0] == 503
    proxy.intercept = lambda call: None
    assert cluster.bound("patient") == "a"


def test_it_gives_up_the_lease_while_it_cannot_follow_the_cluster(cluster, proxy, start):
    cluster.create(node("a"))
    berth = start(*QUICK_LEASE, elect=True, server=proxy.url)
    await_leading(cluster, berth)
    proxy.intercept = lambda call: call.path.startswith("/api/v1/pods?") and 403
    proxy.cut()
    cluster.create(pod("patient"))
    eventually(lambda: holder(cluster) == "", seconds=60)
    assert berth.get("/readyz")[0] == 503 and cluster.node_of("patient") is None
    proxy.intercept = lambda call: None
    assert cluster.bound("patient") == "a" and berth.get("/readyz")[0] == 200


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
