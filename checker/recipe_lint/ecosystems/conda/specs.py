"""conda's dependency specs and versions, as py-rattler reads them."""

import re
from functools import cached_property

import rattler
from rattler.exceptions import InvalidMatchSpecError, InvalidVersionError, InvalidVersionSpecError

from recipe_lint.model.package import Requirement, canonical
from recipe_lint.support.errors import CheckError
from recipe_lint.support.log import log
from recipe_lint.support.versions import VersionRange

_NAME = re.compile(r"\s*(?:\S*::)?([\w.+-]+)")
_LONGEST_SPEC = 1024


class CondaRange(VersionRange):
    def __contains__(self, version: str) -> bool:
        try:
            return not self.text or self._spec.matches(rattler.Version(version))
        except (InvalidVersionError, InvalidVersionSpecError, UnicodeError):
            return False

    @cached_property
    def _spec(self) -> rattler.VersionSpec:
        return rattler.VersionSpec(self.text)


def parse_spec(text: str, where: str) -> Requirement:
    name = _NAME.match(text) if len(text) < _LONGEST_SPEC else None
    if not name:
        raise CheckError(f"{where}: {text[:80]!r} is not a dependency")
    try:
        spec = rattler.MatchSpec(text)
    except (InvalidMatchSpecError, UnicodeError):
        # One odd spec in an old package must not make its whole environment unreadable.
        log.debug("%s: only the name of the dependency %r is understood", where, text)
        return Requirement(canonical(name[1]), text, CondaRange(""))
    return Requirement(canonical(name[1]), text, CondaRange(spec.version or ""), spec.build or "")
