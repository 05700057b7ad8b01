"""`--live` and `berth snapshot`, against a real API server."""

import base64
import json
import socket
import subprocess
import sys

import pytest
from control_plane import ControlPlane
from flaky_proxy import FlakyProxy
from kube_calls import Api, eventually, node, pod
from relay import Relay
from running import Scheduler

SECRET = "hunter2"
# More than a page.
PODS = 520


def certify(folder, name, arguments):
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    command = f"{new} {arguments} -keyout {name}.key -out {name}.crt"
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder / f"{name}.crt", folder / f"{name}.key"


def issue(keys, name, group):
    return certify(keys, name, f"-CA ca.crt -CAkey ca.key -subj /CN={name}/O={group}")


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    certify(folder, "ca", "-subj /CN=ca")
    issue(folder, "user", "system:masters")
    return folder


@pytest.fixture(scope="module")
def api(kubernetes_programs, keys):
    with ControlPlane([f"--client-ca-file={keys}/ca.crt"]) as plane:
        api = Api(plane)
        private = pod("private", "3")
        private["metadata"]["annotations"] = {
            "kubectl.kubernetes.io/last-applied-configuration": SECRET,
            "example.com/password": SECRET,
        }
        private["spec"]["containers"][0] |= {
            "env": [{"name": "PASSWORD", "value": SECRET}],
            "command": [SECRET],
            "args": [SECRET],
            "livenessProbe": {"exec": {"command": [SECRET]}},
        }
        api.create(node("big", "8"), node("small"), private)
        api.create_many([pod(f"p{i}", "1m", nodeName="small") for i in range(PODS)])
        yield api


def assert_reads(result):
    assert result.code == 0, result.err
    assert {n["name"]: n["pods"] for n in result.json["nodes"]} == {"big": 0, "small": PODS}


@pytest.fixture
def nodes_as(api, berth, tmp_path):
    def run(user, **cluster):
        config = api.kubeconfig(tmp_path / "config", user, **cluster)
        return berth("nodes", "-o", "json", "--kubeconfig", config)

    return run


def test_without_files_the_cluster_is_read(api, berth):
    result = berth("nodes", "-o", "json", env={"KUBECONFIG": str(api.plane.kubeconfig)})
    assert_reads(result)
    assert result.err == ""


def test_files_are_laid_over_the_cluster(api, berth):
    manifest = json.dumps(pod("new", "6") | {"apiVersion": "v1"})
    live = ("--live", "--kubeconfig", api.plane.kubeconfig)
    result = berth("schedule", *live, "-f", "-", "-o", "json", stdin=manifest)
    assert {p["name"]: p["node"] for p in result.json["pods"]} == {"private": "big", "new": None}
    assert "nodeName" not in api.get("Pod", "private")["spec"]


@pytest.mark.parametrize("form", ["json", "yaml"])
def test_a_snapshot_gives_the_same_answers_and_no_secret(api, berth, form):
    live = ("--kubeconfig", api.plane.kubeconfig)
    snapshot = berth("snapshot", "-o", form, *live)
    assert snapshot.code == 0 and SECRET not in snapshot.out
    for question in ("nodes", "schedule"):
        saved = berth(question, "-o", "json", "-f", "-", stdin=snapshot.out)
        assert saved.json == berth(question, "-o", "json", *live).json


def test_a_snapshot_of_the_first_release_opens_whole(berth):
    result = berth("schedule", "-o", "json", "-f", "tests/e2e/snapshot_1.json")
    messages = {each["name"]: each["message"] for each in result.json["pods"]}
    assert "1 Insufficient cpu" in messages["large"]
    # The snapshot holds no claim. Its record of what was not read shows that the cluster had none.
    assert 'persistentvolumeclaim "missing" not found' in messages["stored"]
    assert "no ResourceQuota was read" in result.err


def test_every_kind_in_a_snapshot_of_the_first_release_counts(berth):
    """The answers are those that the release itself gave."""

    def ask(question):
        result = berth(question, "-o", "json", "-f", "tests/e2e/snapshot_1_every_kind.json.gz")
        assert result.err == ""
        return result.json

    assert {each["name"]: (each["pods"], each["requested"]) for each in ask("nodes")["nodes"]} == {
        "node-16": (0, {}),
        "spare": (0, {}),
        "wild": (
            1,
            {"cpu": 5, "memory": 5242880, "ephemeral-storage": 1048576, "example.com/slot": 1},
        ),
    }
    assert {each["name"]: each["node"] or each["status"] for each in ask("schedule")["pods"]} == {
        "deployment-3-1": "refused",
        "replicaset-4-1": "refused",
        "replicationcontroller-6-1": "refused",
        "job-7-1": "refused",
        "db": "unschedulable",
        "pod-0": "wild",
        "pod-2": "unschedulable",
        "statefulset-9-1": "unschedulable",
    }
    findings = [each["kind"] for each in ask("audit")["findings"]]
    # That release did not have the kind PodRejected.
    assert sorted(findings) == ["KubeletDisagrees", "PodRejected", "QuotaDrift"]
    assert [each["hard"] for each in ask("quotas")["quotas"]] == [{"cpu": 1, "memory": 1 << 20}]


def test_a_snapshot_of_a_newer_release_is_refused(berth):
    newer = {"kind": "List", "berthSnapshot": {"version": 2}, "items": [node("n")]}
    result = berth("nodes", "-f", "-", stdin=json.dumps(newer))
    assert result.code == 2 and "newer berth" in result.err


def test_files_are_merged_and_the_first_to_use_a_name_wins(api, berth, tmp_path):
    (tmp_path / "token").write_text(api.plane.token + "\r\n")
    first = tmp_path / "first"
    first.write_text(
        "current-context: shop\r\n"
        "contexts:\r\n"
        "- {name: shop, context: {cluster: test, user: admin, namespace: shop}}\r\n"
        "users:\r\n"
        "- {name: admin, user: {tokenFile: token}}\r\n",
        encoding="utf-8-sig",
    )
    second = api.kubeconfig(tmp_path / "second", {"token": "wrong"})
    env = {"KUBECONFIG": f"{first}:{tmp_path}/absent:{second}"}
    assert "shop" in berth("explain", "private", env=env).err
    assert berth("explain", "private", "--context", "test", env=env).code == 0
    unknown = berth("nodes", "--context", "nope", env=env)
    assert unknown.code == 2 and "shop, test" in unknown.err


def test_a_client_certificate_as_files_or_as_data(nodes_as, keys):
    files = {"client-certificate": keys / "user.crt", "client-key": keys / "user.key"}
    assert_reads(nodes_as({key: str(path) for key, path in files.items()}))
    data = {f"{key}-data": base64.b64encode(p.read_bytes()).decode() for key, p in files.items()}
    assert_reads(nodes_as(data))


def test_a_running_scheduler_takes_up_a_renewed_certificate(api, keys, tmp_path):
    # The first may only read, so the pod is bound by the second or not at all.
    readers = {"kind": "Group", "name": "readers"}
    api.grant("reader", {"apiGroups": ["*"], "resources": ["*"], "verbs": ["list", "watch"]})
    api.patch("ClusterRoleBinding", "reader", {"subjects": [readers]})
    certificate, key = issue(keys, "rotating", "readers")
    user = {"client-certificate": str(certificate), "client-key": str(key)}
    config = api.kubeconfig(tmp_path / "config", user)
    api.create(node("own", "16", own="yes"))
    api.create(pod("late", nodeSelector={"own": "yes"}))
    scheduler = Scheduler(tmp_path, [f"--kubeconfig={config}", "--leader-elect=false"])
    try:
        eventually(lambda: "cannot create resource" in scheduler.log.read_text())
        issue(keys, "rotating", "system:masters")
        assert eventually(lambda: api.get("Pod", "late")["spec"].get("nodeName"), 30) == "own"
    finally:
        scheduler.stop()
        api.delete("Pod", "late")
        api.delete("Node", "own")


def test_the_server_must_prove_who_it_is(api, nodes_as, keys):
    user = {"token": api.plane.token}
    assert nodes_as(user, certificate_authority=str(keys / "ca.crt")).code == 3
    assert nodes_as(user, tls_server_name="other.invalid").code == 3
    assert_reads(nodes_as(user, tls_server_name="kubernetes.default"))
    assert_reads(nodes_as(user, certificate_authority="", insecure_skip_tls_verify=True))


def test_an_exec_plugin_is_asked_again_when_its_token_is_refused(api, nodes_as, tmp_path):
    program = """
import json, os, pathlib, sys
assert json.loads(os.environ["KUBERNETES_EXEC_INFO"])["spec"]["cluster"]["server"]
asked = pathlib.Path(sys.argv[1])
print(json.dumps({"status": {"token": os.environ["TOKEN"] if asked.exists() else "stale"}}))
asked.touch()
"""
    plugin = {
        "apiVersion": "client.authentication.k8s.io/v1",
        "command": sys.executable,
        "args": ["-c", program, str(tmp_path / "asked")],
        "env": [{"name": "TOKEN", "value": api.plane.token}],
        "provideClusterInfo": True,
    }
    assert_reads(nodes_as({"exec": plugin}))
    missing = nodes_as({"exec": plugin | {"command": "./absent", "installHint": "Install it."}})
    assert missing.code == 3 and "Install it." in missing.err
    assert_reads(nodes_as({"token": api.plane.token, "exec": plugin | {"command": "./absent"}}))
    garbled = nodes_as({"exec": plugin | {"args": ["-c", f"print('{SECRET}')"]}})
    assert garbled.code == 3 and SECRET not in garbled.err


@pytest.fixture
def tunnel(api):
    """An HTTP proxy that leads to the API server, whatever it is asked for."""

    def connect(client):
        proxy.asked.append(client.recv(4096).split()[1].decode())
        client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")

    with Relay(api.plane, connect) as proxy:
        proxy.asked = []
        yield proxy


def test_the_kubeconfigs_proxy_wins_over_the_environment(api, nodes_as, tunnel, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "*")
    assert_reads(nodes_as({"token": api.plane.token}, proxy_url=f"http://{tunnel.address}"))
    assert set(tunnel.asked) == {f"127.0.0.1:{api.plane.port}"}


def test_the_environments_proxy_is_not_for_loopback(api, nodes_as, tunnel, monkeypatch):
    for name in ("NO_PROXY", "no_proxy", "https_proxy"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HTTPS_PROXY", f"http://{tunnel.address}")
    assert_reads(nodes_as({"token": api.plane.token}))
    assert tunnel.asked == []
    assert_reads(nodes_as({"token": api.plane.token}, server="https://kubernetes:6443"))
    assert set(tunnel.asked) == {"kubernetes:6443"}


def test_a_socks_proxy_is_left_to_resolve_the_name(api, nodes_as):
    asked = []

    def socks(client):
        client.recv(4096)
        client.sendall(b"\x05\x00")
        asked.append(client.recv(4096))
        client.sendall(b"\x05\x00\x00\x01" + bytes(6))

    with Relay(api.plane, socks) as proxy:
        server = {"server": f"https://localhost:{api.plane.port}", "insecure_skip_tls_verify": True}
        result = nodes_as(
            {"token": api.plane.token}, proxy_url=f"socks5://{proxy.address}", **server
        )
    assert_reads(result)
    assert asked and all(b"localhost" in request for request in asked)


def test_a_forbidden_kind_is_a_warning_unless_it_is_nodes_or_pods(api, nodes_as):
    rule = {"apiGroups": [""], "resources": ["nodes", "pods"], "verbs": ["list"]}
    token = api.grant("narrow", rule)
    eventually(lambda: nodes_as({"token": token}).code == 0)
    result = nodes_as({"token": token})
    assert_reads(result)
    assert "no ResourceQuota was read" in result.err
    nobody = nodes_as({"token": api.plane.token, "as": "nobody"})
    assert nobody.code == 3 and 'User "nobody" cannot list' in nobody.err


def test_usage_is_read_where_metrics_are_served(api, nodes_as):
    def serve_metrics(call):
        if call.path.startswith("/apis/metrics.k8s.io/v1beta1/nodes"):
            usage = {"metadata": {"name": "big"}, "usage": {"cpu": "1500000000n"}}
            call.answer = json.dumps({"metadata": {}, "items": [usage]}).encode()
            return 200

    with FlakyProxy(api.plane) as proxy:
        proxy.intercept = serve_metrics
        result = nodes_as({}, server=proxy.url)
    usage = {n["name"]: n["usage"] for n in result.json["nodes"]}
    assert usage == {"big": {"cpu": 1500}, "small": None}


def test_what_goes_wrong_is_named_without_the_token(berth, nodes_as):
    refused = nodes_as({"token": SECRET})
    assert refused.code == 3 and "Unauthorized" in refused.err and SECRET not in refused.err
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        server = f"https://127.0.0.1:{silent.getsockname()[1]}"
        down = nodes_as({"token": SECRET}, server=server)
    assert down.code == 3 and f"cannot reach {server}" in down.err
    lacking = nodes_as({"client-key": "absent.key"})
    assert lacking.code == 2 and 'user "admin"' in lacking.err and "absent.key" in lacking.err
    none = berth("nodes")
    assert none.code == 2 and "no kubeconfig" in none.err
