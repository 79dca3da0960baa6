"""A change that came at once, unexplained by motion, as evidence for the model's kinds."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from glitchwatch.core.frame import NS_PER_S
from glitchwatch.core.incident import Moment
from glitchwatch.core.temporal.change import JOLT, Change
from glitchwatch.core.temporal.light import is_glow, is_lighting
from glitchwatch.core.temporal.view import Mask

_LEAST_ABRUPT = 2.0
_LEAST_CELLS = 2
_CUT_AREA = 0.6
_NEW_DETAIL = 0.15
_SLOW_NS = NS_PER_S // 8
_ELSE_MOVING = 0.1  # of the picture


@dataclass(frozen=True, slots=True, eq=False)
class Jolt:
    moment: Moment
    last: Moment  # the frame before
    cells: Mask
    abruptness: float
    ordinary: bool  # it could be a cut, a tint or a burst of light, which clean play is full of
    vague: bool = False  # frames are so far apart that any stride would be a jolt

    @classmethod
    def of(cls, change: Change, abruptness: float) -> Self | None:
        if abruptness < _LEAST_ABRUPT:
            return None
        cells = (change.jolt > JOLT) | (change.new_detail > _NEW_DETAIL)
        if np.count_nonzero(cells) < _LEAST_CELLS:
            return None
        ordinary = (
            change.jolt_area > _CUT_AREA
            or change.previous.is_black
            or is_glow(change, cells)
            or is_lighting(change, cells)
        )
        vague = change.interval_ns > _SLOW_NS and change.moved - cells.mean() > _ELSE_MOVING
        return cls(change.moment, change.last, cells, abruptness, ordinary, bool(vague))
