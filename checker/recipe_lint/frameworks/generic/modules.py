"""What a package's users import."""

from collections import Counter

from recipe_lint.linking.subject import Subject
from recipe_lint.model.package import canonical

# Packages ship these by mistake.
_STRAYS = ("test", "tests", "doc", "docs", "example", "examples", "benchmark", "benchmarks")


def declared_imports(subject: Subject) -> list[str]:
    """Those of its recipe's tests."""
    recipes = filter(None, (package.recipe for package in subject.packages))
    return list(dict.fromkeys(name for recipe in recipes for name in recipe.imports))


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
