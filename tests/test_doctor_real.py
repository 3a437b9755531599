"""`doctor` on published JAX environments. Only the driver and the GPUs are stand-ins."""

import os
import re
import subprocess
import zipfile

import pytest

from fixtures.interface import json_keys, released
from fixtures.machine import doctor, installed_driver, machine, without_driver
from fixtures.marks import extended
from fixtures.nix_jax import real_driver_stub
from fixtures.published import environment, linked_copy, wheel
from fixtures.stand_in_gpu import stand_in_backend

pytestmark = pytest.mark.real


@pytest.fixture
def with_gpus(tmp_path):
    def run(gpus, faults=None, *arguments, **options):
        prefix = linked_copy(environment("pip-cuda12"), tmp_path / "env")
        stand_in_backend(prefix, gpus, faults)
        driver, root = installed_driver(tmp_path / "driver", gpus=gpus), machine(tmp_path / "root")
        places = "--python", prefix, "--machine-root", root
        return doctor(*places, *arguments, LD_LIBRARY_PATH=driver, **options)

    return run


@without_driver
@pytest.mark.parametrize("name", ["conda-0.9.2", extended("pip-cuda13")])
def test_no_driver_under_healthy_packages(name):
    result = doctor("--python", environment(name))
    assert (result.code, result.errors) == (1, ["host-no-driver"]), result
    assert result.stages == ("passed", "passed", "passed", "skipped")
    assert result.report["verdict"] == "The fault lies in this machine; the packages are healthy."


@without_driver
def test_each_variable_is_a_cause_of_its_own():
    python = environment("pip-cuda12")
    result = doctor("--python", python, JAX_PLATFORMS="cpu", XLA_FLAGS="--xla_gpu_no_such_flag=1")
    assert result.errors == ["host-no-driver", "host-devices-hidden", "host-variable-harmful"]
    assert "JAX_PLATFORMS=cpu" in result.finding("host-devices-hidden")["message"]
    assert "Unknown flag" in "".join(result.finding("host-variable-harmful")["evidence"])
    assert result.report["verdict"].endswith("the packages are healthy.")


@pytest.mark.parametrize(
    ("name", "line"), [("pip-cpu", r"pip install .*jax\[cuda1\d\]"), ("conda-cpu", "conda install")]
)
def test_cpu_only_jax(name, line):
    result = doctor("--python", environment(name))
    assert result.code == 1 and result.errors[0] == "host-jax-without-cuda"
    assert re.search(line, result.findings[0]["fix"])


def test_older_library_on_the_path_agrees_with_the_loader(tmp_path):
    prefix = environment("pip-cuda12")
    with zipfile.ZipFile(wheel("nvidia-nvjitlink-cu12==12.1.105")) as archive:
        old = archive.extract("nvidia/nvjitlink/lib/libnvJitLink.so.12", tmp_path)
    folder = os.path.dirname(old)
    result = doctor("--python", prefix, LD_LIBRARY_PATH=folder)
    assert [rule for rule in result.errors if not rule.startswith("host-")] == ["library-shadowed"]
    finding = result.finding("library-shadowed")
    assert finding["message"].startswith(f"{old} wins")
    assert finding["fix"].startswith(f"remove {folder} from LD_LIBRARY_PATH")
    assert "packages" not in result.report["fault_in"]

    variables = {"LD_LIBRARY_PATH": folder, "LD_DEBUG": "libs", "JAX_PLATFORMS": "cpu"}
    command = [prefix / "bin/python", "-Bc", "import jax; jax.devices()"]
    log = subprocess.run(command, env=variables, capture_output=True, text=True).stderr
    searches = re.findall(r"(?s)find library=libnvJitLink\.so\.12 .*?\n\s*\d+:\s*\n", log)
    assert {re.findall(r"trying file=(\S+)", search)[-1] for search in searches} == {old}


def test_nvidias_own_stub():
    stub = real_driver_stub()
    result = doctor("--python", environment("pip-cpu"), LD_PRELOAD=stub)
    assert f"error 34: {stub}" in result.finding("driver-stub")["message"]
    assert "LD_PRELOAD" in result.finding("driver-stub")["fix"]


def test_healthy_gpus(with_gpus):
    result = with_gpus(2)
    result.assert_clean("host-peer-copy-broken", "runtime-device-failed", "known-bad-version")
    assert result.report["verdict"] == "There is no fault: JAX uses this machine's GPU."
    # Pairs of GPUs and the origins of libraries are reported only where JAX really runs.
    assert released("json-doctor-with-gpus") - json_keys(result) == set()


@pytest.mark.extended
def test_one_bad_pair_among_four_gpus(with_gpus):
    faults = {"copy:1,3": "zeros", "copy:3,1": "zeros", "collective:1,3": "hang"}
    result = with_gpus(4, faults, "--timeout", "40", format="text")
    assert result.code == 1
    assert re.findall(r"(?m)^\w+\[(.+?)\]", result.out) == ["host-peer-copy-broken"], result
    assert "fail between GPUs 1 and 3," in result.out
    rows = [line.split()[2:] for line in result.out.splitlines() if line.startswith("  GPU ")]
    assert rows[:2] == [["-", "ok", "ok", "ok"], ["ok", "-", "ok", "zeros"]]
    assert rows[4:6] == [["-", "ok", "ok", "ok"], ["ok", "-", "ok", "hang"]]
    assert result.out.endswith("The fault lies in this machine; the packages are healthy.\n")


@pytest.mark.extended
def test_collective_that_fails_for_every_pair_is_no_fault_of_a_link(with_gpus):
    result = with_gpus(2, {"collective": "error"})
    assert (result.errors, result.report["fault_in"]) == (["runtime-device-failed"], ["undecided"])
