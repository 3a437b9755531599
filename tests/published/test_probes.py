"""The load and compile steps on published frameworks and libraries, whole and broken."""

import subprocess
import zipfile

import pytest

from fixtures import published
from fixtures.cli import lint
from fixtures.machine import doctor
from fixtures.packages import write
from fixtures.published import linked_copy, site_of

pytestmark = [pytest.mark.real, pytest.mark.extended]

CONDA = {"llama.cpp": "conda-llama", "libfaiss": "conda-faiss", "scipy": "conda-0.9.2"}
CONDA_FRAMEWORKS = {"cupy": "conda-cupy", "pytorch": "conda-pytorch"}
COMPILING = ("torch", "cupy-cuda13x", "triton", *CONDA_FRAMEWORKS)
# The static rules would find most of these faults too, and hide what the run says.
ONLY_THE_RUN = ("--select", "runtime-load-failed,runtime-compile-failed")


def installed(name):
    conda = (CONDA | CONDA_FRAMEWORKS).get(name)
    return published.environment(conda) if conda else published.framework(name)


def on_a_helpful_machine(prefix, name):
    """Every variable that could lead to a whole copy of the environment does."""
    whole = installed(name)
    folders = [whole / "lib", *whole.glob("lib/python3*/site-packages/nvidia/*/lib")]
    roots = [*whole.glob("lib/python3*/site-packages/nvidia/cu13"), whole]
    tools = list(whole.glob("lib/python3*/site-packages/triton/backends/nvidia/bin/ptxas"))
    variables = dict.fromkeys(("CUDA_HOME", "CUDA_PATH", "CUDA_ROOT"), roots[0])
    variables |= dict.fromkeys(("TRITON_PTXAS_PATH",) * len(tools), *tools)
    variables["LD_LIBRARY_PATH"] = ":".join(map(str, folders[name not in CONDA :] or ["/none"]))
    return lint(prefix, "--package", name, "--runtime", *ONLY_THE_RUN, env=variables)


@pytest.mark.parametrize("name", [*published.FRAMEWORKS, *CONDA, *CONDA_FRAMEWORKS])
def test_healthy(name):
    run = lint(installed(name), "--package", name, "--runtime")
    compiled = "passed" if name in COMPILING else "skipped"
    assert (run.code, run.stages[:3]) == (0, ("passed", "passed", compiled)), run
    origins = (path for step in run.report.get("origins", {}).values() for path in step.values())
    assert [path for path in origins if path.startswith("/") and "libcuda.so" not in path] == []


def assert_fails(run, step, cause):
    assert (run.code, run.report["stages"][step]) == (1, "failed"), run
    errors = (finding for finding in run.findings if finding["severity"] == "error")
    assert any(cause in finding["message"] for finding in errors), run


@pytest.mark.parametrize(
    ("name", "pattern", "step", "cause"),
    [
        ("torch", "libcusolver.so.*", "load", "libcusolver.so.12"),
        ("torch", "libcudnn_ops.so.*", "load", "libcudnn_ops.so.9"),
        ("torch", "libcudart.so.*", "load", "libcudart.so.13"),
        ("torch", "libtorch_cuda_linalg.so", "load", "libtorch_cuda_linalg.so"),
        ("torch", "libnvrtc-builtins.so.*", "compile", "libnvrtc-builtins"),
        ("cupy-cuda13x", "libcufft.so.*", "load", "cuFFT"),
        ("cupy-cuda13x", "libcublas.so.*", "load", "cuBLAS"),
        ("cupy-cuda13x", "libnvrtc.so.*", "compile", "NVRTC"),
        ("cupy-cuda13x", "cuda_fp16.h", "compile", "cuda_fp16.h"),
        ("cupy", "cuda_fp16.h", "compile", "cuda_fp16.h"),
        ("triton", "libtriton.so", "load", "libtriton"),
        ("triton", "ptxas", "compile", "ptxas"),
        ("triton", "ptxas-blackwell", "compile", "ptxas-blackwell"),
        ("triton", "libdevice.10.bc", "compile", "libdevice"),
        ("tensorflow", "libcufft.so.*", "load", "libcufft.so.11"),
        ("tensorflow", "libcudnn_cnn.so.*", "load", "libcudnn_cnn.so.9"),
        ("onnxruntime-gpu", "libcublasLt.so.*", "load", "libcublasLt.so.13"),
        ("onnxruntime-gpu", "libcudart.so.*", "load", "libcudart.so.13"),
        ("onnxruntime-gpu", "libcudnn.so.*", "load", "libcudnn.so.9"),
        ("llama.cpp", "libcublas.so.*", "load", "libcublas.so.12"),
        ("libfaiss", "libcudart.so.*", "load", "libcudart.so.12"),
        ("scipy", "libgfortran.so.*", "load", "libgfortran.so.5"),
    ],
)
def test_a_file_is_removed(name, pattern, step, cause, tmp_path):
    prefix = linked_copy(installed(name), tmp_path / "env")
    paths = list(prefix.rglob(pattern))
    assert paths
    for path in paths:
        path.unlink(missing_ok=True)
    assert_fails(on_a_helpful_machine(prefix, name), step, cause)


@pytest.mark.parametrize(
    ("name", "older", "step", "cause"),
    [
        ("torch", "nvidia-cudnn-cu13==9.12.0.46", "load", "cuDNN"),
        ("cupy-cuda13x", "nvidia-cublas-cu12==12.0.2.224", "load", "libcublas"),
        ("tensorflow", "nvidia-nvjitlink-cu12==12.1.105", "load", "nvJitLink"),
        ("onnxruntime-gpu", "nvidia-cuda-runtime-cu12==12.0.146", "load", "libcudart"),
        ("triton", "nvidia-cuda-nvcc-cu12==12.1.105", "compile", "ptxas"),
    ],
)
def test_a_wheels_files_are_older(name, older, step, cause, tmp_path):
    """Each takes the place of the installed file of its name, whatever that one's suffix."""
    prefix = linked_copy(installed(name), tmp_path / "env")
    with zipfile.ZipFile(published.wheel(older)) as wheel:
        for member in (each for each in wheel.namelist() if ".so." in each or "bin/ptxas" in each):
            stem = member.rpartition("/")[2].partition(".so")[0]
            for path in site_of(prefix).rglob(f"{stem}.so*" if ".so." in member else f"{stem}*"):
                write(path, wheel.read(member), executable=True)
    assert_fails(on_a_helpful_machine(prefix, name), step, cause)


@pytest.mark.parametrize("name", CONDA)
def test_a_conda_library_is_older(name, tmp_path):
    prefix = linked_copy(installed(name), tmp_path / "env")
    older = published.cached(
        "old-libstdcxx", lambda path: published.install_conda(path, ["libstdcxx-ng 7.3.*"])
    )
    library = (prefix / "lib/libstdc++.so.6").resolve()
    write(library, (older / "lib/libstdc++.so.6").read_bytes())
    assert_fails(on_a_helpful_machine(prefix, name), "load", "libstdc++.so.6")


def test_an_extensions_operators(tmp_path):
    requirements = ["torch==2.14.1", "torchvision==0.29.1"]
    whole = published.cached("torchvision", lambda path: published.install_pip(path, requirements))
    options = "--package", "torchvision", "--runtime", *ONLY_THE_RUN
    assert "operators have a GPU kernel" in lint(whole, *options).report["details"]["load"]
    prefix = linked_copy(whole, tmp_path / "env")
    (core,) = site_of(prefix).glob("torchvision/_C*.so")
    write(core, core.read_bytes())
    subprocess.run(["patchelf", "--add-needed", "libgone.so.1", core], check=True)
    assert_fails(lint(prefix, *options), "load", "libgone.so.1")


def test_doctor_tells_of_onnx_runtimes_silent_fallback():
    run = doctor("--python", installed("onnxruntime-gpu"))
    assert run.stages[1] == "passed", run
    finding = run.finding("runtime-load-failed")
    assert finding["severity"] == "warning" and "preload_dlls()" in finding["fix"]
