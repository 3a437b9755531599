"""`recipe-lint rules` and `recipe-lint explain`."""

from collections.abc import Mapping
from typing import Any

import click

from recipe_lint.checks.base import all_checks
from recipe_lint.checks.engine.setup import Setup
from recipe_lint.commands import flags
from recipe_lint.commands.api import make_options
from recipe_lint.output.writing import emit
from recipe_lint.support.text import printable

_WAIVER = """
To waive a finding, put this in recipe-lint.yaml, with your package's name and your reason:

format: 1
waivers:
  - rule: {rule}
    package: NAME
    reason: WHY IT IS ACCEPTABLE
"""


@flags.command("rules")
@flags.configuration_options
def rules(**given: Any) -> None:
    """List the rules."""
    setup = Setup(make_options(**given), [])
    rules = [setup.with_severity(rule) for _, rule in sorted(setup.catalog.rules.items())]
    width = max(len(rule.id) for rule in rules)
    emit("".join(printable(f"{r.id:<{width}}  {r.severity:<7}  {r.summary}") + "\n" for r in rules))


@flags.command("explain")
@click.argument("name", metavar="RULE", shell_complete=flags.complete_rule)
@flags.configuration_options
def explain(name: str, **given: Any) -> None:
    """Explain a rule: the fault, how to confirm it by hand, the fix, and a waiver."""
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
    if all_checks()[rule.check].reads != "configuration":
        lines += _WAIVER.format(rule=rule.id).splitlines()
    emit("".join(printable(line) + "\n" for line in lines))
