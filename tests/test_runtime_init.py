"""The init step, with a small torch that drives the simulated driver as the real one does."""

import shutil

import pytest

from fixtures.cli import lint, run
from fixtures.compiler import library, python_module
from fixtures.machine import without_driver
from fixtures.packages import Wheel, empty_venv, write
from fixtures.simulated import fat_binary, runtime
from fixtures.stand_in_gpu import stand_in_driver

pytestmark = [pytest.mark.usefixtures("built_simulator"), without_driver]
RULE = "runtime-init-failed"

TORCH = """
import ctypes, os, types

driver = lambda: ctypes.CDLL("libcuda.so.1")
def call(name, *arguments):
    if status := getattr(driver(), name)(*arguments):
        raise RuntimeError(f"{name}: CUDA error {status}")
def made_by(name, *arguments):
    call(name, ctypes.byref(result := ctypes.c_void_p()), *arguments)
    return result

is_broken = lambda: ctypes.CDLL(None).getenv(b"BROKEN")
def init():
    count = ctypes.c_int()
    runtime = ctypes.CDLL(__path__[0] + "/lib/libcudart.so.12")
    if runtime.cudaGetDeviceCount(ctypes.byref(count)) not in (0, 999) or is_broken():
        raise RuntimeError("no GPU for us")
    call("cuInit", 0)
    call("cuCtxSetCurrent", made_by("cuDevicePrimaryCtxRetain", 0))
    ON_START

class tensor:
    def __init__(self, values):
        self.host = (ctypes.c_float * len(values))(*values)
        self.size = ctypes.c_size_t(ctypes.sizeof(self.host))
    def cuda(self):
        self.there = made_by("cuMemAlloc_v2", self.size)
        call("cuMemcpyHtoD_v2", self.there, self.host, self.size)
        return self
    def cpu(self):
        back = tensor([0] * len(self.host))
        call("cuMemcpyDtoH_v2", back.host, self.there, self.size)
        return back
    def tolist(self):
        return list(self.host)

def sin(tensor):
    kernel = made_by("cuModuleGetFunction", made_by("cuModuleLoadData", CODE), b"sine")
    call("cuLaunchKernel", kernel, 1, 1, 1, 128, 1, 1, 0, None, None, None)

cuda = types.SimpleNamespace(init=init, is_available=lambda: True, synchronize=lambda: None)
_C = types.SimpleNamespace(_dispatch_has_kernel_for_dispatch_key=lambda *_: True)
_C._dispatch_get_all_op_names = list
backends = types.SimpleNamespace(cudnn=types.SimpleNamespace(version=lambda: None))
"""


@pytest.fixture
def torch(tmp_path):
    def install(on_start="", then="", archs=("sm_75", "sm_90")):
        wheel = Wheel(tmp_path / "torch", "torch", "2.9.0")
        code = TORCH.replace("ON_START", on_start).replace("CODE", repr(fat_binary(*archs)))
        write(wheel / "torch/__init__.py", code + then)
        library(wheel / "torch/lib/libtorch_cuda.so", gpu=["sm_75", "sm_80", "sm_90"])
        runtime(wheel / "torch/lib")
        shutil.rmtree(tmp_path / "env", ignore_errors=True)
        return wheel.install(empty_venv(tmp_path / "env"))

    return install


def started(prefix, *options, **variables):
    return lint(prefix, "--runtime", "--select", RULE, *options, env=variables)


def test_it_passes_on_the_oldest_and_the_newest_card_and_says_that_they_are_simulated(torch):
    prefix = torch()
    result = started(prefix, CUDA_VISIBLE_DEVICES="")
    result.assert_clean(RULE)
    assert list(result.report["stages"]) == ["static", "load", "compile", "init", "device"]
    assert result.report["init_gpu"] == "simulated" and result.stages[3] == "skipped"
    assert "a kernel on a simulated T4 (sm_75) and H100 (sm_90);" in result.init[1]
    for form in ("text", "markdown", "junit", "sarif", "github"):
        report = run(prefix, "--runtime", "--select", RULE, "--format", form).out
        assert "simulated" in report and "no number was computed" in report, form


def test_it_never_satisfies_require_gpu(torch):
    result = lint(torch(), "--require-gpu", "--select", RULE)
    assert result.init[0] == "passed" and result.errors == ["gpu-required"]


def test_leaving_its_rule_out_saves_the_step(torch):
    assert lint(torch(), "--runtime", "--ignore", RULE).init == ("not-run", "")


def test_a_fault_that_the_load_step_has_too_is_one_finding_under_either_rule(torch):
    prefix = torch(then="raise ValueError")
    assert lint(prefix, "--runtime", "--select", f"{RULE},runtime-load-failed").errors == [
        "runtime-load-failed"
    ]
    assert started(prefix).errors == [RULE]


def test_no_code_for_the_card(torch):
    prefix = torch()
    assert started(prefix, "--gpu-arch", "T4").findings == []
    finding = started(prefix, "--gpu-arch", "A100").finding(RULE)
    assert finding["case"] == "no-code" and "no code for the A100" in finding["message"]
    assert started(torch(archs=["sm_90"])).finding(RULE)["case"] == "no-code"


def test_a_driver_that_is_too_old(torch):
    prefix = torch()
    assert started(prefix, "--driver", "525").code == 0
    result = started(prefix, "--driver", "470")
    assert "driver 470 supports CUDA up to 11.4" in result.finding(RULE)["message"]
    assert "A100" in result.init[1] and "H100" not in result.init[1]
    assert "needs driver 570" in started(prefix, "--driver", "535", "--gpu-arch", "B200").init[1]


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ({"on_start": "os.abort()"}, "starting the CUDA backend crashed with SIGABRT"),
        ({"then": "cuda.is_available = lambda: False"}, "is_available() is false"),
        ({"then": "tensor.tolist = lambda self: [0.0] * 128"}, "other values came back"),
        ({"on_start": "driver().cuGraphCreate(); ctypes.CDLL('libgone.so.1')"}, "libgone.so.1"),
    ],
)
def test_a_backend_that_does_not_start(fault, words, torch):
    result = started(torch(**fault))
    assert result.init[0] == "failed" and words in result.finding(RULE)["message"]


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ({"on_start": "call('cuGraphCreate')"}, "cannot carry cuGraphCreate"),
        ({"on_start": "call('cuGetExportTable', bytes(8), bytes(16))"}, "statically linked"),
        ({"then": "sin = lambda tensor: None"}, "no kernel reached the simulator"),
        ({"then": "del tensor"}, "does not know this torch's API"),
    ],
)
def test_what_it_cannot_carry_is_neither_a_finding_nor_a_pass(fault, words, torch):
    result = started(torch(**fault))
    assert (result.findings, result.init[0]) == ([], "skipped") and words in result.init[1]
    assert result.report["outcomes"][RULE] == "unchecked"


def test_without_a_compiler_it_says_what_to_install(torch, tmp_path):
    result = started(torch(), PATH=tmp_path, CC="absent", RECIPE_LINT_CACHE=tmp_path)
    assert result.init[0] == "skipped" and "install gcc or clang" in result.init[1]


def test_a_gpu_that_is_there_is_used(torch, tmp_path):
    result = started(torch(), LD_LIBRARY_PATH=stand_in_driver(tmp_path / "driver", arch=90))
    assert result.report["init_gpu"] == "real" and "simulated" not in result.init[1], result
    assert result.init[0] == "passed"


@pytest.mark.parametrize(
    ("on_import", "arch", "status"),
    [
        ("", "sm_80", "passed"),
        ('setenv("BROKEN", "1", 1)', "sm_80", "failed"),
        ("", "sm_90", "skipped"),
    ],
)
def test_an_extension_is_imported_before_its_framework_starts(
    on_import, arch, status, torch, tmp_path
):
    prefix = torch(archs=[arch])
    addon = Wheel(tmp_path / "addon", "addon", requires=["torch"])
    write(addon / "addon/__init__.py", "from . import core")
    python_module(addon / "addon/core.so", on_import, gpu=["sm_50"])
    result = started(addon.install(prefix), "--package", "addon")
    assert (result.init[0], result.errors) == (status, [RULE] * (status == "failed")), result
