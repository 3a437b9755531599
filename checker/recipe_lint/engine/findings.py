"""From hits to findings: one for each cause, in the words of its rule."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from recipe_lint.catalog.catalog import Catalog
from recipe_lint.catalog.rules import SEVERITIES, Case, Fix, Rule
from recipe_lint.checks.base import (
    EVERYTHING,
    Context,
    Hit,
)
from recipe_lint.environment.subject import Subject
from recipe_lint.report import Finding, RecipeLine
from recipe_lint.support.errors import redact

# What the maintainer wrote comes before what was rendered from it.
_RECIPE_ORDER = ("parent/meta.yaml", "recipe.yaml", "meta.yaml.template", "meta.yaml", "build.sh")


def make_finding(rule: Rule, hit: Hit, context: Context) -> Finding:
    subject = context.subject
    case = rule.cases.get(hit.case, Case())
    values = {"subject": str(subject.packages[0]), "cuda": subject.cuda_major or "NN", **hit.values}
    ecosystem = hit.ecosystem or subject.ecosystem
    fix = _fix_for(case.fix, ecosystem) or _fix_for(rule.fix, ecosystem)
    return Finding(
        rule=rule.id,
        severity=case.severity or rule.severity,
        message=redact(fill(case.message or rule.message, values)),
        file=context.source.show(hit.file) if hit.file else None,
        evidence=tuple(map(redact, hit.evidence)),
        fix=fill(fix, values),
        recipe=hit.recipe or _recipe_line(case.recipe_line or rule.recipe_line, subject),
        about=hit.about,
    )


def fill(template: str, values: Mapping[str, object]) -> str:
    """Not `str.format`, which would let a rule file reach into objects."""
    return re.sub(
        r"(?<!\$)\{(\w+)\}", lambda match: str(values.get(match[1], match[0])), template.strip()
    )


def _fix_for(fix: Fix | None, ecosystem: str) -> str:
    if isinstance(fix, Mapping):
        return next(
            (text for key in (ecosystem, "any") for name, text in fix.items() if name == key), ""
        )
    return fix or ""


def _recipe_line(patterns: Sequence[str], subject: Subject) -> RecipeLine | None:
    recipe = subject.packages[0].recipe
    # The first `run:` of a recipe with several outputs may be another output's.
    own = {name: text for name, text in recipe.items() if not re.search(r"(?m)^outputs:", text)}
    for pattern in patterns:
        for name in filter(own.__contains__, _RECIPE_ORDER):
            for number, line in enumerate(own[name].split("\n"), 1):
                if re.search(pattern, line[:1024]):
                    return RecipeLine(name, number, redact(line[:1024].strip()))
    return None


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
