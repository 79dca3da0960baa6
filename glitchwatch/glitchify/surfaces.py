"""Finds the surface or object at a point, cheaply: by colour, on a small copy."""

from typing import cast

import cv2
import numpy as np

from glitchwatch.core.frame import Pixels
from glitchwatch.glitchify.canvas import Mask, resized, shrunk
from glitchwatch.glitchify.randomness import Points

_SEARCH_PX = 240
_EDGE_PX = 640
_TOLERANCES = (7, 11, 16, 23, 32, 44)
_SMALLEST_SHARE, _LARGEST_SHARE = 0.003, 0.6
# Light and shade vary over one material far more than its hue does.
_LUMA_AND_CHROMA_WEIGHTS = np.array([[0.6, 1.6, 1.6]])


def surface_at(picture: Pixels, point: Points, share: float, everywhere: bool) -> Mask | None:
    """Grow a surface toward `share` of the picture; None if nothing of a likely size is there.

    `everywhere` adds the other surfaces of the same colour, as when one texture is lost.
    """
    height, width = picture.shape[:2]
    small = shrunk(picture, _SEARCH_PX)
    x, y = (point / (width, height) * small.shape[1::-1]).astype(int)
    rough = _grow(small, int(x), int(y), share, everywhere)
    return None if rough is None else _snap_to_edges(picture, small, rough)


def _grow(small: Pixels, x: int, y: int, share: float, everywhere: bool) -> Mask | None:
    colours = cv2.cvtColor(cv2.medianBlur(small, 5), cv2.COLOR_RGB2YCrCb)
    difference = np.abs(colours.astype(np.float32) - colours[y, x])
    distance = cv2.transform(difference, _LUMA_AND_CHROMA_WEIGHTS)
    best = None
    for tolerance in _TOLERANCES:
        alike = (distance <= tolerance).astype(np.uint8)
        area = cv2.floodFill(alike, None, (x, y), (2,))[0] / alike.size
        found = alike > (0 if everywhere else 1)
        if found.mean() > _LARGEST_SHARE:
            break
        if area >= _SMALLEST_SHARE:
            best = found, tolerance
        if area >= share:
            break
    if best is None:
        return None
    found, tolerance = best
    # Gaps of nearly the same colour are the texture's own pattern; the others are objects.
    closed = cv2.morphologyEx(found.astype(np.uint8), cv2.MORPH_CLOSE, np.ones((15, 15), np.uint8))
    closed[distance > 2 * tolerance + 14] = 0
    return cast(Mask, cv2.medianBlur(closed, 3))


def _snap_to_edges(picture: Pixels, small: Pixels, rough: Mask) -> Mask | None:
    """Straight edges, as a mesh has, which give way to the picture's own edges nearby."""
    height, width = picture.shape[:2]
    factor = min(1, _EDGE_PX / max(width, height))
    size = max(1, round(width * factor)), max(1, round(height * factor))
    zoom = np.array(size) / rough.shape[::-1]
    contours, _ = cv2.findContours(rough, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    outlines = [
        ((cv2.approxPolyDP(contour, 1.8, True) + 0.5) * zoom * 1.008 - zoom).astype(np.int32)
        for contour in contours
        if cv2.contourArea(contour) >= _SMALLEST_SHARE * rough.size / 2
    ]
    if not outlines:
        return None
    polygons = cv2.fillPoly(np.zeros(size[::-1], np.uint8), outlines, (255,))
    reach = int(3 * zoom[0]) * 2 + 1
    prior = cv2.blur(polygons, (reach, reach))
    detail = resized(picture, size)
    inside, outside = (_distance(detail, small, side) for side in (rough, 1 - rough))
    likeness = cv2.addWeighted(outside, 3, inside, -3, 128)
    # The prior outweighs the colours, so they decide only where it is unsure: near the outline.
    score = cv2.medianBlur(cv2.addWeighted(prior, 0.53, likeness, 0.47, 0), 3)
    mask = resized(score, (width, height))
    cv2.threshold(mask, 127, 255, cv2.THRESH_BINARY, mask)
    return mask


def _distance(detail: Pixels, small: Pixels, side: Mask) -> Mask:
    """How far each pixel is from the colour that one side of the outline has nearby."""
    core = cv2.erode(side, np.ones((3, 3), np.uint8))
    weighted = cv2.copyTo(cv2.cvtColor(small, cv2.COLOR_RGB2RGBA), core)
    mean = cv2.cvtColor(cv2.blur(weighted, (9, 9)), cv2.COLOR_mRGBA2RGBA)  # divides by the weight
    nearby = resized(cv2.cvtColor(mean, cv2.COLOR_RGBA2RGB), (detail.shape[1], detail.shape[0]))
    return cast(Mask, cv2.cvtColor(cv2.absdiff(detail, nearby), cv2.COLOR_RGB2GRAY))
