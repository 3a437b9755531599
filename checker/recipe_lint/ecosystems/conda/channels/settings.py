"""The user's channel settings, from conda's, mamba's and pixi's configuration."""

import os
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from recipe_lint.support.errors import CheckError
from recipe_lint.support.yaml_nodes import Node, read_yaml

DEFAULT_CHANNEL = "conda-forge"
_PRIORITIES = {name: name for name in ("strict", "flexible", "disabled")}
_PRIORITIES |= {"true": "flexible", "false": "disabled"}


@dataclass
class ChannelSettings:
    channels: list[str] = field(default_factory=list)
    alias: str | None = None
    priority: str = "flexible"
    # Channels that stand for one or more others, such as "defaults" or a mirrored one.
    groups: dict[str, list[str]] = field(default_factory=dict)
    # From the start of a URL to that of its mirror.
    mirrors: dict[str, str] = field(default_factory=dict)
    proxies: dict[str, str] = field(default_factory=dict)
    certificates: str | None = None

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

    def variables(self) -> dict[str, str]:
        """The process's variables, with the configured proxies and certificates added."""
        variables = dict(os.environ)
        for scheme, proxy in self.proxies.items():
            variables[f"{scheme}_proxy"] = variables[f"{scheme.upper()}_PROXY"] = proxy
        if self.certificates:
            variables["SSL_CERT_FILE"] = self.certificates
        return variables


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
    return settings


def _config_home() -> str:
    return os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")


def _condarc_files() -> Iterator[str]:
    """Weakest first."""
    roots = [os.environ.get(name) for name in ("CONDA_ROOT", "MAMBA_ROOT_PREFIX")]
    folders = ["/etc/conda", *roots, f"{_config_home()}/conda", "~/.conda", "~"]
    for folder in filter(None, [*folders, os.environ.get("CONDA_PREFIX")]):
        for name in (".condarc", "condarc", ".mambarc"):
            yield os.path.expanduser(f"{folder}/{name}")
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
    if condarc.get("default_channels"):
        settings.groups["defaults"] = [url.strip() for url in condarc["default_channels"]]
    groups, proxies = settings.groups, mapping("proxy_servers")
    groups |= {name: [f"{url.rstrip('/')}/{name}"] for name, url in mapping("custom_channels")}
    groups |= {name: [u.strip() for u in urls] for name, urls in mapping("custom_multichannels")}
    groups |= {name: [urls[0].strip()] for name, urls in mapping("mirrored_channels")}
    settings.proxies |= {key: url.strip() for key, url in proxies if key in ("http", "https")}
    if os.path.isfile(condarc.get("ssl_verify") or ""):
        settings.certificates = condarc["ssl_verify"]


def apply_pixi(settings: ChannelSettings, path: Path) -> None:
    try:
        config = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        channels = config.get("default-channels", settings.channels)
        mirrors, proxies = config.get("mirrors", {}).items(), config.get("proxy-config", {})
        settings.channels = [name.strip() for name in channels]
        settings.mirrors |= {url.rstrip("/"): to[0].rstrip("/") for url, to in mirrors if to}
        settings.proxies |= {k: proxies[k].strip() for k in ("http", "https") if k in proxies}
    except (OSError, ValueError, AttributeError, TypeError, LookupError, RecursionError) as error:
        raise CheckError(f"{path} cannot be read: {error}") from None
