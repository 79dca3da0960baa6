"""Frames whose upper rows are still those of the frame before."""

import math
from dataclasses import replace

import numpy as np

from glitchwatch.core.finding import Finding
from glitchwatch.core.frame import NS_PER_S, Frame, Moment
from glitchwatch.core.kinds import TEARING
from glitchwatch.core.state import State
from glitchwatch.detectors.rule import Rule
from glitchwatch.detectors.tearing.seams import (
    LEAST_ROWS,
    Rows,
    Seam,
    Sign,
    moves_again,
    stalled_seam,
    stepped_seam,
)
from glitchwatch.motion.change import Change, Stillness
from glitchwatch.motion.view import GRID, hidden_mask

# The share of frames with each sign: while tearing, and in the cleanest play.
_IN_A_TEAR = {Sign.STALLED: 0.3, Sign.MENDED: 0.5, Sign.STEP: 0.25}
_AT_LEAST = {Sign.STALLED: 0.0005, Sign.MENDED: 0.008, Sign.STEP: 0.03}
_UNSTALLED = 3.0  # the most evidence without the surest sign
_SEVERED_WORTH = 4.0  # on top of that sign, so that one such seam is enough where they are rare
_HABIT_FRAMES = 300
_TELLING, _ENOUGH, _NO_SIGN_COSTS = 1.8, 9.5, 0.1  # logits
_ADJACENT_NS = 15 * NS_PER_S // 100  # pictures further apart match across a seam only by chance
_GONE_NS, _UNPROVEN_NS = 7 * NS_PER_S // 10, 3 * NS_PER_S // 2


class Tearing(Rule):
    """A sign counts for as much as it is rare in this stream: parallax and pixel art give some."""

    kinds = (TEARING,)
    states = frozenset({State.PLAYING, State.CUTSCENE})

    def reset(self) -> None:
        self._hidden = hidden_mask(self.profile.ignored_boxes)
        self._rows: Rows | None = None
        self._severed: tuple[Seam, Rows] | None = None  # in the last picture, and the one before it
        self._habits = dict.fromkeys(Sign, 0.0)
        self._run: Finding | None = None
        self._evidence, self._stalled = 0.0, False

    def on_change(self, change: Change) -> Finding | None:
        ended = self._check(change.moment)
        seam = self._seam(change)
        if seam and seam.sign is not Sign.STEP and not self._run:
            self._run = self._begin(change, seam)
        if self._run:
            self._weigh(self._run, seam, change.moment)
        if self._evidence >= _ENOUGH:
            return self._run
        for sign, habit in self._habits.items():
            self._habits[sign] += (bool(seam and seam.sign is sign) - habit) / _HABIT_FRAMES
        return ended

    def on_stillness(self, still: Stillness) -> Finding | None:
        return self._check(still.now)

    def may_report(self, frame: Frame) -> bool:
        return self._run is not None and self._run.worst is frame

    def _seam(self, change: Change) -> Seam | None:
        frame, previous, before = change.view.frame, change.previous.frame, self._rows
        severed, self._severed = self._severed, None
        if change.interval_ns > _ADJACENT_NS or frame.size[1] < LEAST_ROWS:
            return None
        if before is None or before.frame is not previous:
            before = Rows.of(previous, None, self._hidden)
        self._rows = now = Rows.of(frame, before, self._hidden)
        if severed and self._stalled and moves_again(severed[0], now, severed[1]):
            self._evidence += _SEVERED_WORTH * self.leniency
        seam = stalled_seam(now, before) or stepped_seam(now, before)
        self._severed = (seam, before) if seam and seam.severs else None
        return seam

    def _weigh(self, run: Finding, seam: Seam | None, now: Moment) -> None:
        if seam is None:
            self._evidence -= _NO_SIGN_COSTS * (self._evidence < _ENOUGH)
            return
        usual = max(self._habits[seam.sign], _AT_LEAST[seam.sign])
        if (worth := math.log(_IN_A_TEAR[seam.sign] / usual)) >= _TELLING:
            self._stalled |= seam.sign is Sign.STALLED
            self._evidence += worth * self.leniency
            self._evidence = self._evidence if self._stalled else min(self._evidence, _UNSTALLED)
            self._run = replace(run, end=now)

    def _begin(self, change: Change, seam: Seam) -> Finding:
        cells = np.zeros(GRID[::-1], bool)
        cells[int(seam.place * GRID[1])] = True
        span, frames = (change.moment, change.moment), (change.view.frame, change.previous.frame)
        return self.finding(span, 2.0, *frames, cells, ongoing=True)

    def _check(self, now: Moment) -> Finding | None:
        patience_ns = _GONE_NS if self._evidence >= _ENOUGH else _UNPROVEN_NS
        if self._run is None or now.time_ns - self._run.end.time_ns <= patience_ns:
            return None
        run, evidence = self._run, self._evidence
        self._run, self._evidence, self._stalled = None, 0.0, False
        return replace(run, ongoing=False) if evidence >= _ENOUGH else None
