"""From hits to findings: one for each cause, in the words of its rule."""

import re
from collections.abc import Mapping
from dataclasses import replace

from recipe_lint.checks.base import (
    EVERYTHING,
    Context,
    Hit,
)
from recipe_lint.checks.engine.catalog import Catalog
from recipe_lint.ecosystems.conda.recipe_lines import find_line
from recipe_lint.model.report import Finding
from recipe_lint.model.rule import SEVERITIES, Case, Fix, Rule
from recipe_lint.support.errors import redact


def make_finding(rule: Rule, hit: Hit, context: Context) -> Finding:
    subject = context.subject
    case = rule.cases.get(hit.case, Case())
    values = {"subject": str(subject.packages[0]), "cuda": subject.cuda_major or "NN", **hit.values}
    ecosystem = hit.ecosystem or subject.ecosystem
    fix = fix_for(case.fix, ecosystem) or fix_for(rule.fix, ecosystem)
    return Finding(
        rule=rule.id,
        severity=case.severity or rule.severity,
        message=redact(fill(case.message or rule.message, values)),
        file=context.source.show(hit.file) if hit.file else None,
        evidence=tuple(map(redact, hit.evidence)),
        fix=fill(fix, values),
        recipe=hit.recipe or find_line(case.recipe_line or rule.recipe_line, subject.packages[0]),
        about=hit.about,
    )


def fill(template: str, values: Mapping[str, object]) -> str:
    """Not `str.format`, which would let a rule file reach into objects."""
    return re.sub(
        r"(?<!\$)\{(\w+)\}", lambda match: str(values.get(match[1], match[0])), template.strip()
    )


def fix_for(fix: Fix | None, ecosystem: str) -> str:
    if isinstance(fix, Mapping):
        return next(
            (text for key in (ecosystem, "any") for name, text in fix.items() if name == key), ""
        )
    return fix or ""


def without_consequences(findings: list[Finding], catalog: Catalog) -> list[Finding]:
    def explains(cause: Finding, effect: Finding) -> bool:
        return (
            effect.rule in catalog.rules[cause.rule].explains
            and SEVERITIES.index(cause.severity) <= SEVERITIES.index(effect.severity)
            and (EVERYTHING in cause.about or not set(cause.about).isdisjoint(effect.about))
        )

    causes = [finding for finding in findings if catalog.rules[finding.rule].explains]
    return [effect for effect in findings if not any(explains(cause, effect) for cause in causes)]


def confirmed(static: list[Finding], from_runtime: list[Finding]) -> list[Finding]:
    """A fault that was seen twice is one finding, with both pieces of evidence."""
    findings = list(static)
    for later in from_runtime:
        same = (i for i, each in enumerate(findings) if set(each.about) & set(later.about))
        index = next(same, None)
        if index is None:
            findings.append(later)
            continue
        first = findings[index]
        seen = [f"at run time, {line}" for line in later.evidence]
        severity = min(first.severity, later.severity, key=SEVERITIES.index)
        evidence = (
            tuple(dict.fromkeys([*first.evidence, *seen]))
            if first.evidence != later.evidence
            else first.evidence
        )
        findings[index] = replace(first, severity=severity, evidence=evidence)
    return findings
