"""The machine that a subject is to run on."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from recipe_lint.model.binary import GpuArch
from recipe_lint.support.versions import Release

# In `Hit.about`: the driver is too old. It is conda's name for the driver.
DRIVER = "__cuda"


class Machine(NamedTuple):
    """From this computer, from an image, or from the user's description. What is unknown is empty.

    An image has files and variables, but its GPUs and their driver come from outside.
    """

    # Whose files surround the subject, if anybody's are known.
    files_of: Literal["computer", "image"] | None = None
    variables: Mapping[str, str] = {}
    # By variable: the step of an image's build that has set it.
    set_by: Mapping[str, str] = {}
    # The folder of the C library that Python runs on, and its version.
    libc_folder: str | None = None
    glibc: str | None = None
    gpus: tuple[GpuArch, ...] = ()
    # The driver's release, such as 535, and the newest version of the GPU platform that it runs.
    driver: int | None = None
    driver_runs: Release = ()


class DriverNeed(NamedTuple):
    """A reason for which the driver has to run this version of the GPU platform."""

    # Empty if something is needed, but the version cannot be told.
    version: Release
    package: str
    evidence: str
    # For portable code that the driver has to compile: the compiler that made it.
    compiled_by: str | None = None
