"""Whether the label, the binaries and the libraries fit in their CUDA and cuDNN versions."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from recipe_lint.checks import evidence
from recipe_lint.checks.base import CannotTell, Context, DoesNotApply, Results, check
from recipe_lint.linking.loader import Lookup
from recipe_lint.model.facts import GpuLibrary, stem_of, suffix_of
from recipe_lint.model.report import Hit
from recipe_lint.support.groups import grouped
from recipe_lint.support.text import listing
from recipe_lint.support.versions import Versions, dotted, release, within

_MAJORS = range(7, 40)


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
            owner_of = context.environment.owner
            owner = owner_of(lookup.path) or owner_of(lookup.opened_as)
            in_name = release(suffix_of(lookup.path))
            version = in_name if in_name[1:] else release(owner.version if owner else "")
            if version and version[:2] < floor:
                found.append(f"{context.source.show(lookup.path)} is cuDNN {dotted(version)}")
                file = lookup.requester
    if found:
        values = {"found": found[-1], "floor": dotted(floor), "reason": reason}
        lines = (*dict.fromkeys(found), f"{reason} cuDNN {dotted(floor)}")
        yield Hit(values, file, lines, "cudnn", ("cuDNN",))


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


class VersionFacts(NamedTuple):
    # The packages whose version is CUDA's own.
    cuda_packages: tuple[str, ...]
    cudnn: Cudnn


class Statement(NamedTuple):
    """A label, dependency or library name, with the CUDA majors that it fits."""

    says: str
    majors: frozenset[int]
    about: tuple[str, ...] = ()
    file: str | None = None


@check("cuda-versions-agree", VersionFacts, "metadata")
def cuda_versions_agree(context: Context, versions: VersionFacts) -> Results:
    statements = [*_labels(context, versions)]
    if context.source.quick:
        yield CannotTell("--quick does not see which CUDA the binaries ask for")
    else:
        statements += _libraries(context, versions)
    statements = list(dict.fromkeys(statement for statement in statements if statement.majors))
    if not statements:
        yield DoesNotApply()
        return
    agreed = [statements[0]]
    disagreeing: list[Statement] = []
    for statement in statements[1:]:
        fits = statement.majors.intersection(*(other.majors for other in agreed))
        (agreed if fits else disagreeing).append(statement)
    if disagreeing:
        first = next((v for v in agreed if not v.majors & disagreeing[0].majors), agreed[0])
        values = {"first": _said(first), "second": _said(disagreeing[0])}
        about = tuple(key for statement in statements for key in statement.about)
        lines = tuple(map(_said, [*agreed[:4], *disagreeing]))
        yield Hit(values, disagreeing[0].file or first.file, lines, about=about)
    yield from old_cudnn(context, versions.cudnn)


def _said(statement: Statement) -> str:
    majors = sorted(statement.majors)
    span = f"{majors[0]} or later" if majors[-1] == _MAJORS[-1] else " or ".join(map(str, majors))
    return f"{statement.says} (CUDA {span})"


def _labels(context: Context, versions: VersionFacts) -> Iterator[Statement]:
    subject = context.subject
    for claim in subject.claims:
        if claim.major:
            yield Statement(claim.evidence, frozenset([claim.major]))
    if not subject.claims:
        return
    for package in subject.packages:
        for need in (n for name in versions.cuda_packages for n in package.requirements_on(name)):
            majors = frozenset(filter(need.range.allows_major, _MAJORS))
            yield Statement(f"it depends on {need.text}", majors)
        marked: dict[int, str] = {}
        for path in sorted(path for path in package.paths if path.endswith(".so")):
            name = context.source.site_relative(path)
            if subject.framework and (major := subject.framework.marked_major(name)):
                marked.setdefault(major, path)
        for major, path in marked.items():
            name = context.source.site_relative(path)
            yield Statement(f"it has {name}", frozenset([major]), file=path)


def _majors_of(library: GpuLibrary, name: str) -> frozenset[int]:
    number = release(suffix_of(name))[:1]
    return frozenset(major for major, soname in library.sonames.items() if (soname,) == number)


def _libraries(context: Context, versions: VersionFacts) -> Iterator[Statement]:
    needed = context.graph.lookups(needed_only=True)
    own = (lookup for lookup in needed if lookup.requester in context.subject.binaries)
    by_library = grouped(own, lambda lookup: stem_of(lookup.name))
    provided: list[Statement] = []
    for stem, lookups in sorted(by_library.items()):
        library = context.catalog.gpu_library(stem)
        if not library or not library.sonames:
            continue
        lookups = evidence.in_order(lookups, context)
        first, about = lookups[0], context.catalog.keys_of(stem)
        binary = evidence.name_of(first.requester)
        # A package may ship a variant of a binary for each major.
        majors = frozenset(m for lookup in lookups for m in _majors_of(library, lookup.name))
        names = listing(lookup.name for lookup in lookups if suffix_of(lookup.name))
        yield Statement(f"{binary} asks for {names}", majors, about, first.requester)
        if says := _provided(first, library, versions, context):
            provided.append(Statement(f"{binary} {says[0]}", says[1], about, first.requester))
    yield from provided


def _provided(
    lookup: Lookup, library: GpuLibrary, versions: VersionFacts, context: Context
) -> tuple[str, frozenset[int]] | None:
    """What stands where the library is looked for, and the majors that this is right for."""
    environment = context.environment
    if facts := context.graph.facts.get(lookup.path or ""):
        soname = facts.soname or ""
        return (f"gets {soname}", _majors_of(library, soname)) if soname != lookup.name else None
    if not environment.is_complete and not lookup.failed:
        paths = f"lib/{stem_of(lookup.name)}.so.0", f"lib/{lookup.name}"
        names = {name for path in paths for name in context.catalog.providers_of(path)}
        for need in (n for p in context.subject.packages for n in p.depends if n.name in names):
            # cudatoolkit has CUDA's version; the other packages have their library's.
            is_toolkit = need.name in versions.cuda_packages
            numbers = {m: m if is_toolkit else n for m, n in library.sonames.items()}
            majors = frozenset(m for m, n in numbers.items() if need.range.allows_major(n))
            if len(majors) < len(numbers):
                return f"gets it from {need.text}", majors
        return None
    folders = [attempt.folder.path for attempt in lookup.search.attempts] if lookup.failed else []
    folders += [lookup.path.rpartition("/")[0]] if lookup.path else []
    others = [
        evidence.name_of(path)
        for folder in folders
        for path in environment.tree.glob(folder, f"{stem_of(lookup.name)}.so.*")
        if environment.tree.find(path)
    ]
    majors = frozenset(major for name in others for major in _majors_of(library, name))
    return (f"finds only {min(others, key=len)}", majors) if others else None
