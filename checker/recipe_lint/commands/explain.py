"""`recipe-lint explain`."""

from collections.abc import Mapping
from typing import Any

import click

from recipe_lint.checks.engine.setup import Setup
from recipe_lint.commands.api import make_options
from recipe_lint.commands.shared_options import complete_rule, configuration_options, verbose_option
from recipe_lint.output.writing import emit
from recipe_lint.support.text import printable


@click.command("explain")
@click.argument("name", metavar="RULE", shell_complete=complete_rule)
@configuration_options
@verbose_option
def command(name: str, **given: Any) -> None:
    """Explain a rule: the fault, how to confirm it by hand, and the fix."""
    setup = Setup(make_options(**given), [])
    rule = setup.with_severity(setup.catalog.rule(name))
    fixes = rule.fix if isinstance(rule.fix, Mapping) else {"any": rule.fix}
    lines = [
        f"{rule.id} ({rule.severity}): {rule.summary}",
        "",
        *rule.explanation.splitlines(),
        "",
        *(f"Fix{'' if key == 'any' else f' ({key})'}: {fix}" for key, fix in fixes.items()),
    ]
    emit("".join(printable(line) + "\n" for line in lines))
