"""Whether a package's accounts of itself agree."""

import posixpath
from collections.abc import Iterator

from recipe_lint.checks.base import CannotTell, Context, NoParameters, Results, check
from recipe_lint.ecosystems.interface import ecosystems
from recipe_lint.model.package import Package
from recipe_lint.model.report import Hit
from recipe_lint.support.text import plural

_MOST_SHOWN = 20


@check("metadata-agrees", NoParameters, "metadata")
def metadata_agrees(context: Context, _: NoParameters) -> Results:
    if context.source.quick:
        yield CannotTell("--quick does not read the payload")
        return
    for package in context.subject.packages:
        ecosystem = ecosystems()[package.ecosystem]
        yield from ecosystem.metadata_conflicts(package, context)
        if ecosystem.lists_files:
            yield from _file_list(package, context)


def _file_list(package: Package, context: Context) -> Iterator[Hit]:
    source = context.source
    problems = list(source.anomalies) if package is context.subject.packages[0] else []
    for path, listed in sorted(package.files.items()):
        parent, _, name = path.rpartition("/")
        folder = source.tree.find(parent or "/")
        entry = source.tree.entry(posixpath.join(folder.path, name)) if folder else None
        is_sized = entry and entry.kind == "file" and not source.installed  # Installers rewrite.
        if not entry and not (
            source.installed and (path.endswith(".pyc") or source.tree.find(path))
        ):
            problems.append(f"{source.show(path)} is listed, but is not there")
        elif entry and is_sized and listed.size not in (None, entry.size):
            sizes = f"{entry.size} bytes, but is listed with {listed.size}"
            problems.append(f"{source.show(path)} has {sizes}")
    unlisted = sorted((package.payload or set()) - package.files.keys())
    problems += [f"{source.show(path)} is there, but is not listed" for path in unlisted]
    if problems:
        more = [f"and {len(problems) - _MOST_SHOWN} more"] if problems[_MOST_SHOWN:] else []
        count, case = (
            plural(len(problems), "place"),
            "installed" if source.installed else "file-list",
        )
        values = {"count": count, "first": problems[0], "package": package.name}
        yield Hit(values, None, (*problems[:_MOST_SHOWN], *more), case)
