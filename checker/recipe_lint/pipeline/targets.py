"""From what the user typed to sources that can be read."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from recipe_lint.binaries.disk_tree import DiskTree
from recipe_lint.binaries.place import Place, UnrecognisedError
from recipe_lint.ecosystems.interface import ecosystems, readers, recognise
from recipe_lint.images.roots import UNPACKED, Root, holds_roots, roots_in
from recipe_lint.model.options import Options
from recipe_lint.model.report import LeftOut
from recipe_lint.model.requirement import canonical
from recipe_lint.model.source import Target
from recipe_lint.model.tree import Found
from recipe_lint.pipeline.images import on_machine, targets_in
from recipe_lint.support.credentials import redact_url
from recipe_lint.support.errors import CheckError, describe, log

# Build tools leave packages in these that are no result of the build.
_SCRATCH_FOLDERS = ("src_cache", "pkg_cache", "bld", "broken", "work", "node_modules")
# And in any folder that has one of these, as after a failed test.
_MARKS_OF_SCRATCH = ("work", "test_tmp", "test_run_env", "test_env")
_DEEPEST_SEARCH = 3
# A folder that is passed over is named if it has a package, or more files than this.
_MOST_GLANCED_AT = 20_000


class Search(NamedTuple):
    targets: list[Target]
    left_out: list[LeftOut]


def find_targets(arguments: Sequence[str], root: Path | None = None) -> list[Target]:
    """For a command that needs binaries."""
    return _search(arguments, _Finder(root, None))


def outline_of(arguments: Sequence[str], root: Path | None = None) -> list[Target]:
    """To learn only which files and folders are being checked. No image is opened: that is slow."""
    finder = _Finder(root, None)
    finder.opens_images = False
    return _search(arguments, finder)


def search(arguments: Sequence[str], options: Options) -> Search:
    finder = _Finder(options.root, options.variant_config)
    targets = _search(arguments, finder)
    if options.variant_config and not (finder.has_seen_recipe or options.recipe):
        raise CheckError("-m gives the variants of a recipe, and no target is one")
    if wanted := set(map(canonical, options.packages)):
        others = [t for t in targets if t.recipe_folder and t.output not in wanted]
        targets = [each for each in targets if each not in others] or targets[:1]
    return Search(targets, finder.left_out)


def _search(arguments: Sequence[str], finder: "_Finder") -> list[Target]:
    targets = [target for argument in arguments for target in finder.find(argument)]
    for reader in readers():
        targets = reader.combine(targets)
    log.debug("targets: %s", "; ".join(target.label for target in targets))
    return targets


def folders_among(targets: Sequence[Target]) -> list[Path]:
    """The extracted packages and the environments."""
    return [Path(target.label) for target in targets if os.path.isdir(target.label)]


class _Finder:
    def __init__(self, root: Path | None, variant_files: Sequence[Path] | None) -> None:
        """Where `variant_files` is None, a recipe is no target."""
        self._root, self._variant_files = root, variant_files
        self.has_seen_recipe, self.opens_images = False, True
        self._shared: dict[object, Any] = {}
        self.left_out: list[LeftOut] = []

    def find(self, argument: str) -> list[Target]:
        return _guarded(argument, partial(self._find, argument))

    def _find(self, argument: str) -> list[Target]:
        if not argument:
            raise CheckError("the target is an empty string")
        if _is_pipe(argument):
            advice = "save the package to a file, or give its URL"
            raise CheckError(f"it is a pipe, not a regular file; {advice}")
        for reader in () if os.path.lexists(argument) else readers():
            if remote := reader.recognise_remote(argument):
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
            recipe = None if self._root else self._recipe(argument)
            if recipe is not None and not place.on_disk.is_dir():
                return recipe or _refuse_recipe()
            if tree.root and path == "/":
                return self._in_roots([Root(str(self._root), tree, UNPACKED)])
            if holds_roots(place):
                return self._in_roots(roots_in(place)) if self.opens_images else [_unread(argument)]
            if not (target := recognise(place)):
                return self._in_folder(argument, place.on_disk, recipe)
            # Packages in a store take nothing from the machine around them.
            has_machine = tree.root and not any(each.isolates(path) for each in readers())
            return [on_machine(target, UNPACKED) if has_machine else target]

    def _in_roots(self, roots: Sequence[Root]) -> list[Target]:
        found = list(map(targets_in, roots))
        self.left_out += (each for _, left_out in found for each in left_out)
        return [target for targets, _ in found for target in targets]

    def _recipe(self, argument: str) -> list[Target] | None:
        """None if there is none at that place."""
        for each in ecosystems().values():
            if file := each.reader.recipe_at(Path(argument)):
                self.has_seen_recipe, variants = True, self._variant_files
                render = partial(each.recipes().targets, file, variants or ())
                return [] if variants is None else _guarded(argument, render)
        return None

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

    def _in_folder(self, label: str, folder: Path, recipe: list[Target] | None) -> list[Target]:
        links = (os.path.join(label, link.relative_to(folder)) for link in _links_in(folder))
        targets = [*(recipe or ()), *(target for link in links for target in self.find(link))]
        left_out = []
        for found in _packages_in(label, folder):
            if isinstance(found, LeftOut):
                left_out.append(found)
            else:
                targets += _guarded(found.label, partial(_as_list, found))
        self.left_out += left_out if targets else ()
        if not targets and recipe is not None:
            _refuse_recipe()
        if not targets:
            state = "has no package, and is no environment" if any(folder.iterdir()) else "is empty"
            aside = "".join(f". Left out: {name}, {reason}" for name, reason in left_out[:4])
            raise UnrecognisedError(f"nothing to check: the folder {state}{aside}")
        return targets


def _unread(label: str) -> Target:
    return Target.failing(label, CheckError("it was not opened"))


def _refuse_recipe() -> NoReturn:
    raise CheckError("it is a recipe, and this command needs a built package")


def _is_pipe(argument: str) -> bool:
    return Path(argument).is_fifo() if os.path.lexists(argument) else argument == "-"


def _as_list(place: Place) -> list[Target]:
    if place.on_disk.is_dir():
        os.listdir(place.on_disk)  # A folder that cannot be read may hold anything.
    return list(filter(None, [recognise(place)]))


def _guarded(label: str, find: Callable[[], list[Target]]) -> list[Target]:
    try:
        return find()
    except (CheckError, OSError, ValueError) as error:
        failure = error if isinstance(error, CheckError) else CheckError(describe(error))
    return [Target.failing(redact_url(label), failure)]


@contextmanager
def _explained(place: Place) -> Iterator[None]:
    try:
        yield
    except CheckError as error:
        for reader in readers():
            error = reader.explain(place, error)
        raise error from None


def _link_target(path: str) -> str | None:
    return next(filter(None, (each.link_target(path) for each in readers())), None)


def _links_in(folder: Path) -> list[Path]:
    return [link for each in readers() for link in each.links_in(folder)]


def _packages_in(label: str, folder: Path, depth: int = 0) -> Iterator[Place | LeftOut]:
    """Also each folder that cannot be read, which then fails as a target."""
    for path in sorted(folder.iterdir()):
        is_folder = path.is_dir()
        place = Place(os.path.join(label, path.name), str(path.resolve() if is_folder else path))
        why = "hidden" if path.name.startswith(".") else None
        why = (
            "a build tool's scratch folder" if is_folder and path.name in _SCRATCH_FOLDERS else why
        )
        if _link_target(str(path)) and not depth:
            continue  # It is a target already.
        if why or _link_target(str(path)):
            why = why or "a link to a build output"
        elif is_folder and not os.access(path, os.R_OK | os.X_OK):
            if path.name != "lost+found":
                yield place
        elif any(each.is_package(place) for each in readers()):
            yield place
        elif is_folder and not (why := _why_not_entered(place, depth)):
            yield from _packages_in(place.label, path, depth + 1)
        if why:
            log.debug("skipped %s: %s", place.label, why)
            if _link_target(str(path)) or _may_hold_packages(path):
                yield LeftOut(place.label, f"{why}; give it as a target to check it")


def _why_not_entered(place: Place, depth: int) -> str | None:
    if recognise(place):
        return "an environment"
    if mark := next(filter(place.has, _MARKS_OF_SCRATCH), None):
        return f"a build's own folder, with `{mark}` in it"
    return f"more than {_DEEPEST_SEARCH} folders down" if depth >= _DEEPEST_SEARCH else None


def _may_hold_packages(path: Path) -> bool:
    everyone = readers()
    endings = tuple(ending for each in everyone for ending in each.archive_endings)
    marks = tuple(f"/{mark}" for each in everyone for mark in each.marks)
    inside = (
        os.path.join(top, n) for top, folders, files in os.walk(path) for n in files + folders
    )
    return any(
        count >= _MOST_GLANCED_AT or name.lower().endswith(endings + marks)
        for count, name in enumerate(chain([str(path)], inside))
    )
