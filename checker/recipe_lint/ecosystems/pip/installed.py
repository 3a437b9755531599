"""What pip and its kin have installed: in any site-packages, and in a virtual environment."""

import posixpath
import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace

from recipe_lint.binaries.disk_tree import DiskTree
from recipe_lint.ecosystems.pip.metadata import read_distribution
from recipe_lint.model.package import ListedFile, Package
from recipe_lint.model.report import LeftOut
from recipe_lint.model.source import ReadRequest, Source, relative_path
from recipe_lint.model.tree import FileTree, Found
from recipe_lint.support import limits
from recipe_lint.support.errors import CheckError

_MINOR = re.compile(r"\b3\.\d+|(?<=python)3\.\d+")
_SYSTEM_PREFIXES = ("/", "/usr", "/usr/local")


def find_site_folders(tree: FileTree, prefix: str) -> list[str]:
    """Each site-packages once, although `lib64` and `python3.1` are links to others."""
    patterns = ("local/lib/python*/dist-packages", "lib*/python*/*-packages")
    found = (tree.find(path) for pattern in patterns for path in tree.glob(prefix, pattern))
    return list(dict.fromkeys(folder.path for folder in found if folder))


def importable_sites(
    tree: DiskTree, prefix: str, python: str | None, declared: str = ""
) -> tuple[list[str], tuple[LeftOut, ...]]:
    """Those of the environment's Python, and those that another version of it has left.

    The program's own name knows best: an upgrade of the system changes it under `declared`.
    """
    found = tree.walk(python) if python else None
    name = posixpath.basename(found.path) if isinstance(found, Found) else ""
    version = _MINOR.search(name) or _MINOR.search(declared)
    sites = find_site_folders(tree, prefix)
    if not version:
        return sites, ()
    spellings = (f"*lib*/python{version[0]}{t}/*-packages" for t in ("", "t"))
    own = {end.path for each in spellings for end in map(tree.find, tree.glob(prefix, each)) if end}
    versions = {site: _MINOR.search(site.split("/")[-2]) for site in sites if site not in own}
    others = [site for site, other in versions.items() if other and other[0] != version[0]]
    reason = f"which the environment's Python {version[0]} does not import from"
    left = [LeftOut(relative_path(site, prefix), reason) for site in others if tree.names(site)]
    return [site for site in sites if site not in others], tuple(left)


def installed_distributions(
    tree: DiskTree, sites: Sequence[str], owned: Container[str] = ()
) -> Iterator[Package]:
    """Every distribution, but for those whose metadata is among another manager's files."""
    for site in sites:
        # pip renames what it is about to remove to "~name", and may leave that behind.
        for folder in tree.glob(site, "[!~]*.dist-info"):
            if f"{folder}/METADATA" in owned and not _installed_by_pip(tree, folder, owned):
                continue
            _adopt_link_cache(tree, folder)
            try:
                package = read_distribution(tree, folder)
            except CheckError:
                if tree.walk(f"{folder}/METADATA") != "absent":
                    raise
                continue  # What an interrupted removal left: Python ignores it too.
            yield package if package.files else _without_record(tree, package, folder)


def _installed_by_pip(tree: DiskTree, folder: str, owned: Container[str]) -> bool:
    """Whether pip has put the same version over another manager's."""
    return f"{folder}/RECORD" not in owned and tree.find(f"{folder}/RECORD") is not None


def _adopt_link_cache(tree: DiskTree, folder: str) -> None:
    """uv can install files as links into its cache, which then belongs to the environment."""
    tail = f"/{posixpath.basename(folder)}/METADATA"
    found = tree.walk(f"{folder}/METADATA")
    if isinstance(found, Found) and found.path.endswith(tail) and not tree.covers(found.path):
        tree.own.append(found.path.removesuffix(tail))


def _without_record(tree: DiskTree, package: Package, folder: str) -> Package:
    """Some packagers delete RECORD. The top-level folders then stand in for it."""
    site = posixpath.dirname(folder)
    tops = (tree.text(f"{folder}/top_level.txt") or package.name.replace("-", "_")).split()
    tops.append(posixpath.basename(folder))
    paths = [path for top in tops for path in tree.files_under(f"{site}/{top}")]
    return replace(package, files=dict.fromkeys(paths, ListedFile()))


def read_venv(
    tree: DiskTree, prefix: str, label: str, request: ReadRequest | None = None
) -> Source:
    lines = (tree.text(f"{prefix}/pyvenv.cfg") or "")[: limits.TEXT_BYTES].splitlines()
    settings = {key.strip(): value.strip() for key, _, value in (s.partition("=") for s in lines)}
    python, declared = (
        _python(tree, prefix),
        settings.get("version") or settings.get("version_info"),
    )
    sites, left_out = importable_sites(tree, prefix, python, declared or "")
    if home := settings.get("home"):
        _adopt_base_python(tree, python, home)
        if settings.get("include-system-site-packages", "true").lower() == "true":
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
        left_out=left_out,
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
    system = tree.within(["/"])
    for pattern in ("lib*/libpython3*", "lib/*-linux-*/libpython3*"):
        tree.own += [lib.path for lib in map(system.find, system.glob(base, pattern)) if lib]


def _base_sites(tree: DiskTree, base: str, own_sites: list[str]) -> list[str]:
    pythons = {"python3", *(site.split("/")[-2] for site in own_sites)}
    sites = [s for s in find_site_folders(tree.within(["/"]), base) if s.split("/")[-2] in pythons]
    tree.own += sites
    return sites
