"""A region that keeps going back and forth, as two surfaces do when they fight for depth."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import cv2
import numpy as np

from glitchwatch.core.channels import difference
from glitchwatch.core.frame import NS_PER_S
from glitchwatch.core.incident import Moment
from glitchwatch.core.kinds import FLICKER
from glitchwatch.core.profile import Profile
from glitchwatch.core.sighting import Sighting
from glitchwatch.core.state import State
from glitchwatch.core.temporal.change import Change
from glitchwatch.core.temporal.contract import Stay, TemporalDetector
from glitchwatch.core.temporal.light import is_glow, is_lighting
from glitchwatch.core.temporal.motion import Motion
from glitchwatch.core.temporal.view import (
    GRID,
    Cells,
    Mask,
    largest_patch,
    over,
    pooled,
    share,
    spread,
)

_UNMOVED = 3
_SWING = 12  # levels of 255
_SHADE, _STROBE = 7, 0.45  # levels of 255, and what a swing of less is worth
_NEARER = 3  # times as near to where it came from as to where it was
_CHANCE, _SURELY = 0.15, 0.45  # of a cell swings back
_MEMORY_S = 0.5
_LEAST_SWINGS = 4.0  # within about that time
_MOST_BY_CHANCE, _CALM_CELL = 1.5, 200  # swings that fast motion gives to all but the calmest third
_ENOUGH = 14.0  # swings beyond those, summed over the cells of a patch
_MOVING, _ENOUGH_IN_MOTION = 0.02, 32.0  # of the picture; a striped kerb strobes at speed
_LEAST_AREA = 0.01
_RIM, _LEAST_AT_THE_RIM = 3, 0.06  # cells, where timers and frame counters spin; of the picture
_GONE_NS = 3 * NS_PER_S // 10
_LEAST_NS = 3 * NS_PER_S // 10
_SOME = 0.25
_SQUARE = np.ones((2, 2), np.uint8)
_FASTEST_LIGHT_PER_S = 9.0  # swings; the light of automatic fire is slower
_LARGEST_GLOW = 0.05


class _Swung(NamedTuple):
    moment: Moment
    before: Moment
    cells: Cells


class Flicker(TemporalDetector):
    kind = FLICKER
    states = frozenset(State) - {State.LOADING}

    def __init__(self, profile: Profile, motion: Motion, state: State) -> None:
        super().__init__(profile, motion, state)
        self._origins: Any = None
        self._count: Any = np.zeros(GRID[::-1], np.float32)
        self._history: deque[_Swung] = deque(maxlen=60)
        self._changes: deque[Change] = deque(maxlen=4)
        self._open: Sighting | None = None
        self._cells: Mask = self._count > 0
        self._meant: Mask = self._count > 0

    def see(self, change: Change) -> Sighting | None:
        swung = self._swung_back(change)
        self._count = self._count * math.exp(-change.interval_ns / NS_PER_S / _MEMORY_S) + swung
        self._history.append(_Swung(change.moment, Moment.of(change.previous.frame), swung))
        self._changes.append(change)
        surplus = self._surplus()
        busy = _without_lines(surplus > 0)
        if self._open:
            if swung[self._cells].mean() > _SOME:
                self._open = replace(self._open, end=change.moment)
                self._cells = busy if busy.any() else self._cells
            return self._check(change.moment)
        if self._meant.any():
            self._follow_meant(surplus > 0)
            busy &= ~spread(self._meant)
        if busy.any():
            cells = largest_patch(busy)
            self._begin(cells, float(surplus[cells].sum()), change)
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
        self._count[:] = 0
        return replace(ended, ongoing=False)

    def _surplus(self) -> Cells:
        by_chance = np.partition(self._count, _CALM_CELL, axis=None)[_CALM_CELL]
        beyond = self._count - min(by_chance, _MOST_BY_CHANCE)
        return np.asarray(beyond * self.ease - _LEAST_SWINGS)

    def _swung_back(self, change: Change) -> Cells:
        """From 0 to 1 for each cell: its pixels are back where they last jumped from."""
        now, comparison = change.view.colour, change.comparison
        swing = cv2.min(difference(now, comparison.expected), comparison.apart)
        swinging = over(swing, _SWING)
        origins = now.copy() if self._origins is None else comparison.carry(self._origins)
        # Flicker misleads the estimate of motion, so the last pictures are also tried unmoved.
        away = difference(now, origins)
        for earlier in list(self._changes)[-_UNMOVED:]:
            away = cv2.min(away, difference(now, earlier.previous.colour))
        back = cv2.compare(away, swing // _NEARER, cv2.CMP_LT)
        self._origins = cv2.copyTo(comparison.expected, swinging, origins)
        shares = pooled(cv2.bitwise_and(swinging, back))
        # A texture that strobes as it passes, or text that is rewritten, keeps its mean colour.
        worth = np.where(difference(change.view.cells, change.previous.cells) > _SHADE, 1, _STROBE)
        swung = np.clip((shares - _CHANCE) / (_SURELY - _CHANCE), 0, 1) * worth
        return np.asarray(swung, np.float32)

    def _begin(self, cells: Mask, surplus: float, change: Change) -> None:
        moving = change.moved - cells.mean() >= _MOVING
        strength = surplus / (_ENOUGH_IN_MOTION if moving else _ENOUGH)
        least_area = _LEAST_AREA if cells[_RIM:-_RIM, _RIM:-_RIM].any() else _LEAST_AT_THE_RIM
        if strength < 1 or share(cells) * self.ease < least_area:
            return
        run = self._run_in(cells)
        length_ns = change.moment.time_ns - run[0].moment.time_ns
        if length_ns < _LEAST_NS:
            return
        worst = max(self._changes, key=lambda each: each.comparison.cells[cells].sum())
        if _is_gunfire(self._changes, cells, len(run) * NS_PER_S / length_ns):
            return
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


def _without_lines(cells: Mask) -> Mask:
    """Bullets or posts that pass in single file also come and go."""
    if not cells.any():
        return cells
    corners = cv2.erode(cells.astype(np.uint8), _SQUARE, anchor=(0, 0), borderValue=0)
    return np.asarray(cells & spread(cv2.dilate(corners, _SQUARE, anchor=(1, 1)) > 0))


def _is_gunfire(changes: Sequence[Change], cells: Mask, swings_per_s: float) -> bool:
    if cells.mean() < _LARGEST_GLOW and any(is_glow(each, cells) for each in changes):
        return True
    strongest = max(changes, key=lambda each: each.comparison.cells[cells].sum())
    return swings_per_s < _FASTEST_LIGHT_PER_S and is_lighting(strongest, cells)
