#!/usr/bin/env python3
"""Runs a command where a kubelet cannot touch the machine.

The command gets private namespaces, loopback alone, and no capabilities. Every file of the machine
is read-only to it. What it starts ends with it.
"""

from __future__ import annotations

import ctypes
import os
import socket
import struct
import subprocess
import sys
from pathlib import Path

import kubelet_machine

SCRATCH = ("/run", "/var/lib", "/var/log")
DEVICES = ("null", "zero", "random", "urandom")
# A kubelet refuses 127.0.0.1 as its node's address.
NODE_ADDRESS = "192.0.2.1"
HOSTNAME = "isolated"


def isolated(*command: str | Path) -> list[str]:
    """The command line that runs the command so."""
    kinds = ("user", "mount", "net", "pid", "uts", "ipc", "cgroup")
    unshare = ["unshare", *(f"--{kind}" for kind in kinds), "--map-root-user", "--kill-child"]
    inside = [sys.executable, __file__, *map(str, command)]
    return ["setpriv", "--pdeathsig=KILL", *unshare, "--mount-proc", *inside]


def obstacle() -> str | None:
    """Why this machine cannot isolate a command."""
    try:
        done = subprocess.run(isolated("true"), capture_output=True, text=True, check=False)
    except FileNotFoundError as error:
        return str(error)
    return done.stderr.strip().rpartition("\n")[2] or "no reason given" if done.returncode else None


def require_isolation() -> None:
    """Root's uid may write the machine's sysctls even in a user namespace, so look at each wall."""
    status = Path("/proc/self/status").read_text()
    walls = {
        "a host name of its own": socket.gethostname() == HOSTNAME,
        "loopback alone": [name for _, name in socket.if_nameindex()] == ["lo"],
        "no capabilities": f"CapBnd:\t{0:016x}" in status and f"CapEff:\t{0:016x}" in status,
        "read-only files": all(
            os.statvfs(path).f_flag & os.ST_RDONLY
            for path in ("/", "/proc", "/proc/sys", "/sys", "/sys/fs/cgroup")
        ),
    }
    if missing := [wall for wall, stands in walls.items() if not stands]:
        raise RuntimeError(f"a kubelet runs only in isolation, with {', '.join(missing)}")


def mount(*arguments: str | Path) -> None:
    subprocess.run(["mount", "--no-mtab", *arguments], check=True)


def make_read_only(path: str) -> None:
    """With the mounts below it, which mount(8) can do only from util-linux 2.39."""
    mount_setattr, at_fdcwd, at_recursive = 442, -100, 0x8000
    change = struct.pack("4Q", os.ST_RDONLY, 0, 0, 0)
    call = ctypes.CDLL(None, use_errno=True).syscall
    size = ctypes.c_size_t(len(change))
    if call(mount_setattr, at_fdcwd, path.encode(), at_recursive, change, size) != 0:
        raise OSError(ctypes.get_errno(), "mount_setattr failed", path)


def hide_devices() -> None:
    few = Path("/run/dev")
    few.mkdir()
    for name in DEVICES:
        (few / name).touch()
        mount("--bind", f"/dev/{name}", few / name)
    mount("--rbind", few, "/dev")


def replace_hardware() -> None:
    mount("-t", "tmpfs", "tmpfs", "/sys")
    kubelet_machine.write_sysfs(Path("/sys"))
    Path("/sys/fs/cgroup").mkdir(parents=True)
    mount("-t", "cgroup2", "-o", "ro", "cgroup2", "/sys/fs/cgroup")
    make_read_only("/sys")
    Path("/run/meminfo").write_text(kubelet_machine.MEMINFO)
    mount("--bind", "/run/meminfo", "/proc/meminfo")


def enter(command: list[str]) -> None:
    if os.getpid() != 1:
        sys.exit("not in new namespaces: use isolated()")
    socket.sethostname(HOSTNAME)
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    subprocess.run(["ip", "address", "add", f"{NODE_ADDRESS}/32", "dev", "lo"], check=True)
    make_read_only("/")
    for folder in SCRATCH:
        # A kubelet would otherwise mount its folder again, to share it.
        mount("-t", "tmpfs", "-o", f"size={kubelet_machine.DISK}", "--make-shared", "tmpfs", folder)
    hide_devices()
    replace_hardware()
    Path("/run/tmp").mkdir()
    powerless = ["setpriv", "--bounding-set=-all", "--inh-caps=-all", "--no-new-privs"]
    os.execvpe("setpriv", [*powerless, *command], os.environ | {"TMPDIR": "/run/tmp"})


if __name__ == "__main__":
    enter(sys.argv[1:])
