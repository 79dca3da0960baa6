"""Whether what showed for a frame is an intruder, or belongs in the scene."""

import cv2
import numpy as np

from glitchwatch.core.finding import box_of
from glitchwatch.core.temporal.change import Change
from glitchwatch.core.temporal.light import is_blank, is_glow, is_lighting
from glitchwatch.core.temporal.stamp import stamp_in
from glitchwatch.core.temporal.view import Mask, View, pooled, share

LARGER_THAN_A_THING = 0.2  # of the picture
FLAT = 1.0  # a standard deviation, in levels of 255

_LARGER_THAN_A_MUZZLE, _MOST_OF_THE_PICTURE = 0.12, 0.45
_NEW_COLOURS, _GARBLED = 0.7, 0.5  # of the region
_UNLIT, _SATURATED = 4, 240  # levels of 255; a flat surface in the scene lies between
_PLAIN, _HARSH, _HARSH_AREA = 28 / 255, 100 / 255, 0.07
_UNREST_HIDES = 2.0
_RECTANGULAR, _UTTERLY = 0.93, 0.88  # of its box; of its pixels
_BOXED = 0.88  # of its box, for a stamp; a disc fills 0.79


def is_foreign(change: Change, cells: Mask, unrest: float) -> bool:
    """A rocket that passes the camera, or a step of an animation, also shows for one frame."""
    area = share(cells)
    if change.new_colour >= _NEW_COLOURS * area or change.new_detail[cells].mean() >= _GARBLED:
        return True
    if is_blank(change, cells):
        level = np.median(change.view.cells[cells])
        return area >= _LARGER_THAN_A_MUZZLE or not _UNLIT < level < _SATURATED
    apart = pooled(change.comparison.apart)[cells].mean()
    least = _HARSH_AREA if apart >= _HARSH else LARGER_THAN_A_THING
    return apart >= _PLAIN and area >= min(least + _UNREST_HIDES * unrest, _MOST_OF_THE_PICTURE)


def is_light(change: Change, cells: Mask) -> bool:
    if share(cells) >= _LARGER_THAN_A_MUZZLE and is_blank(change, cells):
        return False
    return is_glow(change, cells) or is_lighting(change, cells)


def is_stamped(first: Change, after: Change, cells: Mask) -> bool:
    """A flat-shaded thing enters from an edge, and a sprite that is hit may turn white."""
    stamp = stamp_in(first.previous, first.view, after.view, cells)
    if stamp is None:
        return False
    if share(stamp) >= _BOXED * box_of(stamp).area:
        return True
    return not _touches_edge(stamp) and not is_glow(first, cells)


def brushes_past(change: Change, cells: Mask) -> bool:
    """What a moving camera nearly touches fills an edge of the picture for a frame."""
    if share(cells) >= _MOST_OF_THE_PICTURE or not _touches_edge(cells):
        return False
    boxed = share(cells) >= _RECTANGULAR * box_of(cells).area
    return not (boxed and share(cells) >= _LARGER_THAN_A_MUZZLE) and not is_blank(
        change, cells, _UTTERLY
    )


def stands_out_in_turmoil(change: Change, cells: Mask) -> bool:
    """Among things that fly past, any part of the picture may show something for one frame."""
    area = share(cells)
    plain = area >= _MOST_OF_THE_PICTURE or change.new_colour >= _NEW_COLOURS * area
    return plain and spread_of(change.previous) > FLAT  # or it is a step of a transition


def _touches_edge(mask: Mask) -> bool:
    return bool(mask[1:-1, 1:-1].sum() < mask.sum())


def spread_of(view: View) -> float:
    return float(cv2.meanStdDev(view.cells)[1].max())
