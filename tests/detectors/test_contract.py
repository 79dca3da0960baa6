"""What every detector must do: each built-in one, and a studio's own behind its guard."""

from dataclasses import replace
from functools import cache, partial

import cv2
import numpy as np
import pytest

import glitchwatch
from glitchwatch.core.frame import Frame
from glitchwatch.core.state import State
from glitchwatch.detectors.change.gate import Gate
from glitchwatch.detectors.change.model import shipped_model
from glitchwatch.detectors.plugins import Plugin
from glitchwatch.detectors.registry import EVERY_FRAME, SAMPLED
from glitchwatch.pipeline.observer import Observer
from glitchwatch.profiles.profile import Profile
from tests.conftest import DATA
from tests.pipeline.scene import MAGENTA, MagentaModel, has_glitch, ns

FPS = 20


class Pink(glitchwatch.Detector):
    kinds = ("pink",)

    def feed(self, sample):
        return [sample.finding("pink")] * has_glitch(sample.frame.rgb())


MAKERS = {each.__name__: each for each in (*EVERY_FRAME, *SAMPLED)}
MAKERS["Pink"] = partial(Plugin, detector=Pink)
KINDS = {name: getattr(make, "kinds", Pink.kinds) for name, make in MAKERS.items()}


def pictures(is_broken):
    """A pan, with something for each detector after two seconds of play."""
    source = cv2.imread(str(DATA / "freedoom-0.webp"))[:300, :, ::-1]
    scene = cv2.convertScaleAbs(cv2.resize(source, (256, 144)), alpha=2)
    good = [np.roll(scene, 4 * n, 1) for n in range(56)]
    if not is_broken:
        return good

    def patched(n, colour):
        return cv2.rectangle(good[n].copy(), (60, 30), (160, 90), colour, cv2.FILLED)

    lead, wrong = good[:40], range(40, 56)
    return [
        *lead + [good[40]] * 8 + good[48:],
        *lead + [good[n] * 0 for n in wrong],
        *lead + [good[n] if n % 2 else patched(n, (20, 30, 160)) for n in wrong],
        *lead + [np.vstack([good[n - 1][: 5 * n - 170], good[n][5 * n - 170 :]]) for n in wrong],
        *lead + [good[40]] * 70,
        *lead + [patched(n, MAGENTA) for n in wrong] + [patched(55, MAGENTA)] * 30,
    ]


@cache
def samples(is_broken):
    """With all that any detector reads. Loading comes before the last glitch, and takes long."""
    observer, gate, found = Observer(Profile(), "video"), Gate(shipped_model()), []
    shown = pictures(is_broken)
    for number, pixels in enumerate(shown):
        state = State.LOADING if is_broken and 56 < len(shown) - number < 86 else State.PLAYING
        pixels.flags.writeable = False
        frame = Frame(pixels, ns(number / FPS), number, context={"game_state": state.value})
        sample = observer.see(frame, missing=False)[-1]
        found.append((sample, sample.change and gate.measure(sample.change)))
        if len(found) > 3:
            sample, measured = found[-4]
            (prediction,) = MagentaModel().examine([sample.frame.pixels])
            found[-4] = replace(
                sample, hint=measured and gate.judge(measured), prediction=prediction
            )
    return found[:-3]


def findings(name, shown, **settings):
    """Each with the time of the sample that gave it."""
    detector = MAKERS[name](Profile(loading_limit_s=1, **settings))
    found = [(each, sample.time_ns) for sample in shown for each in detector.feed(sample)]
    return found + [(each, shown[-1].time_ns) for each in detector.finish()]


@pytest.mark.parametrize("name", MAKERS)
class TestDetector:
    def test_it_is_a_detector_and_finds_nothing_in_clean_play(self, name):
        assert isinstance(MAKERS[name](Profile()), glitchwatch.Detector)
        assert findings(name, samples(False)) == []

    def test_it_can_finish_without_a_frame(self, name):
        assert not list(MAKERS[name](Profile()).finish())

    def test_its_findings_are_well_formed_and_all_end(self, name):
        found = findings(name, samples(True))
        assert found
        for finding, now_ns in found:
            assert isinstance(finding, glitchwatch.Finding)
            assert finding.kind in KINDS[name]
            assert 0.5 <= finding.score <= 1 and 0 < finding.box.area <= 1
            assert finding.start.time_ns <= finding.end.time_ns <= now_ns
        assert not any({each.key: each.ongoing for each, _ in found}.values())

    def test_two_of_them_share_nothing(self, name):
        first, second = (findings(name, samples(True)) for _ in range(2))
        assert [(f.key, f.end, f.score) for f, _ in first] == [
            (f.key, f.end, f.score) for f, _ in second
        ]

    def test_a_profile_switches_it_off(self, name):
        assert findings(name, samples(True), kinds_off=frozenset(KINDS[name])) == []
