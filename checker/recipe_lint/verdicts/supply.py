"""Why is it not there? The supply of each library and tool that a search does not settle."""

import posixpath

from recipe_lint.ecosystems.interface import NEEDS_PROVIDERS, provision_of
from recipe_lint.linking.analysis import Analysis, Situation
from recipe_lint.linking.graph import Edge
from recipe_lint.linking.loader import Lookup
from recipe_lint.model.facts import stem_of, suffix_of
from recipe_lint.model.package import Package
from recipe_lint.model.verdict import Lack, Wanted, unknown
from recipe_lint.support.text import listing, matches
from recipe_lint.vendors.interface import vendors
from recipe_lint.verdicts.programs import COMPILER_RUNTIME, LoadingPrograms
from recipe_lint.verdicts.releases import about, newer_framework, newer_platform
from recipe_lint.verdicts.wanted import wanted_library

# A library that is there and cannot be loaded is a finding of `binary-corrupt`.
DAMAGED = Lack("broken", "damaged")


def of_found(edge: Edge, analysis: Analysis) -> Lack | None:
    """A request that the loader model answers may still fail for some users."""
    lookup, winner = edge.lookup, edge.lookup.search.winner
    if edge.suffix_unknown and suffix_of(lookup.name):
        provider = wanted_library(f"{stem_of(lookup.name)}.so", analysis).provider
        return Lack("fragile", "suffix-unknown", provider)
    if lookup.outcome == "system":
        group = analysis.environment.system_library(lookup.name)
        if not group or group.promised:
            return None
        if lookup.requester not in analysis.subject.binaries:
            return unknown("a dependency leaves {names} to the machine")
        wanted = wanted_library(lookup.name, analysis)
        doubt = provision_of(analysis.subject).why_unprovided(wanted, analysis)
        return doubt or Lack("machine", "not-promised", lookup.name)
    if not winner and lookup.path in analysis.graph.assumed:
        return unknown("no run path leads to {names}; Python code may load it first")
    is_inherited = lookup.outcome == "found" and winner and winner.via.kind == "assumed"
    if is_inherited and lookup.name not in COMPILER_RUNTIME:
        return Lack("fragile", "inherited-run-path", "a dependency")
    return None


def of_missing(edge: Edge, wanted: Wanted, analysis: Analysis, programs: LoadingPrograms) -> Lack:
    lookup, name = edge.lookup, posixpath.basename(wanted.path)
    if lookup.outcome == "unloadable":
        return DAMAGED
    if analysis.subject.is_noarch:
        return unknown("a noarch package cannot depend on the provider of {names}")
    if lack := _removed(lookup, name, analysis):
        return lack
    lack = (
        _loaded_first(lookup, wanted, analysis)
        or _out_of_reach(edge, name, analysis, programs)
        or _elsewhere(name, analysis)
        or of_unprovided(wanted, analysis)
    )
    is_unusable = any(why in ("empty", "not executable") for _, why in lookup.search.attempts)
    may_have_moved = lookup.kind == "exec" and lack.supply != "unknown" and not is_unusable
    if may_have_moved and (doubt := newer_platform(analysis) or newer_framework(analysis)):
        return unknown(about("{names}: not where earlier releases look", doubt).reason)
    return lack


def _removed(lookup: Lookup, name: str, situation: Situation) -> Lack | None:
    """A package of the closure lists the file, and it is gone."""
    environment, source = situation.environment, situation.source
    for folder, why in lookup.search.attempts if lookup.kind == "exec" else ():
        if why == "dangling link" and (owner := environment.owner(f"{folder.path}/{name}")):
            return Lack("broken", "removed", owner.name)
    # In an archive, a link may well dangle until its target's package is installed.
    for listed in environment.listed_as(name) if source.has_dependencies else ():
        owner = environment.owner(listed)
        if owner in environment.closure and owner and not environment.tree.find(listed):
            problem = f"{source.show(listed)}: {environment.tree.locate(listed)}"
            return Lack("broken", "removed", owner.name, (problem,))
    return None


def _loaded_first(lookup: Lookup, wanted: Wanted, analysis: Analysis) -> Lack | None:
    """cuDNN opens cuBLAS by its name, and so gets the copy that the framework has loaded."""
    subject, catalog = analysis.subject, analysis.catalog
    opener = catalog.gpu_library(lookup.requester) if lookup.kind == "dlopen" else None
    if not opener or not wanted.is_gpu or opener.title == wanted.title:
        return None
    # The framework that would load it first is not part of this subject, or has lost its backend.
    is_alone = matches(subject.packages[0].key, catalog.vendor_packages) or (
        subject.framework and not subject.backends
    )
    is_loaded = lookup.name in analysis.graph.found_names
    is_at_hand = is_loaded or (is_alone and analysis.source.has_dependencies)
    return Lack("fragile", "loaded-first", wanted.provider) if is_at_hand else None


def _out_of_reach(
    edge: Edge, name: str, analysis: Analysis, programs: LoadingPrograms
) -> Lack | None:
    """A package of the closure has it, but not where it is looked for."""
    environment, source, subject = analysis.environment, analysis.source, analysis.subject
    lookup = edge.lookup
    requester = subject.binaries.get(lookup.requester)
    for copy in environment.copies(name):
        owner = environment.owner(copy)
        if not owner or owner not in environment.closure:
            continue
        if analysis.catalog.is_inert(source.show(copy)) or _is_private(lookup, owner, analysis):
            continue
        is_own = owner in subject.packages
        if edge.hint == "named" and (is_own or "-packages/" in copy):
            return unknown("no run path leads to {names}, but code may open it by its path")
        if requester and lookup.kind == "needed":
            is_in_python = requester.is_in_site and "-packages/" in copy
            if is_in_python and not is_own and not _is_first_to_load(lookup, analysis):
                return unknown(
                    f"no run path leads to {{names}} in {owner.name}, which Python code may load"
                )
            # Java's launcher, for one, opens libjvm by its path before any other library.
            if is_own and (other := programs.preparer(requester, name)):
                return unknown(f"no run path leads to {{names}}, but {other} may find it")
        if lookup.kind != "exec" or source.has_dependencies:
            where = f"{owner.name} has it at {source.show(copy)}"
            return Lack("broken", "unreachable", owner.name, (where,))
    return None


def _is_private(lookup: Lookup, owner: Package, situation: Situation) -> bool:
    """PyTorch does not count on the copy of CUPTI that Triton keeps for itself."""
    own, other = situation.subject.framework, situation.catalog.framework_of(owner.name)
    return bool(own and other and own.core) and own is not other and situation.is_for_gpu(lookup)


def _is_first_to_load(lookup: Lookup, situation: Situation) -> bool:
    """A pack says all that its framework's import loads, and the vendor's wheels run no code."""
    framework, is_whole = situation.subject.framework, situation.source.has_dependencies
    return bool(framework and framework.core) and is_whole and situation.is_for_gpu(lookup)


def _elsewhere(name: str, situation: Situation) -> Lack | None:
    if not (found := situation.environment.elsewhere(name)):
        return None
    package, path = found
    return Lack("broken", "unreachable", package.name, (f"{package.name} has it at {path}",))


def of_unprovided(wanted: Wanted, situation: Situation) -> Lack:
    """No package that is known here has it. Who should, and could an unknown one?"""
    environment, subject, catalog = situation.environment, situation.subject, situation.catalog
    framework, own = subject.framework, Lack("broken", "own", subject.packages[0].name)
    if wanted.is_gpu and wanted.title in environment.left_to_unknown_machine:
        return _from_toolkit(wanted, situation)
    is_left = wanted.is_gpu and wanted.title in environment.left_to_machine
    if is_left and situation.source.machine.files_of == "image":
        return Lack("absent", "not-in-image", wanted.provider)
    if framework and matches(posixpath.basename(wanted.path), framework.own_libraries):
        listed = [package for package in environment.packages if package.paths]
        parts = [name for name in subject.needs_beyond(listed) if matches(name, framework.packages)]
        if parts and not situation.source.has_dependencies:
            return unknown(f"{{names}} may be in {listing(parts)}, which is not at hand")
        return own
    if catalog.is_unknown_plugin(subject.packages[0]):
        return unknown(
            "{names}: a plugin for a vendor that is not known may expect it of the machine"
        )
    if subject.package(*catalog.providers_of(wanted.path)):
        return own
    other_reason = provision_of(subject).why_unprovided(wanted, situation)
    return other_reason or Lack("absent", "default", wanted.provider)


def _from_toolkit(wanted: Wanted, situation: Situation) -> Lack:
    """A GPU library or tool that the install leaves to the machine's toolkit."""
    subject = situation.subject
    is_offered = subject.framework or provision_of(subject).offers(wanted, situation)
    if wanted.provider and not is_offered:
        return Lack("fragile", "left-to-machine", wanted.provider)
    library = situation.catalog.gpu_library(wanted.path)
    gpu = next(each for each in vendors() if each.is_named(library.platform if library else None))
    if wanted.provider and not situation.environment.is_complete:
        return unknown(f"{{names}}: {gpu.vendor}'s wheels were not given; {NEEDS_PROVIDERS}")
    advice = "run `recipe-lint doctor`"
    return unknown(f"{{names}}: this install takes {gpu.name} from the machine; {advice}")
