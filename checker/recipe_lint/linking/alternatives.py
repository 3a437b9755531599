"""Back ends of which a run loads only some."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from recipe_lint.linking.subject import Subject
from recipe_lint.model.facts import Alternatives
from recipe_lint.support.text import matches
from recipe_lint.support.versions import within


class Choice(NamedTuple):
    # Real paths.
    unused: list[str]
    # Where another package decides: the name that it asks for, whether it exists, and the evidence.
    asked: str | None = None
    exists: bool = False
    because: str = ""


def choices(subject: Subject) -> Iterator[Choice]:
    for group in subject.framework.alternatives if subject.framework else ():
        fits = not group.ecosystems or subject.ecosystem in group.ecosystems
        if fits and within(subject.packages[0].version, group.versions):
            yield _choose(group, subject)


def unused_alternatives(subject: Subject) -> set[str]:
    return {path for choice in choices(subject) for path in choice.unused}


def _choose(group: Alternatives, subject: Subject) -> Choice:
    source = subject.source
    names = {path: source.site_relative(each.opened_as) for path, each in subject.binaries.items()}
    names = {path: name for path, name in names.items() if matches(name, group.files)}
    texts = map(source.tree.text, source.in_site(group.follows.file)) if group.follows else ()
    version = group.follows and re.search(group.follows.pattern, "".join(filter(None, texts)))
    if not (group.follows and version and group.selected):
        return Choice([path for path, name in names.items() if not matches(name, group.for_gpu)])
    patterns = [
        each.replace("{major}", version["major"]).replace("{minor}", version["minor"])
        for each in group.selected
    ]
    fitting = (path for each in patterns for path in sorted(names) if matches(names[path], [each]))
    chosen = next(fitting, None)
    because = f"{group.follows.file} has {version[0]}"
    return Choice([path for path in names if path != chosen], patterns[0], bool(chosen), because)
