"""A snapshot of a real API server keeps what the answers need, and no secret."""

import json
import subprocess

import pytest
from conftest import ROOT, run_berth
from control_plane import ControlPlane, program
from device_objects import DRIVER, claim, claimant, device_class, gpus, request
from kube_calls import Api, eventually
from manifests import node, pod_spec, thing, workload
from test_custom_resources import inference, knative, monitor, pool, postgres, rollout

SECRET = "hunter2"
PRIVATE = {"env": [{"name": "PASSWORD", "value": SECRET}], "args": [SECRET]}
MARKS = {"karpenter.sh/do-not-disrupt": "true", "sidecar.istio.io/inject": "true"}


def annotated(item, annotations):
    item["metadata"]["annotations"] = annotations | {"example.com/token": SECRET}
    return item


def custom_resources():
    web, kn, llm, prometheus = rollout("64"), knative("64"), inference("64"), monitor("Prometheus")
    for each in (web, kn):
        each["spec"]["template"]["spec"]["containers"][0] |= PRIVATE
    llm["spec"]["predictor"]["model"] |= PRIVATE | {"storageUri": f"s3://me:{SECRET}@models"}
    prometheus["spec"] |= {"thanos": {"token": SECRET}, "containers": [{"name": "x"} | PRIVATE]}
    pg = annotated(postgres("64", **PRIVATE), {})
    return [web, kn, llm, prometheus, pg, pool("64")]


def definition(item):
    group, version = item["apiVersion"].split("/")
    plural = item["kind"].lower() + ("es" if item["kind"].endswith("s") else "s")
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": item["kind"], "plural": plural},
        "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
    }
    name = f"{plural}.{group}"
    return thing("CustomResourceDefinition", name, "apiextensions.k8s.io/v1", spec=spec)


def devices_with_secrets():
    config = [{"opaque": {"driver": DRIVER, "parameters": {"password": SECRET}}}]
    # Elsewhere a field of this name is left out.
    spec = {"requests": [request(selector=f"device.attributes['{DRIVER}'].env == 'prod'")]}
    spec["config"] = config
    template = thing("ResourceClaimTemplate", "one", spec={"spec": {"devices": spec}})
    objects = [
        device_class(config=config),
        gpus("alder", 2, attributes={"env": {"string": "prod"}}),
        claim("held", **spec),
        claim("wanted", **spec),
        annotated(template, {}),
    ]
    return [each | {"apiVersion": "resource.k8s.io/v1"} for each in objects]


def allocate_held_claim(api):
    given = {"driver": DRIVER, "pool": "alder", "device": "gpu-0"}
    opaque = {"driver": DRIVER, "parameters": {"password": SECRET}}
    devices = {
        "results": [given | {"request": "gpu"}],
        "config": [{"source": "FromClaim", "opaque": opaque}],
    }
    ready = {"type": "Ready", "status": "True", "reason": "Up", "message": SECRET}
    ready["lastTransitionTime"] = "2026-01-01T00:00:00Z"
    report = given | {"data": {"token": SECRET}, "conditions": [ready]}
    status = {"allocation": {"devices": devices}, "devices": [report]}
    api.patch("ResourceClaim", "held/status", {"status": status})
    api.create(claimant("trainer", "wanted"))


def built_in_objects():
    web = workload("Deployment", "front", replicas=2)
    web["spec"]["template"]["spec"]["containers"][0] |= PRIVATE
    annotated(web["spec"]["template"], MARKS)
    rule = {"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget", "status": "True"}]}
    template = pod_spec(restartPolicy="Never")
    job = workload("Job", "train", template, podFailurePolicy={"rules": [rule]}, suspend=True)
    job["metadata"] |= {"labels": {"kueue.x-k8s.io/queue-name": "q"}, "finalizers": ["a.b/c"]}
    metric = {"metric": {"name": SECRET}, "target": {"type": "Value", "value": "1"}}
    scaling = {
        "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "front"},
        "minReplicas": 3,
        "maxReplicas": 9,
        "metrics": [{"type": "External", "external": metric}],
    }
    about = {"type": "Warning", "involvedObject": {"kind": "Job", "namespace": "default"}}
    return [
        node("alder"),
        annotated(thing("Namespace", "shop"), {"openshift.io/node-selector": "pool=shop"}),
        web,
        job,
        thing("HorizontalPodAutoscaler", "front", "autoscaling/v2", spec=scaling),
        thing("Event", "refused", reason="FailedCreate", message="exceeded quota", **about),
        thing("Event", "probed", reason="Unhealthy", message=SECRET, **about),
        thing("Secret", "password", stringData={"password": SECRET}),
    ]


@pytest.fixture(scope="module")
def api(kubernetes_programs):
    with ControlPlane() as plane:

        def apply(objects, source="-"):
            command = [program("kubectl"), "--kubeconfig", plane.kubeconfig, "apply", "-f", source]
            command.append(f"--cache-dir={plane.dir}/cache")
            text = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
            return subprocess.run(command, input=text, text=True).returncode == 0

        assert apply([*map(definition, custom_resources()), *built_in_objects()])
        assert apply(devices_with_secrets())
        allocate_held_claim(Api(plane))
        assert apply([], ROOT / "deploy/reader.yaml")
        eventually(lambda: apply(custom_resources()))
        yield Api(plane)


@pytest.fixture(scope="module")
def snapshot(api):
    """Taken with no more rights than deploy/reader.yaml gives."""
    token = api.token("berth-snapshot", "kube-system")
    config = api.kubeconfig(api.plane.dir / "reader", {"token": token})
    result = run_berth("snapshot", "--kubeconfig", config)
    assert (result.code, result.err) == (0, "")
    return result


def test_it_keeps_the_evidence_and_no_secret(snapshot):
    assert SECRET not in snapshot.out
    assert snapshot.json["berthSnapshot"]["kubernetesVersion"] == "1.34"
    kept = {(each["kind"], each["metadata"]["name"]): each for each in snapshot.json["items"]}
    front = kept["Deployment", "front"]
    assert front["spec"]["template"]["metadata"]["annotations"] == MARKS
    assert '{"spec":{"replicas":2}}' in front["metadata"]["annotations"].values()
    assert "pool=shop" in kept["Namespace", "shop"]["metadata"]["annotations"].values()
    job = kept["Job", "train"]
    assert job["spec"]["podFailurePolicy"] and job["metadata"]["finalizers"] == ["a.b/c"]
    assert job["metadata"]["labels"]["kueue.x-k8s.io/queue-name"] == "q"
    assert kept["HorizontalPodAutoscaler", "front"]["spec"]["minReplicas"] == 3
    assert ("Event", "refused") in kept


def test_it_gives_the_answers_of_its_cluster(api, snapshot):
    saved = run_berth("schedule", "-o", "json", "-f", "-", stdin=snapshot.out).json
    assert saved == run_berth("schedule", "-o", "json", "--kubeconfig", api.plane.kubeconfig).json
    owners = {each["owner"].partition("/")[0] for each in saved["pods"] if each["owner"]}
    assert {each["kind"].lower() for each in custom_resources()} <= owners
    (trainer,) = (each for each in saved["pods"] if each["name"] == "trainer")
    assert [each["device"] for each in trainer["devices"]] == ["gpu-1"]


def test_it_remembers_that_the_claims_were_withheld(api, tmp_path):
    rules = [
        {"apiGroups": [""], "resources": ["nodes", "pods"], "verbs": ["list"]},
        {"apiGroups": ["*"], "resources": ["deviceclasses", "resourceslices"], "verbs": ["list"]},
    ]
    config = api.kubeconfig(tmp_path / "config", {"token": api.grant("no-claims", *rules)})
    eventually(lambda: run_berth("snapshot", "--kubeconfig", config).code == 0)
    snapshot = run_berth("snapshot", "--kubeconfig", config)
    assert "no ResourceClaim was read" in snapshot.err and "DeviceTaintRule" not in snapshot.err
    (row,) = run_berth("schedule", "-o", "json", "-f", "-", stdin=snapshot.out).json["pods"]
    assert row["status"] == "unsupported" and "no ResourceClaim was read" in row["message"]


def test_only_a_custom_kind_that_the_server_has_can_be_withheld(api, tmp_path):
    rule = {"apiGroups": [""], "resources": ["nodes", "pods"], "verbs": ["list"]}
    config = api.kubeconfig(tmp_path / "config", {"token": api.grant("narrow", rule)})
    eventually(lambda: run_berth("snapshot", "--kubeconfig", config).code == 0)
    warnings = run_berth("snapshot", "--kubeconfig", config).err
    assert "no Rollout was read" in warnings and "Alertmanager" not in warnings
