"""The built-in rules as a page of the manual."""

import re
from collections.abc import Iterator, Mapping

from recipe_lint.checks.engine.selection import BoundRule, bind_rules, load_catalog
from recipe_lint.model.rule import Rule, When

_INTRODUCTION = """\
<!-- Generated from rules/*.yaml by `python -m tools.generate`. Edit those, not this page. -->

# Rules

`recipe-lint explain RULE` prints the same text. A word in braces is filled in for each finding.
[Configuration](configuration.md) shows how to leave a rule out, change its severity or waive a
finding. For what is absent, [one table](verdicts.md) says when an error is only a warning."""

_READS = {
    "payload": "binaries",
    "metadata": "metadata",
    "binaries": "binaries",
    "runtime": "`--runtime`",
    "machine": "`doctor`",
    "configuration": "configuration",
}


def rule_reference() -> str:
    rules = sorted(bind_rules(load_catalog()), key=lambda bound: bound.rule.id)
    table = ["| Rule | Severity | Needs | Finds |", "|---|---|---|---|", *map(_row, rules)]
    sections = [block for bound in rules for block in _section(bound.rule) if block]
    return "\n\n".join([_INTRODUCTION, "\n".join(table), *sections]) + "\n"


def _row(bound: BoundRule) -> str:
    rule = bound.rule
    summary = _prose(rule.summary).replace("|", r"\|")
    return (
        f"| [`{rule.id}`](#{rule.id}) | {rule.severity} | {_READS[bound.check.reads]} | {summary} |"
    )


def _section(rule: Rule) -> Iterator[str]:
    yield f"## {rule.id}"
    yield _prose(rule.summary)
    milder = {case.severity for case in rule.cases.values()} - {None, rule.severity}
    others = f" (in some cases {' or '.join(sorted(map(str, milder)))})" if milder else ""
    facts = [f"Severity: {rule.severity}{others}"]
    if conditions := list(_conditions(rule.when)):
        facts.append(f"Applies to: {', '.join(conditions)}")
    if rule.aliases:
        facts.append(f"Former ids: {', '.join(f'`{name}`' for name in rule.aliases)}")
    fixes = rule.fix if isinstance(rule.fix, Mapping) else {"any": rule.fix}
    facts += [f"Fix{'' if key == 'any' else f' ({key})'}: {fix}" for key, fix in fixes.items()]
    yield "\n".join(f"- {_prose(fact)}" for fact in facts)
    yield _prose(rule.explanation)


def _conditions(when: When) -> Iterator[str]:
    if when.framework:
        yield when.framework
    yield from (f"`{pattern}`" for pattern in when.packages)
    if when.versions:
        yield f"versions `{when.versions}`"
    if when.cuda is not None:
        yield "CUDA builds" if when.cuda else "builds without CUDA"
    if when.ecosystems:
        yield f"{' and '.join(when.ecosystems)} packages"


def _prose(text: str) -> str:
    """Rule texts are plain, apart from code in backticks and indented lines."""
    pattern = r"(`[^`]*`|^ {4}.*)|([*<$])"
    return re.sub(pattern, lambda m: m[1] or f"\\{m[2]}", text.strip(), flags=re.M)
