import hashlib
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

from glitchwatch.detectors.still.residual2 import model_inputs, pooling

ACROSS, DOWN, FLAT, COLOUR_DOTS, STUCK_CHANNEL, LEAPING_CHANNEL = 0, 1, 2, 13, 17, 18
ROW_SEAM, WHOLE_ROW_SEAM, COLUMN_SEAM = 20, 21, 22
RIDGE_PEAK, DOT_PEAK = 4, 5


def noise(shape, levels=12):
    grey = np.random.default_rng(0).integers(100, 100 + levels, shape, np.uint8)
    return np.dstack([grey] * 3)


@pytest.mark.parametrize(
    "size", [(1, 1), (3, 5000), (5000, 3), (563, 1001), (1920, 1080), (2160, 3840), (4321, 7681)]
)
def test_any_size_gives_the_same_grids(size):
    inputs = model_inputs(np.full((*size, 3), (10, 20, 30), np.uint8))
    assert inputs["detail"].shape == (6, 180, 320)
    assert inputs["texture"].shape == (24, 90, 160)
    assert np.unique(inputs["detail"].reshape(6, -1), axis=1).T.tolist() == [[10, 20, 30, 0, 0, 0]]
    assert np.unique(inputs["texture"].reshape(24, -1), axis=1).T.tolist() == [
        [0, 0, 253] + [0] * 21
    ]


def test_a_dot_as_bright_as_its_ground_survives_pooling_at_1080p():
    picture = np.full((1080, 1920, 3), 100, np.uint8)
    picture[603, 1203] = (200, 49, 100)
    inputs = model_inputs(picture)
    assert np.argwhere(inputs["detail"][DOT_PEAK]).tolist() == [[100, 200]]
    assert np.argwhere(inputs["texture"][COLOUR_DOTS]).tolist() == [[50, 100]]


@pytest.mark.parametrize("rise", [0, 90, 200, 333, 600])
def test_a_thin_line_at_any_slope_has_dots_only_at_its_ends(rise):
    picture = np.zeros((720, 1280, 3), np.uint8)
    cv2.line(picture, (0, 100), (600, 100 + rise), (0, 255, 0))
    detail = model_inputs(picture)["detail"]
    assert np.count_nonzero(detail[RIDGE_PEAK]) > 100
    assert not detail[DOT_PEAK, :, 1:149].any()


@pytest.mark.parametrize("row", [602, 603, 604])
def test_a_seam_on_any_row_shows_in_its_own_direction_only(row):
    picture = np.zeros((1080, 1920, 3), np.uint8)
    picture[row:] = 200
    texture = model_inputs(picture)["texture"]
    assert not texture[[ACROSS, COLUMN_SEAM]].any()
    assert np.flatnonzero(texture[ROW_SEAM, :, 0]).tolist() == [50]
    assert texture[WHOLE_ROW_SEAM, 50].tolist() == [255] * 160


def test_the_edge_of_a_panel_is_no_whole_seam():
    picture = np.zeros((720, 1280, 3), np.uint8)
    picture[402:, :600] = 200
    texture = model_inputs(picture)["texture"]
    assert texture[ROW_SEAM].any()
    assert not texture[WHOLE_ROW_SEAM].any()


def test_a_forced_channel_shows_where_it_is_stuck_and_where_it_leaps():
    picture = noise((720, 1280))
    picture[:, 644:, 0] = 250
    texture = model_inputs(picture)["texture"]
    assert not texture[STUCK_CHANNEL, :, :80].any()
    assert texture[STUCK_CHANNEL, :, 81:].all()
    assert set(np.nonzero(texture[LEAPING_CHANNEL])[1]) == {80}


def test_bands_leave_no_trace(game_frames, monkeypatch):
    picture = game_frames[0].repeat(2, 0)[:700]
    whole = model_inputs(picture)
    monkeypatch.setattr(pooling, "_BAND_PIXELS", 5000)
    for name, grid in model_inputs(picture).items():
        assert np.array_equal(grid, whole[name])


def test_threads_do_not_share_buffers(game_frames):
    pictures = [game_frames[0], game_frames[0][::-1]] * 4
    alone = [model_inputs(picture)["texture"] for picture in pictures[:2]]
    with ThreadPoolExecutor(2) as pool:
        together = [inputs["texture"] for inputs in pool.map(model_inputs, pictures)]
    assert np.array_equal(together, alone * 4)


@pytest.mark.parametrize(
    ("height", "expected"),
    [(360, "8113addc18233ae5"), (720, "f6d3acdce103fb0d"), (1080, "b5ef35bf384301b6")],
)
def test_the_front_end_never_changes_since_stored_models_depend_on_it(height, expected):
    y, x = np.mgrid[:height, : height * 16 // 9]
    grey = (x * x // 7 + y * x // 13 + y // 5) % 256
    picture = np.dstack([grey, grey // 3, (grey + x // 9) % 256]).astype(np.uint8)
    digest = hashlib.sha256(b"".join(x.tobytes() for x in model_inputs(picture).values()))
    assert digest.hexdigest()[:16] == expected
