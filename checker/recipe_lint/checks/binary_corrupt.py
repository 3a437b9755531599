"""`binary-corrupt`: libraries that the loader would refuse."""

import posixpath
import re
from collections.abc import Iterator

from recipe_lint.checks import evidence
from recipe_lint.checks.base import NEEDS_PAYLOAD, Context, Examined, Results, check
from recipe_lint.model.binary import Damage, is_library_name
from recipe_lint.model.report import CannotTell, Hit
from recipe_lint.verdicts.supply import DAMAGED, of_unprovided
from recipe_lint.verdicts.wanted import wanted_library

_SONAME = re.compile(r"/lib(64)?/lib[^/]+\.so(\.\d+)+\Z")


@check("binaries-intact", "metadata")
def binaries_intact(context: Context) -> Results:
    damaged = dict(context.subject.damaged)
    names = {path: path for path in damaged}
    if context.subject.why_unread:
        yield CannotTell(context.subject.why_unread)
    elif context.source.quick:
        yield CannotTell(
            "--quick sees only the libraries that are listed as empty", NEEDS_PAYLOAD.without
        )
    else:
        named = (p for each in context.subject.packages for p in each.paths if is_library_name(p))
        yield Examined(len({*context.graph.facts, *named}), "file")
        for lookup, verdict in context.verdicts.requests.values():
            winner = lookup.search.winner
            if verdict.lack == DAMAGED and verdict.severity and winner:
                assert isinstance(winner.facts, Damage)
                damaged.setdefault(winner.found.path, winner.facts)
                names[winner.found.path] = lookup.name
        yield from _dangling_sonames(context)
    for path, damage in damaged.items():
        owner = context.environment.owner(path)
        values = {
            "binary": evidence.name_of(path),
            "reason": damage.reason,
            "package": owner.name if owner else "its package",
        }
        lines = (f"{context.source.show(path)}: {damage.reason}",)
        case = "installed" if context.source.installed else "default"
        yield Hit(values, path, lines, case, context.catalog.keys_of(names[path]))


def _dangling_sonames(context: Context) -> Iterator[Hit | CannotTell]:
    """Every consumer asks for libfoo.so.1, so that link has to lead to a file."""
    subject, environment, show = context.subject, context.environment, context.source.show
    for package in () if subject.is_noarch else subject.packages:
        for path in sorted(filter(_SONAME.search, package.paths)):
            entry = environment.tree.entry(path)
            if not entry or environment.tree.walk(path) != "dangling link":
                continue
            target = posixpath.normpath(posixpath.join(posixpath.dirname(path), entry.target))
            # The link's own package or another one lists the file, and reports it as gone.
            if environment.owner(target) or not environment.tree.covers(target):
                continue
            lack = of_unprovided(wanted_library(evidence.name_of(target), context), context)
            has_others = any(name[:2] != "__" for name in subject.needs_beyond(subject.packages))
            # By the tables a package also provides what it only links to, as cuda-cudart does.
            is_unread = lack.supply == "broken" and not environment.contents_known
            if has_others and (is_unread or lack.supply == "unknown"):
                doubt = (
                    "{names} may be in a dependency that was not read" if is_unread else lack.doubt
                )
                yield CannotTell(doubt.replace("{names}", evidence.name_of(target)))
                continue
            reason = f"it is a link to {entry.target}, which is not there"
            values = {"binary": evidence.name_of(path), "reason": reason, "package": package.name}
            about = context.catalog.keys_of(path)
            yield Hit(values, path, (f"{show(path)}: {reason}",), "dangling", about)
