"""rattler-build's `package_contents` tests, as patterns for paths on Linux."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from recipe_lint.ecosystems.conda.recipes.fields import at, texts
from recipe_lint.model.recipe import Content

_SITE = "lib/python*/site-packages"
_BRACES = re.compile(r"\{([^{}]*)\}")
_MOST_ALTERNATIVES = 64


def _library(name: str) -> list[str]:
    if name.endswith((".so", ".a")) or ".so." in name:
        return [f"lib/{name}"]
    return [f"lib/{start}{name}.so{end}" for start in ("", "lib") for end in ("", ".*")]


def _file(name: str) -> list[str]:
    """A noarch package has these two folders, whose files an installer moves."""
    moved = re.sub("^python-scripts/", "bin/", re.sub("^site-packages/", f"{_SITE}/", name))
    return [name, moved]


def _module(name: str) -> list[str]:
    path = name if "/" in name else name.replace(".", "/")
    endings = ("", ".py", ".so", ".*.so")
    return [f"{_SITE}/{name}", *(f"{_SITE}/{path}{ending}" for ending in endings)]


_KINDS: dict[str, Callable[[str], list[str]]] = {
    "files": _file,
    "bin": lambda name: [f"bin/{name}"],
    "include": lambda name: [f"include/{name}"],
    "lib": _library,
    "site_packages": _module,
}


def declared_contents(tests: Sequence[Any]) -> Iterator[Content]:
    for test in tests:
        for kind, paths_of in _KINDS.items():
            section = at(test, "package_contents", kind)
            wanted = [*texts(section), *texts(at(section, "exists"))]
            for name in (*wanted, *texts(at(section, "not_exists"))):
                paths = [
                    path.rstrip("/") for each in _alternatives(name) for path in paths_of(each)
                ]
                # `a/**/b` also fits a/b, and a folder stands for what is in it.
                paths += [path.replace("**/", "") for path in paths]
                patterns = dict.fromkeys([*paths, *(f"{path}/*" for path in paths)])
                yield Content(name, tuple(patterns), name in wanted)


def _alternatives(pattern: str) -> list[str]:
    """`lib{a,b}.so` is liba.so or libb.so."""
    found = [""]
    for index, part in enumerate(_BRACES.split(pattern[:1024])):
        choices = part.split(",") if index % 2 else [part]
        found = [start + choice for start in found for choice in choices][:_MOST_ALTERNATIVES]
    return found
