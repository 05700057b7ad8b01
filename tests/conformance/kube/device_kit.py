"""Building blocks for device scenarios: hardware, slices, classes and claims."""

from __future__ import annotations

import random
from collections.abc import Sequence
from typing import Any, NamedTuple

from scenario_kit import HOST, ZONE, ZONES, Obj, Scenario, name_of, requirement

API = "resource.k8s.io/v1"
GPUS, NICS, FABRIC = "gpu.example.com", "nic.example.com", "fabric.example.com"
PCIE_ROOT = "resource.kubernetes.io/pcieRoot"
FINALIZER = "resource.kubernetes.io/delete-protection"
ADMIN_NAMESPACE = "gpu-admin"
MAX_NODES, MAX_BYSTANDERS = 6, 4


class Model(NamedTuple):
    product: str
    architecture: str
    capability: str
    memory: str


MODELS = (
    Model("Tesla T4", "Turing", "7.5.0", "15Gi"),
    Model("L4", "Ada", "8.9.0", "23034Mi"),
    Model("A100-PCIE-40GB", "Ampere", "8.0.0", "40Gi"),
    Model("A100-SXM4-80GB", "Ampere", "8.0.0", "80Gi"),
    Model("H100 80GB HBM3", "Hopper", "9.0.0", "81559Mi"),
)
DRIVER_VERSIONS = ("535.104.5", "550.54.15", "550.127.8", "570.86.10-rc.1", "570.86.10", "580.9.0")
MIG_PROFILES = {"1g.10gb": "9728Mi", "2g.20gb": "19968Mi", "3g.40gb": "40192Mi"}
ROOTS = ("pci0000:00", "pci0000:40", "pci0000:80", "pci0000:c0")

# Class -> (the only driver that it admits, its selectors).
CLASSES: dict[str, tuple[str | None, list[str]]] = {
    "gpu": (GPUS, [f"device.driver == '{GPUS}' && device.attributes['{GPUS}'].type == 'gpu'"]),
    "mig": (GPUS, [f'device.driver == "{GPUS}"', f'device.attributes["{GPUS}"].type == "mig"']),
    "large-gpu": (
        GPUS,
        [
            f'device.driver == "{GPUS}"',
            f'device.capacity["{GPUS}"].memory.compareTo(quantity("40Gi")) >= 0',
        ],
    ),
    "nic": (NICS, [f'device.driver == "{NICS}"']),
    "fabric": (FABRIC, [f'device.driver == "{FABRIC}"']),
    "anything": (None, []),
}


def device(name: str, attributes: Obj, **capacity: str) -> Obj:
    """An attribute is a bool, an int, a string, or already in the API's form."""
    kinds = {bool: "bool", int: "int", str: "string"}
    typed = {k: v if isinstance(v, dict) else {kinds[type(v)]: v} for k, v in attributes.items()}
    amounts = {key: {"value": value} for key, value in capacity.items()}
    return {"name": name, "attributes": typed, **({"capacity": amounts} if amounts else {})}


def cel(expressions: Sequence[str]) -> list[Obj]:
    return [{"cel": {"expression": expression}} for expression in expressions]


def only_on(*nodes: Obj) -> Obj:
    names = [name_of(node) for node in nodes]
    if len(names) == 1:
        return {
            "nodeSelectorTerms": [{"matchFields": [requirement("metadata.name", "In", *names)]}]
        }
    host = requirement(HOST, "In", *names)
    return {"nodeSelectorTerms": [{"matchExpressions": [host]}]}


def want(device_class: str, count: int | None = 1, *selectors: str, **fields: Any) -> Obj:
    """What a request asks for. A count of None means all devices."""
    amount: Obj = {"allocationMode": "All"} if count is None else {"count": count}
    return {"deviceClassName": device_class, **amount, "selectors": cel(selectors), **fields}


def exactly(name: str, wanted: Obj) -> Obj:
    return {"name": name, "exactly": wanted}


def first_of(name: str, *options: Obj) -> Obj:
    names = ("best", "good", "fair", "poor")
    return {"name": name, "firstAvailable": [{"name": n} | o for n, o in zip(names, options)]}


class DeviceScenario(Scenario):
    """A small cluster, with the means to give it devices and its pods claims."""

    def __init__(self, rng: random.Random, index: int) -> None:
        super().__init__(rng, index)
        self.nodes = self.nodes[:MAX_NODES]
        self.bound = [pod for node in self.nodes for pod in self.pods_on(node)[:2]]
        self.bound = self.rng.sample(self.bound, min(len(self.bound), MAX_BYSTANDERS))
        self._held: set[tuple[str, str, str]] = set()

    def of_kind(self, kind: str) -> list[Obj]:
        return [obj for obj in self.others if obj["kind"] == kind]

    def most_nodes(self, probability: float = 0.85) -> list[Obj]:
        return self.some(self.nodes, probability) or self.nodes[:1]

    # Hardware.

    def gpus(self, count: int, mixed: float = 0.15, first: int = 0) -> list[Obj]:
        """One machine's GPUs. `mixed` is the chance that each is of a model of its own."""
        model, version = self.pick(*MODELS), self.pick(*DRIVER_VERSIONS)
        per_root, linked = self.pick(1, 2, 2, 4), self.chance(0.5)
        numa = self.pick("numa", "numa", "numa", f"{GPUS}/numa")
        devices = []
        for index in range(first, first + count):
            own = self.pick(*MODELS) if self.chance(mixed) else model
            root = index // per_root % len(ROOTS)
            attributes: Obj = {
                "type": "gpu",
                "index": index,
                "uuid": f"GPU-{self.rng.getrandbits(32):08x}",
                "productName": own.product,
                "architecture": own.architecture,
                "computeCapability": {"version": own.capability},
                "driverVersion": {"version": version},
                numa: root // 2,
                PCIE_ROOT: ROOTS[root],
            }
            if self.chance(0.7):
                attributes["ecc"] = self.chance(0.7)
            if linked and self.chance(0.85):
                attributes["nvlink"] = f"island-{index % 2}"
            devices.append(device(f"gpu-{index}", attributes, memory=own.memory))
        if self.chance(0.3):
            self.rng.shuffle(devices)  # The order in the slice counts, not the names.
        return devices

    def migs(self, parents: int) -> list[Obj]:
        devices = []
        for parent in range(8, 8 + parents):
            for slot in range(self.pick(2, 3, 4)):
                profile = self.pick(*MIG_PROFILES)
                attributes = {"type": "mig", "profile": profile, "parentUUID": f"GPU-{parent}"}
                name = f"gpu-{parent}-mig-{slot}"
                devices.append(device(name, attributes, memory=MIG_PROFILES[profile]))
        return devices

    def nics(self, count: int) -> list[Obj]:
        return [
            device(
                f"nic-{index}",
                {
                    "ifName": f"ens{index}f0",
                    "rdma": self.chance(0.7),
                    "speedGbps": self.pick(25, 100, 400),
                    PCIE_ROOT: root,
                },
            )
            for index, root in enumerate(self.rng.sample(ROOTS, count))
        ]

    def publish(
        self,
        driver: str,
        pool: str,
        devices: list[Obj],
        reach: Obj | None = None,
        generation: int = 1,
        slices: int = 1,
    ) -> Obj:
        """Add one slice. Without `reach`, the pool is local to the node of its name."""
        spec = {
            "driver": driver,
            "pool": {"name": pool, "generation": generation, "resourceSliceCount": slices},
            "devices": devices,
            **(reach or {"nodeName": pool}),
        }
        name = f"{pool.replace('/', '-')}-{driver}-{self.rng.getrandbits(20):05x}"
        return self.add(API, "ResourceSlice", name, spec=spec)

    def equip(
        self, sizes: Sequence[int] = (1, 2, 4, 4, 8), mixed: float = 0.15, mig: float = 0
    ) -> list[Obj]:
        """Give most nodes one slice of GPUs, and return the slices."""
        return [
            self.publish(
                GPUS,
                name_of(node),
                self.gpus(self.pick(*sizes), mixed) + self.migs(self.pick(1, 2) * self.chance(mig)),
            )
            for node in self.most_nodes()
        ]

    def equip_nics(self) -> list[Obj]:
        return [
            self.publish(NICS, name_of(node), self.nics(self.pick(1, 2, 2, 4)))
            for node in self.most_nodes()
        ]

    def network_reach(self) -> Obj:
        rule = self.pick(
            requirement(ZONE, "In", self.pick(*ZONES)),
            requirement(ZONE, "In", *self.rng.sample(ZONES, 2)),
            requirement(ZONE, "NotIn", self.pick(*ZONES)),
            requirement("disk", "Exists"),
            requirement("gen", "Gt", "2"),
        )
        selector = {"nodeSelectorTerms": [{"matchExpressions": [rule]}]}
        return {"allNodes": True} if self.chance(0.3) else {"nodeSelector": selector}

    def attach(self, pool: str, count: int, reach: Obj | None = None) -> Obj:
        """Add a pool of accelerators that are reached over the network."""
        devices = [
            device(f"fpga-{i}", {"rack": pool, "tier": self.pick("fast", "slow")}, memory="16Gi")
            for i in range(count)
        ]
        return self.publish(FABRIC, pool, devices, reach or self.network_reach())

    # Claims.

    def claim(self, name: str, *requests: Obj, namespace: str = "", **fields: Any) -> Obj:
        """Add a claim, and those of the known classes that it names."""
        for request in requests:
            for wanted in request.get("firstAvailable") or [request["exactly"]]:
                self.device_class(wanted["deviceClassName"])
        spec = {"devices": {"requests": list(requests), **fields}}
        return self.add(API, "ResourceClaim", name, namespace or self.namespace, spec=spec)

    def device_class(self, name: str) -> Obj | None:
        known = {name_of(obj): obj for obj in self.of_kind("DeviceClass")}
        if name in known or name not in CLASSES:
            return known.get(name)
        return self.add(API, "DeviceClass", name, spec={"selectors": cel(CLASSES[name][1])})

    def refer(self, pod: Obj, **source: str) -> str:
        """Add an entry to the pod's resourceClaims, and return its name."""
        entries = pod["spec"].setdefault("resourceClaims", [])
        name = f"dev{len(entries)}"
        entries.append({"name": name, **source})
        resources = pod["spec"]["containers"][0].setdefault("resources", {})
        resources.setdefault("claims", []).append({"name": name})
        return name

    def use(self, claim: Obj, pod: Obj | None = None) -> Obj:
        self.refer(pod or self.pod, resourceClaimName=name_of(claim))
        return claim

    def ask(self, *requests: Obj, **fields: Any) -> Obj:
        """Give the pending pod a new claim. Names run against the order of use."""
        name = f"want-{9 - len(self.pod['spec'].get('resourceClaims', []))}"
        return self.use(self.claim(name, *requests, **fields))

    def free(self, piece: Obj) -> list[Obj]:
        spec = piece["spec"]
        pool = (spec["driver"], spec["pool"]["name"])
        return [d for d in spec["devices"] if (*pool, d["name"]) not in self._held]

    def allocated(
        self, piece: Obj, devices: list[Obj], namespace: str = "", admin: bool = False
    ) -> Obj:
        """Add a claim that has these devices of the slice, and is reserved for no pod."""
        spec = piece["spec"]
        extra = {"adminAccess": True} if admin else {}
        kind = next(name for name, (driver, _) in CLASSES.items() if driver == spec["driver"])
        if any(d["attributes"].get("type") == {"string": "mig"} for d in devices):
            kind = "anything"
        request = exactly("held", want(kind, len(devices), **extra))
        name = f"held-{len(self.of_kind('ResourceClaim'))}"
        claim = self.claim(name, request, namespace=namespace)
        pool = {"driver": spec["driver"], "pool": spec["pool"]["name"]}
        results = [{"request": "held", **pool, "device": d["name"], **extra} for d in devices]
        allocation: Obj = {"devices": {"results": results}}
        if "nodeName" in spec:
            allocation["nodeSelector"] = only_on(self.node_of(piece))
        elif "nodeSelector" in spec:
            allocation["nodeSelector"] = spec["nodeSelector"]
        claim["metadata"]["finalizers"] = [FINALIZER]
        claim["status"] = {"allocation": allocation}
        if not admin:
            self._held |= {(pool["driver"], pool["pool"], d["name"]) for d in devices}
        return claim

    def node_of(self, piece: Obj) -> Obj:
        """The slice's node, or any node if it is not local."""
        local = [node for node in self.nodes if name_of(node) == piece["spec"].get("nodeName")]
        return self.pick(*(local or self.nodes))

    def reserve(self, claim: Obj, pod: Obj) -> None:
        consumer = {"resource": "pods", "name": name_of(pod), "uid": ""}
        claim["status"].setdefault("reservedFor", []).append(consumer)

    def run_with(self, claim: Obj, node: Obj) -> Obj:
        """Add a running pod that uses an allocated claim."""
        holder = self.bind(node, claim["metadata"]["namespace"])
        self.reserve(self.use(claim, holder), holder)
        return holder

    def occupy(self, pieces: Sequence[Obj], probability: float, most: int = 3) -> list[Obj]:
        """Let running pods hold some devices of some slices, and return the pods."""
        holders = []
        for piece in self.some(pieces, probability):
            if free := self.free(piece):
                namespace = self.pick(self.namespace, "team-b")
                claim = self.allocated(piece, self.several(free, most), namespace)
                holders.append(self.run_with(claim, self.node_of(piece)))
        return holders
