import cv2
import numpy as np
import pytest

from glitchwatch.train.change import scenes
from glitchwatch.train.change.examples import MAKERS
from glitchwatch.train.change.scenes import FRAMES, LEAD, Label


@pytest.fixture
def clean(game_frames):
    return [np.roll(game_frames[0], 3 * n, 1) for n in range(FRAMES)]


@pytest.mark.parametrize("make", MAKERS, ids=lambda make: make.__name__)
def test_a_scene_is_labelled_where_it_was_changed_and_spoils_no_footage(make, clean, game_frames):
    copies, other = [each.copy() for each in clean], cv2.flip(game_frames[-1], 0)
    made = [
        scene for seed in range(4) if (scene := make(np.random.default_rng(seed), clean, other))
    ]
    assert made
    assert np.array_equal(clean, copies)
    for scene in made:
        labels = {label for label, _ in scene.lessons.values()}
        assert (labels == {Label.CLEAN}) == make.__module__.endswith("lookalikes")
        assert {each.shape for each in scene.pictures} == {clean[0].shape}
        for at, (label, mask) in scene.lessons.items():
            if label is not Label.CLEAN:
                right = [clean[0]] * FRAMES if scene.pictures[1] is clean[0] else clean
                before, after = ((scene.pictures[n] != right[n]).any(2) for n in (at - 1, at))
                assert not mask[~(before | after)].any()
                assert not (label is Label.ONSET and before.any())
                assert not (label is Label.RECOVERY and after.any())


@pytest.mark.parametrize(
    ("wrong", "is_flicker"), [("X.......", 0), ("XXX.....", 0), ("X.X.X.X.", 1)]
)
def test_only_what_keeps_swinging_is_taught_as_a_flicker(clean, wrong, is_flicker):
    shown = [255 - p if mark == "X" else p for p, mark in zip(clean[LEAD:], wrong, strict=False)]
    assert bool(scenes.flickering("surface", clean, shown)) == is_flicker
