"""How conda writes platforms and recipes. The rendering worker needs only this, and no rattler."""

import re

from recipe_lint.model.requirement import Platform
from recipe_lint.support.errors import CheckError

# The files of a recipe that are read.
RECIPE_FILE = re.compile(r"(parent/)?[^/]+\.(yaml|template|jinja2?|j2)|.+\.(sh|bash)")
# Such as `run: [numpy]`, whose brackets conda-build takes for a selector.
ONE_LINE_LIST = re.compile(r"[\s-]*(?:[\w.-]+:\s*)?\[[^#]*[^\s\[#]\s*\]")
_MACHINES = {"64": "x86_64", "32": "i686", "arm64": "aarch64", "armv6l": "arm", "armv7l": "arm"}


def platform_of(subdir: str) -> Platform:
    system, _, machine = subdir.partition("-")
    return Platform(system, _MACHINES.get(machine, machine)) if machine else Platform()


def subdir_of(platform: Platform) -> str:
    if platform.system is None:
        return "noarch"
    names = {"x86_64": "64", "i686": "32"}
    names |= {"aarch64": "arm64"} if platform.system != "linux" else {}
    return f"{platform.system}-{names.get(platform.machine or '', platform.machine)}"


def require_utf8(text: str, file: str) -> None:
    """UTF-16, which Windows' tools write, has a zero beside each ASCII character."""
    if "\0" in text:
        raise CheckError(f"{file}:1: this is not UTF-8 text; save it as UTF-8")
