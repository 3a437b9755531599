"""What we say of GPU code without a GPU, against this machine's first GPU and its driver."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from fixtures.cli import lint, run
from fixtures.packages import write

pytestmark = pytest.mark.gpu

NUMBERS = ("75", "80", "86", "89", "90", "90a", "100", "100f", "120")
CODE = [f"{kind}_{number}" for kind in ("sm", "compute") for number in NUMBERS]
KERNEL = """
__global__ void nothing() {}
extern "C" int launch() {
  nothing<<<1, 1>>>();
  cudaError_t error = cudaGetLastError();
  return error ? error : cudaDeviceSynchronize();
}
"""
LAUNCH = "import ctypes, sys; print(ctypes.CDLL(sys.argv[1]).launch())"
LOAD = """
import ctypes, sys
cuda, handle = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
assert not cuda.cuInit(0) and not cuda.cuDevicePrimaryCtxRetain(ctypes.byref(handle), 0)
assert not cuda.cuCtxSetCurrent(handle)
print(cuda.cuModuleLoadData(ctypes.byref(handle), open(sys.argv[1], "rb").read()))
"""
NO_CODE = 209


@pytest.fixture(scope="module")
def card():
    """Its architecture and its driver's release, as NVIDIA's own tool has them."""
    if not shutil.which("nvidia-smi"):
        pytest.skip("there is no NVIDIA driver")
    query = ["--id=0", "--query-gpu=compute_cap,driver_version", "--format=csv,noheader"]
    capability, driver = output_of("nvidia-smi", *query).split(", ")
    return "sm_" + capability.replace(".", ""), driver.partition(".")[0]


def output_of(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def compiled(code, output, *options):
    if not (nvcc := shutil.which("nvcc")):
        pytest.skip("there is no nvcc")
    number = code.partition("_")[2]
    if f"sm_{number.rstrip('af')}" not in output_of(nvcc, "--list-gpu-code").split():
        pytest.skip(f"this nvcc cannot compile {code}")
    source = write(output.with_suffix(".cu"), KERNEL)
    output_of(nvcc, f"-gencode=arch=compute_{number},code={code}", *options, source, "-o", output)
    source.unlink()
    return output


def real_and_simulated(card, script, file):
    """The status that `script` prints on each."""
    (arch, driver), command = card, [sys.executable, "-c", script, file]
    simulated = run("simulate", "--gpu-arch", arch, "--driver", driver, "--", *command)
    return json.loads(output_of(*command)), json.loads(simulated.out)


@pytest.mark.parametrize("code", CODE)
def test_a_library_launches_where_the_check_and_the_simulator_say_so(code, card, package):
    toolkit = Path(shutil.which("nvcc") or "").resolve().parent.parent
    shared = ("-shared", "-Xcompiler=-fPIC", "-cudart=shared", f"-Xlinker=-rpath={toolkit}/lib64")
    library = compiled(code, package / "lib/libdemo.so", *shared)
    real, simulated = real_and_simulated(card, LAUNCH, library)
    checked = lint(package.extracted(), "--gpu-arch", card[0], "--select", "gpu-arch-missing")
    assert real in (0, NO_CODE) and simulated == real
    assert checked.errors == (["gpu-arch-missing"] if real else []), checked


@pytest.mark.parametrize("code", CODE)
def test_the_simulator_answers_as_the_driver_does_to_a_bare_image(code, card, tmp_path):
    image = compiled(code, tmp_path / "image", "-cubin" if code.startswith("sm_") else "-ptx")
    real, simulated = real_and_simulated(card, LOAD, image)
    assert simulated == real


@pytest.mark.parametrize("version", ["7.0", "8.0", "8.8", "9.0", "9.1", "9.2", "20.0"])
def test_the_simulator_takes_the_versions_of_ptx_that_the_driver_takes(version, card, tmp_path):
    text = f".version {version}\n.target sm_75\n.address_size 64\n.visible .entry k() {{ ret; }}\n"
    real, simulated = real_and_simulated(card, LOAD, write(tmp_path / "k.ptx", text))
    assert simulated == real
