"""Text without the home folder, the user's name and the machine's."""

import os
import pwd
import re
import socket
from contextlib import suppress

from recipe_lint.frameworks.interface import frameworks
from recipe_lint.vendors.interface import vendors

# Like names of up to three letters, these are also ordinary words, and go only from paths.
_COMMON_WORDS = ("root", "user", "host", "machine", "container", "docker", "ubuntu", "debian")


class Anonymiser:
    def __init__(self) -> None:
        homes = [os.environ.get("HOME", "")]
        users = [os.environ.get(name, "") for name in ("USER", "LOGNAME", "SUDO_USER")]
        with suppress(KeyError):  # A container's user may have no entry.
            account = pwd.getpwuid(os.getuid())
            homes.append(account.pw_dir)
            users.append(account.pw_name)
        homes = [spelled.rstrip("/") for h in homes if h for spelled in (h, os.path.realpath(h))]
        hosts = [socket.gethostname(), os.environ.get("HOSTNAME", "")]
        names = dict.fromkeys([*hosts, *(host.partition(".")[0] for host in hosts)], "<host>")
        names |= dict.fromkeys(users, "<user>")
        self._rules = [
            (re.compile(rf"(?<![\w/.-]){re.escape(home)}(?![\w-]|\.\w)"), "~")
            for home in sorted(filter(None, set(homes)), key=len, reverse=True)
        ]
        # These identify no one, and a report could not be read without them.
        known = {"gpu", "localhost", "python", "conda", *frameworks()}
        known |= {word.lower() for platform in vendors() for word in platform}
        self._rules += [
            (_pattern(name), names[name])
            for name in sorted(names, key=len, reverse=True)
            if name and name.lower() not in known
        ]

    def __call__(self, text: str) -> str:
        for pattern, replacement in self._rules:
            text = pattern.sub(replacement, text)
        return text


def _pattern(name: str) -> re.Pattern[str]:
    if len(name) <= 3 or name.lower() in _COMMON_WORDS:
        return re.compile(rf"(?<=/){re.escape(name)}(?![^\W_])")
    return re.compile(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", re.I)
