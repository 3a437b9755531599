"""What a binary needs only at run time: the libraries that it opens, and the tools that it uses."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from recipe_lint.binaries.python_loads import strings_in
from recipe_lint.linking.environment import Environment, Folder, Via
from recipe_lint.linking.graph import Hint
from recipe_lint.linking.loader import Lookup
from recipe_lint.linking.search import Attempt, Candidate, Search
from recipe_lint.linking.subject import Binary, Subject
from recipe_lint.model.binary import Declared, ElfFacts, Stub
from recipe_lint.model.catalog import Catalog
from recipe_lint.model.facts import Preload, StatedNeed, Tool, UsualBuild, stem_of, suffix_of
from recipe_lint.model.package import Package
from recipe_lint.model.source import Source
from recipe_lint.model.tree import Found
from recipe_lint.support.groups import grouped
from recipe_lint.support.text import matches
from recipe_lint.support.versions import within


class Opening(NamedTuple):
    # Any of them will do. There are several only where the exact name is not known.
    names: tuple[str, ...]
    need: StatedNeed
    # The binary may be asking for the bare name; its suffix could not be read.
    suffix_unknown: bool = False
    # Not even the major that it was built for is known, so the names are those of every major.
    is_guessed: bool = False
    hint: Hint | None = None


def openings(
    path: str, facts: ElfFacts, package: Package | None, subject: Subject, catalog: Catalog
) -> list[Opening]:
    """`package` is the one that has the binary."""
    known = _known(path, facts, package, subject, catalog)
    known += (_of_note(each, path in subject.binaries) for each in facts.declared)
    if path not in subject.binaries or facts.stubs or not facts.symbols.calls_dlopen:
        return known
    own = (*facts.needed, facts.soname or path, *(each.names[0] for each in known))
    taken = set(map(catalog.library_key, own))
    # Of several names for one library, the code takes whichever it finds.
    names = grouped(sorted(facts.library_names, reverse=True), stem_of)
    # A library without a soname exists only as an archive.
    for library in (each for each in catalog.gpu_libraries if each.sonames or each.suffixes):
        if library.telltale in facts.telltales and not names.get(stem := library.stems[0]):
            major = _own_major(path, facts, package, subject, catalog)
            names[stem] = list(_versioned(stem, catalog, major).names)
    named = (
        Opening(tuple(same), "optional", hint="named")
        for stem, same in names.items()
        if (each := catalog.gpu_library(stem)) and not each.driver and each.title not in taken
        # Code for one platform often has the names of another's libraries too.
        if subject.gpu.is_named(each.platform)
    )
    return [*known, *named]


def other_names(facts: ElfFacts, opened: list[Opening], catalog: Catalog) -> list[list[str]]:
    """The libraries, not the GPU's, that a binary only names. Each may have several names."""
    if not facts.symbols.calls_dlopen:
        return []
    own = (*facts.needed, facts.soname or "", *(name for each in opened for name in each.names))
    names = grouped(sorted(facts.library_names, reverse=True), stem_of)
    taken = set(map(stem_of, own))
    return [v for stem, v in names.items() if stem not in taken and not catalog.gpu_library(stem)]


def _of_note(declared: Declared, is_own: bool) -> Opening:
    if declared.priority == "required":
        return Opening(declared.names, "required")
    is_missed = is_own and declared.priority != "suggested"
    return Opening(declared.names, "optional", hint="recommended" if is_missed else None)


def _known(
    path: str, facts: ElfFacts, package: Package | None, subject: Subject, catalog: Catalog
) -> list[Opening]:
    """By its stubs, or by a rule file."""
    own_name = facts.soname or path.rpartition("/")[2]
    rules = [rule for rule in catalog.opens if matches(own_name, rule.by)]
    if not (facts.stubs or rules):
        return []
    major, is_own = _own_major(path, facts, package, subject, catalog), path in subject.binaries
    found = [_of_stub(stub, catalog, major, subject.opens_bare_names) for stub in facts.stubs]
    # A stub tells the exact name, which is better than a rule file's guess.
    stubbed = {catalog.stem_of_stub(stub.name) for stub in facts.stubs}
    for rule in (each for each in rules if facts.has_gpu_code or not each.if_gpu_code):
        choices = [
            _versioned(stem, catalog, major) for stem in rule.libraries if stem not in stubbed
        ]
        for name in sorted(facts.library_names):
            if matches(name, rule.mentions):
                own_suffix = "" if suffix_of(name) else suffix_of(own_name)
                choices.append(
                    Opening((f"{name}.{own_suffix}" if own_suffix else name,), "required")
                )
        for choice in choices:
            if (
                choice.names
                and own_name not in choice.names
                and set(choice.names).isdisjoint(facts.needed)
            ):
                library = catalog.gpu_library(choice.names[0])
                # A framework's build for ROCm has the same file names as its build for CUDA.
                if library and is_own and not subject.gpu.is_named(library.platform):
                    continue
                need = rule.need or (library.need if library else "required")
                found.append(choice._replace(need=need))
    return list(dict.fromkeys(found))


def _own_major(
    path: str, facts: ElfFacts, package: Package | None, subject: Subject, catalog: Catalog
) -> int | None:
    """The GPU platform's major that this binary was built for, by the nearest evidence.

    What the user expects is none, and the subject's label is the last resort.
    """
    readable = (f"{catalog.stem_of_stub(s.name)}.so.{s.suffix}" for s in facts.stubs if s.suffix)
    libraries = ((catalog.gpu_library(name), name) for name in (*facts.needed, *readable))
    fitting = [
        majors for library, name in libraries if library and (majors := library.majors_of(name))
    ]
    common = frozenset.intersection(*fitting) if fitting else frozenset()
    framework, claims = subject.framework, subject.claims
    labels = (
        framework and framework.marked_major(subject.source.site_relative(path)),
        package and subject.major_of(package),
        *(claim.major for claim in claims),
    )
    labelled = next((major for major in labels if isinstance(major, int)), None)
    # A major that the table does not know may have kept a soname of the one before.
    is_known = not catalog.is_newer(subject.gpu.name, str(labelled or ""))
    return min(common) if len(common) == 1 and is_known else labelled


def _versioned(stem: str, catalog: Catalog, major: int | None) -> Opening:
    if not (library := catalog.gpu_library(stem)):
        return Opening((f"{stem}.so",), "optional")
    is_guessed = bool(library.sonames) and major not in library.sonames
    names = library.versioned_names(stem, None if is_guessed else major)
    return Opening(names, library.need, is_guessed=is_guessed)


def _of_stub(stub: Stub, catalog: Catalog, major: int | None, may_be_bare: bool) -> Opening:
    stem = catalog.stem_of_stub(stub.name)
    library, versioned = catalog.gpu_library(stem), _versioned(stem, catalog, major)
    if stub.suffix is not None:
        return Opening((f"{stem}.so.{stub.suffix}".rstrip("."),), versioned.need)
    if library and versioned.names and (library.always_versioned or not may_be_bare):
        return versioned
    names = tuple(dict.fromkeys((f"{stem}.so", *versioned.names)))
    return versioned._replace(names=names, suffix_unknown=True)


def usual_libraries(subject: Subject, catalog: Catalog) -> list[str]:
    """The GPU libraries that such a build asks for, by the table and without its binaries."""
    names: list[str] = []
    for build in usual_builds(subject):
        names += (f"{stem}.so" for stem in build.bare_names)
        for stem in build.libraries:
            names += _versioned(stem, catalog, subject.likely_major).names[:1]
    return names


def usual_builds(subject: Subject) -> list[UsualBuild]:
    builds = subject.framework.usual_builds if subject.framework else ()
    return [
        build
        for build in builds
        if (package := subject.package(*build.packages)) and within(package.version, build.versions)
        if package.ecosystem == build.ecosystem and (subject.claims or build.always)
    ]


def preloaded_paths(source: Source, preload: Preload) -> Iterator[str]:
    """The files that a framework's Python code would load first, in its order."""
    patterns = list(preload.paths)
    if preload.script and preload.call:
        text = "".join(source.tree.text(path) or "" for path in source.in_site(preload.script))
        patterns = [
            pattern.replace("{folder}", call["folder"]).replace("{library}", library)
            for call in re.finditer(preload.call, text)
            for library in re.findall(r"[\w.+-]+", call["libraries"])
            for pattern in preload.paths
        ]
    for pattern in dict.fromkeys(patterns):
        yield from source.in_site(pattern)


def asks_for(subject: Subject, tool: Tool) -> bool:
    is_needed = within(subject.packages[0].version, tool.versions)
    if not (is_needed and (named := tool.if_named)):
        return is_needed
    texts = (subject.source.tree.text(path) or "" for path in subject.source.in_site(named.module))
    strings = {each for text in texts for each in strings_in(text)}
    return named.string in strings and not any(matches(each, named.unless) for each in strings)


def find_tool(environment: Environment, subject: Subject, backend: Binary, tool: Tool) -> Lookup:
    attempts = []
    for folder in dict.fromkeys(_folders(environment, subject, backend, tool)):
        path = posixpath.join(folder.path, posixpath.basename(tool.path))
        found = environment.tree.locate(path)
        if not isinstance(found, Found):
            attempts.append(Attempt(folder, found))
        elif problem := _unusable(found, tool):
            attempts.append(Attempt(folder, problem))
        else:
            search = Search(Candidate(path, found, folder.via, None), tuple(attempts))
            return Lookup(backend.path, tool.name, "exec", "found", found.path, path, search)
    nowhere = Search(None, tuple(attempts))
    return Lookup(backend.path, tool.name, "exec", "missing", None, None, nowhere)


def _unusable(found: Found, tool: Tool) -> str | None:
    if not found.entry.contents_known:
        return None
    if found.entry.kind != "file" or not found.entry.size:
        return "empty"
    return "not executable" if tool.program and not found.entry.executable else None


def _folders(
    environment: Environment, subject: Subject, backend: Binary, tool: Tool
) -> Iterator[Folder]:
    """The toolkits that it is told of, then PATH, then the toolkits near itself."""
    assert subject.framework
    source, under_root = subject.source, posixpath.dirname(tool.path)
    version = subject.packages[0].version
    roots = [root for root in subject.framework.tool_roots if within(version, root.versions)]
    bases = {
        "site-packages": source.site_folders,
        "prefix": (source.prefix,),
        "backend": (posixpath.dirname(backend.path), posixpath.dirname(backend.opened_as)),
    }

    def relative_to(kind: str, where: str) -> Iterator[Folder]:
        text = f"a {subject.gpu.name} root {where}"
        via = Via("site" if kind == "site-packages" else "other", text)
        for root in roots:
            for base in bases[kind] if root.relative_to == kind else ():
                yield Folder(posixpath.join(base, root.path, under_root), via)

    yield from (Folder(posixpath.join(r.path, under_root), r.via) for r in environment.tool_roots)
    yield from relative_to("site-packages", "in site-packages")
    yield from relative_to("prefix", "in the prefix")
    if tool.program:
        yield from environment.program_path
    yield from relative_to("backend", f"near {posixpath.basename(backend.path)}")
