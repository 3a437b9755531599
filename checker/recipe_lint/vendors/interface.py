"""What the core asks of a GPU vendor. Each folder's `vendor.py` has one as `VENDOR`."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from recipe_lint.binaries.scanning import Scanner
from recipe_lint.linking.analysis import Analysis
from recipe_lint.linking.subject import Subject
from recipe_lint.model.binary import Claim, GpuArch, GpuPlatform
from recipe_lint.model.facts import FrameworkFacts
from recipe_lint.model.machine import DriverNeed
from recipe_lint.model.package import Package
from recipe_lint.model.report import StepResult
from recipe_lint.runtime.host import GpuSetup
from recipe_lint.runtime.launcher import Launcher
from recipe_lint.runtime.simulation import SimulatedMachine, Simulation
from recipe_lint.support.errors import CannotRunHereError, CheckError
from recipe_lint.support.registry import import_from_each
from recipe_lint.support.versions import Release


class Vendor(ABC):
    platform: GpuPlatform
    scanners: tuple[Scanner, ...] = ()
    # The ELF machine types of its GPU code.
    device_machines: tuple[str, ...] = ()
    # How its architectures and its platform are written, for error messages.
    arch_examples: str
    expectation_examples: str
    # Every toolkit compiles for this GPU, so a failure to do so says something of any GPU.
    common_gpu: GpuArch
    # All its GPUs, oldest first.
    gpus: tuple[GpuArch, ...] = ()
    # By a task of the device step: the title of the library, or the tool, that it exercises.
    libraries_for: Mapping[str, str] = {}
    # Where a machine's own toolkit is usually installed.
    toolkits: tuple[str, ...] = ()
    # Variables: those that `doctor` shows, and shell patterns for those that an isolated probe
    # keeps, and for the exceptions among them.
    shown_variables: tuple[str, ...] = ()
    kept_variables: tuple[str, ...] = ()
    dropped_variables: tuple[str, ...] = ()
    # For the sandbox, as shell patterns: what its libraries read outside the system's folders, the
    # device files and sockets through which they reach a GPU, and the file of each GPU. Then the
    # variables that name another folder of such sockets.
    machine_files: tuple[str, ...] = ()
    device_files: tuple[str, ...] = ()
    gpu_files = ""
    socket_variables: tuple[str, ...] = ()

    @abstractmethod
    def parse_arch(self, text: str) -> GpuArch | None: ...

    def listed_archs(self, word: str, bare_has_ptx: bool) -> tuple[GpuArch, ...]:
        """The code that one word of a build's list of architectures asks for."""
        return tuple(filter(None, [self.parse_arch(word)]))

    def gpus_beside(self, cpu: str | None) -> list[GpuArch]:
        return [gpu for gpu in self.gpus if gpu.only_beside in (None, cpu)]

    @abstractmethod
    def parse_expectation(self, text: str) -> str | None:
        """What `--expect` was given, as the platform's name in lower case and perhaps a major."""

    @abstractmethod
    def claims(self, packages: Sequence[Package], framework: FrameworkFacts | None) -> list[Claim]:
        """What the packages' labels say of being built for this platform, best first."""

    def major_of(self, package: Package) -> int | None:
        """The platform's major that a package was built for, if its name or its needs tell."""
        return None

    def package_name(self, name: str, subject: Subject, major: int | None) -> str:
        """The name under which one of its packages is published for this subject."""
        return name

    def library_version(self, opened_as: str, analysis: Analysis) -> str | None:
        """That of an installed copy of one of its libraries."""
        return None

    def why_refused(self, path: str, analysis: Analysis) -> str | None:
        """Why the subject would not use the GPU with that copy, such as "needs 12.1 or later"."""
        return None

    @abstractmethod
    def why_no_gpu(
        self, subject: Subject, launcher: Launcher, variables: Mapping[str, str]
    ) -> StepResult | None:
        """The result of a device step that cannot run on this machine."""

    def driver_needs(self, analysis: Analysis, gpus: Sequence[GpuArch]) -> list[DriverNeed]:
        """What the subject asks of the driver in order to run on these GPUs."""
        return []

    def newest_run_by(self, driver: int) -> Release:
        """The newest version of the platform that a release of its driver runs, if known."""
        return ()

    def first_driver_for(self, version: Release) -> int | None:
        return None

    def compiler_version(self, path: str, analysis: Analysis) -> str | None:
        """That of the platform which one of its compilers is from."""
        return None

    def arch_of_card(self, name: str) -> GpuArch | None:
        """For a name such as A100."""
        return None

    def simulated_gpus(self, driver: int | None) -> Sequence[GpuArch]:
        """Those that `simulate` can play with this release of the driver."""
        return ()

    def simulate(self, machine: SimulatedMachine, folder: Path) -> Simulation:
        """`folder` is empty, and gets its files. Raises CannotRunHereError."""
        raise CannotRunHereError(f"there is no simulator of {self.platform.name}")

    def wants_gpu(self, error: str) -> bool:
        """Whether an error says no more than that there is no driver or no GPU."""
        return False

    def machine_fault(self, error: str) -> str | None:
        """What is wrong with the machine, if a task's error on the GPU says that something is."""
        return None

    @abstractmethod
    def is_present(self, root: Path) -> bool:
        """Whether /dev, /proc or /sys under `root` show one of its GPUs."""

    @abstractmethod
    def examine(
        self, analysis: Analysis, root: Path, launcher: Launcher, variables: Mapping[str, str]
    ) -> GpuSetup:
        """For `doctor`: the driver and the GPUs, with /dev, /proc and /sys under `root`."""


@cache
def vendors() -> Mapping[GpuPlatform, Vendor]:
    """The default one first."""
    found = (module.VENDOR for module in import_from_each("vendor", "vendors"))
    return {
        each.platform: each for each in sorted(found, key=lambda each: not each.platform.is_default)
    }


def find_arch(text: str) -> GpuArch | None:
    return next(filter(None, (vendor.parse_arch(text) for vendor in vendors().values())), None)


def parse_gpu_arch(text: str) -> GpuArch:
    named = (vendor.arch_of_card(text) for vendor in vendors().values())
    if arch := find_arch(text) or next(filter(None, named), None):
        return arch
    examples = " or ".join(vendor.arch_examples for vendor in vendors().values())
    raise CheckError(f"'{text}' is not a GPU architecture: write it like {examples}")


def parse_driver(text: str) -> int:
    if match := re.fullmatch(r"[rR]?([1-9]\d\d)(?:\.\d+)*", text.strip()):
        return int(match[1])
    raise CheckError(f"'{text}' is not a driver's release: write it like 535 or 535.104.05")


def parse_expectation(text: str) -> str:
    word = text.strip().lower()
    spellings = filter(None, (vendor.parse_expectation(word) for vendor in vendors().values()))
    if expectation := "cpu" if word == "cpu" else next(spellings, None):
        return expectation
    examples = ", ".join(vendor.expectation_examples for vendor in vendors().values())
    raise CheckError(f"cannot expect '{text}': use cpu, {examples}")
