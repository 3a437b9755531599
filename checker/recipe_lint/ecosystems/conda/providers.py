"""An environment for each kind of source, from the best knowledge of its providers."""

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import replace

from recipe_lint.checks.engine.catalog import Catalog
from recipe_lint.ecosystems.nix.providers import in_store
from recipe_lint.linking.environment import Basis, Environment, Folder, dependency_closure
from recipe_lint.linking.openings import openings
from recipe_lint.linking.subject import Subject
from recipe_lint.model.binary import ElfRequest
from recipe_lint.model.facts import SystemLibraries
from recipe_lint.model.memory_tree import MemoryTree
from recipe_lint.model.package import ListedFile, Package, Platform, Requirement, canonical
from recipe_lint.model.tree import Entry
from recipe_lint.support.text import matches

PYTHON_RPATH = "Python's own DT_RPATH"
ASSUMED_RPATH = "the DT_RPATH that a conda program would pass on"


def environment_of(
    subject: Subject,
    catalog: Catalog,
    request: ElfRequest,
    siblings: Sequence[Package] = (),
    solved: Sequence[Package] | None = None,
) -> Environment:
    """`siblings` were built beside the subject; `solved` is what --solve found for it."""
    source = subject.source
    bare = Environment(
        tree=source.tree,
        basis="installed" if source.installed else "declared",
        # A dependency's GPU code and strings decide nothing, and reading them is slow.
        request=request._replace(contents=False),
        packages=source.packages,
        optional=frozenset(catalog.conda_closure(_constraints(subject))),
        system=system_libraries(catalog, subject),
        program_path=(Folder(posixpath.join(source.prefix, "bin"), "PATH"),),
    )
    if source.store:
        return in_store(bare, subject, source.store, catalog)
    if source.kind != "conda-archive":
        return _with_installed(bare, subject)
    if solved is not None:
        return _with_listed(bare, subject, solved, "solved")
    built_here = _closure(subject, siblings) - set(subject.packages)
    declared = [*sorted(built_here, key=str), *_from_table(subject, built_here, catalog)]
    return _with_listed(bare, subject, declared, "declared")


def siblings_of(package: Package, others: Sequence[Package]) -> list[Package]:
    """Of the packages built beside it, those that an installer could put with it."""

    def is_allowed(other: Package) -> bool:
        return all(
            other.version in need.range and matches(other.build, [need.build or "*"])
            for need in package.requirements_on(other.name)
        )

    platforms = (package.platform, Platform())
    return [p for p in others if p.key != package.key and p.platform in platforms and is_allowed(p)]


def system_libraries(catalog: Catalog, subject: Subject) -> list[SystemLibraries]:
    return [group for group in catalog.system_libraries if subject.ecosystem in group.ecosystems]


def leaves_cuda_to_host(subject: Subject, environment: Environment, catalog: Catalog) -> bool:
    """Whether none of the CUDA wheels that it can use is there, as with `jax[cuda12-local]`."""
    if subject.ecosystem != "pip" or environment.includes_host:
        return False
    wheels = catalog.cuda_wheels
    wanted = {n.name for p in subject.packages for n in p.depends if n.name.startswith(wheels)}
    return not any(package.key in wanted for package in environment.closure)


def _constraints(subject: Subject) -> Iterator[Requirement]:
    # "<0a0" forbids a package rather than allowing it.
    return (need for p in subject.packages for need in p.constrains if need.range.high != ())


def _host_rpath(subject: Subject, has_python: bool) -> tuple[Folder, ...]:
    if subject.source.kind not in ("conda-archive", "conda-prefix"):
        return ()
    via = PYTHON_RPATH if has_python else ASSUMED_RPATH
    return (Folder(posixpath.join(subject.source.prefix, "lib"), via),)


def _closure(subject: Subject, available: Sequence[Package]) -> frozenset[Package]:
    by_name: dict[str, list[Package]] = {}
    for package in available:
        for name in {package.key, *_distributions(package)}:
            by_name.setdefault(name, []).append(package)

    asked = {
        (need.name, canonical(extra.strip()))
        for package in available
        for need in package.depends
        for extra in need.text.partition("[")[2].partition("]")[0].split(",")
    }

    def dependencies(package: Package) -> Iterator[Package]:
        # Nothing records which extras the user asked for, so those of the subject all count.
        needs = [
            need.name
            for need in package.depends
            if not need.extra
            or package in subject.packages
            or (package.key, canonical(need.extra)) in asked
        ]
        for name in [*needs, "python"] if package.ecosystem == "pip" else needs:
            yield from by_name.get(name, ())

    return dependency_closure(subject.packages, dependencies)


def _with_installed(bare: Environment, subject: Subject) -> Environment:
    source = subject.source
    closure = _closure(subject, source.packages)
    has_python = source.kind != "conda-prefix" or any(p.key == "python" for p in closure)
    return replace(
        bare,
        closure=closure,
        python=source.python if has_python else None,
        host_rpath=_host_rpath(subject, has_python),
    )


def _distributions(package: Package) -> Iterator[str]:
    """The names under which pip knows a conda package."""
    for path in package.paths:
        if path.endswith(".dist-info/METADATA"):
            yield canonical(path.split("/")[-2].partition("-")[0])


def _with_listed(
    bare: Environment, subject: Subject, dependencies: Sequence[Package], basis: Basis
) -> Environment:
    assert isinstance(bare.tree, MemoryTree)
    listed = {path: Entry("listed") for package in dependencies for path in package.paths}
    packages = (*subject.packages, *dependencies)
    return replace(
        bare,
        tree=bare.tree.merged(MemoryTree.of(listed)),
        basis=basis,
        packages=packages,
        closure=_closure(subject, packages) if basis == "solved" else frozenset(packages),
        host_rpath=_host_rpath(subject, any(package.key == "python" for package in packages)),
    )


def _from_table(
    subject: Subject, siblings: frozenset[Package], catalog: Catalog
) -> Iterator[Package]:
    """The declared dependencies, each with those of the wanted files that the table gives it."""
    known = (*subject.packages, *siblings)
    names = catalog.conda_closure(need for package in known for need in package.depends)
    names -= {package.key for package in known}
    wanted = {tool.path for tool in subject.framework.tools} if subject.framework else set()
    for path, binary in subject.binaries.items():
        opened = openings(path, binary.facts, catalog, subject.cuda_major)
        wanted.update(f"lib/{name}" for name in binary.facts.needed)
        wanted.update(f"lib/{name}" for opening in opened for name in opening.names)
    files: dict[str, dict[str, ListedFile]] = {name: {} for name in sorted(names)}
    for path in wanted:
        for provider in names.intersection(catalog.conda_providers(path)):
            files[provider][f"{subject.source.prefix}/{path}"] = ListedFile()
    return (Package(name, "", "conda", files=listed) for name, listed in files.items())
