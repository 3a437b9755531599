"""`driver-unreachable`, `driver-pinned` and `driver-stub`: which GPU driver a binary gets."""

import posixpath
from collections.abc import Iterator
from typing import NamedTuple

from recipe_lint.checks import evidence
from recipe_lint.checks.base import (
    NEEDS_DEPENDENCIES,
    Context,
    DoesNotApply,
    Examined,
    Results,
    check,
)
from recipe_lint.checks.evidence import run_paths_of
from recipe_lint.linking.bounded import BoundedProcess, loading_allowance
from recipe_lint.linking.loader import Lookup
from recipe_lint.linking.search import Candidate, expand_origin
from recipe_lint.model.binary import ElfFacts
from recipe_lint.model.facts import stem_of
from recipe_lint.model.report import Hit
from recipe_lint.support.groups import grouped
from recipe_lint.support.text import listing, matches

# A driver talks to the kernel, or passes the calls on to a library that does.
_WAYS_OUT = frozenset({"ioctl", "syscall", "open", "open64", "dlopen", "connect"})


class Driver(NamedTuple):
    # The names under which it is asked for. The first is its soname.
    names: tuple[str, ...]
    # Where the system puts it, for a loader that has no default folder with it.
    folder: str
    # Shell patterns for the stores whose systems have no such folder.
    other_stores: tuple[str, ...] = ()
    # The sonames of its other libraries.
    others: tuple[str, ...] = ()
    # Shell patterns for the packages that are meant to bring a driver of their own.
    meant_in: tuple[str, ...] = ()
    # Shell patterns for the folders of such a driver in an image, where no package owns it.
    meant_folders: tuple[str, ...] = ()


@check("driver-reachable", "binaries")
def driver_reachable(context: Context, driver: Driver) -> Results:
    requests = _requests(context, driver)
    if not requests or matches(posixpath.dirname(context.source.prefix), driver.other_stores):
        yield DoesNotApply()
        return
    yield Examined(len(requests), "driver request")
    unreached = [
        lookup
        for lookup in requests
        # A stub or a copy in its place has a finding of its own.
        if not lookup.search.winner and driver.folder not in _folders_searched(lookup, context)
    ]
    for owner, lost in grouped(unreached, lambda x: context.environment.owner(x.requester)).items():
        lines = [*evidence.requests(lost, context), *evidence.places_searched(lost[0], context)]
        files = [lookup.requester for lookup in lost]
        about = (run_paths_of(owner),)
        yield Hit(_values(lost, driver, context), files[0], tuple(lines), about=about, files=files)


@check("driver-not-pinned", "binaries")
def driver_not_pinned(context: Context, driver: Driver) -> Results:
    requests = _requests(context, driver)
    yield Examined(len(requests), "driver request")
    groups: dict[str, list[tuple[Lookup, Candidate]]] = {}
    for lookup in (each for each in requests if _precedes_driver(each, driver, context)):
        if not (winner := lookup.search.winner) or _is_stub(winner):
            continue
        owner = context.environment.owner(winner.found.path)
        if owner and not matches(owner.key, driver.meant_in):
            groups.setdefault(str(owner), []).append((lookup, winner))
        elif not owner and context.environment.includes_machine:
            groups.setdefault(posixpath.dirname(winner.path), []).append((lookup, winner))
    for origin, same in groups.items():
        lookups, winner = [lookup for lookup, _ in same], same[0][1]
        lines = (
            *evidence.requests(lookups, context),
            f"{winner.path} is found first ({winner.via})",
        )
        files = [lookup.requester for lookup in lookups]
        values = _values(lookups, driver, context) | {"package": origin, "copy": winner.path}
        case = "compatibility" if matches(origin, driver.meant_folders) else "default"
        yield Hit(values, files[0], lines, case, files=files, intruder=winner.path)


@check("driver-not-a-stub", "binaries")
def driver_not_a_stub(context: Context, driver: Driver) -> Results:
    requests = _requests(context, driver)
    # The GPU's other libraries have stubs too, which only their folder gives away.
    stubbed = (x for x in context.graph.lookups(needed_only=True) if "/stubs/" in (x.path or ""))
    others = [x for x in stubbed if context.is_for_gpu(x) and not context.catalog.is_driver(x.name)]
    groups: dict[str, list[Lookup]] = {}
    for lookup in (*requests, *others):
        winner = lookup.search.winner
        if (
            winner
            and _is_stub(winner)
            and (lookup in others or _precedes_driver(lookup, driver, context))
        ):
            groups.setdefault(winner.found.path, []).append(lookup)
    yield Examined(len(requests), "driver request")
    if requests and not context.environment.contents_known:
        yield NEEDS_DEPENDENCIES
    for path, lookups in groups.items():
        winner, show = lookups[0].search.winner, context.source.show
        assert winner
        owner = context.environment.owner(path) or "no package"
        folder = posixpath.dirname(winner.path)
        found = context.environment.tree.find(folder)
        opened = show(posixpath.join(found.path if found else folder, lookups[0].name))
        lines = [
            *evidence.requests(lookups, context),
            f"{opened} is found first ({winner.via})",
            f"{show(path)} is a link-time stub, from {owner}",
        ]
        values = _values(lookups, driver, context) | {
            "stub": opened,
            "stubs": posixpath.dirname(opened),
        }
        about = context.catalog.keys_of(lookups[0].name)
        files = [lookup.requester for lookup in lookups]
        case = "library" if lookups[0] in others else "default"
        yield Hit(values, files[0], tuple(lines), case, about, files=files, intruder=winner.path)


def _precedes_driver(lookup: Lookup, driver: Driver, context: Context) -> bool:
    """Whether the file that the search finds is found before the user's driver."""
    if not (winner := lookup.search.winner):
        return False
    folders = _folders_searched(lookup, context)
    ahead = folders[: folders.index(posixpath.normpath(posixpath.dirname(winner.path)))]
    return driver.folder not in ahead


def _values(lookups: list[Lookup], driver: Driver, context: Context) -> dict[str, str]:
    owner = context.environment.owner(lookups[0].requester)
    binaries = [evidence.name_of(lookup.requester) for lookup in lookups]
    return {
        "binary": listing(binaries, 2),
        "name": lookups[0].name,
        "folder": driver.folder,
        "owner": owner.name if owner else "its package",
    }


def _requests(context: Context, driver: Driver) -> list[Lookup]:
    names = (*driver.names, *driver.others)
    lookups = [x for x in context.graph.lookups(needed_only=True) if x.name in names]
    for name in (driver.names[0], *driver.others):
        known = {x.requester for x in lookups if stem_of(x.name) == stem_of(name)}
        lookups += _by_name(context, name, known)
    return evidence.in_order(lookups, context)


def _by_name(context: Context, name: str, known: set[str]) -> Iterator[Lookup]:
    """Code that has no stub for the driver, such as a static GPU runtime, calls dlopen itself."""
    allowance = loading_allowance()
    for binary in context.subject.binaries.values():
        facts = binary.facts
        if binary.path in known or name not in facts.library_names or facts.soname == name:
            continue
        if facts.symbols.calls_dlopen:
            environment = context.environment.for_program(binary.path)
            process = BoundedProcess(environment, facts.machine, allowance)
            if facts.kind == "executable":
                caller = process.start(binary.path, facts).root
            else:
                process.assume_program(environment.program_rpath)
                caller = process.dlopen(binary.opened_as, process.program).root
            yield from process.dlopen(name, caller).lookups[:1] if caller else ()


def _folders_searched(lookup: Lookup, context: Context) -> list[str]:
    """In order. After a search that succeeded, only the requester's own are known."""
    winner = lookup.search.winner
    folders = [attempt.folder.path for attempt in lookup.search.attempts]
    if winner:
        facts = context.graph.facts[lookup.requester]
        variable = [f.path for f in context.environment.for_program(lookup.requester).library_path]
        entries = [*facts.rpath, *variable, *(facts.runpath or ())]
        folders = [expand_origin(entry, lookup.requester) for entry in entries]
        folders.append(posixpath.dirname(winner.path))
    return [posixpath.normpath(folder) for folder in folders]


def _is_stub(candidate: Candidate) -> bool:
    if candidate.found.path.split("/")[-2] == "stubs":
        return True
    imports = candidate.facts.symbols.imports if isinstance(candidate.facts, ElfFacts) else None
    return imports is not None and _WAYS_OUT.isdisjoint(symbol.name for symbol in imports)
