"""The driver on this machine: which library wins, what it answers, and the kernel's side."""

import os
import platform
import re
from collections.abc import Iterator, Mapping
from glob import glob
from pathlib import Path

from recipe_lint.linking.analysis import Analysis
from recipe_lint.linking.environment import PRELOADED
from recipe_lint.linking.loader import Process
from recipe_lint.linking.search import Candidate, Search, Searcher
from recipe_lint.linking.subject import Subject
from recipe_lint.model.report import StepResult, TaskResult
from recipe_lint.runtime.host import cards_of, is_withheld, names_in, text_of
from recipe_lint.runtime.launcher import Launcher
from recipe_lint.steps.variables import without
from recipe_lint.support.versions import dotted
from recipe_lint.vendors.nvidia.archs import CudaArch
from recipe_lint.vendors.nvidia.setup import Call, Driver, Gpu, HungCall, Kernel, NvidiaSetup

_NAME = "libcuda.so.1"
_PROBE = "vendors.nvidia.probe.driver"
# Where WSL, NixOS, containers and distributions put it.
_USUAL_FOLDERS = (
    "/usr/lib/wsl/lib",
    "/run/opengl-driver/lib",
    "/usr/local/nvidia/lib*",
    "/usr/lib/*-linux-gnu",
    "/usr/lib64",
)
_FULL = "the GPU's memory is taken"
_EXCLUSIVE = "the GPU is in another process's exclusive use"
_OLD = "the driver is too old for this build"
# By CUresult.
_CONTEXT_FAULTS = {2: _FULL, 46: _EXCLUSIVE}
_NODE = re.compile(r"nvidia(\d+|ctl|-uvm)|dxg")
# The names that the driver, the runtime, the libraries and the frameworks have for these errors.
_MACHINE_FAULTS = {
    "OUT_OF_MEMORY|cudaErrorMemoryAllocation|_ALLOC_FAILED|RESOURCE_EXHAUSTED": _FULL,
    "CUDA (error: |failure 2: )?out of memory": _FULL,
    "DEVICE_UNAVAILABLE|cudaErrorDevicesUnavailable": _EXCLUSIVE,
    "INSUFFICIENT_DRIVER|cudaErrorInsufficientDriver|REQUIRES_NEWER_DRIVER|UNSUPPORTED_PTX": _OLD,
    "driver on your system is too old|compiled with an unsupported toolchain": _OLD,
}
# The names and the messages of the errors that mean: no driver, its stub, or no GPU.
_NO_GPU = re.compile(
    r"NO_?DEVICE|STUB.?LIBRARY|INSUFFICIENT_?DRIVER|DRIVER.?NOT.?LOADED"
    r"|driver version is insufficient"
    r"|\b(no|not|without)\b[\w ]{0,40}\b(CUDA(-capable)?|NVIDIA) (device|GPU|driver)",
    re.I,
)
_NVIDIA = "0x10de"


def examine_driver(
    analysis: Analysis, root: Path, launcher: Launcher, variables: Mapping[str, str]
) -> NvidiaSetup:
    search = _search(analysis)
    if preloaded := _preloaded(analysis):
        losers = (search.winner, *search.losers) if search.winner else ()
        search = Search(preloaded, (), losers)
    # By its path, since the backend may reach it through a run path that the probe lacks.
    library = search.winner.path if search.winner else _NAME
    driver = _ask(library, launcher, variables, contexts=True)
    if "CUDA_VISIBLE_DEVICES" in variables and driver.init and driver.init.status is not None:
        # The other GPUs may be someone else's, so they are only counted.
        unmasked = without(variables, "CUDA_VISIBLE_DEVICES")
        whole = _ask(library, launcher, unmasked, contexts=False)
        is_hidden = not driver.gpus and whole.gpus
        driver = whole._replace(hidden=True) if is_hidden else driver._replace(total=whole.total)
    if search.winner:
        others = tuple(candidate.path for candidate in search.losers)
        driver = driver._replace(path=library, via=str(search.winner.via), others=others)
    version = driver.path and re.search(r"\.so\.(\d{3,}(?:\.\d+)+)$", os.path.realpath(driver.path))
    is_private = search.winner and search.winner.via.kind == "run-path"
    driver = driver._replace(version=version[1] if version else None, unreached=_unreached(driver))
    gpus = tuple(CudaArch(gpu.arch) if gpu.arch else None for gpu in driver.gpus)
    folder = os.path.dirname(library) if is_private else None
    return NvidiaSetup(gpus, folder, kernel=read_kernel(root), driver=driver)


def why_no_gpu(
    subject: Subject, launcher: Launcher, variables: Mapping[str, str]
) -> StepResult | None:
    driver = _ask(_NAME, launcher, variables, contexts=True)
    if driver.init is None and not driver.broke_on_opening:
        return StepResult("skipped", "there is no NVIDIA driver on this machine")
    if driver.is_stub:
        return StepResult("skipped", "this machine has only the stub of the NVIDIA driver")
    if driver.finds_nothing:
        return StepResult("skipped", "the driver sees no GPU")
    problem = next(_problems(driver, subject.likely_major), None)
    return StepResult("inconclusive", f"{problem}; run `recipe-lint doctor`") if problem else None


def _problems(driver: Driver, major: int | None) -> Iterator[str]:
    if driver.init is None:
        yield f"this machine's driver does not work (it {driver.error})"
    elif driver.init.status != 0:
        status, ending = driver.init
        how = f"cuInit gives error {status}" if status else f"it {ending}"
        yield f"this machine's driver does not work ({how})"
    if major and driver.cuda and driver.cuda[0] < major:
        yield f"{_OLD}: it supports CUDA up to {dotted(driver.cuda)}, and this needs {major}"
    for index, (_, _, context) in enumerate(driver.gpus):
        if context and context.status != 0:
            how = f"gives error {context.status}" if context.status else context.ending
            why = _CONTEXT_FAULTS.get(context.status or 0, "the GPU does not work")
            yield f"{why}: creating a context on GPU {index} {how}"


def wants_gpu(error: str) -> bool:
    return _NO_GPU.search(error) is not None


def machine_fault(error: str) -> str | None:
    return next((why for codes, why in _MACHINE_FAULTS.items() if re.search(codes, error)), None)


def _search(target: Analysis) -> Search:
    """As the backend would search, or else as Python itself would."""
    backends = {backend.path for backend in target.subject.backends}
    lookups = [lookup for lookup in target.graph.lookups() if lookup.name == _NAME]
    if lookups:
        return min(lookups, key=lambda lookup: lookup.requester not in backends).search
    process = Process(Searcher(target.environment, platform.machine()))
    process.assume_program(target.environment.program_rpath)
    return process.dlopen(_NAME, process.program).lookups[0].search


def _preloaded(target: Analysis) -> Candidate | None:
    """A file in LD_PRELOAD answers to its soname, whatever it is called."""
    for entry in target.environment.preloaded:
        binary = target.environment.read(entry) if entry.startswith("/") else None
        if binary and binary[1].soname == _NAME:
            return Candidate(entry, binary[0], PRELOADED, binary[1])
    return None


def _unreached(driver: Driver) -> tuple[str, ...]:
    reached = {os.path.realpath(path) for path in (driver.path, *driver.others) if path}
    paths = (path for folder in _USUAL_FOLDERS for path in sorted(glob(f"{folder}/{_NAME}")))
    return tuple(p for p in paths if os.path.exists(p) and os.path.realpath(p) not in reached)


def _ask(library: str, launcher: Launcher, variables: Mapping[str, str], contexts: bool) -> Driver:
    run = launcher.run(_PROBE, {"library": library, "contexts": contexts}, variables)
    tasks = {task.name: task for task in run.tasks}
    opened = run.tasks[0]
    if opened.outcome != "ok":
        return Driver(error=opened.error.removeprefix("OSError: "), broke_on_opening=opened.died)
    started = tasks.get("init", run.tasks[-1])
    gpus = []
    for index in range(started.data.get("count", 0)):
        facts = tasks[name].data if (name := f"describe:{index}") in tasks else {}
        context = tasks.get(f"context:{index}")
        gpus.append(Gpu(facts.get("name", ""), facts.get("arch", 0), context and _call(context)))
    cuda = opened.data["cuda"]
    return Driver(
        path=next((path for path in sorted(opened.mapped) if "/libcuda.so" in path), None),
        via="the loader's own search",
        cuda=(cuda // 1000, cuda % 1000 // 10) if cuda else None,
        init=_call(started),
        gpus=tuple(gpus),
        total=len(gpus),
    )


def _call(task: TaskResult) -> Call:
    if task.outcome == "ok":
        return Call(task.data["status"])
    kind = HungCall if task.outcome == "hang" else Call
    return kind(None, task.error if task.died else f"failed: {task.error}")


def is_present(root: Path) -> bool:
    kernel = read_kernel(root)
    return bool(kernel.has_module or kernel.cards or kernel.nodes)


def read_kernel(root: Path) -> Kernel:
    banner = text_of(root / "proc/driver/nvidia/version").partition("\n")[0]
    versions = f"{banner} {text_of(root / 'sys/module/nvidia/version')}"
    module = re.search(r"\s(\d{3,}(?:\.\d+)+)\b", versions)
    loaded = re.findall(r"(?m)^(?:nvidia|nouveau)\S*", text_of(root / "proc/modules"))
    nodes = list(filter(_NODE.fullmatch, names_in(root / "dev")))
    return Kernel(
        module=module[1] if module else None,
        kernel_modules=tuple(sorted(set(loaded))),
        nodes={f"/dev/{n}": os.access(root / "dev" / n, os.R_OK | os.W_OK) for n in nodes},
        cards=cards_of(_NVIDIA, root),
        has_module=bool(module or "nvidia" in loaded or names_in(root / "proc/driver/nvidia")),
        withheld=tuple(f"/dev/{n}" for n in nodes if is_withheld(root / "dev" / n)),
    )
