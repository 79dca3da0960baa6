"""Turns a heat map into a box."""

import cv2
import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.box import WHOLE_PICTURE, Box, box_of

_SHARE_OF_PEAK = 0.5
_SHARE_OF_STRONGEST_PATCH = 0.15  # a stray warm cell must not stretch the box


def box_around(heat: NDArray[np.float32]) -> Box:
    peak = float(heat.max())
    if not peak > 0:
        return WHOLE_PICTURE
    _, patches = cv2.connectedComponents((heat >= peak * _SHARE_OF_PEAK).astype(np.uint8))
    labels = patches.astype(np.intp)
    mass = np.bincount(labels.ravel(), heat.ravel())
    mass[0] = 0
    return box_of((mass >= mass.max() * _SHARE_OF_STRONGEST_PATCH)[labels])


def tightest_box(cells: NDArray[np.bool_]) -> Box:
    """The box that overlaps a coarse mask best. One around scattered parts would show none."""
    sums = np.pad(cells.cumsum(axis=0).cumsum(axis=1), ((1, 0), (1, 0)))
    (tops, bottoms), (lefts, rights) = (np.triu_indices(size, 1) for size in sums.shape)
    rows = sums[bottoms] - sums[tops]
    inside = rows[:, rights] - rows[:, lefts]
    either = np.outer(bottoms - tops, rights - lefts) + cells.sum() - inside
    down, across = np.unravel_index((inside / either).argmax(), inside.shape)
    best = np.zeros_like(cells)
    best[tops[down] : bottoms[down], lefts[across] : rights[across]] = True
    return box_of(best)
