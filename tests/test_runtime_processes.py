"""How the runtime stage treats its children, on a jaxlib whose Python code misbehaves."""

import json
import os
import platform
import signal
import subprocess
import sys
import time

import pytest

from fixtures import small_jax
from fixtures.cli import COMMAND, lint
from fixtures.compiler import library
from fixtures.packages import SITE, Wheel, empty_venv, write
from fixtures.stand_in_gpu import stand_in_driver
from fixtures.surroundings import is_running
from recipe_lint.support import processes

# For code that leaves a record for the test, or opens one of its files.
UNCONFINED = "--runtime", "--no-sandbox"
# One descendant stays in the group, one is orphaned outside it, one also drops its variables.
HANG = """
import os, subprocess, time
pids = [os.getpid(), subprocess.Popen(["/bin/sleep", "600"]).pid]
pids.append(subprocess.Popen(["/bin/sleep", "600"], start_new_session=True, env={{}}).pid)
orphan = ["/bin/sh", "-c", "/bin/sleep 600 > /dev/null & echo $!"]
pids.append(int(subprocess.check_output(orphan, start_new_session=True)))
with open("{record}.part", "w") as file:
    print(*pids, file=file)
os.rename("{record}.part", "{record}")
time.sleep(600)
"""


@pytest.fixture
def cpu_wheel(tmp_path):
    wheel = Wheel(tmp_path / "wheel", "jaxlib", "0.9.2")
    small_jax.core(wheel.root)
    return wheel


@pytest.fixture
def with_client(cpu_wheel, tmp_path):
    """An environment whose jaxlib.xla_client has this source."""

    def install(source):
        write(cpu_wheel / "jaxlib/xla_client.py", source)
        write(cpu_wheel / "numpy.py", "arange = lambda *arguments, **options: None")
        return cpu_wheel.install(empty_venv(tmp_path / "env"))

    return install


def survivors(record):
    pids = record.read_text().split()
    assert len(pids) == 4
    deadline = time.monotonic() + 30
    while (alive := list(filter(is_running, pids))) and time.monotonic() < deadline:
        time.sleep(0.02)
    return alive


def test_a_hang_is_a_finding_and_leaves_no_descendant(with_client, tmp_path):
    record = tmp_path / "pids"
    run = lint(with_client(HANG.format(record=record)), *UNCONFINED, "--timeout", "5")
    assert (run.code, run.errors) == (1, ["runtime-load-failed"]), run
    assert "importing jaxlib hung" in run.findings[0]["message"]
    assert survivors(record) == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_no_process_and_no_files(number, with_client, tmp_path):
    record, scratch = tmp_path / "pids", tmp_path / "scratch"
    scratch.mkdir()
    command = [*COMMAND, with_client(HANG.format(record=record)), *UNCONFINED]
    variables = os.environ | {"TMPDIR": str(scratch)}
    checker = subprocess.Popen(command, env=variables, stderr=subprocess.PIPE, text=True)
    while not record.exists() and checker.poll() is None:
        time.sleep(0.02)
    assert list(scratch.iterdir())
    checker.send_signal(number)
    assert "Traceback" not in checker.communicate(timeout=60)[1]
    assert checker.returncode == 128 + number
    assert survivors(record) == []
    assert list(scratch.iterdir()) == []


def test_the_probe_ends_when_the_checker_is_killed(with_client, tmp_path):
    record = tmp_path / "pids"
    command = [*COMMAND, with_client(HANG.format(record=record)), *UNCONFINED]
    checker = subprocess.Popen(command, env=os.environ | {"TMPDIR": str(tmp_path)})
    while not record.exists() and checker.poll() is None:
        time.sleep(0.02)
    checker.kill()
    checker.wait()
    # What the package itself started is beyond reach now.
    for pid in record.read_text().split()[1:]:
        os.kill(int(pid), signal.SIGKILL)
    assert survivors(record) == []


def test_an_install_that_fails_is_inconclusive_and_keeps_the_static_findings(tmp_path):
    tag = f"py3-none-manylinux_2_17_{platform.machine()}"
    wheel = Wheel(tmp_path / "wheel", "jaxlib", "0.9.2", ["absent-dependency"], tag)
    small_jax.core(wheel.root)
    run = lint(wheel.pack(tmp_path), "--runtime", env={"PIP_NO_INDEX": 1})
    assert (run.code, run.stages[:2]) == (2, ("passed", "inconclusive")), run
    assert "absent-dependency" in run.report["details"]["load"]
    write(wheel / "jaxlib/libempty.so")
    run = lint(wheel.pack(tmp_path), "--runtime", env={"PIP_NO_INDEX": 1})
    assert (run.code, run.errors) == (1, ["binary-corrupt"]), run


def test_a_child_that_cannot_be_killed_is_reported_and_not_waited_for(tmp_path, monkeypatch):
    # Only a process stuck in a driver really ignores SIGKILL, so the signals are withheld.
    with monkeypatch.context() as patch:
        patch.setattr(processes, "_SECONDS_TO_DIE", 0.1)
        patch.setattr(os, "kill", lambda *arguments: None)
        patch.setattr(os, "killpg", lambda *arguments: None)
        ending = processes.run_child(["/bin/sleep", "600"], tmp_path / "log", {}, lambda _: False)
    assert is_running(ending.survivor)
    os.kill(ending.survivor, signal.SIGKILL)
    assert str(ending) == f"hung, and process {ending.survivor} could not be killed"


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("import ctypes; ctypes.string_at(0)", "crashed with SIGSEGV"),
        ("import os; os._exit(0)", "ended with exit status 0"),
        ("raise SystemExit(3)", "ended with exit status 3"),
        ("import ctypes; ctypes.CDLL('libabsent.so.3')", "libabsent.so.3 could not be opened"),
    ],
)
def test_a_failed_import_is_a_finding(source, words, with_client):
    run = lint(with_client(source), "--runtime")
    assert (run.code, run.stages[1]) == (1, "failed"), run
    assert words in run.finding("runtime-load-failed")["message"]


@pytest.mark.parametrize(
    "source",
    [
        "",
        "def make_cpu_client(new_argument): pass",
        "import os; os.write(2, b'Unknown flag in XLA_FLAGS: --xla_gone=0'); os.abort()",
    ],
)
def test_an_unknown_api_is_inconclusive(source, with_client):
    run = lint(with_client(source), "--runtime")
    assert (run.code, run.findings, run.stages[1]) == (2, [], "inconclusive"), run
    assert "does not know this jaxlib's API" in run.unchecked("runtime-load-failed")


def test_only_the_route_to_the_driver_leaks_in(with_client, tmp_path):
    host = stand_in_driver(tmp_path / "host")
    small_jax.cuda_library(host, "cufft")
    # WSL's driver opens one helper by name. Another is known only from being linked.
    library(host / "libdxcore.so", links=[library(host / "libhelper.so")])
    source = f"""
import json, os
libraries = os.listdir(os.environ["LD_LIBRARY_PATH"])
with open("{tmp_path}/seen", "w") as file:
    json.dump([dict(os.environ), libraries], file)
"""
    leaks = dict.fromkeys(["CUDA_HOME", "CUDA_ROOT", "XLA_FLAGS", "JAX_ENABLE_X64"], host)
    leaks |= {"NCCL_NET_PLUGIN": host, "LD_LIBRARY_PATH": host, "PATH": f"{host}:/usr/bin"}
    kept = {"CUDA_VISIBLE_DEVICES": "3", "CUDA_MPS_PIPE_DIRECTORY": "/mps", "NCCL_DEBUG": "WARN"}
    lint(with_client(source), *UNCONFINED, env=leaks | kept)
    variables, libraries = json.loads((tmp_path / "seen").read_text())
    assert sorted(libraries) == ["libcuda.so.1", "libdxcore.so", "libhelper.so"]
    assert variables.items() >= kept.items()
    assert [name for name, value in variables.items() if str(host) in value] == []


@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="the small wheels are for Python 3.11")
def test_wheels_are_installed_with_their_cuda_extras_whatever_they_are_named(tmp_path):
    wheels = small_jax.jax_wheels(tmp_path / "parts")
    source = "import nvidia.cufft\nraise ImportError(f'it has {nvidia.cufft.__path__[0]}')"
    write(wheels[0] / "jaxlib/xla_client.py", source)
    # pip ignores an extra that the metadata does not declare.
    wheels[1].requires[-1] += "\nProvides-Extra: with-cuda"
    paths = [wheel.pack(tmp_path / "wheels") for wheel in wheels]
    paths[0] = paths[0].rename(tmp_path / "download (1)")
    for wheel in small_jax.nvidia_wheels(tmp_path / "parts"):
        wheel.pack(tmp_path / "index")
    run = lint(*paths, "--runtime", env={"PIP_NO_INDEX": 1, "PIP_FIND_LINKS": tmp_path / "index"})
    assert f"it has {SITE}/nvidia/cufft" in run.finding("runtime-load-failed")["message"]


def test_a_package_for_another_cpu_is_skipped(tmp_path):
    package = small_jax.cpu_jaxlib(tmp_path / "jaxlib", cc="aarch64-linux-gnu-gcc")
    package.index["subdir"] = "linux-aarch64"
    run = lint(package.conda(), "--runtime")
    assert (run.code, run.stages) == (0, ("passed", "skipped", "skipped", "skipped")), run
    assert "aarch64" in run.report["details"]["load"]
    assert lint(package.conda(), "--require-gpu").errors == ["gpu-required"]


@pytest.mark.parametrize(
    ("driver", "status", "words"),
    [
        ({"gpus": 0}, "skipped", "sees no GPU"),
        ({"init": 34}, "skipped", "only the stub"),
        ({"init": 803}, "inconclusive", "cuInit gives error 803"),
        ({"init": "crash"}, "inconclusive", "SIGABRT"),
        ({"version": 11080}, "inconclusive", "too old"),
        ({"context": 2}, "inconclusive", "memory is taken"),
        ({"context": 46}, "inconclusive", "exclusive use"),
    ],
)
def test_a_driver_with_no_working_gpu_is_no_fault_of_the_package(
    driver, status, words, venv, tmp_path, built_simulator
):
    variables = {"LD_LIBRARY_PATH": stand_in_driver(tmp_path / "driver", **driver)}
    run = lint(venv, "--require-gpu", env=variables)
    assert run.stages[3] == status, run
    assert run.errors == ["gpu-required"]
    assert words in run.finding("gpu-required")["message"]


def test_a_library_that_the_host_supplies_is_never_a_pass(venv, tmp_path):
    site = venv / SITE
    (site / "nvidia/cufft/lib/libcufft.so.11").unlink()
    host_copy = small_jax.cuda_library(tmp_path / "host", "cufft")
    write(site / "jaxlib/xla_client.py", f"import ctypes; ctypes.CDLL('{host_copy}')")
    assert lint(venv, "--runtime", "--select", "runtime-load-failed").stages[1] == "inconclusive"
    run = lint(venv, *UNCONFINED, "--select", "runtime-load-failed")
    assert run.stages[1] == "failed"
    assert run.report["origins"]["load"]["libcufft.so.11"] == str(host_copy)
    assert any("libcufft.so.11 came from this machine" in f["message"] for f in run.findings)
