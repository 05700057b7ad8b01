"""A container runtime that speaks CRI and runs nothing. A container's image says how it acts."""

from __future__ import annotations

import secrets
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import grpc
from kubelet_wire import Message, encode

RUNS = "example.com/runs:1"
SUCCEEDS = "example.com/succeeds:1"
FAILS = "example.com/fails:1"
# Runs, and does not stop until let_go() names its pod.
LINGERS = "example.com/lingers:1"

READY, NOT_READY = 0, 1
CREATED, RUNNING, EXITED = 0, 1, 2


@dataclass
class Item:
    """A sandbox or a container."""

    config: Message
    labels: list[bytes]
    annotations: list[bytes]
    state: int
    sandbox: str = ""
    id: str = field(default_factory=lambda: secrets.token_hex(16))
    created: int = field(default_factory=time.time_ns)
    started: int = 0
    finished: int = 0

    @property
    def metadata(self) -> bytes:
        return self.config[1].data

    @property
    def image(self) -> str:
        return self.config[2].text(1)

    def exit(self) -> None:
        self.state, self.finished = EXITED, self.finished or time.time_ns()


def select(items: Iterable[Item], wanted: Message, labels: int, sandbox: str = "") -> list[Item]:
    return [
        item
        for item in list(items)
        if wanted.text(1) in ("", item.id)
        and (not wanted.repeated(2) or wanted[2].number(1) == item.state)
        and sandbox in ("", item.sandbox)
        and set(wanted.repeated(labels)) <= set(item.labels)
    ]


class Runtime:
    """Its methods in CamelCase are the calls of runtime.v1, whose api.proto numbers the fields."""

    def __init__(self, folder: Path) -> None:
        self.endpoint = f"unix://{folder}/cri.sock"
        self._folder = folder
        self._sandboxes: dict[str, Item] = {}
        self._containers: dict[str, Item] = {}
        self._let_go: set[str] = set()
        # The pods of which the kubelet has begun to stop a container.
        self.stopping: set[str] = set()
        self._closed = threading.Event()
        self._server = grpc.server(ThreadPoolExecutor(32), handlers=[self])
        self._server.add_insecure_port(self.endpoint)
        self._server.start()

    def close(self) -> None:
        self._closed.set()
        self._server.stop(0).wait()

    def let_go(self, pod: str) -> None:
        self._let_go.add(pod)

    def service(self, call: grpc.HandlerCallDetails) -> grpc.RpcMethodHandler | None:
        name = call.method.rpartition("/")[2]
        if not hasattr(self, name):
            return None
        method: Callable[[Message], bytes] = getattr(self, name)

        def answer(request: bytes, context: grpc.ServicerContext) -> bytes:
            try:
                return method(Message(request))
            except KeyError as error:
                context.abort(grpc.StatusCode.NOT_FOUND, f"{error} not found")
                raise

        return grpc.unary_unary_rpc_method_handler(answer)

    def Version(self, _: Message) -> bytes:
        return encode({1: "0.1.0", 2: "stand-in", 3: "1.0.0", 4: "v1"})

    def Status(self, _: Message) -> bytes:
        conditions = [encode({1: kind, 2: True}) for kind in ("RuntimeReady", "NetworkReady")]
        return encode({1: encode({1: conditions})})

    def RunPodSandbox(self, request: Message) -> bytes:
        config = request[1]
        sandbox = Item(config, config.repeated(6), config.repeated(7), READY)
        self._sandboxes[sandbox.id] = sandbox
        return encode({1: sandbox.id})

    def StopPodSandbox(self, request: Message) -> bytes:
        self._sandboxes[request.text(1)].state = NOT_READY
        return b""

    def RemovePodSandbox(self, request: Message) -> bytes:
        self._sandboxes.pop(request.text(1), None)
        return b""

    def ListPodSandbox(self, request: Message) -> bytes:
        listed = [
            encode(
                {1: s.id, 2: s.metadata, 3: s.state, 4: s.created, 5: s.labels, 6: s.annotations}
            )
            for s in select(self._sandboxes.values(), request[1], labels=3)
        ]
        return encode({1: listed})

    def PodSandboxStatus(self, request: Message) -> bytes:
        s = self._sandboxes[request.text(1)]
        network = encode({1: "198.51.100.1"})
        namespace_options = s.config[8][2][1].data
        linux = encode({1: encode({2: namespace_options})})
        status = encode({1: s.id, 2: s.metadata, 3: s.state, 4: s.created, 5: network, 6: linux})
        return encode({1: status + encode({7: s.labels, 8: s.annotations})})

    def CreateContainer(self, request: Message) -> bytes:
        config = request[2]
        container = Item(config, config.repeated(9), config.repeated(10), CREATED, request.text(1))
        self._containers[container.id] = container
        return encode({1: container.id})

    def StartContainer(self, request: Message) -> bytes:
        container = self._containers[request.text(1)]
        container.started = time.time_ns()
        if container.image in (SUCCEEDS, FAILS):
            container.exit()
        else:
            container.state = RUNNING
        return b""

    def StopContainer(self, request: Message) -> bytes:
        container = self._containers[request.text(1)]
        pod = self._sandboxes[container.sandbox].config[1].text(1)
        self.stopping.add(pod)
        while container.image == LINGERS and pod not in self._let_go:
            if self._closed.wait(0.02):
                break
        container.exit()
        return b""

    def RemoveContainer(self, request: Message) -> bytes:
        self._containers.pop(request.text(1), None)
        return b""

    def ListContainers(self, request: Message) -> bytes:
        listed = [
            encode({1: c.id, 2: c.sandbox, 3: c.metadata, 4: c.config[2].data, 5: c.image})
            + encode({6: c.state, 7: c.created, 8: c.labels, 9: c.annotations})
            for c in select(self._containers.values(), request[1], 4, request[1].text(3))
        ]
        return encode({1: listed})

    def ContainerStatus(self, request: Message) -> bytes:
        c = self._containers[request.text(1)]
        exit_code = int(c.image == FAILS)
        life = encode({3: c.state, 4: c.created, 5: c.started, 6: c.finished, 7: exit_code})
        origin = encode({8: c.config[2].data, 9: c.image, 12: c.labels, 13: c.annotations})
        # With a container, the kubelet removes each file whose name starts with this.
        log = encode({15: f"{self._folder}/{c.id}.log"})
        return encode({1: encode({1: c.id, 2: c.metadata}) + life + origin + log})

    def ImageStatus(self, request: Message) -> bytes:
        name = request[1].text(1)
        return encode({1: encode({1: name, 2: name, 4: 1})})

    def ImageFsInfo(self, _: Message) -> bytes:
        used = encode({1: 1})
        usage = encode({1: time.time_ns(), 2: encode({1: str(self._folder)}), 3: used, 4: used})
        return encode({1: usage, 2: usage})

    def _nothing(self, _: Message) -> bytes:
        return b""

    ListImages = ListContainerStats = ListPodSandboxStats = ReopenContainerLog = _nothing
    UpdateRuntimeConfig = _nothing
