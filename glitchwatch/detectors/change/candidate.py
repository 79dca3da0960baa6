"""Something that appeared at once, and may be a glitch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.box import Box
from glitchwatch.core.finding import Finding
from glitchwatch.core.frame import Frame, Moment
from glitchwatch.core.kinds import ANOMALY
from glitchwatch.core.prediction import Prediction
from glitchwatch.detectors.change.cells import COLUMNS, ROWS, Cells, cells_of, likeness
from glitchwatch.detectors.locate import box_around
from glitchwatch.motion.view import Mask, View, spread

_HOT = 0.5  # of the hottest cell
_SAME_PLACE, _MOSTLY = 0.2, 0.7
_SHOWING = 0.3  # of how it stood out at first


@dataclass(frozen=True, eq=False)
class FrameFeatures:
    frame: Frame
    prediction: Prediction | None
    second_stage: Callable[[], Prediction] | None
    ignored: Sequence[Box]
    has_features: bool  # whether the still model's are those that the pair network knows

    @cached_property
    def view(self) -> View:
        return View.of(self.frame, self.ignored)

    @cached_property
    def cells(self) -> Cells:
        """Only if it `has_features`."""
        assert self.prediction and self.prediction.features
        return cells_of(self.prediction.features, self.view.colour)

    @cached_property
    def colours(self) -> Cells:
        size = 2 * COLUMNS, 2 * ROWS
        small: Any = cv2.resize(self.view.colour, size, interpolation=cv2.INTER_AREA)
        return np.asarray(small.reshape(ROWS, 2, COLUMNS, 6).swapaxes(1, 2).reshape(-1, 12))


@dataclass(eq=False)
class Candidate:
    first: FrameFeatures
    before: FrameFeatures
    heat: NDArray[np.float32]  # in ROWS and COLUMNS
    onset: float  # the evidence, in logits
    is_reported: bool = False
    end: Moment = field(init=False)  # when it was last seen

    def __post_init__(self) -> None:
        self.end = self.start

    @property
    def start(self) -> Moment:
        return Moment.of(self.first.frame)

    @cached_property
    def kind(self) -> str:
        """What the still model would call that part of the picture. If unsure, it is slow."""
        if not (prediction := self.first.prediction):
            return ANOMALY
        if not prediction.heats or (
            prediction.glitch and prediction.box.overlap(self._box) >= _SAME_PLACE
        ):
            return prediction.kind
        if not prediction.glitch and self.first.second_stage:
            prediction = self.first.second_stage()
        where = cv2.resize(self.heat, next(iter(prediction.heats.values())).shape[::-1])
        return max(prediction.heats, key=lambda kind: float((prediction.heats[kind] * where).sum()))

    @cached_property
    def looks_broken(self) -> bool:
        """Whether the still model flags it, and not only something else in the picture."""
        seen = self.first.prediction
        return bool(
            seen and seen.glitch and seen.kind == self.kind and seen.box.overlap(self._box) > 0
        )

    @cached_property
    def _box(self) -> Box:
        return box_around(self.heat)

    def finding(self, kind: str, score: float) -> Finding:
        """With the still model's score and finer cells, if it saw the same thing."""
        seen, frames = self.first.prediction, (self.first.frame, self.before.frame)
        found = Finding(kind, score, self.start, self.end, *frames, ongoing=True)
        if seen and self.looks_broken and kind == seen.kind:
            return seen.describe(found)
        scores = seen.specialists if seen and kind in seen.specialists else {kind: score}
        return replace(found, box=self._box, heat=self.heat, specialists=scores, faint=True)

    @cached_property
    def is_suppressed(self) -> bool:
        """It is of a kind that is switched off, or a black screen, which has its own detector."""
        hidden = self.first.prediction.hidden if self.first.prediction else None
        is_hidden = hidden is not None and self.lies_in(spread(hidden))
        return is_hidden or self.first.view.is_black or self.before.view.is_black

    @cached_property
    def _place(self) -> NDArray[np.float32]:
        """What the still model flags lies where it says, whatever else changed in the frame."""
        seen = self.first.prediction
        if not (seen and seen.heat is not None and self.looks_broken):
            return self.heat
        flagged: Any = cv2.resize(seen.heat, (COLUMNS, ROWS), interpolation=cv2.INTER_AREA)
        return np.asarray(flagged / (flagged.max() or 1))

    def overlaps(self, other: "Candidate") -> bool:
        """Give or take what the camera has moved."""
        near = cv2.dilate(self.heat, np.ones((7, 7), np.uint8))
        return bool((near * other._place).max() >= _HOT**2)

    def lies_in(self, cells: Mask) -> bool:
        inside = cv2.resize(cells.astype(np.float32), (COLUMNS, ROWS))
        return bool((self.heat * inside).sum() >= _MOSTLY * self.heat.sum())

    def shows_in(self, later: FrameFeatures) -> bool:
        """Whether some cells, wherever they are, look more like it than like the clean frame."""
        frames = self.first, self.before, later
        by_features = all(each.has_features for each in frames)
        first, before, now = (each.cells if by_features else each.colours for each in frames)
        hot = first[self.heat.ravel() >= _HOT]
        return _standing_out(now, hot, before) >= _SHOWING * _standing_out(first, hot, before)


def _standing_out(cells: Cells, hot: Cells, clean: Cells) -> float:
    alike = likeness(cells, np.concatenate([hot, clean]))
    lead = alike[:, : len(hot)].max(axis=1) - alike[:, len(hot) :].max(axis=1)
    return float(np.sort(lead)[-(len(hot) // 3 + 1) :].mean())
