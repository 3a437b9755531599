"""The facts that a rule file can state. docs/writing-rules.md describes each key."""

import re
from collections.abc import Mapping
from typing import Literal, NamedTuple

from recipe_lint.model.requirement import EcosystemName
from recipe_lint.support.records import Located, Regex
from recipe_lint.support.text import matches, words_in
from recipe_lint.support.versions import ANY_VERSION, Versions, release

# How much a library's absence hurts.
StatedNeed = Literal["optional", "several-gpus", "required"]
STATED_NEEDS: tuple[StatedNeed, ...] = ("optional", "several-gpus", "required")


def weaker(first: StatedNeed, second: StatedNeed) -> StatedNeed:
    return min(first, second, key=STATED_NEEDS.index)


def stem_of(name: str) -> str:
    """`libcufft` for `libcufft.so.11`."""
    return name.rpartition("/")[2].partition(".so")[0]


def suffix_of(name: str) -> str:
    """`11` for `libcufft.so.11`."""
    return name.rpartition("/")[2].partition(".so")[2].lstrip(".")


class GpuLibrary(NamedTuple):
    title: str
    # Shell patterns for the file name before ".so". The first is the main library.
    stems: tuple[str, ...]
    # The GPU platform that it belongs to, if not the default one.
    platform: str | None = None
    # The name of its stub, if it is not the first stem without "lib".
    stub: str | None = None
    # A function that all its users call. Whoever has this name among its strings looks it up.
    telltale: str | None = None
    # How much it is needed where it is opened at run time. A linked library is always required.
    need: StatedNeed = "required"
    # The ecosystems where it is missed although it is optional, since no user could add it.
    needed_in: tuple[EcosystemName, ...] = ()
    # It comes with the GPU driver, and so from the user's machine.
    driver: bool = False
    # The error that each function gives in a stub of it.
    stub_status: int = 1
    # The soname's first number under each major of the GPU platform, where that differs.
    sonames: Mapping[int, int] = {}
    # By major: the second numbers that a soname may have as well.
    soname_minors: Mapping[int, tuple[int, ...]] = {}
    # The soname's suffix, where that major does not decide it.
    suffixes: tuple[str, ...] = ()
    # No stub asks for the bare name.
    always_versioned: bool = False
    packages: Mapping[EcosystemName, str] = {}
    # The ecosystems whose packages always count on the machine for it, unless they bundle it.
    left_to_machine_by: tuple[EcosystemName, ...] = ()
    # The name under which a probe asks for its version. The answer over the scale is the major.
    version_getter: str | None = None
    version_scale: int | None = None
    version_minor_scale: int = 100
    # The getter may fail for want of a driver, although the library was opened.
    version_needs_driver: bool = False
    # A minor release older than the one built against is refused.
    not_older_than_built: bool = False

    def majors_of(self, name: str) -> frozenset[int]:
        """Those of the GPU platform under which the library has this name."""
        number = release(suffix_of(name))[:1]
        return frozenset(major for major, soname in self.sonames.items() if (soname,) == number)

    def version_from(self, number: int) -> str:
        """What its version getter answers, as dotted numbers."""
        scale, minor = self.version_scale or 1, self.version_minor_scale
        # A library may have had a scale with one digit fewer in its early releases.
        major, rest = divmod(number, scale if number >= scale else scale // 10)
        return f"{major}.{rest // minor}.{rest % minor}"

    def versioned_names(self, stem: str, major: int | None) -> tuple[str, ...]:
        numbers = [n for each, n in self.sonames.items() if major in (None, each)]
        minors = ["", *(f".{minor}" for minor in self.soname_minors.get(major or 0, ()))]
        suffixes = [f"{n}{minor}" for n in reversed(numbers) for minor in minors]
        return tuple(f"{stem}.so.{suffix}" for suffix in dict.fromkeys([*suffixes, *self.suffixes]))


class Opens(NamedTuple):
    """Libraries that other libraries open at run time."""

    # Shell patterns for the soname of the opener, or its file name if it has none.
    by: tuple[str, ...]
    # Shell patterns for names in the opener's strings. A bare name gets the opener's own suffix.
    mentions: tuple[str, ...] = ()
    # Stems that are opened under their soname for the major that the build is for.
    libraries: tuple[str, ...] = ()
    # By default, as much as each library is needed in general.
    need: StatedNeed | None = None
    # Only if the opener holds GPU code, where the CPU build has a file of the same name.
    if_gpu_code: bool = False


class NamedIn(NamedTuple):
    """A Python module under site-packages that has a string, and none that fits `unless`."""

    module: str
    string: str
    unless: tuple[str, ...] = ()


class Tool(NamedTuple):
    """A file that a backend runs or reads, and the folders in which it looks."""

    name: str
    # Its place under the root of a GPU toolkit.
    path: str
    # It is a program, and is also looked for on PATH.
    program: bool = False
    # The framework's versions that cannot do without it.
    versions: Versions = ANY_VERSION
    packages: Mapping[EcosystemName, str] = {}
    # Where it is looked for as the roots say. By default, everywhere.
    ecosystems: tuple[EcosystemName, ...] = ()
    # The majors of the GPU platform under which it is needed.
    cuda: Versions = ANY_VERSION
    # The title of the GPU library that reads it. Where that is absent, this is not asked for.
    read_by: str | None = None
    # The title of a GPU library that does its work. A backend that opens that may do without it.
    replaced_by: str | None = None
    # It is asked for only by code that packagers may have patched.
    if_named: NamedIn | None = None
    # Parts of the package work without it, so its absence is a warning.
    optional: bool = False
    # What to do, where no package is to be added.
    fix: str | None = None


class ToolRoot(NamedTuple):
    path: str
    relative_to: Literal["backend", "site-packages", "prefix"] = "backend"
    versions: Versions = ANY_VERSION


class Preload(NamedTuple):
    """Libraries that Python code loads before the binaries of a framework."""

    # Patterns under site-packages. With `script`, "{folder}" and "{library}" come from it.
    paths: tuple[str, ...]
    # The Python file that says what is loaded, and a pattern with the groups
    # "folder" and "libraries" that finds each call in it.
    script: str | None = None
    call: Regex | None = None
    # They are loaded with RTLD_GLOBAL.
    global_: bool = False


class VersionText(NamedTuple):
    """A file under site-packages, and a pattern with the groups "major" and "minor"."""

    file: str
    pattern: Regex


class Alternatives(NamedTuple):
    """Back ends of which a run loads only some."""

    # Shell patterns under site-packages or the prefix, as are the next two.
    files: tuple[str, ...]
    # Those that serve the GPU.
    for_gpu: tuple[str, ...] = ()
    # Or else the first of these that exists, with "{major}" and "{minor}" from `follows`.
    selected: tuple[str, ...] = ()
    follows: VersionText | None = None
    versions: Versions = ANY_VERSION
    ecosystems: tuple[EcosystemName, ...] = ()


class LibraryFloor(NamedTuple):
    """Versions of a GPU library with which a framework refuses to use the GPU."""

    # The library's title, and the framework's versions that refuse it.
    library: str
    versions: Versions = ANY_VERSION
    # The oldest version that will do.
    at_least: str | None = None
    # No minor release older than the one that it was built against will do.
    at_least_built: bool = False
    # One release, which is refused unless it was built against that very one.
    refuses: str | None = None
    # Only together with other libraries in these versions, by title.
    beside: Mapping[str, Versions] = {}
    need: StatedNeed = "required"


class UsualBuild(NamedTuple):
    """What a framework's GPU builds ask for, for judging one whose binaries are not at hand."""

    ecosystem: EcosystemName
    packages: tuple[str, ...]
    versions: Versions = ANY_VERSION
    # Stems: those that are asked for under their soname, and those under the bare name.
    libraries: tuple[str, ...] = ()
    bare_names: tuple[str, ...] = ()
    # The names of those of the framework's tools that it does not bring along.
    tools: tuple[str, ...] = ()
    # It has no CPU build, and so needs no label to be one for the GPU.
    always: bool = False


class Install(NamedTuple):
    """How a user gets a framework's GPU build."""

    # "{major}" stands for the GPU platform's.
    how: str
    ecosystem: EcosystemName
    platform: str | None = None
    # The majors of that platform for which it holds.
    majors: Versions = ANY_VERSION


class FrameworkFacts(NamedTuple):
    name: str
    # The packages that are checked as one subject.
    packages: tuple[str, ...]
    # Its name in a sentence.
    title: str | None = None
    # The first that fits is advised.
    installs: tuple[Install, ...] = ()
    # How to tell a plugin for any vendor's devices: by its package's name, or by a file under
    # site-packages. One that is not among `packages` is named, and left unchecked.
    plugin_packages: tuple[str, ...] = ()
    plugin_files: tuple[str, ...] = ()
    # Packages that use it. Naming one of them with --package means the framework.
    companions: tuple[str, ...] = ()
    # The binaries that may hold the GPU backend, under site-packages or the prefix.
    backends: tuple[str, ...] = ()
    # Shell patterns for libraries that only its own packages can provide.
    own_libraries: tuple[str, ...] = ()
    # The same for symbols. A binary that does not link it may take them once it is imported.
    own_symbols: tuple[str, ...] = ()
    # Finds the GPU platform's major in a path or a package name. A match says that it was meant.
    cuda_marker: Regex | None = None
    preloads: tuple[Preload, ...] = ()
    # The extensions that importing it loads, after the preloads. Under site-packages.
    core: tuple[str, ...] = ()
    alternatives: tuple[Alternatives, ...] = ()
    # The soname of the library that calls dlopen on behalf of its other binaries.
    opens_through: tuple[str, ...] = ()
    # Its backend compiles GPU code when it runs, and so need not hold any.
    compiles: bool = False
    tools: tuple[Tool, ...] = ()
    tool_roots: tuple[ToolRoot, ...] = ()
    library_floors: tuple[LibraryFloor, ...] = ()
    usual_builds: tuple[UsualBuild, ...] = ()
    # Small text files under site-packages that rules read.
    texts: tuple[str, ...] = ()
    # The name of the framework, in `frameworks/`, whose probe --runtime runs.
    probe: Located | None = None

    def marked_major(self, text: str) -> int | None:
        match = re.search(self.cuda_marker, text) if self.cuda_marker else None
        digits = next((group for group in match.groups() if group), "") if match else ""
        return int(digits) if re.fullmatch("[0-9]{1,3}", digits) else None


class KnownPackage(NamedTuple):
    """What a package brings, for checking an archive without its dependencies."""

    # Shell patterns. One without a slash is a file in lib/.
    files: tuple[str, ...] = ()
    depends: tuple[str, ...] = ()
    # The majors of the GPU platform for which it is the package to add.
    cuda: Versions = ANY_VERSION
    # The run dependency that a package gets by being built against it, under these versions of the
    # GPU platform. A strong export comes from a build tool too.
    exports: str | None = None
    exports_with: Versions = ANY_VERSION
    exports_strongly: bool = False


class SystemLibraries(NamedTuple):
    """Libraries that the user's machine provides."""

    names: tuple[str, ...] = ()
    # A file of more names, beside the rule file. `libfoo` in it stands for each libfoo.so.N.
    names_file: str | None = None
    # By default, all.
    ecosystems: tuple[EcosystemName, ...] = ()
    # The unversioned symbols that they define: a pattern, or a file of names beside the rule file.
    symbols: Regex | None = None
    symbols_file: str | None = None
    # False for those that most machines have, although the package's tag does not promise them.
    promised: bool = True
    # Only for packages that are built for musl.
    musl: bool = False

    def include(self, name: str) -> bool:
        key = stem_of(name) if suffix_of(name) and "/" not in name else name
        return matches(name, self.names) or bool(
            self.names_file and key in words_in(self.names_file)
        )
