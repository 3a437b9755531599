"""Confines a child process with Landlock. `access.py` decides what it may reach."""

import ctypes
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from glob import glob
from pathlib import Path
from typing import NamedTuple

import landlockpy
from landlockpy import AccessFS, AccessNet, Ruleset, Scope

from recipe_lint.support.text import listing

LIST = AccessFS.READ_DIR
READ = AccessFS.READ_FILE | AccessFS.EXECUTE | LIST
_WRITE = AccessFS.WRITE_FILE | AccessFS.TRUNCATE
# It can make no link and replace no file there, so we can trust the names in such a folder.
ADD_FILES = AccessFS.READ_FILE | _WRITE | AccessFS.MAKE_REG
CHANGE_FILES = ADD_FILES | AccessFS.REMOVE_FILE
USE = READ | _WRITE | AccessFS.IOCTL_DEV | AccessFS.RESOLVE_UNIX
CONNECT = AccessFS.READ_FILE | AccessFS.RESOLVE_UNIX
OWN = ~(AccessFS.MAKE_CHAR | AccessFS.MAKE_BLOCK)
# A rule for a file may hold no right that only a folder can have.
_OF_FILES = USE & ~LIST

# What Landlock cannot refuse before a version of its interface.
_ADDED_IN = {"truncating files": 3, "TCP": 4, "signals": 6, "Unix sockets": 9, "UDP": 10}
_EPHEMERAL_PORTS = Path("/proc/sys/net/ipv4/ip_local_port_range")
_KERNEL_SETTING = "/proc/sys/kernel/core_pattern"
_LIBC = ctypes.CDLL(None)
_CAPABILITY_VERSION, _CAP_DAC_OVERRIDE = 0x20080522, 1 << 1


class Grant(NamedTuple):
    path: str
    rights: AccessFS


class Sandbox(NamedTuple):
    grants: Sequence[Grant]
    # Shell patterns, matched at each start, since a driver makes some device files on first use.
    devices: Sequence[str]
    has_several_gpus: bool
    # The ranks of a collective find each other through TCP ports that the kernel picks.
    is_for_collective: bool = False

    @contextmanager
    def prepared(self) -> Iterator[Callable[[], None]]:
        """Gives the function by which a forked child confines itself."""
        devices = (Grant(path, USE) for pattern in self.devices for path in glob(pattern))
        # GPU drivers name their threads through /proc. Root could change the kernel's settings
        # there, so root's child gets only its own folder, which exists after the fork.
        processes = "/proc/self" if os.access(_KERNEL_SETTING, os.W_OK) else "/proc"
        with Ruleset(scoped=Scope.SIGNAL | Scope.ABSTRACT_UNIX_SOCKET) as rules:
            _allow(rules, [*self.grants, *devices])
            if self.is_for_collective and self.has_several_gpus:
                first, last = map(int, _EPHEMERAL_PORTS.read_text().split())
                rules.allow_port(0, AccessNet.BIND_TCP)
                for port in range(first, last + 1):
                    rules.allow_port(port, AccessNet.CONNECT_TCP)

            def confine() -> None:
                _allow(rules, [Grant(processes, _WRITE)])
                rules.restrict()
                _drop_capabilities()

            yield confine


def _allow(rules: Ruleset, grants: Iterable[Grant]) -> None:
    for path, rights in grants:
        with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
            rules.allow_path(path, rights if os.path.isdir(path) else rights & _OF_FILES)


def _drop_capabilities() -> None:
    """With them, root could read our variables in /proc, and send packets past Landlock.

    It keeps the one by which it reads another user's environment. Landlock has set no_new_privs,
    so starting a program brings none back.
    """
    header = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0)
    # Effective, permitted and inheritable: first their low words, then their high ones.
    sets = (ctypes.c_uint32 * 6)()
    _LIBC.capget(header, sets)
    kept = sets[1] & _CAP_DAC_OVERRIDE
    if _LIBC.capset(header, (ctypes.c_uint32 * 6)(kept, kept)):
        raise OSError("its capabilities could not be dropped")


def landlock_version() -> int:
    """Zero where the kernel has none, or a container hides it."""
    try:
        return landlockpy.abi_version()
    except OSError:
        return 0


def shortfall() -> str:
    """What this kernel cannot keep a package's code from, in the words of a report."""
    if not (version := landlock_version()):
        return "not confined: this kernel has no Landlock"
    lacking = [what for what, first in _ADDED_IN.items() if version < first]
    return f"partly confined: this kernel cannot refuse {listing(lacking, 9)}" if lacking else ""
