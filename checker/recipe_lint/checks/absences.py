"""Verdicts as answers: those that stay undecided, and the edit that would mend the others."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from recipe_lint.checks.base import Context
from recipe_lint.ecosystems.interface import provision_of
from recipe_lint.linking.loader import Lookup
from recipe_lint.model.report import CannotTell
from recipe_lint.model.verdict import Verdict
from recipe_lint.support.groups import grouped
from recipe_lint.support.text import listing

Absence = tuple[Lookup, Verdict]


def doubts(verdicts: Iterable[tuple[str, Verdict]], most: int = 8) -> Iterator[CannotTell]:
    """One for each reason, with the names that it leaves unchecked."""
    undecided = (each for each in verdicts if each[1].level == "unchecked")
    for doubt, same in grouped(undecided, lambda each: each[1].lack.doubt).items():
        yield CannotTell(doubt.replace("{names}", listing(sorted(name for name, _ in same), most)))


class Remedy(NamedTuple):
    """How to get the package that is absent."""

    values: dict[str, str]
    # The rule's case that words the edit, and the dependency that a channel could add instead.
    case: str | None = None
    adds: tuple[str, ...] = ()


def remedy(verdict: Verdict, context: Context) -> Remedy:
    if not (provider := verdict.lack.package):
        uninstalled = _uninstalled(context) if verdict.case == "default" else []
        return Remedy({"provider": " ".join(uninstalled)} if uninstalled else {})
    environment, is_absent = context.environment, verdict.case in ("default", "several-gpus")
    if environment.is_complete and any(each.key == provider for each in environment.packages):
        # It is there already, so adding it would change nothing.
        values = {"package": provider, "present": provider}
        return Remedy(values, "other-version" if is_absent else None)
    if not is_absent:
        return Remedy({"package": provider, "provider": provider})
    case, named = provision_of(context.subject).how_to_add(provider, context)
    recipe = context.subject.packages[0].recipe
    pinned = (need.text for need in (recipe.run if recipe else ()) if need.name == provider)
    package, named = (context.catalog.spellings.get(n, n) for n in (provider, named))
    values = {"package": package, "provider": package, "named": named}
    return Remedy(values, case, tuple(pinned) or (package,))


def _uninstalled(context: Context) -> list[str]:
    """The dependencies that an installed package declares, and that its environment lacks."""
    packages = context.subject.packages if context.source.installed else ()
    needs = (need for package in packages for need in package.certain_depends)
    required = (need for need in needs if not (need.extra or need.is_virtual))
    return sorted({need.spelling for need in required if not context.source.named(need.name)})
