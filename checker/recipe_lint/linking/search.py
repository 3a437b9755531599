"""Where glibc's loader looks for a library, and what it finds there."""

import posixpath
import re
from functools import lru_cache
from typing import NamedTuple

from recipe_lint.linking.environment import FROM_CACHE, Environment, Folder, Via, folders_of
from recipe_lint.model.binary import Damage, ElfFacts
from recipe_lint.model.tree import Found

_BY_PATH = Via("other", "its path")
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
    via: Via
    # None where the content is not known.
    facts: ElfFacts | Damage | None


class Search(NamedTuple):
    winner: Candidate | None
    # Every place, in order, if there is no winner.
    attempts: tuple[Attempt, ...]
    # Other files of this name that the search would have reached.
    losers: tuple[Candidate, ...] = ()


def expand_origin(entry: str, opened_as: str) -> str:
    return _ORIGIN.sub(lambda _: posixpath.dirname(opened_as), entry) if "$" in entry else entry


@lru_cache(4096)
def run_path(entries: tuple[str, ...], opened_as: str, tag: str) -> tuple[Folder, ...]:
    """Empty and relative entries mean the working folder, on which nothing can rely."""
    folders = (expand_origin(entry, opened_as) for entry in dict.fromkeys(entries))
    via = Via("run-path", f"{tag} of {posixpath.basename(opened_as)}")
    return folders_of((folder for folder in folders if folder.startswith("/")), via)


class _Place(NamedTuple):
    """A folder to search. Long run paths are inherited many times over, so these are shared."""

    absent: Attempt
    # None if there is no such folder.
    real_path: str | None


class Route:
    """A search path, and what searches along it have found."""

    def __init__(self, lists: SearchPath) -> None:
        self.lists = lists
        self.searches: dict[str, Search] = {}
        # Filled in by the first search.
        self.places: list[list[_Place]] = []


class Searcher:
    """Remembers what it has seen: tens of thousands of requests go over the same few folders."""

    def __init__(self, environment: Environment, machine: str) -> None:
        self.environment = environment
        self._machine = machine
        self._routes: dict[SearchPath, Route] = {}
        self._results: dict[tuple[str, str], Candidate | str] = {}
        self._places: dict[tuple[Folder, ...], list[_Place]] = {}

    def route(self, *lists: tuple[Folder, ...]) -> Route:
        """Along these lists, and then the default folders."""
        return self._along((*dict.fromkeys(filter(None, lists)), self.environment.default_folders))

    def search(self, name: str, route: Route) -> Search:
        if "/" in name:
            own = (Folder(posixpath.dirname(name), _BY_PATH),)
            route, name = self._along((own,) if name[0] == "/" else ()), name.rpartition("/")[2]
        elif files := self.environment.cached.get(name):
            cached = tuple(Folder(posixpath.dirname(file), FROM_CACHE) for file in files)
            route = self.route(*route.lists[:-1], cached)
        if name not in route.searches:
            route.searches[name] = self._search(name, route)
        return route.searches[name]

    def _along(self, lists: SearchPath) -> Route:
        return self._routes.get(lists) or self._routes.setdefault(lists, Route(lists))

    def _search(self, file_name: str, route: Route) -> Search:
        route.places = route.places or list(map(self._places_of, route.lists))
        candidates: dict[str, Candidate] = {}
        problems: dict[Attempt, Attempt] = {}
        for places in route.places:
            for absent, real in places:
                if real is None:
                    continue
                if (real, file_name) not in self._results:
                    self._results[real, file_name] = self._try(real, file_name)
                result, folder = self._results[real, file_name], absent.folder
                if isinstance(result, Candidate):
                    if result.found.path not in candidates:
                        opened_as = f"{folder.path.rstrip('/')}/{file_name}"
                        candidates[result.found.path] = result._replace(
                            path=opened_as, via=folder.via
                        )
                elif result != "absent":
                    problems[absent] = Attempt(folder, result)
                    if result == "link loop":
                        break
        if found := tuple(candidates.values()):
            return Search(found[0], (), found[1:])
        attempts = (place.absent for places in route.places for place in places)
        return Search(None, tuple(problems.get(each, each) for each in attempts))

    def _places_of(self, folders: tuple[Folder, ...]) -> list[_Place]:
        if folders not in self._places:
            ends = (self.environment.tree.walk(folder.path) for folder in folders)
            self._places[folders] = [
                _Place(Attempt(folder, "absent"), end.path if isinstance(end, Found) else None)
                for folder, end in zip(folders, ends, strict=True)
            ]
        return self._places[folders]

    def _try(self, folder: str, name: str) -> Candidate | str:
        tree, path = self.environment.tree, posixpath.join(folder, name)
        found = tree.locate(path)
        if not isinstance(found, Found):
            # What lies on the checking machine must not even change the evidence.
            return "absent" if not tree.covers(folder) else found
        if not found.entry.contents_known:
            return Candidate(path, found, _BY_PATH, None)
        facts: ElfFacts | Damage | None = Damage("it is not a regular file")
        if found.entry.kind == "file":
            facts = tree.binary(found.path, self.environment.request)
        if isinstance(facts, ElfFacts):
            if facts.machine != self._machine:
                return f"built for {facts.machine}"
            if facts.kind != "library":
                facts = Damage("it is not a shared library")
        return Candidate(path, found, _BY_PATH, facts or Damage("it is not an ELF file"))
