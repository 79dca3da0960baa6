"""What each cell of a training example should be called."""

from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.kinds import SINGLE_FRAME_KINDS

Cells: TypeAlias = NDArray[np.uint8]

ROWS, COLUMNS = 23, 40
CLEAN, UNSURE = 0, 255  # any other label is one more than the kind's index

_THIN_KINDS = ("morse_code", "dotted_lines", "parallel_lines", "line_pixelation", "tearing")
_THIN_SHARE, _WIDE_SHARE = 0.002, 0.06


def clean_cells() -> Cells:
    return np.zeros((ROWS, COLUMNS), np.uint8)


def is_clean(examples: Cells) -> NDArray[np.bool_]:
    """For each of a stack of examples, whether all of its cells are clean."""
    return np.asarray((examples == CLEAN).all(axis=(1, 2)))


def glitched(cells: Cells) -> NDArray[np.bool_]:
    return np.asarray((cells != CLEAN) & (cells != UNSURE))


def mark(cells: Cells, kind: str, seen: NDArray[np.bool_], touched: NDArray[np.bool_]) -> None:
    """Label where a glitch is seen. Cells that it touches unseen, or borders, teach nothing."""
    minimum = _THIN_SHARE if kind in _THIN_KINDS else _WIDE_SHARE
    near = cv2.dilate((share(touched) > 0).view(np.uint8), np.ones((3, 3), np.uint8))
    cells[(near > 0) & (cells == CLEAN)] = UNSURE
    cells[share(seen) >= minimum] = SINGLE_FRAME_KINDS.index(kind) + 1


def share(mask: NDArray[np.bool_]) -> NDArray[Any]:
    """How much of each cell the mask covers."""
    sums = cv2.integral(np.ascontiguousarray(mask).view(np.uint8))
    ys = np.linspace(0, mask.shape[0], ROWS + 1).round().astype(int)
    xs = np.linspace(0, mask.shape[1], COLUMNS + 1).round().astype(int)
    covered = np.diff(np.diff(sums[np.ix_(ys, xs)], axis=0), axis=1)
    return np.asarray(covered / np.maximum(1, np.outer(np.diff(ys), np.diff(xs))))
