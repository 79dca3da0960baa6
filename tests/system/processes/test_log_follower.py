import os

import pytest

from glitchwatch.system.processes import log_follower
from glitchwatch.system.processes.lines import MAX_LENGTH, LineSplitter
from glitchwatch.system.processes.log_follower import LogFollower


class Followed:
    def __init__(self, path):
        self.path, self._lines = path, []
        self.follower = LogFollower(path, self._lines.extend)

    def after(self, data=None, mode="ab"):
        if data is not None:
            with self.path.open(mode) as file:
                file.write(data)
        self._lines.clear()
        self.follower.poll()
        return self._lines.copy()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "later" / "Player.log"


@pytest.fixture
def log(path):
    path.parent.mkdir()
    path.write_bytes(b"last night\n")
    return Followed(path)


def test_only_new_and_whole_lines_are_given(log):
    assert log.after(b"one\r\n\x1b[31mcaf\xc3") == ["one"]
    assert log.after(b"\xa9\x1b[0m\n\n") == ["café"]


def test_a_log_may_appear_late_and_be_utf_16(path):
    log = Followed(path)
    assert (log.after(), log.follower.was_found) == ([], False)
    path.parent.mkdir()
    assert log.after(b"\xff") == []
    log.after(b"", "wb")
    assert log.after("\ufeff勇者 is here\r\n".encode("utf-16-le")) == ["勇者 is here"]


@pytest.mark.parametrize("text", ["short", "longer than what was there"])
def test_a_log_that_is_emptied_is_read_from_its_start(log, text):
    assert log.after(f"{text}\n".encode(), "wb") == [text]


def test_rotation_loses_no_line(log, path):
    with path.open("ab") as file:
        file.write(b"old\nunfinished")
    path.rename(path.with_suffix(".1"))
    assert log.after(b"new\n") == ["old", "unfinished", "new"]
    path.unlink()
    assert (log.after(), log.after(b"again\n")) == ([], ["again"])


def test_a_line_whose_start_was_missed_is_left_out(log, path, monkeypatch):
    monkeypatch.setattr(log_follower, "MAX_READ_BYTES", 12)
    assert log.after(b"password=hunter2\nend\n") == ["(9 bytes skipped)", "end"]
    log.after(b"password=")
    assert Followed(path).after(b"hunter2\nend\n") == ["end"]


def test_a_pipe_is_never_opened(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert Followed(tmp_path / "pipe").after() == []


def test_an_endless_line_is_cut_between_words_and_not_held():
    lines = []
    splitter = LineSplitter(lines.extend)
    splitter.feed(b"x" * (MAX_LENGTH - 9) + b" ghp_halfOfAToken")
    for _ in range(100):
        splitter.feed(b"y" * 65536)
    assert not splitter._unfinished
    splitter.feed(b"\nnext\n")
    assert lines == ["x" * (MAX_LENGTH - 9) + " ...", "next"]


def test_a_private_key_is_left_out_though_it_comes_line_by_line():
    lines = []
    splitter = LineSplitter(lines.extend)
    for line in "-----BEGIN PRIVATE KEY-----", "bWFkZSB1cA", "-----END PRIVATE KEY-----", "next":
        splitter.feed(f"{line}\r\n".encode())
    assert lines == ["-----BEGIN PRIVATE KEY----- [hidden]", "next"]
