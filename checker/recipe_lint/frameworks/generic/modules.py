"""What a package's users import."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from recipe_lint.linking.subject import Subject
from recipe_lint.model.package import canonical

# Packages ship these by mistake.
_STRAYS = ("test", "tests", "doc", "docs", "example", "examples", "benchmark", "benchmarks")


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
    top = top_level_names(subject) if has_python or subject.has_extension else []
    # Other top-level packages are often scripts or add-ons, unless they hold binaries.
    holders = {f"{package_of(each.opened_as, subject)}." for each in subject.binaries.values()}
    others = (name for name in top if any(each.startswith(f"{name}.") for each in holders))
    own = [name for name in of_framework if name in top]
    names = list(dict.fromkeys([*own, *(declared or [*top[:1], *others])]))
    main = list(dict.fromkeys([*of_framework, names[0]])) if names else []
    return Imports(main, names[1:], [] if declared else names[1:])


def top_level_names(subject: Subject) -> list[str]:
    """The likeliest first: the one that is named as the package is, or else the largest."""
    paths = (path for package in subject.packages for path in package.paths)
    files = {subject.source.site_relative(path) for path in paths if "-packages/" in path}
    sizes = Counter(filter(None, (_top_level(file, files) for file in sorted(files))))
    keys = {package.key for package in subject.packages}
    names = sorted(sizes, key=lambda n: (canonical(n) not in keys, n.startswith("_"), -sizes[n]))
    return [name for name in names if canonical(name) in keys or name not in _STRAYS]


def package_of(path: str, subject: Subject) -> str | None:
    """The Python package in whose folder a file lies."""
    folders = subject.source.site_relative(path).split("/")[:-1] if "-packages/" in path else []
    return ".".join(folders) if folders and all(map(str.isidentifier, folders)) else None


def _top_level(file: str, files: set[str]) -> str | None:
    """The outermost package that holds the file. A namespace has no code, and is passed over."""
    *folders, name = file.split("/")
    if not folders:
        module = name.partition(".")[0]
        is_module = name.endswith(".py") or (name.endswith(".so") and not name.startswith("lib"))
        return module if is_module and module.isidentifier() else None
    for depth, folder in enumerate(folders, 1):
        if not folder.isidentifier():
            break
        if "/".join([*folders[:depth], "__init__.py"]) in files:
            return ".".join(folders[:depth])
    return None
