"""Whether a model's box points at the glitch."""

import math

import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.box import WHOLE_PICTURE, Box, box_of

_MARGIN = 0.05  # boxes come from coarse heat maps, so one around a thin line is mostly margin
_SHARE_WITHIN = 0.5


def bounds(mask: NDArray[np.bool_]) -> Box | None:
    """The smallest box that holds the mask, or None if it is empty."""
    return box_of(mask) if mask.any() else None


def lands_on(box: Box, mask: NDArray[np.bool_], around: Box) -> bool:
    """The box touches the mask and lies mostly within `around`, the mask's bounds.

    Touching alone would be no test: a box around the whole picture always touches.
    """
    height, width = mask.shape
    rows = slice(int(box.top * height), math.ceil(box.bottom * height))
    columns = slice(int(box.left * width), math.ceil(box.right * width))
    return bool(mask[rows, columns].any()) and _mostly_within(box, around)


def is_local(around: Box) -> bool:
    """Whether a box around the whole picture would fail to land on a mask with these bounds."""
    return not _mostly_within(WHOLE_PICTURE, around)


def _mostly_within(box: Box, around: Box) -> bool:
    across = min(box.right, around.right + _MARGIN) - max(box.left, around.left - _MARGIN)
    down = min(box.bottom, around.bottom + _MARGIN) - max(box.top, around.top - _MARGIN)
    area = (box.right - box.left) * (box.bottom - box.top)
    return max(across, 0) * max(down, 0) >= _SHARE_WITHIN * area
