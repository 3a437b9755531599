"""`host-no-driver`, `host-driver-broken` and `driver-stub`, on a machine with NVIDIA's GPUs."""

import posixpath
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from recipe_lint.checks.base import Context, DoesNotApply, Examined, Results, check
from recipe_lint.checks.machine import for_other_vendor
from recipe_lint.model.report import CannotTell, Hit
from recipe_lint.model.rule import FaultPlace
from recipe_lint.runtime.host import Host
from recipe_lint.support.text import listing
from recipe_lint.support.versions import dotted, release
from recipe_lint.vendors.nvidia.driver_needs import driver_needs
from recipe_lint.vendors.nvidia.setup import Call, Driver, HungCall, NvidiaSetup, nvidia_setup
from recipe_lint.verdicts.releases import newer_platform


class CudaError(NamedTuple):
    name: str
    # The rule's case for it.
    case: str = "default"


class DriverFacts(NamedTuple):
    # By CUresult.
    errors: Mapping[int, CudaError]
    # By CUDA major: the oldest driver that runs it.
    oldest_driver: Mapping[int, str]


@check("driver-present", "machine")
def driver_present(context: Context) -> Results:
    assert context.host
    machine = context.host
    yield Examined(1, "machine")
    if case := _what_is_absent(machine):
        name = "NVIDIA_VISIBLE_DEVICES"
        values = {
            "folder": posixpath.dirname(next(iter(nvidia_setup(machine).driver.unreached), "")),
            "setting": f"{name}={machine.variables.get(name, '')}",
        }
        yield for_other_vendor(context) or Hit(values, None, tuple(_state(machine)), case)


def _what_is_absent(machine: Host) -> str | None:
    driver, kernel = nvidia_setup(machine).driver, nvidia_setup(machine).kernel
    has_library = driver.path is not None and not driver.is_stub
    if has_library and (kernel.has_gpu_node or not driver.finds_nothing):
        return None
    if driver.is_stub and (driver.others or driver.unreached):
        return None
    if not has_library and driver.unreached:
        return "unreached"
    if machine.system.kind == "container":
        if kernel.has_gpu_node:
            return "container-library"
        is_off = machine.variables.get("NVIDIA_VISIBLE_DEVICES") in ("", "none", "void")
        return "container-variable" if is_off else "container"
    if machine.system.kind == "wsl":
        return "wsl"
    if kernel.has_module:
        return "no-nodes" if has_library else "no-library"
    if kernel.cards == ():
        return "no-card"
    if "nouveau" in kernel.kernel_modules:
        return "nouveau"
    if has_library:
        return "no-module"
    return "nixos" if machine.system.kind == "nixos" else "default"


def _state(machine: Host) -> Iterator[str]:
    driver, kernel = nvidia_setup(machine).driver, nvidia_setup(machine).kernel
    if driver.path:
        version = f", version {driver.version}" if driver.version else ""
        yield f"libcuda.so.1 is {driver.path} ({driver.via}){version}"
    else:
        yield "the loader finds no libcuda.so.1"
    yield from (f"{path} comes later in the search" for path in driver.others)
    yield from (f"{path} is on no search path" for path in driver.unreached)
    if driver.finds_nothing and driver.init:
        yield f"cuInit gives {driver.init.status}, and the driver sees no GPU"
    if machine.system.kind != "wsl":
        loaded = f"version {kernel.module}" if kernel.module else "loaded"
        yield f"NVIDIA's kernel module is {loaded if kernel.has_module else 'not loaded'}"
    yield f"device nodes: {', '.join(kernel.nodes) or 'none'}"
    if kernel.cards is not None and machine.system.kind != "wsl":
        yield f"NVIDIA GPUs on the PCI bus: {', '.join(kernel.cards) or 'none'}"


def _entry(driver: Driver) -> str:
    """What to take out of `driver.via` so that another library is found."""
    path = driver.path or ""
    return path if driver.via == "LD_PRELOAD" else posixpath.dirname(path)


@check("driver-is-no-stub", "machine")
def driver_is_no_stub(context: Context) -> Results:
    assert context.host
    if not isinstance(context.host.setup, NvidiaSetup):
        yield DoesNotApply()
        return
    driver = context.host.setup.driver
    yield Examined(driver.init is not None, "driver")
    if driver.is_stub and driver.path:
        place: FaultPlace = "packages" if context.is_packaged(driver.path) else "machine"
        place = "variables" if driver.via in context.host.variables else place
        values = {"stub": driver.path, "folder": _entry(driver), "via": driver.via}
        lines = ("cuInit gives error 34 (CUDA_ERROR_STUB_LIBRARY)", *_state(context.host))
        yield Hit(values, None, lines, "host", fault_in=place)


@check("driver-works", "machine")
def driver_works(context: Context, facts: DriverFacts) -> Results:
    assert context.host
    machine, driver = context.host, nvidia_setup(context.host).driver
    if driver.is_stub or _what_is_absent(machine):
        yield CannotTell("there is no working driver to ask")
        return
    state = tuple(_state(machine))
    if driver.init is None:
        yield Hit({"library": driver.path}, None, (driver.error, *state), "unloadable")
        return
    if driver.init.status != 0 or not driver.gpus:
        yield _init_failure(machine, driver.init, facts, state)
    yield Examined(1, "driver")
    # A driver that does not say which CUDA it supports is judged by the table.
    if not driver.cuda and (doubt := newer_platform(context)):
        yield doubt
    yield from list(_too_old(context, facts, state)) or _refuses_ptx(context, driver, state)
    failed: dict[Call, list[str]] = {}
    for index, gpu in enumerate(driver.gpus):
        if gpu.context and gpu.context.status != 0:
            failed.setdefault(gpu.context, []).append(str(index))
    for call, indices in failed.items():
        values, case = _describe(f"creating a context on GPU {listing(indices, 16)}", call, facts)
        yield Hit(values, None, (f"{values['call']} {values['outcome']}", *state), case)


def _describe(what: str, call: Call, facts: DriverFacts) -> tuple[dict[str, str], str]:
    if call.status is None:
        case = "hang" if isinstance(call, HungCall) else "default"
        return {"call": what, "outcome": call.ending}, case
    error = facts.errors.get(call.status)
    outcome = f"fails with error {call.status}" + (f" ({error.name})" if error else "")
    return {"call": what, "outcome": outcome}, error.case if error else "default"


def _init_failure(machine: Host, init: Call, facts: DriverFacts, state: tuple[str, ...]) -> Hit:
    driver, kernel = nvidia_setup(machine).driver, nvidia_setup(machine).kernel
    values, case = _describe("cuInit", init, facts)
    if init.status == 0:
        values["outcome"], case = "succeeds and counts no GPU", "no-device"
    differ = driver.version and kernel.module and driver.version != kernel.module
    lines = [f"cuInit {values['outcome']}", *state]
    # These errors are vague, so what the machine shows says more than the code does.
    if case in ("default", "no-device", "unknown") and init.status is not None:
        if kernel.closed_by_mode:
            case = "permission"
        elif kernel.withholds_every_gpu:
            case = "withheld"
        elif differ:
            case = "mismatch"
        elif case == "unknown" and "/dev/nvidiactl" in kernel.nodes:
            has_uvm = "/dev/nvidia-uvm" in kernel.nodes
            case = case if has_uvm or machine.system.suspends else "no-uvm"
    if case == "mismatch" and driver.others:
        case = "mismatch-shadowed"
    if case == "unknown" and machine.system.suspends:
        lines.append(f"suspends since this machine was started: {machine.system.suspends}")
    values |= {
        "nodes": listing(kernel.closed_by_mode or kernel.withheld),
        "version": driver.version or "of an unknown version",
        "module": kernel.module or "of an unknown version",
        "folder": _entry(driver),
        "via": driver.via,
    }
    return Hit(values, None, tuple(lines), case)


def _too_old(context: Context, facts: DriverFacts, state: tuple[str, ...]) -> Iterator[Hit]:
    assert context.host
    driver, major = nvidia_setup(context.host).driver, context.subject.likely_major
    if major is None or context.subject.is_cpu_build:
        return
    needed = facts.oldest_driver.get(major)
    # Within a major, any driver runs any minor release.
    if driver.cuda and driver.cuda[0] < major:
        found = f"supports CUDA up to {dotted(driver.cuda)}"
    elif not driver.cuda and driver.version and release(driver.version) < release(needed or ""):
        found = f"is version {driver.version}"
    else:
        return
    values = {"found": found, "needed": needed or f"the first for CUDA {major}"}
    values["install"] = context.subject.how_to_install(driver.cuda[0] if driver.cuda else major - 1)
    yield Hit(values, None, (f"the driver {found}", *state), "too-old")


def _refuses_ptx(context: Context, driver: Driver, state: tuple[str, ...]) -> Iterator[Hit]:
    for version, _, line, maker in driver_needs(context, context.machine.gpus):
        if maker and driver.cuda and version > driver.cuda:
            values = {"maker": maker, "made": dotted(version), "found": dotted(driver.cuda)}
            case = "old-for-nvrtc" if maker == "NVRTC" else "old-for-ptx"
            yield Hit(values, None, (line, *state), case)
            return
