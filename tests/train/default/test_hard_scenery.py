import numpy as np
import pytest

from glitchwatch.train.default.hard_scenery import with_mist, with_surface


@pytest.mark.parametrize("size", [(180, 320), (481, 641)])
def test_a_surface_covers_the_lower_half_with_detail_and_leaves_the_picture_alone(size):
    picture = np.full((*size, 3), 128, np.uint8)
    for seed in range(6):
        art = with_surface(picture, np.random.default_rng(seed))
        assert (art.shape, art.dtype) == (picture.shape, picture.dtype)
        assert np.abs(np.diff(art[size[0] // 2 :].astype(int), axis=0)).mean() > 0.5
    assert (picture == 128).all()


def test_mist_pales_part_of_a_dark_picture():
    picture = np.full((180, 320, 3), 20, np.uint8)
    for seed in range(6):
        art = with_mist(picture, np.random.default_rng(seed))
        assert (art.shape, art.dtype) == (picture.shape, picture.dtype)
        assert 0.2 < (art.min(2) > 110).mean() < 0.8
