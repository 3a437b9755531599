"""A release newer than a rule file's `newest-known` is not judged by that file's tables."""

from recipe_lint.checks.base import CannotTell, Context
from recipe_lint.support.versions import release


def newer_release(name: str, version: str, context: Context) -> CannotTell | None:
    if not context.catalog.is_newer(name, version):
        return None
    known = context.catalog.newest_known[name.lower()]
    return CannotTell(
        f"{name} {version} is newer than the rules know ({known}); upgrade recipe-lint"
    )


def newer_platform(context: Context, by_minor: bool = False) -> CannotTell | None:
    """Names and layouts change with a major. What a compiler accepts also does with a minor."""
    subject = context.subject
    versions = [str(subject.likely_major or "")]
    versions += (claim.version for claim in subject.claims if by_minor)
    return newer_release(subject.gpu.name, max(versions, key=release), context)


def newer_framework(context: Context) -> CannotTell | None:
    framework, core = context.subject.framework, context.subject.packages[0]
    return newer_release(framework.name, core.version, context) if framework else None


def about(what: str, doubt: CannotTell) -> CannotTell:
    return CannotTell(f"{what}, but {doubt.reason}")
