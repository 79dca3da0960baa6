"""One or two wrong frames, whole or in part, after which the picture is as it was."""

from collections import deque

import numpy as np

from glitchwatch.core.frame import NS_PER_S
from glitchwatch.core.kinds import FLASH
from glitchwatch.core.profile import Profile
from glitchwatch.core.sighting import Sighting
from glitchwatch.core.state import State
from glitchwatch.core.temporal.change import JOLT, Change
from glitchwatch.core.temporal.contract import TemporalDetector
from glitchwatch.core.temporal.light import is_blank, is_glow, is_lighting
from glitchwatch.core.temporal.motion import Motion
from glitchwatch.core.temporal.view import Mask, largest_patch, pooled

_MOST_FRAMES = 2
_BRIEF_NS = 11 * NS_PER_S // 100  # at a high rate of capture, one frame of the game is several
_LONGEST_NS = NS_PER_S // 4
_LEAST_AREA = 0.03
_WRONG = 0.45  # of a cell
_NEW_COLOURS = 0.7  # of the region
_LARGER_THAN_A_THING = 0.3
_PLAIN = 32 / 255
_MOST_LEFT = 0.3  # of what was wrong


def is_brief(first: Change, after: Change) -> bool:
    length_ns = after.moment.time_ns - first.moment.time_ns
    frames = after.moment.sequence - first.moment.sequence
    return length_ns <= (_LONGEST_NS if frames <= _MOST_FRAMES else _BRIEF_NS)


class Flash(TemporalDetector):
    kind = FLASH
    states = frozenset({State.PLAYING, State.MENU, State.PAUSED})

    def __init__(self, profile: Profile, motion: Motion, state: State) -> None:
        super().__init__(profile, motion, state)
        self._recent: deque[Change] = deque(maxlen=_MOST_FRAMES)
        self._least_area = _LEAST_AREA / self.ease

    def see(self, change: Change) -> Sighting | None:
        for first in reversed(self._recent):
            if (cells := self._wrong_cells(first, change)) is not None:
                self._recent.clear()  # the frame that put things right is no flash itself
                strength = float(cells.mean()) / self._least_area
                frames = first.view.frame, first.previous.frame
                return self.sighting((first.moment, change.last), strength, *frames, cells)
        self._recent.append(change)
        return None

    def _wrong_cells(self, first: Change, after: Change) -> Mask | None:
        if first.jolt_area < self._least_area or not is_brief(first, after):
            return None
        if first.previous.is_black:
            return None
        wrong = np.minimum(first.comparison.cells, after.comparison.cells)
        cells = largest_patch((wrong > _WRONG) & (first.jolt > JOLT))
        if cells.mean() < self._least_area:
            return None
        if not _is_foreign(first, cells):
            return None
        left = self.motion.compare(first.previous, after.view).cells
        if left[cells].mean() > _MOST_LEFT * wrong[cells].mean():
            return None
        if cells.mean() >= _LARGER_THAN_A_THING and is_blank(first, cells):
            return cells
        return None if is_glow(first, cells) or is_lighting(first, cells) else cells


def _is_foreign(change: Change, cells: Mask) -> bool:
    """A rocket that passes the camera, or a step of an animation, also shows for one frame."""
    area = float(cells.mean())
    if change.new_colour >= _NEW_COLOURS * area or is_blank(change, cells):
        return True
    return area >= _LARGER_THAN_A_THING and pooled(change.comparison.apart)[cells].mean() >= _PLAIN
