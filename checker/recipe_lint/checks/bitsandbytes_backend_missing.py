"""`bitsandbytes-backend-missing`: the back end that will be selected does not exist."""

from recipe_lint.checks import evidence
from recipe_lint.checks.base import (
    NEEDS_DEPENDENCIES,
    Context,
    DoesNotApply,
    Examined,
    Results,
    check,
)
from recipe_lint.linking.alternatives import choices
from recipe_lint.model.report import Hit
from recipe_lint.support.text import listing
from recipe_lint.verdicts.releases import about, newer_framework


@check("selected-alternative-exists", "binaries")
def selected_alternative_exists(context: Context) -> Results:
    decided = [choice for choice in choices(context.subject) if choice.asked]
    if not decided:
        yield DoesNotApply() if context.source.has_dependencies else NEEDS_DEPENDENCIES
    yield Examined(len(decided), "choice")
    for unused, asked, exists, because in decided:
        if asked and not exists and (doubt := newer_framework(context)):
            yield about(f"it has no {evidence.name_of(asked)}", doubt)
        elif asked and not exists:
            lines = (because, f"it has {listing(sorted(map(evidence.name_of, unused)), 20)}")
            yield Hit({"binary": evidence.name_of(asked)}, None, lines)
