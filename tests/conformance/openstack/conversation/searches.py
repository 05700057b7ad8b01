"""Searches for providers and for allocation candidates."""

from __future__ import annotations

from collections.abc import Sequence
from urllib.parse import urlencode

from conversation.state import PROVIDERS, SHARING, TRAITS, Conversation, Provider

Query = list[tuple[str, str]]


def resource_terms(talk: Conversation, classes: Sequence[str]) -> str:
    if talk.chance(0.015):
        return talk.rng.choice(
            ["VCPU", "VCPU:0", "VCPU:-1", "VCPU:x", "VCPU:1,", "CUSTOM_ABSENT:1", ""]
        )
    return ",".join(f"{name}:{talk.amount(name)}" for name in classes)


def trait_terms(talk: Conversation, version: int, likely: Sequence[str]) -> str:
    terms = talk.some(likely or TRAITS, 1, 2)
    if talk.has(version, 22, 0.45):
        unlikely = [trait for trait in TRAITS if trait not in likely or talk.chance(0.1)]
        terms = terms[: talk.rng.randint(0, 1)] + ["!" + talk.rng.choice(unlikely or TRAITS)]
    return ",".join(terms)


def constraints(
    talk: Conversation, version: int, like: Provider, since: tuple[int, int, int]
) -> Query:
    """required, member_of and in_tree, given the versions that introduced them."""
    query: Query = []
    if talk.has(version, since[0], 0.3):
        query.append(("required", trait_terms(talk, version, like.traits)))
    if talk.has(version, 39, 0.25):
        query.append(("required", "in:" + ",".join(talk.some(TRAITS, 2, 4))))
    for repeat in (since[1], 24):
        if talk.has(version, repeat, 0.16):
            forbid = talk.has(version, 32, 0.4)
            pool = [a for a in talk.aggregates if (a in like.aggregates) != forbid]
            chosen = talk.some(pool or talk.aggregates, 1, 2) + [talk.new_uuid()] * talk.chance(0.1)
            operator = "in:" if talk.chance(0.95 if len(chosen) > 1 else 0.3) else ""
            query.append(("member_of", "!" * forbid + operator + ",".join(chosen)))
    if talk.has(version, since[2], 0.12):
        query.append(("in_tree", talk.rng.choice([*talk.tree(like.root), talk.target()[0]])))
    if talk.chance(0.02):
        key = talk.rng.choice(["required", "member_of", "in_tree", "colour"])
        query = [(key, talk.rng.choice(["", "!", "in:", "a b"]))]
    return query


def list_providers(talk: Conversation) -> None:
    rp, version = talk.pick(), talk.version()
    like = talk.providers[rp]
    query = constraints(talk, version, like, (18, 3, 14))
    if talk.has(version, 4, 0.5):
        query.append(
            ("resources", resource_terms(talk, talk.some([*like.inventories] or ["VCPU"], 1, 2)))
        )
    if talk.chance(0.2):
        query.append(
            talk.rng.choice([("name", like.name), ("uuid", rp), ("uuid", "12"), ("name", "rp")])
        )
    talk.send("GET", f"{PROVIDERS}?{urlencode(query, safe=':,!')}", version)


def granular_groups(
    talk: Conversation, version: int, stocked: list[Provider], taken: list[str]
) -> Query:
    named = talk.has(version, 33, 0.5)
    suffixes = talk.some(["_NET", "_gpu-0", "A", "7"] if named else ["1", "2", "3", "42"], 1, 3)
    query: Query = []
    asked = set()
    for suffix in suffixes:
        like = talk.rng.choice(stocked)
        classes = talk.some(list(like.inventories), 1, 2)
        asked.update(classes)
        query.append((f"resources{suffix}", resource_terms(talk, classes)))
        if talk.chance(0.5):
            query += [
                (key + suffix, v) for key, v in constraints(talk, version, like, (25, 25, 31))
            ]
    if talk.has(version, 36, 0.5):
        subtree = talk.some(suffixes, 2, 3)
        above = talk.providers[talk.rng.choice(stocked).parent or stocked[0].root]
        if talk.chance(0.5):  # a group without resources, standing for an ancestor
            query.append(("required_TOP", talk.rng.choice(above.traits or TRAITS)))
            suffixes.append("_TOP")
            subtree += ["_TOP"] * talk.chance(0.95)
        query.append(("same_subtree", ",".join(subtree + ["_ABSENT"] * talk.chance(0.03))))
        if talk.chance(0.15):
            query.append(("same_subtree", ",".join(talk.some(suffixes, 1, 2))))
    if asked & set(taken):  # any other policy makes the reference corrupt the amounts
        query.append(("group_policy", "none"))
    elif talk.chance(0.96 if len(suffixes) > 1 else 0.3):
        query.append(("group_policy", talk.rng.choice(["none", "isolate"])))
    return query


def candidates(talk: Conversation) -> None:
    version = talk.version(talk.rng.choice([10, 25, 29, 36]))
    anchor = talk.providers[talk.providers[talk.pick()].root]
    pools = [provider for provider in talk.providers.values() if SHARING in provider.traits]
    near = [talk.providers[rp] for rp in talk.tree(anchor.root)] + talk.some(pools, 0, 1)
    stocked = [provider for provider in near if provider.inventories]
    if not stocked:
        return
    classes = talk.some(sorted({name for p in stocked for name in p.inventories}), 1, 3)
    granular = talk.has(version, 25, 0.55)
    # Beside other groups, the reference ties an unsuffixed group that sharing providers
    # alone can satisfy to one arbitrary tree.
    pooled = {name for pool in pools for name in pool.inventories}
    if granular and (talk.chance(0.35) or pooled.issuperset(classes)):
        classes = []
    query: Query = []
    if classes:
        query.append(("resources", resource_terms(talk, classes)))
        query += constraints(talk, version, talk.rng.choice([anchor, *stocked]), (17, 21, 31))
    if granular:
        query += granular_groups(talk, version, stocked, classes)
    if talk.has(version, 35, 0.2):
        query.append(("root_required", trait_terms(talk, version, anchor.traits)))
    if version >= 29 and talk.chance(0.2):
        query.append(("limit", talk.rng.choice(["1", "2", "3", "5", "1000", "1000", "0"])))
    elif talk.has(version, 16, 0.1):
        query.append(("limit", "100000"))
        query.reverse()  # cuts nothing, so it is compared like any other answer
    talk.send("GET", f"/allocation_candidates?{urlencode(query, safe=':,!')}", version)
