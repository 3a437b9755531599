"""The logins in channels' URLs, kept apart from them: rattler writes every URL into its cache."""

import hashlib
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import unquote

from recipe_lint.support.credentials import TOKEN, split_login
from recipe_lint.support.errors import require_escaped


class Login(NamedTuple):
    # The channel as the user wrote it, as rattler is to know it, and as the server knows it.
    written: str
    public: str
    served: str
    user: str
    password: str


def login_in(channel: str) -> Login:
    if not channel.lower().startswith(("http://", "https://")):
        return Login(channel, channel, channel, "", "")
    require_escaped(channel)
    login, url = split_login(channel)
    # rattler never sends a channel's query.
    served = url.partition("?")[0].rstrip("/")
    # Two tokens may be shown different packages, so each keeps an index of its own.
    public = TOKEN.sub(lambda token: hashlib.sha256(token[0].encode()).hexdigest()[:8], served)
    user, _, password = login.partition(":")
    written = served.replace("://", f"://{login}@", 1) if login else served
    return Login(written, public, served, unquote(user), unquote(password))


def logins_in(channels: Iterable[str]) -> list[Login]:
    """The longest URL first, since one channel may lie under another."""
    found = (each for each in map(login_in, channels) if each.written != each.public)
    return sorted(found, key=lambda each: -len(each.public))
