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
        if not in_python:
            return False
        # Where no module is for the GPU, this may be all that the package has for it.
        if self._is_for_gpu(binary) and not any(map(self._is_for_gpu, self._modules)):
            return False
        if binary.is_extension:
            return binary not in self._modules  # One of several, among which Python code chooses.
        # What a module opens with ctypes lies beside it, or in a folder beside it.
        folder = posixpath.dirname(binary.path)
        is_near_code = not self._code_folders.isdisjoint((folder, posixpath.dirname(folder)))
        return bool(self._modules) and not is_near_code

    def _is_for_gpu(self, binary: Binary) -> bool:
        return binary.facts.has_gpu_code or any(map(self._catalog.gpu_library, binary.facts.needed))

    @cached_property
    def _modules(self) -> list[Binary]:
        """The extensions that an import finds by itself."""
        extensions = (each for each in self._subject.binaries.values() if each.is_extension)
        return [x for x in extensions if _IMPORTABLE.fullmatch(posixpath.basename(x.opened_as))]

    @cached_property
    def _code_folders(self) -> set[str]:
        paths = (path for package in self._subject.packages for path in package.paths)
        return {posixpath.dirname(path) for path in paths if path.endswith(".py")}
