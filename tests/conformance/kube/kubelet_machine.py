"""The hardware that an isolated kubelet finds, so that a seed gives the same nodes anywhere."""

from __future__ import annotations

from pathlib import Path

CPUS = 8
MEMORY = 16 << 30
DISK = 8 << 30
HUGE_PAGES = 128
MEMINFO = "".join(
    f"{name}: {size >> 10} kB\n"
    for name, size in [("MemTotal", MEMORY), ("MemFree", MEMORY), ("SwapTotal", 0), ("SwapFree", 0)]
)


def write_sysfs(root: Path) -> None:
    files = {
        "kernel/mm/hugepages/hugepages-2048kB/nr_hugepages": str(HUGE_PAGES),
        "devices/system/cpu/online": f"0-{CPUS - 1}",
    }
    for cpu in range(CPUS):
        files[f"devices/system/cpu/cpu{cpu}/topology/core_id"] = str(cpu)
        files[f"devices/system/cpu/cpu{cpu}/topology/physical_package_id"] = "0"
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text + "\n")
