"""A store that real Nix builds from the published wheels. Every check runs with no `nix`."""

import pytest

from fixtures import nix_jax
from fixtures.cli import lint
from fixtures.marks import extended
from fixtures.nix_flake import build_guides_test
from fixtures.nix_jax import assert_closure_is_nixs

pytestmark = pytest.mark.real
NO_NIX = {"PATH": ""}


@pytest.fixture(scope="module")
def nix():
    return nix_jax.real(cuda13=False)


def test_cpu_jaxlib_with_cuda_run_paths(nix):
    output = nix.build("oldJaxlibWithCuda")
    assert lint(output, env=NO_NIX).errors == ["cuda-backend-missing"]
    assert_closure_is_nixs(nix.store, output)


@pytest.mark.extended
def test_cpu_jaxlib_without_them(nix):
    output = nix.build("oldJaxlibWithoutCuda")
    lint(output, env=NO_NIX).assert_clean("library-missing", "symbol-missing")
    assert lint(output, "--expect", "cuda", env=NO_NIX).errors == ["cuda-backend-missing"]
    assert_closure_is_nixs(nix.store, output)


@pytest.mark.parametrize("expression", [extended("jax"), "withPackages [ jax ]"])
def test_split_layout_loads_and_compiles(nix, expression):
    output = nix.build(expression)
    result = lint(output, "--runtime", env=NO_NIX)
    assert (result.code, result.stages[:3]) == (0, ("passed",) * 3), result
    assert result.init[0] == "passed", result
    assert_closure_is_nixs(nix.store, output)


@pytest.mark.parametrize(("fault", "rule", "binary"), nix_jax.FAULTS)
@pytest.mark.extended
def test_each_fault_breaks_one_rule(fault, rule, binary):
    nix = nix_jax.real()
    output = nix.build(f"faults.{fault}")
    result = lint(output, env=NO_NIX)
    # Each package that needs an edit has a finding.
    assert (result.code, set(result.errors)) == (1, {rule}), result
    assert binary in str([each for each in result.findings if each["severity"] == "error"])
    assert_closure_is_nixs(nix.store, output)


@pytest.mark.extended
def test_the_guides_runtime_test_passes_inside_a_build(nix):
    assert build_guides_test(nix, "tests.cudaRuntime").is_file()
