"""A Python distribution's `.dist-info` folder, as a package."""

import base64
import csv
import json
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion

from recipe_lint.model.binary import is_library_name
from recipe_lint.model.package import ListedFile, Package
from recipe_lint.model.requirement import Platform, Requirement, canonical
from recipe_lint.model.tree import FileTree
from recipe_lint.support import limits
from recipe_lint.support.allowance import Budget
from recipe_lint.support.errors import CheckError, log
from recipe_lint.support.text import header_values
from recipe_lint.support.versions import VersionRange, release

METADATA_FILES = ("*.dist-info/METADATA", "*.dist-info/WHEEL", "*.dist-info/RECORD")

_LEGACY_TAGS = {"manylinux1": "2.5", "manylinux2010": "2.12", "manylinux2014": "2.17"}
_LINUX_TAG = re.compile(r"(?:manylinux_(\d+_\d+)|(manylinux\d+)|musllinux_\d+_\d+|linux)_(\w+)")


def read_distribution(tree: FileTree, folder: str) -> Package:
    metadata = tree.text(f"{folder}/METADATA") or ""
    names, versions = header_values(metadata, "Name"), header_values(metadata, "Version")
    where, needs = posixpath.basename(folder), header_values(metadata, "Requires-Dist")
    if not names or not versions or len(names[0] + versions[0]) > 512:
        raise CheckError(f"{where}/METADATA is missing or damaged: it gives no name and version")
    if len(needs) > limits.DEPENDENCIES:
        raise CheckError(f"{where} has more dependencies than the limit of {limits.DEPENDENCIES}")
    platform, floor = platform_of(tags := wheel_tags(tree, folder))
    return Package(
        name=names[0],
        version=versions[0],
        ecosystem="pip",
        platform=platform,
        files=dict(_record(tree.text(f"{folder}/RECORD") or "", posixpath.dirname(folder))),
        depends=tuple(_requirements(needs, platform)),
        glibc_floor=floor,
        is_manylinux=floor is not None,
        uses_musl=any("musllinux" in tag for tag in tags),
        pythons=frozenset(re.findall(r"-cp(3\d+t?)m?-", " ".join(tags))),
        editable_in=_editable_in(tree.text(f"{folder}/direct_url.json")),
        implied=("python",),
    )


def wheel_tags(tree: FileTree, folder: str) -> list[str]:
    return header_values(tree.text(f"{folder}/WHEEL") or "", "Tag")


def _record(text: str, site: str) -> Iterator[tuple[str, ListedFile]]:
    budget = Budget(0)
    if max(text.count("\n"), text.count(",") // 4) > limits.MEMBERS:
        raise CheckError(f"a RECORD file lists more files than the limit of {limits.MEMBERS}")
    try:
        for row in csv.reader(text.split("\n")):
            if row and row[0]:
                budget.admit(row[0], 0)
                size = int(row[2]) if len(row) > 2 and re.fullmatch("[0-9]{1,18}", row[2]) else None
                listed = ListedFile(size, sha256=_sha256(row) if is_library_name(row[0]) else None)
                yield posixpath.normpath(posixpath.join(site, row[0])), listed
    except csv.Error as error:
        raise CheckError(f"a RECORD file is damaged: {error}") from None


def _sha256(row: list[str]) -> str | None:
    match = re.fullmatch(r"sha256=([\w-]{43})", row[1] if row[1:] else "", re.ASCII)
    return base64.urlsafe_b64decode(f"{match[1]}=").hex() if match else None


def _editable_in(direct_url: str | None) -> str | None:
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        origin = json.loads(direct_url or "")
        return (
            str(origin["url"]).removeprefix("file://") if origin["dir_info"]["editable"] else None
        )
    return None


def platform_of(tags: list[str]) -> tuple[Platform, str | None]:
    """Also the oldest glibc that the tags promise."""
    platform, floors = Platform(), []
    for tag in (part for each in tags for part in each.rpartition("-")[2].split(".")):
        if match := _LINUX_TAG.fullmatch(tag):
            platform = Platform("linux", match[3])
            floors.append(match[1].replace("_", ".") if match[1] else _LEGACY_TAGS.get(match[2]))
        elif tag != "any":
            platform = Platform(tag.partition("_")[0], re.sub(r"^[^_]*_(\d+_)*", "", tag))
    return platform, min(filter(None, floors), key=release, default=None)


class PythonRange(VersionRange):
    def __contains__(self, version: str) -> bool:
        try:
            return SpecifierSet(self.text).contains(version, prereleases=True)
        except (InvalidVersion, InvalidSpecifier):
            return False


def _requirements(lines: list[str], platform: Platform) -> Iterator[Requirement]:
    from packaging import requirements  # It compiles its grammar, which a conda package can skip.

    for line in lines:
        spec, _, marker = (part.strip() for part in line[:1024].partition(";"))
        extra = next(iter(re.findall(r"extra\s*==\s*['\"]([^'\"]+)", marker)), None)
        name = re.match(r"[\w.-]+", spec)
        if not name or _for_another_platform(marker, platform, extra):
            continue
        try:
            parsed = requirements.Requirement(spec)
            versions, extras = str(parsed.specifier), tuple(map(canonical, parsed.extras))
        except requirements.InvalidRequirement:
            # Old installers took such lines, and the package that is named is still needed.
            log.debug("only the name of the dependency %r is understood", spec)
            versions, extras = "", ()
        allowed, is_conditional = PythonRange(versions), "python" in marker
        yield Requirement(canonical(name[0]), spec, allowed, "", extra, extras, is_conditional)


def _for_another_platform(marker: str, platform: Platform, extra: str | None) -> bool:
    """Markers are settled only as far as the package itself tells: by system and CPU."""
    if "python" in marker or "platform" not in marker.replace('sys_platform == "linux"', ""):
        return False
    from packaging.markers import Marker

    values = {"sys_platform": "linux", "platform_system": "Linux", "extra": extra or ""}
    if platform.machine:
        values["platform_machine"] = platform.machine
    try:
        return not Marker(marker).evaluate(values)
    except (ValueError, KeyError, RecursionError):
        return False
