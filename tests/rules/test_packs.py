"""A rule pack in YAML alone: the built-in ones, and the example in docs/writing-rules.md."""

import re
from pathlib import Path

import pytest

from fixtures.cli import lint
from fixtures.compiler import library
from fixtures.packages import SITE, CondaPackage, write

GUIDE = Path(__file__).parents[2] / "docs/writing-rules.md"
CUPY_MODULES = [
    "api/runtime",
    "api/driver",
    "libs/nvrtc",
    "libs/cublas",
    "libs/cusolver",
    "libs/cusparse",
]


@pytest.mark.parametrize(
    ("name", "backend", "others", "rule"),
    [
        (
            "libtorch",
            "lib/libtorch_cuda.so",
            ["lib/libc10_cuda.so", "lib/libcaffe2_nvrtc.so"],
            "pytorch",
        ),
        ("tensorflow-base", f"{SITE}/tensorflow/libtensorflow_cc.so.2", [], "tensorflow"),
        (
            "cupy-core",
            f"{SITE}/cupy/cuda/cub.abi3.so",
            [f"{SITE}/cupy/cuda/cufft.abi3.so"]
            + [f"{SITE}/cupy_backends/cuda/{module}.abi3.so" for module in CUPY_MODULES],
            "cupy",
        ),
    ],
)
def test_backend_must_hold_gpu_code(tmp_path, name, backend, others, rule):
    package = CondaPackage(tmp_path / name, name, "14.0", build="cuda129_0")
    package.add("python", "cuda-toolkit", "cudnn")
    for path in others:
        library(package / path, links=["libcuda.so.1"])
    library(package / backend, gpu=["sm_80"])
    lint(package.conda(), "--ignore", "dependency-unused").assert_clean(f"{rule}-backend-missing")
    library(package / backend, links=["libcuda.so.1"])
    assert lint(package.conda()).errors == [f"{rule}-backend-missing"]


def test_the_guides_example(tmp_path):
    rules = write(
        tmp_path / "mine.yaml", re.search(r"```yaml\n(.*?)```", GUIDE.read_text(), re.S)[1]
    )
    package = CondaPackage(tmp_path / "p", "onnxruntime", "1.20", build="cuda129_0").add("python")
    provider = package / SITE / "onnxruntime/capi/libonnxruntime_providers_cuda.so"
    library(provider, "int GetProvider;", gpu=["sm_80"])
    assert (
        "libcudnn"
        in lint(package.conda(), "--rules", rules).finding("cuda-library-missing")["message"]
    )
    lint(package.add("cudnn").conda(), "--rules", rules).assert_clean(
        "onnxruntime-provider-missing"
    )
    library(provider, gpu=["sm_80"])
    assert lint(package.conda(), "--rules", rules).errors == ["onnxruntime-provider-missing"]
    lint(package.conda()).assert_clean()
