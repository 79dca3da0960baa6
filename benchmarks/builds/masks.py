"""Where a change shows: the difference from the good build, launched in exactly the same way."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.channels import difference
from glitchwatch.core.frame import Pixels
from glitchwatch.system.atomic import write_atomically_with

Mask: TypeAlias = NDArray[np.bool_]

MASKS_PER_S = 5
MASK_SIZE = 64, 36  # stretched over the whole picture, whatever its shape
MIN_AREA = 0.02
# A pixel has changed if it differs by this share of its brightness, held between two levels of 255.
# The noise of the video's compression stays below that.
_VISIBLE_SHARE, _VISIBLE_LEVELS = 0.2, (8, 16)
_CHANGED_SHARE = 0.4  # of a cell's pixels


@dataclass(frozen=True, slots=True, eq=False)
class Masks:
    times_s: NDArray[np.float64]  # in the changed video
    cells: Mask  # time, row, column

    def nearest(self, time_s: float) -> Mask:
        mask: Mask = self.cells[np.abs(self.times_s - time_s).argmin()]
        return mask

    @property
    def areas(self) -> NDArray[np.float64]:
        return np.asarray(self.cells.mean(axis=(1, 2)))

    @property
    def visible_s(self) -> float:
        return int((self.areas >= MIN_AREA).sum()) / MASKS_PER_S


def changed_cells(good: Pixels, changed: Pixels) -> Mask:
    before, after = (np.asarray(cv2.blur(picture, (3, 3)), np.uint8) for picture in (good, changed))
    brightness = np.maximum.reduce(cv2.split(before))
    visible = np.clip(_VISIBLE_SHARE * brightness, *_VISIBLE_LEVELS)
    pixels = (difference(before, after) > visible).astype(np.float32)
    return np.asarray(cv2.resize(pixels, MASK_SIZE, interpolation=cv2.INTER_AREA) > _CHANGED_SHARE)


def write_masks(path: Path, masks: Masks) -> None:
    def write(draft: Path) -> None:
        with draft.open("wb") as file:
            np.savez_compressed(file, times_s=masks.times_s, cells=masks.cells)

    write_atomically_with(path, write)


def read_masks(path: Path) -> Masks:
    with np.load(path) as stored:
        return Masks(stored["times_s"], stored["cells"])
