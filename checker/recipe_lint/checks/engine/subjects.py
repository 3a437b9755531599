"""From a source to its subjects, each with its environment."""

import posixpath
from collections.abc import Sequence
from dataclasses import replace

from recipe_lint.checks.engine.machine_files import with_machine
from recipe_lint.ecosystems.interface import Providers, ecosystems, provision_of
from recipe_lint.linking.analysis import Situation
from recipe_lint.linking.environment import Environment, Folder, Via
from recipe_lint.linking.subject import Subject, inert_libraries, read_binaries
from recipe_lint.model.binary import Claim, ElfRequest, GpuPlatform
from recipe_lint.model.catalog import Catalog
from recipe_lint.model.options import Options
from recipe_lint.model.package import Package
from recipe_lint.model.requirement import Platform, canonical
from recipe_lint.model.source import Source
from recipe_lint.support.errors import log
from recipe_lint.support.records import suggest
from recipe_lint.support.text import matches
from recipe_lint.vendors.interface import vendors

# The packages that make one subject: a framework's parts, with its main one first, or just one.
Group = tuple[Package, ...]


def as_groups(source: Source, catalog: Catalog, packages: Sequence[Package]) -> list[Group]:
    present = source.in_use()
    groups: dict[object, Group] = {}
    for package in packages:
        if framework := catalog.framework_of(package.name):
            members = [p for p in present if matches(p.key, framework.packages)] or [package]
            members += _metapackages(members, framework.packages, source)
            members.sort(key=lambda each: each.key != framework.packages[0])
            groups[framework.name] = tuple(members)
        else:
            groups[package] = (package,)
    return list(groups.values())


def group_of(source: Source, catalog: Catalog, name: str) -> Group:
    return as_groups(source, catalog, named(source, catalog, name))[0]


def _metapackages(members: list[Package], names: Sequence[str], source: Source) -> list[Package]:
    """They have no files, but their dependencies are part of what the user installed."""
    others = (each for each in source.members if matches(each.key, names) and each not in members)
    return [each for each in others if any(each.requirements_on(x.name) for x in members)]


def named(source: Source, catalog: Catalog, name: str) -> list[Package]:
    for framework in catalog.frameworks:
        members = [each for each in source.members if matches(each.key, framework.packages)]
        if members and matches(canonical(name), framework.companions):
            return members
    if package := source.named(canonical(name)):
        return [package]
    hint = f"; {suggest(name, {each.name for each in source.packages})}" if source.packages else ""
    raise source.nothing_to_check(f"it has no package named '{name}'{hint}")


def make_subject(
    source: Source,
    packages: Sequence[Package],
    catalog: Catalog,
    request: ElfRequest,
    expect: str | None = None,
    preferred: GpuPlatform | None = None,
) -> Subject:
    """`preferred` decides for a build that would do for several platforms, or for none."""
    framework = catalog.framework_of(packages[0].name)
    platform = next((p.platform for p in packages if p.platform.system), Platform())
    binaries, damaged = read_binaries(source, packages, catalog, request)
    native = {b.path: b for b in binaries if platform.machine in (None, b.facts.machine)}
    claims = {gpu: vendor.claims(packages, framework) for gpu, vendor in vendors().items()}
    expected = Options(expect=expect).expected_platform
    held = {name for binary in native.values() for name in binary.facts.gpu_platforms}
    needed = {name for binary in native.values() for name in binary.facts.needed}
    links = {name: library for name in needed if (library := catalog.gpu_library(name))}
    held |= {library.platform for library in links.values()}
    fitting = [majors for name, library in links.items() if (majors := library.majors_of(name))]
    majors = frozenset.intersection(*fitting) if fitting else frozenset()

    evidence = {gpu: (bool(claims[gpu]), any(map(gpu.is_named, held))) for gpu in claims}
    platforms = [gpu for gpu in claims if any(evidence[gpu])]
    platforms = platforms or [gpu for gpu in claims if expected and gpu.is_named(expected)]
    gpu = max(platforms or claims, key=lambda each: (evidence[each], each == preferred))
    everyone = (ecosystems()[package.ecosystem] for package in packages)
    ecosystem, label = max(everyone, key=lambda each: each.installs_into_others), source.label
    if source.installed or not set((source.archive or source).packages) <= set(packages):
        label += f" ({', '.join(map(str, packages))})"
    subject = Subject(
        label=label,
        source=source,
        packages=tuple(packages),
        framework=framework,
        platform=platform,
        ecosystem=ecosystem.name,
        opens_bare_names=ecosystem.provision.opens_bare_names,
        gpu=gpu,
        platforms=tuple(platforms),
        claims=() if expect == "cpu" else tuple(claims[gpu]),
        binaries=native,
        foreign=tuple(binary for binary in binaries if binary.path not in native),
        damaged=damaged,
        inert=tuple(inert_libraries(source, packages, catalog)),
        major_of=vendors()[gpu].major_of,
        linked_major=min(majors) if len(majors) == 1 and gpu.is_default else None,
    )
    if expect == "cpu":
        return subject
    # It has no major: that would replace the package's own, and with it what the rules look for.
    demand = Claim(f"--expect {expect}", is_demand=True)
    inferred = ecosystems()[source.ecosystem].provision.gpu_claims(subject, catalog)
    return replace(subject, claims=(demand, *inferred) if expect else inferred)


def make_environment(
    subject: Subject, catalog: Catalog, request: ElfRequest, providers: Providers | None = None
) -> Environment:
    source = subject.source
    # A constraint that allows no version forbids a package, instead of making it optional.
    optional = (need for p in subject.packages for need in p.constrains if need.range.reaches(()))
    bare = Environment(
        tree=source.tree,
        # A dependency's GPU code and strings decide nothing, and reading them is slow.
        request=request._replace(contents=False),
        is_complete=source.installed or source.archive is not None,
        packages=source.packages,
        optional=frozenset(catalog.known_closure(optional)),
        program_path=(Folder(posixpath.join(source.prefix, "bin"), Via("variable", "PATH")),),
    )
    _, python = bare.read(source.python) or (None, None)
    is_musl = any(package.uses_musl for package in subject.packages)
    is_musl |= bool(python and "ld-musl" in (python.interpreter or ""))
    system = [
        group
        for group in catalog.system_libraries
        if not group.ecosystems or subject.ecosystem in group.ecosystems
        if is_musl or not group.musl
    ]
    situation = Situation(subject, replace(bare, system=system, is_musl=is_musl), catalog)
    around = ecosystems()[source.ecosystem].provision.surround(situation, providers or Providers())
    log.debug("%s depends on: %s", subject.label, ", ".join(sorted(map(str, around.closure))))
    left = provision_of(subject).left_to_machine(Situation(subject, around, catalog))
    always = (x.title for x in catalog.gpu_libraries if subject.ecosystem in x.left_to_machine_by)
    around = replace(around, left_to_machine=left.union(always))
    return with_machine(Situation(subject, around, catalog)) if source.machine.files_of else around
