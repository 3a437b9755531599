"""The versions of glibc that a subject, its dependencies and its tools take from the machine."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from recipe_lint.checks.base import Context
from recipe_lint.linking.modules import is_importable
from recipe_lint.model.binary import ElfFacts, is_library_name
from recipe_lint.model.package import Package
from recipe_lint.support.versions import Release, release


class GlibcNeed(NamedTuple):
    version: Release
    package: Package
    path: str


def _needs(
    binaries: Iterable[tuple[str, Package | None, ElfFacts]], named: Mapping[str, str]
) -> Iterator[GlibcNeed]:
    """A file of no package, such as a venv's base Python, is the machine's own concern."""
    for path, package, facts in binaries:
        versions = (named.get(version, version) for _, version in facts.symbols.needed_versions)
        newest = max((release(each) for each in versions if each.startswith("GLIBC_")), default=())
        if package and newest:
            yield GlibcNeed(newest[:2], package, path)


def of_loaded(context: Context, named: Mapping[str, str]) -> list[GlibcNeed]:
    """Of the library graph. What gets a real C library there is judged by its symbols instead."""
    graph, environment = context.graph, context.environment
    taking = (x.requester for x in graph.lookups() if x.outcome == "system")
    used = (path for path in dict.fromkeys(taking) if context.verdicts.use_of(path).need != "none")
    own = context.subject.binaries
    binaries = (
        (path, own[path].package if path in own else environment.owner(path), graph.facts[path])
        for path in used
        if path in graph.facts and not _has_real_libc(path, context)
    )
    return list(_needs(binaries, named))


def _has_real_libc(path: str, context: Context) -> bool:
    lookups = (edge.lookup for edge in context.graph.edges_from(path))
    return any(each.name == "libc.so.6" and each.outcome in ("found", "loaded") for each in lookups)


def of_tools(context: Context, named: Mapping[str, str]) -> list[GlibcNeed]:
    environment = context.environment
    paths = {x.path for x in context.graph.lookups(needed_only=True) if x.kind == "exec"}
    read = filter(None, map(environment.read, paths))
    tools = ((found.path, environment.owner(found.path), facts) for found, facts in read)
    return sorted(_needs(tools, named), key=lambda each: each.path)


def of_others(
    packages: Iterable[Package], context: Context, named: Mapping[str, str]
) -> list[GlibcNeed]:
    """Of the libraries that no link leads to. NumPy's, for one, are loaded by an import."""
    source, tree = context.source, context.environment.tree
    glance = context.environment.request._replace(glance=True, names_in=(), symbols=())

    def libraries() -> Iterator[tuple[str, Package, ElfFacts]]:
        for package in sorted(packages, key=str):
            for path in sorted(filter(is_library_name, package.paths)):
                found = not context.catalog.is_inert(source.show(path)) and tree.find(path)
                if found and found.entry.kind == "file" and found.path not in context.graph.facts:
                    facts = tree.binary(found.path, glance)
                    yield from [(path, package, facts)] if isinstance(facts, ElfFacts) else ()

    return list(_needs(libraries(), named))


def is_surely_loaded(need: GlibcNeed, glibc: Release) -> bool:
    """For one of those: only a file that its package is likely to do without is in doubt.

    That is one which no import finds, in a package that says it runs on this glibc.
    """
    floor = need.package.glibc_floor
    return is_importable(need.path) or not floor or release(floor) > glibc
