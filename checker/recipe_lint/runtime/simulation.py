"""A simulated GPU, as far as it is the same for every vendor."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import NamedTuple

from recipe_lint.model.binary import GpuArch
from recipe_lint.model.report import Failure

NO_NUMBERS = "no kernel ran, so no number was computed"


class SimulatedMachine(NamedTuple):
    gpu: GpuArch
    gpus: int = 1
    # The driver's release, such as 535. None is one that is new enough for the build.
    driver: int | None = None
    # The platform's major that the build is for, if that is known.
    build_major: int | None = None


class Journal(NamedTuple):
    """What the processes on a simulated machine have done."""

    # The loader has put the simulator into at least one of them.
    was_in_place: bool
    has_started: bool
    # Libraries: by path, and by the name that was searched for in vain.
    opened: tuple[str, ...]
    not_found: tuple[str, ...]
    # The files whose GPU code the card took, and the names of the kernels.
    loaded: tuple[str, ...]
    launched: tuple[str, ...]
    # What the real card and driver would have refused too.
    refusals: tuple[Failure, ...]
    # What they would have done, and the simulator cannot.
    beyond: tuple[str, ...]


class Simulation(ABC):
    # Such as "A100 (sm_80)".
    card: str

    @abstractmethod
    def variables(self, given: Mapping[str, str]) -> dict[str, str]:
        """With those that put a process, and its children, on this machine."""

    @abstractmethod
    def journal(self) -> Journal: ...
