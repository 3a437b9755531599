"""Applies the rules' `doctor` sections: which findings are causes, their order, and their fixes."""

from collections.abc import Sequence
from dataclasses import replace

from recipe_lint.checks.absences import wanted_by
from recipe_lint.checks.base import Context
from recipe_lint.checks.engine.findings import (
    confirmed,
    fill,
    fix_for,
    subject_values,
    without_effects,
)
from recipe_lint.model.facts import stem_of
from recipe_lint.model.report import Finding
from recipe_lint.model.rule import SEVERITIES, Doctor, Effect
from recipe_lint.support.text import listing, matches


def for_doctor(found: Sequence[Finding], context: Context, of_machine: set[str]) -> list[Finding]:
    """`of_machine` are the ids of the rules that judge the machine."""
    sections = {name: rule.doctor for name, rule in context.catalog.rules.items()}
    findings = list(found)
    for name in dict.fromkeys(finding.rule for finding in found):
        own = [finding for finding in findings if finding.rule == name]
        if absorbed := [f for f in findings if matches(f.rule, sections[name].absorbs)]:
            findings = confirmed(own, absorbed) + [f for f in findings if f not in own + absorbed]
        elif (
            own[1:]
            and context.environment.leaves_gpu_libraries
            and sections[name].left_to_machine.message
        ):
            findings = [
                _as_one(own, sections[name], context),
                *(f for f in findings if f not in own),
            ]
    followers = [name for name, section in sections.items() if section.follows_package_errors]

    def effects_of(cause: Finding) -> list[Effect]:
        if cause.severity != "error":
            return []
        is_of_packages = cause.rule not in of_machine and cause.rule not in followers
        return [
            *sections[cause.rule].causes,
            *([Effect(tuple(followers))] if is_of_packages else []),
        ]

    findings = without_effects(findings, effects_of, context)
    findings.sort(key=lambda each: (SEVERITIES.index(each.severity), sections[each.rule].order))
    from_machine = _from_machine(context)
    for index, finding in enumerate(findings):
        section = sections[finding.rule]
        is_taken = finding.rule not in of_machine and from_machine.intersection(finding.about)
        place = finding.fault_in or ("machine" if is_taken else section.fault_in)
        fix = _remedy(finding, section, context) or finding.fix
        findings[index] = replace(finding, fix=fix, recipe=None, fault_in=place)
    return findings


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
            is_foreign = context.environment.leaves_gpu_libraries and context.is_for_gpu(lookup)
        keys.update(context.catalog.keys_of(lookup.name) if is_foreign else ())
    return keys


def _remedy(finding: Finding, section: Doctor, context: Context) -> str:
    """A rule's own fix speaks to a packager. This speaks to whoever has installed the package."""
    failed = (x for x in context.graph.lookups() if x.failed and stem_of(x.name) in finding.about)
    providers = [name for lookup in failed if (name := wanted_by(lookup, context).provider)]
    installed = {package.key for package in context.source.packages}
    absent = [name for name in dict.fromkeys(providers) if name not in installed]
    fixes = (
        section.left_to_machine.fix if context.environment.leaves_gpu_libraries else None,
        section.not_installed.fix if absent else None,
        None if providers else section.no_provider.fix,
        section.fix,
    )
    texts = filter(None, (fix_for(fix, context.subject.ecosystem) for fix in fixes))
    values = {"packages": " ".join(absent), "libraries": listing(finding.about)}
    return fill(next(texts, ""), subject_values(context.subject) | values)
