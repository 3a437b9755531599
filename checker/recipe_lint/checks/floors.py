"""Symbol versions that the oldest system a package declares does not have."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from recipe_lint.checks import evidence
from recipe_lint.checks.base import CannotTell, Context
from recipe_lint.linking.subject import Binary
from recipe_lint.model.report import Hit
from recipe_lint.support.versions import comparable, release


class Ceilings(NamedTuple):
    # By manylinux floor: the newest version of each family that such a system has.
    manylinux: Mapping[str, Mapping[str, str]] = {}
    # What a package that declares no floor can count on.
    oldest_glibc: str = "2.17"


def above_the_floor(context: Context, ceilings: Ceilings) -> Iterator[Hit | CannotTell]:
    """The base system is never looked at: its versions are held against the declared floor."""
    excess: dict[tuple[str, str, str], list[tuple[Binary, str]]] = {}
    for binary in context.subject.binaries.values():
        edges = context.graph.edges_from(binary.path)
        from_system = {edge.lookup.name for edge in edges if edge.lookup.outcome == "system"}
        floor = binary.package.glibc_floor
        allowed = _allowed(binary, ceilings)
        for library, version in binary.facts.symbols.needed_versions:
            family, _, number = version.rpartition("_")
            limit = allowed.get(family) if library in from_system else None
            if limit and comparable(release(number)) > comparable(release(limit)):
                excess.setdefault((family, limit, floor or ""), []).append((binary, version))
    for (family, limit, floor), needs in excess.items():
        binary, newest = max(needs, key=lambda need: release(need[1]))
        if not floor:
            yield CannotTell(
                f"{evidence.name_of(binary.path)} needs {newest}, and no glibc floor is declared"
            )
            continue
        lines = (f"{context.source.show(each.path)} needs {version}" for each, version in needs)
        values = {
            "binary": evidence.name_of(binary.path),
            "version": newest,
            "number": newest.rpartition("_")[2],
            "floor": floor,
            "limit": f"{family}_{limit}",
        }
        yield Hit(values, binary.path, tuple(lines), "floor", (newest,))


def _allowed(binary: Binary, ceilings: Ceilings) -> dict[str, str]:
    floor = binary.package.glibc_floor
    allowed = {"GLIBC": floor or ceilings.oldest_glibc}
    if floor and binary.package.is_manylinux:
        # A floor between two policies gets the newer one's, which never gives a false error.
        policies = [name for name in ceilings.manylinux if release(name) >= release(floor)]
        allowed |= ceilings.manylinux[min(policies, key=release)] if policies else {}
    return allowed
