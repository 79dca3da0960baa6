"""Compares parts of pictures by their colours alone, whatever their shapes."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.frame import Pixels

_BINS = 4  # of each channel


def coarse_colours(picture: Pixels, where: NDArray[Any]) -> NDArray[np.float32]:
    """The share of those pixels in each colour. There must be one or more."""
    mask = where.astype(np.uint8)
    counts = cv2.calcHist([picture], [0, 1, 2], mask, [_BINS] * 3, [0, 256] * 3)
    return np.asarray(counts / np.count_nonzero(mask), np.float32)


def in_common(one: NDArray[np.float32], other: NDArray[np.float32]) -> float:
    return float(np.minimum(one, other).sum())
