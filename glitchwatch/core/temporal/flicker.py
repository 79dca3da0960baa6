"""A region that keeps going back and forth, as two surfaces do when they fight for depth."""

from collections import deque
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from glitchwatch.core.frame import NS_PER_S
from glitchwatch.core.incident import Moment
from glitchwatch.core.kinds import FLICKER
from glitchwatch.core.profile import Profile
from glitchwatch.core.sighting import Sighting
from glitchwatch.core.state import State
from glitchwatch.core.temporal.change import Change
from glitchwatch.core.temporal.contract import Stay, TemporalDetector
from glitchwatch.core.temporal.light import is_flame
from glitchwatch.core.temporal.motion import Motion
from glitchwatch.core.temporal.swings import Swings
from glitchwatch.core.temporal.view import GRID, Cells, Mask, largest_patch, share, spread

_LEAST_SWINGS = 1.55  # within about half a second
_CORE = 0.5  # of the most in a patch
_LOGITS_PER_DOUBLING = 2.0  # of ease, and of strength
_LEAST_AREA = 0.01
_RIM, _LEAST_AT_THE_RIM = 3, 0.06  # cells, where timers and frame counters spin; of the picture
_GONE_NS = 3 * NS_PER_S // 10
_LEAST_NS = 3 * NS_PER_S // 10
_SOME = 0.25
_SQUARE = np.ones((2, 2), np.uint8)
_SLOWEST_PER_S = 9.0  # swings; a blinking HUD and the light of automatic fire are slower


class _Swung(NamedTuple):
    moment: Moment
    before: Moment
    cells: Cells


class Flicker(TemporalDetector):
    kind = FLICKER
    states = frozenset(State) - {State.LOADING}

    def __init__(self, profile: Profile, motion: Motion, state: State) -> None:
        super().__init__(profile, motion, state)
        self._swings = Swings()
        self._history: deque[_Swung] = deque(maxlen=60)
        self._open: Sighting | None = None
        self._cells: Mask = np.zeros(GRID[::-1], bool)
        self._meant: Mask = self._cells

    def see(self, change: Change) -> Sighting | None:
        swung = self._swings.add(change)
        self._history.append(_Swung(change.moment, Moment.of(change.previous.frame), swung))
        count = self._swings.count
        swinging = count * self.ease > _LEAST_SWINGS
        busy = _without_lines(swinging)
        if self._open:
            if swung[self._cells].mean() > _SOME:
                self._open = replace(self._open, end=change.moment)
                near = busy & spread(self._cells, 2)
                self._cells = _core_of(near, count) if near.any() else self._cells
            return self._check(change.moment)
        if self._meant.any():
            self._follow_meant(swinging)
            busy &= ~spread(self._meant)
        if busy.any():
            core = _without_lines(_core_of(largest_patch(busy), count))
            self._begin(largest_patch(core), change)
        return self._open

    def wait(self, stay: Stay) -> Sighting | None:
        return self._check(stay.now)

    def pass_over(self) -> None:
        self._meant, self._open = self._meant | self._cells, None

    def _follow_meant(self, swinging: Mask) -> None:
        """It may grow and move, and is forgotten where it has died down."""
        self._meant = spread(self._meant, 2) & swinging

    def _check(self, now: Moment) -> Sighting | None:
        if self._open is None or now.time_ns - self._open.end.time_ns <= _GONE_NS:
            return self._open
        ended, self._open = self._open, None
        self._swings.forget()
        return replace(ended, ongoing=False)

    def _begin(self, cells: Mask, change: Change) -> None:
        least_area = _LEAST_AREA if cells[_RIM:-_RIM, _RIM:-_RIM].any() else _LEAST_AT_THE_RIM
        if share(cells) * self.ease < least_area:
            return
        strength = self.ease * 2 ** (self._swings.evidence(cells) / _LOGITS_PER_DOUBLING)
        if strength < 1:
            return
        run = self._run_in(cells)
        length_ns = change.moment.time_ns - run[0].moment.time_ns
        swings = (len(run) - 1) * self.ease
        if length_ns < _LEAST_NS or swings * NS_PER_S < _SLOWEST_PER_S * length_ns:
            return
        if any(is_flame(each, cells) for each in self._swings.changes):
            return
        worst = max(self._swings.changes, key=lambda each: each.comparison.cells[cells].sum())
        self._cells = cells
        span = run[0].before, change.moment
        frames = worst.view.frame, worst.previous.frame
        self._open = self.sighting(span, strength, *frames, cells, ongoing=True)

    def _run_in(self, cells: Mask) -> list[_Swung]:
        """The swings of these cells that followed closely on one another, up to now."""
        run = [self._history[-1]]
        for each in list(self._history)[-2::-1]:
            if run[-1].moment.time_ns - each.moment.time_ns > _GONE_NS:
                break
            if each.cells[cells].mean() > _SOME:
                run.append(each)
        return run[::-1]


def _core_of(cells: Mask, count: Cells) -> Mask:
    return np.asarray(cells & (count >= _CORE * count[cells].max()))


def _without_lines(cells: Mask) -> Mask:
    """Bullets or posts that pass in single file also come and go."""
    if not cells.any():
        return cells
    corners = cv2.erode(cells.astype(np.uint8), _SQUARE, anchor=(0, 0), borderValue=0)
    return np.asarray(cells & spread(cv2.dilate(corners, _SQUARE, anchor=(1, 1)) > 0))
