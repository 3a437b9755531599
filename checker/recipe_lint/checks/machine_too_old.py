"""`machine-too-old`: what a subject needs of a machine's driver and glibc."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from recipe_lint.checks import glibc_needs
from recipe_lint.checks.base import (
    NEEDS_BUILDING,
    NEEDS_PAYLOAD,
    Context,
    DoesNotApply,
    Examined,
    Results,
    check,
)
from recipe_lint.model.machine import DRIVER, DriverNeed
from recipe_lint.model.package import Package
from recipe_lint.model.report import AT_LEAST, CannotTell, Hit, Remark
from recipe_lint.model.rule import Severity
from recipe_lint.support.groups import grouped
from recipe_lint.support.text import listing
from recipe_lint.support.versions import Release, dotted, release
from recipe_lint.vendors.interface import vendors


class MachineFacts(NamedTuple):
    # Symbol versions that have no number, each with the one that came with it.
    named_versions: Mapping[str, str] = {}
    # Shell patterns for the files with which an image can stand in for a newer driver.
    newer_drivers: tuple[str, ...] = ()
    # The glibc that published packages are usually built for.
    usual_glibc: str = "0"


class _Shortfall(NamedTuple):
    version: Release
    package: Package
    evidence: str
    severity: Severity = "error"
    path: str | None = None


@check("machine-new-enough", "metadata")
def machine_new_enough(context: Context, facts: MachineFacts) -> Results:
    machine, subject, source = context.machine, context.subject, context.source
    yield DoesNotApply()
    is_asked = machine.driver or context.options.glibc
    if is_asked and (subject.why_unread or (source.quick and not source.unbuilt)):
        yield CannotTell(subject.why_unread) if subject.why_unread else NEEDS_PAYLOAD
    if subject.why_unread or (source.unbuilt and not is_asked):
        return
    needs = vendors()[subject.gpu].driver_needs(context, machine.gpus)
    if machine.driver:
        yield from _against_driver(needs, context, facts)
    if machine.glibc:
        yield from _against_glibc(release(machine.glibc), context, facts)
    if not source.quick:
        yield from _oldest(needs, context, facts)


def _oldest(needs: list[DriverNeed], context: Context, facts: MachineFacts) -> Iterator[Remark]:
    newest = max((need.version for need in needs), default=())
    if newest and (driver := vendors()[context.subject.gpu].first_driver_for(newest)):
        yield Remark(AT_LEAST, f"driver {driver}")
    if context.environment.system_library("libc.so.6") and not context.source.machine.glibc:
        versions = [need.version for need in glibc_needs.of_loaded(context, facts.named_versions)]
        versions += (release(each.glibc_floor or "") for each in _around(context))
        if context.subject.binaries and (glibc := max(versions, default=())):
            aside = " without its dependencies" * _has_unknown_dependencies(context)
            yield Remark(AT_LEAST, f"glibc {dotted(glibc)}{aside}")


def _has_unknown_dependencies(context: Context) -> bool:
    subject = context.subject
    names = subject.needs_beyond(subject.packages)
    return not context.environment.is_complete and any(not x.startswith("__") for x in names)


def _around(context: Context) -> list[Package]:
    return sorted({*context.subject.packages, *context.environment.closure}, key=str)


def _against_driver(needs: list[DriverNeed], context: Context, facts: MachineFacts) -> Results:
    machine, gpu = context.machine, context.subject.gpu
    vendor = vendors()[gpu]
    if not gpu.is_default and not context.subject.is_cpu_build:
        yield CannotTell(f"it is a build for {gpu.name}, whose driver has no such release")
        return
    yield Examined(1, "driver")
    unmet = [need for need in needs if machine.driver_runs and need.version > machine.driver_runs]
    if not unmet:
        # The init step has played this driver, which would have refused what it cannot run.
        if not ((init := context.runtime.get("init")) and init.status == "passed"):
            yield from (CannotTell(need.evidence) for need in needs if not need.version)
        for need in (each for each in needs if not vendor.first_driver_for(each.version)):
            yield CannotTell(f"{need.evidence}, and which drivers run that is not known")
        return
    worst = max(unmet, key=lambda need: need.version)
    platform, enough = f"{gpu.name} {dotted(worst.version)}", vendor.first_driver_for(worst.version)
    runs = f"{gpu.name} {dotted(machine.driver_runs)}"
    values = {
        "package": worst.package,
        "driver": machine.driver,
        "enough": f"driver {enough} or later" if enough else f"a driver for {platform}",
        "runs": dotted(machine.driver_runs),
        "major": machine.driver_runs[0],
    }
    lines = list(dict.fromkeys(need.evidence for need in unmet))[:4]
    lines.append(f"driver {machine.driver} runs {runs} at most")
    case = {None: "driver", "NVRTC": "driver-for-nvrtc"}.get(worst.compiled_by, "driver-for-ptx")
    hit = Hit(values, None, tuple(lines), case, (DRIVER,))
    tree = context.source.tree
    patterns = facts.newer_drivers if machine.files_of else ()
    if newer := next((path for each in patterns for path in tree.glob("/", each)), None):
        line = f"the image has {newer}, which stands in for a newer driver on data-centre GPUs only"
        hit = hit._replace(evidence=(*lines, line), severity="warning")
    yield hit


def _against_glibc(glibc: Release, context: Context, facts: MachineFacts) -> Results:
    if context.source.unbuilt:
        package = context.subject.packages[0]
        floor = release(package.variant.get("c_stdlib_version", ""))
        line = f"c_stdlib_version is {dotted(floor)}"
        shortfalls = [_Shortfall(floor, package, line)] * (floor > glibc)
        yield Examined(1, "recipe") if floor or package.is_noarch else NEEDS_BUILDING
    else:
        shortfalls = list(_shortfalls(glibc, context, facts))
        yield Examined(len(_around(context)), "package")
        # On a newer machine the installer will find some that fit, or else `--solve` says not.
        is_old = glibc < release(facts.usual_glibc)
        if is_old and not shortfalls and _has_unknown_dependencies(context):
            usual = f"many packages need glibc {facts.usual_glibc}, and its dependencies may too"
            yield CannotTell(f"{usual}; rerun with --solve")
    if shortfalls:
        yield _glibc_hit(shortfalls, glibc, context)


def _glibc_hit(shortfalls: list[_Shortfall], glibc: Release, context: Context) -> Hit:
    """What is certain comes first, then the subject's own; of each package, its newest need."""
    own = context.subject.packages
    ordered = sorted(shortfalls, key=lambda each: each.version, reverse=True)
    ordered.sort(key=lambda each: (each.severity != "error", each.package not in own))
    firsts = [same[0] for same in grouped(ordered, lambda each: each.package).values()]
    values = {
        "packages": listing(str(each.package) for each in firsts),
        "need": "need" if firsts[1:] else "needs",
        "enough": dotted(max(each.version for each in shortfalls)),
        "glibc": dotted(glibc),
    }
    about = ("__glibc", *(f"glibc for {each.package.key}" for each in firsts))
    hit = Hit(values, firsts[0].path, tuple(each.evidence for each in firsts), "glibc", about)
    return hit._replace(files=[x.path for x in firsts if x.path], severity=firsts[0].severity)


def _shortfalls(glibc: Release, context: Context, facts: MachineFacts) -> Iterator[_Shortfall]:
    source, named, packages = context.source, facts.named_versions, _around(context)

    def shortfall(need: glibc_needs.GlibcNeed, is_certain: bool) -> _Shortfall:
        line = f"{source.show(need.path)} of {need.package} needs GLIBC_{dotted(need.version)}"
        severity: Severity = "error" if is_certain else "warning"
        return _Shortfall(need.version, need.package, line, severity, need.path)

    for need in (each for each in glibc_needs.of_loaded(context, named) if each.version > glibc):
        yield shortfall(need, context.verdicts.severity_in([need.path]) == "error")
    # Packages in a store bring their own C library.
    if not context.environment.system_library("libc.so.6"):
        return
    yield from (
        shortfall(x, True) for x in glibc_needs.of_tools(context, named) if x.version > glibc
    )
    if not source.installed:
        # An installer goes by what a package declares, whatever its files need.
        for package in packages:
            if (floor := release(package.glibc_floor or "")) > glibc:
                line = f"{package} can be installed only with glibc {dotted(floor)} or later"
                yield _Shortfall(floor, package, line)
    elif not source.quick:
        # What no subject depends on is told once, with the first.
        rest = () if context.options.packages or context.reported else source.in_use()
        others = {*packages, *(set(rest) - context.checked_beside)} - {*context.subject.packages}
        for need in (x for x in glibc_needs.of_others(others, context, named) if x.version > glibc):
            yield shortfall(need, glibc_needs.is_surely_loaded(need, glibc))
