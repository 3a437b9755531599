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
    package = context.subject.packages[0]
    lines = [each.rstrip() for each in explanation.splitlines()]
    named = (
        n.name for n in package.depends if re.search(rf" {re.escape(n.name)}[ <>=]", explanation)
    )
    blamed = ([m[m.lastindex or 0] for m in re.finditer(x, explanation)] for x in known.blockers)
    blockers = next(filter(None, blamed), None) or list(dict.fromkeys(named))
    names = (each.split()[0] for each in blockers)
    line = package.recipe.line_naming(*names) if package.recipe else None
    values = {"blockers": listing(blockers, 3) or "its dependencies"}
    case = "recipe" if context.source.unbuilt else "default"
    # What the machine lacks is in the solver's words as a virtual package.
    about = tuple(dict.fromkeys(re.findall(r"\b__\w+", explanation)))
    return Hit(values, None, tuple(filter(None, lines))[:40], case, about, line)
