"""A copy of a picture that keeps a mask of whatever is drawn on it."""

import math
from dataclasses import dataclass
from typing import Any, TypeAlias, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.frame import Frame, Pixels
from glitchwatch.glitchify.randomness import Colour, Points, RandomSource

Mask: TypeAlias = NDArray[np.uint8]
"""Rows x columns; not zero means inside."""

_PAPER_AREA = 1920 * 1080


@dataclass(frozen=True, slots=True, eq=False)
class Region:
    """Part of a picture. The mask covers only the bounding box, which keeps small ones cheap."""

    left: int
    top: int
    mask: Mask

    @classmethod
    def of(cls, mask: Mask) -> "Region":
        left, top, width, height = cv2.boundingRect(mask)
        return cls(left, top, mask[top : top + max(height, 1), left : left + max(width, 1)])

    @property
    def size(self) -> tuple[int, int]:
        return self.mask.shape[1], self.mask.shape[0]

    @property
    def window(self) -> tuple[slice, slice]:
        width, height = self.size
        return slice(self.top, self.top + height), slice(self.left, self.left + width)


class Canvas:
    def __init__(self, source: Pixels, other: Pixels | None, anchor: Pixels) -> None:
        self.source, self.other, self.anchor = source, other, anchor
        self.height: int = source.shape[0]
        self.width: int = source.shape[1]
        self.size = np.array([self.width, self.height], float)
        self.scale = math.sqrt(self.width * self.height / _PAPER_AREA)
        self.pixels = source.copy()
        self.mask: Mask = np.zeros(source.shape[:2], np.uint8)
        self.opacity = 1.0
        self.antialias = False

    def px(self, at_1080p: float) -> int:
        return max(1, round(at_1080p * self.scale))

    def point(self, rand: RandomSource, margin: float = 0.0) -> Points:
        return cast(Points, rand.rng.uniform(margin, 1 - margin, 2) * self.size)

    def colour_at(self, points: Points) -> NDArray[np.float64]:
        inside = np.clip(points, 0, self.size - 1).astype(int)
        return np.asarray(self.source[inside[..., 1], inside[..., 0]], float)

    def polygon(self, corners: Points, colour: Colour) -> None:
        outline = [np.rint(corners).astype(np.int32)]
        cv2.fillPoly(self.pixels, outline, colour, self.line_type)
        cv2.fillPoly(self.mask, outline, (255,), self.line_type)

    def line(self, start: Points, end: Points, colour: Colour, thickness: int) -> None:
        if thickness > 1:  # OpenCV's own thick lines come out up to two pixels too wide
            along = end - start
            across = np.array([-along[1], along[0]]) / max(float(np.abs(along).max()), 1e-9)
            across[np.argmax(np.abs(along))] = 0
            shift = across * (thickness - 1)
            corners = np.rint([start, end, end + shift, start + shift]).astype(np.int32)
            cv2.fillConvexPoly(self.pixels, corners, colour, self.line_type)
            cv2.fillConvexPoly(self.mask, corners, (255,), self.line_type)
            return
        ends = [np.rint([start, end]).astype(np.int32)]
        cv2.polylines(self.pixels, ends, False, colour, 1, self.line_type)
        cv2.polylines(self.mask, ends, False, (255,), 1, self.line_type)

    def rectangle(self, left: float, top: float, width: int, height: int, colour: Colour) -> None:
        box = (int(left), int(top), width, height)
        cv2.rectangle(self.pixels, box, colour, cv2.FILLED)
        cv2.rectangle(self.mask, box, (255,), cv2.FILLED)

    def dots(self, points: Points, colour: Colour, side: int) -> None:
        offsets = np.indices((side, side)).reshape(2, -1).T
        x, y = (np.floor(points).astype(int)[:, None] + offsets).reshape(-1, 2).T
        inside = (x >= 0) & (x < self.width) & (y >= 0) & (y < self.height)
        self.pixels[y[inside], x[inside]] = colour
        self.mask[y[inside], x[inside]] = 255

    def fill(self, region: Region, patch: NDArray[Any]) -> None:
        """Copy a patch the size of the region's box into the region."""
        cv2.copyTo(patch, region.mask, self.pixels[region.window])
        cv2.max(self.mask[region.window], region.mask, self.mask[region.window])

    def box(self, left: float, top: float, right: float, bottom: float) -> Region:
        """A rectangle, moved in as far as needed to hold at least one pixel."""
        x = min(max(int(left), 0), self.width - 1)
        y = min(max(int(top), 0), self.height - 1)
        width = max(min(int(right), self.width) - x, 1)
        height = max(min(int(bottom), self.height) - y, 1)
        return Region(x, y, np.full((height, width), 255, np.uint8))

    def whole(self) -> Region:
        return self.box(0, 0, self.width, self.height)

    def inside(self, *polygons: Points) -> Region:
        corners = np.concatenate(polygons)
        region = self.box(*corners.min(axis=0), *(corners.max(axis=0) + 1))
        region.mask[:] = 0
        for polygon in polygons:
            outline = np.rint(polygon - (region.left, region.top)).astype(np.int32)
            cv2.fillPoly(region.mask, [outline], (255,))
        return region

    def finish(self) -> tuple[Pixels, Mask]:
        if self.opacity < 1:
            window = Region.of(self.mask).window
            drawn = self.pixels[window]
            cv2.addWeighted(drawn, self.opacity, self.source[window], 1 - self.opacity, 0, drawn)
        return self.pixels, self.mask

    @property
    def line_type(self) -> int:
        return cv2.LINE_AA if self.antialias else cv2.LINE_8


def resized(picture: NDArray[Any], size: tuple[int, int], *, smooth: bool = True) -> Pixels:
    method = cv2.INTER_LINEAR if smooth else cv2.INTER_NEAREST
    return cast(Pixels, cv2.resize(picture, size, interpolation=method))


def shrunk(picture: Pixels, longest: int) -> Pixels:
    """A copy whose longer side is at most `longest`."""
    height, width = picture.shape[:2]
    factor = min(1, longest / max(width, height))
    size = max(1, round(width * factor)), max(1, round(height * factor))
    return Frame(picture, 0, 0).thumbnail(*size)


def tiled(tile: NDArray[Any], size: tuple[int, int]) -> Pixels:
    width, height = size
    repeats = (-(-height // tile.shape[0]), -(-width // tile.shape[1]), 1)
    return cast(Pixels, np.tile(tile, repeats[: tile.ndim])[:height, :width])


def flat(colour: Colour, size: tuple[int, int]) -> Pixels:
    return tiled(np.full((1, size[0], 3), colour).astype(np.uint8), size)


def to_bytes(values: NDArray[Any]) -> Pixels:
    return cast(Pixels, np.clip(values, 0, 255).astype(np.uint8))
