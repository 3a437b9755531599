"""What Nix leaves behind: `result` links, folders of them, and things that are no output."""

import os
import posixpath
import re
from pathlib import Path

from recipe_lint.ecosystems.nix.store import store_path_of

_MOST_LINKS = 40


def leads_into_store(path: str) -> str | None:
    """Where a link ends up in a store, whether or not that is there. A profile takes several."""
    for _ in range(_MOST_LINKS):
        if not os.path.islink(path):
            return None
        folder = os.path.realpath(os.path.dirname(path))
        path = os.path.normpath(os.path.join(folder, os.readlink(path)))
        if store_path_of(path):
            return path
    return None


def results_in(folder: Path) -> list[Path]:
    """The links to outputs in a folder, or under `results`, where nixpkgs-review puts them."""
    places = [folder, folder / "results"] if (folder / "results").is_dir() else [folder]
    paths = (path for place in places for path in sorted(place.iterdir()))
    return [p for p in paths if not p.name.startswith(".") and leads_into_store(str(p))]


def why_absent(argument: str, path: str, root: str) -> str | None:
    """Advice for a target that is not there, if it looks like Nix's. `path` is under `root`."""
    if re.search(r"\.drv[\^!]", argument):
        return why_no_output(argument)
    if output := store_path_of(leads_into_store(root + path) or path):
        if os.path.lexists(root + output):
            return None
        where = f"under {root}" if root else "(for a store in another folder, pass --root)"
        return (
            f"{output} is not in the store {where}: it was garbage-collected, or never built "
            f"here. Build it again, or fetch it with `nix-store --realise {output}`"
        )
    if re.fullmatch(r"[^#\s]+#[\w.^-]+", argument):
        return f"it is a flake reference; run `nix build {argument}`, then check ./result"
    return None


def why_no_output(derivation: str) -> str:
    path = re.split(r"[\^!]", derivation)[0]
    return (
        f"{posixpath.basename(path)} is a derivation, not a built output; build it with "
        f"`nix-store --realise {path}`, then check the path that this prints"
    )
