"""Where pip gets its packages from. uv does the resolving, and does not read pip's settings."""

import configparser
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote, urlsplit

from recipe_lint.support.errors import CheckError
from recipe_lint.support.http_settings import HttpSettings

# pip's name for each setting, and the variables by which a user may have told uv instead.
_SOURCES = {
    "index-url": ("UV_DEFAULT_INDEX", "UV_INDEX_URL"),
    "extra-index-url": ("UV_INDEX", "UV_EXTRA_INDEX_URL"),
    "find-links": ("UV_FIND_LINKS",),
}


@dataclass
class IndexSettings(HttpSettings):
    uv_options: list[str] = field(default_factory=list)
    # The indexes' addresses, with any login in them.
    urls: list[str] = field(default_factory=list)

    def authenticate(self, request: Any) -> None:
        """uv leaves the login out of the addresses that it gives."""
        asked = urlsplit(request.url)
        for index in map(urlsplit, self.urls):
            is_same = (index.scheme, index.netloc.rpartition("@")[2]) == asked[:2]
            if is_same and index.username:
                request.prepare_auth((unquote(index.username), unquote(index.password or "")))


def load_settings() -> IndexSettings:
    written, settings = _pip_settings(), IndexSettings()
    for name, variables in _SOURCES.items():
        settings.urls += (own := " ".join(os.environ.get(each, "") for each in variables).split())
        for place in () if own else written.get(name, "").split():
            path = os.path.abspath(os.path.expanduser(_require_usable(place)))
            # pip passes over a folder that is not there.
            if "://" in place or os.path.exists(path):
                settings.urls.append(place if "://" in place else path)
                settings.uv_options.append(f"--{name}={settings.urls[-1]}")
    if written.get("no-index", "").lower() in ("1", "true", "yes", "on"):
        settings.uv_options.append("--no-index")
    if proxy := written.get("proxy"):
        settings.proxies = dict.fromkeys(("http", "https"), _require_usable(proxy))
    if certificates := written.get("cert"):
        settings.certificates = os.path.abspath(os.path.expanduser(_require_usable(certificates)))
    return settings


def _require_usable(place: str) -> str:
    with suppress(ValueError):
        if urlsplit(place) and place.isprintable():
            return place
    # It is not quoted, since it may hold a password.
    raise CheckError("pip's settings have an address that is not valid")


def _pip_settings() -> dict[str, str]:
    parser = configparser.RawConfigParser(strict=False)
    for path in _files():
        try:
            parser.read(path, "utf-8-sig")
        except (configparser.Error, UnicodeError):
            # The parser's own words could quote a password.
            raise CheckError(f"{path} is not a readable file of pip's settings") from None
    sections = filter(parser.has_section, ("global", "install"))
    pairs = [pair for section in sections for pair in parser.items(section)]
    pairs += ((name[4:], value) for name, value in os.environ.items() if name.startswith("PIP_"))
    return {name.lower().replace("_", "-"): value for name, value in pairs if value}


def _files() -> Iterator[str]:
    """Weakest first."""
    if (named := os.environ.get("PIP_CONFIG_FILE")) == os.devnull:
        return
    shared = (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":")
    own = os.environ.get("XDG_CONFIG_HOME") or "~/.config"
    folders = [*(f"{each}/pip" for each in shared), "/etc", "~/.pip", f"{own}/pip", sys.prefix]
    yield from (os.path.expanduser(f"{folder}/pip.conf") for folder in folders)
    yield from filter(None, [named])
