"""The checks of the configuration. One subject cannot decide them; see engine/idle_entries.py."""

from recipe_lint.checks.base import Context, DoesNotApply, NoParameters, Results, check

WAIVERS_CHECK, EXPECTATIONS_CHECK = "waivers-in-use", "expectations-in-use"


@check(WAIVERS_CHECK, NoParameters, "configuration")
@check(EXPECTATIONS_CHECK, NoParameters, "configuration")
def entries_in_use(context: Context, _: NoParameters) -> Results:
    yield DoesNotApply()
