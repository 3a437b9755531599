"""A subject in a store: whether CUDA was meant, and where Nix's loader looks."""

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from recipe_lint.checks.engine.catalog import Catalog
from recipe_lint.ecosystems.nix.store import StoreView
from recipe_lint.linking.environment import Environment, Folder
from recipe_lint.linking.search import FROM_DEFAULTS, expand_origin
from recipe_lint.model.binary import ElfFacts
from recipe_lint.model.facts import Framework
from recipe_lint.model.package import Package
from recipe_lint.model.source import Source
from recipe_lint.support.text import matches
from recipe_lint.vendors.nvidia.claims import Claim

if TYPE_CHECKING:
    from recipe_lint.linking.subject import Subject

FROM_WRAPPER = "LD_LIBRARY_PATH of Python's wrapper"


def file_claims(
    source: Source,
    packages: Sequence[Package],
    binaries: Mapping[str, ElfFacts],
    framework: Framework | None,
    catalog: Catalog,
) -> Iterator[Claim]:
    """A store name is the same with and without CUDA, but `cudaSupport` leaves these traces.

    They name no major: a run path into the wrong CUDA is a fault, not the intent.
    """
    folders: dict[str, str] = {}
    for path, facts in binaries.items():
        for entry in facts.run_paths:
            folders.setdefault(expand_origin(entry, path), path)
    for folder, path in folders.items():
        if library := _cuda_library_in(folder, source, catalog):
            yield Claim(f"{posixpath.basename(path)} has a run path to {folder}, with {library}")
            break
    programs = {tool.name for tool in framework.tools if tool.program} if framework else set()
    for path, listed in (item for package in packages for item in package.files.items()):
        if listed.is_link and (name := posixpath.basename(path)) in programs:
            yield Claim(f"it has a {name} link, {path}")
            break


def reference_claims(
    source: Source, packages: Sequence[Package], catalog: Catalog
) -> Iterator[Claim]:
    """Only direct references count: a CPU build may share a closure with a CUDA one."""
    if source.store is None or source.quick:
        return
    files = {path: listed for package in packages for path, listed in package.files.items()}
    for path in source.store.named_in(file for file in files if not files[file].is_link):
        if library := _cuda_library_in(f"{path}/lib", source, catalog):
            yield Claim(f"it refers to {path}, with {library}")
            return


def _cuda_library_in(folder: str, source: Source, catalog: Catalog) -> str | None:
    """The driver says nothing: OpenGL programs use it too."""
    names = (n for n in source.tree.names(folder) if ".so" in n) if folder.startswith("/") else ()
    return next((n for n in names if catalog.cuda_library(n) and not catalog.is_driver(n)), None)


def in_store(
    bare: Environment, subject: "Subject", store: StoreView, catalog: Catalog
) -> Environment:
    """Nothing comes from /usr/lib or ld.so.cache, and whatever is referred to may provide."""
    glibc = [group for group in catalog.system_libraries if matches("libc.so.6", group.names)]
    return replace(
        bare,
        closure=frozenset(bare.packages),
        more_packages=store.whole_closure,
        system=[*bare.system, *glibc] if store.borrows_libc else bare.system,
        python=store.interpreter,
        library_path=tuple(Folder(path, FROM_WRAPPER) for path in store.library_path),
        default_folders=tuple(Folder(path, FROM_DEFAULTS) for path in store.default_folders),
        tool_roots=tuple(_compiled_in_roots(subject, store)),
        program_path=tuple(Folder(path, "PATH") for path in store.program_path),
    )


def _compiled_in_roots(subject: "Subject", store: StoreView) -> Iterator[Folder]:
    """A backend that was built from source knows the toolkit that it was built with."""
    built_in = [backend.path for backend in subject.backends if backend.is_extension]
    for root in store.named_in(built_in):
        if subject.source.tree.find(f"{root}/nvvm"):
            yield Folder(root, "the toolkit that it was built with")
