"""Chooses what each training step looks at: glitches, and clean places that were mistaken."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from glitchwatch.detectors.still.residual2.pooling import HEIGHT, WIDTH
from glitchwatch.train.default import labels
from glitchwatch.train.default.labels import Cells

Window = tuple[int, int, int, int]  # top, bottom, left and right, in pixels of `detail`

_WINDOW = np.array([96, 128])
_CELL, _GRID = 8, 16  # windows lie on the grid of the backbone's deep features
_GLITCHED_SHARE = 0.55
_INITIAL_ALARM = 0.05  # places not looked at yet are worth a look
_ALARM_FLOOR = 0.02


class HardExampleSampler:
    def __init__(self, cells: Cells) -> None:
        self._cells = cells
        self._glitched = np.flatnonzero(labels.glitched(cells).any(axis=(1, 2)))
        self._clean = labels.is_clean(cells)
        # How likely each clean cell last seemed to be a glitch.
        self.alarms = np.where(cells == labels.CLEAN, _INITIAL_ALARM, 0).astype(np.float32)
        self._worst = self.alarms.max(axis=(1, 2))

    def restore(self, alarms: NDArray[np.float32]) -> None:
        self.alarms, self._worst = alarms, alarms.max(axis=(1, 2))

    def choose(self, count: int, rng: Generator) -> tuple[list[int], list[Window]]:
        """Examples, and for each the window that matters most in it."""
        glitched = rng.choice(self._glitched, round(count * _GLITCHED_SHARE)).tolist()
        # An alarm beside a glitch may be the glitch's doing, so it counts for less.
        weights = (self._worst.astype(float) + _ALARM_FLOOR) * np.where(self._clean, 1, 0.1)
        clean = rng.choice(len(weights), count - len(glitched), p=weights / weights.sum()).tolist()
        interests = [_by_kind(self._cells[index]) for index in glitched]
        interests += [self.alarms[index].astype(float) ** 2 + 1e-5 for index in clean]
        return glitched + clean, [_window(interest, rng) for interest in interests]

    def note(self, index: int, window: Window | None, alarms: NDArray[np.float32]) -> None:
        top, _, left, _ = np.array(window or (0, 0, 0, 0)) // _CELL
        part = index, slice(top, top + alarms.shape[0]), slice(left, left + alarms.shape[1])
        self.alarms[part] = alarms * (self._cells[part] == labels.CLEAN)
        self._worst[index] = self.alarms[index].max()


def _by_kind(cells: Cells) -> NDArray[np.float64]:
    """Each of an example's glitches is as likely to be chosen as the next, whatever its size."""
    return labels.glitched(cells) / np.bincount(cells.ravel())[cells]


def _window(interest: NDArray[np.float64], rng: Generator) -> Window:
    cell = rng.choice(interest.size, p=interest.ravel() / interest.sum())
    centre = np.array(divmod(cell, interest.shape[1])) * _CELL + rng.uniform(-24, 32, 2)
    last = (np.array([HEIGHT, WIDTH]) - _WINDOW) // _GRID
    top, left = np.clip(np.round((centre - _WINDOW / 2) / _GRID), 0, last).astype(int) * _GRID
    return top, top + _WINDOW[0], left, left + _WINDOW[1]
