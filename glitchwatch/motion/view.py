"""The small copies of a frame that all the every-frame work shares."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.box import Box
from glitchwatch.core.channels import strongest_channel
from glitchwatch.core.frame import Frame, Pixels

Cells: TypeAlias = NDArray[np.float32]
"""A number for each cell of the GRID."""

Mask: TypeAlias = NDArray[np.bool_]

FINE = 256, 144
THUMBNAIL = 128, 72
GRID = 32, 18

_DARK = 20  # levels of 255; video in limited range that is read as full has its black at 16
_MAX_LIT_IN_BLACK = 0.008  # a frame counter may outlive the picture
_MIDDLE = Box(0.2, 0.15, 0.8, 0.85).slices(*THUMBNAIL[::-1])  # a caption or a star is a picture
_NEIGHBOURS = np.ones((3, 3), np.uint8)


@dataclass(frozen=True, slots=True, eq=False)
class View:
    """Ignored regions are black in it, so nothing ever changes there."""

    frame: Frame
    fine: Pixels  # grey, and sampled rather than averaged, so that thin lines survive
    colour: Pixels
    grey: Pixels
    lit: float  # the share that is not black
    is_black: bool

    @classmethod
    def of(cls, frame: Frame, ignored: Sequence[Box] = ()) -> Self:
        sampled = frame.roughly_sampled(*FINE)
        for box in ignored:
            sampled[_widened(box)] = 0
        colour: Any = cv2.resize(sampled, THUMBNAIL, interpolation=cv2.INTER_AREA)
        fine: Any = cv2.cvtColor(sampled, cv2.COLOR_RGB2GRAY)
        grey: Any = cv2.resize(fine, THUMBNAIL, interpolation=cv2.INTER_AREA)
        levels = strongest_channel(colour)
        lit = share_over(levels, _DARK)
        is_black = lit <= _MAX_LIT_IN_BLACK and not share_over(levels[_MIDDLE], _DARK)
        return cls(frame, fine, colour, grey, lit, is_black)


def hidden_mask(ignored: Sequence[Box]) -> Pixels | None:
    mask = np.zeros(FINE[::-1], np.uint8)
    for box in ignored:
        mask[_widened(box)] = 1
    return mask if ignored else None


def _widened(box: Box) -> tuple[slice, ...]:
    """Resizing blends what is inside a region into the pixels next to it."""
    return tuple(slice(max(0, span.start - 1), span.stop + 1) for span in box.slices(*FINE[::-1]))


def over(levels: Any, limit: int) -> Any:
    """255 where the levels exceed the limit, and 0 elsewhere."""
    return cv2.threshold(levels, limit, 255, cv2.THRESH_BINARY)[1]


def share(cells: Mask) -> float:
    return np.count_nonzero(cells) / cells.size


def share_over(levels: Any, limit: int) -> float:
    return float(cv2.countNonZero(over(levels, limit)) / levels.size)


def pooled(levels: Any) -> Cells:
    """Each cell's mean, with 255 as 1."""
    means = cv2.resize(levels, GRID, interpolation=cv2.INTER_AREA)
    return np.asarray(means * np.float32(1 / 255), np.float32)


def spread(cells: Any, reach: int = 1) -> Any:
    """Each cell's highest neighbour."""
    if cells.dtype == bool:
        return spread(cells.astype(np.uint8), reach) > 0
    return cv2.dilate(cells, _NEIGHBOURS, iterations=reach)


def largest_patch(cells: Mask) -> Mask:
    count, labels, sizes, _ = cv2.connectedComponentsWithStats(cells.astype(np.uint8))
    if count < 2:
        return cells
    return np.asarray(labels == 1 + sizes[1:, cv2.CC_STAT_AREA].argmax())
