#!/usr/bin/env python3
"""Prints src/kube/input/api_fields.txt: the fields of the kinds that bear on where pods go.

It asks the real API server of each release, given by the folder of its programs, the oldest first:

PYTHONPATH=tests/conformance/kube scripts/api_fields.py $(scripts/kubernetes --all)
"""

from __future__ import annotations

import os
import sys
import textwrap
from typing import Any

from control_plane import ControlPlane, release

KINDS = {
    "core": ["Node", "PersistentVolume", "PersistentVolumeClaim", "Pod", "ReplicationController"],
    "apps": ["DaemonSet", "Deployment", "ReplicaSet", "StatefulSet"],
    "batch": ["CronJob", "Job"],
    "storage": ["CSIDriver", "CSINode", "CSIStorageCapacity", "StorageClass", "VolumeAttachment"],
}
SCALARS = {"string": "text", "integer": "integer", "boolean": "boolean"}
# The API calls these strings, and takes numbers too.
AMOUNTS = ("Quantity", "IntOrString")


def fields_by_type(definitions: dict[str, Any]) -> dict[str, list[str]]:
    types: dict[str, list[str]] = {}

    def describe(schema: dict[str, Any]) -> str:
        if "items" in schema:
            return f"[{describe(schema['items'])}]"
        if "additionalProperties" in schema:
            return f"{{{describe(schema['additionalProperties'])}}}"
        if "$ref" not in schema:
            return SCALARS.get(schema["type"], "any")
        full_name = schema["$ref"].rpartition("/")[2]
        name: str = full_name.rpartition(".")[2]
        definition = definitions[full_name]
        if name in AMOUNTS:
            return "amount"
        if "properties" not in definition:
            return describe(definition)
        if name not in types:
            types[name] = []
            for key, field in sorted(definition["properties"].items()):
                types[name].append(f"{key}:{'any' if key == 'status' else describe(field)}")
        return name

    for group, kinds in KINDS.items():
        for kind in kinds:
            describe({"$ref": f"io.k8s.api.{group}.v1.{kind}"})
    for name in ("NodeStatus", "PodStatus"):
        keys = definitions[f"io.k8s.api.core.v1.{name}"]["properties"]
        types[name] = [f"{key}:any" for key in sorted(keys)]
    return types


def main() -> None:
    # Fields by their type and the release that added them. A type's first fields have no release.
    lines: dict[tuple[str, str], list[str]] = {}
    known: dict[str, set[str]] = {}
    for folder in sys.argv[1:]:
        os.environ["KUBEBUILDER_ASSETS"] = folder
        with ControlPlane() as plane:
            definitions = plane.request("GET", "/openapi/v2")[1]["definitions"]
        current = release()
        for name, fields in fields_by_type(definitions).items():
            since = current if name in known else ""
            keys = known.setdefault(name, set())
            if fresh := [field for field in fields if field.partition(":")[0] not in keys]:
                lines[name, since] = fresh
                keys.update(field.partition(":")[0] for field in fresh)
    print(f"# Written by scripts/api_fields.py from Kubernetes up to {current}. Do not edit.")
    for (name, since), fields in sorted(lines.items()):
        print(textwrap.fill(" ".join([since, name, *fields]).strip(), 100, subsequent_indent="  "))


if __name__ == "__main__":
    main()
