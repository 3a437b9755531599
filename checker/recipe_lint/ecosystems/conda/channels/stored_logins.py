"""The logins that `pixi auth login` and `rattler-build auth login` have stored in a file."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit, urlunsplit

from recipe_lint.support.errors import CheckError

if TYPE_CHECKING:
    import requests


def authenticate(request: "requests.PreparedRequest") -> None:
    """As rattler does for its own requests. Credentials in the URL come first."""
    parts = urlsplit(request.url or "")
    if parts.username or parts.path.startswith("/t/") or not parts.hostname:
        return
    match _login_for(parts.hostname):
        case {"BearerToken": str(token)} | {"OAuth": {"access_token": str(token)}}:
            request.headers["Authorization"] = f"Bearer {token}"
        case {"BasicHTTP": {"username": str(user), "password": str(password)}}:
            request.prepare_auth((user.encode(), password.encode()))
        case {"CondaToken": str(token)}:
            request.url = urlunsplit(parts._replace(path=f"/t/{token}{parts.path}"))


def _login_for(host: str) -> Any:
    """That of the host itself, or else of the nearest domain with a `*.` in front."""
    labels = host.split(".")
    keys = [host, *(".".join(["*", *labels[start:]]) for start in range(len(labels)))]
    files = list(_stored_logins())
    return next((logins[key] for key in keys for logins in files if key in logins), None)


def _stored_logins() -> Iterator[dict[str, Any]]:
    names = os.environ.get("RATTLER_AUTH_FILE"), os.path.expanduser("~/.rattler/credentials.json")
    for path in map(Path, filter(os.path.isfile, filter(None, names))):
        try:
            yield dict(json.loads(path.read_bytes()))
        except (OSError, ValueError, TypeError, RecursionError):
            # The parser's own words could quote a secret.
            raise CheckError(f"{path} is not a readable file of rattler's logins") from None
