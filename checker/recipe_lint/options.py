"""What the user asked for."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from recipe_lint.elf.facts import GpuArch


@dataclass(frozen=True)
class Options:
    quick: bool = False
    solve: bool = False
    channels: tuple[str, ...] = ()
    runtime: bool = False
    require_gpu: bool = False
    # Seconds for each task of a runtime step.
    timeout: float = 120
    packages: tuple[str, ...] = ()
    # "cpu", "cuda", or "cuda" with a major.
    expect: str | None = None
    gpu_archs: tuple[GpuArch, ...] = ()
    root: Path | None = None
    rules: tuple[Path, ...] = ()
    select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    fail_on: Literal["error", "warning"] = "error"
