"""Lays a baseline's view over a new picture, and says how much of the two agrees."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.frame import Pixels

SIZE = 240, 140

_PLACES = np.dstack(np.meshgrid(*map(np.arange, SIZE))).astype(np.float32)
_GOOD_FIT, _BETTER_BY = 0.8, 0.03  # in agreement
_FLAT = 2.0  # levels of 255: with less detail than this, a place says nothing
_AGREES = 0.6  # correlation
_PATCH = 13, 13
_LEAST_MATCHES, _CLEARLY_NEAREST = 10, 0.8
_LEAST_OVERLAP = 0.5


@dataclass(frozen=True, slots=True, eq=False)
class Alignment:
    homography: NDArray[np.float64]  # from the new picture to the view, both at SIZE
    overlap: NDArray[np.bool_]  # the part of the new picture that the view shows
    agreement: float  # the share of the detail that is in both, whatever its colour

    def warp(self, view: Pixels, size: tuple[int, int], border: int) -> Pixels:
        """The view as the new picture's camera would see it."""
        resized = cv2.resize(view, size, interpolation=cv2.INTER_AREA)
        across, down = size[0] / SIZE[0], size[1] / SIZE[1]
        scale = np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]])
        return _warped(resized, scale @ self.homography @ np.linalg.inv(scale), border)


def align(new: Pixels, view: Pixels, shown: NDArray[np.bool_]) -> Alignment:
    """Only what is `shown` of a picture of SIZE counts."""
    now, then = _grey(new, SIZE), _grey(view, SIZE)

    def better(best: Alignment, homography: Any) -> Alignment:
        other = best if homography is None else _judged(now, then, homography, shown)
        return other if other.agreement > best.agreement + _BETTER_BY else best

    best = _judged(now, then, np.eye(3), shown)
    if best.agreement + _BETTER_BY < 1:  # or no fit could do better
        best = better(best, _fit_flow(now, then))
    return better(best, _fit_features(new, view)) if best.agreement < _GOOD_FIT else best


def follow(now: Any, then: Any) -> Any:
    """Where each pixel of one grey picture of SIZE is in another."""
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    flow.setFinestScale(1)
    return _PLACES + flow.calc(now, then, None)  # type: ignore[call-overload]


def _fit_flow(now: Any, then: Any) -> Any:
    places = follow(now, then)
    grid = np.s_[4::10, 4::10]
    return _fit(_PLACES[grid].reshape(-1, 2), places[grid].reshape(-1, 2))


def _fit_features(new: Pixels, view: Pixels) -> Any:
    """Slower than flow, and finds a picture that is cropped, scaled or far to one side."""
    sift, size = cv2.SIFT.create(600, contrastThreshold=0.02), (SIZE[0] * 3 // 2, SIZE[1] * 3 // 2)
    (points, looks), (old_points, old_looks) = (
        sift.detectAndCompute(_grey(each, size), None) for each in (new, view)
    )
    if min(len(points), len(old_points)) < _LEAST_MATCHES:
        return None
    pairs = cv2.BFMatcher().knnMatch(looks, old_looks, 2)
    sure = [one for one, two in pairs if one.distance < _CLEARLY_NEAREST * two.distance]
    if len(sure) < _LEAST_MATCHES:
        return None
    places = np.array([(points[m.queryIdx].pt, old_points[m.trainIdx].pt) for m in sure])
    places = (places + 0.5) / 1.5 - 0.5
    return _fit(places[:, 0], places[:, 1])


def _fit(places: Any, old_places: Any) -> Any:
    return cv2.findHomography(places, old_places, cv2.RANSAC, 1.5, maxIters=500)[0]


def _judged(now: Any, then: Any, homography: Any, shown: NDArray[np.bool_]) -> Alignment:
    overlap = _warped(np.full_like(then, 255), homography, cv2.BORDER_CONSTANT) > 127
    back = cv2.warpPerspective(np.ones_like(now), homography, SIZE, flags=cv2.INTER_NEAREST)
    if min(overlap.mean(), back.mean()) < _LEAST_OVERLAP:
        return Alignment(homography, overlap, 0.0)
    one, other = _detail(now), _detail(_warped(then, homography, cv2.BORDER_REPLICATE))
    first, second, both = (cv2.blur(x, _PATCH) for x in (one * one, other * other, one * other))
    telling = overlap & shown & (np.minimum(first, second) > _FLAT**2)
    agreeing = telling & (both > _AGREES * np.sqrt(np.abs(first * second)))
    either = overlap & shown & (np.maximum(first, second) > (2 * _FLAT) ** 2) | telling
    return Alignment(homography, overlap, float((agreeing.sum() + 1) / (either.sum() + 1)))


def _warped(picture: Any, homography: Any, border: int) -> Pixels:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    size = picture.shape[1::-1]
    return np.asarray(cv2.warpPerspective(picture, homography, size, None, flags, border), np.uint8)


def _detail(grey: Any) -> Any:
    levels = grey.astype(np.float32)
    return cv2.GaussianBlur(levels, (0, 0), 1) - cv2.GaussianBlur(levels, (0, 0), 4)


def _grey(picture: Pixels, size: tuple[int, int]) -> Any:
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    return cv2.resize(grey, size, interpolation=cv2.INTER_AREA)
