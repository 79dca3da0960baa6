"""A scan that overlaps its work, and encodes only for clips, against one that does neither."""

import threading
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest

from glitchwatch.capture.files.video import Rereader, Video
from glitchwatch.clips.encoder import Encoder
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.frame import Moment
from glitchwatch.profiles.profile import ClipLengths
from glitchwatch.scanning.file import scan_file
from glitchwatch.scanning.on_demand_ring import OnDemandRing
from tests.clips.made import decode, shown_at
from tests.daemon.rig import make_run
from tests.pipeline.scene import MagentaModel, frames, has_glitch, ns, number_in
from tests.pipeline.test_pipeline import Driven

FPS = 10


def write(path, seconds, glitches=()):
    with av.open(str(path), "w") as container:
        options = {"g": "20", "bf": "2", "crf": "12", "threads": "1", "preset": "ultrafast"}
        stream = container.add_stream("libx264", FPS, options)
        stream.width, stream.height = 160, 96
        for frame in frames(seconds, glitches, FPS):
            picture = av.VideoFrame.from_ndarray(frame.pixels, format="rgb24")
            picture.pts, picture.time_base = frame.sequence, Fraction(1, FPS)
            container.mux(stream.encode(picture))
        container.mux(stream.encode(None))
    return path


def scan(run, path, progress=lambda _: True):
    return scan_file(run, path, 1, None, None, progress)


@pytest.fixture
def encoded(monkeypatch):
    numbers, encode = [], Encoder.encode

    def counting(encoder, frame):
        numbers.append(frame.sequence)
        return encode(encoder, frame)

    monkeypatch.setattr(Encoder, "encode", counting)
    return numbers


def test_the_incidents_are_those_of_a_plain_loop_and_have_their_clips(tmp_path, encoded):
    path = write(tmp_path / "a.mp4", 27, [range(60, 65), range(90, 93), range(220, 224)])
    result = scan(make_run(tmp_path / "out"), path)
    with Video(path) as video:
        expected = Driven(video.frames()).spans()
    assert [(found["start_s"], found["end_s"]) for found in result.incidents] == expected
    assert len(expected) == 3
    for found in result.incidents:
        numbers = [number_in(pixels) for _, pixels in decode(Path(found["folder"], "clip.mp4"))]
        assert numbers == list(range(numbers[0], numbers[-1] + 1))
        assert 5 <= found["start_s"] - numbers[0] / FPS <= 6.1
        assert numbers[-1] / FPS - found["end_s"] == pytest.approx(3, abs=0.11)
    assert len(set(encoded)) == len(encoded)
    assert not set(encoded) & {*range(5), *range(145, 165)}


def test_a_clean_video_is_never_encoded(tmp_path, encoded):
    result = scan(make_run(tmp_path / "out"), write(tmp_path / "a.mp4", 3))
    assert (result.error, result.account.frames, encoded) == (None, 30, [])


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts", "avi"])
@pytest.mark.parametrize("damaged", [False, True])
def test_any_frame_can_be_read_again_in_any_order(tmp_path, suffix, damaged):
    path, first = write(tmp_path / f"a.{suffix}", 8), []
    if damaged:
        data = bytearray(path.read_bytes())
        data[len(data) // 2 : len(data) // 2 + 60] = bytes(range(60))
        path.write_bytes(data)
    with Video(path) as video:
        try:
            first.extend(video.frames())
        except GlitchwatchError:
            assert damaged
    again = Rereader(video)
    for frame in (first[index] for index in (-1, 3, 4, -30, 21, 20, -15, 0)):
        assert np.array_equal(again.frame(Moment.of(frame)).pixels, frame.pixels)
    again.close()
    assert damaged or video._is_seekable == (suffix in ("mp4", "mkv"))


def test_a_glitch_that_is_reported_after_a_later_one_gets_its_whole_clip(tmp_path):
    with Video(write(tmp_path / "a.mp4", 20)) as video:
        late = OnDemandRing(again := Rereader(video), ClipLengths())
        for frame in video.frames():
            late.note(Moment.of(frame))
    late.fill(ns(18))
    late.fill(ns(8))
    again.close()
    assert [p.moment.sequence for p in late.ring.between(0, 20_000)] == list(range(29, 200))


def test_a_file_that_goes_during_its_scan_still_gives_its_pictures(tmp_path):
    path, events = write(tmp_path / "a.mp4", 6, [range(30, 35)]), []
    run = make_run(tmp_path / "out", events=events)
    result = scan(run, path, lambda _: path.unlink(missing_ok=True) is None)
    (found,) = result.incidents
    assert result.error
    assert Path(found["folder"], "frame.png").exists()
    assert not Path(found["folder"], "clip.mp4").exists()
    assert any("clip cannot be made" in getattr(event, "text", "") for event in events)


def test_a_scan_that_is_stopped_or_fails_leaves_no_thread(tmp_path):
    class Failing(MagentaModel):
        def examine(self, pictures):
            raise RuntimeError("out of memory")

    path, before = write(tmp_path / "a.mp4", 8, [range(10, 15)]), set(threading.enumerate())
    assert "out of memory" in scan(make_run(None, Failing()), path).error
    result = scan(make_run(tmp_path / "out"), path, lambda share: share < 0.3)
    assert "interrupted" in result.error
    assert has_glitch(shown_at(decode(Path(result.incidents[0]["folder"], "clip.mp4")), 1))
    assert set(threading.enumerate()) <= before
