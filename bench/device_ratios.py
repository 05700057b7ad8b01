#!/usr/bin/env python3
"""Run kube-scheduler and then berth on the workloads of devices.py, and print Markdown tables."""

from __future__ import annotations

import argparse

from ratios import measure

PEER = "kube-scheduler"


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*cells: str) -> None:
    row(*cells)
    row(*["---"] * len(cells))


def compare_fleet(berth: str, live_nodes: int, file_nodes: int) -> None:
    peer = measure("devices.py", PEER, f"--nodes={live_nodes}")
    files = measure("devices.py", berth, "--from-files", f"--nodes={file_nodes}")
    live = measure("devices.py", berth, f"--nodes={live_nodes}")
    if live["given_twice"]:
        raise SystemExit(f"berth has given {live['given_twice']} devices twice")
    heading("fleet", f"{PEER}, {live_nodes:,} nodes", "berth", "Ratio")
    theirs, ours = peer["decisions_per_second"], files["pods_per_second"]
    what = f"Pods a second; berth from files, {file_nodes:,} nodes"
    row(what, theirs, f"{ours:,}", f"{ours / theirs:,.0f}")
    theirs, ours = peer["cpu_seconds"], live["cpu_seconds"]
    row("CPU seconds, live", theirs, ours, f"{theirs / ours:,.0f}")
    for what, key in (("Bindings a second", "pods_per_second"), ("Pods bound", "bound")):
        row(f"{what}, live", peer[key], live[key], f"{live[key] / peer[key]:.2f}")
    theirs, ours = peer["peak_mib"], live["peak_mib"]
    row("Peak MiB, live", theirs, ours, f"{theirs / ours:.1f}")


def compare_hard(berth: str, gpus: int) -> None:
    peer, files, live = (
        measure("devices.py", *args, "--workload=hard", f"--gpus={gpus}")["verdicts"]
        for args in ([PEER], [berth, "--from-files"], [berth])
    )
    heading("hard, CPU seconds", PEER, "berth from files", "Ratio", "berth live")
    for claim in peer:
        theirs, ours = peer[claim]["cpu_seconds"], files[claim]["cpu_seconds"]
        row(claim, theirs, ours, f"{theirs / ours:,.0f}", live[claim]["cpu_seconds"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("berth")
    parser.add_argument("--workload", choices=("fleet", "hard"), help="default: both")
    parser.add_argument("--live-nodes", type=int, default=500, help="fleet, for both schedulers")
    parser.add_argument("--file-nodes", type=int, default=5000, help="fleet, for `berth schedule`")
    parser.add_argument("--gpus", type=int, default=24, help="hard: GPUs a node")
    args = parser.parse_args()
    if args.workload != "hard":
        compare_fleet(args.berth, args.live_nodes, args.file_nodes)
    if args.workload is None:
        print()
    if args.workload != "fleet":
        compare_hard(args.berth, args.gpus)


if __name__ == "__main__":
    main()
