"""Reports a flicker once the gate has seen it swing often enough."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.finding import Finding
from glitchwatch.core.frame import NS_PER_S, Frame, Moment
from glitchwatch.core.kinds import FLICKER
from glitchwatch.core.odds import sigmoid
from glitchwatch.detectors.change.model import Logits, heat_of, shipped_model, total
from glitchwatch.detectors.change.window import TICK_NS
from glitchwatch.detectors.contract import Detector, Sample
from glitchwatch.detectors.locate import box_around
from glitchwatch.motion.change import Change
from glitchwatch.motion.view import GRID, Mask, View, spread
from glitchwatch.profiles.profile import Profile

_GONE_NS = 4 * NS_PER_S // 10
_MIN_LOGIT, _MAX_PER_SWING = 1.0, 6.0  # logits
_LEEWAY_TO_HALVE = 3.0  # the limit
_USUAL_STEP = 0.15  # the worth of each new picture, in the scene's usual look


class Flicker(Detector):
    kinds = (FLICKER,)

    def __init__(self, profile: Profile) -> None:
        super().__init__(profile)
        limit = shipped_model().limits.flicker  # for the sum of its swings' logits
        self._limit = limit * 0.5 ** (profile.threshold_offset(FLICKER) / _LEEWAY_TO_HALVE)
        self._open: Finding | None = None
        self._usual: NDArray[np.float32] | None = None  # the moments from before it began
        self._sum, self._best, self._is_reported = 0.0, -np.inf, False

    def feed(self, sample: Sample) -> list[Finding]:
        if sample.change and sample.hint:
            found = self._see(sample.change, sample.hint.flicker)
        else:
            found = self._wait(sample.time_ns)
        return self._wanted(found)

    def finish(self) -> list[Finding]:
        return self._wanted(self._end())

    def _wanted(self, found: Finding | None) -> list[Finding]:
        return [found] if found and FLICKER not in self.profile.kinds_off else []

    def _see(self, change: Change, logits: Logits) -> Finding | None:
        logit = total(logits)
        if self._usual is None:
            self._usual = _moments(change.previous)
        elif self._open is None:
            cv2.accumulateWeighted(_moments(change.previous), self._usual, _USUAL_STEP)
        # At a high frame rate, each swing is mostly judged on what its neighbours were.
        worth = min(1, change.interval_ns / TICK_NS)
        self._sum = max(
            0, self._sum + worth * np.clip(logit - _MIN_LOGIT, -_MIN_LOGIT, _MAX_PER_SWING)
        )
        if logit < _MIN_LOGIT:
            return self._wait(change.moment.time_ns)
        if self._open is None or logit > self._best:
            self._best, self._open = logit, self._finding(change, logits)
        score = max(self._open.score, float(sigmoid(self._sum / self._limit - 1)))
        scores = {FLICKER: score}
        self._open = replace(self._open, end=change.moment, score=score, specialists=scores)
        self._is_reported |= self._sum >= self._limit
        return self._open if self._is_reported else None

    def _wait(self, time_ns: int) -> Finding | None:
        if self._open is None or time_ns - self._open.end.time_ns <= _GONE_NS:
            return None
        return self._end()

    def _end(self) -> Finding | None:
        ended = replace(self._open, ongoing=False) if self._open and self._is_reported else None
        self._open, self._is_reported, self._sum = None, False, 0.0
        return ended

    @property
    def cells(self) -> Mask | None:
        """Where a flicker is going on, even if that kind is off."""
        return spread(np.asarray(self._open.heat) > 0) if self._open and self._is_reported else None

    def may_report(self, frame: Frame) -> bool:
        return self._open is not None and self._open.worst is frame

    def _finding(self, change: Change, logits: Logits) -> Finding:
        start: Moment = self._open.start if self._open else change.moment
        heat = heat_of(logits)
        usual = _tone(np.asarray(self._usual), heat)

        def strangeness(view: View) -> float:
            return float(np.abs(_tone(_moments(view), heat) - usual).sum())

        # Half of the swings are back to the clean picture.
        worst, clean = sorted((change.view, change.previous), key=strangeness, reverse=True)
        frames, where = (worst.frame, clean.frame), (box_around(heat), heat)
        return Finding(FLICKER, 0.0, start, change.moment, *frames, *where, ongoing=True)


def _moments(view: View) -> NDArray[np.float32]:
    """For each cell, the means of its three channels and then of their squares."""
    colour = view.colour.astype(np.float32)
    return np.dstack(
        [cv2.resize(x, GRID, interpolation=cv2.INTER_AREA) for x in (colour, colour**2)]
    )


def _tone(moments: NDArray[np.float32], heat: NDArray[np.float32]) -> NDArray[np.float32]:
    """Each channel's mean and spread where it is hot. A camera that moves changes these little."""
    weights = cv2.resize(heat, GRID).ravel() + 1e-6
    means, squares = np.average(moments.reshape(-1, 2, 3), axis=0, weights=weights)
    return np.concatenate([means, np.sqrt(np.maximum(squares - means**2, 0))])
