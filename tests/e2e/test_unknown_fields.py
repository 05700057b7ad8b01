"""Fields and values that berth does not know, as a later release of Kubernetes may send them."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from manifests import as_list, ask, node, pod, running, stored, thing, workload
from release_manifests import NEEDS, STORAGE, container, gaps


def newer(name, **spec):
    return stored(running(pod(name, **spec), "n"))


def test_each_unknown_field_is_named_once():
    host = stored(node("n", placementPolicy="x"))
    host["status"]["sharedCapacity"] = {"cpu": "1"}
    driver = stored(thing("CSIDriver", "d", STORAGE, spec={"exclusive": True}))
    pods = [newer(name, gravity={"to": "moon"}) for name in ("a", "b")]
    for each in pods:
        main = each["spec"]["containers"][0]
        main["resources"]["bursts"] = {"cpu": "1"}
        main["env"] = [{"name": "A", "fromTheFuture": True}]
    answer = ask("nodes", host, driver, *pods)
    assert answer["nodes"][0]["requested"]["cpu"] == 2000
    fields = [re.search(r"others: (\S+)", each)[1] for each in gaps(answer, "unknown-field")]
    assert sorted(fields) == [
        "spec.containers[0].resources.bursts",
        "spec.exclusive",
        "spec.gravity",
        "spec.placementPolicy",
        "status.sharedCapacity",
    ]


def test_unknown_values_end_nothing_and_let_nothing_through():
    odd = {"tolerations": [{"key": "k", "operator": "Between"}]}
    host = stored(node("n"))
    repellent = stored(node("m", taints=[{"key": "k", "effect": "Repel"}]))
    volume = stored(thing("PersistentVolume", "v", spec={"accessModes": ["WriteOnly"]}))
    waiting = stored(pod("waiting", **odd), phase="Pending")
    objects = [host, repellent, volume, newer("old", cpu="4", **odd), waiting, pod("plain")]
    answer = ask("schedule", *objects)
    statuses = {each["name"]: each["status"] for each in answer["pods"]}
    assert statuses == {"waiting": "unsupported", "plain": "unschedulable"}
    named = [re.search(r'"(\w+)"', each)[1] for each in gaps(answer, "unknown-field")]
    assert sorted(named) == ["Between", "Repel", "WriteOnly"]


def test_an_init_container_with_an_unknown_policy_may_never_end():
    odd = newer("p", initContainers=[container("i", "3", restartPolicy="UntilDone")])
    answer = ask("nodes", node("n"), odd)
    assert answer["nodes"][0]["requested"]["cpu"] == 4000
    assert "UntilDone" in gaps(answer, "unknown-field")[0]


def test_an_unknown_value_in_a_manifest_is_a_slip(berth):
    slip = pod("p", tolerations=[{"key": "k", "operator": "exists"}])
    result = berth("schedule", "-f", "-", stdin=as_list(node("n"), slip))
    assert result.code == 2 and '"exists" is not one of' in result.err


def test_an_unknown_field_fails_a_check_until_it_is_allowed(berth, tmp_path):
    release = tmp_path / "release.json"
    release.write_text(json.dumps(workload("Deployment", "web")))
    cluster = as_list(stored(node("n", placementPolicy="x")))
    assert berth("check", release, "-f", "-", stdin=cluster).code == 1
    assert berth("check", release, "-f", "-", "--allow", "unknown-field", stdin=cluster).code == 0


@pytest.fixture
def newer_server(tmp_path):
    """Stands in for an API server of 1.40, which has two nodes and the pods that it is given."""
    able = stored(node("b"))
    able["status"]["declaredFeatures"] = list(NEEDS)
    answers = {
        "/version": {"major": "1", "minor": "40+", "gitVersion": "v1.40.1-eks-1"},
        "/api/v1/nodes": {"metadata": {}, "items": [stored(node("a")), able]},
        "/api/v1/pods": {"metadata": {}, "items": []},
    }

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            answer = answers.get(self.path.partition("?")[0])
            self.send_response(200 if answer else 404)
            self.end_headers()
            self.wfile.write(json.dumps(answer or {}).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        cluster = {"name": "c", "cluster": {"server": f"http://127.0.0.1:{server.server_port}"}}
        contexts = [{"name": "c", "context": {"cluster": "c"}}]
        config = {"current-context": "c", "clusters": [cluster], "contexts": contexts}
        (tmp_path / "kubeconfig").write_text(json.dumps(config))
        yield ["--kubeconfig", tmp_path / "kubeconfig"], answers["/api/v1/pods"]["items"]
        server.shutdown()


def test_a_snapshot_of_a_newer_server_gives_its_answers_and_no_secret(berth, newer_server):
    access, pods = newer_server
    specs = [*NEEDS.values(), {"containers": [container("c", vault={"token": "hunter2"})]}]
    for number, spec in enumerate(specs):
        pods.append(stored(thing("Pod", f"p{number}", spec=spec), phase="Pending"))
    live = berth("schedule", *access, "-o", "json").json
    assert [each["node"] for each in live["pods"]] == ["b", "b", "b", "a"]
    assert [each["kind"] for each in live["unchecked"]] == ["unknown-field", "version"]
    saved = berth("snapshot", *access).out
    assert "hunter2" not in saved
    assert berth("schedule", "-f", "-", "-o", "json", stdin=saved).json == live
