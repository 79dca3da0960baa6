"""What the pair network sees: each cell of a frame beside its best match in another frame."""

from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.frame import Pixels

Cells: TypeAlias = NDArray[np.uint8]
"""A row for each cell: the still model's middle and deep features, its colour and its contrast."""

ROWS, COLUMNS = 12, 20
FEATURES = 128 + 256 + 4
LIKENESSES = 5

_REACH = 2  # cells, by which a thing may move between two frames
_PLACES = np.indices((ROWS, COLUMNS)).reshape(2, -1, 1)
_FAR = np.abs(_PLACES - _PLACES.transpose(0, 2, 1)).max(axis=0) > _REACH
_SHARED = 0.7  # of the mean, which all cells have and which would make them all alike


def cells_of(features: tuple[NDArray[Any], NDArray[Any]], thumbnail: Pixels) -> Cells:
    middle, deep = (np.ascontiguousarray(f.transpose(1, 2, 0), np.uint8) for f in features)
    middle = np.pad(middle, ((0, 2 * ROWS - len(middle)), (0, 0), (0, 0)), "edge")
    pooled = middle.reshape(ROWS, 2, COLUMNS, 2, -1).sum(axis=(1, 3), dtype=np.uint16) // 4
    small = cv2.resize(thumbnail, (COLUMNS * 4, ROWS * 4), interpolation=cv2.INTER_AREA)
    blocks = small.reshape(ROWS, 4, COLUMNS, 4, 3)
    contrast = blocks.std(axis=(1, 3)).max(axis=2, keepdims=True) * 2
    parts = pooled, deep, blocks.mean(axis=(1, 3)), contrast
    return np.concatenate([part.astype(np.uint8) for part in parts], axis=2).reshape(-1, FEATURES)


def matched(cells: Cells, reference: Cells) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
    """Each cell's best match nearby, and how alike the two frames are there in several ways."""
    alike = likeness(cells, reference)
    near = np.where(_FAR, np.float32(-1), alike)
    ways = alike.diagonal(), near.max(1), alike.max(1), near.max(0), alike.max(0)
    return near.argmax(1), np.stack(ways, axis=1)


def likeness(cells: Cells, reference: Cells) -> NDArray[np.float32]:
    """The cosine between each of the cells and each of the reference's."""
    centre = _SHARED * reference.mean(axis=0, dtype=np.float32)
    one, other = (each - centre for each in (cells, reference))
    lengths = np.linalg.norm(one, axis=1)[:, None] * np.linalg.norm(other, axis=1)
    return np.asarray(one @ other.T / (lengths + 1), np.float32)
