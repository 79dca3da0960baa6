"""A change that came at once, unexplained by motion, as evidence for the model's kinds."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from glitchwatch.core.incident import Moment
from glitchwatch.core.temporal.change import JOLT, Change
from glitchwatch.core.temporal.light import is_glow, is_lighting
from glitchwatch.core.temporal.view import Mask

_LEAST_ABRUPT = 2.0
_LEAST_CELLS = 2
_CUT_AREA = 0.6
_NEW_DETAIL = 0.15


@dataclass(frozen=True, slots=True, eq=False)
class Jolt:
    moment: Moment
    last: Moment  # the frame before
    cells: Mask
    abruptness: float
    ordinary: bool  # it could be a cut, a tint or a burst of light, which clean play is full of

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
        return cls(change.moment, change.last, cells, abruptness, ordinary)
