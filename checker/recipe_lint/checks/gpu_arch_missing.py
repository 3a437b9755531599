"""`gpu-arch-missing`: GPUs that the code, or the recipe's list, was meant to cover."""

from collections.abc import Iterable, Iterator, Sequence

from recipe_lint.checks.arch_lists import ArchList, ArchSettings, arch_lists, default_lists
from recipe_lint.checks.base import (
    NEEDS_BUILDING,
    Answer,
    Context,
    DoesNotApply,
    Examined,
    Results,
    check,
)
from recipe_lint.checks.code_files import dependencies_code_files, own_code_files
from recipe_lint.checks.gpu_code import left_to, possible_holders, unknown_plugins
from recipe_lint.model.binary import GpuArch
from recipe_lint.model.report import CannotTell, Hit
from recipe_lint.support.text import listing
from recipe_lint.support.versions import release
from recipe_lint.vendors.interface import vendors
from recipe_lint.verdicts.releases import newer_platform

_NO_LIST = CannotTell(
    "no recipe names a list of GPU architectures; give one with --gpu-arch", "--gpu-arch"
)


@check("gpu-archs-covered", "payload")
def gpu_archs_covered(context: Context, settings: ArchSettings) -> Results:
    subject, asked = context.subject, context.options.gpu_archs
    if context.source.unbuilt:
        yield from _of_recipe(context, settings)
        return
    yield from dependencies_code_files(context)
    # Without all of its code, nothing can be said of which GPUs that covers.
    if unaccounted := list(own_code_files(context)):
        yield from unaccounted
        return
    if not (holders := subject.gpu_code_holders):
        yield _without_code(context) if "gpu-arch" in context.options.demands else DoesNotApply()
        return
    built = sorted({arch for binary in holders for arch in binary.facts.gpu_archs})
    yield Examined(len(built), "architecture")
    own = [] if context.machine else list(_against_recipe(built, context, settings))
    if not asked:
        yield from [CannotTell("needs a GPU")] if context.machine else own
        return
    # The GPUs that are asked for settle any doubt about the recipe's list, but excuse no fault.
    hits = [answer for answer in own if isinstance(answer, Hit)]
    yield from hits
    missing = listing(_uncovered(asked, built), 12)
    if missing and not any(h.case == "default" and h.values["missing"] == missing for h in hits):
        asker = "this machine's GPU" if context.machine else "--gpu-arch"
        yield _hit({"missing": missing, "asker": asker}, built, context)


def _against_recipe(built: list[GpuArch], context: Context, settings: ArchSettings) -> Results:
    lists = arch_lists(context.subject, settings)
    # A list that this compiler would have refused cannot be the one that was used.
    possible = [each for each in lists if not _too_old(each.archs, context, settings)]
    if not lists:
        yield from _against_default(built, context, settings)
    elif not possible:
        yield _NO_LIST
    elif met := [e for e in possible if e.archs and not _shortfall(e.archs, built, context)]:
        yield from _for_another_cpu(met[0], context)
    elif unread := [each for each in possible if not each.archs]:
        yield _unreadable(unread[0])
    else:
        nearest = min(possible, key=lambda each: len(_uncovered(each.archs, built)))
        missing, lacking = (
            _uncovered(nearest.archs, built),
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
    else:
        yield _why_no_list(context) or _NO_LIST


def _of_recipe(context: Context, settings: ArchSettings) -> Results:
    subject, asked = context.subject, context.options.gpu_archs
    lists = arch_lists(subject, settings) if subject.claims else []
    if not (lists or subject.own_claims):
        yield _without_code(context) if asked else DoesNotApply()
    elif not lists:
        yield _why_no_list(context) or NEEDS_BUILDING
    elif unread := [each for each in lists if not each.archs]:
        yield _unreadable(unread[0])
    else:
        yield Examined(len(lists), "list")
        if doubt := newer_platform(context, by_minor=True):
            yield doubt
        # Of several that the build may take, each has to have the fault.
        faults = [list(_faults(each, context, settings)) for each in lists]
        if all(faults) and (lists[0].is_certain or lists[1:]):
            yield from faults[0]
        elif any(faults):
            line = next(each.line for each, found in zip(lists, faults, strict=True) if found)
            yield CannotTell(f"only the build can tell whether it uses {line.file}:{line.line}")


def _faults(listed: ArchList, context: Context, settings: ArchSettings) -> Iterator[Hit]:
    archs, name = listed.archs, context.subject.gpu.name
    labels = (claim for claim in context.subject.claims if claim.minor is not None)
    version = next((claim.version for claim in labels), "")
    values = {"platform": f"{name} {version or context.subject.gpu_major}", "asker": "--gpu-arch"}
    lines = (f"the list is {', '.join(map(str, archs))}",)

    def hit(case: str, missing: Iterable[object]) -> Hit:
        names = listing(map(str, missing), 12)
        return Hit(values | {"missing": names}, None, lines, case, recipe=listed.line)

    def is_known(number: int) -> bool:
        return release(settings.introduced.get(number, "0")) <= release(version)

    too_new = [arch.gpu for arch in archs if version and not is_known(release(arch.version)[0])]
    if refused := [*_too_old(archs, context, settings), *too_new]:
        yield hit("refused", refused)
    if missing := _uncovered(context.options.gpu_archs, archs):
        yield hit("default", missing)
    newest = max(release(arch.version)[0] for arch in archs)
    later = [str(n) for n in settings.generations if version and is_known(n) and n > newest]
    # A list of nothing but such boards is for a variant of their own.
    if later and not all(arch.only_beside for arch in archs):
        gpus = vendors()[context.subject.gpu].gpus
        yield hit("behind", (gpu for gpu in gpus if gpu.version in later))
    yield from _for_another_cpu(listed, context)


def _for_another_cpu(listed: ArchList, context: Context) -> Iterator[Hit]:
    """Such a part is mostly a mistake for the card of its generation."""
    cpu = context.subject.platform.machine
    foreign = [arch.gpu for arch in listed.archs if cpu and arch.only_beside not in (None, cpu)]
    foreign = [gpu for gpu in foreign if _uncovered([gpu.counterpart], listed.archs)]
    if foreign:
        missing = listing(_uncovered((gpu.counterpart for gpu in foreign), listed.archs), 12)
        values = {"foreign": listing(map(str, foreign)), "missing": missing}
        values["cpu"] = str(foreign[0].only_beside)
        lines = (f"the list is {', '.join(map(str, listed.archs))}",)
        yield Hit(values, None, lines, "other-cpu", recipe=listed.line)


def _too_old(archs: Sequence[GpuArch], context: Context, settings: ArchSettings) -> list[GpuArch]:
    oldest = settings.oldest.get(context.subject.gpu_major or 0, 0)
    return [arch.gpu for arch in archs if release(arch.version) < (oldest,)]


def _unreadable(listed: ArchList) -> CannotTell:
    place = f"{listed.line.file}:{listed.line.line}"
    return CannotTell(
        f"only the build knows the architectures of {place}; give them with --gpu-arch"
    )


def _why_no_list(context: Context) -> CannotTell | None:
    recipe = context.subject.packages[0].recipe
    reasons = filter(None, (recipe.problem, *recipe.script.gaps) if recipe else ())
    reason = next(reasons, None)
    return CannotTell(f"no list of GPU architectures was found: {reason}") if reason else None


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
    values = {"missing": listing(_uncovered(context.options.gpu_archs, []), 12)}
    line = "nothing in it holds GPU code, uses a GPU library, or says that it is a GPU build"
    return Hit(values, None, (line,), "cpu-build")


def _uncovered(wanted: Iterable[GpuArch], built: Sequence[GpuArch]) -> list[str]:
    gpus = sorted({arch.gpu for arch in wanted})
    return [str(gpu) for gpu in gpus if not any(arch.runs_on(gpu) for arch in built)]


def _shortfall(wanted: Sequence[GpuArch], built: list[GpuArch], context: Context) -> list[str]:
    """The code that is asked for, and whose place nothing takes."""
    gpus = vendors()[context.subject.gpu].gpus_beside(context.subject.platform.machine)

    def is_met(arch: GpuArch) -> bool:
        has_features = any(each.is_specific and each.runs_on(arch.gpu) for each in built)
        served = [arch.gpu, *filter(arch.runs_on, gpus)]
        return not _uncovered(served, built) and (has_features or not arch.is_specific)

    return [str(arch) for arch in wanted if not is_met(arch)]


def _hit(values: dict[str, str], built: list[GpuArch], context: Context) -> Hit:
    holders = context.subject.gpu_code_holders
    lines = tuple(
        f"{context.source.show(b.path)} has {', '.join(map(str, sorted(b.facts.gpu_archs)))}"
        for b in holders
    )
    values = values | {"built": listing(map(str, built), 20)}
    return Hit(values, holders[0].path, lines, files=[b.path for b in holders])
