"""Other copies of the subject's libraries, which win if another package is imported first."""

import posixpath
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from recipe_lint.linking.analysis import Analysis
from recipe_lint.linking.bounded import BoundedProcess, loading_allowance
from recipe_lint.linking.loader import Lookup, Process
from recipe_lint.model.package import Package
from recipe_lint.support.groups import grouped
from recipe_lint.support.text import matches


class Rival(NamedTuple):
    package: Package
    # The subject's requests for a library, and those that importing the package makes.
    ours: list[Lookup]
    theirs: list[Lookup]
    # The symbol versions that the package needs of it.
    versions: frozenset[str]


def rivals(analysis: Analysis, gpu_only: bool) -> Iterator[Rival]:
    subject, environment = analysis.subject, analysis.environment
    answered = (x for x in analysis.graph.lookups(True) if x.kind != "exec" and not x.failed)
    answered = (x for x in answered if not gpu_only or analysis.is_for_gpu(x))
    ours = grouped(answered, lambda lookup: lookup.name)
    present = {package.ecosystem for package in analysis.source.packages}
    ours = {n: same for n, same in ours.items() if _may_have_rival(same[0], present, analysis)}
    if not ours or not any("-packages/" in path for path in subject.binaries):
        return
    # Whatever any ecosystem leaves to the machine, a package beside the subject may take there.
    glance = replace(
        environment,
        request=environment.request._replace(glance=True, names_in=(), symbols=()),
        system=[group for group in analysis.catalog.system_libraries if not group.musl],
    )
    machine = next(iter(subject.binaries.values())).facts.machine
    python = BoundedProcess(glance, machine, loading_allowance())
    found, facts = glance.read(analysis.source.python) or (None, None)
    if found and facts:
        python.start(found.path, facts)
    else:
        python.assume_program(environment.program_rpath)
    for package in sorted(set(analysis.source.in_use()) - set(subject.packages), key=str):
        requests = _requests(package, python)
        for name, same in grouped(requests, lambda each: each[0].name).items():
            theirs = [lookup for lookup, _ in same]
            if name in ours and theirs[0].path not in {lookup.path for lookup in ours[name]}:
                versions = frozenset().union(*(needed for _, needed in same))
                yield Rival(package, ours[name], theirs, versions)


def _may_have_rival(lookup: Lookup, ecosystems: set[str], analysis: Analysis) -> bool:
    """Reading every other package is slow, and most environments have one copy of everything."""
    environment, name = analysis.environment, lookup.name
    copies = (x for x in environment.listed_as(name) if not analysis.catalog.is_inert(x))
    if any(found.path != lookup.path for found in filter(None, map(environment.tree.find, copies))):
        return True
    return lookup.outcome != "system" and any(
        matches(name, group.names) and not ecosystems.isdisjoint(group.ecosystems)
        for group in analysis.catalog.system_libraries
        if analysis.subject.ecosystem not in group.ecosystems
    )


def _requests(package: Package, python: Process) -> Iterator[tuple[Lookup, set[str]]]:
    """What its extensions load when nothing else has been imported, with the versions needed."""
    process = python.fork()
    # A tree of links to other packages' modules is no package that anyone imports.
    own = (path for path, listed in package.files.items() if not listed.is_link)
    for path in sorted(filter(_is_extension, own)):
        load = process.dlopen(path, process.program)
        facts = {item.path: item.facts for item in load.added if item.facts}
        for lookup in load.lookups[1:]:
            if not lookup.failed and lookup.requester in facts:
                needs = facts[lookup.requester].symbols.needed_versions
                yield lookup, {version for name, version in needs if name == lookup.name}


def _is_extension(path: str) -> bool:
    """By its name alone, since its symbols are not read."""
    name = posixpath.basename(path)
    is_module = name.endswith(".so") and (name.count(".") > 1 or not name.startswith("lib"))
    return is_module and "-packages/" in path
