"""The machine's libraries that an isolated probe still needs: the driver's, and its Python's."""

import os
import platform
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from recipe_lint.binaries.disk_tree import DiskTree, read_binary
from recipe_lint.linking.analysis import Analysis
from recipe_lint.model.binary import ElfFacts, ElfRequest
from recipe_lint.support.graphs import reachable


class Borrowed(NamedTuple):
    # By name: those that only the user's LD_LIBRARY_PATH leads to.
    on_library_path: dict[str, Path]
    # Those, and the ones that Python finds by itself.
    files: list[Path]


def borrowed_libraries(target: Analysis) -> Borrowed:
    written = os.environ.get("LD_LIBRARY_PATH", "").split(":")
    folders = [Path(each).absolute() for each in written if os.access(each, os.R_OK)]
    of_python = list(_of_python(target, folders))
    named = {path.name: path for path in of_python if path.parent in folders}
    named |= _of_driver(target, folders)
    return Borrowed(named, [*of_python, *named.values()])


def _of_driver(target: Analysis, folders: Sequence[Path]) -> dict[str, Path]:
    # In Nix only the backend has a run path to the driver, and the probe asks the driver first.
    entries = (e for backend in target.subject.backends for e in backend.facts.run_paths)
    outside = (e for e in entries if e.startswith("/") and not target.source.tree.covers(e))
    folders = [*folders, *(Path(each) for each in outside if os.access(each, os.R_OK))]
    libraries: dict[str, Path] = {}
    for path in (each for folder in folders for each in folder.glob("lib*.so*")):
        if target.catalog.is_driver(path.name) and _facts(path):
            libraries.setdefault(path.name, path)
    environment, catalog = target.environment, target.catalog

    def is_helper(name: str) -> bool:
        """Not what the system or the packages should bring."""
        is_theirs = environment.system_library(name) or environment.listed_as(name)
        return not (is_theirs or catalog.gpu_library(name))

    for driver in list(libraries.values()):
        for helper in reachable([driver], partial(_linked_by, [driver.parent], is_helper)):
            libraries.setdefault(helper.name, helper)
    return libraries


def _of_python(target: Analysis, folders: Sequence[Path]) -> Iterator[Path]:
    """What the base Python of a virtual environment links, with its standard library."""
    source = target.source
    if not (source.borrows_python and source.python):
        return
    python = Path(source.python).resolve()
    assert isinstance(source.tree, DiskTree)
    bases = (Path(folder) for folder in source.tree.folders if os.path.isdir(folder))
    modules = (path for base in bases for path in base.glob("lib*/python3*/lib-dynload/*.so"))
    linked_by = partial(_linked_by, folders, lambda n: not target.environment.system_library(n))
    for binary in (python, *modules):
        yield from reachable([binary], linked_by)


def _linked_by(
    folders: Sequence[Path], is_wanted: Callable[[str], bool], binary: Path
) -> list[Path]:
    """What the loader would take from its run path, or from `folders` as LD_LIBRARY_PATH."""
    if not (facts := _facts(binary)):
        return []
    own = [Path(entry.replace("$ORIGIN", str(binary.parent))) for entry in facts.run_paths]
    places = [*folders, *own] if facts.runpath else [*own, *folders]
    return list(filter(None, (_first(places, name) for name in facts.needed if is_wanted(name))))


def _first(folders: Iterable[Path], name: str) -> Path | None:
    return next((folder / name for folder in folders if _facts(folder / name)), None)


def _facts(path: Path) -> ElfFacts | None:
    """None for what the loader would pass over, such as a 32-bit library."""
    request = ElfRequest(contents=False, glance=True)
    facts = read_binary(str(path), request) if os.path.isfile(path) else None
    return facts if isinstance(facts, ElfFacts) and facts.machine == platform.machine() else None
