"""`file-clobbered`: libraries that two installed packages both own."""

import posixpath
from collections.abc import Iterator

from recipe_lint.checks import evidence
from recipe_lint.checks.base import Context, DoesNotApply, Examined, Results, check
from recipe_lint.model.binary import is_library_name
from recipe_lint.model.package import ListedFile, Package
from recipe_lint.model.report import Hit
from recipe_lint.support.groups import grouped
from recipe_lint.support.text import listing


@check("one-owner", "binaries")
def one_owner(context: Context) -> Results:
    source, graph = context.source, context.graph
    if not source.has_dependencies:
        yield DoesNotApply()
        return
    loaded = [path for path, need in graph.needs.items() if need != "optional"]
    loaded = sorted(path for path in filter(is_library_name, loaded) if path in graph.facts)
    yield Examined(len(loaded), "library")
    victims: list[tuple[Package, Package, str]] = []
    for path in loaded:
        owners = _owners(path, context)
        if owners[1:] and (writer := _writer(path, owners, context)):
            # An upgrade by another installer leaves the old record of the same package behind.
            others = (each for each in owners if each.key != writer.key)
            ours = (each for each in others if each in context.environment.closure)
            victims += (
                (each, writer, path)
                for each in ours
                if _differ(each.files[path], writer.files[path])
            )
    redirected = list(_redirected_links(context))
    victims += redirected
    harmless = {link for victim, _, link in redirected if not _is_missed(victim, link, context)}
    for (victim, writer), same in grouped(victims, lambda each: each[:2]).items():
        paths = [path for _victim, _writer, path in same]
        lines = tuple(f"both list {source.show(p)}, and it is that of {writer}" for p in paths[:8])
        values = {"binary": listing(map(evidence.name_of, paths), 2)}
        values |= {"victim": victim.name, "writer": writer.name}
        about = (key for path in paths for key in context.catalog.keys_of(path))
        case = "compatible" if harmless.issuperset(paths) else "default"
        yield Hit(values, paths[0], lines, case, tuple(dict.fromkeys(about)), files=paths)


def _owners(path: str, context: Context) -> list[Package]:
    return [each for each in context.environment.index.by_path.get(path, ()) if path in each.files]


def _redirected_links(context: Context) -> Iterator[tuple[Package, Package, str]]:
    """A link that two packages own leads to one's library, and the other has one of its own."""
    environment, lookups = context.environment, context.graph.lookups(needed_only=True)
    links = {
        x.opened_as: x.path for x in lookups if x.opened_as and x.path not in (None, x.opened_as)
    }
    for opened_as, path in links.items():
        link = posixpath.join(posixpath.dirname(path or ""), posixpath.basename(opened_as))
        owners = _owners(link, context)
        writer = next((each for each in owners if path in each.files), None)
        losers = (each for each in owners if path not in each.files and each in environment.closure)
        for other in losers:
            if writer and _libraries_behind(link, other) and other.key != writer.key:
                yield other, writer, link


def _libraries_behind(link: str, package: Package) -> list[str]:
    stem = f"{link.rpartition('.so')[0]}.so."
    return [x for x, file in package.files.items() if x.startswith(stem) and not file.is_link]


def _is_missed(victim: Package, link: str, context: Context) -> bool:
    """Two libraries of one soname may both serve, unless only the victim's has a wanted symbol."""
    libraries = filter(None, map(context.environment.read, _libraries_behind(link, victim)))
    wanted = [each.symbol for each in context.verdicts.symbols]
    return any(
        facts.symbols.exports(x.name) or x.library == evidence.name_of(link)
        for _, facts in libraries
        for x in wanted
    )


def _differ(first: ListedFile, second: ListedFile) -> bool:
    if first.is_link or second.is_link:
        return False
    if first.sha256 and second.sha256:
        return first.sha256 != second.sha256
    return None not in (first.size, second.size) and first.size != second.size


def _writer(path: str, owners: list[Package], context: Context) -> Package | None:
    """The one whose record fits what is on disk."""
    tree = context.source.tree
    found = tree.find(path)
    fitting = [each for each in owners if found and each.files[path].size == found.entry.size]
    if found and fitting[1:]:
        digest = tree.sha256(found.path)
        fitting = [each for each in fitting if digest and each.files[path].sha256 == digest]
    return next(iter(fitting), None)
