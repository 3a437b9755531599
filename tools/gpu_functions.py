"""Lists the functions of NVIDIA's libraries for the simulator, which refuses those that it lacks.

python -m tools.gpu_functions FILE... > checker/recipe_lint/vendors/nvidia/simulator/functions.txt

The files are cudaTypedefs.h, the stubs libcuda.so and libnvidia-ml.so, libcudart and libcudnn,
from the newest release of each major.
"""

import re
import sys
import textwrap
from collections import defaultdict
from pathlib import Path

from elftools.elf.elffile import ELFFile

_HEADER = """\
# The names of the functions of NVIDIA's driver, NVML, CUDA runtime and cuDNN. After a colon is the
# CUDA version from which cuGetProcAddress gives that one. Made by tools/gpu_functions.py.
"""
_FUNCTION = re.compile(r"(cu|nvml|cuda|cudnn)[A-Z]|__cudaRegister|__cudaLaunch")
# These need no GPU, so the real library answers them.
_ANSWERED = re.compile(
    r"cudaGetError|cudaRuntimeGetVersion|cudaCreateChannelDesc"
    r"|cudnn\w*(Version|GetProperty|ErrorString|Callback)"
)


def exports(path: Path) -> set[str]:
    with path.open("rb") as file:
        symbols = ELFFile(file).get_section_by_name(".dynsym").iter_symbols()
        names = {each.name for each in symbols if each["st_shndx"] != "SHN_UNDEF"}
    return {name for name in names if _FUNCTION.match(name) and not _ANSWERED.match(name)}


def first_versions(typedefs: str, names: set[str]) -> dict[str, int]:
    """A function's types and its symbols, such as cuCtxCreate_v2, come in the same order."""
    versions = defaultdict(set)
    for name, version in re.findall(r"\*PFN_(\w+?)_v(\d{4,5})\)", typedefs):
        versions[name].add(int(version))
    found = {}
    for name, known in versions.items():
        symbols = sorted(each for each in names if re.fullmatch(rf"{name}(_v\d)?", each))
        found |= dict(zip(reversed(symbols), sorted(known, reverse=True), strict=False))
    return found


if __name__ == "__main__":
    files = list(map(Path, sys.argv[1:]))
    names = {name for file in files if file.suffix != ".h" for name in exports(file)}
    since = first_versions("".join(x.read_text() for x in files if x.suffix == ".h"), names)
    words = (f"{name}:{since[name]}" if name in since else name for name in sorted(names))
    print(_HEADER + textwrap.fill(" ".join(words), 100))
