"""A fault in a binary that no import loads is a warning. In any other it is an error."""

import pytest

from fixtures.cli import lint
from fixtures.compiler import extension, library
from fixtures.packages import Wheel, write


@pytest.fixture
def wheel(tmp_path):
    wheel = Wheel(tmp_path / "wheel", "demo")
    write(wheel / "demo/__init__.py", "")
    extension(wheel / "demo/_core.so")
    return wheel


def severities(wheel):
    return [each["severity"] for each in lint(wheel.pack(wheel.root.parent)).findings]


@pytest.mark.parametrize("folder", ["sdk/plugins", "lib"])
@pytest.mark.parametrize(
    ("code", "severity"),
    [
        ("", "warning"),
        ("LOAD", "error"),
        ("def later():\n    LOAD", "warning"),
        ("try:\n    LOAD\nexcept OSError:\n    pass", "warning"),
        ("try:\n    LOAD\nexcept OSError:\n    raise ImportError", "error"),
    ],
)
def test_a_library_is_needed_if_the_import_loads_it(wheel, folder, code, severity):
    load = f"ctypes.CDLL(__path__[0] + '/{folder}/libplugin.so')"
    write(wheel / "demo/__init__.py", "import ctypes\n" + code.replace("LOAD", load))
    helper = library(wheel / f"demo/{folder}/libhelper.so", links=["libgone.so.1"])
    library(wheel / f"demo/{folder}/libplugin.so", links=[helper], rpath="$ORIGIN")
    assert severities(wheel) == [severity]


def test_not_if_an_extension_loads_it_too(wheel):
    helper = library(wheel / "demo/sdk/lib/libhelper.so", links=["libgone.so.1"])
    library(wheel / "demo/sdk/lib/libplugin.so", links=[helper], rpath="$ORIGIN")
    extension(wheel / "demo/_core.so", links=[helper], rpath="$ORIGIN/sdk/lib")
    assert severities(wheel) == ["error"]


def test_not_if_the_package_has_no_extension(wheel):
    (wheel / "demo/_core.so").unlink()
    library(wheel / "demo/sdk/lib/libdemo.so", links=["libgone.so.1"])
    assert severities(wheel) == ["error"]


def test_not_if_it_is_all_that_there_is_for_the_gpu(wheel):
    library(wheel / "demo/sdk/lib/libkernels.so", links=["libgone.so.1"], gpu=["sm_80"])
    assert severities(wheel) == ["error"]
    extension(wheel / "demo/_core.so", gpu=["sm_80"])
    assert severities(wheel) == ["warning"]


@pytest.mark.parametrize(
    ("name", "severity"), [("MPI.mpich.abi3", "warning"), ("MPI.abi3", "error")]
)
def test_an_extension_that_python_code_has_to_choose(wheel, name, severity):
    extension(wheel / "demo/MPI.so", links=["libvendormpi.so.12"]).rename(wheel / f"demo/{name}.so")
    assert severities(wheel) == [severity]
