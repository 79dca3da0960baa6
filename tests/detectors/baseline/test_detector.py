from dataclasses import replace

import cv2
import numpy as np
import pytest

from glitchwatch.capture.files.video import Video
from glitchwatch.core.box import Box
from glitchwatch.detectors.baseline.change import SAME, directions, surely_same
from glitchwatch.profiles.file import read_profile
from tests.cli.programs import write_video
from tests.detectors.baseline.tours import baseline_of, build, compare, pan, still, world

BALL = Box(0.42, 0.5, 0.58, 0.76)


def with_thing(left=130):
    """A car, 4% of the picture, that goes along with the camera."""
    thing = cv2.resize(still("torcs-0"), (56, 44), interpolation=cv2.INTER_AREA)

    def paint(pixels, tour_s):
        place = left(tour_s) if callable(left) else left
        pixels[100:144, place : place + 56] = thing

    return paint


THING = Box(130 / 320, 100 / 180, 186 / 320, 144 / 180)


@pytest.fixture(scope="module")
def neverball():
    return baseline_of(build("good-1"))


def test_another_launch_of_a_good_build_passes(neverball):
    result = compare(build("good-2"), neverball)
    assert result.findings == [] and result.coverage > 0.6  # it goes on past the baseline's end


def test_a_missing_ball_and_a_wrong_texture_are_each_one_change(neverball):
    (ball,), (walls,) = (compare(build(n), neverball).findings for n in ("no-ball", "brick-walls"))
    assert ball.kind == "regression" and ball.box.overlap(BALL) > 0.5
    assert ball.end.time_ns - ball.start.time_ns > 2e9 and 0.5 < ball.score <= 1
    shown, was = (f.pixels[BALL.slices(270, 480)].astype(int) for f in (ball.worst, ball.baseline))
    assert np.abs(shown - was).mean() > 25
    assert directions(ball.change) @ directions(walls.change) < SAME


@pytest.mark.parametrize(("fps", "start_s", "speed"), [(60, 0.3, 1), (13, 1.1, 1.7), (25, 0, 0.5)])
def test_frame_rate_start_speed_and_size_do_not_matter(fps, start_s, speed):
    frames = pan(2.1, fps, start_s, speed)
    larger = (replace(f, picture=cv2.resize(f.pixels, (854, 480))) for f in frames)
    result = compare(larger, baseline_of(pan(6)))
    assert (result.findings, result.coverage) == ([], 1)


def test_a_view_that_the_baseline_lacks_is_neither_a_regression_nor_covered():
    half = compare(pan(8, fps=10), baseline_of(pan(3)))
    assert half.findings == [] and 0.35 < half.coverage < 0.65
    other = compare(pan(2, scenery=world("openttd")), baseline_of(pan(3)))
    assert (other.findings, other.coverage) == ([], 0)


def test_a_hud_does_not_make_a_strange_place_known():
    def hud(pixels, _):
        pixels[110:] = world("openttd")[:70, :320]

    result = compare(pan(2.5, start_s=6, paint=hud), baseline_of(pan(3, paint=hud)))
    assert (result.findings, result.coverage) == ([], 0)


def test_a_bug_that_changes_the_whole_picture_is_placed_by_the_views_around_it():
    def paint(pixels, tour_s):
        if 1 <= tour_s < 3:
            pixels[:] = world("openttd")[:, round(100 * tour_s) :][:, :320]

    result = compare(pan(4.1, paint=paint), baseline_of(pan(5)))
    assert result.coverage == 1
    assert max(each.box.area for each in result.findings) > 0.5


def test_a_thing_that_is_elsewhere_passes_and_one_that_is_gone_does_not():
    baseline = baseline_of(pan(3, paint=with_thing()))
    moved = with_thing(lambda tour_s: round(20 + 10 * tour_s))
    assert compare(pan(2.6, paint=moved), baseline).findings == []
    (gone,) = compare(pan(2.6), baseline).findings
    assert gone.box.overlap(THING) > 0.5


def test_what_differs_in_one_view_only_passes():
    def paint(pixels, tour_s):
        if 1 <= tour_s < 1.5:
            with_thing()(pixels, tour_s)

    assert compare(pan(3, paint=paint), baseline_of(pan(3))).findings == []


def test_what_differs_between_two_good_runs_varies_anyway():
    def runs(second):
        return baseline_of(pan(3, paint=with_thing()), pan(3, start_s=0.2, paint=second))

    def elsewhere_too(pixels, tour_s):  # so that the first run is the better match
        pixels[:40] = pixels[:40, ::-1]

    assert compare(pan(2.6), runs(elsewhere_too)).findings == []
    assert len(compare(pan(2.6), runs(with_thing())).findings) == 1


def test_darker_light_is_one_change():
    frames = (replace(f, picture=cv2.convertScaleAbs(f.pixels, alpha=0.7)) for f in build("good-1"))
    (found,) = compare(list(frames)[:75], baseline_of(build("good-1"))).findings
    assert found.box.area > 0.5


def test_a_video_with_no_colour_tags_passes_either_way(tmp_path):
    """FFmpeg writes it as BT.601, and at this size it is read as BT.709."""

    def vivid(pixels, _):
        pixels[100:] = pixels[100:] // 4 + np.uint8([0, 190, 0])

    right = list(pan(2.6, fps=6, paint=vivid))
    large = (replace(f, picture=cv2.resize(f.pixels, (1280, 720))) for f in right)
    with Video(write_video(tmp_path / "untagged.mp4", large)) as video:
        wrong = list(video.frames())
    assert right[0].pixels[110:, :, 1].mean() - wrong[0].pixels[440:, :, 1].mean() > 20
    assert compare(wrong, baseline_of(right)).findings == []
    assert compare(right, baseline_of(wrong)).findings == []


def test_a_change_is_surely_the_same_in_another_launch_and_not_when_it_has_gone_further():
    def darker(name, alpha):
        frames = [
            replace(f, picture=cv2.convertScaleAbs(f.pixels, alpha=alpha)) for f in build(name)
        ]
        return compare(frames[:50], baseline_of(build("good-1"))).findings[0].change

    dusk, again, night = darker("good-1", 0.75), darker("good-2", 0.75), darker("good-1", 0.4)
    assert surely_same(dusk, again) and not surely_same(dusk, night)
    assert directions(dusk) @ directions(night) >= SAME


def test_a_profile_hides_a_region(tmp_path):
    (tmp_path / "game.toml").write_text("[[ignore]]\nbox = [0.39, 0.54, 0.6, 0.82]\n")
    profile = read_profile(tmp_path / "game.toml").profile
    baseline = baseline_of(pan(3, paint=with_thing()), ignored=profile.ignored_boxes)
    assert compare(pan(2.6), baseline, profile).findings == []


def test_a_view_of_another_level_is_never_the_match():
    def in_level(name):
        return pan(1.6, context=lambda _: {"level": name} if name else {})

    baseline = baseline_of(in_level("docks"))
    coverages = [compare(in_level(name), baseline).coverage for name in ("docks", "yard", None)]
    assert coverages == [1, 0, 1]


def test_the_camera_places_a_run_in_which_nothing_looks_the_same():
    def pose(tour_s):
        return {"camera": [tour_s * 3, 2, 0], "camera_rotation": [0, 90, 0]}

    baseline = baseline_of(pan(3, context=pose))
    result = compare(pan(2.1, scenery=world("openttd"), context=pose), baseline)
    assert result.coverage == 1 and result.findings
    turned = pan(
        2.1, scenery=world("openttd"), context=lambda s: pose(s) | {"camera_rotation": [0] * 3}
    )
    assert compare(turned, baseline).coverage == 0


def test_a_camera_that_stands_still_places_nothing():
    def pose(_):
        return {"camera": [0, 0, -10], "camera_rotation": [0, 0, 0]}

    baseline = baseline_of(pan(2, context=pose))
    assert compare(pan(1.1, scenery=world("openttd"), context=pose), baseline).coverage == 0
