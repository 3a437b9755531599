"""`plugin-conflict`: files of which only one may be installed."""

from typing import NamedTuple

from recipe_lint.checks.base import EVERYTHING, Context, Examined, Results, check
from recipe_lint.model.report import Hit
from recipe_lint.support.text import listing


class Rivals(NamedTuple):
    # Patterns under site-packages, of which at most one may match.
    at_most_one: tuple[str, ...] = ()
    # Patterns of which none may match.
    leftovers: tuple[str, ...] = ()


@check("no-rival-files", "metadata")
def no_rival_files(context: Context, rivals: Rivals) -> Results:
    def folders(patterns: tuple[str, ...]) -> dict[str, str]:
        paths = (path for pattern in patterns for path in context.source.in_site(pattern))
        return {context.source.site_relative(p).removesuffix("/__init__.py"): p for p in paths}

    present, leftovers = folders(rivals.at_most_one), folders(rivals.leftovers)
    yield Examined(len(present) + len(leftovers), "folder")
    for case, paths in (("default", present if len(present) > 1 else {}), ("leftover", leftovers)):
        if paths:
            lines = tuple(_with_owner(path, context) for path in paths.values())
            yield Hit({"files": listing(paths)}, max(paths.values()), lines, case, (EVERYTHING,))


def _with_owner(path: str, context: Context) -> str:
    owner = context.environment.owner(path) or "no package"
    return f"{context.source.show(path)} belongs to {owner}"
