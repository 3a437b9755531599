"""A subject in a store: whether it was built for a GPU, and where Nix's loader looks."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from recipe_lint.ecosystems.interface import Providers, Provision
from recipe_lint.ecosystems.nix.programs import wrapped_programs
from recipe_lint.ecosystems.nix.source import StoreSource
from recipe_lint.linking.analysis import Situation
from recipe_lint.linking.environment import FROM_DEFAULTS, Environment, Via, folders_of
from recipe_lint.linking.search import expand_origin
from recipe_lint.linking.subject import Subject
from recipe_lint.model.binary import Claim
from recipe_lint.model.catalog import Catalog
from recipe_lint.model.package import Package
from recipe_lint.model.recipe import Recipe
from recipe_lint.model.requirement import canonical
from recipe_lint.model.source import Source
from recipe_lint.model.verdict import Lack, Wanted, unknown
from recipe_lint.support.text import listing, matches

# The package set's prefix, or before nixpkgs had that, the version of a part that follows CUDA's.
_CUDA_RELEASE = re.compile(r"cuda(?:_nvcc-|_cudart-|toolkit-|-merged-)?(\d{1,2})\.(\d{1,2})\b")
# Inputs that join many of CUDA's packages.
_TOOLKITS = ("cudatoolkit*", "cuda*-merged", "cuda*-joined", "cuda*-redist")


class NixProvision(Provision):
    def gpu_claims(self, subject: Subject, catalog: Catalog) -> tuple[Claim, ...]:
        if subject.source.unbuilt:
            return (*_input_claims(subject, catalog), *subject.claims)
        if not isinstance(source := subject.source, StoreSource):
            return subject.claims
        claims = (*subject.claims, *_file_claims(subject, catalog))
        return claims or tuple(_reference_claims(source, subject.packages, catalog))

    def surround(self, bare: Situation, providers: Providers) -> Environment:
        if isinstance(bare.source, StoreSource):
            return _in_store(bare, bare.source)
        return super().surround(bare, providers)

    def why_unprovided(self, wanted: Wanted, situation: Situation) -> Lack | None:
        """A derivation has to put what is opened on the run path by itself."""
        recipe, catalog = situation.subject.packages[0].recipe, situation.catalog
        if not (recipe and situation.source.unbuilt):
            return None
        if canonical(wanted.provider or "") in (need.name for need in recipe.host):
            return unknown("{names}: an input reaches the run path only if a binary links it")
        names = (need.name for need in recipe.run if not catalog.framework_of(need.name))
        whole = [name for name in names if matches(name, _TOOLKITS)]
        advice = "give the .drv in its store, or the JSON of `nix derivation show -r`"
        return unknown(f"{{names}} may be in {listing(whole)}; {advice}") if whole else None


def _input_claims(subject: Subject, catalog: Catalog) -> Iterator[Claim]:
    """One for each release of CUDA among a derivation's inputs, the compiler's first."""
    recipe = subject.packages[0].recipe or Recipe()
    releases: dict[tuple[int, int], str] = {}
    for each in sorted(recipe.inputs, key=lambda need: "nvcc" not in need.name):
        if match := _CUDA_RELEASE.match(each.text):
            releases.setdefault((int(match[1]), int(match[2])), each.text)
    yield from (Claim(f"it has the input {text}", *release) for release, text in releases.items())
    parts = (
        n for n in recipe.inputs if catalog.is_gpu_package(n.name) or matches(n.name, _TOOLKITS)
    )
    if not releases and (need := next(parts, None)):
        yield Claim(f"it has the input {need.text}")


def _file_claims(subject: Subject, catalog: Catalog) -> Iterator[Claim]:
    """A store name is the same with and without GPU support, but that leaves these traces.

    They name no major: a run path into the wrong version is a fault, not the intent.
    """
    folders: dict[str, str] = {}
    for path, binary in subject.binaries.items():
        for entry in binary.facts.run_paths:
            folders.setdefault(expand_origin(entry, path), path)
    for folder, path in folders.items():
        if library := _gpu_library_in(folder, subject.source, catalog):
            yield Claim(f"{posixpath.basename(path)} has a run path to {folder}, with {library}")
            break
    for path, binary in subject.binaries.items():
        if any(map(subject.gpu.is_named, binary.facts.gpu_platforms)):
            yield Claim(f"{posixpath.basename(path)} holds GPU code")
            break
    programs = {tool.name for tool in subject.tools if tool.program}
    for path, listed in (item for package in subject.packages for item in package.files.items()):
        if listed.is_link and (name := posixpath.basename(path)) in programs:
            yield Claim(f"it has a {name} link, {path}")
            break


def _reference_claims(
    source: StoreSource, packages: Sequence[Package], catalog: Catalog
) -> Iterator[Claim]:
    """Only direct references count: a CPU build may share a closure with a GPU build."""
    files = (path for each in packages for path, listed in each.files.items() if not listed.is_link)
    for path in () if source.quick else source.named_in(files):
        if library := _gpu_library_in(f"{path}/lib", source, catalog):
            yield Claim(f"it refers to {path}, with {library}")
            return


def _gpu_library_in(folder: str, source: Source, catalog: Catalog) -> str | None:
    """The driver says nothing: OpenGL programs use it too."""
    names = (n for n in source.tree.names(folder) if ".so" in n) if folder.startswith("/") else ()
    return next((n for n in names if catalog.gpu_library(n) and not catalog.is_driver(n)), None)


def _in_store(bare: Situation, source: StoreSource) -> Environment:
    """Nothing comes from /usr/lib or ld.so.cache, and whatever is referred to may provide."""
    glibc = [group for group in bare.catalog.system_libraries if matches("libc.so.6", group.names)]
    # A backend that was built from source knows the toolkit that it was built with.
    named = source.named_in(each.path for each in bare.subject.backends if each.is_extension)
    marks = {tool.path.partition("/")[0] for tool in bare.subject.tools if not tool.program}
    toolkits = [root for root in named if any(source.tree.find(f"{root}/{mark}") for mark in marks)]
    wrapper = Via("other", "LD_LIBRARY_PATH of its wrapper")
    wrapped = wrapped_programs(
        source.tree, (p for each in bare.subject.packages for p in each.paths)
    )
    programs = (b.path for b in bare.subject.binaries.values() if b.facts.kind == "executable")
    # Which program opens which library is not known, so a library gets what any wrapper sets.
    of_any = dict.fromkeys([*source.library_path, *(f for each in wrapped.values() for f in each)])
    return replace(
        bare.environment,
        closure=frozenset(source.packages),
        more_packages=source.whole_closure,
        system=[*bare.environment.system, *(glibc if source.borrows_libc else ())],
        python=source.interpreter,
        library_path=folders_of(of_any, wrapper),
        library_path_of={path: folders_of(wrapped.get(path, ()), wrapper) for path in programs},
        default_folders=folders_of(source.default_folders, FROM_DEFAULTS),
        tool_roots=folders_of(toolkits, Via("other", "the toolkit that it was built with")),
        program_path=folders_of(source.program_path, Via("variable", "PATH")),
    )
