"""A store path, as the packages that it holds."""

import posixpath
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from recipe_lint.model.package import ListedFile, Package
from recipe_lint.model.tree import FileTree
from recipe_lint.readers.python_metadata import read_distribution
from recipe_lint.support.errors import CheckError

# The package set's prefix is no part of the attribute's name, nor the output of the version.
_NAME = re.compile(
    r"\w{32}-(?:python[\d.]*-(?=[a-z])|cuda[\d.]+-(?=[a-z]))?(.+?)(?:-(\d.*?)(?:-[a-z]+)?)?"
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
            files={f: files[f] for f in each.files if f in files} if distributions[1:] else files,
        )
        for each in distributions
    ]
    rest = {f: listed for f, listed in files.items() if not any(f in p.files for p in packages)}
    if packages and not rest:
        return packages
    match = _NAME.fullmatch(posixpath.basename(path))
    assert match
    return [*packages, Package(match[1], match[2] or "", "nix", files=rest)]
