import random

import numpy as np
import pytest

from glitchwatch.core.frame import Frame
from glitchwatch.pipeline.pipeline import Pipeline
from glitchwatch.pipeline.sampled import SampledDetectors
from glitchwatch.profiles.profile import Profile, Region
from glitchwatch.runs.examiner import END
from tests.pipeline.scene import GLITCH_BOX, MAGENTA, MagentaModel, frames, ns, picture


class Driven:
    def __init__(self, stream=()):
        self.pipeline, self.examined, self.recorded, self._latest = Pipeline(), [], [], {}
        self._sampled = SampledDetectors(Profile())
        for frame in stream:
            self.route(self.pipeline.feed(frame))

    def route(self, routing):
        self.recorded += [step.sequence for step in routing.record if step.frame]
        for step in routing.examine:
            found = MagentaModel().examine([step.frame.rgb()])[0] if step.frame else None
            self.examined += [step.sequence] * bool(step.frame)
            self._latest |= {
                i.number: i for i in self.pipeline.track(self._sampled.feed(step, found))
            }

    def spans(self):
        self.route(self.pipeline.flush())
        last = self.pipeline.track(self._sampled.finish(END)) + self.pipeline.finish()
        incidents = self._latest | {i.number: i for i in last}
        return [(i.start.time_ns / 1e9, i.end.time_ns / 1e9) for i in incidents.values()]


def still(times_s, glitches=()):
    return [Frame(picture(0, n in glitches), ns(time), n) for n, time in enumerate(times_s)]


@pytest.mark.parametrize("fps", [24, 30, 60, 144])
def test_five_frames_a_second_are_examined_and_thirty_recorded(fps):
    run = Driven(still(n / fps for n in range(4 * fps)))
    assert len(run.examined) == 20
    assert len(run.recorded) == pytest.approx(4 * min(fps, 30), abs=3)
    assert set(run.examined) <= set(run.recorded)


def test_an_uneven_thirty_a_second_is_recorded_whole():
    jitter = random.Random(0)
    run = Driven(still(n / 30 + jitter.uniform(0, 0.025) for n in range(300)))
    assert run.recorded == list(range(300))


@pytest.mark.parametrize("number", range(61, 72, 2))
def test_a_glitch_of_one_frame_in_a_moving_game_is_examined_and_recorded(game_frames, number):
    def panning():
        for n in range(90):
            pixels = np.roll(game_frames[0][::2, ::2], 3 * n, axis=1)
            if n == number:
                pixels[40:80, 100:172] = MAGENTA  # a twentieth of the picture
            yield Frame(pixels, ns(n / 60), n)

    run = Driven(panning())
    assert run.spans() == [(pytest.approx(number / 60),) * 2]
    assert number in run.recorded


def test_endless_surprises_cost_two_extra_frames_a_second():
    run = Driven(still((n / 60 for n in range(1200)), glitches=range(3, 1200, 36)))
    assert 100 + 30 < len(run.examined) <= 100 + 40 + 10


def test_times_come_from_timestamps_at_a_variable_rate():
    times = [n / 60 for n in range(300)] + [5 + n / 20 for n in range(100)]
    assert Driven(still(times, glitches=range(360, 370))).spans()[0][0] == pytest.approx(8.0)


def test_a_glitch_lasts_as_long_as_its_frame_stays_on_show():
    run = Driven(still([0, 0.03, 0.06, 60, 60.1], glitches=[2]))
    assert run.spans() == [(0.06, 60)]
    assert run.pipeline.coverage.examined_ns == run.pipeline.coverage.duration_ns


def test_the_frame_that_stays_is_examined_though_no_sample_fell_on_it():
    run = Driven(still([0, 0.03]))
    run.route(run.pipeline.wait(ns(0.1)))
    assert run.examined == [0]
    run.route(run.pipeline.wait(ns(0.3)))
    assert run.examined == [0, 1]


def test_dropped_frames_and_outages_are_not_examined_time():
    run = Driven(frame for frame in frames(10) if not 60 <= frame.sequence < 150)
    run.route(run.pipeline.wait(ns(15), unchanged=False))
    run.route(run.pipeline.wait(ns(20)))
    seen = run.pipeline.coverage
    assert (seen.frames, seen.dropped, seen.duration_ns) == (210, 90, ns(20))
    assert seen.examined_ns / 1e9 == pytest.approx(7, abs=0.5)


def test_a_frame_that_the_detector_failed_on_vouches_for_nothing():
    pipeline, sampled = Pipeline(), SampledDetectors(Profile())
    for frame in still([0, 1, 2]):
        for step in pipeline.feed(frame).examine:
            assert pipeline.track(sampled.feed(step, None)) == []
    seen = pipeline.coverage
    assert (seen.failed, seen.examined, seen.examined_ns) == (3, 0, 0)


def test_a_change_in_an_ignored_region_is_not_suspicious():
    def extra_frames(pipeline):
        stream = still((n / 30 for n in range(18)), glitches=[8])
        steps = [step for frame in stream for step in pipeline.feed(frame).examine]
        return [step.sequence for step in steps if step.priority]

    assert 8 in extra_frames(Pipeline())
    assert 8 not in extra_frames(Pipeline(Profile(ignored=(Region(GLITCH_BOX),))))
