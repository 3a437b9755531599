"""A build script, read along the branches that a variant takes."""

import posixpath
import re
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from typing import NamedTuple, assert_never

from recipe_lint.model.recipe import UNKNOWN, Command, Script
from recipe_lint.model.report import RecipeLine
from recipe_lint.shell import syntax
from recipe_lint.shell.words import (
    Truth,
    any_of,
    computed,
    expand,
    fits,
    holds,
    known_part,
    negated,
)
from recipe_lint.support import limits
from recipe_lint.support.credentials import redact

RECIPE_DIR = "$RECIPE_DIR"
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(\+?)=(.*)", re.S)
DECLARATIONS = ("export", "declare", "local", "readonly", "typeset")
_PREFIXES = ("env", "exec", "time", "command", "bash", "sh", "source", ".")
_DEEPEST = 120
_LONGEST_LINE = 1024


class ScriptText(NamedTuple):
    text: str
    # Where each of its lines is written.
    places: Sequence[RecipeLine]
    # Variables that the recipe sets for it, as `export` commands.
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
        name, _, reader.variables[name] = setting.words[-1].partition("=")
    try:
        reader.read(script)
    except _TooLongError:
        reader.gaps.append(f"{script.places[0].file} is too long or too deeply nested to follow")
    # What is not read may have set the variables that decide it.
    failure = None if reader.gaps or reader.has_sourced_unread else reader.failure
    if reader.failure:
        reader.gaps.append(f"{reader.failure.line} ends this variant's build with an error")
    commands, gaps = (*script.settings, *reader.commands), tuple(dict.fromkeys(reader.gaps))
    return Script(commands, gaps, "\n".join(reader.texts), failure)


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
        # The command by which this path has left, such as "return", or "failure" after `exit 1`.
        self._left: str | None = None
        self._last_failure: Command | None = None
        # Build tools start bash with -e, so a script that fails ends the one that runs it.
        self._stops_at_failure = True
        self.has_sourced_unread = False

    @property
    def failure(self) -> Command | None:
        return self._last_failure if self._is_certain and self._left == "failure" else None

    def read(self, script: ScriptText) -> Truth:
        self.texts.append(script.text)
        self._spend(len(script.text))
        try:
            return self._within(syntax.parse(script.text), script)
        except syntax.UnreadableError as error:
            place = script.places[min(error.line, len(script.places)) - 1]
            self.gaps.append(f"{place} cannot be read as a shell script")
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
                return negated(self._as_condition(tree.body))
            case syntax.If():
                then = partial(self._run, tree.then, True)
                return self._either(
                    self._as_condition(tree.condition),
                    then,
                    partial(self._run, tree.otherwise, False),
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

    def _as_condition(self, tree: syntax.Syntax) -> Truth:
        outer, self._stops_at_failure = self._stops_at_failure, False
        truth = self._run(tree)
        self._stops_at_failure = outer
        return truth

    def _in_subshell(self, run: Callable[[], Truth], passes_failure: bool = False) -> Truth:
        self._spend(len(self.variables))
        outer, self.variables = self.variables, dict(self.variables)
        truth = run()
        self.variables = outer
        self._left = "failure" if passes_failure and self._left == "failure" else None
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
            self._either(None, partial(self._once, loop.body), lambda: True)
        for value in values:
            self.variables[loop.variable or ""] = value
            # Only the build knows whether such a list has anything in it.
            has_run = None if UNKNOWN in value and not known_part(value) else True
            self._either(has_run, partial(self._once, loop.body), lambda: True)
            if self._left:
                break
        self._left = None if self._left == "break" else self._left
        return None

    def _once(self, body: syntax.Syntax) -> Truth:
        self._run(body)
        self._left = None if self._left == "continue" else self._left
        return None

    def _simple(self, simple: syntax.Simple) -> Truth:
        first, *arguments = simple.words or [":"]
        self._spend(sum(map(len, simple.words)))
        if first in ("[[", "[", "test"):
            return holds(arguments if first == "test" else arguments[:-1], self.variables)
        named = arguments if first in DECLARATIONS else simple.words
        is_setting = first in DECLARATIONS or all(map(_ASSIGNMENT.fullmatch, named))
        words = [self._expanded(word, is_setting) for word in (first, *arguments)]
        place = self._script.places[min(simple.line, len(self._script.places)) - 1]
        is_message = first in ("echo", "printf") and not simple.writes
        self.commands.append(Command(tuple(words), place, self._is_certain, is_message))
        if is_setting or first in ("true", ":", "echo", "false"):
            return first != "false"
        if first == "exit" and re.fullmatch("[1-9][0-9]?", " ".join(words[1:])):
            self._left, self._last_failure = "failure", self.commands[-1]
        elif first in ("exit", "return", "break", "continue"):
            self._left = first
        elif first == "set" and re.search(r"\+\w*e|\+o errexit", " ".join(words)):
            self._stops_at_failure = False
        elif first in ("unset", "read", "mapfile"):
            self.variables |= dict.fromkeys(words[1:], "" if first == "unset" else computed())
        elif first == "eval":
            self.gaps.append(f"{place} uses eval")
        elif first in self._functions:
            return self._with_arguments(words[1:], partial(self._within, *self._functions[first]))
        else:
            self._follow(words, place)
            self._left = self._left or ("exit" if first == "exec" and words[1:] else None)
        return None

    def _with_arguments(self, arguments: Sequence[str], run: Callable[[], Truth]) -> Truth:
        given = dict(zip("123456789", [*arguments, *[""] * 9], strict=False))
        given["@"] = " ".join(arguments)
        outer = {name: self.variables.get(name, computed(name)) for name in given}
        self.variables |= given
        truth = run()
        self.variables |= outer
        return truth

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
        program, is_sourced = next(rest, ""), words[0] in ("source", ".")
        if (name := posixpath.basename(program)).endswith("sh") and name in self._files:
            read = partial(self.read, ScriptText.of_file(*self._files[name]))
            settings = filter(None, map(_ASSIGNMENT.fullmatch, words))
            self.variables |= {each[1]: each[3] for each in settings}
            if (arguments := words[words.index(program) + 1 :]) or not is_sourced:
                read = partial(self._with_arguments, arguments, read)
            read() if is_sourced else self._in_subshell(read, self._stops_at_failure)
        elif program.startswith(RECIPE_DIR) or (
            next(rest, "").endswith(".py") and RECIPE_DIR in " ".join(words[:3])
        ):
            self.gaps.append(f"{place} runs a file that is not read")
        else:
            self.has_sourced_unread |= is_sourced


def _merged(first: dict[str, str], second: dict[str, str]) -> dict[str, str]:
    """A value that differs keeps the words that both start with, since scripts mostly append."""

    def merge(name: str) -> str:
        a, b = first.get(name), second.get(name)
        if a is not None and a == b:
            return a
        common = posixpath.commonprefix([f"{a or ''} ", f"{b or ''} "]).rpartition(" ")
        return ("".join(common[:2]) if common[0].count(UNKNOWN) % 2 == 0 else "") + computed(name)

    return {name: merge(name) for name in first | second}
