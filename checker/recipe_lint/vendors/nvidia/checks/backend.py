"""Whether a build that claims CUDA has any."""

from collections.abc import Iterator

from recipe_lint.checks import evidence
from recipe_lint.checks.base import (
    CannotTell,
    Context,
    DoesNotApply,
    Examined,
    NoParameters,
    Results,
    check,
)
from recipe_lint.checks.gpu_code import left_to, possible_holders
from recipe_lint.model.binary import ElfFacts, is_library_name
from recipe_lint.model.report import Hit
from recipe_lint.support.text import plural


@check("uses-cuda", NoParameters, "payload")
def uses_cuda(context: Context, _: NoParameters) -> Results:
    subject = context.subject
    own = [binary.facts for binary in (*subject.binaries.values(), *subject.foreign)]
    # A metapackage may carry the label, so only a demand holds it to anything.
    if not (own or subject.damaged or context.options.expect):
        yield DoesNotApply()
    elif any(_uses_cuda(facts, context) for facts in own):
        yield Examined(len(own), "binary")
    elif any(_uses_cuda(facts, context) for facts in _of_dependencies(context, bool(own))):
        yield Examined(1, "dependency")
    elif subject.damaged:
        yield CannotTell("the GPU code may be in a damaged file")
    elif holders := possible_holders(context):
        yield left_to(holders, context)
    else:
        found = f"of its {plural(len(own), 'ELF file')}, none holds GPU code, or links or opens"
        lines = (
            *evidence.claims(subject),
            f"{found} a CUDA library" if own else "it has no binary",
        )
        largest = max(subject.binaries.values(), key=lambda b: b.facts.size, default=None)
        yield Hit({}, largest.path if largest else None, lines, about=("xla_cuda_plugin",))


def _uses_cuda(facts: ElfFacts, context: Context) -> bool:
    # A name among its strings is a use only where the binary can open something.
    opened = facts.library_names if facts.symbols.calls_dlopen else ()
    names = (*facts.needed, *opened, facts.soname or "")
    return facts.has_gpu_code or bool(facts.stubs) or any(map(context.catalog.gpu_library, names))


def _of_dependencies(context: Context, has_binaries: bool) -> Iterator[ElfFacts]:
    """What the subject loads; for one with no binary, the libraries of its GPU dependencies.

    NVIDIA's own libraries say nothing of the subject, nor does a library such as hwloc that asks
    CUDA about the machine.
    """
    environment, catalog = context.environment, context.catalog
    paths = list(context.graph.needs)
    if not has_binaries:
        holders = possible_holders(context)
        packages = (package for package in environment.closure if package.key in holders)
        paths = [path for package in packages for path in package.paths if is_library_name(path)]
    for found, facts in filter(None, map(environment.read, paths)):
        owner = environment.owner(found.path)
        if not catalog.gpu_library(found.path) and not (
            owner and catalog.holds_no_gpu_code(owner.key)
        ):
            yield facts
