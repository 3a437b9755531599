"""`cuda-backend-missing`: a build that claims a GPU platform, and has nothing for it."""

from collections.abc import Iterator

from recipe_lint.checks import evidence
from recipe_lint.checks.base import Context, DoesNotApply, Examined, Results, check
from recipe_lint.checks.gpu_code import left_to, possible_holders
from recipe_lint.model.binary import ElfFacts, is_library_name
from recipe_lint.model.report import CannotTell, Hit
from recipe_lint.support.text import plural
from recipe_lint.vendors.interface import vendors

# In `Hit.about`, for a framework's probe to say that it fails for the same reason.
GPU_BACKEND = "GPU backend"


# The name is a released one. The platform is whichever the subject is judged for.
@check("uses-cuda", "payload")
def uses_platform(context: Context) -> Results:
    subject = context.subject
    own = [binary.facts for binary in (*subject.binaries.values(), *subject.foreign)]
    if context.expects_another_platform:
        expected = next(gpu for gpu in vendors() if gpu.is_named(context.options.expected_platform))
        yield Hit({"expected": expected.name}, case="other-platform")
    # A metapackage may carry the label, so only a demand holds it to anything.
    if not (own or subject.damaged or context.options.expect):
        yield DoesNotApply()
    elif any(_uses_it(facts, context) for facts in own):
        yield Examined(len(own), "binary")
    elif any(_uses_it(facts, context) for facts in _of_dependencies(context, bool(own))):
        yield Examined(1, "dependency")
    elif subject.damaged:
        yield CannotTell("the GPU code may be in a damaged file")
    elif holders := possible_holders(context):
        yield left_to(holders, context)
    else:
        name = subject.gpu.name
        found = f"of its {plural(len(own), 'ELF file')}, none holds {name} code, or links or opens"
        lines = (
            *evidence.claims(subject),
            f"{found} a {name} library" if own else "it has no binary",
        )
        largest = max(subject.binaries.values(), key=lambda b: b.facts.size, default=None)
        yield Hit({}, largest.path if largest else None, lines, about=(GPU_BACKEND,))


def _uses_it(facts: ElfFacts, context: Context) -> bool:
    # A name among its strings is a use only where the binary can open something.
    opened = facts.library_names if facts.symbols.calls_dlopen else ()
    stubs = (context.catalog.stem_of_stub(stub.name) for stub in facts.stubs)
    libraries = map(
        context.catalog.gpu_library, (*facts.needed, *opened, *stubs, facts.soname or "")
    )
    known = context.catalog.gpu_libraries
    static = (each for each in known if each.telltale and facts.symbols.exports(each.telltale))
    platforms = (*facts.gpu_platforms, *(each.platform for each in (*libraries, *static) if each))
    return any(map(context.subject.gpu.is_named, platforms))


def _of_dependencies(context: Context, has_binaries: bool) -> Iterator[ElfFacts]:
    """What the subject loads; for one with no binary, the libraries of its GPU dependencies.

    The vendor's own libraries say nothing of the subject, nor does a library such as hwloc that
    only asks about the machine's GPUs.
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
