from pathlib import Path

import cv2
import numpy as np
import pytest

from glitchwatch.corpus.manifest import Game, Still
from glitchwatch.corpus.samples import fit_height, tearing_partner, through_h264


def test_the_tearing_partner_is_of_the_same_scene_and_nearest_to_100_frames_away():
    stills = [Still(Path(f"a{i}"), "a", 0.8 * i) for i in range(6)]
    alone = Still(Path("b"), "b", 100 / 30)
    game = Game("game", "test", (*stills, alone))
    assert tearing_partner(game, stills[0]) == stills[4]
    assert tearing_partner(game, stills[5]) == stills[1]
    assert tearing_partner(game, alone) is None


@pytest.mark.parametrize(("rows", "columns"), [(180, 320), (360, 640), (1080, 1920)])
def test_fit_height_keeps_the_aspect_and_the_picture(game_frames, rows, columns):
    fitted = fit_height(game_frames[0], rows)
    assert fitted.shape == (rows, columns, 3)
    assert fitted.mean((0, 1)) == pytest.approx(game_frames[0].mean((0, 1)), abs=0.5)


def test_h264_loses_more_at_a_higher_crf_and_always_the_same(game_frames):
    frame = game_frames[0]
    fine, coarse = through_h264(frame, 18), through_h264(frame, 35)
    assert 25 < cv2.PSNR(frame, coarse) < cv2.PSNR(frame, fine) - 2 < 50
    assert np.array_equal(fine, through_h264(frame, 18))


@pytest.mark.parametrize("size", [(1, 1), (3, 6), (37, 65)])
def test_h264_keeps_any_size_and_its_colours(size):
    picture = np.full((*size, 3), (200, 90, 30), np.uint8)
    result = through_h264(picture, 23)
    assert result.shape == picture.shape
    assert np.abs(result.astype(int) - picture).max() <= 5
