import os
import shutil

import pytest

from fixtures import small_jax
from fixtures.cli import NO_FORK, run
from fixtures.packages import CondaPackage
from fixtures.programs import MissingProgramError


def pytest_addoption(parser):
    parser.addoption(
        "--require-programs",
        action="store_true",
        help="fail a test that lacks an optional program, instead of skipping it",
    )


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than there are cores, since some tests only wait for a time limit."""
    return len(os.sched_getaffinity(0)) + 1


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    is_missing = call.excinfo and call.excinfo.errisinstance(MissingProgramError)
    if is_missing and not item.config.getoption("--require-programs"):
        report.outcome = "skipped"
        # With no line, the summary has one row for each file and reason.
        report.longrepr = (str(item.path), None, str(call.excinfo.value))
    return report


@pytest.fixture(autouse=True)
def quick_or_real(request, tmp_path_factory, monkeypatch):
    """Tests on published packages run the command as a user does, and share the user's cache."""
    # A test can then look for a whole sentence. test_text_report.py has the usual width.
    monkeypatch.setenv("COLUMNS", "2000")
    if any(map(request.node.get_closest_marker, ("real", "gpu"))):
        monkeypatch.setenv(NO_FORK, "1")
    else:
        monkeypatch.setenv("RECIPE_LINT_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(scope="session")
def originals(tmp_path_factory):
    """Compiled once; each test gets a copy."""
    folder = tmp_path_factory.mktemp("originals")
    small_jax.cuda_jaxlib(folder / "jaxlib").extracted()
    small_jax.conda_prefix(folder / "prefix", folder / "conda-parts")
    small_jax.venv(folder / "venv", folder / "pip-parts")
    return folder


@pytest.fixture(scope="session")
def cache_with_simulator(tmp_path_factory):
    folder = tmp_path_factory.mktemp("simulator")
    assert run("simulate", "true", env={"RECIPE_LINT_CACHE": folder}).code == 0
    return folder


@pytest.fixture
def built_simulator(quick_or_real, cache_with_simulator):
    """The test's cache has it already."""
    shutil.copytree(cache_with_simulator, os.environ["RECIPE_LINT_CACHE"], dirs_exist_ok=True)


@pytest.fixture
def jaxlib(originals, tmp_path):
    """A small healthy CUDA jaxlib, as a conda package."""
    return CondaPackage.open(shutil.copytree(originals / "jaxlib", tmp_path / "jaxlib"))


@pytest.fixture
def prefix(originals, tmp_path):
    """That jaxlib installed, with all that it depends on."""
    return shutil.copytree(originals / "prefix", tmp_path / "prefix", symlinks=True)


@pytest.fixture
def venv(originals, tmp_path):
    """The same from wheels."""
    return shutil.copytree(originals / "venv", tmp_path / "venv", symlinks=True)


@pytest.fixture
def package(tmp_path):
    """An empty conda package that has nothing to do with JAX."""
    return CondaPackage(tmp_path / "demo")


@pytest.fixture
def no_user_settings(request, tmp_path, monkeypatch):
    """No channels, proxies or certificates but the test's own. A real test needs the user's."""
    if request.node.get_closest_marker("real"):
        return
    starts = ("CONDA", "MAMBA", "PIXI", "XDG_", "SSL_CERT_", "RATTLER_", "PIP_", "UV_")
    for name in list(os.environ):
        if name.upper().endswith(("_PROXY", "_CA_BUNDLE")) or name.startswith(starts):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
