"""The run dependencies that a build will get: its recipe's own, and the run exports."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from recipe_lint.ecosystems.conda.specs import parse_spec
from recipe_lint.model.catalog import Catalog
from recipe_lint.model.package import Package
from recipe_lint.model.requirement import Requirement
from recipe_lint.support.versions import release, within


class Export(NamedTuple):
    exporter: str
    need: Requirement


def from_table(package: Package, catalog: Catalog) -> Iterator[Export]:
    recipe = package.recipe
    assert recipe
    compiler = package.variant.get("cuda_compiler_version", "")
    for need in (*recipe.tools, *recipe.host):
        known, is_host = catalog.known_packages.get(need.name), need in recipe.host
        if not (known and known.exports and (is_host or known.exports_strongly)):
            continue
        if within(compiler if release(compiler) else "99", known.exports_with):
            # An export starts at the version that was used, which lies in this range.
            yield Export(need.name, parse_spec(f"{known.exports} {need.range.text}".strip(), ""))
    # A GPU package that the table does not know mostly exports itself, and may bring any library.
    as_host = Package("", "", "conda", depends=recipe.host)
    yield from (Export(need.name, need) for need in catalog.gpu_dependencies([as_host]))


def with_exports(package: Package, exports: Iterable[Export], beside: Sequence[Package]) -> Package:
    """`beside` are the recipe's other outputs, whose exports the recipe itself states."""
    recipe = package.recipe
    assert recipe
    siblings = {each.key: each.recipe for each in beside if each.recipe}
    host = [need.name for need in recipe.host if need.name in siblings]
    own = [Export(name, need) for name in host for need in siblings[name].exports]
    taken = [
        need
        for exporter, need in (*(each for each in exports if each.exporter not in siblings), *own)
        if exporter not in recipe.ignored_exporters and need.name not in recipe.ignored_exports
    ]
    # A noarch package takes no export of a platform's library.
    depends = (*recipe.run, *(() if package.is_noarch else taken))
    return replace(package, depends=tuple(dict.fromkeys(depends)))
