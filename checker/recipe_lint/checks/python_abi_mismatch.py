"""`python-abi-mismatch`: modules whose only extension is for another Python."""

import posixpath

from recipe_lint.checks import evidence
from recipe_lint.checks.base import Context, Examined, Results, check
from recipe_lint.model.package import Package
from recipe_lint.model.report import Hit
from recipe_lint.support.text import listing


@check("python-abi-matches", "payload")
def python_abi_matches(context: Context) -> Results:
    subject, source, others = context.subject, context.source, context.subject.for_other_python
    yield Examined(len(subject.modules) + len(others), "extension")
    alone = (
        path for path, (package, twin) in others.items() if not twin and _is_module(path, package)
    )
    if paths := sorted(path for path in alone if not context.catalog.is_inert(source.show(path))):
        module = source.site_relative(paths[0]).partition(".")[0].replace("/", ".")
        values = {"binary": listing(map(evidence.name_of, paths), 2), "module": module}
        lines = tuple(f"its Python does not import {source.show(path)}" for path in paths[:8])
        case = "beside-others" if subject.modules else "default"
        yield Hit(values, paths[0], lines, case, (module,), files=paths)


def _is_module(path: str, package: Package) -> bool:
    """Not a part of another Python that the package brings along, as a frozen program does."""
    folder = posixpath.dirname(path)
    return folder.endswith("-packages") or f"{folder}/__init__.py" in package.paths
