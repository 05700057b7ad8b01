"""The commands that a page of the manual shows, and what it says that they print."""

import os
import re
import subprocess
from pathlib import Path

from conftest import BERTH


def shown(page):
    """Each command after a `$` in the page's console blocks, with the lines below it."""
    return [
        (command, output)
        for block in re.findall(r"^```console\n(.*?)^```", page.read_text(), re.M | re.S)
        for command, output in re.findall(
            r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.sub(r"\\\n +", "", block), re.M
        )
    ]


def is_as_shown(printed, output):
    """A line of three dots stands for any lines."""
    parts = re.split(r"^\.\.\.\n", output.rstrip() + "\n" if output.strip() else "", flags=re.M)
    return re.fullmatch(".*".join(map(re.escape, parts)), printed, re.S) is not None


def type_in(command, folder, **variables):
    """Runs a command as a reader would: in a shell, with berth on PATH and no cluster."""
    path = [Path(BERTH).parent, os.environ.get("KUBEBUILDER_ASSETS"), os.environ["PATH"]]
    environment = os.environ | {
        "PATH": os.pathsep.join(map(str, filter(None, path))),
        "KUBECONFIG": os.devnull,
        "KUBERNETES_SERVICE_HOST": "",
    }
    return subprocess.run(
        ["bash", "-c", command],
        cwd=folder,
        env=environment | variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=120,
    )
