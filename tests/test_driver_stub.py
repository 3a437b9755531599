"""The link-time stub of libcuda outside Nix. tests/test_nix.py has it in a store."""

import pytest

from fixtures.cli import lint
from fixtures.compiler import library
from fixtures.nix_jax import driver_stub, real_driver_stub
from fixtures.packages import SITE, link, write


def test_stub_on_the_path_of_a_conda_prefix(prefix):
    driver_stub(prefix / "lib/stubs/libcuda.so")
    link(prefix / "lib/stubs/libcuda.so.1", "libcuda.so")
    # XLA asks for libcuda.so.1, so the bare name is harmless even in lib/.
    link(prefix / "lib/libcuda.so", "stubs/libcuda.so")
    lint(prefix).assert_clean("driver-stub")

    link(prefix / "lib/libcuda.so.1", "stubs/libcuda.so")
    result = lint(prefix)
    assert result.errors == ["driver-stub"]
    assert "xla_cuda_plugin.so" in result.finding("driver-stub")["message"]
    assert result.finding("driver-stub")["fix"].startswith("remove lib/libcuda.so.1")


def test_stub_on_the_path_of_a_virtual_environment(venv):
    driver_stub(venv / SITE / "nvidia/cuda_runtime/lib/stubs/libcuda.so.1")
    lint(venv).assert_clean("driver-stub")
    driver_stub(venv / SITE / "nvidia/cuda_runtime/lib/libcuda.so.1")
    assert lint(venv).errors == ["driver-stub"]


def test_a_driver_that_reaches_the_kernel_is_no_stub(prefix):
    source = "int ioctl(); int cuInit(unsigned flags) { return ioctl(3, 0); }"
    library(prefix / "lib/libcuda.so.1", source)
    lint(prefix).assert_clean("driver-stub")


@pytest.mark.real
def test_nvidias_own_stub_is_known_outside_its_folder(prefix):
    write(prefix / "lib/libcuda.so.1", real_driver_stub().read_bytes())
    assert lint(prefix).errors == ["driver-stub"]
