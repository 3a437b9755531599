"""`cuda-marker-missing` and `variant-priority`: which of a recipe's builds a machine is given."""

from collections.abc import Mapping
from typing import NamedTuple

from recipe_lint.checks import evidence
from recipe_lint.checks.base import Context, DoesNotApply, Examined, Results, check
from recipe_lint.model.package import Package
from recipe_lint.model.recipe import Recipe
from recipe_lint.model.report import CannotTell, Hit, Remark
from recipe_lint.model.requirement import canonical
from recipe_lint.support.errors import CheckError
from recipe_lint.support.text import listing, matches
from recipe_lint.vendors.interface import vendors


class Marker(NamedTuple):
    # The virtual package, and the settings that turn a variant into its CPU sibling.
    package: str
    cpu_settings: Mapping[str, str]


@check("cuda-marker-present", "metadata")
def cuda_marker_present(context: Context, marker: Marker) -> Results:
    package = context.subject.packages[0]
    if not _has_rivals(context):
        yield DoesNotApply()
    elif _has_marker(marker, context):
        yield Examined(len(package.depends), "dependency")
    elif not (recipe := package.recipe) or not recipe.rank:
        yield CannotTell("only its recipe tells whether it has a CPU sibling", "--recipe")
    elif isinstance(rival := _cpu_sibling(recipe, marker, context), CannotTell):
        yield rival
    elif not rival or rival.rank > recipe.rank:
        yield Examined(1, "recipe")
    elif unseen := _may_bring_marker(context):
        yield CannotTell(f"{marker.package} may come with {listing(unseen)}; rerun with --solve")
    else:
        how = "is higher than" if recipe.rank > rival.rank else "is the same as"
        claims = evidence.claims(context.subject)[:1]
        lines = (*claims, f"its priority {how} that of the CPU build of the same recipe")
        names = (marker.package,)
        yield Examined(1, "recipe")
        yield Hit({"marker": marker.package}, None, lines, about=names, adds=names)


@check("cuda-variant-preferred", "metadata")
def cuda_variant_preferred(context: Context, marker: Marker) -> Results:
    recipe = context.subject.packages[0].recipe if context.source.unbuilt else None
    rival = _cpu_sibling(recipe, marker, context) if recipe and _has_rivals(context) else None
    if not recipe or not isinstance(rival, Recipe):
        yield rival if isinstance(rival, CannotTell) else DoesNotApply()
        return
    yield Examined(1, "CPU sibling")
    with_gpu = "the CUDA build" if recipe.rank > rival.rank else "the CPU build"
    with_gpu = without = "either build" if recipe.rank == rival.rank else with_gpu
    if _has_marker(marker, context):
        without = "the CPU build"
    elif _may_bring_marker(context) and recipe.rank >= rival.rank:
        without = "the build that its dependencies allow"
    yield Remark("installs", f"with a GPU, {with_gpu}; without one, {without}")
    if recipe.rank < rival.rank:
        lines = (f"the CUDA build has {_rank(recipe)}", f"the CPU build has {_rank(rival)}")
        case = "features" if recipe.rank[0] < rival.rank[0] else "default"
        yield Hit({"marker": marker.package}, None, lines, case)


def _rank(recipe: Recipe) -> str:
    features, number = recipe.rank
    return f"the build number {number}" + (", and is weighed down" if features else "")


def _has_rivals(context: Context) -> bool:
    """A package without dependencies is a mutex. NVIDIA's own have no CPU build."""
    package = context.subject.packages[0]
    is_exempt = not package.depends or matches(package.key, context.catalog.vendor_packages)
    return bool(context.subject.own_claims) and not is_exempt


def _has_marker(marker: Marker, context: Context) -> bool:
    packages = (context.subject.packages[0], *context.environment.closure)
    return any(each.requirements_on(marker.package) for each in packages)


def _may_bring_marker(context: Context) -> list[str]:
    closure = context.environment.closure
    names = {need.name for need in context.catalog.gpu_dependencies(closure) if need.build}
    return sorted(names - {each.key for each in closure if each.version})


def _cpu_sibling(recipe: Recipe, marker: Marker, context: Context) -> Recipe | CannotTell | None:
    """Of several, the one that ranks highest."""
    try:
        others = recipe.with_settings(marker.cpu_settings)
    except CheckError as error:
        return CannotTell(f"its CPU sibling cannot be rendered: {error}")
    same = (each for each in others if canonical(each.name) == canonical(recipe.name))
    return max((x for x in same if _is_cpu(x, context)), key=lambda x: x.rank, default=None)


def _is_cpu(recipe: Recipe, context: Context) -> bool:
    """A recipe that never skips may ignore the settings, and so make the same CUDA build."""
    package = Package(recipe.name, recipe.version, "", recipe.build, depends=recipe.run)
    needs = (*recipe.tools, *recipe.host)
    uses_gpu = any(context.catalog.is_gpu_package(need.name) for need in needs)
    return not (uses_gpu or vendors()[context.subject.gpu].claims([package], None))
