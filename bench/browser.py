"""A running `berth console`, and a headless Chromium to look at it with."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.chrome.service import Service


@dataclass
class Console:
    url: str
    process: subprocess.Popen[str]


@contextlib.contextmanager
def console(berth: str, *flags: str | Path) -> Iterator[Console]:
    """Comes back as soon as it listens: on a free port of loopback, unless a flag says where."""
    command = [berth, "console", "--listen", "127.0.0.1:0", *flags]
    environment = os.environ | {"KUBECONFIG": os.devnull, "KUBERNETES_SERVICE_HOST": ""}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as process:
        try:
            assert process.stderr
            said = ""
            while not (found := re.search(r"serving the console at (\S+)", said)):
                if not (line := process.stderr.readline()):
                    raise RuntimeError(f"berth console ended: {said}")
                said += line
            yield Console(found[1], process)
        finally:
            process.kill()


def chromium() -> webdriver.Chrome:
    """It resolves no name, so a page that needed anything from elsewhere would show it."""
    browser, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not browser or not driver:
        raise RuntimeError("chromium and chromedriver are not on PATH: run scripts/setup test")
    options = webdriver.ChromeOptions()
    options.binary_location = browser
    options.ignore_local_proxy_environment_variables()
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in (
        "--headless",
        "--window-size=1400,1000",
        "--disable-gpu",
        "--disable-dev-shm-usage",
        "--disable-background-networking",
        "--disable-component-update",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        *(["--no-sandbox"] if os.geteuid() == 0 else []),
    ):
        options.add_argument(flag)
    return webdriver.Chrome(options=options, service=Service(driver))
