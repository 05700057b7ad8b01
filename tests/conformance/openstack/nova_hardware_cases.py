"""Random hosts and requests with NUMA cells, PCI devices, metrics and isolation."""

from __future__ import annotations

import json

from record_nova_decisions import FILTERS, WEIGHERS, Generator, Json

MORE_FILTERS = [
    "NUMATopologyFilter",
    "PciPassthroughFilter",
    "AggregateImagePropertiesIsolation",
    "AggregateTypeAffinityFilter",
    "IsolatedHostsFilter",
    "MetricsFilter",
    "SimpleCIDRAffinityFilter",
    "AllHostsFilter",
]
MORE_WEIGHERS = {
    "PCIWeigher": "pci_weight_multiplier",
    "MetricsWeigher": "metrics_weight_multiplier",
    "CrossCellWeigher": "cross_cell_move_weight_multiplier",
}
AFFINITIES = ["required", "legacy", "preferred", "socket"]
CELLS = [f"c0000000-0000-4000-8000-00000000000{n}" for n in (1, 2)]
DEVICES = [("8086", "154d"), ("10de", "1EB8"), ("15b3", "101e")]
FLAVORS = ["m1.small", "m1.large", "nfv"]
IMAGES = [f"a0000000-0000-4000-8000-00000000000{n}" for n in (1, 2, 3)]
METRICS = ["cpu.frequency", "cpu.percent", "cpu.idle.time"]
PHYSNETS = ["left", "right", "storage"]


def cpu_list(cpus: list[int]) -> str:
    return ",".join(map(str, sorted(cpus)))


class HardwareGenerator(Generator):
    """Adds cells, devices, metrics and addresses to the plain cases."""

    def case(self) -> Json:
        case = super().case()
        threads = self.one(1, 2, 2, 2, 4)
        for host in case["hosts"]:
            self.equip(host, threads if self.chance(0.7) else self.one(1, 2))
        for aggregate in case["aggregates"][2:]:
            aggregate["metadata"].update(self.isolation())
        self.ask_for_more(case["request"], case["hosts"])
        return case

    def config(self) -> Json:
        weighers = [*WEIGHERS, *MORE_WEIGHERS]
        metrics = [f"{name}={self.one(1, -1, 0.5, 0)}" for name in self.some(METRICS, 1, 2)]
        optional = {
            "isolated_hosts": [f"compute-{n}" for n in self.some(range(6), 1, 3)],
            "isolated_images": self.some(IMAGES, 1, 2),
            "restrict_isolated_hosts_to_isolated_images": False,
            "metrics_weight_setting": metrics,
            "metrics_weight_of_unavailable": self.one(-5.0, 0.0, 1e4),
            "packing_host_numa_cells_allocation_strategy": True,
            "image_metadata_prefilter": True,
            "query_placement_for_image_type_support": True,
            **{option: self.one(0.0, 0.5, 3.0) for option in MORE_WEIGHERS.values()},
        }
        rare = {
            "aggregate_image_properties_isolation_namespace": self.one("os", "hw"),
            "aggregate_image_properties_isolation_separator": "_",
        }
        filters = [name for name in MORE_FILTERS[:2] if self.chance(0.85)]
        filters += self.some(MORE_FILTERS[2:], 0, 2) + self.some(FILTERS, 0, 2)
        self.rng.shuffle(filters)
        return {
            **super().config(),
            "enabled_filters": filters,
            "weighers": weighers if self.chance(0.7) else self.some(weighers, 1, 4),
            "metrics_required": self.chance(0.2),
            "pci_alias": self.aliases(),
            **self.sparse(0.35, optional),
            **self.sparse(0.2, rare),
        }

    def aliases(self) -> list[str]:
        aliases = []
        for name in ("nic", "gpu"):
            shared = {"name": name, "device_type": self.one("type-VF", "type-PF", "type-PCI")}
            shared |= self.sparse(0.6, {"numa_policy": self.one(*AFFINITIES)})
            devices = self.some(DEVICES, 1, 3)
            if len(devices) == 1 or self.chance(0.3):
                devices = devices[:1]
                del shared["device_type"]
            for vendor, product in devices:
                ids = self.sparse(0.5, {"vendor_id": vendor, "product_id": product.lower()})
                aliases.append(json.dumps(shared | ids))
        return aliases

    def equip(self, host: Json, threads: int) -> None:
        metrics = {
            "cpu.frequency": self.one(2400, 3100),
            "cpu.percent": self.rng.randint(0, 100) / 100,
            "cpu.idle.time": self.rng.randint(0, 5000),
        }
        host |= {
            "cell_uuid": self.one(*CELLS),
            "host_ip": f"192.0.{self.one(2, 2, 3)}.{self.rng.randint(1, 254)}"
            if self.chance(0.85)
            else f"2001:db8:{self.one(1, 2)}::{self.rng.randint(1, 99)}",
            "ram_allocation_ratio": self.one(1.0, 1.0, 1.5),
            "metrics": [{"name": k, "value": v} for k, v in self.sparse(0.9, metrics).items()],
        }
        if host["hypervisor_type"] == "ironic" or self.chance(0.05):
            return
        ids = list(range(self.one(1, 2, 2, 2, 3, 4, 4)))
        sockets, legacy = self.one(1, 2, 2, 2, None), self.chance(0.15)
        cells = [self.cell(n, threads, legacy) | {"socket": sockets and n // sockets} for n in ids]
        host["numa_topology"] = {"cells": cells}
        host["pci_stats"] = [self.pool(ids) for _ in range(self.one(0, 2, 4, 6, 8))]

    def cell(self, number: int, threads: int, legacy: bool) -> Json:
        count = self.one(2, 4, 6, 8)
        cores = [[64 * number + c + t * count for t in range(threads)] for c in range(count)]
        # The first thread of a core may be kept for the host itself.
        cores = [core[1:] if threads > 1 and self.chance(0.1) else core for core in cores]
        split = 0 if legacy else self.one(0, 1, count // 2, count // 2, count)
        dedicated = [cpu for core in cores[split:] for cpu in core]
        shared = dedicated if legacy else [cpu for core in cores[:split] for cpu in core]
        memory, busy = self.one(8192, 16384), self.one(0, 0.2, 0.5)
        huge = {2048: self.one(0, 1024, 2048), 1048576: self.one(0, 2, 4)}
        totals = {4: memory * 256 - sum(size * n for size, n in huge.items()) // 4, **huge}
        pages = [
            {
                "size_kb": size,
                "total": total,
                "used": int(total * self.one(0, 0, 0.5, 1)),
                "reserved": self.one(0, 0, 0, min(total, 1)),
            }
            for size, total in totals.items()
            if size == 4 or self.chance(0.85)
        ]
        return {
            "id": number,
            "cpuset": shared,
            "pcpuset": dedicated,
            "siblings": cores[split:],
            "pinned_cpus": [cpu for cpu in dedicated if self.chance(busy)],
            "cpu_usage": self.rng.randint(0, len(shared) * 2),
            "memory": memory,
            "memory_usage": self.one(0, 0, 2048, 4096, memory - 2048, memory),
            "mempages": pages if self.chance(0.95) else [],
            "network_metadata": self.networks(),
        }

    def networks(self) -> Json:
        return {"physnets": self.some(PHYSNETS, 0, 1), "tunneled": self.chance(0.3)}

    def pool(self, cells: list[int]) -> Json:
        vendor, product = self.one(*DEVICES)
        tags = {"physical_network": "left", "remote_managed": self.one("false", "false", "true")}
        return {
            "vendor_id": vendor,
            "product_id": product,
            "numa_node": self.one(*cells, *cells, None),
            "count": self.one(1, 1, 2, 4, 64),
            "tags": {
                "dev_type": self.one(*["type-VF", "type-PCI"] * 3, "type-PF", "type-PF", "vdpa"),
                **self.sparse(0.3, tags),
            },
        }

    def isolation(self) -> Json:
        return self.sparse(
            0.2,
            {
                "instance_type": ", ".join(self.some(FLAVORS, 1, 2)),
                "os_distro": self.one("ubuntu", "ubuntu, debian", "windows"),
                "os_version": "12",
                "hw_architecture": self.one("x86_64", "aarch64"),
                "hw_qemu_guest_agent": self.one("True", "true", "False"),
                "hw_video_ram": self.one("0", "16"),
                self.one(*MORE_WEIGHERS.values()): self.one("-1", "0", "2.5"),
            },
        )

    def pinning(self, vcpus: int) -> Json:
        specs: Json = self.one(
            *[{"hw:cpu_policy": "dedicated"}] * 5,
            {"hw:cpu_policy": "mixed", "hw:cpu_dedicated_mask": self.one("^0", "1", "^1,^3")},
            {"hw:cpu_policy": "mixed", "hw:cpu_realtime": "yes", "hw:cpu_realtime_mask": "^0"},
            {"resources:PCPU": str(vcpus)},
        )
        threads = self.one(
            *[{"hw:cpu_thread_policy": word} for word in ("prefer", "isolate", "require")] * 2,
            {"trait:HW_CPU_HYPERTHREADING": self.one("required", "forbidden")},
        )
        emulator = {"hw:emulator_threads_policy": self.one("isolate", "isolate", "share")}
        return specs | self.sparse(0.5, threads) | self.sparse(0.25, emulator)

    def layout(self, vcpus: int, memory: int) -> Json:
        nodes = self.one(1, 2, 2, 2, 3 if vcpus % 3 == 0 else 2, 4 if vcpus % 4 == 0 else 1)
        specs = {"hw:numa_nodes": str(nodes)}
        if nodes == 2 and self.chance(0.4):
            cut, part = self.rng.randint(1, vcpus - 1), self.one(512, 1024, memory - 1024)
            specs |= {
                "hw:numa_cpus.0": f"0-{cut - 1}",
                "hw:numa_cpus.1": cpu_list(list(range(cut, vcpus))),
                "hw:numa_mem.0": str(part),
                "hw:numa_mem.1": str(memory - part),
            }
        return specs

    def hardware_specs(self, vcpus: int, memory: int) -> Json:
        specs = self.pinning(vcpus) if self.chance(0.5) else {}
        if self.chance(0.5):
            specs |= self.layout(vcpus, memory)
        wanted = [f"{name}:{self.one(1, 1, 2, 3)}" for name in self.some(["nic", "gpu"], 1, 2)]
        size = self.one("small", "large", "large", "any", "2048", "2MB", "1GB", "4")
        specs |= self.sparse(
            0.35, {"hw:mem_page_size": size, "pci_passthrough:alias": ", ".join(wanted)}
        )
        specs |= self.sparse(0.2, {"hw:pci_numa_affinity_policy": self.one(*AFFINITIES)})
        # Some of these contradict the others, and Nova refuses the server.
        rare = {
            "hw:cpu_policy": self.one("shared", "mixed", "pinned"),
            "hw:cpu_thread_policy": "require",
            "hw:cpu_realtime": "true",
            "hw:emulator_threads_policy": "isolate",
            "hw:locked_memory": "true",
            "hw:numa_mem.0": "1024",
            "hw:tpm_version": self.one("1.2", "2.0", "2.0", "3"),
            "hw:tpm_model": self.one("tpm-tis", "tpm-crb"),
            "hw:pmem": self.one("small", "4GB, 4GB,big-one"),
            "hw:mem_encryption": self.one("true", "false"),
            "hw:ephemeral_encryption": "yes",
            "hw:ephemeral_encryption_format": "luks",
            "os:secure_boot": self.one("required", "optional"),
            "resources:VCPU": str(vcpus),
            "accel:device_profile": "fpga",
        }
        return specs | self.sparse(0.015, rare)

    def image_properties(self) -> Json:
        common = {
            "os_distro": self.one("ubuntu", "debian", "windows"),
            "os_version": "11",
            "hw_qemu_guest_agent": self.one("yes", "no"),
            "hw_video_ram": self.one("0", "16", "64"),
            "hw_firmware_type": "uefi",
            "hw_disk_bus": self.one("virtio", "scsi"),
            "hw_vif_model": self.one("virtio", "spapr-vlan", "E1000"),
        }
        rare = {
            "hw_cpu_policy": self.one("dedicated", "dedicated", "shared"),
            "hw_cpu_thread_policy": self.one("require", "isolate", "prefer"),
            "hw_mem_page_size": self.one("2MB", "small"),
            "hw_numa_nodes": "2",
            "hw_pci_numa_affinity_policy": "required",
            "hw_tpm_version": "2.0",
            "architecture": "amd64",
            "os_secure_boot": "required",
        }
        return self.sparse(0.4, common) | self.sparse(0.025, rare)

    def ask_for_more(self, request: Json, hosts: list[Json]) -> None:
        vcpus, memory = self.one(2, 2, 4, 4, 6, 8), self.one(2048, 3072, 4096, 6144)
        flavor: Json = request["flavor"]
        flavor["extra_specs"].pop("hw:cpu_policy", None)
        flavor["extra_specs"] |= self.hardware_specs(vcpus, memory)
        flavor |= {"name": self.one(*FLAVORS), "vcpus": vcpus, "memory_mb": memory}
        request["image"]["properties"] |= self.image_properties()
        request["image"] |= {"id": self.one(*IMAGES), "disk_format": self.one("qcow2", "raw")}
        request["is_bfv"] = self.chance(0.1)
        request |= self.sparse(
            0.2, {"network_metadata": self.networks(), "cell_uuid": self.one(*CELLS)}
        )
        if self.chance(0.3):
            address = self.rng.choice(hosts)["host_ip"]
            sizes = ["/32", "/48"] if ":" in address else ["/23", "/25", "/255.255.255.192"]
            request["hints"]["build_near_host_ip"] = address
            request["hints"] |= self.sparse(0.6, {"cidr": self.one(*sizes)})
