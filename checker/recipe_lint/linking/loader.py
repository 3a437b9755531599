"""A model of one process under glibc's dynamic loader. See docs/loader.md."""

import copy
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Literal, NamedTuple

from recipe_lint.linking.environment import Folder
from recipe_lint.linking.search import (
    Candidate,
    Route,
    Search,
    Searcher,
    SearchPath,
    expand_origin,
    run_path,
)
from recipe_lint.model.binary import Damage, ElfFacts
from recipe_lint.model.facts import SystemLibraries
from recipe_lint.support.text import matches

Kind = Literal["needed", "dlopen", "exec"]
VERBS: Mapping[Kind, str] = {"needed": "links", "dlopen": "opens", "exec": "uses"}
# "loaded": an object that is already in the process answers to the name.
Outcome = Literal["found", "loaded", "system", "missing", "unloadable"]
# Who asks, for which name and how, and the real path of the answer.
Request = tuple[str, str, Kind, str | None]


@dataclass(eq=False)
class Loaded:
    """An object in the process. Without facts it is a system library, or known by name alone."""

    path: str
    opened_as: str
    facts: ElfFacts | None = None
    system: SystemLibraries | None = None
    # Its DT_RPATH, then those of the objects that caused it to be loaded.
    rpaths: SearchPath = ()
    # Where it looks for libraries; None if it asks for none.
    route: Route | None = None
    # By DT_NEEDED name; None for one that could not be loaded.
    dependencies: dict[str, "Loaded | None"] = field(default_factory=dict)


class Lookup(NamedTuple):
    """One request for a library or tool, and how it ended."""

    requester: str
    name: str
    kind: Kind
    outcome: Outcome
    # The real path of the answer and the path that it was opened by; for the system, its name.
    path: str | None
    opened_as: str | None
    # What the requester's own search finds, even where a loaded object made it unnecessary.
    search: Search
    # The binary that calls dlopen on the requester's behalf.
    caller: str | None = None

    @property
    def request(self) -> Request:
        return self.requester, self.name, self.kind, self.path

    @property
    def failed(self) -> bool:
        return self.outcome in ("missing", "unloadable")

    def __str__(self) -> str:
        winner, attempts = self.search.winner, self.search.attempts
        tried = ", ".join(attempt.folder.path for attempt in attempts) or "nowhere"
        how = f"at {winner.path} ({winner.via})" if winner else f"after searching {tried}"
        return f"{self.requester} {VERBS[self.kind]} {self.name}: {self.outcome}, {how}"


class Load(NamedTuple):
    """The start of a program, or one dlopen."""

    root: Loaded | None
    lookups: list[Lookup]
    added: list[Loaded]
    # Where the added objects' symbols are looked up, in order.
    scope: list[Loaded]
    # The root and all that it links, in load order, even if they were loaded before.
    linked: Sequence[Loaded] = ()

    @property
    def failed(self) -> bool:
        return any(lookup.failed for lookup in self.lookups)


class Process:
    """Unlike glibc it goes on after a failure, so that one run shows every fault."""

    def __init__(self, searcher: Searcher) -> None:
        self._environment = searcher.environment
        self._by_name: dict[str, Loaded] = {}
        self._by_identity: dict[Hashable, Loaded] = {}
        self._global: list[Loaded] = []
        self._program_rpath: tuple[Folder, ...] = ()
        # Shared between forks, since a search does not depend on what is loaded.
        self._searcher = searcher
        # By requester and name, under the same program.
        self._first_searches: dict[tuple[str, str], Search] = {}
        self.program = Loaded("", "")

    def fork(self) -> "Process":
        child = copy.copy(self)
        child._by_name, child._by_identity = dict(self._by_name), dict(self._by_identity)
        child._global = list(self._global)
        return child

    def start(self, path: str, facts: ElfFacts) -> Load:
        """Run the program at a real path: a program's $ORIGIN has its links resolved."""
        self.program = self._describe(path, path, facts, ())
        self._program_rpath, self._first_searches = self.program.rpaths[0], {}
        load = Load(self.program, [], [self.program], [])
        roots = [self.program]
        for name in self._environment.preloaded:
            # The loader only warns of an LD_PRELOAD entry that it cannot load.
            if library := self._request(name, self.program, "needed", load._replace(lookups=[])):
                roots.append(library)
        self._load_dependencies(roots, load)
        self._global = list(load.scope)
        return load._replace(linked=load.scope)

    def assume_program(self, rpath: tuple[Folder, ...]) -> None:
        """Stand in for a program of which only the run path is known."""
        self._program_rpath, self._first_searches = rpath, {}
        route = self._searcher.route(rpath, self._environment.library_path)
        self.program = Loaded("", "", route=route)
        load = Load(None, [], [], [])
        libc = self._request("libc.so.6", self.program, "needed", load)
        self._load_dependencies([self.program, *filter(None, [libc])], load)
        self._global = list(load.scope)

    def dlopen(self, name: str, caller: Loaded, make_global: bool = False) -> Load:
        load = Load(None, [], [], [])
        root = self._request(name, caller, "dlopen", load)
        self._load_dependencies([root] if root else [], load)
        scope = list(dict.fromkeys([*self._global, *load.scope]))
        if make_global:
            self._global = scope
        return load._replace(root=root, scope=scope, linked=load.scope)

    def keep_names(self, attempt: "Process", failed: Load) -> None:
        """glibc undoes a fork's failed dlopen, except for new names of objects that stay."""
        staying = set(self._by_identity.values())
        for lookup in takewhile(lambda lookup: not lookup.failed, failed.lookups):
            if (item := attempt._by_name.get(lookup.name)) and item in staying:
                self._by_name.setdefault(lookup.name, item)

    def loaded_as(self, patterns: Sequence[str]) -> Loaded | None:
        names = (name for name in self._by_name if matches(name, patterns)) if patterns else ()
        return next((self._by_name[name] for name in names), None)

    def can_find(self, name: str, caller: Loaded) -> bool:
        return name in self._by_name or self._search(name, caller).winner is not None

    def _load_dependencies(self, roots: list[Loaded], load: Load) -> None:
        """Breadth first, which is also the order in which symbols are looked up."""
        load.scope.extend(roots)
        seen = set(roots)
        for item in load.scope:
            for name in item.facts.needed if item.facts else ():
                if name not in item.dependencies:
                    item.dependencies[name] = self._request(name, item, "needed", load)
                if (dependency := item.dependencies[name]) and dependency not in seen:
                    seen.add(dependency)
                    load.scope.append(dependency)

    def _request(self, name: str, requester: Loaded, kind: Kind, load: Load) -> Loaded | None:
        wanted = expand_origin(name, requester.opened_as)
        # glibc expands $ORIGIN in DT_NEEDED before it compares names, but in a dlopen after.
        known_as = name if kind == "dlopen" else wanted
        item = self._by_name.get(known_as)
        # For what is already loaded the search only tells of other copies, so one is enough.
        result = self._first_searches.get((requester.path, wanted)) if item else None
        if result is None:
            result = self._search(wanted, requester)
            self._first_searches.setdefault((requester.path, wanted), result)

        def ended(outcome: Outcome, path: str | None = None, opened_as: str | None = None) -> None:
            load.lookups.append(
                Lookup(requester.path, name, kind, outcome, path, opened_as, result)
            )

        outcome: Outcome = "loaded"
        if item is None and result.winner:
            if isinstance(result.winner.facts, Damage):
                ended("unloadable", result.winner.found.path, result.winner.path)
                return None
            # What dlopen loads does not inherit the caller's DT_RPATH.
            inherited = requester.rpaths if kind == "needed" else ()
            item, outcome = self._map(result.winner, inherited, load), "found"
        elif item is None and (group := self._environment.system_library(wanted)):
            item = Loaded(wanted, wanted, system=group)
        if item is None:
            ended("missing")
            return None
        self._by_name[known_as] = item
        ended("system" if item.system else outcome, item.path, item.opened_as)
        return item

    def _search(self, name: str, requester: Loaded) -> Search:
        return self._searcher.search(name, requester.route or self._searcher.route())

    def _map(self, candidate: Candidate, inherited: SearchPath, load: Load) -> Loaded:
        found, identity = candidate.found, candidate.found.file
        if identity not in self._by_identity:
            facts = candidate.facts if isinstance(candidate.facts, ElfFacts) else None
            item = self._describe(found.path, candidate.path, facts, inherited)
            self._by_identity[identity] = item
            load.added.append(item)
            if facts and facts.soname:
                self._by_name.setdefault(facts.soname, item)
        return self._by_identity[identity]

    def _describe(
        self, path: str, opened_as: str, facts: ElfFacts | None, inherited: SearchPath
    ) -> Loaded:
        if facts is None:
            return Loaded(path, opened_as)
        rpaths = (run_path(facts.rpath, opened_as, "DT_RPATH"), *inherited)
        variable = self._environment.library_path
        if facts.runpath is None:
            order = (*rpaths, self._program_rpath, variable)
        else:
            order = (variable, run_path(facts.runpath, opened_as, "DT_RUNPATH"))
        return Loaded(path, opened_as, facts, None, rpaths, self._searcher.route(*order))
