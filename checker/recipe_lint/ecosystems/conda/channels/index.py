"""Questions to channels: which builds match, and what a set of specs solves to."""

import platform
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from recipe_lint.ecosystems.conda.channels.logins import Login, login_in, logins_in
from recipe_lint.ecosystems.conda.channels.settings import ChannelSettings
from recipe_lint.ecosystems.conda.spelling import subdir_of
from recipe_lint.model.requirement import Platform
from recipe_lint.support.cache import cache_folder, scratch_folder
from recipe_lint.support.credentials import redact
from recipe_lint.support.errors import CheckError, UnsolvableError, log, require_escaped
from recipe_lint.support.processes import Watchdog
from recipe_lint.support.progress import progress
from recipe_lint.support.runs import one_run
from recipe_lint.support.serving import Message, WorkerEndedError, ask_worker

# One build, as a channel's index has it, with "fn" and "url".
Record = dict[str, Any]

_LOCAL_CHANNEL = re.compile(r"file://\S*/recipe-lint-local/?")
SUBDIR = re.compile(r"noarch|(linux|osx|win)-\w+")


class ChannelSpec(NamedTuple):
    channel: str
    subdir: str | None
    spec: str

    @classmethod
    def parse(cls, text: str) -> "ChannelSpec":
        channel, _, spec = text.rpartition("::")
        base, _, last = channel.rstrip("/").rpartition("/")
        subdir = last if base and SUBDIR.fullmatch(last) else None
        # rattler rejects conda's own spelling, name=version=build.
        if match := re.fullmatch(r"([\w.+-]+)==?([^=<>!~\s]+)=([^=\s]+)", spec.strip()):
            name, version, build = match.groups()
            spec = f"{name} {version if '*' in version else '==' + version} {build}"
        if not channel or not re.match(r"\w", spec.strip()):
            raise CheckError("a channel spec looks like conda-forge::jaxlib=0.9.2=cuda*")
        return cls(base if subdir else channel, subdir, spec.strip())


def native_subdir() -> str:
    """The Linux platform of this CPU, since only Linux packages are examined."""
    machine, usual = platform.machine().lower(), {"arm64": "aarch64", "amd64": "x86_64"}
    return subdir_of(Platform("linux", usual.get(machine, machine)))


def find_builds(spec: ChannelSpec, settings: ChannelSettings) -> list[Record]:
    """Every matching build, oldest first."""
    subdirs = [spec.subdir] if spec.subdir else [native_subdir(), "noarch"]
    return ask(settings, settings.expand([spec.channel]), subdirs, [spec.spec])


def record_of_url(url: str, settings: ChannelSettings) -> Record:
    """The index's record if the URL is in a channel, which gives the hash to verify."""
    require_escaped(url)
    url, _, fragment = url.partition("#")
    try:
        name = unquote(urlsplit(url).path.rpartition("/")[2])
    except ValueError:
        # Its words could hold a password.
        raise CheckError("it is not a valid URL") from None
    record, hashes = {}, _hashes_in(fragment)
    match = re.fullmatch(rf"(.+)/({SUBDIR.pattern})/([^/]+)-[^/-]+-[^/-]+\.(conda|tar\.bz2)", url)
    if match:
        with suppress(CheckError):
            builds = ask(settings, [match[1]], [match[2]], [match[4]])
            record = next((build for build in builds if build["fn"] == name), {})
    if hashes:
        is_confirmed = all(record.get(algorithm) == digest for algorithm, digest in hashes.items())
        record |= {"sha256": None, "md5": None, **hashes}
        record |= {"demanded": True, "unindexed": not is_confirmed}
    return record | {"url": url, "fn": name or redact(url)}


def _hashes_in(fragment: str) -> dict[str, str]:
    """By algorithm. One that cannot be verified is refused, since the user relies on it."""
    hashes = {}
    for part in filter(None, unquote(fragment).lower().split("&")):
        if match := re.fullmatch(r"(?:sha256[=:])?([0-9a-f]{64})|(?:md5[=:])?([0-9a-f]{32})", part):
            hashes["sha256" if match[1] else "md5"] = match[1] or match[2]
        elif not part.startswith(("egg=", "subdirectory=")):  # pip's, which are no hashes.
            raise CheckError(
                f"#{part[:80]} cannot be verified: write #sha256= and 64 hexadecimal digits, or "
                "#md5= and 32"
            )
    if len(hashes) > 1:
        raise CheckError("give one hash after the #, not two")
    return hashes


def ask(
    settings: ChannelSettings,
    channels: Sequence[str],
    subdirs: Sequence[str],
    specs: Sequence[str],
    doing: str = "reading the channel's index",
    **more: Any,
) -> list[Record]:
    """Put one request to rattler_worker.py."""
    log.debug("%s: %s from %s", doing, ", ".join(specs), ", ".join(channels))
    logins = logins_in(filter(None, (*channels, settings.alias, *settings.mirrors.values())))
    request = {
        "channels": [login_in(channel).public for channel in channels],
        "alias": settings.alias and login_in(settings.alias).public,
        "mirrors": {login_in(a).public: login_in(b).public for a, b in settings.mirrors.items()},
        "logins": logins,
        "priority": settings.priority,
        "verifies": settings.verifies,
        "subdirs": subdirs,
        "specs": specs,
        **more,
    }
    with scratch_folder() as scratch, progress(doing):
        request["scratch"] = str(scratch)
        answer = _answer(request, cache_folder("index"), settings)
        if "error" in answer and "is_final" not in answer:
            # The cached index may be what is damaged. This worker ends before its folder does.
            with one_run():
                answer = _answer(request, scratch / "index", settings)
    if "unsolvable" in answer:
        lines = _LOCAL_CHANNEL.sub("the local packages", answer["unsolvable"]).splitlines()
        # The channel's own copy of the package is passed over on purpose.
        raise UnsolvableError("\n".join(each for each in lines if "not in requested" not in each))
    if "error" in answer:
        remote = ", ".join(name for name in channels if "/recipe-lint-" not in name)
        raise CheckError(f"failed at {doing} ({remote}): {' '.join(answer['error'].split())}")
    return [each | {"url": _with_login(each["url"], logins)} for each in answer["records"]]


def _answer(request: Message, index_cache: Path, settings: ChannelSettings) -> Message:
    request, watchdog = request | {"index_cache": str(index_cache)}, Watchdog(settings.patience)
    try:
        return ask_worker(f"{__package__}.rattler_worker", request, settings.variables(), watchdog)
    except WorkerEndedError as error:
        if error.ending.status is not None:
            return {"error": f"py-rattler {error}"}
        silence = f"the server gave no answer for {2 * settings.patience:.0f} s"
        return {"error": silence, "is_final": True}


def _with_login(url: str, logins: Sequence[Login]) -> str:
    """For the download, which is made from memory."""
    own = next((each for each in logins if url.startswith(f"{each.public}/")), None)
    return own.written + url.removeprefix(own.public) if own else url
