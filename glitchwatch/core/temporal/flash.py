"""One or two wrong frames, whole or in part, after which the picture is as it was."""

from collections import deque

import cv2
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
from glitchwatch.core.temporal.view import Cells, Mask, largest_patch, pooled, share

_MOST_FRAMES = 2
_BRIEF_NS = 11 * NS_PER_S // 100  # at a high rate of capture, one frame of the game is several
_LONGEST_NS = NS_PER_S // 4
_LEAST_AREA = 0.022  # whole cells, of a patch of 3%
_WRONG = 0.45  # of a cell
_NEW_COLOURS = 0.7  # of the region
_LARGER_THAN_A_MUZZLE, _LARGER_THAN_A_THING = 0.12, 0.2
_MOST_OF_THE_PICTURE = 0.45
_UNLIT, _SATURATED = 4, 240  # levels of 255; a flat surface in the scene lies between
_PLAIN = 28 / 255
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
        self._unrest = 0.0  # the share of the last change that motion did not explain
        self._least_area = _LEAST_AREA / self.ease

    def see(self, change: Change) -> Sighting | None:
        for first, unrest in reversed(self._recent):
            cells = self._wrong_cells(first, change, unrest)
            if cells is not None and self._is_undone(first, change, cells, unrest):
                if _is_light(first, cells):
                    continue
                self._recent.clear()  # the frame that put things right is no flash itself
                strength = share(cells) / self._least_area
                frames = first.view.frame, first.previous.frame
                return self.sighting((first.moment, change.last), strength, *frames, cells)
        self._recent.append((change, self._unrest * (change.interval_ns <= _LONGEST_NS)))
        self._unrest = cv2.mean(change.comparison.cells)[0]
        return None

    def _wrong_cells(self, first: Change, after: Change, unrest: float) -> Mask | None:
        if first.jolt_area < self._least_area or not is_brief(first, after):
            return None
        if first.previous.is_black:
            return None
        cells = (_wrong(first, after) > _WRONG) & (first.jolt > JOLT)
        if share(cells) < _LARGER_THAN_A_THING:
            cells = largest_patch(cells)
        plain = share(cells) >= self._least_area and _is_foreign(first, cells, unrest)
        return cells if plain else None

    def _is_undone(self, first: Change, after: Change, cells: Mask, unrest: float) -> bool:
        back = self.motion.compare(first.previous, after.view)
        if back.cells[cells].mean() > _MOST_LEFT * _wrong(first, after)[cells].mean():
            return False
        if cv2.mean(back.cells)[0] > _OTHER_SCREEN + _UNREST_FORGIVEN * unrest:
            return False
        # Motion would also explain a thing that slid in and stayed.
        away = pooled(first.comparison.apart)[cells].mean()
        return bool(pooled(back.apart)[cells].mean() <= _MOST_AWAY * away)


def _wrong(first: Change, after: Change) -> Cells:
    return np.minimum(first.comparison.cells, after.comparison.cells)


def _is_light(change: Change, cells: Mask) -> bool:
    if share(cells) >= _LARGER_THAN_A_MUZZLE and is_blank(change, cells):
        return False
    return is_glow(change, cells) or is_lighting(change, cells)


def _is_foreign(change: Change, cells: Mask, unrest: float) -> bool:
    """A rocket that passes the camera, or a step of an animation, also shows for one frame."""
    area = share(cells)
    if change.new_colour >= _NEW_COLOURS * area:
        return True
    if is_blank(change, cells):
        level = np.median(change.view.cells[cells])
        return area >= _LARGER_THAN_A_MUZZLE or not _UNLIT < level < _SATURATED
    large = area >= min(_LARGER_THAN_A_THING + _UNREST_FORGIVEN * unrest, _MOST_OF_THE_PICTURE)
    return large and pooled(change.comparison.apart)[cells].mean() >= _PLAIN
