"""The user's variables: which are shown, and what the probe gets."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from recipe_lint.runtime.isolation import with_probe_defaults

_SEPARATORS = {"LD_LIBRARY_PATH": "[:;]", "LD_PRELOAD": "[: ]", "PYTHONPATH": ":", "PATH": ":"}


def relevant(variables: Mapping[str, str], *names: str) -> dict[str, str]:
    """No other variable ever appears in a report."""
    shown = (*names, "LD_LIBRARY_PATH", "LD_PRELOAD", "PYTHONPATH")
    return {name: variables[name] for name in shown if name in variables}


def entries(variables: Mapping[str, str], name: str) -> list[str]:
    """A list's entries, spelled so that they mean the same from any working folder."""
    written = re.split(_SEPARATORS[name], variables[name]) if variables.get(name) else []
    if name == "LD_PRELOAD":
        return [_absolute(each) if "/" in each else each for each in dict.fromkeys(written) if each]
    return [_absolute(each) for each in dict.fromkeys(written)]


def for_probe(variables: Mapping[str, str], scratch: Path) -> dict[str, str]:
    """All of the user's, but for those that every probe sets itself."""
    lists = {name: ":".join(entries(variables, name)) for name in _SEPARATORS if name in variables}
    return with_probe_defaults({**variables, **lists}, scratch)


def _absolute(entry: str) -> str:
    # Not `abspath`: ".." after a link leaves the link's target.
    return entry if entry.startswith(("/", "$")) else os.path.join(os.getcwd(), entry)


def without(variables: Mapping[str, str], *names: str) -> dict[str, str]:
    return {name: value for name, value in variables.items() if name not in names}
