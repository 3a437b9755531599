"""GPUs in the terms that every vendor shares."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from recipe_lint.support.versions import Release, release


class GpuPlatform(NamedTuple):
    """A vendor's software for its GPUs, under the names that reports use."""

    name: str
    vendor: str


class Claim(NamedTuple):
    """One piece of evidence that a build was meant to use a GPU platform, and which major."""

    evidence: str
    major: int | None = None


class GpuArch(ABC):
    """What a piece of GPU code was compiled for. Each vendor has a hashable subclass."""

    @property
    @abstractmethod
    def gpu(self) -> "GpuArch":
        """The GPU that this code is named after."""

    @property
    @abstractmethod
    def version(self) -> str:
        """Its generation as a number, which a rule's `gpu-archs` range is held against."""

    @abstractmethod
    def runs_on(self, gpu: "GpuArch") -> bool: ...

    def sort_key(self) -> tuple[Release, str]:
        return release(self.version), str(self)

    def __lt__(self, other: "GpuArch") -> bool:
        return self.sort_key() < other.sort_key()
