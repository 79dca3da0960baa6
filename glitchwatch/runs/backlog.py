"""A bounded queue of steps that thins itself out instead of making the receiver wait."""

import math
import threading
from dataclasses import replace

from glitchwatch.core.frame import NS_PER_S
from glitchwatch.pipeline.steps import Step

_OLDEST_NS = 10 * NS_PER_S  # well within the ring, so that a late finding still gets its clip


class Backlog:
    def __init__(self, max_frames: int | None, wake: threading.Event) -> None:
        """With no `max_frames` it loses nothing, and its user must keep it short."""
        self.dropped = 0  # frames
        self.max_bytes = math.inf
        self._max_frames, self._wake = max_frames, wake
        self._steps: list[Step] = []
        self._closed = False
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._steps)

    @property
    def drained(self) -> bool:
        return self._closed and not self._steps

    def put(self, step: Step) -> None:
        """The newest frame always stays, even if it alone is over `max_bytes`."""
        with self._lock:
            is_repeat = step.frame is None and self._steps and self._steps[-1].frame is None
            if is_repeat and self._max_frames:
                self._steps.pop()  # a newer heartbeat replaces the older
            self._steps.append(step)
            while step.frame and (victim := self._frame_to_drop()):
                self._drop(victim)
        self._wake.set()

    def take(self) -> Step | None:
        with self._lock:
            if not self._steps:
                return None
            step = self._steps.pop(0)
            is_late = self._max_frames and 2 * len(self._steps) >= self._max_frames
            return replace(step, is_late=True) if is_late else step

    def close(self, discard: bool = False) -> None:
        with self._lock:
            if discard:
                self.dropped += sum(step.frame is not None for step in self._steps)
                self._steps.clear()
            self._closed = True
        self._wake.set()

    def _frame_to_drop(self) -> Step | None:
        frames = [step for step in self._steps if step.frame]
        if len(frames) < 2 or self._max_frames is None:
            return None
        # Measured between frames behind the first: after a still screen, that one is old but due.
        if frames[-2].time_ns - frames[0].time_ns > _OLDEST_NS:
            return frames[0]
        size = sum(step.frame.picture.nbytes for step in frames if step.frame)
        if len(frames) <= self._max_frames and size <= self.max_bytes:
            return None

        def worth(index: int) -> tuple[float, int]:
            """Losing the frame that leaves the smallest hole keeps the rest evenly spread."""
            hole_ns = frames[index + 1].time_ns - frames[max(0, index - 1)].time_ns
            return frames[index].priority, hole_ns * (1 if index else 2)

        return frames[min(range(len(frames) - 1), key=worth)]

    def _drop(self, victim: Step) -> None:
        index = self._steps.index(victim)
        del self._steps[index]
        if self._steps[index].frame is None:  # a heartbeat for the frame that is gone
            del self._steps[index]
        self.dropped += 1
