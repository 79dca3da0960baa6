import numpy as np
import pytest

from glitchwatch.core.box import WHOLE_PICTURE, Box
from glitchwatch.evaluate.boxes import bounds, is_local, lands_on

PATCH, LINE, ALL = [np.s_[20:40, 40:80]], [np.s_[50:51, :]], [np.s_[:, :]]
CORNERS = [np.s_[:10, :20], np.s_[90:, 180:]]


def mask_of(parts):
    mask = np.zeros((100, 200), bool)
    for part in parts:
        mask[part] = True
    return mask


def test_bounds():
    assert bounds(mask_of(PATCH)) == (0.2, 0.2, 0.4, 0.4)
    assert bounds(mask_of([])) is None


def test_a_mask_is_local_if_its_bounds_leave_most_of_the_picture_out():
    local = [is_local(bounds(mask_of(parts))) for parts in (PATCH, LINE, CORNERS, ALL)]
    assert local == [True, True, False, False]


@pytest.mark.parametrize(
    ("parts", "box", "lands"),
    [
        (PATCH, Box(0.2, 0.2, 0.4, 0.4), True),
        (PATCH, Box(0.6, 0.6, 0.8, 0.8), False),
        (PATCH, WHOLE_PICTURE, False),
        (ALL, WHOLE_PICTURE, True),
        (LINE, Box(0, 0.45, 1, 0.55), True),
        (CORNERS, Box(0, 0, 0.1, 0.1), True),
        (CORNERS, Box(0.4, 0.4, 0.6, 0.6), False),
    ],
)
def test_lands_on(parts, box, lands):
    mask = mask_of(parts)
    assert lands_on(box, mask, bounds(mask)) is lands
