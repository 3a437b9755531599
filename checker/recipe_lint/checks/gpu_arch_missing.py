"""`gpu-arch-missing`: GPUs that the code, or the recipe's list, was meant to cover."""

from collections.abc import Mapping, Sequence

from recipe_lint.checks.arch_list_faults import (
    against_usual,
    for_another_cpu,
    of_recipe,
    too_old,
    unreadable,
    why_no_list,
)
from recipe_lint.checks.arch_lists import ArchSettings, arch_lists, default_lists, uncovered
from recipe_lint.checks.base import (
    Answer,
    Context,
    DoesNotApply,
    Examined,
    Results,
    check,
)
from recipe_lint.checks.code_files import dependencies_code_files, own_code_files
from recipe_lint.checks.gpu_code import left_to, possible_holders, unknown_plugins
from recipe_lint.checks.gpus_of_dependencies import (
    of_compilers,
    of_libraries,
    of_other_code,
    served_by_libraries,
)
from recipe_lint.model.binary import GpuArch
from recipe_lint.model.report import AT_LEAST, CannotTell, Hit, Remark
from recipe_lint.support.text import listing, matches
from recipe_lint.vendors.interface import vendors
from recipe_lint.verdicts.releases import newer_platform

_NO_LIST = CannotTell(
    "no recipe names a list of GPU architectures; give one with --gpu-arch", "--gpu-arch"
)


@check("gpu-archs-covered", "payload")
def gpu_archs_covered(context: Context, settings: ArchSettings) -> Results:
    subject, asked = context.subject, context.options.gpu_archs
    if context.source.unbuilt:
        if (lists := arch_lists(subject, settings) if subject.claims else []) or subject.own_claims:
            yield from of_recipe(lists, context, settings)
        else:
            yield _without_code(context) if asked else DoesNotApply()
        return
    yield from dependencies_code_files(context)
    # Without all of its code, nothing can be said of which GPUs that covers.
    if unaccounted := list(own_code_files(context)):
        yield from unaccounted
        return
    # `doctor` really compiles, and has its own words for a library's version.
    is_demanded = "gpu-arch" in context.options.demands
    beside = list(_of_dependencies(context, settings)) if is_demanded else []
    yield from beside
    if not (holders := subject.gpu_code_holders):
        compiles = subject.framework and subject.framework.compiles
        is_decided = compiles and any(isinstance(each, Examined) for each in beside)
        yield _without_code(context) if is_demanded and not is_decided else DoesNotApply()
        return
    built = sorted({arch for binary in holders for arch in binary.facts.gpu_archs})
    yield Examined(len(built), "architecture")
    yield from _oldest_gpu(built, context, settings)
    own = [] if context.host else list(_against_recipe(built, context, settings))
    if not asked:
        yield from [CannotTell("needs a GPU")] if context.host else own
        return
    # The GPUs that are asked for settle any doubt about the recipe's list, but excuse no fault.
    hits = [answer for answer in own if isinstance(answer, Hit)]
    yield from hits
    missing = listing(uncovered(asked, built), 12)
    if missing and not any(h.case == "default" and h.values["missing"] == missing for h in hits):
        asker = "this machine's GPU" if context.host else "--gpu-arch"
        yield _hit({"missing": missing, "asker": asker}, built, context)


def _of_dependencies(context: Context, settings: ArchSettings) -> Results:
    vendor = vendors()[context.subject.gpu]
    gpus = sorted({arch.gpu for arch in context.machine.gpus if vendor.parse_arch(str(arch))})
    yield from of_compilers(gpus, context, settings)
    yield from of_libraries(gpus, context, settings)
    yield from of_other_code(gpus, context)


def _oldest_gpu(built: list[GpuArch], context: Context, settings: ArchSettings) -> Results:
    gpus = vendors()[context.subject.gpu].gpus_beside(context.subject.platform.machine or "")
    served = [gpu for gpu in gpus if not uncovered([gpu], built)]
    yield from (
        Remark(AT_LEAST, str(x)) for x in served_by_libraries(served, context, settings)[:1]
    )


def _against_recipe(built: list[GpuArch], context: Context, settings: ArchSettings) -> Results:
    lists = arch_lists(context.subject, settings)
    # A list that this compiler would have refused cannot be the one that was used.
    possible = [each for each in lists if not too_old(each.archs, context, settings)]
    if not lists:
        yield from _against_default(built, context, settings)
    elif not possible:
        yield _NO_LIST
    elif met := [e for e in possible if e.archs and not _shortfall(e.archs, built, context)]:
        yield from for_another_cpu(met[0], context)
    elif unread := [each for each in possible if not each.archs]:
        yield from _against_usual(built, unreadable(unread[0]), context, settings)
    else:
        nearest = min(possible, key=lambda each: len(uncovered(each.archs, built)))
        missing, lacking = (
            uncovered(nearest.archs, built),
            _shortfall(nearest.archs, built, context),
        )
        values = {"missing": listing(missing or lacking, 12), "asker": "the recipe"}
        hit = _hit(values, built, context)
        yield hit._replace(recipe=nearest.line, case="default" if missing else "other-kind")


def _against_default(built: list[GpuArch], context: Context, settings: ArchSettings) -> Results:
    """A project may have a list of its own, so the default counts only if the recipe says so."""
    defaults, recipe = default_lists(context.subject, settings), context.subject.packages[0].recipe
    lacking = min((_shortfall(each, built, context) for each in defaults), key=len, default=None)
    if lacking == []:
        return
    variable = settings.compiler_default.variable if settings.compiler_default else ""
    if lacking and recipe and variable in recipe.script.text:
        values = {"missing": listing(lacking, 12), "asker": f"the compiler's default {variable}"}
        yield _hit(values, built, context)._replace(case="other-kind")
    elif doubt := why_no_list(context):
        yield doubt
    else:
        yield from _against_usual(built, _NO_LIST, context, settings)


def _against_usual(
    built: list[GpuArch], otherwise: CannotTell, context: Context, settings: ArchSettings
) -> Results:
    """For a package whose script states no list. A script that is not at hand may have one."""
    subject, default = context.subject, settings.compiler_default
    package = subject.packages[0]
    is_built_there = not matches(package.key, context.catalog.vendor_packages)
    is_built_there &= bool(default and subject.ecosystem in default.ecosystems)
    if is_built_there and subject.gpu_major and package.recipe and package.recipe.script.commands:
        yield from filter(None, [newer_platform(context, by_minor=True)])
        for hit in against_usual(built, context, settings):
            yield _hit(hit.values, built, context)._replace(case=hit.case)
    else:
        yield otherwise


def _without_code(context: Context) -> Answer:
    """GPUs are asked of a build that embeds no code for any. A CPU build serves none of them."""
    subject = context.subject
    if subject.damaged:
        return CannotTell("the GPU code may be in a damaged file")
    if holders := possible_holders(context):
        return left_to(holders, context)
    if plugins := unknown_plugins(context):
        return CannotTell(
            f"its GPU code may be in {listing(plugins)}, of a vendor that is not known"
        )
    loaded = (context.graph.facts.get(path) for path in context.graph.needs)
    uses_gpu = any(map(context.is_for_gpu, context.graph.lookups())) or any(
        facts.has_gpu_code or any(map(context.catalog.gpu_library, facts.library_names))
        for facts in filter(None, loaded)
    )
    if subject.own_claims or uses_gpu:
        return CannotTell("it has no embedded GPU code to hold against --gpu-arch")
    values = {"missing": listing(uncovered(context.options.gpu_archs, []), 12)}
    line = "nothing in it holds GPU code, uses a GPU library, or says that it is a GPU build"
    return Hit(values, None, (line,), "cpu-build")


def _shortfall(wanted: Sequence[GpuArch], built: list[GpuArch], context: Context) -> list[str]:
    """The code that is asked for, and whose place nothing takes."""
    gpus = vendors()[context.subject.gpu].gpus_beside(context.subject.platform.machine)

    def is_met(arch: GpuArch) -> bool:
        has_features = any(each.is_specific and each.runs_on(arch.gpu) for each in built)
        served = [arch.gpu, *filter(arch.runs_on, gpus)]
        return not uncovered(served, built) and (has_features or not arch.is_specific)

    return [str(arch) for arch in wanted if not is_met(arch)]


def _hit(values: Mapping[str, object], built: list[GpuArch], context: Context) -> Hit:
    holders = context.subject.gpu_code_holders
    lines = tuple(
        f"{context.source.show(b.path)} has {', '.join(map(str, sorted(b.facts.gpu_archs)))}"
        for b in holders
    )
    values = {**values, "built": listing(map(str, built), 20)}
    return Hit(values, holders[0].path, lines, files=[b.path for b in holders])
