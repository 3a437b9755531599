"""Components in a version that is known to be faulty."""

from collections.abc import Iterator
from typing import NamedTuple

from recipe_lint.checks.base import CannotTell, Context, Hit, Results, check
from recipe_lint.model.package import Package
from recipe_lint.support.text import matches
from recipe_lint.support.versions import within


class Faulty(NamedTuple):
    # Shell patterns for the packages that hold the component, and the faulty versions.
    packages: tuple[str, ...]
    versions: str
    problem: str
    remedy: str
    # Only where the subject uses this tool or library from that package.
    used_for: str | None = None
    # Only where the subject has GPU code for an architecture in this range.
    gpu_archs: str = ""


class FaultyVersions(NamedTuple):
    components: tuple[Faulty, ...]


@check("no-faulty-version", FaultyVersions, "binaries")
def no_faulty_version(context: Context, known: FaultyVersions) -> Results:
    if context.environment.basis == "declared":
        yield CannotTell("needs the versions that get installed; rerun with --solve")
        return
    archs = {arch.number for b in context.subject.binaries.values() for arch in b.facts.gpu_archs}
    if context.host and context.options.gpu_archs:
        archs = {arch.number for arch in context.options.gpu_archs}  # The machine's own GPUs.
    for faulty in known.components:
        if faulty.gpu_archs and not any(within(str(arch), faulty.gpu_archs) for arch in archs):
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
