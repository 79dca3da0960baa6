"""A picture's layout in a few hundred numbers, to find the views that are like it."""

from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.frame import Pixels
from glitchwatch.detectors.baseline.views import THUMBNAIL

Sketch: TypeAlias = NDArray[np.float32]
"""Of length 1, so that the product of two is 1 if they are equal, and near 0 if unrelated."""

_FAINT = 3.0  # levels of 255: contrast below this is not raised
_COLOUR_SHARE = 0.15  # of a sketch: enough to tell two plain screens apart


def sketch_of(thumbnail: Pixels, shown: NDArray[np.bool_]) -> Sketch:
    """Every part counts alike, whatever its contrast, so no one change can spoil the whole."""
    colour: Any = thumbnail * shown[..., None].astype(np.float32)
    grey: Any = cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY)
    detail = cv2.GaussianBlur(grey, (0, 0), 0.6) - cv2.GaussianBlur(grey, (0, 0), 2)
    contrast = np.sqrt(cv2.GaussianBlur(detail * detail, (0, 0), 2)) + _FAINT
    layout = (detail / contrast * shown).ravel()
    patches = cv2.resize(colour, (4, 3), interpolation=cv2.INTER_AREA).ravel() / 128 - 1
    weight = np.sqrt(_COLOUR_SHARE * shown.size / patches.size)
    sketch = np.concatenate([layout, patches * weight], dtype=np.float32)
    return np.asarray(sketch / max(float(np.linalg.norm(sketch)), 1e-6), np.float32)


def coarse(sketch: Sketch) -> Sketch:
    """A quarter of its numbers, which is enough to find candidates."""
    cells = THUMBNAIL[0] * THUMBNAIL[1]
    layout = sketch[:cells].reshape(THUMBNAIL[::-1])
    halved = cv2.resize(layout, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return np.concatenate([2 * halved.ravel(), sketch[cells:]], dtype=np.float32)
