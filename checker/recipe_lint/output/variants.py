"""For a reader, the many reports of one recipe as one, so that a shared fault is told once."""

from collections.abc import Sequence
from dataclasses import replace

from recipe_lint.model.report import Finding, Outcome, Remark, Report, SubjectReport, by_severity
from recipe_lint.support.groups import grouped
from recipe_lint.support.text import listing, plural

# The outcome that stands for a rule is the first of these that any variant has.
_OUTCOMES: tuple[Outcome, ...] = ("failed", "waived", "unchecked", "passed", "not-applicable")
_STATUSES = ("failed", "inconclusive", "passed", "skipped", "not-run")


def by_recipe(report: Report) -> Report:
    numbered = grouped(enumerate(report.reports), lambda pair: pair[1].recipe_file or pair[0])
    groups = ([each for _, each in group] for group in numbered.values())
    return replace(report, reports=tuple(_joined(g) if g[1:] else g[0] for g in groups))


def _joined(reports: Sequence[SubjectReport]) -> SubjectReport:
    names = listing((f"{name} {version}" for each in reports for name, version in each.packages), 6)
    variants = plural(len({each.variant for each in reports}), "variant")
    for_gpu = sum(bool(each.cuda_evidence) for each in reports)
    builds = f"{plural(len(reports), 'build')}, {for_gpu} of them for {reports[0].gpu_platform}"
    outcomes = grouped((pair for each in reports for pair in each.outcomes.items()), lambda p: p[0])
    worst = min(reports, key=lambda each: _STATUSES.index(each.stages["static"]))
    return replace(
        worst,
        target=f"{worst.recipe_file}: {names} in {variants}; {builds}",
        findings=by_severity(_findings(reports)),
        waived=tuple({_identity(w.finding): w for each in reports for w in each.waived}.values()),
        known=tuple({_identity(w.finding): w for each in reports for w in each.known}.values()),
        gone=tuple({_identity(gone): gone for each in reports for gone in each.gone}.values()),
        unchecked=tuple(dict.fromkeys(item for each in reports for item in each.unchecked)),
        undecided=tuple(dict.fromkeys(item for each in reports for item in each.undecided)),
        standing={reason: what for each in reports for reason, what in each.standing.items()},
        outcomes={
            rule: min((o for _, o in same), key=_OUTCOMES.index) for rule, same in outcomes.items()
        },
        packages=tuple(dict.fromkeys(package for each in reports for package in each.packages)),
        cuda_evidence=(),
        remarks=_remarks(reports),
        decided_nothing=all(each.decided_nothing for each in reports),
    )


def _remarks(reports: Sequence[SubjectReport]) -> tuple[Remark, ...]:
    """Where the builds differ, each remark names the packages that it is about."""
    pairs = ((remark, each.packages[0][0]) for each in reports for remark in each.remarks)
    groups = grouped(pairs, lambda pair: pair[0])
    return tuple(
        remark._replace(text=f"{listing((name for _, name in same), 2)}: {remark.text}")
        if len(groups) > 1
        else remark
        for remark, same in groups.items()
    )


def _identity(finding: Finding) -> tuple[object, ...]:
    return finding.rule, finding.severity, finding.message, finding.file, finding.line


def _findings(reports: Sequence[SubjectReport]) -> list[Finding]:
    pairs = ((finding, report) for report in reports for finding in report.findings)
    findings = []
    for same in grouped(pairs, lambda pair: _identity(pair[0])).values():
        finding, variants = same[0][0], [report.variant or "" for _, report in same]
        where = f"in {len(same)} of {plural(len(reports), 'build')}"
        where += f": {listing(variants, 2)}" if any(variants) else ""
        findings.append(replace(finding, evidence=(*finding.evidence, where)))
    return findings
