from dataclasses import replace

import numpy as np
import pytest

from glitchwatch.capture.files.search import read_picture
from glitchwatch.core.box import WHOLE_PICTURE
from glitchwatch.core.device import Device
from glitchwatch.core.frame import Frame
from glitchwatch.core.kinds import SINGLE_FRAME_KINDS
from glitchwatch.core.odds import sigmoid
from glitchwatch.detectors.still.ensemble import Ensemble
from glitchwatch.detectors.still.profiled import Judge
from glitchwatch.detectors.still.second_stage import Fusion, second_stage_for, shipped_stage
from glitchwatch.pipeline.sampled import SampledDetectors
from glitchwatch.pipeline.steps import Step
from glitchwatch.profiles.profile import Profile, Region
from tests.conftest import DATA
from tests.pipeline.scene import ns, picture, predicted


@pytest.mark.parametrize(
    ("first", "kind", "own", "is_glitch"),
    [
        (9, "black_region", 2, False),
        (9, "black_region", 3.6, True),
        (-3, "black_region", 6, True),
        (2, "missing_texture", -5, True),
        (2, "dotted_lines", -5, True),
        (0.5, "dotted_lines", -5, False),
    ],
)
def test_a_black_region_needs_both_stages(first, kind, own, is_glitch):
    fusion = Fusion(first_stage="", weight=0.5, threshold=4, first_alone=1)
    assert (fusion.margin(first, kind, own) >= 0) == is_glitch


@pytest.mark.parametrize(
    ("profile", "is_glitch"),
    [
        (Profile(), True),
        (Profile(kinds_off=frozenset(SINGLE_FRAME_KINDS)), False),
        (Profile(ignored=(Region(WHOLE_PICTURE),)), False),
    ],
)
def test_it_finds_what_the_first_stage_missed_unless_a_profile_hides_it(profile, is_glitch):
    broken = read_picture(DATA / "regression" / "fault-torcs-texture_garbage.webp")
    judged = shipped_stage().judge(broken, predicted(0.3, "shapes"), profile)
    assert judged.glitch == is_glitch
    assert judged.kind == ("texture_garbage" if is_glitch else "shapes")


def test_it_leaves_other_and_calibrated_models_alone():
    default = Ensemble("default", Device.CPU)
    assert second_stage_for(default, None) and second_stage_for(
        default, Judge(default.info, Profile())
    )
    assert not second_stage_for(default, Judge(default.info, Profile(), {"shapes": 0.9}))
    assert not second_stage_for(Ensemble("paper", Device.CPU), None)


@pytest.mark.parametrize(
    ("first", "second", "is_found", "most_checks"),
    [(6, -2, False, 11), (-1, 4, True, 13), (-3, 9, False, 0)],
)
def test_what_comes_into_view_is_checked_now_and_then(first, second, is_found, most_checks):
    checks = []

    def second_stage(pixels, seen):
        checks.append(pixels.any())
        return replace(seen, score=sigmoid(second)) if pixels.any() else seen

    sampled, found = SampledDetectors(Profile(), second_stage=second_stage), []
    for number in range(50):
        frame = Frame(picture() * np.uint8(number > 0), ns(number / 5), number)
        prediction = predicted(sigmoid(first if number else -5))
        found += sampled.feed(Step(frame.time_ns, number, frame), prediction).findings
    assert bool(found) == is_found
    assert sum(checks) <= most_checks


@pytest.mark.parametrize("by_heartbeats", [False, True])
def test_a_picture_that_changes_just_after_a_check_and_then_stays_is_checked(by_heartbeats):
    def second_stage(pixels, seen):
        return replace(seen, score=sigmoid(5 if pixels.any() else -5))

    sampled, found = SampledDetectors(Profile(), second_stage=second_stage), []
    for number in range(20):
        frame = Frame(picture() * np.uint8(number > 1), ns(number / 5), number)
        step = Step(frame.time_ns, number, frame, still=number > 2)
        if by_heartbeats and number > 2:
            step = Step(frame.time_ns, 2)
        found += sampled.feed(step, step.frame and predicted(0.5)).findings
    assert found
