"""Which frames the still model is spent on."""

from dataclasses import replace

import numpy as np
import pytest

from glitchwatch.core.frame import Frame
from glitchwatch.detectors.contract import Detector
from glitchwatch.runs.recorder import Origin
from glitchwatch.scanning.file import BlockingStream
from glitchwatch.scanning.recording import FileRecording
from glitchwatch.store.record import Source
from tests.daemon.rig import make_run
from tests.pipeline.scene import MagentaModel, frames, ns, number_in, picture, predicted

ORIGIN = Origin(Source(type="video", name="", stream=1))


class Noting(MagentaModel):
    def __init__(self, clean_score=0.1):
        self.read, self._clean = [], predicted(clean_score)

    def examine(self, pictures):
        self.read += [int(each[-1, -1, 0]) for each in pictures]
        return [seen if seen.glitch else self._clean for seen in super().examine(pictures)]


def calm(count):
    """One small thing moves. The last pixel holds the frame's number."""
    for number in range(count):
        pixels = picture()
        pixels[20:28, number : number + 8], pixels[-1, -1, 0] = 200, number
        yield Frame(pixels, ns(number / 30), number)


def scan(stream_frames, model, provider="cpu", plugins=()):
    run = make_run(None, model, plugins=plugins)
    run.model = replace(run.model, provider=lambda: provider)
    stream = BlockingStream(run, ORIGIN, recording := FileRecording(run, ORIGIN))
    for frame in stream_frames:
        stream.feed(frame)
    stream.end()
    stream.close()
    return stream.account(), recording.incidents


def test_a_calm_view_is_read_every_other_time_and_its_last_frame_always():
    account, _ = scan(calm(55), model := Noting())
    assert (model.read, account.frames_examined) == ([0, 12, 24, 36, 48, 54], 10)


def test_a_doubtful_view_is_read_every_time():
    scan(calm(55), model := Noting(clean_score=0.4))
    assert model.read == list(range(0, 55, 6))


def test_a_view_that_moves_is_read_every_time(game_frames):
    panning = (np.roll(game_frames[0][::4, ::4], n, axis=1) for n in range(55))
    scan((Frame(pixels, ns(n / 30), n) for n, pixels in enumerate(panning)), model := Noting())
    assert len(model.read) >= 10


@pytest.mark.parametrize(("dot", "reads"), [(False, 1), (True, 2)])
def test_a_repeat_is_not_read_again_unless_a_pixel_differs(dot, reads):
    stills = [picture(glitch=True) for _ in range(60)]
    for pixels in stills[30:] * dot:
        pixels[1, 1, 0] += 1
    _, found = scan((Frame(x, ns(n / 30), n) for n, x in enumerate(stills)), model := Noting())
    assert (len(model.read), [each["kind"] for each in found]) == (reads, ["missing_texture"])


def test_a_gpu_examines_every_frame_and_a_studios_detector_still_gets_five_a_second():
    given = []

    class Own(Detector):
        kinds = ("own",)

        def feed(self, sample):
            given.append(number_in(sample.frame.rgb()))
            return []

    account, found = scan(frames(2, [range(20, 50)]), Noting(), "cuda", (Own,))
    assert (account.frames_examined, len(found)) == (60, 1)
    assert {*range(0, 60, 6), 59} <= set(given) and len(given) <= 15
