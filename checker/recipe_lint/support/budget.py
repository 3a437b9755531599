"""What an archive or a file list may hold: safe paths, and not too much."""

from recipe_lint.support import allowance as cost
from recipe_lint.support import limits
from recipe_lint.support.allowance import Allowance
from recipe_lint.support.errors import CheckError
from recipe_lint.support.text import footprint


def safe_path(name: str) -> str:
    """A member's name as a clean relative path. One that could leave the prefix is refused."""
    parts = name.split("/")
    if len(name) > limits.PATH_BYTES or len(parts) > limits.PATH_DEPTH:
        raise CheckError(f"the path {name[:80]!r}... is implausibly long or deep")
    if name.startswith("/") or ".." in parts or "\0" in name:
        raise CheckError(f"it is unsafe: the path {name!r} leads outside the package")
    return "/".join(part for part in parts if part not in ("", "."))


class Budget:
    """Refuses an archive as soon as its headers promise more than the limits allow."""

    def __init__(self, packed_bytes: int) -> None:
        plausible = max(limits.EXPANSION_FREE_BYTES, packed_bytes * limits.EXPANSION_RATIO)
        self.most_bytes = min(limits.PAYLOAD_BYTES, plausible)
        self.allowance = Allowance()
        self._bytes = self._members = self._path_bytes = self._text_bytes = 0

    def admit(self, name: str, size: int) -> None:
        self._bytes += size
        self._members += 1
        self._path_bytes += footprint(name) + 16 * name.count("/")
        if not 0 <= size <= limits.MEMBER_BYTES:
            raise CheckError(f"{name} claims {size} bytes; the limit is {limits.MEMBER_BYTES}")
        if self._bytes > self.most_bytes:
            raise CheckError(f"it unpacks to more than the limit of {self.most_bytes} bytes")
        if self._members > limits.MEMBERS:
            raise CheckError(f"it has more files than the limit of {limits.MEMBERS} allows")
        if self._path_bytes > limits.ALL_PATHS_BYTES:
            raise CheckError("its paths and links together are longer than the limit allows")
        self.allowance.spend(cost.MEMBER + cost.CHARACTER * footprint(name))

    def keeps_text(self, path: str, size: int) -> bool:
        # A wheel's file list grows with the wheel.
        if size > limits.TEXT_BYTES and not path.endswith(".dist-info/RECORD"):
            return False
        self._text_bytes += size
        return self._text_bytes <= limits.METADATA_BYTES
