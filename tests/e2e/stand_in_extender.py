"""Scheduler extenders on loopback, at /NAME/VERB, that do what each pod's annotation tells them.

The annotation `script` maps "NAME/VERB" to a step. Without one, all is approved. A step has:

  status, body   the raw answer             error         the answer's Error
  failed         FailedNodes                unresolvable  FailedAndUnresolvableNodes
  drop, add      nodes to take from or add to those that pass
  scores         by node                    victims       by node, the names of those to evict
  annotate       write to the pod first     lower         spell the keys as older extenders do
  violations     by node, NumPDBViolations

Nodes and victims go by the part of their name after the last dash.
"""

import contextlib
import json
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def short(name):
    return name.rpartition("-")[2]


@dataclass
class Question:
    extender: str
    verb: str
    pod: str
    body: dict
    headers: dict

    @property
    def nodes(self):
        return self.body["NodeNames"] or [
            n["metadata"]["name"] for n in self.body["Nodes"]["items"]
        ]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        _, extender, verb = self.path.split("/")
        pod = body["PodName"] if verb == "bind" else body["Pod"]["metadata"]["name"]
        question = Question(extender, verb, pod, body, dict(self.headers))
        self.server.asked.append(question)
        self.server.on_question(question)
        status, answer = self.server.answer(question)
        data = (answer if isinstance(answer, str) else json.dumps(answer)).encode()
        with contextlib.suppress(OSError):
            self.send_response(status)
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *_):
        pass


class StandIn(ThreadingHTTPServer):
    def __init__(self, cluster, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.cluster = cluster
        self.asked = []
        # Runs before each answer, and may take its time.
        self.on_question = lambda question: None
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Schedulers hang up when they stop."""

    def answer(self, question):
        pod = question.body.get("Pod") or self.cluster.get("Pod", question.pod)
        script = json.loads(pod["metadata"].get("annotations", {}).get("script", "{}"))
        step = script.get(f"{question.extender}/{question.verb}", {})
        if step.get("annotate"):
            seen = {"metadata": {"annotations": {"seen": str(time.monotonic())}}}
            self.cluster.patch("Pod", question.pod, seen)
        if "status" in step or "body" in step:
            return step.get("status", 200), step.get("body", "")
        if "error" in step:
            return 200, {"Error": step["error"]}
        answer = getattr(self, question.verb)(question, step)
        return 200, json.dumps(answer).lower() if step.get("lower") else answer

    def filter(self, question, step):
        def reasons(key):
            return {n: step[key][short(n)] for n in question.nodes if short(n) in step.get(key, {})}

        out = [*step.get("failed", {}), *step.get("unresolvable", {}), *step.get("drop", [])]
        passed = [n for n in question.nodes if short(n) not in out] + step.get("add", [])
        kept = {"NodeNames": passed}
        if whole := question.body["Nodes"]:
            kept = {
                "Nodes": {"items": [n for n in whole["items"] if n["metadata"]["name"] in passed]}
            }
        return kept | {
            "FailedNodes": reasons("failed"),
            "FailedAndUnresolvableNodes": reasons("unresolvable"),
        }

    def prioritize(self, question, step):
        scores = step.get("scores", {})
        return [{"Host": n, "Score": scores.get(short(n), 0)} for n in question.nodes]

    def preempt(self, question, step):
        uids = {p["metadata"]["name"]: p["metadata"]["uid"] for p in self.cluster.all("Pod")}
        offered = question.body["NodeNameToMetaVictims"] or {
            node: {"Pods": [{"UID": p["metadata"]["uid"]} for p in victims["Pods"]]}
            for node, victims in question.body["NodeNameToVictims"].items()
        }
        kept = {
            node: each for node, each in offered.items() if short(node) not in step.get("drop", [])
        }
        for node, each in kept.items():
            if (names := step.get("victims", {}).get(short(node))) is not None:
                each["Pods"] = [{"UID": uids[f"{node}-{name}"]} for name in names]
            each["NumPDBViolations"] = step.get("violations", {}).get(short(node), 0)
        return {"NodeNameToMetaVictims": kept}

    def bind(self, question, _):
        binding = {
            "metadata": {"name": question.pod, "uid": question.body["PodUID"]},
            "target": {"name": question.body["Node"]},
        }
        path = self.cluster.path("Pod", f"{question.pod}/binding", question.body["PodNamespace"])
        status, reply = self.cluster.plane.request("POST", path, binding)
        return {"Error": "" if status == 201 else reply["message"]}
