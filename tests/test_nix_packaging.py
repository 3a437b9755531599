"""The flake, the package and the guide, as far as real Nix can take them without nixpkgs."""

import json
import re
import tomllib

import pytest

from fixtures import nix_jax
from fixtures.nix_flake import PROJECT, build_guides_test, flake_arguments
from recipe_lint.model.package import canonical
from recipe_lint.support.about import VERSION


@pytest.fixture(scope="module")
def nix(tmp_path_factory):
    packages = nix_jax.small(tmp_path_factory.mktemp("nix"))
    yield packages
    packages.store.make_removable()


@pytest.fixture(scope="module")
def flake(tmp_path_factory):
    return flake_arguments(tmp_path_factory.mktemp("flake"))


def test_the_flake_is_well_formed_and_runs(nix, flake):
    reference, options = flake
    nix.store.run("nix", "flake", "check", reference, *options)
    assert VERSION in nix.store.run("nix", "run", reference, *options, "--", "--version")


def test_the_package_accounts_for_every_dependency(nix, flake):
    reference, options = flake
    names = ["--json", "--apply", "p: p.dependencies"]
    listed = json.loads(nix.store.run("nix", "eval", f"{reference}#default", *names, *options))
    declared = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]["dependencies"]
    names = {canonical(re.match(r"[\w.-]+", each)[0]) for each in declared}
    assert set(listed) == names - {"py-rattler-build"}


def test_the_guides_test_runs_inside_a_build(nix):
    assert build_guides_test(nix, "cudaStatic").is_file()
    with pytest.raises(RuntimeError, match=r"error\[pjrt-plugin-missing\]"):
        build_guides_test(nix, "cudaStatic", "jaxWithoutCuda")


def test_the_guides_gpu_test_needs_a_builder_with_a_gpu(nix):
    with pytest.raises(RuntimeError, match=r"with features \{cuda\} is required"):
        build_guides_test(nix, "gpuCheck")
