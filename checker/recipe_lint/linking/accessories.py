"""The binaries that a package works without: plugins, and files that are there for other uses."""

import posixpath
import re
from functools import cache, cached_property

from recipe_lint.linking.graph import LibraryGraph
from recipe_lint.linking.subject import Binary, Subject
from recipe_lint.model.catalog import Catalog
from recipe_lint.model.facts import suffix_of

# Between a module's name and `.so`, an import allows only the interpreter's tag.
_IMPORTABLE = re.compile(r"[^.]+(\.[^.]+)?\.so")


class Accessories:
    def __init__(self, subject: Subject, graph: LibraryGraph, catalog: Catalog) -> None:
        self._subject, self._graph, self._catalog = subject, graph, catalog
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
        if binary in self._subject.backends:
            return False
        if facts.kind == "executable":
            return in_python  # It is on nobody's PATH.
        # Such a name can be neither linked with -l nor imported: it is a plugin, opened on demand.
        if facts.soname and suffix_of(facts.soname) and not facts.soname.startswith("lib"):
            return True
        if not in_python or facts.has_gpu_code or any(map(self._catalog.gpu_library, facts.needed)):
            return False
        if binary.is_extension:  # Otherwise it is one of several, among which Python code chooses.
            return not _IMPORTABLE.fullmatch(posixpath.basename(binary.opened_as))
        # What a module opens with ctypes lies beside it, or in a folder beside it.
        folder = posixpath.dirname(binary.path)
        is_near_code = not self._code_folders.isdisjoint((folder, posixpath.dirname(folder)))
        return self._has_extension and not is_near_code

    @cached_property
    def _has_extension(self) -> bool:
        return any(binary.is_extension for binary in self._subject.binaries.values())

    @cached_property
    def _code_folders(self) -> set[str]:
        paths = (path for package in self._subject.packages for path in package.paths)
        return {posixpath.dirname(path) for path in paths if path.endswith(".py")}
