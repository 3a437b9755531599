"""What a report says besides its findings: the GPU support it found, and what was left out."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Literal

from recipe_lint.checks.base import Context
from recipe_lint.checks.engine.metapackages import pinned
from recipe_lint.checks.gpu_code import unknown_plugins
from recipe_lint.linking.alternatives import unused_alternatives
from recipe_lint.linking.loader import Lookup
from recipe_lint.model.binary import is_library_name
from recipe_lint.model.package import Package
from recipe_lint.model.report import GpuSupport, LeftOut, Needed
from recipe_lint.model.source import Source
from recipe_lint.support.groups import grouped

_UNKNOWN_VENDOR = "a plugin for a vendor that is not known, so its GPU support is unchecked"


def gpu_support(context: Context) -> GpuSupport | None:
    subject = context.subject
    if context.source.quick or not subject.binaries:
        return None
    holders, needs = subject.gpu_code_holders, tuple(_needs(context))
    if not (holders or needs or subject.backends):
        return None
    archs = sorted({arch for binary in holders for arch in binary.facts.gpu_archs})
    backends = (context.source.site_relative(b.opened_as) for b in subject.backends or holders)
    versions = [claim.version for claim in subject.claims if claim.major]
    majors = [subject.major_of(package) for package in subject.packages]
    version = max(versions, key=len, default=None) or next(map(str, filter(None, majors)), None)
    return GpuSupport(version, tuple(backends), tuple(map(str, archs)), needs)


def _needs(context: Context) -> Iterator[Needed]:
    """The GPU's libraries and tools that the subject's own binaries ask for."""
    environment, catalog = context.environment, context.catalog
    lookups = (
        lookup
        for lookup in context.graph.lookups(needed_only=True)
        if lookup.requester in context.subject.binaries and context.is_for_gpu(lookup)
    )

    def is_listed(lookup: Lookup) -> bool:
        return (verdict := context.verdicts.on(lookup)) is not None and verdict.level == "listed"

    by_name = grouped(lookups, lambda lookup: catalog.library_key(lookup.name))
    for name in sorted(by_name, key=str.lower):
        # One that any binary lacks counts as absent, unless that absence is only listed.
        lookup = max(by_name[name], key=lambda each: (not is_listed(each), each.failed))
        paths = () if lookup.failed else filter(None, (lookup.opened_as, lookup.path))
        owner = next(filter(None, map(environment.owner, paths)), None)
        is_left = lookup.outcome == "system" or name in environment.left_to_machine
        provider, from_machine = owner.name if owner else None, is_left and not owner
        verdict = context.verdicts.on(lookup)
        is_missing = lookup.failed and bool(verdict and verdict.severity)
        kind: Literal["library", "tool"] = "tool" if lookup.kind == "exec" else "library"
        yield Needed(name, kind, provider, from_machine, is_missing)


def left_out(context: Context) -> tuple[LeftOut, ...]:
    subject, source = context.subject, context.source
    inert = (source.show(path) for path in subject.inert)
    return (
        *source.left_out,
        *(LeftOut(name, "only for linking, tests or debugging, by its path") for name in inert),
        *(
            LeftOut(folder, f"the files of the editable install {package.name}")
            for package in subject.packages
            if (folder := package.editable_in)
        ),
        *(
            LeftOut(source.show(path), "an extension for another Python")
            for path in subject.for_other_python
        ),
        *(LeftOut(name, _UNKNOWN_VENDOR) for name in unknown_plugins(context)),
        *_optional_libraries(context),
        *_contents(context),
        *_other_packages(context),
    )


def _optional_libraries(context: Context) -> Iterator[LeftOut]:
    by_name = grouped(context.verdicts.requests.values(), lambda each: each[0].name)
    for name, same in sorted(by_name.items()):
        if all(verdict.level == "listed" and lookup.failed for lookup, verdict in same):
            yield LeftOut(name, f"absent, and {same[0][1].use.why}")
    for name in context.graph.unfound_names:
        yield LeftOut(name, "not found, and only named by a binary")
    for path in sorted(unused_alternatives(context.subject)):
        yield LeftOut(
            context.source.show(path), "an alternative back end, whose needs are optional"
        )


def _contents(context: Context) -> Iterator[LeftOut]:
    """What a package with no binary pins, where this run does not check that too."""
    subject, source = context.subject, context.source
    if subject.binaries or subject.foreign or subject.framework or source.quick or source.unbuilt:
        return
    beside = (*context.checked_beside, *context.providers.siblings.needed_by(subject.packages[0]))
    checked = {package.key for package in beside}
    for name in sorted({need.name for need in pinned(subject.packages[0])} - checked):
        yield LeftOut(name, f"{subject.title} has no binary and pins it; check it too")


def _other_packages(context: Context) -> Iterator[LeftOut]:
    """Those with libraries, that are neither a subject nor among this one's dependencies."""
    if context.options.packages or context.host or not context.source.installed:
        return
    plugins = unknown_plugins(context)
    seen = context.environment.closure | context.checked_beside
    for package, entry in _with_libraries(context.source):
        if package not in seen and package.name not in plugins:
            yield entry


@lru_cache(1)
def _with_libraries(source: Source) -> list[tuple[Package, LeftOut]]:
    """The subjects of one environment share these."""
    return [
        (package, LeftOut(package.name, "no part of this subject; --package NAME checks one"))
        for package in sorted(source.in_use(), key=lambda each: each.key)
        if any(map(is_library_name, package.paths))
    ]
