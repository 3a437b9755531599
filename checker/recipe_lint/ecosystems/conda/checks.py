"""Whether the channels can satisfy the dependencies."""

import re

from recipe_lint.checks.base import CannotTell, Context, DoesNotApply, NoParameters, Results, check
from recipe_lint.model.report import Hit
from recipe_lint.support.text import listing


@check("solvable", NoParameters, "metadata")
def solvable(context: Context, _: NoParameters) -> Results:
    if context.source.installed or context.source.ecosystem != "conda":
        yield DoesNotApply()
    elif context.unsolvable is None:
        yield CannotTell("needs the channels; rerun with --solve")
    elif context.unsolvable:
        lines = [line.rstrip() for line in context.unsolvable.splitlines() if line.strip()]
        blockers = re.findall(r"([\w.+-]+ [^,]*), for which no candidates", context.unsolvable)
        blockers = blockers or [
            n.name
            for n in context.subject.packages[0].depends
            if f" {n.name} " in context.unsolvable
        ]
        yield Hit({"blockers": listing(blockers, 3) or "its dependencies"}, None, tuple(lines[:40]))
