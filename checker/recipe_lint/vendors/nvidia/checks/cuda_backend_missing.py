"""`cuda-backend-missing` before the build: whether the recipe really builds with CUDA."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from recipe_lint.checks import evidence
from recipe_lint.checks.base import NEEDS_BUILDING, Context, DoesNotApply, Examined, Results, check
from recipe_lint.model.package import Package
from recipe_lint.model.recipe import Command, Recipe
from recipe_lint.model.report import CannotTell, Hit
from recipe_lint.model.requirement import EcosystemName
from recipe_lint.shell.options import options_in
from recipe_lint.support.records import Regex
from recipe_lint.support.text import matches

_NOTHING_SHOWS_IT = CannotTell(
    "no option in the build script turns CUDA on; the project may do so by itself",
    NEEDS_BUILDING.without,
)


class NeedsSwitch(NamedTuple):
    """Builds that make no GPU code unless they are told to."""

    packages: tuple[str, ...]
    tools: tuple[str, ...]
    ecosystem: EcosystemName
    switch: str


class Conventions(NamedTuple):
    # Shell patterns for the packages of compilers for the CPU, and for those that are CUDA's.
    cpu: tuple[str, ...]
    cuda: tuple[str, ...]
    # Shell patterns for the names of options that turn CUDA on or off, and for the exceptions.
    switches: tuple[str, ...] = ()
    but_not: tuple[str, ...] = ()
    # The same for options that choose it by the value `cuda`.
    choices: tuple[str, ...] = ()
    # Patterns for other commands that build with it.
    commands: tuple[Regex, ...] = ()
    # Shell patterns for the name and build string, with a space, of a framework's CPU build.
    cpu_frameworks: tuple[str, ...] = ()
    needs_switch: tuple[NeedsSwitch, ...] = ()


class _Switch(NamedTuple):
    # None where only the build knows.
    is_on: bool | None
    written: str
    command: Command


@check("recipe-uses-cuda", "metadata")
def recipe_uses_cuda(context: Context, known: Conventions) -> Results:
    catalog, package = context.catalog, context.subject.packages[0]
    recipe = package.recipe or Recipe()
    needs = (*recipe.inputs, *recipe.run)
    names = [need.name for need in needs]
    for need in recipe.host:
        if matches(f"{need.name} {need.build}", known.cpu_frameworks):
            hit = _hit("cpu-framework", {"requirement": need.text}, context)
            yield hit._replace(recipe=recipe.line_requiring(need.text, need.spelling))
    if any(matches(name, known.cuda) or catalog.is_gpu_package(name) for name in names) or any(
        catalog.gpu_dependencies([Package("", "", package.ecosystem, depends=needs)])
    ):
        yield from _by_switches(recipe, known, context)
    elif context.source.built_beside:
        yield NEEDS_BUILDING  # Its files may come from a build that all outputs share.
    elif context.options.expect or any(matches(name, known.cpu) for name in names):
        found = "its requirements have no CUDA compiler and no CUDA library"
        yield Hit({}, None, (*evidence.claims(context.subject), found), "recipe")
    else:
        yield DoesNotApply()


def _by_switches(recipe: Recipe, known: Conventions, context: Context) -> Results:
    switches = list(_switches(recipe, known))
    certain = [each for each in switches if each.command.is_certain]
    others = filter(None, (package.recipe for package in context.source.built_beside))
    if on := next((each for each in certain if each.is_on), None):
        at_hand = context.catalog.brought_by(need.name for need in recipe.inputs)
        if any(matches(name, known.cuda) for name in at_hand):
            yield Examined(1, "switch")
        else:
            yield _hit("no-compiler", {"switch": on.written}, context)
    elif doubtful := next((each for each in switches if each.is_on is not False), None):
        yield CannotTell(f"only the build can tell whether {doubtful.command.line} turns CUDA on")
    elif recipe.script.gaps:
        yield CannotTell(f"no option that turns CUDA on was found: {recipe.script.gaps[0]}")
    elif any(each.is_on for other in others for each in _switches(other, known)):
        yield NEEDS_BUILDING
    elif certain:
        hit = _hit("switch-off", {"switch": certain[0].written}, context)
        yield hit._replace(recipe=certain[0].command.line)
    elif needed := next((x for x in known.needs_switch if _is_such(x, recipe, context)), None):
        lines = (*evidence.claims(context.subject), "no flag and no phase turns it on")
        yield Hit({"switch": needed.switch}, None, lines, "no-switch")
    else:
        yield _NOTHING_SHOWS_IT


def _switches(recipe: Recipe, known: Conventions) -> Iterator[_Switch]:
    for option in options_in(recipe.script):
        if (option.value or "").lower() == "cuda" and matches(option.name, known.choices):
            yield _Switch(True, option.written, option.command)
        elif matches(option.name, known.switches) and not matches(option.name, known.but_not):
            yield _Switch(option.is_on, option.written, option.command)
    for command in (each for each in recipe.script.commands if not each.is_message):
        found = (re.search(pattern, command.text) for pattern in known.commands)
        yield from (_Switch(True, match[0].strip(), command) for match in found if match)


def _is_such(build: NeedsSwitch, recipe: Recipe, context: Context) -> bool:
    subject = context.subject
    has_tool = any(matches(need.name, build.tools) for need in recipe.tools)
    return (
        has_tool and subject.ecosystem == build.ecosystem and bool(subject.package(*build.packages))
    )


def _hit(case: str, values: dict[str, str], context: Context) -> Hit:
    """Names of options are conventions, so this is a warning, unless CUDA is demanded."""
    lines = tuple(evidence.claims(context.subject)[:1])
    return Hit(values, None, lines, case, severity=None if context.options.expect else "warning")
