"""The parts of a report that are no findings, in words that every format can use."""

from collections.abc import Iterable, Iterator, Sequence

from recipe_lint.model.report import LeftOut, Needed, Settler, SubjectReport
from recipe_lint.support.groups import grouped
from recipe_lint.support.text import listing, plural

# For each way to check more: what stays unchecked without it, and the advice. Each way decides at
# least as much as those after it, so the first that applies is the one to advise.
_WAYS: dict[Settler, tuple[str, str]] = {
    "a solution": ("how it fits its dependencies", "Correct the requirements first"),
    "the built package": (
        "whether its binaries work",
        "Check the built package to decide the most",
    ),
    "the payload": ("whether its binaries work", "Leave out --quick to decide the most"),
    "--runtime": ("whether it starts", "Add --runtime, which needs no GPU, to decide the most"),
    "--deep": ("how it fits its dependencies", "Add --deep to decide the most"),
    "--solve": ("whether it can be installed", "Add --solve to decide the most"),
    "an installed environment": ("how it fits its dependencies", "Check it where it is installed"),
    "--gpu-arch": ("which GPUs it should serve", "Name them with --gpu-arch"),
    "--recipe": ("whether it follows its recipe", "Name the recipe with --recipe"),
}


def heading(report: SubjectReport) -> str:
    version = report.gpu and report.gpu.version
    platform = " ".join(filter(None, (report.gpu_platform, version)))
    return report.target + (f": a {platform} build" if report.cuda_evidence or version else "")


def gpu_rows(report: SubjectReport, in_full: bool = True) -> Iterator[tuple[str, list[str]]]:
    """What was found, as a maintainer would tell it: each label with its items."""
    gpu = report.gpu
    if in_full and report.cuda_evidence:
        yield "because", [report.cuda_evidence[0]]
    if gpu and gpu.backends:
        more = [f"and {len(gpu.backends) - 3} more"] if gpu.backends[4:] else []
        yield "backend", [*gpu.backends[: 3 if more else 4], *more]
    if gpu and gpu.architectures:
        yield "GPU code", list(gpu.architectures)
    if gpu and gpu.needs:
        needs = sorted(gpu.needs, key=lambda need: need.kind)
        yield "needs", [n.name if n.provider and not in_full else _with_origin(n) for n in needs]
    for label, same in grouped(report.remarks, lambda each: each.label).items():
        yield label, [each.text for each in same]


def _with_origin(need: Needed) -> str:
    otherwise = "not found" if need.is_missing else "optional or unchecked"
    origin = need.provider or ("from the machine" if need.from_machine else otherwise)
    return f"{need.name} ({origin})"


def specific_reasons(report: SubjectReport) -> dict[str, list[str]]:
    """The rules by the reason why they are unchecked, without what is said elsewhere."""
    told = {*report.standing, *report.details.values(), *(x.reason for x in report.undecided)}
    reasons = report.unchecked_by_reason.items()
    return {why: rules for why, rules in reasons if not any(why in each for each in told)}


def doubt_lines(report: SubjectReport, lists_rules: bool) -> Iterator[str]:
    """What could not be decided for this subject in particular."""
    reasons = specific_reasons(report)
    if lists_rules:
        yield from (f"Undecided: {why} ({', '.join(rules)})" for why, rules in reasons.items())
    elif reasons:
        first, *others = reasons
        more = f" (-v shows {plural(len(others), 'more doubt')})" if others else ""
        yield f"Undecided: {first}{more}"


def unchecked_sentences(reports: Sequence[SubjectReport], lists_rules: bool) -> Iterator[str]:
    """What any such target leaves unchecked, once for a whole run."""
    pairs = ((each.standing.get(why), rule) for each in reports for rule, why in each.unchecked)
    groups = grouped(dict.fromkeys(pairs), lambda pair: pair[0])
    ways = [way for way in _WAYS if way in groups]
    if lists_rules:
        yield from (f"Not checked without {w}: {', '.join(r for _, r in groups[w])}" for w in ways)
    elif ways:
        gaps = list(dict.fromkeys(_WAYS[way][0] for way in ways))
        yield f"Not checked: {listing(reversed(gaps[:3]))}."
        yield f"{_WAYS[ways[0]][1]}; -v lists the rules."


def gone_lines(report: SubjectReport) -> Iterator[str]:
    for finding in report.gone:
        yield f"Gone since the baseline: {finding.severity}[{finding.rule}]: {finding.message}"


def left_out_lines(left_out: Iterable[LeftOut], most: int = 6) -> Iterator[str]:
    for reason, same in grouped(left_out, lambda each: each.reason).items():
        yield f"Left out: {listing((each.name for each in same), most)} ({reason})"
