"""Whether the ranges of a package's dependencies can be met, and whether they are honest."""

import re

from recipe_lint.checks.base import (
    CannotTell,
    Context,
    DoesNotApply,
    Examined,
    Floors,
    NoParameters,
    Results,
    check,
)
from recipe_lint.ecosystems.interface import ecosystems
from recipe_lint.model.report import Hit
from recipe_lint.support.text import listing

FLOORS_CHECK = "floors-work"


@check("solvable", NoParameters, "metadata")
def solvable(context: Context, _: NoParameters) -> Results:
    if context.source.installed or not ecosystems()[context.source.ecosystem].can_solve:
        yield DoesNotApply()
    elif context.unsolvable is None and context.options.solve and context.subject.why_unread:
        yield CannotTell(context.subject.why_unread)
    elif context.unsolvable is None:
        yield CannotTell("needs the channels; rerun with --solve", "--solve")
    elif not context.unsolvable:
        yield Examined(1, "solution")
    else:
        yield _unsolvable(context.unsolvable, context)


def _unsolvable(explanation: str, context: Context) -> Hit:
    package = context.subject.packages[0]
    lines = [each.rstrip() for each in explanation.splitlines()]
    named = (
        n.name for n in package.depends if re.search(rf" {re.escape(n.name)}[ <>=]", explanation)
    )
    blockers = context.ecosystem.blockers(explanation) or list(dict.fromkeys(named))
    names = (each.split()[0] for each in blockers)
    line = package.recipe.line_naming(*names) if package.recipe else None
    values = {"blockers": listing(blockers, 3) or "its dependencies"}
    case = "recipe" if context.source.unbuilt else "default"
    case = "wheel" if context.ecosystem.dependency_lists == "partial" else case
    return Hit(values, None, tuple(filter(None, lines))[:40], case, recipe=line)


@check(FLOORS_CHECK, NoParameters, "metadata")
def floors_work(context: Context, _: NoParameters) -> Results:
    options, recipe = context.options, context.subject.packages[0].recipe
    if options.resolution != "lowest":
        # Like a step that nobody asked for, it is no gap in an ordinary report.
        yield CannotTell("needs --resolution lowest") if options.select else DoesNotApply()
    elif context.floors is None:
        yield CannotTell("the oldest versions were not solved or installed")
    elif untraced := context.floors.untraced:
        rules = listing(dict.fromkeys(each.rule for each in untraced))
        yield CannotTell(f"the oldest versions give {rules}, and no one range is to blame")
    else:
        if not (context.source.is_deep or context.has_run):
            yield CannotTell("only the names of the oldest versions' files are known", "--deep")
        yield Examined(1, "solution with the oldest versions")
    for need, oldest, working, faults in (context.floors or Floors()).too_low:
        values = {
            "requirement": need.text,
            "package": need.spelling,
            "oldest": oldest,
            "working": working,
        }
        lines = [f"with {need.spelling} {oldest}: {each.message} [{each.rule}]" for each in faults]
        lines += (*faults[0].evidence[:2], f"{working} is the oldest version without that")
        about = (need.name, *dict.fromkeys(key for each in faults for key in each.about))
        line = recipe.line_naming(need.spelling) if recipe else None
        adds = (f"{need.spelling} >={working}",)
        yield Hit(values, None, tuple(lines), about=about, recipe=line, adds=adds)
