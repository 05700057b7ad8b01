#!/usr/bin/env python3
"""A throw-away Kubernetes control plane on loopback: real etcd and kube-apiserver.

As a library:  with ControlPlane() as cp: cp.request("GET", "/api/v1/nodes")
As a command:  control_plane.py prints the path of a kubeconfig and runs until interrupted.

The Kubernetes programs come from $KUBEBUILDER_ASSETS or PATH (conda-forge:
kubernetes-server=1.34.3, kubernetes-client=1.34.3), etcd from PATH (Debian: etcd-server).
"""

from __future__ import annotations

import contextlib
import http.client
import json
import os
import secrets
import shutil
import signal
import socket
import ssl
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any


def program(name: str) -> str:
    search = os.pathsep.join([os.environ.get("KUBEBUILDER_ASSETS", ""), os.environ["PATH"]])
    found = shutil.which(name, path=search)
    if not found:
        sys.exit(f"{name} not found: put it on PATH or in $KUBEBUILDER_ASSETS")
    return found


def release() -> str:
    """Of the programs, as in 1.34."""
    said = subprocess.check_output([program("kube-scheduler"), "--version"], text=True)
    return ".".join(said.split()[1].removeprefix("v").split(".")[:2])


def free_port() -> int:
    with socket.socket() as s:
        s.bind(("127.0.0.1", 0))
        return int(s.getsockname()[1])


class ControlPlane:
    """Nodes need no kubelet: the admission plugins that expect one are off."""

    def __init__(self, apiserver_flags: Sequence[str] = (), is_durable: bool = False) -> None:
        self.dir = Path(tempfile.mkdtemp(prefix="control-plane-"))
        self.port = free_port()
        self.token = secrets.token_hex(16)
        self.kubeconfig = self.dir / "kubeconfig"
        self.ca_file = self.dir / "certs" / "apiserver.crt"
        self._flags = list(apiserver_flags)
        self._is_durable = is_durable
        self._children: list[subprocess.Popen[bytes]] = []
        self._local = threading.local()

    def __enter__(self) -> ControlPlane:
        try:
            self._start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for child in reversed(self._children):
            child.kill()
            child.wait()
        shutil.rmtree(self.dir, ignore_errors=True)

    def spawn(self, *argv: str, log: str | None = None) -> subprocess.Popen[bytes]:
        """Start a program that ends with the control plane. Its output goes to dir/<log>.log."""
        with open(self.dir / f"{log or Path(argv[0]).name}.log", "ab") as out:
            child = subprocess.Popen(
                [program(argv[0]), *argv[1:]], stdout=out, stderr=out, cwd=self.dir
            )
        self._children.append(child)
        return child

    def request(
        self, method: str, path: str, body: Any = None, content_type: str = "application/json"
    ) -> tuple[int, Any]:
        """Return the status and the decoded reply. Each thread keeps one connection."""
        # The server closes a connection that has been idle for 90 seconds.
        is_stale = time.monotonic() - getattr(self._local, "last_used", 0) > 60
        self._local.last_used = time.monotonic()
        if is_stale or getattr(self._local, "connection", None) is None:
            context = ssl.create_default_context(cafile=self.ca_file)
            self._local.connection = http.client.HTTPSConnection(
                "127.0.0.1", self.port, context=context, timeout=120
            )
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": content_type}
        try:
            payload = None if body is None else json.dumps(body)
            self._local.connection.request(method, path, payload, headers)
            reply = self._local.connection.getresponse()
            data = reply.read()
        except (OSError, http.client.HTTPException):
            self._local.connection = None
            raise
        is_json = "json" in reply.getheader("Content-Type", "")
        return reply.status, json.loads(data) if is_json else data.decode()

    def start_apiserver(self) -> None:
        """Start kube-apiserver, or start it again after a test has killed it."""
        self.apiserver = self.spawn(
            "kube-apiserver",
            f"--etcd-servers={self.etcd_url}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            f"--secure-port={self.port}",
            "--cert-dir=certs",
            "--service-account-key-file=sa.key",
            "--service-account-signing-key-file=sa.key",
            "--service-account-issuer=https://kubernetes.default.svc",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            "--service-cluster-ip-range=10.0.0.0/16",
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
            *self._flags,
        )
        deadline = time.monotonic() + 120
        while time.monotonic() < deadline and self.apiserver.poll() is None:
            try:
                if self.request("GET", "/readyz")[0] == 200:
                    return
            except (OSError, http.client.HTTPException):
                pass
            time.sleep(0.2)
        log = (self.dir / "kube-apiserver.log").read_text()
        raise RuntimeError(f"kube-apiserver did not become ready:\n{log[-2000:]}")

    def _start(self) -> None:
        subprocess.run(
            ["openssl", "genrsa", "-out", "sa.key", "2048"],
            cwd=self.dir,
            check=True,
            capture_output=True,
        )
        (self.dir / "tokens.csv").write_text(f"{self.token},admin,1,system:masters\n")
        self.etcd_url = f"http://127.0.0.1:{free_port()}"
        self.etcd = self.spawn(
            "etcd",
            "--data-dir=etcd",
            f"--unsafe-no-fsync={str(not self._is_durable).lower()}",
            f"--listen-client-urls={self.etcd_url}",
            f"--advertise-client-urls={self.etcd_url}",
            f"--listen-peer-urls=http://127.0.0.1:{free_port()}",
        )
        self.start_apiserver()
        cluster = {
            "server": f"https://127.0.0.1:{self.port}",
            "certificate-authority": str(self.ca_file),
        }
        self.kubeconfig.write_text(
            json.dumps(
                {
                    "apiVersion": "v1",
                    "kind": "Config",
                    "current-context": "test",
                    "clusters": [{"name": "test", "cluster": cluster}],
                    "users": [{"name": "admin", "user": {"token": self.token}}],
                    "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin"}}],
                }
            )
        )


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ControlPlane() as plane:
        print(plane.kubeconfig, flush=True)
        with contextlib.suppress(KeyboardInterrupt):
            signal.pause()
