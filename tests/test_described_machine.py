"""`--gpu-arch`, `--driver` and `--glibc`: a machine that the user describes."""

import pytest

from fixtures import small_jax
from fixtures.channel import write_channel
from fixtures.cli import lint, run
from fixtures.compiler import compile_c, extension, library
from fixtures.feedstock import Feedstock
from fixtures.packages import SITE, CondaPackage, Wheel, empty_venv, link, write

RULE, ARCH = "machine-too-old", "gpu-arch-missing"
# Each calls a function that came with that version of glibc.
NEEDS = {
    "2.25": "int getentropy(); int use(void) { return getentropy(); }",
    "2.36": "int arc4random(); int use(void) { return arc4random(); }",
}
OLD_TAG = "cp311-cp311-manylinux_2_17_x86_64"


def ptxas(path, release):
    banner = f"Cuda compilation tools, release {release}, V{release}.85"
    return write(path, f"#!/bin/sh\necho '{banner}'\n", executable=True)


def at_least(result):
    return {each["text"] for each in result.report["remarks"] if each["label"] == "at least"}


def test_a_machine_that_will_do(venv, jaxlib):
    for target in (venv, jaxlib.conda()):
        result = lint(target, "--gpu-arch", "A100,L4", "--driver", "535.104.05", "--glibc", "2.34")
        result.assert_clean(RULE, ARCH)


def test_the_report_states_the_oldest_machine(venv):
    assert at_least(lint(venv)) == {"driver 525", "glibc 2.34", "sm_80"}
    assert "at least   sm_80, driver 525, glibc 2.34" in run(venv).out


def test_a_driver_of_an_earlier_major(venv, jaxlib):
    for target, name in ((venv, "jax-cuda12-pjrt"), (jaxlib.conda(), "jaxlib")):
        message = lint(target, "--driver", "470").finding(RULE)["message"]
        assert message.startswith(f"{name} 0.9.2 needs driver 525 or later")
        assert lint(target, "--driver", "525").code == 0


@pytest.mark.parametrize(
    ("code", "driver", "expected"),
    [
        (["sm_80", "compute_80@8.7"], "535", "driver 570"),
        (["sm_80", "compute_80@8.7"], "570", 0),
        (["sm_80", "compute_80@8.2"], "535", 0),
        (["sm_90", "compute_80@8.7"], "535", 0),
        (["sm_90", "compute_80@9.0"], "535", "driver 580"),
        (["sm_90"], "535", 2),
    ],
)
def test_ptx_and_a_build_with_no_label(tmp_path, code, driver, expected):
    library((wheel := Wheel(tmp_path / "w", "demo")) / "demo/libdemo.so", gpu=code)
    result = lint(wheel.pack(tmp_path), "--gpu-arch", "H100", "--driver", driver)
    if isinstance(expected, int):
        assert (result.code, result.findings) == (expected, []), result
    else:
        assert expected in result.finding(RULE)["message"]


def test_a_dependency_that_is_for_a_later_cuda(package, tmp_path):
    part = CondaPackage(tmp_path / "part", "part")
    runtime = library(part / "lib/libcudart.so.13")
    helper = library(part / "lib/libpart.so", links=[runtime], rpath="$ORIGIN")
    library(package.add("part") / "lib/libdemo.so", links=[helper], rpath="$ORIGIN")
    prefix = package.install(part.install(tmp_path / "prefix"))
    finding = lint(prefix, "--package", "demo", "--driver", "570").finding(RULE)
    assert finding["message"].startswith("part 1.0 needs driver 580")


@pytest.fixture
def with_numpy(venv, tmp_path):
    """A dependency that only an import leads to."""

    def install(name, needs, tag=OLD_TAG, package="numpy"):
        wheel = Wheel(tmp_path / package, package, tag=tag)
        library(wheel / name, NEEDS[needs])
        metadata = venv / SITE / f"jaxlib-{small_jax.VERSION}.dist-info/METADATA"
        write(metadata, metadata.read_text() + "Requires-Dist: numpy\n" * (package == "numpy"))
        return wheel.install(venv)

    return install


def test_glibc_of_a_dependency_that_is_only_imported(with_numpy):
    venv = with_numpy("numpy/_core.abi3.so", "2.36")
    assert lint(venv, "--glibc", "2.36").code == 0
    finding = lint(venv, "--glibc", "2.34", "--package", "jaxlib").finding(RULE)
    assert finding["message"] == "numpy 1.0 needs glibc 2.36 or later, and the machine has 2.34"


def test_a_file_that_its_package_may_do_without_is_a_warning(with_numpy):
    result = lint(with_numpy("numpy/lib-extra.so.1", "2.36"), "--glibc", "2.34")
    assert (result.code, result.warnings) == (0, [RULE])


def test_a_wheel_beside_the_subject_counts_for_the_whole_environment(with_numpy):
    venv = with_numpy("other/_core.so", "2.36", "cp311-cp311-linux_x86_64", "other")
    assert "other 1.0 needs glibc 2.36" in lint(venv, "--glibc", "2.34").finding(RULE)["message"]
    assert lint(venv, "--glibc", "2.34", "--package", "jaxlib").code == 0


def test_glibc_of_a_tool(venv):
    source = "int main(void) { return 0; }" + NEEDS["2.36"]
    compile_c(venv / SITE / "nvidia/cuda_nvcc/bin/ptxas", source, program=True)
    assert "nvidia-cuda-nvcc-cu12" in lint(venv, "--glibc", "2.34").finding(RULE)["message"]


def test_the_base_python_is_the_machines_own(tmp_path):
    extension((wheel := Wheel(tmp_path / "demo", "demo", tag=OLD_TAG)) / "demo/_core.so")
    venv = wheel.install(empty_venv(tmp_path / "venv"))
    lint(venv, "--package", "demo", "--glibc", "2.17").assert_clean(RULE)


def test_an_archive_is_held_to_what_it_declares(jaxlib):
    finding = lint(jaxlib.conda(), "--glibc", "2.28").finding(RULE)
    assert "jaxlib 0.9.2 needs glibc 2.34" in finding["message"]
    whole = jaxlib.add(*small_jax.OTHER_LIBRARIES).conda()
    assert lint(whole, "--glibc", "2.34", "--quick").code == 2


def test_on_an_old_glibc_only_a_solve_tells_of_the_dependencies(tmp_path):
    package = CondaPackage(tmp_path / "demo", depends=["__glibc >=2.17"])
    library(package / "lib/libdemo.so")
    assert lint(package.conda(), "--glibc", "2.17").code == 0
    result = lint(package.add("part").conda(), "--glibc", "2.17")
    assert result.code == 2 and "rerun with --solve" in result.unchecked(RULE)
    assert at_least(result) == {"glibc 2.17 without its dependencies"}


@pytest.mark.parametrize("its_own", [["__glibc >=2.17"], []])
@pytest.mark.parametrize(("floor", "warnings"), [("2.17", ["symbol-missing"]), ("2.28", [])])
def test_a_dependency_that_needs_more_than_is_promised(tmp_path, floor, warnings, its_own):
    part = CondaPackage(tmp_path / "part", "part", depends=its_own)
    helper = library(part / "lib/libpart.so", NEEDS["2.25"])
    package = CondaPackage(tmp_path / "demo", depends=[f"__glibc >={floor}", "part <2"])
    library(package / "lib/libdemo.so", links=[helper], rpath="$ORIGIN")
    result = lint(package.install(part.install(tmp_path / "prefix")), "--package", "demo")
    assert (result.code, result.warnings) == (0, warnings)
    assert at_least(result) == {"glibc 2.25" if warnings else "glibc 2.28"}


@pytest.mark.parametrize(
    ("release", "card", "case"),
    [("12.6", "sm_120", "old-compiler"), ("12.8", "sm_120", None), ("12.6", "H100", None)],
)
def test_ptxas_against_the_card(venv, release, card, case):
    ptxas(venv / SITE / "nvidia/cuda_nvcc/bin/ptxas", release)
    found = lint(venv, "--gpu-arch", card).findings
    assert [each["case"] for each in found] == [case] * bool(case)
    assert all("12.8 or later" in each["message"] and card in each["message"] for each in found)


@pytest.mark.parametrize(
    ("release", "expected"), [("12.8", []), ("12.6", ["warning old-compiling-library"])]
)
def test_a_library_that_compiles_in_place_of_ptxas_is_judged_instead(venv, release, expected):
    folder = venv / SITE / "nvidia/cuda_runtime/lib"
    small_jax.pjrt(venv / SITE, str(folder), False, stubs={"cudart": "12", "nvjitlink": "12"})
    link(folder / "libnvJitLink.so.12", library(folder / f"libnvJitLink.so.{release}.1").name)
    ptxas(venv / SITE / "nvidia/cuda_nvcc/bin/ptxas", "12.4")
    found = lint(venv, "--gpu-arch", "sm_120").findings
    assert [f"{x['severity']} {x['case']}" for x in found if x["rule"] == ARCH] == expected


def test_any_of_a_frameworks_compilers_will_do(tmp_path):
    wheel = Wheel(tmp_path / "triton", "triton", "3.6.0")
    extension(wheel / "triton/_C/libtriton.so")
    tools = wheel / "triton/backends/nvidia"
    ptxas(tools / "bin/ptxas", "12.8"), ptxas(tools / "bin/ptxas-blackwell", "13.0")
    write(tools / "lib/libdevice.10.bc", "BC"), write(tools / "include/cuda.h", "H")
    venv = wheel.install(empty_venv(tmp_path / "venv"))
    lint(venv, "--gpu-arch", "V100,B300", "--driver", "535").assert_clean(ARCH, RULE)
    assert lint(venv, "--gpu-arch", "K80").finding(ARCH)["case"] == "new-compiler"


@pytest.mark.parametrize(
    ("name", "card", "expected"),
    [
        ("libcudnn.so.9.11.0", "V100", "error library"),
        ("libcudnn.so.9.10.2", "V100", None),
        ("libcudnn.so.9.11.0", "T4", None),
        ("libcudnn.so.9.1.0", "B200", "warning library-in-part"),
        ("libcudnn.so.8.9.7", "B200", "error library"),
        ("libnvrtc.so.12.6.85", "B200", "warning old-compiling-library"),
        ("libnvrtc.so.13.0.88", "V100", "error new-compiler"),
        ("libnvrtc.so.12.9.86", "V100,B200", None),
    ],
)
def test_cudnn_and_nvrtc_against_the_card(package, tmp_path, name, card, expected):
    part = CondaPackage(tmp_path / "part", "cuda-part")
    linked = library(part / f"lib/{name}")
    library(
        package.add("cuda-part <2") / "lib/libdemo.so",
        links=[linked],
        gpu=["compute_70"],
        rpath="$ORIGIN",
    )
    result = lint(package.install(part.install(tmp_path / "prefix")), "--gpu-arch", card)
    found = [f"{x['severity']} {x['case']}" for x in result.findings if x["rule"] == ARCH]
    assert found == [expected] * bool(expected), result


@pytest.mark.parametrize("deep", [False, True])
def test_the_gpu_code_of_a_dependency(package, tmp_path, deep, no_user_settings):
    part = CondaPackage(tmp_path / "part", "part", build="cuda126_0")
    helper = library(part / "lib/libpart.so", gpu=["sm_80"])
    package.add("part <2")
    library(package / "lib/libdemo.so", links=[helper], gpu=["sm_80", "sm_90"], rpath="$ORIGIN")
    check = package.install(part.install(tmp_path / "prefix")), "--package", "demo"
    if deep:
        check = package.conda(), "--deep", "-c", write_channel(tmp_path / "channel", [part])
    assert lint(*check, "--gpu-arch", "A100").code == 0
    assert lint(*check, "--gpu-arch", "H100").finding(ARCH)["case"] == "dependency"


def test_a_recipe(tmp_path):
    root = Feedstock(tmp_path / "feedstock").root
    assert lint(root, "--driver", "535").code == 0
    assert set(lint(root, "--driver", "470").errors) == {RULE}


def test_in_the_configuration(jaxlib, tmp_path):
    text = "format: 1\nexpectations:\n  - {gpu-arch: A100, driver: 470, glibc: 2.30}\n"
    check = jaxlib.conda(), "--config", write(tmp_path / "recipe-lint.yaml", text)
    messages = " ".join(each["message"] for each in lint(*check).findings)
    assert "the machine has driver 470" in messages and "the machine has 2.30" in messages
    assert lint(*check, "--driver", "535", "--glibc", "2.34-100.el9").code == 0
    assert lint(*check, "--select", "rpath-leak").errors == [RULE, RULE]
    assert lint(*check, "--ignore", RULE).code == 2


@pytest.mark.parametrize("option", ["--glibc=2", "--glibc=2.3", "--glibc=new", "--driver=12.2"])
def test_what_is_no_version_is_refused(jaxlib, option):
    result = run(jaxlib.root, option)
    assert result.code == 2 and "write it like" in result.err
