"""Two packages bring different copies of one soname, and the first import decides."""

import subprocess
import sys

import pytest

from fixtures.cli import lint
from fixtures.compiler import extension, library
from fixtures.packages import SITE, CondaPackage, Wheel, empty_venv

RULE = "library-shadowed"


def defines(*names):
    return "".join(f"int {name}(void) {{ return 1; }}\n" for name in names)


def calls(name):
    return f"int {name}(void); int use(void) {{ return {name}(); }}"


def bundling(env, name, soname, exports, used, requires=()):
    wheel = Wheel(env.parent / name, name, "1.0", requires)
    copy = library(wheel / name / soname, defines(*exports))
    extension(wheel / name / "_core.so", calls(used), links=[copy], rpath="$ORIGIN")
    return wheel.install(env) / SITE / name / "_core.so"


def glibc_loads(*paths):
    program = "import ctypes, os, sys\nfor p in sys.argv[1:]: ctypes.CDLL(p, os.RTLD_NOW)"
    return not subprocess.run(
        [sys.executable, "-c", program, *paths], capture_output=True
    ).returncode


@pytest.mark.parametrize(
    ("theirs", "used", "severities"),
    [(["old"], "new", ["error"]), (["old"], "old", ["warning"]), (["old", "new"], "new", [])],
)
def test_another_copy_wins_if_its_package_is_imported_first(tmp_path, theirs, used, severities):
    env = empty_venv(tmp_path / "env")
    ours = bundling(env, "demo", "libmath.so.1", ["old", "new"], used)
    rival = bundling(env, "rival", "libmath.so.1", theirs, "old")
    found = lint(env, "--package", "demo")
    assert [each["severity"] for each in found.findings] == severities
    assert glibc_loads(ours, rival) and glibc_loads(rival, ours) == (found.code == 0)
    assert not severities or "if rival is imported first" in found.finding(RULE)["message"]


def test_copies_with_names_of_their_own(tmp_path):
    env = empty_venv(tmp_path / "env")
    bundling(env, "demo", "libmath-1a2b.so.1", ["old", "new"], "new")
    bundling(env, "rival", "libmath-3c4d.so.1", ["old"], "old")
    lint(env, "--package", "demo").assert_clean(RULE)


@pytest.mark.parametrize(("version", "errors"), [("9.10.0", [RULE]), ("9.20.0", [])])
def test_an_older_cudnn_that_jax_refuses(venv, tmp_path, version, errors):
    torch = Wheel(tmp_path / "other", "other")
    cudnn = library(torch / f"other/libcudnn.so.{version}", soname="libcudnn.so.9")
    (torch / "other/libcudnn.so.9").symlink_to(cudnn.name)
    extension(torch / "other/_C.so", links=[cudnn], rpath="$ORIGIN")
    found = lint(torch.install(venv), "--package", "jaxlib")
    assert found.errors == errors
    assert not errors or version in found.finding(RULE)["message"]


@pytest.mark.parametrize(("needed", "warnings"), [("3.4.32", [RULE]), ("3.4.21", [])])
def test_a_wheel_pulls_the_machines_libstdcxx_into_a_prefix(tmp_path, needed, warnings):
    versions = "GLIBCXX_3.4.21 { global: old; }; GLIBCXX_3.4.32 { global: new; };"
    runtime = CondaPackage(tmp_path / "libstdcxx", "libstdcxx", "14.1")
    copy = library(runtime / "lib/libstdc++.so.6", defines("old", "new"), versions=versions)
    demo = CondaPackage(tmp_path / "demo").add("libstdcxx")
    used = calls("new" if needed == "3.4.32" else "old")
    extension(demo / SITE / "demo/_core.so", used, links=[copy], rpath="$ORIGIN/../../..")
    wheel = Wheel(tmp_path / "wheel", "wheel")
    # DT_RUNPATH makes the loader ignore the run path of conda's Python.
    extension(wheel / "wheel/_fast.so", calls("old"), links=[copy], runpath="$ORIGIN")
    prefix = wheel.install(demo.install(runtime.install(tmp_path / "env")))
    found = lint(prefix, "--package", "demo")
    assert (found.errors, found.warnings) == ([], warnings)
