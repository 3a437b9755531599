"""cuda-library-missing and cuda-tool-missing."""

import shutil

import pytest

from fixtures import small_jax
from fixtures.cli import lint, run
from fixtures.compiler import extension, library
from fixtures.packages import SITE, CondaPackage, link, write

RULE = "cuda-library-missing"


def test_opened_library_is_one_finding_for_all_who_open_it(jaxlib):
    result = lint(jaxlib.drop("libcufft", "libcufft-dev").conda())
    finding = result.finding(RULE)
    assert (result.code, result.errors) == (1, [RULE])
    assert "libcufft.so (cuFFT)" in finding["message"]
    assert finding["file"] == f"{SITE}/{small_jax.PLUGIN}"
    assert finding["fix"] == "add libcufft-dev to requirements.run"
    assert finding["recipe"] == {"file": "recipe.yaml", "line": 4, "text": "run:"}
    assert sum(" opens libcufft.so" in line for line in finding["evidence"]) == 2


def test_bare_name_needs_the_dev_package(jaxlib):
    result = run(jaxlib.drop("libcusolver-dev").conda())
    assert "error[cuda-library-missing]: libcusolver.so (cuSOLVER)" in result.out
    assert "libcusolver.so.11 is provided, but this build asks for the bare name" in result.out
    assert "add libcusolver-dev to requirements.run" in result.out


def test_versioned_name_does_not(tmp_path):
    package = small_jax.cuda_jaxlib(tmp_path / "jaxlib", bare=False)
    lint(package.drop("libcusolver-dev", "libcufft-dev").conda()).assert_clean(RULE)


def test_dev_package_brings_the_library(jaxlib):
    lint(jaxlib.drop("libcufft").conda()).assert_clean(RULE)


def test_nccl_is_only_a_warning(jaxlib):
    result = lint(jaxlib.drop("nccl").conda())
    assert (result.code, result.warnings) == (0, [RULE])


def test_unreadable_suffix_accepts_either_name_but_warns(tmp_path):
    package = small_jax.cuda_jaxlib(tmp_path / "jaxlib", flags=["-s"])
    lint(package.conda()).assert_clean(RULE)
    result = lint(package.drop("libcufft-dev").conda())
    assert (result.code, result.warnings) == (0, [RULE])
    assert "add libcufft-dev" in result.finding(RULE)["fix"]
    assert lint(package.drop("libcufft").conda()).errors == [RULE]


def test_aarch64_warns_when_only_the_versioned_name_is_provided(tmp_path):
    package = small_jax.cuda_jaxlib(tmp_path / "jaxlib", cc="aarch64-linux-gnu-gcc")
    package.index["subdir"] = "linux-aarch64"
    lint(package.conda()).assert_clean(RULE)
    result = lint(package.drop("libcusolver-dev").conda())
    assert (result.code, result.warnings) == (0, [RULE])


@pytest.fixture
def links_cublas(package):
    library(package / "lib/libdemo.so", links=["libcublas.so.12"], rpath="$ORIGIN")
    return package


def test_linked_library_in_any_package(links_cublas):
    assert (
        "add libcublas-dev to requirements.host" in lint(links_cublas.conda()).finding(RULE)["fix"]
    )
    lint(links_cublas.add("libcusolver").conda(), "--select", RULE).assert_clean(RULE)


def test_constrained_library_is_optional(links_cublas):
    links_cublas.index["constrains"] = ["libcublas >=12,<13"]
    lint(links_cublas.conda()).assert_clean(RULE)
    links_cublas.index["constrains"] = ["libcublas <0a0"]
    assert lint(links_cublas.conda()).errors == [RULE]


def test_only_a_gpu_dependency_may_bring_cuda_along(links_cublas):
    assert lint(links_cublas.add("libcurl").conda()).errors == [RULE]
    result = lint(links_cublas.add("engine 2.0 cuda129_0").conda())
    assert result.code == 0
    assert "may come with engine" in result.unchecked(RULE)


def test_cuda_11_has_one_toolkit_package(package):
    package.index["build"] = "cuda118_0"
    library(package / "lib/libdemo.so", links=["libcufft.so.10"], rpath="$ORIGIN")
    assert "add cudatoolkit to" in lint(package.conda()).finding(RULE)["fix"]
    lint(package.add("cudatoolkit >=11.8,<12").conda()).assert_clean(RULE)


@pytest.mark.parametrize("name", ["libcufft.so", "libcudnn_ops.so.9"])
def test_file_removed_from_a_prefix(prefix, name):
    (prefix / "lib" / name).unlink()
    result = lint(prefix)
    assert result.errors == [RULE]
    assert name in result.finding(RULE)["message"]
    assert result.finding(RULE)["fix"].startswith("run `conda install --force-reinstall lib")


def test_one_binary_of_many_cannot_reach_it(venv):
    solver = venv / SITE / "jax_cuda12_plugin/_solver.so"
    extension(solver, stubs={"cusolver": "11"}, runpath="$ORIGIN/first:$ORIGIN/second")
    finding = lint(venv).finding(RULE)
    assert "by _solver.so, which cannot reach it" in finding["message"]
    (searched,) = (line for line in finding["evidence"] if line.startswith("searched"))
    assert searched.index("first") < searched.index("second")


def test_preloaded_library_needs_no_run_path(venv):
    extension(venv / SITE / "jax_cuda12_plugin/_solver.so", stubs={"cusolver": "11"})
    script = venv / SITE / "jax_plugins/xla_cuda12/__init__.py"
    write(script, '_load("cusolver", ["libcusolver.so.11"])\n_load("gone", ["libgone.so.1"])')
    lint(venv).assert_clean(RULE)


def uninstall(venv, pattern):
    for folder in (venv / SITE).glob(f"nvidia_{pattern}_cu12-*"):
        shutil.rmtree(folder)
    for folder in (venv / SITE / "nvidia").glob(pattern):
        shutil.rmtree(folder)


def test_one_wheel_uninstalled(venv):
    uninstall(venv, "cufft")
    assert lint(venv).finding(RULE)["fix"] == "run `pip install nvidia-cufft-cu12`"


def test_local_cuda_is_left_to_doctor(venv):
    uninstall(venv, "*")
    result = lint(venv)
    result.assert_clean()
    assert "doctor" in result.unchecked(RULE)
    assert "doctor" in result.unchecked("cuda-tool-missing")


def test_wheels_without_nvidias_are_unchecked(tmp_path):
    result = lint(*(wheel.pack(tmp_path / "dist") for wheel in small_jax.jax_wheels(tmp_path)))
    result.assert_clean("pjrt-plugin-missing")
    assert "libcufft.so.11" in result.unchecked(RULE)


def test_the_checking_machine_provides_nothing(prefix, tmp_path):
    outside = small_jax.cuda_library(tmp_path / "toolkit", "cufft")
    link(outside.with_name("libcufft.so"), outside.name)
    link(prefix / "lib/libcufft.so", outside)
    result = lint(prefix, env={"LD_LIBRARY_PATH": outside.parent})
    assert "outside the target" in str(result.finding(RULE)["evidence"])


def test_tools_dropped_from_the_dependencies(jaxlib):
    finding = lint(jaxlib.drop("cuda-nvcc-tools").conda()).finding("cuda-tool-missing")
    assert "ptxas and libdevice" in finding["message"]
    assert finding["fix"] == "add cuda-nvcc-tools to requirements.run"
    lint(jaxlib.add("cuda-nvcc").conda(), "--select", finding["rule"]).assert_clean(finding["rule"])


@pytest.mark.parametrize(
    ("path", "damage"),
    [
        ("bin/ptxas", lambda path: path.unlink()),
        ("bin/ptxas", lambda path: path.chmod(0o644)),
        ("nvvm/libdevice/libdevice.10.bc", lambda path: write(path, "")),
    ],
)
def test_tool_unusable_in_a_prefix(prefix, path, damage):
    damage(prefix / path)
    assert path.split("/")[1] in lint(prefix).finding("cuda-tool-missing")["message"]


def test_tool_where_xla_does_not_look(venv):
    (venv / SITE / "nvidia/cuda_nvcc").rename(venv / SITE / "nvidia/elsewhere")
    assert lint(venv).errors == ["cuda-tool-missing"]


def test_sibling_provides_what_the_table_does_not_know(package, tmp_path):
    package.add("engine")
    library(package / "lib/libdemo.so", links=["libcublas.so.12"], rpath="$ORIGIN")
    CondaPackage(tmp_path / "engine", "engine", depends=["libcublas"]).conda(tmp_path / "out")
    assert lint(package.conda(tmp_path / "out")).errors == [RULE]
    lint(tmp_path / "out").assert_clean()


@pytest.mark.parametrize(("is_there", "severity"), [(True, "warning"), (False, "error")])
def test_a_backend_that_opens_nvjitlink_may_do_without_ptxas(venv, is_there, severity):
    folder = venv / SITE / "nvidia/cuda_runtime/lib"
    small_jax.pjrt(venv / SITE, str(folder), False, stubs={"cudart": "12", "nvjitlink": "12"})
    if is_there:
        library(folder / "libnvJitLink.so.12")
    (venv / SITE / "nvidia/cuda_nvcc/bin/ptxas").unlink()
    assert lint(venv).finding("cuda-tool-missing")["severity"] == severity
