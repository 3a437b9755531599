"""Steps that a recipe's build script has to take."""

import re
from typing import NamedTuple

from recipe_lint.checks.base import Context, Examined, Results, check
from recipe_lint.model.recipe import COMPUTED, UNKNOWN, Command, Recipe
from recipe_lint.model.report import CannotTell, Hit
from recipe_lint.support.records import Regex
from recipe_lint.support.text import matches
from recipe_lint.support.versions import ANY_VERSION, Versions, within
from recipe_lint.verdicts.releases import about, newer_framework

_LONGEST_COMMAND = 4096


class BuildStep(NamedTuple):
    # What the script then does, to follow "does not".
    what: str
    packages: tuple[str, ...]
    # Some command has to match this, with its variables filled in.
    has: Regex
    # The command that it belongs in. If there is none, the recipe builds in a way that is unknown.
    command: Regex | None = None
    versions: Versions = ANY_VERSION
    # A dependency on one of these packages does as well.
    from_: tuple[str, ...] = ()


class BuildSteps(NamedTuple):
    steps: tuple[BuildStep, ...]
    # A release of the framework that is newer than `newest-known` may be built in another way.
    by_release: bool = False


@check("script-takes-steps", "metadata")
def script_takes_steps(context: Context, parameters: BuildSteps) -> Results:
    package = context.subject.packages[0]
    steps = [
        step
        for step in parameters.steps
        if matches(package.key, step.packages) and within(package.version, step.versions)
        if not any(matches(need.name, step.from_) for need in package.depends)
    ]
    yield Examined(len(steps), "step")
    if not (recipe := package.recipe):
        yield from [CannotTell("it has no recipe")] if steps else ()
        return
    doubt = newer_framework(context) if parameters.by_release else None
    verdicts = {step: _is_taken(step, recipe) for step in steps}
    yield from (each for each in verdicts.values() if isinstance(each, CannotTell))
    if untaken := [step for step, verdict in verdicts.items() if verdict is False]:
        problem = f"the build script does not {', nor '.join(step.what for step in untaken)}"
        line = _candidates(untaken[0], recipe)[-1][0].line if untaken[0].command else None
        lines = ("the script was read along the branches that this variant takes",)
        hit = Hit({"problem": problem}, None, lines, "script", recipe=line)
        yield about(problem, doubt) if doubt else hit
    elif doubt and steps:
        yield doubt


def _candidates(step: BuildStep, recipe: Recipe) -> list[tuple[Command, str]]:
    commands = [(each, each.text[:_LONGEST_COMMAND]) for each in recipe.script.commands]
    return [pair for pair in commands if re.search(step.command or "", pair[1])]


def _is_taken(step: BuildStep, recipe: Recipe) -> bool | CannotTell:
    candidates = _candidates(step, recipe)
    found = [command for command, text in candidates if re.search(step.has, text)]
    if any(command.is_certain for command in found):
        return True
    computed = (each for each, text in candidates if step.command and UNKNOWN + COMPUTED in text)
    doubtful = (f"it depends on {c.line}" for c in (*found, *computed))
    unknown = () if candidates else ("the script builds in a way that is not known",)
    reason = next(iter([*doubtful, *recipe.script.gaps, *unknown]), None)
    return CannotTell(f"whether the script does {step.what}: {reason}") if reason else False
