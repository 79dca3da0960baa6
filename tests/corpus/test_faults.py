"""The rules that keep or drop a fault."""

import numpy as np
import pytest

from glitchwatch.corpus.recording.faults import CleanPair, FaultyFrame

MAGENTA = (255, 0, 255)


@pytest.fixture
def clean(game_frames):
    return game_frames[0] // 2 + 60


def painted(pixels, rows, colour=MAGENTA):
    pixels = pixels.copy()
    pixels[:rows] = colour
    return pixels


def test_the_mask_leaves_out_what_moves_anyway(clean):
    after, faulty = clean.copy(), painted(clean, 90)
    after[300:310], faulty[300:310] = 0, 20
    mask = CleanPair(clean, after).mask(FaultyFrame("missing_texture", faulty))
    assert mask[:90].all()
    assert not mask[90:].any()


@pytest.mark.parametrize(
    ("name", "rows", "colour", "kept"),
    [
        ("missing_texture", 3, MAGENTA, False),
        ("missing_texture", 4, MAGENTA, True),
        ("missing_texture", 340, MAGENTA, False),
        ("missing_texture", 90, 0, False),
        ("black_texture", 90, 0, True),
        ("blown_exposure", 340, 255, True),
        ("blown_exposure", 340, 230, False),
        ("blown_exposure", 360, 255, False),
    ],
)
def test_what_is_kept(clean, name, rows, colour, kept):
    mask = CleanPair(clean, clean).mask(FaultyFrame(name, painted(clean, rows, colour)))
    assert (mask is not None) == kept


def test_motion_alone_is_no_fault(clean):
    before, between, after = (np.roll(clean, shift, axis=1) for shift in (0, 15, 30))
    assert CleanPair(before, after).mask(FaultyFrame("wireframe", between)) is None


def test_an_old_frame_that_nothing_drew_over_is_no_fault(clean):
    old = np.roll(clean, 80, axis=1)
    assert CleanPair(clean, clean).mask(FaultyFrame("missing_clear", old, stale=old)) is None
