"""On a real GPU, with the frameworks of the running Python, so that nothing is downloaded."""

import ctypes
import json
import os
import sys
from importlib.metadata import packages_distributions

import pytest

from fixtures.cli import lint
from fixtures.machine import doctor

pytestmark = pytest.mark.gpu

MODULES = ("jaxlib", "torch", "cupy", "triton", "tensorflow", "onnxruntime")


@pytest.fixture(autouse=True)
def needs_gpu():
    try:
        if ctypes.CDLL("libcuda.so.1").cuInit(0):
            pytest.skip("the NVIDIA driver finds no GPU")
    except OSError:
        pytest.skip("there is no NVIDIA driver")


def check(module, **variables):
    if not (names := packages_distributions().get(module)):
        pytest.skip(f"this Python has no {module}")
    # Beside PyTorch's NVRTC 13.0, JAX really lacks a library, which none of these steps needs.
    ignored = "--ignore", "cuda-library-missing"
    run = lint(sys.prefix, "--package", names[0], "--require-gpu", *ignored, env=variables)
    if run.report["details"]["device"] == "this is not a CUDA build":
        pytest.skip(f"this {module} is a CPU build")
    return run


@pytest.mark.parametrize("module", MODULES)
def test_every_step_passes(module):
    run = check(module)
    compiled = "skipped" if module in ("tensorflow", "onnxruntime") else "passed"
    assert (run.code, run.stages) == (0, ("passed", "passed", compiled, "passed")), run


@pytest.mark.parametrize("module", MODULES)
def test_hiding_the_gpus_fails_require_gpu(module):
    run = check(module, CUDA_VISIBLE_DEVICES="")
    assert (run.errors, run.stages[3]) == (["gpu-required"], "skipped"), run


def test_doctor_finds_no_fault():
    run = doctor("--python", sys.executable, LD_LIBRARY_PATH=os.environ.get("LD_LIBRARY_PATH"))
    assert run.code == 0 and json.loads(run.out)["verdict"].startswith("There is no fault"), run
