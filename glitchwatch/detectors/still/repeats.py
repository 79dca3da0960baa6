"""Knows a picture that has just been seen, as a paused game or a menu sends it again and again."""

from collections import deque
from typing import Generic, TypeVar

import cv2
import numpy as np

from glitchwatch.core.frame import Pixels

Answer = TypeVar("Answer")

_MOST_PICTURES = 4  # several streams may take turns
_MOST_BYTES = 25_000_000  # four at 1080p, or one at 2160p
_GLANCE_ROWS = 64


class Repeats(Generic[Answer]):
    """Keeps copies, since a caller may draw its next frame into the same array."""

    def __init__(self) -> None:
        self._known: deque[tuple[Pixels, Answer]] = deque()  # the one last seen is first

    def answer_for(self, picture: Pixels) -> Answer | None:
        for at, (known, answer) in enumerate(self._known):
            if are_equal(known, picture):
                del self._known[at]
                self._known.appendleft((known, answer))
                return answer
        return None

    def remember(self, picture: Pixels, answer: Answer) -> None:
        if picture.nbytes > _MOST_BYTES:
            return
        copy = None
        while len(self._known) >= _MOST_PICTURES or self._bytes() + picture.nbytes > _MOST_BYTES:
            copy, _ = self._known.pop()
        if copy is None or copy.shape != picture.shape:  # new memory costs more than the copying
            copy = np.empty(picture.shape, np.uint8)
        copy[:] = picture
        self._known.appendleft((copy, answer))

    def _bytes(self) -> int:
        return sum(known.nbytes for known, _ in self._known)


def are_equal(a: Pixels, b: Pixels) -> bool:
    if a.shape != b.shape:
        return False
    return not any(cv2.norm(a[::step], b[::step], cv2.NORM_INF) for step in (_GLANCE_ROWS, 1))
