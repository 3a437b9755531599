"""The Python modules of a package: their names, and which Python an extension is for."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from recipe_lint.model.package import Package
from recipe_lint.model.requirement import canonical
from recipe_lint.model.source import Source

# Packages ship these by mistake.
_STRAYS = ("test", "tests", "doc", "docs", "example", "examples", "benchmark", "benchmarks")
# Between a module's name and `.so`, an import allows only the interpreter's tag.
_MODULE = re.compile(r"([\w/]+)\.(?:py|(?:cpython-[\w-]+\.|abi3t?\.)?so)")
_BUILT_FOR = re.compile(r"(.+)\.cpython-(3\d+t?)m?-[\w-]+\.so")
_PYTHON_FOLDER = re.compile(r"/python3\.(\d+t?)(?=/)")


def module_files(packages: Iterable[Package], source: Source) -> dict[str, str]:
    """By each module's name, its file. An extension wins over source, as in an import."""
    files: dict[str, str] = {}
    for package in packages:
        paths = {path for path in package.paths if "-packages/" in path}
        for path in sorted(paths - for_other_python(package).keys()):
            if module := _MODULE.fullmatch(source.site_relative(path)):
                name = module[1].removesuffix("/__init__").replace("/", ".")
                files[name] = path if path.endswith(".so") else files.get(name, path)
    return files


def for_other_python(package: Package) -> dict[str, bool]:
    """The extensions that its Python does not import, each with whether a twin takes its place."""
    paths, others = package.paths, {}
    tagged = (_BUILT_FOR.fullmatch(path) for path in paths if path.endswith(".so"))
    built = {match[0]: (match[1], match[2]) for match in tagged if match}
    present = set(built.values())
    for path, (stem, tag) in built.items():
        folders = _PYTHON_FOLDER.findall(path)
        wanted = {f"3{folders[-1]}"} if folders else package.pythons
        has_twin = any((stem, each) in present for each in wanted)
        # Some free-threaded Pythons have a folder without the t.
        if wanted and tag not in wanted and (has_twin or tag.removesuffix("t") not in wanted):
            untagged = (stem + suffix for suffix in (".abi3.so", ".so", ".py"))
            others[path] = has_twin or any(each in paths for each in untagged)
    return others


def top_level_names(packages: Sequence[Package], source: Source) -> list[str]:
    """The likeliest first: the one that is named as the package is, or else the largest."""
    paths = (path for package in packages for path in package.paths)
    files = {source.site_relative(path) for path in paths if "-packages/" in path}
    sizes = Counter(filter(None, (_top_level(file, files) for file in sorted(files))))
    keys = {package.key for package in packages}
    names = sorted(sizes, key=lambda n: (canonical(n) not in keys, n.startswith("_"), -sizes[n]))
    return [name for name in names if canonical(name) in keys or name not in _STRAYS]


def is_importable(path: str) -> bool:
    """Whether an import would find an extension under its file's name."""
    return _MODULE.fullmatch(posixpath.basename(path)) is not None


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
