"""One sender's stream inside the daemon: its messages, its clock and its status."""

import time
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from glitchwatch.capture.hooks.wire import to_pixels
from glitchwatch.clips.encoder import clip_size
from glitchwatch.core.frame import NS_PER_S, Frame, Moment
from glitchwatch.core.incident import Marker
from glitchwatch.daemon.clock import StreamClock
from glitchwatch.daemon.recording import LiveRecording
from glitchwatch.daemon.reports import is_report, severity_of, title_of
from glitchwatch.daemon.shedding import FULL, Effort
from glitchwatch.pipeline.reports import Report
from glitchwatch.pipeline.steps import Examined, Routing, Step
from glitchwatch.runs.events import Notice
from glitchwatch.runs.examiner import Examiner
from glitchwatch.runs.jobs import Job
from glitchwatch.runs.recorder import Origin, Recorder
from glitchwatch.runs.run import Run, now
from glitchwatch.runs.stream import Stream
from glitchwatch.sdk import protocol
from glitchwatch.sdk.protocol import SourceStatus
from glitchwatch.store.record import StreamRecord

# Raw frames waiting in all streams' queues together. The encoder gets more: a hole in a clip is
# for ever, while the detector only looks less often.
EXAMINE_BYTES = 96 << 20
RECORD_BYTES = 160 << 20

_FEW_FRAMES = 12  # so one stream of 4K gets a warning, and one of 1440p does not
_MIB = 1 << 20
_SILENT_S = 3.0
_RATE_WINDOW_S = 2.0
_EARLY_MARKERS = 20


@dataclass(frozen=True, slots=True)
class StreamStatus:
    account: StreamRecord
    label: str
    state: str  # waiting, live, still, hidden, down, silent or ending
    frames_per_s: float
    waiting: int  # steps in its queues
    latest: Frame | None
    ring_bytes: int
    ring_ms: int


class LiveStream(Stream):
    """The receiver's thread owns it. Any may ask for its `status`."""

    def __init__(
        self,
        run: Run,
        origin: Origin,
        examiner: Examiner,
        save: Callable[[Job], None],
        recorder: Recorder | None = None,
    ) -> None:
        self.recording = LiveRecording(run, recorder or Recorder(run, origin), save)
        super().__init__(run, origin, examiner, self.recording)
        names = dict.fromkeys(name[:60] for name in (origin.game, origin.source.name) if name)
        self.label = f"#{origin.source.stream} {', '.join(names) or origin.source.type}"
        self.silent_s = 0.0
        self.has_said_goodbye = self.lacks_shared_memory = False
        self._arrivals: deque[float] = deque(maxlen=1000)
        self._early_markers: deque[protocol.Marker] = deque(maxlen=_EARLY_MARKERS)
        self._context: Mapping[str, Any] = {}
        self._status = SourceStatus.LIVE
        self._clock = StreamClock(partial(_warn_of_clock_jump, run, self.label))
        self._told_bytes = 0  # the size of frame last said to be large
        self._missing = 0  # frames numbered since the latest, and not received
        self._beat_sequence: int | None = None
        self._effort: Effort | None = None  # unless it need not give way
        self.share_memory(streams=1)

    @property
    def is_running(self) -> bool:
        """Until it has ended, and its last incident is handed over."""
        return self.recording.thread.is_alive()

    def share_memory(self, streams: int) -> None:
        self._channel.steps.max_bytes = EXAMINE_BYTES / streams
        self.recording.steps.max_bytes = RECORD_BYTES / streams

    def give_way(self, effort: Effort) -> None:
        self._effort, self.pipeline.sampler.period_ns = effort, effort.sample_period_ns
        self.pipeline.gate.picked_per_s = effort.picked_per_s

    def has_room(self) -> bool:
        spares_game = self._effort is None or (self._effort is FULL and self._examiner.is_rested)
        return spares_game and super().has_room()

    def on_frame(self, message: protocol.FrameMessage) -> None:
        pixels, order = to_pixels(message)
        time_ns = self._clock.frame_ns(message.time_ns)
        frame = Frame(pixels, time_ns, message.sequence, order, self._context)
        self._warn_of_large_frames(frame)
        self._arrivals.append(time.monotonic())
        self.recording.recorder.arrival = now(), time_ns
        self.recording.recorder.timeline.frames.add(frame)
        self._missing = 0
        if self._effort not in (None, FULL) and (latest := self.pipeline.latest):
            self.pipeline.coverage.shed_ns += time_ns - latest.time_ns
        self.feed(frame)
        while self._early_markers:
            early = self._early_markers.popleft()  # perhaps from before the sender set its clock
            self._mark(replace(early, time_ns=min(early.time_ns, message.time_ns)))
        self._advance_reports(time_ns)

    def on_context(self, message: protocol.Context) -> None:
        self._context = message.values
        time_ns = self._clock.marker_ns(message.time_ns) if self.pipeline.latest else 0
        self.recording.recorder.timeline.context.add(time_ns, message.values)
        self.route(self.pipeline.declare(message.values))

    def on_marker(self, message: protocol.Marker) -> None:
        if is_report(message):
            self._on_report(message)
        else:
            self._mark(message)

    def on_heartbeat(self, message: protocol.Heartbeat) -> bool:
        """Whether the source's status has changed since its frames began."""
        # The status that held until now decides what the time since the last frame was worth.
        unchanged = self._status is SourceStatus.LIVE and message.status is SourceStatus.LIVE
        before, self._status = self._status, message.status
        stalled = unchanged and message.sequence == self._beat_sequence
        self._beat_sequence = message.sequence
        self._note_missing(message.sequence)
        time_ns = self._clock.heartbeat_ns(message.time_ns)
        self.route(self.pipeline.wait(time_ns, unchanged and not self._missing, stalled))
        self._advance_reports(time_ns)
        return before is not message.status and self.pipeline.latest is not None

    def on_silence(self, seconds: float) -> None:
        """Clips must not wait for a sender that may be dead."""
        self.silent_s += seconds
        if self.silent_s > _SILENT_S and (latest := self.pipeline.latest):
            routing = self.pipeline.flush()
            time_ns = self.pipeline.coverage.duration_ns + int(self.silent_s * NS_PER_S)
            routing.record.append(Step(time_ns, latest.sequence))
            self.route(routing)
            self._advance_reports(time_ns)

    def on_goodbye(self, next_sequence: int) -> None:
        self._note_missing(next_sequence)
        self.has_said_goodbye = True

    def end(self) -> None:
        for early in self._early_markers:  # no frame came, so the stream's time never began
            self.recording.recorder.mark(Marker(early.name, 0, early.sequence, early.data))
        self.recording.track(self.pipeline.reports.finish(self.pipeline.latest))
        super().end()

    def is_over(self) -> bool:
        return self.has_said_goodbye or self.silent_s > protocol.DEAD_AFTER_S

    def end_notice(self) -> Notice | None:
        if self.has_said_goodbye:
            return Notice(f"{self.label} ended.")
        text = f"{self.label} went silent without a goodbye. Did it crash or hang?"
        return Notice(text, problem=True)

    def save_manual_clip(self) -> bool:
        if incident := self.pipeline.manual():
            self.recording.track([incident])
        return incident is not None

    def route(self, routing: Routing) -> None:
        super().route(routing)
        if self._channel.steps.dropped:
            text = "The detector cannot keep up, so it examines fewer frames."
            own = ", ".join(each.__name__ for each in self.run.model.plugins)
            check = f" Check the speed of your own detectors too: {own}." if own else ""
            self.run.warn_once("slow", f"{text} Try a GPU, or fewer streams.{check}")
        if self.recording.steps.dropped:
            text = "The encoder cannot keep up, so clips have fewer frames than the game."
            self.run.warn_once("slow", f"{text} Send fewer or smaller frames.")

    def on_warning(self, text: str) -> None:
        self.run.warn_once("capture", f"{self.label}: {text}")

    def on_failure(self, text: str) -> None:
        self.run.warn_once("detector", text)

    def on_examined(self, examined: Examined) -> None:
        for reason in self.run.model.fallback_reasons():
            self.run.warn_once("provider", reason)

    def account(self) -> StreamRecord:
        seen = super().account()
        return seen.model_copy(update={"frames_dropped": seen.frames_dropped + self._missing})

    def status(self) -> StreamStatus:
        now_s = time.monotonic()
        recent = [at for at in self._arrivals.copy() if now_s - at < _RATE_WINDOW_S]
        return StreamStatus(
            account=self.account(),
            label=self.label,
            state=self._state(bool(recent)),
            frames_per_s=(len(recent) - 1) / max(now_s - recent[0], 0.1) if recent else 0.0,
            waiting=len(self._channel.steps)
            + self._channel.results.qsize()
            + len(self.recording.steps),
            latest=self.pipeline.latest,
            ring_bytes=self.recording.recorder.ring.size_bytes,
            ring_ms=self.recording.recorder.ring.length_ms,
        )

    def _mark(self, message: protocol.Marker) -> None:
        if self.pipeline.latest:
            time_ns = self._clock.marker_ns(message.time_ns)
            self.recording.recorder.mark(
                Marker(message.name, time_ns, message.sequence, message.data)
            )
        else:
            self._early_markers.append(message)

    def _on_report(self, message: protocol.Marker) -> None:
        """Only a report that begins an incident is kept as a marker, or repeats would fill them."""
        time_ns = max(0, self._clock.marker_ns(message.time_ns)) if self.pipeline.latest else 0
        moment, title = Moment(time_ns, message.sequence), title_of(message)
        if self.pipeline.reports.add(Report(title, severity_of(message), moment, self._context)):
            self._mark(replace(message, name=title))

    def _advance_reports(self, time_ns: int) -> None:
        latest = self.pipeline.latest
        if latest and (incidents := self.pipeline.reports.advance(time_ns, latest)):
            self.recording.track(incidents)

    def _state(self, flowing: bool) -> str:
        if self.has_ended:
            return "ending"
        if self.silent_s > _SILENT_S:
            return "silent"
        if self._status is not SourceStatus.LIVE:
            return self._status.value
        return "live" if flowing else "still" if self.pipeline.latest else "waiting"

    def _warn_of_large_frames(self, frame: Frame) -> None:
        """Once, and again for a frame twice as large."""
        size_bytes = frame.picture.nbytes
        budget_bytes = self._channel.steps.max_bytes + self.recording.steps.max_bytes
        fits = size_bytes * _FEW_FRAMES <= budget_bytes
        if fits or size_bytes < 2 * self._told_bytes:
            return
        self._told_bytes = size_bytes
        (width, height), (clip_width, clip_height) = frame.size, clip_size(frame.size)
        self.run.tell(
            Notice(
                f"{self.label} sends {width}x{height} frames of {size_bytes / _MIB:.0f} MiB, and "
                f"its {budget_bytes / _MIB:.0f} MiB for waiting frames hold only "
                f"{budget_bytes // size_bytes:.0f}, so frames are skipped sooner under load. "
                f"Its history for clips is kept compressed, at {clip_width}x{clip_height}."
            )
        )

    def _note_missing(self, next_sequence: int) -> None:
        if latest := self.pipeline.latest:
            self._missing = max(0, next_sequence - latest.sequence - 1)


def _warn_of_clock_jump(run: Run, label: str) -> None:
    text = f"The clock of {label} leapt forward, so its time carries on from where it was."
    run.warn_once("clock", f"{text} Stamp frames with a monotonic clock, in nanoseconds.")


MakeStream = Callable[[Run, Origin, Examiner, Callable[[Job], None]], LiveStream]
