"""One sender's stream inside the daemon: its clock, its two queues and its recording thread."""

import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from glitchwatch.capture.hooks.wire import to_pixels
from glitchwatch.clips.encoder import clip_size
from glitchwatch.core.finding import Finding
from glitchwatch.core.frame import NS_PER_S, Frame
from glitchwatch.core.incident import Incident, Marker
from glitchwatch.core.sighting import Sighting
from glitchwatch.daemon.clock import StreamClock
from glitchwatch.pipeline.pipeline import Pipeline
from glitchwatch.pipeline.steps import Routing, Step
from glitchwatch.runs.backlog import Backlog
from glitchwatch.runs.events import Notice
from glitchwatch.runs.recorder import Origin, Recorder
from glitchwatch.runs.run import Job, Run, explain, now
from glitchwatch.sdk import protocol
from glitchwatch.sdk.protocol import SourceStatus
from glitchwatch.store.record import StreamRecord

# Raw frames waiting in all streams' queues together. The encoder gets more: a hole in a clip is
# for ever, while the detector only looks less often.
EXAMINE_BYTES = 96 << 20
RECORD_BYTES = 160 << 20

_EXAMINE_FRAMES = 8
_RECORD_FRAMES = 120
_FEW_FRAMES = 12  # so one stream of 4K is told of, and one of 1440p is not
_MIB = 1 << 20
_SILENT_S = 3.0
_RATE_WINDOW_S = 2.0
_FINDINGS_SHOWN = 40
_EARLY_MARKERS = 20

Tap = Callable[[str, list[Frame], list[Sighting]], None]
"""Takes a stream's label, its frames to examine and its sightings, in place of the detector and
clips. It must not wait."""


@dataclass(frozen=True, slots=True)
class StreamStatus:
    account: StreamRecord
    label: str
    state: str  # waiting, live, still, hidden, down, silent or ending
    frames_per_s: float
    waiting: int  # steps in its queues
    latest: Frame | None
    findings: list[Finding]  # the last few, oldest first
    ring_bytes: int
    ring_ms: int


class Stream:
    """The receiver's thread feeds it, the examiner's concludes, and its own records."""

    def __init__(
        self,
        run: Run,
        origin: Origin,
        examine: threading.Event,
        save: Callable[[Job], None],
        tap: Tap | None = None,
        recorder: Recorder | None = None,
    ) -> None:
        names = dict.fromkeys(name[:60] for name in (origin.game, origin.source.name) if name)
        self.label = f"#{origin.source.stream} {', '.join(names) or origin.source.type}"
        self.to_examine = Backlog(_EXAMINE_FRAMES, examine)
        self.share = 1.0  # of the bytes that queues may hold
        self.silent_s = 0.0
        self.has_said_goodbye = False
        self._run, self._origin, self._save, self._tap = run, origin, save, tap
        self._pipeline = Pipeline(run.model.profile, origin.source.type)
        self._recorder = recorder or Recorder(run, origin)
        self._wake = threading.Event()
        self._to_record = Backlog(_RECORD_FRAMES, self._wake)
        self._incidents: deque[Incident] = deque()
        self._findings: deque[Finding] = deque(maxlen=_FINDINGS_SHOWN)
        self._arrivals: deque[float] = deque(maxlen=1000)
        self._early_markers: deque[protocol.Marker] = deque(maxlen=_EARLY_MARKERS)
        self._context: Mapping[str, Any] = {}
        self._status = SourceStatus.LIVE
        self._clock = StreamClock(partial(_tell_of_leap, run, self.label))
        self._told_bytes = 0  # the size of frame last said to be large
        self._unsent = 0  # frames numbered since the latest, and not received
        self._beat_sequence: int | None = None
        self._ended = self._concluded = False
        self._concluding = threading.Lock()  # stopping may cut in on the examiner
        self.thread = threading.Thread(target=self._keep_recording, name="record", daemon=True)

    def on_frame(self, message: protocol.FrameMessage) -> None:
        pixels, order = to_pixels(message)
        time_ns = self._clock.frame_ns(message.time_ns)
        frame = Frame(pixels, time_ns, message.sequence, order, self._context)
        self._tell_of_size(frame)
        self._arrivals.append(time.monotonic())
        self._recorder.arrival = now(), time_ns
        self._unsent = 0
        routing = self._pipeline.admit(frame)
        while self._early_markers:  # before another thread can find a glitch in this frame
            early = self._early_markers.popleft()  # perhaps from before the sender set its clock
            self.on_marker(replace(early, time_ns=min(early.time_ns, message.time_ns)))
        self._route(routing)

    def on_context(self, message: protocol.Context) -> None:
        self._context = message.values
        self._pipeline.declare(message.values)

    def on_marker(self, message: protocol.Marker) -> None:
        if self._pipeline.latest:
            time_ns = self._clock.marker_ns(message.time_ns)
            self._recorder.mark(Marker(message.name, time_ns, message.sequence, message.data))
        else:
            self._early_markers.append(message)

    def on_heartbeat(self, message: protocol.Heartbeat) -> bool:
        """Whether the source's status has changed since its frames began."""
        # The status that held until now decides what the time since the last frame was worth.
        unchanged = self._status is SourceStatus.LIVE and message.status is SourceStatus.LIVE
        before, self._status = self._status, message.status
        stalled = unchanged and message.sequence == self._beat_sequence
        self._beat_sequence = message.sequence
        self._note_unsent(message.sequence)
        time_ns = self._clock.heartbeat_ns(message.time_ns)
        self._route(self._pipeline.linger(time_ns, unchanged and not self._unsent, stalled))
        return before is not message.status and self._pipeline.latest is not None

    def on_silence(self, seconds: float) -> None:
        """Clips must not wait for a sender that may be dead."""
        self.silent_s += seconds
        if self.silent_s > _SILENT_S and (latest := self._pipeline.latest):
            routing = self._pipeline.last_call()
            time_ns = self._pipeline.coverage.duration_ns + int(self.silent_s * NS_PER_S)
            routing.record.append(Step(time_ns, latest.sequence))
            self._route(routing)

    def on_goodbye(self, next_sequence: int) -> None:
        self._note_unsent(next_sequence)
        self.has_said_goodbye = True

    def is_over(self) -> bool:
        return self.has_said_goodbye or self.silent_s > protocol.DEAD_AFTER_S

    def farewell(self) -> Notice | None:
        if self.has_said_goodbye:
            return Notice(f"{self.label} ended.")
        text = f"{self.label} went silent without a goodbye. Did it crash or hang?"
        return Notice(text, problem=True)

    def save_manual_clip(self) -> bool:
        if incident := self._pipeline.manual():
            self._track([incident])
        return incident is not None

    def end(self) -> None:
        self._route(self._pipeline.last_call())
        self._ended = True
        self.to_examine.close()
        self._to_record.close()

    def conclude(self, step: Step, finding: Finding | None) -> None:
        with self._concluding:
            if not self._concluded:
                self._track(self._pipeline.conclude(step, finding))
        if finding:
            self._findings.append(replace(finding, features=None))

    def conclude_last(self) -> None:
        """No more findings will come, because all are in or because the detector is stuck."""
        if self._concluded:  # closing again would wake the examiner, which would call this again
            return
        self.to_examine.close(discard=True)
        with self._concluding:
            if not (self._concluded or self._tap):
                self._track(self._pipeline.finish())
            self._concluded = True
        self._wake.set()

    def account(self) -> StreamRecord:
        seen = self._pipeline.coverage
        whole = replace(
            seen,
            dropped=seen.dropped + self._unsent,
            skipped=self.to_examine.dropped,
            unrecorded=self._to_record.dropped + self._recorder.failures,
        )
        return self._origin.account(whole)

    def status(self) -> StreamStatus:
        now_s = time.monotonic()
        recent = [at for at in self._arrivals.copy() if now_s - at < _RATE_WINDOW_S]
        return StreamStatus(
            account=self.account(),
            label=self.label,
            state=self._state(bool(recent)),
            frames_per_s=(len(recent) - 1) / max(now_s - recent[0], 0.1) if recent else 0.0,
            waiting=len(self.to_examine) + len(self._to_record),
            latest=self._pipeline.latest,
            findings=list(self._findings.copy()),
            ring_bytes=self._recorder.ring.size_bytes,
            ring_ms=self._recorder.ring.length_ms,
        )

    def _state(self, flowing: bool) -> str:
        if self._ended:
            return "ending"
        if self.silent_s > _SILENT_S:
            return "silent"
        if self._status is not SourceStatus.LIVE:
            return self._status.value
        return "live" if flowing else "still" if self._pipeline.latest else "waiting"

    def _tell_of_size(self, frame: Frame) -> None:
        """Once, and again for a frame twice as large."""
        size_bytes, budget_bytes = frame.pixels.nbytes, (EXAMINE_BYTES + RECORD_BYTES) * self.share
        fits = size_bytes * _FEW_FRAMES <= budget_bytes
        if fits or self._tap or size_bytes < 2 * self._told_bytes:
            return
        self._told_bytes = size_bytes
        (width, height), (clip_width, clip_height) = frame.size, clip_size(frame.size)
        self._run.tell(
            Notice(
                f"{self.label} sends {width}x{height} frames of {size_bytes / _MIB:.0f} MiB, and "
                f"its {budget_bytes / _MIB:.0f} MiB for waiting frames hold only "
                f"{budget_bytes // size_bytes:.0f}, so frames are skipped sooner under load. "
                f"Its history for clips is kept compressed, at {clip_width}x{clip_height}."
            )
        )

    def _note_unsent(self, next_sequence: int) -> None:
        if latest := self._pipeline.latest:
            self._unsent = max(0, next_sequence - latest.sequence - 1)

    def _route(self, routing: Routing) -> None:
        for warning in routing.warnings:
            self._run.complain("capture", f"{self.label}: {warning}")
        if self._tap:
            frames = [step.frame for step in routing.examine if step.frame]
            self._tap(self.label, frames, self._pipeline.take_sightings(routing))
            return
        for step in routing.record:
            self._to_record.put(step, int(RECORD_BYTES * self.share))
        for step in routing.examine:
            self.to_examine.put(step, int(EXAMINE_BYTES * self.share))
        if self.to_examine.dropped:
            text = "The detector cannot keep up, so fewer than five frames a second are examined."
            self._run.complain("slow", f"{text} Try a GPU, or fewer streams.")
        if self._to_record.dropped:
            text = "The encoder cannot keep up, so clips have fewer frames than the game."
            self._run.complain("slow", f"{text} Send fewer or smaller frames.")

    def _track(self, incidents: list[Incident]) -> None:
        self._incidents.extend(incidents)
        self._wake.set()

    def _keep_recording(self) -> None:
        finished = False
        while not finished:
            self._wake.clear()
            finished = self._concluded and self._to_record.drained
            if step := self._to_record.take():
                self._recorder.record(step)
            self._hand_over_incidents(finished)
            if not (step or finished):
                self._wake.wait()

    def _hand_over_incidents(self, stream_ended: bool) -> None:
        try:
            while self._incidents:
                self._recorder.track(self._incidents.popleft())
            for job in self._recorder.due(stream_ended):
                self._save(job)
        except Exception as error:  # noqa: BLE001 - the thread's boundary
            text = f"An incident of {self.label} cannot be saved: {explain(error)}."
            self._run.complain("recorder", f"{text} Please report this.")


def _tell_of_leap(run: Run, label: str) -> None:
    text = f"The clock of {label} leapt forward, so its time carries on from where it was."
    run.complain("clock", f"{text} Stamp frames with a monotonic clock, in nanoseconds.")


MakeStream = Callable[[Run, Origin, threading.Event, Callable[[Job], None], Tap | None], Stream]
