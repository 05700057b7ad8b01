"""The manual shows what berth prints, and its links lead somewhere."""

import re
import shlex
import shutil
from collections import Counter

import pytest
from conftest import ROOT
from manual import is_as_shown, shown, type_in

PAGES = sorted(
    [
        *ROOT.glob("*.md"),
        *(
            page
            for folder in ("docs", "deploy", "examples", "tests")
            for page in (ROOT / folder).rglob("*.md")
        ),
    ]
)
GUIDES = ROOT / "docs/guides"
# These need servers, and have test files of their own.
GUIDES_WITH_SERVERS = {"try-the-scheduler.md", "openstack.md"}
FILE_GUIDES = sorted(page for page in GUIDES.glob("*.md") if page.name not in GUIDES_WITH_SERVERS)
REFERENCE_EXAMPLES = [
    pytest.param(command, output, id=command)
    for page in PAGES
    if page.parent != GUIDES
    for command, output in shown(page)
    if re.fullmatch(r"(build/)?berth ([^|&]*-f examples/|diff /tmp/)[^|&]*", command)
]
# The commands that docs/flags.md covers, and the page that has the other flags of each.
PAGE_OF_COMMAND = {
    **{name: f"{name}.md" for name in ("schedule", "explain", "check", "console")},
    **dict.fromkeys(("nodes", "quotas", "audit"), "books.md"),
    **{
        f"what-if {name}": "what-if.md"
        for name in ("capacity", "drain", "outage", "rollout", "repack")
    },
    **{f"what-if {name}": "planning.md" for name in ("add-nodes", "scale", "upgrade", "rightsize")},
    "diff": "planning.md",
}


def name_of(page):
    return str(page.relative_to(ROOT))


def prose(page):
    """The page without its code blocks."""
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    """GitHub's names for the headings. A repeated heading gets -1, -2 and so on."""
    seen, names = Counter(), set()
    for heading in re.findall(r"^#{1,6} +(.*?) *$", prose(page), re.M):
        text = re.sub(r"\[(.*?)\]\(.*?\)", r"\1", heading)
        name = re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")
        names.add(f"{name}-{seen[name]}" if seen[name] else name)
        seen[name] += 1
    return names


def leads_somewhere(link, page):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (
        not anchor or (target.suffix == ".md" and anchor in anchors(target))
    )


def broken_links(page):
    links = re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page))
    return [link for link in links if not leads_somewhere(link, page)]


def long_flags(text):
    return set(re.findall(r"--[a-z][\w-]*", text))


def test_the_manual_is_found():
    assert FILE_GUIDES and REFERENCE_EXAMPLES


@pytest.mark.parametrize("page", FILE_GUIDES, ids=name_of)
def test_a_guide_shows_no_command_that_is_not_run(page):
    text = page.read_text()
    assert set(re.findall(r"^ *```(.*)\n(?s:.*?)^ *```", text, re.M)) <= {"console", "yaml"}
    assert 0 < len(shown(page)) == len(re.findall(r"^ *\$ ", text, re.M))


@pytest.mark.parametrize("page", FILE_GUIDES, ids=name_of)
def test_a_reader_can_follow_the_guide(page, tmp_path, request):
    steps = shown(page)
    if any("kubectl" in command for command, _ in steps):
        request.getfixturevalue("kubernetes_programs")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    code = 0
    for command, output in steps:
        # Each command has a shell of its own, so hand it the last exit code for `echo $?`.
        done = type_in(f"(exit {code}); {command}", tmp_path)
        code = done.returncode
        report = f"$ {command}\n{done.stdout}{done.stderr}"
        # 1 is berth's "no", which always comes with an answer.
        assert code == 0 or (code == 1 and done.stdout), report
        assert is_as_shown(done.stdout, output), report


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("manual")


@pytest.mark.parametrize(("command", "output"), REFERENCE_EXAMPLES)
def test_output_is_as_shown(berth, scratch, command, output):
    """A command may read what an earlier one saved."""
    printed = berth(*shlex.split(command.replace("/tmp/", f"{scratch}/"))[1:]).out
    assert printed and is_as_shown(printed, output), printed


@pytest.mark.parametrize("command", PAGE_OF_COMMAND)
def test_flags_are_as_in_the_help(berth, command):
    said = berth(*command.split(), "--help").out
    taken = long_flags(" ".join(re.findall(r"^  (-\S+)", said, re.M))) - {"--help"}
    rows = re.findall(r"^\| (`-.*?) \|.*\|(.*)\|$", prose(ROOT / "docs/flags.md"), re.M)
    assert rows
    for flags, not_taken_by in rows:
        expected = set() if f"`{command.split()[-1]}`" in not_taken_by else long_flags(flags)
        assert taken & long_flags(flags) == expected
        taken -= expected
    assert taken <= long_flags(prose(ROOT / "docs" / PAGE_OF_COMMAND[command]))


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_to_files_and_headings(page):
    assert broken_links(page) == []


def test_pages_that_the_product_names_exist():
    named = {
        (name_of(file), link)
        for folder in ("src", "deploy", "packaging", "examples")
        for file in (ROOT / folder).rglob("*")
        if file.is_file()
        for link in re.findall(r"docs/[\w/-]+\.md(?:#[\w-]+)?", file.read_text(errors="replace"))
    }
    assert named
    assert sorted(each for each in named if not leads_somewhere(each[1], ROOT / "README.md")) == []


def test_a_wrong_link_is_found(tmp_path):
    page = tmp_path / "page.md"
    good = ["#the-nodes-own---flag", "page.md#limits", "#limits-1", "#see-this"]
    bad = ["#limits-2", "#Limits", "#comment", "other.md", "page.md#gone"]
    page.write_text(
        "# The node's own `--flag`\n## Limits\n### Limits\n## See [this](page.md)\n"
        "```sh\n# comment\n```\n" + " ".join(f"[two\nlines]({link})" for link in good + bad)
    )
    assert broken_links(page) == bad
