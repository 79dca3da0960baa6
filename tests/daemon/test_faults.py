"""A disk, a clock, a sender or a detector goes wrong in the middle of a run."""

import errno
import os
import subprocess
import threading
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import count

import pytest

from glitchwatch.core.frame import Frame
from glitchwatch.daemon import clock
from glitchwatch.issues import list_issues
from glitchwatch.report.terminal.console import say
from glitchwatch.runs import examiner
from glitchwatch.runs.events import Notice
from glitchwatch.runs.jobs import Extend
from glitchwatch.sdk import protocol
from glitchwatch.system import atomic
from tests.clips.made import decode, shown_at
from tests.daemon.rig import running, until
from tests.issues.runs import Night
from tests.pipeline.scene import MagentaModel, frames, has_glitch, ns, number_in, picture


@pytest.fixture
def disk(tmp_path):
    """A real file system of 2 MB, or None for a user who may not mount one."""
    command = ["mount", "-t", "tmpfs", "-o", "size=2m", "tmpfs", tmp_path]
    is_mounted = subprocess.run(command, capture_output=True).returncode == 0
    yield tmp_path if is_mounted else None
    if is_mounted:
        subprocess.run(["umount", "--lazy", tmp_path], check=True)


@contextmanager
def outage(disk, code):
    if disk is None:

        def refuse(_):
            raise OSError(code, os.strerror(code))

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(atomic.os, "fsync", refuse)
            yield
    elif code == errno.EROFS:
        subprocess.run(["mount", "-o", "remount,ro", disk], check=True)
        yield
        subprocess.run(["mount", "-o", "remount,rw", disk], check=True)
    else:
        with suppress(OSError):
            (disk / "ballast").write_bytes(bytes(3 << 20))
        yield
        (disk / "ballast").unlink()


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_each_outage_of_the_disk_is_told_once_and_saving_resumes(tmp_path, disk, code):
    night = Night(tmp_path)
    lasting = night.see(ongoing=True)
    for _ in range(2):
        with outage(disk, code):
            night.run.save(Extend(lasting.record.id, 9.0, 99, ongoing=False))
            assert (night.see(), night.see()) == (None, None)
            assert list_issues(night.run.store).issues
        assert night.see()
    run, (issue,) = night.finish(), list_issues(night.run.store).issues
    stopped, resumed, *again = night.told(Notice)
    assert os.strerror(code) in stopped.text and "again" in resumed.text
    assert (again, stopped.problem, resumed.problem) == ([stopped, resumed], True, False)
    assert (run.incidents, run.incidents_unsaved, len(issue.incidents)) == (7, 4, 3)
    assert (issue.incidents[0].record.end_s, issue.incidents[0].record.ongoing) == (9, False)
    assert not list(night.run.store.pending())


def test_a_log_on_a_full_disk_goes_on_afterwards(tmp_path):
    with open("/dev/full", "w") as log, (tmp_path / "log").open("w") as room:  # noqa: PTH123
        say("held up", log)
        assert os.path.samestat(os.fstat(log.fileno()), os.stat("/dev/full"))  # noqa: PTH116
        os.dup2(room.fileno(), log.fileno())
        say("later", log)
    assert (tmp_path / "log").read_text().endswith("later\n")


def test_a_clock_that_leaps_repeats_or_goes_back_moves_no_incident(tmp_path):
    shifts_s = {range(20, 99): 3600, range(35, 99): -7200, range(50, 99): 4e9}
    footage = [
        replace(f, time_ns=f.time_ns + sum(ns(s) for at, s in shifts_s.items() if f.sequence in at))
        for f in frames(2.5, [range(50, 60)])
    ]
    footage[9] = replace(footage[9], time_ns=footage[8].time_ns)
    with running(tmp_path) as rig:
        rig.play(rig.sender(), footage)
        (account,) = rig.stop().streams
    (saved,) = rig.saved()
    assert saved.record.start_s == pytest.approx(50 / 30, abs=0.11)
    assert number_in(shown_at(decode(saved.folder / "clip.mp4"), saved.record.clip_offset_s)) == 50
    assert account.examined_s == account.duration_s == pytest.approx(2.4, abs=0.1)
    assert ["leapt forward" in problem for problem in rig.problems()] == [True]


def test_a_clock_that_stands_still_or_is_in_the_wrong_unit_is_told_of_once(tmp_path):
    steps_ns = {"stuck": 0, "micro": 33_333, "backward": -ns(1 / 30), "sound": ns(1 / 1000)}
    still = picture(size=(32, 32))
    with running(tmp_path) as rig:
        for name, step_ns in steps_ns.items():
            footage = (Frame(still, ns(50) + n * step_ns, n) for n in range(210))
            rig.play(rig.sender(name=name), footage)
        rig.stop()
    told = [text.split()[4] for text in rig.problems() if "stands still" in text]
    assert told == ["stuck", "micro", "backward"]


def test_time_that_really_passed_is_no_leap(monkeypatch):
    leaps, ours = [], [0]
    monkeypatch.setattr(clock.time, "monotonic_ns", lambda: ns(ours[0]))
    times = clock.StreamClock(lambda: leaps.append(ours[0]))
    for ours[0], sent_s, expected_s in [
        (0, 500, 0),
        (60, 560, 60),  # a long wait
        (120, 561, 61),  # held up on the way
        (120, 620, 120),  # and caught up
        (121, 629, 129),  # played faster than real time
        (121, 638, 138),
        (122, 700, 138),
        (123, 701, 139),
    ]:
        assert times.frame_ns(ns(sent_s)) == ns(expected_s)
    assert times.marker_ns(ns(9000)) == times.heartbeat_ns(ns(9000)) == ns(139)
    assert leaps == [122, 123]


def test_a_sender_that_resizes_and_then_restarts_in_mid_clip(tmp_path):
    footage = list(frames(1, [range(10, 30)]))
    footage[15:] = list(frames(1, [range(10, 30)], size=(213, 121)))[15:]
    with running(tmp_path) as rig:
        rig.play(first := rig.sender(game="Quest"), footage)
        first.socket.close()
        rig.play(rig.sender(game="Quest"), frames(1, [range(20, 25)]))
        run = rig.stop()
    assert [account.frames for account in run.streams] == [30, 30]
    assert {saved.record.source.stream for saved in rig.saved()} == {1, 2}
    for saved in rig.saved():
        clip = decode(saved.folder / "clip.mp4")
        assert len(clip) == 30 and has_glitch(shown_at(clip, saved.record.clip_offset_s))


def test_a_hung_detector_is_told_of_holds_nothing_up_and_may_come_back(tmp_path, monkeypatch):
    answers, calls = threading.Event(), []

    class Hanging(MagentaModel):
        def examine(self, pictures):
            calls.append(len(pictures))
            answers.wait()
            return super().examine(pictures)

    monkeypatch.setattr(examiner, "HUNG_S", 0.2)
    with running(tmp_path, Hanging()) as rig:
        rig.play(game := rig.sender(), frames(1))
        game.send(protocol.Goodbye)
        until(lambda: not rig.daemon.status())  # or sixteen restarts would fill the daemon
        assert len(until(lambda: calls)) == 1
        assert sum("has not answered" in problem for problem in rig.problems()) == 1
        monkeypatch.setattr(examiner, "HUNG_S", 1e4)
        answers.set()
        game, numbers = rig.sender(), count()

        def is_found():
            game.frame(Frame(picture(0, glitch=True), ns((n := next(numbers)) / 5), n))
            game.sync()
            return rig.daemon.run.tally.found

        until(is_found)
        hung, _ = rig.stop().streams
    assert (hung.frames_examined, hung.frames_failed >= 5) == (0, True)
