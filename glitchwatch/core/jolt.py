"""A change that came at once, unexplained by motion, as evidence for the model's kinds."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from glitchwatch.core.frame import NS_PER_S, Pixels
from glitchwatch.core.incident import Moment
from glitchwatch.core.temporal.change import JOLT, Change
from glitchwatch.core.temporal.light import is_glow, is_lighting, keeps_layout
from glitchwatch.core.temporal.view import Mask

_LEAST_ABRUPT = 2.0
_LEAST_CELLS = 2
_CUT_AREA, _LEAST_SCENE = 0.6, 0.5  # of what is not black; of the picture
_UNDONE = 0.6  # of the difference that a cut made
_BLACK = 4  # levels of 255
_NEW_DETAIL = 0.15
_SLOW_NS = NS_PER_S // 8
_ELSE_MOVING = 0.1  # of the picture


@dataclass(frozen=True, slots=True, eq=False)
class Jolt:
    moment: Moment
    last: Moment  # the frame before
    cells: Mask
    abruptness: float
    cut: bool  # it could be another scene or camera
    light: bool  # it could be a tint or a burst of light
    before: Pixels  # each cell's colour
    after: Pixels
    vague: bool = False  # frames are so far apart that any stride would be a jolt
    unrest: float = 0.0

    @classmethod
    def of(cls, change: Change, abruptness: float) -> Self | None:
        if abruptness < _LEAST_ABRUPT:
            return None
        cells = (change.jolt > JOLT) | (change.new_detail > _NEW_DETAIL)
        if np.count_nonzero(cells) < _LEAST_CELLS:
            return None
        lit = max(change.view.lit, change.previous.lit, _LEAST_SCENE)
        wide = change.jolt_area > _CUT_AREA * lit
        cut = change.previous.is_black or (wide and not keeps_layout(change, cells))
        light = not cut and (wide or is_glow(change, cells) or is_lighting(change, cells))
        vague = change.interval_ns > _SLOW_NS and change.moved - cells.mean() > _ELSE_MOVING
        colours = change.previous.cells, change.view.cells
        facts = cells, abruptness, cut, light, *colours, bool(vague), change.unrest
        return cls(change.moment, change.last, *facts)

    def restores(self, earlier: Self) -> bool:
        """After a cut, whether this one is back in the scene that it left."""
        if not earlier.cut:
            return True
        made, left = (cv2.norm(earlier.before, jolt.after, cv2.NORM_L1) for jolt in (earlier, self))
        return left <= _UNDONE * made and cv2.mean(earlier.before)[1] > _BLACK
