"""A part of a picture."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray


class Box(NamedTuple):
    """Edges as fractions of the picture."""

    left: float
    top: float
    right: float
    bottom: float

    def slices(self, height: int, width: int) -> tuple[slice, slice]:
        """The rows and columns of such a grid that the box touches."""
        return _span(self.top, self.bottom, height), _span(self.left, self.right, width)

    @property
    def area(self) -> float:
        return (self.right - self.left) * (self.bottom - self.top)

    def overlap(self, other: "Box") -> float:
        """The area in both, as a share of the area in either."""
        across = min(self.right, other.right) - max(self.left, other.left)
        down = min(self.bottom, other.bottom) - max(self.top, other.top)
        both = max(0.0, across) * max(0.0, down)
        return both and both / (self.area + other.area - both)


def _span(start: float, end: float, size: int) -> slice:
    # 0.55 * 180 is a hair over 99, which must not take in another row.
    first = min(math.floor(round(start * size, 6)), size - 1)
    return slice(first, max(first + 1, math.ceil(round(end * size, 6))))


WHOLE_PICTURE = Box(0.0, 0.0, 1.0, 1.0)


def box_of(mask: NDArray[np.bool_], digits: int = 4) -> Box:
    """The smallest box that holds the mask; all zeros if that is empty."""
    height, width = mask.shape
    left, top, across, down = cv2.boundingRect(mask.view(np.uint8))
    edges = left / width, top / height, (left + across) / width, (top + down) / height
    return Box(*(round(edge, digits) for edge in edges))
