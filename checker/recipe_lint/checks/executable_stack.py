"""`executable-stack`: libraries that glibc 2.41 refuses to open."""

from recipe_lint.checks import evidence
from recipe_lint.checks.base import Context, DoesNotApply, Examined, Results, check
from recipe_lint.model.report import Hit
from recipe_lint.support.groups import grouped
from recipe_lint.support.text import listing


@check("stack-not-executable", "binaries")
def stack_not_executable(context: Context) -> Results:
    graph, own = context.graph, context.subject.binaries
    if context.environment.is_musl:
        yield DoesNotApply()  # Its loader pays no heed.
        return
    needed = (path for path in graph.facts if graph.needs.get(path, "optional") != "optional")
    libraries = sorted(path for path in needed if graph.facts[path].kind == "library")
    yield Examined(len(libraries), "library")
    offenders = [path for path in libraries if graph.facts[path].executable_stack]

    def provider(path: str) -> str:
        owner = context.environment.owner(path)
        return "" if path in own else owner.name if owner else "its package"

    for package, paths in grouped(offenders, provider).items():
        paths.sort(key=lambda path: -graph.facts[path].size)
        lines = tuple(f"{context.source.show(path)} asks for an executable stack" for path in paths)
        values = {"binary": listing(map(evidence.name_of, paths), 2), "package": package}
        case = "dependency" if package else "default"
        hit = Hit(values, paths[0], lines, case, ("executable stack",), files=paths)
        yield hit._replace(severity=context.verdicts.severity_in(paths))
