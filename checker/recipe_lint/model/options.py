"""What the user asked for."""

import re
from dataclasses import dataclass
from pathlib import Path
from string import ascii_lowercase, digits
from typing import Literal

from recipe_lint.model.binary import GpuArch
from recipe_lint.model.rule import Demand
from recipe_lint.support.errors import CheckError
from recipe_lint.support.limits import TASK_SECONDS


@dataclass(frozen=True)
class Options:
    quick: bool = False
    solve: bool = False
    # It implies `solve`.
    deep: bool = False
    resolution: Literal["highest", "lowest"] = "highest"
    channels: tuple[str, ...] = ()
    runtime: bool = False
    require_gpu: bool = False
    sandbox: bool = True
    # Seconds for each task of a runtime step.
    timeout: float = TASK_SECONDS
    packages: tuple[str, ...] = ()
    # "cpu", or a GPU platform's name in lower case, with or without a major.
    expect: str | None = None
    gpu_archs: tuple[GpuArch, ...] = ()
    # The rest of the machine that it has to run on: the driver's release, and glibc's version.
    driver: int | None = None
    glibc: str | None = None
    root: Path | None = None
    # The variant files of a recipe, and the recipe of a built package that has none.
    variant_config: tuple[Path, ...] = ()
    recipe: Path | None = None
    rules: tuple[Path, ...] = ()
    select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    # None leaves it to the configuration.
    fail_on: Literal["error", "warning"] | None = None
    config: Path | None = None
    no_config: bool = False
    # An earlier JSON report, whose findings do not count.
    baseline: Path | None = None
    # How many packages are checked at once. None goes by the number of CPUs.
    jobs: int | None = None
    # The machine is judged too, and the rules' `doctor` sections apply.
    doctor: bool = False

    @property
    def expected_platform(self) -> str | None:
        return self.expect.rstrip(digits) if self.expect and self.expect != "cpu" else None

    @property
    def expected_major(self) -> int | None:
        return int(major) if (major := (self.expect or "").lstrip(ascii_lowercase)) else None

    @property
    def demands(self) -> dict[Demand, str]:
        """Each with the option that makes it. A CPU build is what every build can serve as."""
        demands: dict[Demand, str] = {}
        if self.expected_platform:
            demands["expect"] = f"--expect {self.expect}"
        if self.expected_major is not None:
            demands["expect-major"] = f"--expect {self.expect}"
        if self.gpu_archs and not self.doctor:
            demands["gpu-arch"] = f"--gpu-arch {','.join(map(str, self.gpu_archs))}"
        if self.driver:
            demands["driver"] = f"--driver {self.driver}"
        if self.glibc:
            demands["glibc"] = f"--glibc {self.glibc}"
        if self.require_gpu:
            demands["require-gpu"] = "--require-gpu"
        return demands


def parse_glibc(text: str) -> str:
    """Also as a distribution's package or a wheel's tag spells it: 2.28-251.el8, 2_28."""
    if match := re.fullmatch(r"2[._]([1-9]\d)(?:[-._]\S*)?", text.strip()):
        return f"2.{match[1]}"
    raise CheckError(
        f"'{text}' is not a version of glibc: write it like 2.28, from `ldd --version`"
    )


def split_words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^,;\s]+", text))
