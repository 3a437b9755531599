"""Text for a terminal or a log: escaped, wrapped, and coloured if that is wanted."""

import logging
import re
import shutil
import textwrap
from collections.abc import Iterable

from recipe_lint.output.common import for_log
from recipe_lint.support.errors import log

_WIDTH_OF_A_LOG = 100
_NARROWEST = 60
_COLOURS = {
    "error": "1;31",
    "failed": "1;31",
    "warning": "1;33",
    "inconclusive": "1;33",
    "note": "1;36",
    "passed": "32",
    "fix": "1;32",
    "bold": "1",
    "dim": "2",
}


def paragraphs(blocks: Iterable[Iterable[str]]) -> str:
    """Blocks of lines, with an empty line between them. A block with no text is left out."""
    return "\n\n".join(filter(None, map("\n".join, blocks))) + "\n"


class Painter:
    """Escapes text, and colours it if asked to."""

    def __init__(self, colour: bool) -> None:
        self._colour = colour
        self.width = max(_NARROWEST, shutil.get_terminal_size((_WIDTH_OF_A_LOG, 0)).columns)
        # With -v.
        self.is_verbose = log.isEnabledFor(logging.DEBUG)

    def __call__(self, text: str, style: str = "") -> str:
        code = _COLOURS.get(style) if self._colour else None
        return f"\x1b[{code}m{for_log(text)}\x1b[0m" if code else for_log(text)

    def wrap(
        self, text: str, style: str = "", label: str = "", label_style: str = "", indent: str = "  "
    ) -> list[str]:
        """Lines that fit: the first starts with `label`, and the others with `indent`.

        A path, or a command in backticks, stays on one line so that it can be copied.
        """
        # Escaped text has no NUL, so that can stand for a space at which no line may break.
        glued = re.sub("`[^`]*`", lambda match: match[0].replace(" ", "\0"), for_log(text))
        lines = textwrap.wrap(
            glued,
            self.width,
            initial_indent=label,
            subsequent_indent=indent,
            break_long_words=False,
            break_on_hyphens=False,
        )
        first, *others = [line.replace("\0", " ") for line in lines] or [label]
        return [
            self(label, label_style) + self(first[len(label) :], style),
            *(self(indent, "dim") + self(line[len(indent) :], style) for line in others),
        ]
