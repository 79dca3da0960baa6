"""Rates with their 95% intervals, and ROC curves."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

_Z = 1.959964  # 95% of a normal distribution lies within this many standard deviations


class Estimate(NamedTuple):
    """A figure and its 95% interval. All three are NaN where there was nothing to count."""

    value: float
    low: float
    high: float


UNKNOWN = Estimate(math.nan, math.nan, math.nan)


@dataclass(frozen=True, slots=True)
class Rate:
    count: int
    total: int

    @classmethod
    def of(cls, outcomes: Iterable[object]) -> "Rate":
        """The share of `outcomes` that are true."""
        truths = [bool(outcome) for outcome in outcomes]
        return cls(sum(truths), len(truths))

    @property
    def value(self) -> float:
        """NaN of a total of 0, so that an empty set never passes for a perfect one."""
        return self.count / self.total if self.total else math.nan

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's score interval, which is also right at counts near 0 and near the total."""
        if not self.total:
            return math.nan, math.nan
        misses = self.total - self.count
        centre = self.count + _Z**2 / 2
        half_width = _Z * math.sqrt(self.count * misses / self.total + _Z**2 / 4)
        scale = self.total + _Z**2
        return (
            (centre - half_width) / scale if self.count else 0.0,
            (centre + half_width) / scale if misses else 1.0,
        )

    @property
    def estimate(self) -> Estimate:
        return Estimate(self.value, *self.interval)

    def __str__(self) -> str:
        if not self.total:
            return "- (0/0)"
        low, high = self.interval
        return f"{self.value:.3f} [{low:.3f}, {high:.3f}] ({self.count}/{self.total})"


def figure_json(figure: Rate | Estimate, digits: int | None = None) -> dict[str, float | None]:
    """With its interval, and null where there was nothing to count."""
    if isinstance(figure, Rate):
        return figure_json(figure.estimate, digits) | {"count": figure.count, "total": figure.total}
    return {
        name: None if math.isnan(value) else round(value, digits) if digits else value
        for name, value in figure._asdict().items()
    }


@dataclass(frozen=True, slots=True)
class Confusion:
    """How a detector judged some glitched and some clean frames."""

    recall: Rate  # glitched frames flagged
    false_positive_rate: Rate  # clean frames flagged

    @classmethod
    def of(cls, glitched: ArrayLike, flagged: ArrayLike) -> "Confusion":
        """From the truth and the verdict of each frame."""
        truth, verdict = np.asarray(glitched, bool), np.asarray(flagged, bool)
        return cls(Rate.of(verdict[truth]), Rate.of(verdict[~truth]))

    @property
    def specificity(self) -> Rate:
        alarms = self.false_positive_rate
        return Rate(alarms.total - alarms.count, alarms.total)

    @property
    def accuracy(self) -> Rate:
        passed = self.specificity
        return Rate(self.recall.count + passed.count, self.recall.total + passed.total)

    @property
    def precision(self) -> Rate:
        return Rate(self.recall.count, self.recall.count + self.false_positive_rate.count)

    @property
    def balanced_accuracy(self) -> Estimate:
        """The mean of recall and specificity, their intervals squared and added (Newcombe)."""
        first, second = self.recall.estimate, self.specificity.estimate
        value = (first.value + second.value) / 2
        below = math.hypot(first.value - first.low, second.value - second.low) / 2
        above = math.hypot(first.high - first.value, second.high - second.value) / 2
        return Estimate(value, value - below, value + above)


class Roc(NamedTuple):
    """What flagging scores at or above each threshold gives, from flagging nothing to all."""

    false_positive_rate: NDArray[np.float64]
    recall: NDArray[np.float64]
    threshold: NDArray[np.float64]


def roc(glitched_scores: ArrayLike, clean_scores: ArrayLike) -> Roc:
    """Both classes need at least one score."""
    glitched, clean = _sorted(glitched_scores), _sorted(clean_scores)
    if not (glitched.size and clean.size):
        raise ValueError("A ROC curve needs both glitched and clean scores.")
    thresholds = np.unique(np.concatenate([glitched, clean, [np.inf]]))[::-1]
    return Roc(
        1 - np.searchsorted(clean, thresholds) / clean.size,
        1 - np.searchsorted(glitched, thresholds) / glitched.size,
        thresholds,
    )


def auc(glitched_scores: ArrayLike, clean_scores: ArrayLike) -> Estimate:
    """The chance that a glitched frame outscores a clean one, with DeLong's interval."""
    glitched, clean = _sorted(glitched_scores), _sorted(clean_scores)
    if not (glitched.size and clean.size):
        return UNKNOWN
    wins, losses = _share_below(glitched, clean), _share_below(clean, glitched)
    value = float(wins.mean())
    if min(glitched.size, clean.size) < 2:
        return Estimate(value, 0.0, 1.0)
    half_width = _Z * math.sqrt(wins.var(ddof=1) / wins.size + losses.var(ddof=1) / losses.size)
    return Estimate(value, max(0.0, value - half_width), min(1.0, value + half_width))


def _sorted(scores: ArrayLike) -> NDArray[np.float64]:
    return np.sort(np.asarray(scores, np.float64))


def _share_below(scores: NDArray[np.float64], others: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each score, the share of the sorted `others` under it; a tie counts half."""
    under = np.searchsorted(others, scores, "left") + np.searchsorted(others, scores, "right")
    return under / (2 * others.size)
