"""The check behind `waiver-stale`."""

from recipe_lint.checks.base import Context, DoesNotApply, NoParameters, Results, check

STALE_CHECK = "waivers-in-use"


@check(STALE_CHECK, NoParameters, "configuration")
def waivers_in_use(context: Context, _: NoParameters) -> Results:
    """One subject cannot tell, since another may need the waiver. See engine/waivers.py."""
    yield DoesNotApply()
