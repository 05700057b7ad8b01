"""Requests that write, move, release and count allocations."""

from __future__ import annotations

import json
from urllib.parse import urlencode

from placement_judge import Json, text

from conversation.state import NEWEST, PROVIDERS, Conversation


def wanted(talk: Conversation) -> Json:
    """Allocations in one tree, often near or just over what is left."""
    allocations: Json = {}
    stocked = [rp for rp, provider in talk.providers.items() if provider.inventories]
    tree = talk.tree(talk.rng.choice(stocked or list(talk.providers)))
    for rp in talk.some([rp for rp in tree if rp in stocked] or tree, 1, 2):
        inventories = talk.providers[rp].inventories
        amounts = {name: talk.amount(name) for name in talk.some([*inventories] or ["VCPU"], 1, 2)}
        if inventories and talk.chance(0.2):
            name = next(iter(amounts))
            amounts[name] = max(1, talk.room(rp, inventories)[name] + talk.rng.randint(0, 1))
        elif talk.chance(0.05):
            amounts[talk.rng.choice(["PCPU", "CUSTOM_ABSENT"])] = 1
        allocations[rp] = {"resources": amounts}
    return {talk.new_uuid(): {"resources": {"VCPU": 1}}} if talk.chance(0.03) else allocations


def pick_consumer(talk: Conversation) -> str:
    if talk.consumers and talk.chance(0.45):
        return talk.rng.choice(talk.consumers)
    return talk.released.pop() if talk.released and talk.chance(0.5) else talk.new_uuid()


def consumer_body(talk: Conversation, consumer: str, allocations: Json, version: int) -> Json:
    body: Json = {"allocations": allocations}
    if version < 12:
        body["allocations"] = [
            {"resource_provider": {"uuid": rp}, **a} for rp, a in allocations.items()
        ]
    if talk.has(version, 8, 0.99):
        body.update(project_id=talk.rng.choice(talk.projects), user_id=talk.rng.choice(talk.users))
    if talk.has(version, 28, 0.99):
        current = talk.held_by(consumer).get("consumer_generation")
        body["consumer_generation"] = (
            talk.rng.choice([None, 0, 1, 9]) if talk.chance(0.1) else current
        )
    if allocations and talk.has(version, 34, 0.3):
        body["mappings"] = {"": list(allocations)}
    if talk.has(version, 38, 0.98):
        body["consumer_type"] = talk.rng.choice(["INSTANCE", "INSTANCE", "MIGRATION"])
    return body


def claim(talk: Conversation) -> None:
    consumer, version = pick_consumer(talk), talk.version()
    wish = {} if talk.chance(0.08) else wanted(talk)
    if talk.disputed({consumer: wish}):
        return
    body = consumer_body(talk, consumer, wish, version)
    talk.send("PUT", f"/allocations/{consumer}", version, talk.spoil(body))
    talk.settle([consumer])


def claim_many(talk: Conversation) -> None:
    version = talk.version(13)
    wishes = {pick_consumer(talk): wanted(talk) for _ in range(talk.rng.randint(1, 2))}
    if talk.consumers and talk.chance(0.4):  # hand allocations over, as a migration does
        source = talk.rng.choice(talk.consumers)
        held = json.loads(text(talk.held_by(source)["allocations"]))  # in a fixed order
        wishes = {talk.new_uuid(): held, source: {}}
    elif talk.chance(0.3):  # each may fit alone and not both together
        wishes[talk.new_uuid()] = next(iter(wishes.values()))
    if talk.disputed(wishes):
        return
    body = {name: consumer_body(talk, name, wish, version) for name, wish in wishes.items()}
    talk.send("POST", "/allocations", version, talk.spoil(body))
    talk.settle(list(wishes))


def read_or_release(talk: Conversation) -> None:
    consumer = talk.rng.choice([*talk.consumers, talk.new_uuid()])
    if talk.chance(0.7):
        talk.send("DELETE", f"/allocations/{consumer}", talk.version())
    talk.settle([consumer])


def usages(talk: Conversation) -> None:
    version = talk.version(talk.rng.choice([9, 38]))
    query = [("project_id", talk.rng.choice([*talk.projects * 3, "nobody"]))] * talk.chance(0.95)
    if talk.chance(0.35):
        query.append(("user_id", talk.rng.choice(talk.users)))
    if talk.has(version, 38, 0.6):
        types = ["INSTANCE", "MIGRATION", "all", "unknown", "ABSENT", "lower"]
        query.append(("consumer_type", talk.rng.choice(types)))
    talk.send("GET", f"/usages?{urlencode(query)}", version)


def reshape(talk: Conversation) -> None:
    """Move one class's inventory, and usually its allocations, to another provider."""
    version, source = talk.version(30), talk.pick()
    destination = talk.rng.choice([rp for rp in talk.tree(source) if rp != source] or [talk.pick()])
    if source == destination or not talk.providers[source].inventories:
        return
    stock = {rp: dict(talk.providers[rp].inventories) for rp in (source, destination)}
    name = talk.rng.choice(list(stock[source]))
    stock[destination][name] = stock[source].pop(name)
    inventories = {
        rp: {
            "inventories": stock[rp],
            "resource_provider_generation": talk.generation(talk.providers[rp]),
        }
        for rp in stock
    }
    moved = {}
    for consumer in sorted(
        talk.reference.expect("GET", f"{PROVIDERS}/{source}/allocations")["allocations"]
    ):
        held = {
            rp: a["resources"] for rp, a in sorted(talk.held_by(consumer)["allocations"].items())
        }
        if name in held[source] and talk.chance(0.9):
            held.setdefault(destination, {})[name] = held[source].pop(name)
            moved[consumer] = {
                rp: {"resources": amounts} for rp, amounts in held.items() if amounts
            }
    if talk.disputed(moved, stock):
        return
    allocations = {name: consumer_body(talk, name, wish, version) for name, wish in moved.items()}
    talk.send(
        "POST",
        "/reshaper",
        version,
        talk.spoil({"inventories": inventories, "allocations": allocations}),
    )
    talk.refresh(source, destination)
    talk.settle(list(moved))
    for rp in stock:
        talk.send("GET", f"{PROVIDERS}/{rp}/inventories", NEWEST)
