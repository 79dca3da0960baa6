"""Hands `calibrate` a frame of each live stream at its own pace, from a daemon that saves none."""

import threading
from collections import deque
from collections.abc import Callable
from typing import Any

from glitchwatch.calibrate.effects import EffectFinder
from glitchwatch.calibrate.footage import next_due_ns
from glitchwatch.core.frame import Frame
from glitchwatch.daemon.stream import LiveStream
from glitchwatch.detectors.calibration.effects import EffectLog
from glitchwatch.pipeline.steps import Routing
from glitchwatch.runs.examiner import Examiner
from glitchwatch.runs.jobs import Job
from glitchwatch.runs.recorder import Origin
from glitchwatch.runs.run import Run

_MAX_BYTES = 160 << 20


class Sampler:
    """Give `make_stream` to the daemon's settings, and call `take` on another thread."""

    def __init__(self, effects: EffectLog, on_failure: Callable[[str], None]) -> None:
        self.effects, self.on_failure = effects, on_failure
        self._due_ns: dict[str, int] = {}
        self._waiting: deque[tuple[str, Frame]] = deque()
        self._lock = threading.Lock()

    def make_stream(
        self, run: Run, origin: Origin, examiner: Examiner, save: Callable[[Job], None]
    ) -> LiveStream:
        return _SampledStream(self, run, origin, examiner, save)

    def offer(self, stream: str, frame: Frame) -> None:
        if frame.time_ns < self._due_ns.get(stream, 0):
            return
        self._due_ns[stream] = next_due_ns(frame)
        with self._lock:
            if sum(held.pixels.nbytes for _, held in self._waiting) < _MAX_BYTES:
                self._waiting.append((stream, frame))

    def take(self) -> tuple[str, Frame] | None:
        with self._lock:
            return self._waiting.popleft() if self._waiting else None


class _SampledStream(LiveStream):
    """Has nothing examined or recorded."""

    def __init__(self, sampler: Sampler, *given: Any) -> None:
        super().__init__(*given)
        self._sampler = sampler
        self._finder = EffectFinder(self.pipeline, self.run.model.profile, sampler.on_failure)

    def route(self, routing: Routing) -> None:
        super().route(Routing(warnings=routing.warnings))
        self._sampler.effects.note(self.label, self._finder.findings(routing))
        for step in routing.examine:
            if step.frame:
                self._sampler.offer(self.label, step.frame)

    def end(self) -> None:
        super().end()
        self.pipeline.finish()  # what it still holds is intended, and no incident

    def _warn_of_large_frames(self, frame: Frame) -> None:
        pass
