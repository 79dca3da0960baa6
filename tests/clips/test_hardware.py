"""x264 with other settings stands in for a card's encoder: NV12 in, and other headers out."""

from dataclasses import replace
from types import SimpleNamespace

import av
import numpy as np
import pytest

from glitchwatch.clips import clip, codecs, hardware
from glitchwatch.clips.encoder import Encoder
from glitchwatch.clips.planes import to_planes
from glitchwatch.clips.ring import Ring
from glitchwatch.core.frame import Frame
from glitchwatch.pipeline.tracker import Tracker
from tests.clips.made import decode
from tests.daemon.rig import until
from tests.pipeline.scene import frames, number_in

OPTIONS = {**codecs.SOFTWARE.options, "preset": "superfast"}
WORKING = codecs.Codec("libx264", OPTIONS)
LAGGING = replace(WORKING, options={"preset": "medium"})
HEADLESS = replace(WORKING, options=OPTIONS | {"flags": "+global_header"})


class Card:
    """Works for so many frames, and answers so many late."""

    name, layout = "card", "nv12"

    def __init__(self, frames, lag=0):
        self.frames_left, self.lag, self.opened = frames, lag, 0

    def open(self, size):
        self.opened += 1
        context, held = WORKING.open(size), []

        def encode(picture):
            self.frames_left -= 1
            if self.frames_left < 0:
                raise av.ExternalError(1, "the driver has restarted")
            held.extend(context.encode(picture))
            return [held.pop(0)] if len(held) > self.lag else []

        return SimpleNamespace(width=size[0], height=size[1], pix_fmt="nv12", encode=encode)


@pytest.mark.parametrize(
    ("lasts", "glitch", "used"),
    [
        (1000, 200, ["card"]),
        (1000, 10, ["libx264", "card"]),
        (45, 60, ["libx264", "card", "libx264"]),
        (0, 60, ["libx264"]),
    ],
)
@pytest.mark.parametrize("lag", [0, 3])
def test_a_clip_plays_whichever_encoders_made_it(tmp_path, monkeypatch, lasts, glitch, used, lag):
    card, stream, ring, encoder = Card(lasts, lag), list(frames(7)), Ring(), Encoder(True)
    monkeypatch.setattr(hardware.SEARCH, "found", lambda: card)
    for packet in [*(p for frame in stream for p in encoder.feed(frame)), *encoder.flush()]:
        ring.add(packet)
    video = clip.cut(ring, Tracker().manual(stream[glitch]), 7000)
    clip.write(video, tmp_path / "clip.mp4")
    names = [packet.codec for packet in video.packets]
    assert [name for n, name in enumerate(names) if not n or name != names[n - 1]] == used + [
        "libx264"
    ] * (lag > 0 and glitch == 200)
    numbers = [number_in(pixels) for _, pixels in decode(tmp_path / "clip.mp4")]
    assert numbers == list(range(numbers[0], min(210, glitch + 91)))
    assert card.opened == 1


@pytest.mark.parametrize(("codec", "fault"), [(LAGGING, "holds back"), (HEADLESS, "Invalid")])
def test_an_encoder_that_would_spoil_clips_fails_the_probe(codec, fault):
    with pytest.raises(ValueError, match=fault):
        hardware.self_test(codec)


def test_the_search_passes_over_what_fails_and_is_not_waited_for(monkeypatch):
    monkeypatch.setattr(hardware, "_may_have_card", lambda: True)
    monkeypatch.delenv(hardware.VARIABLE, raising=False)
    monkeypatch.setattr(codecs, "HARDWARE", (replace(WORKING, name="absent"), LAGGING, WORKING))
    search = hardware.Search()
    assert search.found() is None
    assert until(search.found) is WORKING
    monkeypatch.setenv(hardware.VARIABLE, "software")
    assert hardware.candidates() == []


@pytest.mark.parametrize("codec", codecs.HARDWARE[:3], ids=lambda codec: codec.name)
def test_ffmpeg_knows_every_option_of_the_real_encoders(codec):
    """It would ignore a misspelt one."""
    context = codec.open((640, 360))
    known = context.supported_options
    assert set(codec.options) <= {option.name for option in (*known.generic, *known.private)}
    assert codec.layout in [layout.name for layout in context.codec.video_formats]


@pytest.mark.parametrize("layout", ["yuv420p", "nv12"])
@pytest.mark.parametrize("size", [(640, 360), (426, 240), (320, 180)])
def test_planes_are_what_ffmpeg_makes_of_the_picture(game_frames, layout, size):
    exact = av.VideoFrame.from_ndarray(game_frames[0], format="rgb24")
    exact = exact.reformat(*size, layout, dst_colorspace="ITU709").to_ndarray().astype(int)
    error = to_planes(Frame(game_frames[0], 0, 0), size, layout) - exact
    for part in np.split(error, [size[1]]):
        assert abs(part.mean()) < 0.6
        assert np.median(np.abs(part)) <= 1


def test_an_encoder_that_answers_late_passes_the_probe():
    hardware.self_test(card := Card(1000, lag=3))
    assert card.opened == 1
