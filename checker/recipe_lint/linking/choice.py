"""Which of a source's packages are checked, and which of them go together."""

from collections.abc import Sequence

from recipe_lint.checks.engine.catalog import Catalog
from recipe_lint.model.package import Package, canonical
from recipe_lint.model.source import Source
from recipe_lint.support.errors import CheckError, NothingAppliesError
from recipe_lint.support.records import suggest
from recipe_lint.support.text import matches


def choose_packages(source: Source, catalog: Catalog, names: Sequence[str]) -> list[list[Package]]:
    """The groups of packages that each make one subject."""
    present = [package for package in source.members if package.paths or not source.installed]
    if source.store:
        present = [p for p in present if p is next(q for q in present if q.key == p.key)]
    if names:
        chosen = [package for name in names for package in _named(source, catalog, name)]
    elif source.installed:
        chosen = [package for package in present if catalog.framework_of(package.name)]
    else:
        chosen = present
    if not chosen:
        known = ", ".join(framework.packages[0] for framework in catalog.frameworks)
        raise _nothing_in(
            source,
            f"nothing to check: it has none of the packages that the rules know ({known}); "
            "name one with --package NAME",
        )
    groups: dict[object, list[Package]] = {}
    for package in chosen:
        if framework := catalog.framework_of(package.name):
            members = [p for p in present if matches(p.key, framework.packages)] or [package]
            groups[framework.name] = sorted(members, key=lambda p: p.key != framework.packages[0])
        else:
            groups[package] = [package]
    return list(groups.values())


def _nothing_in(source: Source, message: str) -> CheckError:
    """Among the outputs of a Nix build, unrelated ones are normal."""
    return NothingAppliesError(message) if source.store else CheckError(message)


def _named(source: Source, catalog: Catalog, name: str) -> list[Package]:
    wanted = [canonical(name)]
    for framework in catalog.frameworks:
        if matches(wanted[0], framework.companions):
            members = [p for p in source.members if matches(p.key, framework.packages)]
            if members:
                return members
    # In a store the target's own comes first; in a prefix, pip's comes last, over conda's.
    ordered = (*source.members, *source.packages) if source.store else source.packages[::-1]
    found = [package for package in ordered if package.key in wanted]
    if not found:
        hint = (
            suggest(name, {package.name for package in source.packages}) if source.packages else ""
        )
        raise _nothing_in(source, f"it has no package named '{name}'; {hint}".rstrip("; "))
    return found[:1]
