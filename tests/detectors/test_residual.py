import hashlib

import numpy as np
import pytest

from glitchwatch.detectors import residual

ACROSS, DOWN, FLAT, DOT_PEAK = 3, 4, 5, 15


def planes(picture):
    return residual.model_inputs(picture)["planes"]


@pytest.mark.parametrize(
    "size", [(1, 1), (3, 5000), (5000, 3), (563, 1001), (1920, 1080), (2160, 3840), (4321, 7681)]
)
def test_any_size_gives_the_same_grid(size):
    result = planes(np.full((*size, 3), (10, 20, 30), np.uint8))
    assert result.shape == (16, 180, 320)
    assert result.reshape(16, -1).T.tolist() == [[10, 20, 30, 0, 0, 255] + [0] * 10] * (180 * 320)


def test_one_pixel_of_a_1080p_frame_survives_pooling():
    picture = np.full((1080, 1920, 3), 100, np.uint8)
    picture[603, 1203] = 160
    dots = planes(picture)[DOT_PEAK]
    assert np.argwhere(dots).tolist() == [[100, 200]]
    assert dots.max() == round(255 * np.log(16) / np.log(64.75))


def test_a_seam_shows_in_its_own_direction_only():
    picture = np.zeros((720, 1280, 3), np.uint8)
    picture[402:] = 200
    result = planes(picture)
    assert not result[ACROSS].any()
    assert set(np.nonzero(result[DOWN])[0]) == {100}
    assert (result[DOWN, 100, 0], result[FLAT, 100, 0]) == (64, 191)  # one row in four


def test_bands_leave_no_trace(game_frames, monkeypatch):
    whole = planes(game_frames[0][:300])
    monkeypatch.setattr(residual, "_BAND_PIXELS", 5000)
    assert np.array_equal(planes(game_frames[0][:300]), whole)


def test_the_front_end_never_changes_since_stored_models_depend_on_it():
    y, x = np.mgrid[:720, :1280]
    grey = ((x * x // 7 + y * x // 13 + y // 5) % 256).astype(np.uint8)
    digest = hashlib.sha256(planes(np.dstack([grey] * 3)).tobytes()).hexdigest()
    assert digest[:16] == "355b76d1992ad0d0"
