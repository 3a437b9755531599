"""What a run does not read is named, and never counts as passed."""

import json
import os
import shutil
import sys

import pytest

from fixtures import small_jax
from fixtures.cli import lint, run
from fixtures.compiler import library
from fixtures.faulty import ERROR, with_error
from fixtures.packages import SITE, CondaPackage, Wheel, dist_info, empty_venv, write
from fixtures.surroundings import unprivileged


@pytest.fixture
def outputs(package, tmp_path):
    """A folder with one healthy package."""
    library(package / "lib/libdemo.so")
    return package.conda(tmp_path / "outputs/linux-64").parent.parent


@pytest.fixture
def faulty(tmp_path):
    return with_error(CondaPackage(tmp_path / "faulty", "faulty"))


@pytest.mark.parametrize(
    ("place", "beside", "named"),
    [
        ("job/linux-64", "job/work/log", "job"),
        ("job/home/build_artifacts/linux-64", "log", "job/home/build_artifacts/linux-64"),
        (".hidden", "log", ".hidden"),
        ("broken", "log", "broken"),
    ],
)
def test_a_folder_with_packages_that_is_passed_over(outputs, faulty, place, beside, named):
    write(outputs / beside)
    write(outputs / ".git/config")
    assert json.loads(lint(outputs).out)["left_out"] == []
    faulty.conda(outputs / place)
    (left_out,) = json.loads(lint(outputs).out)["left_out"]
    assert left_out["name"] == f"{outputs}/{named}"
    assert lint(left_out["name"]).errors == [ERROR]


@pytest.mark.parametrize("format_name", ["text", "markdown", "github", "junit", "sarif"])
def test_every_format_names_it(outputs, faulty, format_name):
    faulty.conda(outputs / ".passed-over")
    assert ".passed-over" in run(outputs, "--format", format_name).out


def test_a_folder_that_cannot_be_read(outputs, faulty):
    closed = faulty.conda(outputs / "linux-aarch64").parent
    closed.chmod(0)
    result = run(outputs, preexec_fn=unprivileged)
    closed.chmod(0o755)
    assert result.code == 2 and "linux-aarch64" in result.err


def test_the_site_packages_of_another_python(venv):
    older = venv / "lib/python3.7/site-packages"
    dist_info(older, "jaxlib", "0.3.0", files=["jaxlib/gone.so"])
    result = lint(venv)
    result.assert_clean("jaxlib-core-missing")
    assert "lib/python3.7/site-packages" in [each["name"] for each in result.report["left_out"]]
    shutil.rmtree(older)
    (venv / SITE).rename(older)
    result = run(venv)
    assert result.code == 2 and f"Python 3.{sys.version_info.minor} does not import" in result.err


def test_an_editable_install(tmp_path):
    site = empty_venv(tmp_path / "env") / SITE
    origin = {"url": f"file://{tmp_path}/source", "dir_info": {"editable": True}}
    write(dist_info(site, "demo", "1") / "direct_url.json", json.dumps(origin))
    result = lint(tmp_path / "env", "--package", "demo", "--expect", "cuda12")
    assert result.code == 2 and "editable install" in result.err
    assert result.report["left_out"][0]["name"] == f"{tmp_path}/source"


def test_other_packages_of_an_environment(prefix, faulty):
    optional = {"name": "libnvshmem_host.so.3", "reason": "absent, and optional"}
    assert lint(prefix).report["left_out"] == [optional]
    assert [each["name"] for each in lint(faulty.install(prefix)).report["left_out"]][1:] == [
        "faulty"
    ]


def test_only_a_gpu_library_in_a_stubs_folder_goes_unread(package):
    library(package / "lib/stubs/libcublas.so", links=["libgomp.so.1"])
    result = lint(package.conda())
    assert (result.code, result.report["left_out"][0]["name"]) == (0, "lib/stubs/libcublas.so")
    assert lint(with_error(package, "stubs/libservice.so").conda()).errors == [ERROR]


@pytest.mark.parametrize(
    ("subdir", "file"),
    [
        ("win-64", "Lib/site-packages/torch/lib/torch_cuda.dll"),
        ("osx-arm64", f"{SITE}/torch/lib/libtorch_cpu.dylib"),
    ],
)
def test_a_package_for_another_system_is_skipped(tmp_path, subdir, file):
    package = CondaPackage(tmp_path / "p", "pytorch", "2.9.0", build="cuda128_0", subdir=subdir)
    write(package / file, bytes(200))
    result = lint(package.conda())
    assert (result.code, result.findings, result.stages[0]) == (0, [], "skipped"), result
    assert "only Linux binaries" in result.report["details"]["static"]
    for demand in ("--expect=cuda", "--gpu-arch=sm_90", f"--select={ERROR}"):
        assert lint(package.conda(), demand).code == 2


def test_wheels_of_two_cuda_majors_are_two_sets(tmp_path):
    for wheel in [
        *small_jax.jax_wheels(tmp_path / "12"),
        *small_jax.jax_wheels(tmp_path / "13", 13),
    ]:
        wheel.pack(tmp_path / "dist")
    result = lint(tmp_path / "dist")
    assert "plugin-conflict" not in result.errors
    assert [{each["name"] for each in report["packages"]} for report in result.reports] == [
        {"jaxlib", f"jax-cuda{major}-plugin", f"jax-cuda{major}-pjrt"} for major in (12, 13)
    ]


def test_a_wheel_for_another_platform_provides_nothing(tmp_path):
    user = Wheel(tmp_path / "user", "user", requires=["helper"])
    helper = Wheel(tmp_path / "helper", "helper", tag="cp311-cp311-manylinux_2_34_aarch64")
    write(helper / "helper/__init__.py")
    library(user / "user/libuser.so")
    result = lint(user.pack(tmp_path / "dist"), helper.pack(tmp_path / "dist"))
    assert [report["target"].count(".whl") for report in result.reports] == [1, 1]


def test_hints_for_what_is_nearly_a_target(venv, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    write(tmp_path / "new/pixi.toml", '[workspace]\nchannels = ["conda-forge"]\n')
    write(tmp_path / "installed/.pixi/envs/gpu/conda-meta/history")
    hints = {
        tmp_path / "pipe": "save the package to a file",
        "-": "save the package to a file",
        venv / SITE: f"check its environment, {venv}",
        tmp_path / "new": "pixi install",
        tmp_path / "new/pixi.toml": "pixi install",
        tmp_path / "installed": f"{tmp_path}/installed/.pixi/envs/gpu",
    }
    for target, hint in hints.items():
        result = run(target)
        assert result.code == 2 and hint in result.err, result
