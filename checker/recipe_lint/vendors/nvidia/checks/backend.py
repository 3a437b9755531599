"""Whether a build that claims CUDA has any."""

from recipe_lint.checks import evidence
from recipe_lint.checks.base import CannotTell, Context, DoesNotApply, NoParameters, Results, check
from recipe_lint.ecosystems.interface import NEEDS_PROVIDERS
from recipe_lint.model.binary import ElfFacts
from recipe_lint.model.report import Hit
from recipe_lint.support.text import listing


@check("uses-cuda", NoParameters, "binaries")
def uses_cuda(context: Context, _: NoParameters) -> Results:
    subject, graph = context.subject, context.graph
    own = [binary.facts for binary in (*subject.binaries.values(), *subject.foreign)]
    if not own:
        yield DoesNotApply()
        return
    if any(_touches_cuda(facts, context) for facts in (*own, *graph.facts.values())):
        return
    if subject.damaged:
        yield CannotTell("the GPU code may be in a damaged file")
        return
    if others := _may_hold_gpu_code(context):
        advice = f"check that too, or {NEEDS_PROVIDERS}"
        yield CannotTell(f"its GPU code may be in {listing(others)}; {advice}")
        return
    lines = [
        *evidence.claims(subject),
        f"none of its {len(own)} ELF files holds GPU code, or links or opens a CUDA library",
    ]
    largest = max(subject.binaries.values(), key=lambda binary: binary.facts.size, default=None)
    yield Hit({}, largest.path if largest else None, tuple(lines), about=("xla_cuda_plugin",))


def _touches_cuda(facts: ElfFacts, context: Context) -> bool:
    names = (*facts.needed, *facts.library_names, facts.soname or "")
    return facts.has_gpu_code or bool(facts.stubs) or any(map(context.catalog.gpu_library, names))


def _may_hold_gpu_code(context: Context) -> list[str]:
    """A framework has its backend in its own packages; any other may leave it to a dependency."""
    subject, catalog = context.subject, context.catalog
    if subject.framework:
        absent = subject.needs_beyond(subject.packages)
        return [name for name in absent if catalog.framework_of(name) is subject.framework]
    helpers = {need.name for need in catalog.gpu_dependencies(subject.packages)}
    return sorted(helpers.union(_unread_libraries(context)) - {p.key for p in subject.packages})


def _unread_libraries(context: Context) -> list[str]:
    """Linked libraries of which neither the content is known nor the provider table knows."""
    return [
        edge.lookup.name
        for edge in context.graph.edges
        if edge.lookup.outcome != "system"
        and edge.target not in context.graph.facts
        and not context.catalog.providers_of(f"lib/{edge.lookup.name}")
    ]
