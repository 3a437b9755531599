"""Faults of a single binary."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from recipe_lint.checks import evidence
from recipe_lint.checks.base import (
    NEEDS_PAYLOAD,
    CannotTell,
    Context,
    DoesNotApply,
    Examined,
    NoParameters,
    Results,
    check,
)
from recipe_lint.linking.alternatives import unused_alternatives
from recipe_lint.linking.subject import Binary
from recipe_lint.model.binary import Damage, is_library_name
from recipe_lint.model.package import EcosystemName
from recipe_lint.model.report import Hit
from recipe_lint.model.tree import is_under
from recipe_lint.support.groups import grouped
from recipe_lint.support.text import listing, matches


@check("binaries-intact", NoParameters, "metadata")
def binaries_intact(context: Context, _: NoParameters) -> Results:
    damaged = dict(context.subject.damaged)
    names = {path: path for path in damaged}
    if context.subject.why_unread:
        yield CannotTell(context.subject.why_unread)
    elif context.source.quick:
        yield CannotTell(
            "--quick sees only the libraries that are listed as empty", NEEDS_PAYLOAD.without
        )
    else:
        named = (p for each in context.subject.packages for p in each.paths if is_library_name(p))
        yield Examined(len({*context.graph.facts, *named}), "file")
        for edge in context.graph.edges:
            winner = edge.lookup.search.winner
            if edge.lookup.outcome == "unloadable" and edge.need != "optional" and winner:
                assert isinstance(winner.facts, Damage)
                damaged.setdefault(winner.found.path, winner.facts)
                names[winner.found.path] = edge.lookup.name
    for path, damage in damaged.items():
        owner = context.environment.owner(path)
        values = {
            "binary": evidence.name_of(path),
            "reason": damage.reason,
            "package": owner.name if owner else "its package",
        }
        lines = (f"{context.source.show(path)}: {damage.reason}",)
        case = "installed" if context.source.installed else "default"
        yield Hit(values, path, lines, case, context.catalog.keys_of(names[path]))


@check("stack-not-executable", NoParameters, "binaries")
def stack_not_executable(context: Context, _: NoParameters) -> Results:
    graph, own = context.graph, context.subject.binaries
    if context.environment.is_musl:
        yield DoesNotApply()  # Its loader pays no heed.
        return
    needed = (path for path in graph.facts if graph.needs.get(path, "optional") != "optional")
    libraries = sorted(path for path in needed if graph.facts[path].kind == "library")
    yield Examined(len(libraries), "library")
    offenders = [path for path in libraries if graph.facts[path].executable_stack]

    def provider(path: str) -> str:
        owner = context.environment.owner(path)
        return "" if path in own else owner.name if owner else "its package"

    for package, paths in grouped(offenders, provider).items():
        paths.sort(key=lambda path: -graph.facts[path].size)
        lines = tuple(f"{context.source.show(path)} asks for an executable stack" for path in paths)
        values = {"binary": listing(map(evidence.name_of, paths), 2), "package": package}
        case = "dependency" if package else "default"
        yield Hit(values, paths[0], lines, case, ("executable stack",), files=paths)


class Foreign(NamedTuple):
    # By CPU: the words that, in a path or a package name, say that a file is meant for it.
    cpu_words: Mapping[str, tuple[str, ...]] = {}


@check("binaries-native", Foreign, "binaries")
def binaries_native(context: Context, foreign: Foreign) -> Results:
    subject = context.subject
    native = len(subject.binaries) if subject.platform.machine else 0
    yield Examined(native + len(subject.foreign), "binary")
    strays = (binary for binary in subject.foreign if not _is_on_purpose(binary, foreign, context))
    for machine, binaries in grouped(strays, lambda binary: binary.facts.machine).items():
        paths = [binary.path for binary in binaries]
        names = listing(map(evidence.name_of, paths), 2)
        values = {"binary": names, "found": machine, "expected": subject.platform.machine}
        lines = tuple(f"{context.source.show(path)} is for {machine}" for path in paths)
        about = tuple(key for path in paths for key in context.catalog.keys_of(path))
        yield Hit(values, paths[0], lines, about=about, files=paths)


def _is_on_purpose(binary: Binary, foreign: Foreign, context: Context) -> bool:
    """Cross toolchains and multi-platform tools name the CPU that a file is for."""
    machine = binary.facts.machine
    path = context.source.show(binary.path)
    # A wrong cross build also puts the wrong CPU in an extension's name, so that does not count.
    text = f"{binary.package.name}/{re.sub(r'[.]cpython-[^/]*$', '', path)}".lower()
    if path.startswith("bin/"):
        return False  # bin/aarch64-linux-gcc runs on the package's own CPU.
    words = "|".join(map(re.escape, (machine, *foreign.cpu_words.get(machine, ()))))
    return bool(re.search(rf"(?<![a-z0-9])({words})(?![a-z0-9]|[-_]64)", text))


class Allowed(NamedTuple):
    # Shell patterns for absolute entries that are no leak.
    allowed: tuple[str, ...] = ()
    # Ecosystems whose tools leave such entries, and the folders where they still matter.
    usual_in: tuple[EcosystemName, ...] = ()
    writable: tuple[str, ...] = ()


@check("run-paths-relocatable", Allowed, "binaries")
def run_paths_relocatable(context: Context, parameters: Allowed) -> Results:
    unused = unused_alternatives(context.subject)
    leaks = [
        (binary.path, entry)
        for binary in context.subject.binaries.values()
        if binary.path not in unused
        for entry in binary.facts.run_paths
        if entry.startswith("/") and not matches(entry, parameters.allowed)
        if not _is_relocated(entry, binary, context)
    ]
    yield Examined(len(context.subject.binaries), "binary")
    if leaks:
        leaks.sort(key=lambda leak: not matches(leak[1], parameters.writable))
        is_usual = context.subject.ecosystem in parameters.usual_in
        case = "inert" if is_usual and not matches(leaks[0][1], parameters.writable) else "default"
        lines = tuple(f"{context.source.show(p)} has the run path {entry}" for p, entry in leaks)
        names = listing((evidence.name_of(path) for path, _ in leaks), 2)
        files = [path for path, _ in leaks]
        yield Hit({"binary": names, "path": leaks[0][1]}, files[0], lines, case, files=files)


def _is_relocated(entry: str, binary: Binary, context: Context) -> bool:
    listed = binary.package.files.get(binary.path)
    placeholder = listed.placeholder if listed else None
    if not context.source.installed:
        return bool(placeholder and is_under(entry, context.source.prefix))
    if context.source.is_hermetic:
        return context.source.tree.covers(entry)
    if is_under(entry, context.source.prefix):
        return True
    if not placeholder:
        return False
    # The installer wrote the prefix there, and the environment may have been moved since. But it
    # left alone what leads to the build's other folders, which are beside the placeholder.
    return not (placeholder.count("/") > 2 and is_under(entry, placeholder.rpartition("/")[0]))
