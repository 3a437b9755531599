"""What `doctor` observes of this computer as plain records, and what /proc and /sys say."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

from recipe_lint.model.binary import GpuArch, GpuPlatform
from recipe_lint.model.report import Hit, TaskOutcome

# In `Hit.about`: no probe can get at a GPU either.
NO_GPU_VISIBLE = "visible GPUs"
# Display controllers, and processing accelerators.
_GPU_CLASSES = ("0x03", "0x12")
_CONTAINER_MARKS = (".dockerenv", "run/.containerenv", ".singularity.d")


class Interpreter(NamedTuple):
    # The path that it is started by, and why it was the one.
    path: str
    chosen_by: str
    version: str
    # The program behind any shim or wrapper, and the folder of the libc that it runs on.
    executable: str
    libc_folder: str | None
    prefix: str
    # The folders that it imports from, in order.
    folders: tuple[str, ...]
    # Where importing each of the frameworks' modules would lead.
    modules: Mapping[str, str]


class System(NamedTuple):
    """What /proc and /sys say, whatever the GPU."""

    kind: Literal["linux", "container", "wsl", "nixos"]
    suspends: int
    has_iommu: bool


@dataclass(frozen=True)
class GpuSetup(ABC):
    """A vendor's driver and GPUs. Its subclass has the facts that the vendor's checks read."""

    # The architecture of each GPU, where the driver tells it.
    gpus: tuple[GpuArch | None, ...]
    # The driver's folder, if only the backend's own run path leads there.
    private_folder: str | None

    @abstractmethod
    def hiding(self, variables: Mapping[str, str]) -> Iterator[Hit]:
        """For `host-devices-hidden`: each variable of the vendor's that hides GPUs."""

    def newest_major(self, oldest_gpu: Mapping[int, int]) -> int | None:
        """Of the platform's majors, each with the oldest GPU that it serves: the best for here."""
        return None

    @abstractmethod
    def records(self) -> dict[str, Any]:
        """For the JSON report: a record under "machine", and one under "driver"."""

    @abstractmethod
    def overview(self) -> dict[str, list[str]]:
        """For the text report: lines under "Machine", "Driver" and "GPUs"."""


class Pair(NamedTuple):
    """A copy from one GPU to another, or a collective over the two."""

    operation: str
    first: int
    second: int
    outcome: TaskOutcome
    error: str = ""
    # The link between the two is at fault, and neither one GPU nor a library.
    blames_link: bool = False


class Harm(NamedTuple):
    """A step that fails with one of the user's variables, and does not without it."""

    variable: str
    summary: str
    evidence: tuple[str, ...]


class Host(NamedTuple):
    python: Interpreter
    system: System
    # Those of the user's variables that bear on the framework and the GPU.
    variables: Mapping[str, str]
    setup: GpuSetup
    pairs: tuple[Pair, ...] = ()
    harms: tuple[Harm, ...] = ()
    # The installed frameworks that have a GPU build, by title.
    gpu_frameworks: tuple[str, ...] = ()
    # The platform of its GPUs, if it has none for the subject's.
    other_gpu: GpuPlatform | None = None


def read_system(root: Path) -> System:
    suspends = text_of(root / "sys/power/suspend_stats/success")
    has_iommu = bool(names_in(root / "sys/class/iommu"))
    return System(_kind(root), int(suspends) if suspends.isdecimal() else 0, has_iommu)


def _kind(root: Path) -> Literal["linux", "container", "wsl", "nixos"]:
    has_mark = any(os.path.exists(root / mark) for mark in _CONTAINER_MARKS)
    # systemd names its container manager there, and takes WSL for one.
    manager = root / "run/systemd/container"
    has_mark |= os.path.exists(manager) and text_of(manager) != "wsl"
    if has_mark or re.search("docker|kubepods|libpod|containerd", text_of(root / "proc/1/cgroup")):
        return "container"
    if "microsoft" in text_of(root / "proc/sys/kernel/osrelease").lower():
        return "wsl"
    return "nixos" if os.path.exists(root / "etc/NIXOS") else "linux"


def cards_of(vendor: str, root: Path) -> tuple[str, ...] | None:
    """The addresses of a vendor's GPUs on the PCI bus; None if the bus cannot be read."""
    bus = root / "sys/bus/pci/devices"
    addresses = names_in(bus)
    ours = (each for each in addresses if text_of(bus / each / "vendor") == vendor)
    cards = (each for each in ours if text_of(bus / each / "class").startswith(_GPU_CLASSES))
    return tuple(cards) if addresses else None


def is_withheld(node: Path) -> bool:
    """Whether this user may not open a device node although its mode allows that.

    Slurm and container runtimes close nodes with a cgroup, and then joining a group does not help.
    """
    try:
        status = node.stat()
    except OSError:
        return False
    is_member = status.st_gid in (os.getgid(), *os.getgroups())
    shift = 6 if status.st_uid == os.getuid() else 3 if is_member else 0
    return (status.st_mode >> shift) & 0o6 == 0o6 and not os.access(node, os.R_OK | os.W_OK)


def text_of(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace").strip() if path.is_file() else ""
    except OSError:
        return ""


def names_in(folder: Path) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []
