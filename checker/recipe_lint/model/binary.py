"""What is asked of an ELF file and what is known afterwards, with its GPU code in neutral terms."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from recipe_lint.support.versions import Release, release

ELF_MAGIC = b"\x7fELF"
# In the path of a file of GPU code, it stands for the name of an architecture.
ANY_ARCH = "{arch}"

_LIBRARY_NAME = re.compile(r"\.so(\.\d+)*\Z")


class GpuPlatform(NamedTuple):
    """A vendor's software for its GPUs, under the names that reports use."""

    name: str
    vendor: str
    # Whatever names no platform, such as a build or a fact in a rule file, is for this one.
    is_default: bool = False

    def is_named(self, name: str | None) -> bool:
        return name.lower() == self.name.lower() if name else self.is_default


class Claim(NamedTuple):
    """One piece of evidence that a build was meant to use a GPU platform, and which major."""

    evidence: str
    major: int | None = None
    minor: int | None = None
    # It is the user's word, and not the package's.
    is_demand: bool = False

    @property
    def version(self) -> str:
        return ".".join(str(number) for number in (self.major, self.minor) if number is not None)


class GpuArch(ABC):
    """What a piece of GPU code was compiled for. Each vendor's is a frozen dataclass."""

    @classmethod
    @abstractmethod
    def parse(cls, text: str) -> "GpuArch | None": ...

    @property
    @abstractmethod
    def gpu(self) -> "GpuArch":
        """The GPU that this code is named after."""

    @property
    @abstractmethod
    def version(self) -> str:
        """Its generation as a number, which a rule's `gpu-archs` range is held against."""

    @abstractmethod
    def runs_on(self, gpu: "GpuArch") -> bool: ...

    @property
    def is_specific(self) -> bool:
        """Whether it may use features that later GPUs lack."""
        return False

    @property
    def only_beside(self) -> str | None:
        """The CPU, for a GPU that exists only on one chip with it."""
        return None

    @property
    def counterpart(self) -> "GpuArch":
        """For such a GPU, the card of its generation."""
        return self.gpu

    def sort_key(self) -> tuple[Release, str]:
        return release(self.version), str(self)

    def __lt__(self, other: "GpuArch") -> bool:
        return self.sort_key() < other.sort_key()


def is_library_name(path: str) -> bool:
    return ".so" in path and _LIBRARY_NAME.search(path) is not None


class SymbolQuery(NamedTuple):
    """Defined symbols, local ones too, with this prefix, in files that link such a library."""

    prefix: str
    if_linking: str


class ElfRequest(NamedTuple):
    """What to read beyond the dynamic section."""

    # All that the scanners can find, and the library names in the strings.
    contents: bool = True
    # No symbols: only what it links, in which versions, and whether it has GPU code.
    glance: bool = False
    # Sonames whose strings are searched for library names even without `contents`.
    names_in: tuple[str, ...] = ()
    symbols: tuple[SymbolQuery, ...] = ()
    # Functions' names, for the strings of GPU code that may put a library's name together.
    telltales: tuple[str, ...] = ()
    # See binaries/scanning.py.
    scanners: tuple[Callable[[Any], "Scan"], ...] = ()
    # The ELF machine types of code that no CPU runs. Such a file is not read any further.
    device_machines: tuple[str, ...] = ()


class Stub(NamedTuple):
    """Code that stands in for a library, and opens it at run time."""

    # The library's short name: `foo` for libfoo.
    name: str
    # What follows ".so." in the name that it asks for: "" for the bare name, None if unreadable.
    suffix: str | None


class Declared(NamedTuple):
    """A library that a binary says it opens. Any of the names will do."""

    names: tuple[str, ...]
    # "required", "recommended" or "suggested".
    priority: str


class Scan(NamedTuple):
    """What one scanner found in a file."""

    has_gpu_code: bool = False
    gpu_archs: frozenset[GpuArch] = frozenset()
    stubs: tuple[Stub, ...] = ()
    # By a GPU library's title: the version of it that the file was built against.
    built_with: Mapping[str, str] = {}
    # The name of the platform that its GPU code is for, if not the default one.
    platform: str | None = None
    # The files to which its GPU code was moved, relative to its own folder.
    code_files: tuple[str, ...] = ()


class Import(NamedTuple):
    """A strong undefined symbol. A versioned one names the library that it was linked with."""

    name: str
    version: str | None = None
    library: str | None = None

    def __str__(self) -> str:
        return f"{self.name}@{self.version}" if self.version else self.name


class Symbols(NamedTuple):
    """The dynamic symbols of one file."""

    imports: tuple[Import, ...] = ()
    # Definitions with no version, which satisfy any reference.
    plain: Set[str] = frozenset()
    # As "name@version", and also as "name" where an unversioned reference binds to it.
    versioned: Set[str] = frozenset()
    defined_versions: frozenset[str] = frozenset()
    # (library, version), without weak ones.
    needed_versions: tuple[tuple[str, str], ...] = ()

    def defines(self, symbol: Import) -> bool:
        return symbol.name in self.plain or str(symbol) in self.versioned

    @property
    def calls_dlopen(self) -> bool:
        return any(symbol.name in ("dlopen", "dlmopen") for symbol in self.imports)

    @property
    def starts_module(self) -> bool:
        return any(name.startswith("PyInit_") for name in self.plain)

    def exports(self, name: str) -> bool:
        return name in self.plain or name in self.versioned


@dataclass(frozen=True, eq=False)
class ElfFacts:
    machine: str
    kind: Literal["library", "executable", "other"]
    size: int
    # Why glibc would refuse to load it as a library.
    not_a_library: str | None = None
    soname: str | None = None
    needed: tuple[str, ...] = ()
    # The loader ignores DT_RPATH in a file that has DT_RUNPATH, so `rpath` is then empty.
    rpath: tuple[str, ...] = ()
    runpath: tuple[str, ...] | None = None
    interpreter: str | None = None
    executable_stack: bool = False
    symbols: Symbols = field(default_factory=Symbols)
    stripped: bool = False
    # Those that it holds GPU code for, as in `Scan`.
    gpu_platforms: frozenset[str | None] = frozenset()
    gpu_archs: frozenset[GpuArch] = frozenset()
    code_files: tuple[str, ...] = ()
    stubs: tuple[Stub, ...] = ()
    built_with: Mapping[str, str] = field(default_factory=dict)
    library_names: frozenset[str] = frozenset()
    # It is a program that calls dlopen, and has LD_LIBRARY_PATH among its strings.
    may_set_library_path: bool = False
    declared: tuple[Declared, ...] = ()
    telltales: frozenset[str] = frozenset()
    # The answers to the request's symbol queries, by prefix.
    found_symbols: Mapping[str, frozenset[str]] = field(default_factory=dict)

    @property
    def has_gpu_code(self) -> bool:
        return bool(self.gpu_platforms)

    @property
    def run_paths(self) -> tuple[str, ...]:
        return self.runpath or self.rpath


class Damage(NamedTuple):
    """Why a file that should be a binary cannot be read as one."""

    reason: str
