"""Filters a frame on the CPU, a band of rows at a time."""

import cv2
import numpy as np

from glitchwatch.detectors.still.residual2.evidence import AMOUNTS, PEAKS, REACH, evidence
from glitchwatch.detectors.still.residual2.planes import input_plane
from glitchwatch.detectors.still.residual2.program import Bytes, Program, aligned


class Band:
    """Holds `evidence` of the rows that it last filtered. It serves one thread."""

    def __init__(self, rows: int, row_step: int, width: int) -> None:
        """`rows` counts those of `sums`."""
        self._height, self._width = 4 * row_step * rows, width
        shape = self._height + 2 * REACH, width + 2 * REACH
        self._padded = [aligned(*shape) for _ in range(4)]  # grey, red, green and blue
        self.sums = np.empty((AMOUNTS, rows, width), np.uint8)
        self.maxima = np.empty((PEAKS, 2 * rows, width), np.uint8)
        self.column_steps, self.row_steps = aligned(rows, width), aligned(self._height, width)
        planes = [input_plane(*shape) for _ in self._padded]
        found = evidence(planes[0], planes[1:], row_step)
        results = {
            **dict(zip(found.sums, self.sums, strict=True)),
            **dict(zip(found.maxima, self.maxima, strict=True)),
            found.column_steps: self.column_steps,
            found.row_steps: self.row_steps,
        }
        self._program = Program(dict(zip(planes, self._padded, strict=True)), results)

    def filter(self, picture: Bytes, top: int) -> None:
        start = max(0, top - REACH)
        part = picture[start : top + self._height + REACH, : self._width + REACH]
        above, (height, width) = start - (top - REACH), part.shape[:2]
        grey, *colours = (x[above : above + height, REACH : REACH + width] for x in self._padded)
        cv2.split(part, colours)
        cv2.cvtColor(part, cv2.COLOR_RGB2GRAY, grey)
        for plane in self._padded:
            plane[:above], plane[above + height :] = plane[above], plane[above + height - 1]
            plane[:, :REACH] = plane[:, REACH, None]
            plane[:, REACH + width :] = plane[:, REACH + width - 1, None]
        self._program.run()
