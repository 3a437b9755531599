"""`doctor` on a stand-in driver, with prepared /dev and /proc trees."""

import re
import shutil
from pathlib import Path

import pytest
import yaml

from fixtures.machine import (
    NODES,
    beyond_the_probe,
    doctor,
    installed_driver,
    machine,
    withholding,
    without_driver,
)
from fixtures.packages import SITE, dist_info, write
from fixtures.published import environment, site_of
from recipe_lint.checks.engine.selection import builtin_folder
from recipe_lint.vendors.nvidia import setup as facts
from recipe_lint.vendors.nvidia.probe import driver as probe


@pytest.fixture
def root(tmp_path):
    return machine(tmp_path / "machine")


@pytest.fixture
def examine(venv, root, tmp_path):
    """With a driver that behaves as `driver` says, or with none."""
    beyond_the_probe(venv / SITE)

    def run(driver, *arguments, **variables):
        if driver is not None:
            variables.setdefault("LD_LIBRARY_PATH", installed_driver(tmp_path / "driver", **driver))
        return doctor("--python", venv, "--machine-root", root, *arguments, **variables)

    return run


def only(result, rule):
    assert (result.code, [each["rule"] for each in result.findings]) == (1, [rule]), result
    finding = result.findings[0]
    assert not re.search(r"\{\w+\}", finding["message"] + finding["fix"])
    return f"{finding['message']} => {finding['fix']}"


def test_healthy_driver_gives_no_finding(examine):
    result = examine({"gpus": 2}, CUDA_VISIBLE_DEVICES="1,0", JAX_PLATFORMS="cuda,cpu")
    assert result.findings == []
    outcomes = result.report["outcomes"]
    passed = (
        "jax-without-cuda",
        "no-driver",
        "driver-broken",
        "devices-hidden",
        "variable-harmful",
    )
    assert {outcomes[f"host-{rule}"] for rule in passed} == {"passed"}
    assert outcomes["driver-stub"] == outcomes["gpu-arch-missing"] == "passed"
    driver = result.report["host"]["driver"]
    assert (driver["version"], driver["cuda"], len(driver["gpus"])) == ("580.65.06", [13, 0], 2)
    # The small jaxlib cannot run, and what was not run is never passed.
    assert result.code == 2
    assert result.report["verdict"] == "No fault was found, but JAX could not be tried on a GPU."


@pytest.mark.parametrize(
    ("driver", "expected"),
    [
        ({"init": 100}, r"100 \(CUDA_ERROR_NO_DEVICE\).*finds no GPU.*nvidia-smi -L"),
        ({"init": 999}, r"999.*suspend.*rmmod nvidia_uvm"),
        ({"init": 803, "release": "580.95.05"}, r"803.*580\.95\.05.*580\.65\.06 => reboot"),
        ({"init": 802}, "nvidia-fabricmanager"),
        ({"init": 102}, r"NOT_LICENSED\): this virtual GPU.*nvidia-gridd"),
        ({"init": 805}, r"MPS_CONNECTION_FAILED.*CUDA_MPS_PIPE_DIRECTORY"),
        ({"context": 808}, r"context on GPU 0.*MPS\) has no room"),
        ({"init": 12345}, "error 12345 => .*dmesg"),
        ({"init": "crash"}, "cuInit crashed with SIGABRT"),
        ({"version": 11080}, r"too old.*11\.8.*CUDA 12.*525 or later"),
        ({"gpus": 2, "context": 2}, "context on GPU 1 fails.*holds its memory"),
        ({"context": 46}, "context on GPU 0 fails.*compute mode"),
    ],
)
def test_each_failure_has_its_own_diagnosis(examine, driver, expected):
    result = examine(driver)
    assert re.search(expected, only(result, "host-driver-broken"))
    assert result.report["fault_in"] == ["machine"]
    assert result.stages[0] == "passed" and result.stages[3] == "skipped"


def test_cuinit_that_hangs(examine):
    said = only(examine({"init": "hang"}, "--timeout", "8"), "host-driver-broken")
    assert "cuInit hung" in said and "timeout 60 nvidia-smi" in said


def test_older_minor_and_forward_compatibility_are_healthy(examine, root):
    machine(root, module="470.57.02")
    assert examine({"version": 12000, "release": "525.60.13"}).findings == []


@pytest.mark.parametrize(("major", "is_newer"), [(99, True), (12, False)])
def test_a_silent_driver_and_a_cuda_that_the_table_lacks(examine, venv, major, is_newer):
    for metadata in (venv / SITE).glob("jax_cuda12_*.dist-info/METADATA"):
        write(metadata, metadata.read_text().replace("jax-cuda12", f"jax-cuda{major}"))
    reason = examine({"version": 0}).unchecked("host-driver-broken")
    assert ("CUDA 99 is newer than the rules know" in reason) == is_newer


def test_error_999_without_the_uvm_node(examine, root):
    (root / "dev/nvidia-uvm").unlink()
    assert "nvidia-modprobe" in only(examine({"init": 999}), "host-driver-broken")


def test_nodes_that_the_user_may_not_open(examine, root):
    (root / "dev/nvidiactl").chmod(0)
    assert "may not open /dev/nvidiactl" in only(examine({"init": 100}), "host-driver-broken")


def test_nodes_that_a_cgroup_withholds(examine, root, tmp_path):
    cgroup = withholding(tmp_path, "/dev/nvidia0")
    said = only(examine({"init": 100}, LD_PRELOAD=cgroup), "host-driver-broken")
    assert "kept from /dev/nvidia0" in said and "srun" in said and "join" not in said
    # The job has another GPU, so the withheld one explains nothing.
    write(root / "dev/nvidia1")
    assert "suspend" in only(examine({"init": 999}, LD_PRELOAD=cgroup), "host-driver-broken")


def test_a_kernel_module_that_does_not_tell_its_version(examine, root):
    (root / "proc/driver/nvidia/version").unlink()
    assert "no NVIDIA kernel module" in examine({}, format="text").out
    write(root / "proc/driver/nvidia/params", "ModifyDeviceFiles: 0\n")
    assert "kernel module of an unknown version" in examine({}, format="text").out
    (root / "dev/nvidia0").unlink()
    assert "module is loaded, but" in only(examine({"init": 100}), "host-no-driver")


def test_driver_library_that_cannot_be_loaded(examine, tmp_path):
    folder = write(tmp_path / "junk/libcuda.so.1", "not a library").parent
    assert "cannot be loaded" in only(examine(None, LD_LIBRARY_PATH=folder), "host-driver-broken")


@pytest.mark.parametrize(("error", "rule"), [(34, "driver-stub"), (803, "host-driver-broken")])
def test_wrong_library_ahead_of_the_driver(examine, tmp_path, error, rule):
    first = installed_driver(tmp_path / "first", "535.54.03", init=error)
    real = installed_driver(tmp_path / "real")
    said = only(examine(None, LD_LIBRARY_PATH=f"{first}:{real}"), rule)
    assert f"error {error}" in said and f"take {first} off" in said and "LD_LIBRARY_PATH" in said


def test_independent_causes_come_most_basic_first(examine):
    result = examine({"init": 999, "version": 11040}, JAX_PLATFORMS="cpu", CUDA_VISIBLE_DEVICES="")
    assert result.errors == ["host-driver-broken"] * 2 + ["host-devices-hidden"] * 2
    assert "this machine and your variables" in result.report["verdict"]


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("CUDA_VISIBLE_DEVICES", "", "is set and empty"),
        ("CUDA_VISIBLE_DEVICES", "2,0", "=2,0 leaves no GPU"),
        ("CUDA_VISIBLE_DEVICES", "GPU-0badc0de", "leaves no GPU"),
        ("JAX_PLATFORMS", "cpu", "unset JAX_PLATFORMS"),
        ("JAX_PLATFORM_NAME", "CPU", "unset JAX_PLATFORM_NAME"),
    ],
)
def test_variable_hides_the_gpus(examine, name, value, expected):
    result = examine({"gpus": 2}, **{name: value})
    assert expected in only(result, "host-devices-hidden")
    assert result.report["fault_in"] == ["variables"]


@pytest.mark.parametrize(
    ("value", "entry"), [("gpu", "'rocm'"), ("cuda,tpu", "'tpu'"), ("cuda, cpu", "' cpu'")]
)
def test_every_entry_of_jax_platforms_has_to_start(examine, value, entry):
    said = only(examine({}, JAX_PLATFORMS=value), "host-devices-hidden")
    assert "makes jax raise" in said and entry in said


def test_an_entry_whose_package_is_installed(examine, venv):
    write(venv / SITE / "libtpu/__init__.py")
    assert examine({}, JAX_PLATFORMS="cuda,tpu").findings == []


@pytest.mark.parametrize(("manager", "words"), [("wsl", "in Windows"), ("podman", "--gpus all")])
def test_wsl_with_systemd_is_no_container(examine, root, manager, words):
    shutil.rmtree(root)
    write(machine(root, None, ()) / "run/systemd/container", f"{manager}\n")
    write(root / "proc/sys/kernel/osrelease", "6.6-microsoft-standard-WSL2")
    assert words in only(examine({"init": 100}), "host-no-driver")


def test_variables_that_hide_only_in_part_are_warnings(examine):
    result = examine({"gpus": 2}, CUDA_VISIBLE_DEVICES="0,7,1", JAX_PLATFORMS="cpu,cuda")
    assert (result.errors, result.warnings) == ([], ["host-devices-hidden"] * 2)


def test_no_context_is_made_on_a_gpu_that_was_not_granted(examine):
    assert examine({"gpus": 2, "context": 46}, CUDA_VISIBLE_DEVICES="0").findings == []


@pytest.mark.parametrize("version", ["0.4.31", "0.4.33"])
def test_container_with_only_nvidia3(examine, venv, root, version):
    (root / "dev/nvidia0").rename(root / "dev/nvidia3")
    write(root / ".dockerenv")
    for folder in list((venv / SITE).glob("jax*.dist-info")):
        files = [line.split(",")[0] for line in (folder / "RECORD").read_text().splitlines()]
        shutil.rmtree(folder)
        kept = [file for file in files if ".dist-info/" not in file]
        dist_info(venv / SITE, folder.name.partition("-")[0], version, files=kept)
    result = examine({})
    if version == "0.4.33":
        assert result.findings == []
    else:
        assert re.search("jax 0.4.31.*/dev/nvidia0.*0.4.33", only(result, "host-devices-hidden"))


def test_gpu_that_the_build_has_no_code_for(examine):
    said = only(examine({"arch": 61}), "gpu-arch-missing")
    assert "sm_61" in said and "--gpu-arch" not in said


@pytest.mark.parametrize(
    ("files", "module", "nodes", "expected"),
    [
        ({".dockerenv": ""}, "580.65.06", (), "--gpus all"),
        ({"proc/1/cgroup": "0::/kubepods/x"}, None, (), "NVIDIA_VISIBLE_DEVICES=void"),
        ({"proc/sys/kernel/osrelease": "6.6-microsoft-standard-WSL2"}, None, (), "in Windows"),
        ({"proc/modules": "nouveau 1 0 - Live"}, None, (), "nouveau"),
        ({"sys/bus/pci/devices/0000:00:02.0/vendor": "0x8086"}, None, (), "no NVIDIA GPU on its"),
        ({}, None, (), "modprobe nvidia"),
        ({}, "580.65.06", ("nvidiactl",), "no device nodes"),
    ],
)
def test_library_without_devices(examine, root, files, module, nodes, expected):
    shutil.rmtree(root)
    machine(root, module, nodes)
    for name, text in files.items():
        write(root / name, text)
    setting = "void" if "void" in expected else None
    result = examine({"init": 100}, NVIDIA_VISIBLE_DEVICES=setting)
    assert expected in only(result, "host-no-driver")


@without_driver
@pytest.mark.parametrize(
    ("mark", "module", "nodes", "expected"),
    [
        ("etc/hostname", None, (), "install your distribution's NVIDIA driver"),
        ("etc/hostname", "580.65.06", NODES, "ldconfig"),
        ("etc/NIXOS", None, (), "nixos-rebuild"),
        (".dockerenv", "580.65.06", NODES, "NVIDIA_DRIVER_CAPABILITIES=compute"),
    ],
)
def test_no_library(examine, root, mark, module, nodes, expected):
    shutil.rmtree(root)
    write(machine(root, module, nodes) / mark)
    assert expected in only(examine(None), "host-no-driver")


@without_driver
def test_stub_with_no_driver_behind_it_is_two_causes(examine):
    assert examine({"init": 34}).errors == ["host-no-driver", "driver-stub"]


@pytest.mark.real
@pytest.mark.extended
def test_error_codes_are_those_of_cuda_h():
    (header,) = site_of(environment("pip-cuda13")).glob("nvidia/*/include/cuda.h")
    codes = dict(re.findall(r"(?m)^\s*(CU\w+)\s*=\s*(\d+)\b", header.read_text()))
    rules = yaml.safe_load(Path(builtin_folder(), "host.yaml").read_text())["rules"]
    (errors,) = (rule["with"]["errors"] for rule in rules if rule["id"] == "host-driver-broken")
    ours = {error["name"]: code for code, error in errors.items()} | {
        "CUDA_ERROR_STUB_LIBRARY": facts.STUB_LIBRARY,
        "CUDA_ERROR_NO_DEVICE": facts.NO_DEVICE,
        "CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR": probe._MAJOR,
        "CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR": probe._MINOR,
    }
    assert ours == {name: int(codes[name]) for name in ours}
