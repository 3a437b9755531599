"""`metadata-mismatch`: a package that disagrees with its own file list or Python metadata."""

import posixpath
from collections.abc import Iterator

from recipe_lint.checks import evidence
from recipe_lint.checks.base import (
    NEEDS_PAYLOAD,
    Context,
    Examined,
    Results,
    check,
)
from recipe_lint.ecosystems.interface import ecosystems
from recipe_lint.model.binary import is_library_name
from recipe_lint.model.facts import stem_of
from recipe_lint.model.package import Package
from recipe_lint.model.report import Hit
from recipe_lint.support.text import listing, plural

_MOST_SHOWN = 20


@check("metadata-agrees", "metadata")
def metadata_agrees(context: Context) -> Results:
    if context.source.quick:
        yield NEEDS_PAYLOAD
        return
    yield Examined(len(context.subject.packages), "file list")
    for package in context.subject.packages:
        yield from ecosystems()[package.ecosystem].provision.metadata_conflicts(package, context)
        yield from _file_list(package, context)


def _file_list(package: Package, context: Context) -> Iterator[Hit]:
    source = context.source
    problems = list(source.anomalies) if package is context.subject.packages[0] else []
    lost: list[str] = []
    for path, listed in sorted(package.files.items()):
        parent, _, name = path.rpartition("/")
        folder = source.tree.find(parent or "/")
        entry = source.tree.entry(posixpath.join(folder.path, name)) if folder else None
        is_sized = entry and entry.kind == "file" and not source.installed  # Installers rewrite.
        if not entry and not (
            source.installed and (path.endswith(".pyc") or source.tree.find(path))
        ):
            is_loaded = is_library_name(path) and not context.catalog.is_inert(source.show(path))
            if is_loaded and not listed.is_link and context.subject.is_for_linux:
                lost.append(path)
            else:
                problems.append(f"{source.show(path)} is listed, but is not there")
        elif entry and is_sized and listed.size not in (None, entry.size):
            sizes = f"{entry.size} bytes, but is listed with {listed.size}"
            problems.append(f"{source.show(path)} has {sizes}")
    unlisted = sorted((package.payload or set()) - package.files.keys())
    problems += [f"{source.show(path)} is there, but is not listed" for path in unlisted]
    if lost:
        lines = tuple(f"{source.show(path)} is listed, but is not there" for path in lost)
        names = [evidence.name_of(path) for path in lost]
        # Under the names that the rules which miss a library or a required file have for it.
        about = (*(name.partition(".")[0] for name in names), *map(stem_of, names))
        values = {"binary": listing(names, 2), "package": package.name}
        yield Hit(values, lost[0], lines, "library-gone", tuple(dict.fromkeys(about)), files=lost)
    if problems:
        more = [f"and {len(problems) - _MOST_SHOWN} more"] if problems[_MOST_SHOWN:] else []
        count = plural(len(problems), "place")
        case = "installed" if source.installed else "file-list"
        values = {"count": count, "first": problems[0], "package": package.name}
        yield Hit(values, None, (*problems[:_MOST_SHOWN], *more), case)
