"""`wrong-architecture`: binaries for another CPU than the package's."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from recipe_lint.checks import evidence
from recipe_lint.checks.base import (
    Context,
    Examined,
    Results,
    check,
)
from recipe_lint.linking.subject import Binary
from recipe_lint.model.report import Hit
from recipe_lint.support.groups import grouped
from recipe_lint.support.text import listing


class Foreign(NamedTuple):
    # By CPU: the words that, in a path or a package name, say that a file is meant for it.
    cpu_words: Mapping[str, tuple[str, ...]] = {}


@check("binaries-native", "binaries")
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
