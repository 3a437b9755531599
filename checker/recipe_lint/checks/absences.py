"""Why a library or tool was not found, and whether that can be held against the subject."""

from collections.abc import Iterator
from typing import NamedTuple

from recipe_lint.checks.base import CannotTell, Context
from recipe_lint.checks.providers import Wanted, wanted_by
from recipe_lint.ecosystems.conda.providers import leaves_cuda_to_host
from recipe_lint.linking.loader import Lookup
from recipe_lint.model.facts import stem_of
from recipe_lint.model.package import Package
from recipe_lint.support.text import listing, matches

NEEDS_PROVIDERS = "rerun with --solve, or check an installed environment"


class Absence(NamedTuple):
    """A rule's case, the package that it concerns, and what else is known."""

    case: str
    package: str | None
    evidence: tuple[str, ...] = ()


def judge_absence(lookup: Lookup, context: Context) -> Absence | CannotTell | None:
    """For a lookup that failed. None means that what it asks for is optional on purpose."""
    wanted = wanted_by(lookup, context)
    if context.subject.ecosystem == "conda" and _is_optional(wanted, context):
        return None
    if is_cargo(context):
        return CannotTell("a noarch package cannot depend on the provider of {names}")
    return _out_of_reach(lookup, wanted.file_name, context) or _not_provided(wanted, context)


def _out_of_reach(lookup: Lookup, name: str, context: Context) -> Absence | CannotTell | None:
    """A package of the closure has it, or had it, but not where it is looked for."""
    environment, source = context.environment, context.source
    for folder, why in lookup.search.attempts if lookup.kind == "exec" else ():
        if why == "dangling link" and (owner := environment.owner(f"{folder.path}/{name}")):
            return Absence("removed", owner.name)
    for copy in _usable_copies(name, context):
        owner = environment.owner(copy)
        if owner is None or owner not in environment.closure:
            continue
        if lookup.kind == "needed" and _may_be_imported_first(lookup, copy, context):
            return CannotTell(f"{{names}} is on no run path; importing {owner.name} may load it")
        if lookup.kind == "needed" and (opener := _opened_first_by(lookup, owner, context)):
            return CannotTell(f"{{names}} is on no run path; {opener} may open it first")
        if lookup.kind != "exec" or source.installed:
            where = f"{owner.name} has it at {source.show(copy)}"
            return Absence("unreachable", owner.name, (where,))
    # In an archive, a link may well dangle until its target's package is installed.
    for listed in environment.listed_as(name) if source.installed else ():
        owner = environment.owner(listed)
        if owner in environment.closure and owner and not environment.tree.find(listed):
            problem = environment.tree.locate(listed)
            return Absence("removed", owner.name, (f"{source.show(listed)}: {problem}",))
    if other := environment.elsewhere(name):
        return Absence("unreachable", other[0].name, (f"{other[0].name} has it at {other[1]}",))
    return None


def _not_provided(wanted: Wanted, context: Context) -> Absence | CannotTell:
    """No package that is known here has it. Who should, and could an unknown one?"""
    environment, subject = context.environment, context.subject
    if wanted.is_cuda and leaves_cuda_to_host(subject, environment, context.catalog):
        return CannotTell(
            "{names}: this install takes CUDA from the machine; run `recipe-lint doctor`"
            if context.source.installed
            else "{names}: NVIDIA's wheels were not given; check an installed environment"
        )
    if subject.framework and matches(wanted.file_name, subject.framework.own_libraries):
        listed = [package for package in environment.packages if package.paths]
        others = [n for n in subject.needs_beyond(listed) if matches(n, subject.framework.packages)]
        if others and not context.source.installed:
            return CannotTell(f"{{names}} may be in {listing(others)}, which is not at hand")
        return Absence("own", subject.packages[0].name)
    if subject.package(*context.catalog.conda_providers(wanted.path)):
        return Absence("own", subject.packages[0].name)
    if environment.basis != "declared":
        return Absence("default", wanted.provider)
    if subject.ecosystem == "pip":
        return _among_wheels(wanted.provider, context)
    return _by_the_table(wanted, context)


def is_cargo(context: Context) -> bool:
    """Binaries in a noarch package are for a toolchain to link, on a platform of its choosing."""
    return context.subject.ecosystem == "conda" and context.subject.platform.system is None


def _is_optional(wanted: Wanted, context: Context) -> bool:
    optional, provider = context.environment.optional, wanted.provider
    if provider:
        return provider in optional and not any(
            p.key == provider for p in context.environment.closure
        )
    stem = stem_of(wanted.path).lower()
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


def _opened_first_by(lookup: Lookup, owner: Package, context: Context) -> str | None:
    """A launcher opens its package's core by path, as Java's does, and the core its other parts."""
    subject = context.subject
    requester = subject.binaries.get(lookup.requester)
    if owner not in subject.packages or not requester or subject.is_entry_point(requester):
        return None
    return context.hosts.openers.get(lookup.name)


def _among_wheels(provider: str | None, context: Context) -> Absence | CannotTell:
    given = {package.key for package in context.source.packages}
    needs = [need for package in context.environment.closure for need in package.depends]
    absent = {need.name for need in needs if not need.extra or need.name == provider} - given
    if provider in absent or (provider is None and absent):
        return CannotTell(
            "{names} may be in a wheel that was not given; check an installed environment"
        )
    return Absence("default", provider)


def _by_the_table(wanted: Wanted, context: Context) -> Absence | CannotTell:
    catalog, packages, provider = context.catalog, context.environment.closure, wanted.provider
    if provider is None:
        return CannotTell(f"the provider table does not know {{names}}; {NEEDS_PROVIDERS}")
    if wanted.is_cuda:
        suspects = {need.name for need in catalog.gpu_dependencies(packages)}
    else:
        suspects = {package.key for package in packages} - set(catalog.conda_packages)
    # The files of the subject and its siblings are known; the table's packages have no version.
    if others := sorted(suspects - {package.key for package in packages if package.version}):
        return CannotTell(f"{{names}} may come with {listing(others)}; {NEEDS_PROVIDERS}")
    return Absence("default", provider)
