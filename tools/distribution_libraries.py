"""Lists the shared libraries that a Debian release has, from its `Contents-amd64.gz`.

python -m tools.distribution_libraries CONTENTS... > rules/facts/distribution-libraries.txt
"""

import gzip
import re
import sys
import textwrap
from collections.abc import Iterator

_HEADER = """\
# The shared libraries in the system folders of Debian 12 and 13, from Debian's Contents files.
# `libfoo` stands for libfoo.so.N in every version. Made by tools/distribution_libraries.py.
"""
_LIBRARY = re.compile(r"(?:usr/)?lib/(?:x86_64-linux-gnu/)?(lib[^/ ]+?)\.so(\.\d\S*)? +(\S+)")
# Those of the GPU and of frameworks have rules of their own.
_NOT_THE_SYSTEMS = re.compile(r"lib(amdhip|hip|roc|rccl|hsa|MIOpen|torch|c10|shm|onnx|tensorflow)")


def names_in(path: str) -> Iterator[str]:
    with gzip.open(path, "rt", errors="replace") as lines:
        for stem, version, package in (m.groups() for m in map(_LIBRARY.match, lines) if m):
            # A -dev package has a bare name only as a link for the linker.
            if not _NOT_THE_SYSTEMS.match(stem) and (version or "-dev" not in package):
                yield stem if version else f"{stem}.so"


if __name__ == "__main__":
    names = sorted({name for path in sys.argv[1:] for name in names_in(path)})
    print(_HEADER + textwrap.fill(" ".join(names), 160, break_on_hyphens=False))
