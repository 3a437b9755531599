"""Builds the library graph, by loading each of the subject's binaries in the loader model."""

from collections.abc import Iterable, Iterator
from functools import cache, partial

from recipe_lint.linking.alternatives import unused_alternatives
from recipe_lint.linking.bounded import BoundedBinder, BoundedProcess, loading_allowance
from recipe_lint.linking.environment import Environment
from recipe_lint.linking.graph import Binding, Edge, LibraryGraph
from recipe_lint.linking.imports import EarlierLoad, Imports
from recipe_lint.linking.loader import Load, Loaded, Process, Request
from recipe_lint.linking.openings import Opening, asks_for, find_tool, openings, other_names
from recipe_lint.linking.subject import Binary, Subject
from recipe_lint.model.binary import ElfFacts
from recipe_lint.model.catalog import Catalog
from recipe_lint.model.facts import stem_of, suffix_of
from recipe_lint.support.errors import log


class GraphBuilder:
    def __init__(
        self, subject: Subject, environment: Environment, catalog: Catalog, imports: Imports
    ) -> None:
        self._subject = subject
        self._environment = environment
        self._catalog = catalog
        self._imports = imports
        allowance = loading_allowance()
        self._binder = BoundedBinder(allowance)
        self._edges: dict[Request, Edge] = {}
        self._facts: dict[str, ElfFacts] = {}
        self._bindings: dict[Binding, None] = {}
        self._openings: dict[str, list[Opening]] = {}
        self._unfound_names: set[tuple[str, str]] = set()
        self._assumed: set[str] = set()
        # Both are by CPU. The forks of one process share what their searches find.
        self._new = partial(BoundedProcess, allowance=allowance)
        self._empty = cache(partial(self._new, environment))
        self._python = cache(self._imported)
        self._replayed = cache(self._after)

    def build(self) -> LibraryGraph:
        subject = self._subject
        visited: set[str] = set()
        for binary, is_entry_point in self._in_load_order():
            # A library that an entry point loads may rely on that entry point's run path.
            if is_entry_point or binary.path not in visited:
                visited |= self._load(binary)
        found = [edge.lookup for edge in self._edges.values() if not edge.lookup.failed]
        readers = {None, *(self._catalog.library_key(each.name) for each in found)}
        for backend in subject.backends:
            own = (each.name for each in found if each.requester == backend.path)
            opened = set(map(self._catalog.library_key, own))
            for tool in subject.tools:
                if tool.read_by in readers and asks_for(subject, tool):
                    edge = Edge(find_tool(self._environment, subject, backend, tool))
                    if tool.optional or tool.replaced_by in opened:
                        edge = edge._replace(need="optional", hint="recommended")
                    self._add(edge)
        facts = self._facts | {path: binary.facts for path, binary in subject.binaries.items()}
        roots, bindings = list(subject.binaries), list(self._bindings)
        unused = unused_alternatives(subject)
        edges = self._edges.values()
        return LibraryGraph(
            roots, edges, facts, bindings, unused, self._unfound_names, self._assumed
        )

    def _in_load_order(self) -> Iterator[tuple[Binary, bool]]:
        binaries = list(self._subject.binaries.values())
        linked = {name for binary in binaries for name in binary.facts.needed}

        def rank(binary: Binary) -> int:
            if self._subject.is_entry_point(binary):
                return 0
            return 2 if (binary.facts.soname or binary.path.rpartition("/")[2]) in linked else 1

        return ((binary, rank(binary) == 0) for binary in sorted(binaries, key=rank))

    def _load(self, binary: Binary) -> set[str]:
        """Load one binary in a process of its own, and return the paths that came with it."""
        if binary.facts.kind == "executable":
            own, machine = self._environment.for_program(binary.path), binary.facts.machine
            is_usual = own is self._environment
            process = self._empty(machine).fork() if is_usual else self._new(own, machine)
            load = process.start(binary.path, binary.facts)
        else:
            process, load = self._open_as_python_would(binary)
            load = load._replace(lookups=load.lookups[1:])
        self._record(load, binary.path)
        pending = list(load.linked)
        seen = set(pending)
        for item in pending:
            if item.path in self._subject.binaries and item.path not in self._openings:
                self._look_for_names(item, process)
            for opening in self._opened_by(item):
                caller = self._caller_for(item, process)
                name = self._likeliest(opening, process, caller)
                if not process.can_find(name, caller) and binary.facts.kind != "executable":
                    process = self._after(
                        self._imports.by_path(opening.names), process, is_needed=True
                    )
                    name = self._likeliest(opening, process, caller)
                opened = process.dlopen(name, caller)
                # It is searched for from the caller, but it is this binary that needs it.
                asked = opened.lookups[0]._replace(requester=item.path, caller=caller.path)
                opened = opened._replace(lookups=[asked, *opened.lookups[1:]])
                self._record(opened, binary.path, opening)
                fresh = [other for other in opened.linked if other not in seen]
                seen.update(fresh)
                pending += fresh
        return {item.path for item in seen}

    def _look_for_names(self, item: Loaded, process: Process) -> None:
        """A name may be a message's or another system's, so what it leads to is not loaded."""
        environment = self._environment

        def is_at_hand(name: str) -> bool:
            # Code finds its own package's files by their paths.
            owners = environment.owners_of(name)
            is_own = any(owner in self._subject.packages for owner in owners)
            return is_own or bool(environment.system_library(name)) or process.can_find(name, item)

        assert item.facts
        for names in other_names(item.facts, self._opened_by(item), self._catalog):
            if not any(map(is_at_hand, names)):
                self._unfound_names.add((item.path, names[0]))

    def _open_as_python_would(self, binary: Binary) -> tuple[Process, Load]:
        """If it cannot load alone, then after whatever Python code would have loaded for it."""

        def attempt(before: Process) -> tuple[Process, Load, list[str]]:
            process = before.fork()
            load = process.dlopen(binary.opened_as, process.program)
            return process, load, [each.name for each in load.lookups if each.outcome == "missing"]

        machine = binary.facts.machine
        before = self._python(machine, ())
        process, load, missing = attempt(before)
        others = {each.name for name in missing for each in self._imports.frameworks_before(name)}
        if others:
            before = self._python(machine, tuple(sorted(others)))
            process, load, missing = attempt(before)
        if (missing or self._imports.shares_symbols) and (earlier := self._imports.before(binary)):
            before = self._replayed(earlier, before)
            process, load, missing = attempt(before)
        if missing and (hosts := self._imports.hosts_of(binary)):
            before = self._replayed(hosts, before)
            process, load, missing = attempt(before)
        if steps := self._imports.by_path([*missing, *self._imports.found_first(load)]):
            process, load, _ = attempt(self._after(steps, before, is_needed=True))
        return process, load

    def _caller_for(self, item: Loaded, process: Process) -> Loaded:
        """glibc searches the run path of whichever binary has the call of dlopen."""
        framework = self._subject.framework
        is_own = framework and item.path in self._subject.binaries
        through = process.loaded_as(framework.opens_through) if framework and is_own else None
        return through or item

    def _likeliest(self, opening: Opening, process: Process, caller: Loaded) -> str:
        """The name that can be found, or else one that some package has."""
        names, stem, environment = opening.names, stem_of(opening.names[0]), self._environment
        if len(names) == 1 and not opening.is_guessed:
            return names[0]
        names += tuple(environment.sonames_of(stem)) if opening.is_guessed else ()
        findable = (
            name
            for name in names
            if process.can_find(name, caller) or environment.system_library(name)
        )
        listed = (name for name in names if environment.listed_as(name))
        absent = f"{stem}.so.*" if opening.is_guessed and suffix_of(names[0]) else names[0]
        return next(findable, None) or next(
            iter(()) if opening.suffix_unknown and not opening.is_guessed else listed, absent
        )

    def _opened_by(self, item: Loaded) -> list[Opening]:
        if item.facts and item.path not in self._openings:
            owner, subject = self._environment.owner(item.path), self._subject
            self._openings[item.path] = openings(
                item.path, item.facts, owner, subject, self._catalog
            )
        return self._openings.get(item.path, [])

    def _start_python(self, machine: str) -> Process:
        """The process that the subject's libraries are loaded into."""
        found, facts = self._environment.read(self._environment.python) or (None, None)
        if found and facts and facts.machine == machine:
            process = self._empty(machine).fork()
            load = process.start(found.path, facts)
            if any(x.facts and x.facts.symbols.exports("Py_Initialize") for x in load.scope):
                self._record(load._replace(added=[]), found.path)
                return process
        log.debug("no Python to read: libraries are loaded into an assumed program")
        process = self._empty(machine).fork()
        process.assume_program(self._environment.program_rpath)
        return process

    def _imported(self, machine: str, others: tuple[str, ...]) -> Process:
        """Python, once it has imported the subject's own framework and then these others."""
        if others:
            named = (each for each in self._catalog.frameworks if each.name in others)
            steps = [step for each in named for step in self._imports.of(each)]
            return self._after(steps, self._python(machine, ()))
        own = self._subject.framework
        return self._after(self._imports.of(own) if own else (), self._start_python(machine))

    def _after(
        self, steps: Iterable[EarlierLoad], process: Process, is_needed: bool = False
    ) -> Process:
        """Python code ignores a preload that fails, and the loader undoes it.

        One that a binary cannot do without is kept, so that the graph shows why it failed.
        """
        for path, is_global, is_assumed in steps:
            attempt = process.fork()
            load = attempt.dlopen(path, attempt.program, is_global)
            if load.root and (is_needed or not load.failed):
                process = attempt
                self._assumed.update([load.root.path] if is_assumed else ())
                self._record(load._replace(lookups=load.lookups[1:]), load.root.path)
            else:
                process = process.fork()
                process.keep_names(attempt, load)
        return process

    def _record(self, load: Load, root: str, how: Opening | None = None) -> None:
        for lookup in load.lookups:
            if how and lookup.kind == "dlopen":
                self._add(Edge(lookup, how.need, *how[2:]))
            else:
                self._add(Edge(lookup))
        self._facts.update((item.path, item.facts) for item in load.scope if item.facts)
        # With a library gone, its symbols are missing only as a consequence.
        if not load.failed:
            self._bindings.update((Binding(root, u), None) for u in self._binder.bind(load))

    def _add(self, edge: Edge) -> None:
        if self._edges.setdefault(edge.lookup.request, edge) is edge:
            log.debug("%s", edge.lookup)
