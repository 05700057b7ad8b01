"""The console's JSON routes: who may use them, and that they say what the commands say."""

import json
import re
import signal
import ssl
import subprocess

import pytest
from browser import console
from conftest import BERTH, ROOT
from console_calls import ask, send

INCIDENTS = sorted((ROOT / "examples/incidents").glob("*.yaml"))
CLUSTER, APP = ROOT / "examples/demo/cluster.yaml", ROOT / "examples/demo/app.yaml"
TOKEN = "0123456789abcdef"


@pytest.fixture(scope="module")
def demo():
    with console(BERTH, "-f", CLUSTER, "--allow-host", "berth.test") as served:
        yield served


def by_name(pods):
    return sorted(pods, key=lambda pod: (pod["namespace"], pod["name"]))


@pytest.mark.parametrize("path", [*INCIDENTS, CLUSTER.parent], ids=lambda path: path.stem)
def test_the_routes_say_what_the_commands_say(berth, path):
    def command(*args):
        return berth(*args, "-f", path, "-o", "json").json

    with console(BERTH, "-f", path) as served:
        # These two try changes, which must leave no trace in the answers after them.
        pending = ask(served, "pending")["schedule"]["pods"]
        ask(served, "fit", APP.read_bytes())
        assert by_name(pending) == by_name(command("schedule")["pods"])
        assert ask(served, "findings")["audit"] == command("audit")

        [everything] = ask(served, "map", by="")["groups"]
        pods = [f"{pod['namespace']}/{pod['name']}" for pod in pending]
        for tile, row in zip(everything["nodes"], command("nodes")["nodes"], strict=True):
            assert tile.keys() - row.keys() == {"unschedulable", "notReady"}
            assert all(tile[key] == row[key] for key in tile.keys() & row.keys())
            name = row["name"]
            assert ask(served, "drain", name=name)["drain"] == command("what-if", "drain", name)
            books = ask(served, "node", name=name)["books"]
            assert books == command("nodes", name)
            pods += [resident["pod"] for resident in books["nodes"][0]["residents"][:1]]
        for pod in pods:
            assert ask(served, "pod", name=pod)["explanation"] == command("explain", pod)


def test_of_a_workload_the_pod_that_fits_no_node_is_explained(berth, tmp_path):
    container = {"name": "a", "image": "b", "resources": {"requests": {"cpu": "2"}}}
    spec = {"template": {"spec": {"containers": [container]}}}
    objects = [{"kind": "DaemonSet", "metadata": {"name": "agent"}, "spec": spec}]
    for name, cpu in (("large", "4"), ("small", "1")):
        status = {"allocatable": {"cpu": cpu, "pods": "9"}}
        objects.append({"kind": "Node", "metadata": {"name": name}, "status": status})
    (path := tmp_path / "all.json").write_text(json.dumps({"kind": "List", "items": objects}))
    with console(BERTH, "-f", path) as served:
        explained = ask(served, "pod", name="ds/agent")["explanation"]
    assert explained == berth("explain", "ds/agent", "-f", path, "-o", "json").json
    assert explained["status"] == "unschedulable"


def test_a_pasted_manifest_is_placed_as_another_file_would_be(berth, demo):
    wanted = berth("schedule", "-f", CLUSTER, "-f", APP, "-o", "json").json["pods"]
    as_windows_saves_it = APP.read_text().replace("\n", "\r\n").encode("utf-16")
    for manifest in (APP.read_bytes(), as_windows_saves_it):
        assert by_name(ask(demo, "fit", manifest)["schedule"]["pods"]) == by_name(wanted)
    assert wanted and ask(demo, "pending")["total"] == 0


def test_the_resource_names_of_a_paste_do_not_outlast_it(demo):
    for paste in range(3):
        limits = {f"example.com/{paste}-{i}": "1" for i in range(4100)}
        container = {"name": "a", "image": "b", "resources": {"limits": limits}}
        pod = {"kind": "Pod", "metadata": {"name": "odd"}, "spec": {"containers": [container]}}
        (answer,) = ask(demo, "fit", json.dumps(pod))["schedule"]["pods"]
        assert f"Insufficient example.com/{paste}-4099" in answer["message"]


def test_the_clusters_own_pending_pods_are_not_the_manifests():
    pod = "kind: Pod\nmetadata: {name: small}\nspec: {containers: [{name: a, image: b}]}"
    with console(BERTH, "-f", CLUSTER.parent) as served:
        reply = ask(served, "fit", pod)
        assert [each["name"] for each in reply["schedule"]["pods"]] == ["small"]
        assert reply["otherPending"] == ask(served, "pending")["total"] > 0


@pytest.mark.parametrize(
    "manifest, complaint",
    [
        ("kind: Pod\nmetadata: {name: a\n", "manifest: line 3"),
        ("# nothing\n", "holds no Kubernetes objects"),
        (APP.read_text().replace("cpu: ", "cpu: x", 1), "cpu"),
        (re.sub(r"replicas: \d+", "replicas: 900000", APP.read_text()), "at most 50000"),
    ],
)
def test_a_bad_manifest_is_refused_with_its_cause(demo, manifest, complaint):
    reply = send(demo, "/api/fit", "POST", manifest)
    assert reply.status == 400 and complaint in json.loads(reply.text)["error"]


@pytest.mark.parametrize(
    "method, target, status",
    [
        ("GET", "/api/node?name=aldre", 400),
        ("GET", "/api/node", 400),
        ("GET", "/api/pod?name=%ff%00", 400),
        ("GET", "/api/nothing", 404),
        ("GET", "/../CMakeLists.txt", 404),
        ("DELETE", "/api/node?name=alder", 405),
        ("POST", "/api/map", 405),
        ("PUT", "/", 405),
    ],
)
def test_a_wrong_request_is_told_why(demo, method, target, status):
    reply = send(demo, target, method)
    assert reply.status == status and json.loads(reply.text)["error"]


@pytest.mark.parametrize(
    "host, status",
    [
        ("localhost:9000", 200),
        ("[::1]:9000", 200),
        ("Berth.test", 200),
        ("other.test", 403),
        ("localhost.other.test", 403),
        ("127.0.0.1.other.test", 403),
        ("", 403),
    ],
)
def test_a_foreign_host_header_is_refused(demo, host, status):
    for target in ("/", "/api/map"):
        assert send(demo, target, headers={"Host": host}).status == status


def test_another_sites_page_is_refused(demo):
    for headers in ({"Origin": "http://other.test"}, {"Sec-Fetch-Site": "cross-site"}):
        assert send(demo, "/api/fit", "POST", APP.read_bytes(), headers).status == 403
    assert send(demo, "/api/map", headers={"Origin": demo.url}).status == 200
    assert "default-src 'self'" in send(demo, "/").getheader("Content-Security-Policy")


@pytest.mark.parametrize(
    "token, complaint", [(None, "needs a token"), ("short", "16 or more"), ("\n", "no token")]
)
def test_it_will_not_leave_loopback_without_a_good_token(berth, tmp_path, token, complaint):
    (tmp_path / "token").write_text(token or "")
    flags = ["--token-file", tmp_path / "token"] if token else []
    result = berth("console", "-f", CLUSTER, "--listen", "0.0.0.0:0", *flags)
    assert result.code == 2 and complaint in result.err


def test_the_token_is_demanded_over_tls_and_never_logged(tmp_path):
    token, certificate, key = (tmp_path / name for name in ("token", "tls.crt", "tls.key"))
    token.write_text(TOKEN + "\r\n")
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(["openssl", *request.split(), "-out", certificate, "-keyout", key], check=True)
    tls = ssl.create_default_context(cafile=certificate)
    flags = ["--token-file", token, "--tls-cert-file", certificate, "--tls-private-key-file", key]
    with console(BERTH, "-f", CLUSTER, *flags) as served:
        for given, status in (("", 401), (TOKEN[:-1], 401), (TOKEN + "0", 401), (TOKEN, 200)):
            headers = {"Authorization": f"Bearer {given}"}
            for route in ("/api/status", "/api/map"):
                assert send(served, route, headers=headers, tls=tls).status == status
        served.process.send_signal(signal.SIGTERM)
        assert served.process.wait() == 0 and TOKEN not in served.process.stderr.read()
