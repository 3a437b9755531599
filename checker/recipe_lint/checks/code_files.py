"""Whether the files are there to which a binary's GPU code was moved."""

from collections.abc import Iterator, Mapping

from recipe_lint.checks.base import Context
from recipe_lint.checks.evidence import name_of
from recipe_lint.linking.code_files import code_files
from recipe_lint.model.binary import ANY_ARCH, ElfFacts
from recipe_lint.model.report import CannotTell, Hit
from recipe_lint.support.text import listing


def own_code_files(context: Context) -> Iterator[Hit | CannotTell]:
    """Each binary that is not known to have any GPU code, although it names files for it."""
    subject, tree = context.subject, context.source.tree
    movers = {path: b.facts for path, b in subject.binaries.items() if b.facts.code_files}
    files = {path: code_files(tree, path, facts) for path, facts in movers.items()}
    if unnamed := [name_of(f) for each in files.values() for f, arch in each.items() if not arch]:
        yield CannotTell(f"the architectures in {listing(unnamed)} are not read")
    absent = {path: facts for path, facts in movers.items() if not files[path]}
    if absent and not _is_users_install(context):
        names = listing(_pattern(facts) for facts in absent.values())
        yield CannotTell(
            f"its GPU code is in {names}, which another package may bring; "
            "check an installed environment"
        )
    # A library may serve only other GPUs than those whose files were installed.
    elif absent and (absent == movers or any(b.path in absent for b in subject.backends)):
        yield _hit(absent, "no-code-file", "any GPU", context)


def dependencies_code_files(context: Context) -> Iterator[Hit]:
    """Only a warning, since a library does much of its work without these kernels."""
    graph, asked = context.graph, context.options.gpu_archs
    others = (path for path in graph.needs if path not in context.subject.binaries)
    movers = {p: facts for p in others if (facts := graph.facts.get(p)) and facts.code_files}
    tree = context.environment.tree
    archs = [arch for p, facts in movers.items() for arch in code_files(tree, p, facts).values()]
    missing = [str(gpu) for gpu in asked if all(a and not a.runs_on(gpu) for a in archs)]
    if movers and _is_users_install(context) and (missing or not archs):
        yield _hit(movers, "dependency-code-file", listing(missing) or "any GPU", context)


def _is_users_install(context: Context) -> bool:
    """The user chooses the packages for a GPU, so no solve and no trial install has them."""
    return context.source.installed and not context.is_for_packager


def _pattern(facts: ElfFacts) -> str:
    return facts.code_files[0].replace(ANY_ARCH, "*")


def _hit(movers: Mapping[str, ElfFacts], case: str, missing: str, context: Context) -> Hit:
    paths = sorted(movers)
    lines = (f"{context.source.show(p)} has its GPU code in {_pattern(movers[p])}" for p in paths)
    values = {"binary": listing(map(name_of, paths)), "missing": missing}
    return Hit(values, paths[0], tuple(lines), case, files=paths)
