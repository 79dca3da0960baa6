"""What became of each tone of the whole picture, which tells one tint or exposure from another.

The two pictures' values are paired by rank, so motion hardly matters. Changing what is stored needs
a new version of the signature, and a new fit.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.frame import Pixels

_LEVELS = np.array([2, 5, 9, 14, 20, 28, 40, 56, 80, 112, 160, 224])
SIZE = 2 * 3 * len(_LEVELS)  # bytes: each channel's curve, and then how well it is known

_THUMBNAIL = 160, 90
_ENOUGH = 0.02  # of the picture, on each side of a level
_FAR = 8  # levels of 255


def tones_of(worst: Pixels, before: Pixels) -> NDArray[np.uint8]:
    curves, known = [], []
    for then, now in zip(_ranked(before), _ranked(worst), strict=True):
        counts, sums = np.bincount(then, minlength=256), np.bincount(then, now, 256)
        present, below = np.flatnonzero(counts), np.cumsum(counts) / len(then)
        curves.append(np.interp(_LEVELS, present, sums[present] / counts[present]))
        known.append(np.minimum(1, np.minimum(below[_LEVELS], 1 - below[_LEVELS - 1]) / _ENOUGH))
    return np.asarray(np.round(np.r_[np.ravel(curves), 255 * np.ravel(known)]), np.uint8)


def apart(own: NDArray[np.float32], others: NDArray[np.float32]) -> NDArray[np.float32]:
    """From 0 to 1, at the levels that both pictures have."""
    (curve, known), (curves, others_known) = np.hsplit(own, 2), np.hsplit(others, 2)
    weights = known * others_known
    levels = (np.abs(curves - curve) * weights).sum(axis=1) / (weights.sum(axis=1) + 1)
    return np.asarray(1 - np.exp(-levels / _FAR), np.float32)


def _ranked(picture: Pixels) -> Pixels:
    small = cv2.resize(picture, _THUMBNAIL, interpolation=cv2.INTER_NEAREST)
    return np.asarray(np.sort(small.reshape(-1, 3), axis=0).T)
