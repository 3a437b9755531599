"""A store path: a bare output with its propagated inputs, a Python environment, or a profile."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache

from recipe_lint.ecosystems.nix.closure import Store
from recipe_lint.ecosystems.nix.programs import default_folders, find_python, loader_of, unwrap
from recipe_lint.ecosystems.nix.source import StoreSource
from recipe_lint.ecosystems.nix.store import NAME_PARTS, StoreTree, store_path_of
from recipe_lint.ecosystems.pip.installed import find_site_folders
from recipe_lint.ecosystems.pip.metadata import read_distribution
from recipe_lint.model.package import ListedFile, Package
from recipe_lint.model.requirement import canonical
from recipe_lint.model.source import ReadRequest, Source
from recipe_lint.model.tree import FileTree, is_under
from recipe_lint.support.errors import CheckError
from recipe_lint.support.groups import grouped

# Any other ending, such as "env", is that of another package.
_OUTPUTS = (
    "bin",
    "lib",
    "dev",
    "include",
    "static",
    "stubs",
    "doc",
    "devdoc",
    "man",
    "info",
    "dist",
)
_METADATA = re.compile(r"/lib\w*/python[^/]*/site-packages/[^/]+\.dist-info/METADATA")


def read_store_path(
    store: Store, outputs: Sequence[str], label: str, request: ReadRequest
) -> Source:
    """`outputs` are those of one package."""
    path = outputs[0]
    closure = list(dict.fromkeys(p for each in outputs for p in store.followed_closure(each)))
    tree = StoreTree(store.root, store.folder)
    tree.adopt(closure)
    further = _further_outputs(closure, outputs)
    joined = {each for others in further.values() for each in others}

    def packages(of: str) -> list[Package]:
        if of in joined:
            return []
        if (parts := (of, *further.get(of, ()))) not in store.packages:
            files = {f: x for each in parts for f, x in store.contents(each).files.items()}
            store.packages[parts] = packages_of(tree, of, files)
        return store.packages[parts]

    @cache
    def whole_closure() -> list[Package]:
        paths = list(dict.fromkeys(p for each in outputs for p in store.whole_closure(each)))
        tree.adopt(paths)
        return [package for each in paths for package in packages(each)]

    def named_in(files: Iterable[str]) -> list[str]:
        paths = store.named_in(files)
        tree.adopt(each for named in paths for each in store.followed_closure(named))
        return paths

    own_python = find_python(tree, [path])
    wrapped = unwrap(tree, own_python)
    added = [f for name, fs in wrapped.variables.items() if "PYTHONPATH" in name for f in fs]
    sites = _real_folders(tree, [*find_site_folders(tree, path), *added])
    linked = list(dict.fromkeys([path, *_linked_from(sites, store, tree)]))
    with_propagated = _with_propagated(tree, linked, closure)
    python = own_python
    if own_python:
        # Its Python sees only what was linked. A propagated package that was not is either left
        # out, or has lost to another of its name.
        on_path = [path]
        names = {package.key for each in linked for package in packages(each)}
        members = [p for each in with_propagated for p in packages(each) if p.key in names]
    else:
        on_path = with_propagated
        sites = _real_folders(tree, (s for each in on_path for s in find_site_folders(tree, each)))
        fitting = [each for each in (*on_path, *closure) if _is_python_for(tree, each, sites)]
        wrapped = unwrap(tree, python := find_python(tree, fitting))
        members = [package for each in on_path for package in packages(each)]
    loader = loader_of(tree, wrapped.program)
    defaults = default_folders(tree, loader, closure)
    programs = [*wrapped.variables.get("PATH", ()), *(f"{each}/bin" for each in on_path)]
    is_wrapped = own_python and tree.find(own_python) != tree.find(wrapped.program or path)
    return StoreSource(
        label=label,
        ecosystem="nix",
        tree=tree,
        packages=tuple(package for each in closure for package in packages(each)),
        prefix=path,
        site_folders=tuple(sites),
        python=python,
        is_read_only=True,
        quick=request.quick,
        linked=tuple(members),
        interpreter=wrapped.program,
        default_folders=tuple(defaults),
        borrows_libc=not defaults or bool(loader and not tree.find(loader)),
        library_path=tuple(wrapped.variables.get("LD_LIBRARY_PATH", ())),
        program_path=tuple(filter(tree.find, programs)),
        python_path=() if is_wrapped else tuple(sites),
        store=store,
        outputs=(path, *further.get(path, ())),
        whole_closure=whole_closure,
        named_in=named_in,
    )


def _further_outputs(closure: Sequence[str], given: Sequence[str]) -> dict[str, list[str]]:
    """By the first output of each package: its others that were given, or that hold its code."""
    parts = (p for p in closure if p in given or output_of(p) in ("", "bin", "lib"))
    further = {first: others for first, *others in by_package(parts) if others}
    return further | {given[0]: list(dict.fromkeys([*given[1:], *further.get(given[0], ())]))}


def output_of(path: str) -> str:
    """Such as "lib". The name of `out` is not part of its path."""
    last = path.rpartition("-")[2]
    return last if last in _OUTPUTS else ""


def by_package(paths: Iterable[str]) -> Iterator[list[str]]:
    """Two builds of one name cannot be told apart, so their outputs each stand alone."""

    def package_of(path: str) -> str:
        return posixpath.basename(path).partition("-")[2].removesuffix(f"-{output_of(path)}")

    for same in grouped(paths, package_of).values():
        is_one_build = len(set(map(output_of, same))) == len(same)
        yield from [same] if is_one_build else ([path] for path in same)


def _real_folders(tree: StoreTree, folders: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(found.path for found in map(tree.find, folders) if found))


def _linked_from(sites: Sequence[str], store: Store, tree: StoreTree) -> Iterator[str]:
    """The store paths whose modules are in these folders, in the order that Python finds them."""
    for site in sites:
        holder = store_path_of(site)
        assert holder
        yield holder
        files = store.contents(holder).files
        links = [path for path, listed in files.items() if listed.is_link and is_under(path, site)]
        # A package that lost a collision may still have its metadata linked.
        for found in map(tree.find, sorted(links, key=lambda path: ".dist-info" in path)):
            if found and "-packages/" in found.path and (owner := store_path_of(found.path)):
                yield owner


def _with_propagated(tree: StoreTree, paths: Sequence[str], closure: Sequence[str]) -> list[str]:
    """`paths`, then what they propagate, depth first as stdenv adds it to PYTHONPATH."""
    import networkx as nx  # It is slow to import, and other ecosystems can do without.

    graph: nx.DiGraph[str] = nx.DiGraph([("start", path) for path in paths])
    for path in closure:
        inputs = (tree.text(f"{path}/nix-support/propagated-build-inputs") or "").split()
        graph.add_edges_from((path, p) for p in map(store_path_of, inputs) if p and tree.covers(p))
    return list(dict.fromkeys([*paths, *list(nx.dfs_preorder_nodes(graph, "start"))[1:]]))


def _is_python_for(tree: StoreTree, path: str, sites: Sequence[str]) -> bool:
    """A closure may hold a second Python, of another version, that some tool runs with."""
    name = posixpath.basename(posixpath.dirname(sites[0])) if sites else "python3"
    return tree.find(f"{path}/bin/{name}") is not None


def packages_of(tree: FileTree, path: str, files: Mapping[str, ListedFile]) -> list[Package]:
    """Its Python distributions, and a package with the path's own name for any other files."""
    distributions = []
    for file, listed in files.items():
        start = len(store_path_of(file) or path) if file.endswith("/METADATA") else 0
        if start and not listed.is_link and _METADATA.match(file, start):
            with suppress(CheckError):  # The store path's name will do.
                distributions.append(read_distribution(tree, posixpath.dirname(file)))
    packages = [
        # RECORD knows nothing of what the build added later, and the wheel's tag no longer holds.
        replace(
            each,
            ecosystem="nix",
            glibc_floor=None,
            folder=path,
            files={f: files[f] for f in each.files if f in files} if distributions[1:] else files,
        )
        for each in distributions
    ]
    rest = {f: listed for f, listed in files.items() if not any(f in p.files for p in packages)}
    if packages and not rest:
        return packages
    name, version = _name_and_version(path, rest)
    for index, package in enumerate(packages):
        if package.key == canonical(name):
            packages[index] = replace(package, files={**package.files, **rest})
            return packages
    return [*packages, Package(name, version, "nix", files=rest, folder=path)]


def _name_and_version(path: str, files: Mapping[str, ListedFile]) -> tuple[str, str]:
    """A package's `doc` output, or a tree of links to it, must not be taken for the package."""
    match = NAME_PARTS.fullmatch(posixpath.basename(path))
    assert match
    name, version, output = match.groups("")
    modules = [listed for file, listed in files.items() if "/site-packages" in file]
    if modules and all(listed.is_link for listed in modules):
        output = output or "links"
    return name if output in ("", "lib", "bin") else f"{name}-{output}", version
