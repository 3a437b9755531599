"""`symbol-missing`: symbols and symbol versions that have no definition."""

import re
from collections.abc import Iterator, Mapping
from os.path import commonprefix
from typing import NamedTuple

from recipe_lint.checks import evidence
from recipe_lint.checks.absences import doubts
from recipe_lint.checks.base import NEEDS_DEPENDENCIES, Context, Examined, Results, check
from recipe_lint.checks.glibc_needs import of_loaded
from recipe_lint.ecosystems.interface import ecosystems, provision_of
from recipe_lint.linking.binding import is_python_api
from recipe_lint.linking.subject import Binary
from recipe_lint.model.binary import ElfFacts, Import
from recipe_lint.model.package import Package
from recipe_lint.model.report import CannotTell, Hit
from recipe_lint.model.rule import Severity
from recipe_lint.support.groups import grouped
from recipe_lint.support.text import listing, plural
from recipe_lint.support.versions import comparable, dotted, release

_MOST_SHOWN = 6
# By severity, and by the library that should have defined them: what each importer misses.
_Groups = dict[tuple[Severity, str], dict[str, list[str]]]


class Ceilings(NamedTuple):
    # By manylinux floor: the newest version of each family that such a system has.
    manylinux: Mapping[str, Mapping[str, str]] = {}
    # By CPU: where its ceilings are others.
    manylinux_by_cpu: Mapping[str, Mapping[str, Mapping[str, str]]] = {}
    # Versions that have no number, each with the one that came with it.
    named_versions: Mapping[str, str] = {}
    # What a package that declares no floor can count on.
    oldest_glibc: str = "2.17"


def above_the_floor(context: Context, ceilings: Ceilings) -> Iterator[Hit | CannotTell]:
    """The base system is never looked at: its versions are held against the declared floor."""

    def numbered(version: str) -> str:
        return ceilings.named_versions.get(version, version)

    excess: dict[tuple[str, str, str], list[tuple[Binary, str]]] = {}
    for binary in (b for b in context.subject.binaries.values() if b.path in context.graph.needs):
        edges = context.graph.edges_from(binary.path)
        from_system = {edge.lookup.name for edge in edges if edge.lookup.outcome == "system"}
        floor = binary.package.glibc_floor
        allowed = _allowed(binary, ceilings)
        for library, version in binary.facts.symbols.needed_versions:
            family, _, number = numbered(version).rpartition("_")
            limit = allowed.get(family) if library in from_system else None
            if limit and comparable(release(number)) > comparable(release(limit)):
                excess.setdefault((family, limit, floor or ""), []).append((binary, version))
    for (family, limit, floor), needs in excess.items():
        needs.sort(key=lambda need: not context.subject.is_entry_point(need[0]))
        binary, newest = max(needs, key=lambda need: release(numbered(need[1])))
        name = evidence.name_of(binary.path)
        if not floor:
            yield CannotTell(f"{name} needs {newest}, and no glibc floor is declared")
            continue
        lines = (f"{context.source.show(each.path)} needs {version}" for each, version in needs)
        values = {"binary": name, "version": newest, "number": dotted(release(numbered(newest)))}
        values |= {"floor": floor, "limit": f"{family}_{limit}"}
        files = [each.path for each, _ in needs]
        adds = provision_of(context.subject).glibc_requirement(values["number"])
        hit = Hit(values, binary.path, tuple(lines), "floor", (newest,), files=files)
        severity = context.verdicts.severity_in(files)
        yield hit._replace(adds=adds if family == "GLIBC" else (), severity=severity)


def _above_the_promise(context: Context, ceilings: Ceilings) -> Iterator[Hit]:
    """An installer takes a machine that meets every declared floor, and a dependency needs more."""
    everyone = (*context.subject.packages, *context.environment.closure)
    promise = max(release(each.glibc_floor or ceilings.oldest_glibc) for each in everyone)
    needs = [
        need
        for need in of_loaded(context, ceilings.named_versions)
        if need.version > promise and need.package not in context.subject.packages
        if need.version > release(need.package.glibc_floor or "")
        # A wheel that declares no floor may have been built for this very machine.
        if need.package.glibc_floor or _could_require_glibc(need.package)
    ]
    for package, same in grouped(needs, lambda need: need.package).items():
        version, _, path = max(same, key=lambda need: need.version)
        values = {"package": package, "number": dotted(version), "floor": dotted(promise)}
        lines = (f"{context.source.show(path)} needs GLIBC_{dotted(version)}",)
        yield Hit(values, path, lines, "dependency-floor", (f"glibc for {package.key}",))


def _could_require_glibc(package: Package) -> bool:
    return bool(ecosystems()[package.ecosystem].provision.glibc_requirement("0"))


def _allowed(binary: Binary, ceilings: Ceilings) -> dict[str, str]:
    floor = binary.package.glibc_floor
    allowed = {"GLIBC": floor or ceilings.oldest_glibc}
    if floor and binary.package.is_manylinux:
        # A floor between two policies gets the newer one's, which never gives a false error.
        table = {**ceilings.manylinux, **ceilings.manylinux_by_cpu.get(binary.facts.machine, {})}
        policies = [name for name in table if release(name) >= release(floor)]
        allowed |= table[min(policies, key=release)] if policies else {}
    return allowed


@check("symbols-bind", "binaries")
def symbols_bind(context: Context, ceilings: Ceilings) -> Results:
    yield from above_the_floor(context, ceilings)
    if not context.machine.glibc and not context.host:
        yield from _above_the_promise(context, ceilings)
    if not context.environment.contents_known:
        yield NEEDS_DEPENDENCIES
    yield Examined(len(context.graph.facts), "binary")
    symbols = context.verdicts.symbols
    if context.source.is_deep and not context.environment.python:
        # Python is not among the dependencies, and so is taken for granted like the base system.
        symbols = [x for x in symbols if x.verdict.severity or not is_python_api(x.symbol)]
    if context.environment.contents_known:
        yield from doubts(((each.symbol.name, each.verdict) for each in symbols), 3)
    groups: _Groups = {}
    for importer, symbol, verdict in symbols:
        if verdict.severity:
            key = verdict.severity, symbol.library or _driver_for(symbol, importer, context) or ""
            name = str(symbol) if symbol.name else str(symbol.version)
            groups.setdefault(key, {}).setdefault(importer, []).append(name)
    _join_suspects(groups, context)
    for (severity, library), importers in sorted(groups.items()):
        hit = _hit(library, importers, context)._replace(severity=severity)
        yield hit if severity == "error" else hit._replace(case="accessory", fix_case=hit.case)


def _join_suspects(groups: _Groups, context: Context) -> None:
    """A library that lacks versioned symbols, and is the suspect for others, is one cause."""
    for severity, library in list(filter(lambda key: key[1], groups)):
        unversioned = groups.get((severity, ""), {})
        for importer in unversioned.keys() & groups[severity, library].keys():
            is_suspect = _suspects(importer, context)[:1] == [library]
            if is_suspect and not _unlinked_owner(importer, unversioned[importer], context):
                groups[severity, library][importer] += unversioned.pop(importer)
        if not unversioned:
            groups.pop((severity, ""), None)


def _driver_for(symbol: Import, importer: str, context: Context) -> str | None:
    """The part of this machine's driver that the importer links, and that has such names."""
    for name in filter(context.catalog.is_driver, context.graph.facts[importer].needed):
        group = context.environment.system_library(name)
        if group and group.symbols and re.match(group.symbols, symbol.name):
            return name
    return None


def _hit(library: str, importers: dict[str, list[str]], context: Context) -> Hit:
    show = context.source.show
    first = next(iter(importers))
    missing = list(dict.fromkeys(what for whats in importers.values() for what in whats))
    lines = [
        f"{show(path)} needs {listing(whats, _MOST_SHOWN)}{evidence.loaded_through(path, context)}"
        for path, whats in importers.items()
    ]
    suspects = [library] if library else _suspects(first, context)
    for edge in context.graph.edges_from(first):
        if edge.lookup.name in suspects[:_MOST_SHOWN] and edge.lookup.path:
            owner = context.environment.owner(edge.lookup.path)
            origin = f", from {owner}" if owner else ""
            lines.append(f"{edge.lookup.name} is {show(edge.lookup.path)}{origin}")
    more = f" and {plural(len(missing) - 1, 'more symbol')}" if missing[1:] else ""
    values = {"binary": listing(map(evidence.name_of, importers), 2), "symbols": missing[0] + more}
    values["library"] = listing(suspects, 2) or "what it links"
    targets = {edge.lookup.name: edge.lookup.path for edge in context.graph.edges_from(first)}
    likeliest = context.environment.owner(targets.get(suspects[0]) or "") if suspects else None
    about = tuple(what.partition("@")[0] for what in missing)
    about += context.catalog.keys_of(library) if library else ()
    case = "default" if library else "unversioned"
    if not library and (unlinked := _unlinked_owner(first, missing, context)):
        case, values["library"], likeliest = "not-linked", unlinked, None
    if not library and likeliest and likeliest is not context.environment.owner(first):
        case, values["package"], values["library"] = "suspect", str(likeliest), suspects[0]
        about += context.catalog.keys_of(suspects[0])
    if likeliest and likeliest not in context.subject.packages:
        values["provider"] = likeliest.name
    hit = Hit(values, first, tuple(dict.fromkeys(lines)), case, about, files=list(importers))
    if not (context.host and context.catalog.is_driver(library)):
        return hit
    # Python binds every symbol at once. Other programs may wait until a function is called.
    roots = (context.subject.binaries[r] for p in importers for r in context.graph.roots_loading(p))
    case = "driver" if any(root.is_extension for root in roots) else "driver-if-called"
    return hit._replace(case=case, fault_in="machine")


def _unlinked_owner(importer: str, missing: list[str], context: Context) -> str | None:
    """A GPU library that it does not link, whose name starts a symbol, as in nvrtcCreateProgram."""
    linked = set(map(context.catalog.library_key, context.graph.facts[importer].needed))
    starts = filter(None, (re.match("[a-z]+(?=[A-Z])", symbol) for symbol in missing))
    libraries = (context.catalog.gpu_library(f"lib{start[0]}") for start in starts)
    # cudaMalloc is not the driver's, though that is libcuda.
    fitting = (each for each in libraries if each and not each.driver and each.title not in linked)
    return next((f"{each.stems[0]} ({each.title})" for each in fitting), None)


def _suspects(importer: str, context: Context) -> list[str]:
    """The linked libraries that may have lost an unversioned symbol, the likeliest first."""
    graph = context.graph
    missing = [s.name for _, u in graph.bindings if u.importer == importer for s in u.symbols]
    imports = graph.facts[importer].symbols.imports
    plain, versioned = {symbol.name for symbol in imports}, set(map(str, imports))
    likeness: dict[str, int] = {}
    for edge in graph.edges_from(importer):
        facts: ElfFacts | None = graph.facts.get(edge.target)
        is_base = context.catalog.is_base_library(edge.lookup.name)
        if facts and edge.lookup.kind == "needed" and missing and not is_base:
            names = (*facts.symbols.plain, *facts.symbols.versioned)
            # A library that it uses nothing from was likely linked for the missing symbol.
            unused = not (plain & facts.symbols.plain or versioned & facts.symbols.versioned)
            starts = (commonprefix([name, missing[0]]) for name in names)  # noqa: RUF071 (no paths)
            shared = max(map(len, starts), default=0)
            likeness[edge.lookup.name] = 2 * shared + unused
    return sorted(likeness, key=lambda name: -likeness[name])
