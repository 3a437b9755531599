"""The load and compile steps, on published packages and broken copies of real environments."""

import os
import platform
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from fixtures.cli import COMMAND, Run, lint
from fixtures.compiler import library
from fixtures.packages import link, write
from fixtures.programs import need
from fixtures.published import (
    CORPUS,
    archive,
    corpus_archive,
    editable,
    environment,
    linked_copy,
    site_of,
    wheel,
)
from fixtures.stand_in_gpu import at_start_up, stand_in_driver

pytestmark = pytest.mark.real

ONLY_RUNTIME = ("--select", "runtime-load-failed", "--select", "runtime-compile-failed")
TOOLKIT = Path("/usr/local/cuda")


@pytest.fixture(autouse=True)
def no_gpu(monkeypatch):
    """So that the verdicts are the same on a machine that has one."""
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")


@pytest.fixture
def copy(tmp_path):
    return linked_copy(environment("conda-0.9.2"), tmp_path / "env")


@pytest.fixture(scope="module")
def toolkit_variables():
    """A full toolkit on every variable that leads to one, and the machine's own if it has one."""
    full = environment("conda-0.9.2")
    return {
        "PATH": f"{full}/bin:{TOOLKIT}/bin:{os.environ['PATH']}",
        "LD_LIBRARY_PATH": f"{full}/targets/x86_64-linux/lib",
        "XLA_FLAGS": f"--xla_gpu_cuda_data_dir={full}",
        **dict.fromkeys(["CUDA_HOME", "CUDA_ROOT", "CUDA_PATH"], full),
    }


def remove(prefix, pattern):
    paths = list(prefix.glob(pattern))
    assert paths
    for path in paths:
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def snapshot(prefix):
    command = [need("find"), prefix, "-printf", r"%p %s %T@\n"]
    return sorted(subprocess.check_output(command).splitlines())


def lint_beside(toolkit, *arguments):
    """With this folder as /usr/local/cuda. The test needs a namespace; the checker does not."""
    need("unshare")
    mounts = f"mount -t tmpfs none /mnt && mkdir /mnt/up /mnt/work && ln -s {toolkit} /mnt/up/cuda"
    layers = "lowerdir=/usr/local,upperdir=/mnt/up,workdir=/mnt/work"
    mounts += f" && mount -t overlay -o {layers} none /usr/local"
    if subprocess.run(["sh", "-c", f"unshare -rm sh -c {shlex.quote(mounts)}"]).returncode:
        pytest.skip("this machine allows no mount namespace to put a toolkit in")
    command = ["unshare", "-rm", "sh", "-c", f'{mounts} && exec "$@"', "-", *COMMAND, *arguments]
    variables = os.environ | {"PATH": f"{TOOLKIT}/bin:{os.environ['PATH']}"}
    options = {"env": variables, "capture_output": True, "text": True}
    return Run(subprocess.run([*command, "--format", "json"], **options))


@pytest.mark.parametrize("name", [name for name in CORPUS if "runtime" in CORPUS[name]])
@pytest.mark.extended
def test_the_corpus_gets_its_runtime_verdict(name):
    expected = CORPUS[name]
    glibc = tuple(map(int, platform.libc_ver()[1].split(".")))
    refused = "executable-stack" in expected.get("errors", []) and glibc >= (2, 41)
    load, compiled = ("failed", "skipped") if refused else expected["runtime"]
    run = lint(archive(name), "--runtime")
    assert run.stages[1:] == (load, compiled, "skipped"), run
    crashes = expected["runtime"][0] == "failed"
    assert run.errors == (["runtime-load-failed"] if crashes else expected.get("errors", [])), run
    assert run.code == bool(run.errors)
    if crashes:
        assert "SIGSEGV" in run.findings[0]["message"]
        assert run.findings[0]["file"].startswith("lib/python3")


@pytest.mark.extended
def test_a_renamed_archive_in_the_older_format(tmp_path):
    path = shutil.copy(corpus_archive("jaxlib-0.3.15"), tmp_path / "pkg [é] (1).CONDA")
    run = lint(path, "--runtime")
    assert (run.code, run.stages) == (0, ("passed", "passed", "skipped", "skipped")), run


@pytest.mark.extended
def test_an_extracted_cpu_package(tmp_path):
    package = editable(corpus_archive("jaxlib-0.4.25-cpu"), tmp_path / "extracted")
    before = snapshot(package.root)
    run = lint(package.root, "--runtime")
    assert (run.code, run.stages) == (0, ("passed", "passed", "skipped", "skipped")), run
    assert snapshot(package.root) == before


@pytest.mark.extended
def test_a_cpu_wheel():
    run = lint(wheel("jaxlib==0.10.2"), "--runtime")
    assert (run.code, run.stages) == (0, ("passed", "passed", "skipped", "skipped")), run


@pytest.mark.parametrize(
    ("name", "has_jax"), [("pip-cuda12", True), ("pip-cuda12", False), ("conda-0.9.2", False)]
)
def test_a_healthy_environment_passes_and_is_left_alone(name, has_jax, toolkit_variables, tmp_path):
    prefix = linked_copy(environment(name), tmp_path / "env")
    if not has_jax:
        for pattern in ("lib/python3.??/site-packages/jax", "**/jax-0*"):
            remove(prefix, pattern)
    before = snapshot(prefix)
    run = lint(prefix, "--runtime", env=toolkit_variables)
    assert (run.code, run.stages) == (0, ("passed", "passed", "passed", "skipped")), run
    assert run.init[0] == ("passed" if has_jax else "skipped"), run
    origins = run.report["origins"]
    assert {"ptxas", "libdevice"} <= set(origins["compile"])
    assert not [path for step in origins.values() for path in step.values() if path[0] == "/"]
    assert snapshot(prefix) == before


@pytest.mark.parametrize(
    ("pattern", "steps", "rule", "named"),
    [
        ("lib/python3.11/*/jax_plugins", ("failed", "failed"), "pjrt-plugin-missing", "plugin"),
        ("lib/libcufft.so*", ("failed", "passed"), "cuda-library-missing", "cuFFT"),
        ("lib/libcusolver.so", ("failed", "passed"), "cuda-library-missing", "cuSOLVER"),
        ("lib/libcupti.so", ("failed", "passed"), "cuda-library-missing", "libcupti"),
        ("lib/libcudnn_ops*", ("failed", "passed"), "cuda-library-missing", "libcudnn_ops"),
        ("**/lib/libnvJitLink.so*", ("failed", "passed"), "cuda-library-missing", "libnvJitLink"),
        ("bin/ptxas", ("passed", "failed"), "cuda-tool-missing", "ptxas"),
        ("nvvm/libdevice", ("passed", "failed"), "cuda-tool-missing", "libdevice"),
    ],
)
def test_a_fault_fails_its_step_and_is_one_finding(
    pattern, steps, rule, named, copy, toolkit_variables
):
    remove(copy, pattern)
    run = lint(copy, "--runtime", env=toolkit_variables)
    assert (run.code, run.stages[1:3], run.errors) == (1, steps, [rule]), run
    evidence = run.finding(rule)["evidence"]
    assert not evidence[0].startswith("at run time")
    assert any(line.startswith("at run time") and named in line for line in evidence), run


def test_libraries_that_the_loader_finds_on_the_host(copy, tmp_path):
    """As if they were in ld.so.cache: they load and work, and still it is no pass."""
    host = linked_copy(copy / "targets/x86_64-linux/lib", tmp_path / "host")
    remove(copy, "lib/libcufft.so*")
    remove(copy, "lib/libcusolver.so")
    python = (copy / "bin/python").resolve()
    write(python, python.read_bytes(), executable=True)
    patch = [need("patchelf"), "--force-rpath", "--set-rpath", f"$ORIGIN/../lib:{host}", python]
    subprocess.run(patch, check=True)
    assert lint(copy, "--runtime", *ONLY_RUNTIME).stages[1] == "failed"
    # The sandbox hides this folder, though none of the cache's.
    run = lint(copy, "--runtime", "--no-sandbox", *ONLY_RUNTIME)
    assert run.stages[1] == "failed"
    messages = sorted(finding["message"] for finding in run.findings)
    assert [message.partition(".")[0] for message in messages] == ["libcufft", "libcusolver"]
    assert all("came from this machine" in message for message in messages)


def test_tools_that_xla_finds_in_the_hosts_toolkit(copy):
    remove(copy, "bin/ptxas")
    remove(copy, "nvvm/libdevice")
    run = lint_beside(environment("conda-0.9.2"), copy, "--runtime", *ONLY_RUNTIME)
    assert run.stages[2] == "failed"
    assert sorted(finding["message"] for finding in run.findings) == [
        f"{tool} came from this machine, not from the target" for tool in ("libdevice", "ptxas")
    ]


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [("bin/ptxas", "no working ptxas"), ("nvvm/libdevice", "no libdevice")],
)
def test_xlas_error_becomes_its_cause_where_the_host_has_no_toolkit(pattern, cause, copy, tmp_path):
    remove(copy, pattern)
    run = lint_beside(tmp_path / "nothing", copy, "--runtime", *ONLY_RUNTIME)
    assert cause in run.finding("runtime-compile-failed")["message"]


def test_the_hosts_nvlink_does_no_work_for_wheels_which_have_none(tmp_path):
    calls = tmp_path / "calls"
    script = f'#!/bin/sh\necho "$@" >> {calls}\nexec {environment("conda-0.9.2")}/bin/nvlink "$@"\n'
    write(tmp_path / "toolkit/bin/nvlink", script, executable=True)
    link(tmp_path / "toolkit/nvvm", environment("conda-0.9.2") / "nvvm")
    run = lint_beside(tmp_path / "toolkit", environment("pip-cuda12"), "--runtime", "--no-sandbox")
    assert (run.code, run.stages[2]) == (0, "passed"), run
    assert set(calls.read_text().splitlines()) == {"--version"}


@pytest.mark.extended
def test_a_gpu_that_ptxas_does_not_know():
    run = lint(environment("conda-0.5.0"), "--runtime", "--gpu-arch", "sm_80,sm_35", *ONLY_RUNTIME)
    assert run.stages[1:3] == ("passed", "failed"), run
    assert "sm_35" in run.finding("runtime-compile-failed")["message"]


def test_a_changed_compiler_api_is_inconclusive(copy):
    changed = "xla_client.make_c_api_device_topology = lambda: None"
    at_start_up(copy, f"from jaxlib import xla_client\n{changed}")
    run = lint(copy, "--runtime")
    assert (run.code, run.errors, run.stages[1:3]) == (2, [], ("passed", "inconclusive")), run


def test_a_plugin_that_compiles_only_for_a_real_gpu_is_skipped(copy):
    refusal = "def refuse(*a, **k): raise RuntimeError('No visible GPU devices.')"
    replacing = "xla_client.make_c_api_device_topology = refuse"
    at_start_up(copy, f"from jaxlib import xla_client\n{refusal}\n{replacing}")
    run = lint(copy, "--runtime")
    assert (run.code, run.stages[1:3]) == (0, ("passed", "skipped")), run


def test_a_driver_with_no_gpu_changes_nothing(tmp_path):
    variables = {"LD_LIBRARY_PATH": stand_in_driver(tmp_path / "driver", gpus=0)}
    run = lint(environment("conda-0.9.2"), "--require-gpu", env=variables)
    assert run.stages == ("passed", "passed", "passed", "skipped"), run
    assert (run.code, run.errors) == (1, ["gpu-required"])


def test_an_install_that_leaves_cuda_to_the_machine_is_inconclusive(tmp_path):
    prefix = linked_copy(environment("pip-cuda12"), tmp_path / "env")
    remove(site_of(prefix), "nvidia*")
    run = lint(prefix, "--runtime")
    assert (run.code, run.errors, run.stages[1:3]) == (2, [], ("inconclusive",) * 2), run
    assert "doctor" in run.report["details"]["load"] and run.init[0] == "skipped"


@pytest.mark.parametrize(
    ("file", "function", "errors"),
    [
        ("cuda_cupti/lib/libcupti.so.12", "cuptiGetVersion", []),
        ("cufft/lib/libcufft.so.11", "cufftGetVersion", ["runtime-load-failed"]),
    ],
)
def test_only_cupti_may_crash_for_want_of_a_driver(file, function, errors, tmp_path):
    prefix = linked_copy(environment("pip-cuda12"), tmp_path / "env")
    (path := site_of(prefix) / "nvidia" / file).unlink()
    library(path, f"void abort(void); int {function}(void) {{ abort(); }}")
    assert lint(prefix, "--runtime", "--select", "runtime-load-failed").errors == errors
