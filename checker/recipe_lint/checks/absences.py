"""Why a library or tool was not found, and whether that can be held against the subject."""

from collections.abc import Iterator
from typing import NamedTuple

from recipe_lint.catalog.facts import stem_of
from recipe_lint.checks.base import CannotTell, Context
from recipe_lint.environment.loader import Lookup
from recipe_lint.environment.providers import leaves_cuda_to_host
from recipe_lint.support.text import listing, matches

NEEDS_PROVIDERS = "rerun with --solve, or check an installed environment"
# Nearly every program has these loaded, and all their symbols are versioned.
COMPILER_RUNTIME = ("libstdc++.so.6", "libgcc_s.so.1")


class Absence(NamedTuple):
    """A rule's case, the package that it concerns, and what else is known."""

    case: str
    package: str | None
    evidence: tuple[str, ...] = ()


def judge_absence(
    lookup: Lookup, path: str, provider: str | None, is_cuda: bool, context: Context
) -> Absence | CannotTell | None:
    """`path` is where conda would have it. None means that it is optional on purpose."""
    environment, subject = context.environment, context.subject
    file_name = path.rpartition("/")[2]
    if subject.ecosystem == "conda" and _is_optional(file_name, provider, context):
        return None
    if is_cargo(context):
        return CannotTell("a noarch package cannot depend on the provider of {names}")
    for folder, why in lookup.search.attempts if lookup.kind == "exec" else ():
        if why == "dangling link" and (owner := environment.owner(f"{folder.path}/{file_name}")):
            return Absence("removed", owner.name)
    for copy in _usable_copies(file_name, context):
        owner = environment.owner(copy)
        if owner is None or owner not in environment.closure:
            continue
        if lookup.kind == "needed" and _may_be_imported_first(lookup, copy, context):
            return CannotTell(f"{{names}} is on no run path; importing {owner.name} may load it")
        shown = context.source.show(copy)
        if lookup.kind != "exec" or context.source.installed:
            return Absence("unreachable", owner.name, (f"{owner.name} has it at {shown}",))
    # In an archive, a link may well dangle until its target's package is installed.
    for listed in environment.listed_as(file_name) if context.source.installed else ():
        owner = environment.owner(listed)
        if owner in environment.closure and owner and not environment.tree.find(listed):
            problem = environment.tree.locate(listed)
            return Absence("removed", owner.name, (f"{context.source.show(listed)}: {problem}",))
    if other := environment.elsewhere(file_name):
        return Absence("unreachable", other[0].name, (f"{other[0].name} has it at {other[1]}",))
    if is_cuda and leaves_cuda_to_host(subject, environment, context.catalog):
        if not context.source.installed:
            return CannotTell(
                "{names}: NVIDIA's wheels were not given; check an installed environment"
            )
        return CannotTell(
            "{names}: this install takes CUDA from the machine; run `recipe-lint doctor`"
        )
    if subject.framework and matches(file_name, subject.framework.own_libraries):
        if others := absent_members(context):
            return CannotTell(f"{{names}} may be in {listing(others)}, which is not at hand")
        return Absence("own", subject.packages[0].name)
    if subject.package(*context.catalog.conda_providers(path)):
        return Absence("own", subject.packages[0].name)
    if environment.basis != "declared":
        return Absence("default", provider)
    if subject.ecosystem == "pip":
        return _among_wheels(provider, context)
    return _by_the_table(provider, is_cuda, context)


def is_cargo(context: Context) -> bool:
    """Binaries in a noarch package are for a toolchain to link, on a platform of its choosing."""
    return context.subject.ecosystem == "conda" and context.subject.platform.system is None


def absent_members(context: Context) -> list[str]:
    """The framework's packages that the subject depends on, and whose files are not known."""
    subject = context.subject
    if context.source.installed or not subject.framework:
        return []
    known = {package.key for package in context.environment.packages if package.paths}
    needs = {
        need.name for package in subject.packages for need in package.depends if not need.extra
    }
    return sorted(name for name in needs - known if matches(name, subject.framework.packages))


def _is_optional(name: str, provider: str | None, context: Context) -> bool:
    optional = context.environment.optional
    if provider:
        return provider in optional and not any(
            p.key == provider for p in context.environment.closure
        )
    stem = stem_of(name).lower()
    return stem in optional or stem.removeprefix("lib") in optional


def _usable_copies(name: str, context: Context) -> Iterator[str]:
    inert = context.catalog.inert_files
    return (
        p
        for p in context.environment.copies(name)
        if not matches(f"/{context.source.show(p)}", inert)
    )


def _may_be_imported_first(lookup: Lookup, copy: str, context: Context) -> bool:
    """An extension of PyTorch, say, relies on `import torch` having loaded its libraries."""
    return (
        lookup.requester in context.subject.binaries
        and "-packages/" in lookup.requester
        and "-packages/" in copy
        and context.environment.owner(copy) not in context.subject.packages
    )


def _among_wheels(provider: str | None, context: Context) -> Absence | CannotTell:
    given = {package.key for package in context.source.packages}
    needs = [need for package in context.environment.closure for need in package.depends]
    absent = {need.name for need in needs if not need.extra or need.name == provider} - given
    if provider in absent or (provider is None and absent):
        return CannotTell(
            "{names} may be in a wheel that was not given; check an installed environment"
        )
    return Absence("default", provider)


def _by_the_table(provider: str | None, is_cuda: bool, context: Context) -> Absence | CannotTell:
    catalog, packages = context.catalog, context.environment.closure
    if provider is None:
        return CannotTell(f"the provider table does not know {{names}}; {NEEDS_PROVIDERS}")
    if is_cuda:
        suspects = {need.name for need in catalog.gpu_dependencies(packages)}
    else:
        suspects = {package.key for package in packages} - set(catalog.conda_packages)
    # The files of the subject and its siblings are known; the table's packages have no version.
    if others := sorted(suspects - {package.key for package in packages if package.version}):
        return CannotTell(f"{{names}} may come with {listing(others)}; {NEEDS_PROVIDERS}")
    return Absence("default", provider)
