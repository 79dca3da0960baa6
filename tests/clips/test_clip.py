from dataclasses import replace
from itertools import pairwise

import av
import numpy as np
import pytest

from glitchwatch.clips import clip
from glitchwatch.clips.encoder import Encoder, clip_size
from glitchwatch.clips.ring import Ring
from glitchwatch.core.frame import ChannelOrder, Frame
from glitchwatch.pipeline.tracker import Tracker
from tests.clips.made import decode, duration_s, shown_at
from tests.pipeline.scene import frames, has_glitch, ns, number_in, picture


def fill(ring, stream):
    encoder = Encoder()
    for frame in stream:
        ring.add(encoder.encode(frame))
    return ring


def save(tmp_path, stream, glitch, now_s=None):
    stream = list(stream)
    now_ms = (ns(now_s) if now_s else stream[-1].time_ns) // 1_000_000
    video = clip.cut(fill(Ring(), stream), Tracker().manual(stream[glitch]), now_ms)
    clip.write(video, tmp_path / "clip.mp4")
    assert duration_s(tmp_path / "clip.mp4") == pytest.approx(video.duration_s, abs=0.002)
    return video.offset_s(video.glitch_ms), tmp_path / "clip.mp4"


def timed(times_s, size=(160, 96)):
    return [Frame(picture(n, size=size), ns(time), n) for n, time in enumerate(times_s)]


def test_a_clip_has_every_frame_from_five_seconds_before_to_three_after(tmp_path):
    offset_s, path = save(tmp_path, frames(14), glitch=250)
    decoded = decode(path)
    assert [number_in(pixels) for _, pixels in decoded] == list(range(90, 341))
    assert number_in(shown_at(decoded, offset_s)) == 250
    assert number_in(shown_at(decoded, offset_s - 0.001)) == 249


def test_a_clip_is_what_browsers_play(tmp_path):
    """Field report 19: the MP4 will not play in a browser."""
    _, path = save(tmp_path, frames(1), glitch=10)
    data = path.read_bytes()
    assert data.index(b"moov") < data.index(b"mdat")
    with av.open(str(path)) as container:
        codec = container.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt, codec.codec_tag) == ("h264", "yuv420p", "avc1")
        tags = codec.colorspace, codec.color_primaries, codec.color_trc, codec.color_range
        assert tags == (1, 1, 1, 1)


@pytest.mark.parametrize("order", ChannelOrder)
def test_colours_survive_in_any_channel_order(tmp_path, order):
    colours = np.array([[255, 0, 0], [0, 255, 0], [0, 0, 255], [200, 150, 30]], np.uint8)
    rgba = np.dstack([np.tile(colours.repeat(16, 0), (32, 1, 1)), np.zeros((32, 64), np.uint8)])
    pixels = np.ascontiguousarray(rgba[..., ["rgba".index(name) for name in order.value]])
    _, path = save(tmp_path, [Frame(pixels, 0, 0, order)], glitch=0)
    assert np.abs(decode(path)[0][1][16, 8::16].astype(int) - colours).max() <= 5


@pytest.mark.parametrize(
    ("size", "expected"),
    [
        ((1512, 949), (1146, 720)),
        ((853, 480), (852, 480)),
        ((3840, 1085), (1280, 362)),
        ((1080, 1920), (540, 960)),
        ((2560, 1440), (1280, 720)),
        ((1, 1), (2, 2)),
        ((4000, 1), (1280, 2)),
    ],
)
def test_any_size_gives_a_playable_clip(tmp_path, size, expected):
    """Field report 17: odd dimensions stop the encoder."""
    _, path = save(tmp_path, timed([0, 0.1], size), glitch=1)
    assert clip_size(size) == expected
    assert [pixels.shape[1::-1] for _, pixels in decode(path)] == [expected] * 2


def test_equal_and_backward_timestamps(tmp_path):
    """Field report 18: equal timestamps abort the recording."""
    offset_s, path = save(tmp_path, timed([0, 0.016, 0.016, 0.015, 0.033, 3]), glitch=2)
    assert duration_s(path) == pytest.approx(3, abs=0.1)
    assert number_in(shown_at(decode(path), offset_s)) == 2


def test_a_change_of_resolution_takes_the_size_at_the_glitch(tmp_path):
    stream = [
        replace(frame, picture=picture(frame.sequence, frame.sequence == 45, (320, 180)))
        if 30 <= frame.sequence < 60
        else frame
        for frame in frames(3)
    ]
    offset_s, path = save(tmp_path, stream, glitch=45)
    decoded = decode(path)
    assert [pixels.shape for _, pixels in decoded] == [(180, 320, 3)] * 90
    assert [time_s for time_s, pixels in decoded if has_glitch(pixels)] == [pytest.approx(offset_s)]


def test_a_still_screen_before_and_after_fills_the_clip(tmp_path):
    offset_s, path = save(tmp_path, timed([0, 0.03, 0.06, 600]), glitch=3, now_s=700)
    decoded = decode(path)
    assert (offset_s, duration_s(path)) == (5, pytest.approx(8))
    assert [number_in(shown_at(decoded, time_s)) for time_s in (0, 4.99, 5, 7.99)] == [2, 2, 3, 3]
    assert max(b[0] - a[0] for a, b in pairwise(decoded)) <= 0.5


def test_an_offset_survives_being_cut_to_microseconds():
    video = clip.Clip([], 0, 20_000, 0, 0)
    assert all(int(video.offset_s(ms) * 1e6) == ms * 1000 for ms in range(20_000))


@pytest.mark.parametrize("limits", [{"max_ms": 3000}, {"max_bytes": 12_000}])
def test_the_ring_is_capped_and_starts_on_a_keyframe(limits):
    ring = fill(Ring(**limits), frames(10))
    packets = ring.between(0, 10_000)
    assert packets[0].keyframe
    assert 30 <= len(packets) < 200
    assert sum(len(p.data) for p in packets) == ring.size_bytes <= limits.get("max_bytes", 1e9)
    assert packets[-1].time_ms - packets[0].time_ms <= limits.get("max_ms", 1e9)


def test_no_clip_rather_than_one_without_the_glitch():
    stream = list(frames(6))
    assert clip.cut(fill(Ring(max_ms=3000), stream), Tracker().manual(stream[45]), 6000) is None


@pytest.mark.parametrize("times_s", [[n / 3 for n in range(31)], [0, 0.3, 10]])
def test_a_clip_reaches_a_moment_that_came_after_the_last_recorded_one(tmp_path, times_s):
    stream = timed(times_s)
    marked = Tracker().manual(replace(stream[-1], time_ns=ns(10.15)))
    video = clip.cut(fill(Ring(), stream), marked, now_ms=10_000)
    clip.write(video, tmp_path / "clip.mp4")
    offset_s = video.offset_s(video.glitch_ms)
    assert video.start_ms + round(offset_s * 1000) == 10_150
    assert 5 <= offset_s < duration_s(tmp_path / "clip.mp4")
    assert number_in(shown_at(decode(tmp_path / "clip.mp4"), offset_s)) == len(stream) - 1
