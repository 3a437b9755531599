"""What the packager has made optional, under `constrains` or in the recipe."""

import posixpath

from recipe_lint.linking.analysis import Analysis, Situation
from recipe_lint.linking.loader import Lookup
from recipe_lint.linking.openings import usual_builds
from recipe_lint.model.facts import stem_of
from recipe_lint.model.recipe import Recipe
from recipe_lint.model.verdict import Wanted
from recipe_lint.support.text import matches


def is_meant_to_lack(lookup: Lookup, provider: str | None, analysis: Analysis) -> bool:
    """Whether the recipe excuses the library. No recipe excuses what a GPU backend needs."""
    subject, graph = analysis.subject, analysis.graph
    binary = subject.binaries.get(lookup.requester)
    if not binary or not (recipe := binary.package.recipe):
        return False
    loaders = [subject.binaries[path] for path in graph.roots_loading(binary.path)]
    if binary.facts.stubs or any(each in subject.backends for each in loaders):
        return False
    if recipe.allows_missing(lookup.name):
        return True
    # An export is also ignored by mistake, which shows if an import or a program then fails.
    is_ignored = provider in ignored_exports(recipe, analysis)
    return is_ignored and not any(map(subject.is_entry_point, loaders))


def ignored_exports(recipe: Recipe, situation: Situation) -> set[str]:
    table = situation.catalog.known_packages
    exported = {table[n].exports or n if n in table else n for n in recipe.ignored_exporters}
    return exported | recipe.ignored_exports


def is_optional(wanted: Wanted, situation: Situation) -> bool:
    """Whether its provider is absent, and only under `constrains`."""
    optional, provider = situation.environment.optional, wanted.provider
    path = f"{situation.source.prefix}/{wanted.path}"
    holders = (each.key for each in situation.environment.optional_packages if path in each.files)
    if holder := next(holders, None):
        return not _is_promised(wanted, holder, situation)
    present = {package.key for package in situation.environment.closure}
    if provider:
        return provider in optional - present and not _is_promised(wanted, provider, situation)
    known = (x for name, x in situation.catalog.cpu_packages.items() if name in optional - present)
    if any(matches(posixpath.basename(wanted.path), libraries) for libraries in known):
        return True
    stem = stem_of(wanted.path).lower()
    return stem in optional or stem.removeprefix("lib") in optional


def _is_promised(wanted: Wanted, provider: str, situation: Situation) -> bool:
    """cupy-core only constrains cuBLAS, but the `cupy` metapackage exists to bring it."""
    catalog = situation.catalog
    return any(
        stem_of(wanted.path) in build.libraries
        and (package := situation.subject.package(*build.packages)) is not None
        and provider not in catalog.known_closure(package.constrains)
        for build in usual_builds(situation.subject)
    )
