"""The real helm, and a process that stands in for the pod of a Deployment that it has installed."""

import base64
import contextlib
import subprocess
import tempfile
from pathlib import Path

import pytest
from conftest import BERTH, install
from control_plane import free_port
from kube_calls import eventually
from running import Served


@pytest.fixture(scope="session")
def helm_program():
    return Path(install("helm")) / "helm"


def helm_homes(folder):
    """Variables that keep helm away from the files of whoever runs the tests."""
    return {f"HELM_{each}_HOME": str(folder / "helm") for each in ("CACHE", "CONFIG", "DATA")}


def files_of(cluster, namespace, volume):
    maps = f"/api/v1/namespaces/{namespace}"
    if "configMap" in volume:
        return cluster.call("GET", f"{maps}/configmaps/{volume['configMap']['name']}")["data"]
    data = cluster.call("GET", f"{maps}/secrets/{volume['secret']['secretName']}")["data"]
    items = volume["secret"]["items"]
    return {each["path"]: base64.b64decode(data[each["key"]]).decode() for each in items}


def command_with_volumes(cluster, namespace, spec, root):
    """Writes the container's volumes below root, and points its command at them."""
    (container,) = spec["containers"]
    volumes = {each["name"]: each for each in spec["volumes"]}
    command = container["command"]
    for mount in container["volumeMounts"]:
        folder = root / mount["name"]
        folder.mkdir()
        for name, text in files_of(cluster, namespace, volumes[mount["name"]]).items():
            (folder / name).write_text(text)
        command = [each.replace(f"={mount['mountPath']}/", f"={folder}/") for each in command]
    return command


@contextlib.contextmanager
def pod_of(cluster, name, namespace, by_service=False):
    """Runs the Deployment's command with its volumes and its service account, until it is ready.

    Only the addresses differ: it listens on loopback. No proxy serves a Service here, so the guard
    registers that address too. With by_service it does not, and the test must then bind no pod.
    """
    spec = cluster.get("Deployment", name, namespace)["spec"]["template"]["spec"]
    (container,) = spec["containers"]
    probe = container["readinessProbe"]["httpGet"]
    (declared,) = (each for each in container["ports"] if each["name"] == probe["port"])
    port = free_port()
    url = f"{probe['scheme'].lower()}://127.0.0.1:{port}"
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        program, *words = command_with_volumes(cluster, namespace, spec, root)
        assert program == "/usr/bin/berth"
        if words[0] == "console":
            words[words.index(f"--listen=:{declared['containerPort']}")] = (
                f"--listen=127.0.0.1:{port}"
            )
        else:
            assert declared["containerPort"] == 10259
            words += ["--bind-address=127.0.0.1", f"--secure-port={port}"]
        if "--guard" in words and not by_service:
            words.append(f"--guard-url={url}")
        user = {"token": cluster.token(spec["serviceAccountName"], namespace)}
        variables = {"KUBECONFIG": str(cluster.kubeconfig(root / "kubeconfig", user))}
        with (root / "log").open("w") as log:
            process = subprocess.Popen([BERTH, *words], env=variables, stdout=log, stderr=log)
        stand_in = Served(process, url, root / "log")
        try:
            eventually(lambda: stand_in.get(probe["path"])[0] == 200)
            if "livenessProbe" in container:
                assert stand_in.get(container["livenessProbe"]["httpGet"]["path"])[0] == 200
            yield stand_in
            process.terminate()
            assert process.wait(60) == 0
        finally:
            process.kill()
            process.wait()
            print(stand_in.log.read_text())
