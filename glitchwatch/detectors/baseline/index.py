"""Finds the rows that are nearest to a query, in a time that hardly grows with their number."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

_KD_TREES = {"algorithm": 1, "trees": 4}
_CHECKS = 96  # rows that one search compares


class Index:
    """Any thread may use it."""

    def __init__(self, rows: NDArray[np.float32], numbers: NDArray[np.intp]) -> None:
        """Only the rows with these `numbers` can be found."""
        self._numbers, self._rows = numbers, np.ascontiguousarray(rows[numbers], np.float32)
        self._trees: Any = None
        if len(numbers):
            cv2.setRNGSeed(0)  # so that a file always gives the same result
            self._trees = cv2.flann.Index(self._rows, _KD_TREES)  # type: ignore[arg-type]

    def nearest(self, query: NDArray[np.float32], count: int) -> list[int]:
        if self._trees is None:
            return []
        count = min(count, len(self._numbers))
        found = self._trees.knnSearch(query[None], count, params={"checks": _CHECKS})[0][0]
        return list(self._numbers[found].tolist())
