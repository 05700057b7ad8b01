"""The manual shows what berth prints, and its links lead somewhere."""

import re
import shlex

import pytest
from conftest import ROOT

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/**/*.md")]
SHOWN = [
    pytest.param(command, output, id=command)
    for page in sorted(PAGES)
    for block in re.findall(r"^```console\n(.*?)^```", page.read_text(), re.M | re.S)
    for command, output in re.findall(
        r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.sub(r"\\\n +", "", block), re.M
    )
    if re.fullmatch(r"(build/)?berth ([^|&]*-f examples/|diff /tmp/)[^|&]*", command)
]


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("manual")


@pytest.mark.parametrize(("command", "output"), SHOWN)
def test_output_is_as_shown(berth, scratch, command, output):
    """A line of three dots stands for any lines. A command may read what an earlier one saved."""
    command = command.replace("/tmp/", f"{scratch}/")
    parts = re.split(r"^\.\.\.\n", output.rstrip() + "\n", flags=re.M)
    printed = berth(*shlex.split(command)[1:]).out
    assert re.fullmatch(".*".join(map(re.escape, parts)), printed, re.S), printed


def test_links_lead_to_files():
    links = [
        (page, target)
        for page in PAGES
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    ]
    assert links and SHOWN
    assert [(page.name, to) for page, to in links if not (page.parent / to).exists()] == []
