"""The device steps of the frameworks besides JAX, on their CPU back ends. CuPy has none."""

import zipfile

import pytest

from fixtures import published
from fixtures.cli import lint
from fixtures.compiler import library
from fixtures.marks import extended
from fixtures.published import linked_copy, site_of
from fixtures.stand_in_gpu import stand_in_driver, stand_in_frameworks

pytestmark = pytest.mark.real

ENVIRONMENTS = dict.fromkeys(("pytorch", "triton"), "conda-cpu-torch")


@pytest.fixture
def prefix(name, tmp_path):
    original = published.environment(ENVIRONMENTS.get(name, "pip-cpu-frameworks"))
    prefix = linked_copy(original, tmp_path / "env")
    if name == "triton":
        with zipfile.ZipFile(published.wheel("triton==3.9.0")) as wheel:
            wheel.extractall(site_of(prefix))
        library(site_of(prefix) / "torch/lib/libtorch_cuda.so")
    return prefix


def on_gpus(prefix, name, gpus=1):
    """What failed on them, and the report."""
    driver = stand_in_driver(prefix.parent / "driver", gpus)
    options = "--runtime", "--expect", "cuda", "--select", "runtime-device-failed"
    run = lint(prefix, "--package", name, *options, env={"LD_LIBRARY_PATH": driver})
    return [f["message"] for f in run.findings if f["rule"] == "runtime-device-failed"], run


@pytest.mark.parametrize(
    ("name", "tasks", "wrong", "words"),
    [
        ("pytorch", 7, "cholesky", "a factorisation (cuSOLVER) on GPU 0"),
        ("triton", 2, "kernel", "a compiled kernel on GPU 0"),
        extended("tensorflow-cpu", 3, "matmul", "a matrix product (cuBLAS) on GPU 0"),
        extended("onnxruntime", 3, "convolution", "a convolution (cuDNN) on GPU 0"),
    ],
)
def test_only_the_wrong_number_fails(prefix, name, tasks, wrong, words):
    stand_in_frameworks(prefix)
    _, healthy = on_gpus(prefix, name)
    assert healthy.stages[3] == "passed", healthy
    assert healthy.report["examined"]["runtime-device-failed"] == f"{tasks} tasks"
    stand_in_frameworks(prefix, wrong=wrong)
    (message,), _ = on_gpus(prefix, name)
    assert message.startswith(f"{words} gave a wrong result")


@pytest.mark.parametrize("name", ["triton"])
def test_triton_without_the_headers_of_python(prefix, name):
    stand_in_frameworks(prefix)
    next(prefix.glob("include/python3*/Python.h")).unlink()
    messages, run = on_gpus(prefix, name)
    assert (messages, run.stages[3]) == ([], "inconclusive"), run
    assert "Python.h" in run.report["details"]["device"]


@pytest.mark.parametrize("name", ["pytorch"])
def test_several_gpus(prefix, name):
    stand_in_frameworks(prefix, 2, "collective")
    (message,), _ = on_gpus(prefix, name, 2)
    assert message.startswith("a collective (NCCL) over all GPUs gave a wrong result")


@pytest.mark.parametrize("name", [extended("onnxruntime"), extended("tensorflow-cpu"), "pytorch"])
def test_a_fallback_to_the_cpu_is_refused(prefix, name):
    (message,), _ = on_gpus(prefix, name)
    assert message.startswith("starting the CUDA backend failed")
