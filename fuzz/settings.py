"""The files of the user's machine: ld.so.cache, channel and index settings, and `recipe-lint.yaml`.

The first byte chooses the file that the rest stands for.
"""

import os
import struct
from unittest import mock

import requests

from recipe_lint.checks.engine import setup
from recipe_lint.checks.engine.selection import load_catalog
from recipe_lint.ecosystems.conda.channels.settings import (
    ChannelSettings,
    apply_condarc,
    apply_pixi,
)
from recipe_lint.ecosystems.conda.channels.stored_logins import authenticate
from recipe_lint.ecosystems.pip.settings import load_settings as pip_settings
from recipe_lint.model.options import Options
from recipe_lint.runtime.loader_cache import parse_loader_cache
from recipe_lint.support.cache import temporary_folder

_CATALOG = load_catalog()


def _loader_cache(before: bytes, *features: int) -> bytes:
    start = 48 + 24 * len(features)
    entries = b"".join(struct.pack("=IIIIQ", 0x303, start + 5, start, 0, f) for f in features)
    head = struct.pack("=20sI24x", b"glibc-ld.so.cache1.1", len(features))
    return before + head + entries + b"/lib/libcuda.so.1\0"


_SEEDS = [
    ("ld.so.cache", _loader_cache(b"", 0, 0, 2)),
    ("ld.so.cache", _loader_cache(b"ld.so-1.7.0" + bytes(5), 0)),
    ("condarc", b"channels: [a, ./b, ~/c, defaults]\nchannel_alias: x\nchannel_priority: strict\n"),
    (
        "condarc",
        b"default_channels: [a]\ncustom_channels: {a: b}\ncustom_multichannels: {a: [b]}\n"
        b"mirrored_channels: {a: [$HOME]}\nproxy_servers: {http: a}\nssl_verify: /\n",
    ),
    ("pixi", b'default-channels = ["a"]\n[mirrors]\n"a" = ["b"]\n[proxy-config]\nhttp = "a"\n'),
    (
        "pip",
        b"[global]\nindex-url = http://a:b@c/d\nfind_links =\n  /\n  ~\nno-index = yes\ncert = a\n",
    ),
    ("logins", b'{"*.example.org": {"BasicHTTP": {"username": "a", "password": "b"}}}'),
    ("logins", b'{"a.example.org": {"CondaToken": "a"}, "b": {"BearerToken": "c"}}'),
    ("config", b"format: 1\nignore: rpath-leak, library-missing\nfail-on: warning\n"),
    (
        "config",
        b"format: 1\nseverities: {rpath-leak: error}\nselect: [rpath-leak]\n"
        b"expectations: [{package: 'jax*', expect: cuda12, gpu-arch: [sm_90]}]\n",
    ),
    (
        "config",
        b"format: 1\nwaivers:\n- rule: rpath-leak\n  reason: Why.\n  expires: 2031-12-31\n"
        b"  package: a\n  file: '*.so'\n  about: [b]\n",
    ),
]
_KINDS = list(dict(_SEEDS))


def seeds() -> list[bytes]:
    return [bytes([_KINDS.index(kind)]) + content for kind, content in _SEEDS]


def parse(data: bytes) -> None:
    if not data:
        return
    kind, path = _KINDS[data[0] % len(_KINDS)], temporary_folder("fuzz-settings") / "file"
    path.write_bytes(data[1:])
    if kind == "ld.so.cache":
        parse_loader_cache(data[1:])
    elif kind == "pip":
        with mock.patch.dict(os.environ, PIP_CONFIG_FILE=str(path)):
            pip_settings().authenticate(requests.Request("GET", "http://c/a").prepare())
    elif kind == "logins":
        with mock.patch.dict(os.environ, RATTLER_AUTH_FILE=str(path)):
            authenticate(requests.Request("GET", "https://a.example.org/a").prepare())
    elif kind == "config":
        # Rule files have a harness of their own, and must not be looked for all over the machine.
        with mock.patch.object(setup, "load_catalog", lambda extra: _CATALOG):
            setup.Setup(Options(config=path), [])
    else:
        settings = ChannelSettings()
        (apply_condarc if kind == "condarc" else apply_pixi)(settings, path)
        assert all(isinstance(name, str) for name in settings.expand())
        assert all(isinstance(value, str) for value in settings.variables().values())
