"""`cuda-library-missing` before the build, for a library that the script asks to build with."""

from collections.abc import Iterator

from recipe_lint.checks.base import Context, Examined, Results
from recipe_lint.model.facts import GpuLibrary
from recipe_lint.model.package import Package
from recipe_lint.model.recipe import Command, Recipe
from recipe_lint.model.report import CannotTell, Hit
from recipe_lint.model.requirement import canonical
from recipe_lint.shell.options import options_in
from recipe_lint.support.text import listing
from recipe_lint.verdicts.wanted import wanted_library


def libraries_of_script(context: Context) -> Results:
    catalog, package = context.catalog, context.subject.packages[0]
    recipe = package.recipe or Recipe()
    # A compiler's exports are in the environment too.
    exported = (need for need in package.depends if need not in recipe.run)
    at_hand = catalog.known_closure([*recipe.inputs, *exported])
    inputs = Package("", "", package.ecosystem, depends=recipe.inputs)
    others = [need.name for need in catalog.gpu_dependencies([inputs])]
    asked = {each[0].title: each for each in _asked_for(recipe, context)}
    yield Examined(len(asked), "option")
    for library, written, command in asked.values():
        wanted = wanted_library(f"{library.stems[0]}.so", context)
        providers = {canonical(wanted.provider or ""), *catalog.providers_of(wanted.path)}
        if not wanted.provider or not at_hand.isdisjoint(providers):
            continue
        if others:
            yield CannotTell(f"{library.title}, for {written}, may come with {listing(others)}")
        else:
            values = {"library": library.title, "option": written, "package": wanted.provider}
            yield Hit(values, None, (), "not-in-host", (library.title,), command.line)


def _asked_for(recipe: Recipe, context: Context) -> Iterator[tuple[GpuLibrary, str, Command]]:
    """By an option such as -DUSE_CUDNN=ON, or by the linker's -lcudnn."""
    libraries = (each for each in context.catalog.gpu_libraries if not each.driver)
    own = (each for each in libraries if context.subject.gpu.is_named(each.platform))
    by_name = {library.stems[0].removeprefix("lib").lower(): library for library in own}
    for option in options_in(recipe.script):
        library = by_name.get(option.name.rpartition("_")[2].lower())
        if library and option.is_on and option.command.is_certain:
            yield library, option.written, option.command
    for command in (c for c in recipe.script.commands if c.is_certain and not c.is_message):
        flags = (word for word in command.text.replace("=", " ").split() if word.startswith("-l"))
        yield from (
            (by_name[name], f, command) for f in flags if (name := f[2:].lower()) in by_name
        )
