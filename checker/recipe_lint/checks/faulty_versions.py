"""Components in a version that is known to be faulty."""

from collections.abc import Iterator
from typing import NamedTuple

from recipe_lint.checks.base import CannotTell, Context, Results, check
from recipe_lint.model.package import Package
from recipe_lint.model.report import Hit
from recipe_lint.support.text import matches
from recipe_lint.support.versions import ANY_VERSION, Versions, within


class Faulty(NamedTuple):
    # Shell patterns for the packages that hold the component, and the faulty versions.
    packages: tuple[str, ...]
    versions: Versions
    problem: str
    remedy: str
    # Only where the subject uses this tool or library from that package.
    used_for: str | None = None
    # Only where the subject has GPU code for an architecture in this range.
    gpu_archs: Versions = ANY_VERSION


class FaultyVersions(NamedTuple):
    components: tuple[Faulty, ...]


@check("no-faulty-version", FaultyVersions, "binaries")
def no_faulty_version(context: Context, known: FaultyVersions) -> Results:
    if not context.environment.is_complete:
        yield CannotTell("needs the versions that get installed; rerun with --solve")
        return
    archs = {
        arch for binary in context.subject.binaries.values() for arch in binary.facts.gpu_archs
    }
    if context.machine and context.options.gpu_archs:
        archs = set(context.options.gpu_archs)  # The machine's own GPUs.
    for faulty in known.components:
        if faulty.gpu_archs and not any(within(arch.version, faulty.gpu_archs) for arch in archs):
            continue
        for package in _in_use(faulty, context):
            if matches(package.key, faulty.packages) and within(package.version, faulty.versions):
                values = {"component": package, "problem": faulty.problem, "remedy": faulty.remedy}
                yield Hit(
                    values, None, (f"{package} is what this environment has",), about=(package.key,)
                )
                break


def _in_use(faulty: Faulty, context: Context) -> Iterator[Package]:
    environment = context.environment
    if faulty.used_for is None:
        companions = context.subject.framework.companions if context.subject.framework else ()
        yield from (p for p in environment.packages if p.key in companions)
        yield from sorted(environment.closure, key=str)
        return
    for edge in context.graph.edges:
        lookup = edge.lookup
        if lookup.name.partition(".so")[0] == faulty.used_for and lookup.path and lookup.opened_as:
            yield from filter(None, map(environment.owner, (lookup.path, lookup.opened_as)))
