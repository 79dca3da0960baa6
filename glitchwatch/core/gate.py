"""Notices a frame that differs abruptly from the one before, at the cost of a thumbnail."""

from collections import deque

import cv2
import numpy as np

from glitchwatch.core.frame import NS_PER_S, Frame, Pixels

EXTRA_PER_S = 2.0

_THUMBNAIL = 96, 54
_NEIGHBOURS = np.ones((3, 3), np.uint8)
_NOISE = 12  # levels of 255; compression and dithering stay below it
_LEAST_USUAL = 0.075  # so that in a still scene, a 1% patch that jumps by 60 levels is abrupt
_HISTORY = 15  # frames
_FEWEST_FOR_MOTION = 5  # changes in a second; fewer are events in a still scene
_ABRUPT = 2.0  # times the usual change
_BURST = 8.0
# Busy play may spend the budget only down to here. The rest is kept for the most abrupt changes.
_RESERVE = 4.0
_VERY_ABRUPT = 4.0


class ChangeGate:
    """Passes at most EXTRA_PER_S frames a second on average."""

    def __init__(self) -> None:
        self._previous: Pixels | None = None
        self._previous_ns = 0
        self._changes: deque[tuple[int, float]] = deque(maxlen=_HISTORY)
        self._budget = _BURST

    def suspicion(self, frame: Frame, sampled: bool) -> float:
        """0, or how abrupt the frame is. One that is `sampled` anyway costs no budget."""
        thumbnail = frame.thumbnail(*_THUMBNAIL)
        previous, self._previous = self._previous, thumbnail
        earned = (frame.time_ns - self._previous_ns) / NS_PER_S * EXTRA_PER_S
        self._budget, self._previous_ns = min(_BURST, self._budget + earned), frame.time_ns
        if previous is None:
            return 0.0
        change = max(_unexplained(thumbnail, previous), _unexplained(previous, thumbnail))
        abruptness = change / max(_LEAST_USUAL, self._usual(frame.time_ns))
        if change > 0:  # a game that draws slower than it is captured repeats its frames
            self._changes.append((frame.time_ns, change))
        if self._budget < 1 or abruptness < (_ABRUPT if self._budget >= _RESERVE else _VERY_ABRUPT):
            return 0.0
        self._budget -= not sampled
        return abruptness

    def _usual(self, now_ns: int) -> float:
        """The last second's median, which a glitch's own arrival and departure do not move."""
        recent = sorted(change for time_ns, change in self._changes if now_ns - time_ns < NS_PER_S)
        return recent[(len(recent) - 1) // 2] if len(recent) >= _FEWEST_FOR_MOTION else 0.0


def _unexplained(picture: Pixels, other: Pixels) -> float:
    """The mean distance of pixels from anything near them in `other`; small motion gives none."""
    above = cv2.subtract(picture, cv2.dilate(other, _NEIGHBOURS))
    below = cv2.subtract(cv2.erode(other, _NEIGHBOURS), picture)
    return float((np.maximum(cv2.max(above, below), _NOISE) - _NOISE).mean())
