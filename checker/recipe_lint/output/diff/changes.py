"""Two inventories compared."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Literal, NamedTuple

from recipe_lint.checks.base import EVERYTHING
from recipe_lint.model.binary import GpuArch
from recipe_lint.model.report import Finding, SubjectReport
from recipe_lint.model.rule import SEVERITIES
from recipe_lint.output.diff.inventory import Contents, Inventory, timeless
from recipe_lint.support.groups import grouped
from recipe_lint.support.text import listing, size_text
from recipe_lint.support.versions import comparable, release

Direction = Literal["lost", "changed", "gained"]
ARCHITECTURE = "GPU architecture"
_Holders = dict[GpuArch, list[str]]
# A binary that halves or doubles is worth a line, unless it is tiny.
_NOTABLE_BYTES = 1_000_000


class Change(NamedTuple):
    direction: Direction
    kind: str
    name: str
    detail: str = ""


class Comparison(NamedTuple):
    old: Inventory
    new: Inventory
    changes: tuple[Change, ...]
    new_findings: tuple[Finding, ...]
    fixed_findings: tuple[Finding, ...]
    not_compared: tuple[str, ...]

    @property
    def new_errors(self) -> list[Finding]:
        return [finding for finding in self.new_findings if finding.severity == "error"]


class Pairing(NamedTuple):
    lost: list[str]
    kept: list[tuple[str, str]]
    gained: list[str]


def compare(old: Inventory, new: Inventory) -> Comparison:
    unread = tuple(dict.fromkeys(filter(None, (old.unread, new.unread))))
    gone = _only_in(old.report, new.report)
    # A finding whose rule could not run on NEW, or is hidden by another, has not been fixed.
    fixed = [f for f in gone if _is_settled(f, new.report)]
    changes = [
        *(() if unread else _of_binaries(old, new)),
        *_requirements("dependency", old.depends, new.depends),
        *_requirements("constraint", old.constrains, new.constrains),
        *_floors(old.floors, new.floors),
        *(
            Change("changed", "finding", f.rule, f"gone, but not shown to be fixed: {f.message}")
            for f in gone
            if f not in fixed
        ),
    ]
    appeared = _only_in(new.report, old.report)
    return Comparison(old, new, tuple(changes), appeared, tuple(fixed), unread)


def pair(old: Collection[str], new: Collection[str]) -> Pairing:
    """Equal names first, so that losing libfoo.so.1 shows even while libfoo.so.2 stays."""
    kept = [(name, name) for name in sorted(old) if name in new]
    unmatched = grouped(sorted(set(new) - set(old)), timeless)
    lost = []
    for name in sorted(set(old) - set(new)):
        if successors := unmatched.get(timeless(name)):
            kept.append((name, successors.pop(0)))
        else:
            lost.append(name)
    return Pairing(lost, kept, sorted(name for names in unmatched.values() for name in names))


def _of_binaries(old: Inventory, new: Inventory) -> Iterator[Change]:
    files = pair(old.binaries, new.binaries)
    for path in _weightiest_first(files.lost, old):
        detail = _describe(old.binaries[path])
        if path in new.unusable:
            detail += f"; it is still there, but {new.unusable[path]}"
        yield Change("lost", "binary", path, detail)
    for path in _weightiest_first(files.gained, new):
        yield Change("gained", "binary", path, _describe(new.binaries[path]))
    yield from _archs(old, new, files)
    yield from _libraries("opened library", lambda contents: contents.opens, old, new)
    yield from _libraries("linked library", lambda contents: contents.links, old, new)
    for before, after in files.kept:
        sizes = old.binaries[before].size, new.binaries[after].size
        if max(sizes) >= max(2 * min(sizes), _NOTABLE_BYTES):
            yield Change("changed", "size", after, " -> ".join(map(size_text, sizes)))


def _weightiest_first(paths: Iterable[str], side: Inventory) -> list[str]:
    return sorted(paths, key=lambda p: (not side.binaries[p].is_backend, -side.binaries[p].size))


def _describe(contents: Contents) -> str:
    role = "the GPU backend, " if contents.is_backend else "GPU code, " if contents.archs else ""
    return role + size_text(contents.size)


def _files(paths: Iterable[str]) -> str:
    return listing((path.rpartition("/")[2] for path in paths), 2)


def _archs(old: Inventory, new: Inventory, files: Pairing) -> Iterator[Change]:
    """Binary by binary too: that another file still has sm_90 does not help the backend."""

    def missing_from(side: Inventory, other: Inventory, kept: Mapping[str, str]) -> _Holders:
        anywhere = {arch for contents in other.binaries.values() for arch in contents.archs}
        holders: _Holders = {}
        for path in _weightiest_first(side.binaries, side):
            remaining = other.binaries[kept[path]].archs if path in kept else anywhere
            for arch in side.binaries[path].archs - remaining:
                holders.setdefault(arch, []).append(path)
        return dict(sorted(holders.items()))

    for arch, paths in missing_from(old, new, dict(files.kept)).items():
        yield Change("lost", ARCHITECTURE, str(arch), f"was in {_files(paths)}")
    for arch, paths in missing_from(new, old, {b: a for a, b in files.kept}).items():
        yield Change("gained", ARCHITECTURE, str(arch), f"in {_files(paths)}")


def _libraries(
    kind: str, names_of: Callable[[Contents], Iterable[str]], old: Inventory, new: Inventory
) -> Iterator[Change]:
    def users(side: Inventory) -> dict[str, list[str]]:
        paths: dict[str, list[str]] = {}
        for path in _weightiest_first(side.binaries, side):
            for name in names_of(side.binaries[path]):
                paths.setdefault(name, []).append(path)
        return paths

    before, after = users(old), users(new)
    names = pair(before, after)
    yield from (Change("lost", kind, n, f"was used by {_files(before[n])}") for n in names.lost)
    yield from (Change("gained", kind, n, f"used by {_files(after[n])}") for n in names.gained)
    yield from (Change("changed", kind, a, f"now {b}") for a, b in names.kept if a != b)


def _requirements(kind: str, old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[Change]:
    names = pair(old, new)
    yield from (Change("lost", kind, old[name]) for name in names.lost)
    yield from (Change("gained", kind, new[name]) for name in names.gained)
    for before, after in names.kept:
        if old[before] != new[after]:
            yield Change("changed", kind, old[before], f"now {new[after]}")


def _floors(old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[Change]:
    """A floor that rises is a loss: of the machines below it."""
    for name in sorted(old.keys() & new.keys()):
        before, after = (comparable(release(side[name])) for side in (old, new))
        if after > before:
            yield Change("lost", "version floor", name, f"rose from {old[name]} to {new[name]}")
        elif after < before:
            yield Change("gained", "version floor", name, f"fell from {old[name]} to {new[name]}")


def _causes(finding: Finding) -> set[tuple[str, str]]:
    """What makes two findings the same, whatever the version and the Python of their builds."""
    named = [name for name in finding.about if name != EVERYTHING]
    return {(finding.rule, timeless(name)) for name in named or [finding.message]}


def _only_in(report: SubjectReport, other: SubjectReport) -> tuple[Finding, ...]:
    """The findings with a cause that `other` does not have, or has only as a lesser one."""

    def known(severity: str) -> set[tuple[str, str]]:
        enough = SEVERITIES[: SEVERITIES.index(severity) + 1]
        return {c for each in other.findings if each.severity in enough for c in _causes(each)}

    return tuple(each for each in report.findings if not _causes(each) <= known(each.severity))


def _is_settled(finding: Finding, report: SubjectReport) -> bool:
    if any(each.rule == finding.rule for each in report.unchecked):
        return False
    same_rule = [each for each in report.findings if each.rule == finding.rule]
    if same_rule:
        return not any(_causes(each) & _causes(finding) for each in same_rule)
    return report.outcomes.get(finding.rule) == "passed"
