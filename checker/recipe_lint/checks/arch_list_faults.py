"""`gpu-arch-missing` before the build: the faults of a list of architectures, or of none."""

import re
from collections.abc import Iterable, Iterator, Sequence

from recipe_lint.checks.arch_lists import (
    ArchList,
    ArchSettings,
    default_lists,
    platform_version,
    uncovered,
)
from recipe_lint.checks.base import NEEDS_BUILDING, Context, Examined, Results
from recipe_lint.model.binary import GpuArch
from recipe_lint.model.recipe import UNKNOWN, Command, Recipe
from recipe_lint.model.report import CannotTell, Hit
from recipe_lint.model.rule import Severity
from recipe_lint.support.text import listing, matches
from recipe_lint.support.versions import release
from recipe_lint.vendors.interface import vendors
from recipe_lint.verdicts.releases import newer_platform


def of_recipe(lists: Sequence[ArchList], context: Context, settings: ArchSettings) -> Results:
    recipe = context.subject.packages[0].recipe or Recipe()
    if native := _first_matching(recipe, settings.native):
        if native.is_certain:
            yield Hit({}, None, (), "native", recipe=native.line)
        yield CannotTell(f"the build machine's GPU may decide the architectures, at {native.line}")
    elif not lists:
        yield from _without_list(recipe, context, settings)
    else:
        yield from _of_lists(lists, context, settings)


def _of_lists(lists: Sequence[ArchList], context: Context, settings: ArchSettings) -> Results:
    # `all` takes in every GPU that the compiler knows, and which those are only the build can say.
    words = () if context.options.gpu_archs else settings.every
    if unread := [each for each in lists if not each.archs and each.value not in words]:
        yield from (_unknown_word(each, settings) for each in unread if _is_unknown(each, settings))
        yield unreadable(unread[0])
        return
    yield Examined(len(lists), "list")
    if doubt := newer_platform(context, by_minor=True):
        yield doubt
    # Of several that the build may take, each has to have the fault.
    faults = [list(_faults(each, context, settings)) if each.archs else [] for each in lists]
    if all(faults) and (lists[0].is_certain or lists[1:]):
        yield from faults[0]
    elif any(faults):
        line = next(each.line for each, found in zip(lists, faults, strict=True) if found)
        yield CannotTell(f"only the build can tell whether it uses {line}")


def _is_unknown(listed: ArchList, settings: ArchSettings) -> bool:
    is_word = listed.is_certain and re.fullmatch("[A-Za-z_-]+", listed.value)
    is_known = listed.value in (*settings.every, *settings.other_words)
    return bool(is_word) and listed.variable in settings.strict and not is_known


def _unknown_word(listed: ArchList, settings: ArchSettings) -> Hit:
    values = {"variable": listed.variable, "word": listed.value, "words": ", ".join(settings.every)}
    return Hit(values, None, (), "unknown-word", recipe=listed.line)


def _without_list(recipe: Recipe, context: Context, settings: ArchSettings) -> Results:
    subject, asked, default = context.subject, context.options.gpu_archs, settings.compiler_default
    is_its_own = default and subject.ecosystem in default.ecosystems
    version = release(platform_version(subject))
    default = default if default and is_its_own and version >= release(default.since) else None
    provided = _first_matching(recipe, [f"{UNKNOWN}{name}{UNKNOWN}" for name in settings.provided])
    tools = [need.name for need in recipe.tools]
    decider = next((need.name for need in recipe.host if need.name in settings.deciders), None)
    programs = {*tools, *(command.words[0] for command in recipe.script.commands)}
    if doubt := why_no_list(context):
        yield doubt
    elif provided and default and provided.is_certain and not asked:
        yield Examined(1, "list")
    elif provided and default and default.variable in provided.text:
        lacking = [uncovered(asked, each) for each in default_lists(subject, settings)]
        if lacking and all(lacking):
            values = {"missing": listing(lacking[0], 12), "asker": "--gpu-arch"}
            yield Hit(values, None, (f"it takes {default.variable}",), recipe=provided.line)
        yield Examined(1, "list") if asked and lacking and not any(lacking) else NEEDS_BUILDING
    else:
        has_code = any(matches(name, settings.compilers) for name in tools)
        has_code &= not (subject.framework and subject.framework.compiles)
        gets_default = default and not decider and not programs.isdisjoint(default.read_by)
        if has_code and not (
            provided or gets_default or _first_matching(recipe, settings.other_forms)
        ):
            who = decider or "the project, or else the compiler,"
            # A project with no list of its own gets the compiler's, which is good where it has one.
            severity: Severity = "note" if default and not decider else "warning"
            yield Hit({"who": who}, None, (), "no-list", severity=severity)
        yield NEEDS_BUILDING


def _first_matching(recipe: Recipe, patterns: Sequence[str]) -> Command | None:
    commands = (each for each in recipe.script.commands if not each.is_message)
    return next((c for c in commands if any(re.search(each, c.text) for each in patterns)), None)


def _faults(listed: ArchList, context: Context, settings: ArchSettings) -> Iterator[Hit]:
    archs = listed.archs
    hits = [*against_usual(archs, context, settings)]
    if missing := uncovered(context.options.gpu_archs, archs):
        hits.insert(0, _hit("default", missing, context))
    if refused := [arch for arch in archs if _is_refused(arch, context, settings)]:
        names = (arch if arch.is_specific else arch.gpu for arch in refused)
        hits.insert(0, _hit("refused", names, context))
    lines = (f"the list is {', '.join(map(str, archs))}",)
    yield from (hit._replace(evidence=lines, recipe=listed.line) for hit in hits)
    yield from for_another_cpu(listed, context)


def against_usual(
    archs: Sequence[GpuArch], context: Context, settings: ArchSettings
) -> Iterator[Hit]:
    """Where they serve fewer GPUs than the ecosystem's default list does, at either end."""
    # Nothing but such boards is for a variant of their own.
    if all(arch.only_beside for arch in archs) or newer_platform(context, by_minor=True):
        return
    version = release(platform_version(context.subject)) or (context.subject.gpu_major or 0, 0)
    newest = max(_number(arch) for arch in archs)
    gpus = [
        gpu
        for gpu in vendors()[context.subject.gpu].gpus
        if release(settings.introduced.get(_number(gpu), "0")) <= version
    ]
    later = [gpu for gpu in gpus if _number(gpu) in settings.generations and _number(gpu) > newest]
    usual = (gpu for gpu in gpus if _number(gpu) in settings.usual)
    # A board in a card's place has a finding of its own.
    served = [*archs, *(arch.counterpart for arch in archs if arch.only_beside)]
    if lost := uncovered((gpu for gpu in usual if not later or _number(gpu) < newest), served):
        yield _hit("unusual", lost, context)
    if later:
        yield _hit("behind", later, context)


def _hit(case: str, missing: Iterable[object], context: Context) -> Hit:
    subject = context.subject
    values = {
        "platform": f"{subject.gpu.name} {platform_version(subject) or subject.gpu_major}",
        "missing": listing(map(str, missing), 12),
        "asker": "--gpu-arch",
        "list": "the list" if context.source.unbuilt else "its GPU code",
    }
    return Hit(values, case=case)


def _number(arch: GpuArch) -> int:
    return release(arch.version)[0]


def _is_refused(arch: GpuArch, context: Context, settings: ArchSettings) -> bool:
    number, version = _number(arch), release(platform_version(context.subject))
    if not version or too_old([arch], context, settings):
        return bool(too_old([arch], context, settings))
    if number not in settings.introduced:
        return settings.is_complete and not newer_platform(context, by_minor=True)
    suffix = settings.suffixes.get(str(arch)[-1]) if arch.is_specific else None
    if suffix and (number < suffix.architecture or version < release(suffix.version)):
        return True
    is_removed = number in settings.removed and version >= release(settings.removed[number])
    return is_removed or version < release(settings.introduced[number])


def too_old(archs: Sequence[GpuArch], context: Context, settings: ArchSettings) -> list[GpuArch]:
    oldest = settings.oldest.get(context.subject.gpu_major or 0, 0)
    return [arch.gpu for arch in archs if release(arch.version) < (oldest,)]


def for_another_cpu(listed: ArchList, context: Context) -> Iterator[Hit]:
    """A GPU that exists only beside another CPU is mostly a mistake for its generation's card."""
    cpu = context.subject.platform.machine
    foreign = [arch.gpu for arch in listed.archs if cpu and arch.only_beside not in (None, cpu)]
    foreign = [gpu for gpu in foreign if uncovered([gpu.counterpart], listed.archs)]
    if foreign:
        missing = listing(uncovered((gpu.counterpart for gpu in foreign), listed.archs), 12)
        values = {"foreign": listing(map(str, foreign)), "missing": missing}
        values["cpu"] = str(foreign[0].only_beside)
        lines = (f"the list is {', '.join(map(str, listed.archs))}",)
        yield Hit(values, None, lines, "other-cpu", recipe=listed.line)


def unreadable(listed: ArchList) -> CannotTell:
    advice = "give them with --gpu-arch"
    return CannotTell(f"only the build knows the architectures of {listed.line}; {advice}")


def why_no_list(context: Context) -> CannotTell | None:
    recipe = context.subject.packages[0].recipe
    reasons = filter(None, (recipe.problem, *recipe.script.gaps) if recipe else ())
    reason = next(reasons, None)
    return CannotTell(f"no list of GPU architectures was found: {reason}") if reason else None
