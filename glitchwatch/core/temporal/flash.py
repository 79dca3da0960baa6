"""One or two wrong frames, whole or in part, after which the picture is as it was."""

from collections import deque

import cv2
import numpy as np

from glitchwatch.core.channels import difference
from glitchwatch.core.frame import NS_PER_S
from glitchwatch.core.kinds import FLASH
from glitchwatch.core.profile import Profile
from glitchwatch.core.sighting import Sighting
from glitchwatch.core.state import State
from glitchwatch.core.temporal.change import JOLT, Change, shares_colours
from glitchwatch.core.temporal.contract import TemporalDetector
from glitchwatch.core.temporal.intruder import (
    FLAT,
    LARGER_THAN_A_THING,
    brushes_past,
    is_foreign,
    is_light,
    is_stamped,
    spread_of,
    stands_out_in_turmoil,
)
from glitchwatch.core.temporal.motion import Comparison, Motion
from glitchwatch.core.temporal.view import (
    Cells,
    Mask,
    largest_patch,
    over,
    pooled,
    share,
    spread,
)

_MOST_FRAMES = 2
_BRIEF_NS = 11 * NS_PER_S // 100  # at a high rate of capture, one frame of the game is several
_LONGEST_NS = NS_PER_S // 4
_LEAST_AREA = 0.022  # whole cells, of a patch of 3%
_WRONG = 0.45  # of a cell
_SCENE = 6.0  # a standard deviation, in levels of 255
_MOST_NEW_COLOUR = 0.1  # of the picture
_MOVING, _STEADY, _TURMOIL = 0.008, 0.12, 0.25  # of unrest
_SURELY_BACK, _EXACTLY_BACK = 0.48, 0.22  # of what was wrong
_NOTICED, _JERKED = 14, 0.06  # levels of 255, in this share of the rest
_LARGER_THAN_A_SPRITE = 0.05
_MOTION_UNSETTLES, _UNREST_KEPT = 0.05, 0.7
_MOST_LEFT, _MOST_AWAY = 0.3, 0.7  # of what was wrong, with motion allowed for and without
_OTHER_SCREEN, _UNREST_FORGIVEN = 0.025, 5.0  # of the picture; times what is usual


def is_brief(first: Change, after: Change) -> bool:
    length_ns = after.moment.time_ns - first.moment.time_ns
    frames = after.moment.sequence - first.moment.sequence
    return length_ns <= (_LONGEST_NS if frames <= _MOST_FRAMES else _BRIEF_NS)


class Flash(TemporalDetector):
    kind = FLASH
    states = frozenset({State.PLAYING, State.MENU, State.PAUSED})

    def __init__(self, profile: Profile, motion: Motion, state: State) -> None:
        super().__init__(profile, motion, state)
        self._recent: deque[tuple[Change, float]] = deque(maxlen=_MOST_FRAMES)  # with the unrest
        self._unrest = 0.0  # the share of recent changes that motion did not explain
        self._least_area = _LEAST_AREA / self.ease

    def see(self, change: Change) -> Sighting | None:
        for first, unrest in reversed(self._recent):
            if (cells := self._flashed(first, change, unrest)) is not None:
                self._recent.clear()  # the frame that put things right is no flash itself
                strength = share(cells) / self._least_area
                frames = first.view.frame, first.previous.frame
                return self.sighting((first.moment, change.last), strength, *frames, cells)
        self._unrest *= change.interval_ns <= _LONGEST_NS
        self._recent.append((change, self._unrest))
        unrest = cv2.mean(change.comparison.cells)[0] + _MOTION_UNSETTLES * change.moved
        self._unrest = max(unrest, self._unrest * _UNREST_KEPT)
        return None

    def _flashed(self, first: Change, after: Change, unrest: float) -> Mask | None:
        if first.jolt_area < self._least_area or not is_brief(first, after):
            return None
        if first.previous.is_black:
            return None
        if unrest > _OTHER_SCREEN and _is_blank_between(first, after):
            return np.ones(first.jolt.shape, bool)
        cells = (_wrong(first, after) > _WRONG) & (first.jolt > JOLT)
        if share(cells) < LARGER_THAN_A_THING:
            cells = largest_patch(cells)
        if share(cells) < self._least_area:
            return None
        left = _left(first, after, cells)
        if left > _MOST_AWAY:
            return None
        back = self.motion.compare(first.previous, after.view)
        if cv2.mean(back.cells)[0] > _OTHER_SCREEN + _UNREST_FORGIVEN * unrest:
            return None
        if unrest > _TURMOIL and not stands_out_in_turmoil(first, cells):
            return None
        jerked = _is_jerk(first, back, cells)
        if not jerked and is_stamped(first, after, cells):
            return cells
        traceless = left <= _EXACTLY_BACK and unrest <= _STEADY and not jerked
        if unrest > _MOVING and not traceless and brushes_past(first, cells):
            return None
        if traceless and share(cells) * self.ease >= _LARGER_THAN_A_SPRITE:
            wrong = True
        else:
            undone = left <= _SURELY_BACK or _motion_undoes(first, after, back, cells)
            wrong = undone and is_foreign(first, cells, unrest)
        return cells if wrong and not is_light(first, cells) else None


def _left(first: Change, after: Change, cells: Mask) -> float:
    """How much of the change is still there afterwards, with no motion allowed for."""
    left = pooled(difference(after.view.colour, first.previous.colour))[cells].mean()
    return float(left / pooled(first.comparison.apart)[cells].mean())


def _motion_undoes(first: Change, after: Change, back: Comparison, cells: Mask) -> bool:
    return bool(back.cells[cells].mean() <= _MOST_LEFT * _wrong(first, after)[cells].mean())


def _is_jerk(first: Change, back: Comparison, cells: Mask) -> bool:
    """The rest of the view went away and came back too, as when a script flicks the mouse."""
    rest = ~spread(cells)
    away, left = (pooled(over(each.apart, _NOTICED))[rest] for each in (first.comparison, back))
    return bool(rest.any() and away.mean() >= left.mean() + _JERKED)


def _wrong(first: Change, after: Change) -> Cells:
    return np.minimum(first.comparison.cells, after.comparison.cells)


def _is_blank_between(first: Change, after: Change) -> bool:
    """In a fast turn nothing is as it was, but the scene keeps its colours."""
    if spread_of(first.view) > FLAT or spread_of(first.previous) < _SCENE:
        return False
    return shares_colours(first.previous, after.view, _MOST_NEW_COLOUR)
