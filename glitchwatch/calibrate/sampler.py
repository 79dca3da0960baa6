"""Hands `calibrate` a frame of each live stream at its own pace, from a daemon that saves none."""

import threading
from collections import deque

from glitchwatch.calibrate.footage import next_due_ns
from glitchwatch.core.frame import Frame
from glitchwatch.core.sighting import Sighting
from glitchwatch.detectors.calibration.effects import EffectLog

_MAX_BYTES = 160 << 20


class Sampler:
    """The daemon's receiver calls `tap`, and another thread `take`."""

    def __init__(self, effects: EffectLog) -> None:
        self._effects = effects
        self._due_ns: dict[str, int] = {}
        self._waiting: deque[tuple[str, Frame]] = deque()
        self._lock = threading.Lock()

    def tap(self, stream: str, frames: list[Frame], sightings: list[Sighting]) -> None:
        self._effects.note(stream, sightings)
        for frame in frames:
            self._offer(stream, frame)

    def _offer(self, stream: str, frame: Frame) -> None:
        if frame.time_ns < self._due_ns.get(stream, 0):
            return
        self._due_ns[stream] = next_due_ns(frame)
        with self._lock:
            if sum(held.pixels.nbytes for _, held in self._waiting) < _MAX_BYTES:
                self._waiting.append((stream, frame))

    def take(self) -> tuple[str, Frame] | None:
        with self._lock:
            return self._waiting.popleft() if self._waiting else None
