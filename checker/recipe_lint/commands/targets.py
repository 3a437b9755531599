"""From what the user typed to sources that can be read."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from recipe_lint.binaries.disk_tree import DiskTree
from recipe_lint.commands.detect import IS_A_RECIPE, file_kind, folder_kind, packages_in
from recipe_lint.ecosystems.conda.archive import read_conda_archive
from recipe_lint.ecosystems.conda.folder import read_conda_folder
from recipe_lint.ecosystems.conda.prefix import read_conda_prefix
from recipe_lint.ecosystems.nix.closure import Store
from recipe_lint.ecosystems.nix.reader import read_store_path
from recipe_lint.ecosystems.nix.results import leads_into_store, results_in, why_absent
from recipe_lint.ecosystems.nix.store import store_path_of
from recipe_lint.ecosystems.pip.venv import read_venv
from recipe_lint.ecosystems.pip.wheels import read_wheels
from recipe_lint.model.source import ReadRequest, Source
from recipe_lint.model.tree import Found
from recipe_lint.support.errors import CheckError, NothingAppliesError, describe, redact


class Target(NamedTuple):
    label: str
    # Raises CheckError for a target that cannot be checked.
    read: Callable[[ReadRequest], Source]
    # It is a conda package on this machine, and so can provide for the others.
    is_sibling: bool = False


class _Wheel(NamedTuple):
    label: str
    path: Path


# By root and folder.
_Stores = Callable[[str, str], Store]


def find_targets(arguments: Sequence[str], root: Path | None = None) -> list[Target]:
    found: list[Target | _Wheel] = []
    stores = cache(Store)
    for argument in arguments:
        found += _guarded(argument, partial(_recognise, argument, root, stores))
    wheels = [item for item in found if isinstance(item, _Wheel)]
    return [item for item in found if isinstance(item, Target)] + list(_wheel_sets(wheels))


def _guarded(
    label: str, recognise: Callable[[], Sequence[Target | _Wheel]]
) -> Sequence[Target | _Wheel]:
    """A target that is not recognised fails when it is read, so that the others are reported."""
    try:
        return recognise()
    except (CheckError, OSError, ValueError) as error:
        failure = error if isinstance(error, CheckError) else CheckError(describe(error))
        return [Target(redact(label), partial(_fail, failure))]


def _fail(error: CheckError, request: ReadRequest) -> Source:
    raise error


def _recognise(argument: str, root: Path | None, stores: _Stores) -> Sequence[Target | _Wheel]:
    if not argument:
        raise CheckError("the target is an empty string")
    if not os.path.lexists(argument) and (published := _published(argument)):
        return [published]
    if root and os.path.isdir(argument) and (results := results_in(Path(argument))):
        return _results(results, root, stores)
    tree, inside = _place(argument, root)
    found = tree.walk(inside)
    if not isinstance(found, Found):
        if advice := why_absent(argument, inside, tree.root):
            raise CheckError(advice)
        problem = "no such file or folder" if found == "absent" else f"it cannot be opened: {found}"
        raise CheckError(problem + (f" under {root}" if tree.root else ""))
    path = Path(tree.on_disk(found.path))
    output = store_path_of(found.path)
    if found.entry.kind != "folder":
        return [(_file_output if output == found.path else _file)(argument, path)]
    kind = folder_kind(tree, found.path)
    if kind == "extracted":
        return [Target(argument, partial(read_conda_folder, path, argument), is_sibling=True)]
    if output and kind != "conda-prefix":
        store = stores(tree.root, os.path.dirname(output))
        return [Target(argument, partial(read_store_path, store, output, argument))]
    if kind:
        return [Target(argument, partial(read_environment, tree.root, found.path, argument))]
    if path.name == "store" and any(store_path_of(str(entry)) for entry in path.iterdir()):
        raise CheckError("it is a whole store; give one of its paths, or a result link")
    links = [os.path.join(argument, link.relative_to(path)) for link in results_in(path)]
    return [*_results(links, root, stores), *_folder_of_packages(argument, path, bool(links))]


def _published(argument: str) -> Target | None:
    is_spec = re.search(r"::(?![^/]*\])", argument)
    if not is_spec and not re.match(r"(https?|file)://", argument, re.I):
        return None
    # Imported late: `requests` alone takes as long as a --quick check.
    from recipe_lint.ecosystems.conda.channels.published import read_spec, read_url

    return Target(redact(argument), partial(read_spec if is_spec else read_url, argument))


def _results(
    links: Sequence[str | Path], root: Path | None, stores: _Stores
) -> list[Target | _Wheel]:
    found: list[Target | _Wheel] = []
    for link in map(str, links):
        found += _guarded(link, partial(_recognise, link, root, stores))
    return found


def _place(argument: str, root: Path | None) -> tuple[DiskTree, str]:
    """Under --root a target may be given by its path inside the root, or by its real one."""
    absolute = os.path.join(os.getcwd(), argument) if not os.path.isabs(argument) else argument
    if root is None:
        return DiskTree(), absolute
    if not root.is_dir():
        raise CheckError(f"--root {root} is not a folder")
    tree = DiskTree(str(root.resolve()))
    for spelling in (root.absolute(), root.resolve()):
        if Path(absolute).is_relative_to(spelling):
            return tree, f"/{Path(absolute).relative_to(spelling)}"
    if output := leads_into_store(absolute):
        return tree, output.removeprefix(tree.root)
    return (DiskTree(), absolute) if os.path.isfile(absolute) else (tree, f"/{argument}")


def read_environment(root: str, prefix: str, label: str, request: ReadRequest) -> Source:
    tree = DiskTree(root or "/", [prefix])
    if (output := store_path_of(prefix)) and folder_kind(tree, prefix) != "conda-prefix":
        return read_store_path(Store(root, os.path.dirname(output)), output, label, request)
    read = read_conda_prefix if folder_kind(tree, prefix) == "conda-prefix" else read_venv
    return read(tree, prefix, label, request.quick)


def _file(label: str, path: Path) -> Target | _Wheel:
    if file_kind(path) == "wheel":
        return _Wheel(label, path)
    return Target(label, partial(read_conda_archive, path, label), is_sibling=True)


def _file_output(label: str, path: Path) -> Target | _Wheel:
    """A store path may be a single file: a log, a tarball, or the mark of a test that passed."""
    try:
        return _file(label, path)
    except CheckError as error:
        if path.name.endswith((".drv", ".whl", ".conda")):
            raise
        raise NothingAppliesError("nothing to check: this output is a single file") from error


def _folder_of_packages(label: str, folder: Path, may_have_none: bool) -> list[Target | _Wheel]:
    paths = packages_in(folder)
    if not paths and not may_have_none:
        if (folder / "meta.yaml").exists() or (folder / "recipe.yaml").exists():
            raise CheckError(IS_A_RECIPE)
        state = "has no package, and is no environment" if any(folder.iterdir()) else "is empty"
        raise CheckError(f"nothing to check: the folder {state}")
    found: list[Target | _Wheel] = []
    for path in paths:
        name = os.path.join(label, path.relative_to(folder))
        found += _guarded(name, partial(_recognise_found, name, path))
    return found


def _recognise_found(label: str, path: Path) -> list[Target | _Wheel]:
    if path.is_dir():
        return [Target(label, partial(read_conda_folder, path, label), is_sibling=True)]
    return [_file(label, path)]


def _wheel_sets(wheels: Sequence[_Wheel]) -> Iterator[Target]:
    """Wheels go together, but several builds of a project make one set each."""
    by_project: dict[str, list[_Wheel]] = {}
    for wheel in dict.fromkeys(wheels):
        by_project.setdefault(wheel.path.name.partition("-")[0].lower(), []).append(wheel)
    for index in range(max(map(len, by_project.values()), default=0)):
        chosen = [builds[min(index, len(builds) - 1)] for builds in by_project.values()]
        label = ", ".join(wheel.label for wheel in chosen)
        yield Target(label, partial(read_wheels, [wheel.path for wheel in chosen], label))
