"""Where a backend looks for the tools that it compiles with."""

import posixpath
from collections.abc import Iterator

from recipe_lint.linking.environment import Environment, Folder, Via
from recipe_lint.linking.loader import Lookup
from recipe_lint.linking.search import Attempt, Candidate, Search
from recipe_lint.linking.subject import Binary, Subject
from recipe_lint.model.facts import Tool
from recipe_lint.model.tree import Found
from recipe_lint.support.versions import within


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
    roots = [
        r for r in subject.framework.tool_roots if within(subject.packages[0].version, r.versions)
    ]
    bases = {
        "site-packages": source.site_folders,
        "prefix": (source.prefix,),
        "backend": (posixpath.dirname(backend.path), posixpath.dirname(backend.opened_as)),
    }

    def relative_to(kind: str, where: str) -> Iterator[Folder]:
        via = Via(
            "site" if kind == "site-packages" else "other", f"a {subject.gpu.name} root {where}"
        )
        for root in roots:
            for base in bases[kind] if root.relative_to == kind else ():
                yield Folder(posixpath.join(base, root.path, under_root), via)

    yield from (Folder(posixpath.join(r.path, under_root), r.via) for r in environment.tool_roots)
    yield from relative_to("site-packages", "in site-packages")
    yield from relative_to("prefix", "in the prefix")
    if tool.program:
        yield from environment.program_path
    yield from relative_to("backend", f"near {posixpath.basename(backend.path)}")
