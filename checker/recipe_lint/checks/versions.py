"""Packages in the wrong version: out of step with each other, or known to be faulty."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from recipe_lint.checks.arch_lists import ArchSettings, arch_lists
from recipe_lint.checks.base import (
    EVERYTHING,
    NEEDS_BUILDING,
    CannotTell,
    Context,
    Examined,
    Results,
    check,
)
from recipe_lint.model.package import Package, canonical
from recipe_lint.model.report import Hit
from recipe_lint.support.errors import CheckError
from recipe_lint.support.records import Regex, decode_record
from recipe_lint.support.text import header_values, listing, matches
from recipe_lint.support.versions import ANY_VERSION, Versions, comparable, dotted, release, within


class Family(NamedTuple):
    # Shell patterns for the distributions that must all have one version. The first is the core.
    lockstep: tuple[str, ...]
    # The distribution on top. It may not be older than the core, and says which cores it takes.
    front: str
    # Files under site-packages that state a version too, and how.
    version_files: tuple[str, ...] = ()
    version_pattern: Regex | None = None


class Stated(NamedTuple):
    name: str
    version: str
    file: str


@check("versions-in-step", Family, "metadata")
def versions_in_step(context: Context, family: Family) -> Results:
    source = context.source
    # Where each package has its own folder, two builds of one version can both be there.
    cores = [p for p in source.members if p.folder and p.key == family.lockstep[0]]
    if cores[1:]:
        places = [str(package.folder) for package in cores]
        values = {"core": places[0], "others": listing(places[1:], 2)}
        hidden = (f"{place} is hidden" for place in places[1:])
        imported = f"Python imports {cores[0]} from {places[0]}"
        yield Hit(values, places[1], (imported, *hidden), "twice", (EVERYTHING,))
        return
    stated = list(_distributions(context, family.lockstep))
    stated.sort(key=lambda each: each.name != family.lockstep[0])
    for path in (path for pattern in family.version_files for path in source.in_site(pattern)):
        match = re.search(family.version_pattern or "(?!)", source.tree.text(path) or "")
        if match:
            stated.append(Stated(source.site_relative(path), match[1], path))
    yield Examined(len(stated), "version")
    if not stated:
        return
    core = stated[0]
    lines = tuple(f"{source.show(each.file)} says {each.version}" for each in stated)
    wanted, ours = comparable(release(core.version)), f"{core.name} {core.version}"
    odd = [each for each in stated if comparable(release(each.version)) != wanted]
    if odd:
        values = {"core": ours, "others": listing((f"{o.name} {o.version}" for o in odd), 2)}
        case = "twice" if any(each.name == core.name for each in odd) else "default"
        yield Hit(values, odd[0].file, lines, case, (EVERYTHING,))
        return
    fronts = list(_distributions(context, (family.front,)))
    if not fronts and not source.installed:
        reason = f"{family.front} is not at hand; check an installed environment"
        yield CannotTell(reason, "an installed environment")
    for front in fronts[:1] if core.name == family.lockstep[0] else ():
        allowed = _allowed_by(front, core.name, context)
        if not _is_allowed(core.version, allowed):
            theirs = f"{front.name} {front.version}"
            takes = f"{theirs} takes {core.name} {allowed}"
            yield Hit({"core": ours, "others": theirs}, front.file, (takes, *lines[:1]))


def _distributions(context: Context, patterns: tuple[str, ...]) -> Iterator[Stated]:
    """As Python sees them, whichever installer's records say otherwise."""
    for path in context.source.in_site("[!~]*.dist-info/METADATA"):
        name = canonical(path.split("/")[-2].partition("-")[0])
        if matches(name, patterns):
            for version in header_values(context.source.tree.text(path) or "", "Version")[:1]:
                yield Stated(name, version, path)


def _allowed_by(front: Stated, core: str, context: Context) -> str:
    needs = header_values(context.source.tree.text(front.file) or "", "Requires-Dist")
    ranges = [n.removeprefix(core).strip(" ()") for n in needs if re.match(rf"{core}\b[^;]*$", n)]
    # Older releases name their floor only as an extra.
    floors = [f">={m[1]}" for n in needs if (m := re.match(rf"{core}\W+([\d.]+).*minimum", n))]
    return ",".join([*(ranges or floors), f"<={front.version}"])


def _is_allowed(version: str, allowed: str) -> bool:
    try:
        return within(version, allowed)
    except CheckError:
        return True  # The range comes from a package, and one that cannot be read forbids nothing.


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
    if context.source.unbuilt:
        yield from _faulty_pins(context, known)
        return
    if not context.environment.is_complete:
        yield CannotTell("needs the versions that get installed; rerun with --solve", "--solve")
        return
    yield Examined(len(context.environment.closure), "package")
    archs = {arch for each in context.subject.binaries.values() for arch in each.facts.gpu_archs}
    if context.machine and context.options.gpu_archs:
        archs = set(context.options.gpu_archs)  # The machine's own GPUs.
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
                lines, line = (f"it is built against {need.text}",), recipe.line_naming(need.name)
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
