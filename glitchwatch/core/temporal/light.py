"""Tells light that a game means, such as lightning, a tint or a muzzle flash, from wrong pixels."""

from functools import reduce
from typing import Any

import cv2
import numpy as np

from glitchwatch.core.channels import strongest_channel
from glitchwatch.core.temporal.change import Change
from glitchwatch.core.temporal.view import THUMBNAIL, Mask, pooled, share

_SAME_SHAPES = 0.55  # correlation of the edges before and after
_WIDE, _SAME_LAYOUT = 0.4, 0.7  # of the picture; correlation
_TINTED_LAYOUT = 0.45  # the same, where every colour has shifted one way
_DARKEST_SHADE = 0.25  # of the brightness before
_MOSTLY = 0.85
_HUE_SLACK = 20  # levels of 255
_FLAT, _BLANK = 2.0, 0.7  # levels of 255, for this share of the pixels
_BRIGHT, _SMALL_GLOW = 170, 0.05  # levels of 255; of the picture
_FADES, _GAIN = 0.5, 0.6  # correlations
_HEART = 2.5  # times the light that it throws on the rest
_RECTANGULAR = 0.9  # a disc fills 0.79 of its box


def is_lighting(change: Change, cells: Mask) -> bool:
    """The same shapes are there, brighter, dimmer or in another tint."""
    inside = cv2.erode(_pixels_of(cells), None) > 0  # type: ignore[call-overload]
    if not inside.any():
        return False
    before = cv2.cvtColor(change.comparison.expected, cv2.COLOR_RGB2GRAY)
    if change.view.grey[inside].mean() < _DARKEST_SHADE * before[inside].mean():
        return False
    if share(cells) >= _WIDE and keeps_layout(change, cells):
        return True
    now, moved, unmoved = (
        _edges(grey)[inside] for grey in (change.view.grey, before, change.previous.grey)
    )
    return max(_correlation(now, moved), _correlation(now, unmoved)) >= _SAME_SHAPES


def keeps_layout(change: Change, cells: Mask) -> bool:
    """In a fast turn the edges are lost, but not the broad pattern of light and dark."""
    layouts = (pooled(view.grey)[cells] for view in (change.view, change.previous))
    shifts = change.view.cells[cells].astype(np.float32) - change.previous.cells[cells]
    is_tint = abs(shifts.sum(0)).sum() >= _MOSTLY * abs(shifts).sum()
    likeness = _correlation(*(layout - layout.mean() for layout in layouts))
    return likeness >= (_TINTED_LAYOUT if is_tint else _SAME_LAYOUT)


def is_glow(change: Change, cells: Mask) -> bool:
    """It adds light in the colours of fire, sparks or lightning, and is no blank panel."""
    changed = _pixels_of(cells) & change.comparison.unexplained
    if not changed.any():
        return False
    now = change.view.colour[changed > 0].astype(np.int16)
    before = change.previous.colour[changed > 0].astype(np.int16)
    red, green, blue = now.T
    brighter = reduce(np.maximum, now.T) > reduce(np.maximum, before.T)
    # From red through yellow and white to blue, green lies between the other two.
    natural = abs(2 * green - red - blue) <= abs(red - blue) + 2 * _HUE_SLACK
    if share(brighter & natural) < _MOSTLY:
        return False
    *_, width, height = cv2.boundingRect(changed)
    if len(now) < _RECTANGULAR * width * height:
        return True
    return bool(np.median(abs(now - np.median(now, 0))) >= _FLAT)


def is_flame(change: Change, cells: Mask) -> bool:
    """A glow with a bright heart, which is small or fades with the distance from that."""
    now, before = (strongest_channel(view.cells)[cells] for view in (change.view, change.previous))
    if now.max() < _BRIGHT or not is_glow(change, cells):
        return False
    added, places = now.astype(np.float32) - before, np.argwhere(cells)
    if _correlation(added - added.mean(), before - before.mean()) >= _GAIN:
        return False  # what was bright has come back from being dimmed
    if share(cells) < _SMALL_GLOW:
        return True
    distances = np.linalg.norm(places - places[added.argmax()], axis=1)
    fades = _correlation(added - added.mean(), distances.mean() - distances) >= _FADES
    return bool(fades and added.max() >= _HEART * np.median(added))


def is_blank(change: Change, cells: Mask, least_share: float = _BLANK) -> bool:
    """What changed is now all one colour, as nothing lit and textured is."""
    now = change.view.colour[(_pixels_of(cells) & change.comparison.unexplained) > 0]
    return bool(len(now) and (abs(now - np.median(now, 0)).max(1) <= _FLAT).mean() >= least_share)


def _pixels_of(cells: Mask) -> Any:
    return cv2.resize(cells.astype(np.uint8) * 255, THUMBNAIL, interpolation=cv2.INTER_NEAREST)


def _edges(grey: Any) -> Any:
    levels = cv2.blur(grey.astype(np.float32), (3, 3))
    return levels - cv2.blur(levels, (7, 7))


def _correlation(one: Any, other: Any) -> float:
    return float(one @ other / (np.sqrt((one @ one) * (other @ other)) + 1e-6))
