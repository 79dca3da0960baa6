"""The random choices of one glitch.

How many numbers a painter draws must never depend on the picture's content, or the same seed
would give another glitch on the next frame of a video.
"""

import colorsys
import math
from collections.abc import Mapping
from typing import TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Colour: TypeAlias = tuple[float, ...]
Points: TypeAlias = NDArray[np.float64]
"""x and y along the last axis."""

T = TypeVar("T")


class RandomSource:
    def __init__(self, rng: np.random.Generator, severity: float | None) -> None:
        self.rng = rng
        drawn = rng.random()  # drawn either way, so that giving it changes no other choice
        self.severity = drawn if severity is None else float(severity)

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def uniform(self, low: float, high: float) -> float:
        return low + (high - low) * self.rng.random()

    def integer(self, low: int, high: int) -> int:
        """From low to high, both included."""
        return low + int(self.rng.random() * (high - low + 1))

    def log_uniform(self, low: float, high: float) -> float:
        """Log-uniform, so that small sizes are as common as large ones."""
        return float(low * (high / low) ** self.rng.random())

    def count(self, mild: int, severe: int) -> int:
        """Set by the severity: uniform over the range when the severity is drawn."""
        return min(severe, mild + int(self.severity * (severe - mild + 1)))

    def scaled(self, mild: float, severe: float) -> float:
        """Log-uniform, and mostly set by the severity."""
        return float(mild * (severe / mild) ** (0.7 * self.severity + 0.3 * self.rng.random()))

    def choice(self, *options: T) -> T:
        return options[self.integer(0, len(options) - 1)]

    def weighted(self, weights: Mapping[T, float]) -> T:
        edges = np.cumsum(list(weights.values()))
        return list(weights)[int(np.searchsorted(edges, self.uniform(0, edges[-1])))]

    def angle(self) -> float:
        return self.uniform(0, math.tau)

    def opacity(self, lowest: float, probability: float = 0.3) -> float:
        return self.uniform(lowest, 1) if self.chance(probability) else 1.0

    def any_colour(self) -> Colour:
        return tuple(self.rng.integers(0, 256, 3).tolist())

    def dark_colour(self, brightest: float) -> Colour:
        return tuple((self.uniform(0, brightest) * self.rng.uniform(0.7, 1, 3)).tolist())

    def vivid_colour(self) -> Colour:
        hue = self.integer(0, 5) / 6 if self.chance(0.5) else self.uniform(0, 1)
        rgb = colorsys.hsv_to_rgb(hue, min(1, self.uniform(0.7, 1.3)), self.uniform(0.75, 1))
        return tuple(255 * part for part in rgb)

    def fault_colour(self) -> Colour:
        """Stuck bits mostly give full or empty channels."""
        if self.chance(0.25):
            return self.choice((255, 255, 255), (0, 0, 0))
        return self.vivid_colour() if self.chance(0.7) else self.any_colour()

    def palette(self) -> list[Colour]:
        return [self.fault_colour() for _ in range(self.choice(1, 1, 1, 2, 3, 8))]


def heading(angle: float) -> Points:
    return np.array([math.cos(angle), math.sin(angle)])
