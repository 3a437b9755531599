"""`driver-unreachable` before the build: a derivation that adds no run path to the driver."""

import re
from typing import NamedTuple

from recipe_lint.checks import evidence
from recipe_lint.checks.base import NEEDS_BUILDING, Context, DoesNotApply, Examined, Results, check
from recipe_lint.linking.openings import usual_builds
from recipe_lint.model.recipe import Recipe
from recipe_lint.model.report import CannotTell, Hit
from recipe_lint.model.rule import Severity
from recipe_lint.support.records import Regex
from recipe_lint.support.text import matches


class DriverWays(NamedTuple):
    folder: str
    # Shell patterns for the hooks that add it to every binary, and a pattern for commands that do.
    hooks: tuple[str, ...]
    commands: Regex
    # Shell patterns for the compiler's packages.
    compilers: tuple[str, ...]


@check("driver-run-path-added", "metadata")
def driver_run_path_added(context: Context, ways: DriverWays) -> Results:
    subject = context.subject
    recipe = subject.packages[0].recipe or Recipe()
    commands = (each for each in recipe.script.commands if not each.is_message)
    adding = (c for c in commands if ways.folder in c.text or re.search(ways.commands, c.text))
    opens_driver = bool(usual_builds(subject))
    if not subject.own_claims:
        yield DoesNotApply()
    elif any(matches(need.name, ways.hooks) for need in recipe.tools) or any(adding):
        yield Examined(1, "run path")
    elif recipe.script.gaps:
        yield CannotTell(f"nothing was found that adds {ways.folder}: {recipe.script.gaps[0]}")
    elif opens_driver or any(matches(need.name, ways.compilers) for need in recipe.tools):
        values = {"folder": ways.folder, "owner": subject.packages[0].name}
        # The shared libcudart has a run path of its own, but nvcc links the static one by default.
        severity: Severity = "error" if opens_driver else "warning"
        yield Hit(values, None, tuple(evidence.claims(subject)[:1]), "recipe", severity=severity)
    else:
        yield NEEDS_BUILDING
