"""Hides a profile's ignored regions from the model.

Leaving their cells out afterwards would not do: a model's view of one cell reaches far, and some
models have no cells. So the regions are painted over first, with the blurred colours around them.
"""

import math
from collections.abc import Sequence
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.box import Box
from glitchwatch.core.frame import Pixels
from glitchwatch.motion.view import spread

_GRID = 128, 72


def covered(boxes: Sequence[Box], height: int, width: int) -> NDArray[np.bool_]:
    """The cells of such a grid that any box touches."""
    cells = np.zeros((height, width), bool)
    for box in boxes:
        cells[box.slices(height, width)] = True
    return cells


def painted_over(picture: Pixels, boxes: Sequence[Box]) -> Pixels:
    """A picture that in no way depends on what the boxes held."""
    if not boxes:
        return picture
    height, width = picture.shape[:2]
    result = picture.copy()
    for box in boxes:
        result[box.slices(height, width)] = 0
    small = cv2.resize(result, _GRID, interpolation=cv2.INTER_LINEAR)
    hidden = spread(covered(boxes, *_GRID[::-1]))
    filled = _filled_in(small.astype(np.float32), 1 - hidden.astype(np.float32)).astype(np.uint8)
    for box in boxes:
        target = result[box.slices(height, width)]
        target[:] = cv2.resize(filled[box.slices(*_GRID[::-1])], target.shape[1::-1])
    return result


def _filled_in(colours: NDArray[np.float32], known: NDArray[np.float32]) -> NDArray[np.float32]:
    """Fill what is not known from ever coarser averages of what is."""
    height, width = known.shape
    if known.all() or known.size == 1:
        return colours
    half = math.ceil(width / 2), math.ceil(height / 2)
    sums = cv2.resize(colours * known[..., None], half, interpolation=cv2.INTER_AREA)
    shares = cv2.resize(known, half, interpolation=cv2.INTER_AREA)
    means = (sums / np.maximum(shares, 1e-6)[..., None]).astype(np.float32)
    coarse = cv2.resize(_filled_in(means, (shares > 0).astype(np.float32)), (width, height))
    return cast(NDArray[np.float32], np.where(known[..., None] > 0, colours, coarse))
