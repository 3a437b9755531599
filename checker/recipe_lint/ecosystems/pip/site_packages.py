"""The distributions that pip and its kin have installed."""

import posixpath
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace

from recipe_lint.binaries.disk_tree import DiskTree
from recipe_lint.ecosystems.pip.metadata import read_distribution
from recipe_lint.model.package import ListedFile, Package
from recipe_lint.model.tree import Found
from recipe_lint.support.errors import CheckError


def find_site_folders(tree: DiskTree, prefix: str) -> list[str]:
    """Each site-packages once, although `lib64` and `python3.1` are links to others."""
    patterns = ("local/lib/python*/dist-packages", "lib*/python*/*-packages")
    found = (tree.find(path) for pattern in patterns for path in tree.glob(prefix, pattern))
    return list(dict.fromkeys(folder.path for folder in found if folder))


def installed_distributions(
    tree: DiskTree, sites: Sequence[str], owned: Container[str] = ()
) -> Iterator[Package]:
    """Every distribution, but for those whose metadata is among another manager's files."""
    for site in sites:
        # pip renames what it is about to remove to "~name", and may leave that behind.
        for folder in tree.glob(site, "[!~]*.dist-info"):
            if f"{folder}/METADATA" in owned and not _installed_by_pip(tree, folder, owned):
                continue
            _adopt_link_cache(tree, folder)
            try:
                package = read_distribution(tree, folder)
            except CheckError:
                if tree.walk(f"{folder}/METADATA") != "absent":
                    raise
                continue  # What an interrupted removal left: Python ignores it too.
            yield package if package.files else _without_record(tree, package, folder)


def _installed_by_pip(tree: DiskTree, folder: str, owned: Container[str]) -> bool:
    """Whether pip has put the same version over another manager's."""
    return f"{folder}/RECORD" not in owned and tree.find(f"{folder}/RECORD") is not None


def _adopt_link_cache(tree: DiskTree, folder: str) -> None:
    """uv can install files as links into its cache, which then belongs to the environment."""
    tail = f"/{posixpath.basename(folder)}/METADATA"
    found = tree.walk(f"{folder}/METADATA")
    if isinstance(found, Found) and found.path.endswith(tail) and not tree.covers(found.path):
        tree.own.append(found.path.removesuffix(tail))


def _without_record(tree: DiskTree, package: Package, folder: str) -> Package:
    """Some packagers delete RECORD. The top-level folders then stand in for it."""
    site = posixpath.dirname(folder)
    tops = (tree.text(f"{folder}/top_level.txt") or package.name.replace("-", "_")).split()
    paths = [
        path
        for top in [*tops, posixpath.basename(folder)]
        for path in tree.files_under(f"{site}/{top}")
    ]
    return replace(package, files=dict.fromkeys(paths, ListedFile()))
