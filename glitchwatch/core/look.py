"""One examined frame, with the model's suspicion laid on the grid of the every-frame work."""

from dataclasses import dataclass, replace
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.finding import Finding, box_of
from glitchwatch.core.frame import Frame
from glitchwatch.core.odds import logit, mean_of_hottest
from glitchwatch.core.temporal.view import GRID, Cells, Mask

UNSUSPECTED = -7.0  # logits; differences below it mean nothing

_SUREST = 12.0
_SAME_PLACE = 0.3


@dataclass(frozen=True, slots=True, eq=False)
class Look:
    frame: Frame
    finding: Finding
    suspicion: Cells  # logits
    margin: float
    specialists: NDArray[np.float64]  # logits
    still: bool = False  # the picture is the one last examined

    @classmethod
    def of(cls, frame: Frame, finding: Finding, black: bool = False, still: bool = False) -> Self:
        """A black frame is `black_screen`'s to judge, whatever the model makes of it."""
        suspicion = np.full(GRID[::-1], UNSUSPECTED, np.float32)
        specialists = _logits(np.array([*finding.specialists.values()], np.float64))
        if black:
            specialists[:] = UNSUSPECTED
            return cls(frame, replace(finding, glitch=False), suspicion, UNSUSPECTED, specialists)
        if finding.heats:
            logits = _logits(sum(finding.heats.values()))
            suspicion[:] = cv2.resize(logits, GRID, interpolation=cv2.INTER_AREA)
        else:
            suspicion[finding.box.slices(*GRID[::-1])] = max(UNSUSPECTED, 3 * finding.margin)
        return cls(frame, finding, suspicion, finding.margin, specialists, still)

    def level(self, cells: Mask) -> float:
        return mean_of_hottest(self.suspicion[cells])

    def margin_in(self, cells: Mask) -> float:
        """As far as these cells account for it."""
        return self.margin - max(0.0, mean_of_hottest(self.suspicion) - self.level(cells))

    def finding_in(self, cells: Mask) -> Finding:
        """The finding, or one for these cells if that is about somewhere else."""
        found = self.finding
        if not found.heats or (found.glitch and box_of(cells).overlap(found.box) > _SAME_PLACE):
            return replace(found, glitch=True, heats={})
        heats = {kind: cv2.resize(heat, GRID) * cells for kind, heat in found.heats.items()}
        kind = max(heats, key=lambda name: mean_of_hottest(heats[name]))
        heat = np.asarray(heats[kind] / max(float(heats[kind].max()), 1e-6), np.float32)
        return replace(found, glitch=True, kind=kind, box=box_of(cells), heat=heat, heats={})


def _logits(chances: Any) -> Any:
    return np.clip(logit(chances), UNSUSPECTED, _SUREST)
