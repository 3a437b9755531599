"""A virtual environment, or any other Python prefix without conda's records."""

import posixpath

from recipe_lint.binaries.disk_tree import DiskTree
from recipe_lint.ecosystems.pip.site_packages import find_site_folders, installed_distributions
from recipe_lint.model.source import ReadRequest, Source
from recipe_lint.model.tree import Found
from recipe_lint.support import limits

_SYSTEM_PREFIXES = ("/", "/usr", "/usr/local")


def read_venv(
    tree: DiskTree, prefix: str, label: str, request: ReadRequest | None = None
) -> Source:
    lines = (tree.text(f"{prefix}/pyvenv.cfg") or "")[: limits.TEXT_BYTES].splitlines()
    settings = {key.strip(): value.strip() for key, _, value in (s.partition("=") for s in lines)}
    sites = find_site_folders(tree, prefix)
    python = _python(tree, prefix)
    if home := settings.get("home"):
        _adopt_base_python(tree, python, home)
        if settings.get("include-system-site-packages", "").lower() == "true":
            sites += _base_sites(tree, posixpath.dirname(home), sites)
    return Source(
        label=label,
        ecosystem="pip",
        tree=tree,
        packages=tuple(installed_distributions(tree, sites)),
        prefix=prefix,
        site_folders=tuple(sites),
        python=python,
        borrows_python=True,
        quick=bool(request and request.quick),
    )


def _python(tree: DiskTree, prefix: str) -> str | None:
    paths = (posixpath.join(prefix, "bin", name) for name in ("python", "python3"))
    return next((path for path in paths if isinstance(tree.walk(path), Found)), None)


def _adopt_base_python(tree: DiskTree, python: str | None, home: str) -> None:
    """The base Python counts as the environment's own, but the system around it does not."""
    found = tree.walk(python) if python else None
    if not isinstance(found, Found):
        return
    tree.own.append(found.path)
    linked = not found.path.startswith(posixpath.dirname(python or ""))
    base = posixpath.dirname(posixpath.dirname(found.path) if linked else home)
    if base not in _SYSTEM_PREFIXES:
        tree.own.append(base)
        return
    system = DiskTree(tree.root)
    for pattern in ("lib*/libpython3*", "lib/*-linux-*/libpython3*"):
        tree.own += [lib.path for lib in map(system.find, system.glob(base, pattern)) if lib]


def _base_sites(tree: DiskTree, base: str, own_sites: list[str]) -> list[str]:
    pythons = {"python3", *(site.split("/")[-2] for site in own_sites)}
    sites = [s for s in find_site_folders(DiskTree(tree.root), base) if s.split("/")[-2] in pythons]
    tree.own += sites
    return sites
