"""Reads the facts of one ELF file."""

import re
from dataclasses import replace
from itertools import chain

from elftools.common.exceptions import ELFError
from elftools.elf.constants import P_FLAGS
from elftools.elf.enums import ENUM_DT_FLAGS_1

from recipe_lint.binaries.dynamic import Dynamic
from recipe_lint.binaries.image import Image
from recipe_lint.binaries.notes import declared_openings
from recipe_lint.binaries.scanning import ScannedFile, find_strings, whole_strings
from recipe_lint.model.binary import Damage, ElfFacts, ElfRequest, Symbols
from recipe_lint.support import allowance as cost
from recipe_lint.support.allowance import Allowance
from recipe_lint.support.extent import Extent
from recipe_lint.support.text import matches

_LIBRARY_PATH = re.compile(rb"(LD_LIBRARY_PATH)")
_LIBRARY_NAME = re.compile(rb"(?:^|/)(lib[\w+-]+\.so(?:\.\d+)*)(?:\.|\.%[sd])?$")
# ELF is also the container for code that no CPU runs. A vendor names its own kind.
_DEVICE_CODE = ("bpf", "intelgt", "none")
# Without PT_GNU_STACK, glibc assumes an executable stack on these.
_STACK_EXECUTABLE_BY_DEFAULT = ("x86_64", "i686")


def read_elf(
    content: Extent, request: ElfRequest, allowance: Allowance | None = None
) -> ElfFacts | Damage:
    """Read a file that starts with the ELF magic. The files of a target share an allowance."""
    try:
        return _facts(Image(content, allowance), request)
    except ELFError as error:
        return Damage(str(error))


def _facts(image: Image, request: ElfRequest) -> ElfFacts:
    never_loaded = ElfFacts(image.machine, "other", image.size)
    if image.machine in (*request.device_machines, *_DEVICE_CODE):
        return never_loaded
    if image.header.e_type not in ("ET_DYN", "ET_EXEC"):
        return replace(never_loaded, not_a_library="it is an object file, and no shared library")
    image.read_tables()
    if any(s.name == ".text" and not s.is_in_file for s in image.sections):
        return replace(never_loaded, not_a_library="it holds only debug information")
    dynamic = Dynamic(image)
    if image.header.e_type == "ET_DYN" and not dynamic:
        raise ELFError("it has no dynamic section")
    soname = next(iter(dynamic.file_names("DT_SONAME")), None)
    needed = dynamic.file_names("DT_NEEDED")
    runpath = dynamic.search_path("DT_RUNPATH")
    rpath = () if runpath is not None else dynamic.search_path("DT_RPATH") or ()
    # The loader model will look for each library in each folder.
    folders = len(runpath or rpath)
    image.spend(cost.MATCH * folders + len(needed) * (cost.LIBRARY + cost.FOLDER * folders))
    symbols = dynamic.versions_only() if request.glance else dynamic.symbols()
    interpreter = image.interpreter()
    is_pie = dynamic.number("DT_FLAGS_1") & ENUM_DT_FLAGS_1["DF_1_PIE"]
    is_only_program = image.header.e_type == "ET_EXEC" or is_pie
    is_program = is_only_program or (interpreter and not soname)
    wants_names = request.contents or matches(soname or "", request.names_in)

    queried = [q.prefix for q in request.symbols if any(matches(n, [q.if_linking]) for n in needed)]
    file = ScannedFile(image, request.contents, queried)
    scans = [scan(file) for scan in request.scanners]
    platforms = frozenset(scan.platform for scan in scans if scan.has_gpu_code)
    stubs = tuple(stub for scan in scans for stub in scan.stubs)
    # Stubs say what is opened, and spare a search through the largest binaries.
    may_hide_names = request.contents and platforms and symbols.calls_dlopen and not stubs
    telltales = whole_strings(image, request.telltales if may_hide_names else ())
    opens_plugins = request.contents and is_program and symbols.calls_dlopen
    return ElfFacts(
        machine=image.machine,
        kind="executable" if is_program else "library",
        size=image.size,
        not_a_library="it is a program, and no shared library" if is_only_program else None,
        soname=soname,
        needed=needed,
        rpath=rpath,
        runpath=runpath,
        interpreter=interpreter,
        executable_stack=_wants_executable_stack(image),
        symbols=symbols,
        stripped=image.section(".symtab") is None,
        gpu_platforms=platforms,
        gpu_archs=frozenset(arch for scan in scans for arch in scan.gpu_archs),
        code_files=tuple(path for scan in scans for path in scan.code_files),
        stubs=stubs,
        built_with={title: v for scan in scans for title, v in scan.built_with.items()},
        library_names=frozenset(find_strings(image, b".so", _LIBRARY_NAME) if wants_names else ()),
        may_set_library_path=bool(opens_plugins and find_strings(image, b"LD_LIB", _LIBRARY_PATH)),
        declared=declared_openings(image),
        # One that it defines is of a library that was linked statically.
        telltales=frozenset(x for x in telltales if x not in _starting_with(x, file, symbols)),
        found_symbols={prefix: _starting_with(prefix, file, symbols) for prefix in queried},
    )


def _wants_executable_stack(image: Image) -> bool:
    if stack := image.segment("PT_GNU_STACK"):
        return bool(stack.flags & P_FLAGS.PF_X)
    return image.machine in _STACK_EXECUTABLE_BY_DEFAULT


def _starting_with(prefix: str, file: ScannedFile, dynamic: Symbols) -> frozenset[str]:
    names = chain((s.name for s in file.defined_symbols(prefix)), dynamic.plain, dynamic.versioned)
    return frozenset(name for name in names if name.startswith(prefix) and "@" not in name)
