"""What `cmake --install` and the Debian package give, used from outside the checkout."""

import gzip
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from conftest import BERTH, ROOT, run_berth

BUILD = Path(BERTH).parent


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def offers(*words):
    lines = run_berth("__complete", *words).out.splitlines()
    return [line.split("\t")[0] for line in lines[:-1]]


def commands(*path):
    yield path
    for name in offers(*path, ""):
        yield from commands(*path, name)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", BUILD, "--prefix", folder)
    return folder


@pytest.fixture
def installed(prefix, tmp_path):
    """Runs a command in a folder that holds one file, with the installed programs on PATH."""
    (tmp_path / "cluster.yaml").touch()
    path = [prefix / "bin", os.environ.get("KUBEBUILDER_ASSETS", prefix), os.environ["PATH"]]
    env = {"PATH": ":".join(map(str, path)), "HOME": tmp_path / ".home", "KUBECONFIG": os.devnull}
    return lambda *command: run(*command, cwd=tmp_path, env=env)


def test_the_version_is_the_projects(installed):
    [version] = re.findall(r"project\(berth VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())
    assert installed("berth", "--version") == f"berth {version}\n"


def test_it_is_a_kubectl_plugin(kubernetes_programs, installed, prefix):
    demo = prefix / "share/doc/berth/examples/demo"
    assert "alder" in installed("kubectl", "berth", "nodes", "-f", demo)
    assert installed("kubectl", "__complete", "berth", "sched").startswith("schedule\t")


@pytest.mark.parametrize("path", list(commands()), ids=" ".join)
def test_every_help_has_an_example_with_real_flags(berth, path):
    result = berth(*path, "--help")
    assert result.code == 0 and all(name in result.out for name in offers(*path, ""))
    for line in result.out.split("Example:\n")[1].strip().splitlines():
        words = shlex.split(line, comments=True)
        words = words[words.index("berth") + 1 :]
        assert tuple(words[: len(path)]) == path
        flags = {word.split("=")[0] for word in words if re.match(r"--?[a-z]", word)}
        assert flags <= set(offers(*words, "-"))


def test_the_manual_page_has_every_command_and_flag(prefix):
    roff = gzip.decompress((prefix / "share/man/man1/berth.1.gz").read_bytes()).decode()
    done = subprocess.run(
        ["groff", "-man", "-ww", "-Tascii", "-P-cbou"], input=roff, capture_output=True, text=True
    )
    assert done.stderr == ""
    sections = re.split(r"^   berth ", done.stdout, flags=re.M)
    for path in (each for each in commands() if not offers(*each, "")):
        [section] = [text for text in sections if text.startswith(" ".join(path) + "\n")]
        assert all(flag in section for flag in offers(*path, "-") if flag != "--help")


SHELLS = {
    "bash": lambda share, line: [
        "bash",
        "-c",
        f"""source {share}/bash-completion/completions/berth
        compopt() {{ echo cluster.yaml; }}
        COMP_WORDS=({line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        _berth berth; printf '%s\\n' "${{COMPREPLY[@]}}" """,
    ],
    "fish": lambda share, line: [
        "fish",
        "--no-config",
        "-c",
        f"source {share}/fish/vendor_completions.d/berth.fish; complete -C '{line}'",
    ],
    # Its completion runs only at a terminal.
    "zsh": lambda share, line: [
        "zsh",
        "-fc",
        f"""zmodload zsh/zpty; zpty shell zsh -fi
        zpty -w shell 'fpath+={share}/zsh/site-functions; autoload compinit; compinit -uD'
        zpty -w shell $'{line}\\t\\C-aprint -l \\C-e $((6 * 7))-done'
        zpty -r shell said '*42-done*'; print -r -- $said""",
    ],
}


@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.parametrize(
    "line, word",
    [
        ("berth placement ser", "serve"),
        ("berth nodes --out", "--output"),
        ("berth nodes -o js", "json"),
        ("berth nodes -f clu", "cluster.yaml"),
    ],
)
def test_the_shells_complete(installed, prefix, shell, line, word):
    assert word in installed(*SHELLS[shell](prefix / "share", line)).split()


def test_the_package_names_what_it_needs_and_has_the_unit(tmp_path):
    run("cpack", "-B", tmp_path, cwd=BUILD)
    [package] = tmp_path.glob("berth_*.deb")
    depends = run("dpkg-deb", "--field", package, "Depends")
    assert all(name in depends for name in ("libc6 (>=", "libsimdjson", "libsoci-sqlite3"))
    assert "librabbitmq" in depends

    run("dpkg-deb", "--extract", package, tmp_path / "root")
    assert "alder" in run(
        tmp_path / "root/usr/bin/kubectl-berth",
        *("nodes", "-f", tmp_path / "root/usr/share/doc/berth/examples/demo"),
    )
    scheduler = (tmp_path / "root/usr/lib/systemd/system/berth-nova-scheduler.service").read_text()
    assert "\nExecStart=/usr/bin/berth nova serve " in scheduler
    unit = (tmp_path / "root/usr/lib/systemd/system/berth-placement.service").read_text()
    program, *words = re.findall(r"^ExecStart=(.*)", unit, re.M)[0].split()
    assert program == "/usr/bin/berth"

    (tmp_path / "placement.conf").write_text("[api]\nauth_strategy = noauth2\n")
    flags = " ".join(words).replace("$BERTH_PLACEMENT_FLAGS", "--listen 127.0.0.1:0").split()
    command = [f"{tmp_path}/root{program}", *(flag.replace("%d", str(tmp_path)) for flag in flags)]
    (state := tmp_path / "state").mkdir()
    with subprocess.Popen(command, cwd=state, stderr=subprocess.PIPE, text=True) as service:
        serves = any("serving Placement" in line for line in service.stderr)
        service.terminate()
        assert serves and service.wait() == 0 and list(state.iterdir())
