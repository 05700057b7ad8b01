#!/usr/bin/env python3
"""Prints src/kube/input/api_fields.txt: the fields of pods and workloads, by a real API server.

KUBEBUILDER_ASSETS=$(scripts/kubernetes) PYTHONPATH=tests/conformance/kube scripts/api_fields.py
"""

from __future__ import annotations

import textwrap
from typing import Any

from control_plane import ControlPlane

KINDS = {
    "core": ["Pod", "ReplicationController"],
    "apps": ["DaemonSet", "Deployment", "ReplicaSet", "StatefulSet"],
    "batch": ["CronJob", "Job"],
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
    return types


def main() -> None:
    with ControlPlane() as plane:
        release = plane.request("GET", "/version")[1]["gitVersion"]
        definitions = plane.request("GET", "/openapi/v2")[1]["definitions"]
    print(f"# Written by scripts/api_fields.py from Kubernetes {release}. Do not edit.")
    for name, fields in sorted(fields_by_type(definitions).items()):
        print(textwrap.fill(" ".join([name, *fields]), 100, subsequent_indent="  "))


if __name__ == "__main__":
    main()
