"""The library graph, built by loading each of the subject's binaries in the loader model."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache, cached_property, partial
from typing import NamedTuple

import networkx as nx

from recipe_lint.linking.binding import Unbound
from recipe_lint.linking.bounded import BoundedBinder, BoundedProcess, loading_allowance
from recipe_lint.linking.environment import Environment
from recipe_lint.linking.loader import Load, Loaded, Lookup, Process
from recipe_lint.linking.openings import Opening, find_tool, openings, preloaded_paths
from recipe_lint.linking.subject import Binary, Subject
from recipe_lint.model.binary import ElfFacts
from recipe_lint.model.catalog import Catalog
from recipe_lint.model.facts import NEEDS, Need, stem_of, suffix_of, weaker
from recipe_lint.support.errors import log
from recipe_lint.support.graphs import reachable
from recipe_lint.support.versions import within


class Edge(NamedTuple):
    lookup: Lookup
    need: Need = "required"
    # Either the bare or the versioned name may be the one that is asked for.
    suffix_unknown: bool = False
    # The name says nothing of the binary: any major's would have done.
    is_guessed: bool = False

    @property
    def target(self) -> str:
        """A node: a real path, or the name of what is missing or is the system's."""
        return self.lookup.path or self.lookup.name


class Binding(NamedTuple):
    """What stayed unbound when `root` was loaded."""

    root: str
    unbound: Unbound


class LibraryGraph:
    def __init__(
        self,
        roots: Sequence[str],
        edges: Collection[Edge],
        facts: Mapping[str, ElfFacts],
        bindings: Sequence[Binding],
    ) -> None:
        """`roots` are the subject's binaries. `facts` has every node whose contents are known."""
        self.roots, self.facts, self.bindings = roots, facts, bindings
        self.network: nx.MultiDiGraph[str] = nx.MultiDiGraph()
        self.network.add_nodes_from(roots)
        self.network.add_edges_from((e.lookup.requester, e.target, {"edge": e}) for e in edges)
        # For each node, how much the strongest chain that leads to it needs it.
        self.needs: dict[str, Need] = {}
        for rank, need in enumerate(NEEDS):
            strong = [(e.lookup.requester, e.target) for e in edges if e.need in NEEDS[rank:]]
            self.needs |= dict.fromkeys(reachable(nx.DiGraph(strong), roots), need)
        # In load order, each with its need lowered to that of its requester.
        self.edges = [
            edge._replace(need=weaker(edge.need, self.needs.get(edge.lookup.requester, "optional")))
            for edge in edges
        ]

    def lookups(self, needed_only: bool = False) -> list[Lookup]:
        """`needed_only` leaves out those that are optional."""
        return [e.lookup for e in self.edges if not needed_only or e.need != "optional"]

    def edges_from(self, node: str) -> list[Edge]:
        by_target = self.network.succ.get(node, {})
        return [data["edge"] for edges in by_target.values() for data in edges.values()]

    def is_asked_for(self, node: str) -> bool:
        return bool(self.network.pred.get(node))

    def loaded_by(self, node: str) -> set[str]:
        """`node`, and all that it loads."""
        return set(reachable(self.network, [node]))

    def roots_loading(self, node: str) -> set[str]:
        """The subject's binaries that load `node`, or are it."""
        return set(reachable(self.network.reverse(copy=False), [node])).intersection(self.roots)

    @cached_property
    def _chains(self) -> dict[str, list[str]]:
        return nx.multi_source_dijkstra_path(self.network, self.roots) if self.roots else {}

    def chain(self, node: str) -> list[str]:
        """A shortest way from one of the subject's own binaries to `node`."""
        return self._chains.get(node, [node])


class GraphBuilder:
    def __init__(self, subject: Subject, environment: Environment, catalog: Catalog) -> None:
        self._subject = subject
        self._environment = environment
        self._catalog = catalog
        allowance = loading_allowance()
        self._binder = BoundedBinder(allowance)
        self._edges: dict[tuple[str, str, str, str | None], Edge] = {}
        self._facts: dict[str, ElfFacts] = {}
        self._bindings: dict[Binding, None] = {}
        self._openings: dict[str, list[Opening]] = {}
        # Both are by CPU. The forks of one process share what their searches find.
        self._empty = cache(partial(BoundedProcess, environment, allowance=allowance))
        self._python = cache(lambda machine: self._preload(self._start_python(machine)))

    def build(self) -> LibraryGraph:
        subject = self._subject
        visited: set[str] = set()
        for binary, is_entry_point in self._in_load_order():
            # A library that an entry point loads may rely on that entry point's run path.
            if is_entry_point or binary.path not in visited:
                visited |= self._load(binary)
        for backend in subject.backends:
            for tool in subject.tools:
                if within(subject.packages[0].version, tool.versions):
                    self._add(Edge(find_tool(self._environment, subject, backend, tool)))
        facts = self._facts | {path: binary.facts for path, binary in subject.binaries.items()}
        roots, bindings = list(subject.binaries), list(self._bindings)
        return LibraryGraph(roots, self._edges.values(), facts, bindings)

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
            process = self._empty(binary.facts.machine).fork()
            load = process.start(binary.path, binary.facts)
        else:
            process = self._python(binary.facts.machine).fork()
            load = process.dlopen(binary.opened_as, process.program)
            load = load._replace(lookups=load.lookups[1:])
        self._record(load, binary.path)
        pending = list(load.linked)
        seen = set(pending)
        for item in pending:
            for opening in self._opened_by(item):
                opened = process.dlopen(self._likeliest(opening, process, item), item)
                self._record(opened, binary.path, opening)
                fresh = [other for other in opened.linked if other not in seen]
                seen.update(fresh)
                pending += fresh
        return {item.path for item in seen}

    def _likeliest(self, opening: Opening, process: Process, caller: Loaded) -> str:
        """The name that can be found, or else one that some package has."""
        names, stem, environment = opening.names, stem_of(opening.names[0]), self._environment
        if len(names) == 1 and not opening.is_guessed:
            return names[0]
        names += tuple(environment.sonames_of(stem)) if opening.is_guessed else ()
        findable = (name for name in names if process.can_find(name, caller))
        listed = (name for name in names if environment.listed_as(name))
        absent = f"{stem}.so.*" if opening.is_guessed and suffix_of(names[0]) else names[0]
        return next(findable, None) or next(listed if opening.is_guessed else iter(()), absent)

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

    def _preload(self, process: Process) -> Process:
        framework = self._subject.framework
        for preload in framework.preloads if framework else ():
            for path in preloaded_paths(self._subject.source, preload):
                # The Python code ignores a preload that fails, and the loader undoes it.
                attempt = process.fork()
                load = attempt.dlopen(path, attempt.program, preload.global_)
                if load.root and not load.failed:
                    process = attempt
                    self._record(load._replace(lookups=load.lookups[1:]), load.root.path)
                else:
                    process.keep_names(attempt, load)
        return process

    def _record(self, load: Load, root: str, how: Opening | None = None) -> None:
        for lookup in load.lookups:
            if how and lookup.kind == "dlopen":
                self._add(Edge(lookup, how.need, how.suffix_unknown, how.is_guessed))
            else:
                self._add(Edge(lookup))
        self._facts.update((item.path, item.facts) for item in load.scope if item.facts)
        # With a library gone, its symbols are missing only as a consequence.
        if not load.failed:
            self._bindings.update((Binding(root, u), None) for u in self._binder.bind(load))

    def _add(self, edge: Edge) -> None:
        lookup = edge.lookup
        if (key := (lookup.requester, lookup.name, lookup.kind, lookup.path)) not in self._edges:
            self._edges[key] = edge
            log.debug("%s", lookup)
