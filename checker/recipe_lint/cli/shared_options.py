"""Options that several commands take, and their completion."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from recipe_lint.api import make_options
from recipe_lint.engine.setup import Setup
from recipe_lint.support.errors import CheckError

F = TypeVar("F", bound=Callable[..., Any])


def configuration_options(command: F) -> F:
    """Adds `config`, `no_config` and `rules`, which `make_options` takes."""
    for option in (
        click.option(
            "--rules", multiple=True, type=click.Path(), help="A rule file, or a folder of them."
        ),
        click.option("--no-config", is_flag=True, help="Do not look for recipe-lint.yaml."),
        click.option(
            "--config",
            type=click.Path(),
            metavar="FILE",
            help="Use FILE instead of the nearest recipe-lint.yaml.",
        ),
    ):
        command = option(command)
    return command


def complete_rule(context: click.Context, parameter: click.Parameter, start: str) -> list[str]:
    given = context.params
    try:
        options = make_options(rules=given.get("rules") or (), config=given.get("config"))
        names = Setup(options, []).catalog.rules
    except CheckError:
        return []
    earlier, comma, last = start.rpartition(",")
    return [earlier + comma + name for name in sorted(names) if name.startswith(last.lower())]
