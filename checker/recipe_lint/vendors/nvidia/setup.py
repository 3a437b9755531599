"""NVIDIA's driver and GPUs on this machine, as plain records."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, NamedTuple

from recipe_lint.model.report import Hit
from recipe_lint.runtime.host import NO_GPU_VISIBLE, GpuSetup, Host
from recipe_lint.support.text import plural
from recipe_lint.support.versions import dotted

# Codes from cuda.h that change which rule speaks.
STUB_LIBRARY = 34
NO_DEVICE = 100
_MASK = "CUDA_VISIBLE_DEVICES"


class Kernel(NamedTuple):
    """The kernel's side of the driver."""

    # The version of NVIDIA's kernel module. A sandbox such as gVisor does not tell it.
    module: str | None
    # The loaded modules that can drive one of its GPUs.
    kernel_modules: tuple[str, ...]
    # The GPU's device nodes, each with whether this user may open it.
    nodes: Mapping[str, bool]
    # The addresses of NVIDIA's GPUs on the PCI bus; None if the bus cannot be read.
    cards: tuple[str, ...] | None
    # NVIDIA's kernel module is loaded.
    has_module: bool
    # The nodes that are closed to this user although their mode is not.
    withheld: tuple[str, ...]

    @property
    def has_gpu_node(self) -> bool:
        return any(map(_is_gpu_node, self.nodes))

    @property
    def closed_by_mode(self) -> list[str]:
        return [n for n, may_open in self.nodes.items() if not may_open and n not in self.withheld]

    @property
    def withholds_every_gpu(self) -> bool:
        """A scheduler also withholds the GPUs that a job was not given, which does no harm."""
        has_one = any(may_open for node, may_open in self.nodes.items() if _is_gpu_node(node))
        return any(not has_one or not _is_gpu_node(node) for node in self.withheld)


def _is_gpu_node(node: str) -> bool:
    return node == "/dev/dxg" or node[-1].isdigit()


class Call(NamedTuple):
    """How a call into the driver ended."""

    # Its CUresult; None if it did not return.
    status: int | None
    # What happened instead.
    ending: str = ""


class HungCall(Call):
    """One that was stopped at the time limit."""


class Gpu(NamedTuple):
    name: str
    # 90 for sm_90; 0 if the driver does not say.
    arch: int
    # None where no context was tried.
    context: Call | None


class Driver(NamedTuple):
    # The file that the loader takes, and what put its folder on the search path.
    path: str | None = None
    via: str = ""
    # Copies that the search would have reached later, and copies that it does not reach.
    others: tuple[str, ...] = ()
    unreached: tuple[str, ...] = ()
    # From the library's file name, such as 550.54.14.
    version: str | None = None
    # The newest CUDA that it supports, as (major, minor).
    cuda: tuple[int, int] | None = None
    # None if the library could not be opened, and then `error` says why.
    init: Call | None = None
    error: str = ""
    # Opening it crashed or hung.
    broke_on_opening: bool = False
    gpus: tuple[Gpu, ...] = ()
    # CUDA_VISIBLE_DEVICES left no GPU, so `init` and `gpus` are what the driver says without it.
    hidden: bool = False
    # How many GPUs there are without that variable.
    total: int = 0

    @property
    def is_stub(self) -> bool:
        return self.init is not None and self.init.status == STUB_LIBRARY

    @property
    def finds_nothing(self) -> bool:
        return self.init is not None and self.init.status in (0, NO_DEVICE) and not self.gpus


@dataclass(frozen=True, kw_only=True)
class NvidiaSetup(GpuSetup):
    kernel: Kernel
    driver: Driver

    def hiding(self, variables: Mapping[str, str]) -> Iterator[Hit]:
        value, driver = variables.get(_MASK), self.driver
        if value is None:
            return

        def may_exist(entry: str) -> bool:
            if index := re.match(r"\+?[0-9]{1,9}", entry):
                return not driver.total or int(index[0]) < driver.total
            return entry.startswith(("GPU-", "MIG-"))

        # The driver reads the list up to its first entry that names no GPU.
        entries = [entry.strip() for entry in value.rstrip(",").split(",")]
        valid = list(takewhile(may_exist, entries))
        values, lines = {"variable": _MASK, "value": value}, [f"{_MASK}={value}"]
        if driver.total:
            lines.append(f"without it the driver sees {plural(driver.total, 'GPU')}")
        if driver.hidden or not valid:
            case = "default" if value.strip() else "empty"
            yield Hit(values, None, tuple(lines), case, (NO_GPU_VISIBLE,))
        elif len(valid) < len(entries):
            yield Hit(values | {"entry": entries[len(valid)]}, None, tuple(lines), "cut-short")

    def newest_major(self, oldest_gpu: Mapping[int, int]) -> int | None:
        driver = self.driver
        if not driver.cuda or driver.is_stub:
            return None
        archs = [gpu.arch for gpu in driver.gpus if gpu.arch]
        serving = (
            major for major, oldest in oldest_gpu.items() if min(archs, default=oldest) >= oldest
        )
        return max((major for major in serving if major <= driver.cuda[0]), default=None)

    def records(self) -> dict[str, Any]:
        return {"machine": self.kernel, "driver": self.driver}

    def overview(self) -> dict[str, list[str]]:
        kernel, driver = self.kernel, self.driver
        version = kernel.module or "of an unknown version"
        module = f"kernel module {version}" if kernel.has_module else "no NVIDIA kernel module"
        facts = [f"{driver.path} ({driver.via})"]
        facts += [f"version {driver.version}"] if driver.version else []
        facts += [f"CUDA up to {dotted(driver.cuda)}"] if driver.cuda else []
        return {
            "Machine": [module, ", ".join(kernel.nodes) or "no device nodes"],
            "Driver": [", ".join(facts) if driver.path else "no libcuda.so.1"],
            "GPUs": [f"{i}: {gpu.name}, sm_{gpu.arch or '?'}" for i, gpu in enumerate(driver.gpus)],
        }


def nvidia_setup(machine: Host | None) -> NvidiaSetup:
    assert machine and isinstance(machine.setup, NvidiaSetup)
    return machine.setup
