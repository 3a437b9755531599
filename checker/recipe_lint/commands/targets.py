"""From what the user typed to sources that can be read."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from recipe_lint.binaries.disk_tree import DiskTree
from recipe_lint.binaries.place import Place, UnrecognisedError
from recipe_lint.ecosystems.interface import ecosystems, recognise
from recipe_lint.model.source import ReadRequest, Source, Target
from recipe_lint.model.tree import Found
from recipe_lint.support.errors import CheckError, describe, log, redact

# Build tools leave packages in these that are no result of the build.
_SCRATCH_FOLDERS = ("src_cache", "pkg_cache", "bld", "broken", "work", "node_modules")
_DEEPEST_SEARCH = 3


def find_targets(arguments: Sequence[str], root: Path | None = None) -> list[Target]:
    finder = _Finder(root)
    targets = [target for argument in arguments for target in finder.find(argument)]
    for ecosystem in ecosystems().values():
        targets = ecosystem.combine(targets)
    log.debug("targets: %s", "; ".join(target.label for target in targets))
    return targets


def folders_among(targets: Sequence[Target]) -> list[Path]:
    """The extracted packages and the environments."""
    return [Path(target.label) for target in targets if os.path.isdir(target.label)]


class _Finder:
    def __init__(self, root: Path | None) -> None:
        self._root = root
        self._shared: dict[object, Any] = {}

    def find(self, argument: str) -> list[Target]:
        return _guarded(argument, partial(self._find, argument))

    def _find(self, argument: str) -> list[Target]:
        if not argument:
            raise CheckError("the target is an empty string")
        for ecosystem in () if os.path.lexists(argument) else ecosystems().values():
            if remote := ecosystem.recognise_remote(argument):
                return [remote]
        if self._root and os.path.isdir(argument) and (links := _links_in(Path(argument))):
            return [target for link in links for target in self.find(str(link))]
        tree, path = self._locate(argument)
        found = tree.walk(path)
        path = found.path if isinstance(found, Found) else path
        place = Place(argument, path, tree, self._shared)
        with _explained(place):
            if not isinstance(found, Found):
                why = f"it cannot be opened: {found}"
                why = "no such file or folder" if found == "absent" else why
                raise CheckError(why + (f" under {self._root}" if tree.root else ""))
            target = recognise(place)
            return [target] if target else self._in_folder(argument, place.on_disk)

    def _locate(self, argument: str) -> tuple[DiskTree, str]:
        """Under --root a target may be given by its path inside the root, or by its real one."""
        absolute = argument if os.path.isabs(argument) else os.path.join(os.getcwd(), argument)
        if (root := self._root) is None:
            return DiskTree(), absolute
        if not root.is_dir():
            raise CheckError(f"--root {root} is not a folder")
        tree = DiskTree(str(root.resolve()))
        for spelling in (root.absolute(), root.resolve()):
            if Path(absolute).is_relative_to(spelling):
                return tree, f"/{Path(absolute).relative_to(spelling)}"
        if output := _link_target(absolute):
            return tree, output.removeprefix(tree.root)
        return (DiskTree(), absolute) if os.path.isfile(absolute) else (tree, f"/{argument}")

    def _in_folder(self, label: str, folder: Path) -> list[Target]:
        links = (os.path.join(label, link.relative_to(folder)) for link in _links_in(folder))
        targets = [target for link in links for target in self.find(link)]
        for place in _packages_in(label, folder):
            targets += _guarded(place.label, partial(_as_list, place))
        if not targets:
            state = "has no package, and is no environment" if any(folder.iterdir()) else "is empty"
            raise UnrecognisedError(f"nothing to check: the folder {state}")
        return targets


def _as_list(place: Place) -> list[Target]:
    return list(filter(None, [recognise(place)]))


def _guarded(label: str, find: Callable[[], list[Target]]) -> list[Target]:
    """A target that is not recognised fails when it is read, so that the others are reported."""
    try:
        return find()
    except (CheckError, OSError, ValueError) as error:
        failure = error if isinstance(error, CheckError) else CheckError(describe(error))

    def fail(request: ReadRequest) -> Source:
        raise failure

    return [Target(redact(label), fail)]


@contextmanager
def _explained(place: Place) -> Iterator[None]:
    try:
        yield
    except CheckError as error:
        for ecosystem in ecosystems().values():
            error = ecosystem.explain(place, error)
        raise error from None


def _link_target(path: str) -> str | None:
    return next(filter(None, (each.link_target(path) for each in ecosystems().values())), None)


def _links_in(folder: Path) -> list[Path]:
    return [link for each in ecosystems().values() for link in each.links_in(folder)]


def _packages_in(label: str, folder: Path, depth: int = 0) -> Iterator[Place]:
    for path in sorted(folder.iterdir()):
        is_folder = path.is_dir()
        place = Place(os.path.join(label, path.name), str(path.resolve() if is_folder else path))
        is_closed = path.name in _SCRATCH_FOLDERS or not os.access(path, os.R_OK | os.X_OK)
        if path.name.startswith(".") or _link_target(str(path)) or (is_folder and is_closed):
            log.debug("skipped %s", place.label)
        elif any(each.is_package(place) for each in ecosystems().values()):
            yield place
        elif is_folder and depth < _DEEPEST_SEARCH and not (place.has("work") or recognise(place)):
            yield from _packages_in(place.label, path, depth + 1)
        else:
            log.debug("skipped %s, which is no package", place.label)
