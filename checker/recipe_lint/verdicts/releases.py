"""A release newer than a rule file's `newest-known` is not judged by that file's tables."""

from recipe_lint.linking.analysis import Situation
from recipe_lint.model.report import CannotTell
from recipe_lint.support.versions import release


def newer_release(name: str, version: str, situation: Situation) -> CannotTell | None:
    if not situation.catalog.is_newer(name, version):
        return None
    known = situation.catalog.newest_known[name.lower()]
    return CannotTell(
        f"{name} {version} is newer than the rules know ({known}); upgrade recipe-lint"
    )


def newer_platform(situation: Situation, by_minor: bool = False) -> CannotTell | None:
    """Names and layouts change with a major. What a compiler accepts also does with a minor."""
    subject = situation.subject
    versions = [str(subject.likely_major or "")]
    versions += (claim.version for claim in subject.claims if by_minor)
    return newer_release(subject.gpu.name, max(versions, key=release), situation)


def newer_framework(situation: Situation) -> CannotTell | None:
    framework, core = situation.subject.framework, situation.subject.packages[0]
    return newer_release(framework.name, core.version, situation) if framework else None


def about(what: str, doubt: CannotTell) -> CannotTell:
    return CannotTell(f"{what}, but {doubt.reason}")
