"""The corpus as it was published, and broken in one way at a time."""

import shutil

import pytest

from fixtures import published
from fixtures.cli import lint
from fixtures.marks import extended

pytestmark = pytest.mark.real


@pytest.mark.parametrize("name", published.CORPUS)
def test_static_verdict(name):
    expected = published.CORPUS[name]
    result = lint(published.archive(name))
    assert result.errors == expected.get("errors", [])
    assert result.warnings == expected.get("warnings", [])
    assert result.code == bool(result.errors)


def without_plugin(package):
    shutil.rmtree(published.site_of(package.root) / "jax_plugins")


def as_cuda(package):
    package.index["build"] = "cuda120py310h0_200"
    package.add("__cuda", "cuda-version >=12.0,<13", "cuda-nvcc", "libcublas", "libcufft", "cudnn")


def dropping(*names):
    return lambda package: package.drop(*names)


LIBRARY = "cuda-library-missing"
BROKEN = {
    "no plugin": ("jaxlib-0.9.2", without_plugin, "pjrt-plugin-missing", ["xla_cuda_plugin.so"]),
    "built-in backend in 0.4.32": (
        "jaxlib-0.4.25-cuda",
        lambda package: package.index.update(version="0.4.32"),
        "pjrt-plugin-missing",
        ["0.4.32"],
    ),
    "no cuFFT": ("jaxlib-0.9.2", dropping("libcufft", "libcufft-dev"), LIBRARY, ["cuFFT"]),
    "no bare cuSOLVER": (
        "jaxlib-0.9.2",
        dropping("libcusolver-dev"),
        LIBRARY,
        ["libcusolver.so ", "add libcusolver-dev"],
    ),
    "no ptxas": ("jaxlib-0.9.2", dropping("cuda-nvcc-tools"), "cuda-tool-missing", ["ptxas"]),
    "CPU jaxlib labelled CUDA": ("jaxlib-0.4.25-cpu", as_cuda, "cuda-backend-missing", []),
    "CPU xgboost labelled CUDA": ("libxgboost-3.2.0-cpu", as_cuda, "cuda-backend-missing", []),
    "gcc build, no bare cuBLAS": (
        "jaxlib-0.5.0",
        dropping("libcublas-dev"),
        LIBRARY,
        ["libcublas.so"],
    ),
    "versioned cuFFT": ("jaxlib-0.4.25-cuda", dropping("libcufft"), LIBRARY, ["libcufft.so.11"]),
    "linked NCCL": ("libxgboost-3.2.0-cuda", dropping("nccl"), LIBRARY, ["libnccl.so.2"]),
}
# Each of these would extract a large archive that no other test in CI needs extracted.
_EXTENDED = ("jaxlib-0.5.0", "jaxlib-0.4.25-cuda", "jaxlib-0.4.25-cpu", "libxgboost-3.2.0-cuda")
CASES = [extended(*case) if case[0] in _EXTENDED else case for case in BROKEN.values()]


@pytest.mark.parametrize(("start", "change", "rule", "words"), CASES, ids=BROKEN)
def test_broken_and_repacked(tmp_path, start, change, rule, words):
    original = published.corpus_archive(start)
    package = published.editable(original, tmp_path / "package")
    change(package)
    result = lint(package.conda())
    assert result.code == 1
    assert set(result.errors) - set(published.CORPUS[original.name].get("errors", [])) == {rule}
    finding = result.finding(rule)
    assert all(word in f"{finding['message']} {finding['fix']}" for word in words)
    assert finding["recipe"]
