"""Where a report goes, and in which formats. Settled before the slow work starts."""

import os
from collections.abc import Sequence
from pathlib import Path

from recipe_lint.checks.engine.configuration import is_inside
from recipe_lint.model.source import Target
from recipe_lint.output.rendering import FORMATS
from recipe_lint.output.writing import is_standard_output
from recipe_lint.pipeline.targets import folders_among, outline_of
from recipe_lint.support.errors import CheckError
from recipe_lint.support.records import suggest

# A format and a file, which is None for standard output.
Destination = tuple[str, Path | None]


def plan_destinations(
    first: Destination, also: Sequence[str], arguments: Sequence[str], targets: Sequence[Target]
) -> list[Destination]:
    asked = [first, *map(_parse, also)]
    planned = [(name, None if is_standard_output(path) else path) for name, path in asked]
    places = [path and os.path.realpath(path) for _, path in planned]
    for (_, path), place in zip(planned, places, strict=True):
        if places.count(place) > 1:
            raise CheckError(f"two reports would go to {path or 'standard output'}")
        if path:
            _require_harmless(path, arguments, targets)
    return planned if None in places else [("text", None), *planned]


def require_writable(
    output: Path | None, arguments: Sequence[str], root: Path | None = None
) -> None:
    """For a command with one report."""
    if output:
        plan_destinations(("text", output), (), arguments, outline_of(arguments, root))


def _parse(text: str) -> Destination:
    name, _, file = text.partition("=")
    if not file:
        raise CheckError(f"--also takes FORMAT=FILE, such as sarif=report.sarif, not '{text}'")
    if name.lower() not in FORMATS:
        raise CheckError(f"there is no format '{name}'; {suggest(name, FORMATS)}")
    return name.lower(), Path(file)


def _require_harmless(path: Path, arguments: Sequence[str], targets: Sequence[Target]) -> None:
    # The label of a set of wheels lists their paths.
    names = [*arguments, *(part for t in targets for part in (t.label, *t.label.split(", ")))]
    if path.is_dir():
        raise CheckError(f"cannot write {path}: it is a folder")
    if path.exists() and any(os.path.exists(name) and path.samefile(name) for name in names):
        raise CheckError(f"{path} is a target, and would be overwritten by the report")
    if is_inside(path, [each for each in folders_among(targets) if each.resolve() != Path("/")]):
        raise CheckError(f"{path} is inside what is being checked; write the report elsewhere")
    if not path.parent.is_dir():
        raise CheckError(f"cannot write {path}: there is no folder {path.parent}")
