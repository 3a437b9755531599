"""All use of py-rattler, as a worker process.

Its native threads cannot be interrupted, and would go on writing into a prefix that Ctrl-C is
removing. A process can be killed. The channels' logins come with a request, never in a file.
"""

import asyncio
import base64
import fcntl
import json
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import rattler
import rattler.exceptions
import rattler.package
from rattler.networking import middleware

from recipe_lint.ecosystems.conda.channels.extracted import is_intact
from recipe_lint.ecosystems.conda.channels.logins import Login
from recipe_lint.support.credentials import redact
from recipe_lint.support.serving import serve

_INDEX_SECONDS = 300
# By how they reach the servers. Each keeps the indexes that it has read.
_gateways: dict[str, rattler.Gateway] = {}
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
    """It adds the logins as it sends each request, which is after rattler has noted the URL."""
    logins = [Login(*each) for each in request["logins"]]
    with_token = {f"{x.public}/": [f"{x.served}/"] for x in logins if x.public != x.served}
    with_password = [each for each in logins if each.user or each.password]
    if not request["verifies"]:
        return _unverified_client(with_token, with_password, timeout)

    def headers(host: str, path: str) -> dict[str, str] | None:
        for login in with_password:
            url = urlsplit(login.served)
            if host.strip("[]") == url.hostname and path.startswith(f"{url.path}/"):
                pair = f"{login.user}:{login.password}".encode()
                return {"Authorization": f"Basic {base64.b64encode(pair).decode()}"}
        return None

    steps: list[Any] = [middleware.RetryMiddleware(), middleware.MirrorMiddleware(with_token)]
    steps += [middleware.AddHeadersMiddleware(headers)] if with_password else []
    steps += [middleware.AuthenticationMiddleware(), middleware.OciMiddleware()]
    steps += [middleware.GCSMiddleware(), middleware.S3Middleware()]
    return rattler.Client(steps, timeout=timeout)


def _unverified_client(
    mirrors: dict[str, list[str]], logins: list[Login], timeout: int | None
) -> rattler.Client:
    """Only a configuration can turn TLS checks off, and it takes one password for each host."""
    if not hasattr(rattler.Client, "from_config"):
        raise ValueError("this py-rattler always verifies certificates; give ssl_verify a file")
    lines = ["tls-no-verify = true"]
    if logins:
        by_host = {
            urlsplit(x.served).hostname: {"BasicHTTP": {"username": x.user, "password": x.password}}
            for x in logins
        }
        os.write(in_memory := os.memfd_create("logins"), json.dumps(by_host).encode())
        lines.append(f'authentication-override-file = "/proc/self/fd/{in_memory}"')
    lines += ["[mirrors]", *(f"{json.dumps(url)} = {json.dumps(mirrors[url])}" for url in mirrors)]
    return rattler.Client.from_config(rattler.Config.from_toml("\n".join(lines)), timeout=timeout)


async def _install(request: dict[str, Any], records: list[rattler.RepoDataRecord]) -> None:
    # rattler tells a rebuilt package from its predecessor by the index's SHA-256 alone.
    shared = [each for each in records if each.sha256 and not each.url.startswith("file:")]
    # rattler holds this lock while it extracts, so what is half there now was left so.
    with Path(request["package_cache"], ".cache.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for record in shared:
            name = f"{record.name.normalized}-{record.version}-{record.build}"
            # rattler trusts its cache, and a damaged file would be blamed on the package.
            if is_intact(folder := Path(request["package_cache"], name), by_hash=True):
                os.utime(folder)  # Trimming takes what has been unused for longest.
            else:
                shutil.rmtree(folder, ignore_errors=True)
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


def _gateway(request: dict[str, Any]) -> rattler.Gateway:
    key = json.dumps([request[name] for name in ("index_cache", "logins", "verifies")])
    if key not in _gateways:
        client = _client(request, _INDEX_SECONDS)
        _gateways[key] = rattler.Gateway(cache_dir=Path(request["index_cache"]), client=client)
    return _gateways[key]


async def _answer(request: dict[str, Any], gateway: rattler.Gateway) -> dict[str, Any]:
    if "virtual" not in request:
        return {"records": list(map(_as_json, await _matching(request["specs"], request, gateway)))}
    try:
        records = await _solve(request, gateway)
    except rattler.exceptions.SolverError as error:
        return {"unsolvable": str(error)}
    if "prefix" in request:
        try:
            await _install(request, records)
        except Exception as error:
            return _failure(error) | {"is_final": True}
    return {"records": [*map(_as_json, records), *await _optional(records, request, gateway)]}


def _failure(error: Exception) -> dict[str, Any]:
    return {"error": redact(str(error) or type(error).__name__)}


def _respond(request: dict[str, Any]) -> dict[str, Any]:
    os.environ["TMPDIR"] = request["scratch"]
    try:
        answer = asyncio.run(_answer(request, gateway := _gateway(request)))
    except Exception as error:
        return _failure(error)
    if local := request.get("local_channel"):
        gateway.clear_repodata_cache(local)  # It is written anew for each request.
    return answer


if __name__ == "__main__":
    serve(_respond)
