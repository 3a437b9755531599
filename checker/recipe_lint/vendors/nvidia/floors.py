"""The versions of NVIDIA's libraries that a framework refuses. Both stages judge by this."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from recipe_lint.linking.analysis import Analysis
from recipe_lint.model.facts import LibraryFloor, Need
from recipe_lint.support.versions import comparable, dotted, release, within


class Refusal(NamedTuple):
    # The library's title, the version that was found, and the oldest later one that would do.
    library: str
    found: str
    enough: str
    # What the framework says of it, such as "needs 12.1 or later".
    why: str
    need: Need


def framework_version(analysis: Analysis) -> str:
    """Its Python code enforces the floors, so the version that Python sees counts."""
    core = analysis.subject.packages[0]
    folders = analysis.source.in_site(f"{core.key}-*.dist-info")
    return folders[0].removesuffix(".dist-info").rpartition("-")[2] if folders else core.version


def floors_of(analysis: Analysis) -> list[LibraryFloor]:
    framework = analysis.subject.framework
    floors = framework.library_floors if framework else ()
    return [floor for floor in floors if within(framework_version(analysis), floor.versions)]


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
