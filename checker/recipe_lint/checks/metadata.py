"""Whether a package's accounts of itself agree."""

import posixpath
import re
from collections.abc import Iterator

from recipe_lint.checks.base import CannotTell, Context, Hit, NoParameters, Results, check
from recipe_lint.ecosystems.pip.metadata import read_distribution, wheel_tags
from recipe_lint.model.package import Package, canonical
from recipe_lint.support.errors import CheckError
from recipe_lint.support.text import listing, plural
from recipe_lint.support.versions import comparable, release

_MOST_SHOWN = 20


@check("metadata-agrees", NoParameters, "metadata")
def metadata_agrees(context: Context, _: NoParameters) -> Results:
    if context.source.quick:
        yield CannotTell("--quick does not read the payload")
        return
    for package in context.subject.packages:
        if package.ecosystem == "conda":
            yield from _python_metadata(package, context)
        if package.ecosystem != "nix":
            yield from _file_list(package, context)


def _python_metadata(package: Package, context: Context) -> Iterator[Hit]:
    tree, framework = context.source.tree, context.subject.framework
    for path in sorted(package.paths):
        # Only the top level: a vendored distribution has a version of its own.
        match = re.search(r"-packages/([^/-]+)-[^/]*\.dist-info/METADATA$", path)
        is_relative = match and framework and context.catalog.framework_of(match[1]) is framework
        if not match or not (canonical(match[1]) == package.key or is_relative):
            continue
        folder = path.rpartition("/")[0]
        try:
            distribution = read_distribution(tree, folder)
        except CheckError:
            continue  # The file list's finding, if it is gone.
        if not _same_version(distribution.version, package.version):
            values = {"what": f"the version {distribution.version}", "expected": package.version}
            yield Hit(values, path, (f"{context.source.show(path)} says {distribution.version}",))
            return
        tags = wheel_tags(tree, folder)
        if expected := _tags_should_be(package, distribution, tags):
            values = {"what": f"the tag {listing(tags)}", "expected": expected}
            yield Hit(
                values,
                f"{folder}/WHEEL",
                (f"{context.source.show(folder)}/WHEEL has {listing(tags)}",),
            )
            return


def _same_version(first: str, second: str) -> bool:
    def meaning(version: str) -> tuple[object, ...]:
        public = version.partition("+")[0].lower()
        return comparable(release(public)), "dev" in public

    return meaning(first) == meaning(second)


def _tags_should_be(package: Package, distribution: Package, tags: list[str]) -> str | None:
    platform = distribution.platform
    if package.platform.system == "linux" and platform.system and platform != package.platform:
        return str(package.platform)
    pinned = {
        m[0] for n in package.requirements_on("python_abi") if (m := re.search(r"cp3\d+", n.build))
    }
    tagged = {m[1] for tag in tags if (m := re.match(r"[^-]+-(cp3\d+)", tag))}
    return min(pinned) if pinned and tagged and not pinned & tagged else None


def _file_list(package: Package, context: Context) -> Iterator[Hit]:
    source = context.source
    problems = list(source.anomalies) if package is context.subject.packages[0] else []
    for path, listed in sorted(package.files.items()):
        parent, _, name = path.rpartition("/")
        folder = source.tree.find(parent or "/")
        entry = source.tree.entry(posixpath.join(folder.path, name)) if folder else None
        if entry is None and not (
            source.installed and (path.endswith(".pyc") or source.tree.find(path))
        ):
            problems.append(f"{source.show(path)} is listed, but is not there")
        # Installers rewrite files, so sizes only have to hold in an archive.
        elif (
            entry
            and entry.kind == "file"
            and not source.installed
            and listed.size not in (None, entry.size)
        ):
            problems.append(
                f"{source.show(path)} has {entry.size} bytes, but is listed with {listed.size}"
            )
    unlisted = sorted((package.payload or set()) - package.files.keys())
    problems += [f"{source.show(path)} is there, but is not listed" for path in unlisted]
    if problems:
        more = [f"and {len(problems) - _MOST_SHOWN} more"] if problems[_MOST_SHOWN:] else []
        values = {
            "count": plural(len(problems), "place"),
            "first": problems[0],
            "package": package.name,
        }
        yield Hit(
            values,
            None,
            (*problems[:_MOST_SHOWN], *more),
            "installed" if source.installed else "file-list",
        )
