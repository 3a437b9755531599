"""Packages that have no binary, and stand for others that do: mujoco's are in mujoco-core."""

from collections.abc import Mapping, Sequence

from recipe_lint.model.binary import ElfRequest, is_library_name
from recipe_lint.model.catalog import Catalog
from recipe_lint.model.package import Package
from recipe_lint.model.requirement import Requirement
from recipe_lint.model.source import Source
from recipe_lint.support.versions import comparable, release

_INTERPRETER = ("python", "python-abi")


def pinned(package: Package) -> list[Requirement]:
    """The dependencies that it holds to one version, or to its own as in `>=3.2.0,<3.2.1.0a0`."""
    own = comparable(release(package.version))
    return [
        need
        for need in _needs(package)
        if need.range.is_exact or (need.range.has_ceiling and need.range.low == own)
    ]


def _stands_for(package: Package) -> list[Requirement]:
    """Of a package with no binary: what it pins, or else all that it needs.

    A package with Python modules and no pin is a program of its own, and stands for nothing.
    """
    has_modules = any(path.endswith(".py") for path in package.paths)
    return pinned(package) or ([] if has_modules else _needs(package))


def _needs(package: Package) -> list[Requirement]:
    """Without extras, virtual packages and Python."""
    needs = (need for need in package.depends if not (need.extra or need.is_virtual))
    return [need for need in needs if need.name not in _INTERPRETER]


def with_contents(
    packages: Sequence[Package],
    at_hand: Mapping[Package, Source],
    catalog: Catalog,
    request: ElfRequest,
) -> list[Package]:
    """With the packages that they stand for, and that those stand for in turn."""
    found = list(packages)
    for package in found:
        source = at_hand[package]
        # A framework's parts are one subject already, and its pins are what it builds on.
        if source.unbuilt or catalog.framework_of(package.name):
            continue
        if not any(_is_binary(path, source, request) for path in package.paths):
            names = {need.name for need in _stands_for(package)}
            found += [each for each in at_hand if each.key in names and each not in found]
    return found


def _is_binary(path: str, source: Source, request: ElfRequest) -> bool:
    """A file in bin/ may be a script, which only its first bytes show."""
    if is_library_name(path):
        return True
    found = "/bin/" in path and not source.quick and source.tree.find(path)
    return bool(found and found.entry.kind == "file" and source.tree.binary(found.path, request))
