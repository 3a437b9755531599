"""Why a library or tool was not found, and whether that can be held against the subject."""

import posixpath
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from recipe_lint.checks.base import CannotTell, Context
from recipe_lint.checks.evidence import name_of
from recipe_lint.ecosystems.interface import NEEDS_PROVIDERS, Wanted
from recipe_lint.linking.loader import Lookup
from recipe_lint.linking.openings import usual_builds
from recipe_lint.model.facts import Tool, stem_of
from recipe_lint.model.package import EcosystemName, Package
from recipe_lint.model.recipe import Recipe
from recipe_lint.support.text import listing, matches
from recipe_lint.vendors.interface import vendors


class Absence(NamedTuple):
    """A rule's case, the package that it concerns, and what else is known."""

    case: str
    package: str | None
    evidence: tuple[str, ...] = ()


class Remedy(NamedTuple):
    """How to get the package that is absent."""

    values: dict[str, str]
    # The rule's case that words the edit, and the dependency that a channel could add instead.
    case: str | None = None
    adds: tuple[str, ...] = ()


def remedy(absence: Absence, context: Context) -> Remedy:
    if not absence.package or absence.case not in ("default", "several-gpus"):
        return Remedy(
            dict.fromkeys(("package", "provider"), absence.package) if absence.package else {}
        )
    case, named = context.ecosystem.how_to_add(absence.package, context)
    recipe = context.subject.packages[0].recipe
    pinned = (need.text for need in (recipe.run if recipe else ()) if need.name == absence.package)
    package, named = (context.catalog.spellings.get(n, n) for n in (absence.package, named))
    values = {"package": package, "provider": package, "named": named}
    return Remedy(values, case, tuple(pinned) or (package,))


def wanted_by(lookup: Lookup, context: Context) -> Wanted:
    if lookup.kind != "exec":
        return wanted_library(lookup.name, context)
    return wanted_tool(next(t for t in context.subject.tools if t.name == lookup.name), context)


def wanted_tool(tool: Tool, context: Context) -> Wanted:
    provider = _provider(tool.path, tool.packages, context.subject.likely_major, context)
    return Wanted(tool.path, provider, True, tool.name)


def wanted_library(name: str, context: Context) -> Wanted:
    path, library = f"lib/{name}", context.catalog.gpu_library(name)
    known = library.packages if library else {}
    majors = library.majors_of(name) if library else frozenset()
    major = context.subject.likely_major or max(majors, default=None)
    provider = _provider(path, known, major, context)
    return Wanted(path, provider, bool(library), context.catalog.library_key(name))


def _provider(
    path: str, known: Mapping[EcosystemName, str], major: int | None, context: Context
) -> str | None:
    """The package to add, as the subject's ecosystem and the GPU's vendor call it."""
    subject = context.subject
    name = context.ecosystem.provider_of(path, known.get(EcosystemName(subject.ecosystem)), context)
    return name and vendors()[subject.gpu].package_name(name, subject, major)


def judge_absence(
    lookup: Lookup, context: Context, is_needed: bool = True
) -> Absence | CannotTell | None:
    """For a lookup that failed. None means that what it asks for is optional on purpose."""
    wanted = wanted_by(lookup, context)
    if _is_optional(wanted, context) or is_meant_to_lack(lookup, wanted.provider, context):
        return None
    if context.subject.is_noarch:
        return CannotTell("a noarch package cannot depend on the provider of {names}")
    name = posixpath.basename(wanted.path)
    verdict = _out_of_reach(lookup, name, context)
    # This search is slow, and healthy packages often lack what is optional.
    if not verdict and is_needed and (other := context.environment.elsewhere(name)):
        verdict = Absence("unreachable", other[0].name, (f"{other[0].name} has it at {other[1]}",))
    verdict = verdict or _not_provided(wanted, context)
    # Code that is linked in from elsewhere can open more than such a binary ever asks for.
    is_strange = lookup.kind == "dlopen" or (
        verdict == Absence("default", None) and not wanted.is_gpu
    )
    return None if is_strange and _is_beside_core(lookup.requester, context) else verdict


def _is_beside_core(path: str, context: Context) -> bool:
    """Whether it is a framework's own binary that neither its import nor its backend loads."""
    subject = context.subject
    if not subject.framework or not subject.framework.core or path not in subject.binaries:
        return False
    loaders = [subject.binaries[root] for root in context.graph.roots_loading(path)]
    names = (context.source.site_relative(each.opened_as) for each in loaders)
    is_core = any(matches(name, subject.framework.core) for name in names)
    is_python = "-packages/" in path
    return is_python and not is_core and not any(each in subject.backends for each in loaders)


def judge_wanted(wanted: Wanted, context: Context) -> Absence | CannotTell | None:
    """The same for what no dependency has, where it is not known which binary asks for it."""
    return None if _is_optional(wanted, context) else _not_provided(wanted, context)


def is_meant_to_lack(lookup: Lookup, provider: str | None, context: Context) -> bool:
    """By its recipe. That cannot excuse what a framework's backend needs."""
    subject, graph = context.subject, context.graph
    binary = subject.binaries.get(lookup.requester)
    if not binary or not (recipe := binary.package.recipe):
        return False
    loaders = [subject.binaries[path] for path in graph.roots_loading(binary.path)]
    if binary.facts.stubs or any(each in subject.backends for each in loaders):
        return False
    if recipe.allows_missing(lookup.name):
        return True
    # An export is also ignored by mistake, which shows if an import or a program then fails.
    is_ignored = provider in ignored_exports(recipe, context)
    return is_ignored and not any(map(subject.is_entry_point, loaders))


def ignored_exports(recipe: Recipe, context: Context) -> set[str]:
    table = context.catalog.known_packages
    exported = {table[n].exports or n if n in table else n for n in recipe.ignored_exporters}
    return exported | recipe.ignored_exports


def _out_of_reach(lookup: Lookup, name: str, context: Context) -> Absence | CannotTell | None:
    """A package of the closure has it, or had it, but not where it is looked for."""
    environment, source = context.environment, context.source
    for folder, why in lookup.search.attempts if lookup.kind == "exec" else ():
        if why == "dangling link" and (owner := environment.owner(f"{folder.path}/{name}")):
            return Absence("removed", owner.name)
    # In an archive, a link may well dangle until its target's package is installed.
    for listed in environment.listed_as(name) if source.has_dependencies else ():
        owner = environment.owner(listed)
        if owner in environment.closure and owner and not environment.tree.find(listed):
            problem = environment.tree.locate(listed)
            return Absence("removed", owner.name, (f"{source.show(listed)}: {problem}",))
    for copy in _usable_copies(name, context):
        owner = environment.owner(copy)
        if owner is None or owner not in environment.closure:
            continue
        if _is_private(lookup, owner, context):
            continue
        if lookup.kind == "needed" and _may_be_imported_first(lookup, copy, context):
            return CannotTell(
                f"no run path leads to {{names}} in {owner.name}, which Python code may load"
            )
        if lookup.kind == "needed" and (opener := _opened_first_by(lookup, owner, context)):
            return CannotTell(f"{{names}} is on no run path; {opener} may open it first")
        if lookup.kind != "exec" or source.has_dependencies:
            where = f"{owner.name} has it at {source.show(copy)}"
            return Absence("unreachable", owner.name, (where,))
    return None


def _not_provided(wanted: Wanted, context: Context) -> Absence | CannotTell:
    """No package that is known here has it. Who should, and could an unknown one?"""
    environment, subject = context.environment, context.subject
    if wanted.is_gpu and wanted.title in environment.beyond_judging:
        if wanted.provider and not (subject.framework or context.ecosystem.offers(wanted, context)):
            return Absence("left-to-machine", wanted.provider)
        library = context.catalog.gpu_library(wanted.path)
        name, vendor, _ = next(
            g for g in vendors() if g.is_named(library.platform if library else None)
        )
        return CannotTell(
            f"{{names}}: this install takes {name} from the machine; run `recipe-lint doctor`"
            if context.environment.is_complete or not wanted.provider
            else f"{{names}}: {vendor}'s wheels were not given; {NEEDS_PROVIDERS}"
        )
    if subject.framework and matches(name_of(wanted.path), subject.framework.own_libraries):
        listed = [package for package in environment.packages if package.paths]
        others = [n for n in subject.needs_beyond(listed) if matches(n, subject.framework.packages)]
        if others and not context.source.has_dependencies:
            return CannotTell(f"{{names}} may be in {listing(others)}, which is not at hand")
        return Absence("own", subject.packages[0].name)
    if context.catalog.is_unknown_plugin(subject.packages[0]):
        return CannotTell(
            "{names}: a plugin for a vendor that is not known may expect it of the machine"
        )
    if subject.package(*context.catalog.providers_of(wanted.path)):
        return Absence("own", subject.packages[0].name)
    reason = None if environment.is_complete else context.ecosystem.may_still_come(wanted, context)
    if reason:
        return CannotTell(reason)
    # An extension's wheel often leaves it to its user to choose a build of the framework.
    if context.ecosystem.dependency_lists == "partial" and not context.source.installed:
        for framework in context.catalog.frameworks:
            if framework.core and matches(name_of(wanted.path), framework.own_libraries):
                return Absence("left-to-user", framework.name)
    return Absence("default", wanted.provider)


def _is_optional(wanted: Wanted, context: Context) -> bool:
    optional, provider = context.environment.optional, wanted.provider
    path = f"{context.source.prefix}/{wanted.path}"
    holders = (each.key for each in context.environment.optional_packages if path in each.files)
    if holder := next(holders, None):
        return not _is_promised(wanted, holder, context)
    present = {package.key for package in context.environment.closure}
    if provider:
        return provider in optional - present and not _is_promised(wanted, provider, context)
    known = (x for name, x in context.catalog.cpu_packages.items() if name in optional - present)
    if any(matches(name_of(wanted.path), libraries) for libraries in known):
        return True
    stem = stem_of(wanted.path).lower()
    return stem in optional or stem.removeprefix("lib") in optional


def _is_promised(wanted: Wanted, provider: str, context: Context) -> bool:
    """What a framework's core leaves optional, a package on top of it may be there to bring."""
    catalog = context.catalog
    return any(
        stem_of(wanted.path) in build.libraries
        and (package := context.subject.package(*build.packages)) is not None
        and provider not in catalog.known_closure(package.constrains)
        for build in usual_builds(context.subject)
    )


def _usable_copies(name: str, context: Context) -> Iterator[str]:
    copies = context.environment.copies(name)
    return (path for path in copies if not context.catalog.is_inert(context.source.show(path)))


def _is_private(lookup: Lookup, owner: Package, context: Context) -> bool:
    """One framework does not count on the copy of a GPU library that another keeps for itself."""
    own, other = context.subject.framework, context.catalog.framework_of(owner.name)
    is_foreign = bool(own and other and own.core) and own is not other
    return is_foreign and context.is_for_gpu(lookup)


def _may_be_imported_first(lookup: Lookup, copy: str, context: Context) -> bool:
    """The graph has followed the code that is known to do so. A dependency's may too."""
    framework = context.subject.framework
    # Nothing comes before a framework's own import, and the vendor's wheels run no code.
    if (
        framework
        and framework.core
        and context.source.has_dependencies
        and context.is_for_gpu(lookup)
    ):
        return False
    return (
        lookup.requester in context.subject.binaries
        and "-packages/" in lookup.requester
        and "-packages/" in copy
        and context.environment.owner(copy) not in context.subject.packages
    )


def _opened_first_by(lookup: Lookup, owner: Package, context: Context) -> str | None:
    """Some programs, such as Java's, open their main library by its path before any other."""
    subject = context.subject
    requester = subject.binaries.get(lookup.requester)
    if owner not in subject.packages or not requester or subject.is_entry_point(requester):
        return None
    return context.programs.openers.get(lookup.name)
