"""The environments in an image, each as a target that has the image for its machine."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace

from recipe_lint.binaries.disk_tree import DiskTree
from recipe_lint.binaries.place import Place, UnrecognisedError
from recipe_lint.ecosystems.interface import readers
from recipe_lint.images.roots import Root, glibc_in
from recipe_lint.model.machine import Machine
from recipe_lint.model.report import LeftOut
from recipe_lint.model.source import VIRTUAL_PREFIX, ReadRequest, Source, Target
from recipe_lint.model.tree import is_under

# A site folder under its prefix. Debian's Python, in /usr, also imports from /usr/local.
_SITE = re.compile(r"(.*?)/(?:local/lib/python[^/]*/dist|lib\w*/python[^/]*/\w+)-packages")
_KERNEL_FOLDERS = ("/proc", "/sys", "/dev")
_DEEPEST_SEARCH = 12


def targets_in(root: Root) -> tuple[list[Target], list[LeftOut]]:
    tree, targets, left_out = root.tree, [], []
    for prefix in sorted(set(_prefixes(tree, "", 0))):
        shown = prefix if root.machine.files_of else prefix.removeprefix(VIRTUAL_PREFIX)
        is_on_disk = os.path.isdir(tree.on_disk(prefix))
        label = os.path.normpath(root.label + shown) if is_on_disk else f"{root.label}:{shown}"
        place = Place(label.removesuffix(":"), prefix, tree)
        if target := next(filter(None, (each.recognise(place) for each in readers())), None):
            targets.append(on_machine(target, root.machine, is_one_of_several=True))
    for folder in (str(each) for reader in readers() for each in reader.shared_folders):
        if tree.find(folder):
            advice = "unpack the image, and give one of its paths with --root"
            left_out.append(LeftOut(f"{root.label}:{folder}", f"a store of packages; {advice}"))
    if not targets:
        kind = "an image" if root.machine.files_of else "a tar archive"
        aside = "".join(f". Left out: {name}, {reason}" for name, reason in left_out)
        raise UnrecognisedError(f"it is {kind} with no conda or Python environment in it{aside}")
    return targets, left_out


def _prefixes(tree: DiskTree, folder: str, depth: int) -> Iterator[str]:
    """No link is followed. Caches are passed over, and so are the packages that they hold."""
    names = tree.names(folder or "/")
    if site := _SITE.fullmatch(folder):
        yield site[1] or "/"
        return
    if "info" in names and tree.find(f"{folder}/info/index.json"):
        return
    if any(mark in names for reader in readers() for mark in reader.marks):
        yield folder or "/"
    for name in names if depth < _DEEPEST_SEARCH else ():
        path = f"{folder}/{name}"
        entry = tree.entry(path)
        is_aside = name == ".cache" or path in _KERNEL_FOLDERS or _is_shared(path)
        if entry and entry.kind == "folder" and not is_aside:
            yield from _prefixes(tree, path, depth + 1)


def _is_shared(path: str) -> bool:
    return path.count("/") == 2 and any(
        is_under(path, str(folder)) for each in readers() for folder in each.shared_folders
    )


def on_machine(target: Target, machine: Machine, is_one_of_several: bool = False) -> Target:
    """All of an image's files then count, and not only the environment's own."""

    def read(request: ReadRequest) -> Source:
        source = replace(target.read(request), is_one_of_several=is_one_of_several)
        tree = source.tree
        if not (machine.files_of and source.installed and isinstance(tree, DiskTree)):
            return source
        tree.own.append("/")
        glibc = glibc_in(tree, request.elf._replace(contents=False))
        return replace(source, machine=machine._replace(glibc=glibc))

    return replace(target, read=read)
