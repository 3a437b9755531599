"""What `doctor` adds to the engine: causes, order and remedies from the rules, and a verdict."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from recipe_lint.checks.absences import wanted_by
from recipe_lint.checks.base import Context
from recipe_lint.checks.engine.findings import (
    confirmed,
    fill,
    fix_for,
    subject_values,
    without_effects,
)
from recipe_lint.frameworks.interface import Framework, framework_of
from recipe_lint.linking.environment import PRELOADED
from recipe_lint.model.facts import stem_of
from recipe_lint.model.report import Finding, SubjectReport
from recipe_lint.model.rule import SEVERITIES, Doctor, Effect, FaultPlace
from recipe_lint.runtime.machine.facts import Machine
from recipe_lint.support.text import listing, matches

_WHERE: dict[FaultPlace, str] = {
    "packages": "the installed packages",
    "machine": "this machine",
    "variables": "your variables",
}


class Library(NamedTuple):
    """The copy of a GPU library or tool that wins, and what led to it."""

    name: str
    path: str
    via: str


class Diagnosis(NamedTuple):
    report: SubjectReport
    machine: Machine
    # The subject's name in a sentence, and whether it has a probe that can use a GPU.
    title: str
    has_device_step: bool
    libraries: tuple[Library, ...]
    # Where the errors lie.
    places: tuple[FaultPlace, ...]


def diagnose(report: SubjectReport, context: Context, framework: Framework) -> Diagnosis:
    assert context.machine
    errors = (finding for finding in report.findings if finding.severity == "error")
    places = tuple(dict.fromkeys(finding.fault_in or "packages" for finding in errors))
    subject = context.subject
    if not subject.packages[0].version:
        report = replace(report, stages={**report.stages, "static": "skipped"}, packages=())
    fronts = [
        (p.name, p.version) for p in context.source.packages if p.key in framework.modules[:-1]
    ]
    report = replace(report, packages=(*fronts, *report.packages))
    libraries, runs_on_gpu = _libraries(context, framework), subject.has_probe and subject.uses_gpu
    return Diagnosis(report, context.machine, subject.title, runs_on_gpu, libraries, places)


def _libraries(context: Context, framework: Framework) -> tuple[Library, ...]:
    ran = context.runtime["compile"].origins
    libraries: dict[tuple[str, str], Library] = {}
    for lookup in filter(context.is_for_gpu, context.graph.lookups()):
        if not lookup.path or context.catalog.is_driver(lookup.name):
            continue
        winner, path = lookup.search.winner, context.source.show(lookup.path)
        via = str(winner.via) if winner and winner.found.path == lookup.path else ""
        if lookup.opened_as in context.environment.preloaded:
            via = str(PRELOADED)
        elif lookup.outcome == "loaded":
            via = f"loaded beforehand, by {context.subject.title} or by Python"
        if ran.get(lookup.name, path) != path and lookup.kind == "exec":
            path, via = ran[lookup.name], f"{framework.compiler} took it in the compile step"
        libraries.setdefault((lookup.name, path), Library(lookup.name, path, via))
    return tuple(sorted(libraries.values()))


def verdict(diagnoses: Sequence[Diagnosis]) -> str:
    """One sentence on where the fault lies."""
    places = list(dict.fromkeys(place for each in diagnoses for place in each.places))
    stages = [each.report.stages for each in diagnoses]
    if known := [_WHERE[place] for place in places if place in _WHERE]:
        sentence = f"The fault lies in {listing(known)}"
        if "packages" in places or "undecided" in places:
            return f"{sentence}."
        ran = [each for each in stages if each["load"] != "skipped"]
        if ran and all(
            x["load"] == "passed" and x["compile"] in ("passed", "skipped") for x in ran
        ):
            return f"{sentence}; the packages are healthy."
        return f"{sentence}; no fault was found in the packages, but they could not be run in full."
    if places:
        return (
            "The fault shows only on the GPU, and may lie in the packages or the hardware: "
            "the driver works, and the packages load and compile."
        )
    tried = [each for each in diagnoses if each.has_device_step] or diagnoses
    if untried := [each.title for each in tried if each.report.stages["device"] != "passed"]:
        return f"No fault was found, but {listing(untried, 6)} could not be tried on a GPU."
    users = f"{listing((each.title for each in tried), 6)} use{'' if tried[1:] else 's'}"
    return f"There is no fault: {users} this machine's GPU."


def for_doctor(
    found: Sequence[Finding], context: Context, sections: Mapping[str, Doctor], of_machine: set[str]
) -> list[Finding]:
    """Both are by rule id. `of_machine` are the rules that judge the machine."""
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
    values["toolkit"] = framework_of(context.subject).toolkit_variable
    return fill(next(texts, ""), subject_values(context.subject) | values)
