"""The files of the modules that an exception implicates, likeliest first."""

from __future__ import annotations

import linecache
import re
import sys
import traceback
from collections.abc import Iterator
from itertools import zip_longest
from types import ModuleType
from typing import Any

_DOTTED_NAME = re.compile(r"[A-Za-z_]\w*(?:\.\w+)*")


def suspects(error: BaseException) -> list[str]:
    chain: list[BaseException] = []
    current: BaseException | None = error
    while current and current not in chain:
        chain.append(current)
        current = current.__cause__ or current.__context__
    # Each error's best suspect before any one's second, since a cause may be a mere copy.
    ranks = zip_longest(*map(_of, reversed(chain)))
    return list(dict.fromkeys(path for rank in ranks for path in rank if path))[:64]


def _of(error: BaseException) -> Iterator[str]:
    """Where it was raised; the modules that this line and the message name; then the callers."""
    stack = list(traceback.walk_tb(error.__traceback__))[::-1]
    # Python's own library is only ever the messenger.
    stack = [(frame, line) for frame, line in stack if "-packages/" in frame.f_code.co_filename]
    yield from (frame.f_code.co_filename for frame, _ in stack[:1])
    yield from _places(getattr(error, "obj", None))
    for frame, line in stack[:1]:
        names = {**frame.f_globals, **frame.f_locals}
        for word in _DOTTED_NAME.findall(linecache.getline(frame.f_code.co_filename, line)):
            yield from _places(names.get(word.partition(".")[0]))
    for word in _DOTTED_NAME.findall(str(error)[:1000]):
        yield from _places(sys.modules.get(word) or sys.modules.get(word.partition(".")[0]))
    yield from (frame.f_code.co_filename for frame, _ in stack[1:])


def _places(module: Any) -> list[str]:
    """A namespace package has folders and no file."""
    if not isinstance(module, ModuleType):
        return []
    facts = vars(module)
    try:
        return [facts["__file__"]] if facts.get("__file__") else list(facts.get("__path__", ()))
    except KeyError:  # A namespace's folders follow from its parent, whose import has failed.
        return []
