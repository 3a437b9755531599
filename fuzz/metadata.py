"""conda's and pip's metadata, and dependency and channel specs.

The first byte chooses the file or the text that the rest stands for.
"""

import json

from recipe_lint.ecosystems.conda.channels.index import ChannelSpec
from recipe_lint.ecosystems.conda.channels.logins import login_in
from recipe_lint.ecosystems.conda.conditions import settled
from recipe_lint.ecosystems.conda.metadata import Info, conda_package
from recipe_lint.ecosystems.conda.spelling import subdir_of
from recipe_lint.ecosystems.pip.metadata import read_distribution
from recipe_lint.model.memory_tree import MemoryTree
from recipe_lint.model.package import Package
from recipe_lint.model.tree import Entry
from recipe_lint.support.credentials import redact, redact_url
from recipe_lint.support.text import decode, printable
from recipe_lint.support.versions import release
from recipe_lint.vendors.interface import parse_expectation
from recipe_lint.vendors.nvidia.vendor import VENDOR

_INDEX = {
    "name": "demo",
    "version": "1.0",
    "build": "cuda129_0",
    "subdir": "linux-64",
    "depends": ["__glibc >=2.17,<3.0.a0", "python_abi 3.11.* *_cp311"],
    "constrains": ["jax >=0.9"],
}
_PATH = {"_path": "lib/a.so", "path_type": "hardlink", "size_in_bytes": 1, "prefix_placeholder": ""}
_VALID = {
    "info/index.json": json.dumps(_INDEX),
    "info/paths.json": json.dumps({"paths": [_PATH]}),
    "info/hash_input.json": '{"cuda_compiler_version": "12.9", "other": [1, 2.5, null]}',
    "info/files": "lib/a.so\nsite-packages/b.py\n",
    "METADATA": "Name: demo\nVersion: 1.0\nRequires-Dist: a[b] (>=1,<2); extra == 'c'\n"
    "Requires-Dist: d~=1.2; sys_platform == 'linux' and platform_machine != 'x86_64'\n\nText",
    "WHEEL": "Tag: cp311-cp311-manylinux_2_17_x86_64.manylinux2014_x86_64\nTag: py3-none-any\n",
    "RECORD": 'demo/a.so,sha256=x,12\n"demo/b,c.py",,\n../../../bin/demo,,\n',
    "dependency": "channel::cudnn >=9.10.2.21,<10.0a0|==8.* h*_0[version='>1', build=\"x\"]",
    "condition": "python>=3.10 and (__unix or b[version='>1,<2', build='x*']) or __glibc>=2.28",
    "channel spec": "https://user:word@localhost/t/token/c/linux-64::jaxlib=0.9.2=cuda*?a=b",
    "expectation": "CUDA 12.9",
}


def seeds() -> list[bytes]:
    return [bytes([number]) + text.encode() for number, text in enumerate(_VALID.values())]


def parse(data: bytes) -> None:
    if not data:
        return
    name, text = list(_VALID)[data[0] % len(_VALID)], decode(data[1:])
    if name.startswith("info/"):
        info = Info()
        info.files = {"info/index.json": _VALID["info/index.json"].encode(), name: data[1:]}
        _use(info.package())
    elif name.isupper():
        tree = MemoryTree()
        for file in ("METADATA", "WHEEL", "RECORD"):
            tree.add(f"/demo.dist-info/{file}", Entry("file"))
            tree.texts[f"/demo.dist-info/{file}"] = text if file == name else _VALID[file]
        _use(read_distribution(tree, "/demo.dist-info"))
    elif name == "dependency":
        _use(conda_package(_INDEX | {"depends": [text]}, {}, "index.json"))
    elif name == "condition":
        package = conda_package(_INDEX | {"depends": [f'a[when="{text}"]']}, {}, "index.json")
        settled(package.depends, package.platform, {"python": package, "b": package})
    elif name == "channel spec":
        assert printable(redact(text)).isprintable() and printable(redact_url(text)).isprintable()
        login_in(text)
        ChannelSpec.parse(text)
    else:
        parse_expectation(text)


def _use(package: Package) -> None:
    """Some fields are only parsed when a rule asks."""
    for need in (*package.depends, *package.constrains):
        allowed = need.range
        assert package.version not in allowed or allowed.reaches(release(package.version))
        allowed.allows_major(12)
    subdir_of(package.platform)
    VENDOR.claims([package], None)
