"""What a stream showed lately, which decides whether a temporal glitch could be seen."""

import itertools
import math
from collections import deque

import cv2
import numpy as np

from glitchwatch.core.frame import Frame, Pixels

_THUMBNAIL = 96, 54
_CELL_CHANGE = 10  # levels of 255: above compression noise, once averaged over a cell
_MOVED_SHARE = 0.02  # of the cells: more than a clock or a blinking cursor
_RECENT_S = 0.8
_SMOOTH_S = 0.21  # a picture that moves less often is a slide show, and a stall in it is not seen
_STALE_S = 1.0


def thumbnail(picture: Pixels) -> Pixels:
    return Frame(picture, 0, 0).thumbnail(*_THUMBNAIL)


def has_moved(before: Pixels, after: Pixels) -> bool:
    """Takes two thumbnails."""
    red, green, blue = cv2.split(cv2.absdiff(before, after))
    changed = np.count_nonzero(cv2.max(cv2.max(red, green), blue) > _CELL_CHANGE)
    return bool(changed >= _MOVED_SHARE * red.size)


class History:
    """Is given every picture of the source, before anything is painted on it."""

    def __init__(self) -> None:
        self.previous: Pixels | None = None
        self.stale: Pixels | None = None  # from one to two seconds ago
        self._latest: Pixels | None = None
        self._ageing: Pixels | None = None
        self._aged_at_s = self._now_s = -math.inf
        self._reference: Pixels | None = None  # the thumbnail at the last move
        self._moves_s: deque[float] = deque()

    def add(self, picture: Pixels, time_s: float) -> None:
        self.previous, self._latest, self._now_s = self._latest, picture, time_s
        if time_s - self._aged_at_s >= _STALE_S:
            self.stale, self._ageing, self._aged_at_s = self._ageing, picture, time_s
        small = thumbnail(picture)
        # Against the last move and not the last frame, so that a slow pan adds up to one.
        if self._reference is None or has_moved(self._reference, small):
            self._reference = small
            self._moves_s.append(time_s)
        while len(self._moves_s) > 1 and self._moves_s[1] <= time_s - _RECENT_S:
            self._moves_s.popleft()

    @property
    def longest_still_s(self) -> float:
        """The longest that the picture stood still lately."""
        if not self._moves_s or self._moves_s[0] > self._now_s - _RECENT_S:
            return math.inf
        return max(b - a for a, b in itertools.pairwise([*self._moves_s, self._now_s]))

    @property
    def is_moving(self) -> bool:
        return self.longest_still_s <= _SMOOTH_S
