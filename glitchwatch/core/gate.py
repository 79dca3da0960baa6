"""Notices a frame that differs abruptly from the one before, at the cost of a thumbnail."""

from collections import deque
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.finding import Box
from glitchwatch.core.frame import NS_PER_S, Frame, Pixels

EXTRA_PER_S = 2.0

_THUMBNAIL = 96, 54
_NEIGHBOURS = np.ones((3, 3), np.uint8)
_NOISE = 12  # levels of 255; compression and dithering stay below it
_LEAST_CHANGE = 0.075  # so that in a still scene, a 1% patch that jumps by 60 levels is abrupt
_BINS = 8  # of each channel, in the palette
_LEAST_NEW_COLOUR = 0.002  # of the picture
_HISTORY = 15  # frames
_FEWEST_FOR_MOTION = 5  # changes in a second; fewer are events in a still scene
_ABRUPT = 2.0  # times the usual change, while the budget is full
_BURST = 10.0
# Each frame spent raises the bar, so busy play cannot leave nothing for a blatant glitch.
_STRICTER = 1.25


class ChangeGate:
    """Passes at most EXTRA_PER_S frames a second on average."""

    def __init__(self, ignored: Sequence[Box] = ()) -> None:
        self._ignored = ignored
        self._previous: Pixels | None = None
        self._previous_ns = 0
        self._change = _Norm(_LEAST_CHANGE)
        self._new_colour = _Norm(_LEAST_NEW_COLOUR)
        self._budget = _BURST

    def suspicion(self, frame: Frame, sampled: bool) -> float:
        """0, or how abrupt the frame is. One that is `sampled` anyway costs no budget."""
        thumbnail = frame.thumbnail(*_THUMBNAIL)
        for box in self._ignored:  # a blinking HUD must not spend the budget
            thumbnail[box.slices(*thumbnail.shape[:2])] = 0
        previous, self._previous = self._previous, thumbnail
        earned = (frame.time_ns - self._previous_ns) / NS_PER_S * EXTRA_PER_S
        self._budget, self._previous_ns = min(_BURST, self._budget + earned), frame.time_ns
        if previous is None:
            return 0.0
        change = max(_unexplained(thumbnail, previous), _unexplained(previous, thumbnail))
        abruptness = max(
            self._change.ratio(change, frame.time_ns),
            self._new_colour.ratio(_new_colour(thumbnail, previous), frame.time_ns),
        )
        if self._budget < 1 or abruptness < _ABRUPT * _STRICTER ** (_BURST - self._budget):
            return 0.0
        self._budget -= not sampled
        return abruptness


class _Norm:
    """The last second's median, which a glitch's own arrival and departure do not move."""

    def __init__(self, least: float) -> None:
        self._least = least
        self._values: deque[tuple[int, float]] = deque(maxlen=_HISTORY)

    def ratio(self, value: float, now_ns: int) -> float:
        recent = sorted(old for time_ns, old in self._values if now_ns - time_ns < NS_PER_S)
        usual = recent[(len(recent) - 1) // 2] if len(recent) >= _FEWEST_FOR_MOTION else 0.0
        if value > 0:  # a game that draws slower than it is captured repeats its frames
            self._values.append((now_ns, value))
        return value / max(self._least, usual)


def _unexplained(picture: Pixels, other: Pixels) -> float:
    """The mean distance of pixels from anything near them in `other`; small motion gives none."""
    above = cv2.subtract(picture, cv2.dilate(other, _NEIGHBOURS))
    below = cv2.subtract(cv2.erode(other, _NEIGHBOURS), picture)
    return float((np.maximum(cv2.max(above, below), _NOISE) - _NOISE).mean())


def _new_colour(picture: Pixels, before: Pixels) -> float:
    """The share of the picture in colours far from any before, which even a fast turn keeps low."""
    known = np.pad(_palette(before) > _LEAST_NEW_COLOUR / 2, 1)
    known = known[:-2] | known[1:-1] | known[2:]
    known = known[:, :-2] | known[:, 1:-1] | known[:, 2:]
    known = known[..., :-2] | known[..., 1:-1] | known[..., 2:]
    return float(_palette(picture)[~known].sum())


def _palette(picture: Pixels) -> NDArray[np.float32]:
    counts = cv2.calcHist([picture], [0, 1, 2], None, [_BINS] * 3, [0, 256] * 3)
    return np.asarray(counts / (picture.size // 3), np.float32)
