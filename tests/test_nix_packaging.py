"""The flake, the package and the guide, as far as real Nix can take them without nixpkgs."""

import json
import re
import tomllib

import pytest

from fixtures import nix_jax
from fixtures.compiler import library
from fixtures.nix_flake import PROJECT, build_guides_test, flake_arguments, with_hook
from fixtures.nix_outputs import DRIVER, build
from fixtures.packages import write
from recipe_lint.model.requirement import canonical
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


def test_a_fetched_flake_runs_as_the_guide_says(nix, tmp_path):
    reference, options = flake_arguments(tmp_path)
    folder = reference.removeprefix("path:")
    # Its input is the stand-in, since --override-input would by itself keep Nix from locking.
    text = re.sub(r"github:[^\"]+", options[2], (tmp_path / "flake/flake.nix").read_text())
    write(tmp_path / "flake/flake.nix", text)
    nix.store.run("tar", "czf", f"{folder}.tar.gz", "-C", tmp_path, "flake")
    flags = re.search(r"nix run (--\S+) ", (PROJECT / "docs/guides/nixpkgs.md").read_text())[1]
    command = "nix", "run", "--impure", f"file://{folder}.tar.gz"
    assert VERSION in nix.store.run(*command, flags, "--", "--version")
    with pytest.raises(RuntimeError, match="lock file"):
        nix.store.run(*command, "--", "--version")


def test_the_hook_fails_a_broken_build_and_passes_its_twin(nix, tmp_path):
    source = 'void *dlopen(); void *driver(void) { return dlopen("libcuda.so.1", 2); }'
    files = {"$lib/lib/libgpu.so": library(tmp_path / "libgpu.so", source, gpu=["sm_80", "sm_90"])}
    then, hook = with_hook()

    def built(run_path, more=""):
        return build(nix, "gpu-1.0", files, run_path, then, ("out", "lib", "doc"), hook + more)

    assert built([DRIVER]).is_dir()
    with pytest.raises(RuntimeError, match=r"error\[driver-unreachable\]"):
        built([])
    with pytest.raises(RuntimeError, match="no GPU code that runs on sm_75"):
        built([DRIVER], 'cudaCapabilities = [ "7.5" "8.6" ];')


def test_the_package_accounts_for_every_dependency(nix, flake):
    reference, options = flake
    names = ["--json", "--apply", "p: p.dependencies"]
    listed = json.loads(nix.store.run("nix", "eval", f"{reference}#default", *names, *options))
    declared = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]["dependencies"]
    names = {canonical(re.match(r"[\w.-]+", each)[0]) for each in declared}
    assert set(listed) == names - {"py-rattler-build"}


def test_the_guides_test_runs_inside_a_build(nix):
    assert build_guides_test(nix, "tests.cudaStatic").is_file()
    with pytest.raises(RuntimeError, match=r"error\[pjrt-plugin-missing\]"):
        build_guides_test(nix, "tests.cudaStatic", "jaxWithoutCuda")


def test_the_guides_gpu_test_needs_a_builder_with_a_gpu(nix):
    with pytest.raises(RuntimeError, match=r"with features \{cuda\} is required"):
        build_guides_test(nix, "gpuCheck")
