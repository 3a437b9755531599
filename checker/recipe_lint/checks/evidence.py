"""Words for how a library was asked for, and where it was looked for."""

import posixpath
from collections.abc import Iterable, Iterator
from itertools import groupby

from recipe_lint.checks.base import Context
from recipe_lint.linking.environment import Via
from recipe_lint.linking.loader import VERBS, Lookup
from recipe_lint.linking.subject import Subject
from recipe_lint.model.package import Package
from recipe_lint.model.source import VIRTUAL_PREFIX
from recipe_lint.model.tree import Found
from recipe_lint.support.groups import grouped


def name_of(path: str) -> str:
    return posixpath.basename(path)


def in_order(lookups: Iterable[Lookup], context: Context) -> list[Lookup]:
    """The backend's first, then the subject's other files, then those of dependencies."""
    backends = {backend.path for backend in context.subject.backends}
    own = context.subject.binaries
    unique = {(lookup.requester, lookup.name): lookup for lookup in lookups}.values()
    return sorted(
        unique, key=lambda x: (x.requester not in backends, x.requester not in own, x[:2])
    )


def requests(lookups: list[Lookup], context: Context) -> Iterator[str]:
    """One line for each requester, with the chain that loads it if it is a dependency's."""
    for (requester, kind), group in grouped(lookups, lambda x: (x.requester, x.kind)).items():
        names, when = ", ".join(x.name for x in group), " at run time" if kind != "needed" else ""
        line = f"{context.source.show(requester)} {VERBS[kind]} {names}{when}"
        yield line + loaded_through(requester, context)


def loaded_through(path: str, context: Context) -> str:
    chain = context.graph.chain(path)
    return f" (loaded through {' -> '.join(map(name_of, chain[:-1]))})" if chain[1:] else ""


def places_searched(lookup: Lookup, context: Context) -> Iterator[str]:
    """In order, with neighbours that have the same origin and problem on one line."""
    lines: list[tuple[Via, str, list[str]]] = []
    dead: set[str] = set()
    for folder, problem in lookup.search.attempts:
        found = context.environment.tree.walk(folder.path)
        path = found.path if isinstance(found, Found) else posixpath.normpath(folder.path)
        shown = context.source.show(path)
        if not context.source.installed and shown.startswith(VIRTUAL_PREFIX):
            continue
        if not lines or lines[-1][:2] != (folder.via, problem):
            lines.append((folder.via, problem, []))
        lines[-1][2].append(shown)
        if not isinstance(found, Found):
            dead.add(shown)
    for via, problem, folders in lines:
        why = _WHY.get(problem, problem)
        outcome = "" if problem == "absent" else f": {lookup.name} is there, but {why}"
        yield f"searched {_folder_list(list(dict.fromkeys(folders)), dead)} ({via}){outcome}"
    if not lines:
        yield f"{name_of(lookup.requester)} has no run path to search"


def _folder_list(folders: list[str], dead: set[str]) -> str:
    """Bazel leaves dozens of run paths that lead nowhere, which would bury the real ones."""
    parts: list[str] = []
    for is_dead, group in groupby(folders, dead.__contains__):
        run = list(group)
        parts += [f"{len(run)} folders that do not exist"] if is_dead and len(run) > 4 else run
    return ", ".join(parts)


_WHY = {
    "dangling link": "as a dangling link",
    "link loop": "as a link loop",
    "outside the target": "outside the target, which does not count",
}


def library_label(name: str, context: Context) -> str:
    """`libcufft.so (cuFFT)`."""
    library = context.catalog.gpu_library(name)
    return f"{name} ({library.title})" if library else name


def claims(subject: Subject) -> list[str]:
    return [f"{subject.gpu.name} is claimed: {claim.evidence}" for claim in subject.claims]


def run_paths_of(package: Package | None) -> str:
    """In `Hit.about`, for the faults that are all there because a package lost its run paths."""
    return f"run paths of {package}"
