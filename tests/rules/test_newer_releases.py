"""A release beyond `newest-known` is unchecked where only the tables could judge it."""

import shutil

import pytest

from fixtures import small_jax
from fixtures.cli import lint
from fixtures.compiler import library
from fixtures.feedstock import Feedstock
from fixtures.packages import SITE, Wheel, empty_venv, write

NEWER = "is newer than the rules know"
VARIANTS, SCRIPT = ".ci_support/*", "recipe/build.sh"


@pytest.fixture
def known(tmp_path):
    """Stated here, so that the tests outlast the next release of each."""
    releases = "{cuda: 13.5, jax: 0.12, cupy: 14.2, triton: 3.9, bitsandbytes: 0.51}"
    return write(tmp_path / "known.yaml", f"format: 1\nnewest-known: {releases}\n")


@pytest.fixture
def check(known):
    return lambda *arguments, **options: lint(*arguments, "--rules", known, **options)


@pytest.fixture
def feedstock(tmp_path):
    return Feedstock(tmp_path / "feedstock", "meta.yaml")


@pytest.fixture
def check_recipe(feedstock, check):
    variant = "-m", ".ci_support/linux_64_py3.11.yaml"
    return lambda *options: check(".", *variant, *options, cwd=feedstock.root)


def outcome(run, rule):
    """A rule that is unchecked has to say that the release is why."""
    found = run.report["outcomes"][rule]
    assert found != "unchecked" or NEWER in run.unchecked(rule), run
    return found


@pytest.mark.parametrize(
    ("cuda", "first", "expected"),
    [
        ("14.0", "sm_50", "unchecked"),
        ("13.6", "sm_80", "unchecked"),
        ("13.6", "sm_50", "failed"),
        ("13.5", "sm_75", "passed"),
    ],
)
def test_a_recipes_architectures(feedstock, check_recipe, cuda, first, expected):
    feedstock.edit("'12.9'", f"'{cuda}'", VARIANTS).edit(
        "=sm_75,sm_80,sm_90,sm_100,sm_120", f"={first},sm_80,sm_90,sm_100,sm_120", SCRIPT
    )
    assert outcome(check_recipe(), "gpu-arch-missing") == expected


def test_a_demand_on_a_newer_cuda_is_failed_or_refused(feedstock, check_recipe):
    feedstock.edit("'12.9'", "'14.0'", VARIANTS)
    assert check_recipe("--gpu-arch", "sm_70").errors == ["gpu-arch-missing"]
    refused = check_recipe("--gpu-arch", "sm_80")
    assert refused.code == 2 and "CUDA 14.0 is newer than the rules know (13.5)" in refused.err


@pytest.mark.parametrize(
    ("cuda", "jax", "whole", "lacking"),
    [
        ("13.6", "0.12.9", "passed", "failed"),
        ("14.0", "0.12.9", "unchecked", "unchecked"),
        ("13.5", "0.13.0", "unchecked", "unchecked"),
    ],
)
def test_a_recipes_usual_needs(feedstock, check_recipe, cuda, jax, whole, lacking):
    feedstock.edit("'12.9'", f"'{cuda}'", VARIANTS).edit("0.9.2", jax)
    rules = "cuda-library-missing", "cuda-tool-missing"
    run = check_recipe()
    assert [outcome(run, rule) for rule in rules] == [whole] * 2
    feedstock.drop("libcufft-dev").drop("cuda-nvcc-tools")
    run = check_recipe()
    assert [outcome(run, rule) for rule in rules] == [lacking] * 2
    assert ("cuFFT" in run.unchecked(rules[0])) == (lacking == "unchecked")


@pytest.mark.parametrize(("jax", "expected"), [("0.12.9", "failed"), ("0.13.0", "unchecked")])
def test_a_recipes_build_steps(feedstock, check_recipe, jax, expected):
    feedstock.edit("0.9.2", jax).edit(",jax-cuda-pjrt", "", SCRIPT)
    assert outcome(check_recipe(), "pjrt-plugin-missing") == expected


@pytest.mark.parametrize(
    ("build", "links", "expected"),
    [
        ("cuda140_0", ["libcudart.so.14", "libcufft.so.12"], "unchecked"),
        ("h0_0", ["libcudart.so.14", "libcufft.so.12"], "unchecked"),
        ("cuda140_0", ["libcudart.so.12"], "failed"),
        ("cuda130_0", ["libcudart.so.14"], "failed"),
        ("cuda136_0", ["libcudart.so.13", "libcufft.so.12"], "passed"),
    ],
)
def test_sonames(package, check, build, links, expected):
    package.index["build"] = build
    library(package / "lib/libdemo.so", links=links, rpath="$ORIGIN")
    run = check(package.add("__cuda", "cuda-cudart", "libcufft").conda())
    assert outcome(run, "cuda-version-mismatch") == expected
    assert run.errors == ["cuda-version-mismatch"] * (expected == "failed")


def test_a_linked_library_is_still_missed(package, check):
    package.index["build"] = "cuda140_0"
    library(package / "lib/libdemo.so", links=["libcublas.so.14"], rpath="$ORIGIN")
    assert check(package.add("__cuda").conda()).errors == ["cuda-library-missing"]


def jax_with_tools_in(folder, major, tmp_path):
    prefix, nvcc = empty_venv(tmp_path / "env"), Wheel(tmp_path / "nvcc", "nvidia-cuda-nvcc")
    small_jax.cuda_tools(nvcc / folder)
    wheels = small_jax.jax_wheels(tmp_path, major)
    wheels[1].requires = [*wheels[1].requires, nvcc.name]
    for wheel in (*wheels, nvcc):
        wheel.install(prefix)
    return prefix


@pytest.mark.parametrize(
    ("major", "folder", "expected"),
    [(14, "cu14", "unchecked"), (13, "cu14", "failed"), (13, "cu13", "passed")],
)
def test_the_folder_of_jaxs_tools(tmp_path, check, major, folder, expected):
    prefix = jax_with_tools_in(f"nvidia/{folder}", major, tmp_path)
    assert outcome(check(prefix), "cuda-tool-missing") == expected


@pytest.mark.parametrize(
    ("major", "folder", "expected"),
    [(14, "cu14", "unchecked"), (13, "cu14", "failed"), (13, "cu13", "passed")],
)
def test_the_folder_of_cupys_headers(tmp_path, check, major, folder, expected):
    runtime = Wheel(tmp_path / "runtime", "nvidia-cuda-runtime", f"{major}.0")
    write(runtime / f"nvidia/{folder}/include/cuda_fp16.h", "// half")
    cupy = Wheel(tmp_path / "cupy", f"cupy-cuda{major}x", "14.2.0", [runtime.name])
    nvrtc = library(cupy / f"cupy/cuda/libnvrtc.so.{major}")
    library(cupy / "cupy/cuda/cub.abi3.so", gpu=["sm_80"], links=[nvrtc], rpath="$ORIGIN")
    prefix = cupy.install(runtime.install(empty_venv(tmp_path / "env")))
    assert outcome(check(prefix), "cuda-tool-missing") == expected


def test_a_lost_tool_is_still_an_error(tmp_path, check):
    prefix = jax_with_tools_in("nvidia/cu14", 14, tmp_path)
    (prefix / SITE / "nvidia/cu14/bin/ptxas").unlink()
    assert "has lost" in check(prefix).finding("cuda-tool-missing")["message"]


def triton(tmp_path, version):
    wheel = Wheel(tmp_path / "triton", "triton", version)
    library(wheel / "triton/_C/libtriton.so")
    for name in ("bin/ptxas", "lib/libdevice.10.bc"):
        write(wheel / f"triton/backends/nvidia/{name}", "tool", executable=True)
    return wheel


@pytest.mark.parametrize(("version", "expected"), [("3.9.1", "failed"), ("3.10.0", "unchecked")])
def test_a_tool_that_a_release_may_have_dropped(tmp_path, check, version, expected):
    prefix = triton(tmp_path, version).install(empty_venv(tmp_path / "env"))
    assert outcome(check(prefix), "cuda-tool-missing") == expected


def test_an_unusable_tool_is_still_an_error(tmp_path, check):
    prefix = triton(tmp_path, "3.10.0").install(empty_venv(tmp_path / "env"))
    (prefix / SITE / "triton/backends/nvidia/bin/ptxas").chmod(0o644)
    assert "with ptxas," in check(prefix).finding("cuda-tool-missing")["message"]


def test_a_users_own_framework_has_no_limit(tmp_path):
    mine = """
    format: 1
    frameworks:
      - name: triton
        packages: triton
        backends: triton/_C/libtriton.so
        compiles: true
        tools: [{name: mine, path: bin/mine, program: true}]
    """
    prefix = triton(tmp_path, "99.0").install(empty_venv(tmp_path / "env"))
    run = lint(prefix, "--rules", write(tmp_path / "mine.yaml", mine))
    assert run.errors == ["cuda-tool-missing"]


@pytest.mark.parametrize(("version", "expected"), [("0.12.9", "failed"), ("0.13.0", "unchecked")])
def test_a_file_that_may_have_moved(jaxlib, check, version, expected):
    jaxlib.index["version"] = version
    plugin = jaxlib / SITE / small_jax.PLUGIN
    plugin.rename(plugin.with_name("pjrt.so"))
    assert outcome(check(jaxlib.conda()), "pjrt-plugin-missing") == expected


def test_a_plugin_that_is_nowhere_is_still_an_error(jaxlib, check):
    jaxlib.index["version"] = "0.13.0"
    assert outcome(check(jaxlib.conda()), "pjrt-plugin-missing") == "passed"
    shutil.rmtree(jaxlib / SITE / "jax_plugins")
    assert outcome(check(jaxlib.conda()), "pjrt-plugin-missing") == "failed"


def test_a_listed_file_that_is_gone_is_still_an_error(jaxlib, check):
    jaxlib.index["version"] = "0.13.0"
    folder = jaxlib.extracted()
    (folder / SITE / "jaxlib/_jax.so").unlink()
    assert outcome(check(folder), "jaxlib-core-missing") == "failed"


@pytest.mark.parametrize(("version", "expected"), [("0.51.2", "failed"), ("0.52.0", "unchecked")])
def test_a_choice_of_back_end(tmp_path, check, version, expected):
    prefix = empty_venv(tmp_path / "env")
    write(prefix / SITE / "torch/version.py", "cuda = '13.0'\n")
    wheel = Wheel(tmp_path / "bitsandbytes", "bitsandbytes", version)
    library(wheel / "bitsandbytes/libbitsandbytes_cuda128.so", gpu=["sm_80"])
    assert outcome(check(wheel.install(prefix)), "bitsandbytes-backend-missing") == expected


def test_a_limit_that_is_no_release_is_refused(package, tmp_path):
    rules = write(tmp_path / "rules.yaml", "format: 1\nnewest-known: {cuda: latest}\n")
    result = lint(package.conda(), "--rules", rules)
    assert result.code == 2 and "rules.yaml:2" in result.err and "not a release" in result.err
