"""The guide's toy framework, as one new folder in a copy of the checker."""

import shutil
from pathlib import Path

import pytest

import recipe_lint
from fixtures.cli import lint
from fixtures.compiler import extension
from fixtures.documented import ROOT, example
from fixtures.packages import SITE, CondaPackage, Wheel, empty_venv, write

FOLDER = "frameworks/toy"


@pytest.fixture(scope="module")
def with_toy(tmp_path_factory):
    """The variables under which the command is the copy."""
    copy = tmp_path_factory.mktemp("extended") / "recipe_lint"
    shutil.copytree(Path(recipe_lint.__file__).parent, copy)
    shutil.copytree(ROOT / "rules", copy / "builtin", dirs_exist_ok=True)
    assert not (copy / FOLDER).exists()
    for name in ("__init__.py", "probe/__init__.py"):
        write(copy / FOLDER / name)
    for name in ("toy.yaml", "framework.py", "steps.py", "probe/load.py"):
        write(copy / FOLDER / name, example("extending", f"# {FOLDER}/{name}"))
    return {"PYTHONPATH": copy.parent}


@pytest.fixture
def toy(tmp_path):
    package = CondaPackage(tmp_path / "toy", "toy")
    write(package / SITE / "toy/__init__.py")
    source = 'const char *mark(void) { return "toy-opens:cufft:11"; }'
    extension(package / SITE / "toy/_core.so", source, rpath="$ORIGIN/../../..")
    return package


def test_its_scanner_feeds_the_built_in_rules(with_toy, toy):
    finding = lint(toy.extracted(), env=with_toy).finding("cuda-library-missing")
    assert "libcufft.so.11" in finding["message"] and "add libcufft" in finding["fix"]
    assert lint(toy.extracted()).findings == []
    lint(toy.add("libcufft").extracted(), env=with_toy).assert_clean("cuda-library-missing")


def test_its_probe_runs_in_the_target(with_toy, toy, tmp_path):
    prefix = Wheel(toy / SITE, "toy").install(empty_venv(tmp_path / "prefix"))
    options = prefix, "--runtime", "--select", "runtime-load-failed"
    healthy = lint(*options, env=with_toy)
    assert (healthy.code, healthy.stages) == (0, ("skipped", "passed", "skipped", "skipped"))
    write(prefix / SITE / "toy/__init__.py", "import os\nos.abort()\n")
    finding = lint(*options, env=with_toy).finding("runtime-load-failed")
    assert finding["message"].startswith("importing toy crashed with SIGABRT")
