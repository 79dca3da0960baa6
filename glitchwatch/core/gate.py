"""Chooses the frames that differ so abruptly from the one before that the model should see them."""

from collections import deque

import cv2

from glitchwatch.core.frame import NS_PER_S
from glitchwatch.core.temporal.change import Change

EXTRA_PER_S = 2.0

# In a still scene, twice each of these is abrupt. All are shares of the picture.
_LEAST_JOLT = 0.003
_LEAST_NEW_COLOUR = 0.002
_LEAST_NEW_DETAIL = 0.0015
_HISTORY = 15  # changes
_FEWEST_FOR_MOTION = 5  # changes in a second; fewer are events in a still scene
_ABRUPT = 2.0  # times the usual change, while the budget is full
_BURST = 10.0
# Each frame spent raises the bar, so busy play cannot leave nothing for a blatant glitch.
_STRICTER = 1.25


class ChangeGate:
    """Passes at most EXTRA_PER_S frames a second on average."""

    def __init__(self) -> None:
        self._norms = _Norm(_LEAST_JOLT), _Norm(_LEAST_NEW_COLOUR), _Norm(_LEAST_NEW_DETAIL)
        self._budget, self._budget_ns = _BURST, 0

    def abruptness(self, change: Change) -> float:
        """How many times the usual the change is, in the way in which it is most unusual."""
        values = cv2.mean(change.jolt)[0], change.new_colour, cv2.mean(change.new_detail)[0]
        now_ns = change.moment.time_ns
        return max(n.ratio(value, now_ns) for n, value in zip(self._norms, values, strict=True))

    def passes(self, abruptness: float, now_ns: int, sampled: bool) -> bool:
        """A frame that is `sampled` anyway costs no budget."""
        earned = (now_ns - self._budget_ns) / NS_PER_S * EXTRA_PER_S
        self._budget, self._budget_ns = min(_BURST, self._budget + earned), now_ns
        if self._budget < 1 or abruptness < _ABRUPT * _STRICTER ** (_BURST - self._budget):
            return False
        self._budget -= not sampled
        return True


class _Norm:
    """The last second's median, which a glitch's own arrival and departure do not move."""

    def __init__(self, least: float) -> None:
        self._least = least
        self._values: deque[tuple[int, float]] = deque(maxlen=_HISTORY)

    def ratio(self, value: float, now_ns: int) -> float:
        recent = sorted(old for time_ns, old in self._values if now_ns - time_ns < NS_PER_S)
        usual = recent[(len(recent) - 1) // 2] if len(recent) >= _FEWEST_FOR_MOTION else 0.0
        self._values.append((now_ns, value))
        return value / max(self._least, usual)
