"""`recipe-lint.yaml`: its keys, and which file counts. One inside what is checked never does."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Literal, NamedTuple

from recipe_lint.ecosystems.interface import readers
from recipe_lint.model.options import Options
from recipe_lint.model.rule import Severity
from recipe_lint.support.errors import CheckError
from recipe_lint.support.records import Located, decode_record, require_format
from recipe_lint.support.text import matches
from recipe_lint.support.yaml_nodes import Node, read_yaml

FORMAT = 1
FILE_NAMES = ("recipe-lint.yaml", "recipe-lint.yml")


class Waiver(NamedTuple):
    node: Node
    rule: Located
    reason: str
    # Shell patterns. Each list that is given must have one that matches.
    package: tuple[str, ...] = ()
    file: tuple[str, ...] = ()
    about: tuple[str, ...] = ()
    # The last day on which it holds.
    expires: date | None = None


class Expectation(NamedTuple):
    node: Node
    package: tuple[str, ...] = ()
    expect: Located | None = None
    gpu_arch: tuple[Located, ...] = ()
    driver: Located | None = None
    glibc: Located | None = None


class Configuration(NamedTuple):
    format: int
    select: tuple[Located, ...] = ()
    ignore: tuple[Located, ...] = ()
    fail_on: Literal["error", "warning"] = "error"
    severities: Mapping[Located, Severity] = {}
    expectations: tuple[Expectation, ...] = ()
    # Rule files and folders of them, relative to the configuration file.
    rules: tuple[Located, ...] = ()
    waivers: tuple[Waiver, ...] = ()


def read_configuration(path: Path) -> Configuration:
    node = read_yaml(path)
    require_format(node, FORMAT)
    return decode_record(Configuration, node)


def blank_keys(entry: Waiver | Expectation, *keys: str) -> list[str]:
    """Those of `keys` that are written with no value, as an unset variable in a template leaves."""
    written = [key for key in keys if key in (entry.node.value or {})]
    return [key for key in written if not "".join(getattr(entry, key)).strip()]


def covers(entry: Waiver | Expectation, names: Iterable[str]) -> bool:
    """Whether an entry is for one of these packages. With no `package` key, it is for all."""
    # Not `canonical`, which would break a pattern such as `lib[a-c]*`.
    spelling = str.maketrans("_.", "--")
    patterns = (part.strip() for pattern in entry.package for part in pattern.split(","))
    wanted = [pattern.lower().translate(spelling) for pattern in patterns]
    is_named = any(matches(name.lower().translate(spelling), wanted) for name in names)
    return is_named or "package" not in (entry.node.value or {})


class Discovery(NamedTuple):
    file: Path | None = None
    # The files that were nearer, but lie inside what is checked.
    passed_over: tuple[Path, ...] = ()


def discover(
    options: Options, checked: Sequence[Path] | None, recipes: Sequence[Path] = ()
) -> Discovery:
    """`checked` are the targets that are folders. Where None, any package may be one of them.

    `recipes` are the folders of the recipes that are checked. A recipe's own file comes first.
    """
    if options.no_config:
        return Discovery()
    if options.config:
        if _is_untrusted(options.config, options.root, checked):
            raise CheckError(
                f"{options.config} is inside what is being checked, and so is not obeyed; "
                "if you trust it, copy it elsewhere"
            )
        return Discovery(options.config)
    passed_over: list[Path] = []
    for path in _candidates(recipes):
        if not _is_untrusted(path, options.root, checked):
            return Discovery(path, tuple(passed_over))
        passed_over.append(path)
    return Discovery(None, tuple(passed_over))


def is_inside(path: Path, folders: Sequence[Path]) -> bool:
    """A link counts both where it is and where it leads."""
    above = set(_folders_above(path))
    return any(Path(os.path.realpath(folder)) in above for folder in folders)


def _folders_above(path: Path) -> list[Path]:
    places = Path(os.path.realpath(path.parent), path.name), Path(os.path.realpath(path))
    return [folder for place in places for folder in place.parents]


def _candidates(recipes: Sequence[Path]) -> Iterator[Path]:
    try:
        here = Path.cwd()
    except FileNotFoundError:
        return
    folders = [here / each for each in recipes]
    for folder in (here, *here.parents):
        # A feedstock's tools admit no file at its root, so it keeps this one beside the recipe.
        files = (each.recipe_at(folder) for each in readers())
        folders += [folder, *(file.parent for file in files if file)]
    for folder in dict.fromkeys(folders):
        for name in FILE_NAMES:
            if os.path.lexists(folder / name):
                yield Path(os.path.relpath(folder / name))


def _is_untrusted(path: Path, root: Path | None, checked: Sequence[Path] | None) -> bool:
    everyone = readers()
    if checked is None:
        above, marks = _folders_above(path), [mark for each in everyone for mark in each.marks]
        checked = [each for each in above if any(os.path.exists(each / m) for m in marks)]
    roots = [root] if root and os.path.realpath(root) != "/" else []
    # A target in a shared folder takes in its whole closure, which is not known yet.
    shared = [folder for each in everyone for folder in each.shared_folders]
    stores = [folder for folder in shared if any(is_inside(each, [folder]) for each in checked)]
    return is_inside(path, [*checked, *roots, *stores])
