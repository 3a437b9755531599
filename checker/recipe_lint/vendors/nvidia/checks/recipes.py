"""`cuda-marker-missing`, and `cuda-backend-missing` before the build."""

from collections.abc import Mapping
from typing import NamedTuple

from recipe_lint.checks import evidence
from recipe_lint.checks.base import NEEDS_BUILDING, Context, DoesNotApply, Examined, Results, check
from recipe_lint.model.package import Package
from recipe_lint.model.recipe import Recipe
from recipe_lint.model.report import CannotTell, Hit
from recipe_lint.model.requirement import canonical
from recipe_lint.support.errors import CheckError
from recipe_lint.support.text import listing, matches
from recipe_lint.vendors.interface import vendors


class Compilers(NamedTuple):
    # Shell patterns for the packages of compilers for the CPU, and for those that are CUDA's.
    cpu: tuple[str, ...]
    cuda: tuple[str, ...]


@check("recipe-uses-cuda", "metadata")
def recipe_uses_cuda(context: Context, compilers: Compilers) -> Results:
    catalog, package = context.catalog, context.subject.packages[0]
    recipe = package.recipe
    needs = (*recipe.tools, *recipe.host, *recipe.run) if recipe else ()
    names = [need.name for need in needs]
    if any(matches(name, compilers.cuda) or catalog.is_gpu_package(name) for name in names):
        yield Examined(len(needs), "requirement")
    elif any(catalog.gpu_dependencies([Package("", "", package.ecosystem, depends=needs)])):
        yield NEEDS_BUILDING
    elif context.source.built_beside:
        yield NEEDS_BUILDING  # Its files may come from a build that all outputs share.
    elif context.options.expect or any(matches(name, compilers.cpu) for name in names):
        found = "its requirements have no CUDA compiler and no CUDA library"
        yield Hit({}, None, (*evidence.claims(context.subject), found), "recipe")
    else:
        yield DoesNotApply()


class Marker(NamedTuple):
    # The virtual package, and the settings that turn a variant into its CPU sibling.
    package: str
    cpu_settings: Mapping[str, str]


@check("cuda-marker-present", "metadata")
def cuda_marker_present(context: Context, marker: Marker) -> Results:
    package, catalog = context.subject.packages[0], context.catalog
    closure = context.environment.closure
    # A package without dependencies is a mutex. NVIDIA's own have no CPU build.
    is_exempt = not package.depends or matches(package.key, catalog.vendor_packages)
    if not context.subject.own_claims or is_exempt:
        yield DoesNotApply()
        return
    if any(each.requirements_on(marker.package) for each in (package, *closure)):
        yield Examined(len(package.depends), "dependency")
        return
    if not (recipe := package.recipe) or not recipe.rank:
        yield CannotTell("only its recipe tells whether it has a CPU sibling", "--recipe")
        return
    try:
        others = recipe.with_settings(marker.cpu_settings)
    except CheckError as error:
        yield CannotTell(f"its CPU sibling cannot be rendered: {error}")
        return
    yield Examined(1, "recipe")
    same = (each for each in others if canonical(each.name) == package.key)
    outranked = [each for each in same if each.rank <= recipe.rank and _is_cpu(each, context)]
    unseen = {need.name for need in catalog.gpu_dependencies(closure) if need.build}
    unseen -= {each.key for each in closure if each.version}
    if outranked and unseen:
        yield CannotTell(
            f"{marker.package} may come with {listing(sorted(unseen))}; rerun with --solve"
        )
    elif outranked:
        how = "is higher than" if recipe.rank > outranked[0].rank else "is the same as"
        claims = evidence.claims(context.subject)[:1]
        lines = (*claims, f"its priority {how} that of the CPU build of the same recipe")
        yield Hit(
            {"marker": marker.package}, None, lines, about=(marker.package,), adds=(marker.package,)
        )


def _is_cpu(recipe: Recipe, context: Context) -> bool:
    """A recipe that never skips may ignore the settings, and so make the same CUDA build."""
    package = Package(recipe.name, recipe.version, "", recipe.build, depends=recipe.run)
    needs = (*recipe.tools, *recipe.host)
    uses_gpu = any(context.catalog.is_gpu_package(need.name) for need in needs)
    return not (uses_gpu or vendors()[context.subject.gpu].claims([package], None))
