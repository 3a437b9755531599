"""What a package's users import."""

from collections.abc import Sequence
from typing import NamedTuple

from recipe_lint.linking.modules import top_level_names
from recipe_lint.linking.subject import Subject


class Imports(NamedTuple):
    # What its users cannot do without: the framework that it extends, if any, and its own module.
    main: list[str]
    further: list[str]
    # Those of `further` that no recipe names.
    guessed: list[str]


def imports_for(subject: Subject, of_framework: Sequence[str], has_python: bool) -> Imports:
    recipes = filter(None, (package.recipe for package in subject.packages))
    declared = [name for recipe in recipes for name in recipe.imports]
    # A library that only brings some scripts along has no Python to import them.
    top = (
        top_level_names(subject.packages, subject.source)
        if has_python or subject.has_extension
        else []
    )
    # Other top-level packages are often scripts or add-ons, unless they hold binaries.
    holders = {f"{package_of(each.opened_as, subject)}." for each in subject.binaries.values()}
    others = (name for name in top if any(each.startswith(f"{name}.") for each in holders))
    own = [name for name in of_framework if name in top]
    names = list(dict.fromkeys([*own, *(declared or [*top[:1], *others])]))
    main = list(dict.fromkeys([*of_framework, names[0]])) if names else []
    return Imports(main, names[1:], [] if declared else names[1:])


def package_of(path: str, subject: Subject) -> str | None:
    """The Python package in whose folder a file lies."""
    folders = subject.source.site_relative(path).split("/")[:-1] if "-packages/" in path else []
    return ".".join(folders) if folders and all(map(str.isidentifier, folders)) else None
