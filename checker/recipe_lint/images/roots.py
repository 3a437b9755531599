"""From a file or a folder to the file systems in it."""

import os
import re
from typing import NamedTuple

from recipe_lint.binaries.disk_tree import DiskTree
from recipe_lint.binaries.place import Place
from recipe_lint.images.layers import LayeredTree, Layers
from recipe_lint.images.manifests import has_images, images_in
from recipe_lint.images.tars import Unpacker, is_tar
from recipe_lint.model.binary import ElfFacts, ElfRequest
from recipe_lint.model.machine import Machine
from recipe_lint.model.source import VIRTUAL_PREFIX
from recipe_lint.support.progress import progress
from recipe_lint.support.versions import dotted, release

_C_LIBRARIES = ("lib/*-linux-gnu*/libc.so.6", "lib64/libc.so.6", "lib/libc.so.6")
# Nothing records the variables of an unpacked image, so it gets a shell's usual PATH.
UNPACKED = Machine("image", {"PATH": "/usr/local/bin:/usr/bin:/bin"})


class Root(NamedTuple):
    label: str
    tree: DiskTree
    # Empty for an archive of an environment alone, as conda-pack makes.
    machine: Machine


def is_system(tree: DiskTree) -> bool:
    return any(tree.find(f"{top}/os-release") for top in ("/etc", "/usr/lib"))


def holds_roots(place: Place) -> bool:
    if not place.on_disk.is_dir():
        return bool((content := place.tree.content(place.path)) and is_tar(content))
    tree = DiskTree(str(place.on_disk))
    return bool(tree.root) and (has_images(tree) or is_system(tree))


def roots_in(place: Place) -> list[Root]:
    label, path = place.label, str(place.on_disk)
    if content := place.tree.content(place.path):
        unpacker = Unpacker(content.size)
        archive = Layers(unpacker.files)
        with progress("reading the archive", content.size) as advance:
            archive.apply(unpacker.members(content, None, "it", advance), "")
        files: DiskTree = LayeredTree(archive, path)
        if not has_images(files) and not is_system(files):
            archive.top = {VIRTUAL_PREFIX[1:]: archive.top}
            return [Root(label, LayeredTree(archive, path), Machine())]
    else:
        files, unpacker = DiskTree(path), None
    if not has_images(files):
        return [Root(label, files, UNPACKED)]
    images, roots = images_in(files), []
    sizes = {each.digest: each.content.size for image in images for each in image.layers}
    unpacker = unpacker or Unpacker(sum(sizes.values()))
    for image in images:
        layers = Layers(unpacker.files)
        with progress("reading the layers", sum(x.content.size for x in image.layers)) as advance:
            for each in image.layers:
                layers.apply(unpacker.members(*each, advance), each.name)
        machine = Machine("image", {**UNPACKED.variables, **image.variables}, image.set_by)
        tree = LayeredTree(layers, path if content else os.path.join(path, "oci-layout"))
        roots.append(Root(f"{label} [{image.name}]" if images[1:] else label, tree, machine))
    return roots


def glibc_in(tree: DiskTree, request: ElfRequest) -> str | None:
    """The newest version that its C library defines."""
    paths = (
        path for top in ("/usr", "/") for each in _C_LIBRARIES for path in tree.glob(top, each)
    )
    for found in filter(None, map(tree.find, paths)):
        facts = found.entry.kind == "file" and tree.binary(found.path, request)
        names = facts.symbols.defined_versions if isinstance(facts, ElfFacts) else ()
        if versions := [release(each)[:2] for each in names if re.match(r"GLIBC_\d", each)]:
            return dotted(max(versions))
    return None
