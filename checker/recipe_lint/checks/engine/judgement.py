"""One rule on one subject: a check's answers, and the outcome that they earn."""

import re
from dataclasses import replace
from typing import NamedTuple

from recipe_lint.checks.base import (
    NEEDS_BUILDING,
    NEEDS_PAYLOAD,
    Answer,
    Context,
    DoesNotApply,
    Examined,
    Results,
)
from recipe_lint.checks.engine.findings import make_finding
from recipe_lint.checks.engine.selection import BoundRule, applies
from recipe_lint.checks.gpu_code import unknown_plugins
from recipe_lint.linking.openings import usual_builds
from recipe_lint.model.report import CannotTell, Finding, Hit, Outcome, Remark
from recipe_lint.support.text import listing, plural

_ADVICE_TO_SOLVE = re.compile(r"(rerun with|needs) --(solve|deep|runtime).*")
_SILENCE = CannotTell("its check did not say what it examined")


class Judgement(NamedTuple):
    findings: list[Finding]
    doubts: list[CannotTell]
    # What the check looked at, in words.
    examined: str
    remarks: tuple[Remark, ...] = ()

    @property
    def outcome(self) -> Outcome:
        if self.findings or self.doubts:
            return "failed" if self.findings else "unchecked"
        return "passed" if self.examined else "not-applicable"

    def joined_with(self, installed: "Judgement") -> "Judgement":
        """An archive's, with that of the same package installed. Installing hides no finding."""
        new = [
            each for each in installed.findings if not any(_same(each, f) for f in self.findings)
        ]
        examined = installed.examined or ("" if self.doubts else self.examined)
        remarks = installed.remarks or self.remarks
        return Judgement(self.findings + new, installed.doubts, examined, remarks)


def _same(first: Finding, second: Finding) -> bool:
    return not set(first.about).isdisjoint(second.about) or not (first.about or second.about)


def judge(bound: BoundRule, context: Context) -> Judgement:
    answers = list(_answers(bound, context)) or [_SILENCE]
    # A demand is decided for each subject, even where that repeats a finding.
    if context.options.demands.keys().isdisjoint(bound.rule.decides):
        answers = [_told_once(each, bound.rule.id, context) for each in answers]
    findings = [make_finding(bound.rule, hit, context) for hit in answers if isinstance(hit, Hit)]
    findings = [replace(each, severity=bound.severity or each.severity) for each in findings]
    doubts = [each for each in answers if isinstance(each, CannotTell)]
    doubts = list(
        dict.fromkeys(map(_for_want_of_solution, doubts) if context.unsolvable else doubts)
    )
    examined = [each for each in answers if isinstance(each, Examined) and each.number]
    remarks = tuple(each for each in answers if isinstance(each, Remark))
    return Judgement(findings, doubts, listing(plural(*each) for each in examined), remarks)


def _for_want_of_solution(doubt: CannotTell) -> CannotTell:
    """It is no use to advise an option that solves, where solving has just failed."""
    reason = _ADVICE_TO_SOLVE.sub("the dependencies have no solution", doubt.reason)
    return doubt if reason == doubt.reason else CannotTell(reason, doubt.without and "a solution")


def _told_once(answer: Answer, rule: str, context: Context) -> Answer:
    """A framework's fault is in its own report, and not again in that of each extension."""
    if not isinstance(answer, Hit) or not answer.file:
        return answer
    if not context.subject.binaries.keys().isdisjoint((answer.file, *answer.files)):
        return answer
    for report in context.reported:
        about = {key for each in report.findings if each.rule == rule for key in each.about}
        if answer.about and about.issuperset(answer.about):
            return CannotTell(f"it loads what fails in the report of {report.packages[0][0]}")
    return answer


def _answers(bound: BoundRule, context: Context) -> Results:
    subject, reads = context.subject, bound.check.reads
    needs_machine = reads == "machine" and context.host is None
    reads_payload = reads in ("payload", "binaries")
    if needs_machine or reads == "configuration" or not applies(bound.rule.when, subject):
        yield DoesNotApply()
    elif reads == "machine" and subject.is_cpu_build and (plugins := unknown_plugins(context)):
        yield CannotTell(f"the vendor of {listing(plugins)} is not known")
    elif subject.source.unbuilt:
        early = bound.before_build
        if subject.why_unread or not early:
            yield CannotTell(subject.why_unread) if subject.why_unread else NEEDS_BUILDING
        else:
            yield from early.check.run(context, early.parameters)
    elif reads == "runtime" and not context.runtime:
        step = getattr(bound.parameters, "step", None)
        is_probed = step and (step == "load" or subject.has_probe)
        yield CannotTell("needs --runtime", "--runtime") if is_probed else DoesNotApply()
    elif reads_payload and subject.why_unread:
        yield CannotTell(subject.why_unread)
    elif reads_payload and subject.source.quick:
        yield NEEDS_PAYLOAD
        early, section = bound.before_build, bound.rule.before_build
        if early and section and section.quick:
            # Only a fault counts: the binaries may well need more than the table knows.
            answers = early.check.run(context, early.parameters)
            yield from (answer for answer in answers if isinstance(answer, Hit))
    elif reads == "binaries" and not (subject.binaries or subject.foreign):
        yield from _without_binaries(bound, context)
    else:
        yield from bound.check.run(context, bound.parameters)


def _without_binaries(bound: BoundRule, context: Context) -> Results:
    early, section = bound.before_build, bound.rule.before_build
    if context.subject.damaged:
        yield CannotTell("its binaries are damaged")
    elif early and section and section.quick and usual_builds(context.subject):
        # A package that only brings others is held to what their binaries ask for.
        yield from early.check.run(context, early.parameters)
    else:
        yield DoesNotApply()
