"""`rpath-leak`: run paths that name a folder of the build machine."""

from typing import NamedTuple

from recipe_lint.checks import evidence
from recipe_lint.checks.base import Context, Examined, Results, check
from recipe_lint.linking.alternatives import unused_alternatives
from recipe_lint.linking.subject import Binary
from recipe_lint.model.report import Hit
from recipe_lint.model.requirement import EcosystemName
from recipe_lint.model.tree import is_under
from recipe_lint.support.text import listing, matches


class Allowed(NamedTuple):
    # Shell patterns for absolute entries that are no leak.
    allowed: tuple[str, ...] = ()
    # Ecosystems whose tools leave such entries, and the folders where they still matter.
    usual_in: tuple[EcosystemName, ...] = ()
    writable: tuple[str, ...] = ()


@check("run-paths-relocatable", "binaries")
def run_paths_relocatable(context: Context, parameters: Allowed) -> Results:
    unused = unused_alternatives(context.subject)
    leaks = [
        (binary.path, entry)
        for binary in context.subject.binaries.values()
        if binary.path not in unused
        for entry in binary.facts.run_paths
        if entry.startswith("/") and not matches(entry, parameters.allowed)
        if not _is_relocated(entry, binary, context)
    ]
    yield Examined(len(context.subject.binaries), "binary")
    if leaks:
        leaks.sort(key=lambda leak: not matches(leak[1], parameters.writable))
        is_usual = context.subject.ecosystem in parameters.usual_in
        case = "inert" if is_usual and not matches(leaks[0][1], parameters.writable) else "default"
        lines = tuple(f"{context.source.show(p)} has the run path {entry}" for p, entry in leaks)
        names = listing((evidence.name_of(path) for path, _ in leaks), 2)
        files = [path for path, _ in leaks]
        yield Hit({"binary": names, "path": leaks[0][1]}, files[0], lines, case, files=files)


def _is_relocated(entry: str, binary: Binary, context: Context) -> bool:
    listed = binary.package.files.get(binary.path)
    placeholder = listed.placeholder if listed else None
    if not context.source.installed:
        return bool(placeholder and is_under(entry, context.source.prefix))
    if context.source.tree.covers(entry):
        return True
    if not placeholder:
        return False
    # The installer wrote the prefix there, and the environment may have been moved since. But it
    # left alone what leads to the build's other folders, which are beside the placeholder.
    return not (placeholder.count("/") > 2 and is_under(entry, placeholder.rpartition("/")[0]))
