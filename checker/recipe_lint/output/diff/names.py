"""Names without what differs between any two builds: Python tags, versions and hashes."""

import re

_INCIDENTAL = (
    # A Nix store, wherever it is, and the hash of a path in it.
    (r"^/(.*/)?[0-9a-z]{32}-", ""),
    (r"\.(cpython-\d+[\w-]*|pypy\d+[\w-]*|graalpy[\w-]*|abi3t?)(?=\.so)", ""),
    (r"(python|pypy)\d+(\.\d+)?[dmt]*", r"\1"),
    (r"(?<![a-z])(cp|py)3\d+t?(?![a-z])", r"\1"),
    # auditwheel's mark on a library that it copied into a wheel.
    (r"(-[0-9a-f]{8})+(?=\.)", ""),
    (r"(?<=\.so)(\.\d\w*)+", ""),
    (r"(?<![a-z])(cu|cuda)\d{2,3}(?!\d)", r"\1"),
    (r"[-_.]?v?\d+(\.\d+)+((a|b|rc|\.dev|\.post)\d+)?", ""),
    # libLLVM-18.so and lib/clang/18/, but not sm_90 or avx512.
    (r"(?<!sm)-\d+(?=\.so|/)|(?<=/)\d+(?=/)", ""),
)


def timeless(name: str) -> str:
    for pattern, replacement in _INCIDENTAL:
        name = re.sub(pattern, replacement, name)
    return name
