"""The line of the embedded recipe that a finding points at.

A recipe is a template, and often not YAML until it is rendered, so it is read by indentation.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from recipe_lint.model.package import Package
from recipe_lint.model.report import RecipeLine
from recipe_lint.support.errors import redact

# What the maintainer wrote. conda-build's own `meta.yaml` is rendered, and so is the last resort.
_RECIPES = ("parent/meta.yaml", "recipe.yaml", "meta.yaml.template", "meta.yaml")
_LONGEST_LINE = 1024
_DEEPEST = 32
_KEY = re.compile(r"([ -]*)([\w-]+) *:(?: +(.*))?$")
_JINJA_SET = re.compile(r"""\{%-? *set +(\w+) *= *["']([^"']*)["'] *-?%\}""")
_EXPRESSION = re.compile(r"\$?\{\{([^{}]*)\}\}")


class _Line(NamedTuple):
    number: int
    text: str
    # The keys that lead to it, its own included.
    keys: tuple[str, ...]
    value: str
    # Which entry of `outputs` it is in.
    output: int | None


def find_line(patterns: Sequence[str], package: Package) -> RecipeLine | None:
    lines = list(_own_lines(package)) if patterns else []
    for pattern in patterns:
        for file, number, text in lines:
            if re.search(pattern, text):
                return RecipeLine(file, number, redact(text.strip()))
    return None


def _own_lines(package: Package) -> Iterator[RecipeLine]:
    """The lines that have a say in this package, the most specific first."""
    file = next((name for name in _RECIPES if name in package.recipe), "")
    text = package.recipe.get(file, "")
    lines = _for_output(list(_outline(text)), package.name, dict(_JINJA_SET.findall(text)))
    for line in lines:
        # An output is written as a recipe is, only further in.
        if line.keys[-1:] == ("build",) and line.keys[:-1] in ((), ("outputs",), ("cache",)):
            yield RecipeLine(file, line.number, line.text.lstrip(" -"))
        elif not {"test", "tests", "about", "extra"}.intersection(line.keys[:2]):
            yield RecipeLine(file, line.number, line.text)
    named = [name for line in lines for name in re.findall(r"\b[\w.-]+\.(?:ba)?sh\b", line.value)]
    for name in dict.fromkeys([*named, "build.sh"]):
        path = next((p for p in (f"parent/{name}", name) if p in package.recipe), "")
        for number, code in _code(package.recipe.get(path, "")):
            yield RecipeLine(path, number, code)


def _code(text: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(text.removeprefix("\ufeff").split("\n"), 1):
        if line.strip() and not line.lstrip().startswith(("#", "{#")):
            yield number, line[:_LONGEST_LINE].rstrip()


def _outline(text: str) -> Iterator[_Line]:
    # (column, key) of each key that is still open.
    above: list[tuple[int, str]] = []
    outputs = 0
    for number, line in _code(text):
        match = _KEY.match(line.partition(" #")[0].rstrip())
        column = len(line) - len(line.lstrip(" -"))
        if not line.lstrip().startswith("{%"):
            above = [each for each in above[:_DEEPEST] if each[0] < column]
        # rattler-build's conditions add a level to the text, but none to the recipe.
        keys = tuple(key for _, key in above if key not in ("then", "else"))
        in_output = keys[:1] == ("outputs",)
        if keys == ("outputs",) and line.lstrip().startswith("-"):
            outputs += 1
        if match:
            above.append((column, match[2]))
            keys += (match[2],)
        value = (match[3] or "") if match else line.lstrip(" -")
        yield _Line(number, line, keys, value.strip("\"'"), outputs if in_output else None)


def _for_output(lines: list[_Line], name: str, variables: dict[str, str]) -> list[_Line]:
    if all(line.output is None for line in lines):
        return lines
    variables |= {line.keys[1]: line.value for line in lines if line.keys[:-1] == ("context",)}
    scores = {
        line.output: _likeness(line.value, name, variables)
        for line in lines
        if line.keys in (("outputs", "name"), ("outputs", "package", "name"))
    }
    top = (line.value for line in lines if line.keys == ("package", "name"))
    top_score = _likeness(next(top, ""), name, variables)
    highest = max(1, top_score, *scores.values())
    best = [output for output, score in scores.items() if score == highest]
    # Where two outputs may be the one, no line is better than a wrong one.
    own = [line for line in lines if [line.output] == best]
    # The requirements at the top are those of the package that is named at the top.
    shared = [line for line in lines if line.output is None]
    return own + [
        each for each in shared if top_score == highest or "requirements" not in each.keys[:1]
    ]


def _likeness(written: str, name: str, variables: Mapping[str, str]) -> int:
    """0 if a name as written cannot be `name`, and higher the less of it is left to guess."""
    pattern = _EXPRESSION.sub(lambda m: variables.get(m[1].partition("|")[0].strip(), "*"), written)
    pattern = _EXPRESSION.sub("*", pattern[:_LONGEST_LINE]).lower()
    if not fnmatchcase(name.lower(), pattern):
        return 0
    return 1 + len(pattern.replace("*", "")) + ("*" not in pattern)
