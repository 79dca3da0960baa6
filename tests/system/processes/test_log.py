import os

import pytest

from glitchwatch.system.processes import log
from glitchwatch.system.processes.log import Log, LogFile
from tests.daemon.rig import until


def drained(path, chunks):
    output, (ours, theirs) = Log(path), os.pipe()
    thread = output.drain(ours)
    with os.fdopen(theirs, "wb") as pipe:
        pipe.writelines(chunks)
    thread.join()
    return output


def test_a_flood_is_bounded_and_its_end_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(log, "FILE_BYTES", 100_000)
    output = drained(tmp_path / "game.log", [b"x" * 3_000_000, b"\r\n\x1b[31mlast\x1b[0m\r\n"])
    assert output.tail().endswith("x\nlast") and len(output.tail()) <= log.TAIL_BYTES
    assert 100_000 <= sum(path.stat().st_size for path in tmp_path.iterdir()) < 340_000


def test_with_no_disk_the_tail_is_still_there(tmp_path):
    output = drained(tmp_path / "gone/game.log", (b"%d\n" % number for number in range(500)))
    assert output.tail().split("\n") == [str(number) for number in range(400, 500)]


def test_a_secret_is_cut_out_though_it_comes_in_pieces(tmp_path):
    output, (ours, theirs) = Log(tmp_path / "game.log", ["made-up-token"]), os.pipe()
    thread = output.drain(ours)
    with os.fdopen(theirs, "wb", buffering=0) as pipe:
        pipe.write(b"key made-up")
        until(output.tail)
        pipe.write(b"-token was made")
    thread.join()
    assert output.tail() == output.path.read_text() == "key [hidden] was made"


def test_a_credential_is_in_neither_file_nor_tail_wherever_they_are_cut(tmp_path):
    rest = b"hunter2 " + b"x" * (log.TAIL_BYTES - 8)  # the tail begins after the name
    output = drained(tmp_path / "game.log", [b"caf\xe9 -AUTH_PASSWORD=", rest])
    assert output.path.read_bytes().startswith(b"caf\xe9 -AUTH_PASSWORD=[hidden] x")
    own = LogFile.as_it_is(path := tmp_path / "Player.log")
    path.write_bytes(b"-AUTH_PASSWORD=" + rest)
    assert "hunter2" not in output.tail() + own.tail() and own.tail().endswith("x")
    wide = drained(tmp_path / "wide.log", ["token=a1b2c3\n".encode("utf-16-le")])
    assert wide.tail() == "token=[hidden]"


@pytest.mark.parametrize(
    ("now", "tail"),
    [
        (None, ""),
        (b"last night\ntonight\n", "tonight"),
        (b"last night\n", "last night"),
        (b"a new file, and longer\n", "a new file, and longer"),
        ("\ufeffébauche\r\n".encode("utf-16-le"), "ébauche"),
    ],
)
def test_of_a_games_own_log_only_this_launch_counts(tmp_path, now, tail):
    path = tmp_path / "Player.log"
    path.write_bytes(b"last night\n")
    os.utime(path, (1, 1))
    own = LogFile.as_it_is(path)
    if now:
        path.write_bytes(now)
    assert own.tail() == tail
