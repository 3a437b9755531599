"""Whether each of NVIDIA's libraries is new enough for the build and its framework."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from recipe_lint.checks.base import Context
from recipe_lint.model.facts import GpuLibrary, LibraryFloor, stem_of
from recipe_lint.model.package import Package
from recipe_lint.model.report import Hit
from recipe_lint.model.requirement import Requirement
from recipe_lint.support.versions import Versions, dotted, release, within
from recipe_lint.vendors.nvidia.floors import (
    built_with,
    floors_of,
    framework_version,
    is_named_after,
    refusals,
    version_of,
)

_CUDNN = "cuDNN"


class Cudnn(NamedTuple):
    packages: tuple[str, ...]
    # By framework, then by a range of its versions: the oldest cuDNN that it accepts.
    floors: Mapping[str, Mapping[Versions, str]] = {}
    # By CUDA major: the first cuDNN that was published for it.
    first_for_cuda: Mapping[int, str] = {}


class _Found(NamedTuple):
    version: str
    # In words, and the binary that asks for it.
    where: str
    requester: str | None = None
    package: Package | None = None


def old_libraries(context: Context, cudnn: Cudnn) -> Iterator[Hit]:
    subject = context.subject
    if not subject.uses_gpu:
        return
    built = built_with(context)
    # Each floor with who sets it, the highest of cuDNN's first.
    floors: list[tuple[LibraryFloor, str | None]] = [
        (LibraryFloor(_CUDNN, at_least=dotted(floor)), reason)
        for floor, reason in sorted(_cudnn_floors(context, cudnn, built), reverse=True)
    ]
    floors += [(floor, None) for floor in floors_of(context)]
    installed, reported = {} if context.source.quick else _installed(context), set()
    for floor, reason in floors:
        candidates = [installed[floor.library]] if floor.library in installed else []
        for found in (*candidates, *_declared(floor, context, cudnn)):
            versions = {title: each.version for title, each in installed.items()}
            refusal = next(
                refusals([floor], versions | {floor.library: found.version}, built), None
            )
            if refusal and floor.library not in reported:
                reported.add(floor.library)
                why = (
                    f"{reason} {refusal.enough}"
                    if reason
                    else f"{subject.packages[0]} {refusal.why}"
                )
                values = {"library": floor.library, "found": found.where, "why": why}
                values |= {"floor": refusal.enough, "reason": reason or ""}
                if found.package:
                    values["requirement"] = f"{found.package.name}>={refusal.enough}"
                case = "cudnn" if reason else "refused" if floor.need == "required" else floor.need
                needs = (need for package in subject.packages for need in package.depends)
                names = [need.name for need in needs if need.name in cudnn.packages]
                # A higher floor helps only where the range leaves room above it.
                is_open = found is installed.get(floor.library) and floor.library == _CUDNN
                adds = tuple(f"{name} >={refusal.enough}" for name in names[:1] if is_open)
                about = (floor.library,)
                yield Hit(values, found.requester, (found.where, why), case, about, adds=adds)


def _installed(context: Context) -> dict[str, _Found]:
    """By title: the oldest copy of each library that the subject gets."""
    found: dict[str, _Found] = {}
    for lookup in context.graph.lookups():
        library = context.catalog.gpu_library(lookup.name)
        path = lookup.path
        if not (library and path and lookup.opened_as) or stem_of(lookup.name) != library.stems[0]:
            continue
        version, known = version_of(lookup.opened_as, context), found.get(library.title)
        if version and not (known and release(known.version) <= release(version)):
            where = f"{context.source.show(lookup.path or '')} is {library.title} {version}"
            found[library.title] = _Found(
                version, where, lookup.requester, context.environment.owner(path)
            )
    return found


def _declared(floor: LibraryFloor, context: Context, cudnn: Cudnn) -> Iterator[_Found]:
    """The dependencies whose range holds no version that is good enough, each at its newest."""
    library = next((x for x in context.catalog.gpu_libraries if x.title == floor.library), None)
    refused = release(floor.refuses or "")
    enough = (*refused[:-1], refused[-1] + 1) if refused else release(floor.at_least or "")
    for need in (n for package in context.subject.packages for n in package.certain_depends):
        if library and enough and _is_for(need, library, cudnn) and not need.range.reaches(enough):
            low = need.range.low
            yield _Found(dotted((*low, 0, 0)[: max(3, len(low))]), f"it depends on {need.text}")


def _is_for(need: Requirement, library: GpuLibrary, cudnn: Cudnn) -> bool:
    name = re.sub(r"-cu\d+$", "", need.name)
    if library.title == _CUDNN:
        return name in cudnn.packages
    return name in library.packages.values() or is_named_after(name, library.stems[0])


def _cudnn_floors(
    context: Context, cudnn: Cudnn, built: Mapping[str, str]
) -> Iterator[tuple[tuple[int, ...], str]]:
    """Each (major, minor) that cuDNN has to reach, and who says so."""
    subject = context.subject
    by_version = cudnn.floors.get(subject.framework.name, {}) if subject.framework else {}
    for versions, floor in by_version.items():
        if within(framework_version(context), versions):
            yield release(floor)[:2], f"{subject.packages[0]} needs"
    if subject.source.unbuilt and (first := cudnn.first_for_cuda.get(subject.gpu_major or 0)):
        yield release(first)[:2], f"CUDA {subject.gpu_major} needs"
    if _CUDNN in built:
        yield release(built[_CUDNN])[:2], "it was built against"
    for package in subject.packages:
        for need in package.certain_depends:
            if re.sub(r"-cu\d+$", "", need.name) in cudnn.packages and need.range.low:
                yield (*need.range.low, 0)[:2], f"{package.name} asks for"
        host = package.recipe.built_with if package.recipe else {}
        for version in filter(None, map(host.get, cudnn.packages)):
            yield release(version)[:2], "it was built against"
