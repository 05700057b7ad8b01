"""Requests about providers and their parts, and about traits and resource classes."""

from __future__ import annotations

from typing import Any

from placement_judge import Json

from conversation.state import (
    CUSTOM_CLASSES,
    NEWEST,
    PROVIDERS,
    SHARING,
    TOTALS,
    TRAITS,
    Conversation,
)

MAX_PROVIDERS = 45


def add_provider(
    talk: Conversation, parent: str | None, classes: list[str], sharing: bool = False
) -> str:
    rp = talk.new_uuid()
    path = f"{PROVIDERS}/{rp}"
    body = {
        "uuid": rp,
        "name": f"rp-{rp[:8]}",
        **({"parent_provider_uuid": parent} if parent else {}),
    }
    talk.send("POST", PROVIDERS, talk.rng.randint(14 if parent else 0, NEWEST), body)
    parts = {
        "inventories": {name: talk.inventory(name) for name in classes},
        "traits": talk.some(TRAITS, 0, 3) + [SHARING] * sharing,
        "aggregates": talk.some(talk.aggregates, int(sharing), 1 if parent else 2),
    }
    for generation, (part, value) in enumerate(item for item in parts.items() if item[1]):
        talk.send(
            "PUT",
            f"{path}/{part}",
            NEWEST,
            {part: value, "resource_provider_generation": generation},
        )
    talk.refresh(rp)
    return rp


def add_host(talk: Conversation) -> None:
    if len(talk.providers) >= MAX_PROVIDERS:
        return
    pools = sum(SHARING in provider.traits for provider in talk.providers.values())
    if talk.sharing and (not pools or talk.chance(0.3)):
        add_provider(
            talk, None, talk.some(["DISK_GB", "DISK_GB", "IPV4_ADDRESS"], 1, 2), sharing=True
        )
    elif talk.trees and talk.chance(0.75):
        root = add_provider(talk, None, talk.some(["DISK_GB", "MEMORY_MB", "VCPU"], 0, 2))
        for _ in range(2):
            numa = add_provider(talk, root, ["VCPU", *talk.some(["MEMORY_MB"], 0, 1)])
            for _ in range(talk.rng.randint(0, 2)):
                add_provider(talk, numa, talk.some(["SRIOV_NET_VF", "VGPU", "CUSTOM_WIDGET"], 1, 2))
    elif talk.chance(0.25):
        add_provider(talk, None, talk.some(CUSTOM_CLASSES[:2], 1, 1))
    else:
        add_provider(talk, None, ["VCPU", "MEMORY_MB", *talk.some(["DISK_GB", "VGPU"], 0, 2)])


def edit_provider(talk: Conversation) -> None:
    rp, provider = talk.target()
    version, other = talk.version(), talk.pick()
    name = talk.providers[other].name if talk.chance(0.2) else f"hôte {talk.new_uuid()[:8]}"
    body: Json = {"name": name}
    method = talk.rng.choice(["POST", "PUT", "PUT", "DELETE"])
    if talk.trees and SHARING not in provider.traits and talk.has(version, 14, 0.6):
        parent = talk.rng.choice(
            [None, provider.parent, talk.pick(), talk.pick(), rp, talk.new_uuid()]
        )
        if parent not in talk.providers or SHARING not in talk.providers[parent].traits:
            body["parent_provider_uuid"] = parent
    if method == "POST":
        body["uuid"] = (
            rp if name != talk.providers[other].name and talk.chance(0.3) else talk.new_uuid()
        )
        talk.send(method, PROVIDERS, version, talk.spoil(body))
    else:
        talk.send(
            method, f"{PROVIDERS}/{rp}", version, talk.spoil(body) if method == "PUT" else None
        )
    talk.refresh()


def read_provider(talk: Conversation) -> None:
    rp, provider = talk.target()
    one_class = "/inventories/" + talk.rng.choice([*provider.inventories, "VCPU"])
    parts = ["", "/inventories", one_class, "/usages", "/aggregates", "/traits", "/allocations"]
    talk.send("GET", f"{PROVIDERS}/{rp}{talk.rng.choice(parts)}", talk.version())


def edit_inventory(talk: Conversation) -> None:
    rp, provider = talk.target()
    path, version = f"{PROVIDERS}/{rp}/inventories", talk.version()
    name = talk.rng.choice([*provider.inventories] * 4 + [*TOTALS, "CUSTOM_ABSENT"])
    record = talk.inventory(name)
    if talk.chance(0.15):
        record["reserved"] = record["total"] + talk.rng.randint(0, 1)
    elif talk.chance(0.04):
        record["total"] = 2**31
    generation = {"resource_provider_generation": talk.generation(provider)}
    kind = talk.rng.randrange(12)
    if kind < 4:
        kept = {key: value for key, value in provider.inventories.items() if talk.chance(0.85)}
        talk.send(
            "PUT",
            path,
            version,
            talk.spoil({"inventories": {**kept, name: record}, **generation}),
        )
    elif kind < 7:
        talk.send("PUT", f"{path}/{name}", version, talk.spoil({**record, **generation}))
    elif kind < 9:
        talk.send("POST", path, version, talk.spoil({"resource_class": name, **record}))
    else:
        talk.send("DELETE", path if kind == 9 else f"{path}/{name}", version)
    talk.refresh(rp)


def edit_traits(talk: Conversation) -> None:
    rp, provider = talk.target()
    traits = talk.some(TRAITS, 0, 4) + [SHARING] * (SHARING in provider.traits)
    if talk.chance(0.2):
        traits = talk.rng.choice([provider.traits, [*traits, "CUSTOM_ABSENT"]])
    body = talk.spoil({"traits": traits, "resource_provider_generation": talk.generation(provider)})
    method = "DELETE" if talk.chance(0.2) else "PUT"
    talk.send(
        method, f"{PROVIDERS}/{rp}/traits", talk.version(6), body if method == "PUT" else None
    )
    talk.refresh(rp)


def edit_aggregates(talk: Conversation) -> None:
    rp, provider = talk.target()
    version = talk.version(1)
    body: Any = talk.some(talk.aggregates, 0, 3)
    if talk.chance(0.1):
        body += talk.rng.choice([body[:1], ["not-a-uuid"]])
    if talk.has(version, 19, 0.95):
        body = {"aggregates": body, "resource_provider_generation": talk.generation(provider)}
    talk.send("PUT", f"{PROVIDERS}/{rp}/aggregates", version, talk.spoil(body))
    talk.refresh(rp)


def edit_catalogue(talk: Conversation) -> None:
    """Traits and resource classes themselves."""
    spare = ["CUSTOM_SPARE_1", "CUSTOM_SPARE_2"]
    names = [*spare, *spare, "CUSTOM_lower", "NOT_CUSTOM", "CUSTOM_" + "X" * 249]
    method = talk.rng.choice(["GET", "PUT", "PUT", "DELETE", "LIST", "POST"])
    if talk.chance(0.5):
        used = sorted({t for provider in talk.providers.values() for t in provider.traits})
        version, name = talk.version(6), talk.rng.choice(names + talk.some(used, 2, 2))
        if method in ("LIST", "POST"):
            filters = [
                "name=startswith:CUSTOM_P",
                f"name=in:{name},{SHARING}",
                "name=CUSTOM_FAST",
            ]
            associated = ["associated=true", "associated=False", "associated=maybe"]
            query = "&".join(talk.some(filters, 0, 1) + talk.some(associated, 0, 1))
            talk.send("GET", f"/traits?{query}", version)
        else:
            talk.send(method, f"/traits/{name}", version)
        return
    used = sorted({c for provider in talk.providers.values() for c in provider.inventories})
    version, name = talk.version(2), talk.rng.choice(names + talk.some(used, 2, 2))
    if method == "LIST":
        talk.send("GET", "/resource_classes", version)
    elif method == "POST":
        talk.send("POST", "/resource_classes", version, talk.spoil({"name": name}))
    elif method == "PUT" and version < 7:  # a rename
        old, new = talk.rng.choice([*spare, "VCPU"]), talk.rng.choice(spare)
        talk.send("PUT", f"/resource_classes/{old}", version, {"name": new})
    else:
        talk.send(method, f"/resource_classes/{name}", version)
