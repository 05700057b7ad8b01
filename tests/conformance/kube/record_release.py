#!/usr/bin/env python3
"""Record the decisions and accounts of one release into releases/, where `make test` finds them."""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
from pathlib import Path

from control_plane import release

HERE = Path(__file__).resolve().parent
AMOUNTS = {
    "decisions": ["--per-family=48"],
    "accounting": ["--admission=150", "--books=90"],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path, help="the folder of kube-apiserver and its kin")
    parser.add_argument("--seed", type=int, help="default: the minor number of the release")
    parser.add_argument("--out", type=Path, default=HERE / "releases", metavar="DIR")
    args = parser.parse_args()
    os.environ["KUBEBUILDER_ASSETS"] = str(args.programs.resolve())
    version = release()
    seed = version.partition(".")[2] if args.seed is None else args.seed
    args.out.mkdir(parents=True, exist_ok=True)
    for kind, amounts in AMOUNTS.items():
        out = args.out / f"{kind}-{version}.jsonl.xz"
        recorder = HERE / f"record_{kind}.py"
        subprocess.run(
            [sys.executable, recorder, f"--seed={seed}", f"--out={out}", *amounts], check=True
        )


if __name__ == "__main__":
    main()
