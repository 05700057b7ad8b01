"""`berth run --guard`, against a real API server and beside the real kube-scheduler."""

import base64
import json
import random
import signal
import ssl
import threading
import urllib.error
import urllib.request
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from certificates import authority
from conftest import ROOT, run_berth
from control_plane import ControlPlane
from kube_calls import eventually, node, pod
from running import Cluster, installed, start  # noqa: F401
from test_run_failures import QUICK_LEASE, proxy  # noqa: F401

# ruff: noqa: F811

WEBHOOKS = "ValidatingWebhookConfiguration"
OWN = "--guard-url=https://127.0.0.1:{port}"


@pytest.fixture
def cluster(installed):
    installed.create(node("a"))
    yield installed
    installed.patch(WEBHOOKS, "berth-guard", {"webhooks": None})
    for kind in ("Pod", "Node", "Event"):
        installed.delete(kind)
    installed.delete("Lease", namespace="kube-system")


def attempt(cluster, item, query=""):
    """The status, and the message of a refusal."""
    path = cluster.path("Pod", None, item["metadata"].get("namespace", "default"))
    status, reply = cluster.plane.request("POST", path + query, item)
    return status, reply.get("message", "")


def forced(name, cpu="1", on="a", **spec):
    return pod(name, cpu, nodeName=on, **spec)


def bind(cluster, name, on="a"):
    binding = {"metadata": {"name": name}, "target": {"name": on}}
    return cluster.plane.request("POST", cluster.path("Pod", f"{name}/binding"), binding)[0]


def await_guard(cluster):
    eventually(lambda: attempt(cluster, forced("probe", "999"), "?dryRun=All")[0] == 403)


def client_config(cluster):
    return cluster.get(WEBHOOKS, "berth-guard")["webhooks"][0]["clientConfig"]


def review(url, bundle, item):
    """Asks as the API server does."""
    item["metadata"] |= {"namespace": "default", "uid": "uid-" + item["metadata"]["name"]}
    asked = {"uid": "1", "operation": "CREATE", "kind": {"kind": "Pod"}, "namespace": "default"}
    body = json.dumps({"request": asked | {"object": item}}).encode()
    tls = ssl.create_default_context(cadata=base64.b64decode(bundle).decode())
    try:
        with urllib.request.urlopen(url, body, context=tls, timeout=60) as reply:
            return json.load(reply)["response"]["allowed"]
    except urllib.error.HTTPError as refusal:
        return refusal.code


@pytest.fixture
def guard(cluster, start, tmp_path):
    """As a second scheduler."""
    config = tmp_path / "config.json"
    head = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
    fields = {"profiles": [{"schedulerName": "berth"}], "podMaxBackoffSeconds": 1}
    config.write_text(json.dumps(head | fields))

    def guard(*flags, **how):
        berth = start("--guard", OWN, f"--config={config}", *flags, **how)
        await_guard(cluster)
        return berth

    return guard


def test_of_fifty_forced_pods_one_is_created(cluster, guard):
    berth = guard()
    with ThreadPoolExecutor(50) as pool:
        answers = list(pool.map(lambda i: attempt(cluster, forced(f"p{i}")), range(50)))
    assert Counter(status for status, _ in answers) == {201: 1, 403: 49}
    assert (
        "OutOfcpu" in max(answers)[1]
        and "requested: 1000, used: 1000, capacity: 1000" in max(answers)[1]
    )
    eventually(lambda: list(berth.holders("a").values()) == ["bound"])
    assert berth.metric("berth_guard_missed_total") == 0


def test_beside_kube_scheduler_no_node_is_overbooked_and_no_slot_stays_empty(
    cluster, guard, tmp_path
):
    names = ["a", *(f"n{i}" for i in range(9))]
    cluster.create_many(map(node, names[1:]))
    berth = guard()
    rng = random.Random(1)
    config = tmp_path / "real.json"
    connection = {"kubeconfig": str(cluster.plane.kubeconfig), "qps": 1000, "burst": 1000}
    head = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
    config.write_text(
        json.dumps(head | {"clientConnection": connection, "podMaxBackoffSeconds": 1})
    )
    with cluster.kube_scheduler(f"--config={config}"):
        cluster.create(pod("first"))
        cluster.bound("first")
        for burst in range(20):
            cluster.delete("Pod")
            schedulers = rng.choices(["berth", "default-scheduler"], k=44)
            pods = (pod(f"p{burst}-{i}", "250m", schedulerName=s) for i, s in enumerate(schedulers))
            cluster.create_many(pods)
            eventually(lambda: cluster.pods_per_node()[None] <= 4)
            assert cluster.pods_per_node() == dict.fromkeys([*names, None], 4)
    # The probe was one.
    assert berth.metric('berth_guard_requests_total{result="refused"}') > 1
    assert berth.metric("berth_guard_missed_total") == 0


def test_it_checks_more_than_resources_and_bindings_too(cluster, guard):
    guard()
    web = forced("web", "100m")
    web["spec"]["containers"][0]["ports"] = [{"containerPort": 80, "hostPort": 80}]
    cluster.create(web)
    assert "NodePorts" in attempt(cluster, web | {"metadata": {"name": "twin"}})[1]
    assert "NodeAffinity" in attempt(cluster, forced("lost", "100m", nodeSelector={"a": "b"}))[1]
    cluster.create(pod("big", "1"), pod("small", "900m"))
    assert (bind(cluster, "big"), bind(cluster, "small"), bind(cluster, "small")) == (403, 201, 409)


def test_it_takes_what_a_kubelet_would(cluster, guard):
    guard()
    for _ in range(3):
        assert attempt(cluster, forced("trial"), "?dryRun=All")[0] == 201
    cluster.create(forced("resident"))
    assert [attempt(cluster, forced("resident", cpu))[0] for cpu in "12"] == [409, 409]
    mirror, own = forced("mirror"), forced("berth", labels={"app.kubernetes.io/name": "berth"})
    mirror["metadata"]["annotations"] = {"kubernetes.io/config.mirror": "1"}
    assert attempt(cluster, own)[0] == 403
    cluster.create(forced("critical", priorityClassName="system-node-critical"))
    own["metadata"]["namespace"] = "kube-system"
    cluster.create(mirror, own, forced("early", on="not-there-yet"))
    cluster.delete("Pod", namespace="kube-system")


def test_it_looks_for_itself_when_its_watch_is_behind(cluster, proxy, guard):
    cluster.create(forced("old"))
    berth = guard(server=proxy.url)
    eventually(lambda: proxy.watches)
    proxy.freeze_pod_watches()
    cluster.delete("Pod", "old")
    cluster.create(pod("unseen", "600m"), forced("old", "400m"))
    assert bind(cluster, "unseen") == 201
    assert attempt(cluster, forced("third", "1m"))[0] == 403
    assert berth.holders("a")["unseen"] == "booked"


def test_a_booking_keeps_berths_own_pods_off_until_it_ends(cluster, guard):
    berth = guard()
    config = client_config(cluster)
    for _ in range(2):
        assert review(config["url"], config["caBundle"], forced("never")) is True
    cluster.create(pod("own", "1", schedulerName="berth"))
    assert "Insufficient cpu" in cluster.left_waiting("own")
    assert berth.holders("a") == {"never": "booked"}
    assert cluster.bound("own") == "a"


def test_nobody_is_evicted_for_a_booking_until_its_pod_is_there(cluster, guard):
    cluster.create(forced("low", "500m"))
    berth = guard()
    config = client_config(cluster)
    critical = {"priorityClassName": "system-cluster-critical"}
    assert review(config["url"], config["caBundle"], forced("peer", "500m", priority=2 * 10**9))
    cluster.create(pod("own", "500m", schedulerName="berth", **critical))
    cluster.left_waiting("own")
    assert berth.holders("a") == {"low": "bound", "own": "nominated", "peer": "booked"}
    cluster.create(forced("peer", "500m", **critical))
    eventually(lambda: berth.holders("a")["low"] == "terminating")


def test_a_pod_that_is_long_in_json_is_checked_too(cluster, guard):
    guard()
    long = forced("long", "2")
    long["spec"]["containers"][0]["env"] = [{"name": "TEXT", "value": "<" * 800_000}]
    assert attempt(cluster, long)[0] == 403


def test_a_stranger_can_neither_book_nor_ask(cluster, guard):
    berth = guard("-v=4")
    config = client_config(cluster)
    base, _, secret = config["url"].rpartition("/")
    for url in (base, f"{base}/", f"{base}/{'0' * len(secret)}", f"{base}/{secret[:-1]}"):
        assert review(url, config["caBundle"], forced("thief")) == 405
    assert berth.holders("a") == {}
    assert review(config["url"], config["caBundle"], {"metadata": {"name": "empty"}}) is True
    assert secret not in berth.log.read_text() + berth.get("/metrics")[1]


@pytest.mark.parametrize("mishap", [signal.SIGKILL, signal.SIGSTOP])
def test_without_berth_pods_are_created_and_bound_and_the_miss_shows(cluster, guard, mishap):
    berth = guard()
    berth.process.send_signal(mishap)
    try:
        cluster.create(forced("one"), pod("two", "1"))
        assert bind(cluster, "two") == 201
    finally:
        berth.process.send_signal(signal.SIGCONT)
    if mishap == signal.SIGKILL:
        berth = guard()
    else:
        eventually(lambda: berth.metric("berth_guard_missed_total") >= 1)
    eventually(lambda: berth.metric("berth_guard_overbooked_nodes") == 1)
    audit = run_berth("audit", "-o", "json", "--kubeconfig", cluster.plane.kubeconfig).json
    assert {"Overcommitted", "ForcedPodWillFail"} <= {each["kind"] for each in audit["findings"]}


def test_a_standby_passes_the_question_on_and_takes_over(cluster, guard):
    leader = guard(*QUICK_LEASE, elect=True)
    standby = guard(*QUICK_LEASE, elect=True)
    eventually(lambda: standby.metric("berth_guard_registered") == 1)
    config = client_config(cluster)
    url = config["url"].replace(str(leader.port), str(standby.port), 1)
    assert [review(url, config["caBundle"], forced(name)) for name in "xy"] == [True, False]
    assert (leader.holders("a"), standby.holders("a")) == ({"x": "booked"}, {})
    leader.stop()
    eventually(lambda: client_config(cluster)["url"] == url)
    await_guard(cluster)


def test_the_binding_of_a_deposed_leader_is_refused(cluster, proxy, guard):
    held, released, answers = threading.Event(), threading.Event(), []

    def hold_up(call):
        if "/late/binding" in call.path:
            held.set()
            released.wait()
            answers.append(call.forward().read().decode())
            return 502

    proxy.intercept = hold_up
    old = guard(*QUICK_LEASE, elect=True, server=proxy.url)
    cluster.create(pod("late", "1", schedulerName="berth"))
    try:
        assert held.wait(60)
        old.process.kill()
        cluster.patch("Node", "a", {"spec": {"unschedulable": True}})
        guard(*QUICK_LEASE, elect=True)
    finally:
        released.set()
    assert "has lost its lease" in eventually(lambda: answers)[0]


def test_it_serves_the_certificate_that_it_is_given(cluster, guard, tmp_path):
    given = authority(tmp_path / "ca").issue("own", "/CN=own", "subjectAltName=IP:127.0.0.1")
    guard(f"--tls-cert-file={given.file}", f"--tls-private-key-file={given.key}")
    assert base64.b64decode(client_config(cluster)["caBundle"]).decode() == given.file.read_text()


def test_without_a_url_it_names_the_service_and_keeps_an_operators_selector(cluster, start):
    start("--guard")
    eventually(lambda: cluster.get(WEBHOOKS, "berth-guard").get("webhooks"))
    stored = cluster.get(WEBHOOKS, "berth-guard")
    service = stored["webhooks"][0]["clientConfig"]["service"]
    assert (
        cluster.get("Service", service["name"], service["namespace"])["spec"]["ports"][0]["port"]
        == service["port"]
    )
    selector = {"matchLabels": {"guarded": "yes"}}
    stored["webhooks"][0] |= {"namespaceSelector": selector, "failurePolicy": "Fail"}
    cluster.call("PUT", cluster.path(WEBHOOKS, "berth-guard"), stored)

    def first():
        return cluster.get(WEBHOOKS, "berth-guard")["webhooks"][0]

    eventually(lambda: first()["failurePolicy"] == "Ignore")
    assert first()["namespaceSelector"] == selector


@pytest.mark.parametrize(
    "flags, words",
    [
        (["--guard-url=https://a"], "needs --guard"),
        (["--guard", "--secure-port=0"], "needs a --secure-port"),
        (["--guard", "--guard-url=http://127.0.0.1"], "must be like https://"),
        (
            ["--guard", "--shadow", "--leader-elect-resource-name=kube-scheduler"],
            "stop all scheduling",
        ),
    ],
)
def test_flags_that_cannot_work_are_refused(installed, flags, words):
    result = run_berth("run", f"--kubeconfig={installed.plane.kubeconfig}", *flags)
    assert result.code == 2 and words in result.err


class TestShadow:
    @pytest.fixture
    def cluster(self, kubernetes_programs):
        with ControlPlane() as plane:
            cluster = Cluster(plane)
            cluster.create(node("a"))
            yield cluster

    def test_it_guards_with_the_rights_of_its_manifest_and_binds_nothing(self, cluster, start):
        cluster.kubectl("label", "ns", "kube-system", "pod-security.kubernetes.io/warn=restricted")
        assert cluster.kubectl("apply", "-f", ROOT / "deploy/guard.yaml").stderr == ""
        user = {"token": cluster.token("berth-guard", "kube-system")}
        cluster.create(pod("waiting"))
        berth = start("--shadow", "--guard", OWN, elect=True, user=user)
        await_guard(cluster)
        assert [attempt(cluster, forced(name))[0] for name in "xy"] == [201, 403]
        assert cluster.get("Lease", "berth-guard", "kube-system")["spec"]["holderIdentity"]
        assert cluster.node_of("waiting") is None and not berth.logged("warning")

    def test_it_creates_its_configuration_if_it_may(self, cluster, start):
        start("--shadow", "--guard", OWN, user={"token": cluster.plane.token})
        await_guard(cluster)
