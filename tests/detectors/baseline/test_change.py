import numpy as np

from glitchwatch.detectors.baseline.cells import Cells
from glitchwatch.detectors.baseline.change import Change, surely_same


def floor(number, lab):
    return Cells(np.eye(384, dtype=np.float32)[[number]], np.float32([lab]))


def test_a_vivid_floor_that_turns_to_wood_is_not_the_one_that_turned_to_brick():
    blue = floor(0, [35, 25, -45])
    brick, again, wood = (
        Change.of(floor(1, lab), blue, is_tint=False).packed()
        for lab in ([42, 17, -28], [41, 17, -29], [42, 21, -12])
    )
    assert surely_same(brick, again) and not surely_same(brick, wood)
