"""HTTP with the user's settings and logins, on which no wait is long or silent."""

from typing import Any

import requests
import urllib3

from recipe_lint.support.about import VERSION
from recipe_lint.support.errors import CheckError, log
from recipe_lint.support.http_settings import HttpSettings

_LONGEST_RETRY_AFTER = 30


class _Retry(urllib3.Retry):
    def increment(self, *arguments: Any, **details: Any) -> "_Retry":
        retry = super().increment(*arguments, **details)
        response, pool = details.get("response"), details.get("_pool")
        server = pool.host if pool else "the server"
        if response is None:
            log.warning("%s gave no answer; trying once more", server)
        elif (wait := self.get_retry_after(response) or 0) > _LONGEST_RETRY_AFTER:
            raise CheckError(
                f"{server} answered {response.status}, and asks for a wait of {wait:.0f} s or "
                "more; try again later"
            )
        else:
            after = f" in {wait:.0f} s" if wait else ""
            log.warning("%s answered %d; trying again%s", server, response.status, after)
        return retry


class _Adapter(requests.adapters.HTTPAdapter):
    def __init__(self, settings: HttpSettings, retry: _Retry) -> None:
        super().__init__(max_retries=retry)
        self._settings = settings

    def send(self, request: requests.PreparedRequest, *arguments: Any, **options: Any) -> Any:
        # On a copy and for each hop, so that a redirect takes no login to another host.
        self._settings.authenticate(request := request.copy())
        return super().send(request, *arguments, **options)


class Session(requests.Session):
    def __init__(self, settings: HttpSettings) -> None:
        super().__init__()
        self._settings = settings
        if not settings.verifies:
            urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
        self.headers["User-Agent"] = f"recipe-lint/{VERSION}"
        statuses = (429, 500, 502, 503, 504)
        retry = _Retry(
            4, 1, 1, other=0, backoff_factor=0.5, status_forcelist=statuses, raise_on_status=False
        )
        for scheme in ("http://", "https://"):
            self.mount(scheme, _Adapter(settings, retry))

    def request(self, *arguments: Any, **options: Any) -> requests.Response:
        settings = self._settings
        options["verify"] = settings.verifies and (settings.certificates or True)
        options |= {"timeout": settings.patience, "proxies": dict(settings.proxies)}
        return super().request(*arguments, **options)
