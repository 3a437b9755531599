"""What a package's code may reach under --runtime: the target, the system, a scratch folder."""

import os
import pwd
import re
import shutil
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from glob import escape, glob
from pathlib import Path

from recipe_lint.binaries.disk_tree import DiskTree
from recipe_lint.frameworks.interface import framework_of
from recipe_lint.linking.analysis import Analysis
from recipe_lint.model.source import Source
from recipe_lint.model.tree import is_under
from recipe_lint.runtime.borrowed import Borrowed
from recipe_lint.runtime.loader_cache import read_loader_cache
from recipe_lint.runtime.sandbox import CHANGE_FILES, CONNECT, LIST, OWN, READ, Grant, Sandbox
from recipe_lint.vendors.interface import vendors

# Not /opt, /srv or /var, where CI systems keep their workspaces and logins.
_SYSTEM = ("/usr", "/lib*", "/bin", "/sbin", "/etc", "/proc", "/sys", "/nix/store", "/gnu/store")
_DEVICES = tuple(f"/dev/{name}" for name in ("null", "zero", "full", "random", "urandom"))
# On a cluster, only these know the user's name.
_USER_DATABASES = ("/var/lib/sss/pipes/nss", "/var/lib/sss/mc", "/run/systemd/userdb")
# Semaphores are files there. It cannot be listed, so others' files stay hidden by their names.
_SHARED_MEMORY = "/dev/shm"
# Files that may hold a login although everyone can read them: in /etc, and in an environment.
_SETTINGS = (
    *("pip.conf", "xdg/pip", "uv", "conda", ".condarc", "condarc", "condarc.d", ".mambarc"),
    *("rattler", "pixi", "nix", "apt", "yum.repos.d", "npmrc", "gitconfig", "environment"),
)
_PARTS_OF_PYTHON = ("bin", "lib*", "include", "ssl")
_QUOTED_PATH = re.compile(r"""['"](/[^'"]+)['"]""")


def sandbox_for(target: Analysis, scratch: Path, home: Path, borrowed: Borrowed) -> Sandbox:
    """`home` is the folder that it may write. The launcher adds the probe's own."""
    source, vendor = target.source, vendors()[target.subject.gpu]
    is_temporary = is_under(source.prefix, str(scratch))
    system = (path for pattern in (*_SYSTEM, *vendor.machine_files) for path in glob(pattern))
    cached = read_loader_cache(DiskTree()).values()
    libraries = (os.path.dirname(path) for paths in cached for path in paths)
    toolkits = list(_toolkits(target))
    readable = [*system, *libraries, *toolkits, *_of_target(source, is_temporary)]
    private = [*_homes(), "/usr/src", *_private_in_etc()]
    with_settings = ("/etc", source.prefix, *toolkits)
    private += (f"{folder}/{name}" for folder in with_settings for name in _SETTINGS)
    private = [os.path.realpath(path) for path in private if os.path.exists(path)]
    grants = [
        *(grant for path in dict.fromkeys(readable) for grant in _reading(path, private)),
        *(Grant(str(path), READ) for path in borrowed.files),
        *(Grant(path, CONNECT) for path in _USER_DATABASES),
        Grant(_SHARED_MEMORY, CHANGE_FILES),
        Grant(str(home), OWN),
        *(Grant(path, OWN) for path in _own_modules(target) if is_temporary),
    ]
    sockets = filter(None, map(os.environ.get, vendor.socket_variables))
    devices = (*_DEVICES, *vendor.device_files, *map(escape, sockets))
    return Sandbox(grants, devices, len(glob(vendor.gpu_files)) > 1)


def _toolkits(target: Analysis) -> Iterator[str]:
    """The machine's, wherever the user keeps them. Some installs leave their tools to these."""
    subject = target.subject
    yield from vendors()[subject.gpu].toolkits
    yield from filter(None, framework_of(subject).toolkits_in(os.environ, subject).values())
    yield from filter(None, (shutil.which(tool.name) for tool in subject.tools))


def _of_target(source: Source, is_temporary: bool) -> Iterator[str]:
    """A package that we installed ourselves could have written any folder into its metadata."""
    assert isinstance(source.tree, DiskTree)
    yield source.prefix
    for folder in source.tree.folders:
        if folder != source.prefix and glob(f"{escape(folder)}/lib*/python3*/os.py"):
            # The Python that it borrows may share its prefix with the user's data, as in ~/.local.
            yield from _code_in(folder)
        elif not is_temporary:
            yield folder
    if not is_temporary:
        # The prefix may be the home folder itself, which stays closed.
        yield from (*_code_in(source.prefix), f"{source.prefix}/pyvenv.cfg")
        yield from filter(None, (package.editable_in for package in source.packages))
        yield from filter(os.path.islink, source.in_site("*"))
        for file in source.in_site("*.pth"):
            # A line is a path, or code that may have one in quotes.
            text = source.tree.text(file) or ""
            written = [*map(str.strip, text.splitlines()), *_QUOTED_PATH.findall(text)]
            paths = (os.path.join(os.path.dirname(file), each) for each in written if each)
            yield from filter(os.path.exists, paths)


def _code_in(prefix: str) -> list[str]:
    return [path for part in _PARTS_OF_PYTHON for path in glob(f"{escape(prefix)}/{part}")]


def _own_modules(target: Analysis) -> set[str]:
    """The subject's folders in site-packages, where some packages keep a cache."""
    source, paths = target.source, (p for each in target.subject.packages for p in each.paths)
    inside = ((path, source.site_relative(path)) for path in paths if "-packages/" in path)
    tops = {path.removesuffix(rest) + rest.partition("/")[0] for path, rest in inside}
    real = map(os.path.realpath, filter(os.path.isdir, tops))
    return {folder for folder in real if is_under(folder, source.prefix)}


def _reading(path: str, private: Sequence[str]) -> Iterator[Grant]:
    """Landlock can only allow, so a folder with something private is allowed entry by entry."""
    path = os.path.realpath(path)
    inside = [each for each in private if is_under(each, path)]
    if not inside:
        yield Grant(path, READ)
    elif path not in inside:
        if not any(is_under(home, path) for home in _homes()):
            yield Grant(path, LIST)
        for entry in _entries(path):
            yield from _reading(entry.path, inside)


def _homes() -> list[str]:
    """A service account's may be the root folder, which is nobody's own."""
    homes = [os.path.expanduser("~")]
    with suppress(KeyError):
        homes.append(pwd.getpwuid(os.getuid()).pw_dir)
    return [home for home in map(os.path.realpath, homes) if home != "/"]


@cache
def _private_in_etc(folder: str = "/etc") -> list[str]:
    """What other users may not read. CI often runs as root, who could."""
    found = []
    for entry in _entries(folder):
        if not entry.stat().st_mode & stat.S_IROTH:
            found.append(entry.path)
        elif entry.is_dir():
            found += _private_in_etc(entry.path)
    return found


def _entries(folder: str) -> Iterable[os.DirEntry[str]]:
    """Without links, since a rule for a link would hold for whatever it leads to."""
    try:
        return [entry for entry in os.scandir(folder) if not entry.is_symlink()]
    except OSError:
        return []
