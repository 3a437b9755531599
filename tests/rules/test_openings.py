"""What a binary with no pack opens at run time, and who is meant to bring it."""

import json

import pytest

from fixtures.cli import lint
from fixtures.compiler import dlopen_note, extension, library
from fixtures.packages import CondaPackage, Wheel, empty_venv, write

OPENS = '#include <dlfcn.h>\nvoid *load(void) {{ return dlopen("{}", RTLD_NOW); }}'
CUDA = "cuda-library-missing"


@pytest.fixture
def package(tmp_path):
    return CondaPackage(tmp_path / "demo")


@pytest.mark.parametrize(
    ("priority", "severities"),
    [("required", ["error"]), ("recommended", ["warning"]), (None, ["warning"]), ("suggested", [])],
)
def test_a_note_says_how_much_a_library_is_needed(tmp_path, package, priority, severities):
    entry = {"soname": ["libcodec.so.2", "libcodec.so.1"]} | (
        {"priority": priority} if priority else {}
    )
    library(package / "lib/libdemo.so", dlopen_note(json.dumps([entry])), rpath="$ORIGIN")
    found = lint(package.install(tmp_path / "env"), "--package", "demo")
    assert [each["severity"] for each in found.findings] == severities
    assert "libcodec.so.2" in found.out
    library(package / "lib/libcodec.so.1")
    lint(package.extracted()).assert_clean("library-missing")


@pytest.mark.parametrize("text", ["[{", '{"soname": 1}', '[{"soname": ["/etc/x.so"]}]', "[" * 9000])
def test_a_malformed_note_does_not_stop_the_loader(package, text):
    library(package / "lib/libdemo.so", dlopen_note(text))
    lint(package.extracted()).assert_clean("binary-corrupt")


def test_a_name_in_the_strings_is_listed_until_it_is_found(package):
    library(package / "lib/libdemo.so", OPENS.format("libcodec.so.1"), rpath="$ORIGIN")
    found = lint(package.extracted())
    assert found.findings == [] and found.report["left_out"][0]["name"] == "libcodec.so.1"
    library(package / "lib/libcodec.so.1")
    assert lint(package.extracted()).report["left_out"] == []


def test_a_name_in_a_binary_that_opens_nothing(package):
    library(package / "lib/libdemo.so", 'const char *name = "libcodec.so.1 libcublas.so.12";')
    lint(package.extracted()).assert_clean("library-missing")


@pytest.mark.parametrize(
    ("requires", "warnings"),
    [
        ([], [CUDA]),
        (["nvidia-cublas-cu12"], []),
        (['nvidia-cublas-cu12; extra == "cuda"'], []),
        (["cuda-toolkit[cublas]"], []),
    ],
)
def test_a_wheel_that_opens_a_gpu_library_has_to_offer_it(tmp_path, requires, warnings):
    demo = Wheel(tmp_path / "demo", "demo", "1.0", requires)
    extension(demo / "demo/_core.so", OPENS.format("libcublas.so.12"))
    found = lint(demo.pack(tmp_path / "dist"))
    assert (found.code, found.warnings) == (0, warnings)
    assert not warnings or "nvidia-cublas-cu12" in found.finding(CUDA)["fix"]


@pytest.mark.parametrize("major", [8, 9])
@pytest.mark.parametrize("has_part", [True, False])
def test_the_parts_of_every_cudnn(tmp_path, package, major, has_part):
    part = f"libcudnn_ops{'_infer' * (major == 8)}.so.{major}"
    cudnn = CondaPackage(tmp_path / "cudnn", "cudnn", f"{major}.9")
    front = library(cudnn / f"lib/libcudnn.so.{major}", OPENS.format(part), rpath="$ORIGIN")
    if has_part:
        library(cudnn / "lib" / part)
    library(package / "lib/libdemo.so", links=[front], rpath="$ORIGIN")
    found = lint(package.add("cudnn").install(cudnn.install(tmp_path / "env")), "--package", "demo")
    assert found.errors == [CUDA] * (not has_part)


LIBRARIES = ["libcublas", "libcufft", "libcurand", "libcusolver", "libcusparse", "cuda-nvrtc"]


@pytest.mark.parametrize(
    ("dropped", "errors"),
    [(None, []), ("libcufft", [CUDA]), ("cuda-cudart-dev_linux-64", ["cuda-tool-missing"])],
)
def test_a_metapackage_has_to_bring_what_its_core_only_constrains(tmp_path, dropped, errors):
    needs = ["cupy-core 13.6.0", "cuda-version >=12,<13", "cuda-cudart-dev_linux-64", *LIBRARIES]
    cupy = CondaPackage(tmp_path / "cupy", "cupy", "13.6.0", depends=["__cuda", *needs])
    write(cupy / "share/empty")
    assert lint((cupy.drop(dropped) if dropped else cupy).conda()).errors == errors


@pytest.mark.parametrize(
    ("entry", "severity"), [("/opt/build/lib", "note"), ("/tmp/lib", "warning")]
)
def test_a_wheels_dead_run_path_matters_where_anyone_can_write(tmp_path, entry, severity):
    extension((demo := Wheel(tmp_path / "demo", "demo")) / "demo/_core.so", rpath=entry)
    assert lint(demo.pack(tmp_path / "dist")).finding("rpath-leak")["severity"] == severity


def test_a_command_in_a_fix_quotes_what_a_package_says(tmp_path):
    env = empty_venv(tmp_path / "env")
    library((base := Wheel(tmp_path / "base", "base", "1.0")) / "base/libbase.so")
    extension((demo := Wheel(tmp_path / "demo", "demo", "1.0", ["base>=2"])) / "demo/_core.so")
    found = lint(demo.install(base.install(env)), "--package", "demo")
    assert (
        found.finding("requirement-unmet")["fix"].replace(" >", ">")
        == "run `pip install 'base>=2'`"
    )


@pytest.mark.parametrize("is_whole", [True, False])
def test_a_library_that_is_only_named_but_has_lost_a_part(tmp_path, package, is_whole):
    nvrtc = CondaPackage(tmp_path / "nvrtc", "cuda-nvrtc", "12.9")
    part = library(nvrtc / "lib/libnvrtc-builtins.so.12.9").name
    library(nvrtc / "lib/libnvrtc.so.12", OPENS.format(part), rpath="$ORIGIN")
    library(package / "lib/libdemo.so", OPENS.format("libnvrtc.so.12"), rpath="$ORIGIN")
    prefix = package.add("cuda-nvrtc").install(nvrtc.install(tmp_path / "env"))
    if not is_whole:
        (prefix / "lib" / part).unlink()
    assert lint(prefix, "--package", "demo").warnings == [CUDA] * (not is_whole)
