"""What happens to each frame of one stream, the same in a scan and in the daemon.

The front half (`admit`, `linger`, `last_call`) routes frames to the detector and to the ring. The
back half (`conclude`, `finish`) turns the detector's findings into incidents. The halves share no
state that both write, so a caller may put a queue and a thread between them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from glitchwatch.core.coverage import Coverage
from glitchwatch.core.finding import Box, Finding
from glitchwatch.core.frame import NS_PER_S, Frame
from glitchwatch.core.gate import ChangeGate
from glitchwatch.core.incident import Incident
from glitchwatch.core.tracker import Tracker

SAMPLE_PERIOD_NS = NS_PER_S // 5
CLIP_PERIOD_NS = NS_PER_S // 30

_CLIP_JITTER_NS = 3 * CLIP_PERIOD_NS // 2  # so that an uneven 30 fps source loses no frame
_VOUCHED_NS = 2 * SAMPLE_PERIOD_NS  # the longest stretch that one examined frame speaks for


@dataclass(frozen=True, slots=True, eq=False)
class Step:
    """A frame or, with none, word that frame `sequence` was still the latest at `time_ns`."""

    time_ns: int
    sequence: int
    frame: Frame | None = None
    priority: float = 0.0  # a full queue drops the lowest


@dataclass(frozen=True, slots=True)
class Routing:
    examine: list[Step] = field(default_factory=list)
    record: list[Step] = field(default_factory=list)


class Pipeline:
    def __init__(self, ignored: Sequence[Box] = ()) -> None:
        self.coverage = Coverage()
        self.latest: Frame | None = None
        self._gate = ChangeGate(ignored)
        self._tracker = Tracker()
        self._examine_due_ns = self._record_due_ns = 0
        self._latest_examined = self._latest_recorded = self._interrupted = False
        self._judged: int | None = None  # the frame last concluded, unless that failed
        self._judged_ns = 0

    def admit(self, frame: Frame) -> Routing:
        missing = max(0, frame.sequence - self.latest.sequence - 1) if self.latest else 0
        routing = self.linger(frame.time_ns, unchanged=not missing)
        self.coverage.frames += 1
        self.coverage.dropped += missing
        self.latest = frame
        self._latest_examined = self._latest_recorded = self._interrupted = False
        sampled = frame.time_ns >= self._examine_due_ns
        suspicion = self._gate.suspicion(frame, sampled)
        if sampled:
            self._examine_due_ns = (frame.time_ns // SAMPLE_PERIOD_NS + 1) * SAMPLE_PERIOD_NS
        if sampled or suspicion:
            self._examine(frame, routing, priority=suspicion)
        elif frame.time_ns >= self._record_due_ns - _CLIP_JITTER_NS:
            self._record(frame, routing, priority=0)
        return routing

    def linger(self, time_ns: int, unchanged: bool = True) -> Routing:
        """Time passed with no new frame. Unless `unchanged`, nobody knows what was on show."""
        if self.latest is None:
            return Routing()
        self.coverage.duration_ns = max(time_ns, self.latest.time_ns)
        self._interrupted |= not unchanged
        if time_ns - self.latest.time_ns <= SAMPLE_PERIOD_NS:
            return Routing()
        routing = self.last_call()
        routing.record.append(Step(time_ns, self.latest.sequence))
        if not self._interrupted:
            routing.examine.append(Step(time_ns, self.latest.sequence))
        return routing

    def last_call(self) -> Routing:
        """No frame follows soon, so the latest must not fall between two samples."""
        routing = Routing()
        if self.latest and not self._latest_examined:
            self._examine(self.latest, routing, priority=0)
        return routing

    def conclude(self, step: Step, finding: Finding | None) -> list[Incident]:
        """Take the examine steps in order. A frame has no finding if the detector failed."""
        if step.frame is None:
            if step.sequence != self._judged:
                return []
            self._vouch(step.time_ns, step.time_ns)
            return self._tracker.hold(step.time_ns)
        if finding is None:
            self.coverage.failed += 1
            self._judged, self._judged_ns = None, step.time_ns
            return []
        self.coverage.examined += 1
        self._judged = step.sequence
        self._vouch(step.time_ns, _VOUCHED_NS)
        return self._tracker.feed(step.frame, finding)

    def finish(self) -> list[Incident]:
        return self._tracker.finish()

    def manual(self) -> Incident | None:
        """An incident for what is on show now."""
        if self.latest is None:
            return None
        return self._tracker.manual(replace(self.latest, time_ns=self.coverage.duration_ns))

    def _examine(self, frame: Frame, routing: Routing, priority: float) -> None:
        self._latest_examined = True
        routing.examine.append(Step(frame.time_ns, frame.sequence, frame, priority))
        if not self._latest_recorded:  # any examined frame may be the one that a clip is for
            self._record(frame, routing, priority=priority + 1)

    def _record(self, frame: Frame, routing: Routing, priority: float) -> None:
        self._latest_recorded = True
        self._record_due_ns = max(self._record_due_ns, frame.time_ns) + CLIP_PERIOD_NS
        routing.record.append(Step(frame.time_ns, frame.sequence, frame, priority))

    def _vouch(self, time_ns: int, most_ns: int) -> None:
        # A step back in time takes back what a heartbeat that ran ahead had added.
        self.coverage.examined_ns += min(time_ns - self._judged_ns, most_ns)
        self._judged_ns = time_ns
