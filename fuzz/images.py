"""Images and packed environments, up to the list of their environments and the reading of those.

The first byte says whether the rest is the whole file, or a layer that is then put into an image
with the right digests.
"""

import json

from fixtures.images import COMPRESSORS, HardLink, Image, Link, tar_of, whiteout
from fixtures.packages import write
from recipe_lint.model.binary import ElfRequest
from recipe_lint.model.source import ReadRequest
from recipe_lint.pipeline.targets import find_targets
from recipe_lint.support.cache import temporary_folder

_INDEX = {"name": "a", "version": "1", "build": "0", "subdir": "linux-64", "files": ["lib/a.so"]}
_BASE = {
    "etc/os-release": "",
    "opt/conda-meta/a-1-0.json": json.dumps(_INDEX),
    "opt/lib/a.so": Link("/usr/lib/b"),
    "usr/lib/b": "b",
}
_CHANGES = whiteout("opt/lib/a.so") | {"usr/lib/.wh..wh..opq": "", "c": HardLink("etc/os-release")}


def _image(layer: bytes) -> Image:
    return Image().run("a", _BASE).env("PATH", "/opt/bin").run("b", layer)


def seeds() -> list[bytes]:
    folder, layer = temporary_folder("fuzz-images"), tar_of(_CHANGES)
    wholes = [tar_of({".": _image(layer).layout(folder / name, name)}) for name in ("gzip", "zstd")]
    wholes += (_image(layer).saved(folder / "saved", name).read_bytes() for name in COMPRESSORS)
    wholes += (compress(tar_of(_BASE)) for compress in COMPRESSORS.values())
    return [b"\1" + layer, *(b"\0" + each for each in wholes)]


def parse(data: bytes) -> None:
    path = temporary_folder("fuzz-images") / "image"
    if data[:1] == b"\1":
        _image(data[1:]).saved(path)
    else:
        write(path, data[1:])
    for target in find_targets([str(path)]):
        target.read(ReadRequest(ElfRequest()))
