"""Splits the difference between two pictures into motion, and what motion does not explain."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from glitchwatch.core.channels import difference, strongest_channel
from glitchwatch.core.frame import Pixels
from glitchwatch.motion.view import THUMBNAIL, Cells, View, over, pooled

_NOISE = 14  # levels of 255; compression and dithering stay below it
_NEIGHBOURS = np.ones((3, 3), np.uint8)
_PLACES = np.dstack(np.meshgrid(*map(np.arange, THUMBNAIL))).astype(np.float32)


@dataclass(frozen=True, slots=True, eq=False)
class Comparison:
    places: Any  # where each pixel of the later thumbnail was in the earlier
    apart: Pixels  # how far the two differ as they are
    expected: Pixels  # the earlier thumbnail, moved to match the later
    unexplained: Pixels  # 255 where the two still differ
    cells: Cells  # the share of each cell that does
    speed: float  # the mean motion, in thumbnail pixels

    def warp(self, picture: Any) -> Any:
        """Move anything laid over the earlier thumbnail as the scene moved."""
        return cv2.remap(picture, self.places, None, cv2.INTER_NEAREST)


class Motion:
    def __init__(self) -> None:
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._flow.setFinestScale(1)
        self._flow.setPatchStride(6)
        self._flow.setGradientDescentIterations(8)

    def compare(self, earlier: View, later: View, apart: Any = None) -> Comparison:
        """`apart` is their `difference`, if that is at hand."""
        apart = difference(later.colour, earlier.colour) if apart is None else apart
        flow: Any = self._flow.calc(later.grey, earlier.grey, None)  # type: ignore[call-overload]
        places = flow + _PLACES
        expected: Any = cv2.remap(
            earlier.colour, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
        )
        # Flow smears across the edge of a HUD, so what has not moved is explained too.
        left = cv2.max(_outside(later.colour, expected), _outside(expected, later.colour))
        unexplained = over(cv2.min(strongest_channel(left), apart), _NOISE)
        speed = cv2.norm(flow, cv2.NORM_L1) / later.grey.size
        return Comparison(places, apart, expected, unexplained, pooled(unexplained), speed)


def _outside(picture: Pixels, other: Pixels) -> Any:
    """How far each pixel is from anything near it in `other`, which forgives errors of flow."""
    above = cv2.subtract(picture, cv2.dilate(other, _NEIGHBOURS))
    return cv2.max(above, cv2.subtract(cv2.erode(other, _NEIGHBOURS), picture))
