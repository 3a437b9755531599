"""Where glibc's loader looks for a library, and what it finds there."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from recipe_lint.elf.facts import Damage, ElfFacts
from recipe_lint.environment.environment import Environment, Folder
from recipe_lint.model.tree import Found

_ORIGIN = re.compile(r"\$ORIGIN(?!\w)|\$\{ORIGIN\}")

# glibc searches several lists, and some errors end only the list that they occur in.
SearchPath = tuple[tuple[Folder, ...], ...]


class Attempt(NamedTuple):
    """One place that was tried in vain."""

    folder: Folder
    problem: str


class Candidate(NamedTuple):
    # The path that is opened, and the file that it leads to.
    path: str
    found: Found
    via: str
    # None where the content is not known.
    facts: ElfFacts | Damage | None


class Search(NamedTuple):
    winner: Candidate | None
    attempts: tuple[Attempt, ...]
    # Other files of this name that the search would have reached.
    losers: tuple[Candidate, ...] = ()


def expand_origin(entry: str, opened_as: str) -> str:
    return _ORIGIN.sub(lambda _: posixpath.dirname(opened_as), entry)


def run_path(entries: Iterable[str], opened_as: str, via: str) -> tuple[Folder, ...]:
    """Empty and relative entries mean the working folder, on which nothing can rely."""
    folders = (expand_origin(entry, opened_as) for entry in dict.fromkeys(entries))
    return tuple(Folder(folder, via) for folder in folders if folder.startswith("/"))


def search(environment: Environment, name: str, path: SearchPath, machine: str) -> Search:
    attempts: list[Attempt] = []
    candidates: dict[str, Candidate] = {}
    for folders in _lists(environment, name, path):
        for folder in folders:
            result = _try(environment, folder, posixpath.basename(name), machine)
            if isinstance(result, Candidate):
                candidates.setdefault(result.found.path, result)
                continue
            if not candidates:
                attempts.append(Attempt(folder, result))
            if result == "link loop" and isinstance(environment.tree.walk(folder.path), Found):
                break
    winner, *losers = candidates.values() or [None]
    return Search(winner, tuple(attempts), tuple(filter(None, losers)))


def _lists(environment: Environment, name: str, path: SearchPath) -> Iterator[Iterable[Folder]]:
    if "/" in name:
        yield [Folder(posixpath.dirname(name), "its path")] if name.startswith("/") else []
        return
    yield from path
    yield [
        Folder(posixpath.dirname(file), "ld.so.cache") for file in environment.cached.get(name, ())
    ]
    yield environment.default_folders


def _try(environment: Environment, folder: Folder, name: str, machine: str) -> Candidate | str:
    path = posixpath.join(folder.path, name)
    found = environment.tree.locate(path)
    if not isinstance(found, Found):
        return found
    if found.entry.kind == "listed":
        return Candidate(path, found, folder.via, None)
    facts: ElfFacts | Damage | None = Damage("it is not a regular file")
    if found.entry.kind == "file":
        facts = environment.tree.binary(found.path, environment.request)
    if isinstance(facts, ElfFacts):
        if facts.machine != machine:
            return f"built for {facts.machine}"
        if facts.kind != "library":
            facts = Damage("it is not a shared library")
    return Candidate(path, found, folder.via, facts or Damage("it is not an ELF file"))
