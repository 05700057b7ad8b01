"""A mutating webhook on loopback that gives a sidecar to the pods of labelled namespaces."""

from __future__ import annotations

import json
import ssl
import subprocess
import threading
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from control_plane import ControlPlane
from outcome_objects import call
from scenario_kit import Obj, make

# The label's value says how the sidecar is added.
INJECTION_LABEL = "example.com/sidecar"
STYLES = ("container", "native")
# Both millicores and mebibytes.
SIDECAR_SIZE = 100


def sidecar_patch(pod: Obj, style: str) -> list[Obj]:
    requests = {"cpu": f"{SIDECAR_SIZE}m", "memory": f"{SIDECAR_SIZE}Mi"}
    sidecar = {"name": "proxy", "image": "example.com/proxy:1", "resources": {"requests": requests}}
    if style == "container":
        return [{"op": "add", "path": "/spec/containers/-", "value": sidecar}]
    containers = [sidecar | {"restartPolicy": "Always"}, *pod["spec"].get("initContainers", [])]
    return [{"op": "add", "path": "/spec/initContainers", "value": containers}]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["request"]
        patch = sidecar_patch(request["object"], self.path.split("?")[0].strip("/"))
        response = {
            "uid": request["uid"],
            "allowed": True,
            "patchType": "JSONPatch",
            "patch": b64encode(json.dumps(patch).encode()).decode(),
        }
        review = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview"}
        body = json.dumps(review | {"response": response}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, *_: object) -> None:
        """The API server drops its idle connections, and refuses the pod if a review fails."""


def webhook(style: str, port: int, certificate: bytes) -> Obj:
    pods = {"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"]}
    return {
        "name": f"{style}.sidecar.example.com",
        "clientConfig": {
            "url": f"https://127.0.0.1:{port}/{style}",
            "caBundle": b64encode(certificate).decode(),
        },
        "rules": [pods | {"resources": ["pods"]}],
        "namespaceSelector": {"matchLabels": {INJECTION_LABEL: style}},
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "timeoutSeconds": 30,
    }


@contextmanager
def injector(plane: ControlPlane) -> Iterator[None]:
    key, certificate = plane.dir / "injector.key", plane.dir / "injector.crt"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1"
    names = "-subj /CN=injector -addext subjectAltName=IP:127.0.0.1"
    files = ["-keyout", str(key), "-out", str(certificate)]
    subprocess.run([*request.split(), *names.split(), *files], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with Server(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(
            server.socket, server_side=True, do_handshake_on_connect=False
        )
        threading.Thread(target=server.serve_forever, daemon=True).start()
        version = "admissionregistration.k8s.io/v1"
        hooks = [webhook(style, server.server_port, certificate.read_bytes()) for style in STYLES]
        configuration = make(version, "MutatingWebhookConfiguration", "sidecar", webhooks=hooks)
        try:
            call(plane, "POST", f"/apis/{version}/mutatingwebhookconfigurations", configuration)
            yield
        finally:
            server.shutdown()
