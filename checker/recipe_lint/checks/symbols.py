"""Symbols and symbol versions that have no definition."""

from recipe_lint.checks import evidence
from recipe_lint.checks.base import CannotTell, Context, Results, check
from recipe_lint.checks.floors import Ceilings, above_the_floor
from recipe_lint.model.binary import ElfFacts, Import
from recipe_lint.model.report import Hit
from recipe_lint.support.text import listing, plural

_MOST_SHOWN = 6


@check("symbols-bind", Ceilings, "binaries")
def symbols_bind(context: Context, ceilings: Ceilings) -> Results:
    yield from above_the_floor(context, ceilings)
    if not context.environment.contents_known:
        yield CannotTell("needs an installed environment")
    graph = context.graph
    # By the library that should have defined them: each importer, with what it misses.
    groups: dict[str, dict[str, list[str]]] = {}
    undecided: list[Import] = []
    for root, unbound in graph.bindings:
        importer = unbound.importer
        if graph.needs.get(importer, "optional") == "optional":
            continue
        undecided += unbound.undecided
        lacking: list[tuple[str | None, str]] = list(unbound.versions)
        program_may_define = context.programs.may_define(root, unbound)
        for symbol in unbound.symbols:
            if not symbol.version and program_may_define(symbol):
                undecided.append(symbol)
            else:
                lacking.append((symbol.library, str(symbol)))
        for library, what in lacking:
            groups.setdefault(library or "", {}).setdefault(importer, []).append(what)
    if undecided and context.environment.contents_known:
        names = listing(sorted(symbol.name for symbol in undecided), 3)
        yield CannotTell(f"{names}: left to a program or library that is not known here")
    for library, importers in sorted(groups.items()):
        yield _hit(library, importers, context)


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
            lines.append(
                f"{edge.lookup.name} is {show(edge.lookup.path)}"
                + (f", from {owner}" if owner else "")
            )
    values = {
        "binary": listing(map(evidence.name_of, importers), 2),
        "symbols": missing[0]
        + (f" and {plural(len(missing) - 1, 'more symbol')}" if missing[1:] else ""),
        "library": listing(suspects, 2) or "what it links",
    }
    about = (
        *(what.partition("@")[0] for what in missing),
        *(context.catalog.keys_of(library) if library else ()),
    )
    return Hit(
        values, first, tuple(dict.fromkeys(lines)), "default" if library else "unversioned", about
    )


def _suspects(importer: str, context: Context) -> list[str]:
    """The linked libraries that may have lost an unversioned symbol, the likeliest first."""
    graph = context.graph
    missing = [s.name for _, u in graph.bindings if u.importer == importer for s in u.symbols]
    imports = graph.facts[importer].symbols.imports
    plain, versioned = {symbol.name for symbol in imports}, set(map(str, imports))
    likeness: dict[str, int] = {}
    for edge in graph.edges_from(importer):
        facts: ElfFacts | None = graph.facts.get(edge.target)
        if facts and edge.lookup.kind == "needed" and missing:
            names = (*facts.symbols.plain, *facts.symbols.versioned)
            # A library that it uses nothing from was likely linked for the missing symbol.
            unused = not (plain & facts.symbols.plain or versioned & facts.symbols.versioned)
            shared = max((_shared_start(name, missing[0]) for name in names), default=0)
            likeness[edge.lookup.name] = 2 * shared + unused
    return sorted(likeness, key=lambda name: -likeness[name])


def _shared_start(first: str, second: str) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((at for at, (a, b) in pairs if a != b), min(len(first), len(second)))
