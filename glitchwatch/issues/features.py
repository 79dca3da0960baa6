"""What appeared in a picture, and on what, in the backbone's features. It takes about 0.2 s.

A patch counts by how unlike it is to every patch of the other picture, so a camera that turns
changes little. Changing what is stored, or the backbone, needs a new version of the signature and
a new fit.
"""

from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.box import Box
from glitchwatch.core.frame import Pixels
from glitchwatch.detectors import dinov2
from glitchwatch.detectors.baseline.change import unit
from glitchwatch.detectors.still.second_stage import shipped_stage

PARTS = {
    "appeared": dinov2.WIDTH,  # the new patches
    "change": dinov2.WIDTH,  # those, less what was in their place
    "site": dinov2.WIDTH,  # what was in their place
}
SIZE = sum(PARTS.values())  # bytes

# On the train games, blocks 6 and 9 add nothing, and powers of 2 and 8 do worse.
_BLOCK, _NOVELTY_POWER = dinov2.BLOCKS.index(3), 4
_OUTSIDE_THE_BOX = 0.05  # the worth of a patch there: a box may hold one piece of many
_CACHED_PICTURES = 16  # a still view is the clean frame of many incidents


def features_of(worst: Pixels, before: Pixels, box: Box) -> NDArray[np.uint8]:
    now, then = _patches(worst), _patches(before)
    worth = np.full((dinov2.ROWS, dinov2.COLUMNS), _OUTSIDE_THE_BOX, np.float32)
    worth[box.slices(*worth.shape)] = 1
    novelty = (1 - unit(now) @ unit(then).T).min(axis=1)
    new = (novelty**_NOVELTY_POWER + 1e-12) * worth.ravel()
    new /= new.sum()
    parts = np.stack([new @ now, new @ (now - then), new @ then])
    # Roots are stored, since a few numbers are far larger than the rest.
    roots = np.sign(parts) * np.sqrt(np.abs(unit(parts))) * 127
    return np.asarray(np.round(roots.ravel() + 128), np.uint8)


def unpacked(stored: NDArray[np.uint8]) -> NDArray[np.float32]:
    roots = (stored.astype(np.float32) - 128) / 127
    return np.asarray(roots * np.abs(roots), np.float32)


def _patches(picture: Pixels) -> NDArray[np.float32]:
    small = cv2.resize(picture, dinov2.SIZE, interpolation=cv2.INTER_AREA)
    return _patches_of_bytes(small.tobytes()).astype(np.float32)


@lru_cache(_CACHED_PICTURES)
def _patches_of_bytes(small: bytes) -> dinov2.Patches:
    picture = np.frombuffer(small, np.uint8).reshape(*dinov2.SIZE[::-1], 3)
    patches = shipped_stage().backbone.patches(picture)
    return patches.reshape(-1, len(dinov2.BLOCKS), dinov2.WIDTH)[:, _BLOCK].copy()
