"""Every rule on one subject, each to one outcome."""

from collections.abc import Iterator, Sequence

from recipe_lint.checks.base import CannotTell, Context, DoesNotApply, Hit
from recipe_lint.checks.engine.findings import confirmed, make_finding, without_consequences
from recipe_lint.checks.engine.selection import BoundRule
from recipe_lint.checks.engine.waivers import NO_WAIVERS, Waivers
from recipe_lint.linking.subject import Subject
from recipe_lint.model.report import Finding, Outcome, SubjectReport, Unchecked, by_severity, stages
from recipe_lint.model.rule import When
from recipe_lint.support.text import matches
from recipe_lint.support.versions import within


def evaluate(
    context: Context, rules: Sequence[BoundRule], waivers: Waivers = NO_WAIVERS
) -> SubjectReport:
    outcomes: dict[str, Outcome] = {}
    unchecked: list[Unchecked] = []
    static: list[Finding] = []
    from_runtime: list[Finding] = []
    for bound in rules:
        rule = bound.rule
        answers = list(_answers(context, bound))
        hits = [make_finding(rule, hit, context) for hit in answers if isinstance(hit, Hit)]
        reasons = [answer.reason for answer in answers if isinstance(answer, CannotTell)]
        (from_runtime if bound.check.reads == "runtime" else static).extend(hits)
        unchecked += [Unchecked(rule.id, reason) for reason in dict.fromkeys(reasons)]
        if hits or reasons:
            outcomes[rule.id] = "failed" if hits else "unchecked"
        else:
            outcomes[rule.id] = "not-applicable" if answers else "passed"
    subject, runtime = context.subject, context.runtime
    waivers = waivers.for_packages([package.name for package in subject.packages])
    hits = static + from_runtime
    static = without_consequences(static, context.catalog)
    has_error = any(finding.severity == "error" for finding in waivers.split(static)[0])
    findings, waived = waivers.split(confirmed(static, from_runtime))
    for name in {each.finding.rule for each in waived} - {each.rule for each in findings}:
        outcomes[name] = "waived"
    return SubjectReport(
        target=subject.label,
        stages=stages("failed" if has_error else "passed")
        | {n: r.status for n, r in runtime.items()},
        findings=by_severity(findings),
        unchecked=tuple(unchecked),
        packages=tuple((package.name, package.version) for package in subject.packages),
        cuda_evidence=tuple(claim.evidence for claim in subject.claims),
        outcomes=outcomes,
        details={n: "; ".join(filter(None, (r.detail, r.left_out))) for n, r in runtime.items()},
        origins={name: result.origins for name, result in runtime.items() if result.origins},
        waived=tuple(waived),
        used_waivers=waivers.used_by(hits),
    )


def _answers(context: Context, bound: BoundRule) -> Iterator[Hit | CannotTell | DoesNotApply]:
    subject, reads = context.subject, bound.check.reads
    needs_host = reads == "host" and context.host is None
    if needs_host or reads == "configuration" or not _applies(bound.rule.when, subject):
        yield DoesNotApply()
    elif reads == "runtime" and not context.runtime:
        is_probed = subject.framework and subject.framework.probe and bound.rule.check != "gpu-ran"
        yield CannotTell("needs --runtime") if is_probed else DoesNotApply()
    elif reads == "binaries" and subject.platform.system not in (None, "linux"):
        yield CannotTell(
            f"only Linux binaries are read, and these are for {subject.platform.system}"
        )
    elif reads == "binaries" and subject.source.quick:
        yield CannotTell("--quick does not read the payload")
    elif reads == "binaries" and not (subject.binaries or subject.foreign):
        yield CannotTell("its binaries are damaged") if subject.damaged else DoesNotApply()
    else:
        yield from bound.check.run(context, bound.parameters)


def _applies(when: When, subject: Subject) -> bool:
    named = [p for p in subject.packages if not when.packages or matches(p.key, when.packages)]
    return (
        any(within(package.version, when.versions) for package in named)
        and when.framework in (None, subject.framework and subject.framework.name)
        and when.cuda in (None, bool(subject.claims))
        and (not when.ecosystems or subject.ecosystem in when.ecosystems)
    )
