"""Two packages bring different copies of a library, and whichever is imported first decides."""

from collections.abc import Collection, Iterator, Set
from typing import NamedTuple

from recipe_lint.checks import evidence
from recipe_lint.checks.base import Context
from recipe_lint.linking.loader import Lookup
from recipe_lint.linking.rivals import Rival, rivals
from recipe_lint.model.binary import ElfFacts
from recipe_lint.model.report import Hit
from recipe_lint.support.groups import grouped
from recipe_lint.support.text import listing
from recipe_lint.support.versions import release
from recipe_lint.vendors.interface import vendors


class _Clash(NamedTuple):
    rival: Rival
    case: str
    problem: str = ""
    # The symbols that it breaks.
    symbols: tuple[str, ...] = ()


def by_import_order(context: Context, reported: Collection[str], gpu_only: bool) -> Iterator[Hit]:
    others = (rival for rival in rivals(context, gpu_only) if rival.ours[0].name not in reported)
    clashes = filter(None, (_clash(rival, context) for rival in others))

    def cause(clash: _Clash) -> tuple[str, object]:
        theirs = clash.rival.theirs[0]
        return clash.case, context.environment.owner(
            theirs.path or ""
        ) or theirs.outcome == "system"

    groups = grouped(clashes, cause)
    for (case, owner), same in groups.items():
        if case != "import-order" or ("import-order-breaks", owner) not in groups:
            yield _hit(same, context)


def _clash(rival: Rival, context: Context) -> _Clash | None:
    ours, theirs = rival.ours[0], rival.theirs[0]
    if "system" in (ours.outcome, theirs.outcome):
        return _with_machine(rival, context)
    assert ours.opened_as and theirs.opened_as
    copies = [context.environment.read(each.path) for each in (ours, theirs)]
    if not copies[0] or not copies[1]:
        return None
    own, other = copies[0][1], copies[1][1]
    if lost := _lost(rival.ours, own, other, context):
        return _Clash(rival, "import-order-breaks", f"lacks {listing(lost, 2)}", tuple(lost))
    vendor = vendors()[context.subject.gpu]
    versions: list[str | None] = [None, None]
    if context.catalog.gpu_library(ours.name):
        versions = [vendor.library_version(x, context) for x in (ours.opened_as, theirs.opened_as)]
        if why := vendor.why_refused(theirs.opened_as, context):
            problem = f"is {versions[1]}, but {context.subject.packages[0]} {why}"
            return _Clash(rival, "import-order-breaks", problem)
    # Packagers rewrite run paths, so the files of one release differ in their bytes.
    if versions[0] and versions[1]:
        differs = release(versions[0])[:3] != release(versions[1])[:3]
    else:
        differs = _exports(own) != _exports(other)
    return _Clash(rival, "import-order") if differs and _is_ours_to_say(rival, context) else None


def _exports(facts: ElfFacts) -> tuple[Set[str], Set[str]]:
    return facts.symbols.plain, facts.symbols.versioned


def _is_ours_to_say(rival: Rival, context: Context) -> bool:
    """Where both get a report, one says it."""
    is_checked = rival.package in context.checked_beside
    return not is_checked or context.subject.packages[0].key < rival.package.key


def _lost(requests: list[Lookup], own: ElfFacts, other: ElfFacts, context: Context) -> list[str]:
    """What the requesters get from their own copy, and would not from the other."""
    users = [facts.symbols for x in requests if (facts := context.graph.facts.get(x.requester))]
    has = other.symbols.defined_versions
    lost = [v for v in _versions(requests, context) if has and v not in has]
    imports = (symbol for user in users for symbol in user.imports if symbol.version not in lost)
    lost += (s.name for s in imports if own.symbols.defines(s) and not other.symbols.defines(s))
    return list(dict.fromkeys(lost))


def _versions(requests: list[Lookup], context: Context) -> list[str]:
    users = filter(None, (context.graph.facts.get(each.requester) for each in requests))
    needs = (need for facts in users for need in facts.symbols.needed_versions)
    return sorted({version for name, version in needs if name == requests[0].name})


def _with_machine(rival: Rival, context: Context) -> _Clash | None:
    """The machine's copy is not looked at. It is only known to have what its own user needs."""
    ours, is_ours = _versions(rival.ours, context), rival.ours[0].outcome == "system"
    taker, other = (ours, rival.versions) if is_ours else (rival.versions, ours)
    family = grouped(taker, lambda version: version.rpartition("_")[0])

    def number(version: str) -> tuple[int, ...]:
        return release(version.rpartition("_")[2])

    def is_beyond(version: str) -> bool:
        known = map(number, family.get(version.rpartition("_")[0], ()))
        return number(version) > max(known, default=())

    if not (beyond := list(filter(is_beyond, other))):
        return None
    if is_ours and rival.package in context.checked_beside:
        return None
    return _Clash(
        rival, "takes-from-machine" if is_ours else "given-the-machines", max(beyond, key=number)
    )


def _hit(clashes: list[_Clash], context: Context) -> Hit:
    clashes = sorted(clashes, key=lambda each: -len(each.rival.versions))
    first, lines = clashes[0], []

    def where(lookup: Lookup) -> str:
        is_system = lookup.outcome == "system"
        return "the machine's" if is_system else context.source.show(lookup.path or "")

    for rival, *_ in clashes:
        for lookup in (rival.ours[0], rival.theirs[0]):
            lines.append(
                f"as {lookup.name}, {context.source.show(lookup.requester)} loads {where(lookup)}"
            )
    ours = evidence.in_order(first.rival.ours, context)
    values = {
        "library": ours[0].name,
        "rival": listing((each.rival.package.name for each in clashes), 2),
        "name": context.subject.packages[0].name,
        "winner": where(first.rival.theirs[0]),
        "loser": where(ours[0]),
        "problem": first.problem,
    }
    keys = (key for each in clashes for key in context.catalog.keys_of(each.rival.ours[0].name))
    about = tuple(dict.fromkeys((*keys, *first.symbols)))
    shown, files = tuple(dict.fromkeys(lines))[:12], [each.requester for each in ours]
    return Hit(values, files[0], shown, first.case, about, files=files)
