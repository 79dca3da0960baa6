"""The `anomaly` specialist: a patch that is unlike anything in the game's memory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.odds import mean_of_hottest, sigmoid
from glitchwatch.detectors.calibration.memory import FAMILIAR, GRID, Floats, Look, Memory
from glitchwatch.detectors.still.evidence import Evidence
from glitchwatch.motion.view import spread

# Stored limits depend on these four, so they never change.
_LOGITS_PER_NOVELTY = 12
_CELLS_ALONE = 24  # a tenth of the picture
_CELLS_BACKED = 48  # a twentieth of it, on the heat map's finer grid
_LEAST_SUSPICION = -4.0  # a model that is sure of a cell has no say over what it never learned

# Chosen on the train and validation games, for under 0.5% of clean frames in unseen levels.
_USUAL_SHARE = 0.9
_MARGINS = 3.0, 4.5
_HEAT_BELOW = 1.5  # the limit is for a patch's strangest cells, and the map should show all of it


class Strangeness(NamedTuple):
    """In logits, of a frame's strangest cells."""

    alone: float  # by the memory only
    backed: float  # with the model's suspicion of the same cells added


@dataclass(frozen=True, slots=True, eq=False)
class Anomaly:
    memory: Memory
    limits: Strangeness

    def judge(self, look: Look, evidence: Evidence, backed: bool) -> tuple[float, Floats]:
        """A logit that is 0 at the limit, and a heat map.

        Only the model that the limits were set with may back the memory.
        """
        maps = _maps(self.memory.novelty(look), evidence)
        excess = np.subtract(_pooled(maps), self.limits)
        best = int(excess.argmax()) if backed else 0
        level = self.limits[best] - _HEAT_BELOW
        return float(excess[best]), sigmoid(maps[best] - level).astype(np.float32)

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        return {**self.memory.to_arrays(), "limits": np.array(self.limits)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        """Raises KeyError or ValueError on arrays that `to_arrays` did not give."""
        limits = arrays["limits"].astype(float)
        if limits.shape != (2,) or not np.isfinite(limits).all():
            raise ValueError("the limits are not two numbers")
        return cls(Memory.from_arrays(arrays), Strangeness(*limits.tolist()))


def strangeness(novelty: Floats, evidence: Evidence) -> Strangeness:
    return _pooled(_maps(novelty, evidence))


def limits_for(held_out: Sequence[Strangeness]) -> Strangeness:
    """Not from the very strangest frame, since one menu would then blind the specialist."""
    return Strangeness(*(np.quantile(held_out, _USUAL_SHARE, axis=0) + _MARGINS).tolist())


def _pooled(maps: tuple[NDArray[Any], NDArray[Any]]) -> Strangeness:
    return Strangeness(*map(mean_of_hottest, maps, (_CELLS_ALONE, _CELLS_BACKED)))


def _maps(novelty: Floats, evidence: Evidence) -> tuple[NDArray[Any], NDArray[Any]]:
    if evidence.hidden is None or evidence.suspicion is None:
        return novelty * _LOGITS_PER_NOVELTY, novelty * _LOGITS_PER_NOVELTY
    if evidence.hidden.any():  # the backbone sees past a cell's edge
        near = cv2.resize(
            evidence.hidden.astype(np.float32), GRID[::-1], None, 0, 0, cv2.INTER_AREA
        )
        novelty = np.where(spread(near > 0.25), np.float32(FAMILIAR), novelty)
    alone = novelty * _LOGITS_PER_NOVELTY
    suspicion = np.where(evidence.hidden, _LEAST_SUSPICION, evidence.suspicion)
    fine = cv2.resize(alone, suspicion.shape[::-1], interpolation=cv2.INTER_LINEAR)
    return alone, fine + np.maximum(suspicion, _LEAST_SUSPICION)
