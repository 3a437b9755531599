"""How servers are reached. It is apart from the session, since `requests` is slow to import."""

import os
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import requests

# The most specific first. Each client would heed only some of these.
_CERTIFICATE_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE", "SSL_CERT_DIR")


def _named_certificates() -> str | None:
    named = filter(None, map(os.environ.get, _CERTIFICATE_VARIABLES))
    return next(map(os.path.abspath, filter(os.path.exists, named)), None)


@dataclass
class HttpSettings:
    proxies: dict[str, str] = field(default_factory=dict)
    # A file or folder of the authorities to trust, in place of each client's own.
    certificates: str | None = field(default_factory=_named_certificates)
    verifies: bool = True
    # The seconds for which a server may be silent. It is then given one more chance.
    patience: float = 30

    def authenticate(self, request: "requests.PreparedRequest") -> None:
        """Add the user's login for the request's host."""

    def variables(self) -> dict[str, str]:
        """The process's variables, with the configured proxies and certificates added."""
        variables = dict(os.environ)
        for scheme, proxy in self.proxies.items():
            variables[f"{scheme}_proxy"] = variables[f"{scheme.upper()}_PROXY"] = proxy
        if self.certificates:
            variables.pop("SSL_CERT_FILE", None)
            name = "SSL_CERT_DIR" if os.path.isdir(self.certificates) else "SSL_CERT_FILE"
            variables[name] = self.certificates
        return variables
