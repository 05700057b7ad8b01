"""The real kubelet, beside a control plane and a stand-in runtime, all of them in isolation."""

from __future__ import annotations

import json
import tempfile
import threading
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from control_plane import ControlPlane, free_port
from kubelet_isolation import NODE_ADDRESS, require_isolation
from kubelet_runtime import Runtime

Json = dict[str, Any]
T = TypeVar("T")

SETTINGS: Json = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    # It then goes on without sysctls, the kernel's log and a higher limit of open files.
    "featureGates": {"KubeletInUserNamespace": True},
    "cgroupsPerQOS": False,
    "enforceNodeAllocatable": [],
    "makeIPTablesUtilChains": False,
    "failSwapOn": False,
    "oomScoreAdj": 0,
    "resolvConf": "",
    "address": "127.0.0.1",
    "healthzPort": 0,
    "authentication": {"webhook": {"enabled": False}},
    "authorization": {"mode": "AlwaysAllow"},
    "evictionHard": {"memory.available": "1Mi"},
    "nodeStatusUpdateFrequency": "1s",
    "fileCheckFrequency": "1s",
    "kubeAPIQPS": 1000,
    "kubeAPIBurst": 1000,
    "logging": {"verbosity": 3},
}
# Kubelets share the socket for device plugins, which each makes anew as it starts.
STARTING = threading.Lock()


class Kubelet:
    """Its node is ready on entry. The settings are fields of a KubeletConfiguration."""

    def __init__(self, plane: ControlPlane, name: str, settings: Json) -> None:
        require_isolation()
        self.plane = plane
        self.name = name
        self.log = plane.dir / f"{name}.log"
        self._dir = Path(tempfile.mkdtemp(prefix="kubelet-"))
        self._static = self._dir / "static"
        self._settings = settings

    def __enter__(self) -> Kubelet:
        self._static.mkdir()
        self.runtime = Runtime(self._dir)
        with STARTING:
            self._start()
            try:
                self.wait("a ready node", lambda: "Ready" in self.conditions())
            except BaseException as error:
                self.__exit__(None, error)
                raise
        return self

    def __exit__(self, _: object, error: BaseException | None, *__: object) -> None:
        self._process.kill()
        self._process.wait()
        self.runtime.close()
        if error:
            error.add_note(f"The log of {self.name} ends:\n{self.log.read_text()[-8000:]}")

    def _start(self) -> None:
        self._port = free_port()
        own = {
            "containerRuntimeEndpoint": self.runtime.endpoint,
            "staticPodPath": str(self._static),
            "podLogsDir": str(self._dir / "logs"),
            "volumePluginDir": str(self._dir / "volume-plugins"),
            "port": free_port(),
            "readOnlyPort": self._port,
        }
        (self._dir / "config.json").write_text(json.dumps(SETTINGS | own | self._settings))
        self._process = self.plane.spawn(
            "kubelet",
            f"--config={self._dir}/config.json",
            f"--kubeconfig={self.plane.kubeconfig}",
            f"--root-dir={self._dir}/root",
            f"--cert-dir={self._dir}/certs",
            f"--hostname-override={self.name}",
            f"--node-ip={NODE_ADDRESS}",
            log=self.name,
        )

    def wait(self, what: str, probe: Callable[[], T | None], seconds: float = 40) -> T:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and self._process.poll() is None:
            if found := probe():
                return found
            time.sleep(0.15)
        raise TimeoutError(f"{self.name} waited for {what} in vain")

    def conditions(self) -> set[str]:
        """Those of its node that are true."""
        code, node = self.plane.request("GET", f"/api/v1/nodes/{self.name}")
        listed = node["status"].get("conditions", []) if code == 200 else []
        return {each["type"] for each in listed if each["status"] == "True"}

    def pods(self) -> dict[str, Json]:
        """Those that it knows, whether or not the API server does."""
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://127.0.0.1:{self._port}/pods", timeout=30) as reply:
            return {pod["metadata"]["name"]: pod for pod in json.load(reply)["items"] or []}

    def add_static(self, pod: Json) -> str:
        """Returns the name that the kubelet gives it."""
        draft = self._dir / "draft.json"
        draft.write_text(json.dumps(pod))
        draft.rename(self._static / f"{pod['metadata']['name']}.json")
        return f"{pod['metadata']['name']}-{self.name}"

    def remove_static(self) -> None:
        for file in self._static.iterdir():
            file.unlink()
