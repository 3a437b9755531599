"""The user's channel settings, from conda's, mamba's and pixi's configuration."""

import os
import re
import shutil
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from recipe_lint.ecosystems.conda.channels.stored_logins import authenticate
from recipe_lint.support.errors import CheckError
from recipe_lint.support.http_settings import HttpSettings
from recipe_lint.support.yaml_nodes import Node, read_yaml

DEFAULT_CHANNEL = "conda-forge"
_PRIORITIES = {name: name for name in ("strict", "flexible", "disabled")}
_PRIORITIES |= {"true": "flexible", "false": "disabled"}


@dataclass
class ChannelSettings(HttpSettings):
    channels: list[str] = field(default_factory=list)
    alias: str | None = None
    priority: str = "flexible"
    # Channels that stand for one or more others, such as "defaults" or a mirrored one.
    groups: dict[str, list[str]] = field(default_factory=dict)
    # From the start of a URL to that of its mirror.
    mirrors: dict[str, str] = field(default_factory=dict)
    # Where conda and mamba were told to keep packages.
    package_folders: list[str] = field(default_factory=list)

    def authenticate(self, request: Any) -> None:
        authenticate(request)

    def expand(self, channels: Sequence[str] = ()) -> list[str]:
        """These channels, or else the configured ones, with groups and local paths spelled out."""
        names = [
            name
            for channel in channels or self.channels
            for name in self.groups.get(channel, [channel])
            # conda builds the addresses of "defaults" in; rattler does not know them.
            if name not in ("defaults", "nodefaults")
        ]
        names = names or self.groups.get(DEFAULT_CHANNEL, [DEFAULT_CHANNEL])
        return list(dict.fromkeys(map(_absolute, names)))


def _absolute(channel: str) -> str:
    if not channel.isprintable():
        raise CheckError(f"{channel!r} is not a channel's name")
    is_path = channel.startswith((".", "/", "~")) or os.path.isdir(f"{channel}/noarch")
    return Path(os.path.realpath(os.path.expanduser(channel))).as_uri() if is_path else channel


def load_settings() -> ChannelSettings:
    settings = ChannelSettings()
    for path in filter(os.path.isfile, _pixi_files()):
        apply_pixi(settings, Path(path))
    for path in filter(os.path.isfile, _condarc_files()):
        apply_condarc(settings, Path(path))
    if channels := os.environ.get("CONDA_CHANNELS"):
        settings.channels = [name.strip() for name in channels.split(",") if name.strip()]
    settings.alias = os.environ.get("CONDA_CHANNEL_ALIAS") or settings.alias
    priority = os.environ.get("CONDA_CHANNEL_PRIORITY", "").lower()
    settings.priority = _PRIORITIES.get(priority, settings.priority)
    _apply_ssl_verify(settings, os.environ.get("CONDA_SSL_VERIFY"))
    _apply_patience(settings, os.environ.get("CONDA_REMOTE_READ_TIMEOUT_SECS"))
    return settings


def _apply_ssl_verify(settings: ChannelSettings, value: str | None) -> None:
    if not (word := (value or "").strip()):
        return
    settings.verifies = word.lower() not in ("false", "no", "off", "0")
    if os.path.exists(path := os.path.expanduser(word)):
        settings.certificates = os.path.abspath(path)
    elif settings.verifies and word.lower() not in ("true", "yes", "on", "1", "truststore"):
        raise CheckError(f"conda's ssl_verify names {word}, which does not exist")


def _apply_patience(settings: ChannelSettings, seconds: str | None) -> None:
    if seconds and not (re.fullmatch(r"\d{1,6}(\.\d*)?", seconds) and float(seconds)):
        raise CheckError(f"conda's remote_read_timeout_secs must be above zero, not '{seconds}'")
    settings.patience = float(seconds or settings.patience)


def _config_home() -> str:
    return os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")


def conda_root() -> str | None:
    # Only conda itself sets CONDA_ROOT. Its program is in bin/ or condabin/ of that folder.
    conda = os.environ.get("CONDA_EXE") or shutil.which("conda")
    return os.environ.get("CONDA_ROOT") or (
        conda and str(Path(os.path.realpath(conda)).parent.parent)
    )


def _condarc_files() -> Iterator[str]:
    """Weakest first."""
    folders = ["/etc/conda", "/var/lib/conda", conda_root(), os.environ.get("MAMBA_ROOT_PREFIX")]
    folders += [f"{_config_home()}/conda", "~/.conda", "~", os.environ.get("CONDA_PREFIX")]
    for folder in map(os.path.expanduser, filter(None, folders)):
        yield from (f"{folder}/{name}" for name in (".condarc", "condarc"))
        parts = sorted(Path(folder, "condarc.d").glob("*")) if os.access(folder, os.X_OK) else ()
        yield from (str(path) for path in parts if path.suffix in (".yml", ".yaml"))
        yield f"{folder}/.mambarc"
    yield from filter(None, map(os.environ.get, ("CONDARC", "MAMBARC")))


def _pixi_files() -> list[str]:
    home = os.environ.get("PIXI_HOME") or os.path.expanduser("~/.pixi")
    folders = ("/etc/pixi", f"{_config_home()}/rattler", f"{_config_home()}/pixi", home)
    return [f"{folder}/config.toml" for folder in folders]


def _plain(node: Node) -> Any:
    if isinstance(node.value, dict):
        return {key: _plain(value) for key, (_, value) in node.value.items()}
    if isinstance(node.value, list):
        return [_plain(item) for item in node.value]
    return node.value and os.path.expandvars(node.value)


def apply_condarc(settings: ChannelSettings, path: Path) -> None:
    try:
        _apply_keys(settings, _plain(read_yaml(path)) or {})
    except (AttributeError, TypeError, LookupError):
        raise CheckError(f"{path}: a channel setting has the wrong type") from None


def _apply_keys(settings: ChannelSettings, condarc: dict[str, Any]) -> None:
    def mapping(key: str) -> Any:
        return (condarc.get(key) or {}).items()

    channels = (condarc.get("channels") or []) + settings.channels
    settings.channels = [name.strip() for name in channels]
    settings.alias = (condarc.get("channel_alias") or "").strip() or settings.alias
    priority = (condarc.get("channel_priority") or "").lower()
    settings.priority = _PRIORITIES.get(priority, settings.priority)
    settings.package_folders += (name.strip() for name in condarc.get("pkgs_dirs") or ())
    if condarc.get("default_channels"):
        settings.groups["defaults"] = [url.strip() for url in condarc["default_channels"]]
    groups, proxies = settings.groups, mapping("proxy_servers")
    groups |= {name: [f"{url.rstrip('/')}/{name}"] for name, url in mapping("custom_channels")}
    groups |= {name: [u.strip() for u in urls] for name, urls in mapping("custom_multichannels")}
    groups |= {name: [urls[0].strip()] for name, urls in mapping("mirrored_channels")}
    settings.proxies |= {key: url.strip() for key, url in proxies if key in ("http", "https")}
    _apply_ssl_verify(settings, condarc.get("ssl_verify"))
    _apply_patience(settings, condarc.get("remote_read_timeout_secs"))


def apply_pixi(settings: ChannelSettings, path: Path) -> None:
    try:
        config = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        channels = config.get("default-channels", settings.channels)
        mirrors, proxies = config.get("mirrors", {}).items(), config.get("proxy-config", {})
        settings.channels = [name.strip() for name in channels]
        settings.verifies = not config.get("tls-no-verify", not settings.verifies)
        settings.mirrors |= {url.rstrip("/"): to[0].rstrip("/") for url, to in mirrors if to}
        settings.proxies |= {k: proxies[k].strip() for k in ("http", "https") if k in proxies}
    except (OSError, ValueError, AttributeError, TypeError, LookupError, RecursionError) as error:
        raise CheckError(f"{path} cannot be read: {error}") from None
