"""Whether this machine has a driver, and whether that driver works."""

import posixpath
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

from recipe_lint.checks.base import CannotTell, Context, Hit, NoParameters, Results, check
from recipe_lint.support.text import listing
from recipe_lint.support.versions import dotted, release

if TYPE_CHECKING:
    from recipe_lint.runtime.machine.facts import Call, Driver, Host


class CudaError(NamedTuple):
    name: str
    # The rule's case for it.
    case: str = "default"


class DriverFacts(NamedTuple):
    # By CUresult.
    errors: Mapping[int, CudaError]
    # By CUDA major: the oldest driver that runs it.
    oldest_driver: Mapping[int, str]


@check("driver-present", NoParameters, "host")
def driver_present(context: Context, _: NoParameters) -> Results:
    assert context.host
    host = context.host
    if case := _what_is_absent(host):
        name = "NVIDIA_VISIBLE_DEVICES"
        values = {
            "folder": posixpath.dirname(next(iter(host.driver.unreached), "")),
            "setting": f"{name}={host.variables.get(name, '')}",
        }
        yield Hit(values, None, tuple(_state(host)), case)


def _what_is_absent(host: "Host") -> str | None:
    driver, machine = host.driver, host.machine
    has_library = driver.path is not None and not driver.is_stub
    if has_library and (machine.has_gpu_node or not driver.finds_nothing):
        return None
    if driver.is_stub and (driver.others or driver.unreached):
        return None
    if not has_library and driver.unreached:
        return "unreached"
    if machine.kind == "container":
        if machine.has_gpu_node:
            return "container-library"
        is_off = host.variables.get("NVIDIA_VISIBLE_DEVICES") in ("", "none", "void")
        return "container-variable" if is_off else "container"
    if machine.kind == "wsl":
        return "wsl"
    if machine.module:
        return "no-nodes" if has_library else "no-library"
    if machine.cards == ():
        return "no-card"
    if "nouveau" in machine.kernel_modules:
        return "nouveau"
    if has_library:
        return "no-module"
    return "nixos" if machine.kind == "nixos" else "default"


def _state(host: "Host") -> Iterator[str]:
    driver, machine = host.driver, host.machine
    if driver.path:
        version = f", version {driver.version}" if driver.version else ""
        yield f"libcuda.so.1 is {driver.path} ({driver.via}){version}"
    else:
        yield "the loader finds no libcuda.so.1"
    yield from (f"{path} comes later in the search" for path in driver.others)
    yield from (f"{path} is on no search path" for path in driver.unreached)
    if driver.finds_nothing and driver.init:
        yield f"cuInit gives {driver.init.status}, and the driver sees no GPU"
    if machine.kind != "wsl":
        module = f"version {machine.module}" if machine.module else "not loaded"
        yield f"NVIDIA's kernel module is {module}"
    yield f"device nodes: {', '.join(machine.nodes) or 'none'}"
    if machine.cards is not None and machine.kind != "wsl":
        yield f"NVIDIA GPUs on the PCI bus: {', '.join(machine.cards) or 'none'}"


def _entry(driver: "Driver") -> str:
    """What to take out of `driver.via` so that another library is found."""
    path = driver.path or ""
    return path if driver.via == "LD_PRELOAD" else posixpath.dirname(path)


@check("driver-is-no-stub", NoParameters, "host")
def driver_is_no_stub(context: Context, _: NoParameters) -> Results:
    """`doctor` runs this for the rule driver-stub."""
    assert context.host
    driver = context.host.driver
    if driver.is_stub and driver.path:
        values = {"stub": driver.path, "folder": _entry(driver), "via": driver.via}
        lines = ("cuInit gives error 34 (CUDA_ERROR_STUB_LIBRARY)", *_state(context.host))
        yield Hit(values, None, lines, "host")


@check("driver-works", DriverFacts, "host")
def driver_works(context: Context, facts: DriverFacts) -> Results:
    assert context.host
    host, driver = context.host, context.host.driver
    if driver.is_stub or _what_is_absent(host):
        yield CannotTell("needs a driver")
        return
    state = tuple(_state(host))
    if driver.init is None:
        yield Hit({"library": driver.path}, None, (driver.error, *state), "unloadable")
        return
    if driver.init.status != 0 or not driver.gpus:
        yield _init_failure(host, driver.init, facts, state)
    yield from _too_old(context, facts, state)
    failed: dict[Call, list[str]] = {}
    for index, gpu in enumerate(driver.gpus):
        if gpu.context and gpu.context.status != 0:
            failed.setdefault(gpu.context, []).append(str(index))
    for call, indices in failed.items():
        values, case = _describe(f"creating a context on GPU {listing(indices, 16)}", call, facts)
        yield Hit(values, None, (f"{values['call']} {values['outcome']}", *state), case)


def _describe(what: str, call: "Call", facts: DriverFacts) -> tuple[dict[str, str], str]:
    if call.status is None:
        case = "hang" if call.ending.startswith("hung") else "default"
        return {"call": what, "outcome": call.ending}, case
    error = facts.errors.get(call.status)
    outcome = f"fails with error {call.status}" + (f" ({error.name})" if error else "")
    return {"call": what, "outcome": outcome}, error.case if error else "default"


def _init_failure(host: "Host", init: "Call", facts: DriverFacts, state: tuple[str, ...]) -> Hit:
    driver, machine = host.driver, host.machine
    values, case = _describe("cuInit", init, facts)
    if init.status == 0:
        values["outcome"], case = "succeeds and counts no GPU", "no-device"
    closed = [node for node, may_open in machine.nodes.items() if not may_open]
    differ = driver.version and machine.module and driver.version != machine.module
    lines = [f"cuInit {values['outcome']}", *state]
    # These errors are vague, so what the machine shows says more than the code does.
    if case in ("default", "no-device", "unknown") and init.status is not None:
        if closed:
            case = "permission"
        elif differ:
            case = "mismatch"
        elif case == "unknown" and "/dev/nvidiactl" in machine.nodes:
            case = case if "/dev/nvidia-uvm" in machine.nodes or machine.suspends else "no-uvm"
    if case == "mismatch" and driver.others:
        case = "mismatch-shadowed"
    if case == "unknown" and machine.suspends:
        lines.append(f"suspends since this machine was started: {machine.suspends}")
    values |= {
        "nodes": listing(closed),
        "version": driver.version or "of an unknown version",
        "module": machine.module or "of an unknown version",
        "folder": _entry(driver),
        "via": driver.via,
    }
    return Hit(values, None, tuple(lines), case)


def _too_old(context: Context, facts: DriverFacts, state: tuple[str, ...]) -> Iterator[Hit]:
    assert context.host
    driver, major = context.host.driver, context.subject.cuda_major
    if major is None:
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
    yield Hit(values, None, (f"the driver {found}", *state), "too-old")
