"""A frame whose upper rows are still those of the frame before."""

from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from glitchwatch.core.frame import NS_PER_S
from glitchwatch.core.incident import Moment
from glitchwatch.core.kinds import TEARING
from glitchwatch.core.profile import Profile
from glitchwatch.core.sighting import Sighting
from glitchwatch.core.state import State
from glitchwatch.core.temporal.change import Change
from glitchwatch.core.temporal.contract import Stay, TemporalDetector
from glitchwatch.core.temporal.motion import Motion
from glitchwatch.core.temporal.view import FINE, GRID

_MARGIN = 4  # rows
_LEAST_STEP = 1.5  # levels of 255, averaged along the seam
_STANDS_OUT = 1.25  # times the step between nearby rows
_MENDED = 0.75  # of the step
_BOTH_WAYS = 0.25  # of the step; an edge in the scene is lighter on the same side throughout
_SAME_EDGE = 0.5  # correlation
_LIKE_MOTION = 0.35  # correlation of the step with the change just below it
_REACH = 16  # rows that an edge in the scene may have moved
_ENOUGH = 4.5  # evidence, of which a frame with a faint seam gives 1
_MOST_OF_A_FRAME = 1.5
_ADJACENT_NS = 15 * NS_PER_S // 100  # pictures further apart match across a seam only by chance
_GONE_NS = 4 * NS_PER_S // 10


class Tearing(TemporalDetector):
    kind = TEARING
    states = frozenset({State.PLAYING, State.CUTSCENE})

    def __init__(self, profile: Profile, motion: Motion, state: State) -> None:
        super().__init__(profile, motion, state)
        self._run: Sighting | None = None
        self._evidence = 0.0

    def see(self, change: Change) -> Sighting | None:
        ended = self._check(change.moment)
        if ended or change.interval_ns > _ADJACENT_NS:
            return ended
        row, strength = _seam(change.view.fine, change.previous.fine)
        if strength < 1:
            return None
        self._evidence += min(strength, _MOST_OF_A_FRAME) * self.ease
        cells = np.zeros(GRID[::-1], bool)
        cells[row * GRID[1] // FINE[1]] = True
        span = self._run.start if self._run else change.moment, change.moment
        found = self.sighting(span, strength, change.view.frame, None, cells, ongoing=True)
        if self._run is None:
            self._run = replace(found, before=change.previous.frame)
        elif found.finding.score > self._run.finding.score:
            self._run = replace(found, before=self._run.before)
        self._run = replace(self._run, end=change.moment)
        return self._run if self._evidence >= _ENOUGH else None

    def wait(self, stay: Stay) -> Sighting | None:
        return self._check(stay.now)

    def _check(self, now: Moment) -> Sighting | None:
        if self._run is None or now.time_ns - self._run.end.time_ns <= _GONE_NS:
            return None
        run, evidence, self._run, self._evidence = self._run, self._evidence, None, 0.0
        return replace(run, ongoing=False) if evidence >= _ENOUGH else None


def _seam(now: Any, before: Any) -> tuple[int, float]:
    """The row above a step that the frame before would not have made, and how plain that is."""
    steps = _row_means(cv2.absdiff(now[:-1], now[1:]))
    # Where the seam has moved up, the rows below it have jumped by two frames.
    halfway = cv2.addWeighted(now, 0.5, before, 0.5, 0)
    mended = np.minimum(*(_row_means(cv2.absdiff(now[:-1], old[1:])) for old in (before, halfway)))
    around = np.maximum(np.roll(steps, 2), np.roll(steps, -2))
    gain = steps / (mended + 0.5)
    usual_gain = np.maximum(1, np.maximum(np.roll(gain, 2), np.roll(gain, -2)))
    strengths = np.minimum(steps / (around + 0.5) / _STANDS_OUT, gain / usual_gain * _MENDED)
    strengths[steps - around < _LEAST_STEP] = 0
    strengths[:_MARGIN] = strengths[-_MARGIN:] = 0
    for row in np.argsort(-strengths)[:2]:
        if strengths[row] >= 1 and not _is_edge_of_scene(now, before, row):
            return int(row), float(strengths[row])
    return 0, 0.0


def _is_edge_of_scene(now: Any, before: Any, row: int) -> bool:
    step = now[row + 1].astype(np.float32) - now[row]
    if min(step.clip(0).sum(), (-step).clip(0).sum()) < _BOTH_WAYS * abs(step).sum():
        return True
    below = slice(row + 2, row + 5)
    moved = now[below].mean(0) - before[below].mean(0)
    if moved @ step <= _LIKE_MOTION * np.linalg.norm(moved) * np.linalg.norm(step):
        return True
    steps = np.diff(before[max(0, row - _REACH) : row + _REACH].astype(np.float32), axis=0)
    likeness = steps @ step / (np.linalg.norm(steps, axis=1) * np.linalg.norm(step) + 1e-6)
    return bool(likeness.max() >= _SAME_EDGE)


def _row_means(levels: Any) -> Any:
    return cv2.reduce(levels, 1, cv2.REDUCE_SUM, dtype=cv2.CV_32S).ravel() / levels.shape[1]
