"""Text from a package, kept from being read as a command by the CI system that logs it."""

import json
import re

from recipe_lint.support.text import printable

# GitHub obeys `##[name]`, and Azure `##vso[name]`, anywhere in a line.
_COMMAND = re.compile(r"(?<=#)#(?=(?:vso)?\[)", re.I)


def without_commands(text: str, hash_sign: str) -> str:
    """`hash_sign` is another way to write `#` in the format at hand."""
    return _COMMAND.sub(lambda _: hash_sign, text)


def for_log(text: str) -> str:
    """One harmless line. GitHub also obeys a line that starts with `::`."""
    return re.sub(r"^( *):(?=:)", r"\1\\x3a", without_commands(printable(text), r"\x23"))


def fence_for(text: str, shortest: int) -> str:
    """Backticks that nothing in the text can close."""
    return "`" * max(shortest, 1 + max(map(len, re.findall("`+", text)), default=0))


def as_json(document: object) -> str:
    return without_commands(json.dumps(document, indent=2), r"\u0023") + "\n"
