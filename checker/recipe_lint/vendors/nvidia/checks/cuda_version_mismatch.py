"""`cuda-version-mismatch`: labels, sonames and libraries that disagree about a version."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from recipe_lint.checks import evidence
from recipe_lint.checks.arch_lists import platform_version
from recipe_lint.checks.base import NEEDS_PAYLOAD, Context, Examined, Results, check
from recipe_lint.linking.loader import Lookup
from recipe_lint.model.facts import GpuLibrary, stem_of, suffix_of
from recipe_lint.model.recipe import Recipe
from recipe_lint.model.report import CannotTell, Hit
from recipe_lint.support.groups import grouped
from recipe_lint.support.text import listing
from recipe_lint.support.versions import release
from recipe_lint.vendors.nvidia.checks.library_versions import Cudnn, old_libraries
from recipe_lint.verdicts.releases import newer_release

_MAJORS = range(7, 40)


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
    # The majors come from the table of sonames.
    by_table: bool = False


@check("cuda-versions-agree", "metadata")
def cuda_versions_agree(context: Context, versions: VersionFacts) -> Results:
    statements = [*_labels(context, versions)]
    if context.source.unbuilt:
        statements += _pinned_libraries(context, versions)
    elif context.source.quick:
        yield CannotTell(
            "--quick does not see which CUDA the binaries ask for", NEEDS_PAYLOAD.without
        )
    elif context.subject.why_unread:
        yield CannotTell(context.subject.why_unread)
    elif context.subject.gpu.is_default:
        statements += _libraries(context, versions)
    statements = list(dict.fromkeys(statement for statement in statements if statement.majors))
    newest = max((min(statement.majors) for statement in statements), default=0)
    if doubt := newer_release(context.subject.gpu.name, str(newest), context):
        yield doubt
        statements = [_or_later(statement, context) for statement in statements]
    yield from old_libraries(context, versions.cudnn)
    yield Examined(len(statements), "version")
    hit = _disagreement(statements, context)
    if hit:
        yield hit._replace(about=tuple(key for each in statements for key in each.about))
    elif context.source.unbuilt:
        yield from _other_minor(context)
        yield from _unpinned(context, versions)
    major = context.options.expected_major
    if major is None or hit:
        return
    if not context.subject.gpu.is_named(context.options.expected_platform):
        yield CannotTell(f"it is judged as a build for {context.subject.gpu.name}")
        return
    if not statements:
        yield CannotTell(f"nothing in it says which {context.subject.gpu.name} major it is for")
    # This hit is about no library, so that it hides no finding about one.
    demand = Statement(context.options.demands["expect-major"], frozenset([major]))
    yield from filter(None, [_disagreement([demand, *statements], context)])


def _disagreement(statements: Sequence[Statement], context: Context) -> Hit | None:
    agreed = list(statements[:1])
    disagreeing: list[Statement] = []
    for statement in statements[1:]:
        fits = statement.majors.intersection(*(other.majors for other in agreed))
        (agreed if fits else disagreeing).append(statement)
    if not disagreeing:
        return None
    first = next((v for v in agreed if not v.majors & disagreeing[0].majors), agreed[0])
    said = partial(_said, context.subject.gpu.name)
    values = {"first": said(first), "second": said(disagreeing[0])}
    lines = tuple(map(said, [*agreed[:4], *disagreeing]))
    return Hit(values, disagreeing[0].file or first.file, lines)


def _other_minor(context: Context) -> Iterator[Hit]:
    exact = {claim.version: claim for claim in context.subject.claims if claim.minor is not None}
    if len(exact) > 1:
        first, second, *_ = (f"{claim.evidence} (CUDA {name})" for name, claim in exact.items())
        yield Hit({"first": first, "second": second}, None, (), "minor")


def _unpinned(context: Context, versions: VersionFacts) -> Iterator[Hit]:
    """A compiler admits any later release of its major, so the build gets the newest libraries."""
    catalog, recipe = context.catalog, context.subject.packages[0].recipe or Recipe()
    table, toolkits = catalog.known_packages, versions.cuda_packages

    def is_of_toolkit(name: str) -> bool:
        """cuDNN depends on parts of it, but has versions of its own. A metapackage has CUDA's."""
        parts = catalog.brought_by([name]) if name in table and not table[name].files else [name]
        return name in toolkits or any(each in table and table[each].cuda for each in parts)

    exports = {table[need.name].exports for need in recipe.tools if need.name in table}
    parts = [need for need in recipe.host if is_of_toolkit(need.name)]
    # Before CUDA 12 the compiler itself brings all the libraries.
    names = [
        *(need.name for need in parts),
        *(n for n in toolkits if n in exports and table[n].files),
    ]
    is_pinned = any(need.range.has_ceiling for need in parts)
    is_pinned |= any(re.search(r"cuda_?\d{3}", need.build) for need in recipe.host)
    version = platform_version(context.subject)
    if names and version and not is_pinned and not exports.isdisjoint(toolkits):
        line = f"nothing in requirements.host holds {listing(names, 3)} to CUDA {version}"
        yield Hit({"version": version}, None, (line,), "unpinned")


def _or_later(statement: Statement, context: Context) -> Statement:
    """A new major may keep the last one's soname, as CUDA 13 kept libcusparse.so.12."""
    following = max(statement.majors) + 1
    if statement.by_table and context.catalog.is_newer(context.subject.gpu.name, str(following)):
        return statement._replace(majors=statement.majors.union(range(following, _MAJORS.stop)))
    return statement


def _majors_of(name: str, library: GpuLibrary) -> frozenset[int]:
    """A soname beyond the table's last is of some later major."""
    last = max(library.sonames)
    is_beyond = release(suffix_of(name))[:1] > (library.sonames[last],)
    return frozenset(range(last + 1, _MAJORS.stop)) if is_beyond else library.majors_of(name)


def _said(platform: str, statement: Statement) -> str:
    majors = sorted(statement.majors)
    span = f"{majors[0]} or later" if majors[-1] == _MAJORS[-1] else " or ".join(map(str, majors))
    return f"{statement.says} ({platform} {span})"


def _labels(context: Context, versions: VersionFacts) -> Iterator[Statement]:
    subject = context.subject
    for claim in subject.claims:
        if claim.major:
            yield Statement(claim.evidence, frozenset([claim.major]))
    if not subject.claims or not subject.gpu.is_default:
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


def _pinned_libraries(context: Context, versions: VersionFacts) -> Iterator[Statement]:
    """What the ranges of a recipe's run dependencies and exports say, where they say anything."""
    subject, table = context.subject, context.catalog.known_packages
    for need in subject.packages[0].certain_depends if subject.claims else ():
        files = table[need.name].files if need.name in table else ()
        library = context.catalog.gpu_library(files[0].replace("*", "")) if files else None
        if library and need.range.text and need.name not in versions.cuda_packages:
            majors = (m for m, number in library.sonames.items() if need.range.allows_major(number))
            yield Statement(f"it depends on {need.text}", frozenset(majors), by_table=True)
    recipe = subject.packages[0].recipe
    for need in recipe.host if recipe and subject.claims else ():
        if need.name in versions.cuda_packages:
            majors = (major for major in _MAJORS if need.range.allows_major(major))
            yield Statement(f"it is built against {need.text}", frozenset(majors))


def _libraries(context: Context, versions: VersionFacts) -> Iterator[Statement]:
    edges = (edge for edge in context.graph.edges if edge.need != "optional")
    needed = (edge.lookup for edge in edges if not edge.is_guessed)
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
        majors = frozenset(m for lookup in lookups for m in _majors_of(lookup.name, library))
        names = listing(lookup.name for lookup in lookups if suffix_of(lookup.name))
        yield Statement(f"{binary} asks for {names}", majors, about, first.requester, by_table=True)
        if says := _provided(first, library, versions, context):
            found = f"{binary} {says[0]}"
            provided.append(Statement(found, says[1], about, first.requester, by_table=True))
    yield from provided


def _provided(
    lookup: Lookup, library: GpuLibrary, versions: VersionFacts, context: Context
) -> tuple[str, frozenset[int]] | None:
    """What stands where the library is looked for, and the majors that this is right for."""
    environment = context.environment
    if facts := context.graph.facts.get(lookup.path or ""):
        soname = facts.soname or ""
        return (f"gets {soname}", library.majors_of(soname)) if soname != lookup.name else None
    if not environment.is_complete and not lookup.failed:
        paths = f"lib/{stem_of(lookup.name)}.so.0", f"lib/{lookup.name}"
        names = {name for path in paths for name in context.catalog.providers_of(path)}
        needs = (need for package in context.subject.packages for need in package.certain_depends)
        for need in (each for each in needs if each.name in names):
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
    majors = frozenset(major for name in others for major in library.majors_of(name))
    return (f"finds only {min(others, key=len)}", majors) if others else None
