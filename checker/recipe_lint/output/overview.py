"""The parts of a report that are no findings, in words that every format can use."""

from collections.abc import Iterable, Iterator, Sequence

from recipe_lint.model.report import LeftOut, Needed, SubjectReport
from recipe_lint.support.groups import grouped
from recipe_lint.support.text import listing


def gpu_rows(report: SubjectReport) -> Iterator[tuple[str, list[str]]]:
    """What was found, as a maintainer would tell it: each label with its items."""
    gpu, name = report.gpu, report.gpu_platform
    if gpu and gpu.backends:
        more = [f"and {len(gpu.backends) - 3} more"] if gpu.backends[4:] else []
        yield "backend", [*gpu.backends[: 3 if more else 4], *more]
    if report.cuda_evidence or (gpu and gpu.version):
        version = f" {gpu.version}" if gpu and gpu.version else ""
        evidence = "".join(f": {each}" for each in report.cuda_evidence[:1])
        yield "build", [f"a {name}{version} build{evidence}"]
    if gpu and gpu.architectures:
        yield "GPU code", list(gpu.architectures)
    for kind, label in (("library", "libraries"), ("tool", "tools")):
        if needs := [
            _with_provider(need) for need in (gpu.needs if gpu else ()) if need.kind == kind
        ]:
            yield label, needs
    for label, same in grouped(report.remarks, lambda each: each.label).items():
        yield label, [each.text for each in same]


def _with_provider(need: Needed) -> str:
    otherwise = "not found" if need.is_missing else "optional or unchecked"
    origin = need.provider or ("the machine" if need.from_machine else otherwise)
    return f"{need.name} ({origin})"


def specific_reasons(report: SubjectReport) -> dict[str, list[str]]:
    """The rules by the reason why they are unchecked, without what is said elsewhere."""
    told = {*report.standing, *report.details.values()}
    reasons = report.unchecked_by_reason.items()
    return {why: rules for why, rules in reasons if not any(why in each for each in told)}


def standing_line(reports: Sequence[SubjectReport]) -> str | None:
    """What any such target leaves unchecked, once for a whole run."""
    pairs = ((each.standing.get(why), rule) for each in reports for rule, why in each.unchecked)
    groups = grouped(dict.fromkeys(pair for pair in pairs if pair[0]), lambda pair: pair[0])
    if not groups:
        return None
    parts = (f"without {what}: {listing((r for _, r in same), 3)}" for what, same in groups.items())
    advice = "; --runtime needs no GPU" if "--runtime" in groups else ""
    return f"not checked {'; '.join(parts)}{advice}"


def gone_lines(report: SubjectReport) -> Iterator[str]:
    for finding in report.gone:
        yield f"gone since the baseline: {finding.severity}[{finding.rule}]: {finding.message}"


def left_out_lines(left_out: Iterable[LeftOut], most: int = 6) -> Iterator[str]:
    for reason, same in grouped(left_out, lambda each: each.reason).items():
        yield f"left out: {listing((each.name for each in same), most)} ({reason})"
