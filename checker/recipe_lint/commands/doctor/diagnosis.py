"""What `doctor` concludes from a report: the libraries in use, and where the fault lies."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from recipe_lint.checks.base import Context
from recipe_lint.frameworks.interface import Framework
from recipe_lint.linking.environment import PRELOADED
from recipe_lint.model.report import SubjectReport
from recipe_lint.model.rule import FaultPlace
from recipe_lint.runtime.host import Host
from recipe_lint.support.text import listing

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
    machine: Host
    # The subject's name in a sentence, and whether it has a probe that can use a GPU.
    title: str
    has_device_step: bool
    libraries: tuple[Library, ...]
    # Where the errors lie.
    places: tuple[FaultPlace, ...]


def diagnose(report: SubjectReport, context: Context, framework: Framework) -> Diagnosis:
    assert context.host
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
    return Diagnosis(report, context.host, subject.title, runs_on_gpu, libraries, places)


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
