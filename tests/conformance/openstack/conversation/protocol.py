"""Requests about HTTP itself: versions, methods, media types and tokens."""

from __future__ import annotations

from conversation.state import PROVIDERS, Conversation


def probe(talk: Conversation) -> None:
    path = talk.rng.choice(["/", PROVIDERS, f"{PROVIDERS}/{talk.pick()}", "/resource_classes/VCPU"])
    version, project = talk.version(), talk.projects[0]
    kind = talk.rng.randrange(7)
    if kind == 0:
        talk.send(
            "GET", path, talk.rng.choice([None, "latest", "1.40", "2.0", "0.9", "1", "one.two"])
        )
    elif kind == 1:
        routes = [
            path,
            "/allocations",
            "/allocation_candidates",
            "/usages",
            "/traits",
            "/nowhere",
        ]
        talk.send("PATCH", talk.rng.choice(routes), version)
    elif kind == 2:
        talk.send(
            "GET", path, version, None, {"x-auth-token": talk.rng.choice([None, "bob:project"])}
        )
    elif kind == 3:
        accept = talk.rng.choice([None, "*/*", "text/plain", "text/html, application/json;q=0.5"])
        talk.send("GET", path, version, None, {"accept": accept})
    elif kind == 4:
        content_type = talk.rng.choice([None, "text/plain", "application/json; charset=UTF-8"])
        talk.send(
            "POST",
            "/resource_classes",
            version,
            {"name": "CUSTOM_SPARE_1"},
            {"content-type": content_type},
        )
    elif kind == 5:
        token = f"bob:{talk.rng.choice(talk.projects[:2])}"
        talk.send(
            "GET",
            f"/usages?project_id={project}",
            version,
            None,
            {"x-auth-token": token, "x-roles": "reader"},
        )
    else:
        talk.send("GET", talk.rng.choice(["/", f"{PROVIDERS}/12", "/allocations/12"]), version)
