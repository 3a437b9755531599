"""cuda-version-mismatch, known-bad-version, jax-version-skew and plugin-conflict."""

import re
import shutil
import subprocess

import pytest

from fixtures import small_jax
from fixtures.cli import lint
from fixtures.compiler import extension, library
from fixtures.packages import SITE, CondaPackage, Wheel, dist_info, link, write

MISMATCH = "cuda-version-mismatch"


def test_label_of_another_major(jaxlib):
    jaxlib.index["build"] = "cuda130_py311_200"
    result = lint(jaxlib.conda())
    assert result.errors == [MISMATCH]
    assert "cuda130" in result.finding(MISMATCH)["message"]


@pytest.mark.parametrize(("expect", "errors"), [("cuda13", [MISMATCH]), ("CUDA12.9", [])])
def test_expected_major(jaxlib, expect, errors):
    assert lint(jaxlib.conda(), "--expect", expect).errors == errors


@pytest.mark.parametrize(
    ("name", "spec", "errors"),
    [
        ("cuda-version", ">=13,<14.0a0", [MISMATCH]),
        ("cuda-version", ">=11", []),
        # cuFFT 12 belongs to CUDA 13.
        ("libcufft", ">=12.0.0.61,<13.0a0", [MISMATCH]),
        ("libcufft", ">=11.4,<12.0a0", []),
        ("cudnn", ">=8.9.7,<9.0a0", [MISMATCH]),
        ("cudnn", ">=9.1,<10.0a0", []),
    ],
)
def test_dependency_for_another_version(jaxlib, name, spec, errors):
    assert lint(jaxlib.drop(name).add(f"{name} {spec}").conda()).errors == errors


def test_cudnn_older_than_the_one_built_against(jaxlib):
    shutil.rmtree(jaxlib / "info/recipe")
    rendered = "# This file created by conda-build\npackage: {name: jaxlib, version: 0.9.2}\n"
    rendered += "requirements:\n  host:\n    - cudnn 9.7.1.26 h969bcc4_0\n"
    write(jaxlib / "info/recipe/meta.yaml", rendered)
    lint(jaxlib.conda()).assert_clean(MISMATCH)
    message = lint(jaxlib.drop("cudnn").add("cudnn 9.2.*").conda()).finding(MISMATCH)["message"]
    assert "built against 9.7" in message


def test_installed_cudnn_is_too_old(prefix):
    (prefix / "lib/libcudnn.so.9").rename(prefix / "lib/libcudnn.so.9.2.1")
    link(prefix / "lib/libcudnn.so.9", "libcudnn.so.9.2.1")
    assert "cuDNN 9.2.1" in lint(prefix).finding(MISMATCH)["message"]


def test_libraries_of_another_major_are_one_cause(venv):
    folder = venv / SITE / "nvidia/cufft/lib"
    (folder / "libcufft.so.11").unlink()
    library(folder / "libcufft.so.12")
    result = lint(venv)
    assert result.errors == [MISMATCH]
    assert "xla_cuda_plugin.so finds only libcufft.so.12" in result.finding(MISMATCH)["message"]


def test_bare_name_leads_to_another_major(prefix):
    library(prefix / "lib/libcufft.so.11", soname="libcufft.so.12")
    assert lint(prefix).errors == [MISMATCH]


@pytest.mark.parametrize(("version", "warnings"), [("12.6.77", 1), ("12.6.85", 0)])
def test_faulty_ptxas(prefix, tmp_path, version, warnings):
    next(prefix.glob("conda-meta/cuda-nvcc-tools-*")).unlink()
    tools = CondaPackage(tmp_path / "tools", "cuda-nvcc-tools", version)
    small_jax.cuda_tools(tools.root)
    result = lint(tools.install(prefix))
    assert (result.code, result.warnings) == (0, ["known-bad-version"] * warnings)


@pytest.mark.parametrize(("arch", "warnings"), [("sm_70", 1), ("sm_75", 0)])
def test_new_cudnn_under_a_build_for_old_gpus(venv, arch, warnings):
    metadata = next((venv / SITE).glob("nvidia_cudnn*/METADATA"))
    write(metadata, metadata.read_text().replace("9.10.2", "9.11.0"))
    run_path = "$ORIGIN/../../nvidia/cudnn/lib"
    small_jax.pjrt(venv / SITE, run_path, False, stubs={"cudnn": "9"}, gpu=[arch])
    assert lint(venv).warnings == ["known-bad-version"] * warnings


def set_version(venv, name, version):
    metadata = next((venv / SITE).glob(f"{name}-*/METADATA"))
    write(metadata, metadata.read_text().replace("Version: 0.9.2", f"Version: {version}"))


@pytest.mark.parametrize(
    ("name", "version"), [("jaxlib", "0.9.1"), ("jax_cuda12_pjrt", "0.9.3"), ("jax", "0.9.1")]
)
def test_one_of_the_set_in_another_version(venv, name, version):
    set_version(venv, name, version)
    result = lint(venv)
    assert result.errors == ["jax-version-skew"]
    assert version in result.finding("jax-version-skew")["message"]


@pytest.mark.parametrize(("version", "errors"), [("0.9.1", []), ("0.9.0", ["jax-version-skew"])])
def test_jax_takes_an_older_jaxlib_down_to_its_floor(venv, version, errors):
    for name in ("jaxlib", "jax_cuda12_pjrt", "jax_cuda12_plugin"):
        set_version(venv, name, version)
    assert lint(venv).errors == errors


def test_pip_put_another_jaxlib_over_condas(prefix):
    dist_info(prefix / SITE, "jaxlib", "0.8.0", files=["jaxlib/_jax.so"])
    assert "two different jaxlibs" in lint(prefix).finding("jax-version-skew")["message"]


def test_two_plugins(venv, tmp_path):
    for wheel in small_jax.jax_wheels(tmp_path, major=13)[1:]:
        wheel.install(venv)
    result = lint(venv)
    assert result.errors == ["plugin-conflict"]
    assert "xla_cuda12 and jax_plugins/xla_cuda13" in result.finding("plugin-conflict")["message"]


@pytest.mark.parametrize(
    ("name", "errors"), [("~la_cuda12", ["plugin-conflict"]), ("xla_rocm7", [])]
)
def test_what_lies_beside_the_plugin(venv, name, errors):
    plugins = venv / SITE / "jax_plugins"
    shutil.copytree(plugins / "xla_cuda12", plugins / name)
    assert lint(venv).errors == errors


def set_library(venv, name, version):
    metadata = next((venv / SITE).glob(f"nvidia_{name}*/METADATA"))
    write(metadata, re.sub(r"(?m)^Version: .*", f"Version: {version}", metadata.read_text()))


@pytest.mark.parametrize(
    ("name", "version", "words"),
    [
        ("cudnn", "9.10.0.56", "refuses 9.10.0"),
        ("cudnn", "9.10.1.4", None),
        ("cudnn", "9.8.0.87", None),
        ("cuda_runtime", "12.0.146", "needs 12.1 or later"),
        ("cuda_runtime", "12.1.55", None),
    ],
)
def test_versions_that_jax_refuses(venv, name, version, words):
    set_library(venv, name, version)
    result = lint(venv)
    assert result.errors == [MISMATCH] * bool(words)
    assert not words or words in result.finding(MISMATCH)["message"]


@pytest.mark.parametrize("name", ["libcublas", "libcusparse"])
@pytest.mark.parametrize(("spec", "errors"), [(">=12.0,<12.1", [MISMATCH]), (">=12.0,<13", [])])
def test_a_range_that_has_only_refused_versions(jaxlib, name, spec, errors):
    assert lint(jaxlib.add(f"{name} {spec}").conda()).errors == errors


@pytest.mark.parametrize(("built", "errors"), [(91200, [MISMATCH]), (91002, []), (90800, [])])
def test_the_binary_says_which_cudnn_it_was_built_against(prefix, built, errors):
    path = prefix / SITE / "jax_cuda12_plugin/_versions.so"
    extension(path, small_jax.cudnn_getter(built), stubs={"cudnn": ""}, rpath="$ORIGIN/../../..")
    result = lint(prefix)
    assert result.errors == errors
    assert not errors or "built against 9.12" in result.finding(MISMATCH)["message"]


def test_an_aarch64_binary_says_so_too(tmp_path):
    options = {"cc": "aarch64-linux-gnu-gcc"}
    package = (
        small_jax.cuda_jaxlib(tmp_path / "jaxlib", **options).drop("cudnn").add("cudnn 9.11.*")
    )
    package.index["subdir"] = "linux-aarch64"
    options |= {"stubs": {"cudnn": ""}, "rpath": "$ORIGIN/../../.."}
    for built, errors in ((91200, [MISMATCH]), (91100, [])):
        path = package / SITE / "jax_cuda12_plugin/_versions.so"
        extension(path, small_jax.cudnn_getter(built), **options)
        assert lint(package.conda()).errors == errors


@pytest.mark.parametrize("options", [[], ["--expect", "cuda13"]])
def test_an_unreadable_suffix_is_that_of_the_binarys_own_major(venv, options):
    for path in (venv / SITE).glob("jax*/**/*.so"):
        subprocess.run(["strip", path], check=True)
    result = lint(venv, *options)
    assert result.errors == [MISMATCH] * bool(options)
    assert result.report["outcomes"]["cuda-library-missing"] == "passed"


@pytest.mark.parametrize("present", ["libcufft.so.11", "libcufft.so.12"])
def test_a_name_that_is_only_guessed_gives_no_error(tmp_path, present):
    wheel = Wheel(tmp_path / "wheel", "demo")
    path = extension(wheel / "demo/core.so", stubs={"cufft": "11"}, rpath="$ORIGIN")
    subprocess.run(["strip", path], check=True)
    library(wheel / "demo" / present)
    lint(wheel.pack(tmp_path)).assert_clean("cuda-library-missing")


@pytest.mark.parametrize(
    ("needs", "is_unmet"),
    [
        (["numpy>=2.0"], True),
        (["numpy>=1.26"], False),
        (["numpy>=1.24", 'numpy>=2.1; python_version >= "3.13"'], False),
        (['numpy>=2.0; extra == "docs"'], False),
    ],
)
def test_a_dependency_that_was_downgraded(venv, tmp_path, needs, is_unmet):
    shutil.rmtree(next((venv / SITE).glob("jax-*.dist-info")))
    Wheel(tmp_path / "jax", "jax", small_jax.VERSION, needs, "py3-none-any").install(venv)
    Wheel(tmp_path / "numpy", "numpy", "1.26.4").install(venv)
    result = lint(venv)
    assert (result.errors, result.warnings) == ([], ["requirement-unmet"] * is_unmet)
    if is_unmet:
        message = result.finding("requirement-unmet")["message"]
        assert message == "numpy 1.26.4 is installed, but jax 0.9.2 requires numpy>=2.0"


@pytest.mark.parametrize(("spec", "outcome"), [("<3.11", "failed"), ("3.11.*", "passed")])
def test_a_conda_package_outside_its_range(prefix, jaxlib, spec, outcome):
    jaxlib.add(f"python {spec}").install(prefix)
    assert lint(prefix).report["outcomes"]["requirement-unmet"] == outcome
