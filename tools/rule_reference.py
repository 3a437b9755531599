"""The built-in rules as a page of the manual."""

import re

from recipe_lint.checks.engine.selection import BoundRule, bind_rules, load_catalog
from recipe_lint.support.groups import grouped

_INTRODUCTION = """\
<!-- Generated from rules/*.yaml by `python -m tools.generate`. Edit those, not this page. -->

# Rules

This page lists every rule. Its full explanation is in [its rule file](../rules). `explain` prints
that: why the fault matters, how to confirm it by hand, the fix, and the waiver to paste.

```sh
recipe-lint explain cuda-library-missing
```

A rule reports its milder cases with a lower severity. For something that is absent,
[one table](verdicts.md) says when. [Configuration](configuration.md) shows how to leave a rule out
or change its severity."""

_HEADINGS = {
    "metadata": "Rules that read only metadata",
    "payload": "Rules that read binaries",
    "binaries": "Rules that read binaries",
    "runtime": "Rules that need `--runtime`",
    "machine": "Rules of `doctor`",
    "configuration": "Rules about the configuration",
}


def rule_reference() -> str:
    rules = sorted(bind_rules(load_catalog()), key=lambda bound: bound.rule.id)
    groups = grouped(rules, lambda bound: _HEADINGS[bound.check.reads])
    blocks = [_INTRODUCTION]
    for heading in dict.fromkeys(_HEADINGS.values()):
        rows = ["| Rule | Severity | Finds |", "|---|---|---|", *map(_row, groups[heading])]
        blocks += [f"## {heading}", "\n".join(rows)]
    return "\n\n".join(blocks) + "\n"


def _row(bound: BoundRule) -> str:
    rule = bound.rule
    # A summary is plain text, apart from code in backticks.
    summary = re.sub(r"(`[^`]*`)|([*<$|_])", lambda m: m[1] or f"\\{m[2]}", rule.summary)
    return f"| `{rule.id}` | {rule.severity} | {summary} |"
