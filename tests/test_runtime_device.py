"""JAX's device step, on virtual CPU devices that play GPUs."""

import json
import shutil
import subprocess

import pytest

from fixtures.cli import lint
from fixtures.documented import ROOT
from fixtures.packages import write
from fixtures.published import environment, linked_copy, site_of
from fixtures.stand_in_gpu import stand_in_backend, stand_in_driver


@pytest.fixture
def copy(tmp_path):
    return linked_copy(environment("conda-0.9.2"), tmp_path / "env")


@pytest.fixture
def on_stand_ins(copy, tmp_path):
    def check(gpus, faults=None, *arguments):
        stand_in_backend(copy, gpus, faults)
        variables = {"LD_LIBRARY_PATH": stand_in_driver(tmp_path / "driver", gpus)}
        return lint(copy, "--require-gpu", "--gpu-arch", "sm_80", *arguments, env=variables)

    return check


def assert_failures(run, *beginnings):
    assert (run.code, run.stages[3]) == (1, "failed"), run
    assert run.errors == ["runtime-device-failed"] * len(beginnings), run
    messages = [finding["message"] for finding in run.findings]
    for beginning in beginnings:
        assert any(message.startswith(beginning) for message in messages), run


@pytest.mark.real
def test_every_computation_agrees_with_numpy(on_stand_ins):
    run = on_stand_ins(3)
    assert (run.code, run.stages) == (0, ("passed",) * 4), run
    assert run.report["details"]["device"].startswith("on 3 GPUs")
    assert run.report["outcomes"]["gpu-required"] == "passed"


@pytest.mark.real
def test_a_wrong_number_names_its_library_and_gpu(on_stand_ins):
    operations = ["kernel:0", "matmul:1", "fft:0", "cholesky:1", "sparse:0", "convolution:1"]
    run = on_stand_ins(2, dict.fromkeys([*operations, "collective"], "wrong"))
    assert_failures(
        run,
        "a compiled kernel on GPU 0 gave a wrong result",
        "a matrix product (cuBLAS) on GPU 1 gave a wrong result",
        "an FFT (cuFFT) on GPU 0 gave a wrong result",
        "a factorisation (cuSOLVER) on GPU 1 gave a wrong result",
        "a sparse product (cuSPARSE) on GPU 0 gave a wrong result",
        "a convolution (cuDNN) on GPU 1 gave a wrong result",
        "a collective (NCCL) over all GPUs gave a wrong result",
    )


@pytest.mark.real
def test_the_step_goes_on_after_a_crash_and_a_hang(on_stand_ins):
    faults = {"fft:0": "crash", "cholesky:1": "hang", "copy:1,0": "zeros"}
    assert_failures(
        on_stand_ins(2, faults, "--timeout", "20"),
        "an FFT (cuFFT) on GPU 0 crashed with SIGSEGV",
        "a factorisation (cuSOLVER) on GPU 1 hung",
        "a copy from GPU 1 to GPU 0 gave a wrong result: all zeros",
    )


@pytest.mark.real
def test_a_fallback_to_the_cpu_is_refused(on_stand_ins):
    run = on_stand_ins(1, {"backend": "fallback"})
    assert_failures(run, "starting the CUDA backend failed: RuntimeError: jax fell back")


@pytest.mark.real
def test_without_jax_it_says_what_is_left_out(on_stand_ins, copy):
    shutil.rmtree(site_of(copy) / "jax")
    run = on_stand_ins(2, None, "--select", "runtime-device-failed", "--select", "gpu-required")
    assert (run.code, run.stages[3]) == (0, "passed"), run
    assert run.report["details"]["device"].startswith("on 1 GPU")
    assert "no jax, so cuSOLVER, cuSPARSE" in run.unchecked("runtime-device-failed")


@pytest.mark.real
def test_the_real_backend_on_a_driver_that_cannot_carry_it(copy, tmp_path):
    variables = {"LD_LIBRARY_PATH": stand_in_driver(tmp_path / "driver")}
    run = lint(copy, "--runtime", "--gpu-arch", "sm_80", env=variables)
    assert run.stages[1:3] == ("passed", "passed"), run
    assert_failures(run, "starting the CUDA backend")


@pytest.mark.real
def test_a_gpu_that_fills_up_is_no_fault_of_the_package(on_stand_ins):
    run = on_stand_ins(1, {"fft": "full"})
    assert (run.errors, run.stages[3]) == (["gpu-required"], "inconclusive"), run
    assert "memory is taken" in run.report["details"]["device"]


@pytest.mark.real
def test_the_error_that_jax_logs_from_the_plugin_is_shown(copy, tmp_path):
    plugin = next(site_of(copy).glob("jax_plugins/*/__init__.py"))
    write(plugin, "def initialize():\n    raise RuntimeError('cuSPARSE is too old')\n")
    variables = {"LD_LIBRARY_PATH": stand_in_driver(tmp_path / "driver")}
    run = lint(copy, "--runtime", "--gpu-arch", "sm_80", env=variables)
    assert run.stages[1::2] == ("failed", "failed"), run
    errors = (finding for finding in run.findings if finding["severity"] == "error")
    assert all("cuSPARSE is too old" in finding["message"] for finding in errors), run


COMPILED_CALLS = """
import json, re, jax
from recipe_lint.frameworks.jax.probe import compile_with_jax, device
from recipe_lint.runtime.probe.problems import problems

gpu, calls = compile_with_jax.described_gpu(80), {}
for name, function in device.functions(jax).items():
    try:
        text = compile_with_jax.compiled(function, problems()[name].arguments, gpu).as_text()
        calls[name] = re.findall(r'custom_call_target="([^"]+)"| (fft)\\(', text)
    except RuntimeError as error:  # cuSPARSE is called while compiling, and then wants a GPU.
        calls[name] = "cusparse" if "gpusparseCreate" in str(error) else str(error)
print(json.dumps(calls))
"""


@pytest.mark.real
@pytest.mark.parametrize(
    "first", ["", "import sys; sys.modules['scipy'] = None"], ids=["scipy", "none"]
)
def test_each_computation_compiles_to_a_call_of_its_library(first):
    """For a described GPU. That a library is mapped would say nothing: jax preloads them all."""
    variables = {
        "JAX_PLATFORMS": "cpu",
        "JAX_SKIP_CUDA_CONSTRAINTS_CHECK": "1",
        "XLA_FLAGS": "--xla_gpu_autotune_level=0",
        "PYTHONPATH": ROOT / "checker",
    }
    command = [environment("pip-cuda12") / "bin/python", "-B", "-c", first + COMPILED_CALLS]
    calls = json.loads(subprocess.check_output(command, env=variables))
    assert calls.pop("kernel") == []
    words = {"matmul": "cublas", "fft": "fft", "cholesky": "cusolver", "sparse": "cusparse"}
    for name, word in (words | {"convolution": "cudnn"}).items():
        assert word in str(calls.pop(name)), name
    assert not calls
