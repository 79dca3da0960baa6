"""Looks at every new picture, and says where a glitch may have begun, ended or flickered."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from glitchwatch.core.frame import NS_PER_S
from glitchwatch.detectors.change.model import NEVER, ChangeModel, Logits, total
from glitchwatch.detectors.change.planes import Measured, Measurer
from glitchwatch.detectors.change.window import REACH, TICK_NS, window_of
from glitchwatch.motion.change import Change

PICKED_PER_S = 1.0  # at most, on average

_MAX_RECENT = 64  # changes, since a sender's clock may stand still
_BURST = 8.0
_STRICTER = 0.4  # logits for each pick that is spent, so that busy play leaves room for a glitch


@dataclass(frozen=True, slots=True, eq=False)
class GateScores:
    """What the gate makes of one change."""

    onset: Logits
    recovery: Logits
    flicker: Logits

    @property
    def strength(self) -> float:
        return max(total(self.onset), total(self.recovery))


class Gate:
    """For one stream. A change is judged once the next few have been measured."""

    def __init__(self, model: ChangeModel) -> None:
        self._model, self._measurer = model, Measurer()
        self._recent: deque[Measured] = deque(maxlen=_MAX_RECENT)
        self._budget, self._budget_ns = _BURST, 0
        self.picked_per_s = PICKED_PER_S

    def measure(self, change: Change) -> Measured:
        self._recent.append(measured := self._measurer.measure(change))
        return measured

    def judge(self, own: Measured) -> GateScores:
        """In the order in which they were measured."""
        while own.time_ns - self._recent[0].time_ns > (REACH + 1) * TICK_NS:
            self._recent.popleft()
        logits = self._model.gate(own.planes, window_of(own, self._recent))
        steps, flicker = logits[:2], logits[2]
        # A cell counts as a step or as a swing, whichever is likelier.
        onset, recovery = np.where(steps > flicker, steps, NEVER)
        return GateScores(onset, recovery, np.where(flicker > steps.max(axis=0), flicker, NEVER))

    def picks(self, hint: GateScores, now_ns: int) -> bool:
        """Whether the still model is to examine the frames on both sides of the change."""
        earned = (now_ns - self._budget_ns) / NS_PER_S * self.picked_per_s
        self._budget, self._budget_ns = min(_BURST, self._budget + earned), now_ns
        limit = self._model.limits.gate + _STRICTER * (_BURST - self._budget)
        if self._budget < 1 or hint.strength < limit:
            return False
        self._budget -= 1
        return True
