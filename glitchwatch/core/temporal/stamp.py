"""A patch of exactly one colour with a hard edge, which shows however fast the camera moves."""

from typing import Any

import cv2
import numpy as np

from glitchwatch.core.temporal.view import FINE, Mask, View, largest_patch, share, spread

_EXACT = 1  # levels of 255
_FILLS = 0.7  # of the cells that changed
_CRISP = 0.6  # the step at its edge, against its contrast with what it covers; a glow has a halo
_LEAST_CONTRAST = 35  # levels of 255


def stamp_in(before: View, view: View, after: View, cells: Mask) -> Mask | None:
    """Its pixels in `view.fine`, if these cells hold one that the other two views lack."""
    near = cv2.resize(spread(cells).astype(np.uint8), FINE, interpolation=cv2.INTER_NEAREST)
    gained = _levels(view) - np.maximum(_levels(before), _levels(after))
    if gained.max() < _FILLS * share(cells) * near.size:
        return None
    level = np.full_like(view.fine, gained.argmax())
    apart = cv2.absdiff(view.fine, level)
    flat: Mask = (apart <= _EXACT) & (near > 0)
    stamp = largest_patch(spread(~spread(~flat)))
    rim = spread(stamp, 2) & ~spread(stamp)
    if not rim.any() or share(stamp) < _FILLS * share(cells):
        return None
    colours = (cv2.resize(each.colour, FINE)[stamp] for each in (view, before))
    if cv2.absdiff(*colours).max(1).mean() < _LEAST_CONTRAST:
        return None
    covered = cv2.absdiff(before.fine, level)[stamp].mean()
    return stamp if np.median(apart[rim]) >= _CRISP * covered else None


def _levels(view: View) -> Any:
    """How many pixels are at each level, give or take one."""
    counts = cv2.calcHist([view.fine], [0], None, [256], [0, 256]).ravel()
    return np.convolve(counts, np.ones(2 * _EXACT + 1), "same")
