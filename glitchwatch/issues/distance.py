"""How far apart two glitches are, by weights that `python -m benchmarks.grouping.fit` has fitted.

A glitch is a row of parts: its look's histograms, and then its features and tones, or zeros if it
has none. The distance is a weighted sum over the parts. For all but the tones, that is 1 less
their cosine.
"""

from functools import cache
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, PositiveFloat

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.issues import features, look, tones

Rows: TypeAlias = NDArray[np.float32]

FILE = Path(__file__).with_name("likeness.json")
PARTS = *look.PARTS, *features.PARTS, "tones"
FEATURES_SIZE = features.SIZE + tones.SIZE
SAME_BUG = 0.8  # the likeness at the distance `same_bug`

_SIZES = *look.PARTS.values(), *features.PARTS.values()
_TONES_AT = sum(_SIZES)
_STARTS = np.cumsum(_SIZES) - _SIZES


class Metric(BaseModel, frozen=True):
    weights: dict[str, float]  # by part
    same_bug: PositiveFloat  # up to this distance, two glitches are one issue
    repeat: PositiveFloat  # and up to this one, dismissing one silences the other,
    site: str  # provided that this part, which says what a glitch is on,
    same_site: float  # is no further apart than this

    def distances(self, by_part: NDArray[np.float32]) -> NDArray[np.float32]:
        weights = np.array([self.weights.get(name, 0) for name in PARTS], np.float32)
        return np.asarray(by_part @ weights, np.float32)

    def likeness(self, by_part: NDArray[np.float32]) -> NDArray[np.float32]:
        return 1 - (1 - SAME_BUG) * self.distances(by_part) / self.same_bug

    def is_repeat(self, by_part: NDArray[np.float32]) -> NDArray[np.bool_]:
        is_same_site = by_part[:, PARTS.index(self.site)] <= self.same_site
        return np.asarray(is_same_site & (self.distances(by_part) <= self.repeat))


class Fit(BaseModel, frozen=True):
    format: Literal[1] = 1
    signature: Literal[2] = 2  # the version that it describes
    games: list[str]  # that it was fitted on
    with_features: Metric
    without_features: Metric  # if either glitch has none


@cache
def shipped_fit() -> Fit:
    try:
        return Fit.model_validate_json(FILE.read_bytes())
    except (OSError, ValueError) as error:
        raise GlitchwatchError(f"{FILE} cannot be loaded. Install glitchwatch again.") from error


def row_of(histograms: look.Look, stored_features: NDArray[np.uint8] | None) -> Rows:
    row = np.zeros(look.SIZE + FEATURES_SIZE, np.float32)
    row[: look.SIZE] = histograms
    if stored_features is not None:
        row[look.SIZE : _TONES_AT] = features.unpacked(stored_features[: features.SIZE])
        row[_TONES_AT:] = stored_features[features.SIZE :]
    lengths = np.sqrt(np.add.reduceat(row[:_TONES_AT] ** 2, _STARTS))
    row[:_TONES_AT] /= np.repeat(np.maximum(lengths, 1e-6), _SIZES)
    return row


def by_part(own: Rows, others: Rows) -> NDArray[np.float32]:
    """From one row to each of the others. A part that is zero in both is equal."""
    apart = others[:, :_TONES_AT] - own[:, :_TONES_AT]
    cosines = np.add.reduceat(np.square(apart, out=apart), _STARTS, axis=1) / 2
    return np.column_stack([cosines, tones.apart(own[:, _TONES_AT:], others[:, _TONES_AT:])])


def likeness(own: Rows, others: Rows) -> NDArray[np.float32]:
    """Of one row to each of the others. It is 1 if they are equal."""
    fit, parts = shipped_fit(), by_part(own, others)
    full, rough = fit.with_features.likeness(parts), fit.without_features.likeness(parts)
    return np.where(_has_features(own) & _has_features(others), full, rough)


def is_repeat(own: Rows, others: Rows) -> NDArray[np.bool_]:
    """Alike enough to be silenced. The same magenta on another object is not."""
    fit, parts = shipped_fit(), by_part(own, others)
    full, rough = fit.with_features.is_repeat(parts), fit.without_features.is_repeat(parts)
    return np.where(_has_features(own) & _has_features(others), full, rough)


def _has_features(rows: Rows) -> NDArray[np.bool_]:
    return np.asarray(rows[:, look.SIZE :].any(axis=1))
