"""What a detector that sees every frame is given, and gives."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from glitchwatch.core.finding import WHOLE_PICTURE, Finding, box_of
from glitchwatch.core.frame import Frame
from glitchwatch.core.incident import Moment
from glitchwatch.core.sighting import Sighting
from glitchwatch.core.state import State
from glitchwatch.motion.change import Change
from glitchwatch.motion.flow import Motion
from glitchwatch.motion.view import Mask, View
from glitchwatch.profiles.profile import NORMAL_SENSITIVITY, Profile

_EASE_OF_FULL_SENSITIVITY = 2.0


@dataclass(frozen=True, slots=True, eq=False)
class Stay:
    """Time has passed, and the picture is the same."""

    view: View
    since_ns: int
    now: Moment
    stirs: int  # how often some small thing has moved since
    stalled_ns: int  # for how long an engine has drawn nothing at all; 0 for other sources
    was_lit: bool  # the stream has shown something other than black


class TemporalDetector:
    """Is made anew after an outage or a change of state, which also ends what it was reporting."""

    kind: ClassVar[str]
    states: ClassVar[frozenset[State]]  # in the others, what it looks for is normal

    def __init__(self, profile: Profile, motion: Motion, state: State) -> None:
        self.profile, self.motion, self.state = profile, motion, state
        above_normal = (profile.sensitivity_of(self.kind) - NORMAL_SENSITIVITY) * 2
        self.ease: float = _EASE_OF_FULL_SENSITIVITY**above_normal  # divides its limits

    def see(self, change: Change) -> Sighting | None:
        raise NotImplementedError

    def wait(self, stay: Stay) -> Sighting | None:
        return None

    def rests_on(self, change: Change) -> bool:
        """Whether this frame is the one that it would show, if it came to report."""
        return False

    def sighting(
        self,
        span: tuple[Moment, Moment],
        strength: float,
        worst: Frame,
        before: Frame | None,
        cells: Mask | None = None,
        ongoing: bool = False,
    ) -> Sighting:
        """`strength` is 1 at the detector's limit, which gives a score of 0.5."""
        score = 1 - 0.5 ** max(1.0, strength)
        box = WHOLE_PICTURE if cells is None else box_of(cells)
        heat = None if cells is None else cells.astype(np.float32)
        finding = Finding(True, score, self.kind, box, {self.kind: score}, heat)
        return Sighting((self.kind, span[0]), *span, ongoing, worst, finding, before)
