"""The init step and `simulate` on published frameworks, whole and broken."""

import sys
import zipfile

import pytest

from fixtures import published
from fixtures.cli import lint, run
from fixtures.packages import write
from fixtures.published import linked_copy, site_of

pytestmark = pytest.mark.real
RULE = "runtime-init-failed"
extended = pytest.mark.extended


@pytest.fixture(autouse=True)
def no_gpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")


@pytest.fixture
def jax(tmp_path):
    return linked_copy(published.environment("pip-cuda12"), tmp_path / "env")


def started(prefix, *options, card="A100"):
    return lint(prefix, "--runtime", "--select", RULE, "--gpu-arch", card, *options)


def test_a_plugin_that_never_registers(jax):
    script = site_of(jax) / "jax_plugins/xla_cuda12/__init__.py"
    write(script, script.read_text().replace("def initialize():", "def initialize():\n  return"))
    result = lint(jax, "--runtime", "--gpu-arch", "A100")
    assert result.stages[:3] == ("passed",) * 3 and result.errors == [RULE], result
    assert result.finding(RULE)["case"] == "no-backend"


@extended
def test_no_ptxas(jax):
    (site_of(jax) / "nvidia/cuda_nvcc/bin/ptxas").unlink()
    assert "ptxas" in started(jax).findings[0]["message"]


@extended
def test_a_ptxas_that_is_too_old_for_the_card(jax):
    with zipfile.ZipFile(published.wheel("nvidia-cuda-nvcc-cu12==12.1.105")) as wheel:
        old = wheel.read("nvidia/cuda_nvcc/bin/ptxas")
    write(site_of(jax) / "nvidia/cuda_nvcc/bin/ptxas", old, executable=True)
    assert "ptxas" in started(jax, card="RTX5090").finding(RULE)["message"]


@pytest.mark.parametrize(
    ("driver", "errors"), [("470", ["machine-too-old"]), pytest.param("535", [], marks=extended)]
)
def test_a_driver_that_is_too_old_for_the_build(driver, errors):
    result = started(published.environment("pip-cuda12"), "--driver", driver)
    assert result.errors == errors and result.init[0] == ("failed" if errors else "passed"), result
    assert ("at run time, this was on a simulated" in result.out) == bool(errors)


@extended
def test_jax_for_cuda_13():
    assert started(published.environment("pip-cuda13")).init[0] == "passed"


@extended
@pytest.mark.skipif(sys.version_info < (3, 12), reason="jax 0.12 needs Python 3.12")
def test_a_jax_that_compiles_with_nvjitlink():
    result = lint(published.jax_with_nvjitlink(), "--runtime", "--gpu-arch", "A100")
    assert (result.code, result.init[0]) == (0, "passed"), result
    assert result.report["details"]["compile"].endswith("with nvJitLink")


@extended
def test_no_code_for_the_card():
    result = started(published.framework("torch"), "--package", "torch", card="V100")
    assert "libtorch_cuda.so has no code for the V100" in result.finding(RULE)["message"]


@extended
@pytest.mark.parametrize(
    ("name", "status", "words"),
    [
        ("torch", "passed", "launched a kernel"),
        ("tensorflow", "passed", "launched a kernel"),
        ("triton", "passed", "started"),
        ("cupy-cuda13x", "skipped", "statically linked"),
        ("onnxruntime-gpu", "skipped", "libcublas"),
    ],
)
def test_how_far_each_framework_gets(name, status, words):
    result = lint(published.framework(name), "--package", name, "--runtime")
    assert (result.code, result.init[0]) == (0, status) and words in result.init[1], result


@extended
def test_the_compile_step_decides_which_gpus_triton_serves():
    options = published.framework("triton"), "--package", "triton", "--runtime", "--gpu-arch"
    assert lint(*options, "A100").code == 0
    assert "runtime-compile-failed" in lint(*options, "K80").errors


@extended
def test_conda_forges_triton_lacks_the_header_for_its_helper():
    result = lint(published.environment("conda-pytorch"), "--package", "triton", "--runtime")
    assert (result.errors, result.init[0]) == (["cuda-tool-missing"], "failed"), result


def test_jax_sees_several_simulated_gpus():
    python = published.environment("conda-0.9.2") / "bin/python"
    code = "import jax; print(jax.devices(), jax.devices()[1].device_kind)"
    variables = {"JAX_PLATFORMS": "cuda", "CUDA_VISIBLE_DEVICES": "0,1"}
    result = run(
        "simulate", "--gpus", "2", "--gpu-arch", "L4", python, "-B", "-c", code, env=variables
    )
    assert result.out == "[CudaDevice(id=0), CudaDevice(id=1)] Simulated L4\n", result
