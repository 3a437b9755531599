"""`cuda-library-missing` and `cuda-tool-missing` without binaries, by what such builds need."""

from collections.abc import Iterator
from typing import NamedTuple

from recipe_lint.checks import evidence
from recipe_lint.checks.absences import doubts, remedy
from recipe_lint.checks.base import NEEDS_BUILDING, Context, DoesNotApply, Examined, Results, check
from recipe_lint.checks.script_libraries import libraries_of_script
from recipe_lint.linking.openings import usual_builds, usual_libraries
from recipe_lint.model.facts import stem_of, suffix_of
from recipe_lint.model.report import CannotTell, Hit
from recipe_lint.model.requirement import canonical
from recipe_lint.model.verdict import Use, Wanted
from recipe_lint.support.groups import grouped
from recipe_lint.support.text import listing
from recipe_lint.support.versions import within
from recipe_lint.verdicts.judging import judge_unbuilt
from recipe_lint.verdicts.optional import is_optional
from recipe_lint.verdicts.releases import about, newer_framework, newer_platform
from recipe_lint.verdicts.wanted import wanted_library, wanted_tool


class _Need(NamedTuple):
    name: str
    wanted: Wanted
    # Who says so, and the case of the rule.
    why: str
    case: str = "usual"

    @property
    def use(self) -> Use:
        return Use("certain" if self.case == "usual" else "possible", self.why)


@check("usual-libraries-provided", "metadata")
def usual_libraries_provided(context: Context) -> Results:
    subject, needs = context.subject, []
    usual = usual_libraries(subject, context.catalog)
    for name in usual:
        library = context.catalog.gpu_library(name)
        case = "usual-several-gpus" if library and library.need == "several-gpus" else "usual"
        bare = "" if suffix_of(name) else ", by that bare name"
        why = f"{subject.gpu.name} builds of {subject.packages[0]} ask for {name}{bare}"
        needs.append(_Need(name, wanted_library(name, context), why, case))
    for name, build in context.source.needed_before.items():
        if stem_of(name) not in map(stem_of, usual):
            why = f"{build} asks for {name}"
            needs.append(_Need(name, wanted_library(name, context), why, "needed-before"))
    if not usual:
        yield NEEDS_BUILDING if subject.claims else DoesNotApply()
    yield Examined(len(needs), "library")
    yield from _unprovided(needs, context)
    if context.source.unbuilt and subject.claims:
        yield from libraries_of_script(context)


@check("usual-tools-provided", "metadata")
def usual_tools_provided(context: Context) -> Results:
    subject, table, needs = context.subject, context.catalog.known_packages, []
    names = {name for build in usual_builds(subject) for name in build.tools}
    for tool in (tool for tool in subject.tools if tool.name in names):
        wanted, major = wanted_tool(tool, context), subject.likely_major
        known = table.get(wanted.provider or "")
        if (
            major
            and known
            and not within(str(major), known.cuda)
            and not _is_there(wanted, context)
        ):
            yield CannotTell(f"no package has {tool.name} for {subject.gpu.name} {major}")
        else:
            why = f"{subject.gpu.name} builds of {subject.packages[0]} compile with {tool.name}"
            case = "usual-in-part" if tool.optional else "usual"
            case = "constrained" if is_optional(wanted, context) else case
            needs.append(_Need(tool.name, wanted, why, case))
    yield Examined(len(needs), "tool")
    yield from _unprovided(needs, context)


def _is_there(wanted: Wanted, context: Context) -> bool:
    environment, needs = context.environment, context.subject.packages[0].certain_depends
    if not environment.is_complete and canonical(wanted.provider or "") in (n.name for n in needs):
        return True
    paths = environment.listed_as(evidence.name_of(wanted.path))
    places = (path for path in paths if path.endswith(f"/{wanted.path}"))
    return any(environment.owner(path) in environment.closure for path in places)


def _unprovided(needs: list[_Need], context: Context) -> Iterator[Hit | CannotTell]:
    # A newer release may need more than the table lists, or less.
    doubt = newer_platform(context) or newer_framework(context)
    if doubt and needs:
        yield doubt
    absent = (need for need in needs if not _is_there(need.wanted, context))
    verdicts = {need: judge_unbuilt(need.wanted, need.use, context) for need in absent}
    yield from doubts((need.name, verdict) for need, verdict in verdicts.items())
    faults = (need for need in verdicts if verdicts[need].severity)
    for (_, case), same in grouped(faults, lambda n: (verdicts[n].lack, n.case)).items():
        names, verdict = [need.name for need in same], verdicts[same[0]]
        labels = listing(evidence.library_label(name, context) for name in names)
        if doubt and case != "needed-before":
            yield about(f"no dependency provides {labels}", doubt)
            continue
        edit = remedy(verdict, context)
        values = {"library": labels, "tool": labels, "name": names[0], **edit.values}
        keys = tuple(key for name in names for key in context.catalog.keys_of(name))
        hit = Hit(values, None, tuple(need.why for need in same), case, keys, adds=edit.adds)
        yield hit._replace(fix_case=edit.case, severity=verdict.severity)
