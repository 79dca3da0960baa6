"""Finds blank pictures and near-duplicates."""

from typing import cast

import cv2
import numpy as np

from glitchwatch.core.channels import difference
from glitchwatch.core.frame import Pixels

_THUMBNAIL = (64, 36)
_CELL_CHANGE = 10  # levels of 255: above compression noise, once averaged over a cell
_MIN_CHANGED = 0.01  # of the cells: more than a clock or a blinking cursor


def is_blank(pixels: Pixels) -> bool:
    """Whether all but a fiftieth of the picture is one colour."""
    sample = pixels[::8, ::8].reshape(-1, 3).astype(np.int16)
    return bool((np.abs(sample - np.median(sample, axis=0)).max(axis=1) > 8).mean() < 0.02)


class DuplicateFilter:
    """The pictures kept so far, for dropping near-duplicates of any of them."""

    def __init__(self) -> None:
        self._thumbnails: list[Pixels] = []

    def add(self, pixels: Pixels) -> bool:
        """Remember the picture and return True, unless it is nearly one already seen."""
        small = cast(Pixels, cv2.resize(pixels, _THUMBNAIL, interpolation=cv2.INTER_AREA))
        for other in reversed(self._thumbnails):
            if np.count_nonzero(difference(small, other) > _CELL_CHANGE) < _MIN_CHANGED * (
                small.size / 3
            ):
                return False
        self._thumbnails.append(small)
        return True
