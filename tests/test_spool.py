"""The spool under a payload, and the search through it, at the seams between their pieces."""

import os
import random
import signal
import subprocess
import time
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fixtures import raw_archives as raw
from fixtures.cli import COMMAND, lint
from fixtures.elf_edits import crafted, linking
from fixtures.packages import write
from fixtures.surroundings import room_for
from recipe_lint.binaries import scanning
from recipe_lint.binaries.image import Image
from recipe_lint.support import spool
from recipe_lint.support.errors import CheckError
from recipe_lint.support.extent import Extent
from recipe_lint.support.limits import MIB
from recipe_lint.support.text import matches


@pytest.mark.parametrize("seed", range(20))
def test_what_is_written_is_read_back(seed, monkeypatch):
    monkeypatch.setattr(spool, "_PART_BYTES", 100)
    chance = random.Random(seed)
    pieces = [chance.randbytes(chance.choice([1, 7, 100, 333])) for _ in range(200)]
    whole, released = b"".join(pieces), 0
    with closing(spool.Spool((piece, 1) for piece in pieces)) as stream:
        while released < len(whole):
            offset, size = released + chance.randrange(1500), chance.randrange(400)
            assert stream.read(size, offset) == whole[offset : offset + size]
            released += chance.choice([0, 50, 2000])
            stream.release(released)


def test_an_error_comes_after_the_bytes_before_it():
    def pieces():
        yield b"good", 1
        raise CheckError("bad \udcff")

    with closing(spool.Spool(pieces())) as stream:
        assert stream.read(4, 0) == b"good"
        with pytest.raises(CheckError, match="bad \udcff"):
            stream.read(5, 0)


def test_a_payload_larger_than_the_room_for_it(tmp_path):
    """What has been read gives its room to what follows, and a binary may lie across parts."""
    filler = [raw.member(f"share/{number}", bytes(31 * MIB)) for number in range(20)]
    large = raw.member("lib/liblarge.so", crafted(bytes(40 * MIB) + b"libcufft.so.11\0"))
    last = raw.member("lib/libuser.so", linking(["libcufft.so.11", "liblarge.so"]))
    archive = write(tmp_path / "a.conda", raw.conda([*filler, large, last]))
    result = lint(archive, preexec_fn=room_for(400 * MIB))
    assert result.errors == ["cuda-library-missing"], result


def started_on(tmp_path):
    """The command, and its process that unpacks. The configuration keeps both waiting."""
    archive = write(tmp_path / "a.conda", raw.conda([raw.member("a", bytes(400 * MIB))]))
    os.mkfifo(config := tmp_path / "config")
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    command = subprocess.Popen([*COMMAND, archive, "--config", config], **options)
    writing = config.open("w")  # Returns once the command reads it.
    parents = {
        int(path.parent.name): int(state[1])
        for path in Path("/proc").glob("[0-9]*/stat")
        if (state := state_of(path))
    }
    (unpacker,) = (pid for pid, parent in parents.items() if parent == command.pid)
    return command, unpacker, writing


def state_of(stat):
    try:
        return stat.read_text().rpartition(")")[2].split()
    except OSError:
        return []


def test_a_killed_unpacker_is_no_pass(tmp_path):
    command, unpacker, config = started_on(tmp_path)
    os.kill(unpacker, signal.SIGKILL)
    with config:
        config.write("format: 1\n")
    assert "was killed" in command.communicate()[1] and command.returncode == 2


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_the_unpacker_ends_with_the_command(number, tmp_path):
    command, unpacker, config = started_on(tmp_path)
    with config:
        command.send_signal(number)
        command.communicate()
    deadline = time.monotonic() + 60
    while state_of(Path(f"/proc/{unpacker}/stat"))[:1] not in ([], ["Z"]):
        assert time.monotonic() < deadline
        time.sleep(0.01)


seeded = settings(derandomize=True, database=None, deadline=None)


@seeded
@given(st.text("ab", max_size=60), st.sets(st.text("ab", min_size=1, max_size=5), min_size=1))
def test_needles_are_found_across_blocks(text, needles):
    before = crafted() + b"ab"
    data = before + text.encode() + b"ab"
    image = Image(Extent(lambda size, at: data[at : at + size], 0, len(data)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scanning, "_BLOCK_BYTES", 4)
        hits = scanning.occurrences(image, len(before), len(text), *map(str.encode, needles))
        found = sorted(hit - len(before) for hit in hits)
    assert found == [at for at in range(len(text)) for n in needles if text.startswith(n, at)]


def test_a_name_with_brackets_matches_itself():
    assert matches("a[1]", ["a[1]"]) and matches("a/b/c", ["x", "a*c"]) and not matches("a", ["b*"])
