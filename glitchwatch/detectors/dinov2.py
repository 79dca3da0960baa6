"""The first nine blocks of DINOv2-S, which say what each patch of a picture shows."""

from pathlib import Path
from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.frame import Pixels
from glitchwatch.detectors.runtime import open_shipped

Patches: TypeAlias = NDArray[np.int8]
"""For each patch, row by row, `WIDTH` features after each of the `BLOCKS`."""

FILE = "dinov2.onnx"
ROWS, COLUMNS, PATCH = 14, 24, 14
SIZE = COLUMNS * PATCH, ROWS * PATCH
BLOCKS, WIDTH = (3, 6, 9), 384
FEATURE_STEPS = 24  # to a standard deviation


class Dinov2:
    """Any thread may use it."""

    def __init__(self, folder: Path) -> None:
        self._session = open_shipped(folder / FILE)

    def patches(self, picture: Pixels) -> Patches:
        small = cv2.resize(picture, SIZE, interpolation=cv2.INTER_AREA)
        return np.asarray(self._session.run(["features"], {"picture": small[None]})[0][0])
