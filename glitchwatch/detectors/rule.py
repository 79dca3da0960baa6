"""What the detectors that follow a rule in time share."""

from abc import abstractmethod
from dataclasses import replace
from typing import ClassVar

import numpy as np

from glitchwatch.core.box import WHOLE_PICTURE, box_of
from glitchwatch.core.finding import Finding
from glitchwatch.core.frame import Frame, Moment
from glitchwatch.core.state import State
from glitchwatch.detectors.contract import Detector, Sample
from glitchwatch.motion.change import Change, Stillness
from glitchwatch.motion.view import Mask
from glitchwatch.profiles.profile import NORMAL_SENSITIVITY, Profile

_LENIENCY_OF_FULL_SENSITIVITY = 2.0


class Rule(Detector):
    """Sees every frame, has one kind, and starts afresh with each epoch."""

    states: ClassVar[frozenset[State]]  # in the others, what it looks for is normal

    def __init__(self, profile: Profile) -> None:
        super().__init__(profile)
        (self.kind,) = self.kinds
        above_normal = (profile.sensitivity_of(self.kind) - NORMAL_SENSITIVITY) * 2
        self.leniency: float = _LENIENCY_OF_FULL_SENSITIVITY**above_normal  # divides its limits
        self.state, self._epoch = State.PLAYING, 0
        self._ongoing: Finding | None = None
        self.reset()

    @abstractmethod
    def reset(self) -> None: ...

    @abstractmethod
    def on_change(self, change: Change) -> Finding | None: ...

    def on_stillness(self, still: Stillness) -> Finding | None:
        return None

    def feed(self, sample: Sample) -> list[Finding]:
        ended = []
        if sample.epoch != self._epoch:
            ended, self._epoch = self.finish(), sample.epoch
            self.reset()
        self.state = sample.state
        if self.state not in self.states or self.kind in self.profile.kinds_off:
            return ended
        if sample.change:
            found = self.on_change(sample.change)
        else:
            found = self.on_stillness(sample.stillness) if sample.stillness else None
        if found is None:
            return ended
        self._ongoing = found if found.ongoing else None
        return [*ended, found]

    def finish(self) -> list[Finding]:
        ongoing, self._ongoing = self._ongoing, None
        return [replace(ongoing, ongoing=False)] if ongoing else []

    def finding(
        self,
        span: tuple[Moment, Moment],
        strength: float,
        worst: Frame,
        before: Frame | None,
        cells: Mask | None = None,
        ongoing: bool = False,
    ) -> Finding:
        """`strength` is 1 at the rule's limit, which gives a score of 0.5."""
        score = 1 - 0.5 ** max(1.0, strength)
        box = WHOLE_PICTURE if cells is None else box_of(cells)
        heat = None if cells is None else cells.astype(np.float32)
        scores = {self.kind: score}
        return Finding(self.kind, score, *span, worst, before, box, heat, scores, ongoing)
