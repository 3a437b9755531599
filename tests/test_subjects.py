"""Every command takes the same subjects from a target, and a demand only ever adds to a check."""

import json
import random
import shutil

import pytest

from fixtures import small_jax
from fixtures.cli import lint, run
from fixtures.compiler import extension, library
from fixtures.faulty import with_error
from fixtures.marks import seeds
from fixtures.packages import CondaPackage, Wheel, empty_venv, site_of, write


def names(result):
    return [each["packages"][0]["name"] for each in result.reports if each["packages"]]


def kernels(folder, name="kernels", gpu=("sm_90",), links=()):
    wheel = Wheel(folder / name, name)
    library(wheel / f"{name}/lib{name}.so", gpu=gpu, links=links)
    return wheel


@pytest.fixture
def with_broken_kernels(venv, tmp_path):
    return kernels(tmp_path, links=["libabsent.so.1"]).install(venv)


@pytest.mark.parametrize("demand", ["--gpu-arch=sm_90", "--expect=cuda", "--expect=cuda12"])
def test_a_demand_keeps_the_packages_that_are_no_framework(with_broken_kernels, demand):
    result = lint(with_broken_kernels, demand)
    assert (result.code, names(result)) == (1, ["jaxlib", "kernels"])
    assert result.errors == ["library-missing"]


def test_a_demand_holds_for_each_package_that_it_is_about(venv, tmp_path):
    kernels(tmp_path, "caller", gpu=(), links=["libcuda.so.1"]).install(venv)
    assert lint(venv, "--gpu-arch=sm_90", "--expect=cuda12").code == 0
    assert lint(venv, "--gpu-arch=sm_90", "--package=caller").code == 2
    result = lint(kernels(tmp_path, gpu=["sm_80"]).install(venv), "--gpu-arch=sm_90a,sm_90")
    failed = [each["target"] for each in result.reports if each["findings"]]
    assert result.errors == ["gpu-arch-missing"] * len(failed) and "kernels" in failed[-1]


def test_an_expectation_that_names_a_package_holds_it_whatever_else_is_there(venv, tmp_path):
    kernels(tmp_path, "caller", gpu=(), links=["libcuda.so.1"]).install(venv)
    expectation = "format: 1\nexpectations: [{package: caller, gpu-arch: sm_90}]"
    assert lint(venv, "--config", write(tmp_path / "config.yaml", expectation)).code == 2


def test_a_demand_that_is_about_no_package_is_not_dropped(tmp_path):
    env = empty_venv(tmp_path / "env")
    for name in ("first", "second"):
        kernels(tmp_path, name, gpu=(), links=["libcuda.so.1"]).install(env)
    assert (lint(env).code, lint(env, "--gpu-arch=sm_90").code) == (0, 2)


def test_graph_draws_every_subject(with_broken_kernels):
    drawn = json.loads(run("graph", with_broken_kernels, "--format=json").out)
    states = {node["name"]: node["state"] for node in drawn["nodes"]}
    assert states["libabsent.so.1"] == "missing" and "xla_cuda_plugin.so" in states
    assert "libkernels.so" in run("graph", with_broken_kernels, "--why", "libabsent").out


def test_diff_compares_every_subject(venv, tmp_path):
    new = shutil.copytree(venv, tmp_path / "new", symlinks=True)
    kernels(tmp_path / "a", gpu=["sm_80", "sm_90"]).install(venv)
    gone = run("diff", venv, new, "--fail-on-loss")
    assert gone.code == 1 and "kernels/libkernels.so" in gone.out
    kernels(tmp_path / "b", links=["libabsent.so.1"]).install(new)
    result = run("diff", venv, new, "--format=json")
    found = json.loads(result.out)
    assert result.code == 1 and [f["rule"] for f in found["new_findings"]] == ["library-missing"]
    # jaxlib still serves this GPU, which must not hide the loss.
    assert any(x["name"] == "sm_80" and "in kernels" in x["detail"] for x in found["lost"])
    assert (found["old"]["stages"]["static"], found["new"]["stages"]["static"]) == (
        "passed",
        "failed",
    )
    assert run("diff", new, new).code == 0


@pytest.mark.parametrize(
    ("requirement", "module", "is_followed"),
    [
        ("demo-core==1.0", True, True),
        ("demo-core>=1.0,<1.1", True, True),
        ("demo-core>=0.5,<2", True, False),
        ("demo-core>=1", False, True),
        ("demo-core>=1", True, False),
    ],
)
def test_a_metapackage_stands_for_its_binaries(tmp_path, requirement, module, is_followed):
    core, front = (
        Wheel(tmp_path / "core", "demo-core"),
        Wheel(tmp_path / "front", "demo", "1.0", [requirement]),
    )
    extension(core / "core/_ext.so", links=["libabsent.so.1"])
    write(front / ("demo/__init__.py" if module else "demo/README"))
    result = lint(front.install(core.install(empty_venv(tmp_path / "env"))), "--package", "demo")
    assert names(result) == ["demo", "demo-core"][: 1 + is_followed]
    assert result.code == is_followed


def test_a_metapackage_among_archives(package, tmp_path):
    folder = tmp_path / "outputs"
    alone = lint(package.add("core 1.0 h_0").conda(folder))
    assert alone.code == 0 and "core" in [each["name"] for each in alone.report["left_out"]]
    with_error(CondaPackage(tmp_path / "core", "core", build="h_0")).conda(folder)
    with_error(CondaPackage(tmp_path / "other", "other")).conda(folder)
    result = lint(folder, "--package", "demo")
    assert (result.code, sorted(names(result))) == (1, ["core", "demo"])
    assert "libgomp.so.1" in run("graph", folder, "--package", "demo").out
    assert lint(folder, "--package", "misspelt").code == 2


def test_asking_for_gpus_does_not_excuse_a_build_from_its_recipe(package):
    library(package / "lib/libdemo.so", gpu=["sm_90"])
    package.index["build"] = "cuda129_0"
    write(package / "info/recipe/meta.yaml", "package: {name: demo, version: '1.0'}\n")
    write(package / "info/recipe/build.sh", 'export TORCH_CUDA_ARCH_LIST="7.5;9.0"\n')
    assert lint(package.conda()).errors == ["gpu-arch-missing"]
    assert (
        "sm_75" in lint(package.conda(), "--gpu-arch=sm_90").finding("gpu-arch-missing")["message"]
    )


def test_a_demand_on_a_metapackage_among_archives_is_of_its_gpu_build(package, tmp_path):
    folder, core = tmp_path / "outputs", CondaPackage(tmp_path / "core", "core", build="cuda129_0")
    library(core / "lib/libcore.so", gpu=["sm_90"])
    library((helper := CondaPackage(tmp_path / "helper", "helper")) / "lib/libhelper.so")
    for each in (core, helper, package.add("core ==1.0", "helper ==1.0")):
        each.conda(folder)
    assert lint(folder, "--package=demo", "--gpu-arch=sm_90", "--expect=cuda12").code == 0
    assert lint(folder, "--package=demo", "--gpu-arch=sm_75").errors == ["gpu-arch-missing"]
    assert lint(folder, "--package=demo,helper", "--gpu-arch=sm_90").errors == ["gpu-arch-missing"]
    assert "'demo'" not in lint(folder, "--package=demo,misspelt").err


@pytest.mark.parametrize(
    ("configuration", "demand"),
    [
        ("expectations: [gpu-arch: sm_75]", "--gpu-arch=sm_80"),
        ("expectations: [expect: cuda13]", "--expect=cuda"),
        ("severities: {gpu-arch-missing: error}", "--gpu-arch=sm_80"),
    ],
)
def test_a_demand_takes_nothing_from_the_configuration(configuration, demand, package, tmp_path):
    library(package / "lib/libdemo.so", gpu=["sm_80"])
    package.index["build"] = "cuda129_0"
    write(package / "info/recipe/meta.yaml", "package: {name: demo, version: '1.0'}\n")
    write(package / "info/recipe/build.sh", 'export TORCH_CUDA_ARCH_LIST="8.0+PTX"\n')
    options = "--config", write(tmp_path / "config.yaml", f"format: 1\n{configuration}")
    assert lint(package.conda()).code == 0
    assert lint(package.conda(), *options).code == lint(package.conda(), *options, demand).code == 1


DEMANDS = {
    "expect": ["cuda", "cuda11", "cuda12", "cuda13", "rocm", "rocm7"],
    "gpu-arch": ["sm_61", "sm_80", "sm_90", "sm_75,sm_120", "gfx90a"],
}


def random_target(chance, originals, folder):
    """An environment or a folder of archives, with jaxlib and others, and some of it broken."""
    kind = chance.choice(["prefix", "venv", "archives", "cpu"])
    target = folder / "target"
    if kind in ("prefix", "venv"):
        shutil.copytree(originals / kind, target, symlinks=True)
        for path in chance.sample(sorted(target.rglob("*.so*")), chance.randint(0, 3)):
            path.unlink()
    elif kind == "cpu":
        with_error(small_jax.cpu_jaxlib(folder / "cpu")).install(target)
    else:
        CondaPackage.open(originals / "jaxlib").conda(target, refresh=False)
    for name in ("first", "second", "third")[: chance.randint(1, 3)]:
        gpu = chance.choice([(), ["sm_80"], ["sm_90"], ["gfx90a"]])
        links = chance.sample(
            ["libgomp.so.1", "libcublas.so.11", "libcufft.so.12"], chance.randint(0, 2)
        )
        if kind == "venv":
            kernels(folder, name, gpu, links).install(target)
            assert (site_of(target) / name).is_dir()
        else:
            build = chance.choice(["h_0", "cuda118_0", "cuda129_0"])
            other = CondaPackage(folder / name, name, build=build)
            library(other / f"lib/lib{name}.so", gpu=gpu, links=links)
            other.conda(target) if kind == "archives" else other.install(target)
    return target


def errors_of(result):
    return {
        (report["packages"][0]["name"], each["rule"], *each["about"])
        for report in result.reports
        for each in report["findings"]
        if each["severity"] == "error"
    }


@pytest.mark.parametrize("seed", seeds(8))
def test_adding_a_demand_never_removes_a_subject_or_an_error(seed, originals, tmp_path):
    chance = random.Random(seed)
    target = random_target(chance, originals, tmp_path)
    plain = lint(target)
    for _ in range(3):
        before, flags = plain, []
        for name in chance.sample(sorted(DEMANDS), 2):
            flags.append(f"--{name}={chance.choice(DEMANDS[name])}")
            after = lint(target, *flags)
            assert names(after) == names(before), flags
            assert errors_of(after) >= errors_of(before), flags
            assert after.code or not before.code, flags
            before = after


@pytest.mark.parametrize("seed", seeds(1))
def test_nor_does_requiring_a_gpu(seed, tmp_path):
    chance, env = random.Random(seed), empty_venv(tmp_path / "env")
    for name in ("first", "second"):
        wheel = kernels(tmp_path, name, links=chance.choice([["libabsent.so.1"], ["libx.so.9"]]))
        opens = f"import ctypes\nctypes.CDLL(__path__[0] + '/lib{name}.so')\n"
        write(wheel / f"{name}/__init__.py", opens)
        wheel.install(env)
    before, after = lint(env), lint(env, "--require-gpu")
    assert names(after) == names(before) == ["first", "second"]
    assert errors_of(after) > errors_of(before) != set()
