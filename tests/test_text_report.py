"""The text report is read in seconds: it fits a terminal, and its last line is the verdict."""

import pytest

from fixtures import small_jax
from fixtures.cli import lint, run
from fixtures.compiler import extension, library
from fixtures.packages import SITE, CondaPackage, Wheel, write


def report(*arguments, columns=100):
    return run(*arguments, env={"COLUMNS": columns})


def test_a_healthy_package(jaxlib):
    done = report(jaxlib.conda())
    lines = done.out.splitlines()
    assert len(lines) <= 20 and "failed" not in done.out.lower()
    assert lines[-3:] == [
        "Not checked: whether it can be installed, how it fits its dependencies"
        " and whether it starts.",
        "Add --runtime, which needs no GPU, to decide the most; -v lists the rules.",
        "Passed: jaxlib 0.9.2 has no errors.",
    ]


def test_a_failure_names_the_package_and_the_first_thing_to_do(jaxlib):
    last = report(jaxlib.drop("cuda-nvcc-tools").conda()).out.splitlines()[-1]
    assert (
        last == "Failed: jaxlib 0.9.2 has 1 error. First, add cuda-nvcc-tools to requirements.run."
    )


def test_a_long_fix_stands_just_above_the_verdict(jaxlib):
    done = report(jaxlib.drop("cuda-nvcc-tools").conda(), columns=60)
    assert done.out.splitlines()[-2:] == [
        "First, add cuda-nvcc-tools to requirements.run.",
        "Failed: jaxlib 0.9.2 has 1 error.",
    ]


def test_what_stops_the_import_comes_first(jaxlib):
    jaxlib.drop("libcusolver-dev", "cuda-nvcc-tools")
    extension(jaxlib / f"{SITE}/jaxlib/_more.so", links=["libnvjpeg.so.12"])
    first, *later = lint(jaxlib.conda()).findings
    assert "libnvjpeg.so.12" in first["message"] and len(later) == 2
    assert "libnvjpeg" in run(jaxlib.conda()).out.splitlines()[-1]


@pytest.mark.parametrize("columns", [80, 100])
def test_lines_fit_and_commands_stay_whole(venv, columns):
    next(venv.rglob("libcufft.so.11")).unlink()
    text = run(venv.name, cwd=venv.parent, env={"COLUMNS": columns}).out
    assert max(map(len, text.splitlines())) <= columns
    assert "`pip install --force-reinstall --no-deps nvidia-cufft-cu12`" in text


def test_wrapping_starts_no_command_for_a_ci_log(package):
    write(package / f"lib/libdemo{' ::error::x' * 20}.so", b"\x7fELF")
    lines = report(package.conda()).out.splitlines()
    assert any("error::x" in line for line in lines)
    assert not any(line.lstrip().startswith("::") for line in lines)


def test_verbose_has_the_rest(jaxlib):
    short, full = run(jaxlib.conda()).out, run(jaxlib.conda(), "-v").out
    for detail in ("symbol-missing", "cuFFT (libcufft-dev)", "the build string is"):
        assert detail in full and detail not in short


def test_long_evidence_is_cut_short_unless_verbose(package):
    library(
        package / "lib/libdemo.so",
        links=[library(package / "lib/x/libhelper.so")],
        runpath=":".join(f"$ORIGIN/{'folder' * 9}{n}" for n in range(9)),
    )
    for number in range(9):
        write(package / f"lib/{'folder' * 9}{number}/file")
    assert "folder5" not in report(package.conda()).out
    assert "folder5" in report(package.conda(), "-v").out


def test_warnings_pass_unless_they_are_to_fail(package):
    library(package / "lib/libdemo.so", runpath="/home/builder/work")
    passed, failed = report(package.conda()), report(package.conda(), "--fail-on", "warning")
    assert passed.out.endswith("\nPassed: demo 1.0 has no errors, and 1 warning.\n")
    assert failed.out.splitlines()[-1].startswith("Failed: demo 1.0 has 1 warning. First, make")


def test_an_undecided_demand_is_told_once(jaxlib):
    done = run(jaxlib.add(*small_jax.OTHER_LIBRARIES).conda(), "--quick", "--gpu-arch", "sm_90")
    assert (done.code, (done.out + done.err).count("cannot be decided")) == (2, 1)
    assert done.out.splitlines()[-1].startswith("Could not check jaxlib 0.9.2 against --gpu-arch")


def test_an_unreadable_target_outranks_a_failure(jaxlib, tmp_path):
    done = report(jaxlib.drop("cuda-nvcc-tools").conda(), write(tmp_path / "cut.conda", "PK"))
    assert done.out.endswith("\nCould not check cut.conda; jaxlib 0.9.2 has 1 error.\n")
    assert done.code == 2 and "cut.conda" in done.err


def test_several_targets_have_one_verdict(jaxlib, tmp_path):
    mac = CondaPackage(tmp_path / "mac", "other", subdir="osx-arm64", depends=[])
    write(mac / "lib/libother.dylib", b"\xcf\xfa\xed\xfe")
    cpu = small_jax.cpu_jaxlib(tmp_path / "cpu")
    last = report(jaxlib.conda(), cpu.conda(), mac.conda()).out.splitlines()[-1]
    assert last == "Passed: jaxlib 0.9.2 and 1 more have no errors; 1 target skipped."
    assert report(mac.conda()).out.splitlines()[-1].startswith("Passed without a check")


def test_a_linked_library_is_the_first_warning_of_a_wheel(tmp_path):
    wheel = Wheel(tmp_path / "demo", "demo")
    write(wheel / "demo/__init__.py", "from . import _core")
    extension(wheel / "demo/_core.so", links=["libGLU.so.1"], runpath="/home/builder/work")
    lines = report(wheel.pack(tmp_path)).out.splitlines()
    rules = [line.partition("]")[0] for line in lines if line.startswith("warning[")]
    assert rules == ["warning[library-missing", "warning[rpath-leak"]
