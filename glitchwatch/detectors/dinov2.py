"""The first nine blocks of DINOv2-S, which say what each patch of a picture shows."""

from pathlib import Path
from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.frame import Pixels
from glitchwatch.detectors.runtime import Arrays, open_shipped

Patches: TypeAlias = NDArray[np.int8]
"""For each patch, row by row, `WIDTH` features after each of the `BLOCKS`."""

FILE = "dinov2.onnx"
ROWS, COLUMNS, PATCH = 14, 24, 14
SIZE = COLUMNS * PATCH, ROWS * PATCH
BLOCKS, WIDTH = (3, 6, 9), 384
FEATURE_STEPS = 24  # to a standard deviation


class Dinov2:
    """Always on the CPU, so that stored features do not depend on a card. Any thread may use it."""

    def __init__(self, folder: Path) -> None:
        self._session = open_shipped(folder / FILE)

    def patches(self, picture: Pixels) -> Patches:
        return np.asarray(self._session.run(["features"], inputs_for(picture))[0][0])


def inputs_for(picture: Pixels) -> Arrays:
    return {"picture": cv2.resize(picture, SIZE, interpolation=cv2.INTER_AREA)[None]}
