"""One output of a recipe under one variant, in the same terms for every build tool."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from recipe_lint.model.report import RecipeLine
from recipe_lint.model.requirement import Platform, Requirement
from recipe_lint.support.text import matches

# In a script's words, what only the build can know stands as a name between two of these.
UNKNOWN = "\0"
# The name starts with this if the script itself computes the value.
COMPUTED = "?"

# A key of a recipe or an attribute of a derivation. Conditions belong to the list that they are in.
_KEY = re.compile(r"\s*(?:- )?(?!(?:if|then|else):)(\w+):(?!:)")
_ANY_REQUIREMENTS = r"requirements|build|host|run|run_constrain\w+|\w+Inputs"


class Command(NamedTuple):
    """A command or an assignment that the variant reaches, with its variables filled in."""

    words: tuple[str, ...]
    line: RecipeLine
    # Otherwise it depends on a condition that the variant does not settle.
    is_certain: bool = True
    # It only prints to the log.
    is_message: bool = False

    @property
    def text(self) -> str:
        return " ".join(self.words)


class Script(NamedTuple):
    commands: tuple[Command, ...] = ()
    # Where and why it could not be followed, so that it may do more than `commands` say.
    gaps: tuple[str, ...] = ()
    # All of it as it is written, comments included.
    text: str = ""
    # The `exit` at which it is certain to fail.
    failure: Command | None = None


def in_turn(scripts: Sequence[Script]) -> Script:
    """Scripts that run one after another, as one."""
    return Script(
        tuple(command for each in scripts for command in each.commands),
        tuple(dict.fromkeys(gap for each in scripts for gap in each.gaps)),
        "\n".join(each.text for each in scripts),
        next((each.failure for each in scripts if each.failure), None),
    )


class Content(NamedTuple):
    """A file that the recipe says its package has, or has not."""

    written: str
    # Shell patterns under the prefix, of which one has to match.
    patterns: tuple[str, ...]
    is_wanted: bool = True


@dataclass(frozen=True, eq=False)
class Recipe:
    name: str = ""
    version: str = ""
    build: str = ""
    platform: Platform = field(default_factory=Platform)
    # Where it is built, if that is known.
    build_platform: Platform | None = None
    # The channels that its variant takes dependencies from.
    channels: tuple[str, ...] = ()
    # Of two builds of one version, installers take the one with the higher rank.
    rank: tuple[int, ...] = ()
    # The settings that this output uses.
    variant: Mapping[str, str] = field(default_factory=dict)
    # What runs on the build machine, what it is built against, and what it needs afterwards.
    tools: tuple[Requirement, ...] = ()
    host: tuple[Requirement, ...] = ()
    run: tuple[Requirement, ...] = ()
    constrains: tuple[Requirement, ...] = ()
    # The tools and libraries of a build that several outputs are cut from.
    shared_inputs: tuple[Requirement, ...] = ()
    # What a package that is built against this one gets as run dependencies.
    exports: tuple[Requirement, ...] = ()
    # The names of exports that it refuses, and of the packages from which it takes none.
    ignored_exports: frozenset[str] = frozenset()
    ignored_exporters: frozenset[str] = frozenset()
    # Shell patterns for libraries that no dependency has to provide.
    allowed_missing: tuple[str, ...] = ()
    contents: tuple[Content, ...] = ()
    # The Python modules that its tests import.
    imports: tuple[str, ...] = ()
    # By name: the versions that `tools` and `host` resolved to, where that is known.
    built_with: Mapping[str, str] = field(default_factory=dict)
    # The names that the built package depended on, before a channel corrected anything.
    packaged_with: frozenset[str] = frozenset()
    script: Script = field(default_factory=Script)
    # The lines that have a say in this output, the most specific first.
    lines: tuple[RecipeLine, ...] = ()
    # Why it could not be rendered. The other fields then hold what could still be read.
    problem: str | None = None
    # The outputs of the most similar variants that have any of these settings. If none has, those
    # of this variant with its settings changed. Raises CheckError.
    with_settings: Callable[[Mapping[str, str]], Sequence["Recipe"]] = lambda settings: ()

    @property
    def inputs(self) -> tuple[Requirement, ...]:
        """All that is at hand while its script runs."""
        return (*self.tools, *self.host, *self.shared_inputs)

    def find_line(self, patterns: Iterable[str]) -> RecipeLine | None:
        return _first_match(self.lines, patterns)

    def line_naming(self, *words: str) -> RecipeLine | None:
        return self.find_line(map(_whole_word, words))

    def line_requiring(self, *names: str, section: str = _ANY_REQUIREMENTS) -> RecipeLine | None:
        """A requirement's own line, and never a line elsewhere that has the same word."""
        return _first_match(self._lines_under(section), map(_whole_word, names))

    def start_of(self, section: str) -> RecipeLine | None:
        """The heading of a list of requirements, such as `host:`."""
        pairs = pairwise(self._lines_under(section))
        return next((line for line, after in pairs if after.text.lstrip().startswith("-")), None)

    def _lines_under(self, section: str) -> list[RecipeLine]:
        """Those whose nearest key matches that pattern."""
        lines, keys = [], dict[str, str]()
        for line in self.lines:
            if match := _KEY.match(line.text):
                keys[line.file] = match[1]
            if re.fullmatch(section, keys.get(line.file, "")):
                lines.append(line)
        return lines

    def allows_missing(self, library: str) -> bool:
        """A pattern that fits any library only silences the build tool, and states no intent."""
        names = (pattern.rpartition("/")[2] for pattern in self.allowed_missing)
        anything = ("libanything.so", "libanything.so.1")
        return any(
            matches(library, [name]) and not any(matches(each, [name]) for each in anything)
            for name in names
        )


def _whole_word(word: str) -> str:
    """A pattern for it, outside a comment."""
    return rf"^[^#]*?(?<![\w.-]){re.escape(word)}(?![\w.-])"


def _first_match(lines: Sequence[RecipeLine], patterns: Iterable[str]) -> RecipeLine | None:
    line = next((line for each in patterns for line in lines if re.search(each, line.text)), None)
    return line and line._replace(text=line.text.strip())


class Unbuilt(NamedTuple):
    """Where a package comes from that exists only as a recipe."""

    # The recipe's file as the user would name it, and the variant's name.
    file: str
    variant: str
