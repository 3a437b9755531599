"""Every rule on one subject, each to one outcome."""

from collections.abc import Iterator, Sequence

from recipe_lint.checks.base import CannotTell, Context, DoesNotApply
from recipe_lint.checks.engine.doctor import for_doctor
from recipe_lint.checks.engine.findings import confirmed, make_finding, without_effects
from recipe_lint.checks.engine.selection import BoundRule
from recipe_lint.checks.engine.waivers import NO_WAIVERS, Waivers
from recipe_lint.frameworks.interface import framework_of
from recipe_lint.linking.subject import Subject
from recipe_lint.model import report
from recipe_lint.model.report import Finding, Hit, Outcome, Status, SubjectReport, Unchecked
from recipe_lint.model.rule import Effect, When
from recipe_lint.support.errors import log
from recipe_lint.support.text import matches
from recipe_lint.support.versions import within


def evaluate(
    context: Context, rules: Sequence[BoundRule], waivers: Waivers = NO_WAIVERS
) -> SubjectReport:
    subject, runtime = context.subject, context.runtime
    outcomes: dict[str, Outcome] = {}
    unchecked: list[Unchecked] = []
    static: list[Finding] = []
    from_runtime: list[Finding] = []
    for bound in rules:
        rule, answers = bound.rule, list(_answers(context, bound))
        hits = [make_finding(rule, hit, context) for hit in answers if isinstance(hit, Hit)]
        reasons = [answer.reason for answer in answers if isinstance(answer, CannotTell)]
        (from_runtime if bound.check.reads == "runtime" else static).extend(hits)
        unchecked += [Unchecked(rule.id, reason) for reason in dict.fromkeys(reasons)]
        if hits or reasons:
            outcomes[rule.id] = "failed" if hits else "unchecked"
        else:
            outcomes[rule.id] = "not-applicable" if answers else "passed"
        log.debug("rule %s: %s %s", rule.id, outcomes[rule.id], "; ".join(reasons))
    waivers = waivers.for_packages([package.name for package in subject.packages])
    used_waivers = waivers.used_by(static + from_runtime)
    known = context.catalog.rules
    explains = {name: [Effect(r.explains, "same")] for name, r in known.items() if r.explains}
    static = without_effects(static, lambda cause: explains.get(cause.rule, ()), context)
    has_error = any(finding.severity == "error" for finding in waivers.split(static)[0])
    findings, waived = waivers.split(confirmed(static, from_runtime))
    for name in {each.finding.rule for each in waived} - {each.rule for each in findings}:
        outcomes[name] = "waived"
    if context.machine:
        reads = {bound.rule.id: bound.check.reads for bound in rules}
        of_machine = {name for name in reads if reads[name] == "machine"}
        findings = for_doctor(report.by_severity(findings), context, of_machine)
        # The static stage is about the packages and their libraries, as it is for `check`.
        errors = (finding.rule for finding in findings if finding.severity == "error")
        has_error &= any(reads[name] not in ("machine", "runtime") for name in errors)
    status: Status = "failed" if has_error else "passed"
    return SubjectReport(
        target=subject.label,
        stages=report.stages(status) | {name: result.status for name, result in runtime.items()},
        findings=report.by_severity(findings),
        unchecked=tuple(unchecked),
        packages=tuple((package.name, package.version) for package in subject.packages),
        cuda_evidence=tuple(claim.evidence for claim in subject.claims),
        outcomes=outcomes,
        details={n: "; ".join(filter(None, (r.detail, r.left_out))) for n, r in runtime.items()},
        origins={name: result.origins for name, result in runtime.items() if result.origins},
        waived=tuple(waived),
        used_waivers=used_waivers,
        gpu_platform=subject.gpu.name,
    )


def _answers(context: Context, bound: BoundRule) -> Iterator[Hit | CannotTell | DoesNotApply]:
    subject, reads = context.subject, bound.check.reads
    needs_machine = reads == "machine" and context.machine is None
    if needs_machine or reads == "configuration" or not _applies(bound.rule.when, subject):
        yield DoesNotApply()
    elif reads == "runtime" and not context.runtime:
        is_probed = framework_of(subject) and bound.rule.check != "gpu-ran"
        yield CannotTell("needs --runtime") if is_probed else DoesNotApply()
    elif reads == "binaries" and subject.platform.system not in (None, "linux"):
        system = subject.platform.system
        yield CannotTell(f"only Linux binaries are read, and these are for {system}")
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
