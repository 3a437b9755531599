"""`gpu-arch-missing` for what a subject loads and runs: compilers, and others' GPU code."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from recipe_lint.checks.arch_lists import ArchSettings, LibraryLimit, uncovered
from recipe_lint.checks.base import Context, Examined, Results
from recipe_lint.linking.loader import Lookup
from recipe_lint.model.binary import ElfFacts, GpuArch
from recipe_lint.model.facts import Tool, stem_of
from recipe_lint.model.report import CannotTell, Hit
from recipe_lint.support.groups import grouped
from recipe_lint.support.text import listing, matches
from recipe_lint.support.versions import Release, dotted, release, within
from recipe_lint.vendors.interface import vendors


class _Part(NamedTuple):
    """A tool or a library of the vendor's, in a known version."""

    lookup: Lookup
    version: str


def of_compilers(gpus: Sequence[GpuArch], context: Context, settings: ArchSettings) -> Results:
    """A compile step that has run knows better."""
    if (step := context.runtime.get("compile")) and step.status in ("passed", "failed"):
        yield Examined(1, "compile step")
        return
    programs = {tool.name: tool for tool in context.subject.tools if tool.program}
    # Several backends may run one program, whose version takes reading it.
    lookups = {x.path: x for x in context.graph.lookups() if x.name in programs}
    tools = [part for x in lookups.values() for part in _compiler(programs[x.name], x, context)]
    libraries = [_library(stem, context, True) for stem in settings.compiling_libraries]
    # Of several programs, as Triton has, any one will do for a GPU.
    for parts in filter(None, (tools, *libraries)):
        yield Examined(len(parts), "compiler")
        refused: dict[str, list[GpuArch]] = {}
        for gpu in gpus:
            first, *others = (_refusal(gpu, each.version, settings) for each in parts)
            if first and all(others):
                refused.setdefault(first, []).append(gpu)
        for case, same in refused.items():
            yield _compiler_hit(parts[0], case, same, context, settings)


def _compiler(tool: Tool, lookup: Lookup, context: Context) -> list[_Part]:
    """The program, or the library that is used in its place, if its version is known."""
    vendor = vendors()[context.subject.gpu]
    for other in (edge.lookup for edge in context.graph.edges_from(lookup.requester)):
        if other.opened_as and context.catalog.library_key(other.name) == tool.replaced_by:
            version = vendor.library_version(other.opened_as, context)
            return [_Part(other, version)] if version else []
    version = lookup.path and vendor.compiler_version(lookup.path, context)
    return [_Part(lookup, version)] if version else []


def _refusal(gpu: GpuArch, version: str, settings: ArchSettings) -> str | None:
    number, used = release(gpu.version)[0], release(version)
    if number not in settings.introduced:
        return None
    if used[:2] < release(settings.introduced[number]):
        return "old-compiler"
    return "new-compiler" if used >= (_dropped_in(number, settings) or (999,)) else None


def _dropped_in(number: int, settings: ArchSettings) -> Release:
    majors = ((major,) for major, oldest in settings.oldest.items() if number < oldest)
    return release(settings.removed.get(number, "")) or min(majors, default=())


def _compiler_hit(
    part: _Part, case: str, gpus: list[GpuArch], context: Context, settings: ArchSettings
) -> Hit:
    numbers = [release(gpu.version)[0] for gpu in gpus]
    if case == "old-compiler":
        instead = f"{dotted(max(release(settings.introduced[n]) for n in numbers))} or later"
        case = case if part.lookup.kind == "exec" else "old-compiling-library"
    else:
        instead = f"before {dotted(min(_dropped_in(n, settings) for n in numbers))}"
    return _hit(part, case, gpus, instead, context)


def of_libraries(
    gpus: Sequence[GpuArch], context: Context, settings: ArchSettings
) -> Iterator[Hit]:
    told: set[tuple[str, GpuArch]] = set()
    for limit, part in _limits(context, settings):
        lacking = [x for x in gpus if within(x.version, limit.gpu_archs)]
        if lacking := [gpu for gpu in lacking if (limit.library, gpu) not in told]:
            told.update((limit.library, gpu) for gpu in lacking)
            case = "library-in-part" if limit.in_part else "library"
            yield _hit(part, case, lacking, limit.instead, context)


def served_by_libraries(
    gpus: Sequence[GpuArch], context: Context, settings: ArchSettings
) -> list[GpuArch]:
    ranges = [limit.gpu_archs for limit, _ in _limits(context, settings) if not limit.in_part]
    return [gpu for gpu in gpus if not any(within(gpu.version, each) for each in ranges)]


def _limits(context: Context, settings: ArchSettings) -> Iterator[tuple[LibraryLimit, _Part]]:
    for limit in settings.library_limits:
        parts = _library(limit.library, context, False)
        yield from ((limit, each) for each in parts if within(each.version, limit.versions))


def _library(stem: str, context: Context, must_be_own: bool) -> list[_Part]:
    """The copy that is used, if its version is known. `must_be_own`: the subject itself uses it."""
    for lookup in context.graph.lookups(needed_only=True):
        is_user = lookup.requester in context.subject.binaries or not must_be_own
        if is_user and lookup.opened_as and stem_of(lookup.name) == stem:
            version = vendors()[context.subject.gpu].library_version(lookup.opened_as, context)
            return [_Part(lookup, version)] if version else []
    return []


def _hit(part: _Part, case: str, gpus: list[GpuArch], instead: str, context: Context) -> Hit:
    lookup, path = part.lookup, part.lookup.path or ""
    owner, name = context.environment.owner(path), context.catalog.library_key(lookup.name)
    values = {"part": name, "version": part.version, "instead": instead}
    values |= {"missing": listing(map(str, gpus), 12), "package": owner.name if owner else name}
    line = f"{lookup.name} is {context.source.show(path)}" + (f", from {owner}" if owner else "")
    about = (*context.catalog.keys_of(lookup.name), *([owner.key] if owner else ()))
    return Hit(values, path, (line,), case, about)


def of_other_code(gpus: Sequence[GpuArch], context: Context) -> Results:
    """The vendor's own libraries choose among their parts, and go by their version instead."""
    environment, graph = context.environment, context.graph
    holders = (
        path
        for path, facts in graph.facts.items()
        if facts.has_gpu_code and path not in context.subject.binaries
        # Code that lies in files of its own is judged with those.
        if context.verdicts.use_of(path).need == "certain" and not facts.code_files
    )
    request = environment.request._replace(contents=True)
    for package, paths in grouped(holders, environment.owner).items():
        if not package or package in context.checked_beside:
            continue
        if matches(package.key, context.catalog.vendor_packages):
            continue
        read = (environment.tree.binary(path, request) for path in paths)
        built = sorted({x for each in read if isinstance(each, ElfFacts) for x in each.gpu_archs})
        if not built:
            yield CannotTell(f"the GPU code of {package} was not read; check that package too")
        elif missing := uncovered(gpus, built):
            values = {"package": package, "missing": listing(missing, 12)}
            line = f"{context.source.show(paths[0])} has {', '.join(map(str, built))}"
            yield Hit(values, paths[0], (line,), "dependency", (package.key,), files=paths)
