#!/usr/bin/env python3
"""Record accounting cases from the real Kubernetes programs. See README.md."""

from __future__ import annotations

import argparse
import json
import lzma
import time
from pathlib import Path

from accounting_admission import record_admission
from accounting_books import record_books
from accounting_cluster import Cluster
from accounting_generator import Generator
from accounting_kit import Json
from control_plane import ControlPlane, release


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--admission", type=int, default=240, help="number of admission cases")
    parser.add_argument("--books", type=int, default=160, help="number of books cases")
    parser.add_argument("--feature-gates", default="", help="for all of the programs")
    args = parser.parse_args()
    gen = Generator(args.seed)
    cases: list[Json] = []
    for record, count in [(record_admission, args.admission), (record_books, args.books)]:
        if count:
            with ControlPlane([f"--feature-gates={args.feature_gates}"]) as plane:
                cluster = Cluster(plane, args.feature_gates)
                for item in gen.priority_classes + gen.runtime_classes:
                    cluster.create(item)
                time.sleep(1)  # Admission reads the classes from a cache.
                cases += record(cluster, gen, count)
    rules = {"release": release(), "gates": args.feature_gates}
    with lzma.open(args.out, "wt") as out:
        out.writelines(json.dumps(rules | case, separators=(",", ":")) + "\n" for case in cases)
    print(f"{len(cases)} cases written to {args.out}")


if __name__ == "__main__":
    main()
