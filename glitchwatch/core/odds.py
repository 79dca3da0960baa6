"""Chances as logits, in which evidence adds up."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

SUREST_FLOAT32 = 1e-7  # a model's output tells nothing closer to 1


def logit(chance: ArrayLike, least: float = 1e-9) -> NDArray[np.float64]:
    """Chances count as no nearer to 0 or 1 than `least`."""
    bounded = np.clip(np.asarray(chance, np.float64), least, 1 - least)
    return np.asarray(np.log(bounded / (1 - bounded)))


def sigmoid(logits: ArrayLike) -> NDArray[np.float64]:
    return np.asarray(1 / (1 + np.exp(-np.clip(np.asarray(logits, np.float64), -50, 50))))


def mean_of_hottest(cells: NDArray[Any], count: int = 6) -> float:
    return float(np.sort(cells, axis=None)[-count:].mean())
