"""Two inventories compared."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Literal, NamedTuple

from recipe_lint.checks.engine.sameness import is_among, is_mended, timeless
from recipe_lint.commands.diff.inventory import Contents, Inventory
from recipe_lint.model.binary import GpuArch
from recipe_lint.model.report import Finding, SubjectReport
from recipe_lint.support.groups import grouped
from recipe_lint.support.text import listing, size_text
from recipe_lint.support.versions import comparable, release

Direction = Literal["lost", "changed", "gained"]
ARCHITECTURE = "GPU architecture"
_LINKED, _OPENED = "linked library", "opened library"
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

    def going(self, direction: Direction) -> list[Change]:
        return [change for change in self.changes if change.direction == direction]


class _Use(NamedTuple):
    kind: str
    paths: list[str]


class Pairing(NamedTuple):
    lost: list[str]
    kept: list[tuple[str, str]]
    gained: list[str]


def compare(old: Inventory, new: Inventory) -> Comparison:
    unread = tuple(dict.fromkeys(filter(None, (old.unread, new.unread))))
    gone = _only_in(old.report, new.report)
    fixed = [f for f in gone if is_mended(f, new.report)]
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
    yield from _gpus(old, new)
    for path in _weightiest_first(files.lost, old):
        detail = _describe(old.binaries[path])
        if path in new.unusable:
            detail += f"; it is still there, but {new.unusable[path]}"
        yield Change("lost", "binary", path, detail)
    for path in _weightiest_first(files.gained, new):
        yield Change("gained", "binary", path, _describe(new.binaries[path]))
    yield from _code(old, new, files)
    yield from sorted(_libraries(old, new), key=lambda change: change.kind != _OPENED)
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


def _gpus(old: Inventory, new: Inventory) -> Iterator[Change]:
    """Those that the package as a whole runs on. With a backend, other code cannot stand in."""
    by_backend = any(each.is_backend and each.archs for each in old.binaries.values())

    def served(side: Inventory) -> dict[GpuArch, list[str]]:
        paths = _weightiest_first(side.binaries, side)
        code = {
            p: side.binaries[p].archs
            for p in paths
            if side.binaries[p].is_backend or not by_backend
        }
        holders = (
            (gpu, [path for path in code if any(arch.runs_on(gpu) for arch in code[path])])
            for gpu in sorted(old.gpus | new.gpus)
        )
        return {gpu: paths for gpu, paths in holders if paths}

    before, after = served(old), served(new)
    for gpu in (gpu for gpu in before if gpu not in after):
        yield Change("lost", ARCHITECTURE, str(gpu), f"was served by {_files(before[gpu])}")
    for gpu in (gpu for gpu in after if gpu not in before):
        yield Change("gained", ARCHITECTURE, str(gpu), f"served by {_files(after[gpu])}")


def _code(old: Inventory, new: Inventory, files: Pairing) -> Iterator[Change]:
    for before, after in files.kept:
        was, now = old.binaries[before].archs, new.binaries[after].archs
        parts = {"no longer ": was - now, "now also ": now - was}
        words = (w + listing(map(str, sorted(archs)), 20) for w, archs in parts.items() if archs)
        if was != now:
            yield Change("changed", "GPU code", after, "; ".join(words) if now else "now none")


def _libraries(old: Inventory, new: Inventory) -> Iterator[Change]:
    before, after = _uses(old), _uses(new)
    names = pair(before, after)
    mentioned = {timeless(name) for each in new.binaries.values() for name in each.mentions}
    for name in names.lost:
        kind, paths = before[name]
        if kind == _LINKED and timeless(name) in mentioned - set(map(timeless, after)):
            yield Change("changed", kind, name, "now only named, as for opening it at run time")
        else:
            yield Change("lost", kind, name, f"was used by {_files(paths)}")
    for name in names.gained:
        yield Change("gained", after[name].kind, name, f"used by {_files(after[name].paths)}")
    for was, now in names.kept:
        how = "" if before[was].kind == after[now].kind else after[now].kind.split()[0]
        if detail := " ".join(filter(None, (how, now if now != was else ""))):
            yield Change("changed", before[was].kind, was, f"now {detail}")


def _uses(side: Inventory) -> dict[str, _Use]:
    uses: dict[str, _Use] = {}
    paths = _weightiest_first(side.binaries, side)
    linked = ((_LINKED, name, path) for path in paths for name in side.binaries[path].links)
    opened = ((_OPENED, name, path) for path in paths for name in side.binaries[path].opens)
    for kind, name, path in (*linked, *opened):
        uses.setdefault(name, _Use(kind, [])).paths.append(path)
    return uses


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


def _only_in(report: SubjectReport, other: SubjectReport) -> tuple[Finding, ...]:
    return tuple(each for each in report.findings if not is_among(each, other.findings))
