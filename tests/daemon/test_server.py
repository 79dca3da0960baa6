import errno
import json
import threading
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from glitchwatch.clips import clip
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.frame import Frame
from glitchwatch.daemon import server, stream
from glitchwatch.daemon.listener import loopback_endpoint
from glitchwatch.daemon.server import Daemon, Settings
from glitchwatch.runs import examiner, writer
from glitchwatch.runs.events import Ended
from glitchwatch.runs.recorder import Origin
from glitchwatch.sdk import protocol
from glitchwatch.store import folders
from glitchwatch.store.record import Source
from glitchwatch.system import atomic
from tests.clips.made import decode, duration_s, shown_at
from tests.daemon.rig import make_run, running, until
from tests.pipeline.scene import (
    GLITCH_BOX,
    MAGENTA,
    MagentaModel,
    frames,
    has_glitch,
    ns,
    number_in,
    picture,
)

FILES = {"incident.json", "clip.mp4", "frame.png", "marked.jpg", "before.jpg", "report.md"}
FILES |= {"timeline.json", "frame-times.png"}
ORIGIN = Origin(Source(type="engine", name="", stream=1))


class Held(MagentaModel):
    """Examines nothing until it is let go."""

    def __init__(self):
        self.go, self.busy, self.batches = threading.Event(), threading.Event(), []

    def examine(self, pictures):
        self.busy.set()
        self.go.wait()
        self.batches.append([pixels.shape[1] for pixels in pictures])
        return super().examine(pictures)


@pytest.fixture(autouse=True)
def held_is_not_hung(monkeypatch):
    monkeypatch.setattr(examiner, "HUNG_S", 1e4)


@pytest.fixture
def patient(monkeypatch):
    """A pause of the test's own is not to be taken for a dead sender."""
    monkeypatch.setattr(stream, "_SILENT_S", 1e6)
    monkeypatch.setattr(protocol, "DEAD_AFTER_S", 1e6)


def test_a_glitch_becomes_a_whole_folder_with_its_context(tmp_path):
    """Field report 20: nothing is saved under a folder whose name is not ASCII."""
    footage = [replace(f, time_ns=f.time_ns + ns(77)) for f in frames(11, [range(200, 215)])]
    with running(tmp_path / "テスト" / "José clips") as rig:
        game = rig.sender(game="Quest", name="main", system={"gpu": "RX 9", "driver": "25.1"})
        game.send(protocol.Marker, "booted", time_ns=ns(76))
        game.send(protocol.Context, {"level": "docks", "camera": [1, 2.5, 3]})
        rig.play(game, footage[:205])
        game.send(protocol.Context, {"level": "later"})
        game.send(protocol.Marker, "afterwards", time_ns=footage[205].time_ns)
        rig.play(game, footage[205:])
        (saved,) = until(rig.saved)
        run = rig.stop()
    assert {path.name for path in saved.folder.iterdir()} == FILES
    found = json.loads((saved.folder / "incident.json").read_text())
    expected = {
        "format": 1,
        "id": saved.folder.name,
        "kind": "missing_texture",
        "score": 0.9,
        "start_s": 6.667,
        "ongoing": False,
        "box": list(GLITCH_BOX),
        "first_frame": 200,
        "specialists": {"missing_texture": 0.9},
        "game": "Quest",
        "build": "flag",
        "context": {"level": "docks", "camera": [1, 2.5, 3]},
        "markers": [{"name": "booted", "time_s": -1, "data": {}}],
        "source": {"type": "engine", "name": "main", "stream": 1},
        "provider": "cpu",
        "run": run.id,
    }
    assert {name: found[name] for name in expected} == expected
    assert found["end_s"] == pytest.approx(7.1, abs=0.2)
    assert found["system"]["os"] and found["system"]["gpu"] == "RX 9"
    assert np.array_equal(Image.open(saved.folder / "frame.png"), footage[200].pixels)
    assert not has_glitch(np.array(Image.open(saved.folder / "before.jpg")))
    assert number_in(shown_at(decode(saved.folder / "clip.mp4"), found["clip_offset_s"])) == 200
    account = json.loads((rig.store.out / "runs" / f"{run.id}.json").read_text())["streams"][0]
    assert (account["frames"], account["examined_s"]) == (330, account["duration_s"])


def test_late_detection_leaves_no_hole_and_the_offset_is_right(tmp_path):
    """Field report 15: the clip misses its event."""
    detector = Held()
    with running(tmp_path, detector) as rig:
        rig.play(rig.sender(), frames(9, [range(100, 101)]), most_waiting=20)
        detector.go.set()
        run = rig.stop()
    (saved,) = rig.saved()
    decoded = decode(saved.folder / "clip.mp4")
    assert [number_in(pixels) for _, pixels in decoded] == list(range(191))
    assert number_in(shown_at(decoded, saved.record.clip_offset_s)) == 100
    assert run.streams[0].frames_skipped > 20
    assert run.streams[0].frames_dropped == 0
    assert any("cannot keep up" in problem for problem in rig.problems())


def test_an_incident_is_pending_until_its_clip_is_whole(tmp_path):
    """Field report 16: opening an event too early loses its clip."""
    footage = list(frames(5, [range(30, 40)]))
    with running(tmp_path) as rig:
        game = rig.sender()
        rig.play(game, footage[:100])
        (pending,) = until(lambda: list(rig.store.pending()))
        assert not [path for path in tmp_path.glob("incidents/*/*") if path.name in FILES]
        rig.play(game, footage[100:])
        assert until(rig.saved)[0].record.id == pending.id
        assert not list(rig.store.pending())


def test_a_long_glitch_is_published_early_and_its_end_follows(tmp_path):
    footage = list(frames(46, [range(60, 400)], fps=10))
    with running(tmp_path) as rig:
        game = rig.sender()
        rig.play(game, footage[:185], most_waiting=0)
        assert until(rig.saved)[0].record.ongoing
        rig.play(game, footage[185:300])
        until(lambda: rig.saved()[0].record.end_s > 26)
        rig.play(game, footage[300:])
        until(lambda: any(isinstance(event, Ended) for event in rig.events))
    (saved,) = rig.saved()
    assert (saved.record.start_s, saved.record.ongoing) == (6, False)
    assert saved.record.end_s == pytest.approx(39.9, abs=0.25)
    assert duration_s(saved.folder / "clip.mp4") <= 30
    assert "lasts about 33." in (saved.folder / "report.md").read_text()


def test_heartbeats_carry_a_still_screen_and_an_outage_is_not_examined(tmp_path, patient):
    with running(tmp_path, real_time=True) as rig:
        game = rig.sender(source="screen")
        rig.play(game, frames(1, [range(29, 30)]))
        for second in range(2, 21):
            game.send(protocol.Heartbeat, time_ns=ns(second))
        (saved,) = until(rig.saved)
        for second in (21, 30, 39):
            down = protocol.SourceStatus.DOWN
            game.send(protocol.Heartbeat, status=down, detail="access lost", time_ns=ns(second))
        game.sync()
        (account,) = rig.stop().streams
    assert rig.saved()[0].record.end_s == 20
    assert has_glitch(shown_at(decode(saved.folder / "clip.mp4"), 12))
    assert (account.examined_s, account.duration_s) == (20, 39)
    assert rig.problems() == ["#1 screen is not being watched: access lost."]


def test_a_sender_that_dies_in_mid_clip_still_gets_it(tmp_path, monkeypatch):
    with running(tmp_path, real_time=True) as rig:
        rig.play(rig.sender(), frames(0.5, [range(10, 15)]))
        monkeypatch.setattr(protocol, "DEAD_AFTER_S", 0.2)
        (saved,) = until(rig.saved)
        until(lambda: not rig.daemon.status())
    assert has_glitch(shown_at(decode(saved.folder / "clip.mp4"), saved.record.clip_offset_s))
    assert "without a goodbye" in rig.problems()[0]


def test_a_manual_clip_is_saved_for_each_stream(tmp_path):
    with running(tmp_path) as rig:
        for name in "ab":
            rig.play(rig.sender(game=name), frames(1))
        rig.daemon.save_manual_clip()
        rig.stop()
    saved = rig.saved()
    assert sorted((s.record.game, s.record.kind) for s in saved) == [(n, "manual") for n in "ab"]
    assert {path.name for path in saved[0].folder.iterdir()} == FILES


def test_a_flooding_stream_shares_each_batch_with_the_others(tmp_path):
    detector = Held()
    with running(tmp_path, detector) as rig:
        flood, quiet = rig.sender(), rig.sender()
        flood.frame(Frame(picture(), 0, 0))
        until(detector.busy.is_set)
        rig.play(flood, list(frames(4))[1:], most_waiting=20)
        rig.play(quiet, frames(0.6, fps=5, size=(128, 96)), most_waiting=20)
        detector.go.set()
        rig.stop()
    assert sorted(detector.batches[1]) == [128, 128, 160, 160]


def test_a_detector_that_raises_is_not_a_clean_run_and_spares_other_streams(tmp_path):
    class Picky(MagentaModel):
        def examine(self, pictures):
            if any(pixels.shape[1] == 128 for pixels in pictures):
                raise RuntimeError("out of memory")
            return super().examine(pictures)

    with running(tmp_path, Picky()) as rig:
        bad, good = rig.sender(), rig.sender()
        for small, large in zip(frames(1, size=(128, 96)), frames(1, [range(9, 20)]), strict=True):
            bad.frame(small)
            good.frame(large)
        bad.sync()
        good.sync()
        failed, fine = rig.stop().streams
    assert (failed.frames_examined, failed.examined_s, fine.frames_failed) == (0, 0, 0)
    assert failed.frames_failed >= 5
    assert len([problem for problem in rig.problems() if "out of memory" in problem]) == 1
    assert len(rig.saved()) == 1


def test_a_stuck_detector_does_not_hold_up_the_end(tmp_path, monkeypatch):
    monkeypatch.setattr(server, "STUCK_DETECTOR_S", 0.2)
    detector = Held()
    with running(tmp_path, detector) as rig:
        rig.play(rig.sender(), frames(2), most_waiting=20)
        rig.daemon.save_manual_clip()
        (account,) = rig.stop().streams
    detector.go.set()
    assert (account.frames_examined, len(rig.saved())) == (0, 1)


def test_a_stalled_disk_stalls_no_detection_and_holds_only_so_much(tmp_path, monkeypatch):
    disk, write = threading.Event(), folders.write_atomically
    monkeypatch.setattr(folders, "write_atomically", lambda *args: (disk.wait(), write(*args)))
    monkeypatch.setattr(writer, "MAX_BYTES", 300_000)
    with running(tmp_path) as rig:
        try:
            rig.play(rig.sender(), frames(12, [range(n, n + 5) for n in (30, 100, 170, 240)]))
            until(lambda: rig.daemon.run.tally.found == 4 and rig.problems())
        finally:
            disk.set()
        run = rig.stop()
    assert (run.incidents, run.incidents_unsaved, len(rig.saved())) == (4, 2, 2)
    assert "too slow" in rig.problems()[0]


def test_a_full_disk_is_told_once_and_saving_resumes(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    footage = list(frames(9, [range(10, 15), range(200, 205)]))
    with running(tmp_path) as rig:
        game = rig.sender()
        with monkeypatch.context() as patch:
            patch.setattr(atomic.os, "fsync", full)
            rig.play(game, footage[:150])
            until(lambda: any(type(event).__name__ == "Lost" for event in rig.events))
        rig.play(game, footage[150:])
        run = rig.stop()
    assert (run.incidents_unsaved, [s.record.first_frame for s in rig.saved()]) == (1, [200])
    assert ["No space left" in problem for problem in rig.problems()] == [True]
    assert not list((tmp_path / ".unfinished").iterdir())


def test_a_clip_that_cannot_be_encoded_does_not_cost_the_incident(tmp_path, monkeypatch):
    monkeypatch.setattr(clip, "_can_be_copied", lambda _: 1 / 0)
    with running(tmp_path) as rig:
        rig.play(rig.sender(), frames(1, [range(10, 15)]))
        run = rig.stop()
    (saved,) = rig.saved()
    assert {path.name for path in saved.folder.iterdir()} == FILES - {"clip.mp4"}
    assert (run.incidents_unsaved, saved.record.clip_offset_s) == (0, None)
    assert ["no clip: ZeroDivisionError" in problem for problem in rig.problems()] == [True]


def test_a_stream_that_is_still_encoding_lets_the_examiner_rest():
    run = make_run(None)
    ending = stream.LiveStream(run, ORIGIN, idle := examiner.Examiner(run.model), [].append)
    ending.end()
    ending.abandon()
    ending.poll()
    idle._wake.clear()
    ending.poll()  # as the receiver does, until the stream is retired
    assert not idle._wake.is_set()


def test_a_glitch_in_the_first_frame_has_its_markers_however_soon_it_is_found():
    jobs, run = [], make_run(None)
    game = stream.LiveStream(run, ORIGIN, quick := examiner.Examiner(run.model), jobs.append)
    game.on_marker(protocol.Marker(bytes(16), "booted"))
    magenta = bytes(MAGENTA) * 4
    game.on_frame(protocol.FrameMessage(bytes(16), 2, 2, 6, protocol.PixelFormat.RGB, magenta))
    quick.examine_batch()
    game.poll()
    game.recording.finish()
    assert [mark.name for mark in jobs[-1].record.markers] == ["booted"]


def test_malformed_messages_are_refused_and_the_stream_goes_on(tmp_path):
    with running(tmp_path) as rig:
        game = rig.sender()
        header, body = protocol.encode(
            protocol.FrameMessage(game.id, 2, 2, 6, protocol.PixelFormat.RGB, bytes(12))
        )
        for parts in ([b"hello?"], [b"hello?"], [header, body[:5]]):
            game.socket.send_multipart(parts)
            assert game.reply().code == protocol.BAD_MESSAGE
        game.socket.send_multipart(protocol.encode(protocol.Heartbeat(bytes(range(16)))))
        assert game.reply().code == protocol.UNKNOWN_STREAM
        rig.play(game, frames(1))
        game.send(protocol.Goodbye, sequence=34)
        until(lambda: not rig.daemon.status())
        run = rig.stop()
    assert (run.messages_refused, len(rig.problems())) == (3, 2)
    assert (run.streams[0].frames, run.streams[0].frames_dropped) == (30, 4)


def test_a_port_in_use_is_named(tmp_path):
    with running(tmp_path) as rig, pytest.raises(GlitchwatchError, match="port is in use"):
        Daemon(make_run(tmp_path), Settings(rig.daemon.address))


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        ("tcp://localhost:80", "tcp://127.0.0.1:80"),
        ("tcp://[::1]:0", "tcp://[::1]:*"),
        ("tcp://0.0.0.0:5757", "not a loopback"),
        ("tcp://*:5757", "not a loopback"),
        ("tcp://[::]:5757", "not a loopback"),
        ("tcp://eth0:5757", "not a loopback"),
        ("tcp://127.0.0.1:70000", "not an address"),
        ("127.0.0.1:5757", "not an address"),
    ],
)
def test_only_loopback_addresses_are_accepted(address, expected):
    if expected.startswith("tcp"):
        assert loopback_endpoint(address) == expected
    else:
        with pytest.raises(GlitchwatchError, match=expected):
            loopback_endpoint(address)
