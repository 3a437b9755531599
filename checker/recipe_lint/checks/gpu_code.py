"""Where a subject's GPU code is, if it has none of its own."""

from collections.abc import Iterator

from recipe_lint.checks.base import Answer, Context, Examined
from recipe_lint.model.report import CannotTell
from recipe_lint.support.text import listing, matches


def possible_holders(context: Context) -> list[str]:
    """The dependencies, or their libraries, that could hold it and have not been read."""
    subject, catalog = context.subject, context.catalog
    if subject.framework:
        # A framework has its backend in its own packages.
        absent = subject.needs_beyond(subject.packages)
        return [name for name in absent if catalog.framework_of(name) is subject.framework]
    helpers = {need.name for need in catalog.gpu_dependencies(subject.packages)}
    return sorted(helpers.union(_linked_unread(context)) - {p.key for p in subject.packages})


def unknown_plugins(context: Context) -> list[str]:
    """The packages that add devices to its framework, from a vendor that no rule knows."""
    framework = context.subject.framework
    others = context.source.in_use() if framework and framework.plugin_files else []
    return [package.name for package in others if context.catalog.is_unknown_plugin(package)]


def left_to(holders: list[str], context: Context) -> Answer:
    """A dependency that this run holds to the same demand answers for the subject."""
    if alike := context.checked_alike.intersection(holders):
        return Examined(len(alike), "sibling package")
    advice = (
        "check that" if context.source.has_dependencies else "check that too, or rerun with --deep"
    )
    return CannotTell(f"its GPU code may be in {listing(holders)}; {advice}")


def _linked_unread(context: Context) -> Iterator[str]:
    catalog, environment, graph = context.catalog, context.environment, context.graph
    needs = context.subject.needs_beyond(context.subject.packages)
    strangers = [n for n in needs if not n.startswith("__") and not catalog.holds_no_gpu_code(n)]
    common = [pattern for patterns in catalog.cpu_packages.values() for pattern in patterns]
    for edge in graph.edges:
        lookup = edge.lookup
        if lookup.outcome == "system" or edge.target in graph.facts:
            continue
        if owner := environment.owner(lookup.path) if lookup.path else None:
            yield from () if catalog.holds_no_gpu_code(owner.key) else [owner.key]
        elif strangers and not environment.is_complete:
            is_known = catalog.providers_of(f"lib/{lookup.name}") or matches(lookup.name, common)
            yield from () if is_known or catalog.gpu_library(lookup.name) else [lookup.name]
