"""Whether the embedded GPU code covers the GPUs that it was meant to."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from recipe_lint.checks.base import (
    Answer,
    CannotTell,
    Context,
    DoesNotApply,
    Examined,
    Results,
    check,
)
from recipe_lint.checks.gpu_code import left_to, possible_holders
from recipe_lint.linking.subject import Binary
from recipe_lint.model.binary import GpuArch
from recipe_lint.model.report import Hit, RecipeLine
from recipe_lint.support.errors import redact
from recipe_lint.support.text import listing
from recipe_lint.support.versions import release
from recipe_lint.vendors.interface import find_arch


class ArchSettings(NamedTuple):
    # The build variables and options that hold a list of architectures.
    variables: tuple[str, ...]
    # By the GPU platform's major: the oldest architecture that it compiles for.
    oldest: Mapping[int, int] = {}


class ArchList(NamedTuple):
    # Empty where the line names no list, as with `all-major`.
    archs: tuple[GpuArch, ...]
    line: RecipeLine


@check("gpu-archs-covered", ArchSettings, "payload")
def gpu_archs_covered(context: Context, settings: ArchSettings) -> Results:
    subject, asked = context.subject, context.options.gpu_archs
    holders = subject.gpu_code_holders
    if not holders:
        yield _without_code(context) if "gpu-arch" in context.options.demands else DoesNotApply()
        return
    built = sorted({arch for binary in holders for arch in binary.facts.gpu_archs})
    yield Examined(len(built), "architecture")
    if asked:
        if missing := _uncovered(asked, built):
            asker = "this machine's GPU" if context.machine else "--gpu-arch"
            yield _hit(missing, built, holders, asker, context)
        return
    oldest = settings.oldest.get(subject.gpu_major or 0, 0)
    lists = [
        each
        for package in subject.packages
        for each in _recipe_lists(package.recipe, settings.variables)
        if all(release(arch.version) >= (oldest,) for arch in each.archs)
    ]
    if any(each.archs and not _uncovered(each.archs, built) for each in lists):
        return
    if not lists or not all(each.archs for each in lists):
        no_list = "no recipe names a list of GPU architectures; give one with --gpu-arch"
        yield CannotTell("needs a GPU") if context.machine else CannotTell(no_list, "--gpu-arch")
        return
    nearest = min(lists, key=lambda each: len(_uncovered(each.archs, built)))
    line = nearest.line._replace(text=redact(nearest.line.text.strip()))
    hit = _hit(_uncovered(nearest.archs, built), built, holders, "the recipe", context)
    yield hit._replace(recipe=line)


def _without_code(context: Context) -> Answer:
    """GPUs are asked of a build that embeds no code for any. A CPU build serves none of them."""
    subject = context.subject
    if subject.damaged:
        return CannotTell("the GPU code may be in a damaged file")
    if holders := possible_holders(context):
        return left_to(holders, context)
    loaded = (context.graph.facts.get(path) for path in context.graph.needs)
    uses_gpu = any(map(context.is_for_gpu, context.graph.lookups())) or any(
        facts.has_gpu_code or any(map(context.catalog.gpu_library, facts.library_names))
        for facts in filter(None, loaded)
    )
    if subject.claims or uses_gpu:
        return CannotTell("it has no embedded GPU code to hold against --gpu-arch")
    values = {"missing": listing(_uncovered(context.options.gpu_archs, []), 12)}
    line = "nothing in it holds GPU code, uses a GPU library, or says that it is a GPU build"
    return Hit(values, None, (line,), "cpu-build")


def _uncovered(wanted: Iterable[GpuArch], built: list[GpuArch]) -> list[str]:
    gpus = sorted({arch.gpu for arch in wanted})
    return [str(gpu) for gpu in gpus if not any(arch.runs_on(gpu) for arch in built)]


def _recipe_lists(recipe: Mapping[str, str], variables: tuple[str, ...]) -> Iterator[ArchList]:
    names = "|".join(map(re.escape, variables))
    setting = re.compile(rf"(?:{names})(?::STRING)?(?:=|: +)(\"[^\"]*\"|'[^']*'|\S+)", re.I)
    for file, text in sorted(recipe.items()):
        lower = text.lower()
        is_set = any(name.lower() in lower for name in variables)
        for number, line in enumerate(text.split("\n") if is_set else (), 1):
            code, place = line[:4096].partition("#")[0], RecipeLine(file, number, line[:1024])
            for match in setting.finditer(code):
                value = match[1].strip("\"'")
                # Passing one of these variables on to another says nothing new.
                if re.fullmatch(rf"\$\{{?\w*(?:{names})\}}?", value, re.I):
                    continue
                words = re.split(r"[;,\s]+", value.strip("\\\"';, "))
                archs = list(map(find_arch, words))
                yield ArchList(tuple(filter(None, archs)) if all(archs) else (), place)


def _hit(
    missing: list[str], built: list[GpuArch], holders: list[Binary], asker: str, context: Context
) -> Hit:
    lines = tuple(
        f"{context.source.show(b.path)} has {', '.join(map(str, sorted(b.facts.gpu_archs)))}"
        for b in holders
    )
    values = {"missing": listing(missing, 12), "built": listing(map(str, built), 20)}
    return Hit(values | {"asker": asker}, holders[0].path, lines, files=[b.path for b in holders])
