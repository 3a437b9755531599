"""`dependency-floor-too-low`: a range that admits a version with which the package fails."""

from recipe_lint.checks.base import Context, DoesNotApply, Examined, Floors, Results, check
from recipe_lint.model.report import CannotTell, Hit
from recipe_lint.support.text import listing

FLOORS_CHECK = "floors-work"


@check(FLOORS_CHECK, "metadata")
def floors_work(context: Context) -> Results:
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
        line = recipe.line_requiring(need.spelling) if recipe else None
        adds = (f"{need.spelling} >={working}",)
        yield Hit(values, None, tuple(lines), about=about, recipe=line, adds=adds)
