"""pjrt-plugin-missing, cuda-backend-missing and gpu-arch-missing."""

import shutil

import pytest

from fixtures import small_jax
from fixtures.cli import lint
from fixtures.compiler import (
    compile_c,
    concatenated_entry,
    extension,
    fatbin_entry,
    fatbin_section,
    library,
)
from fixtures.packages import SITE, CondaPackage, write

PLUGIN = "pjrt-plugin-missing"
BACKEND = "cuda-backend-missing"
ARCH = "gpu-arch-missing"


@pytest.mark.parametrize("quick", [[], ["--quick"]])
def test_plugin_folder_removed(jaxlib, quick):
    shutil.rmtree(jaxlib / SITE / "jax_plugins")
    result = lint(jaxlib.add(*small_jax.OTHER_LIBRARIES).conda(), *quick)
    assert (result.code, result.errors) == (1, [PLUGIN])
    assert "xla_cuda_plugin.so is missing" in result.finding(PLUGIN)["message"]


@pytest.mark.parametrize(
    "path", ["jax_plugins/xla_cuda12/__init__.py", "jax_cuda12_plugin/_solver.so"]
)
def test_part_of_the_plugin_removed(jaxlib, path):
    write(jaxlib / SITE / "jaxlib/gpu_solver.py")
    (jaxlib / SITE / path).unlink()
    assert path.split("/")[-1] in lint(jaxlib.conda()).finding(PLUGIN)["message"]


def test_plugin_without_its_entry_point(jaxlib):
    small_jax.pjrt(jaxlib / SITE, "$ORIGIN/../../../..", bare=True, source="int other;")
    assert "does not export GetPjrtApi" in lint(jaxlib.conda()).finding(PLUGIN)["message"]
    assert "--quick" in lint(jaxlib.conda(), "--quick").unchecked(PLUGIN)


@pytest.mark.parametrize(("version", "errors"), [("0.4.31", []), ("0.4.32", [PLUGIN])])
def test_built_in_backend_is_healthy_up_to_0_4_31(tmp_path, version, errors):
    package = small_jax.cpu_jaxlib(tmp_path / "jaxlib", version).add("cuda-nvcc")
    package.index["build"] = "cuda120py311_200"
    extension(package / SITE / "jaxlib/xla_extension.so", gpu=["sm_80"])
    assert lint(package.conda()).errors == errors


def test_plugin_wheel_alone_leaves_pjrt_unchecked(tmp_path):
    result = lint(small_jax.jax_wheels(tmp_path)[1].pack(tmp_path / "dist"))
    result.assert_clean()
    assert "jax-cuda12-pjrt" in result.unchecked(PLUGIN)


def test_pjrt_uninstalled(venv):
    shutil.rmtree(venv / SITE / "jax_plugins")
    shutil.rmtree(next((venv / SITE).glob("jax_cuda12_pjrt-*")))
    assert lint(venv).errors == [PLUGIN]


@pytest.fixture
def cpu_only(package):
    library(package / "lib/libdemo.so", rpath="$ORIGIN/../nvidia/cublas/lib")
    return package


@pytest.mark.parametrize(
    "claim",
    [
        lambda package: package.index.update(build="cuda129_h0_0"),
        lambda package: package.index.update(build="h0_0_cuda"),
        lambda package: package.add("__cuda"),
        lambda package: write(
            package / "info/hash_input.json", '{"cuda_compiler_version": "12.9"}'
        ),
    ],
)
def test_each_claim_of_cuda_over_a_cpu_build(cpu_only, claim):
    claim(cpu_only)
    assert lint(cpu_only.add("libcublas").conda()).errors == [BACKEND]


def test_what_is_no_claim(cpu_only):
    write(cpu_only / "info/hash_input.json", '{"cuda_compiler_version": "None"}')
    cpu_only.index["build"] = "nocuda_h0_0"
    lint(cpu_only.add("cuda-version 12.9").conda()).assert_clean()


def test_expectation_overrides_the_label(cpu_only):
    assert lint(cpu_only.conda(), "--expect", "cuda").errors == [BACKEND]
    lint(cpu_only.add("__cuda").conda(), "--expect", "cpu").assert_clean()


@pytest.mark.parametrize(
    "options",
    [
        {"gpu": ["sm_80"]},
        {"links": ["libcuda.so.1"]},
        {"source": '#include <dlfcn.h>\nvoid *start(void) { return dlopen("libcuda.so.1", 2); }'},
    ],
)
def test_each_sign_of_a_backend(package, options):
    library(package / "lib/libdemo.so", **options)
    lint(package.add("__cuda").conda()).assert_clean(BACKEND)


def test_a_name_among_the_strings_is_no_backend(package):
    library(package / "lib/libdemo.so", 'const char *name(void) { return "libcuda.so.1"; }')
    assert lint(package.add("__cuda").conda()).errors == [BACKEND]


@pytest.mark.parametrize(
    ("needs", "linked", "is_excused"),
    [
        (["libopenblas"], "libopenblas.so.0", False),
        (["libblas"], "libopenblas.so.0", False),
        (["libopenblas", "engine"], "libopenblas.so.0", False),
        (["libblas"], "libengine.so.1", False),
        (["engine"], "libengine.so.1", True),
    ],
)
def test_only_what_could_hold_gpu_code_excuses_having_none(package, needs, linked, is_excused):
    library(package / "lib/libdemo.so", links=[linked], rpath="$ORIGIN")
    result = lint(package.add("__cuda", *needs).conda())
    assert result.report["outcomes"][BACKEND] == ("unchecked" if is_excused else "failed")


@pytest.mark.parametrize(("name", "outcome"), [("engine", "passed"), ("libhwloc", "failed")])
def test_an_installed_dependency_that_uses_cuda(package, tmp_path, name, outcome):
    other = CondaPackage(tmp_path / name, name)
    linked = library(other / "lib/libother.so", links=["libcuda.so.1"])
    library(package / "lib/libdemo.so", links=[linked], rpath="$ORIGIN")
    prefix = package.add("__cuda", name).install(other.install(tmp_path / "prefix"))
    assert lint(prefix, "--package", "demo").report["outcomes"][BACKEND] == outcome


def test_gpu_code_left_to_a_dependency(cpu_only):
    result = lint(cpu_only.add("__cuda", "engine 1.0 cuda129_0").conda())
    result.assert_clean()
    assert "engine" in result.unchecked(BACKEND)


def test_cuda_label_without_binaries(package):
    write(package / "site-packages/demo.py")
    lint(package.add("__cuda").conda()).assert_clean()


@pytest.mark.parametrize(
    ("built", "asked", "missing"),
    [
        ("sm_80", "sm_86", None),
        ("sm_86", "sm_80", "sm_80"),
        ("sm_80", "8.0,sm_90", "sm_90"),
        ("compute_80", "sm_120", None),
        ("compute_90a", "sm_100", "sm_100"),
        ("sm_100f", "sm_103", None),
        ("sm_100a", "sm_103", "sm_103"),
    ],
)
def test_gpu_arch_option(package, built, asked, missing):
    compile_c(package / "lib/libdemo.so", gpu=[built])
    result = lint(package.conda(), "--gpu-arch", asked)
    if missing:
        assert f"runs on {missing}," in result.finding(ARCH)["message"]
    else:
        result.assert_clean(ARCH)


@pytest.mark.parametrize(
    ("script", "outcome"),
    [
        ('export TORCH_CUDA_ARCH_LIST="7.0;8.0+PTX"', "failed"),
        ('export TORCH_CUDA_ARCH_LIST="8.0;9.0+PTX"', "passed"),
        ("TF_CUDA_COMPUTE_CAPABILITIES=sm_60,sm_80\nTF_CUDA_COMPUTE_CAPABILITIES=sm_80", "passed"),
        # CUDA 12 cannot compile for sm_35, so this list is another major's.
        ("CUDA_COMPUTE_CAPABILITIES=sm_35,sm_80", "unchecked"),
    ],
)
def test_architectures_in_the_recipe(jaxlib, script, outcome):
    write(jaxlib / "info/recipe/build.sh", f"set -e\n{script}\n")
    result = lint(jaxlib.conda())
    assert result.report["outcomes"][ARCH] == outcome
    if outcome == "failed":
        assert result.finding(ARCH)["recipe"] == {"file": "build.sh", "line": 2, "text": script}


@pytest.mark.parametrize(
    "script",
    ["cmake -DCMAKE_CUDA_ARCHITECTURES=70\nCUDAARCHS=all-major", "make  # CUDA_ARCH_LIST=70"],
)
def test_code_is_held_against_the_usual_gpus_where_the_recipe_has_no_list(jaxlib, script):
    assert lint(jaxlib.conda()).report["outcomes"][ARCH] == "unchecked"
    write(jaxlib / "info/recipe/build.sh", script)
    found = lint(jaxlib.conda())
    assert (found.code, [each["case"] for each in found.findings]) == (0, ["unusual", "behind"])
    assert "runs on sm_75," in found.findings[0]["message"]
    usual = ["sm_75", "sm_80", "sm_90", "sm_100", "compute_120"]
    compile_c(jaxlib / SITE / small_jax.PLUGIN, small_jax.PJRT_SOURCE, gpu=usual)
    assert lint(jaxlib.conda()).report["outcomes"][ARCH] == "passed"


def test_core_extension_removed(jaxlib):
    write(jaxlib / SITE / "jaxlib/xla_client.py")
    lint(jaxlib.conda()).assert_clean("jaxlib-core-missing")
    (jaxlib / SITE / "jaxlib/_jax.so").unlink()
    assert lint(jaxlib.conda()).errors == ["jaxlib-core-missing"]


@pytest.mark.parametrize("quick", [[], ["--quick"]])
def test_jaxlib_without_its_folder(tmp_path, quick):
    package = small_jax.cpu_jaxlib(tmp_path / "jaxlib")
    shutil.rmtree(package / SITE / "jaxlib")
    assert lint(package.conda(), *quick).errors == ["jaxlib-core-missing"]


def test_installed_jaxlib_without_its_folder(venv):
    shutil.rmtree(venv / SITE / "jaxlib")
    assert "jaxlib-core-missing" in lint(venv).errors


@pytest.mark.parametrize(
    ("count", "listed"),
    [(2, ["sm_80", "sm_90a"]), (1, ["sm_80"]), (2**32 - 1, ["sm_80", "sm_90a"])],
)
def test_images_that_nvcc_has_concatenated(package, count, listed):
    entries = concatenated_entry(["sm_80", "sm_90a"], count), fatbin_entry("sm_120")
    library(package / "lib/libkernels.so", fatbin_section(*entries))
    run = lint(package.extracted(), "--gpu-arch", "sm_86,sm_120")
    run.assert_clean("gpu-arch-missing")
    assert run.report["gpu"]["architectures"] == [*listed, "sm_120"]
    assert lint(package.root, "--gpu-arch", "sm_75").errors == ["gpu-arch-missing"]
