"""`interpreter-missing`: programs whose ELF interpreter their users do not have."""

from typing import NamedTuple

from recipe_lint.checks import evidence
from recipe_lint.checks.base import Context, Examined, Results, check
from recipe_lint.model.report import Hit
from recipe_lint.support.groups import grouped
from recipe_lint.support.text import listing, matches


class Loaders(NamedTuple):
    # Shell patterns for those that every user's system has.
    of_the_system: tuple[str, ...] = ("/lib*/ld*.so*", "/usr/lib*/ld*.so*", "/system/bin/linker*")


@check("interpreters-in-closure", "binaries")
def interpreters_in_closure(context: Context, known: Loaders) -> Results:
    environment = context.environment
    tools = (lookup.path for lookup in context.graph.lookups() if lookup.kind == "exec")
    read = {found.path: facts for found, facts in filter(None, map(environment.read, tools))}
    read |= {path: binary.facts for path, binary in context.subject.binaries.items()}
    loaders = {
        p: f.interpreter for p, f in read.items() if f.kind == "executable" and f.interpreter
    }
    yield Examined(len(loaders), "program")
    foreign = (path for path in loaders if not matches(loaders[path], known.of_the_system))
    lost = (path for path in foreign if not _is_there(loaders[path], path, context))
    causes = grouped(lost, lambda p: (environment.owner(p), context.verdicts.severity_in([p])))
    for (owner, severity), paths in causes.items():
        values = {
            "binary": listing(map(evidence.name_of, paths), 2),
            "loader": loaders[paths[0]],
            "package": owner.name if owner else "its package",
        }
        lines = tuple(f"{context.source.show(p)} has the interpreter {loaders[p]}" for p in paths)
        case, names = (
            "default" if severity == "error" else "accessory",
            map(evidence.name_of, paths),
        )
        yield Hit(values, paths[0], lines, case, tuple(names), files=paths, severity=severity)


def _is_there(loader: str, program: str, context: Context) -> bool:
    if context.environment.tree.find(loader):
        return True
    owner = context.environment.owner(program)
    listed = owner.files.get(program) if owner else None
    # The installer puts the prefix in its place, and a dependency may have the file.
    return bool(listed and listed.placeholder and loader.startswith(listed.placeholder))
