"""`doctor` where there is another framework than JAX, several, or none."""

import json

import pytest

from fixtures.compiler import extension, library
from fixtures.machine import beyond_the_probe, doctor, installed_driver, machine
from fixtures.packages import SITE, CondaPackage, Wheel, empty_venv, write


def torch(root, prefix, gpu=("sm_80",), version="2.9.0+cu130"):
    """Its API is unknown to the probe, so only the rules judge it."""
    wheel = Wheel(root / "torch", "torch", version)
    write(
        wheel / "torch/__init__.py",
        "from recipe_lint.runtime.probe import journal\nraise journal.UnknownApiError",
    )
    extension(wheel / "torch/_C.so")
    for name in ("libtorch_cuda.so", "libc10_cuda.so", "libcaffe2_nvrtc.so") if gpu else ():
        library(wheel / f"torch/lib/{name}", gpu=gpu)
    return wheel.install(prefix)


@pytest.fixture
def env(tmp_path):
    return empty_venv(tmp_path / "env")


@pytest.fixture
def examine(tmp_path):
    def run(prefix, format="json", variables=None, **driver):
        folder = installed_driver(tmp_path / f"driver{hash(str(driver))}", **driver)
        options = "--python", prefix, "--machine-root", machine(tmp_path / "machine")
        return doctor(*options, format=format, LD_LIBRARY_PATH=folder, **variables or {})

    return run


def test_a_pytorch_user_hears_nothing_of_jax(examine, env, tmp_path):
    torch(tmp_path, env)
    assert examine(env, variables={"JAX_PLATFORMS": "cpu"}).findings == []
    assert (
        "build of PyTorch for this GPU" in examine(env, arch=75).finding("gpu-arch-missing")["fix"]
    )
    assert examine(env, variables={"CUDA_VISIBLE_DEVICES": ""}).errors == ["host-devices-hidden"]
    finding = examine(env, version=12040).finding("host-driver-broken")
    assert "PyTorch is built for CUDA 13" in finding["message"] and "torch<2.11" in finding["fix"]


@pytest.mark.parametrize(
    ("has", "errors"), [("130", []), ("124", ["bitsandbytes-backend-missing"])]
)
def test_a_pack_without_a_probe_is_examined_for_its_gpu_code(has, errors, examine, env, tmp_path):
    write(torch(tmp_path, env) / SITE / "torch/version.py", "cuda = '13.0'\n")
    wheel = Wheel(tmp_path / "wheel", "bitsandbytes", "0.51.0")
    library(wheel / f"bitsandbytes/libbitsandbytes_cuda{has}.so", gpu=["sm_80"])
    assert examine(wheel.install(env)).errors == errors


def test_with_no_driver_one_back_end_of_several_is_still_enough(env, tmp_path):
    wheel = Wheel(tmp_path / "wheel", "demo")
    library(wheel / "demo/libown.so.2")
    for number in (1, 2):
        links = [f"libown.so.{number}", "libcuda.so.1"]
        library(wheel / f"demo/libcore{number}.so", links=links, rpath="$ORIGIN", gpu=["sm_80"])
    found = doctor("--python", wheel.install(env), "--machine-root", machine(tmp_path / "machine"))
    assert found.finding("library-missing")["severity"] == "warning"


@pytest.mark.parametrize("has_finder", [True, False])
def test_a_finder_takes_a_wheels_library_before_the_machines(has_finder, env, tmp_path):
    cublas = Wheel(tmp_path / "cublas", "nvidia-cublas-cu12", "12.4")
    library(cublas / "nvidia/cublas/lib/libcublas.so.12")
    demo = Wheel(tmp_path / "demo", "demo", "1.0", ["cuda-pathfinder"] * has_finder)
    extension(demo / "demo/core.so", links=[library(tmp_path / "toolkit/libcublas.so.12")])
    found = doctor(
        "--python", demo.install(cublas.install(env)), LD_LIBRARY_PATH=tmp_path / "toolkit"
    )
    paths = [each["path"] for each in found.report["host"]["libraries"]]
    assert ["/toolkit/" in path for path in paths] == [not has_finder]


def test_a_cpu_build_is_an_error_alone_and_a_warning_beside_another(examine, env, venv, tmp_path):
    run = examine(torch(tmp_path, env, (), "2.9.0+cpu"))
    assert (
        run.errors == ["host-framework-without-gpu"] and "reinstall torch" in run.findings[0]["fix"]
    )
    beyond_the_probe(venv / SITE)
    run = examine(torch(tmp_path, venv, (), "2.9.0+cpu"))
    assert (run.errors, run.warnings) == ([], ["host-framework-without-gpu"])


def test_each_framework_has_a_report_and_the_machines_fault_is_told_once(examine, venv, tmp_path):
    beyond_the_probe(torch(tmp_path, venv) / SITE)
    run = examine(venv, init=999)
    assert [report["packages"][0]["name"] for report in run.reports] == ["jax", "torch"]
    assert run.errors == ["host-driver-broken"] * 2
    assert json.loads(run.out)["verdict"].startswith("The fault lies in this machine")
    for format in ("text", "markdown"):
        text = examine(venv, format, init=999).out
        assert text.count("error[host-driver-broken]") == 1 and "== PyTorch ==" in text


def simulator(root, prefix, calls, **options):
    """A package that is no framework, beside NVRTC 12.9."""
    nvrtc = CondaPackage(root / "nvrtc", "cuda-nvrtc", "12.9.86")
    linked = library(nvrtc / "lib/libnvrtc.so.12", "void nvrtcGetPTX() {} void nvrtcGetCUBIN() {}")
    package = CondaPackage(root / "sim", "sim", build="cuda129_0").add("cuda-nvrtc")
    source = f"void {'(), '.join(calls)}(); void f(void) {{ {'(); '.join(calls)}(); }}"
    library(
        package / "lib/libsim.so",
        source,
        links=[linked, "libcuda.so.1"],
        rpath="$ORIGIN",
        **options,
    )
    return package.install(nvrtc.install(prefix))


def test_ptx_from_nvrtc_needs_a_driver_as_new(examine, env, tmp_path):
    simulator(tmp_path, env, ["nvrtcGetPTX"])
    assert examine(env, version=12090).code == 0
    finding = examine(env, version=12020).finding("host-driver-broken")
    assert "NVRTC 12.9" in finding["message"] and "cuda-version=12.2" in finding["fix"]
    assert (
        examine(simulator(tmp_path, env, ["nvrtcGetPTX", "nvrtcGetCUBIN"]), version=12020).code == 0
    )


def test_so_does_a_gpu_for_which_there_is_only_ptx(examine, env, tmp_path):
    simulator(tmp_path, env, ["nvrtcGetCUBIN"], gpu=["sm_80", "compute_80"])
    assert examine(env, version=12020, arch=86).code == 0
    assert (
        "only PTX" in examine(env, version=12020, arch=90).finding("host-driver-broken")["message"]
    )


def test_a_function_that_the_driver_lacks(examine, env, tmp_path):
    assert examine(simulator(tmp_path, env, ["cuInit"])).findings == []
    run = examine(simulator(tmp_path, env, ["cuOfALaterDriver"]))
    assert (run.code, run.warnings) == (0, ["symbol-missing"])
    assert "upgrade the driver" in run.findings[0]["fix"]
