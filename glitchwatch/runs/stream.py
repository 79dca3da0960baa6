"""Takes one source's frames through the pipeline, the examiner and the recording."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from queue import Empty
from typing import Protocol

from glitchwatch.core.frame import Frame
from glitchwatch.core.incident import Incident
from glitchwatch.detectors.baseline.file import RunEntry
from glitchwatch.detectors.baseline.locator import Locator
from glitchwatch.pipeline.pipeline import Pipeline
from glitchwatch.pipeline.steps import Examined, Routing, Step
from glitchwatch.runs.examiner import END, Examiner
from glitchwatch.runs.recorder import Origin
from glitchwatch.runs.run import Run
from glitchwatch.store.record import StreamRecord

_LAST_RESULT_S = 1.0  # for which an abandoned stream waits for the batch in progress


class IncidentSink(Protocol):
    """Makes a stream's clips, and has its incidents saved."""

    @property
    def lost_frames(self) -> int: ...

    def record(self, step: Step) -> None: ...

    def track(self, incidents: Sequence[Incident]) -> None: ...

    def close(self) -> None: ...


class Stream:
    """One thread owns it. Any may call `account` and `abandon`."""

    def __init__(
        self,
        run: Run,
        origin: Origin,
        examiner: Examiner,
        recording: IncidentSink,
        max_in_flight: int | None = None,
    ) -> None:
        """It waits while the examiner has over `max_in_flight` steps. With None, steps drop."""
        self.run, self.origin = run, origin
        source, baseline = origin.source, run.model.baseline
        screenshot = Path(source.name) if source.type == "screenshot" else None
        locator = Locator(baseline, screenshot) if baseline else None
        self.pipeline = Pipeline(run.model.profile, source.type, locator)
        entry = RunEntry(name=source.name, game=origin.game, build=origin.build)
        self._keep = run.baseline_saver.add_stream(entry) if run.baseline_saver else None
        self.has_ended = self.is_finished = False
        self._channel, self._recording = examiner.open(may_drop=max_in_flight is None), recording
        self._examiner = examiner
        self._max_in_flight, self._ahead = max_in_flight, 0
        self._is_abandoned = False

    def feed(self, frame: Frame) -> None:
        self.pipeline.sampler.has_room = self._examiner.is_on_gpu and self.has_room()
        self.route(self.pipeline.feed(frame))
        if self._keep:
            self._keep(frame)

    def route(self, routing: Routing) -> None:
        for warning in routing.warnings:
            self.on_warning(warning)
        for failure in routing.failures:
            self.on_failure(failure)
        for step in routing.record:
            self._recording.record(step)
        for step in routing.examine:
            self._keep_if_still(step)
            self._channel.steps.put(step)
            self._ahead += 1
            while self._max_in_flight is not None and self._ahead > self._max_in_flight:
                self._track(self._channel.results.get())

    def end(self) -> None:
        """No more frames will come. If it waits, it is finished on return; if not, `poll` it."""
        self.route(self.pipeline.flush())
        self.has_ended = True
        self._channel.steps.close()
        while self._max_in_flight is not None and not self.is_finished:
            self._track(self._channel.results.get())

    def poll(self) -> None:
        """Take in what the examiner has finished."""
        while not (self.is_finished or self._channel.results.empty()):
            self._track(self._channel.results.get())
        if self._is_abandoned and self.has_ended and not self.is_finished:
            self._channel.steps.close(discard=True)
            try:
                while not self.is_finished:
                    self._track(self._channel.results.get(timeout=_LAST_RESULT_S))
            except Empty:
                self._finish()

    def abandon(self) -> None:
        """Once it has ended, do not wait for the examiner, which is slow or stuck."""
        self._is_abandoned = True

    def account(self) -> StreamRecord:
        seen, skipped = self.pipeline.coverage, self._channel.steps.dropped
        lost_frames = self._recording.lost_frames
        comparer = self._channel.detectors.baseline
        known = comparer.coverage if comparer else None
        seen = replace(seen, skipped=skipped, unrecorded=lost_frames, in_baseline=known)
        return self.origin.account(seen)

    def has_room(self) -> bool:
        """Whether a GPU may examine more frames than it must."""
        return self._max_in_flight is not None or not self._channel.steps

    def on_warning(self, text: str) -> None:
        """About the capture."""

    def on_failure(self, text: str) -> None:
        """Of the model or a detector."""

    def on_examined(self, examined: Examined) -> None:
        pass

    def _keep_if_still(self, step: Step) -> None:
        """A menu may come as one frame, between two views, and then only as heartbeats."""
        latest = self.pipeline.latest
        if self._keep and latest and step.frame is None and step.sequence == latest.sequence:
            self._keep(replace(latest, time_ns=step.time_ns))

    def _track(self, examined: Examined) -> None:
        self._ahead -= 1
        for failure in examined.failures:
            self.on_failure(failure)
        self.on_examined(examined)
        self._recording.track(self.pipeline.track(examined))
        if examined.step is END:
            self._finish()

    def _finish(self) -> None:
        self._recording.track(self.pipeline.finish())
        self._recording.close()
        self.is_finished = True
