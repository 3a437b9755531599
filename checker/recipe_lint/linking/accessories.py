"""The binaries that a package works without: plugins, and files that are there for other uses."""

import posixpath
from functools import cache

from recipe_lint.linking.graph import LibraryGraph
from recipe_lint.linking.imports import Imports
from recipe_lint.linking.subject import Binary, Subject
from recipe_lint.model.catalog import Catalog
from recipe_lint.model.facts import suffix_of
from recipe_lint.support.text import matches


class Accessories:
    def __init__(
        self, subject: Subject, graph: LibraryGraph, catalog: Catalog, imports: Imports
    ) -> None:
        self._subject, self._graph, self._catalog = subject, graph, catalog
        self._imports = imports
        self.include = cache(self._include)

    def _include(self, path: str) -> bool:
        """Whether it is one, or a binary of the subject that only they load."""
        subject, graph = self._subject, self._graph
        if path not in subject.binaries:
            return False
        loaders = map(subject.binaries.__getitem__, graph.roots_loading(path))
        first = [b for b in loaders if subject.is_entry_point(b) or not graph.is_asked_for(b.path)]
        return bool(first) and all(map(self._is_accessory, first))

    def _is_accessory(self, binary: Binary) -> bool:
        facts, in_python = binary.facts, "-packages/" in binary.path
        subject, framework = self._subject, self._subject.framework
        if binary in subject.backends or binary in subject.modules:
            return False
        if in_python and self._imports.needs(binary):
            return False
        if facts.kind == "executable":
            return in_python  # It is on nobody's PATH.
        # Such a name can be neither linked with -l nor imported: it is a plugin, opened on demand.
        if facts.soname and suffix_of(facts.soname) and not facts.soname.startswith("lib"):
            return True
        if not in_python:
            return False
        # Where no module is for the GPU, this may be all that the package has for it.
        if self._is_for_gpu(binary) and not any(map(self._is_for_gpu, subject.modules)):
            return False
        if framework and matches(posixpath.basename(binary.opened_as), framework.own_libraries):
            return False
        # A package with no module is there for its libraries, however its users come to load them.
        return binary.is_extension or bool(subject.modules)

    def _is_for_gpu(self, binary: Binary) -> bool:
        return binary.facts.has_gpu_code or any(map(self._catalog.gpu_library, binary.facts.needed))
