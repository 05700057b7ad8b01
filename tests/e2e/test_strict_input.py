"""A manifest that the cluster would refuse, or read otherwise than meant, gets no yes."""

import json
import subprocess
import sys

import pytest
from conftest import ROOT, install, run_berth
from manifests import as_list, ask, node, placed, pod, running, thing, workload

NODE = json.dumps(node("alder"))
WEB = """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 2
  selector:
    matchLabels: &labels
      app: web
  template:
    metadata:
      labels: *labels
    spec:
      nodeSelector: {}
      containers:
      - name: main
        image: app:1
        args:
        - |
          two
          lines

        resources:
          requests:
            cpu: 1
        livenessProbe:
          httpGet: {path: /, port: 80}
        env:
        - {name: PORT, value: "80"}
      volumes:
      - name: cache
        emptyDir: {}
"""
MAIN = "spec.template.spec.containers[0]"
# What is replaced, by what, the line, and more that the message has.
SLIPS = {
    "kind": ("Deployment", "Deploymnet", 2, "did you mean Deployment?"),
    "far kind": ("Deployment", "Rollout", 2, 'no kind "Rollout" in "apps/v1"'),
    "group": ("apps/v1", "app/v1", 1, "did you mean apps/v1?"),
    "long group": ("apps/v1", "apps.k8s.io/v1", 1, "did you mean apps/v1?"),
    "no group": ("apps/v1", "v1", 1, "did you mean apps/v1?"),
    "removed version": ("apps/v1", "extensions/v1beta1", 1, "no supported release"),
    "replica": ("replicas", "replica", 6, "spec.replica: unknown field (did you mean replicas?)"),
    "case": ("nodeSelector", "nodeselector", 14, "did you mean nodeSelector?"),
    "resource": ("resources", "resource", 23, f"{MAIN}.resource: unknown field (did you mean res"),
    "too little": ("  requests:\n    ", "requests:\n  ", 24, "it belongs under resources"),
    "no requests": ("requests:\n            cpu", "cpu", 24, "under requests or limits"),
    "too far": ("      nodeSelector: {}", "      replicas: 3", 14, "it belongs under spec)"),
    "wrong level": ("  replicas: 2", "  tolerations: []", 6, "it belongs under template.spec"),
    "probe": ("httpGet", "httpGett", 27, "did you mean httpGet?"),
    "volume": ("emptyDir", "emptydir", 32, "volumes[0].emptydir"),
    "metadata": ("  name: web", "  name: web\n  namespce: a", 5, "did you mean namespace?"),
    "type": ('"80"', "80", 29, "env[0].value: expected text, found 80 (put it in quotes)"),
    "two documents": ("emptyDir: {}\n", "emptyDir: {}\n" + WEB, 33, "---"),
}


@pytest.fixture
def schedule(tmp_path):
    def run(text):
        (tmp_path / "app.yaml").write_text(text)
        files = ("-f", "-", "-f", tmp_path / "app.yaml")
        return run_berth("schedule", *files, "-o", "json", stdin=NODE)

    return run


@pytest.mark.parametrize("case", SLIPS)
def test_a_slip_is_an_error_at_its_line(schedule, case):
    right, wrong, line, words = SLIPS[case]
    assert right in WEB
    result = schedule("# Two lines\n---\n" + WEB.replace(right, wrong))
    assert (result.code, result.out) == (2, "")
    assert f"app.yaml: line {line + 2}: " in result.err and words in result.err


@pytest.mark.parametrize("wrap", ["document", "list", "list in a list", "template"])
def test_the_line_is_found_in_json(schedule, wrap):
    slip = pod("b", nodeselector={})
    inner = {"kind": "List", "items": [pod("a"), slip]}
    whole = {
        "document": slip,
        "list": inner,
        "list in a list": {"kind": "List", "items": [inner]},
        "template": thing("Template", "t", objects=inner["items"]),
    }[wrap]
    text = json.dumps(whole, indent=2)
    line = text[: text.index("nodeselector")].count("\n") + 1
    assert f"line {line}: Pod b: spec.nodeselector" in schedule(text).err


@pytest.mark.parametrize(
    ("right", "harmless"),
    [
        ("replicas: 2", "replicas: 1\n  replicas: 2"),
        ("replicas: 2", "replicas: 2\n  unknown:"),
        ("name: web", "name: web\n  creationTimestamp: null"),
        ("image: app:1", "<<: {image: app:0, name: other}\n        image: app:1"),
    ],
)
def test_what_kubectl_applies_is_read(schedule, right, harmless):
    assert schedule(WEB.replace(right, harmless)).json["summary"] == {"scheduled": 2}


def test_only_a_stored_object_may_have_unknown_fields(schedule):
    assert schedule(json.dumps(running(pod("p", novel=1), on="alder"))).code == 0
    assert schedule(json.dumps(pod("p", novel=1) | {"status": {}})).code == 2


def test_a_field_of_a_later_release_is_unchecked():
    members = [pod(name, schedulingGroup={"podGroupName": "gang"}) for name in "pq"]
    answer = ask("schedule", node("alder"), *members)
    (gap,) = (each for each in answer["unchecked"] if each["kind"] != "group")
    assert (gap["kind"], gap["object"]) == ("field", "pod/default/p") and "1.36" in gap["message"]


def test_each_replica_gets_the_verdict_on_its_own_spec(schedule):
    renamed = [pod(name, hostnameOverride="x") for name in "ab"]
    assert len(ask("schedule --kubernetes-version 1.33", node("alder"), *renamed)["unchecked"]) == 2
    twins = [pod("a", hostname="x"), pod("b", hostname="x"), pod("c", hostName="x")]
    assert "Pod c: spec.hostName" in schedule(as_list(*twins)).err


def test_a_removed_version_of_another_kind_is_unchecked():
    budget = thing("PodDisruptionBudget", "b", "policy/v1beta1", spec={"minAvailable": 1})
    (gap,) = ask("schedule", node("alder"), budget)["unchecked"]
    assert gap["object"] == "poddisruptionbudget/default/b" and "policy/v1?" in gap["message"]


def test_kinds_that_only_look_alike_pass():
    others = [
        thing("Role", "r", "rbac.authorization.k8s.io/v1"),
        thing("Role", "r"),
        thing("Route", "r"),
        thing("Endpoints", "e"),
        thing("PodTemplate", "t", template={"spec": pod("p")["spec"]}),
        thing("Node", "n", "longhorn.io/v1beta2"),
    ]
    assert ask("schedule", node("alder"), *others)["unchecked"] == []


@pytest.mark.parametrize(
    ("hook", "counts"),
    [
        ("test", False),
        ("test-success", False),
        ("pre-delete, post-rollback", False),
        ("pre-install,test", True),
        ("post-upgrade", True),
    ],
)
def test_only_hooks_of_an_install_or_upgrade_are_in_a_release(hook, counts):
    hooked = pod("hook")
    hooked["metadata"]["annotations"] = {"helm.sh/hook": hook}
    assert ("hook" in placed(node("alder"), hooked)) == counts
    assert ask("nodes", node("alder"), running(hooked, on="alder"))["nodes"][0]["pods"] == 1


def template(*parameters):
    spec = pod("", memory="${SIZE}Mi")["spec"]
    spec["containers"][0]["args"] = ["${HOME}", "${PASSWORD}"]
    web = workload("DeploymentConfig", "${NAME}", spec, replicas="${{REPLICAS}}")
    # OpenShift's own templates have this.
    spec["containers"][0]["capabilities"] = {}
    usual = [
        {"name": "NAME", "value": "web"},
        {"name": "REPLICAS", "value": "2"},
        {"name": "PASSWORD", "generate": "expression", "required": True},
    ]
    fields = {"objects": [web], "parameters": [*usual, *parameters]}
    return thing("Template", "t", "template.openshift.io/v1", **fields)


def test_a_template_is_filled_with_its_defaults():
    pods = ask("schedule", node("alder"), template({"name": "SIZE", "value": "512"}))["pods"]
    assert [(each["name"], each["requests"]["memory"]) for each in pods] == [
        ("web-1", 512 << 20),
        ("web-2", 512 << 20),
    ]


def test_a_required_parameter_without_a_default_is_named(schedule):
    result = schedule(as_list(template({"name": "SIZE", "required": True})))
    assert result.code == 2 and "parameter SIZE" in result.err and "oc process" in result.err


def test_the_table_of_fields_is_the_real_servers(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests/conformance/kube"))
    releases = install("kubernetes", "--all").splitlines()
    made = subprocess.check_output(
        [sys.executable, ROOT / "scripts/api_fields.py", *releases], text=True
    )
    kept = (ROOT / "src/kube/input/api_fields.txt").read_text()
    assert made.splitlines()[1:] == kept.splitlines()[1:]


def test_a_slip_in_the_kind_of_a_running_pod_does_not_free_its_room(berth):
    slip = running(pod("old", "4"), "n") | {"kind": "pod"}
    result = berth("schedule", "-f", "-", stdin=as_list(node("n"), slip, pod("new")))
    assert result.code == 2 and "did you mean Pod?" in result.err
