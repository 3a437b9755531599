"""Absent GPU libraries where each package has its own folder, and so each needs a run path."""

import posixpath
from collections.abc import Iterator, Sequence

from recipe_lint.checks.absences import Absence, wanted_by
from recipe_lint.checks.base import Context
from recipe_lint.linking.loader import Lookup
from recipe_lint.model.package import Package
from recipe_lint.model.report import Hit
from recipe_lint.support.groups import grouped
from recipe_lint.support.text import listing, matches

Group = list[tuple[Lookup, Absence]]
# The cases that a run path would mend.
_MENDABLE = ("default", "unreachable", "several-gpus", "loaded-first", "no-run-paths")


def run_paths_of(package: Package | None) -> str:
    """In `Hit.about`, for the faults that are all there because a package lost its run paths."""
    return f"run paths of {package}"


def is_by_gpu_library(lookup: Lookup, context: Context) -> bool:
    """As when cuDNN asks for cuBLAS."""
    return context.catalog.gpu_library(posixpath.basename(lookup.requester)) is not None


def is_loaded_first(lookup: Lookup, context: Context) -> bool:
    """Whether a dependency opens by name what the framework's backend loads in any case."""
    backends = {backend.path for backend in context.subject.backends}
    if lookup.kind != "dlopen" or not context.source.is_hermetic:
        return False
    # Alone, or with its framework's backend gone, a vendor's library lacks what would load it.
    is_alone = matches(context.subject.packages[0].key, context.catalog.vendor_packages)
    if is_alone or (context.subject.framework and not backends):
        return is_by_gpu_library(lookup, context)
    if lookup.requester in context.subject.binaries:
        return False
    edges = (edge for path in backends for edge in context.graph.edges_from(path))
    key = context.catalog.library_key(lookup.name)
    return any(
        edge.need == "required" and not edge.lookup.failed
        for edge in edges
        if context.catalog.library_key(edge.lookup.name) == key
    )


def by_package_at_fault(groups: Sequence[Group], context: Context) -> Iterator[Group]:
    """One for each package that reaches no GPU library at all; the rest stay as they are."""
    owner = context.environment.owner
    found = (x for x in context.graph.lookups() if x.search.winner and x.kind != "exec")
    reaching = {owner(lookup.requester) for lookup in found if context.is_for_gpu(lookup)}
    pairs = [pair for group in groups for pair in group if pair[1].case in _MENDABLE]
    merged: Group = []
    for package, same in grouped(pairs, lambda pair: owner(pair[0].requester)).items():
        if package not in reaching and len({lookup.name for lookup, _ in same}) > 1:
            merged += same
            yield [(lookup, absence._replace(case="no-run-paths")) for lookup, absence in same]
    for group in groups:
        rest = (pair for pair in group if pair not in merged)
        yield from grouped(rest, lambda pair: owner(pair[0].requester)).values()


def with_edit(hit: Hit, lookups: Sequence[Lookup], package_set: str, context: Context) -> Hit:
    """A linked library is an input of the build. An opened one has to be put on the run path."""
    owner = context.environment.owner(lookups[0].requester)
    providers = [wanted_by(lookup, context).provider for lookup in lookups]
    if hit.case not in _MENDABLE or not all(providers):
        return hit
    names = [f"{package_set}{name}" for name in dict.fromkeys(providers)]
    values = {
        "owner": owner.name if owner else "its package",
        "packages": listing(names, len(names)),
        "folders": listing((f'"${{lib.getLib {name}}}/lib"' for name in names), len(names)),
    }
    if hit.case == "no-run-paths":
        hit = hit._replace(about=(*hit.about, run_paths_of(owner)))
    else:
        hit = hit._replace(fix_case="linked" if lookups[0].kind == "needed" else "opened")
    return hit._replace(values={**hit.values, **values})
