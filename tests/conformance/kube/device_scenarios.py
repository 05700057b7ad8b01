"""The families that need no feature gate and are about which devices a claim gets."""

from __future__ import annotations

import copy

from device_kit import (
    ADMIN_NAMESPACE,
    FABRIC,
    GPUS,
    MIG_PROFILES,
    MODELS,
    NICS,
    PCIE_ROOT,
    DeviceScenario,
    cel,
    exactly,
    first_of,
    only_on,
    want,
)
from device_selectors import FAILING, SOUND, perhaps, spell
from scenario_kit import HOST, Obj, name_of


def in_class_or_claim(s: DeviceScenario, selectors: list[str], probability: float) -> list[str]:
    """Perhaps move the selectors to the class `gpu`. Return those left for the claim."""
    if not s.chance(probability):
        return selectors
    device_class = s.device_class("gpu")
    assert device_class
    device_class["spec"]["selectors"] += cel(selectors)
    return []


def selectors(s: DeviceScenario) -> None:
    """Asking for all devices shows the selector's verdict on each device of the chosen node."""
    pieces = s.equip((2, 6, 8, 8), mixed=0.8, mig=0.15)
    chosen = [spell(s, s.variant(*SOUND))]
    if s.index >= len(SOUND) or s.chance(0.1):
        other = spell(s, s.pick(*SOUND))
        joined = f"({chosen[0]}) {s.pick('&&', '||', '|| !')} ({other})"
        chosen = s.pick([joined], [joined], [*chosen, other])
    count = s.pick(None, None, None, None, 3, 5)
    if count:
        s.occupy(pieces, 0.25)
    s.ask(exactly("gpus", want("gpu", count, *in_class_or_claim(s, chosen, 0.15))))


def selector_errors(s: DeviceScenario) -> None:
    """A node has one slice of GPUs, so whether the search meets the error is not left to chance."""
    pieces = s.equip((1, 2, 4))
    s.occupy(pieces, 0.3)
    if s.chance(0.25):  # The device filter never sees the other nodes.
        s.pod["spec"]["nodeSelector"] = {HOST: name_of(s.pick(*s.nodes))}
    chosen = [*perhaps(s, 0.3), spell(s, s.variant(*FAILING))]
    wanted = want("gpu", s.pick(1, 1, 2, None), *in_class_or_claim(s, chosen, 0.2))
    if s.chance(0.2):
        s.ask(first_of("gpus", *s.rng.sample([wanted, want("gpu")], 2)))
    else:
        s.ask(exactly("gpus", wanted))


def mig_profile(s: DeviceScenario) -> str:
    return f'device.attributes["{GPUS}"].profile == "{s.pick(*MIG_PROFILES)}"'


def counts(s: DeviceScenario) -> None:
    shape = s.variant(
        "count", "all", "requests", "backtrack", "mig", "all and one", "count", "any", "many", "all"
    )
    if shape == "many":  # A claim holds 32 devices at most.
        for node, size in zip(s.nodes, (s.pick(32, 35), s.pick(4, 32))):
            s.publish(GPUS, name_of(node), s.gpus(size))
        s.ask(exactly("gpus", want("gpu", s.pick(None, None, None, 32, 33))))
        return
    pieces = s.equip(
        mixed=0.5 if shape == "backtrack" else 0.15, mig=0.8 if shape == "mig" else 0.1
    )
    s.occupy(pieces, 0.45)
    if shape == "count":
        s.ask(exactly("gpus", want(s.pick("gpu", "large-gpu"), s.pick(1, 2, 3, 4, 8))))
    elif shape == "all":
        s.ask(exactly("gpus", want(s.pick("gpu", "large-gpu"), None, *perhaps(s, 0.5))))
    elif shape == "requests":
        s.equip_nics()
        rdma = s.some([f'device.attributes["{NICS}"].rdma'], 0.6)
        gpus = exactly("gpus", want("gpu", s.pick(1, 2), *perhaps(s, 0.5)))
        s.ask(gpus, exactly("nic", want("nic", 1, *rdma)))
    elif shape == "backtrack":  # The first request must give up what the second needs.
        narrow = spell(s, s.pick("$A.index == 0", "$A.index < 2", *perhaps(s, 1)))
        s.ask(exactly("wide", want("gpu", s.pick(1, 2))), exactly("narrow", want("gpu", 1, narrow)))
    elif shape == "mig":
        s.ask(*(exactly(f"part{i}", want("mig", 1, mig_profile(s))) for i in range(s.pick(1, 2))))
    elif shape == "all and one":
        everything = exactly("all", want("gpu", None, spell(s, "$A.index < $small")))
        s.ask(*s.rng.sample([everything, exactly("one", want("gpu"))], 2))
    else:
        s.equip_nics()
        s.ask(exactly("things", want("anything", s.pick(1, 3, 5, None))))


def alternatives(s: DeviceScenario) -> None:
    shape = s.variant("models", "sizes", "kinds", "later", "constrained", "all", "models", "absent")
    pieces = s.equip(mig=0.7 if shape == "kinds" else 0)
    s.occupy(pieces, 0.4)
    sizes = [want("gpu", count, *perhaps(s, 0.3)) for count in (s.pick(8, 4), s.pick(3, 2), 1)]
    if shape == "models":
        products = [f'$A.productName == "{m.product}"' for m in s.rng.sample(MODELS, s.pick(2, 4))]
        s.ask(first_of("gpu", *(want("gpu", s.pick(1, 2), spell(s, p)) for p in products)))
    elif shape == "sizes":
        s.ask(first_of("gpus", *sizes[: s.pick(2, 3)]))
    elif shape == "kinds":
        s.attach("rack-1", 2)
        s.ask(first_of("any", want("large-gpu", 2), want("mig", 1, mig_profile(s)), want("fabric")))
    elif shape == "later":  # One request can push the other to a later alternative.
        fixed = exactly("display", want("gpu", s.pick(1, 2), *perhaps(s, 0.5)))
        s.ask(*s.rng.sample([first_of("compute", *sizes), fixed], 2))
    elif shape == "constrained":
        s.equip_nics()
        scope = s.pick(["gpus", "nic"], ["gpus/best", "nic"], ["gpus/good", "nic"], ["gpus"])
        s.ask(
            first_of("gpus", want("gpu", 4), want("gpu", 2), want("gpu", 1)),
            exactly("nic", want("nic")),
            constraints=[{"requests": scope, "matchAttribute": PCIE_ROOT}],
        )
    elif shape == "all":
        s.ask(first_of("gpus", want("gpu", None, *perhaps(s, 0.7)), sizes[1]))
    else:
        s.ask(first_of("gpus", sizes[2], want(s.pick("retired", "mig", "nic"))))


def constraints(s: DeviceScenario) -> None:
    shape = s.variant("one", "nic", "pairs", "absent", "two", "mig", "some", "nic", "all", "typed")
    pieces = s.equip((2, 4, 4, 8, 8), mixed=0.4, mig=0.9 if shape == "mig" else 0)
    s.occupy(pieces, 0.45)

    def match(attribute: str, *requests: str) -> Obj:
        name = attribute if "/" in attribute else f"{GPUS}/{attribute}"
        return {"matchAttribute": name, **({"requests": list(requests)} if requests else {})}

    def gpus(name: str, *sizes: int | None) -> Obj:
        return exactly(name, want("gpu", s.pick(*sizes), *perhaps(s, 0.25)))

    common = s.pick("numa", "productName", "computeCapability", PCIE_ROOT)
    if shape == "one":
        s.ask(gpus("gpus", 2, 3, 4), constraints=[match(common)])
    elif shape == "nic":
        s.occupy(s.equip_nics(), 0.2, 1)
        requests = s.rng.sample([gpus("gpus", 1, 2), exactly("nic", want("nic"))], 2)
        s.ask(*requests, constraints=[match(s.pick(PCIE_ROOT, PCIE_ROOT, PCIE_ROOT, "numa"))])
    elif shape == "pairs":
        s.equip_nics()
        requests = [
            r for i in "ab" for r in (gpus(f"gpu-{i}", 1), exactly(f"nic-{i}", want("nic")))
        ]
        s.ask(*requests, constraints=[match(PCIE_ROOT, f"gpu-{i}", f"nic-{i}") for i in "ab"])
    elif shape == "absent":
        s.ask(gpus("gpus", 1, 2, 2), constraints=[match(s.pick("nvlink", "nvlink", "ecc", "nil"))])
    elif shape == "two":
        s.ask(gpus("a", 1, 2), gpus("b", 1), constraints=[match(common), match("ecc")])
    elif shape == "mig":
        parts = [exactly(f"part{i}", want("mig", 1, *s.some([mig_profile(s)], 0.5))) for i in "ab"]
        s.ask(*parts, constraints=[match("parentUUID")])
    elif shape == "some":
        rules = [match(common, "a", "c"), *s.some([match("numa", "b", "c")], 0.5)]
        s.ask(gpus("a", 1), gpus("b", 1, 2), gpus("c", 1), constraints=rules)
    elif shape == "all":
        attribute = s.pick("driverVersion", "index")
        if attribute == "index":  # The error names a device, so only one node may raise it.
            s.pod["spec"]["nodeSelector"] = {HOST: pieces[0]["spec"]["nodeName"]}
        few = want("gpu", None, spell(s, "$A.index < 2"))
        s.ask(exactly("gpus", few), constraints=[match(attribute)])
    else:  # The number 0 is not the string "0".
        for gpu in s.some([d for piece in pieces for d in piece["spec"]["devices"]], 0.4):
            for key in {"numa", f"{GPUS}/numa"} & gpu["attributes"].keys():
                gpu["attributes"][key] = {"string": str(gpu["attributes"][key]["int"])}
        s.ask(exactly("gpus", want("gpu", s.pick(2, 3))), constraints=[match("numa")])


def local_pools(s: DeviceScenario, shape: str) -> None:
    """Several slices or generations to a pool. At most one pool is broken, for one error text."""
    live = []
    for position, node in enumerate(s.most_nodes()):
        pool, size = name_of(node), s.pick(1, 2, 2, 4)
        first, second = s.gpus(size), s.gpus(s.pick(1, 2), first=size)
        if shape == "slices":
            live += [s.publish(GPUS, pool, part, slices=2) for part in (first, second)]
        elif shape == "generations":
            for old in range(s.pick(0, 1, 2)):
                s.publish(GPUS, pool, s.gpus(4, first=4 * old), generation=s.pick(2, 9), slices=2)
            live.append(s.publish(GPUS, pool, s.pick(first, first, first, []), generation=10))
        elif shape == "incomplete" and position == 0:
            if s.chance(0.5):
                s.publish(GPUS, pool, s.gpus(8))
            live.append(s.publish(GPUS, pool, s.gpus(4), generation=2, slices=s.pick(2, 3)))
        elif shape == "incomplete NICs" and position == 0:
            s.publish(NICS, pool, s.nics(1), slices=2)
            live.append(s.publish(GPUS, pool, first))
        elif shape == "duplicate" and position == 0:
            s.publish(GPUS, pool, first, slices=2)
            s.publish(GPUS, pool, [*second, copy.deepcopy(first[0])], slices=2)
            if s.chance(0.4):
                node["spec"]["unschedulable"] = True
        elif shape == "two pools":
            for i, part in enumerate((first, second)):
                live.append(s.publish(GPUS, f"{pool}/board-{i}", part, {"nodeName": pool}))
        else:
            live.append(s.publish(GPUS, pool, first))
    s.occupy(live, 0.25, 1)
    count = s.pick(None, 1, 3, 4) if "incomplete" in shape else s.pick(None, 1, 2, 2, 3, 4)
    s.ask(exactly("gpus", want("gpu", count, *perhaps(s, 0.2))))


def pools(s: DeviceScenario) -> None:
    shape = s.variant(
        *("slices", "network", "generations", "incomplete", "both", "racks", "two pools"),
        *("generations", "network", "moved", "incomplete", "duplicate", "both", "incomplete NICs"),
    )
    fast = s.some([f'device.attributes["{FABRIC}"].tier == "fast"'], 0.4)
    remote = exactly("fpga", want("fabric", s.pick(1, 1, 2, 3, None), *fast))
    if shape == "network":
        s.occupy([s.attach("rack-1", s.pick(2, 4, 6))], 0.5, 2)
        s.ask(remote)
    elif shape == "racks":
        s.occupy([s.attach(f"rack-{i}", s.pick(1, 2, 3)) for i in range(s.pick(2, 3))], 0.3, 1)
        s.ask(remote)
    elif shape == "both":
        s.occupy([*s.equip(), s.attach("rack-1", 4)], 0.3, 1)
        s.ask(*s.rng.sample([remote, exactly("gpu", want("gpu"))], 2))
    elif shape == "moved":  # The newer generation reaches other nodes than the older.
        for generation in (1, 2):
            piece = s.attach(
                "rack-1", s.pick(2, 3), {"nodeSelector": only_on(*s.several(s.nodes, 2))}
            )
            piece["spec"]["pool"]["generation"] = generation
        s.ask(remote)
    else:
        local_pools(s, shape)


def admin_access(s: DeviceScenario) -> None:
    shape = s.variant("all", "count", "watched", "both", "two claims")
    pieces = s.equip((1, 2, 4))
    s.occupy(pieces, 0.3 if shape == "watched" else 0.7, 4)
    if shape == "watched":  # A monitor's claim leaves its devices free.
        for piece in s.several(pieces, 3):
            claim = s.allocated(piece, piece["spec"]["devices"], ADMIN_NAMESPACE, admin=True)
            s.run_with(claim, s.node_of(piece))
        s.ask(exactly("gpus", want("gpu", s.pick(1, 2, None))))
        return
    s.pod["metadata"]["namespace"] = ADMIN_NAMESPACE
    count = None if shape == "all" else s.pick(1, 2, 4)
    requests = [exactly("monitor", want("gpu", count, *perhaps(s, 0.3), adminAccess=True))]
    if shape in ("both", "two claims"):
        requests.insert(s.pick(0, 1), exactly("work", want("gpu")))
    for group in [[request] for request in requests] if shape == "two claims" else [requests]:
        s.ask(*group)
