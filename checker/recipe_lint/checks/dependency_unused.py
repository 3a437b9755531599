"""`dependency-unused`: GPU dependencies that nothing in the package uses."""

from collections.abc import Iterable

from recipe_lint.checks.base import NEEDS_BUILDING, Context, DoesNotApply, Examined, Results, check
from recipe_lint.linking.environment import dependency_closure
from recipe_lint.model.report import CannotTell, Hit
from recipe_lint.support.text import listing, size_text


@check("gpu-dependencies-used", "binaries")
def gpu_dependencies_used(context: Context) -> Results:
    subject, catalog = context.subject, context.catalog
    declared = _gpu_dependencies(context)
    if context.source.unbuilt and subject.claims:
        yield NEEDS_BUILDING
        return
    if context.source.unbuilt:
        # A variant without a GPU has nothing that could use them.
        yield Examined(1, "list of dependencies")
        is_for_gpu = any(catalog.gpu_dependencies(subject.packages))
        used: set[str] = set(declared if is_for_gpu else ())
    elif not declared or any(catalog.is_gpu_package(each.key) for each in subject.packages):
        yield DoesNotApply()
        return
    elif subject.framework and subject.framework.backends and not subject.backends:
        # They are the backend's, which is lost or in another package.
        yield DoesNotApply()
        return
    elif subject.damaged or subject.foreign:
        yield CannotTell("a binary that was not read may use them")
        return
    else:
        yield Examined(len(declared), "dependency")
        used = _used(context)
    kept = catalog.brought_by(used)
    # A collection is of use only as far as its members are.
    unused = [name for name in declared if name not in kept]
    gone = {name for name in catalog.brought_by(unused) - kept if catalog.is_gpu_package(name)}
    gone -= _needed_by_others(context)
    if unused := [name for name in unused if name in gone]:
        instead = sorted(used & catalog.brought_by(unused) - catalog.brought_by(used & {*declared}))
        values = {"package": listing(unused, 8), "instead": listing(instead, 12)}
        recipe = subject.packages[0].recipe
        line = recipe.line_requiring(*unused) if recipe else None
        case = "cpu-variant" if context.source.unbuilt else "collection" if instead else "default"
        yield Hit(values, None, (_saving(gone, context),), case, tuple(unused), recipe=line)


def _gpu_dependencies(context: Context) -> list[str]:
    names = context.subject.needs_beyond(context.subject.packages)
    return [name for name in names if context.catalog.is_gpu_package(name)]


def _used(context: Context) -> set[str]:
    """The providers of all that is linked, opened or run, and of any name that could be opened."""
    subject, catalog = context.subject, context.catalog
    names = {lookup.name for lookup in context.graph.lookups()}
    for binary in subject.binaries.values():
        names.update(binary.facts.library_names)
        called = (each for each in catalog.gpu_libraries if each.telltale in binary.facts.telltales)
        names.update(f"{library.stems[0]}.so" for library in called)
    libraries = list(filter(catalog.gpu_library, names))
    paths = [f"lib/{name}" for name in libraries]
    # A bare name is a link to the versioned file, which may be in another package.
    paths += (f"lib/{name}.0" for name in libraries)
    paths += (tool.path for tool in subject.tools if tool.name in names)
    present = catalog.known_closure(need for each in subject.packages for need in each.depends)
    return present.intersection(name for path in paths for name in catalog.providers_of(path))


def _needed_by_others(context: Context) -> set[str]:
    """What stays installed for the sake of another dependency."""
    subject, closure = context.subject, context.environment.closure
    direct = set(subject.needs_beyond(subject.packages)) - set(_gpu_dependencies(context))
    others = dependency_closure([each for each in closure if each.key in direct], list(closure))
    strangers = (each for each in others if each.key not in context.catalog.known_packages)
    return context.catalog.known_closure(need for each in strangers for need in each.depends)


def _saving(names: Iterable[str], context: Context) -> str:
    packages = [each for each in context.environment.closure if each.key in names]
    size = sum(each.download_size or 0 for each in packages)
    count = listing(sorted(each.name for each in packages), 6)
    if not size:
        can_solve = not (context.options.solve or context.source.installed)
        return f"that installs {count}" + ("; --solve gives their size" if can_solve else "")
    return f"dropping it saves a download of at least {size_text(size)}: {count}"
