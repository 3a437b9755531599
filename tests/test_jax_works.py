"""Real jax has to import and compute, and takes only the libraries and tools that it accepts."""

import os
import re
import shutil
import subprocess

import pytest

from fixtures import published
from fixtures.cli import lint
from fixtures.compiler import library
from fixtures.machine import doctor
from fixtures.packages import link, write
from fixtures.programs import need
from fixtures.published import environment, linked_copy, site_of

pytestmark = pytest.mark.real
LOAD = "runtime-load-failed"


@pytest.fixture(autouse=True)
def no_gpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")


@pytest.fixture
def cpu(tmp_path):
    return linked_copy(environment("pip-cpu"), tmp_path / "env")


@pytest.fixture
def cuda(tmp_path):
    return linked_copy(environment("pip-cuda12"), tmp_path / "env")


def uninstall(prefix, *patterns):
    for pattern in patterns:
        assert [shutil.rmtree(path) for path in list(site_of(prefix).glob(pattern))]


@pytest.mark.parametrize(
    ("file", "source", "words"),
    [
        ("opt_einsum/__init__.py", "import ctypes; ctypes.string_at(0)", "opt_einsum"),
        ("scipy/linalg/__init__.py", "raise ValueError('numpy.dtype size changed')", "scipy"),
        ("opt_einsum/__init__.py", "import absent_helper", "absent-helper is not installed"),
    ],
)
def test_the_package_that_breaks_the_import_is_named(cpu, file, source, words):
    write(site_of(cpu) / file, source)
    run = lint(cpu, "--runtime")
    assert (run.errors, run.stages[1]) == ([LOAD], "failed"), run
    assert words in run.finding(LOAD)["message"].rpartition("; ")[2]


def test_doctor_does_not_call_such_packages_healthy(cuda):
    uninstall(cuda, "opt_einsum")
    result = doctor("--python", cuda)
    assert "opt-einsum is not installed" in result.finding(LOAD)["message"]
    assert "packages" in result.report["fault_in"] and "healthy" not in result.report["verdict"]


@pytest.mark.extended
@pytest.mark.parametrize(("version", "errors"), [("12.6.85", []), ("12.9.41", [LOAD])])
def test_an_nvcc_wheel_that_jax_0_4_35_cannot_import_beside(tmp_path, version, errors):
    pins = ["jax==0.4.35", "jaxlib==0.4.34", "numpy==2.2.6", "scipy==1.15.3", "ml-dtypes==0.5.1"]
    published.install_pip(tmp_path / "env", [*pins, f"nvidia-cuda-nvcc-cu12=={version}"])
    run = lint(tmp_path / "env", "--runtime")
    assert run.errors == errors, run
    assert all("nvidia-cuda-nvcc-cu12 12.9.41" in each["message"] for each in run.findings)


def test_the_load_step_asks_the_library_itself_for_its_version(cuda):
    """The metadata still says 12.9, so the static stage cannot know."""
    source = "int cusparseGetProperty(int which, int *value) { *value = which ? 0 : 12; return 0; }"
    real = site_of(cuda) / "nvidia/cusparse/lib/libcusparse.so.12"
    hidden = real.rename(real.with_name("libreal.so"))
    write(hidden, hidden.read_bytes())
    subprocess.run([need("patchelf"), "--set-soname", hidden.name, hidden], check=True)
    library(real, source, links=[hidden.name], runpath="$ORIGIN")
    run = lint(cuda, "--runtime", "--select", LOAD)
    assert "cuSPARSE is version 12.0.0" in run.finding(LOAD)["message"]


def test_the_cudnn_in_the_binary_is_the_one_that_jax_reports(cuda):
    program = "from jax_cuda12_plugin import _versions; print(_versions.cudnn_build_version())"
    number = int(subprocess.check_output([cuda / "bin/python", "-B", "-c", program]))
    metadata = next(site_of(cuda).glob("nvidia_cudnn*/METADATA"))
    write(metadata, "Name: nvidia-cudnn-cu12\nVersion: 9.1.0.70\n")
    for plugin in site_of(cuda).glob("jax_cuda12_plugin*/METADATA"):
        write(plugin, re.sub(r"(nvidia-cudnn-cu12)[^;]*", r"\1", plugin.read_text()))
    message = lint(cuda).finding("cuda-version-mismatch")["message"]
    assert f"built against {number // 10_000}.{number // 100 % 100}" in message


@pytest.mark.extended
def test_doctor_names_the_old_ptxas_that_jax_takes_from_path(tmp_path):
    pins = [f"{name}==0.4.38" for name in ("jax", "jaxlib", "jax-cuda12-plugin", "jax-cuda12-pjrt")]
    published.install_pip(tmp_path / "env", [*pins, "nvidia-cuda-nvcc-cu12==12.6.85"])
    published.install_pip(tmp_path / "toolkit", ["nvidia-cuda-nvcc-cu12==12.1.105"])
    new, old = (site_of(tmp_path / name) / "nvidia/cuda_nvcc/bin" for name in ("env", "toolkit"))
    healthy = doctor("--python", tmp_path / "env", PATH=f"{new}:/usr/bin")
    assert "runtime-compile-failed" not in healthy.errors
    result = doctor("--python", tmp_path / "env", PATH=f"{old}:/usr/bin")
    finding = result.finding("runtime-compile-failed")
    assert f"{old}/ptxas" in finding["message"] and f"take {old} off PATH" in finding["fix"]


def test_doctor_says_which_ptxas_ran(cuda):
    assert "cuda_nvcc/bin/ptxas" in doctor("--python", cuda).report["details"]["compile"]


def test_wheels_for_the_libraries_and_the_machine_for_ptxas(cuda, tmp_path):
    toolkit = (site_of(cuda) / "nvidia/cuda_nvcc").rename(tmp_path / "toolkit")
    uninstall(cuda, "nvidia_cuda_nvcc*")
    variables = {"PATH": f"{toolkit}/bin:{os.environ['PATH']}", "CUDA_ROOT": toolkit}
    run = lint(cuda, "--runtime", env=variables)
    assert (run.code, run.stages[:3]) == (0, ("passed",) * 3), run
    assert "machine" in run.unchecked("cuda-tool-missing")
    # A library whose wheel is there is still judged.
    link(site_of(cuda) / "nvidia/cufft/lib/libcufft.so.11", "gone")
    assert lint(cuda).errors == ["cuda-library-missing"]


@pytest.mark.extended
def test_runtime_on_an_archive_leaves_only_what_needs_jax_or_a_gpu():
    run = lint(published.archive(published.BENCHMARK), "--runtime", "--ignore", "dependency-unused")
    run.assert_clean("symbol-missing", "library-shadowed", "dependency-undeclared", "driver-stub")
    unchecked = {each["rule"] for each in run.report["unchecked"]}
    assert unchecked <= {"jax-version-skew", "runtime-init-failed", "runtime-device-failed"}
