"""The secrets in a URL: a login before the host, a `/t/TOKEN` in the path, and the query."""

import re

TOKEN = re.compile(r"(?<=/t/)[\w.~%+=-]+")
# requests names a URL by its path alone, after "url: ".
_URL = re.compile(r"(?:\b\w+://|(?<=url: )/)\S+")
_HOST = r"(?:[\w-]*\.[\w.-]+|localhost|\[[\w:.%]+\])(?::\d+)?[/?#]"
# A password may hold a `/` or `@` that is not escaped, so an `@` ends a login unless a host came
# before it: a name with a dot, localhost or an IPv6 address.
_LOGIN = re.compile(rf"(?:(?!{_HOST})[^@]*@)*")
_QUERY_VALUE = re.compile(r"([?&](?:[\w.-]+=(?![=&]|$))?)[^&'\")]+")


def split_login(url: str) -> tuple[str, str]:
    """The login, and the URL without it."""
    scheme, separator, rest = url.partition("://")
    login = match[0] if (match := _LOGIN.match(rest)) else ""
    return login.removesuffix("@"), scheme + separator + rest.removeprefix(login)


def redact_url(text: str) -> str:
    """For a text that is one URL or none, such as an argument. Its password may hold a space."""
    return _without_secrets(text) if "://" in text else text


def redact(text: str) -> str:
    """Take the secrets out of every URL in `text`."""
    return _URL.sub(lambda match: _without_secrets(match[0]), text)


def _without_secrets(url: str) -> str:
    if url.startswith("file://"):
        return url
    return _QUERY_VALUE.sub(r"\1***", TOKEN.sub("***", split_login(url)[1]))
