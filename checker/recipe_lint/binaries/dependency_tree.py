"""An archive among its dependencies, of which each is read only once a path leads into it."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any, TypeVar

from recipe_lint.binaries.stored_facts import StoredFacts, encode, store_for
from recipe_lint.model.binary import Damage, ElfFacts, ElfRequest
from recipe_lint.model.memory_tree import MemoryTree
from recipe_lint.model.package import Package
from recipe_lint.model.source import Dependency, ReadRequest
from recipe_lint.model.tree import Entry
from recipe_lint.support.cache import scratch_folder
from recipe_lint.support.errors import CheckError, describe, log
from recipe_lint.support.workers import map_in_processes

T = TypeVar("T")

_LISTED = Entry("listed")
# They wait for the network as much as for a CPU.
_JOBS = 4


class DependencyTree(MemoryTree):
    def __init__(
        self,
        own: MemoryTree,
        dependencies: Sequence[Dependency],
        request: ReadRequest,
        in_full: Collection[Package],
    ) -> None:
        """Of the packages `in_full`, the GPU code and strings are read as well."""
        super().__init__()
        self._dependencies, self._request, self._in_full = dependencies, request, in_full
        # By path: the number of the dependency whose file stays when all are installed.
        self._holders = {p: n for n, each in enumerate(dependencies) for p in each.package.paths}
        self.add_all(dict.fromkeys(self._holders, _LISTED) | own.entries)
        self.binaries, self.texts = own.binaries, own.texts
        for path in own.entries:
            self._holders.pop(path, None)
        self._facts: dict[int, StoredFacts] = {}
        # While `settle` runs: those that were asked for, and are not in the cache.
        self._wanted: set[int] | None = None

    def settle(self, explore: Callable[[], T]) -> T:
        """Run `explore` until it reaches no unread package, so that many are fetched at once.

        In the runs before the last, the files of such a package are known by name alone.
        """
        while True:
            wanted: set[int] = set()
            self._wanted = wanted
            result = explore()
            self._wanted = None
            if not wanted:
                return result
            self._fetch(wanted)
            self.forget_walks()

    def all_contents_known(self) -> bool:
        return True

    def entry(self, path: str) -> Entry | None:
        facts = self._facts_at(path)
        return facts.entry(path) if facts else super().entry(path)

    def _text(self, path: str) -> str | None:
        facts = self._facts_at(path)
        return facts.text(path) if facts else super()._text(path)

    def binary(self, path: str, request: ElfRequest) -> ElfFacts | Damage | None:
        facts = self._facts_at(path)
        return facts.binary(path) if facts else super().binary(path, request)

    def sha256(self, path: str) -> str | None:
        if (number := self._holders.get(path)) is None:
            return None
        listed = self._dependencies[number].package.files.get(path)
        return listed.sha256 if listed else None

    def _facts_at(self, path: str) -> StoredFacts | None:
        if (number := self._holders.get(path)) is None:
            return None
        if number not in self._facts and number not in (self._wanted or ()):
            dependency = self._dependencies[number]
            if data := store_for(self._request_for(dependency)).load(dependency.digest):
                log.debug("%s: its facts are in the cache", dependency.package)
                self._facts[number] = StoredFacts(data, dependency.moved)
            elif self._wanted is None:
                self._fetch([number])
            else:
                self._wanted.add(number)
        return self._facts.get(number)

    def _request_for(self, dependency: Dependency) -> ReadRequest:
        elf = self._request.elf._replace(contents=dependency.package in self._in_full)
        return self._request._replace(elf=elf)

    def _fetch(self, numbers: Collection[int]) -> None:
        def size_of(number: int) -> int:
            return self._dependencies[number].package.download_size or 1

        largest_first = sorted(numbers, key=size_of, reverse=True)
        log.debug("reading %s", ", ".join(str(self._dependencies[n].package) for n in numbers))
        # Workers are killed without warning, so all that they download is in a folder of ours.
        with scratch_folder() as scratch:

            def read(number: int) -> dict[str, Any]:
                return self._read(self._dependencies[number], scratch)

            jobs = min(_JOBS, len(numbers))
            done = map_in_processes(read, largest_first, jobs, "Reading", size_of)
            for number in largest_first:
                data = done.get(number) or read(number)
                self._facts[number] = StoredFacts(data, self._dependencies[number].moved)

    def _read(self, dependency: Dependency, scratch: Path) -> dict[str, Any]:
        request = self._request_for(dependency)
        try:
            data = encode(dependency.read(request, scratch))
        except (CheckError, OSError) as error:
            problem = f"cannot read its dependency {dependency.package}: {describe(error)}"
            raise CheckError(problem) from None
        store_for(request).save(dependency.digest, data)
        return data
