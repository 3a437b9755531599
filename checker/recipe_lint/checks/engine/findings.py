"""From hits to findings: one for each cause, in the words of its rule."""

import posixpath
import re
import shlex
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from functools import lru_cache

from recipe_lint.checks.base import EVERYTHING, Context
from recipe_lint.checks.engine.layers_at_fault import layers_at_fault
from recipe_lint.linking.subject import Subject
from recipe_lint.model.report import Finding, Hit
from recipe_lint.model.requirement import canonical
from recipe_lint.model.rule import SEVERITIES, Case, Effect, Fix, FixKey, Rule
from recipe_lint.support.credentials import redact
from recipe_lint.support.graphs import reachable
from recipe_lint.support.groups import grouped_pairs
from recipe_lint.support.text import listing, matches

_PLACEHOLDER = re.compile(r"(?<!\$)\{(\w+)\}")


def make_finding(rule: Rule, hit: Hit, context: Context) -> Finding:
    subject, package = context.subject, context.subject.packages[0]
    case = rule.cases.get(hit.case, Case())
    values = {**subject_values(subject), **hit.values}
    cases = (rule.cases.get(hit.fix_case or "", Case()), case, rule)
    fix = next(filter(None, (fix_for(each.fix, subject.ecosystem) for each in cases)), "")
    fix, evidence = fill(fix, values), tuple(map(_clean, hit.evidence))
    texts = case if case.fix or case.installed_fix else rule
    if command := _for_user(texts, {**values, "fix": fix}, context):
        evidence += (f"its packager would {fix}",) if hit.adds else ()
        fix = command
    message = _clean(fill(case.message or rule.message, values))
    evidence += layers_at_fault(hit, message, context)
    patterns = next(filter(None, (each.recipe_line for each in cases)), ())
    paths = dict.fromkeys(filter(None, (hit.file, *hit.files)))
    line = hit.recipe or (package.recipe and package.recipe.find_line(patterns))
    line = line._replace(text=line.text.strip()) if line else None
    file, unbuilt = context.source.show(hit.file) if hit.file else None, context.source.unbuilt
    if unbuilt:
        file = posixpath.join(posixpath.dirname(unbuilt.file), line.file) if line else unbuilt.file
    return Finding(
        rule=rule.id,
        severity=case.severity or max(rule.severity, hit.severity or "error", key=SEVERITIES.index),
        message=message,
        file=file,
        line=(line.line if line else 1) if unbuilt else None,
        evidence=evidence,
        fix=fix,
        recipe=line,
        adds=hit.adds,
        case=hit.case,
        stops_import=rule.stops_import and not hit.shows_later and _is_loaded(paths, context),
        about=hit.about,
        fault_in=hit.fault_in,
        files=tuple(map(context.source.show, paths)),
    )


def _is_loaded(paths: Collection[str], context: Context) -> bool:
    """Whether users are certain to load one of these files. With none it is the whole package."""
    return not paths or context.verdicts.severity_in(paths) == "error"


def _for_user(texts: Rule | Case, values: Mapping[str, object], context: Context) -> str | None:
    """What to type in an environment."""
    source, subject = context.source, context.subject
    if not source.installed or source.is_read_only or context.is_for_packager:
        return None
    # A command is pasted into a shell, where a package's own words must stay words.
    quoted = {name: shlex.quote(str(value)) for name, value in values.items()}
    values = {**values, "self": listing(package.name for package in subject.packages)}
    quoted["self"] = " ".join(shlex.quote(package.name) for package in subject.packages)
    for text in filter(None, (fix_for(each, subject.ecosystem) for each in texts.installed_fix)):
        if set(_PLACEHOLDER.findall(text)) <= quoted.keys():
            parts = enumerate(text.strip().split("`"))
            return "`".join(_filled(part, quoted if n % 2 else values) for n, part in parts)
    return None


def _clean(text: str) -> str:
    """Build tools pad their prefix to 255 characters, so that installers can overwrite it."""
    return re.sub(r"(?:_placehold){2,}\w*", "_placehold...", redact(text))


def subject_values(subject: Subject) -> dict[str, object]:
    """The placeholders that every rule has. The GPU platform's name stands for its major."""
    major = subject.likely_major
    return {
        "subject": str(subject.packages[0]),
        "framework": subject.title,
        "platform": subject.gpu.name,
        "install": subject.how_to_install(major),
        subject.gpu.name.lower(): major or "NN",
    }


def fill(template: str, values: Mapping[str, object]) -> str:
    """Not `str.format`, which would let a rule file reach into objects."""
    return _filled(template.strip(), values)


def _filled(template: str, values: Mapping[str, object]) -> str:
    return _PLACEHOLDER.sub(lambda match: str(values.get(match[1], match[0])), template)


def fix_for(fix: Fix | None, ecosystem: str) -> str:
    if isinstance(fix, Mapping):
        return fix.get(FixKey(ecosystem), fix.get(FixKey("any"), ""))
    return fix or ""


def without_effects(
    findings: list[Finding], effects_of: Callable[[Finding], Iterable[Effect]], context: Context
) -> list[Finding]:
    """Without those that only follow from another, which is at least as severe."""

    def is_effect(finding: Finding, cause: Finding, effect: Effect) -> bool:
        if SEVERITIES.index(cause.severity) > SEVERITIES.index(finding.severity):
            return False
        if not matches(finding.rule, effect.rules) or effect.about not in (None, *finding.about):
            return False
        if effect.scope == "all" or EVERYTHING in cause.about:
            return True
        linking = (
            reachable(cause.about, _linked_by(context).get) if effect.scope == "linking" else ()
        )
        added = (canonical(spec.split()[0]) for spec in cause.adds)
        return not {*cause.about, *linking, *context.catalog.brought_by(added)}.isdisjoint(
            finding.about
        )

    causes = [(cause, effect) for cause in findings for effect in effects_of(cause)]
    return [each for each in findings if not any(is_effect(each, *pair) for pair in causes)]


@lru_cache(1)
def _linked_by(context: Context) -> dict[str, list[str]]:
    """From each library to those that link it, under the names that findings are about."""
    keys = context.catalog.keys_of
    links = (lookup for lookup in context.graph.lookups() if lookup.kind == "needed")
    return grouped_pairs((a, b) for x in links for a in keys(x.name) for b in keys(x.requester))


def confirmed(static: list[Finding], from_runtime: list[Finding]) -> list[Finding]:
    """A fault that was seen twice is one finding, with both pieces of evidence."""
    findings = list(static)
    for later in sorted(from_runtime, key=lambda each: EVERYTHING in each.about):
        keys = {EVERYTHING, *later.about}
        same = (i for i, each in enumerate(findings) if keys.intersection(each.about))
        if EVERYTHING in later.about:
            same = (i for i, each in enumerate(findings) if each.severity == "error")
        index = next(same, None)
        if index is None:
            findings.append(later)
            continue
        first = findings[index]
        seen = [f"at run time, {line}" for line in later.evidence]
        severity = min(first.severity, later.severity, key=SEVERITIES.index)
        both = tuple(dict.fromkeys([*first.evidence, *seen]))
        evidence = first.evidence if first.evidence == later.evidence else both
        findings[index] = replace(first, severity=severity, evidence=evidence)
    return findings
