"""The console of a live cluster, against a real API server."""

import json
import signal

import pytest
from browser import chromium, console
from conftest import BERTH, ROOT
from console_calls import Page, ask, send
from control_plane import ControlPlane, free_port
from kube_calls import Api, eventually, node, pod


@pytest.fixture(scope="module")
def plane(kubernetes_programs):
    with ControlPlane() as started:
        yield started


@pytest.fixture
def api(plane):
    api = Api(plane)
    yield api
    api.delete("Pod")
    api.delete("Node")


def until_live(served):
    eventually(lambda: ask(served, "status")["state"] == "live")


def test_the_page_follows_the_cluster_and_says_when_it_cannot(plane, api):
    with chromium() as driver, (page := Page(driver)).showing("--kubeconfig", plane.kubeconfig):
        page.says("#map", "This cluster has no nodes")
        page.says("#source", "Live", f"127.0.0.1:{plane.port}")
        api.create(node("one"), pod("held", "600m", nodeName="one"), pod("late", "500m"))
        page.says(".tile", "60%")
        page.says("#pending", "default/late", "Insufficient cpu")

        plane.apiserver.kill()
        plane.apiserver.wait()
        page.says("#source", "Disconnected")
        page.says("#alert", "how it was last seen")
        page.says(".tile", "60%")

        plane.start_apiserver()
        api.delete("Pod", "held")
        page.says("#pending", "would get one")
        page.until(lambda: not page.one("#alert").is_displayed())


def test_the_answers_are_those_of_the_live_commands(berth, plane, api):
    api.create(node("one", "2"), node("two"), pod("held", nodeName="one"), pod("late", "3"))
    flags = ["--kubeconfig", plane.kubeconfig, "--live", "-f", ROOT / "examples/demo/app.yaml"]
    with console(BERTH, *flags) as served:
        until_live(served)
        for route, name, key, command in (
            ("node", "one", "books", ["nodes"]),
            ("drain", "one", "drain", ["what-if", "drain"]),
            ("pod", "late", "explanation", ["explain"]),
        ):
            wanted = berth(*command, name, *flags, "-o", "json").json
            assert ask(served, route, name=name)[key] == wanted
        placed = berth("schedule", *flags, "-o", "json").json["pods"]
        assert ask(served, "pending")["total"] == len(placed) > 1
        served.process.send_signal(signal.SIGTERM)
        assert served.process.wait() == 0
    assert [each["metadata"]["name"] for each in api.all("Pod")] == ["held", "late"]


def test_what_the_server_withholds_is_said(berth, api, tmp_path):
    volume = {"name": "data", "persistentVolumeClaim": {"claimName": "unseen"}}
    api.create(node("one"), pod("stateful", volumes=[volume]))
    rights = {"apiGroups": [""], "resources": ["nodes", "pods"], "verbs": ["list", "watch"]}
    kubeconfig = api.kubeconfig(tmp_path / "config", {"token": api.grant("viewer", rights)})
    with console(BERTH, "--kubeconfig", kubeconfig) as served:
        until_live(served)
        warnings = "\n".join(ask(served, "map")["warnings"])
        assert "no PersistentVolumeClaim was read" in warnings
        wanted = berth("schedule", "--kubeconfig", kubeconfig, "-o", "json").json
        assert ask(served, "pending")["schedule"] == wanted


def test_a_server_that_is_away_is_not_an_empty_cluster(api, tmp_path):
    server = f"https://127.0.0.1:{free_port()}"
    kubeconfig = api.kubeconfig(tmp_path / "config", {"token": "none"}, server=server)
    with console(BERTH, "--kubeconfig", kubeconfig) as served:
        assert "cannot reach" in eventually(lambda: ask(served, "status")["trouble"])
        reply = send(served, "/api/map")
        assert reply.status == 503 and "still being read" in json.loads(reply.text)["error"]


def test_a_pipe_cannot_be_laid_over_a_cluster(berth, plane):
    result = berth("console", "--kubeconfig", plane.kubeconfig, "--live", "-f", "-")
    assert result.code == 2 and "Save it to a file" in result.err
