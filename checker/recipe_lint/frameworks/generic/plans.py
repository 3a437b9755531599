"""Which binaries the load step opens, and what the static stage already knows of each."""

import posixpath
import re
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import NamedTuple

from recipe_lint.checks.base import Context
from recipe_lint.frameworks.generic.modules import package_of
from recipe_lint.linking.loader import Lookup
from recipe_lint.linking.modules import module_files
from recipe_lint.linking.subject import Binary
from recipe_lint.support.graphs import reachable
from recipe_lint.support.groups import grouped
from recipe_lint.support.text import matches
from recipe_lint.verdicts.programs import LoadingPrograms


class Opening(NamedTuple):
    path: str
    # The parts of the driver that it links.
    drivers: tuple[str, ...] = ()
    # The Python package that it lies in, and for an extension the name by which it is imported.
    package: str | None = None
    module: str | None = None
    # It may count on a program, or on code, that only its real users run.
    needs_others: bool = False
    # The package works without it, or opens it only after preparing for it.
    is_accessory: bool = False
    # The libraries that it links, and that the target does not have.
    lacks: tuple[str, ...] = ()


class Openings:
    def __init__(self, context: Context) -> None:
        self._context, self._programs = context, LoadingPrograms(context)
        links = (each for each in context.graph.lookups() if each.kind == "needed")
        self._lookups = grouped(links, lambda lookup: lookup.requester)
        # The binaries that are left unopened, since they or what they need are optional.
        self.optional: list[str] = []
        self.all = list(self._choose())

    def _choose(self) -> Iterator[Opening]:
        context, subject, graph = self._context, self._context.subject, self._context.graph
        libraries = [each for each in subject.binaries.values() if each.facts.kind == "library"]
        linked = {x.path for each in libraries for x in self._lookups.get(each.path, ())}
        covered: set[str] = set()
        for binary in sorted(libraries, key=lambda each: each.path in linked):
            if not self._is_called_for(binary) or self._lacks_optional(binary.path):
                self.optional.append(binary.path)
            # One that another links is loaded with that, and may rely on its run path.
            elif binary.path not in covered or subject.is_entry_point(binary):
                covered.update(self._linked_by(binary.path))
                yield self._of_binary(binary)
        opened = (x for x in graph.lookups(needed_only=True) if x.kind == "dlopen")
        for lookup in {each.opened_as or each.name: each for each in opened}.values():
            is_own = lookup.path in subject.binaries or context.catalog.is_driver(lookup.name)
            # An absent library whose version is unknown has a pattern for a name.
            if is_own or "*" in lookup.name:
                continue
            if not self._is_optional(lookup):
                yield self._with_needs(lookup.opened_as or lookup.name, lookup.path or lookup.name)

    def _is_called_for(self, binary: Binary) -> bool:
        subject, graph = self._context.subject, self._context.graph
        if binary.path not in graph.needs:
            return False
        # A pack has said what its framework loads, and the rest may clash with that.
        if not subject.framework or not subject.has_probe:
            return True
        is_own = matches(posixpath.basename(binary.opened_as), subject.framework.own_libraries)
        return is_own or subject.is_entry_point(binary) or graph.is_asked_for(binary.path)

    def _of_binary(self, binary: Binary) -> Opening:
        context, opening = self._context, self._with_needs(binary.opened_as, binary.path)
        module = self._modules.get(binary.opened_as) if self._is_for_import(binary) else None
        # Importing an extension runs all that its users run. A library has some other loader.
        is_prepared_for = opening.needs_others and not module
        is_left = binary.path in self._left_to_others or self._is_in_doubt(binary.path)
        return opening._replace(
            package=package_of(binary.opened_as, context.subject),
            module=module,
            needs_others=is_prepared_for or is_left,
            is_accessory=context.verdicts.use_of(binary.path).need != "certain",
        )

    def _is_for_import(self, binary: Binary) -> bool:
        """One whose PyInit has another name is too, unless Python code opens it as a library."""
        has_init = binary.facts.symbols.starts_module
        is_tagged = re.search(r"\.(cpython-[\w-]+|abi3)\.so$", binary.opened_as)
        may_load = self._context.imports.code.may_load
        return binary.is_extension or bool(has_init and is_tagged and not may_load(binary.path))

    @cached_property
    def _modules(self) -> dict[str, str]:
        subject = self._context.subject
        return {path: n for n, path in module_files(subject.packages, subject.source).items()}

    def _with_needs(self, opened_as: str, path: str) -> Opening:
        lookups = self._lookups_of(path)
        is_prepared_for = any(x.outcome == "loaded" and not x.search.winner for x in lookups)
        lacks = tuple(lookup.name for lookup in lookups if lookup.failed)
        return Opening(opened_as, self.drivers_of(path), needs_others=is_prepared_for, lacks=lacks)

    def optional_libraries(self) -> list[str]:
        context = self._context
        for_gpu = filter(context.is_for_gpu, context.graph.lookups())
        by_title = grouped(for_gpu, lambda lookup: context.catalog.library_key(lookup.name))
        return sorted(
            title for title, same in by_title.items() if all(map(self._is_optional, same))
        )

    def has_twin(self, opening: Opening, loaded: Collection[str]) -> bool:
        """Code picks one of several files of one name from plain folders, as for each GPU."""
        subject, (folder, name) = self._context.subject, posixpath.split(opening.path)
        others = (x for x in subject.binaries.values() if x.opened_as != opening.path)
        return not subject.source.tree.find(f"{folder}/__init__.py") and any(
            each.path in loaded and posixpath.basename(each.opened_as) == name for each in others
        )

    def lacks_on_purpose(self, name: str | None) -> bool:
        lookups = [lookup for lookup in self._context.graph.lookups() if lookup.name == name]
        return bool(lookups) and all(map(self._is_optional, lookups))

    def _is_optional(self, lookup: Lookup) -> bool:
        verdict = self._context.verdicts.on(lookup)
        return lookup.failed and (not verdict or verdict.use.need == "none")

    def drivers_of(self, path: str) -> tuple[str, ...]:
        names = (lookup.name for lookup in self._lookups_of(path))
        return tuple(sorted(set(filter(self._context.catalog.is_driver, names))))

    def _linked_by(self, path: str) -> list[str]:
        return reachable([path], lambda n: (x.path or x.name for x in self._lookups.get(n, ())))

    def _lookups_of(self, path: str) -> list[Lookup]:
        return [x for node in self._linked_by(path) for x in self._lookups.get(node, ())]

    def _lacks_optional(self, path: str) -> bool:
        """Of a plugin that lacks a library, the static stage has already warned."""
        verdicts = (self._context.verdicts.on(x) for x in self._lookups_of(path) if x.failed)
        return any(not verdict or verdict.use.need != "certain" for verdict in verdicts)

    def _is_in_doubt(self, path: str) -> bool:
        context = self._context
        absent = (x for x in self._lookups_of(path) if x.failed and not context.is_for_gpu(x))
        return any(v and v.lack.supply == "unknown" for v in map(context.verdicts.on, absent))

    @cached_property
    def _left_to_others(self) -> set[str]:
        """Those whose open symbols are all known to come from whatever loads them."""
        verdicts: dict[str, bool] = {}
        for root, unbound in self._context.graph.bindings:
            if unbound.symbols or unbound.undecided:
                defines = self._programs.is_known_to_define(root, unbound)
                is_left = all(not each.version and defines(each) for each in unbound.symbols)
                verdicts[root] = verdicts.get(root, True) and is_left
        return {root for root, is_left in verdicts.items() if is_left}
