"""All use of py-rattler, as a program: `rattler_worker.py REQUEST ANSWER`, both JSON files.

Its native threads cannot be interrupted, and would go on writing into a prefix that Ctrl-C is
removing. A process can be killed. It imports nothing of ours, so it runs from any install.
"""

import asyncio
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import rattler
import rattler.exceptions
import rattler.package

_INDEX_SECONDS = 300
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
            return await rattler.solve(
                _channels(request),
                request["specs"],
                gateway=gateway,
                platforms=request["subdirs"],
                virtual_packages=list(_virtual_packages(virtual)),
                channel_priority=getattr(rattler.ChannelPriority, request["priority"].title()),
            )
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


async def _install(request: dict[str, Any], records: list[rattler.RepoDataRecord]) -> None:
    # Local archives stay out of the shared cache: a rebuilt one has its predecessor's name.
    shared = [record for record in records if not record.url.startswith("file:")]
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


async def _answer(request: dict[str, Any]) -> dict[str, Any]:
    client = _client(request, _INDEX_SECONDS)
    gateway = rattler.Gateway(cache_dir=Path(request["index_cache"]), client=client)
    if "virtual" not in request:
        specs = [rattler.MatchSpec(spec) for spec in request["specs"]]
        found = await gateway.query(_channels(request), request["subdirs"], specs, recursive=False)
        records = [r for group in found for r in group if any(spec.matches(r) for spec in specs)]
        records.sort(key=lambda r: (r.version, r.build_number, str(r.timestamp or ""), r.file_name))
    else:
        try:
            records = await _solve(request, gateway)
        except rattler.exceptions.SolverError as error:
            return {"unsolvable": str(error)}
        if "prefix" in request:
            await _install(request, records)
    return {"records": [_as_json(record) for record in records]}


def main(request: str, answer: str) -> None:
    try:
        result = asyncio.run(_answer(json.loads(Path(request).read_bytes())))
    except Exception as error:
        result = {"error": str(error) or type(error).__name__}
    Path(answer).write_text(json.dumps(result), encoding="ascii")
    os._exit(0)  # rattler's threads can crash an interpreter that is shutting down.


if __name__ == "__main__":
    main(*sys.argv[1:])
