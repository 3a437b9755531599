"""The part of bash that build scripts use, as a tree. Words keep their quotes."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

_DEEPEST = 40
_SPACE = re.compile(r"(?:[ \t]|\\\n|#[^\n]*)*")
_OPERATOR = re.compile(
    r";;&?|;&|&&|\|[|&]?|<<<|<<-?|[0-9&]?(?:>>|>[&|]?|<&?)(?!\()|[;&\n)]|\((?!\()"
)
_PLAIN = re.compile(r"[\w./,:+*-]+")
_ENDS_OF_CASE = (";;", ";;&", ";&")


class UnreadableError(Exception):
    def __init__(self, line: int) -> None:
        self.line = line


class Token(NamedTuple):
    text: str
    line: int
    is_word: bool


class Simple(NamedTuple):
    words: list[str]
    line: int
    # Its output goes to a file.
    writes: bool = False


class If(NamedTuple):
    """Also `a && b` and `a || b`."""

    condition: "Syntax"
    then: "Syntax | None"
    otherwise: "Syntax | None"


class Not(NamedTuple):
    body: "Syntax"


class Case(NamedTuple):
    word: str
    branches: list[tuple[list[str], "Syntax"]]


class Loop(NamedTuple):
    # Without a variable it is not known how often it runs.
    variable: str | None
    words: list[str]
    body: "Syntax"


class Function(NamedTuple):
    name: str
    body: "Syntax"


class Block(NamedTuple):
    parts: list["Syntax"]
    is_subshell: bool = False


Syntax = Simple | If | Not | Case | Loop | Function | Block


def skip(text: str, start: int, inside: str = "", depth: int = 0) -> int:
    """The end of the character, quotation or substitution at `start`. Raises ValueError."""
    char, pair = text[start], text[start : start + 2]
    if depth > _DEEPEST:
        raise ValueError
    if char == "\\":
        return start + 2
    if char == "'" and inside != '"':
        return text.index("'", start + 1) + 1
    if char == "#" and inside == ")" and text[start - 1].isspace():
        return text.index("\n", start)
    closer = {"$(": ")", "${": "}"}.get(pair)
    position = start + (2 if closer else 1)
    closer = closer or {'"': '"', "`": "`", "(": None if inside in ('"', "}") else ")"}.get(char)
    if not closer:
        plain = _PLAIN.match(text, start)
        return plain.end() if plain else position
    while position < len(text) and text[position] != closer:
        position = skip(text, position, closer, depth + 1)
    return text.index(closer, position) + 1


def _word_end(text: str, start: int, is_pattern: bool) -> int:
    position = start + text.startswith(("<(", ">("), start)
    while position < len(text):
        char = text[position]
        # An array, a process substitution, arithmetic or an extended pattern.
        opens = char == "(" and (position == start or text[position - 1] in "=<>@?*+!")
        if char in " \t\n" or (char in ";&|<>()" and not opens and not is_pattern):
            break
        position = skip(text, position)
    return position


def tokens(text: str) -> list[Token]:
    found: list[Token] = []
    position, line = 0, 1
    # The places in `found` of the here-documents whose text follows this line.
    documents: list[int] = []
    while True:
        before, space = position, _SPACE.match(text, position)
        start = space.end() if space else position
        if start >= len(text):
            return found
        line += text.count("\n", before, start)
        previous = found[-1].text if found else ""
        operator = None if previous == "=~" else _OPERATOR.match(text, start)
        try:
            position = operator.end() if operator else _word_end(text, start, previous == "=~")
        except ValueError:
            raise UnreadableError(line) from None
        position = max(position, start + 1)
        if previous in ("<<", "<<-"):
            documents.append(len(found))
        found.append(Token(text[start:position], line, not operator))
        while documents and found[-1].text == "\n":
            index = documents.pop(0)
            name = re.escape(re.sub(r"[\"'\\]", "", found[index].text))
            end = re.compile(rf"(?m)^\t*{name}$\n?|\Z").search(text, position)
            assert end
            body = re.sub(r"[\"`]|\$\(", "", text[position : end.start()])
            found[index], position = found[index]._replace(text=f'"{body}"'), end.end()
        line += text.count("\n", start, position)


@lru_cache(maxsize=64)
def parse(text: str) -> Block:
    """Raises UnreadableError."""
    return _Parser(tokens(text)).until("")


class _Parser:
    def __init__(self, found: list[Token]) -> None:
        self._tokens = [Token("", found[-1].line if found else 1, False), *reversed(found)]
        self._depth = 0

    @property
    def _next(self) -> str:
        return self._tokens[-1].text

    def _take(self, *expected: str) -> str:
        if not self._next or (expected and self._next not in expected):
            raise UnreadableError(self._tokens[-1].line)
        return self._tokens.pop().text

    def _skip(self, *texts: str) -> None:
        while self._next in texts:
            self._take()

    def until(self, *ends: str) -> Block:
        parts = []
        self._skip("\n", ";", "&")
        while self._next not in ends:
            parts.append(self._list())
            self._skip("\n", ";", "&")
        return Block(parts)

    def _list(self) -> Syntax:
        outer, tree = self._depth, self._pipeline()
        while self._next in ("&&", "||"):
            is_and = self._take() == "&&"
            self._skip("\n")
            self._descend()
            rest = self._pipeline()
            tree = If(tree, rest, None) if is_and else If(tree, None, rest)
        self._depth = outer
        return tree

    def _descend(self) -> None:
        self._depth += 1
        if self._depth > _DEEPEST:
            raise UnreadableError(self._tokens[-1].line)

    def _pipeline(self) -> Syntax:
        is_negated = self._next == "!" and self._take()
        parts = [self._command()]
        while self._next in ("|", "|&"):
            self._take()
            self._skip("\n")
            parts.append(self._command())
        tree = Block(parts, True) if parts[1:] else parts[0]
        return Not(tree) if is_negated else tree

    def _command(self) -> Syntax:
        outer = self._depth
        self._descend()
        tree = self._compound()
        self._depth = outer
        if tree is None:
            return self._simple()
        list(self._words([]))  # Redirections.
        return tree

    def _compound(self) -> Syntax | None:
        first, following = self._next, [token.text for token in self._tokens[-3:-1]]
        if first == "if":
            return self._if()
        if first == "case":
            return self._case()
        if first in ("for", "while", "until"):
            return self._loop()
        if first in ("{", "("):
            end = "}" if self._take() == "{" else ")"
            body = self.until(end)
            return Block(body.parts, self._take() == ")")
        if first == "function" or following == [")", "("]:
            self._skip("function")
            name = self._take()
            if self._next == "(":
                self._take(), self._take(")")
            self._skip("\n")
            return Function(name, self._command())
        return None

    def _if(self) -> If:
        self._descend()
        self._take("if", "elif")
        condition = self.until("then")
        self._take()
        then = self.until("elif", "else", "fi")
        if self._next == "elif":
            return If(condition, then, self._if())
        otherwise = self.until("fi") if self._next == "else" and self._take() else None
        self._take("fi")
        return If(condition, then, otherwise)

    def _case(self) -> Case:
        self._take()
        case = Case(self._take(), [])
        self._skip("\n")
        self._take("in")
        self._skip("\n")
        while self._next != "esac":
            patterns = []
            while (text := self._take()) != ")":
                patterns += [] if text in "(|" else [text]
            case.branches.append((patterns, self.until("esac", *_ENDS_OF_CASE)))
            self._skip("\n", *_ENDS_OF_CASE)
        self._take()
        return case

    def _loop(self) -> Loop:
        variable, words = None, []
        if self._take() == "for":
            name = self._take()
            rest = list(self._words([])) if self._next != "do" else []
            variable, words = (name, rest[1:]) if rest[:1] == ["in"] else (None, [])
        condition = self.until("do")
        self._take()
        body = self.until("done")
        self._take()
        return Loop(variable, words, Block([*condition.parts, *body.parts]))

    def _simple(self) -> Simple:
        line, words = self._tokens[-1].line, []
        if self._next == "[[":
            # Operators are words here.
            while self._next != "]]":
                words.append(self._take())
                self._skip("\n")
        redirections: list[str] = []
        words += self._words(redirections)
        if not (words or redirections):
            raise UnreadableError(line)
        return Simple(words, line, ">" in redirections or ">>" in redirections)

    def _words(self, redirections: list[str]) -> Iterator[str]:
        """Up to the end of the command, here-documents included. Adds to `redirections`."""
        while self._tokens[-1].is_word or re.search("[<>]", self._next):
            is_word, text = self._tokens[-1].is_word, self._take()
            target = text if is_word else self._take()
            redirections += [] if is_word else [text]
            if is_word or text.startswith("<<"):
                yield target
