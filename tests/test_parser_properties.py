"""Seeded properties of the parsers. `python -m fuzz` drives the same harnesses for much longer."""

import errno
import importlib
import json
import os
import tarfile
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from fixtures import raw_archives as raw
from fuzz import HARNESSES
from recipe_lint.binaries.disk_tree import DiskTree
from recipe_lint.ecosystems.conda.metadata import Info
from recipe_lint.model.tree import Found
from recipe_lint.support.errors import CheckError
from recipe_lint.support.tar_stream import BufferedStream, tar_members

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=150,
    suppress_health_check=list(HealthCheck),
)

PIECES = st.binary(min_size=1, max_size=4) | st.sampled_from(
    [b"\0" * 8, b"\xff" * 8, b"\xff\xff\xff\x7f", b"../", b"[", b"*a", b"null", b"\n", b"9" * 30]
)
EDITS = st.lists(st.tuples(st.floats(0, 1), PIECES, st.booleans()), min_size=1, max_size=4)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["_path", "path_type", "size_in_bytes", "paths"]), inner)
    ),
    max_leaves=6,
)


@cache
def harness(name):
    module = importlib.import_module(f"fuzz.{name}")
    return module.parse, module.seeds()


@pytest.mark.parametrize("name", HARNESSES)
def test_seeds_are_valid(name):
    parse, seeds = harness(name)
    assert len(seeds) >= 8
    for seed in seeds:
        parse(seed)


@pytest.mark.parametrize("name", HARNESSES)
@seeded
@given(choice=st.integers(0, 1000), edits=EDITS)
def test_changed_input_is_read_or_refused(name, choice, edits):
    parse, seeds = harness(name)
    data = bytearray(seeds[choice % len(seeds)])
    for place, piece, overwrite in edits:
        at = int(place * len(data))
        data[at : at + len(piece) * overwrite] = piece
    with suppress(CheckError):
        parse(bytes(data))


@seeded
@given(st.sampled_from([*raw.INDEX, "depends", "constrains", "paths", "arch"]), JSON)
def test_metadata_of_any_type_is_read_or_refused(key, value):
    content = json.dumps(raw.INDEX | {"paths": [], key: value}).encode()
    info = Info()
    info.files = {f"info/{name}.json": content for name in ("index", "paths", "hash_input")}
    with suppress(CheckError):
        package = info.package()
        texts = [package.name, package.version, *package.files, *package.variant.values()]
        assert all(isinstance(text, str) for text in texts)


NAMES = st.text(st.sampled_from("a1 =\né\udcff/"), min_size=1, max_size=300).map("{}x".format)


@seeded
@given(
    st.lists(st.tuples(NAMES, NAMES, st.binary(max_size=600)), min_size=1, max_size=3),
    st.sampled_from([tarfile.PAX_FORMAT, tarfile.GNU_FORMAT]),
)
def test_what_tarfile_writes_is_read_back(members, dialect):
    pieces = [raw.member(name, data, dialect, linkname=target) for name, target, data in members]
    found = tar_members(BufferedStream(pieces), 1 << 20)
    assert members == [(m.name, m.linkname, content.read(0, m.size)) for m, content in found]


PATHS = st.lists(st.sampled_from([*"abcdf.", "..", "d"]), min_size=1, max_size=4).map("/".join)
PLACES = st.sampled_from(["a", "b", "c", "d/a", "d/b"])


@seeded
@given(st.dictionaries(PLACES, PATHS), st.lists(PATHS, min_size=1, max_size=8))
# The kernel's limit of 40 is on all the links of a path, and not on their nesting.
@example({"a": ".", "b": "a/" * 19 + "."}, ["b/b/f", "b/b/a/f", "b/f"])
def test_paths_resolve_as_in_the_kernel(links, paths):
    with tempfile.TemporaryDirectory() as scratch:
        top = Path(scratch).resolve()
        (top / "d").mkdir()
        (top / "f").touch()
        for place, target in links.items():
            (top / place).symlink_to(target)
        tree = DiskTree()
        for path in (f"{top}/{path}" for path in paths):
            found = tree.walk(path)
            try:
                status = os.stat(path)
            except OSError as error:
                assert not isinstance(found, Found)
                assert (found == "link loop") == (error.errno == errno.ELOOP)
            else:
                assert os.path.samestat(status, os.lstat(found.path))
