"""`berth run` with extenders: beside the real kube-scheduler, and when they are slow or wrong."""

import base64
import json
import re
import ssl
import threading
from collections import Counter

import pytest
from control_plane import free_port
from kube_calls import eventually, node, pod
from running import cluster, installed, start  # noqa: F401
from stand_in_extender import StandIn
from test_kube_client import certify

# ruff: noqa: F811

SECRET = "hunter2"
VERBS = ("filter", "prioritize", "preempt", "bind")


def extender(server, name, verbs=VERBS, **fields):
    """It manages example.com/NAME, which no node offers."""
    return {
        "urlPrefix": f"{server.url}/{name}",
        **{f"{verb}Verb": verb for verb in verbs},
        "weight": 1,
        "nodeCacheCapable": True,
        "httpTimeout": "2m",
        "managedResources": [{"name": f"example.com/{name}", "ignoredByScheduler": True}],
    } | fields


def asking(name, extenders="names", script=None, cpu="100m", **spec):
    made = pod(name, cpu, **spec)
    made["metadata"]["annotations"] = {"script": json.dumps(script or {})}
    made["spec"]["containers"][0]["resources"]["limits"] = {
        f"example.com/{each}": "1" for each in extenders.split()
    }
    return made


@pytest.fixture
def configure(cluster, tmp_path):
    """Returns the flag for a configuration that either scheduler takes."""

    def configure(*extenders):
        config = {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "clientConnection": {"kubeconfig": str(cluster.plane.kubeconfig), "qps": 1000},
            "leaderElection": {"leaderElect": False},
            "extenders": extenders,
        }
        (tmp_path / "config.json").write_text(json.dumps(config))
        return f"--config={tmp_path}/config.json"

    return configure


@pytest.fixture
def server(cluster):
    with StandIn(cluster) as stand_in:
        yield stand_in


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    certify(folder, "ca", "-subj /CN=ca")
    certify(folder, "other", "-subj /CN=other")
    signed = "-CA ca.crt -CAkey ca.key -addext basicConstraints=CA:false"
    certify(folder, "client", f"{signed} -subj /CN=scheduler")
    certify(folder, "server", f"{signed} -subj /CN=s -addext subjectAltName=DNS:extender.test")
    return folder


@pytest.fixture
def secure_server(cluster, keys):
    """It wants a client certificate, and its own is not for its address."""
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=keys / "ca.crt")
    tls.load_cert_chain(keys / "server.crt", keys / "server.key")
    tls.verify_mode = ssl.CERT_REQUIRED
    with StandIn(cluster, tls) as stand_in:
        yield stand_in


def tls_config(keys, **fields):
    key = base64.b64encode((keys / "client.key").read_bytes()).decode()
    return {"certFile": str(keys / "client.crt"), "keyData": key} | fields


@pytest.fixture(scope="module", autouse=True)
def priorities(installed):
    for value in (1, 2, 3, 9):
        named = {"kind": "PriorityClass", "metadata": {"name": f"p{value}"}}
        installed.create(named | {"value": value})


# A node's cores and the priorities of its pods, which take one core each. The rules prefer a to b,
# both for room and for preemption.
ROOMY = {"a": (8, []), "b": (2, [])}
FULL = {"a": (1, [1]), "b": (1, [2])}
NO = {"a": "no share left", "b": "no share left"}

# Each is the pod's extenders, its nodes and their script.
CASES = {
    "approved": ("names", ROOMY, {}),
    "not-managed": ("", ROOMY, {}),
    "filtered": ("names", ROOMY, {"names/filter": {"failed": {"a": "no"}, "lower": True}}),
    "whole": ("whole", ROOMY, {"whole/filter": {"drop": ["a"]}}),
    "refused": ("names", ROOMY, {"names/filter": {"failed": NO}}),
    "unresolvable": (
        "whole",
        ROOMY,
        {"whole/filter": {"failed": NO, "unresolvable": {"b": 'no "GPU" <é>\n'}}},
    ),
    "silent": ("names", ROOMY, {"names/filter": {"drop": ["a"], "failed": {"b": ""}}}),
    "same-words": (
        "names",
        {"a": (1, [9]), "b": (1, [])},
        {"names/filter": {"failed": {"b": "Insufficient cpu"}}},
    ),
    "chain": (
        "optional whole names",
        ROOMY | {"c": (1, [])},
        {"names/filter": {"drop": ["a"]}, "whole/filter": {"drop": ["b"]}},
    ),
    "error": ("names", ROOMY, {"names/filter": {"error": "the books are not ready"}}),
    "status": ("whole", ROOMY, {"whole/filter": {"status": 500}}),
    "invented": ("names", ROOMY, {"names/filter": {"add": ["approved-a"]}}),
    "ignored": ("optional", ROOMY, {"optional/filter": {"error": "broken"}}),
    "scored": ("names", ROOMY, {"names/prioritize": {"scores": {"b": 10}, "lower": True}}),
    "outscored": ("names", ROOMY, {"names/prioritize": {"scores": {"b": 1}}}),
    "weighted": (
        "names whole",
        ROOMY,
        {"names/prioritize": {"scores": {"a": 10}}, "whole/prioritize": {"scores": {"b": 4}}},
    ),
    "unscored": ("names", ROOMY, {"names/prioritize": {"status": 500}}),
    "unbound": ("names", ROOMY, {"names/bind": {"error": "the node is locked"}}),
    "bind-status": ("names", ROOMY, {"names/bind": {"status": 500}}),
    "preempts": ("names", FULL, {}),
    "elsewhere": ("whole", FULL, {"whole/preempt": {"drop": ["a"]}}),
    "budgets": ("names", FULL, {"names/preempt": {"violations": {"a": 1}, "lower": True}}),
    "nowhere": ("names", FULL, {"names/preempt": {"drop": ["a", "b"]}}),
    "other-victim": ("names", {"a": (2, [1, 2])}, {"names/preempt": {"victims": {"a": ["2"]}}}),
    "no-victims": ("names", FULL, {"names/preempt": {"victims": {"a": []}}}),
    "optional-victims": ("optional", FULL, {"optional/preempt": {"victims": {"a": []}}}),
    "preempt-status": ("names", FULL, {"names/preempt": {"status": 500}}),
    "optional-status": ("optional", FULL, {"optional/preempt": {"status": 500}}),
    "needless": ("names", {"a": (2, [1])}, {"names/filter": {"failed": NO}}),
    "beyond-help": ("names", {"a": (2, [1])}, {"names/filter": {"unresolvable": NO}}),
    "beside": ("names", {"a": (2, [1]), "b": (1, [2])}, {"names/filter": {"failed": {"a": "no"}}}),
}


def create_cases(cluster, cases):
    objects = []
    for name, (extenders, nodes, script) in cases.items():
        for letter, (cores, residents) in nodes.items():
            host = node(f"{name}-{letter}", str(cores), case=name)
            host["metadata"]["annotations"] = {"example.com/devices": "GPU-0,GPU-1"}
            objects.append(host)
            gone_at_once = {"nodeName": f"{name}-{letter}", "terminationGracePeriodSeconds": 0}
            for each in residents:
                resident = f"{name}-{letter}-{each}"
                objects.append(pod(resident, "1", priorityClassName=f"p{each}", **gone_at_once))
        place = {"nodeSelector": {"case": name}, "priorityClassName": "p3"}
        objects.append(asking(name, extenders, script, "1", **place))
    cluster.create_many(objects)
    return {p["metadata"]["uid"]: p["metadata"]["name"] for p in cluster.all("Pod")}


def gist(question, names):
    """The request, less what differs between two runs of one scheduler."""

    def plain(value, key=None):
        if key == "metadata":
            return {k: value[k] for k in ("name", "labels", "annotations") if k in value}
        if isinstance(value, dict):
            # Of a pod's status, the scheduler itself writes the conditions and the nomination.
            varying = ("kind", "apiVersion", "conditions", "nominatedNodeName")
            return {k: plain(v, k) for k, v in value.items() if k not in varying}
        if isinstance(value, list):
            return sorted(map(plain, value), key=lambda each: json.dumps(each, sort_keys=True))
        return names.get(value, value)

    return question.extender, question.verb, question.headers["Content-Type"], plain(question.body)


def observe(cluster, cases, servers, run):
    """What one scheduler makes of the cases, by case."""
    names = create_cases(cluster, cases)

    def fate(item):
        if "nodeName" in item["spec"]:
            return item["spec"]["nodeName"]
        if "nominatedNodeName" not in item["status"]:
            return [(c["reason"], c["message"]) for c in item["status"].get("conditions", [])]

    def settled():
        fates = {item["metadata"]["name"]: fate(item) for item in cluster.all("Pod")}
        return all(fates.values()) and fates

    asked = []
    for each in servers:
        each.on_question = asked.append
    process = run()
    try:
        fates = eventually(settled)
    finally:
        process.terminate()
        process.wait(60)
    seen = {}
    for name in cases:
        requests = []
        for each in (gist(question, names) for question in asked if question.pod == name):
            # A pod that waits is asked about again, as often as time allows.
            if each not in requests:
                requests.append(each)
        evicted = [n for n in names.values() if n not in fates and n.rsplit("-", 2)[0] == name]
        seen[name] = {
            "fate": fates[name],
            "victims": evicted,
            # kube-scheduler asks for all scores at once.
            "order": [each[:2] for each in requests if each[1] != "prioritize"],
            "requests": sorted(requests, key=lambda each: each[:2]),
        }
    cluster.delete("Pod")
    cluster.delete("Node")
    return seen


@pytest.fixture
def compare(cluster, start):
    def compare(config, cases, *servers):
        def real():
            return cluster.plane.spawn("kube-scheduler", config, "--secure-port=0")

        expected = observe(cluster, cases, servers, real)
        found = observe(cluster, cases, servers, lambda: start(config).process)
        for part in ("fate", "victims", "order", "requests"):
            assert {n: found[n][part] for n in cases} == {n: expected[n][part] for n in cases}
        return expected

    return compare


def test_requests_nodes_messages_and_victims_are_the_real_schedulers(
    compare, configure, server, secure_server, keys
):
    tls = tls_config(keys, caFile=str(keys / "ca.crt"), serverName="extender.test")
    config = configure(
        extender(server, "optional", VERBS[:3], ignorable=True),
        extender(server, "names", urlPrefix=f"{server.url}/names/"),
        extender(
            secure_server, "whole", VERBS[:3], nodeCacheCapable=False, weight=5, tlsConfig=tls
        ),
    )
    real = compare(config, CASES, server, secure_server)
    # The cases reach what they are meant to.
    on_b = {name for name, seen in real.items() if seen["fate"] == f"{name}-b"}
    assert on_b == {
        *("filtered", "whole", "scored", "weighted"),
        *("elsewhere", "budgets", "optional-victims", "beside"),
    }
    assert real["elsewhere"]["victims"] == ["elsewhere-b-2"]
    assert real["chain"]["order"][:3] == [(e, "filter") for e in ("names", "whole", "optional")]
    assert "2 no share left" in real["refused"]["fate"][0][1]


def test_an_ignorable_binder_of_every_pod_is_treated_as_the_real_scheduler_does(
    compare, configure, secure_server, keys
):
    # With enableHTTPS and no CA, neither checks the certificate.
    fields = {"ignorable": True, "enableHTTPS": True, "tlsConfig": tls_config(keys)}
    config = configure(extender(secure_server, "all", managedResources=[], **fields))
    cases = {
        "bound": ("", ROOMY, {}),
        "stood-in-for": ("", ROOMY, {"all/bind": {"error": "broken"}}),
        "silent": ("", ROOMY, {"all/filter": {"drop": ["a", "b"]}}),
    }
    real = compare(config, cases, secure_server)
    assert real["stood-in-for"]["fate"] == "stood-in-for-a"


def test_no_node_has_a_reason(compare, configure, server):
    cases = {"silent": ("names", ROOMY, {"names/filter": {"drop": ["a", "b"]}})}
    real = compare(configure(extender(server, "names")), cases, server)
    assert not re.match(r"0/2 nodes are available: \d", real["silent"]["fate"][0][1])


def hold(server, verb):
    """Answers to that question wait for the event that this returns."""
    go_on = threading.Event()
    server.on_question = lambda q: (q.extender, q.verb) == ("names", verb) and go_on.wait(120)
    return go_on


def test_a_slow_extender_delays_only_its_own_pods_and_overbooks_nothing(
    cluster, start, configure, server
):
    go_on = hold(server, "filter")
    cluster.create(node("a"), asking("slow", cpu="600m"))
    start(
        configure(
            extender(server, "all", ["filter"], managedResources=[]),
            extender(server, "names"),
            extender(server, "other", ["filter"]),
        )
    )
    eventually(lambda: any(q.extender == "names" for q in server.asked))
    cluster.create(asking("next"), asking("brisk", "other"), pod("plain", "600m"))
    assert cluster.bound("brisk") == cluster.bound("plain") == "a"
    assert [q.pod for q in server.asked if q.extender == "names"] == ["slow"]
    go_on.set()
    assert "1 Insufficient cpu" in cluster.left_waiting("slow")
    assert cluster.bound("next") == "a"


def test_an_extender_sees_one_pod_through_before_the_next(cluster, start, configure, server):
    cluster.create(node("a"), node("b"))
    cluster.create(*(asking(f"p{i}", priorityClassName=f"p{i}") for i in (1, 9, 2, 3)))
    start(configure(extender(server, "names")))
    eventually(lambda: None not in cluster.pods_per_node())
    steps = [(f"p{i}", verb) for i in (9, 3, 2, 1) for verb in ("filter", "prioritize", "bind")]
    assert [(q.pod, q.verb) for q in server.asked] == steps


def test_a_binding_that_lands_after_its_timeout_finds_its_room_kept(
    cluster, start, configure, server
):
    go_on = hold(server, "bind")
    cluster.create(node("a"), asking("late", cpu="1"))
    berth = start(configure(extender(server, "names", ["bind"], httpTimeout="200ms")))
    assert "timed out" in cluster.left_waiting("late", "SchedulerError")
    cluster.create(pod("rival", "1"))
    assert "1 Insufficient cpu" in cluster.left_waiting("rival")
    assert berth.holders("a") == {"late": "assumed"}
    go_on.set()
    cluster.bound("late")
    assert cluster.pods_per_node() == {"a": 1, None: 1}


def test_an_extender_may_annotate_the_pod_that_berth_binds(cluster, start, configure, server):
    script = {"names/filter": {"annotate": True}}
    cluster.create(node("a"), *(asking(f"p{i}", script=script) for i in range(8)))
    start(configure(extender(server, "names", ["filter"])))
    eventually(lambda: cluster.pods_per_node() == {"a": 8})
    assert set(Counter(q.pod for q in server.asked).values()) == {1}


def test_a_refused_pod_is_asked_about_again_when_a_node_is_annotated(
    cluster, start, configure, server
):
    cluster.create(node("a"), asking("waits", script={"names/filter": {"failed": NO}}))
    start(configure(extender(server, "names", nodeCacheCapable=False)))
    cluster.left_waiting("waits")
    cluster.patch("Node", "a", {"metadata": {"annotations": {"devices": "1"}}})
    eventually(lambda: '"devices": "1"' in json.dumps(server.asked[-1].body["Nodes"]))


def test_wrong_answers_are_errors_and_secrets_stay_out_of_them(
    cluster, start, configure, server, secure_server, keys, tmp_path
):
    def filtering(**step):
        return {"script": {"names/filter": step}}

    def preempting(**step):
        return {"script": {"names/preempt": step}, "cpu": "2", "priorityClassName": "p3"}

    stranger = {"NodeNameToMetaVictims": {"b": {"Pods": [{"UID": "x"}]}}}
    wrong = {
        "garbled": (filtering(body="<html>"), "cannot read the answer"),
        "mistyped": (filtering(body={"NodeNames": 1}), "NodeNames: expected a list"),
        "status": (filtering(status=401), f"at URL {server.url}/names/filter, code 401"),
        "endless": ({}, "is longer than"),
        "wordy": (filtering(error="é" * 9000), "é ..."),
        "forging": (filtering(error="x\n\x1b[2Jforged {}"), "x\n\x1b[2Jforged {}"),
        "victim": (preempting(victims={"a": ["9"]}), 'that is no lesser pod on node "a"'),
        "stranger": (preempting(body=stranger), 'a node "b" that it was not offered'),
        "dead": ({"extenders": "dead"}, "cannot reach"),
        "untrusted": ({"extenders": "untrusted"}, "certificate"),
    }
    answer = server.answer
    server.answer = lambda q: (200, " " * (17 << 20)) if q.pod == "endless" else answer(q)
    cluster.create(node("a", "3"), node("b", "1m"))
    cluster.create(*(pod(f"a-{i}", "1", nodeName="a", priorityClassName=f"p{i}") for i in (1, 9)))
    cluster.create(*(asking(name, **fields) for name, (fields, _) in wrong.items()))
    login = f"http://berth:{SECRET}%2F@127.0.0.1"
    tls = tls_config(keys, caFile=str(keys / "other.crt"), serverName="extender.test")
    config = configure(
        extender(server, "names", urlPrefix=f"{login}:{server.server_port}/names"),
        extender(server, "dead", ["filter"], urlPrefix=f"{login}:{free_port()}"),
        extender(secure_server, "untrusted", ["filter"], tlsConfig=tls, enableHTTPS=True),
    )
    berth = start(config, "-v=4", f"--decision-log={tmp_path}/decisions")
    for name, (_, words) in wrong.items():
        assert words in eventually(lambda name=name: cluster.condition(name))["message"]
    assert cluster.pods_per_node() == {"a": 2, None: len(wrong)}
    assert not any(cluster.condition(f"a-{i}", "DisruptionTarget") for i in (1, 9))
    assert secure_server.asked == []
    basic = base64.b64encode(f"berth:{SECRET}/".encode()).decode()
    assert server.asked[0].headers["Authorization"] == f"Basic {basic}"
    log = berth.log.read_text()
    told = log + (tmp_path / "decisions").read_text() + json.dumps(cluster.all("Pod"))
    assert SECRET not in told and tls["keyData"] not in told and "\x1b" not in log


def test_a_shadow_asks_nobody_and_needs_no_keys(berth, cluster, start, configure, server):
    config = configure(extender(server, "names", tlsConfig={"caFile": "/no/such/ca.crt"}))
    refused = berth("run", config, "--secure-port=0")
    assert refused.code == 2 and "cannot read /no/such/ca.crt" in refused.err
    cluster.create(node("a"), asking("seen"))
    shadow = start(config, "--shadow")
    binding = {"metadata": {"name": "seen"}, "target": {"name": "a"}}
    cluster.call("POST", cluster.path("Pod", "seen/binding"), binding)
    eventually(lambda: shadow.holders("a"))
    assert server.asked == []


def managing(*names):
    return {"managedResources": [{"name": name} for name in names]}


@pytest.mark.parametrize(
    ("extenders", "named"),
    [
        ([{"filterVerb": "f", "weight": -1}, {"bindVerb": "b"}], None),
        ([{"urlPrefix": ""} | managing("example.com/Gpu_0.x")], None),
        ([{"httpTimeout": "1m0.5s", "tlsConfig": {"insecure": True}}], None),
        ([{"prioritizeVerb": "p"}], "extenders[0]: an extender with a prioritizeVerb"),
        ([{"bindVerb": "b"}, {"bindVerb": "b"}], "extenders[1].bindVerb"),
        ([managing("a.b/c"), managing("a.b/c")], "extenders[1].managedResources[0].name"),
        *(
            ([managing(name)], "not an extended resource")
            for name in ("gpu", "kubernetes.io/x", "requests.a/b", "A.b/c", "a/b/c", "a..b/c", "a/")
        ),
        ([{"httpTimeout": 30_000_000_000}], "httpTimeout: 30000000000 is not a time like 30s"),
        ([{"httpTimeout": "30"}], "httpTimeout"),
        ([{"enableHttps": True}], "enableHttps: unknown field"),
        ([{"tlsConfig": {"insecure": True, "caData": "eA=="}}], "tlsConfig.insecure"),
        ([{"tlsConfig": {"keyData": f"{SECRET}!"}}], "keyData: not base64"),
    ],
)
def test_a_configuration_is_refused_if_the_real_scheduler_refuses_it(
    berth, cluster, configure, server, tmp_path, extenders, named
):
    config = configure(*({"urlPrefix": server.url} | each for each in extenders))
    flags = (config, "--secure-port=0", f"--write-config-to={tmp_path}/written")
    assert (cluster.plane.spawn("kube-scheduler", *flags).wait(60) != 0) == bool(named)
    result = berth("schedule", "-f", "examples/extenders/cluster.yaml", config)
    assert (result.code == 2) == bool(named)
    assert (named or "") in result.err and SECRET not in result.err
