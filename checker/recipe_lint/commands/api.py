"""`check`, for Python and for the command line, and the checking of its options."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack

from recipe_lint.commands.destinations import plan_destinations
from recipe_lint.model.options import Options, parse_glibc, split_words
from recipe_lint.model.report import NOTHING_CHECKED, Report
from recipe_lint.output.rendering import render
from recipe_lint.output.writing import complain, emit, wants_colour
from recipe_lint.pipeline.flow import Pipeline
from recipe_lint.pipeline.targets import search
from recipe_lint.support.errors import CheckError
from recipe_lint.support.records import suggest
from recipe_lint.support.runs import one_run
from recipe_lint.vendors.interface import parse_driver, parse_expectation, parse_gpu_arch

StrPath = str | os.PathLike[str]
Names = str | Iterable[str] | None
Paths = StrPath | Iterable[StrPath] | None


class Choices(TypedDict, total=False):
    """The options of `recipe-lint check`, as keyword arguments. None is the default."""

    quick: bool
    solve: bool
    deep: bool
    resolution: Literal["highest", "lowest"] | None
    channels: Paths
    runtime: bool
    require_gpu: bool
    no_sandbox: bool
    timeout: float | None
    package: Names
    expect: str | None
    gpu_arch: Names
    driver: str | int | None
    glibc: str | None
    root: StrPath | None
    variant_config: Paths
    recipe: StrPath | None
    rules: Paths
    select: Names
    ignore: Names
    fail_on: Literal["error", "warning"] | None
    config: StrPath | None
    no_config: bool
    baseline: StrPath | None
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
    with one_run():
        targets, left_out = search(arguments, options)
        report = Pipeline(options, targets).run(left_out)
    if all(each.error for each in report.reports):
        raise CheckError("; ".join(f"{each.target}: {each.error}" for each in report.reports))
    return report


def make_options(**choices: Unpack[Choices]) -> Options:
    for name in choices.keys() - Choices.__optional_keys__:
        raise TypeError(f"there is no option '{name}'; {suggest(name, Choices.__optional_keys__)}")
    expect, timeout, driver = choices.get("expect"), choices.get("timeout"), choices.get("driver")
    options = Options(
        quick=bool(choices.get("quick")),
        solve=bool(choices.get("solve") or choices.get("deep")),
        deep=bool(choices.get("deep")),
        resolution=choices.get("resolution") or "highest",
        channels=_channels(choices.get("channels")),
        runtime=bool(choices.get("runtime") or choices.get("require_gpu")),
        require_gpu=bool(choices.get("require_gpu")),
        sandbox=not choices.get("no_sandbox"),
        timeout=Options.timeout if timeout is None else timeout,
        packages=_words(choices.get("package", ())),
        expect=None if expect is None else parse_expectation(expect),
        gpu_archs=tuple(map(parse_gpu_arch, _words(choices.get("gpu_arch", ())))),
        driver=None if driver is None else parse_driver(str(driver)),
        glibc=None if (glibc := choices.get("glibc")) is None else parse_glibc(str(glibc)),
        root=_path(choices.get("root")),
        variant_config=tuple(map(Path, _paths(choices.get("variant_config")))),
        recipe=_path(choices.get("recipe")),
        rules=tuple(map(Path, _paths(choices.get("rules", ())))),
        select=_words(choices.get("select", ())),
        ignore=_words(choices.get("ignore", ())),
        fail_on=choices.get("fail_on"),
        config=_path(choices.get("config")),
        no_config=bool(choices.get("no_config")),
        baseline=_path(choices.get("baseline")),
        jobs=choices.get("jobs"),
    )
    _require_sense(options)
    return options


def _require_sense(options: Options) -> None:
    if options.quick and (options.runtime or options.deep):
        other = "--runtime" if options.runtime else "--deep"
        raise CheckError(f"--quick does not read the payload, so it cannot go with {other}")
    if options.resolution not in ("highest", "lowest"):
        raise CheckError(f"there is no resolution '{options.resolution}': use highest or lowest")
    if options.resolution == "lowest" and not (options.solve or options.runtime):
        raise CheckError("--resolution lowest needs --deep, --runtime or --solve")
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


def _listed(value: Paths) -> list[StrPath]:
    return [value] if isinstance(value, str | os.PathLike) else list(value or ())


def _paths(value: Paths) -> list[str]:
    return [os.fspath(path) for path in _listed(value)]


def _channels(value: Paths) -> tuple[str, ...]:
    """A Path is a folder, even where its spelling could be a channel's name."""
    return tuple(
        each if isinstance(each, str) else os.path.abspath(each) for each in _listed(value)
    )


def _words(value: Names) -> tuple[str, ...]:
    return split_words(value if isinstance(value, str) else ",".join(value or ()))


def run_check(
    targets: Sequence[str],
    format_name: str,
    output: Path | None,
    also: Sequence[str],
    recipe_dir: str,
    **given: Any,
) -> int:
    options = make_options(**given)
    found, left_out = search(targets, options)
    destinations = plan_destinations((format_name, output), also, targets, found)
    report = Pipeline(options, found).run(left_out)
    for path in report.ignored_configurations:
        complain(f"{path} is inside what is being checked, and so is not obeyed", "note")
    # A text report on standard output says these things itself.
    is_told = ("text", None) in destinations
    for each in report.reports:
        if each.error:
            complain(f"{each.target}: {each.error}")
        for demand in each.undecided if each.exit_code() == 2 and not is_told else ():
            complain(f"{each.target}: {demand}")
    if report.checked_nothing and not is_told:
        complain(NOTHING_CHECKED)
    for name, file in destinations:
        emit(render(report, name, wants_colour(file), recipe_dir), file)
    return report.exit_code
