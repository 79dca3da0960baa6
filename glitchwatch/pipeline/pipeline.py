"""One stream's way from frames to incidents, the same in a scan and in the daemon.

    frame -> observer -> gate -> every-frame detectors -> sampler -> Routing
    Examined -> tracker -> incidents

The caller has the `Routing`'s steps examined, and gives each result to `track`.
"""

from collections import deque
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from glitchwatch.core.finding import Finding
from glitchwatch.core.frame import Frame
from glitchwatch.core.incident import Incident
from glitchwatch.core.kinds import TEARING
from glitchwatch.core.state import State, level_of, state_in
from glitchwatch.detectors.baseline.locator import Locator
from glitchwatch.detectors.baseline.match import Match
from glitchwatch.detectors.baseline.views import PERIOD_NS
from glitchwatch.detectors.change.flicker import Flicker
from glitchwatch.detectors.change.gate import Gate
from glitchwatch.detectors.change.model import shipped_model
from glitchwatch.detectors.change.planes import Measured
from glitchwatch.detectors.change.window import REACH_NS
from glitchwatch.detectors.contract import Sample
from glitchwatch.detectors.registry import EVERY_FRAME, call_each
from glitchwatch.pipeline.coverage import Coverage
from glitchwatch.pipeline.observer import Observer
from glitchwatch.pipeline.reports import ReportTracker
from glitchwatch.pipeline.sampler import SAMPLE_PERIOD_NS, Sampler
from glitchwatch.pipeline.steps import Examined, Routing, Step
from glitchwatch.pipeline.tracker import Tracker
from glitchwatch.profiles.profile import Profile

_COVERED_NS = 2 * SAMPLE_PERIOD_NS  # the longest stretch that one examined frame counts for
_MAX_FINDINGS = 12  # waiting for the examiner to catch up; each holds two frames
_MAX_DELAYED = 8  # frames, which is the gate's whole reach at 60 a second
_MAX_STILL_MATCHES = 1200  # ten minutes, in case a timestamp is wrong
_NO_PROFILE = Profile()


@dataclass(frozen=True, slots=True, eq=False)
class _Delayed:
    """A sample that waits for the gate to see what follows it."""

    sample: Sample
    step: Step | None = None  # of a new frame
    measured: Measured | None = None  # unless the game is loading, when a picture may do anything


class Pipeline:
    def __init__(
        self, profile: Profile = _NO_PROFILE, source: str = "video", locator: Locator | None = None
    ) -> None:
        """`source` is engine, screen, video or screenshot."""
        self.coverage = Coverage()
        self.latest: Frame | None = None
        self._is_screenshot, self._is_video = source == "screenshot", source == "video"
        if source == "engine":  # a hook reads whole back buffers, so any seam belongs to the scene
            profile = replace(profile, kinds_off=profile.kinds_off | {TEARING})
        self._observer, self.gate = Observer(profile, source), Gate(shipped_model())
        self._delayed: deque[_Delayed] = deque()
        self._detectors = [detector(profile) for detector in EVERY_FRAME]
        (self._flicker,) = (each for each in self._detectors if isinstance(each, Flicker))
        self._findings: dict[Hashable, Finding] = {}  # kept here, so no dropped step loses any
        self.sampler, self._tracker = Sampler(), Tracker(self._is_screenshot)
        self.reports = ReportTracker(self._tracker.numbers)
        self._locator = locator
        self._match: Match | None = None  # until a step takes it to the examiner
        self._has_gap = False  # pictures may have gone unseen since the latest frame
        self._last_clean: Frame | None = None
        self._covered_ns = 0
        self._level: str | None = None

    def feed(self, frame: Frame) -> Routing:
        missing = max(0, frame.sequence - self.latest.sequence - 1) if self.latest else 0
        routing = self._pass_time(frame.time_ns, unchanged=not missing)
        self.coverage.frames += 1
        self.coverage.dropped += missing
        *before, own = self._observer.see(frame, missing=self._has_gap)
        self.latest, self._has_gap = frame, False
        if self._locator and self._observer.view:
            self._match = self._locator.see(self._observer.view) or self._match
        is_loading = own.state is State.LOADING
        measured = self.gate.measure(own.change) if own.change and not is_loading else None
        self._delayed += [*map(_Delayed, before), _Delayed(own, self._step(frame), measured)]
        return self._advance(routing, frame.time_ns)

    def wait(self, time_ns: int, unchanged: bool = True, stalled: bool = False) -> Routing:
        """Time passed with no new frame. Unless `unchanged`, nobody knows what was on show.

        Even so, a source that dropped its last frames may be known to have `stalled` since.
        """
        if self.latest is None:
            return Routing()
        routing = self._pass_time(time_ns, unchanged)
        if self._locator:
            self._match = self._locator.wait(time_ns, repeat=not self._has_gap) or self._match
        observe = self._observer.wait if stalled or not self._has_gap else self._observer.mark_gap
        self._delayed += map(_Delayed, observe(time_ns))
        return self._advance(routing, time_ns)

    def declare(self, context: Mapping[str, Any]) -> Routing:
        """The engine's context has changed, and no frame need follow."""
        self._delayed += map(_Delayed, self._observer.declare(state_in(context)))
        return self._advance(Routing(), self.latest.time_ns if self.latest else 0)

    def flush(self) -> Routing:
        """No frame follows soon, so the latest must not fall between two samples."""
        routing = Routing()
        while self._delayed:
            self._release(routing)
        self.sampler.examine_latest(routing)
        return routing

    def track(self, examined: Examined) -> list[Incident]:
        """Take the results in order. Returns the incidents that opened, changed or ended."""
        time_ns = examined.step.time_ns
        self._count(examined)
        due = [key for key, each in self._findings.items() if each.start.time_ns <= time_ns]
        incidents = self._join([*examined.findings, *map(self._findings.pop, due)])
        return incidents + self._tracker.advance(time_ns)

    def take_findings(self) -> list[Finding]:
        """Those of the every-frame detectors, for a caller that has nothing examined."""
        waiting, self._findings = self._findings, {}
        return list(waiting.values())

    def finish(self) -> list[Incident]:
        last, failures = call_each(self._detectors, lambda detector: detector.finish())
        self.coverage.failed += bool(failures)
        return self._join([*self.take_findings(), *last]) + self._tracker.finish()

    def manual(self) -> Incident | None:
        """An incident for what is on show now."""
        if self.latest is None:
            return None
        shown = replace(self.latest, time_ns=self.coverage.duration_ns)
        return self._tracker.manual(shown, self._last_clean)

    def _pass_time(self, time_ns: int, unchanged: bool) -> Routing:
        if self.latest is None:
            return Routing()
        self.coverage.duration_ns = max(time_ns, self.latest.time_ns)
        self._has_gap |= not unchanged
        if time_ns - self.latest.time_ns <= self.sampler.period_ns:
            return Routing()
        routing = self.flush()
        routing.record.append(Step(time_ns, self.latest.sequence))
        # No frame has the number -1, so that step only lets the tracker's time go on.
        sequence = -1 if self._has_gap else self.latest.sequence
        step = Step(time_ns, sequence, playing=self._observer.is_playing(time_ns))
        routing.examine.extend([*self._still_matches(self.latest.time_ns, step), step])
        return routing

    def _still_matches(self, since_ns: int, until: Step) -> list[Step]:
        """A video has no heartbeats, but one of variable rate may hold a frame for long."""
        if not (self._locator and self._is_video) or self._has_gap:
            return []
        steps = []
        for time_ns in range(since_ns + PERIOD_NS, until.time_ns, PERIOD_NS)[:_MAX_STILL_MATCHES]:
            self._match = None  # it would come out of order
            match = self._locator.wait(time_ns, repeat=True)
            steps.append(replace(until, time_ns=time_ns, match=match))
        return steps

    def _advance(self, routing: Routing, now_ns: int) -> Routing:
        while self._delayed and self._is_ready(self._delayed[0], now_ns):
            self._release(routing)
        if self._match and routing.examine:
            step = routing.examine[-1]
            routing.examine[-1] = replace(step, match=self._match, priority=step.priority + 1)
            self._match = None
        if warning := self._observer.check.warning(now_ns):
            routing.warnings.append(warning)
        return routing

    def _is_ready(self, first: _Delayed, now_ns: int) -> bool:
        frames = sum(each.step is not None for each in self._delayed)
        is_full = frames > _MAX_DELAYED or len(self._delayed) > 4 * _MAX_DELAYED
        return not first.measured or now_ns - first.sample.time_ns >= REACH_NS or is_full

    def _release(self, routing: Routing) -> None:
        delayed = self._delayed.popleft()
        hint = self.gate.judge(delayed.measured) if delayed.measured else None
        sample = replace(delayed.sample, hint=hint) if hint else delayed.sample
        findings, failures = call_each(self._detectors, lambda detector: detector.feed(sample))
        self._findings |= {finding.key: finding for finding in findings}
        for key in list(self._findings)[:-_MAX_FINDINGS]:
            del self._findings[key]
            failures.append("The model is so far behind that findings were lost. Start again.")
        routing.failures.extend(failures)
        self.coverage.failed += bool(failures)
        if step := delayed.step:
            is_followed = any(each.step for each in self._delayed)
            step = replace(step, flickering=self._flicker.cells, is_followed=is_followed)
            if hint and self.gate.picks(hint, step.time_ns):
                step = replace(step, priority=1 + max(0, hint.strength), hint=hint)
            is_suspect = any(detector.may_report(sample.frame) for detector in self._detectors)
            self.sampler.route(step, routing, sample.change is not None, is_suspect)

    def _step(self, frame: Frame) -> Step:
        observer = self._observer
        return Step(
            frame.time_ns,
            frame.sequence,
            frame,
            view=observer.view,
            black=bool(observer.view and observer.view.is_black) and not self._is_screenshot,
            wiping=observer.is_wiping,
            playing=observer.is_playing(frame.time_ns),
        )

    def _join(self, findings: Iterable[Finding]) -> list[Incident]:
        return [incident for finding in findings for incident in self._tracker.feed(finding)]

    def _count(self, examined: Examined) -> None:
        step, frame = examined.step, examined.step.frame
        if not examined.is_complete:
            if frame or examined.failures:
                self.coverage.failed += 1
                self._covered_ns = step.time_ns
            return
        # A step back in time takes back what a heartbeat that ran ahead had added.
        length_ns, self._covered_ns = step.time_ns - self._covered_ns, step.time_ns
        if frame:
            length_ns, self._level = min(length_ns, _COVERED_NS), level_of(frame.context)
            self.coverage.examined += 1
            if not (examined.findings or step.black or step.hint):
                self._last_clean = frame
        self.coverage.examined_ns += length_ns
        if step.playing:
            self.coverage.add_play(length_ns, self._level)
