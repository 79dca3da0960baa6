"""The contract that every painter keeps."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.kinds import PAPER_KINDS, SINGLE_FRAME_KINDS
from glitchwatch.glitchify import PRESETS, paint

PAINTERS = [("wide", kind) for kind in SINGLE_FRAME_KINDS] + [("paper", k) for k in PAPER_KINDS]
every_painter = pytest.mark.parametrize(("preset", "kind"), PAINTERS)


def noise(height, width, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)


@every_painter
def test_changes_only_what_the_mask_covers_and_mostly_shows(game_frames, preset, kind):
    shown = 0
    for seed in range(16):
        picture = game_frames[seed % len(game_frames)]
        before = picture.copy()
        painted = paint(picture, kind, seed, preset=preset)
        changed = (painted.pixels != picture) @ np.ones(3, bool)
        assert np.array_equal(picture, before)
        assert not (changed & ~painted.mask).any()
        assert not (painted.evidence & ~changed).any()
        shown += painted.visible
    assert shown >= 10


@every_painter
def test_the_seed_decides(game_frames, preset, kind):
    first, again, *others = (
        paint(game_frames[0], kind, seed, preset=preset) for seed in (1, 1, 2, 3)
    )
    assert np.array_equal(first.pixels, again.pixels)
    assert not all(np.array_equal(first.pixels, other.pixels) for other in others)
    given_severity = paint(game_frames[0], kind, 1, preset=preset, severity=first.severity)
    assert np.array_equal(first.pixels, given_severity.pixels)


@every_painter
def test_stays_in_place_as_the_camera_moves(game_frames, preset, kind):
    first, second = game_frames[1][:, :-3], game_frames[1][:, 3:]
    anchor = first if (preset, kind) == ("paper", "shapes") else None
    overlaps = []
    for seed in range(7):
        a, b = (
            paint(frame, kind, seed, preset=preset, anchor=anchor).mask for frame in (first, second)
        )
        overlaps.append((a & b).sum() / max(1, (a | b).sum()))
    # Discoloration follows the colours of single pixels, which have moved.
    assert np.median(overlaps) > (0.4 if kind == "discoloration" else 0.75)


@pytest.mark.parametrize("kind", ["missing_texture", "texture_garbage", "black_region"])
def test_an_anchor_holds_a_surface_whatever_the_scene_does(game_frames, kind):
    first, later = game_frames[:2]
    for seed in range(4):
        held = paint(later, kind, seed, anchor=first)
        assert np.array_equal(held.mask, paint(first, kind, seed).mask)


@settings(derandomize=True, deadline=None, max_examples=500)
@given(
    st.integers(1, 70),
    st.integers(1, 70),
    st.sampled_from(PAINTERS),
    st.integers(-(2**70), 2**70),
    st.sampled_from([None, 0, 1]),
)
def test_tiny_and_odd_pictures(height, width, painter, seed, severity):
    picture = noise(height, width)
    picture.flags.writeable = False
    painted = paint(picture[::-1], painter[1], seed, preset=painter[0], severity=severity)
    assert (painted.pixels.shape, painted.pixels.dtype) == (picture.shape, np.uint8)
    assert (painted.mask.shape, painted.mask.dtype) == ((height, width), np.bool_)
    assert np.array_equal(painted.pixels[~painted.mask], picture[::-1][~painted.mask])


def test_4k(game_frames):
    picture = game_frames[0].repeat(6, axis=1).repeat(6, axis=0)[:2159, :3839].copy()
    for kind in SINGLE_FRAME_KINDS:
        painted = paint(picture, kind, 5, severity=0.8)
        assert painted.pixels.shape == picture.shape
        assert painted.evidence.any(), kind


@pytest.mark.parametrize("kind", SINGLE_FRAME_KINDS)
def test_severity_adds_to_the_glitch(game_frames, kind):
    mild, severe = (
        sum(paint(game_frames[1], kind, s, severity=severity).evidence.sum() for s in range(8))
        for severity in (0, 1)
    )
    assert severe > mild


@pytest.mark.parametrize("preset", PRESETS)
def test_tearing_takes_whole_lines_from_the_other_frame(game_frames, preset):
    picture, other = game_frames[:2]
    for seed in range(8):
        painted = paint(picture, "tearing", seed, preset=preset, other=other)
        mask = painted.mask
        assert np.array_equal(painted.pixels[mask], other[mask])
        assert (mask == mask[:1]).all() or (mask == mask[:, :1]).all()
        assert 0 < painted.evidence.sum() < 0.1 * mask.sum() < 0.1 * mask.size


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"kind": "freeze"}, "Choose from: shader"),
        ({"preset": "narrow"}, "wide or paper"),
        ({"severity": 1.5}, "0 to 1"),
        ({"severity": float("nan")}, "0 to 1"),
        ({"picture": np.zeros((4, 4), np.uint8)}, "RGB"),
        ({"picture": np.zeros((4, 4, 4), np.uint8)}, "RGB"),
        ({"picture": np.zeros((4, 4, 3))}, "float64"),
        ({"picture": np.zeros((0, 4, 3), np.uint8)}, "RGB"),
        ({"other": noise(5, 5)}, "one size"),
        ({"anchor": noise(5, 5)}, "one size"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(GlitchwatchError, match=message):
        paint(**{"picture": noise(4, 4), "kind": "tearing", "seed": 0, **arguments})
