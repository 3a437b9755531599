"""A store path, as the packages that it holds."""

import posixpath
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from recipe_lint.ecosystems.pip.metadata import read_distribution
from recipe_lint.model.package import ListedFile, Package, canonical
from recipe_lint.model.tree import FileTree
from recipe_lint.support.errors import CheckError

# The hash, the package set's prefix, then the name, the version and the output.
_NAME = re.compile(
    r"\w{32}-(?:python[\d.]*-(?=[a-z])|cuda[\d.]+-(?=[a-z]))?(.+?)(?:-(\d.*?)(?:-([a-z]+))?)?"
)
_METADATA = re.compile(r"/lib\w*/python[^/]*/site-packages/[^/]+\.dist-info/METADATA")


def packages_of(tree: FileTree, path: str, files: Mapping[str, ListedFile]) -> list[Package]:
    """Its Python distributions, and a package with the path's own name for any other files."""
    distributions = []
    for file, listed in files.items():
        if file.endswith("/METADATA") and not listed.is_link and _METADATA.match(file, len(path)):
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
    match = _NAME.fullmatch(posixpath.basename(path))
    assert match
    name, version, output = match.groups("")
    modules = [listed for file, listed in files.items() if "/site-packages" in file]
    if modules and all(listed.is_link for listed in modules):
        output = output or "links"
    return name if output in ("", "lib", "bin") else f"{name}-{output}", version
