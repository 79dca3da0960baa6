"""What happens to each frame of one stream, the same in a scan and in the daemon.

The front half (`admit`, `linger`, `declare`, `last_call`) watches every frame, and routes frames to
the detector and to the ring. The back half (`conclude`, `finish`) weighs the detector's findings,
and makes incidents. A caller may put a thread and a queue that drops steps between the halves.
"""

from collections import deque
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from glitchwatch.core.coverage import Coverage
from glitchwatch.core.finding import Finding
from glitchwatch.core.frame import NS_PER_S, Frame
from glitchwatch.core.gate import ChangeGate
from glitchwatch.core.incident import Incident
from glitchwatch.core.jolt import Jolt
from glitchwatch.core.kinds import BLACK_REGION
from glitchwatch.core.look import Look
from glitchwatch.core.profile import Profile
from glitchwatch.core.scenery import SceneryWeigher
from glitchwatch.core.sighting import Sighting
from glitchwatch.core.state import level_of, state_in
from glitchwatch.core.temporal.change import Change
from glitchwatch.core.temporal.watch import Watch
from glitchwatch.core.tracker import Tracker

SAMPLE_PERIOD_NS = NS_PER_S // 5
CLIP_PERIOD_NS = NS_PER_S // 30

_CLIP_JITTER_NS = 3 * CLIP_PERIOD_NS // 2  # so that an uneven 30 fps source loses no frame
_MOST_OWED_NS = 2 * CLIP_PERIOD_NS  # or a burst of suspect frames would leave a hole after it
_VOUCHED_NS = 2 * SAMPLE_PERIOD_NS  # the longest stretch that one examined frame speaks for
_MOST_JOLTS = 600  # waiting for the back half; each is 5 kB
_MOST_SIGHTINGS = 12  # the same; each holds two frames
_NO_PROFILE = Profile()


@dataclass(frozen=True, slots=True, eq=False)
class Step:
    """A frame or, with none, word that frame `sequence` was still the latest at `time_ns`."""

    time_ns: int
    sequence: int
    frame: Frame | None = None
    priority: float = 0.0  # a full queue drops the lowest
    black: bool = False  # the frame has nothing in it to judge
    wiping: bool = False  # to or from black
    still: bool = False  # the picture has not changed since the last examined frame
    playing: bool = False


@dataclass(frozen=True, slots=True)
class Routing:
    examine: list[Step] = field(default_factory=list)
    record: list[Step] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # about the capture; at most one a stream


class Pipeline:
    def __init__(self, profile: Profile = _NO_PROFILE, source: str = "video") -> None:
        """`source` is engine, screen, video or screenshot."""
        self.coverage = Coverage()
        self.latest: Frame | None = None
        self._is_screenshot = source == "screenshot"
        self._watch, self._gate = Watch(profile, source), ChangeGate()
        self._examine_due_ns = self._record_due_ns = 0
        self._latest_examined = self._latest_recorded = self._interrupted = self._still = False
        # The front half adds to these two and the back half takes, so no dropped step loses any.
        self._jolts: deque[Jolt] = deque(maxlen=_MOST_JOLTS)
        self._sightings: dict[Hashable, Sighting] = {}
        self._weigher, self._tracker = SceneryWeigher(), Tracker()
        self._judged: int | None = None  # the frame last concluded, unless that failed
        self._judged_ns = 0
        self._level: str | None = None

    def admit(self, frame: Frame) -> Routing:
        missing = max(0, frame.sequence - self.latest.sequence - 1) if self.latest else 0
        routing = self._pass_time(frame.time_ns, unchanged=not missing)
        self.coverage.frames += 1
        self.coverage.dropped += missing
        change = self._watch.see(frame, missing=self._interrupted)
        self.latest, self._still = frame, self._still and change is None
        self._latest_examined = self._latest_recorded = self._interrupted = False
        sampled = frame.time_ns >= self._examine_due_ns
        abruptness = self._weigh(change) if change else 0.0
        passed = self._gate.passes(abruptness, frame.time_ns, sampled)
        if sampled:
            self._examine_due_ns = (frame.time_ns // SAMPLE_PERIOD_NS + 1) * SAMPLE_PERIOD_NS
        if sampled or passed:
            self._examine(frame, routing, priority=abruptness * passed)
        elif change and self._watch.is_suspect(change, abruptness):
            self._record(frame, routing, priority=1)
        elif frame.time_ns >= self._record_due_ns - _CLIP_JITTER_NS:
            self._record(frame, routing, priority=0)
        return self._hand_over(routing, frame.time_ns)

    def linger(self, time_ns: int, unchanged: bool = True, stalled: bool = False) -> Routing:
        """Time passed with no new frame. Unless `unchanged`, nobody knows what was on show.

        Even so, a source that dropped its last frames may be known to have `stalled` since.
        """
        if self.latest is None:
            return Routing()
        routing = self._pass_time(time_ns, unchanged)
        if stalled or not self._interrupted:
            self._watch.wait(time_ns)
        else:
            self._watch.lose_sight(time_ns)
        return self._hand_over(routing, time_ns)

    def declare(self, context: Mapping[str, Any]) -> None:
        """The engine's context has changed, and no frame need follow."""
        self._watch.declare(state_in(context))
        self._post_sightings()

    def last_call(self) -> Routing:
        """No frame follows soon, so the latest must not fall between two samples."""
        routing = Routing()
        if self.latest and not self._latest_examined:
            self._examine(self.latest, routing, priority=0)
        return routing

    def conclude(self, step: Step, finding: Finding | None) -> list[Incident]:
        """Take the examine steps in order. A frame has no finding if the detector failed."""
        sightings = self._judge(step, finding)
        for key, waiting in self._sightings.copy().items():
            if waiting.start.time_ns <= step.time_ns:
                sightings.append(self._sightings.pop(key, waiting))
        incidents = [found for sighting in sightings for found in self._tracker.feed(sighting)]
        return incidents + self._tracker.advance(step.time_ns)

    def take_sightings(self) -> list[Sighting]:
        """What the every-frame detectors have seen, for a caller that has no back half."""
        waiting, self._sightings = self._sightings, {}
        return list(waiting.values())

    def finish(self) -> list[Incident]:
        incidents = [found for each in self.take_sightings() for found in self._tracker.feed(each)]
        return incidents + self._tracker.finish()

    def manual(self) -> Incident | None:
        """An incident for what is on show now."""
        if self.latest is None:
            return None
        shown = replace(self.latest, time_ns=self.coverage.duration_ns)
        return self._tracker.manual(shown, self._weigher.last_clean)

    def _pass_time(self, time_ns: int, unchanged: bool) -> Routing:
        if self.latest is None:
            return Routing()
        self.coverage.duration_ns = max(time_ns, self.latest.time_ns)
        self._interrupted |= not unchanged
        if time_ns - self.latest.time_ns <= SAMPLE_PERIOD_NS:
            return Routing()
        routing = self.last_call()
        routing.record.append(Step(time_ns, self.latest.sequence))
        # No frame has the number -1, so that step only lets the back half's time go on.
        sequence = -1 if self._interrupted else self.latest.sequence
        routing.examine.append(Step(time_ns, sequence, playing=self._watch.is_playing(time_ns)))
        return routing

    def _weigh(self, change: Change) -> float:
        abruptness = self._gate.abruptness(change)
        if jolt := Jolt.of(change, abruptness):
            self._jolts.append(jolt)
        return abruptness

    def _hand_over(self, routing: Routing, time_ns: int) -> Routing:
        self._post_sightings()
        if warning := self._watch.check.warning(time_ns):
            routing.warnings.append(warning)
        return routing

    def _post_sightings(self) -> None:
        for sighting in self._watch.take():
            self._sightings[sighting.key] = sighting
        for key in list(self._sightings.copy())[:-_MOST_SIGHTINGS]:  # the detector hangs
            self._sightings.pop(key, None)

    def _judge(self, step: Step, finding: Finding | None) -> list[Sighting]:
        if step.frame is None:
            if step.sequence != self._judged:
                return []
            self._vouch(step, step.time_ns)
            return self._weigher.hold(step.time_ns)
        if finding is None:
            self.coverage.failed += 1
            self._judged, self._judged_ns = None, step.time_ns
            return []
        self.coverage.examined += 1
        self._judged, self._level = step.sequence, level_of(step.frame.context)
        self._vouch(step, _VOUCHED_NS)
        jolts = []
        while self._jolts and self._jolts[0].moment.sequence <= step.sequence:
            jolts.append(self._jolts.popleft())
        black = step.black or (step.wiping and finding.kind == BLACK_REGION)
        look = Look.of(step.frame, finding, black, step.still)
        return self._weigher.feed(look, jolts)

    def _examine(self, frame: Frame, routing: Routing, priority: float) -> None:
        self._latest_examined = True
        view = self._watch.view
        black = bool(view and view.is_black) and not self._is_screenshot
        states = black, self._watch.is_wiping, self._still, self._watch.is_playing(frame.time_ns)
        self._still = True
        routing.examine.append(Step(frame.time_ns, frame.sequence, frame, priority, *states))
        if not self._latest_recorded:  # any examined frame may be the one that a clip is for
            self._record(frame, routing, priority=priority + 1)

    def _record(self, frame: Frame, routing: Routing, priority: float) -> None:
        self._latest_recorded = True
        due_ns = min(max(self._record_due_ns, frame.time_ns), frame.time_ns + _MOST_OWED_NS)
        self._record_due_ns = due_ns + CLIP_PERIOD_NS
        routing.record.append(Step(frame.time_ns, frame.sequence, frame, priority))

    def _vouch(self, step: Step, most_ns: int) -> None:
        # A step back in time takes back what a heartbeat that ran ahead had added.
        length_ns = min(step.time_ns - self._judged_ns, most_ns)
        self.coverage.examined_ns += length_ns
        if step.playing:
            self.coverage.add_play(length_ns, self._level)
        self._judged_ns = step.time_ns
