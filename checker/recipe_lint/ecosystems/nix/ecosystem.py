"""Nix, as the core sees it: store paths, `result` links, and things that are no output."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from recipe_lint.binaries.disk_tree import DiskTree
from recipe_lint.binaries.place import Place
from recipe_lint.ecosystems.interface import Ecosystem, Reader
from recipe_lint.ecosystems.nix.closure import Store
from recipe_lint.ecosystems.nix.derivations import is_derivation
from recipe_lint.ecosystems.nix.providers import (
    NixProvision,
)
from recipe_lint.ecosystems.nix.reader import by_package, output_of, read_store_path
from recipe_lint.ecosystems.nix.store import store_path_of
from recipe_lint.ecosystems.pip.installed import installed_distributions
from recipe_lint.model.package import Package
from recipe_lint.model.source import Target
from recipe_lint.support.errors import CheckError, NothingAppliesError
from recipe_lint.support.groups import grouped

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
        derivation = re.split(r"[\^!]", argument)[0]
        return (
            f"it names an output that may not be built; check {derivation} as a recipe, or run "
            f"`nix-store --realise {derivation}` and check the path that this prints"
        )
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


@dataclass(frozen=True, kw_only=True)
class _Output(Target):
    store: Store
    path: str


class NixReader(Reader):
    shared_folders = (Path("/nix/store"),)

    def recognise(self, place: Place) -> Target | None:
        output = store_path_of(place.path)
        if not output or not place.on_disk.is_dir():
            return None
        key = place.tree.root, os.path.dirname(output)
        store = place.shared.setdefault(("nix", key), Store(*key))
        read = partial(read_store_path, store, [output], place.label)
        return _Output(place.label, read, store=store, path=output)

    def combine(self, targets: list[Target]) -> list[Target]:
        """The outputs of one package are checked as one, in the place of the first."""
        outputs = [each for each in targets if isinstance(each, _Output)]
        instead: dict[Target, Target | None] = {}
        for store, same in grouped(outputs, lambda each: each.store).items():
            by_path = {each.path: each for each in same}
            for paths in (each for each in by_package(by_path) if each[1:]):
                parts = [by_path[path] for path in paths]
                label = ", ".join(part.label for part in parts)
                paths.sort(
                    key=lambda path: (output_of(path) not in ("", "bin", "lib"), output_of(path))
                )
                instead |= dict.fromkeys(parts)
                instead[parts[0]] = Target(label, partial(read_store_path, store, paths, label))
        return list(filter(None, (instead.get(each, each) for each in targets)))

    def explain(self, place: Place, error: CheckError) -> CheckError:
        if not place.tree.find(place.path):
            advice = why_absent(place.label, place.path, place.tree.root)
            return CheckError(advice) if advice else error
        if place.path.endswith(".narinfo") or re.search(r"\.nar(\.\w+)?\Z", place.path):
            return CheckError(
                "it is a file of a binary cache; fetch its StorePath, with the closure, by "
                "`nix copy --from file://CACHE STORE_PATH`, then check that path"
            )
        is_known = place.path.endswith((".drv", ".whl", ".conda"))
        if store_path_of(place.path) == place.path and not is_known:
            return NothingAppliesError("nothing to check: this output is a single file")
        return error

    def recipe_at(self, path: Path) -> Path | None:
        return path if is_derivation(path) else None

    def link_target(self, path: str) -> str | None:
        return leads_into_store(path)

    def links_in(self, folder: Path) -> list[Path]:
        if folder.name == "store" and any(store_path_of(str(entry)) for entry in folder.iterdir()):
            raise CheckError("it is a whole store; give one of its paths, or a result link")
        return results_in(folder)

    def manages(self, prefix: str) -> bool:
        return self.isolates(os.path.realpath(prefix))

    def installed_in(self, tree: DiskTree, prefix: str, folder: str) -> Sequence[Package] | None:
        if not self.manages(folder):
            return None
        return [replace(each, ecosystem="nix") for each in installed_distributions(tree, [folder])]

    def isolates(self, path: str) -> bool:
        return store_path_of(path) is not None


ECOSYSTEM = Ecosystem(
    "nix", 1, NixReader(), NixProvision(), recipes_class=f"{__package__}.recipes:NixRecipes"
)
