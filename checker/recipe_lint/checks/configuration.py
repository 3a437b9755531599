"""`waiver-stale` and `expectation-unmatched`, which engine/idle_entries.py decides for a run."""

from recipe_lint.checks.base import Context, DoesNotApply, Results, check

WAIVERS_CHECK, EXPECTATIONS_CHECK = "waivers-in-use", "expectations-in-use"


@check(WAIVERS_CHECK, "configuration")
@check(EXPECTATIONS_CHECK, "configuration")
def entries_in_use(context: Context) -> Results:
    yield DoesNotApply()
