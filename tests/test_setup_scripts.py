"""`./test` and `./recipe-lint` on a machine that lacks something, and tests that lack a program."""

import os
import shutil
import subprocess
import sys

import pytest

from fixtures.documented import ROOT
from fixtures.packages import link, write

SCRIPTS = ["test", "recipe-lint"]
# Stands for a Python whose venv module runs, and puts this pip into the new environment.
PYTHON_WITH_PIP = """#!/bin/sh
[ "$1" = -m ] || exit 0
mkdir -p .venv/bin
printf '#!/bin/sh\\n{pip}\\n' > .venv/bin/python
printf '#!/bin/sh\\necho started "$@"\\n' > .venv/bin/recipe-lint
touch .venv/bin/pip
chmod +x .venv/bin/*
exit {status}
"""


class Checkout:
    """A copy of the scripts, and a PATH with no Python."""

    def __init__(self, folder):
        self.root, self.bin = folder / "checkout", folder / "bin"
        for name in (*SCRIPTS, ".ci/make-venv", "pyproject.toml"):
            write(self.root / name, (ROOT / name).read_bytes(), executable=True)
        os.utime(self.root / "pyproject.toml", (0, 0))
        for name in ("bash", "dirname", "rm", "touch", "mkdir", "chmod", "gcc", "as", "ld"):
            link(self.bin / name, shutil.which(name))

    def python(self, start_up):
        """The real Python, changed by this code."""
        write(self.bin / "sitecustomize.py", f"import sys\n{start_up}")
        script = f'#!/bin/sh\nPYTHONPATH="{self.bin}" exec "{sys.executable}" "$@"'
        write(self.bin / "python3", script, executable=True)

    def python_with_pip(self, pip, status=0):
        write(self.bin / "python3", PYTHON_WITH_PIP.format(pip=pip, status=status), executable=True)

    def run(self, script, *arguments):
        command = [self.root / script, *arguments]
        return subprocess.run(command, env={"PATH": self.bin}, capture_output=True, text=True)

    def assert_refuses(self, script, words):
        result = self.run(script)
        assert (result.returncode, result.stdout) == (2, ""), result
        assert words in result.stderr and result.stderr.count("\n") == 1, result
        assert not (self.root / ".venv").exists()


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path)


@pytest.mark.parametrize("script", SCRIPTS)
def test_no_python(checkout, script):
    checkout.assert_refuses(script, "there is no python3. Install Python 3.11 or later")


@pytest.mark.parametrize("script", SCRIPTS)
@pytest.mark.parametrize(
    ("start_up", "words"),
    [
        ("sys.version_info = (3, 10, 12)", "Install Python 3.11 or later"),
        ("sys.modules['ensurepip'] = None", "apt install python3-venv"),
        ("sys.modules['venv'] = None", "apt install python3-venv"),
    ],
    ids=["old", "no ensurepip", "no venv"],
)
def test_a_python_that_will_not_do(checkout, script, start_up, words):
    checkout.python(start_up)
    checkout.assert_refuses(script, words)


@pytest.mark.parametrize("script", SCRIPTS)
@pytest.mark.parametrize(
    ("pip", "status", "words"), [("exit 0", 1, "could not make .venv"), ("exit 1", 0, "pip could")]
)
def test_a_failure_half_way(checkout, script, pip, status, words):
    checkout.python_with_pip(pip, status)
    checkout.assert_refuses(script, words)


@pytest.mark.parametrize("missing", ["gcc", "as"])
def test_only_the_tests_need_gcc(checkout, missing):
    checkout.python_with_pip("exit 0")
    (checkout.bin / missing).unlink()
    checkout.assert_refuses("test", "apt install gcc")
    assert checkout.run("recipe-lint", "a.conda").stdout == "started a.conda\n"


def test_a_working_venv_outlives_a_failed_install_of_the_test_tools(checkout):
    checkout.python_with_pip('case "$*" in *test*) exit 1;; esac')
    assert checkout.run("recipe-lint").returncode == 0
    assert checkout.run("test").returncode == 2
    (checkout.bin / "python3").unlink()
    assert checkout.run("recipe-lint").stdout == "started\n"


@pytest.mark.parametrize(
    ("options", "status", "outcome"),
    [([], 0, "2 skipped"), (["--require-programs"], 1, "1 failed, 1 error")],
)
def test_a_missing_program_is_a_skip_unless_it_is_required(tmp_path, options, status, outcome):
    shutil.copy(ROOT / "tests/conftest.py", tmp_path)
    source = """import pytest
from fixtures.programs import need
@pytest.fixture
def nix(): need("nix")
def test_in_a_fixture(nix): pass
def test_in_the_test(): need("dot")
"""
    write(tmp_path / "test_it.py", source)
    variables = {"PATH": "", "PYTHONPATH": ROOT, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-B", "-m", "pytest", "-ra", "--basetemp=scratch", *options]
    result = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert result.returncode == status and outcome in result.stdout, result.stdout
    assert "needs dot, from Debian's package graphviz" in result.stdout
