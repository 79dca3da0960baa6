"""The every-frame detectors behind a real socket, where frames are dropped and skipped."""

import threading
from dataclasses import replace

import cv2
import numpy as np
import pytest

from glitchwatch.core.frame import Frame
from glitchwatch.daemon import stream
from glitchwatch.sdk import protocol
from tests.daemon.rig import running
from tests.pipeline.scene import MagentaModel, ns


@pytest.fixture
def pan(game_frames):
    scene = cv2.convertScaleAbs(cv2.resize(game_frames[0], (160, 96)), alpha=2)
    return [Frame(np.roll(scene, 3 * n, 1), ns(n / 20), n) for n in range(100)]


def test_drops_and_a_slow_detector_are_no_hitch_and_hide_none(tmp_path, pan):
    caught_up = threading.Event()

    class Slow(MagentaModel):
        def examine(self, pictures):
            caught_up.wait()
            return super().examine(pictures)

    sent = pan[:30] + pan[38:70] + [replace(f, sequence=f.sequence - 8) for f in pan[78:]]
    with running(tmp_path, Slow()) as rig:
        rig.play(rig.sender(), sent, most_waiting=40)
        caught_up.set()
        (account,) = rig.stop().streams
    assert [(s.record.kind, s.record.start_s) for s in rig.saved()] == [("hitch", 3.45)]
    assert account.frames_dropped == 8 and account.frames_skipped > 0


@pytest.mark.parametrize(("state", "expected"), [("playing", ["freeze"]), ("loading", [])])
def test_a_state_holds_though_no_frame_follows_it(tmp_path, pan, monkeypatch, state, expected):
    monkeypatch.setattr(stream, "_SILENT_S", 1e6)
    monkeypatch.setattr(protocol, "DEAD_AFTER_S", 1e6)
    with running(tmp_path, real_time=True) as rig:
        game = rig.sender()
        rig.play(game, pan[:40])
        game.send(protocol.Context, {"game_state": state}, time_ns=ns(2))
        for second in range(3, 8):
            game.send(protocol.Heartbeat, time_ns=ns(second))
        game.sync()
        rig.stop()
    assert [saved.record.kind for saved in rig.saved()] == expected
    assert all((saved.folder / "clip.mp4").exists() for saved in rig.saved())


@pytest.mark.parametrize(
    ("kind", "every", "is_found"),
    [("freeze", 2, True), ("black_screen", 2, True), ("freeze", 14, False)],
)
def test_a_stop_is_found_through_short_gaps(tmp_path, pan, monkeypatch, kind, every, is_found):
    """As from a sender that is slowed, whose heartbeats count the frames that it drops."""
    monkeypatch.setattr(stream, "_SILENT_S", 1e6)
    monkeypatch.setattr(protocol, "DEAD_AFTER_S", 1e6)
    held = pan[48].pixels * (kind == "freeze")
    with running(tmp_path, real_time=True) as rig:
        game = rig.sender()
        rig.play(game, pan[:50:2])
        for number in range(50, 150, every):
            game.frame(Frame(held, ns(number / 20), number))
            game.send(protocol.Heartbeat, sequence=number + 2, time_ns=ns((number + 1) / 20))
            game.sync()
        rig.stop()
    assert [saved.record.kind for saved in rig.saved()] == [kind] * is_found


def test_a_black_source_is_warned_of_once(tmp_path, pan):
    with running(tmp_path) as rig:
        rig.play(rig.sender(source="screen"), [replace(f, picture=f.pixels * 0) for f in pan])
        rig.stop()
    assert (["nothing but black" in text for text in rig.problems()], rig.saved()) == ([True], [])
