"""`requirement-unmet`: installed packages in a version that the subject rules out."""

from recipe_lint.checks.base import Context, DoesNotApply, Examined, Results, check
from recipe_lint.model.package import Package
from recipe_lint.model.report import Hit
from recipe_lint.model.requirement import Requirement
from recipe_lint.support.groups import grouped


@check("requirements-met", "metadata")
def requirements_met(context: Context) -> Results:
    source, framework = context.source, context.subject.framework
    if not source.installed:
        yield DoesNotApply()
        return
    companions = map(source.named, framework.companions if framework else ())
    needs = [
        (package, need, installed)
        for package in dict.fromkeys([*context.subject.packages, *filter(None, companions)])
        for need in package.depends
        if _is_judged_here(need, context) and (installed := source.named(need.name))
    ]
    yield Examined(len(needs), "requirement")
    unmet = [each for each in needs if each[2].version and each[2].version not in each[1].range]
    for installed, same in grouped(unmet, lambda each: each[2]).items():
        package, need, _installed = same[0]
        values = {"installed": installed, "package": package, "requirement": need.text}
        lines = tuple(f"{package} requires {need.text}" for package, need, _ in same)
        libraries = filter(None, map(context.catalog.gpu_library, installed.paths))
        titles = sorted({library.title for library in libraries})
        is_critical = titles or context.catalog.framework_of(installed.name)
        case = "linked" if is_critical and _links(installed, context) else "default"
        yield Hit(values, None, lines, case, (installed.key, *titles))


def _links(package: Package, context: Context) -> bool:
    own = (
        each for each in context.graph.lookups(True) if each.requester in context.subject.binaries
    )
    return any(each.kind == "needed" and each.path in package.files for each in own)


def _is_judged_here(need: Requirement, context: Context) -> bool:
    """The framework's own parts have a rule that knows which versions go together."""
    framework = context.subject.framework
    is_own = framework and context.catalog.framework_of(need.name) is framework
    return bool(need.range.text) and not (need.extra or need.is_conditional or is_own)
