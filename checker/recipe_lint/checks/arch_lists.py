"""The GPU architectures that a recipe asks its compiler for, in this variant."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from recipe_lint.linking.subject import Subject
from recipe_lint.model.binary import GpuArch
from recipe_lint.model.recipe import UNKNOWN, Command, Recipe
from recipe_lint.model.report import RecipeLine
from recipe_lint.model.requirement import EcosystemName
from recipe_lint.support.records import Regex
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
    # The first version that sets one, and the build tools that take it without being told to.
    since: str = "0"
    read_by: tuple[str, ...] = ()
    # The ecosystems whose compiler this is.
    ecosystems: tuple[EcosystemName, ...] = ()


class Suffix(NamedTuple):
    """The first architecture that can have it, and the first version of the platform."""

    architecture: int
    version: str


class LibraryLimit(NamedTuple):
    """Versions of one of the vendor's libraries that do not serve some GPUs."""

    # The file name before ".so".
    library: str
    versions: Versions
    gpu_archs: Versions
    # The versions that do, in words.
    instead: str
    # It still runs there, more slowly or without some features.
    in_part: bool = False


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
    # `introduced` has every architecture that exists.
    is_complete: bool = False
    # By architecture: the first version of the platform that no longer compiles for it.
    removed: Mapping[int, str] = {}
    # By its letter, such as the "a" of sm_90a.
    suffixes: Mapping[str, Suffix] = {}
    # The GPUs that a build is expected to serve, if its platform compiles for them.
    usual: tuple[int, ...] = ()
    # Shell patterns for the compiler's packages.
    compilers: tuple[str, ...] = ()
    # Packages that decide on the list for whatever is built against them, unless it is set.
    deciders: tuple[str, ...] = ()
    # Variables with a list that the ecosystem provides.
    provided: tuple[str, ...] = ()
    # Patterns for commands that name architectures in a form that is not read.
    other_forms: tuple[Regex, ...] = ()
    # The same for commands that ask for those of the build machine's GPU.
    native: tuple[Regex, ...] = ()
    # The variables that CMake itself reads, and the words for every architecture that it knows.
    strict: tuple[str, ...] = ()
    every: tuple[str, ...] = ()
    # Other words that may stand there.
    other_words: tuple[str, ...] = ()
    # Libraries that compile as a package runs. Their users turn to portable code for a later GPU.
    compiling_libraries: tuple[str, ...] = ()
    library_limits: tuple[LibraryLimit, ...] = ()


class ArchList(NamedTuple):
    # Empty where the value is no list, as with `all-major`, or only the build knows it.
    archs: tuple[GpuArch, ...]
    line: RecipeLine
    is_certain: bool = True
    # As it is set, such as CMAKE_CUDA_ARCHITECTURES and 75;80.
    variable: str = ""
    value: str = ""


class _Setting(NamedTuple):
    # How its name ends, and all of it.
    variable: str
    name: str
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
        command = same[0].command
        lists.append(ArchList(archs, command.line, command.is_certain, same[-1].name, value))
    return lists


def default_lists(subject: Subject, settings: ArchSettings) -> list[tuple[GpuArch, ...]]:
    """What the compiler's activation sets, for a build that sets nothing itself."""
    default, recipe = settings.compiler_default, subject.packages[0].recipe
    if not default or not recipe:
        return []
    used = (v for name, v in recipe.built_with.items() if matches(name, [default.package]))
    is_asked_for = any(matches(need.name, [default.package]) for need in recipe.tools)
    version = next(used, platform_version(subject) if is_asked_for else "")
    texts = (
        each for span, each in default.lists.items() if release(version) and within(version, span)
    )
    return [_parse(text, True, subject) for text in next(texts, ())]


def platform_version(subject: Subject) -> str:
    """Its major and minor, or "" if no label has both."""
    return next((claim.version for claim in subject.claims if claim.minor is not None), "")


def uncovered(wanted: Iterable[GpuArch], built: Sequence[GpuArch]) -> list[str]:
    gpus = sorted({arch.gpu for arch in wanted})
    return [str(gpu) for gpu in gpus if not any(arch.runs_on(gpu) for arch in built)]


def _settings(recipe: Recipe, settings: ArchSettings) -> Iterator[_Setting]:
    names = "|".join(map(re.escape, settings.variables))
    setting = re.compile(rf"({names})(?::STRING)?=", re.I)
    passed_on = re.compile(rf"{UNKNOWN}\W?\w{{0,99}}({names}){UNKNOWN}", re.I)
    for command in (each for each in recipe.script.commands if not each.is_message):
        for word in command.words:
            for match in setting.finditer(word):
                start, rest = word[: match.start()], word[match.end() : match.end() + _LONGEST_LIST]
                # Among other options it ends at a space, unless it is quoted.
                quoted = re.match(r"([\"'])(.*?)\1|\S*", rest)
                value = rest if " " not in start else quoted[2] or quoted[0] if quoted else ""
                value = re.split(r"\s+-", value)[0].strip("\\\"';, \n")
                if not passed_on.fullmatch(value):
                    name = re.split(r"\W", start[-64:].replace("-D", "-"))[-1] + match[1]
                    yield _Setting(match[1].upper(), name, value, command)


def _parse(text: str, is_portable: bool, subject: Subject) -> tuple[GpuArch, ...]:
    is_portable = is_portable or "-real" in text or "-virtual" in text
    words = re.split(r"[;,\s]+", text)
    found = [vendors()[subject.gpu].listed_archs(word, is_portable) for word in words]
    return tuple(arch for each in found for arch in each) if all(found) else ()
