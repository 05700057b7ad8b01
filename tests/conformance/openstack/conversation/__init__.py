"""A random conversation with Placement. The same seed gives the same requests."""

from __future__ import annotations

from collections.abc import Callable

from placement_judge import Judge

from conversation import allocations, protocol, providers, searches
from conversation.state import CUSTOM_CLASSES, CUSTOM_TRAITS, NEWEST, PROVIDERS, Conversation


def converse(judge: Judge, seed: int, steps: int) -> None:
    talk = Conversation(judge, seed)
    actions: dict[Callable[[Conversation], object], int] = {
        providers.add_host: 5,
        providers.edit_provider: 5,
        providers.read_provider: 7,
        searches.list_providers: 8,
        providers.edit_inventory: 8,
        providers.edit_traits: 3,
        providers.edit_aggregates: 3,
        providers.edit_catalogue: 7,
        searches.candidates: 30,
        allocations.claim: 9,
        allocations.claim_many: 4,
        allocations.read_or_release: 5,
        allocations.usages: 4,
        allocations.reshape: 3,
        protocol.probe: 5,
    }
    for name in CUSTOM_CLASSES:
        talk.send("PUT", f"/resource_classes/{name}", NEWEST)
    for name in CUSTOM_TRAITS:
        talk.send("PUT", f"/traits/{name}", NEWEST)
    for step in range(steps):
        # The search takes different paths in flat clouds, with trees, and with sharing.
        talk.trees, talk.sharing = step >= steps // 5, step >= steps // 2
        if len(talk.providers) < 5 or step in (steps // 5, steps // 2):
            providers.add_host(talk)
        else:
            talk.rng.choices(list(actions), list(actions.values()))[0](talk)
    for rp in talk.providers:
        for part in ("", "/inventories", "/traits", "/aggregates", "/allocations", "/usages"):
            talk.send("GET", f"{PROVIDERS}/{rp}{part}", NEWEST)
