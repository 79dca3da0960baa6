"""What happens to each frame of one stream, the same in a scan and in the daemon.

The front half (`admit`, `linger`, `declare`, `last_call`) watches every frame, and routes frames to
the still model and to the ring, a few frames late. The back half (`conclude`, `finish`) takes the
model's findings, and makes incidents. A caller may put a thread and a queue that drops steps
between the halves.
"""

from collections import deque
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from glitchwatch.core.finding import Finding
from glitchwatch.core.frame import Frame
from glitchwatch.core.incident import Incident
from glitchwatch.core.kinds import BLACK_REGION, FLASH
from glitchwatch.core.sighting import Sighting
from glitchwatch.core.state import State, level_of, state_in
from glitchwatch.detectors.change.detector import ChangeDetector
from glitchwatch.detectors.change.flicker import Flicker
from glitchwatch.detectors.change.gate import Gate
from glitchwatch.detectors.change.model import shipped_model
from glitchwatch.detectors.change.planes import Measured
from glitchwatch.detectors.change.window import REACH_NS
from glitchwatch.detectors.still.detector import StillDetector
from glitchwatch.detectors.watch import Watch
from glitchwatch.motion.change import Change
from glitchwatch.pipeline.coverage import Coverage
from glitchwatch.pipeline.sampler import SAMPLE_PERIOD_NS, Sampler
from glitchwatch.pipeline.steps import Routing, Step
from glitchwatch.pipeline.tracker import Tracker
from glitchwatch.profiles.profile import Profile

_VOUCHED_NS = 2 * SAMPLE_PERIOD_NS  # the longest stretch that one examined frame speaks for
_MOST_SIGHTINGS = 12  # waiting for the back half; each holds two frames
_MOST_HELD = 8  # frames, which is the gate's whole reach at 60 a second
_NO_PROFILE = Profile()


@dataclass(frozen=True, slots=True, eq=False)
class _Held:
    """A frame that waits for the gate to see what follows it."""

    step: Step
    change: Change | None
    measured: Measured | None  # unless the game is loading, when a picture may do anything
    is_suspect: bool


class Pipeline:
    def __init__(self, profile: Profile = _NO_PROFILE, source: str = "video") -> None:
        """`source` is engine, screen, video or screenshot."""
        self.coverage = Coverage()
        self.latest: Frame | None = None
        self._is_screenshot = source == "screenshot"
        model = shipped_model()
        self._watch, self._gate, self._sampler = Watch(profile, source), Gate(model), Sampler()
        self._flicker = Flicker(model.limits.flicker, profile)
        self._held: deque[_Held] = deque()
        self._interrupted = False
        # The front half adds to these and the back half takes, so no dropped step loses any.
        self._sightings: dict[Hashable, Sighting] = {}
        self._changes, self._stills = ChangeDetector(model, profile), StillDetector()
        self._tracker = Tracker()
        self._judged: int | None = None  # the frame last concluded, unless that failed
        self._judged_ns = 0
        self._level: str | None = None

    def admit(self, frame: Frame) -> Routing:
        missing = max(0, frame.sequence - self.latest.sequence - 1) if self.latest else 0
        routing = self._pass_time(frame.time_ns, unchanged=not missing)
        self.coverage.frames += 1
        self.coverage.dropped += missing
        change = self._watch.see(frame, missing=self._interrupted)
        self.latest, self._interrupted = frame, False
        is_loading = self._watch.state is State.LOADING
        measured = self._gate.measure(change) if change and not is_loading else None
        is_suspect = bool(change and self._watch.is_suspect(change))
        self._held.append(_Held(self._step(frame), change, measured, is_suspect))
        while self._held and self._is_ready(self._held[0], frame.time_ns):
            self._release(routing)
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
        while self._held:
            self._release(routing)
        self._sampler.examine_latest(routing)
        return routing

    def conclude(self, step: Step, finding: Finding | None) -> list[Incident]:
        """Take the examine steps in order. A frame has no finding if the detector failed."""
        sightings = self._judge(step, finding)
        for key, waiting in self._sightings.copy().items():
            if waiting.start.time_ns <= step.time_ns:
                sightings.append(self._sightings.pop(key, waiting))
        incidents = [found for sighting in sightings for found in self._tracker.feed(sighting)]
        return incidents + self._tracker.advance(step.time_ns)

    def take_sightings(self, routing: Routing) -> list[Sighting]:
        """What can be seen without the still model, for a caller that has no back half."""
        found = [
            sighting
            for step in routing.examine
            if step.frame
            for sighting in self._changes.feed(step.frame, None, step.hint)
            if sighting.finding.kind == FLASH
        ]
        waiting, self._sightings = self._sightings, {}
        return [*waiting.values(), *found]

    def finish(self) -> list[Incident]:
        sightings = self.take_sightings(Routing()) + self._changes.finish()
        incidents = [found for sighting in sightings for found in self._tracker.feed(sighting)]
        return incidents + self._tracker.finish()

    def manual(self) -> Incident | None:
        """An incident for what is on show now."""
        if self.latest is None:
            return None
        shown = replace(self.latest, time_ns=self.coverage.duration_ns)
        return self._tracker.manual(shown, self._stills.last_clean)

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

    def _is_ready(self, held: _Held, now_ns: int) -> bool:
        has_waited = now_ns - held.step.time_ns >= REACH_NS or len(self._held) > _MOST_HELD
        return has_waited or not held.measured

    def _release(self, routing: Routing) -> None:
        held = self._held.popleft()
        step, is_suspect = held.step, held.is_suspect
        if (change := held.change) and held.measured:
            hint = self._gate.judge(held.measured)
            self._post(self._flicker.see(change, hint.flicker))
            is_suspect |= self._flicker.rests_on(change)
            if self._gate.picks(hint, step.time_ns):
                step = replace(step, priority=1 + max(0, hint.strength), hint=hint)
        step = replace(step, flickering=self._flicker.cells)
        self._sampler.route(step, routing, change is not None, is_suspect)

    def _post(self, sighting: Sighting | None) -> None:
        if sighting:
            self._sightings[sighting.key] = sighting

    def _hand_over(self, routing: Routing, time_ns: int) -> Routing:
        self._post(self._flicker.wait(self._held[0].step.time_ns if self._held else time_ns))
        self._post_sightings()
        if warning := self._watch.check.warning(time_ns):
            routing.warnings.append(warning)
        return routing

    def _post_sightings(self) -> None:
        for sighting in self._watch.take():
            self._post(sighting)
        for key in list(self._sightings.copy())[:-_MOST_SIGHTINGS]:  # the detector hangs
            self._sightings.pop(key, None)

    def _judge(self, step: Step, finding: Finding | None) -> list[Sighting]:
        if step.frame is None:
            if step.sequence != self._judged:
                return []
            self._vouch(step, step.time_ns)
            return self._changes.hold(step.time_ns) + self._stills.hold(step.time_ns)
        if step.flickering is not None:
            self._changes.explain(step.flickering)
        changes = self._changes.feed(step.frame, finding, step.hint)
        if finding is None:
            self.coverage.failed += 1
            self._judged, self._judged_ns = None, step.time_ns
            return changes
        self.coverage.examined += 1
        self._judged, self._level = step.sequence, level_of(step.frame.context)
        self._vouch(step, _VOUCHED_NS)
        is_blank = step.black or (step.wiping and finding.kind == BLACK_REGION)
        return changes + self._stills.feed(step.frame, None if is_blank else finding, step.still)

    def _step(self, frame: Frame) -> Step:
        watch = self._watch
        return Step(
            frame.time_ns,
            frame.sequence,
            frame,
            black=bool(watch.view and watch.view.is_black) and not self._is_screenshot,
            wiping=watch.is_wiping,
            playing=watch.is_playing(frame.time_ns),
        )

    def _vouch(self, step: Step, most_ns: int) -> None:
        # A step back in time takes back what a heartbeat that ran ahead had added.
        length_ns = min(step.time_ns - self._judged_ns, most_ns)
        self.coverage.examined_ns += length_ns
        if step.playing:
            self.coverage.add_play(length_ns, self._level)
        self._judged_ns = step.time_ns
