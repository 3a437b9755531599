"""`dependencies-unsolvable`: ranges that the channels cannot satisfy."""

import re
from typing import NamedTuple

from recipe_lint.checks.base import Context, DoesNotApply, Examined, Results, check
from recipe_lint.ecosystems.interface import ecosystems
from recipe_lint.model.report import CannotTell, Hit
from recipe_lint.support.records import Regex
from recipe_lint.support.text import listing


class Explanations(NamedTuple):
    # How the solver names what is at fault, the most telling first.
    blockers: tuple[Regex, ...] = ()


@check("solvable", "metadata")
def solvable(context: Context, known: Explanations) -> Results:
    if context.source.installed or not ecosystems()[context.source.ecosystem].solver_class:
        yield DoesNotApply()
    elif context.unsolvable is None and context.options.solve and context.subject.why_unread:
        yield CannotTell(context.subject.why_unread)
    elif context.unsolvable is None:
        yield CannotTell("needs the channels; rerun with --solve", "--solve")
    elif not context.unsolvable:
        yield Examined(1, "solution")
    else:
        yield _unsolvable(context.unsolvable, known, context)


def _unsolvable(explanation: str, known: Explanations, context: Context) -> Hit:
    package, environment = context.subject.packages[0], context.unsolved_environment
    recipe = package.recipe
    before_build = {"build": recipe.tools, "host": recipe.host} if recipe else {}
    needs = dict.fromkeys(need.name for need in before_build.get(environment, package.depends))
    named = [name for name in needs if re.search(rf" {re.escape(name)}[ <>=]", explanation)]
    blamed = ([m[m.lastindex or 0] for m in re.finditer(x, explanation)] for x in known.blockers)
    blockers = next(filter(None, blamed), None) or named
    names = [each.split()[0] for each in blockers]
    # The package's own requirements that lead to a blocker are what its packager can change.
    through = [name for name in named if name not in names]
    values = {"blockers": listing(blockers, 3) or "its dependencies", "environment": environment}
    values["blockers"] += f" for {listing(through, 3)}" if through else ""
    line = recipe.line_requiring(*through, *names, section=environment) if recipe else None
    line = line or (recipe.start_of(environment) if recipe else None)
    lines = tuple(filter(None, map(str.rstrip, explanation.splitlines())))
    case = "recipe" if context.source.unbuilt else "default"
    # What the machine lacks is in the solver's words as a virtual package.
    about = tuple(dict.fromkeys(re.findall(r"\b__\w+", explanation)))
    return Hit(values, None, lines[:40], case, about, line)
