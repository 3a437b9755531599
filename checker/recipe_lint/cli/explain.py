"""`recipe-lint explain`."""

from collections.abc import Mapping
from pathlib import Path

import click

from recipe_lint.catalog.catalog import load_catalog
from recipe_lint.cli.output import emit
from recipe_lint.support.text import printable


@click.command("explain")
@click.argument("name", metavar="RULE")
@click.option(
    "--rules",
    "extra",
    multiple=True,
    type=click.Path(path_type=Path),
    help="A rule file, or a folder of them.",
)
def command(name: str, extra: tuple[Path, ...]) -> None:
    """Explain a rule: the fault, how to confirm it by hand, and the fix."""
    rule = load_catalog(extra).rule(name)
    fixes = rule.fix if isinstance(rule.fix, Mapping) else {"any": rule.fix}
    lines = [
        f"{rule.id} ({rule.severity}): {rule.summary}",
        "",
        *rule.explanation.splitlines(),
        "",
        *(f"Fix{'' if key == 'any' else f' ({key})'}: {fix}" for key, fix in fixes.items()),
    ]
    emit("".join(printable(line) + "\n" for line in lines))
