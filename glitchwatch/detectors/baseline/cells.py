"""What each cell of a picture shows: DINOv2's features, and its colour."""

from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.frame import Pixels
from glitchwatch.detectors.dinov2 import COLUMNS, ROWS, Dinov2

Values: TypeAlias = NDArray[np.float32]
"""A number for each cell, row by row."""

GRID = COLUMNS, ROWS

_COLOUR = 0.01  # what a unit of Lab adds to a distance


@dataclass(frozen=True, slots=True, eq=False)
class Cells:
    features: NDArray[np.float32]  # a row for each, of length 1
    colours: NDArray[np.float32]  # Lab

    @classmethod
    def of(cls, picture: Pixels, backbone: Dinov2) -> Self:
        features = backbone.patches(picture)[:, -1].astype(np.float32)
        features /= np.maximum(np.linalg.norm(features, axis=1, keepdims=True), 1)
        means = cv2.resize(picture, GRID, interpolation=cv2.INTER_AREA).astype(np.float32) / 255
        colours = np.asarray(cv2.cvtColor(means, cv2.COLOR_RGB2Lab), np.float32)
        return cls(features, colours.reshape(-1, 3))

    def __len__(self) -> int:
        return len(self.features)

    def __getitem__(self, chosen: Any) -> "Cells":
        return Cells(self.features[chosen], self.colours[chosen])

    def novelty(self, other: "Cells") -> Values:
        """Each cell's distance to the nearest of the others, wherever that is."""
        squares = (self.colours**2).sum(axis=1)[:, None] + (other.colours**2).sum(axis=1)
        apart = np.sqrt(np.abs(squares - 2 * self.colours @ other.colours.T))
        distances = 1 - self.features @ other.features.T + _COLOUR * apart
        return np.asarray(distances.min(axis=1, initial=2), np.float32)

    def shift_from(self, old: "Cells") -> NDArray[np.float32]:
        """In Lab. As in CIE94, vivid colours get more room, which is where encoders differ."""
        shift = self.colours - old.colours
        chroma = np.minimum(*(np.linalg.norm(each.colours[:, 1:], axis=1) for each in (self, old)))
        shift[:, 1:] /= 1 + 0.045 * chroma[:, None]
        return shift
