"""`recipe-mismatch`: a conda package that lacks what its recipe declares."""

import fnmatch
import re
from collections.abc import Iterator

from recipe_lint.checks.base import NEEDS_BUILDING, Context, Examined, Results, check
from recipe_lint.ecosystems.conda.spelling import ONE_LINE_LIST
from recipe_lint.model.package import Package
from recipe_lint.model.recipe import Recipe
from recipe_lint.model.report import CannotTell, Hit
from recipe_lint.model.requirement import canonical
from recipe_lint.support import limits
from recipe_lint.support.groups import grouped
from recipe_lint.support.text import listing


@check("recipe-followed", "metadata")
def recipe_followed(context: Context) -> Results:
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


@check("recipe-read-as-written", "metadata")
def recipe_read_as_written(context: Context) -> Results:
    recipe = context.subject.packages[0].recipe or Recipe()
    own = (line for line in recipe.lines if line.file == "meta.yaml")
    if line := next((each for each in own if ONE_LINE_LIST.fullmatch(each.text.rstrip())), None):
        yield Hit({}, case="one-line-list", recipe=line)
    yield NEEDS_BUILDING


def _lost_dependencies(package: Package, recipe: Recipe) -> Iterator[Hit]:
    """A channel may add or drop a dependency afterwards, and either is on purpose."""
    present = {*recipe.packaged_with, *(need.name for need in package.depends)}
    lost = (need for need in recipe.run if need.name not in present)
    for name, same in grouped(lost, lambda need: need.name).items():
        specs = tuple(need.text for need in same)
        lines = (f"the recipe gives it {listing(specs)}", f"{package} does not depend on {name}")
        line = recipe.line_requiring(specs[0].split()[0])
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
