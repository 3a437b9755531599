"""For a finding in an image: the layers and the steps of its build that lead to it."""

import re
from collections.abc import Iterator

from recipe_lint.checks.base import Context
from recipe_lint.model.facts import stem_of
from recipe_lint.model.report import Hit

_MOST_LINES = 4


def layers_at_fault(hit: Hit, message: str, context: Context) -> tuple[str, ...]:
    if context.machine.files_of != "image":
        return ()
    lines = [*_deletions(hit, message, context)] or [*_additions(hit, context)]
    return tuple(dict.fromkeys(lines))[:_MOST_LINES]


def _deletions(hit: Hit, message: str, context: Context) -> Iterator[str]:
    """Of what was searched for in vain, or of a file that the message names."""
    keys = context.catalog.keys_of
    failed = [
        x.name for x in context.graph.lookups() if x.failed and {*keys(x.name)} & {*hit.about}
    ]
    named = re.findall(r"[\w+-]+\.(?:so|py|bc|h)\b", message)
    tools = {tool.name: tool.path for tool in context.subject.tools}
    for name in () if hit.intruder else (*failed, *named):
        deleted = context.source.tree.deleted(stem_of(tools.get(name, name)))
        # Builds delete many files, so only one that was missed, or that a package lists, counts.
        listed = [each for each in deleted if context.environment.owner(each[0])]
        for path, layer in (listed or (deleted if name in failed else ()))[:1]:
            yield f"{layer} deleted {context.source.show(path)}"


def _additions(hit: Hit, context: Context) -> Iterator[str]:
    keys = context.catalog.keys_of
    found = (x.path for x in context.graph.lookups() if {*keys(x.name)} & {*hit.about})
    path = hit.intruder or next(filter(None, found), hit.file)
    if path and (layer := context.source.tree.layer_of(path)):
        yield f"{context.source.show(path)} is from {layer}"
    for name, step in context.machine.set_by.items() if hit.intruder else ():
        if any(line.endswith(f"({name})") for line in hit.evidence):
            yield f"{name} is from {step}"
