"""Chooses the frames that the still model examines, and those that clips show."""

from dataclasses import replace

from glitchwatch.core.frame import NS_PER_S
from glitchwatch.pipeline.steps import Routing, Step

SAMPLE_PERIOD_NS = NS_PER_S // 5
CLIP_PERIOD_NS = NS_PER_S // 30

_CLIP_JITTER_NS = 3 * CLIP_PERIOD_NS // 2  # so that an uneven 30 fps source loses no frame
_MAX_DELAY_NS = 2 * CLIP_PERIOD_NS  # or a burst of suspect frames would leave a hole after it


class Sampler:
    def __init__(self) -> None:
        self.period_ns = SAMPLE_PERIOD_NS
        self.has_room = False  # for every new picture to be examined
        self._latest: Step | None = None
        self._examine_due_ns = self._record_due_ns = 0
        self._is_examined = self._is_recorded = self._is_still = False

    def route(self, step: Step, routing: Routing, changed: bool, suspect: bool) -> None:
        """Take each frame in order. One that is `suspect` may prove to be a glitch."""
        if step.hint:
            self.examine_latest(routing, priority=step.priority)  # to compare with
        self._is_still &= not changed
        self._latest = replace(step, still=self._is_still)
        self._is_examined = self._is_recorded = False
        if is_due := step.time_ns >= self._examine_due_ns:
            self._examine_due_ns = (step.time_ns // self.period_ns + 1) * self.period_ns
        if is_due or step.hint:
            self.examine_latest(routing, step.priority)
        elif self.has_room and changed:
            self._latest = replace(self._latest, is_extra=True)
            self.examine_latest(routing)
        elif suspect or step.time_ns >= self._record_due_ns - _CLIP_JITTER_NS:
            self._record(step, routing, priority=suspect)

    def examine_latest(self, routing: Routing, priority: float = 0) -> None:
        if self._latest is None or self._is_examined:
            return
        self._is_examined = self._is_still = True
        routing.examine.append(replace(self._latest, priority=priority))
        if not self._is_recorded:  # any examined frame may be the one that a clip is for
            self._record(self._latest, routing, priority + 1)

    def _record(self, step: Step, routing: Routing, priority: float) -> None:
        self._is_recorded = True
        due_ns = min(max(self._record_due_ns, step.time_ns), step.time_ns + _MAX_DELAY_NS)
        self._record_due_ns = due_ns + CLIP_PERIOD_NS
        routing.record.append(Step(step.time_ns, step.sequence, step.frame, priority))
