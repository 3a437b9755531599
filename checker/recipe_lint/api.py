"""`recipe_lint.check()`, and the checking of options that it shares with the command."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from recipe_lint.elf.facts import GpuArch
from recipe_lint.environment.claims import parse_expectation
from recipe_lint.options import Options
from recipe_lint.pipeline import check_targets
from recipe_lint.report import Report
from recipe_lint.support.errors import CheckError

StrPath = str | os.PathLike[str]
Names = str | Iterable[str]


def check(
    target: StrPath | Iterable[StrPath],
    *,
    quick: bool = False,
    solve: bool = False,
    channels: Names = (),
    runtime: bool = False,
    require_gpu: bool = False,
    timeout: float = Options.timeout,
    package: Names = (),
    expect: str | None = None,
    gpu_arch: Names = (),
    root: StrPath | None = None,
    rules: StrPath | Iterable[StrPath] = (),
    select: Names = (),
    ignore: Names = (),
    fail_on: Literal["error", "warning"] = "error",
) -> Report:
    """Check one target or several, with the options of `recipe-lint check`.

    Raises CheckError for a bad option, or if no target could be checked. Where only some could
    not, their reports have `error` set.
    """
    arguments = _paths(target)
    if not arguments:
        raise CheckError("nothing to check: no target was given")
    options = make_options(
        quick=quick,
        solve=solve,
        channels=channels,
        runtime=runtime,
        require_gpu=require_gpu,
        timeout=timeout,
        package=package,
        expect=expect,
        gpu_arch=gpu_arch,
        root=root,
        rules=rules,
        select=select,
        ignore=ignore,
        fail_on=fail_on,
    )
    report = check_targets(arguments, options)
    if all(each.error for each in report.reports):
        raise CheckError("; ".join(f"{each.target}: {each.error}" for each in report.reports))
    return report


def make_options(
    *,
    quick: bool = False,
    solve: bool = False,
    channels: Names = (),
    runtime: bool = False,
    require_gpu: bool = False,
    timeout: float = Options.timeout,
    package: Names = (),
    expect: str | None = None,
    gpu_arch: Names = (),
    root: StrPath | None = None,
    rules: StrPath | Iterable[StrPath] = (),
    select: Names = (),
    ignore: Names = (),
    fail_on: Literal["error", "warning"] = "error",
) -> Options:
    if quick and (runtime or require_gpu):
        raise CheckError("--quick does not read the payload, so it cannot go with --runtime")
    if fail_on not in ("error", "warning"):
        raise CheckError(f"cannot fail on '{fail_on}': use error or warning")
    if not timeout > 0:
        raise CheckError("the time limit must be above zero")
    return Options(
        quick=quick,
        solve=solve,
        channels=tuple([channels] if isinstance(channels, str) else channels),
        runtime=runtime or require_gpu,
        require_gpu=require_gpu,
        timeout=timeout,
        packages=_words(package),
        expect=None if expect is None else parse_expectation(expect),
        gpu_archs=tuple(map(_gpu_arch, _words(gpu_arch))),
        root=None if root is None else Path(root),
        rules=tuple(map(Path, _paths(rules))),
        select=_words(select),
        ignore=_words(ignore),
        fail_on=fail_on,
    )


def _paths(value: StrPath | Iterable[StrPath]) -> list[str]:
    paths = [value] if isinstance(value, str | os.PathLike) else value
    return [os.fspath(path) for path in paths]


def _words(value: Names) -> tuple[str, ...]:
    return tuple(re.findall(r"[^,;\s]+", value if isinstance(value, str) else ",".join(value)))


def _gpu_arch(text: str) -> GpuArch:
    arch = GpuArch.parse(text.upper().removesuffix("+PTX"))
    if arch is None:
        raise CheckError(f"'{text}' is not a GPU architecture: write it like sm_90 or 9.0")
    return arch
