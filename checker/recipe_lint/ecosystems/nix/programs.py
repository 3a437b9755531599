"""The programs of a store path: what their wrappers set, what is behind those, and their glibc."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from recipe_lint.ecosystems.nix.store import STORE_NAME, StoreTree, store_path_of
from recipe_lint.model.binary import ElfFacts, ElfRequest
from recipe_lint.support import limits

_MOST_WRAPPERS = 8
_VARIABLE = re.compile(r"\b(LD_LIBRARY_PATH|(?:NIX_|GUIX_)?PYTHONPATH|PATH)\b")
_PATH = re.compile(r"(?<![\w}/])/[\w+.?=/-]+")
_STARTS = re.compile(r"(?m)(?:^\s*exec |makeCWrapper )(.+)")
_PROGRAM = re.compile(r"/bin/\.?python[\d.]*(-wrapped_*|-real)?\Z")


class Unwrapped(NamedTuple):
    program: str | None
    # By variable: the folders that the wrappers put in it.
    variables: dict[str, list[str]]


def find_python(tree: StoreTree, prefixes: Sequence[str]) -> str | None:
    paths = (f"{prefix}/bin/{name}" for prefix in prefixes for name in ("python", "python3"))
    return next(filter(tree.find, paths), None)


def unwrap(tree: StoreTree, path: str | None) -> Unwrapped:
    """A wrapper is a shell script, or a small program that carries its arguments as text."""
    variables: dict[str, list[str]] = {}
    for _ in range(_MOST_WRAPPERS):
        found = tree.find(path) if path else None
        if not found or found.entry.kind != "file":
            break
        is_small = (found.entry.size or 0) < limits.MIB
        text = (tree.text(found.path) or "") if is_small else ""
        if not (text.startswith("#!") or "makeCWrapper" in text):
            return Unwrapped(found.path, variables)
        _read_variables(text, variables)
        started = (path for line in _STARTS.findall(text) for path in _PATH.findall(line)[:1])
        programs = (*started, *filter(_PROGRAM.search, _PATH.findall(text)))
        path = next((p for p in programs if tree.find(p) not in (None, found)), None)
    return Unwrapped(None, variables)


def wrapped_programs(tree: StoreTree, paths: Iterable[str]) -> dict[str, list[str]]:
    """Each program that a wrapper among these files starts, with the LD_LIBRARY_PATH it gets."""
    behind = {path: unwrap(tree, path) for path in paths if "/bin/" in path or "/libexec/" in path}
    # The outermost wrapper comes last, since the inner ones have names that start with a dot.
    return {
        each.program: each.variables["LD_LIBRARY_PATH"]
        for _, each in sorted(behind.items())
        if each.program and "LD_LIBRARY_PATH" in each.variables
    }


def _read_variables(text: str, variables: dict[str, list[str]]) -> None:
    for line in re.split(r"[\n\0]", text):
        name = _VARIABLE.search(line)
        # makeWrapper takes a folder out with a substitution before it adds it again.
        if not name or re.search(rf"\$\{{{name[1]}/", line):
            continue
        folders, known = _PATH.findall(line, name.end()), variables.get(name[1], [])
        is_suffix = "--suffix" in line or re.search(rf"=\"?\$\{{?{name[1]}", line)
        merged = [*known, *folders] if is_suffix else [*folders, *known]
        variables[name[1]] = list(dict.fromkeys(merged))


def loader_of(tree: StoreTree, program: str | None) -> str | None:
    facts = tree.binary(program, ElfRequest(contents=False)) if program else None
    return facts.interpreter if isinstance(facts, ElfFacts) else None


def default_folders(tree: StoreTree, loader: str | None, closure: Sequence[str]) -> list[str]:
    """glibc's own lib, then those that are compiled into its loader, such as libgcc's."""
    found = tree.find(loader) if loader else None
    if found:
        glibc = store_path_of(found.path)
    else:
        glibc = next((path for path in closure if tree.find(f"{path}/lib/libc.so.6")), None)
        found = next(filter(None, map(tree.find, tree.glob(f"{glibc}/lib", "ld*.so.*"))), None)
    if glibc is None:
        return []
    text = (tree.text(found.path) or "") if found else ""
    compiled_in = re.findall(rf"({re.escape(tree.store)}/{STORE_NAME}/lib)/\0", text)
    return list(dict.fromkeys([posixpath.join(glibc, "lib"), *compiled_in]))
