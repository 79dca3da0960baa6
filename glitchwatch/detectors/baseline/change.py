"""What has changed, in numbers that stay alike wherever and however large it shows.

Issues store them. Changing what they hold, or the backbone, needs a new version of the signature.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from glitchwatch.detectors.baseline.cells import Cells
from glitchwatch.detectors.dinov2 import WIDTH

Change: TypeAlias = NDArray[np.float32]
"""The way that the features have gone, and the colour. The product of two is their likeness."""

SIZE = WIDTH + 3
# Two views of one change are about 0.7 alike, and two changes of one game under 0.3.
SAME = 0.33

_COLOUR_SHARE, _TINT_COLOUR_SHARE = 0.12, 0.5


def change_of(new: Cells, old: Cells, is_tint: bool) -> Change:
    share = _TINT_COLOUR_SHARE if is_tint else _COLOUR_SHARE
    features = unit(new.features.mean(axis=0) - old.features.mean(axis=0))
    colour = unit(new.shift_from(old).mean(axis=0))
    return np.concatenate([features * (1 - share) ** 0.5, colour * share**0.5], dtype=np.float32)


def unit(rows: Any) -> Change:
    lengths = np.linalg.norm(rows, axis=-1, keepdims=True)
    return np.asarray(rows / np.maximum(lengths, 1e-6), np.float32)


def packed(change: Change) -> NDArray[np.uint8]:
    """A byte for each number. Their roots are taken, since a few are far larger than the rest."""
    numbers = unit(change)
    return np.asarray(np.round(np.sign(numbers) * np.sqrt(np.abs(numbers)) * 127 + 128), np.uint8)


def unpacked(rows: NDArray[np.uint8]) -> Change:
    roots = rows.astype(np.float32) - 128
    return unit(roots * np.abs(roots))
