"""Measures each new picture against those just before it, for the gate network."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from glitchwatch.core.channels import difference, strongest_channel
from glitchwatch.core.frame import NS_PER_S, Pixels
from glitchwatch.motion.change import Change
from glitchwatch.motion.view import GRID, THUMBNAIL, View

SIZE = 64, 36
PLANES, ACTIVITY_PLANES = 16, 4

_RECENT_NS = NS_PER_S // 5  # a picture from longer ago is not one to swing back to
_NEIGHBOURS = np.ones((3, 3), np.uint8)
_LEVELS = np.arange(256)
_ROOTS = np.sqrt(_LEVELS * 255).round().astype(np.uint8)  # faint changes tell as much as strong
_LOGARITHMS = (np.log1p(_LEVELS / 12) * 82).astype(np.uint8)


@dataclass(frozen=True, slots=True, eq=False)
class Measured:
    time_ns: int
    # In SIZE: the picture, the one before moved to match it, and ten ways in which they differ.
    planes: Pixels
    # In GRID: what motion does not explain, how much of that swung back, got brighter and darker.
    activity: Pixels


@dataclass(frozen=True, slots=True, eq=False)
class _Earlier:
    time_ns: int
    colour: Pixels
    moved: Pixels  # along with the scene


class Measurer:
    """For the changes of one stream, in order."""

    def __init__(self) -> None:
        self._shown: View | None = None
        self._ridges: Any = None
        self._earlier: list[_Earlier] = []

    def measure(self, change: Change) -> Measured:
        if change.previous is not self._shown:
            self._ridges, self._earlier = _ridges(change.previous), []
        now, comparison = change.view.colour, change.comparison
        residual = cv2.min(difference(now, comparison.expected), comparison.apart)
        swing = cv2.subtract(residual, self._novelty(change, residual))
        old_ridges, self._ridges = self._ridges, _ridges(change.view)
        self._shown = change.view
        grey, old_grey = change.view.grey, cv2.cvtColor(comparison.expected, cv2.COLOR_RGB2GRAY)
        # Light multiplies, so a change of light alone leaves no edges in the ratio.
        ratio = cv2.addWeighted(
            cv2.LUT(grey, _LOGARITHMS), 0.5, cv2.LUT(old_grey, _LOGARITHMS), -0.5, 128
        )
        fine_apart = _shrunk(cv2.absdiff(change.view.fine, change.previous.fine), THUMBNAIL)
        measures = [comparison.apart, residual, comparison.unexplained, fine_apart, self._ridges]
        measures += [old_ridges, *map(_edges, (grey, old_grey, residual, ratio))]
        new, old = _shrunk(now, SIZE), _shrunk(comparison.expected, SIZE)
        planes = cv2.merge([new, old, *(cv2.LUT(_shrunk(m, SIZE), _ROOTS) for m in measures)])
        new, old = _shrunk(new, GRID), _shrunk(old, GRID)
        light = strongest_channel(cv2.subtract(new, old)), strongest_channel(cv2.subtract(old, new))
        activity = cv2.merge([_shrunk(residual, GRID), _shrunk(swing, GRID), *light])
        rooted = cv2.LUT(activity, _ROOTS)
        return Measured(change.moment.time_ns, np.asarray(planes), np.asarray(rooted))

    def _novelty(self, change: Change, residual: Any) -> Any:
        """How far each pixel is from all of the last three pictures."""
        carried = [
            _Earlier(each.time_ns, each.colour, change.comparison.warp(each.moved))
            for each in self._earlier[-2:]
            if change.moment.time_ns - each.time_ns <= _RECENT_NS
        ]
        for each in carried:
            for picture in each.colour, each.moved:
                residual = cv2.min(residual, difference(change.view.colour, picture))
        last = _Earlier(change.last.time_ns, change.previous.colour, change.comparison.expected)
        self._earlier = [*carried, last]
        return residual


def _ridges(view: View) -> Any:
    """Thin lines and dots, which the thumbnail averages away."""
    return _shrunk(cv2.absdiff(view.fine, cv2.medianBlur(view.fine, 3)), THUMBNAIL)


def _edges(levels: Any) -> Any:
    return cv2.morphologyEx(levels, cv2.MORPH_GRADIENT, _NEIGHBOURS)


def _shrunk(picture: Any, size: tuple[int, int]) -> Any:
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
