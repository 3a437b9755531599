"""Compiles the simulator's libraries when they are first needed, and keeps them in the cache."""

import base64
import hashlib
import os
import platform
import re
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from recipe_lint.support.background import map_in_threads
from recipe_lint.support.cache import scratch_folder
from recipe_lint.support.errors import CannotRunHereError, log
from recipe_lint.support.store import Store
from recipe_lint.support.text import words_in

SOURCES = Path(__file__).with_name("c")
DRIVER, NVML = "libcuda.so.1", "libnvidia-ml.so.1"
STAND_INS, REDIRECT = "librecipe-lint-stand-ins.so", "librecipe-lint-redirect.so"
_FUNCTIONS = Path(__file__).with_name("functions.txt")
_FLAGS = ("-std=gnu11", "-D_GNU_SOURCE", "-shared", "-fPIC", "-pthread", "-Wl,-Bsymbolic")
# The variants of a function for a default stream per thread. All streams are alike here.
_PER_THREAD = re.compile(r"_pt(?:sz|ds)$")


class Library(NamedTuple):
    sources: Sequence[str]
    # For the functions of functions.txt that it answers for: a pattern, and the error that each
    # gives unless `sources` define it.
    refusals: Sequence[tuple[str, str]] = ()
    prefix: str = ""


LIBRARIES = {
    DRIVER: Library(
        ("devices", "contexts", "streams", "memory", "modules", "gpu_code", "entry_points"),
        [("cu[A-Z]", "CUDA_ERROR_NOT_SUPPORTED")],
    ),
    NVML: Library(("nvml",), [("nvml", "NVML_ERROR_NOT_SUPPORTED")]),
    STAND_INS: Library(
        (
            "runtime",
            "runtime_memory",
            "runtime_properties",
            "runtime_kernels",
            "cudnn",
            "cupti",
            "nodes",
        ),
        [("_*cuda", "noted(cudaErrorNotSupported)"), ("cudnn", "CUDNN_STATUS_NOT_SUPPORTED")],
        "stand_in_",
    ),
    REDIRECT: Library(("redirect",)),
}


def libraries() -> dict[str, bytes]:
    """By name. Raises CannotRunHereError where there is no compiler."""
    files = [*sorted(SOURCES.iterdir()), _FUNCTIONS, Path(__file__)]
    digest = hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()
    store = Store("simulator", digest)
    key = "-".join((platform.machine(), *platform.libc_ver()))
    if stored := store.load(key):
        return {name: base64.b64decode(text) for name, text in stored.items()}
    with scratch_folder() as folder:
        paths = map_in_threads("building the simulator", lambda n: build(n, folder), [*LIBRARIES])
        built = {path.name: path.read_bytes() for path in paths}
    store.save(key, {name: base64.b64encode(content).decode() for name, content in built.items()})
    return built


def build(name: str, folder: Path, flags: Sequence[str] = ()) -> Path:
    library, output = LIBRARIES[name], folder / name
    refusing = folder / f"{name}.c"
    refusing.write_text("\n".join(_refusing_source(name)), encoding="ascii")
    sources = [refusing, *(SOURCES / f"{each}.c" for each in ("common", *library.sources))]
    variants = (library.prefix + each for each, _ in _refused(library) if _PER_THREAD.search(each))
    aliases = [f"-Wl,--defsym={each}={_PER_THREAD.sub('', each)}" for each in variants]
    options = [*_FLAGS, f"-I{SOURCES}", f'-DSTAND_INS="{STAND_INS}"', f"-Wl,-soname,{name}"]
    command = [_compiler(), *options, *flags, *map(str, sources), *aliases, "-ldl", f"-o{output}"]
    run = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if run.returncode:
        log.debug("building %s: %s", name, run.stderr)
        said = next(
            (line for line in run.stderr.splitlines() if "error" in line), run.stderr[-300:]
        )
        raise CannotRunHereError(f"{command[0]} cannot build the simulator ({said.strip()})")
    return output


def _compiler() -> str:
    """In a conda environment only CC may lead to one. In a cross build that is for another CPU."""
    names = ("cc", "gcc", "clang", os.environ.get("CC", "cc"))
    if compiler := next(filter(None, map(shutil.which, names)), None):
        return compiler
    raise CannotRunHereError("the simulator needs a C compiler once: install gcc or clang")


def _refused(library: Library) -> Iterator[tuple[str, str]]:
    """Each function with its error."""
    for name in sorted(word.partition(":")[0] for word in words_in(str(_FUNCTIONS))):
        yield from ((name, error) for start, error in library.refusals if re.match(start, name))


def _refusing_source(name: str) -> Iterator[str]:
    """C for every function of the real library. They are weak, so ours take their place."""
    library = LIBRARIES[name]
    yield '#include "common.h"'
    yield "cudaError_t noted(int status);"
    for function, error in _refused(library):
        if not _PER_THREAD.search(function):
            body = f'{{ return lacks("{function}", {error}); }}'
            yield f"__attribute__((weak)) int {library.prefix}{function}(void) {body}"
    if name == DRIVER:
        yield '#include "driver.h"'
        yield "const struct entry_point entry_points[] = {"
        versioned = (word.split(":") for word in words_in(str(_FUNCTIONS)) if ":" in word)
        for symbol, since in sorted(versioned):
            yield f'{{"{symbol.partition("_v")[0]}", {since}, {symbol}}},'
        yield "{NULL, 0, NULL}};"
