"""`check`, for Python and for the command line, and the checking of its options."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack

from recipe_lint.commands.destinations import plan_destinations
from recipe_lint.commands.pipeline import Pipeline
from recipe_lint.commands.targets import find_targets
from recipe_lint.model.options import Options, split_words
from recipe_lint.model.report import NOTHING_CHECKED, Report
from recipe_lint.output.rendering import render
from recipe_lint.output.writing import complain, emit, wants_colour
from recipe_lint.support.errors import CheckError
from recipe_lint.support.records import suggest
from recipe_lint.vendors.interface import parse_expectation, parse_gpu_arch

StrPath = str | os.PathLike[str]
Names = str | Iterable[str]


class Choices(TypedDict, total=False):
    """The options of `recipe-lint check`, as keyword arguments."""

    quick: bool
    solve: bool
    channels: Names
    runtime: bool
    require_gpu: bool
    timeout: float
    package: Names
    expect: str | None
    gpu_arch: Names
    root: StrPath | None
    rules: StrPath | Iterable[StrPath]
    select: Names
    ignore: Names
    fail_on: Literal["error", "warning"] | None
    config: StrPath | None
    no_config: bool
    jobs: int | None


def check(target: StrPath | Iterable[StrPath], **choices: Unpack[Choices]) -> Report:
    """Check one target or several, with the options of `recipe-lint check`.

    Raises CheckError for a bad option, or if no target could be checked. Where only some could
    not, their reports have `error` set.
    """
    arguments = _paths(target)
    if not arguments:
        raise CheckError("nothing to check: no target was given")
    options = make_options(**choices)
    report = Pipeline(options, find_targets(arguments, options.root)).run()
    if all(each.error for each in report.reports):
        raise CheckError("; ".join(f"{each.target}: {each.error}" for each in report.reports))
    return report


def make_options(**choices: Unpack[Choices]) -> Options:
    for name in choices.keys() - Choices.__optional_keys__:
        raise TypeError(f"there is no option '{name}'; {suggest(name, Choices.__optional_keys__)}")
    channels, expect = choices.get("channels", ()), choices.get("expect")
    options = Options(
        quick=choices.get("quick", False),
        solve=choices.get("solve", False),
        channels=tuple([channels] if isinstance(channels, str) else channels),
        runtime=choices.get("runtime") or choices.get("require_gpu", False),
        require_gpu=choices.get("require_gpu", False),
        timeout=choices.get("timeout", Options.timeout),
        packages=_words(choices.get("package", ())),
        expect=None if expect is None else parse_expectation(expect),
        gpu_archs=tuple(map(parse_gpu_arch, _words(choices.get("gpu_arch", ())))),
        root=_path(choices.get("root")),
        rules=tuple(map(Path, _paths(choices.get("rules", ())))),
        select=_words(choices.get("select", ())),
        ignore=_words(choices.get("ignore", ())),
        fail_on=choices.get("fail_on"),
        config=_path(choices.get("config")),
        no_config=choices.get("no_config", False),
        jobs=choices.get("jobs"),
    )
    _require_sense(options)
    return options


def _require_sense(options: Options) -> None:
    if options.quick and options.runtime:
        raise CheckError("--quick does not read the payload, so it cannot go with --runtime")
    if options.fail_on not in (None, "error", "warning"):
        raise CheckError(f"cannot fail on '{options.fail_on}': use error or warning")
    if not options.timeout > 0:
        raise CheckError("the time limit must be above zero")
    if options.jobs is not None and options.jobs < 1:
        raise CheckError("the number of jobs must be at least 1")
    if options.config and options.no_config:
        raise CheckError("--config cannot go with --no-config")


def _path(value: StrPath | None) -> Path | None:
    return None if value is None else Path(value)


def _paths(value: StrPath | Iterable[StrPath]) -> list[str]:
    paths = [value] if isinstance(value, str | os.PathLike) else value
    return [os.fspath(path) for path in paths]


def _words(value: Names) -> tuple[str, ...]:
    return split_words(value if isinstance(value, str) else ",".join(value))


def run_check(
    targets: Sequence[str],
    format_name: str,
    output: Path | None,
    also: Sequence[str],
    recipe_dir: str,
    **given: Any,
) -> int:
    options = make_options(**given)
    found = find_targets(targets, options.root)
    destinations = plan_destinations((format_name, output), also, targets, found)
    report = Pipeline(options, found).run()
    for path in report.ignored_configurations:
        complain(f"{path} is inside what is being checked, and so is not obeyed", "note")
    for each in report.reports:
        if each.error:
            complain(f"{each.target}: {each.error}")
    if report.checked_nothing:
        complain(NOTHING_CHECKED)
    for name, file in destinations:
        emit(render(report, name, wants_colour(file), recipe_dir), file)
    return report.exit_code
