"""`berth nova serve` beside a NovaCloud, and a caller of any scheduler through oslo.messaging."""

from __future__ import annotations

import copy
import datetime
import json
import os
import re
import urllib.error
import urllib.request
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import oslo_messaging
from nova_cloud import NovaCloud
from oslo_config import cfg
from reference_placement import LOOPBACK
from servers import Process

TOKEN = "token-that-no-log-may-hold"


def write_options(path: Path, options: Mapping[str, object]) -> None:
    """Each is "GROUP.OPTION"."""
    path.write_text(
        "".join(
            "[{}]\n{} = {}\n".format(*name.split("."), value) for name, value in options.items()
        )
    )


class BerthScheduler(Process):
    """With the cloud's nova.conf, and then `options`. It is ready once its log says `awaited`."""

    def __init__(
        self,
        program: str,
        cloud: NovaCloud,
        *flags: object,
        options: Mapping[str, object] | None = None,
        awaited: str = "serving the queue",
    ) -> None:
        super().__init__()
        write_options(self.home / "own.conf", options or {})
        self._command = [os.path.abspath(program), "nova", "serve", *flags]
        self._command += ["--config-file", cloud.config, "--config-file", self.home / "own.conf"]
        self._command += ["--config-dir", self.home / "none", "--listen", f"{LOOPBACK}:0"]
        (self.home / "none").mkdir()
        self._awaited = awaited
        self.url = ""

    def command(self) -> Sequence[object]:
        return self._command

    def ready(self) -> bool:
        announced = re.search(r"serving metrics at (\S+)\n", self.log)
        self.url = announced[1] if announced else ""
        return bool(announced) and self._awaited in self.log

    def get(self, path: str, **headers: str) -> tuple[int, str]:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with opener.open(urllib.request.Request(self.url + path, headers=headers)) as reply:
                return reply.status, reply.read().decode()
        except urllib.error.HTTPError as refusal:
            return refusal.code, refusal.read().decode()

    def decisions(self, query: str = "") -> list[Any]:
        return list(json.loads(self.get(f"/debug/decisions?{query}")[1])["decisions"])

    def metric(self, series: str) -> float:
        found = re.search(rf"^{re.escape(series)} (\S+)$", self.get("/metrics")[1], re.M)
        return float(found[1]) if found else 0


def nova_object(name: str, version: str, /, **fields: object) -> dict[str, Any]:
    parts = {"name": name, "namespace": "nova", "version": version, "data": fields}
    return {f"nova_object.{key}": value for key, value in parts.items()}


def flavor_object(vcpus: int = 1, extra_specs: Mapping[str, str] | None = None) -> dict[str, Any]:
    sizes = {"vcpus": vcpus, "memory_mb": 1024, "root_gb": 10, "ephemeral_gb": 0, "swap": 0}
    rest = {"rxtx_factor": 1.0, "vcpu_weight": 0, "disabled": False, "is_public": True}
    names = {"id": 1, "name": "direct", "flavorid": "direct", "description": None}
    return nova_object("Flavor", "1.2", **sizes, **rest, **names, extra_specs=extra_specs or {})


SPEC: dict[str, Any] = {
    "flavor": flavor_object(),
    "image": nova_object("ImageMeta", "1.8", properties=nova_object("ImageMetaProps", "1.34")),
    "project_id": "demo",
    "user_id": "admin",
    "num_instances": 1,
    "is_bfv": False,
    "scheduler_hints": {},
    "requested_resources": [],
    "limits": nova_object("SchedulerLimits", "1.0"),
}
SPEC |= dict.fromkeys(["numa_topology", "pci_requests", "availability_zone", "instance_group"])
SPEC |= dict.fromkeys(["ignore_hosts", "force_hosts", "force_nodes", "requested_destination"])
SPEC["retry"] = None


class Caller:
    """Asks as the conductor does, for servers of which Nova knows nothing."""

    def __init__(self, url: str) -> None:
        self.transport = oslo_messaging.get_rpc_transport(cfg.CONF, url)
        target = oslo_messaging.Target(exchange="nova", topic="scheduler", version="4.5")
        self.client = oslo_messaging.get_rpc_client(self.transport, target, timeout=300)

    def close(self) -> None:
        self.transport.cleanup()

    def select(
        self, servers: Sequence[str] = (), patience: int = 60, **fields: object
    ) -> list[list[dict[str, Any]]]:
        """For each server, the fields of its selections. Raises RemoteError."""
        servers = servers or [str(uuid.uuid4())]
        spec = copy.deepcopy(SPEC) | {"instance_uuid": servers[0]} | fields
        context = {"user_id": "admin", "project_id": "demo", "is_admin": True, "auth_token": TOKEN}
        context["request_id"] = f"req-{uuid.uuid4()}"
        context["timestamp"] = f"{datetime.datetime.now(datetime.UTC):%Y-%m-%dT%H:%M:%S.%f}"
        result = self.client.prepare(call_monitor_timeout=patience).call(
            context,
            "select_destinations",
            spec_obj=nova_object("RequestSpec", "1.14", **spec),
            instance_uuids=list(servers),
            return_objects=True,
            return_alternates=True,
        )
        return [[one["nova_object.data"] for one in selections] for selections in result]
