"""A video's picture as it was decoded. Few frames are ever needed whole and in colour."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Planes:
    luma: NDArray[np.uint8]
    chroma: tuple[NDArray[np.uint8], ...]  # U and V, apart or side by side in one
    matrix: NDArray[np.float32]  # from Y, U, V and 1 to red, green and blue
    convert: Callable[[], NDArray[np.uint8]]

    @cached_property
    def rgb(self) -> NDArray[np.uint8]:
        return self.convert()

    @property
    def shape(self) -> tuple[int, ...]:
        return self.luma.shape

    @property
    def nbytes(self) -> int:
        return sum(plane.nbytes for plane in (self.luma, *self.chroma))

    def sampled(self, width: int, height: int) -> Any:
        small = [cv2.resize(plane, (width, height)) for plane in (self.luma, *self.chroma)]
        return cv2.transform(cv2.merge(small), self.matrix)

    def as_grey(self, luma: NDArray[np.uint8]) -> Any:
        """Some of its luma, with black at 0 and white at 255."""
        gain, offset = self.matrix[0, 0], self.matrix[0] @ (0, 128, 128, 1)
        return cv2.addWeighted(luma, float(gain), luma, 0, float(offset))
