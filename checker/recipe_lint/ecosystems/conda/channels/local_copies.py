"""Published builds that conda, mamba, pixi, rattler-build or an earlier run have on this machine.

Other programs write to these caches, and environments share their files. So a copy counts only if
it has the build's hash, and its files are as they were packed.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from recipe_lint.ecosystems.conda.channels.extracted import is_intact
from recipe_lint.ecosystems.conda.channels.index import Record
from recipe_lint.ecosystems.conda.channels.settings import ChannelSettings, conda_root
from recipe_lint.ecosystems.conda.metadata import parse_object
from recipe_lint.support.cache import cache_home
from recipe_lint.support.errors import CheckError, log
from recipe_lint.support.hashes import file_digest


def local_copy(record: Record, settings: ChannelSettings, for_payload: bool) -> Path | None:
    """An extracted package or an archive. For its metadata, the files' sizes are proof enough."""
    if not (digest := record.get("sha256")):
        return None
    for path in _places(record, settings):
        with suppress(CheckError, OSError, LookupError, TypeError, ValueError):
            if _is_copy(path, digest, for_payload):
                log.debug("%s is at %s", record["fn"], path)
                return path
    return None


def _places(record: Record, settings: ChannelSettings) -> Iterator[Path]:
    name, url = os.path.basename(record["fn"]), urlsplit(record["url"])
    # Newer mamba has a folder for each channel.
    by_channel = f"{url.scheme}/{url.netloc.rpartition('@')[2]}{os.path.dirname(url.path)}"
    folders = [each / inner for each in _caches(settings) for inner in (".", by_channel)]
    yield from (each / name.removesuffix(".conda").removesuffix(".tar.bz2") for each in folders)
    yield from (each / name for each in folders)
    yield cache_home() / "downloads" / os.path.basename(record["sha256"])


def _caches(settings: ChannelSettings) -> Iterator[Path]:
    variable = os.environ.get
    home = variable("XDG_CACHE_HOME") or "~/.cache"
    roots = [conda_root(), "~/.conda", variable("MAMBA_ROOT_PREFIX"), "~/.mamba", "~/micromamba"]
    roots += [f"{variable('XDG_DATA_HOME') or '~/.local/share'}/mamba", f"{home}/pixi"]
    roots += [variable("PIXI_CACHE_DIR"), variable("RATTLER_CACHE_DIR"), f"{home}/rattler/cache"]
    named = [*variable("CONDA_PKGS_DIRS", "").split(","), *settings.package_folders]
    for folder in (*named, *(f"{root}/pkgs" for root in roots if root), f"{cache_home()}/packages"):
        if os.path.isdir(path := os.path.expanduser(folder)):
            yield Path(path)


def _is_copy(folder: Path, digest: str, by_hash: bool) -> bool:
    if not folder.is_dir():
        return file_digest(folder) == digest
    return _recorded_digest(folder) == digest and is_intact(folder, by_hash)


def _recorded_digest(folder: Path) -> str:
    """conda and mamba keep the index's record. rattler's lock has a counter, then the hash."""
    if (record := folder / "info/repodata_record.json").is_file():
        return str(parse_object(record.read_bytes(), record.name)["sha256"])
    return folder.with_name(f"{folder.name}.lock").read_bytes()[8:].hex()
