"""Programs whose ELF interpreter their users do not have."""

from recipe_lint.checks import evidence
from recipe_lint.checks.base import Context, Examined, NoParameters, Results, check
from recipe_lint.model.report import Hit
from recipe_lint.support.groups import grouped
from recipe_lint.support.text import listing, matches

# Where glibc, musl and Android keep their loaders.
_OF_THE_SYSTEM = ("/lib*/ld*.so*", "/usr/lib*/ld*.so*", "/system/bin/linker*")


@check("interpreters-in-closure", NoParameters, "binaries")
def interpreters_in_closure(context: Context, _: NoParameters) -> Results:
    environment = context.environment
    tools = (lookup.path for lookup in context.graph.lookups() if lookup.kind == "exec")
    read = {found.path: facts for found, facts in filter(None, map(environment.read, tools))}
    read |= {path: binary.facts for path, binary in context.subject.binaries.items()}
    loaders = {
        p: f.interpreter for p, f in read.items() if f.kind == "executable" and f.interpreter
    }
    yield Examined(len(loaders), "program")
    lost = (path for path, loader in loaders.items() if not _is_there(loader, path, context))
    causes = grouped(lost, lambda path: (environment.owner(path), _case(path, context)))
    for (owner, case), paths in causes.items():
        values = {
            "binary": listing(map(evidence.name_of, paths), 2),
            "loader": loaders[paths[0]],
            "package": owner.name if owner else "its package",
        }
        lines = tuple(f"{context.source.show(p)} has the interpreter {loaders[p]}" for p in paths)
        yield Hit(values, paths[0], lines, case, tuple(map(evidence.name_of, paths)), files=paths)


def _is_there(loader: str, program: str, context: Context) -> bool:
    if context.environment.tree.find(loader):
        return True
    owner = context.environment.owner(program)
    listed = owner.files.get(program) if owner else None
    # The installer puts the prefix in its place, and a dependency may have the file.
    is_relocated = listed and listed.placeholder and loader.startswith(listed.placeholder)
    is_assumed = is_relocated or matches(loader, _OF_THE_SYSTEM)
    return bool(is_assumed) and not context.source.is_hermetic


def _case(program: str, context: Context) -> str:
    if context.source.is_hermetic:
        return "default"
    return "accessory" if context.accessories.include(program) else "elsewhere"
