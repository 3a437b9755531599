"""conda's requirements, as rattler reads them."""

import re
from functools import lru_cache

import rattler
from rattler.exceptions import InvalidMatchSpecError, InvalidVersionError, InvalidVersionSpecError

from recipe_lint.model.requirement import Requirement, canonical
from recipe_lint.support.errors import CheckError, log
from recipe_lint.support.versions import VersionRange

_NAME = re.compile(r"\s*(?:\S*::)?([\w.+-]+)")
_CONDITION = re.compile(r"[\[,]\s*when\s*=")
_LONGEST_SPEC = 1024
# The packages of an environment repeat a few hundred specs, and test them on the same versions.
_version, _version_spec = lru_cache(4096)(rattler.Version), lru_cache(4096)(rattler.VersionSpec)


class CondaRange(VersionRange):
    def __contains__(self, version: str) -> bool:
        try:
            return not self.text or _version_spec(self.text).matches(_version(version))
        except (InvalidVersionError, InvalidVersionSpecError, UnicodeError):
            return False


def parse_spec(text: str, where: str) -> Requirement:
    name = _NAME.match(text) if len(text) < _LONGEST_SPEC else None
    if not name:
        raise CheckError(f"{where}: {text[:80]!r} is not a dependency")
    is_conditional = bool(_CONDITION.search(text))
    need = Requirement(canonical(name[1]), text, CondaRange(""), is_conditional=is_conditional)
    try:
        spec = rattler.MatchSpec(text)
    except (InvalidMatchSpecError, UnicodeError):
        # One odd spec in an old package must not make its whole environment unreadable.
        log.debug("%s: only the name of the dependency %r is understood", where, text)
        return need
    return need._replace(range=CondaRange(spec.version or ""), build=spec.build or "")
