"""Jinja and selectors, in Jinja's sandbox. Only the rendering worker imports this."""

import re
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, NamedTuple

import jinja2
from jinja2.ext import Extension
from jinja2.lexer import Token, TokenStream
from jinja2.sandbox import SandboxedEnvironment

from recipe_lint.ecosystems.conda.spelling import ONE_LINE_LIST
from recipe_lint.support import limits
from recipe_lint.support.errors import CheckError

Names = Mapping[str, Any]

# For conda-build, brackets anywhere in a comment or at the end of a line hold a selector.
_SELECTOR = re.compile(r"#.*\[([^\[\]]+)\][^()]*$|\[([^\[\]]+)\]$")
# Put at the start of each line before rendering, to say where it is written.
_MARK = re.compile("\ue000([0-9]+)\ue001")


class Rendered(NamedTuple):
    text: str
    # For each of its lines, the line of the template.
    numbers: list[int]


class _Undefined(jinja2.Undefined):
    """Recipes test for names that may be absent, but never mean to print one."""

    __str__ = jinja2.Undefined._fail_with_undefined_error


class _LineMarks(Extension):
    def filter_stream(self, stream: TokenStream) -> Iterator[Token]:
        for token in stream:
            if token.type == "data" and not stream.name:  # Only an imported template has a name.
                first, *rest = token.value.split("\n")
                marked = (f"\ue000{n}\ue001{line}" for n, line in enumerate(rest, token.lineno + 1))
                token = Token(token.lineno, "data", "\n".join([first, *marked]))
            yield token


@cache
def _environment(opening: str) -> SandboxedEnvironment:
    # In a shell script, `${#name}` would open a comment.
    comments = ("{#", "#}") if opening == "{{" else ("#{{", "}}")
    environment = SandboxedEnvironment(
        variable_start_string=opening,
        comment_start_string=comments[0],
        comment_end_string=comments[1],
        undefined=_Undefined,
        extensions=[_LineMarks, "jinja2.ext.do"],
        optimized=False,
        # An imported template has selectors, and so differs from variant to variant.
        cache_size=0,
    )
    # Selectors are Python, where `is None` is no test of Jinja's.
    environment.tests["None"] = environment.tests["none"]
    environment.filters["version_to_buildstring"] = lambda v: "".join(re.findall(r"\d+", v)[:2])
    environment.filters["split"] = str.split
    return environment


@contextmanager
def _located(file: str, number_of: Callable[[int], int], what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # A template can raise anything.
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno or 1 for frame in frames if frame.filename == "<template>"]
        line = getattr(error, "lineno", None) or (lines or [1])[-1]
        words = {MemoryError: "it needs too much memory", RecursionError: "it never ends"}
        problem = words.get(type(error)) or getattr(error, "message", None) or str(error)
        raise CheckError(f"{file}:{number_of(line)}: {what}: {problem[:300]}") from None


@cache
def _expression(text: str) -> Callable[..., Any]:
    return _environment("{{").compile_expression(text)


@cache
def _template(text: str, opening: str) -> jinja2.Template:
    return _environment(opening).from_string(text)


def selected(text: str, file: str, names: Names) -> Rendered:
    """Without the lines whose selector is false. As in conda-build, an unknown name is false."""
    lines, numbers = [], []
    for number, line in enumerate(text.split("\n"), 1):
        line = line.rstrip()
        # conda-build drops a comment that fills its line, so Jinja never sees what it holds.
        line = "" if line.lstrip().startswith("#") else line
        selector = _SELECTOR.search(line[-1024:])
        # A list is read as its author meant it, and `recipe-mismatch` says what conda-build does.
        if selector and not ONE_LINE_LIST.fullmatch(line):
            with _located(file, lambda _, n=number: n, "the selector cannot be evaluated"):  # type: ignore[misc]
                if not _expression(selector[1] or selector[2])(names):
                    continue
            # The whole line may be in quotes, selector and all.
            quote = line[-1] if line[-1] in "'\"" else ""
            line = line.removesuffix(selector[0]).rstrip() + quote
        lines.append(line)
        numbers.append(number)
    return Rendered("\n".join(lines), numbers or [1])


@contextmanager
def importing(read: Callable[[str], str]) -> Iterator[None]:
    """Lets a meta.yaml import templates. `read` raises KeyError for one that is not there."""

    def load(name: str) -> str | None:
        with suppress(KeyError):
            return read(name)
        raise jinja2.TemplateNotFound(name, f"there is no {name} beside the recipe")

    _environment("{{").loader = jinja2.FunctionLoader(load)
    try:
        yield
    finally:
        _environment("{{").loader = None


def render(template: Rendered, file: str, names: Names, opening: str = "{{") -> Rendered:
    def written_at(line: int) -> int:
        return template.numbers[min(line, len(template.numbers)) - 1]

    with _located(file, written_at, "it cannot be rendered"):
        text = _template(template.text, opening).render(names)
        if len(text) > limits.TEXT_BYTES:
            raise ValueError(f"the result is larger than the limit of {limits.TEXT_BYTES} bytes")
    numbers, current = [], 1
    for line in text.split("\n"):
        current = int(mark[1][:9]) if (mark := _MARK.match(line)) else current
        numbers.append(written_at(current))
    return Rendered(_MARK.sub("", text), numbers)
