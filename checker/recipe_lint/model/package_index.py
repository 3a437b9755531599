"""Lookups among an environment's packages. Each of its subjects would otherwise read them all."""

from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache

from recipe_lint.model.package import Package
from recipe_lint.support.groups import grouped, grouped_pairs


class PackageIndex:
    """Where several packages fit, they are in the order of `packages`."""

    def __init__(self, packages: Sequence[Package]) -> None:
        self._packages = packages

    @cached_property
    def by_name(self) -> Mapping[str, Sequence[Package]]:
        """Under each of their `names`."""
        return grouped_pairs(
            (name, package) for package in self._packages for name in package.names
        )

    @cached_property
    def by_key(self) -> Mapping[str, Sequence[Package]]:
        return grouped(self._packages, lambda package: package.key)

    @cached_property
    def by_path(self) -> Mapping[str, Sequence[Package]]:
        return grouped_pairs(
            (path, package) for package in self._packages for path in package.paths
        )

    @cached_property
    def paths_by_file_name(self) -> Mapping[str, Sequence[str]]:
        return grouped(self.by_path, lambda path: path.rpartition("/")[2])

    @cached_property
    def asked_extras(self) -> set[tuple[str, str]]:
        """Each is a package's name, and an extra of it that another one depends on."""
        needs = (need for package in self._packages for need in package.depends)
        return {(need.name, extra) for need in needs for extra in need.extras}


@lru_cache(2)
def index_of(packages: tuple[Package, ...]) -> PackageIndex:
    return PackageIndex(packages)
