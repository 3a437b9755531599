"""The `when=` of a dependency, as in `numpy[when="python>=3.10 and __unix"]` (CEP 43)."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping

import rattler
from rattler.exceptions import InvalidMatchSpecError, InvalidVersionError, InvalidVersionSpecError

from recipe_lint.model.package import Package
from recipe_lint.model.requirement import Platform, Requirement, canonical
from recipe_lint.support.text import matches

# In this order, `and` is the minimum and `or` the maximum.
_FALSE, _OPEN, _TRUE = 0, 1, 2
_TOKEN = re.compile(r'[()]|[^\s()\[]+(?:\[(?:"[^"]*"|[^"\]])*\])?')
_MOST_TOKENS = 200
# The systems that have each of these virtual packages. The others depend on the machine.
_SYSTEMS = {
    "__unix": ("linux", "osx", "freebsd", "emscripten"),
    "__linux": ("linux",),
    "__glibc": ("linux",),
    "__osx": ("osx",),
    "__win": ("win",),
}


def settled(
    needs: Iterable[Requirement], platform: Platform, installed: Mapping[str, Package] | None = None
) -> tuple[Requirement, ...]:
    """Without the needs whose condition is false. Only an open one is still `is_conditional`."""
    kept = []
    for need in needs:
        if not need.is_conditional:
            kept.append(need)
        elif truth := _condition(need.text, lambda query: _query(query, platform, installed)):
            kept.append(need._replace(is_conditional=truth == _OPEN))
    return tuple(kept)


def _condition(spec: str, answer: Callable[[str], int]) -> int:
    try:
        # rattler has checked the grammar, and spells each query without spaces outside brackets.
        tokens = _TOKEN.findall(rattler.MatchSpec(spec).condition or "")
        return _expression(iter(tokens), answer) if 0 < len(tokens) <= _MOST_TOKENS else _OPEN
    except (InvalidMatchSpecError, InvalidVersionError, InvalidVersionSpecError, UnicodeError):
        return _OPEN


def _expression(tokens: Iterator[str], answer: Callable[[str], int]) -> int:
    """Up to the closing parenthesis, or the end."""
    earlier, current = _FALSE, _TRUE
    for token in tokens:
        if token == ")":
            break
        if token == "or":
            earlier, current = max(earlier, current), _TRUE
        elif token != "and":
            current = min(current, _expression(tokens, answer) if token == "(" else answer(token))
    return max(earlier, current)


def _query(text: str, platform: Platform, installed: Mapping[str, Package] | None) -> int:
    spec = rattler.MatchSpec(text)
    name = spec.name.normalized
    if name in _SYSTEMS:
        # A noarch package is checked as it would be installed on Linux.
        if (platform.system or "linux") not in _SYSTEMS[name]:
            return _FALSE
        return _OPEN if spec.version or spec.build else _TRUE
    if name.startswith("__") or installed is None:
        return _OPEN
    package = installed.get(canonical(name))
    fits = (
        package is not None
        and rattler.VersionSpec(spec.version or "*").matches(rattler.Version(package.version))
        and matches(package.build, [spec.build or "*"])
    )
    return _TRUE if fits else _FALSE
