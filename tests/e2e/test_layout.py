"""Includes point down the layout: a folder sees only the libraries that its CMakeLists names."""

import re

from conftest import ROOT

SRC = ROOT / "src"


def libraries():
    """Each library's folder and the libraries that it uses."""
    found = {}
    for lists in SRC.rglob("CMakeLists.txt"):
        call = re.search(r"berth_library\((\w+)([^)]*)\)", lists.read_text())
        uses = call[2].partition("LINKS")[0].replace("USES", "").split()
        found[call[1]] = (lists.parent, uses)
    return found


def test_includes_point_down():
    known = libraries()

    def visible(name):
        folder, uses = known[name]
        return {folder}.union(*map(visible, uses))

    wrong, checked = [], 0
    for name, (folder, _) in known.items():
        allowed = visible(name)
        for file in [*folder.rglob("*.h"), *folder.rglob("*.cpp")]:
            for header in re.findall(r'^#include "(\w+/.+)"', file.read_text(), re.M):
                checked += 1
                if not allowed & set((SRC / header).parents):
                    wrong.append(f"{file.relative_to(ROOT)} includes {header}")
    assert checked and not wrong
