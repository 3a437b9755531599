"""Options that several commands take. Their names are those that `make_options` takes."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from recipe_lint.support.errors import CheckError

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


def _rule_option(name: str, meaning: str) -> Decorator:
    return click.option(
        name, multiple=True, metavar="RULE", shell_complete=complete_rule, help=meaning
    )


def _start_log(context: click.Context, parameter: click.Parameter, is_wanted: bool) -> None:
    if is_wanted:
        from recipe_lint.output.verbose import log_to_standard_error

        context.with_resource(log_to_standard_error())


verbose_option = click.option(
    "-v",
    "--verbose",
    is_flag=True,
    expose_value=False,
    callback=_start_log,
    help="Log what is read, searched, chosen and skipped, to standard error.",
)

targets_argument = click.argument(
    "targets", metavar="TARGET...", nargs=-1, required=True, type=click.Path(readable=False)
)

subject_options = _together(
    click.option(
        "--package", multiple=True, metavar="NAME", help="Of several packages: one to check."
    ),
    click.option(
        "--root", type=click.Path(), metavar="DIR", help="Look absolute paths up under DIR."
    ),
)

configuration_options = _together(
    click.option(
        "--config",
        type=click.Path(),
        metavar="FILE",
        help="Use FILE instead of the nearest recipe-lint.yaml.",
    ),
    click.option("--no-config", is_flag=True, help="Do not look for recipe-lint.yaml."),
    click.option(
        "--rules", multiple=True, type=click.Path(), help="A rule file, or a folder of them."
    ),
)

rule_options = _together(
    click.option(
        "--solve", is_flag=True, help="Resolve the dependencies, without installing them."
    ),
    click.option(
        "-c",
        "--channel",
        "channels",
        multiple=True,
        metavar="CHANNEL",
        help="A channel to resolve against.",
    ),
    click.option("--expect", metavar="cpu|cuda|cuda12|...", help="What the build was meant to be."),
    click.option(
        "--gpu-arch", multiple=True, metavar="sm_90[,...]", help="GPUs that the build must cover."
    ),
    configuration_options,
    _rule_option("--select", "Run only these rules."),
    _rule_option("--ignore", "Leave these rules out."),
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
