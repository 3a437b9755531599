"""What one build consists of, in the terms in which two are compared."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from recipe_lint.checks.base import Context
from recipe_lint.linking.openings import openings
from recipe_lint.linking.subject import Binary, Subject
from recipe_lint.model.binary import GpuArch
from recipe_lint.model.report import SubjectReport
from recipe_lint.model.requirement import Requirement
from recipe_lint.support.groups import grouped
from recipe_lint.support.versions import release
from recipe_lint.vendors.interface import vendors

_SYSTEM_VERSION = re.compile(r"(GLIBC|GLIBCXX|CXXABI|GCC)_(\d[\d.]*)")


class Contents(NamedTuple):
    """Of one binary. Libraries that the build itself holds are left out."""

    size: int
    is_backend: bool
    links: frozenset[str]
    opens: frozenset[str]
    # The names of libraries in its strings.
    mentions: frozenset[str]
    archs: frozenset[GpuArch]


class Inventory(NamedTuple):
    report: SubjectReport
    # The label of its target, and the name by which it is paired with a subject of the other.
    target: str
    name: str
    # By path under site-packages or the prefix.
    binaries: Mapping[str, Contents]
    # The GPUs that a machine for this build may have.
    gpus: frozenset[GpuArch]
    # Why a file that is there does not count as a binary.
    unusable: Mapping[str, str]
    # By name: the requirements as they are written.
    depends: Mapping[str, str]
    constrains: Mapping[str, str]
    # The oldest version of something on the user's machine that will do.
    floors: Mapping[str, str]
    size: int
    closure_size: int | None
    # Why the binaries were not read.
    unread: str | None


def take_inventory(context: Context, report: SubjectReport) -> Inventory:
    subject, source = context.subject, context.source
    backends = {backend.path for backend in subject.backends}
    own = {
        name
        for binary in subject.binaries.values()
        for name in (binary.facts.soname, binary.path.rpartition("/")[2])
    }

    def contents(binary: Binary) -> Contents:
        facts = binary.facts
        opened = openings(binary.path, facts, binary.package, subject, context.catalog)
        return Contents(
            size=facts.size,
            is_backend=binary.path in backends,
            links=frozenset(name for name in facts.needed if name not in own),
            opens=frozenset(each.names[0] for each in opened if each.names[0] not in own),
            mentions=frozenset(facts.library_names),
            archs=facts.gpu_archs,
        )

    unusable = {path: damage.reason for path, damage in subject.damaged.items()}
    unusable |= {b.path: f"it is built for {b.facts.machine}" for b in subject.foreign}
    system, cpu = subject.platform.system, subject.platform.machine
    named = (arch.gpu for binary in subject.binaries.values() for arch in binary.facts.gpu_archs)
    gpus = (*vendors()[subject.gpu].gpus, *named)
    return Inventory(
        report=report,
        target=source.label,
        name=subject.framework.name if subject.framework else subject.packages[0].key,
        binaries={
            source.site_relative(b.opened_as): contents(b) for b in subject.binaries.values()
        },
        gpus=frozenset(gpu for gpu in gpus if gpu.only_beside in (None, cpu)),
        unusable={source.site_relative(path): why for path, why in unusable.items()},
        depends=_by_name(need for package in subject.packages for need in package.depends),
        constrains=_by_name(need for package in subject.packages for need in package.constrains),
        floors=_floors(subject),
        size=_size(subject),
        closure_size=source.closure_size(),
        unread=None if system in (None, "linux") else f"binaries for {system} are not read",
    )


def _by_name(needs: Iterable[Requirement]) -> dict[str, str]:
    by_name = grouped(needs, lambda need: need.name).items()
    return {name: " and ".join(sorted({need.text for need in same})) for name, same in by_name}


def _floors(subject: Subject) -> dict[str, str]:
    stated = [("declared glibc", p.glibc_floor) for p in subject.packages if p.glibc_floor]
    needed = [
        (f"{match[1]} symbols", match[2])
        for binary in subject.binaries.values()
        for _, version in binary.facts.symbols.needed_versions
        if (match := _SYSTEM_VERSION.fullmatch(version))
    ]
    # The highest of each comes last, and so stays.
    return dict(sorted([*stated, *needed], key=lambda pair: release(pair[1])))


def _size(subject: Subject) -> int:
    """Installed, with each file counted once however many links lead to it."""
    paths = {path for package in subject.packages for path in package.paths}
    files = {found.path: found.entry for path in paths if (found := subject.source.tree.find(path))}
    return sum(entry.size or 0 for entry in files.values() if entry.kind == "file")
