"""Files that a framework cannot do without.

The rules `pjrt-plugin-missing`, `jaxlib-core-missing`, `pytorch-backend-missing`,
`cupy-backend-missing` and `tensorflow-backend-missing` each list theirs.
"""

from typing import NamedTuple

from recipe_lint.checks import evidence
from recipe_lint.checks.base import NEEDS_PAYLOAD, Context, Examined, Results, check
from recipe_lint.model.binary import ElfFacts
from recipe_lint.model.report import CannotTell, Hit
from recipe_lint.support.text import listing, matches
from recipe_lint.verdicts.releases import about, newer_framework


class RequiredFile(NamedTuple):
    # Patterns under site-packages or the prefix, of which one must match.
    path: tuple[str, ...]
    exports: str | None = None
    holds_gpu_code: bool = False
    # It is only required where this other file exists.
    if_: str | None = None
    # The package that ships it. One that is a dependency, and not at hand, is not judged.
    from_: tuple[str, ...] = ()


class RequiredFiles(NamedTuple):
    files: tuple[RequiredFile, ...]
    # A release of the framework that is newer than `newest-known` may have other files.
    by_release: bool = False


def _find(context: Context, *patterns: str) -> list[str]:
    source = context.source
    folders = (*source.site_folders, source.prefix)
    paths = (p for each in patterns for folder in folders for p in source.tree.glob(folder, each))
    return list(filter(source.tree.find, paths))


@check("required-files", "metadata")
def required_files(context: Context, required: RequiredFiles) -> Results:
    if why := context.subject.why_unread:
        yield CannotTell(why)
        return
    files = [file for file in required.files if not file.if_ or _is_meant(file.if_, context)]
    yield Examined(len(files), "file")
    problems: dict[str, str] = {}
    doubt = newer_framework(context) if required.by_release else None
    for file in files:
        paths = _find(context, *file.path)
        if paths:
            faults = [_fault(path, file, context) for path in paths]
            yield from {fault for fault in faults if isinstance(fault, CannotTell)}
            if all(isinstance(fault, str) for fault in faults):
                problems[context.source.site_relative(paths[0])] = str(faults[0])
        elif provider := _absent_provider(file, context):
            advice = "check it too, or an installed environment"
            yield CannotTell(f"{provider} is not at hand; {advice}")
        elif doubt and _may_have_moved(file, context):
            yield about(f"{file.path[0]} is missing", doubt)
        else:
            problems[file.path[0]] = "is missing"
    if problems:
        lines = [f"{path} {problem}" for path, problem in problems.items()]
        more = f", with {len(lines) - 1} more" if lines[1:] else ""
        values = {"problem": lines[0] + more, "files": listing(problems)}
        claims = evidence.claims(context.subject)[:1]
        stems = tuple(evidence.name_of(path).partition(".")[0] for path in problems)
        places = [next(iter(_find(context, path)), path) for path in problems]
        first = next(iter(_find(context, next(iter(problems)))), None)
        yield Hit(values, first, (*lines, *claims), about=stems, files=places)


def _may_have_moved(file: RequiredFile, context: Context) -> bool:
    """Not if its package still lists it, or if no other binary could do its work."""
    if any(_is_meant(pattern, context) for pattern in file.path):
        return False
    if context.source.quick or not (file.exports or file.holds_gpu_code):
        return True
    return any(not _lack(file, binary.facts) for binary in context.subject.binaries.values())


def _is_meant(pattern: str, context: Context) -> bool:
    """A file that is listed counts even if it is gone, or one loss would hide another."""
    listed = (path for package in context.subject.packages for path in package.files)
    names = map(context.source.site_relative, listed)
    return bool(_find(context, pattern)) or any(
        matches(n, [pattern, f"{pattern}/*"]) for n in names
    )


def _absent_provider(file: RequiredFile, context: Context) -> str | None:
    if context.source.has_dependencies:
        return None
    absent = context.subject.needs_beyond(context.source.packages)
    return next((name for name in absent if matches(name, file.from_)), None)


def _fault(path: str, file: RequiredFile, context: Context) -> str | CannotTell | None:
    found = context.source.tree.find(path)
    if not found or not (file.exports or file.holds_gpu_code):
        return None
    if context.source.quick or not found.entry.contents_known:
        reason = f"--quick does not look inside {evidence.name_of(path)}"
        return CannotTell(reason, NEEDS_PAYLOAD.without)
    facts = context.source.tree.binary(found.path, context.environment.request)
    if not isinstance(facts, ElfFacts):
        # A damaged library has a finding of its own.
        return None if found.path in context.subject.damaged else "is not a library"
    return _lack(file, facts)


def _lack(file: RequiredFile, facts: ElfFacts) -> str | None:
    if file.exports and not facts.symbols.exports(file.exports):
        return f"does not export {file.exports}"
    return "holds no GPU code" if file.holds_gpu_code and not facts.has_gpu_code else None
