"""scripts/skipped.py, on the log that a real ctest writes of a real pytest."""

import os
import subprocess
import sys

import pytest
from conftest import ROOT

GOOGLETEST = "server_test.cpp:52: Skipped\\nthere is no IPv6 here\\n"


@pytest.fixture
def report(tmp_path):
    def run(body, googletest="", ci=""):
        (tmp_path / "test_it.py").write_text(f"import pytest\ndef test_it(): {body}\n")
        (tmp_path / "CTestTestfile.cmake").write_text(
            f"add_test(suite {sys.executable} -m pytest -q -rs test_it.py)\n"
            f'add_test(unit printf "{googletest}%s" "")\n'
        )
        subprocess.run(["ctest"], cwd=tmp_path, check=True, capture_output=True)
        command = [ROOT / "scripts/skipped.py", tmp_path / "Testing/Temporary/LastTest.log"]
        return subprocess.run(command, capture_output=True, text=True, env=os.environ | {"CI": ci})

    return run


def test_a_run_without_skips_passes_in_ci(report):
    done = report("assert True", ci="true")
    assert (done.returncode, done.stdout) == (0, "No test was skipped.\n")


@pytest.mark.parametrize(("ci", "code"), [("", 0), ("true", 1)])
def test_each_skip_is_named_and_fails_only_in_ci(report, ci, code):
    done = report("pytest.skip('Helm is missing: get it')", GOOGLETEST, ci)
    assert done.returncode == code and "Skipped tests: 2." in done.stdout
    assert "1 in suite:\n  Helm is missing: get it\n" in done.stdout
    assert "1 in unit:\n  there is no IPv6 here\n" in done.stdout
