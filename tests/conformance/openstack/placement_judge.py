"""What counts as the same answer from two Placement services."""

from __future__ import annotations

import http.client
import json
import re
from collections import Counter, defaultdict
from typing import Any
from urllib.parse import urlsplit

from reference_placement import Client, Reply

Json = dict[str, Any]

# Nova's report client branches on these two pieces of an error's "detail".
PARSED_BY_CLIENTS = ("Conflicting resource provider name:", "consumer generation conflict")
EXACT_HEADERS = ("openstack-api-version", "cache-control")
UUID_PATTERN = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"


def canonical(value: Any) -> Any:
    """Sort every list (duplicates are kept) and write 1.0 as 1."""
    if isinstance(value, dict):
        return {key: canonical(item) for key, item in value.items()}
    if isinstance(value, list):
        return sorted(map(canonical, value), key=text)
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value


def text(value: Any) -> str:
    return json.dumps(value, sort_keys=True)


def error_view(error: Json) -> Json:
    detail = error["detail"].strip()  # osc-placement needs it to be a string
    return {
        **error,
        "request_id": "request_id" in error,
        "detail": [phrase for phrase in PARSED_BY_CLIENTS if phrase in detail],
    }


def view(reply: Reply, prefix: str = "") -> Json:
    """The parts of a reply that must match."""
    got = reply.headers
    media_type = got.get("content-type", "").partition(";")[0].strip()
    if reply.status == 401:  # produced by the authentication layer, in its own format
        return {"status": reply.status}
    headers: Json = {name: got.get(name) for name in EXACT_HEADERS}
    for name in ("allow", "vary"):
        headers[name] = sorted(re.findall(r"[\w-]+", got.get(name, "").lower()))
    headers["location"] = urlsplit(got.get("location", "")).path.removeprefix(prefix)
    headers["last-modified"] = got.get("last-modified", "").endswith(" GMT")
    request_id = got.get("x-openstack-request-id", "")
    headers["x-openstack-request-id"] = bool(re.fullmatch(f"req-{UUID_PATTERN}", request_id))
    body: Any = media_type if reply.raw else None
    if reply.raw and media_type == "application/json":
        body = json.loads(reply.raw.replace(f'"{prefix}/'.encode(), b'"/'))
        if reply.status >= 400:
            body = {**body, "errors": [error_view(error) for error in body["errors"]]}
    elif reply.status >= 400:  # the client did not ask for JSON
        body = None
    return {"status": reply.status, "body": canonical(body), "headers": headers}


def drop_newer_standard_names(expected: Json, got: Json) -> None:
    """A service may know more standard traits and resource classes than the reference."""
    for key in ("traits", "resource_classes"):
        if list(expected) == [key] == list(got):
            got[key] = [e for e in got[key] if e in expected[key] or "CUSTOM_" in text(e)]


def limited_answer(everything: Json, got: Json, expected: Json) -> Json:
    """The right answer to a query with a limit, if it made the same choices as `got`."""
    chosen = got["allocation_requests"]
    offered = Counter(map(text, everything["allocation_requests"]))
    if len(chosen) != len(expected["allocation_requests"]) or Counter(map(text, chosen)) - offered:
        return expected
    summaries = everything["provider_summaries"]
    roots = {summaries[rp]["root_provider_uuid"] for one in chosen for rp in one["allocations"]}
    kept = {
        rp: summary for rp, summary in summaries.items() if summary["root_provider_uuid"] in roots
    }
    return {"allocation_requests": chosen, "provider_summaries": kept}


def difference(expected: Any, got: Any, where: str = "") -> str | None:
    if text(expected) == text(got):
        return None
    if isinstance(expected, dict) and isinstance(got, dict):
        for key in {**expected, **got}:
            found = difference(
                expected.get(key, "<absent>"), got.get(key, "<absent>"), f"{where}.{key}"
            )
            if found:
                return found
    if isinstance(expected, list) and isinstance(got, list):
        wanted, given = Counter(map(text, expected)), Counter(map(text, got))
        missing, extra = list(wanted - given)[:1], list(given - wanted)[:1]
        return (
            f"{where}: {len(expected)} expected, {len(got)} given; missing {missing}, extra {extra}"
        )
    return f"{where}: expected {text(expected)[:400]}, got {text(got)[:400]}"


class Judge:
    """Sends each request to both services and keeps the score."""

    def __init__(self, reference: Client, subject: Client, show: int) -> None:
        self.reference = reference
        self.subject = subject
        self.show = show
        self.passed = self.failed = 0
        self.coverage: dict[str, Counter[str]] = defaultdict(Counter)

    def send(
        self,
        method: str,
        path: str,
        version: int | str | None,
        body: Any = None,
        headers: dict[str, str | None] | None = None,
    ) -> Reply:
        """Compare one request and return the reference's reply."""
        name = f"1.{version}" if isinstance(version, int) else version
        real = self.reference.call(method, path, body, name, headers)
        self._note_coverage(method, path, real)
        if real.status >= 500:  # a defect of the reference, not something to imitate
            return real
        expected = view(real)
        try:
            got = view(self.subject.call(method, path, body, name, headers), self.subject.prefix)
            if expected["status"] == got["status"] == 200:
                drop_newer_standard_names(expected["body"], got["body"])
                if "&limit=" in path:
                    unlimited = self.reference.call(
                        method, path.partition("&limit=")[0], None, name
                    )
                    everything = canonical(unlimited.json())
                    expected["body"] = limited_answer(everything, got["body"], expected["body"])
            problem = difference(expected, got)
        except (OSError, http.client.HTTPException) as error:
            problem = f"no reply: {error!r}"
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            problem = f"malformed reply: {error!r}"
        if problem is None:
            self.passed += 1
            return real
        self.failed += 1
        if self.failed <= self.show:
            print(f"FAIL request {self.passed + self.failed}: {method} {path} at {name}")
            if body is not None or headers:
                print(f"  sent {body if isinstance(body, bytes) else text(body)!s} {headers or ''}")
            print(f"  {problem}")
        return real

    def _note_coverage(self, method: str, path: str, reply: Reply) -> None:
        parts = path.partition("?")[0].split("/")
        route = "/".join("*" if index in (2, 4) else part for index, part in enumerate(parts))
        empty = reply.raw.startswith(b'{"allocation_requests": []')
        self.coverage[f"{route} {method}"][f"{reply.status}{' (empty)' if empty else ''}"] += 1
