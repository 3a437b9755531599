"""The options that a script gives to its build system, in whichever form it spells them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from recipe_lint.model.recipe import UNKNOWN, Command, Script
from recipe_lint.shell.reader import DECLARATIONS

# `-DNAME=value`, `-D NAME:BOOL=value`, `NAME=value`, `--name=value` or `--name`. The value is not
# consumed, since it may hold further options, as in `CMAKE_ARGS=-DNAME=value`.
_OPTION = re.compile(
    r"""(?<![^\s=;"'.])(-D ?|--)?([A-Za-z][\w-]{0,99})(?::[A-Z]{1,9})?"""
    r"""(?==["']?([^\s;"']{0,256})|[\s"']|$)"""
)
_ASSIGNMENT = re.compile(r"\w+=")
_NEGATIVE = re.compile(r"(?:^|_)(?:NO|DISABLE|WITHOUT|SKIP)_")
_YES = ("1", "on", "yes", "y", "true", "enabled")
_NO = ("0", "off", "no", "n", "false", "disabled")


class Option(NamedTuple):
    # In upper case, with "_" for "-".
    name: str
    # None for a flag such as `--enable-cuda`.
    value: str | None
    written: str
    command: Command

    @property
    def is_on(self) -> bool | None:
        """Whether what it names is wanted: NO_CUDA=1 is off. None if its value does not say."""
        # `--with-cuda=/usr/local/cuda` says where it is, and so that it is wanted.
        is_path = self.written.startswith("--") and "/" in (self.value or "")
        value = "on" if self.value is None or is_path else self.value.lower()
        return (value in _YES) != bool(_NEGATIVE.search(self.name)) if value in _YES + _NO else None


def options_in(script: Script) -> list[Option]:
    """Without those that a later one overrides. Each command that is run keeps its own."""
    exports = (each.words[1:] for each in script.commands if each.words[0] == "export")
    exported = {word.partition("=")[0] for words in exports for word in words}
    run: dict[tuple[int, str], Option] = {}
    assigned: dict[str, Option] = {}
    doubtful = []
    for index, command in enumerate(script.commands):
        is_setting = command.words[0] in DECLARATIONS or all(map(_ASSIGNMENT.match, command.words))
        # A variable that is not exported counts only where the script uses it.
        variables = {word.partition("=")[0] for word in command.words if is_setting} - exported
        for option in _of_command(command, variables):
            if not command.is_certain:
                doubtful.append(option)
            elif is_setting:
                assigned[option.name] = option
            else:
                assigned.pop(option.name, None)
                run[index, option.name] = option
    return [*run.values(), *assigned.values(), *doubtful]


def _of_command(command: Command, variables: set[str]) -> Iterator[Option]:
    for match in () if command.is_message else _OPTION.finditer(command.text):
        start, name, value = match.groups()
        if (value is not None or start == "--") and (start or name not in variables):
            written = match[0] + ("" if value is None else f"={value.replace(UNKNOWN, '%')}")
            yield Option(name.upper().replace("-", "_"), value, written, command)
