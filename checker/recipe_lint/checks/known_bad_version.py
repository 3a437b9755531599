"""`known-bad-version`: releases of a dependency that are known to be faulty."""

from collections.abc import Iterator
from typing import NamedTuple

from recipe_lint.checks.arch_lists import ArchSettings, arch_lists
from recipe_lint.checks.base import NEEDS_BUILDING, Context, Examined, Results, check
from recipe_lint.model.package import Package
from recipe_lint.model.report import CannotTell, Hit
from recipe_lint.support.records import decode_record
from recipe_lint.support.text import matches
from recipe_lint.support.versions import ANY_VERSION, Versions, dotted, within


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


@check("no-faulty-version", "binaries")
def no_faulty_version(context: Context, known: FaultyVersions) -> Results:
    if context.source.unbuilt:
        yield from _faulty_pins(context, known)
        return
    if not context.environment.is_complete:
        yield CannotTell("needs the versions that get installed; rerun with --solve", "--solve")
        return
    yield Examined(len(context.environment.closure), "package")
    archs = {arch for each in context.subject.binaries.values() for arch in each.facts.gpu_archs}
    if context.host and context.machine.gpus:
        archs = set(context.machine.gpus)
    for faulty in known.components:
        if faulty.gpu_archs and not any(within(arch.version, faulty.gpu_archs) for arch in archs):
            continue
        for package in _in_use(faulty, context):
            if matches(package.key, faulty.packages) and within(package.version, faulty.versions):
                values = {"component": package, "problem": faulty.problem, "remedy": faulty.remedy}
                line = f"{package} is what this environment has"
                yield Hit(values, None, (line,), about=(package.key,))
                break


def _faulty_pins(context: Context, known: FaultyVersions) -> Results:
    """A build takes the newest version that its pin allows, and users get no older one."""
    recipe = context.subject.packages[0].recipe
    assert recipe
    rules = (rule for rule in context.catalog.rules.values() if rule.check == "gpu-archs-covered")
    settings = [decode_record(ArchSettings, rule.with_) for rule in rules if rule.with_]
    lists = [each.archs for one in settings for each in arch_lists(context.subject, one)]
    yield Examined(len(recipe.host), "requirement")
    for faulty in known.components:
        targets = [any(within(arch.version, faulty.gpu_archs) for arch in each) for each in lists]
        pins = [need for need in recipe.host if matches(need.name, faulty.packages)]
        for need in pins[:1]:
            newest = min(each.range.high for each in pins if each.name == need.name)
            solved = recipe.built_with.get(need.name)
            if not within(solved or dotted(newest), faulty.versions):
                continue
            if faulty.gpu_archs and not (lists and all(lists)):
                yield NEEDS_BUILDING
            elif not faulty.gpu_archs or all(targets):
                component = f"{need.name} {solved}" if solved else f"the newest of {need.text}"
                values = {
                    "component": component,
                    "problem": faulty.problem,
                    "remedy": faulty.remedy,
                }
                lines, line = (
                    (f"it is built against {need.text}",),
                    recipe.line_requiring(need.name),
                )
                yield Hit(values, None, lines, about=(need.name,), recipe=line)


def _in_use(faulty: Faulty, context: Context) -> Iterator[Package]:
    environment = context.environment
    if faulty.used_for is None:
        companions = context.subject.framework.companions if context.subject.framework else ()
        yield from (p for p in environment.packages if p.key in companions)
        yield from sorted(environment.closure, key=str)
        return
    for lookup in context.graph.lookups():
        if lookup.name.partition(".so")[0] == faulty.used_for and lookup.path and lookup.opened_as:
            yield from filter(None, map(environment.owner, (lookup.path, lookup.opened_as)))
