"""The console of a live cluster, against a real API server."""

import json
import signal

import pytest
from browser import console
from conftest import BERTH, ROOT
from console_calls import ask, driver, page, send  # noqa: F401
from control_plane import ControlPlane, free_port
from kube_calls import Api, eventually, node, pod
from manifests import as_list, thing

# ruff: noqa: F811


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


def test_the_page_follows_the_cluster_and_says_when_it_cannot(page, plane, api):
    with page.showing("--kubeconfig", plane.kubeconfig):
        page.says("#map", "This cluster has no nodes")
        page.says("#source", "Live", f"127.0.0.1:{plane.port}")
        api.create(node("one"), pod("held", "600m", nodeName="one"), pod("late", "500m"))
        page.says(".tile", "60%")
        page.says("#pending", "default/late", "Insufficient cpu")

        plane.apiserver.kill()
        plane.apiserver.wait()
        page.says("#source", "Disconnected")
        page.says("#alert", "how it was last seen, at 20")
        page.says(".tile", "60%")

        plane.start_apiserver()
        api.delete("Pod", "held")
        page.says("#pending", "would get one")
        page.until(lambda: not page.one("#alert").is_displayed())


def test_a_server_that_hangs_is_not_live(page, plane, api):
    with page.showing("--kubeconfig", plane.kubeconfig):
        page.says("#source", "Live")
        plane.apiserver.send_signal(signal.SIGSTOP)
        try:
            page.says("#alert", "how it was last seen, at 20")
        finally:
            plane.apiserver.send_signal(signal.SIGCONT)
        page.says("#source", "Live")


def test_a_selection_pauses_the_page_and_the_resource_stays(page, plane, api):
    api.create(node("one"), pod("first", "500m", nodeName="one"))
    with page.showing("--kubeconfig", plane.kubeconfig):
        page.says(".tile", "50%")
        page.script("getSelection().selectAllChildren(document.querySelector('h1'))")
        hungry = pod("hungry", "100m", nodeName="one")
        hungry["spec"]["containers"][0]["resources"]["requests"]["memory"] = "60Gi"
        api.create(hungry)
        page.says("#source", "Paused")
        page.says(".tile", "50%")
        page.script("getSelection().removeAllRanges()")
        page.says(".tile", "60%", "600m of 1")
        page.says("#source", "Live")


def test_a_refresh_keeps_the_scroll(page, plane, api):
    api.create(node("one"), *(pod(f"p{each}", "10m", nodeName="one") for each in range(30)))
    with page.narrow(), page.showing("--kubeconfig", plane.kubeconfig, at="node/one"):
        page.says("main", "It holds 30 pods")
        page.script("scrollTo(0, 1500)")
        api.create(pod("late", "10m", nodeName="one"))
        page.says("main", "It holds 31 pods")
        assert page.script("return scrollY") == 1500


def test_usage_comes_from_the_metrics_api(page, plane, api):
    """A custom resource stands in for the metrics server, under the same paths."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": "metrics.k8s.io",
        "scope": "Cluster",
        "names": {"plural": "nodes", "kind": "NodeMetrics"},
        "versions": [{"name": "v1beta1", "served": True, "storage": True, "schema": schema}],
    }
    name, approval = "nodes.metrics.k8s.io", {"api-approved.kubernetes.io": "unapproved"}
    metadata = {"name": name, "annotations": approval}
    api.create(
        node("one"), {"kind": "CustomResourceDefinition", "metadata": metadata, "spec": spec}
    )
    usage = {"apiVersion": "metrics.k8s.io/v1beta1", "kind": "NodeMetrics"}
    usage |= {"metadata": {"name": "one"}, "usage": {"cpu": "937500000n"}}
    eventually(lambda: plane.request("POST", "/apis/metrics.k8s.io/v1beta1/nodes", usage)[0] == 201)
    with page.showing("--kubeconfig", plane.kubeconfig, at="?measure=used&resource=cpu"):
        page.says(".tile", "93%", "938m of 1")
    api.delete("CustomResourceDefinition", name)


def test_the_answers_are_those_of_the_live_commands(berth, plane, api):
    api.create(node("one", "2"), node("two"), pod("held", nodeName="one"), pod("late", "3"))
    flags = ["--kubeconfig", plane.kubeconfig, "--live", "-f", ROOT / "examples/demo/app.yaml"]
    with console(BERTH, *flags) as served:
        until_live(served)
        for route, name, key, command in (
            ("node", "one", "books", ["nodes"]),
            ("drain", "one", "report", ["what-if", "drain"]),
            ("pod", "late", "explanation", ["explain"]),
        ):
            wanted = berth(*command, name, *flags, "-o", "json").json
            assert ask(served, route, name=name)[key] == wanted
        placed = berth("schedule", *flags, "-o", "json").json["pods"]
        assert ask(served, "pending")["total"] == len(placed) > 1
        served.process.send_signal(signal.SIGTERM)
        assert served.process.wait() == 0
    assert [each["metadata"]["name"] for each in api.all("Pod")] == ["held", "late"]


def test_a_paste_counts_the_objects_that_the_cluster_has(berth, plane, api):
    spec = {"type": "LoadBalancer", "ports": [{"port": 80}]}
    api.create(node("one"), thing("Service", "first", spec=spec))
    quota = thing("ResourceQuota", "q", spec={"hard": {"services.loadbalancers": "1"}})
    with console(BERTH, "--kubeconfig", plane.kubeconfig) as served:
        until_live(served)
        for name, is_ok in (("first", True), ("second", False)):
            release = as_list(quota, thing("Service", name, spec=spec))
            flags = ["--kubeconfig", plane.kubeconfig, "-o", "json"]
            wanted = berth("check", "-", *flags, stdin=release).json
            assert (ask(served, "check", release)["report"], wanted["ok"]) == (wanted, is_ok)
    api.delete("Service", "first")


def test_what_the_server_withholds_is_said(page, berth, api, tmp_path):
    volume = {"name": "data", "persistentVolumeClaim": {"claimName": "unseen"}}
    api.create(node("one"), pod("stateful", volumes=[volume]))
    rights = {"apiGroups": [""], "resources": ["nodes", "pods"], "verbs": ["list", "watch"]}
    kubeconfig = api.kubeconfig(tmp_path / "config", {"token": api.grant("viewer", rights)})
    with page.showing("--kubeconfig", kubeconfig) as served:
        page.says("main", "no PersistentVolumeClaim was read")
        for address in ("node/one?preview=drain", "what-if/upgrade?ask"):
            page.go(f"#/{address}")
            page.says("#drain, #answer", "Not checked", "no PodDisruptionBudget was read")
            assert page.tone("#verdict") != "good"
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
