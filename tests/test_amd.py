"""ROCm builds: their GPU code, JAX's plugin, and `doctor` with a prepared /dev and /sys."""

import re
import subprocess
import zipfile

import pytest

from fixtures import published, small_jax
from fixtures.cli import lint
from fixtures.compiler import (
    compile_c,
    extension,
    hip_section,
    kpack_reference,
    library,
    offload_bundle,
    section,
)
from fixtures.interface import released
from fixtures.machine import beyond_the_probe, doctor, machine, withholding
from fixtures.packages import SITE, CondaPackage, Wheel, empty_venv, write

HIP = "libamdhip64.so.7"
PLUGIN = "jax_plugins/xla_rocm7/xla_rocm_plugin.so"


@pytest.mark.parametrize("form", [(0,), (1, "zlib"), (2, "zstd"), (3, "zstd"), (3, "zlib")])
def test_each_form_of_bundle_is_read(package, form):
    bundles = offload_bundle(["gfx90a:xnack+", "gfx1100"], *form), offload_bundle(["gfx908"], *form)
    library(package / "lib/libkernels.so", hip_section(*bundles, b"CCOB\3\0\1\0 by chance"))
    gpu = lint(package.extracted()).report["gpu"]
    assert gpu["architectures"] == ["gfx908", "gfx90a", "gfx1100"]


@pytest.mark.parametrize(
    ("built", "runs_on", "lacks"),
    [
        ("gfx90a", "gfx90a", "gfx90c"),
        ("gfx9-generic", "gfx906", "gfx908"),
        ("gfx90a", "GFX90A:xnack-", "sm_90"),
    ],
)
def test_gpu_arch(package, built, runs_on, lacks):
    library(package / "lib/libkernels.so", gpu=[built])
    lint(package.extracted(), "--gpu-arch", runs_on).assert_clean("gpu-arch-missing")
    assert lacks in lint(package.root, "--gpu-arch", lacks).finding("gpu-arch-missing")["message"]


@pytest.mark.parametrize(
    ("code", "own", "other"), [("gfx90a", "rocm", "cuda"), ("sm_90", "cuda", "rocm")]
)
def test_one_platform_is_not_the_other(package, code, own, other):
    library(package / "lib/libkernels.so", gpu=[code])
    lint(package.extracted(), "--expect", own).assert_clean("cuda-backend-missing")
    message = lint(package.root, "--expect", other).finding("cuda-backend-missing")["message"]
    assert f"meant to use {other}" in message.lower()


@pytest.mark.parametrize(("code", "is_told"), [("gfx90a", False), ("sm_90", True)])
def test_a_build_for_rocm_does_not_open_what_a_pack_says_of_cuda(tmp_path, code, is_told):
    wheel = Wheel(tmp_path / "demo", "demo")
    extension(wheel / "demo/nvrtc.cpython-311-x86_64-linux-gnu.so", gpu=[code])
    result = lint(wheel.install(empty_venv(tmp_path / "venv")), "--package", "demo")
    assert ("cuda-library-missing" in result.warnings) == is_told, result


PACKS = "../.kpack/kernels_of_demo_@GFXARCH@.kpack"


def split_library(path, *archs, reference=None):
    """With what is left of its bundle, and a pack for each of `archs`."""
    for arch in archs:
        write(path.parent.parent / PACKS[3:].replace("@GFXARCH@", arch), b"KPAK\1\0\0\0")
    moved = section(".rocm_kpack_ref", reference or kpack_reference(PACKS))
    return library(path, moved + hip_section(offload_bundle(["gfx908"])))


def test_packs_give_the_architectures(package):
    split_library(package / "lib/libkernels.so", "gfx942", "gfx90a:xnack-")
    write(package / ".kpack/other_gfx1100.kpack", "KPAK")
    write(package / ".kpack/kernels_of_demo_gfx1030.kpack")
    run = lint(package.conda(), "--gpu-arch", "gfx942", "--expect", "rocm")
    run.assert_clean("gpu-arch-missing")
    assert run.report["gpu"]["architectures"] == ["gfx90a", "gfx942"]
    assert lint(package.conda(), "--gpu-arch", "gfx908").errors == ["gpu-arch-missing"]


def test_absent_packs(package, tmp_path):
    split_library(package / "lib/libkernels.so")
    assert "kernels_of_demo_*.kpack" in lint(package.conda()).unchecked("gpu-arch-missing")
    assert lint(package.conda(), "--gpu-arch", "gfx908").code == 2
    prefix = package.install(tmp_path / "env")
    run = lint(prefix, "--package", "demo")
    assert run.code == 1 and "none for any GPU" in run.finding("gpu-arch-missing")["message"]
    write(prefix / ".kpack/kernels_of_demo_gfx942.kpack", "KPAK")
    lint(prefix, "--package", "demo", "--gpu-arch", "gfx942").assert_clean("gpu-arch-missing")


@pytest.mark.parametrize("reference", [kpack_reference("all.kpack"), kpack_reference(PACKS)[:30]])
def test_packs_that_tell_no_architecture(package, reference):
    split_library(package / "lib/libkernels.so", "gfx942", reference=reference)
    write(package / "lib/all.kpack", "KPAK")
    assert lint(package.conda(), "--gpu-arch", "gfx942").code == 2


def test_the_packs_of_a_dependency(package, tmp_path):
    blas = CondaPackage(tmp_path / "blas", "blas")
    used = split_library(blas / "lib/libmath.so", "gfx942")
    library(package / "lib/libdemo.so", links=[used], rpath="$ORIGIN", gpu=["gfx942", "gfx90a"])
    prefix = blas.install(package.add("blas <2").install(tmp_path / "env"))
    lint(prefix, "--package", "demo", "--gpu-arch", "gfx942").assert_clean("gpu-arch-missing")
    run = lint(prefix, "--package", "demo", "--gpu-arch", "gfx90a")
    assert run.code == 0 and "none for gfx90a" in run.finding("gpu-arch-missing")["message"]


def sdk_path(up):
    return f"$ORIGIN/{up}/_rocm_sdk_core/lib:$ORIGIN/{up}/_rocm_sdk_libraries/lib"


def rocm_wheels(root, release="7", version="0.9.2", links=(HIP,), extras=()):
    pjrt = Wheel(root / f"pjrt{release}", f"jax-rocm{release}-pjrt", version)
    folder = pjrt / f"jax_plugins/xla_rocm{release}"
    source = "void *GetPjrtApi(void) { return 0; }"
    options = {"links": links, "gpu": ["gfx90a", "gfx1030"], "runpath": sdk_path("../..")}
    compile_c(folder / "xla_rocm_plugin.so", source, **options)
    write(folder / "__init__.py")
    needs = [f"{pjrt.name}=={version}", *extras]
    plugin = Wheel(root / f"plugin{release}", f"jax-rocm{release}-plugin", version, needs)
    for name in ("rocm_plugin_extension", "_solver", "_sparse", "_linalg", "_prng"):
        extension(
            plugin / f"jax_rocm{release}_plugin/{name}.so", links=[HIP], runpath=sdk_path("..")
        )
    return pjrt, plugin


@pytest.fixture
def cpu_jax(tmp_path):
    core, front = (
        Wheel(tmp_path / "core", "jaxlib", "0.9.2"),
        Wheel(tmp_path / "jax", "jax", "0.9.2"),
    )
    small_jax.core(core.root)
    beyond_the_probe(front.root)
    return front.install(core.install(empty_venv(tmp_path / "env")))


@pytest.fixture
def rocm_jax(cpu_jax, tmp_path):
    for wheel in rocm_wheels(tmp_path):
        wheel.install(cpu_jax)
    return cpu_jax


def test_jax_and_its_plugin_are_one_subject(rocm_jax):
    run = lint(rocm_jax, "--expect", "rocm7")
    run.assert_clean("pjrt-plugin-missing", "jax-version-skew", "plugin-conflict")
    assert len(run.report["packages"]) == 3
    assert "takes ROCm from the machine" in run.unchecked("library-missing")
    assert (
        "ROCm majors"
        in lint(rocm_jax, "--expect", "rocm6").finding("cuda-version-mismatch")["message"]
    )
    (rocm_jax / SITE / PLUGIN).unlink()
    assert "jax-rocm7-pjrt" in lint(rocm_jax).finding("pjrt-plugin-missing")["fix"]


SDK = {"core": [HIP, "librocm_sysdeps_numa.so.1"], "libraries": ["librocblas.so.5"]}


def with_sdk(prefix, root, parts, is_declared=True):
    """The plugin for ROCm 10, and these parts of ROCm from wheels."""
    extras = ['rocm[libraries]; extra == "with-rocm"'] * is_declared
    wheels = [*rocm_wheels(root, "10", links=[*SDK["core"], *SDK["libraries"]], extras=extras)]
    for part in parts:
        wheels.append(Wheel(root / f"sdk-{part}", f"rocm-sdk-{part}"))
        for name in SDK[part]:
            library(wheels[-1] / f"_rocm_sdk_{part}/lib/{name}")
    needs = ["rocm-sdk-core==1.0", 'rocm-sdk-libraries==1.0; extra == "libraries"']
    wheels += [Wheel(root / "rocm", "rocm", requires=needs)] * bool(parts)
    for wheel in wheels:
        wheel.install(prefix)
    return prefix


def test_rocm_from_wheels(cpu_jax, tmp_path):
    lint(with_sdk(cpu_jax, tmp_path, SDK), "--expect", "rocm10").assert_clean("library-missing")
    (cpu_jax / SITE / "_rocm_sdk_libraries/lib/librocblas.so.5").unlink()
    assert "gone from rocm-sdk-libraries" in lint(cpu_jax).finding("library-missing")["message"]


def test_half_of_rocm_from_wheels(cpu_jax, tmp_path):
    run = lint(with_sdk(cpu_jax, tmp_path, []))
    assert run.findings == [] and "takes ROCm from the machine" in run.unchecked("library-missing")
    run = lint(with_sdk(cpu_jax, tmp_path, ["core"]))
    assert run.code == 1 and "librocblas" in run.finding("library-missing")["message"]


def test_rocm_wheels_that_the_user_has_added(cpu_jax, tmp_path):
    run = lint(with_sdk(cpu_jax, tmp_path, SDK, is_declared=False))
    assert run.code == 0 and run.report["outcomes"]["library-missing"] == "passed"


def test_skew_and_conflict(cpu_jax, tmp_path):
    for wheel in rocm_wheels(tmp_path, version="0.9.1"):
        wheel.install(cpu_jax)
    assert lint(cpu_jax).errors == ["jax-version-skew"]
    for wheel in rocm_wheels(tmp_path, "60", "0.9.1"):
        wheel.install(cpu_jax)
    assert "two ROCm plugins" in lint(cpu_jax).finding("plugin-conflict")["message"]


def test_beside_the_cuda_plugin_rocm_is_still_left_to_the_machine(venv, tmp_path):
    for wheel in rocm_wheels(tmp_path):
        wheel.install(venv)
    run = lint(venv)
    assert run.findings == [] and "takes ROCm from the machine" in run.unchecked("library-missing")


def test_a_plugin_of_an_unknown_vendor_is_named(cpu_jax, tmp_path):
    assert lint(cpu_jax, "--gpu-arch", "sm_90").errors == ["gpu-arch-missing"]
    plugin = Wheel(tmp_path / "other", "toy-accelerator")
    library(plugin / "jax_plugins/xla_toy/xla_toy_plugin.so", links=["libtoy.so.1"])
    plugin.install(cpu_jax)
    assert "toy-accelerator" in [each["name"] for each in lint(cpu_jax).report["left_out"]]
    assert lint(cpu_jax, "--gpu-arch", "sm_90").code == 2
    assert "libtoy.so.1" in lint(plugin.pack(tmp_path)).unchecked("library-missing")
    run = doctor("--python", cpu_jax)
    assert "toy-accelerator" in run.unchecked("host-jax-without-cuda")
    assert not {"host-jax-without-cuda", "host-no-driver"}.intersection(run.errors)


@pytest.fixture
def root(tmp_path):
    """A machine with one gfx90a. Plain files stand for its device nodes."""
    root = tmp_path / "machine"
    for path in ("dev/kfd", "dev/dri/renderD128", "sys/module/amdgpu/initstate"):
        write(root / path)
    nodes = root / "sys/class/kfd/kfd/topology/nodes"
    write(nodes / "0/properties", "cpu_cores_count 8\ngfx_target_version 0\ndrm_render_minor 0\n")
    write(
        nodes / "1/properties", "simd_count 416\ngfx_target_version 90010\ndrm_render_minor 128\n"
    )
    return root


@pytest.fixture
def examine(rocm_jax, root, tmp_path):
    def run(**variables):
        variables.setdefault("LD_LIBRARY_PATH", library(tmp_path / "rocm" / HIP).parent)
        return doctor("--python", rocm_jax, "--machine-root", root, **variables)

    return run


def said(run, rule):
    assert run.errors == [rule], run
    text = "{message} => {fix}".format(**run.finding(rule))
    assert not re.search(r"(?i)\{\w+\}|cuda|nvidia", text)
    return text


def test_a_healthy_machine(examine):
    run = examine(JAX_PLATFORMS="rocm,cpu", HIP_VISIBLE_DEVICES="0")
    assert run.findings == []
    for rule in ("host-no-driver", "host-driver-broken", "gpu-arch-missing", "library-missing"):
        assert run.report["outcomes"][rule] == "passed"
    keys = (
        re.fullmatch(r"\.reports\[\]\.host\.(driver|machine)\.(\w+)", k)
        for k in released("json-doctor")
    )
    assert all(key[2] in run.report["host"][key[1]] for key in filter(None, keys))


def test_rocm_is_not_installed(examine):
    run = examine(LD_LIBRARY_PATH=None)
    assert HIP in said(run, "library-missing") and run.report["fault_in"] == ["machine"]


def test_kfd_is_closed_then_absent(examine, root):
    (root / "dev/kfd").chmod(0)
    assert "may not open /dev/kfd" in said(examine(), "host-driver-broken")
    (root / "dev/kfd").unlink()
    assert "modprobe amdgpu" in said(examine(), "host-no-driver")
    write(root / ".dockerenv")
    assert "without /dev/kfd =>" in said(examine(), "host-no-driver")


def test_a_cgroup_withholds_the_gpu(examine, tmp_path):
    text = said(examine(LD_PRELOAD=withholding(tmp_path, "renderD128")), "host-driver-broken")
    assert "kept from /dev/dri/renderD128" in text and "join" not in text


def test_a_gpu_that_the_build_lacks(examine, root):
    node = root / "sys/class/kfd/kfd/topology/nodes/1/properties"
    write(node, node.read_text().replace("90010", "100301"))
    assert "gfx1031" in said(examine(), "gpu-arch-missing")
    assert examine(HSA_OVERRIDE_GFX_VERSION="10.3.0").findings == []


@pytest.mark.parametrize(
    ("name", "value"),
    [("HIP_VISIBLE_DEVICES", "-1"), ("ROCR_VISIBLE_DEVICES", "1"), ("JAX_PLATFORMS", "cpu")],
)
def test_a_variable_hides_the_gpu(examine, name, value):
    assert f"unset {name}" in said(examine(**{name: value}), "host-devices-hidden")


def test_a_build_for_the_other_vendor(venv, rocm_jax, root, tmp_path):
    finding = doctor("--python", venv, "--machine-root", root).finding("host-no-driver")
    assert "GPU is AMD's" in finding["message"] and "jax-rocm7-plugin" in finding["fix"]
    run = doctor("--python", rocm_jax, "--machine-root", machine(tmp_path / "other"))
    assert "jax[cuda12]" in run.finding("host-no-driver")["fix"]


def test_cpu_jax_on_this_machine_is_told_of_rocm(cpu_jax, root):
    run = doctor("--python", cpu_jax, "--machine-root", root)
    assert "jax-rocm7-plugin" in said(run, "host-jax-without-cuda")


@pytest.mark.real
def test_the_published_wheels(tmp_path):
    names = ("jaxlib", "jax-rocm7-plugin", "jax-rocm7-pjrt")
    wheels = [published.wheel(f"{name}==0.10.2") for name in names]
    run = lint(*wheels, "--expect", "rocm", "--gpu-arch", "gfx90a")
    assert (run.code, run.warnings) == (0, []), run
    assert lint(*wheels, "--gpu-arch", "gfx803").errors == ["gpu-arch-missing"]

    # The oracle is binutils and zstd.
    module = zipfile.ZipFile(wheels[1]).extract("jax_rocm7_plugin/_prng.so", tmp_path)
    subprocess.run(
        ["objcopy", "-Obinary", "-j.hip_fatbin", module, tmp_path / "bundle"], check=True
    )
    frame = (tmp_path / "bundle").read_bytes()[32:]
    plain = subprocess.run(["zstd", "-dc"], input=frame, capture_output=True).stdout
    expected = {
        name.decode() for name in re.findall(rb"hipv4-amdgcn-amd-amdhsa--(gfx[0-9a-f]+)", plain)
    }
    assert len(expected) == 27 and set(run.report["gpu"]["architectures"]) == expected

    emptied = tmp_path / wheels[2].name
    with zipfile.ZipFile(wheels[2]) as whole, zipfile.ZipFile(emptied, "w") as copy:
        for name in set(whole.namelist()) - {PLUGIN}:
            copy.writestr(name, whole.read(name))
    assert lint(*wheels[:2], emptied).errors == ["pjrt-plugin-missing"]


def test_the_other_platform_of_a_build_for_both_is_an_accessory(package, tmp_path):
    def check():
        return lint(package.install(tmp_path / "prefix"), "--package", "demo")

    library(package / "lib/libdemo_hip.so", links=["libamdhip64.so.6"])
    assert check().errors == ["library-missing"]
    library(package / "lib/libdemo_cuda.so", links=["libcuda.so.1"])
    assert (check().errors, check().warnings) == ([], ["library-missing"])
