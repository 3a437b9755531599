"""Whether cuDNN is as new as the build needs."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from recipe_lint.checks.base import Context
from recipe_lint.model.facts import stem_of, suffix_of
from recipe_lint.model.report import Hit
from recipe_lint.support.versions import Versions, dotted, release, within


class Cudnn(NamedTuple):
    packages: tuple[str, ...]
    # By framework, then by a range of its versions: the oldest cuDNN that it accepts.
    floors: Mapping[str, Mapping[Versions, str]] = {}


def old_cudnn(context: Context, cudnn: Cudnn) -> Iterator[Hit]:
    subject = context.subject
    needs = [n for p in subject.packages for n in p.depends if _is_cudnn(n.name, cudnn)]
    wanted = max(_cudnn_floors(context, cudnn), default=None)
    if not wanted or not (subject.claims or subject.backends):
        return
    floor, reason = wanted
    found = [f"it depends on {need.text}" for need in needs if not need.range.reaches(floor)]
    file = None
    for edge in () if context.source.quick else context.graph.edges:
        lookup = edge.lookup
        if stem_of(lookup.name) == "libcudnn" and lookup.path and lookup.opened_as:
            owner = context.environment.owner(lookup.path) or context.environment.owner(
                lookup.opened_as
            )
            in_name = release(suffix_of(lookup.path))
            version = in_name if in_name[1:] else release(owner.version if owner else "")
            if version and version[:2] < floor:
                found.append(f"{context.source.show(lookup.path)} is cuDNN {dotted(version)}")
                file = lookup.requester
    if found:
        values = {"found": found[-1], "floor": dotted(floor), "reason": reason}
        yield Hit(
            values,
            file,
            (*dict.fromkeys(found), f"{reason} cuDNN {dotted(floor)}"),
            "cudnn",
            ("cuDNN",),
        )


def _is_cudnn(name: str, cudnn: Cudnn) -> bool:
    return re.sub(r"-cu\d+$", "", name) in cudnn.packages


def _cudnn_floors(context: Context, cudnn: Cudnn) -> Iterator[tuple[tuple[int, ...], str]]:
    """Each (major, minor) that cuDNN has to reach, and who says so."""
    subject = context.subject
    by_version = cudnn.floors.get(subject.framework.name, {}) if subject.framework else {}
    core = subject.packages[0]
    # The Python code enforces the floor, so the version that Python sees is the one that counts.
    folders = context.source.in_site(f"{core.key}-*.dist-info")
    seen = folders[0].removesuffix(".dist-info").rpartition("-")[2] if folders else core.version
    for versions, floor in by_version.items():
        if within(seen, versions):
            yield release(floor)[:2], f"{core} needs"
    for package in subject.packages:
        for need in package.depends:
            if _is_cudnn(need.name, cudnn) and need.range.low:
                yield (*need.range.low, 0)[:2], f"{package.name} asks for"
        # The rendered recipe lists the host environment's exact builds.
        for text in package.recipe.values():
            for version in re.findall(
                r"(?:- |fn: )(?:lib)?cudnn[ -](\d{1,4}\.\d{1,4})[.\d]{0,20}[ -]h\w{1,40}_\d", text
            ):
                yield release(version), "it was built against"
