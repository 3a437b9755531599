"""All use of py-rattler, as a program: `rattler_worker.py REQUEST ANSWER`, both JSON files.

Its native threads cannot be interrupted, and would go on writing into a prefix that Ctrl-C is
removing. A process can be killed. It imports nothing of ours, so it runs from any install.
"""

import asyncio
import fcntl
import json
import os
import re
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import rattler
import rattler.exceptions
import rattler.package

_INDEX_SECONDS = 300
# Where a server cannot say whether its index has changed, one of this size is kept for this long.
_LARGE_INDEX_BYTES, _RECENT_SECONDS = 5_000_000, 300
_BUILD_STRING: Any = getattr(rattler.package, "BuildString", str)  # `str` before 0.27.
_PLATFORM: Any = getattr(rattler, "Subdir", None) or getattr(rattler, "Platform")  # noqa: B009


def _channels(request: dict[str, Any]) -> list[rattler.Channel]:
    config = rattler.ChannelConfig(request["alias"].rstrip("/") + "/") if request["alias"] else None
    channels = []
    for name in request["channels"]:
        channel = rattler.Channel(name, config)
        for original, mirror in request["mirrors"].items():
            if f"{channel.base_url.rstrip('/')}/".startswith(f"{original}/"):
                channel = rattler.Channel(mirror + channel.base_url.removeprefix(original))
                break
        channels.append(channel)
    return channels


def _as_json(record: rattler.RepoDataRecord) -> dict[str, Any]:
    return {**json.loads(record.to_json()), "fn": record.file_name, "url": record.url}


def _virtual_packages(virtual: dict[str, str]) -> Iterator[rattler.GenericVirtualPackage]:
    """Each value is "VERSION", "VERSION=BUILD", or "detect" for this machine's own."""
    for name, value in virtual.items():
        if value == "detect":
            detected = (each.into_generic() for each in rattler.VirtualPackage.detect())
            yield from (each for each in detected if each.name.normalized == name)
            continue
        version, _, build = value.partition("=")
        yield rattler.GenericVirtualPackage(
            rattler.PackageName(name), rattler.Version(version), _BUILD_STRING(build or "0")
        )


async def _solve(request: dict[str, Any], gateway: rattler.Gateway) -> list[rattler.RepoDataRecord]:
    """The first set of virtual packages that has a solution wins."""
    failure = None
    for virtual in request["virtual"]:
        try:
            records = await rattler.solve(
                _channels(request),
                # As strings they would be parsed more strictly than packages write them.
                [rattler.MatchSpec(text) for text in request["specs"]],
                gateway=gateway,
                platforms=request["subdirs"],
                virtual_packages=list(_virtual_packages(virtual)),
                channel_priority=getattr(rattler.ChannelPriority, request["priority"].title()),
                strategy=request.get("strategy", "highest"),
                constraints=request.get("constraints"),
            )
            by_name = {record.name.normalized: record for record in records}
            in_order = rattler.PackageRecord.sort_topologically(list(records))
            return [by_name[record.name.normalized] for record in in_order]
        except rattler.exceptions.SolverError as error:
            failure = error
    assert failure
    raise failure


def _client(request: dict[str, Any], timeout: int | None = None) -> rattler.Client:
    if request["verifies"]:
        return rattler.Client.default_client(timeout=timeout)
    if not hasattr(rattler.Client, "from_config"):
        raise ValueError("this py-rattler always verifies certificates; give ssl_verify a file")
    config = rattler.Config.from_toml("tls-no-verify = true")
    return rattler.Client.from_config(config, timeout=timeout)


def _remove_if_damaged(folder: Path) -> None:
    """rattler trusts its cache, whose files are shared with every prefix that was made of them."""
    try:
        unpacked = folder.with_name(f"{folder.name}.lock").stat().st_mtime + 1
        for row in json.loads((folder / "info/paths.json").read_bytes())["paths"]:
            status = os.lstat(f"{folder}/{row['_path']}")
            was_cut = status.st_size != row.get("size_in_bytes", status.st_size)
            if row["path_type"] == "hardlink" and (was_cut or status.st_mtime > unpacked):
                raise ValueError
        os.utime(folder)  # Trimming takes what has been unused for longest.
    except (OSError, ValueError, LookupError, TypeError):
        shutil.rmtree(folder, ignore_errors=True)


async def _install(request: dict[str, Any], records: list[rattler.RepoDataRecord]) -> None:
    # Local archives stay out of the shared cache: a rebuilt one has its predecessor's name.
    shared = [record for record in records if not record.url.startswith("file:")]
    # rattler holds this lock while it extracts, so what is half there now was left so.
    with Path(request["package_cache"], ".cache.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for record in shared:
            name = f"{record.name.normalized}-{record.version}-{record.build}"
            _remove_if_damaged(Path(request["package_cache"], name))
    for batch, cache in ((shared, request["package_cache"]), (records, request["private_cache"])):
        await rattler.install(
            batch,
            request["prefix"],
            cache_dir=Path(cache),
            platform=_PLATFORM(request["subdirs"][0]),
            execute_link_scripts=False,
            show_progress=False,
            client=_client(request),
        )


def _is_recent(channel: rattler.Channel, request: dict[str, Any]) -> bool:
    """Whether to spare the download of a large index that was fetched a moment ago."""
    sizes = []
    for path in Path(request["index_cache"]).glob("*.info.json"):
        state = json.loads(path.read_bytes())
        starts = tuple(f"{channel.base_url.rstrip('/')}/{each}/" for each in request["subdirs"])
        is_new = 0 <= time.time() - state["mtime_ns"] / 1e9 < _RECENT_SECONDS
        if state["url"].startswith(starts) and is_new and not state.keys() & {"etag", "mod"}:
            sizes.append(state["size"])
    return len(sizes) == len(set(request["subdirs"])) and sum(sizes) > _LARGE_INDEX_BYTES


async def _matching(
    texts: list[str], request: dict[str, Any], gateway: rattler.Gateway
) -> list[rattler.RepoDataRecord]:
    """Oldest first."""
    specs = [rattler.MatchSpec(text) for text in texts]
    found = await gateway.query(_channels(request), request["subdirs"], specs, recursive=False)
    records = [r for group in found for r in group if any(spec.matches(r) for spec in specs)]
    return sorted(
        records, key=lambda r: (r.version, r.build_number, str(r.timestamp or ""), r.file_name)
    )


async def _optional(
    solved: list[rattler.RepoDataRecord], request: dict[str, Any], gateway: rattler.Gateway
) -> list[dict[str, Any]]:
    """The newest build of each optional package that the solution leaves out."""
    names = {record.name.normalized for record in solved}
    texts = [t for t in request.get("optional", ()) if re.split(r"[^\w.+-]", t)[0] not in names]
    newest = {r.name.normalized: r for r in await _matching(texts, request, gateway)}
    return [_as_json(record) | {"optional": True} for record in newest.values()]


async def _answer_from(cached: list[rattler.Channel], request: dict[str, Any]) -> dict[str, Any]:
    """The servers of the `cached` channels are not asked."""
    offline = rattler.SourceConfig(sharded_enabled=False, cache_action="force-cache-only")
    gateway = rattler.Gateway(
        cache_dir=Path(request["index_cache"]),
        per_channel_config={channel.base_url: offline for channel in cached},
        client=_client(request, _INDEX_SECONDS),
    )
    if "virtual" not in request:
        return {"records": list(map(_as_json, await _matching(request["specs"], request, gateway)))}
    try:
        records = await _solve(request, gateway)
    except rattler.exceptions.SolverError as error:
        return {"unsolvable": str(error)}
    if "prefix" in request:
        await _install(request, records)
    return {"records": [*map(_as_json, records), *await _optional(records, request, gateway)]}


async def _answer(request: dict[str, Any]) -> dict[str, Any]:
    """Only a fresh index can show that something is not there."""
    with suppress(Exception):
        recent = [channel for channel in _channels(request) if _is_recent(channel, request)]
        if recent and (answer := await _answer_from(recent, request)).get("records"):
            return answer
    return await _answer_from([], request)


def main(request: str, answer: str) -> None:
    try:
        result = asyncio.run(_answer(json.loads(Path(request).read_bytes())))
    except Exception as error:
        result = {"error": str(error) or type(error).__name__}
    Path(answer).write_text(json.dumps(result), encoding="ascii")
    os._exit(0)  # rattler's threads can crash an interpreter that is shutting down.


if __name__ == "__main__":
    main(*sys.argv[1:])
