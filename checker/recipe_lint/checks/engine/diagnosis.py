"""From findings to causes: each once, the most basic first, and each with its place."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from recipe_lint.checks.base import EVERYTHING, Context
from recipe_lint.checks.engine.findings import confirmed
from recipe_lint.checks.engine.remedies import for_the_user, takes_cuda_from_machine
from recipe_lint.checks.evidence import keys_of
from recipe_lint.checks.shadowing import is_packaged
from recipe_lint.model.report import Finding, SubjectReport
from recipe_lint.model.rule import SEVERITIES
from recipe_lint.runtime.machine.facts import Host
from recipe_lint.support.text import listing

Place = Literal["packages", "machine", "variables", "undecided"]

# The most basic first. Every other rule comes where the "*" is.
_ORDER = (
    "host-jax-without-cuda",
    "host-no-driver",
    "driver-stub",
    "host-driver-broken",
    "host-devices-hidden",
    "host-variable-harmful",
    "jax-version-skew",
    "plugin-conflict",
    "library-shadowed",
    "*",
    "runtime-load-failed",
    "runtime-compile-failed",
    "runtime-device-failed",
    "host-peer-copy-broken",
)
# After one of these the backend may fail in any way.
_FATAL = ("plugin-conflict", "jax-version-skew", "pjrt-plugin-missing", "wrong-architecture")
# After one of these, nothing that links the library can be opened.
_STOP_LOADING = (
    "binary-corrupt",
    "cuda-library-missing",
    "library-missing",
    "library-shadowed",
    "symbol-missing",
)
_WHERE: dict[Place, str] = {
    "packages": "the installed packages",
    "machine": "this machine",
    "variables": "your variables",
}


class Library(NamedTuple):
    """The copy of a CUDA library or tool that wins, and what led to it."""

    name: str
    path: str
    via: str


class Diagnosis(NamedTuple):
    report: SubjectReport
    host: Host
    libraries: tuple[Library, ...]
    # Where the errors lie.
    places: tuple[Place, ...]
    verdict: str


def diagnose(report: SubjectReport, context: Context) -> Diagnosis:
    assert context.host
    findings = sorted(_causes(report.findings, context), key=_rank)
    errors = {f: _place(f, context) for f in findings if f.severity == "error"}
    places = tuple(dict.fromkeys(errors.values()))
    stages = dict(report.stages)
    # The static stage is about the packages and their libraries, as it is for `check`.
    if not context.subject.framework:
        stages["static"] = "skipped"
    elif all(f.rule.startswith(("host-", "runtime-", "driver-stub")) for f in errors):
        stages["static"] = "passed"
    companions = [(p.name, p.version) for p in context.source.packages if p.key == "jax"]
    report = replace(
        report,
        findings=tuple(for_the_user(finding, context) for finding in findings),
        stages=stages,
        unchecked=tuple(
            each._replace(reason="needs a GPU")
            if each.rule == "gpu-arch-missing" and not context.options.gpu_archs
            else each
            for each in report.unchecked
        ),
        packages=(*companions, *(report.packages if context.subject.framework else ())),
    )
    return Diagnosis(report, context.host, _libraries(context), places, _verdict(places, report))


def _rank(finding: Finding) -> tuple[int, int]:
    rule = finding.rule if finding.rule in _ORDER else "*"
    return SEVERITIES.index(finding.severity), _ORDER.index(rule)


def _causes(found: Sequence[Finding], context: Context) -> list[Finding]:
    # The driver's rules have said all about a damaged libcuda.
    found = [f for f in found if f.rule != "binary-corrupt" or "libcuda" not in f.about]
    # What is wrong with a copy that should not have won is evidence against its winning.
    shadows = [f for f in found if f.rule == "library-shadowed"]
    of_copies = [f for f in found if f.rule in ("cuda-version-mismatch", "symbol-missing")]
    findings = confirmed(shadows, of_copies) if shadows else of_copies
    findings += [f for f in found if f not in shadows and f not in of_copies]
    if takes_cuda_from_machine(context):
        findings = _one_absent_toolkit(findings, context)
    errors = [f for f in findings if f.severity == "error"]
    if any(f.rule in _FATAL or EVERYTHING in f.about for f in errors):
        return [f for f in findings if not f.rule.startswith("runtime-")]
    effects = set()
    if any(f.rule == "gpu-arch-missing" for f in errors):
        effects.add("runtime-compile-failed")
    if any(not f.rule.startswith(("host-", "runtime-device")) for f in errors):
        effects.add("runtime-device-failed")
    unloadable = _linked_to([f for f in errors if f.rule in _STOP_LOADING], context)
    return [
        f
        for f in findings
        if f.rule not in effects
        and (f.rule != "runtime-load-failed" or unloadable.isdisjoint(f.about))
    ]


def _one_absent_toolkit(findings: list[Finding], context: Context) -> list[Finding]:
    """Where CUDA is left to the machine, its libraries are absent for one reason."""
    absent = sorted((f for f in findings if f.rule == "cuda-library-missing"), key=_rank)
    if len(absent) < 2:
        return findings
    about = tuple(dict.fromkeys(key for finding in absent for key in finding.about))
    titles = listing(
        (lib.title for lib in context.catalog.cuda_libraries if lib.title in about), 12
    )
    merged = replace(
        absent[0],
        message=f"this JAX takes CUDA from the machine, and cannot find all of {titles} there",
        evidence=tuple(dict.fromkeys(line for finding in absent for line in finding.evidence)),
        about=about,
    )
    return [merged, *(finding for finding in findings if finding not in absent)]


def _linked_to(causes: Sequence[Finding], context: Context) -> set[str]:
    """The libraries that link, however indirectly, one that these findings are about."""
    links = [edge.lookup for edge in context.graph.edges if edge.lookup.kind == "needed"]
    keys = {key for cause in causes for key in cause.about}
    while True:
        users = (x.requester for x in links if not keys.isdisjoint(keys_of(x.name, context)))
        more = {key for user in users for key in keys_of(user, context)} - keys
        if not more:
            return keys
        keys |= more


def _place(finding: Finding, context: Context) -> Place:
    assert context.host
    if finding.rule == "host-jax-without-cuda":
        return "packages"
    if finding.rule == "host-devices-hidden" and "jax" in finding.about:
        return "packages" if context.host.machine.nodes else "machine"
    by_variable = finding.rule in ("host-devices-hidden", "host-variable-harmful")
    if by_variable or {"LD_LIBRARY_PATH", "LD_PRELOAD"}.intersection(finding.about):
        return "variables"
    if finding.rule == "driver-stub":
        return _stub_place(context.host, context)
    if finding.rule.startswith("host-") or _from_machine(context).intersection(finding.about):
        return "machine"
    return "undecided" if finding.rule == "runtime-device-failed" else "packages"


def _stub_place(host: Host, context: Context) -> Place:
    if host.driver.via in host.variables:
        return "variables"
    return "packages" if is_packaged(context, host.driver.path or "/") else "machine"


def _from_machine(context: Context) -> set[str]:
    """The libraries and tools that the packages take from the machine, or leave to it."""
    is_local = takes_cuda_from_machine(context)
    keys: set[str] = set()
    for lookup in (edge.lookup for edge in context.graph.edges):
        if lookup.path and lookup.opened_as:
            is_foreign = not is_packaged(context, lookup.path, lookup.opened_as)
        else:
            is_cuda = lookup.kind == "exec" or context.catalog.cuda_library(lookup.name)
            is_foreign = is_local and bool(is_cuda)
        keys.update(keys_of(lookup.name, context) if is_foreign else ())
    return keys


def _libraries(context: Context) -> tuple[Library, ...]:
    ran: Mapping[str, str] = context.runtime["compile"].origins
    libraries: dict[tuple[str, str], Library] = {}
    for lookup in (edge.lookup for edge in context.graph.edges):
        if not lookup.path or context.catalog.is_driver(lookup.name):
            continue
        if lookup.kind != "exec" and not context.catalog.cuda_library(lookup.name):
            continue
        winner, path = lookup.search.winner, context.source.show(lookup.path)
        via = winner.via if winner and winner.found.path == lookup.path else ""
        if lookup.opened_as in context.environment.preloaded:
            via = "LD_PRELOAD"
        elif lookup.outcome == "loaded":
            via = "loaded beforehand, by jax or by Python"
        if ran.get(lookup.name, path) != path and lookup.kind == "exec":
            path, via = ran[lookup.name], "XLA took it in the compile step"
        libraries.setdefault((lookup.name, path), Library(lookup.name, path, via))
    return tuple(sorted(libraries.values()))


def _verdict(places: Sequence[Place], report: SubjectReport) -> str:
    if known := [_WHERE[place] for place in places if place in _WHERE]:
        sentence = f"The fault lies in {listing(known)}"
        if "packages" in places or "undecided" in places:
            return f"{sentence}."
        if report.stages["load"] == "passed" and report.stages["compile"] in ("passed", "skipped"):
            return f"{sentence}; the packages are healthy."
        return f"{sentence}; no fault was found in the packages, but they could not be run in full."
    if places:
        return (
            "The fault shows only on the GPU, and may lie in the packages or the hardware: "
            "the driver works, and the packages load and compile."
        )
    if report.stages["device"] == "passed":
        return "There is no fault: JAX uses this machine's GPU."
    return "No fault was found, but JAX could not be tried on a GPU."
