"""Findings as `doctor` shows them: causes first, and with remedies for a user."""

from collections.abc import Sequence
from dataclasses import replace

from recipe_lint.checks.base import Context
from recipe_lint.checks.engine.findings import (
    confirmed,
    fill,
    fix_for,
    subject_values,
    without_effects,
)
from recipe_lint.checks.engine.selection import BoundRule
from recipe_lint.frameworks.interface import framework_of
from recipe_lint.model.facts import stem_of
from recipe_lint.model.report import Finding
from recipe_lint.model.rule import SEVERITIES, Doctor, Effect
from recipe_lint.support.text import listing, matches
from recipe_lint.verdicts.wanted import wanted_by


def for_doctor(
    found: Sequence[Finding], context: Context, rules: Sequence[BoundRule]
) -> list[Finding]:
    sections = {bound.rule.id: bound.rule.doctor for bound in rules}
    of_machine = {bound.rule.id for bound in rules if bound.check.reads == "machine"}
    findings = list(found)
    for name in dict.fromkeys(finding.rule for finding in found):
        own = [finding for finding in findings if finding.rule == name]
        section, others = sections[name], [f for f in findings if f not in own]
        if absorbed := [f for f in findings if matches(f.rule, section.absorbs)]:
            findings = confirmed(own, absorbed) + [f for f in others if f not in absorbed]
        elif section.left_to_machine.message:
            left = [finding for finding in own if _is_left_to_machine(finding, context)]
            if left[1:]:
                findings = [
                    _as_one(left, section, context),
                    *(f for f in findings if f not in left),
                ]
    followers = [name for name, section in sections.items() if section.follows_package_errors]

    def effects_of(cause: Finding) -> list[Effect]:
        if cause.severity != "error":
            return []
        is_of_packages = cause.rule not in of_machine and cause.rule not in followers
        following = [Effect(tuple(followers))] if is_of_packages else []
        return [*sections[cause.rule].causes, *following]

    findings = without_effects(findings, effects_of, context)
    findings.sort(key=lambda each: (SEVERITIES.index(each.severity), sections[each.rule].order))
    from_machine = _from_machine(context)
    for index, finding in enumerate(findings):
        section = sections[finding.rule]
        is_taken = finding.rule not in of_machine and from_machine.intersection(finding.about)
        place = finding.fault_in or ("machine" if is_taken else section.fault_in)
        # A check that knows where the fault lies also knows the remedy.
        fix = finding.fix if finding.fault_in else _remedy(finding, section, context) or finding.fix
        findings[index] = replace(finding, fix=fix, recipe=None, fault_in=place)
    return findings


def _is_left_to_machine(finding: Finding, context: Context) -> bool:
    return not context.environment.left_to_machine.isdisjoint(finding.about)


def _as_one(findings: Sequence[Finding], section: Doctor, context: Context) -> Finding:
    """Where the GPU's libraries are left to the machine, they are all absent for one reason."""
    about = tuple(dict.fromkeys(key for finding in findings for key in finding.about))
    titles = (library.title for library in context.catalog.gpu_libraries if library.title in about)
    values = {**subject_values(context.subject), "libraries": listing(titles, 12)}
    return replace(
        findings[0],
        message=fill(section.left_to_machine.message or "", values),
        evidence=tuple(dict.fromkeys(line for finding in findings for line in finding.evidence)),
        about=about,
    )


def _from_machine(context: Context) -> set[str]:
    """The libraries and tools that the packages take from the machine, or leave to it."""
    keys: set[str] = set()
    for lookup in context.graph.lookups():
        if lookup.path and lookup.opened_as:
            is_foreign = not context.is_packaged(lookup.path, lookup.opened_as)
        else:
            title = context.catalog.library_key(lookup.name)
            is_foreign = title in context.environment.left_to_machine
        keys.update(context.catalog.keys_of(lookup.name) if is_foreign else ())
    return keys


def _remedy(finding: Finding, section: Doctor, context: Context) -> str:
    """A rule's own fix speaks to a packager. This speaks to whoever has installed the package."""
    failed = (x for x in context.graph.lookups() if x.failed and stem_of(x.name) in finding.about)
    providers = [name for lookup in failed if (name := wanted_by(lookup, context).provider)]
    installed = {package.key for package in context.source.packages}
    absent = [name for name in dict.fromkeys(providers) if name not in installed]
    fixes = (
        section.left_to_machine.fix if _is_left_to_machine(finding, context) else None,
        section.not_installed.fix if absent else None,
        None if providers else section.no_provider.fix,
        section.fix,
    )
    texts = filter(None, (fix_for(fix, context.subject.ecosystem) for fix in fixes))
    values = {"packages": " ".join(absent), "libraries": listing(finding.about)}
    values["toolkit"] = framework_of(context.subject).toolkit_setting(context.subject)
    return fill(next(texts, ""), subject_values(context.subject) | values)
