"""A pass is earned, and what the user demands is decided or refused."""

import json
import random

import pytest

import recipe_lint
from fixtures import small_jax
from fixtures.cli import lint, run
from fixtures.compiler import library
from fixtures.faulty import ERROR, with_error
from fixtures.marks import seeds
from fixtures.packages import CondaPackage, Wheel, write
from recipe_lint.checks import base
from recipe_lint.checks.engine import selection


@pytest.fixture
def plain(package):
    library(package / "lib/libdemo.so")
    return package


def undecided(result):
    assert result.code == 2 and "cannot be decided" in result.err, result
    return [each["demand"] for each in result.report["undecided"]]


def test_each_pass_says_what_was_examined(prefix):
    report = lint(prefix).report
    passed = {rule for rule, outcome in report["outcomes"].items() if outcome == "passed"}
    assert len(passed) > 10 and passed <= report["examined"].keys()
    assert report["examined"]["cuda-tool-missing"] == "2 tools"


@pytest.mark.parametrize(
    ("answers", "outcome"),
    [
        ([], "unchecked"),
        ([base.Examined(0, "file")], "not-applicable"),
        ([base.Examined(1, "file")], "passed"),
    ],
)
def test_a_check_cannot_pass_by_saying_nothing(plain, monkeypatch, answers, outcome):
    checks, name = base.all_checks(), "stack-not-executable"
    monkeypatch.setitem(checks, name, checks[name]._replace(function=lambda *given: iter(answers)))
    monkeypatch.setattr(selection, "bind_rules", selection.bind_rules.__wrapped__)
    (report,) = recipe_lint.check(plain.conda(), no_config=True).reports
    assert report.outcomes["executable-stack"] == outcome


@pytest.mark.parametrize(
    "options",
    [
        "--select pytorch-backend-missing",
        "--select host-no-driver",
        "--select symbol-missing",
        f"--quick --select {ERROR}",
        "--quick",
    ],
)
def test_a_run_that_decides_no_rule(package, options):
    result = lint(with_error(package).conda(), *options.split())
    assert result.code == 2 and "nothing to check" in result.err
    assert result.stages[0] == "skipped"


def test_a_selected_rule_is_decided_although_another_passes(plain, tmp_path):
    options = "--select", "executable-stack,symbol-missing"
    assert undecided(lint(plain.conda(), *options)) == ["--select symbol-missing"]
    installed = lint(plain.install(tmp_path / "env"), "--package", "demo", *options)
    installed.assert_clean("executable-stack", "symbol-missing")


@pytest.mark.parametrize(
    ("configuration", "code"),
    [
        (f"select: [{ERROR}]", 1),
        ("severities: {gpu-required: note}", 1),
        ("ignore: [gpu-required]", 2),
        ("waivers: [{rule: gpu-required, reason: no GPU here}]", 2),
    ],
)
def test_require_gpu_never_passes_without_one(plain, tmp_path, configuration, code):
    write(tmp_path / "recipe-lint.yaml", f"format: 1\n{configuration}\n")
    assert lint(plain.conda(), "--require-gpu", cwd=tmp_path).code == code


def test_a_cpu_build_covers_no_gpu(tmp_path):
    cpu = small_jax.cpu_jaxlib(tmp_path / "cpu").conda()
    assert lint(cpu).code == 0
    assert "CPU build" in lint(cpu, "--gpu-arch", "sm_90").finding("gpu-arch-missing")["message"]


def test_a_build_with_no_code_of_its_own_cannot_be_held_to_a_gpu(package):
    library(package / "lib/libdemo.so", links=["libcuda.so.1"])
    assert undecided(lint(package.conda(), "--gpu-arch", "sm_90")) == ["--gpu-arch sm_90"]


def test_a_major_that_nothing_states(package):
    library(package / "lib/libdemo.so", gpu=["sm_90"])
    lint(package.conda(), "--expect", "cuda").assert_clean("cuda-backend-missing")
    assert undecided(lint(package.conda(), "--expect", "cuda12")) == ["--expect cuda12"]


def test_an_empty_package_is_no_cuda_build(package):
    package.index["build"] = "cuda129_0"
    assert lint(package.conda()).code == 0
    assert lint(package.conda(), "--expect", "cuda12").errors == ["cuda-backend-missing"]


def test_a_metapackage_is_answered_for_by_the_output_beside_it(package, tmp_path):
    core = CondaPackage(tmp_path / "core", "core", build="cuda129_0")
    library(core / "lib/libcore.so", gpu=["sm_90"])
    demands = "--expect", "cuda", "--gpu-arch", "sm_90"
    alone = package.add("core 1.0 cuda129_0").conda(tmp_path / "outputs")
    assert undecided(lint(alone, *demands)) == ["--expect cuda", "--gpu-arch sm_90"]
    core.conda(tmp_path / "outputs")
    assert lint(tmp_path / "outputs", *demands).code == 0


@pytest.mark.parametrize("format_name", ["text", "markdown", "github", "junit", "sarif"])
def test_every_format_tells_of_an_undecided_demand(jaxlib, format_name):
    archive = jaxlib.add(*small_jax.OTHER_LIBRARIES).conda()
    result = run(archive, "--quick", "--gpu-arch", "sm_90", "--format", format_name)
    assert result.code == 2 and "--gpu-arch sm_90 cannot be decided" in result.out


def test_diff_refuses_a_demand_that_it_cannot_decide(package):
    library(package / "lib/libdemo.so", links=["libcuda.so.1"])
    assert run("diff", package.conda(), package.conda()).code == 0
    assert run("diff", package.conda(), package.conda(), "--gpu-arch", "sm_90").code == 2


# Each of these is untrue of every target below, or cannot be known of it.
UNMET = [("expect", "cuda13"), ("gpu-arch", "sm_61"), ("require-gpu", None)]
DECIDERS = [
    "cuda-backend-missing",
    "pjrt-plugin-missing",
    "cuda-version-mismatch",
    "gpu-arch-missing",
    "gpu-required",
    "runtime-device-failed",
]
OTHERS = [ERROR, "executable-stack", "symbol-missing", "jaxlib-core-missing", "rpath-leak"]


def every_kind(originals, folder):
    windows = CondaPackage(folder / "windows", build="cuda129_0", subdir="win-64")
    write(windows / "Library/bin/demo.dll", "MZ")
    wheel, cpu = Wheel(folder / "wheel", "demo"), small_jax.cpu_jaxlib(folder / "cpu")
    library(wheel / "demo/libdemo.so")
    cuda = CondaPackage.open(originals / "jaxlib")
    archives = [
        cuda.conda(folder, refresh=False),
        cpu.tar_bz2(),
        windows.conda(),
        CondaPackage(folder / "empty").conda(),
        wheel.pack(folder),
    ]
    return [*archives, cpu.root, originals / "prefix", originals / "venv"]


def random_run(chance, demands):
    """Flags and a configuration that make the demands, among other choices."""
    flags, written = [], {"format": 1}
    for name, value in demands:
        if value and chance.random() < 0.4:
            written.setdefault("expectations", []).append({name: value})
        else:
            flags += [f"--{name}={value}" if value else f"--{name}"]
    for name in ("select", "ignore"):
        rules = chance.sample(DECIDERS + OTHERS, chance.randint(1, 5))
        place = chance.choice(["flag", "file", None])
        flags += [f"--{name}={','.join(rules)}"] * (place == "flag")
        written |= {name: rules} if place == "file" else {}
    written["severities"] = dict.fromkeys(chance.sample(OTHERS, 2), "note")
    written["waivers"] = [{"rule": rule, "reason": "known"} for rule in chance.sample(OTHERS, 2)]
    return flags + ["--quick"] * (chance.random() < 0.3), written


@pytest.mark.parametrize("seed", seeds(2))
def test_no_mix_of_choices_passes_with_a_demand_unmet(seed, originals, tmp_path):
    chance, targets, codes = random.Random(seed), every_kind(originals, tmp_path), set()
    for target in targets * 3:
        # Starting a probe is slow, and installing needs a channel.
        possible = UNMET if "demo" in target.name else UNMET[:2]
        flags, written = random_run(chance, chance.sample(possible, chance.randint(1, 2)))
        config = write(tmp_path / "recipe-lint.yaml", json.dumps(written))
        result = lint(target, *flags, "--config", config)
        assert result.code in (1, 2), (target, flags, written, result)
        codes.add(result.code)
    assert codes == {1, 2}


def test_demands_that_are_met_pass_whatever_else_is_selected(jaxlib):
    result = lint(jaxlib.conda(), "--expect=cuda12", "--gpu-arch=sm_90", "--select=rpath-leak")
    result.assert_clean("cuda-backend-missing", "cuda-version-mismatch", "gpu-arch-missing")
    assert "library-missing" not in result.report["outcomes"]
