"""What went on just before and just after a change.

A glitch comes in one step, and then stays or goes in one step. Fire and light keep changing.
"""

from collections.abc import Iterable

import numpy as np

from glitchwatch.core.frame import NS_PER_S, Pixels
from glitchwatch.detectors.change.planes import ACTIVITY_PLANES, Measured
from glitchwatch.motion.view import GRID

TICK_NS = NS_PER_S // 30
REACH = 4  # ticks, each way
REACH_NS = REACH * TICK_NS - TICK_NS // 4  # a frame may come a little early
PLANES = (2 * REACH + 1) * ACTIVITY_PLANES


def window_of(own: Measured, changes: Iterable[Measured]) -> Pixels:
    """The most activity in each tick around it, so that the frame rate matters little.

    `changes` are in order, and include its own.
    """
    ticks = np.zeros((2 * REACH + 1, *GRID[::-1], ACTIVITY_PLANES), np.uint8)
    side = -1
    for each in changes:
        if each is own:
            ticks[REACH], side = own.activity, 1
        elif (apart := max(1, round(abs(each.time_ns - own.time_ns) / TICK_NS))) <= REACH:
            np.maximum(ticks[REACH + side * apart], each.activity, out=ticks[REACH + side * apart])
    return ticks.transpose(1, 2, 0, 3).reshape(*GRID[::-1], PLANES)
