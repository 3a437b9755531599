"""The versions of NVIDIA's libraries that a framework refuses. Both stages judge by this."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from recipe_lint.linking.analysis import Analysis
from recipe_lint.model.facts import LibraryFloor, StatedNeed, stem_of, suffix_of
from recipe_lint.support.versions import comparable, dotted, release, within

_BANNER = re.compile(r"Cuda compilation tools, release (\d{1,2}\.\d{1,2})")


class Refusal(NamedTuple):
    # The library's title, the version that was found, and the oldest later one that would do.
    library: str
    found: str
    enough: str
    # What the framework says of it, such as "needs 12.1 or later".
    why: str
    need: StatedNeed


def framework_version(analysis: Analysis) -> str:
    """Its Python code enforces the floors, so the version that Python sees counts."""
    core = analysis.subject.packages[0]
    folders = analysis.source.in_site(f"{core.key}-*.dist-info")
    return folders[0].removesuffix(".dist-info").rpartition("-")[2] if folders else core.version


def floors_of(analysis: Analysis) -> list[LibraryFloor]:
    framework = analysis.subject.framework
    floors = framework.library_floors if framework else ()
    return [floor for floor in floors if within(framework_version(analysis), floor.versions)]


def built_with(analysis: Analysis) -> dict[str, str]:
    """By title: the versions that its binaries say they were built against."""
    binaries = analysis.subject.binaries.values()
    return {title: v for binary in binaries for title, v in binary.facts.built_with.items()}


def version_of(opened_as: str, analysis: Analysis) -> str | None:
    """From the file's name, or else from its package, if that is numbered as the library is."""
    environment = analysis.environment
    found, (_, facts) = (
        environment.tree.find(opened_as),
        environment.read(opened_as) or (None, None),
    )
    path = found.path if found else opened_as
    in_name = release(suffix_of(path))
    if in_name[1:]:
        return dotted(in_name)
    owner = environment.owner(path) or environment.owner(opened_as)
    if not owner or not (version := release(owner.version)):
        return None
    major = in_name or release(suffix_of(facts.soname or "" if facts else ""))[:1]
    is_its_own = version[:1] == major if major else is_named_after(owner.key, stem_of(opened_as))
    return dotted(version) if is_its_own else None


def compiler_version(path: str, analysis: Analysis) -> str | None:
    """From what ptxas or nvcc would print, or else from its package if that is the compiler's."""
    if banner := _BANNER.search(analysis.environment.tree.text(path) or ""):
        return banner[1]
    owner = analysis.environment.owner(path)
    return dotted(release(owner.version)) or None if owner and "nvcc" in owner.key else None


def is_named_after(package: str, stem: str) -> bool:
    """As libcublas-dev, cuda-cudart and nvidia-cudnn-cu12 are, and cudatoolkit is not."""
    return stem.removeprefix("lib").lower() in re.split("-|^lib", package)


def why_refused(path: str, analysis: Analysis) -> str | None:
    library, version = analysis.catalog.gpu_library(path), version_of(path, analysis)
    if not library or not version:
        return None
    floors = [floor for floor in floors_of(analysis) if floor.need == "required"]
    if library.not_older_than_built:
        floors.append(LibraryFloor(library.title, at_least_built=True))
        needs = (need for package in analysis.subject.packages for need in package.certain_depends)
        lows = (n.range.low[:2] for n in needs if is_named_after(n.name, library.stems[0]))
        floors += (LibraryFloor(library.title, at_least=dotted(low)) for low in lows if low)
    refusal = next(refusals(floors, {library.title: version}, built_with(analysis)), None)
    return refusal.why if refusal else None


def refusals(
    floors: list[LibraryFloor], found: Mapping[str, str], built: Mapping[str, str]
) -> Iterator[Refusal]:
    """`found` and `built` are versions by title. A library that is in neither is not judged."""
    for floor in (each for each in floors if each.library in found):
        if not all(name in found and within(found[name], v) for name, v in floor.beside.items()):
            continue
        version, used = release(found[floor.library]), release(built.get(floor.library, ""))
        others = "".join(f" beside {name} {found[name]}" for name in floor.beside)
        refused, enough = release(floor.refuses or ""), None
        if floor.at_least and comparable(version) < comparable(release(floor.at_least)):
            enough, why = floor.at_least, f"needs {floor.at_least} or later{others}"
        elif floor.at_least_built and version[:2] < used[:2]:
            enough, why = dotted(used[:2]), f"was built against {dotted(used[:2])}"
        elif refused and version[: len(refused)] == refused != used[: len(refused)]:
            enough, why = dotted((*refused[:-1], refused[-1] + 1)), f"refuses {floor.refuses}"
        if enough:
            yield Refusal(floor.library, dotted(version[:3]), enough, why, floor.need)
