"""The packs for other frameworks: silent on published builds, and firing on broken copies."""

import pytest

from fixtures import published
from fixtures.cli import lint

pytestmark = [pytest.mark.real, pytest.mark.extended]

LIBTORCH = "libtorch-2.10.0-cuda129_mkl_hd6d2a1f_303.conda"
TENSORFLOW = "tensorflow-base-2.14.0-cuda118py311h0476658_0.conda"
CUPY = "cupy-core-14.0.1-py314hf9e62a7_0.conda"


@pytest.mark.parametrize(
    ("name", "backend", "rule"),
    [
        (LIBTORCH, "lib/libtorch_cuda.so", "pytorch-backend-missing"),
        (
            TENSORFLOW,
            "lib/*/site-packages/tensorflow/libtensorflow_cc.so*",
            "tensorflow-backend-missing",
        ),
        (CUPY, "lib/*/site-packages/cupy/cuda/cub.*.so", "cupy-backend-missing"),
    ],
)
def test_backend_removed(tmp_path, name, backend, rule):
    package = published.editable(published.archive(name), tmp_path / "package")
    healthy = lint(package.root)
    assert (healthy.errors, healthy.report["outcomes"][rule]) == ([], "passed")
    for path in package.root.glob(backend):
        path.unlink()
    assert lint(package.extracted()).errors == [rule]


def test_what_pytorch_opens(tmp_path):
    package = published.editable(published.archive(LIBTORCH), tmp_path / "package")
    (package / "lib/libtorch_cuda_linalg.so").unlink()
    assert (
        "libtorch_cuda_linalg.so" in lint(package.extracted()).finding("library-missing")["message"]
    )


def test_what_tensorflow_opens(tmp_path):
    package = published.editable(published.archive(TENSORFLOW), tmp_path / "package")
    assert (
        "cuDNN"
        in lint(package.drop("cudnn").extracted()).finding("cuda-library-missing")["message"]
    )


def test_what_cupy_opens(tmp_path):
    package = published.editable(published.archive(CUPY), tmp_path / "package")
    package.index["constrains"] = [
        spec for spec in package.index["constrains"] if "libcufft" in spec
    ]
    assert any("NVRTC" in finding["message"] for finding in lint(package.extracted()).findings)
