"""`duplicate-registration`: one name twice in a shared registry, which aborts the process."""

from collections.abc import Iterator
from itertools import combinations, islice
from typing import NamedTuple

from recipe_lint.checks import evidence
from recipe_lint.checks.base import Context, Examined, Results, check
from recipe_lint.model.binary import ElfFacts, SymbolQuery
from recipe_lint.model.report import CannotTell, Hit
from recipe_lint.support.text import listing, matches

_EXPORTS_OF_A_VARIANT = 20
_MOST_PAIRS = 200


class Registry(NamedTuple):
    # What an entry is called, the library that holds the registry, and the entries' symbols.
    what: str
    library: str
    symbol_prefix: str
    # Exported entries become one where a binary links the other, and then register once.
    merged_when_linked: bool = False


class Registries(NamedTuple):
    registries: tuple[Registry, ...]


def _queries(parameters: Registries) -> tuple[SymbolQuery, ...]:
    return tuple(SymbolQuery(each.symbol_prefix, each.library) for each in parameters.registries)


@check("registered-once", "binaries", _queries)
def registered_once(context: Context, parameters: Registries) -> Results:
    own = context.subject.binaries
    yield Examined(len(context.graph.facts), "binary")
    for registry in parameters.registries:
        users = {
            path: facts
            for path, facts in context.graph.facts.items()
            if registry.symbol_prefix in facts.found_symbols
        }
        stripped = [path for path, facts in users.items() if path in own and facts.stripped]
        if stripped and len(own.keys() & users) > 1:
            names = listing(map(evidence.name_of, stripped))
            yield CannotTell(f"a local {registry.what} cannot be seen in the stripped {names}")
        if clashes := dict(_clashes(users, registry, context)):
            yield _hit(clashes, registry, context)


def _clashes(
    users: dict[str, ElfFacts], registry: Registry, context: Context
) -> Iterator[tuple[str, tuple[str, str]]]:
    definers: dict[str, list[str]] = {}
    for path, facts in sorted(users.items()):
        for symbol in sorted(facts.found_symbols[registry.symbol_prefix]):
            definers.setdefault(symbol, []).append(path)
    together: dict[tuple[str, str], bool] = {}
    for symbol, paths in definers.items():
        for pair in islice(combinations(paths, 2), _MOST_PAIRS):
            if pair not in together:
                together[pair] = _share_a_registry(*pair, registry, context)
            if together[pair] and not _are_merged(symbol, *pair, registry, context):
                yield symbol, pair
                break


def _share_a_registry(first: str, second: str, registry: Registry, context: Context) -> bool:
    graph, own = context.graph, context.subject.binaries
    a, b = graph.facts[first], graph.facts[second]
    if not any(matches(name, [registry.library]) for name in set(a.needed) & set(b.needed)):
        return False
    if graph.roots_loading(first) & graph.roots_loading(second):
        return first in own or second in own
    if first not in own or second not in own or "executable" in (a.kind, b.kind):
        return False
    # Variants of one library, such as libgrpc and libgrpc_unsecure, are never loaded together.
    shared = len(a.symbols.plain & b.symbols.plain)
    smaller = min(len(a.symbols.plain), len(b.symbols.plain))
    if own[first].is_extension or own[second].is_extension:
        return True
    return not (shared >= _EXPORTS_OF_A_VARIANT and 2 * shared > smaller)


def _are_merged(symbol: str, first: str, second: str, registry: Registry, context: Context) -> bool:
    graph = context.graph
    return (
        registry.merged_when_linked
        and all(graph.facts[path].symbols.exports(symbol) for path in (first, second))
        and (first in graph.loaded_by(second) or second in graph.loaded_by(first))
    )


def _hit(clashes: dict[str, tuple[str, str]], registry: Registry, context: Context) -> Hit:
    show = context.source.show
    symbol, (first, second) = next(iter(clashes.items()))
    values = {"what": registry.what, "symbols": listing(clashes, 2)}
    values |= {"first": evidence.name_of(first), "second": evidence.name_of(second)}
    lines = [f"{name} is defined in {show(a)} and in {show(b)}" for name, (a, b) in clashes.items()]
    library = next(n for n in context.graph.facts[first].needed if matches(n, [registry.library]))
    about = (symbol, *context.catalog.keys_of(first), *context.catalog.keys_of(second))
    return Hit(values, first, (*lines[:20], f"both link {library}"), about=about)
