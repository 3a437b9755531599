"""What a binary needs only at run time: the libraries that it opens, and the tools that it uses."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from recipe_lint.linking.environment import Environment, Folder, Via
from recipe_lint.linking.loader import Lookup
from recipe_lint.linking.search import Attempt, Candidate, Search
from recipe_lint.linking.subject import Binary, Subject
from recipe_lint.model.binary import ElfFacts, Stub
from recipe_lint.model.catalog import Catalog
from recipe_lint.model.facts import Need, Preload, Tool, suffix_of
from recipe_lint.model.source import Source
from recipe_lint.model.tree import Found
from recipe_lint.support.text import matches
from recipe_lint.support.versions import within


class Opening(NamedTuple):
    # Any of them will do. There are several only where the exact name is not known.
    names: tuple[str, ...]
    need: Need
    # The binary may be asking for the bare name; its suffix could not be read.
    suffix_unknown: bool = False


def openings(path: str, facts: ElfFacts, catalog: Catalog, major: int | None) -> list[Opening]:
    found = [_of_stub(stub, catalog, major) for stub in facts.stubs]
    # A stub tells the exact name, which is better than a rule file's guess.
    stubbed = {catalog.stem_of_stub(stub.name) for stub in facts.stubs}
    own_name = facts.soname or path.rpartition("/")[2]
    for rule in catalog.opens:
        if not matches(own_name, rule.by) or (rule.if_gpu_code and not facts.has_gpu_code):
            continue
        stems = (stem for stem in rule.libraries if stem not in stubbed)
        choices = [_versioned(stem, catalog, major) for stem in stems]
        for name in sorted(facts.library_names):
            if matches(name, rule.mentions):
                own_suffix = "" if suffix_of(name) else suffix_of(own_name)
                choices.append((f"{name}.{own_suffix}" if own_suffix else name,))
        for names in choices:
            if names and own_name not in names and names[0] not in facts.needed:
                library = catalog.gpu_library(names[0])
                found.append(Opening(names, rule.need or (library.need if library else "required")))
    return list(dict.fromkeys(found))


def _versioned(stem: str, catalog: Catalog, major: int | None) -> tuple[str, ...]:
    library = catalog.gpu_library(stem)
    return library.versioned_names(stem, major) if library else (f"{stem}.so",)


def _of_stub(stub: Stub, catalog: Catalog, major: int | None) -> Opening:
    stem = catalog.stem_of_stub(stub.name)
    library = catalog.gpu_library(stem)
    need = library.need if library else "optional"
    if stub.suffix is not None:
        return Opening((f"{stem}.so.{stub.suffix}".rstrip("."),), need)
    versioned = _versioned(stem, catalog, major)
    if library and library.always_versioned and versioned:
        return Opening(versioned, need)
    return Opening(tuple(dict.fromkeys((f"{stem}.so", *versioned))), need, suffix_unknown=True)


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
