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
from manifests import as_list, node, stored, thing, workload

INCIDENTS = sorted((ROOT / "examples/incidents").glob("*.yaml"))
CLUSTER, APP = ROOT / "examples/demo/cluster.yaml", ROOT / "examples/demo/app.yaml"
TOKEN = "0123456789abcdef"


@pytest.fixture(scope="module")
def demo():
    with console(BERTH, "-f", CLUSTER, "--allow-host", "berth.test:8443") as served:
        yield served


def words(answer):
    """Of a page that the console sends, as a terminal would have them."""

    def text(toned):
        return "".join(each if isinstance(each, str) else each["name"] for each in toned["text"])

    parts = []
    for block in answer["blocks"]:
        parts += [block.get("heading", ""), text(block) if "text" in block else ""]
        parts += [each.lstrip(">") for each in block.get("headings", [])]
        parts += [text(cell) for row in block.get("rows", []) for cell in row]
    return " ".join(parts).split()


def by_name(pods):
    return sorted(pods, key=lambda pod: (pod["namespace"], pod["name"]))


@pytest.mark.parametrize("path", [*INCIDENTS, CLUSTER.parent], ids=lambda path: path.stem)
def test_the_routes_say_what_the_commands_say(berth, path):
    def command(*args):
        return berth(*args, "-f", path, "-o", "json").json

    with console(BERTH, "-f", path) as served:
        # These two try changes, which must leave no trace in the answers after them.
        pending = ask(served, "pending")["schedule"]["pods"]
        ask(served, "check", APP.read_bytes())
        assert by_name(pending) == by_name(command("schedule")["pods"])
        assert ask(served, "findings")["audit"]["findings"] == command("audit")["findings"]

        [everything] = ask(served, "map", by="")["groups"]
        pods = [f"{pod['namespace']}/{pod['name']}" for pod in pending]
        for tile, row in zip(everything["nodes"], command("nodes")["nodes"], strict=True):
            assert tile.keys() - row.keys() == {"unschedulable", "notReady"}
            assert all(tile[key] == row[key] for key in tile.keys() & row.keys())
            name = row["name"]
            assert ask(served, "drain", name=name)["report"] == command("what-if", "drain", name)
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


@pytest.mark.parametrize(
    "cluster, release",
    [
        ("demo/cluster.yaml", "demo/app.yaml"),
        ("demo", "demo/app.yaml"),
        ("what-if/cluster.yaml", "what-if/web-v2.yaml"),
        ("what-if/cluster.yaml", "what-if/batch.yaml"),
        ("gpus/cluster.yaml", "gpus/train.yaml"),
        ("training/cluster.yaml", "training/llama.yaml"),
        ("training/cluster.yaml", "training/one-rack.yaml"),
    ],
)
def test_a_pasted_manifest_is_checked_as_by_the_command(berth, cluster, release):
    cluster, release = ROOT / "examples" / cluster, ROOT / "examples" / release
    command = ["check", release, "-f", cluster, "-o"]
    wanted, printed = berth(*command, "json").json, berth(*command, "wide")
    as_windows_saves_it = release.read_text().replace("\n", "\r\n").encode("utf-16")
    with console(BERTH, "-f", cluster) as served:
        before = ask(served, "pending")
        for manifest in (release.read_bytes(), as_windows_saves_it):
            reply = ask(served, "check", manifest)
            assert (reply["report"], reply["answer"]["yes"]) == (wanted, printed.code == 0)
            assert words(reply["answer"]) == printed.out.split()
        assert ask(served, "map") and ask(served, "pending") == before


def quota(**hard):
    return thing("ResourceQuota", "q", spec={"hard": hard})


def balancer(name):
    return thing("Service", name, spec={"type": "LoadBalancer", "ports": [{"port": 80}]})


def security(level):
    return thing("Namespace", "default", labels={"pod-security.kubernetes.io/enforce": level})


ONE_DEPLOYMENT = quota(**{"count/deployments.apps": "1"})
WEB, WIDE = workload("Deployment", "web"), workload("Deployment", "wide", replicas=4)


@pytest.mark.parametrize(
    "cluster, release, is_ok",
    [
        ([stored(balancer("a"))], [quota(**{"services.loadbalancers": "1"}), balancer("b")], False),
        ([ONE_DEPLOYMENT, stored(WEB)], [workload("Deployment", "other")], False),
        ([ONE_DEPLOYMENT, stored(WEB)], [WEB], True),
        ([security("restricted"), WIDE], [security("privileged"), WEB], False),
        ([security("restricted"), WEB], [security("privileged"), WEB], True),
    ],
)
def test_a_paste_counts_all_that_the_files_had(berth, tmp_path, cluster, release, is_ok):
    (path := tmp_path / "all.json").write_text(as_list(node("a"), *cluster))
    wanted = berth("check", "-", "-f", path, "-o", "json", stdin=as_list(*release)).json
    with console(BERTH, "-f", path) as served:
        assert ask(served, "check", as_list(*release))["report"] == wanted
    assert wanted["ok"] == is_ok


@pytest.mark.parametrize(
    "question, parameters",
    [
        ("outage", {}),
        (
            "outage --by kubernetes.io/hostname -o wide",
            {"by": "kubernetes.io/hostname", "wide": ""},
        ),
        ("rollout deploy/web", {"name": "deploy/web"}),
        ("upgrade --max-surge 2", {"max-surge": "2"}),
        (
            "upgrade --max-surge 0 --max-unavailable 50% --force --delete-emptydir-data",
            {"max-surge": "0", "max-unavailable": "50%", "force": "", "delete-emptydir-data": ""},
        ),
    ],
)
def test_a_what_if_has_the_words_of_its_command(berth, question, parameters):
    cluster = ROOT / "examples/what-if/cluster.yaml"
    printed = berth("what-if", *question.split(), "-f", cluster)
    with console(BERTH, "-f", cluster) as served:
        answer = ask(served, question.split()[0], **parameters)["answer"]
        assert (words(answer), answer["yes"]) == (printed.out.split(), printed.code == 0)
        assert ask(served, "status")["progress"] > 0


def test_the_resource_names_of_a_paste_do_not_outlast_it(demo):
    for paste in range(3):
        limits = {f"example.com/{paste}-{i}": "1" for i in range(4100)}
        container = {"name": "a", "image": "b", "resources": {"limits": limits}}
        pod = {"kind": "Pod", "metadata": {"name": "odd"}, "spec": {"containers": [container]}}
        (answer,) = ask(demo, "check", json.dumps(pod))["report"]["workloads"]
        assert f"Insufficient example.com/{paste}-4099" in answer["message"]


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
    reply = send(demo, "/api/check", "POST", manifest)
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
        assert send(demo, "/api/check", "POST", APP.read_bytes(), headers).status == 403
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


@pytest.mark.parametrize("flag, value", [("--token-file", ""), ("--allow-host", "https://a.test")])
def test_a_flag_that_could_not_work_is_refused(berth, flag, value):
    result = berth("console", "-f", CLUSTER, "--listen", "127.0.0.1:0", flag, value)
    assert result.code == 2 and flag in result.err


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
