"""What a detector reports. The tracker joins findings into incidents."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.box import WHOLE_PICTURE, Box
from glitchwatch.core.frame import NS_PER_S, Frame, Moment
from glitchwatch.core.kinds import BUILT_IN_KINDS, REGRESSION

# At five samples a second this bridges a gap of 1 s, and parts glitches that are 1.5 s apart.
MERGE_GAP_NS = 5 * NS_PER_S // 4


@dataclass(frozen=True, slots=True, eq=False)
class Finding:
    """One glitch, as one detector has seen it so far."""

    kind: str
    score: float  # from 0.5, the detector's threshold, to 1
    start: Moment
    end: Moment
    worst: Frame
    before: Frame | None = None  # the last clean frame
    box: Box = WHOLE_PICTURE
    heat: NDArray[np.float32] | None = None  # a coarse map over the picture, from 0 to 1
    specialists: Mapping[str, float] = field(default_factory=dict)  # each kind's own score
    ongoing: bool = False  # the detector will report it again, at the latest when it ends
    context: Mapping[str, Any] | None = None  # at the start, if not the worst frame's
    by_model: bool = False  # the still model named it
    gradual: bool = False  # it came into view, rather than appeared
    faint: bool = False  # no single frame looks broken: only the change does
    baseline: Frame | None = None  # of a regression: the baseline's view, lined up with `worst`
    change: NDArray[np.uint8] | None = None  # of a regression: what its issue is found by
    number: int = 0  # tells apart those of one kind that start together

    @property
    def is_from_plugin(self) -> bool:
        return not self.by_model and self.kind not in BUILT_IN_KINDS

    @property
    def stands_alone(self) -> bool:
        """Its detector knows what it is, so it is an incident whatever else is seen."""
        return self.is_from_plugin or self.kind == REGRESSION

    @property
    def key(self) -> Hashable:
        """A later finding with the same key replaces this one."""
        return self.kind, self.start, self.gradual, self.number
