"""Reports a flicker once the gate has seen it swing often enough."""

from dataclasses import replace

import numpy as np

from glitchwatch.core.finding import Finding
from glitchwatch.core.frame import NS_PER_S, Frame, Moment
from glitchwatch.core.kinds import FLICKER
from glitchwatch.core.odds import sigmoid
from glitchwatch.detectors.change.model import Logits, heat_of, shipped_model, total
from glitchwatch.detectors.change.window import TICK_NS
from glitchwatch.detectors.contract import Detector, Sample
from glitchwatch.detectors.locate import box_around
from glitchwatch.motion.change import Change
from glitchwatch.motion.view import Mask, spread
from glitchwatch.profiles.profile import Profile

_GONE_NS = 4 * NS_PER_S // 10
_MIN_LOGIT, _MAX_PER_SWING = 1.0, 6.0  # logits
_LEEWAY_TO_HALVE = 3.0  # the limit


class Flicker(Detector):
    kinds = (FLICKER,)

    def __init__(self, profile: Profile) -> None:
        super().__init__(profile)
        limit = shipped_model().limits.flicker  # for the sum of its swings' logits
        self._limit = limit * 0.5 ** (profile.threshold_offset(FLICKER) / _LEEWAY_TO_HALVE)
        self._is_on = FLICKER not in profile.kinds_off
        self._open: Finding | None = None
        self._sum, self._best, self._is_reported = 0.0, -np.inf, False

    def feed(self, sample: Sample) -> list[Finding]:
        if sample.change and sample.hint:
            found = self._see(sample.change, sample.hint.flicker)
        else:
            found = self._wait(sample.time_ns)
        return [found] if found and self._is_on else []

    def finish(self) -> list[Finding]:
        is_due = self._is_reported and self._is_on
        return [replace(self._open, ongoing=False)] if self._open and is_due else []

    def _see(self, change: Change, logits: Logits) -> Finding | None:
        logit = total(logits)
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
        ended = replace(self._open, ongoing=False) if self._is_reported else None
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
        frames = change.view.frame, change.previous.frame
        where = box_around(heat), heat
        return Finding(FLICKER, 0.0, start, change.moment, *frames, *where, ongoing=True)
