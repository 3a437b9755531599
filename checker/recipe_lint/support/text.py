"""Small helpers for text: decoding it, matching it, and wording it for people."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

from recipe_lint.support import limits


def printable(text: str) -> str:
    """Escape line breaks, terminal controls and undecodable bytes."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def decode(data: bytes) -> str:
    """Bytes as text, the way the file system decodes names."""
    return data.decode("utf-8", "surrogateescape")


def footprint(text: str) -> int:
    """The most bytes that Python needs for the characters: one wide one widens them all."""
    return len(text) if text.isascii() else 4 * len(text)


def listing(items: Iterable[str], most: int = 4) -> str:
    """`a, b and c`, or `a, b, c, d and 7 more`."""
    unique = list(dict.fromkeys(items))
    if len(unique) > most + 1:
        unique = [*unique[:most], f"{len(unique) - most} more"]
    if len(unique) < 2:
        return "".join(unique)
    return f"{', '.join(unique[:-1])} and {unique[-1]}"


def plural(count: int, noun: str) -> str:
    many = re.sub(r"(?<=[^aeiou])y$", "ie", noun) + "s"
    return f"{count} {noun if count == 1 else many}"


def matches(name: str, patterns: Iterable[str]) -> bool:
    """Whether any shell pattern matches. `*` crosses slashes."""
    # Most patterns are ruled out without compiling them, which is slow.
    for pattern in patterns:  # `any` would take twice as long.
        if _literal_part(pattern) in name and (name == pattern or fnmatchcase(name, pattern)):
            return True
    return False


@cache
def _literal_part(pattern: str) -> str:
    """Text that every match of a shell pattern contains."""
    return max(pattern.partition("[")[0].replace("?", "*").split("*"), key=len)


def header_values(text: str, name: str) -> list[str]:
    """The values of one header in a file such as METADATA, whose headers end at a blank line."""
    headers = text[: limits.TEXT_BYTES].replace("\r\n", "\n").partition("\n\n")[0]
    return [value.strip() for value in re.findall(rf"(?mi)^{name}:(.+)", headers)]


def size_text(size: int) -> str:
    for unit, scale in (("GB", 10**9), ("MB", 10**6), ("kB", 10**3)):
        if size >= scale:
            return f"{size / scale:.1f} {unit}"
    return f"{size} B"


def local_path(url: str) -> Path | None:
    parts = urlsplit(url)
    return Path(unquote(parts.path)) if parts.scheme == "file" else None


@cache
def words_in(path: str) -> frozenset[str]:
    """Of a list that a rule file names. A line that starts with # is a comment."""
    lines = Path(path).read_text(encoding="utf-8").splitlines()
    return frozenset(word for line in lines if not line.startswith("#") for word in line.split())
