"""`jax-version-skew`: parts of a framework whose versions do not go together."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from recipe_lint.checks.base import EVERYTHING, Context, Examined, Results, check
from recipe_lint.model.report import CannotTell, Hit
from recipe_lint.model.requirement import canonical
from recipe_lint.support.errors import CheckError
from recipe_lint.support.records import Regex
from recipe_lint.support.text import header_values, listing, matches
from recipe_lint.support.versions import comparable, release, within


class Family(NamedTuple):
    # Shell patterns for the distributions that must all have one version. The first is the core.
    lockstep: tuple[str, ...]
    # The distribution on top. It may not be older than the core, and says which cores it takes.
    front: str
    # Files under site-packages that state a version too, and how.
    version_files: tuple[str, ...] = ()
    version_pattern: Regex | None = None


class Stated(NamedTuple):
    name: str
    version: str
    file: str


@check("versions-in-step", "metadata")
def versions_in_step(context: Context, family: Family) -> Results:
    source = context.source
    # Where each package has its own folder, two builds of one version can both be there.
    cores = [p for p in source.members if p.folder and p.key == family.lockstep[0]]
    if cores[1:]:
        places = [str(package.folder) for package in cores]
        values = {"core": places[0], "others": listing(places[1:], 2)}
        hidden = (f"{place} is hidden" for place in places[1:])
        imported = f"Python imports {cores[0]} from {places[0]}"
        yield Hit(values, places[1], (imported, *hidden), "twice", (EVERYTHING,))
        return
    stated = list(_distributions(context, family.lockstep))
    stated.sort(key=lambda each: each.name != family.lockstep[0])
    for path in (path for pattern in family.version_files for path in source.in_site(pattern)):
        match = re.search(family.version_pattern or "(?!)", source.tree.text(path) or "")
        if match:
            stated.append(Stated(source.site_relative(path), match[1], path))
    yield Examined(len(stated), "version")
    if not stated:
        return
    core = stated[0]
    lines = tuple(f"{source.show(each.file)} says {each.version}" for each in stated)
    wanted, ours = comparable(release(core.version)), f"{core.name} {core.version}"
    odd = [each for each in stated if comparable(release(each.version)) != wanted]
    if odd:
        values = {"core": ours, "others": listing((f"{o.name} {o.version}" for o in odd), 2)}
        case = "twice" if any(each.name == core.name for each in odd) else "default"
        yield Hit(values, odd[0].file, lines, case, (EVERYTHING,))
        return
    fronts = list(_distributions(context, (family.front,)))
    if not fronts and not source.installed:
        reason = f"{family.front} is not at hand; check an installed environment"
        yield CannotTell(reason, "an installed environment")
    for front in fronts[:1] if core.name == family.lockstep[0] else ():
        allowed = _allowed_by(front, core.name, context)
        if not _is_allowed(core.version, allowed):
            theirs = f"{front.name} {front.version}"
            takes = f"{theirs} takes {core.name} {allowed}"
            yield Hit({"core": ours, "others": theirs}, front.file, (takes, *lines[:1]))


def _distributions(context: Context, patterns: tuple[str, ...]) -> Iterator[Stated]:
    """As Python sees them, whichever installer's records say otherwise."""
    for path in context.source.in_site("[!~]*.dist-info/METADATA"):
        name = canonical(path.split("/")[-2].partition("-")[0])
        if matches(name, patterns):
            for version in header_values(context.source.tree.text(path) or "", "Version")[:1]:
                yield Stated(name, version, path)


def _allowed_by(front: Stated, core: str, context: Context) -> str:
    needs = header_values(context.source.tree.text(front.file) or "", "Requires-Dist")
    ranges = [n.removeprefix(core).strip(" ()") for n in needs if re.match(rf"{core}\b[^;]*$", n)]
    # Older releases name their floor only as an extra.
    floors = [f">={m[1]}" for n in needs if (m := re.match(rf"{core}\W+([\d.]+).*minimum", n))]
    return ",".join([*(ranges or floors), f"<={front.version}"])


def _is_allowed(version: str, allowed: str) -> bool:
    try:
        return within(version, allowed)
    except CheckError:
        return True  # The range comes from a package, and one that cannot be read forbids nothing.
