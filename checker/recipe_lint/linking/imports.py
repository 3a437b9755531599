"""What Python code loads before a binary asks for it."""

from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from itertools import takewhile
from typing import NamedTuple

from recipe_lint.binaries.python_loads import CAUGHT, CERTAIN, CONDITIONAL, Certainty
from recipe_lint.linking.environment import Environment
from recipe_lint.linking.loader import Load
from recipe_lint.linking.openings import preloaded_paths
from recipe_lint.linking.python_code import PythonCode
from recipe_lint.linking.subject import Binary, Subject
from recipe_lint.model.binary import Import, Symbols, is_library_name
from recipe_lint.model.catalog import Catalog
from recipe_lint.model.facts import FrameworkFacts
from recipe_lint.model.package import Package
from recipe_lint.support.groups import grouped
from recipe_lint.support.text import matches


class EarlierLoad(NamedTuple):
    path: str
    is_global: bool = False
    # Code exists that would load it, but is not known to run first.
    is_assumed: bool = False


class Imports:
    def __init__(self, subject: Subject, environment: Environment, catalog: Catalog) -> None:
        self._subject, self._environment, self._catalog = subject, environment, catalog
        self._has_finder = subject.has_finder(catalog)
        self._step_for = cache(self._find_copy)
        self._code_of = cache(lambda each: PythonCode([each], subject.source, environment))
        self.code = PythonCode(subject.packages, subject.source, environment)
        # A pack says what its framework's import loads.
        self.is_followed = not (subject.framework and subject.framework.core)

    @cached_property
    def _on_import(self) -> list[tuple[EarlierLoad, Certainty]]:
        steps = []
        for load in self.code.on_import if self.is_followed else ():
            runs = load.certainty != CONDITIONAL
            # Of several alternatives, any one may be left unused.
            certainty = load.certainty if len(load.paths) == 1 else CONDITIONAL
            paths = self.code.files_of(load)
            steps += [(EarlierLoad(p, load.is_global and runs, not runs), certainty) for p in paths]
        return steps

    @cached_property
    def _certainties(self) -> dict[str, set[Certainty]]:
        """By a binary's real path: how surely each of the import's loads of it has to succeed."""
        by_path = grouped(self._on_import, lambda each: self._real_path(each[0]))
        return {path: {certainty for _, certainty in same} for path, same in by_path.items()}

    @cached_property
    def shares_symbols(self) -> bool:
        """Whether its import may load a library for the sake of that library's symbols."""
        return self.is_followed and any("RTLD_GLOBAL" in x for x in self.code.texts.values())

    def may_define(self, symbol: Import) -> bool:
        """Whether a library that the import perhaps loads with RTLD_GLOBAL may have the symbol."""
        return any(not each or each.defines(symbol) for each in self._perhaps_global)

    @cached_property
    def _perhaps_global(self) -> list[Symbols | None]:
        """None stands for a library of a dependency that was not read."""
        loads = [x for x in self.code.on_import if x.is_global] if self.shares_symbols else []
        followed = {step.path for step, _ in self._on_import if step.is_global}
        paths = {path for load in loads for path in self.code.candidates(load)} - followed
        found = [facts.symbols for _, facts in filter(None, map(self._environment.read, paths))]
        is_unread = not self._environment.contents_known and not all(
            any(self.code.files_of(load)) for load in loads
        )
        return [*found, None] if is_unread else [*found]

    def needs(self, binary: Binary) -> bool:
        """Whether the import is certain to load it."""
        return CERTAIN in self._certainties.get(binary.path, ())

    def does_without(self, binary: Binary) -> bool:
        """Whether the import tries to load it, and goes on if that fails."""
        return self._certainties.get(binary.path) == {CAUGHT}

    def is_a_choice(self, binary: Binary) -> bool:
        """Whether code picks it from several, as by the version of a framework."""
        return self.is_followed and binary.is_in_site and binary.opened_as in self.code.choices

    def before(self, binary: Binary) -> tuple[EarlierLoad, ...]:
        """What the import has loaded when it comes to the binary, or else when it ends."""
        steps = dict.fromkeys(step for step, _ in self._on_import)
        return tuple(takewhile(lambda step: self._real_path(step) != binary.path, steps))

    def _real_path(self, step: EarlierLoad) -> str:
        found = self._environment.tree.find(step.path)
        return found.path if found else step.path

    def hosts_of(self, binary: Binary) -> tuple[EarlierLoad, ...]:
        """A plugin is opened by one of the binaries that its package's Python code loads."""
        subject = self._subject
        if subject.is_entry_point(binary) or not binary.is_in_site or self.needs(binary):
            return ()
        opened = [] if self.code.may_load(binary.opened_as) else self._openers
        extensions = (EarlierLoad(each.opened_as) for each in subject.modules)
        return (*extensions, *(EarlierLoad(each.opened_as, is_assumed=True) for each in opened))

    @cached_property
    def _openers(self) -> list[Binary]:
        binaries = self._subject.binaries.values() if self.is_followed else ()
        callers = (each for each in binaries if each.facts.symbols.calls_dlopen)
        return [each for each in callers if self.code.may_load(each.opened_as)]

    def of(self, framework: FrameworkFacts) -> Iterator[EarlierLoad]:
        """What importing it loads, in order."""
        source = self._subject.source
        for preload in framework.preloads:
            yield from (
                EarlierLoad(path, preload.global_) for path in preloaded_paths(source, preload)
            )
        yield from (EarlierLoad(path) for each in framework.core for path in source.in_site(each))

    def frameworks_before(self, name: str) -> Iterator[FrameworkFacts]:
        """Those that a binary which cannot find this library counts on having been imported."""
        needs = self._subject.needs_beyond(())
        for framework in self._catalog.frameworks:
            is_needed = any(matches(need, framework.packages) for need in needs)
            is_other = framework.core and framework is not self._subject.framework
            if is_other and (is_needed or matches(name, framework.own_libraries)):
                yield framework

    def found_first(self, load: Load) -> list[str]:
        """What the load took from the machine, although a finder looks among the wheels first."""
        taken = (each for each in load.lookups if each.path and self._has_finder)
        for_gpu = (each for each in taken if self._catalog.gpu_library(each.name))
        return [each.name for each in for_gpu if not self._environment.owner(each.path or "")]

    def by_path(self, names: Iterable[str]) -> list[EarlierLoad]:
        """The libraries that Python code loads itself, each after those that it links."""
        pending, steps = [("", name) for name in names if self._step_for(name)], {}
        if not pending:
            return []
        import networkx as nx  # It is slow to import.

        links: nx.DiGraph[str] = nx.DiGraph()
        for user, name in pending:
            if step := self._step_for(name):
                path = step.path
                _, facts = (path not in links and self._environment.read(path)) or (None, None)
                pending += ((path, each) for each in (facts.needed if facts else ()))
                links.add_edge(user, path)
                steps[path] = step
        return [steps[path] for path in nx.dfs_postorder_nodes(links, "") if path]

    def _find_copy(self, name: str) -> EarlierLoad | None:
        """A copy of the library in site-packages that no run path has to lead to."""
        environment, catalog = self._environment, self._catalog
        is_for_gpu = bool(catalog.gpu_library(name))
        # cuda-pathfinder searches every NVIDIA wheel, even those that are no dependency.
        is_sought = is_for_gpu and (self._has_finder or self._is_sought(name))
        for copy in environment.copies(name):
            owner = environment.owner(copy)
            if "-packages/" not in copy or not owner:
                continue
            if catalog.is_inert(self._subject.source.show(copy)):
                continue
            if is_for_gpu and (is_sought or any(x.may_load(copy) for x in self._of_frameworks)):
                return EarlierLoad(copy)
            if owner not in environment.closure:
                continue
            is_dependency = owner not in self._subject.packages
            if is_dependency and self._brings_in(owner, name, copy):
                return EarlierLoad(copy)
            if self.code.may_load(copy) or (
                self.is_followed and self.code.could_load_on_import(copy)
            ):
                return EarlierLoad(copy, is_assumed=self.is_followed)
        return None

    @cached_property
    def _of_frameworks(self) -> list[PythonCode]:
        """The code of the other frameworks whose libraries the subject links."""
        linked = {name for each in self._subject.binaries.values() for name in each.facts.needed}
        return [
            self._code_of(package)
            for package in self._environment.packages
            if (framework := self._catalog.framework_of(package.name))
            and framework is not self._subject.framework
            and any(matches(name, framework.own_libraries) for name in linked)
        ]

    def _is_sought(self, name: str) -> bool:
        """Whether a dependency links the library and has a finder for it, as libcudf does."""
        finders, environment = self._catalog.library_finders, self._environment
        seekers = (
            x
            for x in environment.closure
            if any(matches(n.name, finders) for n in x.depends if not n.extra)
        )
        paths = (path for each in seekers for path in each.paths if is_library_name(path))
        return self.is_followed and any(
            name in facts.needed for _, facts in filter(None, map(environment.read, paths))
        )

    def _brings_in(self, dependency: Package, name: str, copy: str) -> bool:
        return self._code_of(dependency).may_load(copy) or self._is_linked_in(dependency, name)

    def _is_linked_in(self, package: Package, name: str) -> bool:
        """Whether one of its extensions links the library, so that importing it loads that."""
        binaries = filter(None, map(self._environment.read, filter(is_library_name, package.paths)))
        return any(name in facts.needed and facts.symbols.starts_module for _, facts in binaries)
