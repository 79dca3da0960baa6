"""What is left of a model's reading once a profile's regions and kinds are taken out of it."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from glitchwatch.core.odds import SUREST_FLOAT32, logit, mean_of_hottest
from glitchwatch.detectors.still.ensemble import Reading
from glitchwatch.detectors.still.ignoring import covered
from glitchwatch.detectors.still.model_file import ModelInfo
from glitchwatch.motion.view import spread
from glitchwatch.profiles.profile import Profile

_LEAST_CHANCE = 1e-9
_POOL_SIZES = 2, 6, 20, 64  # as the default model's specialists pool their hottest cells
_WARM = 0.1  # from this heat on, a cell is part of a patch
_MOSTLY = 0.4  # of a patch's heat
_SURE = 0.9
_UNMOVED = 0.25  # in logits


@dataclass(frozen=True, slots=True, eq=False)
class Evidence:
    """Scores are logits."""

    score: float  # the combiner's, which has seen everything
    score_holds: bool  # it owes nothing to what was taken out
    specialists: NDArray[np.float64]  # of the cells that are left
    hidden: NDArray[np.bool_] | None = None  # on the heat map's grid


def evidence_of(reading: Reading, info: ModelInfo, profile: Profile) -> Evidence:
    off = np.array([kind in profile.kinds_off for kind in info.kinds])
    score, specialists = _model_logit(reading.score).item(), _model_logit(reading.specialists)
    votes = specialists * info.gains + info.offsets if info.gains else specialists
    leads = not off[votes.argmax()]
    if reading.heat is None:
        return Evidence(score, leads, specialists)
    total = reading.heat.sum(0)
    hidden = covered(profile.ignored_boxes, *total.shape) | _shown_by(off, reading.heat)
    if not hidden.any():
        return Evidence(score, leads, specialists, hidden)
    suspicion = _model_logit(total)  # of each cell, that anything is wrong there
    # A kind's odds in a cell, against clean alone, as the default model has them.
    shares = np.maximum(reading.heat, _LEAST_CHANCE) / np.maximum(total, _LEAST_CHANCE)
    cells = suspicion + np.log(shares)
    losses = np.array(
        [0 if is_off else _loss(c, hidden) for c, is_off in zip(cells, off, strict=True)]
    )
    holds = leads and max(_loss(suspicion, hidden), losses[votes.argmax()]) < _UNMOVED
    return Evidence(score, bool(holds), specialists - losses, hidden)


def _model_logit(chance: ArrayLike) -> NDArray[np.float64]:
    """Short of the highest threshold, since float32 cannot tell what lies closer to 1."""
    return logit(np.minimum(np.asarray(chance, np.float64), 1 - SUREST_FLOAT32))


def _shown_by(off: NDArray[np.bool_], heat: NDArray[np.float32]) -> NDArray[np.bool_]:
    """Where the kinds that are off show, with the parts of them that other kinds would claim."""
    unwanted, total = heat[off].sum(0), heat.sum(0)
    if not off.any():
        return np.zeros(total.shape, bool)
    _, labels = cv2.connectedComponents(spread(total > _WARM).astype(np.uint8))
    patches = labels.astype(np.intp)
    theirs, whole = (np.bincount(patches.ravel(), each.ravel()) for each in (unwanted, total))
    mostly = (theirs > _MOSTLY * whole)[patches] & (patches > 0)
    claimed = mostly | spread((unwanted > _WARM) & (unwanted > total / 2))
    # Another glitch may touch one that is off, or lie inside it.
    return np.asarray(claimed & (total - unwanted < _SURE))


def _loss(cells: NDArray[np.float64], hidden: NDArray[np.bool_]) -> float:
    """By how much a specialist's logit falls without the hidden cells."""
    left = np.where(hidden, logit(0), cells)
    falls = [mean_of_hottest(cells, size) - mean_of_hottest(left, size) for size in _POOL_SIZES]
    return max(0.0, float(np.mean(falls)))
