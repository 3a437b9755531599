"""The evidence for a need and for a supply, each beside its near miss."""

import json

import pytest

from fixtures import generated
from fixtures.cli import lint, run
from fixtures.compiler import compile_c, extension, library
from fixtures.packages import CondaPackage, Wheel, empty_venv, link, write

GONE = {"links": ["libgone.so.1"]}
MAIN = "int main(void) { return 0; }"


@pytest.fixture
def wheel(tmp_path):
    wheel = Wheel(tmp_path / "wheel", "demo")
    write(wheel / "demo/__init__.py")
    return wheel


@pytest.fixture
def found(tmp_path):
    def check(package):
        prefix = empty_venv(tmp_path / "env") if isinstance(package, Wheel) else tmp_path / "env"
        result = lint(package.install(prefix), "--package", "demo")
        return [(each["severity"], each["case"]) for each in result.findings]

    return check


@pytest.mark.parametrize(
    ("path", "severity"),
    [
        ("lib/libmore.so.1", "error"),
        ("lib/demo/libmore.so.1", "warning"),
        ("bin/more", "error"),
        ("libexec/demo/more", "error"),
        ("share/demo/examples/more", "warning"),
    ],
)
def test_what_a_linker_or_a_shell_finds_is_certain(path, severity, package, found):
    library(package / "lib/libdemo.so.1")
    compile_c(package / path, MAIN, program=".so" not in path, **GONE)
    assert [each[0] for each in found(package)] == [severity]


def test_a_link_in_lib_makes_a_library_certain_wherever_it_lies(package, found):
    library(package / "lib/libdemo.so.1")
    library(package / "targets/x86_64-linux/lib/libmore.so.1", **GONE)
    assert found(package) == [("warning", "accessory")]
    link(package / "lib/libmore.so.1", "../targets/x86_64-linux/lib/libmore.so.1")
    assert found(package) == [("error", "default")]


@pytest.mark.parametrize(
    ("handler", "gpu", "severity"),
    [("pass", [], "warning"), ("raise", [], "error"), ("pass", ["sm_80"], "error")],
)
def test_an_extension_that_the_import_does_without(handler, gpu, severity, wheel, found):
    extension(wheel / "demo/core.so")
    extension(wheel / "demo/fast.so", gpu=gpu, **GONE)
    code = f"try:\n    from . import fast\nexcept ImportError:\n    {handler}"
    write(wheel / "demo/__init__.py", code)
    assert [each[0] for each in found(wheel)] == [severity]


@pytest.mark.parametrize(
    ("name", "verdict"),
    [
        ("libgomp.so.1", ("warning", "not-promised")),
        ("libGLU.so.1", ("warning", "not-promised")),
        ("libnss3.so", ("warning", "not-promised")),
        ("libGLU-1a2b3c4d.so.1", ("error", "default")),
    ],
)
def test_every_library_of_a_distribution_gets_one_verdict(name, verdict, wheel, found):
    extension(wheel / "demo/core.so", links=[name])
    assert found(wheel) == [verdict]


def test_a_wheels_own_copy_is_not_left_to_the_machine(wheel, found):
    extension(wheel / "demo/core.so", links=[library(wheel / "demo/lib/libtbb.so.12")])
    assert found(wheel) == [("error", "unreachable")]


def test_a_dangling_soname_link(package, found):
    link(package / "lib/libdemo.so.1", "libdemo.so.1.2")
    link(package / "lib/libother.so", "libother.so.1")
    assert lint(package.conda()).finding("binary-corrupt")["case"] == "dangling"
    assert found(package) == [("error", "dangling")]
    result = lint(package.add("demo-core").conda())
    assert not result.findings and "libdemo.so.1.2" in result.unchecked("binary-corrupt")
    library(package / "lib/libdemo.so.1.2")
    assert lint(package.conda()).findings == []


def test_the_graph_shows_what_the_report_says(wheel, tmp_path):
    """cuDNN's NVRTC is optional until a dependency brings it."""
    wheel.requires = ["nvidia-cuda-nvrtc-cu12"]
    opener = library(wheel / "demo/libcudnn_graph.so.9")
    extension(wheel / "demo/core.so", links=[opener], rpath="$ORIGIN")
    nvrtc = Wheel(tmp_path / "nvrtc", "nvidia-cuda-nvrtc-cu12")
    library(nvrtc / "nvidia/cuda_nvrtc/lib/libnvrtc.so.12")
    prefix = nvrtc.install(wheel.install(empty_venv(tmp_path / "env")))
    picture = json.loads(run("graph", prefix, "--package", "demo", "--format", "json").out)
    (node,) = (each for each in picture["nodes"] if each["name"] == "libnvrtc.so.12")
    assert node["state"] == "missing" and picture["findings"][0]["severity"] == "error"


def test_a_run_clears_the_doubt_about_what_it_loaded(tmp_path):
    layout = generated.Layout("lib", "links", "none", "first", "hidden", False, "none")
    prefix = generated.install(layout, tmp_path / "generated")[1]
    assert "libhelper" in lint(prefix, "--package", "demo").unchecked("library-missing")
    lint(prefix, "--package", "demo", "--runtime").assert_clean("library-missing")


def test_a_link_to_what_the_tables_say_that_the_package_provides(tmp_path):
    package = CondaPackage(tmp_path / "cudart", "cuda-cudart", "12.9.79")
    link(package / "lib/libcudart.so.12", "../targets/x86_64-linux/lib/libcudart.so.12.9.79")
    result = lint(package.add("cuda-cudart_linux-64").conda())
    assert not result.findings and "was not read" in result.unchecked("binary-corrupt")
