#!/usr/bin/env python3
"""Packs a release from a finished build: the tarball, its krew manifest and the checksums."""

import argparse
import hashlib
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from string import Template

ROOT = Path(__file__).resolve().parents[1]
# These are compiled in from their headers, so the linker never sees them.
HEADERS = [
    "/usr/include/CLI/CLI.hpp",
    "/usr/include/boost/asio.hpp",
    "/usr/include/nlohmann/json.hpp",
]
COMMON_LICENCES = Path("/usr/share/common-licenses")

LIST_HEAD = """\
These libraries are linked into the program. Each is named by its Debian source package and that
package's version: `apt-get source NAME=VERSION` fetches the source. licences/NAME.txt has its
copyright notices and its licence. Where that refers to /usr/share/common-licenses, see
licences/common.

glibc and Nettle are under the LGPL. To link berth with your own build of either, install that and
run `make release` in the source of berth.

"""


def output(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True).strip()


def origin(file: Path) -> tuple[str, str, Path]:
    """The source package of a library, its version, and the file with its licence."""
    built_from = file.parent / "debian"
    if built_from.is_dir():
        name, version, *_ = (built_from / "changelog").read_text().split(maxsplit=2)
        return name, version.strip("()"), built_from / "copyright"
    package = output("dpkg-query", "--search", file).split(":")[0]
    fields = "${source:Package} ${source:Version}"
    name, version = output("dpkg-query", "--show", "-f", fields + "\n", package).split()[:2]
    return name, version, Path("/usr/share/doc", package, "copyright")


def write_licences(build: Path, folder: Path) -> None:
    linker_map = (build / "packaging/standalone/berth.map").read_text()
    archives = {(build / name).resolve() for name in re.findall(r"(\S+\.a)\(", linker_map)}
    foreign = [each for each in archives if not each.is_relative_to(build / "src")]
    origins = set(map(origin, [*foreign, *map(Path, HEADERS)]))

    (folder / "licences/common").mkdir(parents=True)
    lines = {}
    for name, version, licence in sorted(origins):
        lines[name] = f"{name:<20}{version}\n"
        text = licence.read_text()
        (folder / f"licences/{name}.txt").write_text(text)
        for common in COMMON_LICENCES.iterdir():
            if re.search(re.escape(str(common)) + r"(?![\w-]|\.\d)", text):
                shutil.copy(common, folder / "licences/common")
    (folder / "LINKED.txt").write_text(LIST_HEAD + "".join(lines.values()))


def write_tarball(build: Path, tarball: Path, name: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, name)
        write_licences(build, folder)
        shutil.copy(build / "packaging/standalone/berth", folder)
        for file in ("CHANGELOG.md", "CONTRIBUTING.md", "LICENSE", "README.md"):
            shutil.copy(ROOT / file, folder)
        for tree in ("deploy", "docs", "examples", "packaging/completions"):
            shutil.copytree(ROOT / tree, folder / Path(tree).name)
        # krew unpacks only plain files and folders.
        options = ["--dereference", "--sort=name", "--owner=0", "--group=0", "--mode=go=rX"]
        output("tar", "-czf", tarball, *options, "-C", scratch, name)


def checksum(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=lambda text: Path(text).resolve())
    parser.add_argument("--url", default=".", help="the folder that will serve the tarball")
    arguments = parser.parse_args()
    build, out = arguments.build, arguments.build / "release"

    version = output(build / "packaging/standalone/berth", "--version").split()[1]
    arch = output("dpkg", "--print-architecture")
    name = f"berth-{version}-linux-{arch}"
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir()

    tarball = out / f"{name}.tar.gz"
    write_tarball(build, tarball, name)
    shutil.copy(build / f"berth_{version}_{arch}.deb", out)
    uri = f"{arguments.url.rstrip('/')}/{tarball.name}"
    manifest = Template((ROOT / "packaging/krew.yaml.in").read_text())
    (out / "berth.yaml").write_text(
        manifest.substitute(
            version=version, arch=arch, name=name, uri=uri, sha256=checksum(tarball)
        )
    )
    sums = "".join(f"{checksum(file)}  {file.name}\n" for file in sorted(out.iterdir()))
    (out / "SHA256SUMS").write_text(sums)
    print(f"The release is in {out}:\n{sums}", end="")


if __name__ == "__main__":
    main()
