"""conda dependencies with `when=`."""

import pytest

from fixtures.channel import write_channel
from fixtures.cli import lint
from fixtures.compiler import library
from fixtures.packages import CondaPackage


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        ("__linux", True),
        ("__win", False),
        ("helper>=1", True),
        ("helper>=2", False),
        ("absent", False),
        ("helper[version='>0,<2', build='h0*']", True),
        ("helper[build='other*']", False),
        ("__unix or __win and absent", True),
        ("(__unix or __win) and absent", False),
        ("__cuda", False),
        ("__cuda or helper", True),
    ],
)
def test_a_requirement_counts_only_if_it_holds(package, tmp_path, condition, holds):
    library(package / "lib/libdemo.so")
    prefix = package.add(f'helper >=2[when="{condition}"]').install(tmp_path / "env")
    CondaPackage(tmp_path / "helper", "helper").install(prefix)
    rules = [each["rule"] for each in lint(prefix, "--package", "demo").findings]
    assert rules == ["requirement-unmet"] * holds


@pytest.mark.parametrize(
    ("condition", "claims"), [("__linux", True), ("__win", False), ("python>=3.12", False)]
)
def test_a_claim_of_cuda(package, condition, claims):
    library(package / "lib/libdemo.so")
    run = lint(package.add(f'__cuda[when="{condition}"]').conda())
    assert run.errors == ["cuda-backend-missing"] * claims


@pytest.mark.parametrize(
    ("condition", "outcome"), [("__unix", "passed"), ("__osx", "failed"), ("other", "unchecked")]
)
def test_a_provider(package, condition, outcome):
    library(package / "lib/libdemo.so", links=["libcublas.so.12"], rpath="$ORIGIN")
    run = lint(package.add(f'libcublas[when="{condition}"]').conda())
    assert run.report["outcomes"]["cuda-library-missing"] == outcome


@pytest.mark.usefixtures("no_user_settings")
@pytest.mark.parametrize(("condition", "code"), [("other>=1", 0), ("other>=2", 1)])
def test_solving_decides_an_open_condition(package, tmp_path, condition, code):
    widget, other = (CondaPackage(tmp_path / name, name) for name in ("widget", "other"))
    library(other / "lib/libother.so.1")
    library(package / "lib/libdemo.so", links=[library(widget / "lib/libw.so.1")], rpath="$ORIGIN")
    package.add("other", f'widget <2[when="{condition}"]')
    channel = write_channel(tmp_path / "channel", [widget, other])
    assert lint(package.conda(), "--solve", "--channel", channel).code == code
