"""Whose rules `berth run` follows, at its start and when the control plane is upgraded."""

import json

import pytest
from conftest import install
from control_plane import ControlPlane
from flaky_proxy import FlakyProxy
from kube_calls import eventually, node, pod
from running import StockCluster, cluster, start  # noqa: F401

# ruff: noqa: F811

QUICK = "--leader-elect-retry-period=50ms"


@pytest.fixture(scope="module")
def installed():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KUBEBUILDER_ASSETS", install("kubernetes", "1.31.4"))
        with ControlPlane() as plane:
            yield StockCluster(plane)


class Versions(FlakyProxy):
    """Answers /version with each of `releases` in turn. A number is a status."""

    def __init__(self, plane):
        super().__init__(plane)
        self.releases, self.asked, self.others = ["1.31"], 0, lambda call: None
        self.intercept = self.tell

    def tell(self, call):
        if call.path != "/version":
            return self.others(call)
        self.asked += 1
        releases = self.releases
        release = releases[self.asked % len(releases)]
        if isinstance(release, int):
            return release
        call.answer = json.dumps({"gitVersion": f"v{release}.5-eks", "minor": release[2:] + "+"})
        call.answer = call.answer.encode()
        return 200

    def answer(self, *releases, times):
        self.releases, goal = releases, self.asked + times
        eventually(lambda: self.asked > goal)


@pytest.fixture
def versions(cluster):
    with Versions(cluster.plane) as proxy:
        yield proxy


def followed(berth):
    lines = berth.log.read_text().splitlines()
    return [line.partition("following Kubernetes ")[2][:4] for line in lines if "following" in line]


def names_the_taint(cluster, name):
    """Messages did so until 1.34."""
    cluster.create(pod(name))
    return "{dedicated: }" in cluster.left_waiting(name)


def tainted_node():
    return node("a") | {"spec": {"taints": [{"key": "dedicated", "effect": "NoSchedule"}]}}


@pytest.mark.parametrize(
    ("server", "flags", "release", "warning"),
    [
        ("1.33", [], "1.33", None),
        ("1.33", ["--kubernetes-version=1.34"], "1.34", None),
        ("1.34", ["--emulated-version=kube=1.32"], "1.32", None),
        ("1.29", [], "1.31", "the rules of 1.29 may differ"),
        ("1.50", [], "1.37", "the rules of 1.50 may differ"),
        (403, [], "1.34", "cannot read /version"),
    ],
)
def test_the_release_at_the_start(cluster, versions, start, server, flags, release, warning):
    versions.releases = [server]
    cluster.create(tainted_node())
    berth = start(*flags, server=versions.url)
    assert followed(berth) == [release]
    assert berth.logged(warning) if warning else not berth.logged("warning")
    assert names_the_taint(cluster, "only") == (release < "1.34")


def test_a_server_that_is_down_is_waited_for(cluster, versions, start):
    versions.releases = [502]
    berth = start(server=versions.url, ready=False)
    eventually(lambda: berth.logged("cannot read /version"))
    assert [berth.get(path)[0] for path in ("/livez", "/readyz")] == [200, 503]
    versions.releases = ["1.32"]
    assert followed(berth.ready()) == ["1.32"]


def test_a_gate_is_judged_by_the_release_of_the_server(cluster, versions, start, berth):
    gate = "--feature-gates=kube:PodLevelResources=true"
    result = berth("run", f"--kubeconfig={cluster.plane.kubeconfig}", "--secure-port=0", gate)
    assert result.code == 2 and "PodLevelResources=true" in result.err and "1.31" in result.err

    versions.releases = ["1.34"]
    running = start(gate, QUICK, elect=True, server=versions.url)
    versions.releases = ["1.33"]
    eventually(lambda: running.logged("keeps the rules that it has"))
    cluster.create(node("a"), pod("only"))
    assert cluster.bound("only") == "a" and followed(running) == ["1.34"]


def test_it_follows_the_oldest_of_several_servers(cluster, versions, start):
    versions.releases = ["1.34"]
    cluster.create(tainted_node())
    berth = start(QUICK, elect=True, server=versions.url)
    versions.answer("1.34", "1.34", "1.33", times=60)
    assert followed(berth) == ["1.34", "1.33"] and names_the_taint(cluster, "during")
    versions.releases = ["1.34"]
    eventually(lambda: "{dedicated: }" not in cluster.left_waiting("during"))
    assert followed(berth) == ["1.34", "1.33", "1.34"]
    assert cluster.get("Lease", "kube-scheduler", "kube-system")["spec"]["leaseTransitions"] == 0


def test_a_binding_in_doubt_keeps_its_room_through_an_upgrade(cluster, versions, start):
    delayed = []

    def hold_up(call):
        if call.path.endswith("/first/binding"):
            delayed.append(call)
            return 504
        # It is a change of the pod's status that would settle the doubt.
        return call.path.endswith("/first/status") and 500

    versions.others = hold_up
    cluster.create(node("a"), pod("first", "1"))
    berth = start(QUICK, elect=True, server=versions.url)
    eventually(lambda: delayed)
    versions.answer("1.32", times=60)
    assert followed(berth) == ["1.31", "1.32"] and len(delayed) == 1
    cluster.create(pod("second", "1"))
    cluster.left_waiting("second")
    assert berth.holders("a") == {"first": "assumed"}

    assert delayed[0].forward().status == 201
    eventually(lambda: berth.log.read_text().count("elected") == 2)
    cluster.create(node("b"))
    assert cluster.bound("second") == "b"


def test_a_field_of_a_later_release_is_logged_once(cluster, versions, start):
    def add_field(call):
        if call.path.startswith("/api/v1/pods?limit="):
            listed = json.load(call.forward())
            for each in listed["items"]:
                each["spec"]["teleport"] = True
            call.answer = json.dumps(listed).encode()
            return 200

    versions.others = add_field
    cluster.create(node("a"), pod("one", nodeName="a"), pod("two", nodeName="a"))
    berth = start(server=versions.url)
    assert berth.log.read_text().count("spec.teleport is a field that berth does not know") == 1


def test_pods_are_counted_as_the_release_counts_them(cluster, versions, start):
    """Before 1.34, the host port of a sidecar is given to other pods too."""
    ports = [{"containerPort": 80, "hostPort": 80}]
    sidecar = {"name": "side", "image": "side", "restartPolicy": "Always", "ports": ports}
    cluster.create(node("a"), pod("resident", nodeName="a", initContainers=[sidecar]))
    versions.releases = ["1.34"]
    berth = start(QUICK, elect=True, server=versions.url)
    cluster.create(pod("rival", initContainers=[sidecar]))
    assert "free ports" in cluster.left_waiting("rival")
    versions.releases = ["1.33"]
    assert cluster.bound("rival") == "a"
    assert berth.log.read_text().count("has a sidecar with a host port") == 1


def test_a_real_upgrade_needs_no_restart(cluster, start, monkeypatch):
    """The last test here, as the server stays upgraded."""
    cluster.create(node("a"), pod("before"))
    berth = start(QUICK, elect=True)
    eventually(lambda: berth.metric("scheduler_pod_scheduling_attempts_count") == 1)
    cluster.plane.apiserver.kill()
    cluster.plane.apiserver.wait()
    monkeypatch.setenv("KUBEBUILDER_ASSETS", install("kubernetes", "1.32.3"))
    cluster.plane.start_apiserver()
    eventually(lambda: followed(berth) == ["1.31", "1.32"])
    eventually(lambda: "the books hold" in berth.log.read_text().partition("Kubernetes 1.32")[2])
    cluster.create(pod("after"))
    assert cluster.bound("after") == "a"
    eventually(lambda: berth.metric("scheduler_pod_scheduling_attempts_count") == 2)
