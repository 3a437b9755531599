"""Options that several commands take. Their names are those that `make_options` takes."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from recipe_lint.output.writing import log_to_standard_error
from recipe_lint.support.errors import CheckError, log

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]


def complete_rule(context: click.Context, parameter: click.Parameter, start: str) -> list[str]:
    from recipe_lint.checks.engine.setup import Setup
    from recipe_lint.commands.api import make_options

    given = context.params
    try:
        options = make_options(rules=given.get("rules") or (), config=given.get("config"))
        names = Setup(options, []).catalog.rules
    except CheckError:
        return []
    earlier, comma, last = start.rpartition(",")
    return [earlier + comma + name for name in sorted(names) if name.startswith(last.lower())]


def _together(*decorators: Decorator) -> Decorator:
    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def switch(names: str, meaning: str, **more: Any) -> Decorator:
    return click.option(*names.split(), is_flag=True, help=meaning, **more)


def option(usage: str, meaning: str, **more: Any) -> Decorator:
    """`usage` is as the help shows it, such as "-j --jobs N", then perhaps the parameter's name."""
    words = usage.split()
    names = [word for word in words if word.startswith("-")]
    metavar, *parameter = words[len(names) :]
    more = {"metavar": metavar, "help": meaning, "show_default": "default" in more, **more}
    return click.option(*names, *parameter, **more)


subject_options = _together(
    option("--package NAME", "Of several packages: one to check.", multiple=True),
    option("--root DIR", "Look absolute paths up under DIR.", type=click.Path()),
)

recipe_options = _together(
    option(
        "-m --variant-config FILE",
        "A variant file of the recipe.  [default: those for Linux in .ci_support/]",
        type=click.Path(),
        multiple=True,
    ),
    option("--recipe PATH", "The recipe of a built package that has none.", type=click.Path()),
)

configuration_options = _together(
    option("--config FILE", "Use FILE instead of the nearest recipe-lint.yaml.", type=click.Path()),
    switch("--no-config", "Do not look for recipe-lint.yaml."),
    option("--rules PATH", "A rule file, or a folder of them.", type=click.Path(), multiple=True),
)

rule_options = _together(
    switch("--solve", "Resolve the dependencies, without installing them."),
    switch("--deep", "As --solve, and read the dependencies' binaries."),
    click.option(
        "--resolution",
        type=click.Choice(["highest", "lowest"], case_sensitive=False),
        help="Which end of the declared ranges to solve for.  [default: highest]",
    ),
    option("-c --channel CHANNEL channels", "A channel to resolve against.", multiple=True),
    click.option(
        "--expect", metavar="cpu|cuda|cuda12|rocm|...", help="What the build was meant to be."
    ),
    option("--gpu-arch A100,sm_90,...", "GPUs that it has to run on.", multiple=True),
    option("--driver RELEASE", "NVIDIA's driver that it has to run with, such as 535."),
    option("--glibc VERSION", "The glibc that it has to run with, such as 2.28."),
    configuration_options,
    option("--select RULE", "Run only these rules.", multiple=True, shell_complete=complete_rule),
    option("--ignore RULE", "Leave these rules out.", multiple=True, shell_complete=complete_rule),
)


def command(name: str, **more: Any) -> Decorator:
    """A command, with the `-v` that every one takes."""

    def start_log(context: click.Context, parameter: click.Parameter, is_wanted: bool) -> None:
        context.with_resource(log_to_standard_error())
        if is_wanted:
            log.setLevel(logging.DEBUG)

    meaning = "Leave nothing out of the report, and log each step to standard error."
    verbose = switch("-v --verbose", meaning, expose_value=False, callback=start_log)
    return _together(click.command(name, **more), verbose)


targets_argument = click.argument(
    "targets", metavar="TARGET...", nargs=-1, required=True, type=click.Path(readable=False)
)


fail_on_option = click.option(
    "--fail-on",
    type=click.Choice(["error", "warning"], case_sensitive=False),
    help="The least severity that gives exit status 1.  [default: error]",
)


def output_options(
    *formats: str, choosing: str = "The format.", writing: str = "Write to FILE."
) -> Decorator:
    """The first format is the default."""
    choice = click.Choice(formats, case_sensitive=False)
    path = click.Path(path_type=Path, readable=False)
    return _together(
        click.option("--format", "format_name", type=choice, default=formats[0], help=choosing),
        click.option("-o", "--output", type=path, metavar="FILE", help=writing),
    )
