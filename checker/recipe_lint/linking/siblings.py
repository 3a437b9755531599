"""The packages that are checked in one run, and so can provide for each other."""

from collections.abc import Iterable, Iterator

from recipe_lint.model.package import Package
from recipe_lint.model.package_index import PackageIndex
from recipe_lint.model.source import Source


class Siblings:
    """They are indexed once, so that no package of a large folder has to look at all others."""

    def __init__(self, sources: Iterable[Source] = ()) -> None:
        self._sources = list(sources)
        self._by_name = PackageIndex([source.packages[0] for source in self._sources]).by_name

    def __iter__(self) -> Iterator[Source]:
        return iter(self._sources)

    def needed_by(self, package: Package) -> list[Package]:
        """Those of every version and platform that its dependencies name, and theirs in turn."""
        found, seen = [package], {package.key}
        for each in found:
            for need in each.depends:
                if need.name not in seen:
                    seen.add(need.name)
                    found += self._by_name.get(need.name, ())
        return list(dict.fromkeys(found[1:]))
