"""One examined frame, with the model's suspicion laid on the grid of the every-frame work."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.finding import Finding, box_of
from glitchwatch.core.frame import Frame
from glitchwatch.core.odds import logit, mean_of_hottest, sigmoid
from glitchwatch.core.temporal.view import GRID, Cells, Mask

UNSUSPECTED = -7.0  # logits; differences below it mean nothing

_Heats: TypeAlias = Mapping[str, NDArray[np.float32]]

_SUREST = 12.0
_SAME_PLACE = 0.3
_CALMER = 0.25  # of the cells. Their level is what clean is in this game
_MOST_GROUND = 0.0  # logits; a glitch may leave no calm part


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
        return replace(_pointed_at(found, cells), glitch=True, heats={})

    def cells_like(self, kinds: Collection[str]) -> Mask:
        """Those that look more like one of these kinds than like any other."""
        theirs, others = self._heats_parted(kinds)
        return _hottest_kind(theirs) > _hottest_kind(others)

    def parted(self, kinds: Collection[str], cells: Mask) -> tuple[Self, Self]:
        """These cells, under these kinds' names, and the others."""
        theirs, others = self._heats_parted(kinds)
        leads = self.finding.kind in kinds
        return self._only(theirs, cells, leads), self._only(others, ~cells, not leads)

    def _heats_parted(self, kinds: Collection[str]) -> tuple[_Heats, _Heats]:
        heats = self.finding.heats.items()
        theirs = {kind: heat for kind, heat in heats if kind in kinds}
        return theirs, {kind: heat for kind, heat in heats if kind not in kinds}

    def _only(self, heats: _Heats, cells: Mask, leads: bool) -> Self:
        """The other cells become no more suspect than the calmer part of the picture."""
        ground = min(float(np.quantile(self.suspicion, _CALMER)), _MOST_GROUND)
        suspicion = np.where(cells, self.suspicion, np.minimum(self.suspicion, ground))
        found = replace(self.finding, heats=heats)
        if leads:
            return replace(self, finding=found, suspicion=suspicion)
        level = mean_of_hottest(suspicion)
        margin = self.margin - (mean_of_hottest(self.suspicion) - level)
        found = replace(
            _pointed_at(found, suspicion >= (level + ground) / 2) if heats else found,
            glitch=bool(heats) and found.glitch and margin >= 0,
            score=float(sigmoid(margin + logit(found.threshold))),
        )
        return replace(self, finding=found, suspicion=suspicion, margin=margin)


def _pointed_at(found: Finding, cells: Mask) -> Finding:
    heats = {kind: cv2.resize(heat, GRID) * cells for kind, heat in found.heats.items()}
    kind = max(heats, key=lambda name: mean_of_hottest(heats[name]))
    heat = np.asarray(heats[kind] / max(float(heats[kind].max()), 1e-6), np.float32)
    return replace(found, kind=kind, box=box_of(cells), heat=heat)


def _hottest_kind(heats: _Heats) -> Cells:
    on_grid = (cv2.resize(heat, GRID) for heat in heats.values())
    hottest: Cells = np.max([np.zeros(GRID[::-1], np.float32), *on_grid], 0)
    return hottest


def _logits(chances: Any) -> Any:
    return np.clip(logit(chances), UNSUSPECTED, _SUREST)
