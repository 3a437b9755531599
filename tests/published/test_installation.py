"""The checker itself, installed away from the checkout."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from fixtures import published
from fixtures.programs import need

pytestmark = pytest.mark.real

ROOT = Path(__file__).parents[2]
UV = [sys.executable, "-m", "uv", "--quiet", "--no-config"]


def as_wheel(copy):
    subprocess.run([*UV, "build", "--out-dir", copy / "dist", copy], check=True)
    return str(next(copy.glob("dist/*.whl")))


def as_git_url(copy):
    git = [need("git"), "-C", copy, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "test"]):
        subprocess.run([*git, *words], check=True)
    return f"git+{copy.as_uri()}"


@pytest.mark.parametrize("make_source", [as_wheel, as_git_url])
def test_installed_checker_has_its_rules_and_no_jax(tmp_path, make_source):
    copy, venv = tmp_path / "copy", tmp_path / "venv"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".venv", ".git", ".*_cache", "dist"))
    published.install_pip(venv, [make_source(copy)])
    shutil.rmtree(copy)
    assert not list(published.site_of(venv).glob("jax*"))
    command = [
        venv / "bin/recipe-lint",
        published.corpus_archive("jaxlib-0.4.25-cuda"),
        "--format=json",
    ]
    result = subprocess.run(command, cwd=tmp_path, env={}, capture_output=True)
    (report,) = json.loads(result.stdout)["reports"]
    assert (result.returncode, report["findings"][0]["rule"]) == (1, "executable-stack")
    assert report["outcomes"]["cuda-library-missing"] == "passed"
