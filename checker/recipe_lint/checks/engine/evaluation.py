"""Every rule on one subject, and from their outcomes its report."""

from collections.abc import Callable, Mapping, Sequence

from recipe_lint.checks.base import Context
from recipe_lint.checks.engine.baseline import NOTHING_KNOWN, Known
from recipe_lint.checks.engine.demands import undecided
from recipe_lint.checks.engine.findings import confirmed, without_effects
from recipe_lint.checks.engine.judgement import Judgement, judge
from recipe_lint.checks.engine.overview import gpu_support, left_out
from recipe_lint.checks.engine.selection import BoundRule, for_subject
from recipe_lint.checks.engine.waivers import NO_WAIVERS, Waivers
from recipe_lint.model.report import (
    DECIDED,
    Finding,
    Status,
    SubjectReport,
    Unchecked,
    by_severity,
    stages,
)
from recipe_lint.model.rule import Effect
from recipe_lint.support.errors import log


def evaluate(
    context: Context,
    rules: Sequence[BoundRule],
    waivers: Waivers = NO_WAIVERS,
    installed: Context | None = None,
    revise: Callable[[Sequence[Finding], Context, Sequence[BoundRule]], list[Finding]]
    | None = None,
    known: Known = NOTHING_KNOWN,
) -> SubjectReport:
    """`installed` is the subject as --runtime has installed it. `revise` is `doctor`'s step."""
    subject, runtime, options = context.subject, context.runtime, context.options
    rules = [b for b in rules if b.is_selected or options.demands.keys() & b.rule.decides]
    rules = [for_subject(bound, context) for bound in rules]
    reads = {bound.rule.id: bound.check.reads for bound in rules}
    judged = {bound.rule.id: _judge(bound, context, installed) for bound in rules}
    outcomes = {name: each.outcome for name, each in judged.items()}
    static = [f for name, each in judged.items() if reads[name] != "runtime" for f in each.findings]
    later = [f for name, each in judged.items() if reads[name] == "runtime" for f in each.findings]

    waivers = waivers.for_packages([package.name for package in subject.packages])
    used_waivers = waivers.used_by(static + later)
    written = context.catalog.rules
    explains = {name: [Effect(r.explains, "same")] for name, r in written.items() if r.explains}
    static = without_effects(static, lambda cause: explains.get(cause.rule, ()), context)
    has_error = any(each.severity == "error" for each in known.split(waivers.split(static)[0])[0])
    findings, waived = waivers.split(confirmed(static, later))
    findings, old = known.split(findings)
    for name in {each.finding.rule for each in (*waived, *old)} - {each.rule for each in findings}:
        outcomes[name] = "waived"
    if revise:
        findings = revise(by_severity(findings), context, rules)
        # The static stage is about the packages and their libraries, as it is for `check`.
        errors = (finding.rule for finding in findings if finding.severity == "error")
        has_error &= any(reads[name] not in ("machine", "runtime") for name in errors)

    decided = [name for name, outcome in outcomes.items() if outcome in DECIDED]
    status, detail = _static_stage(context, any(reads[name] != "runtime" for name in decided))
    details = {n: "; ".join(filter(None, (r.detail, r.left_out))) for n, r in runtime.items()}
    # A package for another system is skipped on purpose, unless the user wants something of it.
    is_excused = not subject.is_for_linux and not (options.select or options.demands)
    has_passed_step = any(reads[name] == "runtime" and judged[name].examined for name in judged)
    return SubjectReport(
        target=subject.label,
        stages=stages("failed" if has_error else status)
        | {n: r.status for n, r in runtime.items()},
        findings=by_severity(findings),
        unchecked=_unchecked(judged),
        packages=tuple((package.name, package.version) for package in subject.packages),
        cuda_evidence=tuple(claim.evidence for claim in subject.claims),
        outcomes=outcomes,
        details={"static": detail, **details} if detail else details,
        origins={name: result.origins for name, result in runtime.items() if result.origins},
        waived=tuple(waived),
        known=tuple(old),
        used_waivers=used_waivers,
        gpu_platform=subject.gpu.name,
        gpu=gpu_support(installed or context),
        examined={name: each.examined for name, each in judged.items() if each.examined},
        standing={
            d.reason: d.without for each in judged.values() for d in each.doubts if d.without
        },
        undecided=undecided(context, rules, judged),
        left_out=left_out(context),
        decided_nothing=not (decided or is_excused or has_passed_step),
        recipe_file=unbuilt.file if (unbuilt := context.source.unbuilt) else None,
        variant=unbuilt.variant if unbuilt else None,
        init_gpu=runtime["init"].gpu if "init" in runtime else None,
        remarks=tuple(remark for each in judged.values() for remark in each.remarks),
    )


def _judge(bound: BoundRule, context: Context, installed: Context | None) -> Judgement:
    result = judge(bound, context)
    if installed and bound.check.reads != "runtime":
        result = result.joined_with(judge(bound, installed))
    reasons = "; ".join(doubt.reason for doubt in result.doubts)
    log.debug("rule %s: %s %s", bound.rule.id, result.outcome, reasons or result.examined)
    return result


def _unchecked(judged: Mapping[str, Judgement]) -> tuple[Unchecked, ...]:
    return tuple(Unchecked(name, d.reason) for name, each in judged.items() for d in each.doubts)


def _static_stage(context: Context, has_decided: bool) -> tuple[Status, str]:
    """Its status if there is no error, and what that rests on where it is less than usual."""
    if why := context.subject.why_unread:
        return "skipped", why
    if not has_decided:
        return "skipped", "no static rule could be decided"
    if context.source.unbuilt:
        return "passed", "the recipe only; nothing was built"
    return "passed", "metadata only; no binary was read" if context.source.quick else ""
