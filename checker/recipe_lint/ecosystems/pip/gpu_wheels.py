"""Whether an install takes the GPU's libraries from the vendor's wheels, or from the machine.

An extra brings those wheels, and nothing records whether it was asked for.
"""

import re
from collections import Counter
from collections.abc import Iterable

from recipe_lint.linking.analysis import Situation
from recipe_lint.linking.openings import openings
from recipe_lint.model.binary import is_library_name
from recipe_lint.model.requirement import EcosystemName
from recipe_lint.model.verdict import Wanted
from recipe_lint.support.text import matches

_PIP = EcosystemName("pip")
_MAJOR = re.compile(r"-cu(da)?\d+x?$")


def left_to_machine(situation: Situation) -> frozenset[str]:
    others = [each for each in situation.catalog.gpu_libraries if each.platform]
    titles = frozenset(library.title for library in others)
    from_wheels = _platforms_from_wheels(situation)
    left = (library.title for library in others if library.platform not in from_wheels)
    return (_left_by_wheel_names(situation) - titles).union(left)


def _platforms_from_wheels(situation: Situation) -> set[str | None]:
    """Where the table names no wheels, a dependency from the vendor tells by what it holds."""
    catalog = situation.catalog
    dependencies = situation.environment.closure - set(situation.subject.packages)
    wheels = (each for each in dependencies if matches(each.key, catalog.vendor_packages))
    names = (path for wheel in wheels for path in wheel.paths if is_library_name(path))
    return {library.platform for library in map(catalog.gpu_library, names) if library}


def _left_by_wheel_names(situation: Situation) -> frozenset[str]:
    subject, catalog = situation.subject, situation.catalog
    libraries = {library.title: library.packages.get(_PIP) for library in catalog.gpu_libraries}
    # A tool that has no wheel is the package's own.
    tools = {tool.name: tool.packages[_PIP] for tool in subject.tools if _PIP in tool.packages}
    wheels = libraries | tools
    if not (present := _installed_for_subject(situation)):
        return frozenset(wheels)
    needs = (need for package in situation.environment.closure for need in package.depends)
    brought = _without_major([*present, *(need.name for need in needs if not need.extra)])
    rest = frozenset(title for title, wheel in wheels.items() if wheel not in brought)
    # Other packages bring some of the libraries too, but only the extra brings the compiler.
    if compilers := set(tools.values()) - set(libraries.values()):
        return frozenset() if brought & compilers else rest
    return rest - {title for title in rest if _is_expected(wheels[title], present, situation)}


def _is_expected(wheel: str | None, present: set[str], situation: Situation) -> bool:
    """Whether the install was meant to have an absent wheel, going by those that are there."""
    subject, catalog = situation.subject, situation.catalog
    needs = [need for package in subject.packages for need in package.depends]
    others = (each for each in situation.source.packages if each not in subject.packages)
    explained = {need.name for package in others for need in package.depends if not need.extra}
    collections = [n for n in needs if matches(n.name, catalog.library_collections)]
    # A wheel that nothing else requires shows that the user asked for its extra.
    chosen = {
        *present,
        *(n.name for n in collections if situation.source.named(n.name)),
    } - explained
    asked = {need.extra for need in needs if need.name in chosen}
    by_name = [need for need in needs if wheel in _without_major([need.name])]
    offers = {need.extra for need in by_name or collections}
    # An extra with several wheels is the toolkit, and whoever takes that has none on the machine.
    sizes = Counter(n.extra for n in needs if n.extra and matches(n.name, catalog.vendor_packages))
    if offers:
        return wheel is not None and bool(offers & asked or any(sizes[x] > 1 for x in asked if x))
    # No extra offers it. A package that requires other parts of the toolkit has forgotten this one.
    # cuTENSOR or NCCL proves nothing: no toolkit has them, and their names follow no CUDA major.
    used = _used_wheels(situation)
    required = _without_major(need.name for need in needs if not need.extra)
    toolkit = {each.packages.get(_PIP) for each in catalog.gpu_libraries if each.sonames}
    return wheel in used and bool(used & required & toolkit)


def is_offered(wanted: Wanted, situation: Situation) -> bool:
    """Whether a dependency, if only an extra's, is that wheel or could bring it."""
    catalog, source = situation.catalog, situation.source
    needs = [need.name for package in situation.subject.packages for need in package.depends]
    unknown = [name for name in needs if not source.named(name)]
    return (
        not _without_major(needs).isdisjoint(_without_major([wanted.provider or ""]))
        or any(matches(name, catalog.library_collections) for name in needs)
        or any(catalog.framework_of(name) or _MAJOR.search(name) for name in unknown)
    )


def _installed_for_subject(situation: Situation) -> set[str]:
    """The vendor's wheels that it names, that a collection brings for it, or that nobody names."""
    source, catalog, subject = situation.source, situation.catalog, situation.subject
    starts = catalog.gpu_package_names(_PIP)
    own = {need.name for package in subject.packages for need in package.depends}
    collections = [source.named(name) for name in own if matches(name, catalog.library_collections)]
    own.update(need.name for each in collections if each for need in each.depends)
    wheels = {package.key for package in source.packages if package.key.startswith(starts)}
    if not subject.has_finder(catalog):
        return wheels & own
    others = (each for each in source.packages if not matches(each.key, catalog.vendor_packages))
    named = {need.name for package in others for need in package.depends}
    return wheels & own if wheels & named - own else wheels


def _used_wheels(situation: Situation) -> set[str]:
    subject, catalog = situation.subject, situation.catalog
    names: set[str] = set()
    for path, binary in subject.binaries.items():
        opened = openings(path, binary.facts, binary.package, subject, catalog)
        names.update(binary.facts.needed, (e.names[0] for e in opened if e.need == "required"))
    libraries = filter(None, map(catalog.gpu_library, names))
    return {library.packages[_PIP] for library in libraries if _PIP in library.packages}


def _without_major(names: Iterable[str]) -> set[str]:
    return {_MAJOR.sub("", name) for name in names}
