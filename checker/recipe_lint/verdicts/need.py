"""Will users load it? The need of each binary, and of each thing that it asks for."""

import posixpath
from collections.abc import Iterable
from functools import cached_property

from recipe_lint.linking.analysis import Analysis
from recipe_lint.linking.graph import Edge
from recipe_lint.linking.subject import Binary
from recipe_lint.model.verdict import NEEDS, Need, Use, Wanted
from recipe_lint.support.graphs import reachable
from recipe_lint.support.groups import grouped, grouped_pairs
from recipe_lint.support.text import matches
from recipe_lint.verdicts.choices import Choices
from recipe_lint.verdicts.optional import ignored_exports, is_meant_to_lack, is_optional
from recipe_lint.verdicts.wanted import wanted_library

CERTAIN, OPTIONAL = Use("certain"), Use("none", "optional")
ACCESSORY = Use("possible", "nothing is known to load the binary that asks for it", "accessory")
_NAMED = Use("named", "only named by a binary", "only-named")
# Under a package's prefix: where consumers find its programs, and the libraries that they link.
_PROGRAM_FOLDERS, LIBRARY_FOLDERS = ("bin/*", "sbin/*", "libexec/*"), ("lib", "lib64")


class Needs:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis, self._subject, self._graph = analysis, analysis.subject, analysis.graph
        self._choices = Choices(analysis)

    def of_binary(self, path: str) -> Use:
        if (need := self._spread_from_all.get(path, "none")) == "none":
            return OPTIONAL
        if need == "named":
            return _NAMED
        return CERTAIN if self._certain.get(path) == "certain" else ACCESSORY

    def is_used(self, path: str) -> bool:
        """Whether its need is at least possible. Unlike `of_binary`, this parses no Python."""
        return self._spread_from_all.get(path) in ("possible", "certain")

    def of_request(self, edge: Edge, wanted: Wanted) -> Use:
        """The weaker of the request's own need and its requester's."""
        analysis, lookup = self._analysis, edge.lookup
        own = self._stated(edge)
        if own.need == "none" or lookup.requester not in self._spread_from_all:
            return own if own.need == "none" else OPTIONAL
        if is_optional(wanted, analysis) or is_meant_to_lack(lookup, wanted.provider, analysis):
            return OPTIONAL
        return min(own, self.of_binary(lookup.requester), key=lambda use: NEEDS.index(use.need))

    def _stated(self, edge: Edge) -> Use:
        """How much the requester needs it, by the binary itself or by a rule file."""
        if edge.need == "required":
            return CERTAIN
        if edge.need == "several-gpus":
            return Use("possible", "it is needed only for several GPUs", "several-gpus")
        if edge.hint == "recommended":
            return Use("possible", "a .note.dlopen recommends it", "recommended")
        library = self._analysis.catalog.gpu_library(edge.lookup.name)
        # In Nix no user can add an optional library: only the packager's run path leads to it.
        cannot_be_added = bool(library and self._subject.ecosystem in library.needed_in)
        if edge.hint == "named" and not (self._subject.framework and cannot_be_added):
            return self._of_name(edge.lookup.name)
        return CERTAIN if library and self._is_meant(edge, cannot_be_added) else OPTIONAL

    def _of_name(self, name: str) -> Use:
        """A GPU library's name among the strings of a binary that calls dlopen."""
        analysis, package = self._analysis, self._subject.packages[0]
        library, catalog = analysis.catalog.gpu_library(name), analysis.catalog
        is_required = library is not None and library.need == "required"
        # A pack lists what its framework needs, and the vendor's libraries all name each other.
        framework = self._subject.framework
        is_beyond_pack = framework and (framework.core or not is_required)
        if is_beyond_pack or matches(package.key, catalog.vendor_packages):
            return OPTIONAL
        if not (recipe := package.recipe):
            return _NAMED
        provider = wanted_library(name, analysis).provider
        if provider in ignored_exports(recipe, analysis):
            return OPTIONAL
        # A package in `host` exports its library, which shows that the build means to use it.
        hosts = filter(None, (catalog.known_packages.get(need.name) for need in recipe.host))
        is_built_against = provider and any(each.exports == provider for each in hosts)
        return CERTAIN if is_built_against and is_required else _NAMED

    def _is_meant(self, edge: Edge, cannot_be_added: bool) -> bool:
        """An optional GPU library is meant to be used once a dependency brings it."""
        analysis, lookup, environment = self._analysis, edge.lookup, self._analysis.environment
        if not analysis.source.has_dependencies:
            return False
        if not lookup.failed:
            return environment.owner(lookup.path or "") in environment.closure
        if lookup.name in self._graph.found_names:
            return cannot_be_added and analysis.catalog.gpu_library(lookup.requester) is not None
        owners = environment.owners_of(lookup.name)
        required = {n.name for each in environment.closure for n in each.depends if not n.extra}
        return (
            cannot_be_added
            or not environment.closure.isdisjoint(owners)
            or wanted_library(lookup.name, analysis).provider in required
        )

    @cached_property
    def _links(self) -> dict[Need, dict[str, list[str]]]:
        """For each need: by requester, the files that it needs at least that much."""
        stated = [(edge, self._stated(edge).need) for edge in self._graph.requests]
        return {
            need: grouped_pairs(
                (e.lookup.requester, e.target) for e, own in stated if own in NEEDS[rank:]
            )
            for rank, need in enumerate(NEEDS[1:], 1)
        }

    def _spread(self, roots: Iterable[Binary]) -> dict[str, Need]:
        """Each file's need, by the strongest chain to it. The weakest link decides a chain."""
        starts = [binary.path for binary in roots if binary.path in self._graph.needs]
        needs: dict[str, Need] = {}
        for need in reversed(NEEDS[1:]):
            needs = dict.fromkeys(reachable(starts, self._links[need].get), need) | needs
        return needs

    @cached_property
    def _spread_from_all(self) -> dict[str, Need]:
        binaries = self._subject.binaries.values()
        return self._spread(x for x in binaries if not self._choices.is_for_other_install(x))

    @cached_property
    def _certain(self) -> dict[str, Need]:
        subject, choices = self._subject, self._choices
        roots: list[Binary] = []
        # What Python loads and what other programs link are two separate ways into a package.
        for binaries in grouped(subject.binaries.values(), lambda x: x.is_in_site).values():
            # With no known way in, a package is there for its libraries, however they are loaded.
            libraries = [each for each in binaries if each.is_extension or _is_linkable(each)]
            guessed = (each for each in libraries or binaries if each not in choices.all)
            entries = [x for x in binaries if self._is_entry(x) and not choices.is_replaced(x)]
            roots += entries or guessed
        needs = self._spread(roots)
        for_gpu = [each for each in subject.binaries.values() if self._is_for_gpu(each)]
        usable = (each for each in for_gpu if each in choices.all and not choices.lacked_by(each))
        if any(needs.get(each.path) == "certain" for each in for_gpu) or any(usable):
            return needs
        # Nothing else in it is for the GPU, so without these it falls back to the CPU.
        backends = (each for each in for_gpu if each.is_in_site or subject.own_claims)
        return self._spread([*roots, *(x for x in backends if x.facts.kind == "library")])

    def _is_entry(self, binary: Binary) -> bool:
        """Whether a pack, an import, a shell or a linker leads to it."""
        subject, imports, name = self._subject, self._analysis.imports, binary.opened_as
        framework, place = subject.framework, subject.source.site_relative(name)
        own_libraries = framework.own_libraries if framework else ()
        if binary in subject.backends or matches(posixpath.basename(name), own_libraries):
            return True
        if self._is_for_other_platform(binary):
            return False
        if framework and framework.core and binary.is_in_site:
            return matches(place, framework.core)
        if binary in subject.modules:
            return self._is_for_gpu(binary) or not imports.does_without(binary)
        if binary.is_in_site:
            return imports.needs(binary)
        if binary.facts.kind == "executable":
            return matches(place, _PROGRAM_FOLDERS)
        return posixpath.dirname(place) in LIBRARY_FOLDERS and _is_linkable(binary)

    def _is_for_other_platform(self, binary: Binary) -> bool:
        """In a build for several, such as OpenMM's for CUDA and ROCm, a user needs only one."""
        libraries = filter(None, map(self._analysis.catalog.gpu_library, binary.facts.needed))
        is_own = [self._subject.gpu.is_named(library.platform) for library in libraries]
        return len(self._subject.platforms) > 1 and bool(is_own) and not any(is_own)

    def _is_for_gpu(self, binary: Binary) -> bool:
        facts, catalog = binary.facts, self._analysis.catalog
        return facts.has_gpu_code or any(map(catalog.gpu_library, facts.needed))


def _is_linkable(binary: Binary) -> bool:
    """`-lfoo` finds only a file whose name starts with `lib`."""
    return binary.facts.kind == "library" and posixpath.basename(binary.opened_as).startswith("lib")
