"""The options that `graph`, `diff` and `audit` have in common."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from recipe_lint.cli.destinations import plan_destinations
from recipe_lint.cli.shared_options import complete_rule, configuration_options
from recipe_lint.targets import find_targets

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]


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


subject_options = _together(
    click.option("--package", multiple=True, metavar="NAME", help="Of several packages: which."),
    click.option("--root", type=click.Path(), metavar="DIR", help="Look paths up under DIR."),
)

rule_options = _together(
    click.option("--solve", is_flag=True, help="Resolve the dependencies, without installing."),
    click.option(
        "-c", "--channel", "channels", multiple=True, metavar="CHANNEL", help="For --solve."
    ),
    click.option("--expect", metavar="cpu|cuda|cuda12|...", help="What a build was meant to be."),
    click.option("--gpu-arch", multiple=True, metavar="sm_90[,...]", help="GPUs to be covered."),
    configuration_options,
    _rule_option("--select", "Run only these rules."),
    _rule_option("--ignore", "Leave these rules out."),
)


def output_options(*formats: str) -> Decorator:
    """The first format is the default."""
    choice = click.Choice(formats, case_sensitive=False)
    path = click.Path(path_type=Path)
    return _together(
        click.option("--format", "format_name", type=choice, default=formats[0]),
        click.option("-o", "--output", type=path, metavar="FILE", help="Write to FILE."),
    )


def require_writable(
    output: Path | None, arguments: Sequence[str], root: Path | None = None
) -> None:
    """Before the slow work starts, and never over or inside a target."""
    if output:
        plan_destinations("text", output, (), arguments, find_targets(arguments, root))
