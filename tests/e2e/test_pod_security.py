"""berth refuses the pods that a real API server's Pod Security admission refuses."""

import random

import pytest
from control_plane import ControlPlane
from manifests import ask, node, thing, workload

SAFE = {
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
    "runAsNonRoot": True,
    "seccompProfile": {"type": "RuntimeDefault"},
}
CONTEXTS = [
    {"privileged": True, "allowPrivilegeEscalation": None},
    {"allowPrivilegeEscalation": None},
    {"capabilities": {"drop": ["ALL"], "add": ["NET_BIND_SERVICE"]}},
    {"capabilities": {"drop": ["ALL"], "add": ["CHOWN"]}},
    {"capabilities": {"add": ["NET_ADMIN"]}},
    {"runAsNonRoot": None},
    {"runAsNonRoot": False},
    {"runAsUser": 0},
    {"seccompProfile": None},
    {"seccompProfile": {"type": "Unconfined"}},
    {"appArmorProfile": {"type": "Unconfined"}},
    {"seLinuxOptions": {"type": "spc_t"}},
    {"seLinuxOptions": {"level": "s0:c1"}},
]
SPECS = [
    {"hostPID": True},
    {"hostNetwork": True},
    {"volumes": [{"name": "v", "hostPath": {"path": "/"}}]},
    {"volumes": [{"name": "v", "nfs": {"server": "files", "path": "/"}}]},
    {"volumes": [{"name": "v", "emptyDir": {}}]},
    {"securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}}},
    {"securityContext": {"sysctls": [{"name": "net.core.somaxconn", "value": "1"}]}},
    {"securityContext": {"sysctls": [{"name": "net.ipv4.tcp_syncookies", "value": "1"}]}},
    {"initContainers": [{"name": "first", "image": "app:1"}]},
]


def random_spec(rng):
    context = SAFE | (rng.choice(CONTEXTS) if rng.random() < 0.6 else {})
    container = {"name": "main", "image": "app:1", "securityContext": context}
    if rng.random() < 0.1:
        container["ports"] = [{"containerPort": 80, "hostPort": rng.randint(1000, 60000)}]
        return {"containers": [container]}
    return {"containers": [container]} | (rng.choice(SPECS) if rng.random() < 0.5 else {})


@pytest.fixture
def control_plane(kubernetes_programs):
    with ControlPlane(["--allow-privileged"]) as plane:
        yield plane


def test_the_standards_are_enforced_as_by_the_api_server(control_plane):
    rng = random.Random(1)
    specs = {f"app{i}": random_spec(rng) for i in range(120)}
    for level in ("baseline", "restricted"):
        namespace = thing("Namespace", level, labels={"pod-security.kubernetes.io/enforce": level})
        assert control_plane.request("POST", "/api/v1/namespaces", namespace)[0] == 201
        path = f"/api/v1/namespaces/{level}/pods?dryRun=All"
        codes = {
            name: control_plane.request("POST", path, thing("Pod", name, spec=spec))[0]
            for name, spec in specs.items()
        }
        assert set(codes.values()) == {201, 403}
        manifests = [workload("Deployment", name, spec) for name, spec in specs.items()]
        pods = ask(f"schedule -n {level}", node("a"), namespace, *manifests)["pods"]
        refused = {each["name"].split("-")[0] for each in pods if each["status"] == "refused"}
        assert refused == {name for name, code in codes.items() if code == 403}
