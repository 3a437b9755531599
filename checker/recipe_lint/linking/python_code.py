"""What one package's Python code loads: as it is imported, and later if it is asked to."""

import posixpath
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cached_property

from recipe_lint.binaries.python_loads import CERTAIN, LOADERS, LOADING_WORDS, Follower, PythonLoad
from recipe_lint.binaries.python_values import UNKNOWN
from recipe_lint.linking.environment import Environment
from recipe_lint.linking.modules import module_files, top_level_names
from recipe_lint.model.binary import is_library_name
from recipe_lint.model.facts import stem_of
from recipe_lint.model.package import Package
from recipe_lint.model.source import Source


class PythonCode:
    def __init__(
        self, packages: Sequence[Package], source: Source, environment: Environment
    ) -> None:
        self._packages, self._source, self._environment = packages, source, environment

    @cached_property
    def _own(self) -> dict[str, str]:
        return module_files(self._packages, self._source)

    @cached_property
    def texts(self) -> dict[str, str]:
        """By module: the source of those that may load a library. Most packages have none."""
        files = ((name, path) for name, path in self._own.items() if path.endswith(".py"))
        texts = ((name, self._source.tree.text(path) or "") for name, path in files)
        return {name: text for name, text in texts if any(word in text for word in LOADING_WORDS)}

    @cached_property
    def on_import(self) -> list[PythonLoad]:
        """In order, with the extensions that are imported."""
        return self._follow_import(self._text)

    def _follow_import(self, read: Callable[[str], str | None]) -> list[PythonLoad]:
        follower = Follower(self._locate, read)
        follower.import_modules(top_level_names(self._packages, self._source))
        return follower.loads

    @cached_property
    def _any_time(self) -> Follower:
        """Every module that may load a library, and every function in it."""
        paths = {self._own[name] for name in self.texts}
        follower = Follower(self._locate, lambda path: self._text(path) if path in paths else None)
        follower.import_modules(self.texts)
        follower.call_every_function()
        return follower

    def may_load(self, path: str) -> bool:
        """By a call that names the file, or by a vague one in a module that names it."""
        stem, code = stem_of(path), self._any_time
        return any(
            _names(pattern, path)
            or (
                _fits(pattern, path) and any(stem in x for x in code.constants.get(load.module, ()))
            )
            for load in code.loads
            for pattern in load.paths
        )

    @cached_property
    def choices(self) -> set[str]:
        """The files among which a load chooses, by a part of the name that only a run knows."""
        patterns = {pattern for load in self._any_time.loads for pattern in load.paths}
        open_ended = (each for each in patterns if UNKNOWN in posixpath.basename(each))
        groups = ([x for x in self._libraries if _names(pattern, x)] for pattern in open_ended)
        return {path for group in groups if len(set(map(stem_of, group))) > 1 for path in group}

    def could_load_on_import(self, path: str) -> bool:
        """By a call that cannot be followed far enough to rule the file out."""
        patterns = (pattern for load in self.on_import for pattern in load.paths)
        return any(UNKNOWN in pattern and _fits(pattern, path) for pattern in patterns)

    def candidates(self, load: PythonLoad) -> list[str]:
        """The installed files that a load does not rule out."""
        fitting = (x for x in self._libraries if any(_fits(pattern, x) for pattern in load.paths))
        return list(dict.fromkeys([*self.files_of(load), *fitting]))

    def files_of(self, load: PythonLoad) -> Iterator[str]:
        """The installed files that a load names."""
        for pattern in load.paths:
            if _is_exact(pattern):
                yield from filter(self._source.tree.find, [posixpath.normpath(pattern)])
            else:
                yield from (path for path in self._libraries if _names(pattern, path))

    def unfound(self) -> list[PythonLoad]:
        """The loads without which its import fails, and that are not known to find a file."""

        def is_unfound(load: PythonLoad) -> bool:
            said = [path for path in load.paths if path != UNKNOWN]
            return bool(said) and not (any(self.files_of(load)) or any(map(self._is_common, said)))

        # Every check asks this, so it reads no more modules than an archive keeps.
        paths = {self._own[name] for name in self.texts}

        def read(path: str) -> str | None:
            return self._text(path) if path in paths or path.endswith("/__init__.py") else None

        has_loader = any(word in text for text in self.texts.values() for word in LOADERS)
        loads = self._follow_import(read) if has_loader else []
        return [load for load in loads if load.certainty == CERTAIN and is_unfound(load)]

    def own_file(self, load: PythonLoad) -> str | None:
        """The one file that it asks for, if that would lie in its own module's package."""
        path = posixpath.normpath(load.paths[0]) if len(load.paths) == 1 else ""
        top = self._source.site_relative(load.module).partition("/")[0]
        is_own = _is_exact(path) and self._source.site_relative(path).startswith(f"{top}/")
        return path if is_own else None

    def _is_common(self, name: str) -> bool:
        """Whether Python itself finds a library of this bare name."""
        in_prefix = "/" not in name and self._source.tree.find(f"{self._source.prefix}/lib/{name}")
        return bool(in_prefix or self._environment.system_library(name))

    @cached_property
    def _libraries(self) -> list[str]:
        paths = (path for package in self._environment.closure for path in package.paths)
        return sorted(path for path in paths if "-packages/" in path and is_library_name(path))

    @cached_property
    def _around(self) -> dict[str, str]:
        return module_files(sorted(self._environment.closure, key=str), self._source)

    def _locate(self, name: str) -> str | None:
        return self._own.get(name) or self._around.get(name)

    def _text(self, path: str) -> str | None:
        """A dependency's modules are followed as that package's own."""
        is_own = self._environment.owner(path) in self._packages
        return self._source.tree.text(path) if is_own else None


def _is_exact(pattern: str) -> bool:
    return pattern.startswith("/") and not {UNKNOWN, "*"} & set(pattern)


def _fits(pattern: str, path: str) -> bool:
    """A bare name fits no path, since the loader searches for it."""
    start, mark, rest = pattern.rpartition(UNKNOWN)
    # After an unknown part, `..` leads to an unknown folder.
    if mark and "/../" in rest:
        start, rest = "", "/" + rest.rpartition("/../")[2]
    glob = posixpath.normpath(start + mark + rest).replace("[", "[[]").replace(UNKNOWN, "*")
    return fnmatchcase(path, glob) and (bool(mark) or path.count("/") == glob.count("/"))


def _names(pattern: str, path: str) -> bool:
    """Whether it fits, and says more of the file than that it is some library."""
    name = posixpath.basename(pattern)
    known = name.partition(".so")[0].removeprefix("lib").strip(f"{UNKNOWN}*._-")
    return _fits(pattern, path) and (bool(known) or UNKNOWN not in pattern)
