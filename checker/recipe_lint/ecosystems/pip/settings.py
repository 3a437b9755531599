"""Where pip gets its packages from. uv does the resolving, and does not read pip's settings."""

import configparser
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from recipe_lint.support.credentials import redact_url
from recipe_lint.support.errors import CheckError, require_escaped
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
    # Addresses go to uv in variables, since every user can read a command line.
    uv_variables: dict[str, str] = field(default_factory=dict)
    # The indexes' addresses, with any login in them.
    urls: list[str] = field(default_factory=list)

    @property
    def has_secret(self) -> bool:
        """Then so may the files and the output of pip and uv."""
        return any(redact_url(url) != url for url in (*self.urls, *self.proxies.values()))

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
        separator = "," if name == "find-links" else " "
        given = separator.join(os.environ.get(each, "") for each in variables)
        own = [each.strip() for each in given.split(separator) if each.strip()]
        places = list(filter(None, map(_as_url, () if own else written.get(name, "").split())))
        settings.urls += own + places
        if places:
            settings.uv_variables[variables[-1]] = separator.join(places)
    for url in settings.urls:
        require_escaped(url)
    if written.get("no-index", "").lower() in ("1", "true", "yes", "on"):
        settings.uv_options.append("--no-index")
    if proxy := written.get("proxy"):
        url = proxy if "://" in proxy else f"http://{proxy}"
        settings.proxies = dict.fromkeys(("http", "https"), _require_usable(url))
    if certificates := written.get("cert"):
        settings.certificates = os.path.abspath(os.path.expanduser(_require_usable(certificates)))
    return settings


def _as_url(place: str) -> str | None:
    """pip passes over a folder that is not there."""
    path = Path(os.path.abspath(os.path.expanduser(_require_usable(place))))
    return place if "://" in place else path.as_uri() if os.path.exists(path) else None


def _require_usable(place: str) -> str:
    with suppress(ValueError):
        if urlsplit(place) and place.isprintable():
            return place
    # It is not quoted, since it may hold a password.
    raise CheckError("pip's settings have an address that is not valid")


def _pip_settings() -> dict[str, str]:
    parser = configparser.RawConfigParser(strict=False)
    for path in settings_files():
        try:
            parser.read(path, "utf-8-sig")
        except (configparser.Error, UnicodeError):
            # The parser's own words could quote a password.
            raise CheckError(f"{path} is not a readable file of pip's settings") from None
    sections = filter(parser.has_section, ("global", "install"))
    pairs = [pair for section in sections for pair in parser.items(section)]
    pairs += ((name[4:], value) for name, value in os.environ.items() if name.startswith("PIP_"))
    return {name.lower().replace("_", "-"): value for name, value in pairs if value}


def settings_files() -> Iterator[str]:
    """Weakest first."""
    if (named := os.environ.get("PIP_CONFIG_FILE")) == os.devnull:
        return
    shared = (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":")
    own = os.environ.get("XDG_CONFIG_HOME") or "~/.config"
    folders = [*(f"{each}/pip" for each in shared), "/etc", "~/.pip", f"{own}/pip", sys.prefix]
    yield from (os.path.expanduser(f"{folder}/pip.conf") for folder in folders)
    yield from filter(None, [named])
