"""What only a conda package can get wrong: its recipe, and its Python metadata."""

import fnmatch
import re
from collections.abc import Iterator

from recipe_lint.checks.base import (
    CannotTell,
    Context,
    Examined,
    NoParameters,
    Results,
    check,
)
from recipe_lint.ecosystems.pip.metadata import read_distribution, wheel_tags
from recipe_lint.linking.analysis import Analysis
from recipe_lint.model.package import Package, canonical
from recipe_lint.model.recipe import Recipe
from recipe_lint.model.report import Hit
from recipe_lint.support import limits
from recipe_lint.support.errors import CheckError
from recipe_lint.support.groups import grouped
from recipe_lint.support.text import listing
from recipe_lint.support.versions import comparable, release


@check("recipe-followed", NoParameters, "metadata")
def recipe_followed(context: Context, _: NoParameters) -> Results:
    for package in (each for each in context.subject.packages if each.ecosystem == "conda"):
        recipe = package.recipe
        if recipe and recipe.problem and not recipe.name:
            yield CannotTell(f"its recipe cannot be read: {recipe.problem}")
        elif not recipe or canonical(recipe.name) != package.key:
            yield CannotTell("its recipe is not at hand; name it with --recipe", "--recipe")
        else:
            yield Examined(len(recipe.run), "dependency")
            yield from _lost_dependencies(package, recipe)
            if context.subject.is_for_linux:
                yield Examined(len(recipe.contents), "file")
                yield from _wrong_contents(package, recipe, context)


def _lost_dependencies(package: Package, recipe: Recipe) -> Iterator[Hit]:
    """A channel may add or drop a dependency afterwards, and either is on purpose."""
    present = {*recipe.packaged_with, *(need.name for need in package.depends)}
    lost = (need for need in recipe.run if need.name not in present)
    for name, same in grouped(lost, lambda need: need.name).items():
        specs = tuple(need.text for need in same)
        lines = (f"the recipe gives it {listing(specs)}", f"{package} does not depend on {name}")
        line = recipe.line_naming(specs[0].split()[0])
        yield Hit({"name": name}, None, lines, about=(name,), recipe=line, adds=specs)


def _wrong_contents(package: Package, recipe: Recipe, context: Context) -> Iterator[Hit]:
    tree, is_installed = context.source.tree, context.source.installed
    paths = [path for path in package.paths if not is_installed or tree.find(path)]
    names = sorted(map(context.source.show, paths))
    for content in recipe.contents[: limits.DECLARED_FILES]:
        patterns = re.compile("|".join(map(fnmatch.translate, content.patterns)))
        found = next(filter(patterns.match, names), None)
        if bool(found) != content.is_wanted:
            values = {"name": found or content.written}
            line = recipe.line_naming(content.written.rpartition("/")[2])
            case = "file-unwanted" if found else "file"
            about = (content.written.rpartition("/")[2].partition(".")[0],)
            lines = (f"package_contents has {content.written}",)
            yield Hit(values, None, lines, case, about, recipe=line)


def python_conflicts(package: Package, analysis: Analysis) -> Iterator[Hit]:
    tree, framework = analysis.source.tree, analysis.subject.framework
    for path in sorted(package.paths):
        # Only the top level: a vendored distribution has a version of its own.
        match = re.search(r"-packages/([^/-]+)-[^/]*\.dist-info/METADATA$", path)
        is_relative = match and framework and analysis.catalog.framework_of(match[1]) is framework
        if not match or not (canonical(match[1]) == package.key or is_relative):
            continue
        folder = path.rpartition("/")[0]
        try:
            distribution = read_distribution(tree, folder)
        except CheckError:
            continue  # The file list's finding, if it is gone.
        if not _same_version(distribution.version, package.version):
            values = {"what": f"the version {distribution.version}", "expected": package.version}
            yield Hit(values, path, (f"{analysis.source.show(path)} says {distribution.version}",))
            return
        tags = wheel_tags(tree, folder)
        if expected := _tags_should_be(package, distribution, tags):
            values = {"what": f"the tag {listing(tags)}", "expected": expected}
            line = f"{analysis.source.show(folder)}/WHEEL has {listing(tags)}"
            yield Hit(values, f"{folder}/WHEEL", (line,))
            return


def _same_version(first: str, second: str) -> bool:
    def meaning(version: str) -> tuple[object, ...]:
        public = version.partition("+")[0].lower()
        return comparable(release(public)), "dev" in public

    return meaning(first) == meaning(second)


def _tags_should_be(package: Package, distribution: Package, tags: list[str]) -> str | None:
    platform = distribution.platform
    if package.platform.system == "linux" and platform.system and platform != package.platform:
        return str(package.platform)
    needs = package.requirements_on("python_abi")
    pinned = {match[0] for need in needs if (match := re.search(r"cp3\d+", need.build))}
    tagged = {m[1] for tag in tags if (m := re.match(r"[^-]+-(cp3\d+)", tag))}
    return min(pinned) if pinned and tagged and not pinned & tagged else None
