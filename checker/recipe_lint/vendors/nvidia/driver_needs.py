"""The CUDA version that a driver has to run for a subject.

Machine code runs on any driver of its major. PTX needs one as new as the compiler that made it.
"""

from collections.abc import Iterator, Sequence

from recipe_lint.linking.analysis import Analysis
from recipe_lint.model.binary import GpuArch
from recipe_lint.model.facts import stem_of
from recipe_lint.model.machine import DriverNeed
from recipe_lint.support.groups import grouped
from recipe_lint.support.text import listing
from recipe_lint.support.versions import dotted, release
from recipe_lint.vendors.nvidia.archs import PTX, CudaArch
from recipe_lint.vendors.nvidia.floors import compiler_version, version_of
from recipe_lint.vendors.nvidia.machines import cuda_of_ptx


def driver_needs(analysis: Analysis, gpus: Sequence[GpuArch]) -> list[DriverNeed]:
    if analysis.subject.is_cpu_build:
        return [*_of_libraries(analysis)]
    of_major = [*_of_build(analysis), *_of_libraries(analysis)] or [_of_code(analysis)]
    return [*of_major, *_declared(analysis), *_of_nvrtc(analysis), *_of_ptx(analysis, gpus)]


def _of_build(analysis: Analysis) -> Iterator[DriverNeed]:
    subject = analysis.subject
    if major := subject.likely_major:
        package = next((each.package for each in subject.backends), subject.packages[0])
        yield DriverNeed((major, 0), str(package), f"{package} is built for CUDA {major}")


def _of_libraries(analysis: Analysis) -> Iterator[DriverNeed]:
    """By the sonames that are asked for. A package may have a binary for each major."""
    edges = (each for each in analysis.graph.edges if each.need == "required")
    lookups = (edge.lookup for edge in edges if not edge.is_guessed)
    for_gpu = (each for each in lookups if analysis.catalog.gpu_library(each.name))
    owner = analysis.environment.owner
    groups = grouped(for_gpu, lambda each: (owner(each.requester), stem_of(each.name)))
    for (package, stem), same in groups.items():
        library = analysis.catalog.gpu_library(stem)
        named = [(m, x) for x in same for m in (library.majors_of(x.name) if library else ())]
        if package and named and library and not library.platform:
            major, lookup = min(named, key=lambda each: each[0])
            asks = f"{analysis.source.show(lookup.requester)} asks for {lookup.name}"
            yield DriverNeed((major, 0), str(package), f"{asks}, of CUDA {major}")


def _of_code(analysis: Analysis) -> DriverNeed:
    """With a static runtime and no label, only its PTX or its compiler tells the major."""
    subject, show = analysis.subject, analysis.source.show
    found = [
        (cuda_of_ptx(version)[0], f"{show(each.path)} has PTX {version}")
        for each in subject.gpu_code_holders
        if (version := each.facts.built_with.get(PTX))
    ]
    programs = {tool.name for tool in subject.tools if tool.program}
    for lookup in (x for x in analysis.graph.lookups() if x.name in programs):
        if version := lookup.path and compiler_version(lookup.path, analysis):
            found.append((release(version)[0], f"it compiles with {lookup.name} {version}"))
    name = str(subject.packages[0])
    if not found:
        return DriverNeed((), name, f"nothing in {name} says which CUDA it is built with")
    major, line = min(found)
    return DriverNeed((major, 0), name, f"{line}, of CUDA {major}")


def _declared(analysis: Analysis) -> Iterator[DriverNeed]:
    for package in sorted({*analysis.subject.packages, *analysis.environment.closure}, key=str):
        for need in (each for each in package.requirements_on("__cuda") if each.range.low):
            version = (*need.range.low, 0)[:2]
            yield DriverNeed(version, str(package), f"{package} depends on {need.text}")


def _of_nvrtc(analysis: Analysis) -> Iterator[DriverNeed]:
    for lookup in analysis.graph.lookups(needed_only=True):
        binary = analysis.subject.binaries.get(lookup.requester)
        if binary and lookup.opened_as and stem_of(lookup.name) == "libnvrtc":
            calls = {symbol.name for symbol in binary.facts.symbols.imports}
            if "nvrtcGetPTX" in calls and "nvrtcGetCUBIN" not in calls:
                line = f"{analysis.source.show(binary.path)} asks NVRTC only for PTX"
                version = release(version_of(lookup.opened_as, analysis) or "")[:2]
                line += (
                    f", and gets NVRTC {dotted(version)}" if version else ", of no known version"
                )
                yield DriverNeed(version, str(binary.package), line, "NVRTC")


def _of_ptx(analysis: Analysis, gpus: Sequence[GpuArch]) -> Iterator[DriverNeed]:
    """For each GPU that the build has no machine code for."""
    subject, holders = analysis.subject, analysis.subject.gpu_code_holders
    built = {arch for binary in holders for arch in binary.facts.gpu_archs}
    read = (
        cuda_of_ptx(each.facts.built_with[PTX]) for each in holders if PTX in each.facts.built_with
    )
    labelled = (release(claim.version) for claim in subject.claims if claim.minor is not None)
    version = max(read, default=()) or next(labelled, ())
    for gpu in gpus:
        serving = [arch for arch in built if isinstance(arch, CudaArch) and arch.runs_on(gpu)]
        if serving and all(arch.ptx for arch in serving):
            line = f"for {gpu} it has only {listing(map(str, sorted(serving)))}"
            line += f", of CUDA {dotted(version)}" if version else ", of no known version"
            yield DriverNeed(version, str(holders[0].package), line, "nvcc")
