"""Tracks whether a stream's picture is moving."""

from collections.abc import Sequence

import cv2

from glitchwatch.core.box import Box
from glitchwatch.core.frame import NS_PER_S, Frame, Pixels
from glitchwatch.core.state import State

_SIZE = 160, 90
_BLACK_LEVEL = 16
_NOISE_LEVELS = 3
_RUN_NS = 2 * NS_PER_S  # changes that are closer together are play
_ISOLATED_CHANGES = 3  # a dying window may go black, white or grey; more than this is slow play


class Activity:
    """The receiver's thread feeds it, and others read it."""

    def __init__(self, ignored: Sequence[Box] = ()) -> None:
        self.frames = self.changes = 0
        self.state = State.PLAYING
        self.latest_ns = 0
        self.first_change_ns: int | None = None
        self.last_picture: Frame | None = None  # that was not black
        self.last_in_motion: Frame | None = None  # where the game stopped, if it has
        self._ignored = ignored
        self._small: Pixels | None = None
        self._changed_ns = self._isolated_changes = 0

    def update(self, frame: Frame) -> None:
        self.frames += 1
        self.latest_ns = frame.time_ns
        small = self._sample(frame)
        is_black = small.max() < _BLACK_LEVEL
        if not is_black:
            self.last_picture = frame
        if self._small is None:
            self._small, self.last_in_motion = small, self.last_picture
        elif cv2.norm(small, self._small, cv2.NORM_INF) > _NOISE_LEVELS:
            self._small = small
            if not is_black:
                self._change(frame)

    def is_black(self, frame: Frame) -> bool:
        return bool(self._sample(frame).max() < _BLACK_LEVEL)

    def _sample(self, frame: Frame) -> Pixels:
        small = frame.sampled(*_SIZE)
        for box in self._ignored:  # an overlay's clock goes on when the game has hung
            small[box.slices(*small.shape[:2])] = 0
        return small

    def _change(self, frame: Frame) -> None:
        self.changes += 1
        if self.first_change_ns is None:
            self.first_change_ns = frame.time_ns
        is_isolated = frame.time_ns - self._changed_ns > _RUN_NS
        self._changed_ns, self._isolated_changes = (
            frame.time_ns,
            (self._isolated_changes + 1) * is_isolated,
        )
        if not 0 < self._isolated_changes <= _ISOLATED_CHANGES or self.last_in_motion is None:
            self.last_in_motion = frame
