"""`recipe-lint rules`."""

from typing import Any

import click

from recipe_lint.checks.engine.setup import Setup
from recipe_lint.commands.api import make_options
from recipe_lint.commands.shared_options import configuration_options, verbose_option
from recipe_lint.output.writing import emit
from recipe_lint.support.text import printable


@click.command("rules")
@configuration_options
@verbose_option
def command(**given: Any) -> None:
    """List the rules."""
    setup = Setup(make_options(**given), [])
    rules = [setup.with_severity(rule) for _, rule in sorted(setup.catalog.rules.items())]
    width = max(len(rule.id) for rule in rules)
    emit("".join(printable(f"{r.id:<{width}}  {r.severity:<7}  {r.summary}") + "\n" for r in rules))
