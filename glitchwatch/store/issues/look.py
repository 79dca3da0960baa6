"""How a glitch looks, in a few numbers."""

from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.finding import Finding
from glitchwatch.core.frame import Frame

Look: TypeAlias = NDArray[np.uint8]

SIZE = 64
_THUMBNAIL = 160, 90


def look_of(worst: Frame, finding: Finding, before: Frame | None) -> Look:
    small = worst.sampled(*_THUMBNAIL)
    window = finding.box.slices(*_THUMBNAIL[::-1])
    hot = np.zeros(small.shape[:2], np.uint8)
    hot[window] = 1
    colours = cv2.calcHist([small], [0, 1, 2], hot, [4] * 3, [0, 256] * 3).ravel() / hot.sum()
    return np.asarray(np.round(np.sqrt(colours) * 255), np.uint8)


def likeness(look: Look, others: Look) -> NDArray[np.float32]:
    return np.asarray(others.astype(np.float32) @ look.astype(np.float32) / 255**2, np.float32)
