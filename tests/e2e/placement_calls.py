"""Short ways to set up a cloud in a Placement service, ours or the real one."""

import os
import socket
import subprocess
import uuid
from urllib.parse import urlsplit

from reference_placement import Client

# No test may use the OpenStack login of whoever runs it.
for _name in [name for name in os.environ if name.startswith("OS_")]:
    del os.environ[_name]

GOLD = "CUSTOM_BAREMETAL_GOLD"


def new_uuid():
    return str(uuid.uuid4())


class Api(Client):
    def add_provider(self, name, parent=None, traits=(), aggregates=(), **totals):
        rp = new_uuid()
        body = {"uuid": rp, "name": name, "parent_provider_uuid": parent}
        self.expect("POST", "/resource_providers", body)
        for kind, names in (("resource_classes", totals), ("traits", traits)):
            for custom in (name for name in names if name.startswith("CUSTOM_")):
                self.expect("PUT", f"/{kind}/{custom}")
        self.put(rp, inventories={name: {"total": total} for name, total in totals.items()})
        self.put(rp, traits=list(traits), aggregates=list(aggregates))
        return rp

    def put(self, rp, **parts):
        path = f"/resource_providers/{rp}"
        for part, value in parts.items():
            generation = self.expect("GET", path)["generation"]
            self.expect(
                "PUT", f"{path}/{part}", {part: value, "resource_provider_generation": generation}
            )

    def claim(self, consumer, rp, generation=None, **resources):
        body = {
            "allocations": {rp: {"resources": resources}},
            "project_id": "project",
            "user_id": "user",
            "consumer_generation": generation,
            "consumer_type": "INSTANCE",
        }
        return self.call("PUT", f"/allocations/{consumer}", body)

    def part(self, rp, part):
        return self.expect("GET", f"/resource_providers/{rp}/{part}")[part]

    def candidates(self, query):
        return self.expect("GET", f"/allocation_candidates?{query}")["allocation_requests"]


def connect(service):
    address = urlsplit(service.url)
    return socket.create_connection((address.hostname, address.port), timeout=20)


def announce_body(service, headers="", length=8_000_000, path="/resource_providers"):
    """A connection that has sent the head of a request, and no more."""
    connection = connect(service)
    connection.sendall(
        f"POST {path} HTTP/1.1\r\nContent-Type: application/json\r\n"
        f"Content-Length: {length}\r\n{headers}\r\n".encode()
    )
    return connection


def openstack(*args, env=None):
    """Runs the real command-line client."""
    return subprocess.run(
        ["/usr/bin/openstack", *args], capture_output=True, text=True, env=os.environ | (env or {})
    )
