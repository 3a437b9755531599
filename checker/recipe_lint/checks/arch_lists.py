"""The GPU architectures that a recipe asks its compiler for, in this variant."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from recipe_lint.linking.subject import Subject
from recipe_lint.model.binary import GpuArch
from recipe_lint.model.recipe import UNKNOWN, Command, Recipe
from recipe_lint.model.report import RecipeLine
from recipe_lint.support.text import matches
from recipe_lint.support.versions import Versions, release, within
from recipe_lint.vendors.interface import vendors

_LONGEST_LIST = 1024


class CompilerDefault(NamedTuple):
    """The list that a compiler's package sets when it is activated."""

    package: str
    variable: str
    # By a range of the compiler's versions. Builds of one version may differ, so there are several.
    lists: Mapping[Versions, tuple[str, ...]]


class ArchSettings(NamedTuple):
    # How the names end of the build variables and options that hold a list of architectures.
    variables: tuple[str, ...]
    # Those in which a bare number also asks for portable code, as in CMake.
    portable_in: tuple[str, ...] = ()
    # By the GPU platform's major: the oldest architecture that it compiles for.
    oldest: Mapping[int, int] = {}
    # By architecture: the first version of the platform that compiles for it.
    introduced: Mapping[int, str] = {}
    # The architectures that start a generation.
    generations: tuple[int, ...] = ()
    compiler_default: CompilerDefault | None = None


class ArchList(NamedTuple):
    # Empty where the value is no list, as with `all-major`, or only the build knows it.
    archs: tuple[GpuArch, ...]
    line: RecipeLine
    is_certain: bool = True


class _Setting(NamedTuple):
    variable: str
    value: str
    command: Command


def arch_lists(subject: Subject, settings: ArchSettings) -> list[ArchList]:
    """The lists of which the build may use any. Mostly there is one."""
    recipes = filter(None, (package.recipe for package in subject.packages))
    written = [each for recipe in recipes for each in _settings(recipe, settings)]
    # A variable keeps its last value. One that may or may not be set adds an alternative.
    live: dict[str, list[_Setting]] = {}
    for each in written:
        earlier = [] if each.command.is_certain else live.get(each.variable, [])
        live[each.variable] = [*earlier[-16:], each]
    lists = []
    for value in dict.fromkeys(each.value for same in live.values() for each in same):
        same = [each for each in written if each.value == value]
        is_portable = any(each.variable.endswith(settings.portable_in) for each in same)
        archs = _parse(value, is_portable, subject)
        lists.append(ArchList(archs, same[0].command.line, same[0].command.is_certain))
    return lists


def default_lists(subject: Subject, settings: ArchSettings) -> list[tuple[GpuArch, ...]]:
    """What the compiler's activation sets, for a build that sets nothing itself."""
    default, recipe = settings.compiler_default, subject.packages[0].recipe
    if not default or not recipe:
        return []
    used = (v for name, v in recipe.built_with.items() if matches(name, [default.package]))
    version = next(used, "")
    texts = (
        each for span, each in default.lists.items() if release(version) and within(version, span)
    )
    return [_parse(text, True, subject) for text in next(texts, ())]


def _settings(recipe: Recipe, settings: ArchSettings) -> Iterator[_Setting]:
    names = "|".join(map(re.escape, settings.variables))
    setting = re.compile(rf"({names})(?::STRING)?=", re.I)
    passed_on = re.compile(rf"{UNKNOWN}\W?\w{{0,99}}({names}){UNKNOWN}", re.I)
    for command in recipe.script.commands:
        for word in command.words:
            for match in setting.finditer(word):
                start, rest = word[: match.start()], word[match.end() : match.end() + _LONGEST_LIST]
                # Among other options it ends at a space, unless it is quoted.
                quoted = re.match(r"([\"'])(.*?)\1|\S*", rest)
                value = rest if " " not in start else quoted[2] or quoted[0] if quoted else ""
                value = re.split(r"\s+-", value)[0].strip("\\\"';, \n")
                if not passed_on.fullmatch(value):
                    yield _Setting(match[1].upper(), value, command)


def _parse(text: str, is_portable: bool, subject: Subject) -> tuple[GpuArch, ...]:
    is_portable = is_portable or "-real" in text or "-virtual" in text
    words = re.split(r"[;,\s]+", text)
    found = [vendors()[subject.gpu].listed_archs(word, is_portable) for word in words]
    return tuple(arch for each in found for arch in each) if all(found) else ()
