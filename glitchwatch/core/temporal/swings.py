"""How each cell has lately gone back and forth, and how much that is like two looks taking turns.

A texture that rushes past also comes back to a colour, but by chance, and only roughly.
"""

import math
from collections import deque
from typing import Any

import cv2
import numpy as np

from glitchwatch.core.channels import difference, strongest_channel
from glitchwatch.core.frame import NS_PER_S
from glitchwatch.core.temporal.change import Change
from glitchwatch.core.temporal.view import GRID, Cells, Mask, View, over, pooled, share

_UNMOVED = 3
_SWING = 12  # levels of 255
_SHADE, _STROBE = 7, 0.45  # levels of 255, and what a swing of less is worth
_NEARER, _FAR_NEARER = 3, 10  # times as near to where it came from as to where it was
_CHANCE, _SURELY = 0.15, 0.45  # of a cell swings back
_MEMORY_S = 0.5
_MOST_BY_CHANCE, _CALM_CELL = 1.5, 200  # swings that fast motion gives to all but the calmest third

# In logits. The first three are for a share from 0 to 1, and the next two for each factor of e.
_EXACT_WORTH, _SHADE_WORTH, _UNEXPLAINED_WORTH = 8.0, 4.5, 6.0
_AREA_WORTH, _DEPTH_COSTS = 0.65, 2.0  # a deep swing comes "far nearer" more easily
_ENOUGH = 1.0


class Swings:
    def __init__(self) -> None:
        self.changes: deque[Change] = deque(maxlen=_UNMOVED + 1)
        self._origins: Any = None
        self._left_over: list[Any] = []  # by motion, in each cell, over 1, 2 and more changes
        self._sums: dict[str, Any] = {}  # for each cell, fading over _MEMORY_S

    def add(self, change: Change) -> Cells:
        """From 0 to 1 for each cell: its pixels are back where they last jumped from."""
        terms = self._of_pixels(change) | self._of_samples(change) | self._of_cells(change)
        # A texture that strobes as it passes, or text that is rewritten, keeps its mean colour.
        terms["count"] *= np.where(terms["shaded"] > _SHADE, 1, _STROBE)
        kept = math.exp(-change.interval_ns / NS_PER_S / _MEMORY_S)
        self._sums = {name: kept * self._sums.get(name, 0) + term for name, term in terms.items()}
        self.changes.append(change)
        return np.asarray(terms["count"], np.float32)

    @property
    def count(self) -> Cells:
        """Each cell's recent swings, beyond those that chance gives the whole picture."""
        count = self._sums["count"]
        by_chance = np.partition(count, _CALM_CELL, axis=None)[_CALM_CELL]
        return np.asarray(count - min(by_chance, _MOST_BY_CHANCE))

    def evidence(self, cells: Mask) -> float:
        """In logits. From 0 on, these cells flicker."""
        sums = {name: float(each[cells].mean()) for name, each in self._sums.items()}
        swinging = sums["swinging"] + 0.01
        return (
            _EXACT_WORTH * sums["exactly_back"] / (sums["jumped"] + 0.01)
            + _SHADE_WORTH * sums["shade_back"] / (sums["shaded"] + 1)
            + _UNEXPLAINED_WORTH * min(1, sums["unexplained"] / swinging)
            + _AREA_WORTH * math.log(share(cells))
            - _DEPTH_COSTS * math.log(max(_SWING, sums["depth"] / swinging))
            - _ENOUGH
        )

    def forget(self) -> None:
        self._sums = {}

    def _of_pixels(self, change: Change) -> dict[str, Any]:
        now, comparison = change.view.colour, change.comparison
        swing = cv2.min(difference(now, comparison.expected), comparison.apart)
        swinging = over(swing, _SWING)
        origins = now.copy() if self._origins is None else comparison.carry(self._origins)
        # Flicker misleads the estimate of motion, so the last pictures are also tried unmoved.
        away = difference(now, origins)
        for earlier in self._earlier:
            away = cv2.min(away, difference(now, earlier.colour))
        back = pooled(swinging & cv2.compare(away, swing // _NEARER, cv2.CMP_LT))
        self._origins = cv2.copyTo(comparison.expected, swinging, origins)
        return {
            "count": np.clip((back - _CHANCE) / (_SURELY - _CHANCE), 0, 1),
            "swinging": pooled(swinging),
            "depth": pooled(swing & swinging) * 255,
            "unexplained": comparison.cells,
        }

    def _of_samples(self, change: Change) -> dict[str, Any]:
        """These are not averaged, so each shows one surface or the other in fine stripes too."""
        now = change.view.fine
        jump = away = cv2.absdiff(now, change.previous.fine)
        for earlier in self._earlier:
            away = cv2.min(away, cv2.absdiff(now, earlier.fine))
        jumped = over(jump, _SWING)
        back = jumped & cv2.compare(away, jump // _FAR_NEARER, cv2.CMP_LE)
        return {"jumped": pooled(jumped), "exactly_back": pooled(back)}

    def _of_cells(self, change: Change) -> dict[str, Any]:
        now = change.view.cells
        shaded = away = difference(now, change.previous.cells).astype(np.float32)
        for earlier in self._earlier:
            away = np.minimum(away, difference(now, earlier.cells))
        # In a pan a cell holds another thing each time, but what motion leaves over still cancels.
        expected = cv2.resize(change.comparison.expected, GRID, interpolation=cv2.INTER_AREA)
        left = now.astype(np.float32) - expected
        self._left_over = [left, *(left + each for each in self._left_over[:_UNMOVED])]
        explained = shaded - _strongest(left)
        for each in self._left_over[1:]:
            away = np.minimum(away, np.maximum(_strongest(each), explained))
        return {"shaded": shaded, "shade_back": np.maximum(0, shaded - 2 * away)}

    @property
    def _earlier(self) -> list[View]:
        return [change.previous for change in self.changes][-_UNMOVED:]


def _strongest(colours: Any) -> Any:
    return strongest_channel(abs(colours))
