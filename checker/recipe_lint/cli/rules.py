"""`recipe-lint rules`."""

from pathlib import Path

import click

from recipe_lint.catalog.catalog import load_catalog
from recipe_lint.cli.output import emit
from recipe_lint.engine.selection import bind_rules
from recipe_lint.support.text import printable


@click.command("rules")
@click.option(
    "--rules",
    "extra",
    multiple=True,
    type=click.Path(path_type=Path),
    help="A rule file, or a folder of them.",
)
def command(extra: tuple[Path, ...]) -> None:
    """List the rules."""
    rules = sorted((bound.rule for bound in bind_rules(load_catalog(extra))), key=lambda r: r.id)
    width = max(len(rule.id) for rule in rules)
    emit("".join(printable(f"{r.id:<{width}}  {r.severity:<7}  {r.summary}") + "\n" for r in rules))
