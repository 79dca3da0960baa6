"""Finds a baseline's views by where the engine says that its camera is."""

from collections.abc import Sequence

import numpy as np

from glitchwatch.detectors.baseline.file import ViewEntry
from glitchwatch.detectors.baseline.index import Index

SAME_POSE = 0.15  # of the camera's usual step between views

_CANDIDATES = 4
_WHOLE_POSE = 5  # numbers: a position alone does not say which way it looks
_LEAST_STEP = 1e-3


class Cameras:
    """Each number is measured in its usual step from one view to the next, so units drop out.

    A camera that stands still, as in a 2D game or behind a menu, does not say what is on show.
    """

    def __init__(self, views: Sequence[ViewEntry]) -> None:
        lengths = [len(view.camera) for view in views]
        self._length = int(np.bincount(lengths)[1:].argmax()) + 1 if any(lengths) else 1
        numbers = np.flatnonzero(np.equal(lengths, self._length))
        places = np.zeros((len(views), self._length))
        places[numbers] = np.reshape(
            [views[n].camera for n in numbers.tolist()], (-1, self._length)
        )
        steps = np.abs(np.diff(places[numbers], axis=0))
        self._steps = np.maximum(steps.sum(axis=0) / max(1, len(steps)), _LEAST_STEP)
        self._rows = (places / self._steps).astype(np.float32)
        has_stayed = (steps <= SAME_POSE * self._steps).all(axis=1)
        has_stayed &= np.diff([views[n].run for n in numbers.tolist()]) == 0
        still = np.union1d(numbers[:-1][has_stayed], numbers[1:][has_stayed])
        self._index = Index(self._rows, np.setdiff1d(numbers, still))

    def near(self, camera: Sequence[float]) -> dict[int, float]:
        """Views, with their distances in steps: at least one unless the whole pose is known."""
        if len(camera) != self._length:
            return {}
        row = (camera / self._steps).astype(np.float32)
        numbers = self._index.nearest(row, _CANDIDATES)
        distances = np.abs(self._rows[numbers] - row).max(axis=1)
        least = float(self._length < _WHOLE_POSE)
        return dict(zip(numbers, np.maximum(distances, least).tolist(), strict=True))
