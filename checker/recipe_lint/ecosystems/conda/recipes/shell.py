"""A build script, read along the branches that a variant takes."""

import posixpath
import re
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from typing import NamedTuple, assert_never

from recipe_lint.ecosystems.conda.recipes import shell_syntax as syntax
from recipe_lint.ecosystems.conda.recipes.shell_words import (
    Truth,
    any_of,
    computed,
    expand,
    fits,
    holds,
    negated,
)
from recipe_lint.model.recipe import UNKNOWN, Command, Script
from recipe_lint.model.report import RecipeLine
from recipe_lint.support import limits
from recipe_lint.support.credentials import redact

RECIPE_DIR = "$RECIPE_DIR"
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(\+?)=(.*)", re.S)
_DECLARATIONS = ("export", "declare", "local", "readonly", "typeset")
_PREFIXES = ("env", "exec", "time", "command", "bash", "sh", "source", ".")
_DEEPEST = 120
_LONGEST_LINE = 1024


class ScriptText(NamedTuple):
    text: str
    # Where each of its lines is written.
    places: Sequence[RecipeLine]
    # Variables that the recipe sets for it, as assignments.
    settings: Sequence[Command] = ()

    @staticmethod
    @lru_cache(maxsize=64)
    def of_file(name: str, text: str) -> "ScriptText":
        numbered = enumerate(text.split("\n"), 1)
        return ScriptText(
            text, [RecipeLine(name, n, redact(line[:_LONGEST_LINE])) for n, line in numbered]
        )


class _TooLongError(Exception):
    pass


def read_script(
    script: ScriptText, variables: Mapping[str, str], files: Mapping[str, str]
) -> Script:
    """`files` are the recipe's, which the script may run in turn."""
    reader = _Reader({**variables, "RECIPE_DIR": RECIPE_DIR}, files, script)
    for setting in script.settings:
        name, _, reader.variables[name] = setting.text.partition("=")
    try:
        reader.read(script)
    except _TooLongError:
        reader.gaps.append(f"{script.places[0].file} is too long or too deeply nested to follow")
    commands = (*script.settings, *reader.commands)
    return Script(commands, tuple(dict.fromkeys(reader.gaps)), "\n".join(reader.texts))


class _Reader:
    def __init__(
        self, variables: dict[str, str], files: Mapping[str, str], script: ScriptText
    ) -> None:
        self.variables, self._script = variables, script
        self.commands: list[Command] = []
        self.gaps: list[str] = []
        self.texts: list[str] = []
        self._files = {posixpath.basename(name): (name, text) for name, text in files.items()}
        self._functions: dict[str, tuple[syntax.Syntax, ScriptText]] = {}
        self._is_certain, self._depth, self._work = True, 0, 0
        # "exit" or "return" once this path has left, and "failure" after `exit 1`.
        self._left: str | None = None

    def read(self, script: ScriptText) -> Truth:
        self.texts.append(script.text)
        self._spend(len(script.text))
        try:
            return self._within(syntax.parse(script.text), script)
        except syntax.UnreadableError as error:
            place = script.places[min(error.line, len(script.places)) - 1]
            self.gaps.append(f"{place.file}:{place.line} cannot be read as a shell script")
            return None

    def _spend(self, work: int) -> None:
        self._work += work
        if self._work > limits.SCRIPT_WORK or self._depth > _DEEPEST:
            raise _TooLongError

    def _within(self, tree: syntax.Syntax, script: ScriptText) -> Truth:
        outer, self._script = self._script, script
        truth = self._run(tree)
        self._script = outer
        if self._left == "return":
            self._left = None
            return None
        return truth

    def _run(self, tree: syntax.Syntax | None, otherwise: Truth = True) -> Truth:
        if tree is None or self._left:
            return otherwise
        self._depth += 1
        self._spend(20)
        truth = self._dispatch(tree)
        self._depth -= 1
        return truth

    def _dispatch(self, tree: syntax.Syntax) -> Truth:
        match tree:
            case syntax.Simple():
                return self._simple(tree)
            case syntax.Not():
                return negated(self._run(tree.body))
            case syntax.If():
                then = partial(self._run, tree.then, True)
                return self._either(
                    self._run(tree.condition), then, partial(self._run, tree.otherwise, False)
                )
            case syntax.Case():
                return self._case(expand(tree.word, self.variables), tree.branches)
            case syntax.Loop():
                return self._loop(tree)
            case syntax.Function():
                self._functions[tree.name] = tree.body, self._script
                return True
            case syntax.Block():
                run = partial(self._in_turn, tree.parts)
                return self._in_subshell(run) if tree.is_subshell else run()
        assert_never(tree)

    def _in_turn(self, parts: Sequence[syntax.Syntax]) -> Truth:
        return [True, *map(self._run, parts)][-1]

    def _in_subshell(self, run: Callable[[], Truth]) -> Truth:
        self._spend(len(self.variables))
        outer, self.variables = self.variables, dict(self.variables)
        truth = run()
        self.variables, self._left = outer, None
        return truth

    def _either(self, truth: Truth, yes: Callable[[], Truth], no: Callable[[], Truth]) -> Truth:
        """Where the condition is open both ways are read, and only what they agree on is kept."""
        if truth is not None:
            return yes() if truth else no()
        self._spend(3 * len(self.variables))
        before, was_certain, ends = self.variables, self._is_certain, []
        for way in (yes, no):
            self.variables, self._is_certain, self._left = dict(before), False, None
            ends.append((way(), self.variables, self._left))
        going_on = [variables for _, variables, left in ends if not left] or [before]
        self.variables = _merged(going_on[0], going_on[-1])
        # A way that fails makes no package. One that ends well may make it without the rest.
        self._is_certain = was_certain and all(end[2] in (None, "failure") for end in ends)
        self._left = ends[0][2] if all(end[2] for end in ends) else None
        return ends[0][0] if ends[0][0] == ends[1][0] else None

    def _case(self, value: str, branches: list[tuple[list[str], syntax.Syntax]]) -> Truth:
        for index, (patterns, body) in enumerate(branches):
            self._depth += 1
            self._spend(20 * len(patterns))
            truth = any_of([fits(value, expand(each, self.variables)) for each in patterns])
            if truth is not False:
                rest = partial(self._case, value, branches[index + 1 :])
                self._either(truth, partial(self._run, body), rest)
            self._depth -= 1
            if truth is not False:
                break
        return None

    def _loop(self, loop: syntax.Loop) -> Truth:
        values = " ".join(expand(word, self.variables) for word in loop.words).split()
        self._spend(sum(map(len, values)))
        if not loop.variable:
            self._either(None, partial(self._run, loop.body), lambda: True)
        for value in values:
            self.variables[loop.variable or ""] = value
            self._run(loop.body)
        return None

    def _simple(self, simple: syntax.Simple) -> Truth:
        first, *arguments = simple.words or [":"]
        self._spend(sum(map(len, simple.words)))
        if first in ("[[", "[", "test"):
            return holds(arguments if first == "test" else arguments[:-1], self.variables)
        named = arguments if first in _DECLARATIONS else simple.words
        is_setting = first in _DECLARATIONS or all(map(_ASSIGNMENT.fullmatch, named))
        words = [self._expanded(word, is_setting) for word in simple.words]
        place = self._script.places[min(simple.line, len(self._script.places)) - 1]
        self.commands.append(Command(tuple(words), place, self._is_certain))
        if is_setting or first in ("true", ":", "echo", "false"):
            return first != "false"
        if first in ("exit", "return"):
            has_failed = first == "exit" and arguments[:1] not in ([], ["0"])
            self._left = "failure" if has_failed else first
            if has_failed and self._is_certain:
                self.gaps.append(
                    f"{place.file}:{place.line} ends this variant's build with an error"
                )
        elif first in ("unset", "read", "mapfile"):
            self.variables |= dict.fromkeys(words[1:], "" if first == "unset" else computed())
        elif first == "eval":
            self.gaps.append(f"{place.file}:{place.line} uses eval")
        elif first in self._functions:
            self.variables |= {str(number): word for number, word in enumerate(words)}
            self.variables["@"] = " ".join(words[1:])
            return self._within(*self._functions[first])
        else:
            self._follow(words, place)
        return None

    def _expanded(self, word: str, is_setting: bool) -> str:
        assignment = _ASSIGNMENT.fullmatch(word) if is_setting else None
        if not assignment:
            text = expand(word, self.variables)
            self._spend(len(text))
            return text
        name, appends, written = assignment.groups()
        if written.startswith("("):  # An array counts as its words in a row.
            written = " " * len(appends) + re.sub(r"\s#.*", "", written[1:-1])
        self.variables[name] = expand(f"${{{name}}}" * len(appends) + written, self.variables)
        self._spend(len(self.variables[name]))
        return f"{name}={self.variables[name]}"

    def _follow(self, words: list[str], place: RecipeLine) -> None:
        """Into another of the recipe's scripts, if this command runs one."""
        rest = (w for w in words if not (w in _PREFIXES or w[:1] == "-" or _ASSIGNMENT.match(w)))
        program = next(rest, "")
        if (name := posixpath.basename(program)).endswith("sh") and name in self._files:
            read = partial(self.read, ScriptText.of_file(*self._files[name]))
            settings = filter(None, map(_ASSIGNMENT.fullmatch, words))
            self.variables |= {each[1]: each[3] for each in settings}
            read() if words[0] in ("source", ".") else self._in_subshell(read)
        elif program.startswith(RECIPE_DIR) or (
            next(rest, "").endswith(".py") and RECIPE_DIR in " ".join(words[:3])
        ):
            self.gaps.append(f"{place.file}:{place.line} runs a file that is not read")


def _merged(first: dict[str, str], second: dict[str, str]) -> dict[str, str]:
    """A value that differs keeps the words that both start with, since scripts mostly append."""

    def merge(name: str) -> str:
        a, b = first.get(name), second.get(name)
        if a is not None and a == b:
            return a
        common = posixpath.commonprefix([f"{a or ''} ", f"{b or ''} "]).rpartition(" ")
        return ("".join(common[:2]) if common[0].count(UNKNOWN) % 2 == 0 else "") + computed(name)

    return {name: merge(name) for name in first | second}
