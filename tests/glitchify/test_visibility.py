import numpy as np
import pytest

from glitchwatch.glitchify import paint, visibility


def grey(level):
    return np.full((360, 640, 3), level, np.uint8)


def seen(before, where, value):
    after, mask = before.copy(), np.zeros(before.shape[:2], np.uint8)
    after[where], mask[where] = value, 255
    return visibility.of_change(before, after, mask)[1]


def test_a_thin_change_must_be_stronger_than_a_wide_one():
    line, patch = np.s_[100, :200], np.s_[:60, :60]
    assert seen(grey(100), line, 160)
    assert not seen(grey(100), line, 125)
    assert seen(grey(100), patch, 125)
    assert not seen(grey(100), patch, 110)
    assert not seen(grey(0), np.s_[:3, :3], 255)


def test_black_on_black_is_not_seen_just_because_it_crosses_a_caption():
    picture = grey(0)
    picture[100:104, 100:200] = 255
    assert not seen(picture, np.s_[50:200, 50:300], 0)


@pytest.mark.parametrize(
    ("kind", "level"),
    [
        ("black_region", 4),
        ("stuttering", 128),
        ("triangulation", 128),
        ("tearing", 128),
        ("parallel_lines", 128),
        ("shapes", 15),
    ],
)
def test_what_a_flat_picture_cannot_show(kind, level):
    assert not any(paint(grey(level), kind, seed, preset="paper").visible for seed in range(8))


def test_a_tear_shows_only_if_its_seam_does():
    before, mask = grey(100), np.zeros((360, 640), np.uint8)
    mask[180:] = 255
    after = before.copy()
    after[250:300, 100:500] = 255  # something moved, far from the seam
    assert not visibility.of_seams(before, after, mask)[1]
    after[180:250, 100:500] = 255
    evidence, visible = visibility.of_seams(before, after, mask)
    assert visible
    assert set(np.nonzero(evidence)[0]) == {180}
