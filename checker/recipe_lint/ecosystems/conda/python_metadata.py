"""Where a conda package's own metadata contradicts that of the Python package in it."""

import re
from collections.abc import Iterator

from recipe_lint.ecosystems.pip.metadata import platform_of, wheel_tags
from recipe_lint.linking.analysis import Situation
from recipe_lint.model.package import Package
from recipe_lint.model.report import Hit
from recipe_lint.model.requirement import canonical
from recipe_lint.support.text import header_values, listing
from recipe_lint.support.versions import comparable, release


def python_conflicts(package: Package, situation: Situation) -> Iterator[Hit]:
    tree, framework = situation.source.tree, situation.subject.framework
    for path in sorted(package.paths):
        # Only the top level: a vendored distribution has a version of its own.
        match = re.search(r"-packages/([^/-]+)-[^/]*\.dist-info/METADATA$", path)
        is_relative = match and framework and situation.catalog.framework_of(match[1]) is framework
        if not match or not (canonical(match[1]) == package.key or is_relative):
            continue
        folder, versions = path.rpartition("/")[0], header_values(tree.text(path) or "", "Version")
        if not versions:
            continue  # The file list's finding, if it is gone.
        if not _same_version(version := versions[0][:512], package.version):
            values = {"what": f"the version {version}", "expected": package.version}
            yield Hit(values, path, (f"{situation.source.show(path)} says {version}",))
            return
        tags = wheel_tags(tree, folder)
        if expected := _tags_should_be(package, tags):
            values = {"what": f"the tag {listing(tags)}", "expected": expected}
            line = f"{situation.source.show(folder)}/WHEEL has {listing(tags)}"
            yield Hit(values, f"{folder}/WHEEL", (line,))
            return


def _same_version(first: str, second: str) -> bool:
    def meaning(version: str) -> tuple[object, ...]:
        public = version.partition("+")[0].lower()
        return comparable(release(public)), "dev" in public

    return meaning(first) == meaning(second)


def _tags_should_be(package: Package, tags: list[str]) -> str | None:
    platform, _ = platform_of(tags)
    if package.platform.system == "linux" and platform.system and platform != package.platform:
        return str(package.platform)
    needs = package.requirements_on("python_abi")
    pinned = {match[0] for need in needs if (match := re.search(r"cp3\d+", need.build))}
    tagged = {m[1] for tag in tags if (m := re.match(r"[^-]+-(cp3\d+)", tag))}
    return min(pinned) if pinned and tagged and not pinned & tagged else None
